use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use tussah_sync::{Barrier, BrokenBarrier};

use crate::support::{each_crowd, on_threads, until, unwind_through, watched};

const ROUNDS: usize = 200;

#[test]
fn nobody_passes_early_and_each_round_has_one_leader() {
    each_crowd(|threads, backoff| {
        let barrier = Barrier::new(threads).with_backoff(backoff);
        let [arrived, leaders] = [(); 2].map(|()| [const { AtomicUsize::new(0) }; ROUNDS]);
        on_threads(threads, |id| {
            for generation in 0..ROUNDS {
                arrived[generation].fetch_add(1, Relaxed);
                let round = if id % 2 == 0 { barrier.wait() } else { barrier.arrive().wait() };
                let round = round.unwrap();
                assert_eq!(arrived[generation].load(Relaxed), threads);
                assert_eq!((round.generation() as usize, round.is_short()), (generation, false));
                leaders[generation].fetch_add(round.is_leader().into(), Relaxed);
            }
        });
        assert_eq!(leaders.map(AtomicUsize::into_inner), [1; ROUNDS]);
    });
}

#[test]
fn more_threads_than_parties_pass_in_groups() {
    each_crowd(|threads, backoff| {
        let barrier = Barrier::new(3).with_backoff(backoff);
        let mut passed = on_threads(3 * threads, |_| barrier.wait().unwrap().generation() as usize);
        passed.sort_unstable();
        assert!(passed.into_iter().eq((0..3 * threads).map(|at| at / 3)));
    });
}

#[test]
fn breaking_releases_everyone_with_the_first_reason() {
    each_crowd(|threads, backoff| {
        for reason in [BrokenBarrier::Cancelled, BrokenBarrier::Poisoned] {
            let barrier = Barrier::new(threads + 1).with_backoff(backoff.clone());
            let arrived = AtomicUsize::new(0);
            let outcomes = on_threads(threads + 1, |id| {
                assert!(barrier.wait().is_ok(), "a round that has ended is not undone");
                if id > 0 {
                    let arrival = barrier.arrive();
                    arrived.fetch_add(1, Relaxed);
                    return arrival.wait();
                }
                until(|| arrived.load(Relaxed) == threads);
                if reason == BrokenBarrier::Poisoned {
                    unwind_through(|| barrier.poison_on_panic());
                }
                barrier.cancel();
                barrier.poison();
                barrier.wait()
            });
            assert_eq!(outcomes, vec![Err(reason); threads + 1]);
        }
    });
}

#[test]
fn the_others_go_on_as_parties_leave() {
    each_crowd(|threads, backoff| {
        let barrier = Barrier::new(threads).with_backoff(backoff);
        let arrived: Vec<_> = (0..threads).map(|_| AtomicUsize::new(0)).collect();
        on_threads(threads, |id| {
            for (round, arrived) in arrived[..=id].iter().enumerate() {
                arrived.fetch_add(1, Relaxed);
                assert_eq!(barrier.wait().unwrap().is_short(), round > 0);
                assert_eq!(arrived.load(Relaxed), threads - round);
            }
            barrier.leave();
        });
    });
}

#[test]
fn each_party_may_drop_its_handle_on_the_way_out() {
    each_crowd(|threads, backoff| {
        for _ in 0..20 {
            let barrier = Barrier::new(threads).with_backoff(backoff.clone());
            let handles = vec![barrier; threads].into_iter();
            let running: Vec<_> = handles.map(|own| thread::spawn(move || own.wait())).collect();
            assert!(running.into_iter().all(|thread| thread.join().unwrap().is_ok()));
        }
    });
}

#[test]
fn an_arrival_can_wait_rounds_later() {
    watched(|| {
        let barrier = Barrier::new(1);
        let old = barrier.arrive();
        (0..5).for_each(|_| assert!(barrier.wait().is_ok()));
        barrier.cancel();
        assert_eq!(old.wait().map(|round| round.generation()), Ok(0));
    });
}

#[test]
fn a_broken_barrier_says_why_even_with_no_party_left() {
    let barrier = Barrier::new(1);
    barrier.leave();
    barrier.cancel();
    assert_eq!(barrier.wait(), Err(BrokenBarrier::Cancelled));
}

#[test]
#[should_panic(expected = "takes 1 to 536870911 parties, but 0 were asked for")]
fn no_parties_are_refused() {
    Barrier::new(0);
}

#[test]
#[should_panic(expected = "but 536870912 were asked for")]
fn too_many_parties_are_refused() {
    Barrier::new(Barrier::MAX_PARTIES + 1);
}

#[test]
#[should_panic(expected = "too many waiters: every party has left")]
fn a_waiter_after_the_last_party_is_refused() {
    let barrier = Barrier::new(1);
    barrier.leave();
    _ = barrier.wait();
}
