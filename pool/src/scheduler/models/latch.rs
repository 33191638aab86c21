//! A thread that sleeps until its call has news.

use loom::sync::atomic::Ordering::SeqCst;
use loom::sync::atomic::fence;

use super::*;

#[derive(Default)]
struct Join {
    latch: Latch,
    sleeper: Sleeper,
    result: Stack,
}

fn finish(join: &Join) {
    join.result.write(42);
    // SAFETY: the `Arc` keeps the latch alive.
    unsafe { Latch::set(&join.latch, &join.sleeper, CallId::of(&join.latch)) };
}

#[test]
fn wakes_its_waiter_and_carries_the_result() {
    model(6, || {
        let join = Arc::new(Join::default());
        spawn(&join, finish);
        wait(&join.sleeper, CallId::of(&join.latch), || join.latch.is_set());
        assert_eq!(join.result.read(), 42);
    });
}

/// A descendant's wake-up clears the sleeper's word just as the latch is set.
#[test]
fn is_not_lost_behind_another_wake_up() {
    model(4, || {
        let join = Arc::new(Join::default());
        spawn(&join, finish);
        spawn(&join, |join| join.sleeper.wake(CallId::of(&join.latch)));
        wait(&join.sleeper, CallId::of(&join.latch), || join.latch.is_set());
        assert_eq!(join.result.read(), 42);
    });
}

#[test]
fn the_last_to_leave_a_region_wakes_its_owner_and_carries_every_result() {
    fn end<const JOB: usize>((jobs, sleeper, results): &(RefCount<()>, Sleeper, [Stack; 2])) {
        results[JOB].write(1);
        jobs.leave(sleeper);
    }
    model(3, || {
        let group = Arc::new((RefCount::new(), Sleeper::default(), <[Stack; 2]>::default()));
        let (jobs, sleeper, results) = &*group;
        jobs.add(2);
        spawn(&group, end::<0>);
        spawn(&group, end::<1>);
        wait(sleeper, jobs.call(), || jobs.is_closed());
        assert_eq!(results.each_ref().map(Stack::read), [1, 1]);
    });
}

/// A worker sleeps in a slot of another pool, and is known here only by its own slot.
#[derive(Default)]
struct CrossPool {
    own_slot: Sleeper,
    park_on: Sleeper,
    has_news: AtomicBool,
}

impl CrossPool {
    fn look(&self) -> Option<()> {
        self.has_news.load(Relaxed).then_some(())
    }

    fn unpark_with_news(&self) {
        self.has_news.store(true, Relaxed);
        fence(SeqCst);
        self.own_slot.unpark();
    }
}

#[test]
fn an_unpark_wakes_a_thread_whatever_call_it_sleeps_on() {
    model(6, || {
        let worker = Arc::new(CrossPool::default());
        spawn(&worker, |it| wait(&it.own_slot, CallId::of(it), || it.look().is_some()));
        worker.unpark_with_news();
    });
}

#[test]
fn an_unpark_follows_a_thread_that_sleeps_elsewhere() {
    model(6, || {
        let worker = Arc::new(CrossPool::default());
        spawn(&worker, |it| {
            let park_on = &it.park_on;
            let call = CallId::of(it);
            let sleep = || park_on.sleep_unless(call, || it.look(), |park| park());
            while it.own_slot.forward_to(&|| park_on.wake(call), sleep).is_none() {}
        });
        worker.unpark_with_news();
    });
}
