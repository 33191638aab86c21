//! Reaching one worker in particular.

use super::*;

struct Mock {
    idle: Idle,
    states: [SleepState; 2],
    /// What each worker must see.
    has_news: [AtomicBool; 2],
}

impl Pool for Mock {
    fn has_work(&self) -> bool {
        false
    }

    fn start_worker(&self) -> bool {
        unreachable!("none is startable")
    }
}

impl Mock {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            idle: Idle::new(2),
            states: Default::default(),
            has_news: Default::default(),
        })
    }

    fn sleep_until_news<const WORKER: usize>(&self) {
        let mut waiter = self.idle.waiter();
        let state = &self.states[WORKER];
        let has_none = || !self.has_news[WORKER].load(Relaxed);
        self.idle.start_searching();
        while has_none() {
            self.idle.sleep(&mut waiter, state, has_none, |wait| wait.commit_wait());
        }
        self.idle.stop_searching(self);
    }

    fn tell(&self, worker: usize) {
        self.has_news[worker].store(true, Relaxed);
        if self.idle.wake_by_name([&self.states[worker]].into_iter()) {
            self.idle.wake_all(self);
        }
    }
}

#[test]
fn a_wake_by_name_reaches_a_worker_that_is_going_to_sleep() {
    model(5, || {
        let pool = Mock::new();
        let worker = spawn(&pool, Mock::sleep_until_news::<0>);
        pool.tell(0);
        worker.join().unwrap();
        assert_eq!(pool.idle.searchers(), 0, "the count of searchers has drifted");
    });
}

/// Signals are anonymous, so no other worker may sleep until the notified one has woken.
#[test]
fn a_notified_worker_keeps_its_signal() {
    model(3, || {
        let pool = Mock::new();
        let notified = spawn(&pool, |pool| {
            pool.sleep_until_news::<0>();
            pool.tell(1);
        });
        pool.tell(0);
        pool.sleep_until_news::<1>();
        notified.join().unwrap();
        assert_eq!(pool.idle.searchers(), 0, "the count of searchers has drifted");
    });
}
