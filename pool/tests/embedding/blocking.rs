//! Tasks that say that they block.

use std::sync::{Arc, Barrier};
use std::thread;

use tussah::prelude::*;
use tussah::{CancelToken, ThreadPoolBuilder, blocking};

use crate::support::*;
use crate::{long_item, running};

#[test]
fn any_number_of_detached_tasks_may_block_and_the_spares_then_leave() {
    each_pool(|pool, size| {
        let (all, done) = (Arc::new(Barrier::new(2 * size + 3)), Arc::new(Counter::default()));
        for _ in 0..2 * size + 3 {
            let (all, done) = (Arc::clone(&all), Arc::clone(&done));
            pool.spawn(move || _ = (blocking(|| all.wait()), done.bump()));
        }
        until(|| done.get() == 2 * size + 3 && running(pool) == size);
    });
}

#[test]
fn so_may_the_tasks_of_a_scope_and_the_leaves_of_joins() {
    each_builder(|builder, size| {
        for caller_works in [true, false] {
            let pool = builder().caller_works(caller_works).build().unwrap();
            let (count, all) = (2 * size + 3, Barrier::new(2 * size + 3));
            let meet = || _ = blocking(|| all.wait());
            pool.scope(|scope| (0..count).for_each(|_| scope.spawn(|_| meet())));
            pool.install(|| join_leaves(count, &meet));
        }
    });
}

#[test]
fn a_worker_has_one_spare_however_deep_it_nests_and_none_after_a_panic() {
    watched("one worker", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).caller_works(false).build().unwrap();
        pool.install(|| {
            blocking(|| blocking(|| pool.warm_up())).unwrap();
            assert_eq!(pool.stats().len(), 2);
            assert_eq!(panic_of(|| blocking(|| fail("blocked"))), "blocked");
        });
        until(|| running(&pool) == 1);
        pool.warm_up().unwrap();
        assert_eq!(running(&pool), 1);
        assert_eq!(blocking(|| 7), 7);
    });
}

#[test]
fn two_pools_that_hand_over_can_call_into_each_other() {
    watched("a cycle", || {
        let build = || ThreadPoolBuilder::new().num_threads(1).caller_works(false).build().unwrap();
        let (a, b, both) = (build(), build(), Barrier::new(2));
        thread::scope(|threads| {
            threads.spawn(|| a.install(|| (both.wait(), blocking(|| b.install(|| ())))));
            assert_eq!(b.install(|| (both.wait(), a.install(|| 7)).1), 7);
        });
    });
}

#[test]
fn spares_that_come_and_go_add_no_threads_to_a_loop() {
    watched("spares", || {
        let pool = ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let (seen, token, items) = (Visitors::default(), CancelToken::new(), Counter::default());
        let (all_busy, inside) = (Barrier::new(4), Census::default());
        let come_and_go = || {
            for _ in 0..10 {
                let before = items.get();
                blocking(|| until(|| items.get() > before + 300));
                until(|| running(&pool) == 3);
            }
            token.cancel();
        };
        pool.in_place_scope(|scope| {
            scope.spawn(|_| (all_busy.wait(), until(|| seen.count() > 0), come_and_go()).2);
            (0..2)
                .for_each(|_| scope.spawn(|_| (all_busy.wait(), until(|| token.is_cancelled())).1));
            all_busy.wait();
            let endless =
                (0..1_u64 << 50).into_par_iter().inspect(|_| _ = items.bump()).cancellable();
            _ = token.run(|| {
                pool.install(|| endless.for_each(|_| (seen.note(), inside.make(), long_item()).2))
            });
        });
        assert!(inside.peak() <= 3, "{} threads", inside.peak());
    });
}
