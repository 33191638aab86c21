//! Programs for either library, each of which compares its results with those of std's iterators.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use super::library::prelude::*;
use super::{on, on_any};
use crate::cases::Case;

macro_rules! same {
    ($parallel:expr, $sequential:expr) => {
        assert_eq!($parallel, $sequential, "{}", stringify!($parallel))
    };
}

/// Compares the items, in order.
macro_rules! same_items {
    ($parallel:expr, $sequential:expr) => {
        same!($parallel.collect::<Vec<_>>(), $sequential.collect::<Vec<_>>())
    };
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    BinaryHeap::from_iter(items).into_sorted_vec()
}

pub fn indexed_adaptors(case: Case, values: Vec<u64>, rng: &mut Rng) {
    let (par, seq) = (|| on(case, values.par_iter()), || values.iter());
    let (n, step) = (rng.usize(..values.len() + 3), rng.usize(1..9));
    same_items!(par().copied().rev(), seq().copied().rev());
    same_items!(par().cloned().skip(n), seq().cloned().skip(n));
    same_items!(par().take(n).rev(), seq().take(n).rev());
    same_items!(par().step_by(step).rev(), seq().step_by(step).rev());
    same_items!(
        par().enumerate().rev().step_by(step).skip(1),
        seq().enumerate().rev().step_by(step).skip(1)
    );
    same_items!(par().copied().chunks(step).rev(), values.chunks(step).rev());
    same_items!(par().zip_eq(par().rev()), seq().zip(seq().rev()));
    same_items!(par().take(n).chain(par()), seq().take(n).chain(seq()));
    same_items!(
        par().chain(par().skip(n)).rev().step_by(step),
        seq().chain(seq().skip(n)).rev().step_by(step)
    );
    same_items!(
        par().map_with(3, |by, value| value * *by).enumerate(),
        seq().map(|value| value * 3).enumerate()
    );
    same_items!(par().copied().update(|value| *value += 1), seq().map(|value| value + 1));
    let seen = Mutex::new(Vec::new());
    par().inspect(|value| seen.lock().unwrap().push(**value)).skip(n).count();
    same!(sorted(seen.into_inner().unwrap()), sorted(seq().copied()));
}

pub fn other_adaptors(case: Case, values: Vec<u64>, rng: &mut Rng) {
    let (par, seq) = (|| on(case, values.par_iter()).copied(), || values.iter().copied());
    let by = rng.u64(1..5);
    let (keep, inner) = (|value: &u64| value % by == 0, |value| value..value + value % 4);
    same_items!(par().filter(keep), seq().filter(keep));
    same_items!(
        par().filter_map(|value| value.checked_sub(500)),
        seq().filter_map(|value| value.checked_sub(500))
    );
    same_items!(par().flat_map(inner), seq().flat_map(inner));
    same_items!(
        par().take(3).flat_map(|_| par().flat_map(Some)),
        seq().take(3).flat_map(|_| seq())
    );
    same_items!(par().flat_map_iter(inner), seq().flat_map(inner));
    same_items!(par().map(|value| vec![value; 2]).flatten(), seq().flat_map(|value| [value; 2]));
    same_items!(par().map(inner).flatten_iter(), seq().flat_map(inner));
    same_items!(
        par().flat_map(inner).map_init(|| 2, |by, value| value * *by),
        seq().flat_map(inner).map(|value| value * 2)
    );
    same_items!(
        par().filter(keep).chain(par().chain(0..by)).chain(par().flat_map(inner)),
        seq().filter(keep).chain(seq()).chain(0..by).chain(seq().flat_map(inner))
    );
    same_items!(par().map(Some).while_some(), seq());
    let push = |text, value| format!("{text}{value},");
    let all = seq().fold(String::new(), push);
    same!(par().fold(String::new, push).collect::<String>(), all);
    same!(
        par().fold_with(String::new(), push).chain(Some("end".into())).collect::<String>(),
        all.clone() + "end"
    );
    same!(
        par()
            .try_fold(String::new, |text, value| Some(push(text, value)))
            .try_reduce(String::new, |a, b| Some(a + &b)),
        Some(all)
    );
    let add = |sum: u16, value| sum.checked_add(value as u16);
    same!(par().try_fold_with(0, add).try_reduce(|| 0, u16::checked_add), seq().try_fold(0, add));
}

