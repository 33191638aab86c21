//! A loop that is too short to split runs on its caller, as in rayon, and needs nothing of the
//! pool. All of the pool's threads may be waiting for that caller.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Barrier, RwLock};
use std::thread;

use tussah::ThreadPoolBuilder;
use tussah::iter::plumbing::{Consumer, ProducerCallback, UnindexedConsumer, bridge};
use tussah::iter::split;
use tussah::prelude::*;

use crate::support::*;

const SIZE: usize = 2;

/// Another crate's indexed iterator.
struct Rows(Range<usize>);

impl ParallelIterator for Rows {
    type Item = usize;

    fn drive_unindexed<C: UnindexedConsumer<usize>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }
}

impl IndexedParallelIterator for Rows {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn drive<C: Consumer<usize>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }

    fn with_producer<CB: ProducerCallback<usize>>(self, callback: CB) -> CB::Output {
        self.0.into_par_iter().with_producer(callback)
    }
}

/// Calls `item` in each kind of loop that cannot be split.
fn run_unsplit_loops(item: &(dyn Fn() + Sync)) {
    let ones = || (0..100).into_par_iter().with_min_len(51).inspect(|_| item()).map(|_| 1_usize);
    let lone = || vec![String::from("silk")].into_par_iter().inspect(|_| item());
    assert_eq!(Vec::from_par_iter(Vec::<u8>::new()), []);
    assert_eq!(ones().sum::<usize>(), 100);
    assert_eq!(Vec::from_par_iter(ones()).len(), 100);
    assert_eq!(Vec::from_par_iter(ones().filter(|_| true)).len(), 100);
    assert_eq!(ones().map(Some).collect::<Option<Vec<_>>>().unwrap().len(), 100);
    assert_eq!(BTreeSet::from_par_iter(ones()).len(), 1);
    assert_eq!(HashMap::<_, _>::from_par_iter(ones().enumerate()).len(), 100);
    assert_eq!(ones().partition::<Vec<_>, Vec<_>, _>(|_| true).0.len(), 100);
    assert_eq!(lone().fold(|| 0, |sum, word| sum + word.len()).sum::<usize>(), 4);
    assert_eq!(Vec::from_par_iter(lone().panic_fuse().flat_map(Some)).len(), 1);
    assert!(Some(()).into_par_iter().inspect(|()| item()).any(|()| true));
    let joined = || (0..1).into_par_iter().chain(1..100).with_min_len(51).inspect(|_| item());
    assert_eq!(Vec::from_par_iter(joined().fold(|| 0, |count, _| count + 1)), [100]);
    assert!(joined().any(|at| at == 99));
    assert_eq!(Vec::from_par_iter(lone().filter(|_| true).intersperse(String::new())).len(), 1);
    assert_eq!(Vec::from_par_iter("one line".par_lines().inspect(|_| item())), ["one line"]);
    assert_eq!(Vec::from_par_iter("silk".par_split_whitespace().inspect(|_| item())), ["silk"]);
    assert_eq!(Vec::from_par_iter("é".par_chars().inspect(|_| item())), ['é']);
    [1].par_sort_by_cached_key(|_| -> u8 { fail("a lone item needs no key") });
    assert_eq!(Rows(0..1).inspect(|_| item()).count(), 1);
    assert_eq!(split((), |()| ((), None)).inspect(|()| item()).count(), 1);
}

/// Runs `report` in a process whose global pool is that of `builder`.
fn with_global(builder: fn() -> ThreadPoolBuilder, report: impl Fn()) {
    in_child(&[], &|| {
        builder().num_threads(SIZE).build_global().unwrap();
        report();
        "done".to_owned()
    });
}

fn in_a_full_pool() {
    let (gate, are_in) = (RwLock::new(()), Barrier::new(SIZE + 1));
    let closed = gate.write();
    thread::scope(|callers| {
        for _ in 0..SIZE {
            callers.spawn(|| {
                tussah::global_pool().install(|| {
                    are_in.wait();
                    drop(gate.read());
                })
            });
        }
        are_in.wait();
        run_unsplit_loops(&|| ());
        drop(closed);
    });
}

#[test]
fn it_waits_for_no_turn() {
    with_global(ThreadPoolBuilder::new, in_a_full_pool);
}

#[test]
fn it_waits_for_no_worker() {
    with_global(|| ThreadPoolBuilder::new().stack_size(4 << 20), in_a_full_pool);
}

#[test]
fn it_keeps_no_other_caller_waiting_and_the_loops_in_its_item_keep_to_the_limit() {
    with_global(ThreadPoolBuilder::new, || {
        let all = Barrier::new(8);
        let peak = peak_at_work(|item| {
            on_callers(8, |_| {
                [()].into_par_iter().for_each(|()| {
                    all.wait();
                    (0..20).into_par_iter().for_each(|_| item());
                });
            });
        });
        assert!(peak <= SIZE + 1, "{peak} threads");
    });
}

#[test]
fn it_still_moves_to_a_worker_if_the_program_has_asked_for_that() {
    with_global(
        || ThreadPoolBuilder::new().caller_works(false),
        || {
            let caller = thread::current().id();
            run_unsplit_loops(&|| assert_ne!(thread::current().id(), caller));
        },
    );
}

#[test]
fn what_rayon_runs_in_the_pool_however_short_it_is_runs_there() {
    struct OnAWorker;
    impl Drop for OnAWorker {
        fn drop(&mut self) {
            assert_eq!(thread::current().name(), Some("worker"));
        }
    }
    with_global(
        || ThreadPoolBuilder::new().stack_size(4 << 20).thread_name(|_| "worker".to_owned()),
        || {
            let few = |len| (0..len).into_par_iter().with_min_len(8);
            few(1).chain(few(0)).for_each(|_| drop(OnAWorker));
            few(3).chain(few(3)).for_each(|_| drop(OnAWorker));
            Vec::from_iter((0..100).map(|_| OnAWorker)).into_par_iter().skip(99).for_each(drop);
        },
    );
}

#[test]
fn a_caller_keeps_no_state_while_the_workers_run_its_inner_loop() {
    with_global(
        || ThreadPoolBuilder::new().stack_size(4 << 20),
        || {
            let (states, all) = (Census::default(), Visitors::default());
            let items = [0..1, 1..100].into_par_iter().with_min_len(2).flatten();
            items.for_each_init(
                || states.make(),
                |_, at| {
                    if at > 0 {
                        all.meet(SIZE)
                    }
                },
            );
            assert_eq!(states.peak(), SIZE);
        },
    );
}
