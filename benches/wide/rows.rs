//! The rows: each is one piece of work as sequential code, on rayon and on tussah.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use common::patterns::{PATTERNS, keys};
use cpu_time::ProcessTime;
use tussah::algo::Segments;

use crate::charge::charge;

const LEN: usize = 400_000;

pub struct Sample {
    pub wall: Duration,
    pub cpu: Duration,
    pub digest: u64,
}

pub type Work = Box<dyn Fn() -> Sample + Sync>;

pub struct Row {
    pub name: String,
    /// The most that a thread can add to the speed-up, since the parallel form does more work.
    pub efficiency: f64,
    pub sequential: Work,
    pub rayon: Option<Work>,
    pub tussah: Work,
}

/// Times `body` on a copy of `input`. The digest is of what `finish` makes of its result.
fn work<I: Clone + Send + Sync + 'static, R: 'static, H: Hash + 'static>(
    input: &Arc<I>,
    finish: fn(R) -> H,
    body: impl Fn(&mut I) -> R + Sync + 'static,
) -> Work {
    let input = Arc::clone(input);
    Box::new(move || {
        let mut input = I::clone(&input);
        let (wall, cpu) = (Instant::now(), ProcessTime::now());
        let result = body(&mut input);
        let (wall, cpu, mut hasher) = (wall.elapsed(), cpu.elapsed(), DefaultHasher::new());
        finish(result).hash(&mut hasher);
        Sample { wall, cpu, digest: hasher.finish() }
    })
}

/// A row from its sequential form, and the form that both libraries have or each one's.
macro_rules! row {
    ($name:expr, $input:expr, $finish:expr, |$it:ident| $sequential:expr, $both:expr) => {
        row!($name, $input, $finish, |$it| $sequential, $both, $both)
    };
    ($name:expr, $input:expr, $finish:expr, |$it:ident| $sequential:expr, $rayon:expr, $tussah:expr) => {{
        let rayon = Some(work($input, $finish, move |$it| {
            use rayon::prelude::*;
            $rayon
        }));
        Row { rayon, ..row!(only $name, $input, $finish, |$it| $sequential, $tussah) }
    }};
    (only $name:expr, $input:expr, $finish:expr, |$it:ident| $sequential:expr, $tussah:expr) => {
        Row {
            name: $name.into(),
            efficiency: 1.0,
            sequential: work($input, $finish, move |$it| $sequential),
            rayon: None,
            tussah: work($input, $finish, move |$it| {
                use tussah::prelude::*;
                $tussah
            }),
        }
    };
}

fn same<T>(value: T) -> T {
    value
}

/// A key whose comparisons are charged.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key(u64);

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        charge(self.0.cmp(&other.0))
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

pub fn sorts() -> Vec<Row> {
    let mut rows = Vec::new();
    macro_rules! sorts {
        ($($std:ident $parallel:ident($($argument:expr)?);)*) => {$(
            for pattern in PATTERNS {
                let input = &Arc::new(Vec::from_iter(keys(pattern, LEN, 1).into_iter().map(Key)));
                rows.push(row!(
                    format!("{}, {}", stringify!($std), pattern.0), input, same,
                    |it| (it.$std($($argument)?), std::mem::take(it)),
                    (it.$parallel($($argument)?), std::mem::take(it))
                ));
            }
        )*};
    }
    sorts! {
        sort par_sort();
        sort_unstable par_sort_unstable();
        sort_by par_sort_by(|a, b| a.cmp(b));
        sort_unstable_by par_sort_unstable_by(|a, b| a.cmp(b));
        sort_by_key par_sort_by_key(|key| *key);
        sort_unstable_by_key par_sort_unstable_by_key(|key| *key);
        sort_by_cached_key par_sort_by_cached_key(|key| charge(*key));
    }
    rows
}

pub fn consumers() -> Vec<Row> {
    let numbers = &Arc::new(keys(PATTERNS[0], LEN, 1));
    let text = &Arc::new(numbers.iter().map(|n| format!("{n}\n")).collect::<String>());
    let (is_even, one) = (|n: &u64| charge(n % 2 == 0), |n: &u64| charge(*n));
    let (several, pair) = (|n: &u64| 0..charge(n % 4), |n: &u64| charge((n >> 8, n % 256)));
    let letter = |n: &u64| charge(char::from(b'a' + (n % 26) as u8));
    let sorted = |map: HashMap<u64, u64>| BTreeMap::from_iter(map);
    macro_rules! chain {
        ($name:expr, $finish:expr, |$items:ident| $chain:expr) => {
            row!(
                $name,
                numbers,
                $finish,
                |it| {
                    let $items = it.iter();
                    $chain
                },
                {
                    let $items = it.par_iter();
                    $chain
                }
            )
        };
    }
    vec![
        chain!("map and collect", same, |all| all.map(one).collect::<Vec<_>>()),
        chain!("filter and collect", same, |all| all.copied().filter(is_even).collect::<Vec<_>>()),
        chain!("flat_map and collect", same, |all| all.flat_map(several).collect::<Vec<_>>()),
        chain!("collect into a String", same, |all| all.map(letter).collect::<String>()),
        chain!("collect into a HashMap", sorted, |all| all.map(pair).collect::<HashMap<_, _>>()),
        chain!("collect into a BTreeMap", same, |all| all
            .map(|&n| (Key(n), ()))
            .collect::<BTreeMap<_, _>>()),
        chain!("partition", same::<(Vec<u64>, Vec<u64>)>, |all| all.copied().partition(is_even)),
        chain!("unzip", same::<(Vec<u64>, Vec<u64>)>, |all| all.map(pair).unzip()),
        row!(
            "find_first, half way",
            numbers,
            same,
            |it| it.iter().copied().find(|n| charge(*n == it[LEN / 2])),
            it.par_iter().copied().find_first(|n| charge(*n == it[LEN / 2]))
        ),
        row!(
            "par_bridge",
            numbers,
            same,
            |it| it.iter().map(one).max(),
            it.iter().par_bridge().map(one).max()
        ),
        row!(
            "par_lines",
            text,
            same,
            |it| it.lines().map(|line| charge(line.len())).collect::<Vec<_>>(),
            it.par_lines().map(|line| charge(line.len())).collect::<Vec<_>>()
        ),
    ]
}

