//! A notification is not lost with the waiter that it woke.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;
use std::{panic, thread};

use tussah_sync::{Backoff, EventCount, WaitSet};

use crate::support::*;

type Predicate<'a> = &'a mut dyn FnMut() -> bool;

/// Has waiters sleep in `wait`, and then calls `notify_one` once. Every predicate that sees the
/// news panics, so each waiter ends only if the one before has passed the notification on.
fn all_panic_in_turn(waiters: usize, wait: impl Fn(Predicate<'_>) + Sync, notify_one: impl Fn()) {
    let (has_news, committed) = (AtomicBool::new(false), AtomicUsize::new(0));
    let waiter = || {
        let mut looks = 0;
        wait(&mut || {
            if has_news.load(SeqCst) {
                panic::resume_unwind(Box::new(()));
            }
            // The second look is the last before the sleep.
            looks += 1;
            committed.fetch_add(usize::from(looks == 2), SeqCst);
            false
        });
    };
    thread::scope(|threads| {
        let running = Vec::from_iter((0..waiters).map(|_| threads.spawn(waiter)));
        until(|| committed.load(SeqCst) == waiters);
        has_news.store(true, SeqCst);
        notify_one();
        assert!(running.into_iter().all(|thread| thread.join().is_err()));
    });
}

#[test]
fn a_wait_sets_waiter_passes_it_on_if_its_predicate_panics() {
    each_crowd(|waiters, _| {
        let set = WaitSet::new();
        let wait = |ready: Predicate<'_>| set.wait_until(Backoff::new(Duration::ZERO), ready);
        (0..2).for_each(|_| all_panic_in_turn(waiters, wait, || set.notify_one()));
    });
}

#[test]
fn so_does_an_event_counts() {
    each_crowd(|waiters, _| {
        let event = EventCount::new(waiters);
        let wait = |ready: Predicate<'_>| event.waiter().unwrap().wait_until(ready);
        (0..2).for_each(|_| all_panic_in_turn(waiters, wait, || _ = event.notify_one()));
        assert!(!event.has_waiters());
    });
}
