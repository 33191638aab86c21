//! The less common sources and adaptors, against their sequential twins.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::collections::{BTreeMap, BTreeSet};

use tussah::iter::{self, Either};
use tussah::prelude::*;

use super::foreign::{Loose, Passing, Veiled, owned};
use crate::cases::each_case;
use crate::support::*;

macro_rules! same {
    ($parallel:expr, $sequential:expr) => {
        assert_eq!(Vec::from_par_iter($parallel), Vec::from_iter($sequential))
    };
}

#[test]
fn slices_are_cut_as_in_std() {
    each_case(|case, mut values, rng| {
        let (size, every) = (rng.usize(1..9), rng.u64(1..40));
        let (is_seam, mut twin) = (|value: &u64| value % every == 0, values.clone());
        same!(case.on(values.par_rchunks(size)), values.rchunks(size));
        same!(case.on(values.par_rchunks_exact_mut(size)), twin.rchunks_exact_mut(size));
        same!(values.par_split_inclusive(is_seam), values.split_inclusive(is_seam));
        same!(values.par_split_mut(is_seam), twin.split_mut(is_seam));
        same!(case.on_any(values.par_chunk_by_mut(|a, b| a < b)), twin.chunk_by_mut(|a, b| a < b));
    });
}

#[test]
fn strings_are_cut_as_in_std() {
    each_case(|case, values, _| {
        let letters = ['a', ' ', 'ñ', '\u{a0}', '🧵', ',', '\r', '\n'];
        let text = String::from_iter(values.iter().map(|&value| letters[value as usize % 8]));
        same!(case.on_any(text.par_encode_utf16()), text.encode_utf16());
        same!(case.on_any(text.par_split_inclusive('🧵')), text.split_inclusive('🧵'));
        same!(case.on_any(text.par_lines()), text.lines());
        same!(case.on_any(text.par_split_terminator('ñ')), text.split_terminator('ñ'));
        same!(case.on_any(text.par_split_ascii_whitespace()), text.split_ascii_whitespace());
        same!(case.on_any(text.par_match_indices(['ñ', ','])), text.match_indices(['ñ', ',']));
    });
}

#[test]
fn the_thread_that_has_a_long_piece_reads_it_once() {
    const LEN: usize = 20_000;
    let text = "a".repeat(LEN);
    each_pool(|pool, _| {
        let reads = [(); 2].map(|()| Counter::default());
        let is_comma = |which: usize, char| (reads[which].bump(), char == ',').1;
        pool.install(|| {
            assert_eq!(text.par_split(|char| is_comma(0, char)).count(), 1);
            assert_eq!(text.as_bytes().par_split(|&byte| is_comma(1, byte.into())).count(), 1);
        });
        // One pass finds the piece's end, and one finds that no other piece starts.
        let totals = reads.map(|reads| reads.get());
        assert!(totals.iter().all(|&total| total <= 2 * LEN), "{totals:?}");
    });
}

#[test]
fn the_items_of_arrays_go_straight_to_their_places() {
    each_case(|case, values, _| {
        let (own, twin) = (|| case.on(values.par_iter()), || values.iter());
        let (three, two) = (|&value: &u64| [value, 1, !value], |value| [value, value / 2]);
        let six = || own().flat_map_iter(three).map(two).flatten_iter();
        assert_eq!(six().exact_len(), Some(6 * values.len()));
        same!(six(), twin().flat_map(three).flat_map(two));
        same!(Veiled(own()).flat_map_iter(three), twin().flat_map(three));
        same!(Veiled(own().flat_map_iter(three)), twin().flat_map(three));
        same!(own().chain(own()).flat_map_iter(three), twin().chain(twin()).flat_map(three));
        same!(own().flat_map_iter(three).chain([7]), twin().flat_map(three).chain([7]));
        same!(own().flat_map_iter(|_| [0_u8; 0]), []);
        same!(own().flat_map_iter(|_| &[1, 2]), twin().flat_map(|_| &[1, 2]));
        same!(
            own().flat_map_iter(|value| value.checked_sub(9)),
            twin().flat_map(|v| v.checked_sub(9))
        );
    });
}

