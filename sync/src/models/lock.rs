//! The lock, and what is built on one word or on it: the wait set, the increment and the bins.

use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::Ordering::Relaxed;

use super::{Data, model};
use crate::{Backoff, Bins, Lock, WaitSet, op, wrapping_increment};

#[test]
fn the_lock_excludes_and_wakes_each_sleeper() {
    let add: fn(&Lock<u8>) = |lock| *lock.lock() += 1;
    model(3, Lock::default, &[add; 3], |lock| assert_eq!(lock.into_inner(), 3));
}

#[test]
fn a_try_that_cuts_in_strands_no_sleeper() {
    let bodies: [fn(&Lock<u8>); 2] = [
        |lock| {
            *lock.lock() += 1;
            lock.try_lock().iter_mut().for_each(|value| **value += 10);
        },
        |lock| *lock.lock() += 1,
    ];
    model(6, Lock::default, &bodies, |lock| assert_eq!(lock.into_inner() % 10, 2));
}

#[test]
fn waiters_with_different_predicates_each_wake() {
    fn take_turn<const MINE: usize>((turn, waiters): &(AtomicUsize, WaitSet)) {
        waiters.wait_until(Backoff::WATCHING, || turn.load(Relaxed) == MINE);
        turn.store(MINE + 1, Relaxed);
        waiters.notify_all();
    }
    model(2, Default::default, &[take_turn::<2>, take_turn::<1>, take_turn::<0>], drop);
}

#[test]
fn the_increment_that_wraps_sees_the_whole_lap() {
    fn finish<const OWN: usize>((counter, data): &(AtomicUsize, [Data; 3])) {
        data[OWN].bump();
        if wrapping_increment(counter, 2) == 2 {
            assert!(data.iter().all(|data| data.read() == 1));
        }
    }
    let bodies = [finish::<0>, finish::<1>, finish::<2>];
    model(4, Default::default, &bodies, |(counter, _)| assert_eq!(counter.into_inner(), 0));
}

#[test]
fn bins_lose_no_update_in_any_tier() {
    type World = (Bins<i8>, Bins<f32>, Bins<u128>);
    let world = || (Bins::new(1, 0), Bins::new(1, 0.0), Bins::new(1, 0));
    let by_name: fn(&World) = |(atomic, swapped, locked)| {
        atomic.update(0, op::Add, 1);
        swapped.update(0, op::Add, 1.0);
        locked.update(0, op::Add, 1);
    };
    let by_closure: fn(&World) = |(atomic, swapped, locked)| {
        atomic.update_with(0, |bin| *bin += 2);
        swapped.update_with(0, |bin| *bin += 2.0);
        locked.update_with(0, |bin| *bin += 2);
    };
    model(4, world, &[by_name, by_closure], |(atomic, swapped, locked)| {
        assert_eq!((atomic.get(0), swapped.get(0), locked.get(0)), (3, 3.0, 3));
    });
}
