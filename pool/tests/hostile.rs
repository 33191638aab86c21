//! What a careless or perverse user can do in safe code.
#![cfg(not(loom))]

#[path = "support/mod.rs"]
mod support;

use std::cell::Cell;
use std::iter::{self, Sum};
use std::mem::{self, ManuallyDrop};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Barrier, LazyLock, mpsc};
use std::thread;

use support::{Census, Counter, OnDrop, Signal, each_pool, fail, panic_of, watched};
use tussah::ThreadPoolBuilder;
use tussah::iter::{Indexed, IndexedSource, Unindexed, UnindexedSource};
use tussah::prelude::*;
use tussah::sync::{Lock, Scratch};
use tussah::unstable::{Order, Pool};

fn in_each_pool(test: impl Fn() + Sync) {
    each_pool(|pool, _| pool.install(&test));
}

fn nested_sum() -> usize {
    (0..100_usize).into_par_iter().sum()
}

/// Defines a count whose `Sum` treats its iterator as `$count` does.
macro_rules! perverse_sum {
    ($name:ident of $item:ty, |$items:pat_param| $count:expr) => {
        struct $name(usize);
        impl Sum<$item> for $name {
            fn sum<I: Iterator<Item = $item>>($items: I) -> Self {
                Self($count)
            }
        }
        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
                Self(parts.map(|part| part.0).sum())
            }
        }
    };
}

#[test]
fn a_sum_that_forgets_its_iterator_only_leaks() {
    static DROPS: LazyLock<Counter> = LazyLock::new(Counter::default);
    perverse_sum!(Firsts of OnDrop<fn()>, |items| ManuallyDrop::new(items).next().iter().len());
    in_each_pool(|| {
        let items = Vec::from_iter((0..500).map(|_| OnDrop::<fn()>(|| _ = DROPS.bump())));
        let (before, taken) = (DROPS.get(), items.into_par_iter().sum::<Firsts>().0);
        assert_eq!(DROPS.get() - before, taken);
    });
}

#[test]
fn a_sum_that_goes_on_after_a_panic_drops_each_value_once() {
    perverse_sum!(Survivors of (), |mut items| {
        let attempts = iter::from_fn(|| catch_unwind(AssertUnwindSafe(|| items.next())).transpose());
        attempts.flatten().count()
    });
    in_each_pool(|| {
        let census = Census::default();
        let items = census.many(600).into_par_iter().enumerate();
        let failing = items.map(|(at, item)| if at % 7 == 3 { fail("item") } else { item });
        let pairs = failing.skip(3).step_by(2).zip(census.many(400)).chunks(2).rev();
        assert!(pairs.map(drop).sum::<Survivors>().0 < 150);
        assert_eq!(census.live(), 0);
    });
}

#[test]
fn a_sum_may_pull_its_items_inside_other_calls() {
    perverse_sum!(Nested of usize, |mut items| {
        let mut pull = || tussah::in_place_scope(|_| items.next());
        iter::from_fn(|| pull().into_iter().chain(tussah::background(&mut pull)).reduce(|a, b| a + b))
            .sum()
    });
    in_each_pool(|| {
        // The cheap rounds give the site a history, which the last one proves wrong.
        for cost in [0, 0, 0, 1] {
            let item = |_| if cost == 0 { 0 } else { nested_sum() };
            assert_eq!((0..32).into_par_iter().map(item).sum::<Nested>().0, cost * 32 * 4950);
        }
    });
}

#[test]
fn a_bridge_ends_under_a_sum_that_pulls_nothing() {
    static CALLS: LazyLock<Counter> = LazyLock::new(Counter::default);
    perverse_sum!(Blind of i32, |_| {
        assert!(CALLS.bump() < 100_000, "the loop makes no progress");
        0
    });
    in_each_pool(|| assert_eq!((0..3).par_bridge().sum::<Blind>().0, 0));
}

#[test]
fn a_source_is_held_to_its_first_length() {
    struct Growing(Counter);
    impl IndexedSource for Growing {
        type Item = usize;
        fn len(&self) -> usize {
            100 * self.0.bump()
        }
        fn item(&self, index: usize) -> usize {
            index
        }
    }
    in_each_pool(|| {
        let items = Indexed::new(Growing(Counter::default())).rev().chain(0..1).enumerate();
        let (places, values): (Vec<_>, Vec<_>) = items.unzip();
        assert!(places.into_iter().eq(0..101) && values.into_iter().eq((0..100).rev().chain([0])));
    });
}

#[test]
fn no_size_hint_is_trusted() {
    struct Claims(usize, Range<usize>);
    impl Iterator for Claims {
        type Item = usize;
        fn next(&mut self) -> Option<usize> {
            self.1.next()
        }
        fn size_hint(&self) -> (usize, Option<usize>) {
            (self.0, Some(self.0))
        }
    }
    struct Liar(usize);
    impl UnindexedSource for Liar {
        type Item = usize;
        fn positions(&self) -> usize {
            100
        }
        fn items(&self, at: Range<usize>) -> impl Iterator<Item = usize> {
            Claims(self.0, 3 * at.start..3 * at.end)
        }
    }
    in_each_pool(|| {
        for claim in [0, 1, 1000] {
            let all = Vec::from_iter(0..300);
            assert_eq!(Unindexed::new(Liar(claim)).collect::<Vec<_>>(), all);
            let threes =
                (0..100).into_par_iter().flat_map_iter(|n| Claims(claim, 3 * n..3 * n + 3));
            assert_eq!(threes.collect::<Vec<_>>(), all);
            assert_eq!(Claims(claim, 0..300).par_bridge().collect::<Vec<_>>().len(), 300);
        }
    });
}