#[test]
fn small_items_of_inner_loops_fill_many_pieces_in_order() {
    each_case(|case, _, rng| {
        let lens = Vec::from_iter((0..5).map(|_| rng.u32(..2) * rng.u32(..20_000)));
        let rows = || case.on(lens.par_iter()).flat_map(|&len| 0..len);
        same!(rows(), lens.iter().flat_map(|&len| 0..len));
        same!(rows().map(|at| at as u8), lens.iter().flat_map(|&len| 0..len).map(|at| at as u8));
        assert_eq!(Vec::from_par_iter(rows().map(drop)).len(), lens.iter().sum::<u32>() as usize);
    });
}

#[test]
fn a_panic_among_the_items_of_arrays_drops_each_once() {
    each_pool(|pool, _| {
        let census = &Census::default();
        let pairs =
            (0..500).into_par_iter().flat_map_iter(|at| [at, at + 1].map(|at| (at, census.make())));
        let checked = pairs.map(|item| if item.0 == 300 { fail("300") } else { item });
        assert_eq!(panic_of(|| pool.install(|| Vec::from_par_iter(checked))), "300");
        assert_eq!(census.live(), 0);
    });
}

#[test]
fn interspersed_items_go_straight_to_their_places() {
    each_case(|case, values, rng| {
        let spaced = |values: &[u64], element| {
            Vec::from_iter(values.iter().flat_map(|&value| [element, value]).skip(1))
        };
        let (own, once) = (|| case.on(values.par_iter().copied()), spaced(&values, 1));
        let (front, back) = values.split_at(rng.usize(..=values.len()));
        assert_eq!(own().intersperse(1).opt_len(), Some(once.len()));
        same!(own().intersperse(1), once.clone());
        same!(Veiled(own().intersperse(1)), once.clone());
        same!(Veiled(own()).intersperse(1).intersperse(2), spaced(&once, 2));
        let halves = || owned(front.to_vec()).chain(Veiled(back.par_iter().copied()));
        same!(halves().intersperse(1).chain([3]), once.iter().copied().chain([3]));
        same!(Veiled(halves().intersperse(1).intersperse(2)), spaced(&once, 2));
        // This one gives its length, and then does not split at indices.
        let loose = owned(front.to_vec()).chain(Passing(Loose(back.to_vec()), Some(back.len())));
        same!(Veiled(loose.intersperse(1)).filter(|_| true), once);
    });
}

#[test]
fn adaptors_keep_the_order() {
    each_case(|case, values, rng| {
        let (own, size) = (|| case.on(values.par_iter().copied()), rng.usize(1..9));
        let is_rare = |value: &u64| value % 29 == 0;
        let spaced = values.iter().copied().filter(is_rare).flat_map(|value| [1, value]).skip(1);
        same!(own().filter(is_rare).intersperse(1), spaced);
        same!(
            own().fold_chunks(size, || 0, |a, b| a + b),
            values.chunks(size).map(|it| it.iter().sum::<u64>())
        );
        same!(own().by_uniform_blocks(size * 9), values.iter().copied());
        let turns = (0..values.len().max(size))
            .flat_map(|at| [values.get(at).copied(), (at < size).then_some(7)]);
        same!(own().interleave(iter::repeat_n(7, size)), turns.flatten());
        assert_eq!(own().find_last(is_rare), values.iter().copied().rfind(is_rare));
        let nested = values.par_chunks(size).flatten().chain(values.par_iter().take(size));
        let mut twice = values.iter().chain(values.iter().take(size));
        assert_eq!(nested.find_last(|value| is_rare(value)), twice.rfind(|value| is_rare(value)));

        let numbered = || own().enumerate().map(|(index, _)| index);
        let (taken, skipped) = (
            Vec::from_par_iter(numbered().take_any(size)),
            Vec::from_par_iter(numbered().skip_any(size)),
        );
        assert!(taken.is_sorted() && skipped.is_sorted());
        assert_eq!(
            [taken.len(), skipped.len()],
            [size.min(values.len()), values.len().saturating_sub(size)]
        );
        let sides: (Vec<_>, Vec<_>) =
            own().partition_map(|n| if is_rare(&n) { Either::Left(n) } else { Either::Right(n) });
        assert_eq!(sides, values.iter().partition(|value| is_rare(value)));
    });
}

