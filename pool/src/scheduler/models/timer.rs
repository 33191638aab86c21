//! Keeping the timer for deferred work. A model has no clock: an alarm may ring at any point.

use loom::sync::atomic::Ordering::SeqCst;
use loom::sync::atomic::fence;

use super::*;
use crate::scheduler::sleep::timer::Timer;

/// A pool whose one job is deferred.
struct Mock {
    idle: Idle,
    timer: Timer,
    is_open: AtomicBool,
}

impl Pool for Mock {
    fn has_work(&self) -> bool {
        self.is_open.load(Relaxed) && !self.timer.is_kept()
    }

    fn start_worker(&self) -> bool {
        unreachable!("none is startable")
    }
}

impl Mock {
    /// One whose timer is wanted, after earlier deferred work.
    fn new() -> Arc<Self> {
        let timer = Timer::default();
        timer.renew(0);
        Arc::new(Self { idle: Idle::new(2), timer, is_open: AtomicBool::new(false) })
    }

    fn defer(&self) {
        self.is_open.store(true, Relaxed);
        fence(SeqCst);
        self.idle.wake(usize::from(self.timer.renew(0)), self);
    }

    fn sleep_until(&self, done: impl Fn() -> bool, has_other_work: impl Fn() -> bool) {
        let mut waiter = self.idle.waiter();
        let state = SleepState::default();
        self.idle.start_searching();
        while !done() {
            self.timer.sleep(&self.idle, self, &mut waiter, &state, || {
                !self.has_work() && !has_other_work()
            });
        }
        self.idle.stop_searching(self);
    }

    fn come_to_the_job(&self) {
        self.sleep_until(|| self.is_open.load(Relaxed), || false);
    }
}

/// The publisher may rely on any of the alarms, the last one too.
#[test]
fn the_timer_does_not_lapse_over_open_work() {
    model(3, || {
        let pool = Mock::new();
        let worker = spawn(&pool, Mock::come_to_the_job);
        pool.defer();
        worker.join().unwrap();
        assert_eq!(pool.idle.searchers(), 0, "the count of searchers has drifted");
    });
}

/// One worker takes the timer, finds other work instead of sleeping, and stays in that.
#[test]
fn a_keeper_that_finds_other_work_passes_the_timer_on() {
    model(2, || {
        let pool = Mock::new();
        let sleeper = spawn(&pool, Mock::come_to_the_job);
        let leaver = spawn(&pool, |pool| {
            let has_looked = std::cell::Cell::new(false);
            pool.sleep_until(|| has_looked.replace(true), || true);
        });
        pool.defer();
        sleeper.join().unwrap();
        leaver.join().unwrap();
    });
}
