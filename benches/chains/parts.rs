//! The starts and the ends. It is built once for each library.

use std::hint::black_box;

use super::library::iter::once;
use super::library::prelude::*;
use crate::{Chain, Data};

/// No item is this, so nothing ends early.
const ABSENT: u32 = u32::MAX;

fn checked(item: u32) -> Option<u32> {
    (item != ABSENT).then_some(item)
}

/// Each end, after the iterator that `$start` makes of the `$data`.
macro_rules! ends {
    (|$data:ident| $start:expr) => {
        vec![
            ("sum", |$data| $start.map(u64::from).sum()),
            ("max", |$data| $start.max().unwrap_or(0).into()),
            ("for_each", |$data| {
                $start.for_each(|item| _ = (item == ABSENT).then(|| black_box(item)));
                0
            }),
            ("fold", |$data| $start.fold(|| 0, |sum, it| sum + u64::from(it)).sum()),
            ("bins", |$data| {
                let tally = |mut bins: Vec<u32>, item: u32| (bins[item as usize % 64] += 1, bins).1;
                $start.fold(|| vec![0; 64], tally).map(|bins| u64::from(bins[1])).sum()
            }),
            ("any", |$data| $start.any(|item| item == ABSENT).into()),
            ("try_reduce", |$data| {
                $start.map(checked).try_reduce(|| 0, |a, b| Some(a ^ b)).unwrap_or(0).into()
            }),
            ("Option sum", |$data| {
                $start.map(|item| checked(item).map(u64::from)).sum::<Option<_>>().unwrap_or(0)
            }),
            ("Vec", |$data| $start.collect::<Vec<_>>().len() as u64),
            ("Option Vec", |$data| {
                $start.map(checked).collect::<Option<Vec<_>>>().map_or(0, |all| all.len() as u64)
            }),
            ("partition", |$data| {
                $start.partition::<Vec<_>, Vec<_>, _>(|item| item % 16 == 0).0.len() as u64
            }),
        ]
    };
}

/// Each start's name, and its chains.
pub fn all() -> Vec<(&'static str, Vec<Chain>)> {
    fn values(data: &Data) -> impl IndexedParallelIterator<Item = u32> {
        data.values.par_iter().copied()
    }
    vec![
        ("slice", ends!(|data| values(data))),
        ("range", ends!(|data| (0..data.len).into_par_iter().map(|at| at ^ at >> 3))),
        ("vector", ends!(|data| data.values.clone().into_par_iter())),
        ("deque", ends!(|data| data.deque.par_iter().copied())),
        ("hash map", ends!(|data| data.map.par_iter().map(|(key, _)| *key))),
        ("windows", ends!(|data| data.values.par_windows(2).map(|two| two[0] ^ two[1]))),
        ("chars", ends!(|data| data.text.par_chars().map(u32::from))),
        ("words", ends!(|data| data.text.par_split(' ').map(|word| word.len() as u32))),
        ("zip", ends!(|data| values(data).zip(0..data.len).map(|(a, b)| a ^ b))),
        (
            "enumerate, rev",
            ends!(|data| values(data).enumerate().rev().map(|(at, it)| it ^ at as u32)),
        ),
        ("map, step_by", ends!(|data| values(data).map(|item| item / 2).step_by(2))),
        ("interleave", ends!(|data| values(data).interleave(0..data.len))),
        ("chain", ends!(|data| values(data).chain(once(1)))),
        ("filter", ends!(|data| values(data).filter(|item| item % 8 != 0))),
        ("map_init", ends!(|data| values(data).map_init(|| 3, |key, item| item ^ *key))),
        ("while_some", ends!(|data| values(data).map(checked).while_some())),
        ("flat_map_iter to pairs", ends!(|data| values(data).flat_map_iter(|it| [it, it / 2]))),
        ("flatten_iter of rows", ends!(|data| data.rows.par_iter().flatten_iter().copied())),
        ("flatten of rows", ends!(|data| data.rows.par_iter().flatten().copied())),
    ]
}