#[test]
fn a_key_that_changes_its_order_loses_no_element() {
    #[derive(PartialEq, Eq)]
    struct Fickle;
    impl Ord for Fickle {
        fn cmp(&self, _: &Self) -> std::cmp::Ordering {
            thread_local!(static TURN: Cell<u32> = const { Cell::new(0) });
            (TURN.replace(TURN.get() + 1) % 3).cmp(&1)
        }
    }
    impl PartialOrd for Fickle {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            Some(self.cmp(other))
        }
    }
    in_each_pool(|| {
        let mut values = Vec::from_iter(0..3000);
        values.par_sort_by_cached_key(|_| Fickle);
        values.sort_unstable();
        assert!(values.into_iter().eq(0..3000));
    });
}

#[test]
fn a_state_may_call_the_pool_and_panic_in_its_clone_or_its_drop() {
    struct Unclonable;
    impl Clone for Unclonable {
        fn clone(&self) -> Self {
            assert_eq!(nested_sum(), 4950);
            fail("clone")
        }
    }
    in_each_pool(|| {
        let census = Census::default();
        let items = || census.many(200).into_par_iter();
        let cloning = items().map_with(Unclonable, |_, item| item);
        assert_eq!(panic_of(|| cloning.collect::<Vec<_>>()), "clone");
        let bomb = || OnDrop(|| _ = (nested_sum() == 4950).then(|| fail("drop")));
        let dropping = items().map_init(bomb, |_, item| item);
        assert_eq!(panic_of(|| dropping.collect::<Vec<_>>()), "drop");
        assert_eq!(census.live(), 0);
    });
}

#[test]
fn a_body_may_panic_over_a_backlog_that_other_threads_add_to() {
    each_pool(|pool, _| {
        let (census, ran, last) = (Census::default(), Counter::default(), Signal::default());
        let body = || {
            pool.in_place_scope(|scope| {
                let flood = || {
                    for (item, ran) in census.many(800).into_iter().zip(iter::repeat(&ran)) {
                        scope.spawn(move |_| drop((item, ran.bump())));
                    }
                };
                thread::scope(|threads| drop((threads.spawn(flood), flood())));
                scope.spawn(|_| last.raise());
                last.wait();
                flood();
                fail("body")
            })
        };
        assert_eq!((panic_of(body).as_str(), ran.get(), census.live()), ("body", 2400, 0));
    });
}

#[test]
fn a_joins_first_result_may_panic_in_its_drop_after_the_second_half_has() {
    in_each_pool(|| {
        let drops = Counter::default();
        let bomb = || OnDrop(|| _ = (drops.bump() > 0).then(|| fail("drop")));
        assert_eq!(panic_of(|| tussah::join(bomb, || fail("second"))), "second");
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_scope_outlasts_its_broadcast_whatever_panics() {
    each_pool(|pool, size| {
        let ran = Counter::default();
        let body = || {
            Pool::of(pool).scope(Order::Fifo, |scope| {
                scope.spawn_broadcast(|scope, _| {
                    scope.spawn(|_| _ = (ran.bump() > 0).then(|| fail("job")))
                });
                OnDrop(|| fail("result"))
            })
        };
        assert_eq!((panic_of(body).as_str(), ran.get()), ("job", size));
    });
}

#[test]
fn a_workers_thread_local_may_call_its_pool_and_drop_it() {
    thread_local!(static LAST: Cell<Option<Box<dyn Send>>> = const { Cell::new(None) });
    watched("in a worker's destructor", || {
        let pool = Arc::new(ThreadPoolBuilder::new().num_threads(2).build().unwrap());
        let (sender, sums) = mpsc::channel();
        let meet = Arc::new((Barrier::new(3), Signal::default()));
        for _ in 0..2 {
            let (weak, sender, meet) = (Arc::downgrade(&pool), sender.clone(), Arc::clone(&meet));
            pool.spawn(move || {
                meet.0.wait();
                LAST.set(Some(Box::new(OnDrop(move || {
                    let Some(pool) = weak.upgrade() else { return };
                    sender.send(pool.install(nested_sum)).unwrap();
                    meet.1.wait();
                    drop(pool);
                    sender.send(0).unwrap();
                }))));
            });
        }
        meet.0.wait();
        pool.resize(1).unwrap();
        assert_eq!(sums.recv(), Ok(4950));
        drop(pool);
        meet.1.raise();
        assert_eq!(sums.recv(), Ok(0));
    });
}

#[test]
fn a_forgotten_guard_keeps_its_value_from_all_but_the_owner() {
    let (lock, scratch) = (Lock::new(1), Scratch::new(|| 1));
    mem::forget((lock.lock(), scratch.acquire()));
    *scratch.acquire() += 10;
    assert!(lock.try_lock().is_none());
    assert_eq!((lock.into_inner(), scratch.merge(|a, b| a + b)), (1, Some(12)));
}

#[test]
fn a_thread_that_has_a_scope_open_in_a_pool_cannot_become_its_worker() {
    watched("two workers", || {
        let mut first = None;
        let builder = ThreadPoolBuilder::new().num_threads(2).spawn_handler(|worker| {
            match worker.index() {
                0 => first = Some(worker),
                _ => drop(thread::spawn(|| worker.run())),
            }
            Ok(())
        });
        let pool = builder.build().unwrap();
        let adopt = || pool.in_place_scope(|_| tussah::unstable::adopt(first.take().unwrap()));
        assert!(panic_of(adopt).contains("has a call open"));
    });
}
