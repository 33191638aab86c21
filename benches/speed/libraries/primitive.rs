//! The primitives and teams, and their counterparts in std.

use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, fence};
use std::thread;
use std::time::Duration;

use common::sample::Sample;
use common::work::primitive::Primitive;
use tussah::sync::{Barrier, EventCount, Lock, RwSemaphore, Scratch, UniqueToken};
use tussah::team::Outcome;
use tussah::{Schedule, Team, ThreadPoolBuilder};

/// The operations in one timed call, as in `cpp/openmp.cpp`.
const BATCH: u32 = 1000;

pub fn sample_std(work: Primitive, time: Duration) -> Sample {
    match work {
        Primitive::Barrier(threads) | Primitive::TeamBarrier(threads) => {
            let barrier = std::sync::Barrier::new(threads);
            rounds(threads, time, || barrier.wait().is_leader())
        }
        Primitive::Notify => batches(time, AtomicU64::new(0), |word| {
            fence(SeqCst);
            assert_eq!(word.load(Relaxed), 0);
        }),
        Primitive::Token | Primitive::Scratch | Primitive::SemaphoreRead | Primitive::Lock => {
            batches(time, Mutex::new(()), |mutex| drop(mutex.lock().unwrap()))
        }
        Primitive::TwoItems | Primitive::EmptyTeam(_) | Primitive::TeamLoop(_) => {
            unreachable!("no row gives std this work")
        }
    }
}

pub fn sample_tussah(work: Primitive, time: Duration) -> Sample {
    match work {
        Primitive::Barrier(threads) => {
            let barrier = Barrier::new(threads);
            rounds(threads, time, || barrier.wait().unwrap().is_leader())
        }
        Primitive::TwoItems => {
            ThreadPoolBuilder::new().num_threads(2).build_global().unwrap();
            let sample = batches(time, (), |()| two_items(|index| _ = black_box(index)));
            let seen = AtomicU64::new(0);
            two_items(|index| _ = seen.fetch_add(1 << (8 * index), Relaxed));
            assert_eq!(seen.into_inner(), 0x101);
            sample
        }
        Primitive::TeamBarrier(size) => in_team(size, time, |team| team.barrier()),
        Primitive::TeamLoop(size) => in_team(size, time, |team| {
            team.for_each(0..64, Schedule::Static, |index| _ = black_box(index))
        }),
        Primitive::EmptyTeam(size) => {
            let pool = ThreadPoolBuilder::new().num_threads(size).build().unwrap();
            batches(time, pool, |pool| assert_eq!(pool.team(size, |_| ()).len(), size))
        }
        Primitive::Notify => {
            batches(time, EventCount::new(1), |event| assert!(!event.notify_one()))
        }
        Primitive::Token => batches(time, UniqueToken::new(4), |tokens| drop(tokens.acquire())),
        Primitive::Scratch => batches(time, Scratch::new(|| 0), |values| drop(values.acquire())),
        Primitive::SemaphoreRead => batches(time, RwSemaphore::new(4), |room| drop(room.read())),
        Primitive::Lock => batches(time, Lock::new(()), |lock| drop(lock.lock())),
    }
}

fn two_items(body: impl Fn(usize) + Send + Sync) {
    tussah::parallel_for(0..2, Schedule::Static, body);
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
