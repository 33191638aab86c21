//! What a worker does while it waits for another pool.

use std::sync::Barrier;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::common::*;
use crate::support::*;

#[test]
fn a_worker_that_waits_on_another_pool_serves_the_calls_that_come_back() {
    each_pool_with_free(1, |pool| {
        let (other, log) = (ThreadPoolBuilder::new().num_threads(1).build().unwrap(), Log::new());
        let back = || log.push(pool.install(here));
        let worker = pool.install(|| {
            other.install(back);
            other.join(back, back);
            other.scope(|scope| scope.spawn(|_| back()));
            other.in_place_scope(|scope| scope.spawn(|_| back()));
            other.broadcast(|_| back());
            here()
        });
        assert_eq!(log.take(0), [worker; 6]);
    });
}

#[test]
fn two_pools_may_call_each_other_back_and_forth() {
    fn bounce(to: &ThreadPool, from: &ThreadPool, times: usize) -> usize {
        to.install(|| {
            assert!(to.current_thread_index().is_some() && from.current_thread_index().is_none());
            if times == 0 { 0 } else { 1 + bounce(from, to, times - 1) }
        })
    }
    each_rayon_builder(|builder, _| {
        assert_eq!(bounce(&builder().build().unwrap(), &builder().build().unwrap(), 20), 20);
    });
}

#[test]
fn full_pools_in_a_ring_may_each_call_the_next() {
    each_rayon_builder(|builder, size| {
        for count in [2, 3] {
            let pools = Vec::from_iter((0..count).map(|_| builder().build().unwrap()));
            let all = Barrier::new(count * size);
            on_callers(count, |number| {
                let next = &pools[(number + 1) % count];
                let leaf = || {
                    all.wait();
                    let seen =
                        next.install(|| (rayon_sum(), next.current_thread_index().is_some()));
                    assert_eq!(seen, (SUM, true));
                };
                pools[number].install(|| rayon_leaves(size, &leaf));
            });
        }
    });
}

#[test]
fn a_worker_of_tussahs_serves_its_pool_while_it_waits_for_one_of_rayons() {
    each_builder(|builder, _| {
        let ours = builder().caller_works(false).build().unwrap();
        let theirs = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        assert_eq!(ours.install(|| theirs.install(|| ours.install(rayon_sum))), SUM);
        let scoped = || ours.in_place_scope(|scope| scope.spawn(|_| assert_eq!(rayon_sum(), SUM)));
        ours.install(|| theirs.install(scoped));
    });
}
