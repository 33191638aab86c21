//! The payload reaches the caller, and the pool stays usable. `drops` counts the values.

use std::sync::mpsc;
use std::thread;

use tussah::prelude::*;
use tussah::{Schedule, parallel_for};

use crate::support::*;

#[test]
fn a_loops_panic_reaches_its_caller() {
    each_schedule(|schedule, _| {
        for bad in [0, 499, 999] {
            let item = |index| {
                if index == bad {
                    fail("item");
                }
            };
            assert_eq!(panic_of(|| parallel_for(0..1000, schedule, item)), "item");
        }
        assert_eq!(panic_of(|| parallel_for(0..1000, schedule, |_| fail("all"))), "all");
        assert_eq!((1..=100).into_par_iter().with_schedule(schedule).sum::<i32>(), 5050);
    });
}

/// Every thread is held in its first item until the panicking thread's state is dropped, which is
/// the last thing to happen before the unwinding reaches the loop. That thread may lose its CPU
/// just there, so the loop is given far more items than any such delay can start, and the bound is
/// a share of one thread's block.
#[test]
fn few_items_start_after_an_early_panic() {
    const LEN: usize = 1 << 31;
    each_pool(|pool, size| {
        for &schedule in Schedule::ALL {
            let (started, threads, unwound) =
                (Counter::default(), Visitors::default(), Signal::default());
            let item = |_: &mut _, index: usize| {
                started.bump();
                threads.meet(size);
                if index == 0 {
                    fail("early");
                }
                unwound.wait();
                thread::yield_now();
            };
            let items = (0..LEN).into_par_iter().with_schedule(schedule);
            let run = || items.for_each_init(|| OnDrop(|| unwound.raise()), item);
            assert_eq!(without_history(|| panic_of(|| pool.install(run))), "early");
            assert!(started.get() < LEN / size / 100, "{schedule}: {} started", started.get());
        }
    });
}

#[test]
fn both_halves_of_a_join_run_and_the_first_panic_wins() {
    each_pool(|pool, _| {
        let ran = Counter::default();
        let half = |message: Option<&'static str>| {
            thread::yield_now();
            ran.bump();
            message.map(|message| fail(message))
        };
        for _ in 0..50 {
            assert_eq!(panic_of(|| pool.join(|| half(Some("a")), || half(None))), "a");
            assert_eq!(panic_of(|| pool.join(|| half(None), || half(Some("b")))), "b");
            assert_eq!(panic_of(|| pool.join(|| half(Some("a")), || half(Some("b")))), "a");
        }
        assert_eq!(ran.get(), 300);
    });
}

#[test]
fn a_stolen_halfs_panic_reaches_the_caller() {
    each_builder(|builder, size| {
        let pool = builder().num_threads(size.max(2)).build().unwrap();
        let stolen = Signal::default();
        let b = || {
            stolen.raise();
            fail("stolen")
        };
        assert_eq!(panic_of(|| pool.join(|| stolen.wait(), b)), "stolen");
    });
}

#[test]
fn every_task_of_a_scope_runs() {
    each_builder(|builder, _| {
        for (caller_works, culprit) in [(true, "task"), (true, "body"), (false, "task")] {
            let pool = builder().caller_works(caller_works).build().unwrap();
            let ran = Counter::default();
            let task = || {
                if ran.bump() % 10 == 1 && culprit == "task" {
                    fail(culprit);
                }
            };
            let message = panic_of(|| {
                pool.scope(|scope| {
                    (0..200).for_each(|_| scope.spawn(|_| task()));
                    if culprit == "body" {
                        fail(culprit);
                    }
                });
            });
            assert_eq!((message.as_str(), ran.get()), (culprit, 200));
        }
    });
}

#[test]
fn a_payload_that_panics_when_dropped_harms_nothing() {
    fn throw_bomb() {
        std::panic::resume_unwind(Box::new(OnDrop(|| fail("bomb"))));
    }
    each_pool(|pool, _| {
        assert_eq!(panic_of(|| pool.join(|| fail("first"), throw_bomb)), "first");
        let from_loop = || pool.parallel_for(0..100, Schedule::Static, |_| throw_bomb());
        let from_scope = || pool.scope(|scope| (0..9).for_each(|_| scope.spawn(|_| throw_bomb())));
        for call in [&from_loop as &dyn Fn(), &from_scope] {
            let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(call));
            assert_eq!(panic_of(|| drop(payload)), "bomb");
        }
        pool.spawn(throw_bomb);
        assert_eq!(pool.join(|| 1, || 2), (1, 2));
    });
}

#[test]
fn panics_with_no_caller_go_to_the_handler() {
    each_builder(|builder, size| {
        let (sender, messages) = mpsc::channel();
        let pool = builder()
            .start_handler(|_| fail("start"))
            .exit_handler(|_| fail("exit"))
            .panic_handler(move |payload| {
                sender.send(message_of(&*payload)).unwrap();
                fail("the handler's own");
            })
            .build()
            .unwrap();
        pool.warm_up().unwrap();
        pool.spawn(|| fail("task"));
        assert_eq!(pool.join(|| 1, || 2), (1, 2));
        pool.shutdown();
        let messages: Vec<_> = messages.iter().collect();
        let count = |text| messages.iter().filter(|message| *message == text).count();
        assert_eq!(["start", "task", "exit"].map(count), [size, 1, size]);
    });
}

#[test]
fn the_current_pool_is_restored_on_unwind() {
    each_builder(|builder, size| {
        let (outer, inner) =
            (builder().build().unwrap(), builder().num_threads(5).build().unwrap());
        outer.install(|| {
            panic_of(|| inner.install(|| fail("inner")));
            assert_eq!(tussah::current_num_threads(), size);
        });
    });
}
