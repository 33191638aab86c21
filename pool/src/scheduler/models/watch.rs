//! Keeping the watch over deferred work. A model has no time: an alarm may ring at any moment.

use loom::sync::atomic::Ordering::SeqCst;
use loom::sync::atomic::fence;

use super::*;
use crate::scheduler::watch::Watch;

/// A pool whose one job is deferred.
struct Pool {
    idle: Idle,
    watch: Watch,
    is_open: AtomicBool,
}

impl Crew for Pool {
    fn has_work(&self) -> bool {
        self.is_open.load(Relaxed) && !self.watch.is_kept()
    }

    fn start_worker(&self) -> bool {
        unreachable!("none is startable")
    }
}

impl Pool {
    /// One whose watch is wanted, after earlier deferred work.
    fn new() -> Arc<Self> {
        let watch = Watch::default();
        watch.renew(0);
        Arc::new(Self { idle: Idle::new(2), watch, is_open: AtomicBool::new(false) })
    }

    fn defer(&self) {
        self.is_open.store(true, Relaxed);
        fence(SeqCst);
        self.idle.wake(usize::from(self.watch.renew(0)), self);
    }

    fn sleep_until(&self, done: impl Fn() -> bool, has_other_work: impl Fn() -> bool) {
        let mut waiter = self.idle.waiter();
        self.idle.start_searching();
        while !done() {
            self.watch
                .sleep((&self.idle, self), &mut waiter, || !self.has_work() && !has_other_work());
        }
        self.idle.stop_searching(self);
    }

    fn come_to_the_job(&self) {
        self.sleep_until(|| self.is_open.load(Relaxed), || false);
    }
}

/// The publisher may rely on any of the alarms, the last one too.
#[test]
fn the_watch_does_not_lapse_over_open_work() {
    model(3, || {
        let pool = Pool::new();
        let worker = spawn(&pool, Pool::come_to_the_job);
        pool.defer();
        worker.join().unwrap();
        assert_eq!(pool.idle.searchers(), 0, "the count of searchers has drifted");
    });
}

/// One worker takes the watch, finds other work instead of sleeping, and stays in that.
#[test]
fn a_keeper_that_finds_other_work_passes_the_watch_on() {
    model(2, || {
        let pool = Pool::new();
        let sleeper = spawn(&pool, Pool::come_to_the_job);
        let leaver = spawn(&pool, |pool| {
            let has_looked = std::cell::Cell::new(false);
            pool.sleep_until(|| has_looked.replace(true), || true);
        });
        pool.defer();
        [sleeper, leaver].into_iter().for_each(|worker| worker.join().unwrap());
    });
}
