//! Loom models. A lost wake-up shows as a deadlock. The predicates are `Relaxed`, so that only the
//! EventCount's own fences can make a model pass.

use loom::sync::atomic::AtomicUsize;
use loom::thread::{self, JoinHandle};
use std::sync::Arc;

use super::state::LAST_EPOCH;
use super::*;
use crate::Parker;

struct World {
    event: EventCount,
    tickets: AtomicUsize,
}

impl World {
    fn take_ticket(&self) -> bool {
        // The load may be stale, as a queue's emptiness check may.
        self.tickets.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }

    fn add_ticket(&self) -> bool {
        self.tickets.fetch_add(1, Relaxed);
        self.event.notify_one()
    }

    fn consume(&self, tickets: usize) {
        let mut waiter = self.event.waiter().unwrap();
        for _ in 0..tickets {
            waiter.wait_until(|| self.take_ticket());
        }
    }
}

fn model(preemptions: usize, body: fn(&Arc<World>)) {
    let mut builder = loom::model::Builder::new();
    // `LOOM_MAX_PREEMPTIONS` overrides the bound.
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(move || {
        let world = Arc::new(World { event: EventCount::new(2), tickets: AtomicUsize::new(0) });
        body(&world);
        let end = State::unpack(world.event.state.load(Relaxed));
        assert_eq!(end, State::QUIET);
    });
}

fn spawn<T: 'static>(world: &Arc<World>, body: fn(&World) -> T) -> JoinHandle<T> {
    let world = Arc::clone(world);
    thread::spawn(move || body(&world))
}

#[test]
fn notify_one_reaches_a_lone_waiter() {
    model(6, |world| {
        let consumer = spawn(world, |world| world.consume(1));
        world.add_ticket();
        consumer.join().unwrap();
    });
}

/// The notification comes before the alarm, during it or after it.
#[test]
fn an_alarm_loses_no_notification() {
    model(6, |world| {
        let consumer = spawn(world, |world| {
            let mut waiter = world.event.waiter().unwrap();
            let prewait = waiter.prewait();
            if world.tickets.load(Relaxed) == 0 {
                prewait.commit_wait_with_alarm(std::time::Duration::ZERO, || ());
            } else {
                prewait.cancel_wait();
            }
            assert!(world.take_ticket());
        });
        world.add_ticket();
        consumer.join().unwrap();
    });
}

#[test]
fn two_notifications_release_two_waiters() {
    model(3, |world| {
        let consumers = [(); 2].map(|()| spawn(world, |world| world.consume(1)));
        world.add_ticket();
        world.add_ticket();
        consumers.into_iter().for_each(|consumer| consumer.join().unwrap());
    });
}

#[test]
fn notify_all_releases_every_waiter() {
    model(3, |world| {
        let wait = |world: &World| {
            world.event.waiter().unwrap().wait_until(|| world.tickets.load(Relaxed) > 0);
        };
        let waiters = [spawn(world, wait), spawn(world, wait)];
        world.tickets.store(1, Relaxed);
        world.event.notify_all();
        waiters.into_iter().for_each(|waiter| waiter.join().unwrap());
    });
}

#[test]
fn a_cancel_for_another_reason_passes_the_wake_on() {
    model(3, |world| {
        let consumer = spawn(world, |world| world.consume(1));
        let quitter = spawn(world, |world| drop(world.event.waiter().unwrap().prewait()));
        world.add_ticket();
        consumer.join().unwrap();
        quitter.join().unwrap();
    });
}

#[test]
fn a_notification_that_reached_someone_is_consumed_once() {
    model(4, |world| {
        let cancel = |world: &World| world.event.waiter().unwrap().prewait().cancel_wait();
        let cancellers = [spawn(world, cancel), spawn(world, cancel)];
        let reached = world.event.notify_one();
        let consumed: usize = cancellers.map(|c| usize::from(c.join().unwrap())).iter().sum();
        assert_eq!(consumed, usize::from(reached));
    });
}

#[test]
fn no_wake_is_lost_across_the_epochs_wrap() {
    model(2, |world| {
        // One record wraps within the state word's field, and the other wraps its counter too.
        world.event.records[0].epoch.store(LAST_EPOCH, Relaxed);
        world.event.records[1].epoch.store(u32::MAX, Relaxed);
        let twice = spawn(world, |world| world.consume(2));
        let once = spawn(world, |world| world.consume(1));
        for _ in 0..3 {
            world.add_ticket();
        }
        twice.join().unwrap();
        once.join().unwrap();
    });
}

/// The limit that the type's docs state: with different predicates, one waiter can take another's
/// signal.
#[test]
fn a_later_waiter_can_take_an_earlier_waiters_signal() {
    model(1, |world| {
        let mut first = world.event.waiter().unwrap();
        let mut second = world.event.waiter().unwrap();
        let for_generation_one = first.prewait();
        assert_eq!(world.event.notify_all(), 1);
        second.prewait().commit_wait();
        assert!(!for_generation_one.cancel_wait(), "a commit would have slept");
    });
}

#[test]
fn the_parker_carries_writes_and_keeps_its_token() {
    loom::model(|| {
        let shared = Arc::new((Parker::new(), AtomicUsize::new(0)));
        let other = Arc::clone(&shared);
        thread::spawn(move || {
            other.1.store(1, Relaxed);
            other.0.unpark();
        });
        shared.0.park();
        assert_eq!(shared.1.load(Relaxed), 1);
    });
}

#[test]
fn a_record_passes_its_epoch_to_its_next_owner() {
    fn advance(world: &World) -> u32 {
        let Some(_waiter) = world.event.waiter() else { return 0 };
        let epoch = &world.event.records[1].epoch;
        let next = epoch.load(Relaxed) + 1;
        epoch.store(next, Relaxed);
        next
    }
    model(6, |world| {
        let _first = world.event.waiter();
        let other = spawn(world, advance);
        let mut epochs = [advance(world), other.join().unwrap()];
        epochs.sort_unstable();
        assert!(epochs == [0, 1] || epochs == [1, 2], "{epochs:?}");
    });
}