fn add(a: u64, b: u64) -> u64 {
    charge(a.wrapping_add(b))
}

fn scan(items: &mut [u64]) {
    (1..items.len()).for_each(|at| items[at] = add(items[at - 1], items[at]));
}

fn tally(mut table: Vec<u64>, n: &u64) -> Vec<u64> {
    let bin = *n as usize % table.len();
    table[bin] = add(table[bin], *n);
    table
}

fn merge(left: Vec<u64>, right: Vec<u64>) -> Vec<u64> {
    left.into_iter().zip(right).map(|(a, b)| add(a, b)).collect()
}

fn count(mut table: Vec<usize>, bin: usize) -> Vec<usize> {
    table[bin] += 1;
    table
}

/// One segment has half of the items, and the others have 100 each.
fn offsets() -> Vec<usize> {
    (0..LEN / 2).step_by(100).chain([LEN / 2, LEN]).collect()
}

fn segments(items: &[u64]) -> Vec<&[u64]> {
    offsets().windows(2).map(|ends| &items[ends[0]..ends[1]]).collect()
}

pub fn algorithms() -> Vec<Row> {
    let numbers = &Arc::new(keys(PATTERNS[0], LEN, 1));
    let take = |items: &mut Vec<u64>| std::mem::take(items);
    let bin = |n: &u64| charge(*n as usize % 1_000_000);
    // A parallel scan calls its operator twice for most items.
    let twice = |row| Row { efficiency: 0.5, ..row };
    vec![
        twice(row!(only "scan in place", numbers, same,
            |it| (scan(it), take(it)), (it.par_scan_inclusive(add), take(it)))),
        twice(row!(only "scan of an iterator", numbers, same,
            |it| (scan(it), take(it)).1, it.par_iter().copied().scan_inclusive(add))),
        twice(row!(only "scan of ragged segments", numbers, same,
            |it| (offsets().windows(2).for_each(|ends| scan(&mut it[ends[0]..ends[1]])), take(it)),
            (it.par_scan_segments_inclusive(Segments::ragged(&offsets()), add), take(it)))),
        row!(
            "histogram, 256 bins",
            numbers,
            same,
            |it| it.iter().fold(vec![0; 256], tally),
            it.par_iter().fold(|| vec![0; 256], tally).reduce_with(merge).unwrap_or_default(),
            it.par_iter().map(|&n| (n as usize % 256, n)).histogram_commutative(256, || 0, add)
        ),
        row!(only "histogram, a million bins", numbers, same,
            |it| it.iter().map(bin).fold(vec![0; 1_000_000], count),
            it.par_iter().map(bin).histogram(1_000_000)),
        row!(
            "sums of ragged segments",
            numbers,
            same,
            |it| Vec::from_iter(segments(it).iter().map(|part| part.iter().copied().fold(0, add))),
            segments(it)
                .par_iter()
                .map(|part| part.par_iter().copied().reduce(|| 0, add))
                .collect::<Vec<_>>(),
            it.par_iter().copied().reduce_segments(Segments::ragged(&offsets()), || 0, add)
        ),
        row!(only "histograms of ragged segments", numbers, same,
            |it| Vec::from_iter(segments(it).iter().flat_map(|part| part.iter().fold(vec![0; 256], tally))),
            it.par_iter().map(|&n| (n as usize % 256, n)).histogram_segments(Segments::ragged(&offsets()), 256, || 0, add)),
    ]
}

/// The distance of each vertex from the first. `expand` makes each level from the one before.
fn search(
    graph: &[[u32; 4]],
    expand: impl Fn(&[u32], &(dyn Fn(&u32) -> [Option<u32>; 4] + Sync)) -> Vec<u32>,
) -> Vec<AtomicU32> {
    let distances = Vec::from_iter(graph.iter().map(|_| AtomicU32::new(0)));
    let (mut frontier, mut level) = (vec![0], 0);
    while !frontier.is_empty() {
        level += 1;
        let claim = |to: u32| {
            distances[to as usize].compare_exchange(0, level, Relaxed, Relaxed).ok().and(Some(to))
        };
        frontier = expand(&frontier, &|&from| charge(graph[from as usize]).map(claim));
    }
    distances
}

pub fn graph_search() -> Row {
    let mut rng = fastrand::Rng::with_seed(1);
    let graph =
        &Arc::new(Vec::from_iter((0..LEN).map(|_| [(); 4].map(|()| rng.u32(..LEN as u32)))));
    let plain = |all: Vec<AtomicU32>| Vec::from_iter(all.into_iter().map(AtomicU32::into_inner));
    row!(
        "graph search by levels",
        graph,
        plain,
        |it| search(it, |level, visit| level.iter().flat_map(visit).flatten().collect()),
        search(it, |level, visit| level
            .par_iter()
            .flat_map_iter(|from| visit(from).into_iter().flatten())
            .collect())
    )
}
