//! The order in which one thread has published its forks and its tasks.
//!
//! They lie in separate queues, so that a waiter can reach its own work and no other. To tell which
//! queue has the oldest, each slot has a logical clock, and stamps what it publishes. A fork
//! gets its stamp only when a task or a call follows it, so a `join` pays nothing. Tasks that follow
//! each other into one queue share a stamp. Only the oldest few of each kind keep theirs.
//!
//! All are hints, and `Relaxed`. They are written before the work is published, which releases them.

use std::num::NonZeroU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use crate::tuning::STAMPS;

/// A reading of one slot's clock. It wraps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp(NonZeroU32);

impl Stamp {
    pub(crate) fn precedes(self, other: Self) -> bool {
        other.0.get().wrapping_sub(self.0.get()) as i32 > 0
    }
}

/// A stamp, with a number that says whose or what's it is.
pub(crate) type Tagged = (u32, Stamp);

#[derive(Default)]
pub(crate) struct SharedStamp(AtomicU64);

impl SharedStamp {
    #[inline]
    pub(crate) fn get(&self) -> Option<Tagged> {
        let word = self.0.load(Relaxed);
        Some(((word >> 32) as u32, Stamp(NonZeroU32::new(word as u32)?)))
    }

    #[inline]
    pub(crate) fn set(&self, tagged: Option<Tagged>) {
        let pack = |(tag, stamp): Tagged| u64::from(tag) << 32 | u64::from(stamp.0.get());
        self.0.store(tagged.map_or(0, pack), Relaxed);
    }
}

/// Where a detached task is: in which queue, and after how many that have entered that.
#[derive(Clone, Copy)]
pub(crate) enum Position {
    Local(usize),
    Injector(usize),
}

impl Position {
    fn tag(self) -> u32 {
        match self {
            Self::Local(count) => (count as u32) << 1,
            Self::Injector(count) => (count as u32) << 1 | 1,
        }
    }
}

/// Only the slot's owner writes it.
pub(crate) struct Timeline {
    /// The latest stamp. It is odd, and so never zero.
    now: AtomicU32,
    /// The queue of the task that has that, or zero if a fork has.
    queue: AtomicUsize,
    /// By place.
    forks: [AtomicU32; STAMPS],
    /// Those of detached tasks, in a ring by position for each queue.
    tasks: [[SharedStamp; 2]; STAMPS],
}

impl Timeline {
    pub(crate) fn new() -> Self {
        let (queue, forks, tasks) = Default::default();
        Self { now: AtomicU32::new(1), queue, forks, tasks }
    }

    #[inline]
    pub(crate) fn stamp_fork(&self, place: usize) {
        self.forks.get(place).inspect(|stamp| stamp.store(self.tick(0).0.get(), Relaxed));
    }

    pub(crate) fn of_fork(&self, place: usize) -> Option<Stamp> {
        NonZeroU32::new(self.forks.get(place)?.load(Relaxed)).map(Stamp)
    }

    /// The stamp for the next item of that `queue`, which an address may name.
    #[inline]
    pub(crate) fn tick(&self, queue: usize) -> Stamp {
        let mut now = self.now.load(Relaxed);
        if self.queue.load(Relaxed) != queue {
            now = now.wrapping_add(2);
            self.now.store(now, Relaxed);
            self.queue.store(queue, Relaxed);
        }
        Stamp(NonZeroU32::MIN | now)
    }

    /// Stamps the task that will be at `position`, in a queue that begins at `front`. An older task
    /// that is still there keeps its room in the ring.
    pub(crate) fn stamp_task(&self, position: Position, front: Position) {
        let (entry, stamp) = (self.entry(position), self.tick(1 + front.tag() as usize % 2));
        let ahead = |tag: u32| tag.wrapping_sub(front.tag());
        let is_queued = |(tag, _)| ahead(tag) < ahead(position.tag());
        if !entry.get().is_some_and(is_queued) {
            entry.set(Some((position.tag(), stamp)));
        }
    }

    pub(crate) fn of_task(&self, position: Position) -> Option<Stamp> {
        self.entry(position).get().filter(|&(tag, _)| tag == position.tag()).map(|(_, stamp)| stamp)
    }

    fn entry(&self, position: Position) -> &SharedStamp {
        &self.tasks[(position.tag() >> 1) as usize % STAMPS][position.tag() as usize % 2]
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_long_queue_keeps_the_stamps_of_its_oldest_tasks_though_the_clock_wraps() {
        let (timeline, front) = (Timeline::new(), Position::Local(7));
        timeline.now.store(u32::MAX - 2, Relaxed);
        timeline.stamp_task(front, front);
        timeline.stamp_fork(0);
        (8..200).for_each(|count| timeline.stamp_task(Position::Local(count), front));
        timeline.stamp_task(Position::Injector(8), Position::Injector(8));
        let [first, second] = [7, 8].map(|count| timeline.of_task(Position::Local(count)).unwrap());
        let fork = timeline.of_fork(0).unwrap();
        assert!(first.precedes(fork) && fork.precedes(second) && !second.precedes(first));
        assert!(timeline.of_task(Position::Local(7 + STAMPS)).is_none());
        assert!(timeline.of_task(Position::Injector(7)).is_none());
    }
}
