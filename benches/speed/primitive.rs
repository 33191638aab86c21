//! The primitives and teams, and their counterparts in std.

use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, fence};
use std::thread;
use std::time::Duration;

use tussah::sync::{Barrier, EventCount, Lock, RwSemaphore, Scratch, UniqueToken};
use tussah::team::Outcome;
use tussah::{Schedule, Team, ThreadPoolBuilder};

use crate::sample::Sample;

/// The operations in one timed call, as in `openmp.cpp`.
const BATCH: u32 = 1000;

#[derive(Clone, Copy)]
pub enum Primitive {
    /// A round of a barrier, on this many plain threads.
    Barrier(usize),
    /// The same in a team.
    TeamBarrier(usize),
    /// A team of this size that does nothing.
    EmptyTeam(usize),
    /// A `Static` loop of 64 empty items, in a team of this size.
    TeamLoop(usize),
    /// A notification that nobody waits for. Its counterpart is a fence and a load.
    Notify,
    /// This and the next three are taken and given back with no contention, as is a `Mutex`.
    Token,
    Scratch,
    SemaphoreRead,
    Lock,
}

impl Primitive {
    pub fn sample_std(self, time: Duration) -> Sample {
        match self {
            Self::Barrier(threads) | Self::TeamBarrier(threads) => {
                let barrier = std::sync::Barrier::new(threads);
                rounds(threads, time, || barrier.wait().is_leader())
            }
            Self::Notify => batches(time, AtomicU64::new(0), |word| {
                fence(SeqCst);
                assert_eq!(word.load(Relaxed), 0);
            }),
            Self::Token | Self::Scratch | Self::SemaphoreRead | Self::Lock => {
                batches(time, Mutex::new(()), |mutex| drop(mutex.lock().unwrap()))
            }
            Self::EmptyTeam(_) | Self::TeamLoop(_) => unreachable!("no row gives std this work"),
        }
    }

    pub fn sample_tussah(self, time: Duration) -> Sample {
        match self {
            Self::Barrier(threads) => {
                let barrier = Barrier::new(threads);
                rounds(threads, time, || barrier.wait().unwrap().is_leader())
            }
            Self::TeamBarrier(size) => in_team(size, time, |team| team.barrier()),
            Self::TeamLoop(size) => in_team(size, time, |team| {
                team.for_each(0..64, Schedule::Static, |index| _ = black_box(index))
            }),
            Self::EmptyTeam(size) => {
                let pool = ThreadPoolBuilder::new().num_threads(size).build().unwrap();
                batches(time, pool, |pool| assert_eq!(pool.team(size, |_| ()).len(), size))
            }
            Self::Notify => batches(time, EventCount::new(1), |event| assert!(!event.notify_one())),
            Self::Token => batches(time, UniqueToken::new(4), |tokens| drop(tokens.acquire())),
            Self::Scratch => batches(time, Scratch::new(|| 0), |values| drop(values.acquire())),
            Self::SemaphoreRead => batches(time, RwSemaphore::new(4), |room| drop(room.read())),
            Self::Lock => batches(time, Lock::new(()), |lock| drop(lock.lock())),
        }
    }
}

fn batches<T>(time: Duration, subject: T, operation: impl Fn(&T)) -> Sample {
    Sample::of(time, || (0..BATCH).for_each(|_| operation(black_box(&subject)))).per(BATCH)
}

fn in_team(size: usize, time: Duration, step: impl Fn(&Team<'_>) -> Outcome + Sync) -> Sample {
    let pool = ThreadPoolBuilder::new().num_threads(size).build().unwrap();
    let member = |team: &Team<'_>| (0..BATCH).all(|_| step(team) == Outcome::Complete);
    Sample::of(time, || assert_eq!(pool.team(size, member), vec![true; size])).per(BATCH)
}

/// Times rounds of `wait`, which says whether it led, on `threads` threads.
fn rounds(threads: usize, time: Duration, wait: impl Fn() -> bool + Sync) -> Sample {
    let (last_batch, leaders) = (AtomicU64::new(u64::MAX), AtomicU64::new(0));
    let batch = || leaders.fetch_add((0..BATCH).filter(|_| wait()).count() as u64, Relaxed);
    let mut done = 0;
    let sample = thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(|| {
                (0..).take_while(|&at| at <= last_batch.load(Relaxed)).for_each(|_| _ = batch())
            });
        }
        let sample = Sample::of(time, || {
            batch();
            done += 1;
        });
        // The barrier carries this to the others before they ask about the batch after it.
        last_batch.store(done, Relaxed);
        batch();
        sample
    });
    assert_eq!(leaders.into_inner(), (done + 1) * u64::from(BATCH));
    sample.per(BATCH)
}