pub fn ends(case: Case, values: Vec<u64>, rng: &mut Rng) {
    let (par, seq) = (|| on(case, values.par_iter()).copied(), || values.iter().copied());
    let text = |value: u64| value.to_string();
    same!(par().map(text).reduce_with(|a, b| a + &b), seq().map(text).reduce(|a, b| a + &b));
    same!(
        par().map(|value| Ok::<_, ()>(text(value))).try_reduce_with(|a, b| Ok(a + &b)),
        seq().map(text).reduce(|a, b| a + &b).map(Ok)
    );
    same!(
        par().map(|value| 1 + u64::from(value < 30)).product::<u64>(),
        1 << seq().filter(|&value| value < 30).count()
    );
    same!((par().count(), par().min(), par().max()), (values.len(), seq().min(), seq().max()));
    let (key, order) = (|value: &u64| value % 7, |a: &u64, b: &u64| (a % 7).cmp(&(b % 7)));
    same!(
        (par().min_by_key(key), par().max_by_key(key)),
        (seq().min_by_key(key), seq().max_by_key(key))
    );
    same!((par().min_by(order), par().max_by(order)), (seq().min_by(order), seq().max_by(order)));

    let bound = rng.u64(..20);
    let (hit, map) =
        (|value: u64| value < bound, |value: u64| (value < bound).then(|| text(value)));
    let exists = seq().any(hit);
    same!((par().any(hit), par().all(|value| !hit(value))), (exists, !exists));
    same!(par().find_first(|&value| hit(value)), seq().find(|&value| hit(value)));
    same!(
        par().flat_map(|value| value..value + 3).chain(7..9).find_first(|&value| hit(value)),
        seq().chain(7..9).find(|&value| hit(value))
    );
    same!(par().find_map_first(map), seq().find_map(map));
    same!(
        (par().position_first(hit), par().position_last(hit)),
        (seq().position(hit), seq().rposition(hit))
    );
    same!(par().find_any(|&value| hit(value)).map(hit), exists.then_some(true));
    same!(par().find_map_any(map).is_some(), exists);
    same!(par().position_any(hit).map(|at| hit(values[at])), exists.then_some(true));

    let check = |value| if hit(value) { Err(value) } else { Ok(()) };
    same!(par().try_for_each(check).map_err(hit), seq().try_for_each(check).map_err(hit));
    same!(par().try_for_each_with(0, |_, value| check(value).ok()).is_none(), exists);
    let flow = |(): &mut (), value| {
        if hit(value) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    same!(par().try_for_each_init(|| (), flow).is_break(), exists);
    let (sender, receiver) = std::sync::mpsc::channel();
    par().for_each_with(sender, |out, value| out.send(value).unwrap());
    same!(sorted(receiver), sorted(seq()));
}

pub fn collections(case: Case, values: Vec<u64>, rng: &mut Rng) {
    let (par, seq) = (|| on(case, values.par_iter()).copied(), || values.iter().copied());
    macro_rules! into {
        ($($type:ty = $map:expr),*) => {$(same!(par().map($map).collect::<$type>(), seq().map($map).collect::<$type>());)*};
    }
    let (itself, pair, bound) = (|value| value, |value| (value % 50, value), rng.u64(..4));
    into! {
        VecDeque<_> = itself, LinkedList<_> = itself, HashSet<_> = itself, BTreeSet<_> = itself,
        Box<[_]> = itself, Arc<[_]> = itself, Cow<'_, [u64]> = itself, () = drop,
        HashMap<_, _> = pair, BTreeMap<_, _> = pair, (Vec<_>, BTreeSet<_>) = pair,
        String = |value| char::from(value as u8), String = |value| value.to_string(),
        Box<str> = |value| ["a", "bc"][value as usize % 2],
        Option<Vec<_>> = |value| value.checked_sub(bound),
        Result<String, _> = |value| if value < bound { Err("small") } else { Ok(value.to_string()) },
        Result<(Vec<_>, Vec<_>), _> = |value| if value < bound { Err(()) } else { Ok(pair(value)) },
        Result<Option<Vec<_>>, ()> = |value| Ok(value.checked_sub(bound))
    }
    same!(par().collect::<BinaryHeap<_>>().into_sorted_vec(), sorted(seq()));
    let odd = |value: &u64| value % 2 == 1;
    same!(par().partition::<Vec<_>, VecDeque<_>, _>(odd), {
        let (a, b): (Vec<_>, Vec<_>) = seq().partition(odd);
        (a, b.into())
    });
    same!(par().map(pair).unzip::<_, _, Vec<_>, Vec<_>>(), seq().map(pair).unzip());
    same!(
        par().filter(odd).map(pair).unzip::<_, _, Vec<_>, HashSet<_>>(),
        seq().filter(odd).map(pair).unzip()
    );

    let mut all = (
        vec![1],
        VecDeque::from([1]),
        BTreeSet::from([1]),
        HashMap::from([(1, 1)]),
        String::from("1"),
    );
    let mut expected = all.clone();
    macro_rules! extend {
        ($($field:tt: $parallel:expr, $sequential:expr;)*) => {$(
            all.$field.par_extend($parallel);
            expected.$field.extend($sequential);
        )*};
    }
    extend! {
        0: par(), seq();
        0: &values, &values;
        0: values.clone(), values.clone();
        0: par().filter(odd), seq().filter(odd);
        1: &values, &values;
        2: par(), seq();
        3: par().map(pair), seq().map(pair);
        4: par().map(|_| 'x'), seq().map(|_| 'x');
    }
    same!(all, expected);
    par().collect_into_vec(&mut all.0);
    same!(all.0, values);
}

pub fn sources(case: Case, mut values: Vec<u64>, rng: &mut Rng) {
    fn count<'a, C>(collection: &'a C) -> usize
    where
        &'a C: IntoParallelIterator,
    {
        collection.into_par_iter().count()
    }
    same!(count(&values), values.len());
    same_items!(on(case, ('\u{D7F0}'..='\u{E00F}').into_par_iter()), ('\u{D7F0}'..='\u{E00F}'));

    let size = rng.usize(1..9);
    same_items!(on(case, values.par_windows(size)), values.windows(size));
    same_items!(on(case, values.par_chunks_exact(size)), values.chunks_exact(size));
    same!(values.par_chunks_exact(size).remainder(), values.chunks_exact(size).remainder());
    same_items!(on(case, values.clone().par_chunks_exact_mut(size)), values.chunks_exact_mut(size));
    same!(
        values.clone().par_chunks_exact_mut(size).into_remainder(),
        values.chunks_exact_mut(size).into_remainder()
    );
    let gap = |value: &u64| value % size as u64 == 0;
    same_items!(on_any(case, values.par_split(gap)), values.split(gap));
    same_items!(
        on(case, (&values, 5..300_u16, values.clone()).into_par_iter()),
        values.iter().zip(5..300).map(|(value, n)| (value, n, *value))
    );
    same_items!(
        (values.clone(), [1, 2]).par_iter_mut().map(|(a, b)| *a + *b),
        values.iter().zip([1, 2]).map(|(a, b)| a + b)
    );
    same!(sorted(on_any(case, values.iter().par_bridge()).collect::<Vec<_>>()), sorted(&values));

    macro_rules! borrowed_and_owned {
        ($($collection:expr),*) => {$(
            let collection = $collection;
            same_items!(on_any(case, collection.par_iter()), collection.iter());
            same_items!(on_any(case, collection.clone().into_par_iter()), collection.clone().into_iter());
        )*};
    }
    let (seq, pairs) = (|| values.iter().copied(), || values.iter().copied().enumerate());
    let mut deque = VecDeque::from_iter(seq());
    deque.rotate_left(values.len() / 3);
    let (mut hash_map, mut tree_map) =
        (HashMap::<_, _>::from_iter(pairs()), BTreeMap::from_iter(pairs()));
    borrowed_and_owned!(
        deque.clone(),
        hash_map.clone(),
        tree_map.clone(),
        HashSet::<_>::from_iter(seq()),
        BTreeSet::from_iter(seq()),
        LinkedList::from_iter(seq()),
        Box::<[_]>::from_iter(seq()),
        [size; 3],
        values.get(5).copied(),
        values.first().ok_or(())
    );
    on(case, deque.par_iter_mut()).for_each(|value| *value += 1);
    hash_map.par_iter_mut().for_each(|(_, value)| *value += 1);
    tree_map.par_iter_mut().for_each(|(_, value)| *value += 1);
    let sums: [u64; 3] = [deque.iter().sum(), hash_map.values().sum(), tree_map.values().sum()];
    same!(sums, [seq().map(|value| value + 1).sum::<u64>(); 3]);
}

