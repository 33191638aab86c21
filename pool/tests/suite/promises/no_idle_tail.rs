//! Under `Auto`, whatever is unclaimed stays open to any thread.

use std::thread;
use std::time::{Duration, Instant};

use tussah::prelude::*;
use tussah::{Schedule, ThreadPool};

use crate::support::*;

/// Each pool of two threads or more.
fn each_shared_pool(test: impl Fn(&ThreadPool) + Sync) {
    each_builder(|builder, size| {
        let pool = builder().num_threads(size.max(2)).build().unwrap();
        without_history(|| test(&pool));
    });
}

/// An item that is far longer than a chunk should be.
fn heavy_item() {
    spin_for(Duration::from_micros(100));
}

fn spin_for(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {
        std::hint::spin_loop();
    }
}

#[test]
fn a_site_with_no_history_wakes_a_worker_at_once() {
    each_shared_pool(|pool| {
        let (tiny, pair) = (Counter::default(), Visitors::default());
        // Another site's history, in the same function, must not count.
        (0..200).for_each(|_| pool.parallel_for(0..2, Schedule::Auto, |_| _ = tiny.bump()));
        pool.parallel_for(0..2, Schedule::Auto, |_| pair.meet(2));
        assert_eq!((tiny.get(), pair.count()), (400, 2));
    });
}

#[test]
fn sites_with_the_same_code_have_histories_of_their_own() {
    each_shared_pool(|pool| {
        let (pair, ran) = (Visitors::default(), Counter::default());
        let item = |meets| if meets { pair.meet(2) } else { _ = ran.bump() };
        let (tiny, blocking) = ([false; 2], [true; 2]);
        let body = |&meets: &bool| item(meets);
        pool.install(|| {
            (0..200).for_each(|_| tiny.par_iter().for_each(body));
            blocking.par_iter().for_each(body);
        });
        assert_eq!((ran.get(), pair.count()), (400, 2));
    });
}

#[test]
fn a_loop_that_panicked_at_once_is_not_remembered_as_tiny() {
    each_shared_pool(|pool| {
        let site = |item: &(dyn Fn(u8) + Sync)| pool.parallel_for(0..2, Schedule::Auto, item);
        panic_of(|| site(&|_| fail("at once")));
        let pair = Visitors::default();
        site(&|_| pair.meet(2));
        assert_eq!(pair.count(), 2);
    });
}

#[test]
fn every_other_item_runs_while_one_is_stuck() {
    const LEN: usize = 200;
    each_shared_pool(|pool| {
        for stuck in [0, 1, LEN / 3, LEN / 2, LEN - 2, LEN - 1] {
            let (others, rest_done) = (Counter::default(), Signal::default());
            let item = |index| {
                if index == stuck {
                    return rest_done.wait();
                }
                heavy_item();
                if others.bump() == LEN - 1 {
                    rest_done.raise();
                }
            };
            without_history(|| pool.parallel_for(0..LEN, Schedule::Auto, item));
            assert_eq!(others.get(), LEN - 1);
        }
    });
}

#[test]
fn a_nested_loop_that_began_with_every_thread_busy_is_open_to_those_that_come_free() {
    each_pool(|pool, size| {
        let (busy, late) = (Visitors::default(), Visitors::default());
        let (turns, has_begun) = (Counter::default(), Signal::default());
        let inner = |_| {
            has_begun.raise();
            late.meet(size.min(2));
        };
        let outer = |_| {
            busy.meet(size);
            if turns.bump() == 1 {
                tussah::parallel_for(0..64, Schedule::Auto, inner);
            } else {
                has_begun.wait();
            }
        };
        without_history(|| pool.parallel_for(0..size, Schedule::Static, outer));
        assert!(late.count() >= size.min(2));
    });
}

/// The global pool is used from outside any other, where a tiny loop has no slot until it is
/// shared.
#[test]
fn a_loop_that_is_shared_late_keeps_the_other_promises() {
    let check = || {
        let size = tussah::current_num_threads();
        let site = |inits: &Counter, item: &(dyn Fn(usize) + Sync)| -> Vec<_> {
            let op = |_: &mut _, index| (item(index), index).1;
            (0..64).into_par_iter().map_init(|| inits.bump(), op).collect()
        };
        let make_tiny = || (0..300).for_each(|_| drop(site(&Counter::default(), &|_| ())));
        make_tiny();
        let (inits, inside) = (Counter::default(), Census::default());
        let leaf = || {
            let _inside = inside.make();
            thread::sleep(Duration::from_micros(200));
        };
        assert_eq!(site(&inits, &|_| join_leaves(4, &leaf)), Vec::from_iter(0..64));
        assert!(inits.get() <= size);
        assert!(inside.peak() <= size, "{} threads in the call", inside.peak());
        for bad in [0, 8, 63] {
            make_tiny();
            let item = |index| if index == bad { fail("late") } else { heavy_item() };
            assert_eq!(panic_of(|| site(&inits, &item)), "late");
        }
    };
    watched("the global pool", check);
    each_shared_pool(|pool| pool.install(check));
}

#[test]
fn a_tiny_site_that_turns_heavy_shares_the_rest_and_forgets() {
    each_shared_pool(|pool| {
        let site = |item: &(dyn Fn(usize) + Sync)| pool.parallel_for(0..16, Schedule::Auto, item);
        (0..500).for_each(|_| site(&|_| ()));

        // It may run a chunk first, but not half of the loop.
        let pair = Visitors::default();
        site(&|index| if index < 8 { heavy_item() } else { pair.meet(2) });

        // Now it must share before it runs anything.
        let (caller, helped) = (thread::current().id(), Signal::default());
        site(&|_| if thread::current().id() == caller { helped.wait() } else { helped.raise() });
        assert!(pair.count() >= 2);
    });
}

#[test]
fn a_short_site_that_turns_heavy_gets_further_threads_in_the_same_call() {
    each_pool(|pool, size| {
        let site = |item: &(dyn Fn(usize) + Sync)| pool.parallel_for(0..128, Schedule::Auto, item);
        for _ in 0..5 {
            (0..60).for_each(|_| site(&|_| spin_for(Duration::from_nanos(200))));
            let (done, all) = (Counter::default(), Visitors::default());
            // Each of the first threads may run a chunk before it asks for more.
            site(&|_| if done.bump() <= 32 { heavy_item() } else { all.meet(size.min(8)) });
            assert!(all.count() >= size.min(8) && done.get() == 128);
        }
    });
}
