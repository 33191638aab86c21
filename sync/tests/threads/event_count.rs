//! The EventCount, and the parker and backoff under it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use tussah_sync::{Backoff, EventCount, Parker};

use crate::support::watched;

#[test]
fn every_ticket_finds_a_consumer() {
    const EACH: usize = 2_000;
    watched(|| {
        for consumers in [1, 2, 3, 8, 64] {
            let event = EventCount::new(consumers);
            let tickets = AtomicUsize::new(0);
            let take = || tickets.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1)).is_ok();
            thread::scope(|threads| {
                for _ in 0..consumers {
                    threads.spawn(|| {
                        let mut waiter = event.waiter().unwrap();
                        (0..EACH).for_each(|_| waiter.wait_until(take));
                    });
                    threads.spawn(|| {
                        for _ in 0..EACH {
                            tickets.fetch_add(1, Relaxed);
                            event.notify_one();
                            thread::yield_now();
                        }
                    });
                }
            });
            assert_eq!(tickets.into_inner(), 0);
            assert!(!event.has_waiters());
        }
    });
}

#[test]
fn an_alarm_rings_only_if_no_notification_comes_and_does_not_end_the_wait() {
    watched(|| {
        let event = EventCount::new(1);
        let mut waiter = event.waiter().unwrap();
        let prewait = waiter.prewait();
        thread::scope(|threads| {
            threads.spawn(|| assert!(event.notify_one()));
            prewait.commit_wait_with_alarm(Duration::MAX, || panic!("it was notified"));
        });

        for panics in [false, true] {
            let (ring, rung) = mpsc::channel();
            let alarm = move || assert!(ring.send(()).is_ok() && !panics);
            thread::scope(|threads| {
                let wait = || waiter.prewait().commit_wait_with_alarm(Duration::ZERO, alarm);
                let sleeper = threads.spawn(wait);
                rung.recv().unwrap();
                assert!(!sleeper.is_finished() && event.notify_one());
                assert_eq!(sleeper.join().is_err(), panics);
            });
            assert!(!event.has_waiters());
        }
    });
}

#[test]
fn the_largest_event_count_signals_every_waiter() {
    let event = EventCount::new(EventCount::MAX_WAITERS);
    let mut waiters: Vec<_> = std::iter::from_fn(|| event.waiter()).collect();
    assert_eq!(waiters.len(), EventCount::MAX_WAITERS);
    let prewaits: Vec<_> = waiters.iter_mut().map(|waiter| waiter.prewait()).collect();
    assert_eq!(event.notify_all(), EventCount::MAX_WAITERS);
    assert!(!event.notify_one());
    assert!(prewaits.into_iter().all(|prewait| prewait.cancel_wait()));
}

#[test]
#[should_panic(expected = "at most 16383 waiters, but 16384 were asked for")]
fn too_many_waiters_are_refused() {
    EventCount::new(EventCount::MAX_WAITERS + 1);
}

#[test]
fn forgotten_guards_are_not_counted_twice() {
    let event = EventCount::new(1);
    let mut waiter = event.waiter().unwrap();
    for _ in 0..3 {
        std::mem::forget(waiter.prewait());
    }
    drop(waiter);
    assert!(!event.has_waiters());
}

#[test]
fn parkers_take_turns() {
    watched(|| {
        let (ping, pong, turns) = (Parker::new(), Parker::new(), AtomicUsize::new(0));
        thread::scope(|threads| {
            threads.spawn(|| {
                for round in 0..10_000 {
                    ping.park();
                    assert_eq!(turns.fetch_add(1, Relaxed), 2 * round + 1);
                    pong.unpark();
                }
            });
            for round in 0..10_000 {
                assert_eq!(turns.fetch_add(1, Relaxed), 2 * round);
                ping.unpark();
                pong.park();
            }
        });
    });
}

#[test]
fn a_second_sleeper_is_refused_and_the_first_still_wakes() {
    watched(|| {
        let parker = Arc::new(Parker::new());
        let (outcome, outcomes) = mpsc::channel();
        for _ in 0..2 {
            let (parker, outcome) = (Arc::clone(&parker), outcome.clone());
            thread::spawn(move || outcome.send(std::panic::catch_unwind(|| parker.park())));
        }
        let refusal = outcomes.recv().unwrap().unwrap_err();
        assert!(refusal.downcast_ref::<&str>().unwrap().contains("two threads parked"));
        parker.unpark();
        assert!(outcomes.recv().unwrap().is_ok());
    });
}

#[test]
fn a_backoff_ends_but_not_before_its_limit() {
    watched(|| {
        let limit = Duration::from_millis(2);
        let (mut backoff, start) = (Backoff::new(limit), Instant::now());
        while backoff.snooze() {}
        assert!(start.elapsed() >= limit);
    });
}