#[test]
fn trees_are_walked_in_order_however_deep() {
    fn walk(node: u64, last: u64, before: &mut Vec<u64>, after: &mut Vec<u64>) {
        before.push(node);
        children(node, last).for_each(|child| walk(child, last, before, after));
        after.push(node);
    }
    fn children(node: u64, last: u64) -> impl DoubleEndedIterator<Item = u64> {
        (3 * node + 1..=3 * node + 3).filter(move |child| *child <= last && child % 7 != 3)
    }
    each_case(|_, values, _| {
        let (last, mut before, mut after) = (values.len() as u64, Vec::new(), Vec::new());
        walk(0, last, &mut before, &mut after);
        same!(iter::walk_tree_prefix(0, |&node| children(node, last)), before);
        same!(iter::walk_tree_postfix(0, |&node| children(node, last)), after);
    });
    each_pool(|pool, _| {
        let next = |&node: &u32| (node < 50_000).then_some(node + 1);
        pool.install(|| same!(iter::walk_tree_postfix(0, next), (0..=50_000).rev()));
        pool.install(|| same!(iter::walk_tree_prefix(0, next), 0..=50_000));
    });
}

#[test]
fn a_search_from_the_end_of_an_endless_chain_ends() {
    each_pool(|pool, _| {
        let rows = (0..u64::MAX)
            .into_par_iter()
            .flat_map(|row| (0..=u64::MAX).into_par_iter().map(move |at| (row, at)));
        let widest = pool.install(|| (0..=u128::MAX).into_par_iter().find_last(|n| n % 2 == 0));
        assert_eq!(widest, Some(u128::MAX - 1));
        assert_eq!(pool.install(|| rows.find_last(|_| true)), Some((u64::MAX - 1, u64::MAX)));
    });
}

#[test]
fn a_drain_removes_its_range_however_it_ends() {
    fn end<T>(way: u8, items: impl ParallelIterator<Item = (u64, T)>, all: &[u64], stop: u64) {
        let items = items.map(|item| item.0);
        match way {
            0 => same!(items, all.to_vec()),
            1 => drop(items),
            2 => _ = items.find_any(|&value| value > stop),
            _ => _ = panic_of(|| items.chain([1000]).for_each(|value| assert!(value < stop))),
        }
    }
    each_case(|case, values, rng| {
        let (census, len) = (Census::default(), values.len());
        let start = rng.usize(..=len);
        let (range, stop) = (start..rng.usize(start..=len), rng.u64(..1000));
        let mut expected = values.clone();
        let drained = Vec::from_iter(expected.drain(range.clone()));
        for way in 0..4 {
            let mut all = Vec::from_iter(values.iter().map(|&value| (value, census.make())));
            end(way, case.on(all.par_drain(range.clone())), &drained, stop);
            assert_eq!(Vec::from_iter(all.iter().map(|item| item.0)), expected);
            assert_eq!(census.live(), expected.len());

            let mut deque = VecDeque::with_capacity(len);
            let (front, back) = values.split_at(rng.usize(..=len));
            deque.extend(back.iter().map(|&value| (value, census.make())));
            front.iter().rev().for_each(|&value| deque.push_front((value, census.make())));
            end(way, case.on(deque.par_drain(range.clone())), &drained, stop);
            assert_eq!(Vec::from_iter(deque.iter().map(|item| item.0)), expected);
            assert_eq!(census.live(), 2 * expected.len());
        }
    });
}

#[test]
fn after_a_panic_a_fuse_lets_each_thread_finish_only_its_item() {
    fn items() -> impl IndexedParallelIterator<Item = usize> {
        (0..1_000_000).into_par_iter().panic_fuse()
    }
    few_items_begin_after_a_panic(|item| items().for_each(item));
    few_items_begin_after_a_panic(|item| items().enumerate().for_each(|(at, _)| item(at)));
    few_items_begin_after_a_panic(|item| _ = items().map(item).rev().zip(0..usize::MAX).count());
}

