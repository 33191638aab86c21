//! The lock, the wait set under it, and the wrapping increment.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use tussah_sync::{Lock, WaitSet, wrapping_increment};

use crate::support::{each_crowd, on_threads, unwind_through};

#[test]
fn no_update_under_the_lock_is_lost() {
    each_crowd(|threads, backoff| {
        let count = Lock::new(0).with_backoff(backoff);
        on_threads(threads, |_| {
            for round in 0..500 {
                let mut count = count.try_lock().unwrap_or_else(|| count.lock());
                let before = *count;
                if round % 16 == 0 {
                    thread::yield_now();
                }
                *count = before + 1;
            }
        });
        assert_eq!(count.into_inner(), 500 * threads);
    });
}

#[test]
fn a_panic_unlocks_and_a_failed_try_does_not() {
    let lock = Lock::new(());
    unwind_through(|| lock.lock());
    let _held = lock.try_lock().unwrap();
    assert!(lock.try_lock().is_none() && lock.try_lock().is_none());
}

#[test]
fn waiters_with_different_predicates_take_turns() {
    each_crowd(|threads, backoff| {
        let (turn, waiters) = (AtomicUsize::new(0), WaitSet::new());
        on_threads(threads, |id| {
            for mine in (id..512).step_by(threads) {
                waiters.wait_until(backoff.clone(), || turn.load(Relaxed) == mine);
                turn.store(mine + 1, Relaxed);
                waiters.notify_all();
            }
        });
        assert_eq!(turn.into_inner(), 512);
    });
}

#[test]
fn the_increment_gives_each_value_once_a_lap() {
    each_crowd(|threads, _| {
        let (counter, seen) = (AtomicUsize::new(0), [const { AtomicUsize::new(0) }; 7]);
        on_threads(threads, |_| {
            (0..7000).for_each(|_| _ = seen[wrapping_increment(&counter, 6)].fetch_add(1, Relaxed));
        });
        assert_eq!(seen.map(AtomicUsize::into_inner), [1000 * threads; 7]);
    });
}

#[test]
fn the_increment_stores_zero_at_or_past_its_bound() {
    for (old, bound, new) in [(0, 0, 0), (9, 3, 0), (usize::MAX, usize::MAX, 0), (2, 3, 3)] {
        let counter = AtomicUsize::new(old);
        assert_eq!((wrapping_increment(&counter, bound), counter.into_inner()), (old, new));
    }
}