pub fn strings(case: Case, values: Vec<u64>, rng: &mut Rng) {
    let alphabet = &['a', '\n', '語', ' ', '\r', 'é', '\u{2003}', ',', '🧵'][..rng.usize(1..=9)];
    let text =
        String::from_iter(values.iter().map(|&value| alphabet[value as usize % alphabet.len()]));
    same_items!(on_any(case, text.par_chars()), text.chars());
    same_items!(on_any(case, text.par_char_indices()), text.char_indices());
    same_items!(on_any(case, text.par_bytes()), text.bytes());
    // rayon drops a bare `\r` from the end of the last line, and std does not.
    let lines = text.trim_end_matches('\r');
    same_items!(on_any(case, lines.par_lines()), lines.lines());
    same_items!(on_any(case, text.par_split_whitespace()), text.split_whitespace());
    same_items!(on_any(case, text.par_split('語')), text.split('語'));
    same_items!(on_any(case, text.par_split([',', '🧵'])), text.split([',', '🧵']));
    same_items!(on_any(case, text.par_split(&['a', 'é'][..])), text.split(['a', 'é']));
    same_items!(on_any(case, text.par_split(char::is_alphabetic)), text.split(char::is_alphabetic));
    same_items!(on_any(case, text.par_split_terminator('\n')), text.split_terminator('\n'));
}

pub fn sorts(_: Case, values: Vec<u64>, _: &mut Rng) {
    let mut expected = values.clone();
    expected.sort_by_key(|value| value % 10);
    let after = |sort: fn(&mut [u64])| {
        let mut values = values.clone();
        sort(&mut values);
        values
    };
    same!(after(|all| all.par_sort_by(|a, b| (a % 10).cmp(&(b % 10)))), expected);
    same!(after(|all| all.par_sort_by_key(|value| value % 10)), expected);
    same!(after(|all| all.par_sort_by_cached_key(|value| value % 10)), expected);
    same!(after(|all| all.par_sort()), sorted(values.clone()));
    same!(after(|all| all.par_sort_unstable()), sorted(values.clone()));
    same!(after(|all| all.par_sort_unstable_by(u64::cmp)), sorted(values.clone()));
    same!(after(|all| all.par_sort_unstable_by_key(|value| *value)), sorted(values.clone()));
}