fn few_items_begin_after_a_panic(program: fn(&(dyn Fn(usize) + Sync))) {
    each_pool(|pool, size| {
        let (calls, late, unwound) = (Counter::default(), Counter::default(), Counter::default());
        let item = |_| {
            let call = calls.bump();
            if call == 5000 && size > 1 {
                // This thread is in the middle of a chunk when another panics.
                until(|| unwound.get() > 0);
            } else if call == 10_000 {
                let _on_unwind = OnDrop(|| _ = unwound.bump());
                fail("item");
            } else if unwound.get() > 0 {
                late.bump();
                // Nothing but the bound depends on the pause, in which the panic reaches the loop.
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
        };
        assert_eq!(panic_of(|| pool.install(|| program(&item))), "item");
        assert!(late.get() <= 4 * size, "{} items began after the panic", late.get());
    });
}

#[test]
fn an_ordered_search_finds_an_interspersed_element() {
    fn check<I: ParallelIterator<Item = u32>>(make: impl Fn() -> I) {
        assert_eq!(make().intersperse(900).find_first(|&n| n != 0), Some(900));
        assert_eq!(Veiled(make().intersperse(900)).find_first(|&n| n != 0), Some(900));
        let twice = || make().intersperse(800).intersperse(900);
        assert_eq!(twice().find_last(|&n| n >= 800), Some(900));
        assert_eq!(Veiled(twice()).find_last(|&n| n >= 800), Some(900));
    }
    each_pool(|pool, _| {
        pool.install(|| {
            for len in [2, 300] {
                check(|| (0..len).into_par_iter().flat_map(|n| [n]));
                check(|| (0..len).into_par_iter().by_uniform_blocks(1));
            }
        });
    });
}

#[test]
fn an_endless_source_ends_where_each_fold_gives_up() {
    each_pool(|pool, _| {
        pool.install(|| {
            let sums = || iter::repeat(1_u8).try_fold(|| 0, u8::checked_add);
            assert!(Vec::from_par_iter(sums()).iter().all(Option::is_none));
            assert!(Vec::from_par_iter(Veiled(sums())).iter().all(Option::is_none));
            assert_eq!(iter::repeat(None::<u8>).sum::<Option<u8>>(), None);
            assert_eq!(Veiled(iter::repeat(None::<u8>)).sum::<Option<u8>>(), None);
        });
    });
}

#[test]
fn one_panic_ends_an_endless_source_behind_an_adaptor() {
    fn check(items: impl ParallelIterator) {
        let seen = Counter::default();
        let item = |_| _ = (seen.bump() == 100_000).then(|| fail("once"));
        assert_eq!(panic_of(|| Veiled(items).for_each(item)), "once");
    }
    each_pool(|pool, _| {
        pool.install(|| (check(iter::repeat(1)), check((0..u128::MAX).into_par_iter())));
    });
}

#[test]
fn a_walk_keeps_no_iterator_that_has_ended() {
    each_pool(|pool, size| {
        let census = Census::default();
        let next = |&node: &u32| {
            let alive = census.make();
            (node < 1000).then_some(node + 1).into_iter().inspect(move |_| _ = &alive)
        };
        pool.install(|| same!(iter::walk_tree_postfix(0, next), (0..=1000).rev()));
        pool.install(|| same!(iter::walk_tree_prefix(0, next), 0..=1000));
        assert!(census.peak() <= 2 * size, "{} were alive at once", census.peak());
    });
}

#[test]
fn a_tree_keeps_of_equal_keys_what_inserting_them_would() {
    /// It is ordered by its first field, though `==` reads both.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    struct Key(u64, usize);
    impl Ord for Key {
        fn cmp(&self, other: &Self) -> Ordering {
            self.0.cmp(&other.0)
        }
    }
    impl PartialOrd for Key {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }
    each_pool(|pool, _| {
        for (len, kinds) in [(0, 1), (9, 4), (10_000, 7), (10_000, 9000), (10_000, 10_000)] {
            let keys = Vec::from_iter((0..len).map(|at| Key(at as u64 * 7919 % kinds, at)));
            let (mut set, mut map) = (BTreeSet::new(), BTreeMap::new());
            keys.iter().for_each(|&key| _ = (set.insert(key), map.insert(key, key.1)));
            let keys = || keys.par_iter().copied();
            assert_eq!(pool.install(|| keys().collect::<BTreeSet<_>>()), set);
            let entries = keys().map(|key| (key, key.1));
            assert_eq!(pool.install(|| entries.collect::<BTreeMap<_, _>>()), map);
        }
    });
}
