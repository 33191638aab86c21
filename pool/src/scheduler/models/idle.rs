//! Waking idle workers.

use super::*;

/// Workers that each take one job and then block in it, so every job needs a worker of its own.
struct Mock {
    idle: Idle,
    jobs: AtomicUsize,
}

impl Pool for Mock {
    fn has_work(&self) -> bool {
        self.jobs.load(Relaxed) > 0
    }

    fn start_worker(&self) -> bool {
        unreachable!("none is startable")
    }
}

impl Mock {
    fn new() -> Arc<Self> {
        Arc::new(Self { idle: Idle::new(2), jobs: AtomicUsize::new(0) })
    }

    fn publish(&self, jobs: usize) {
        self.jobs.fetch_add(jobs, Relaxed);
        self.idle.wake_for_new_work(jobs, self);
    }

    fn work(&self) {
        let mut waiter = self.idle.waiter();
        self.idle.start_searching();
        while self.jobs.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err() {
            sleep(&self.idle, &mut waiter, || !self.has_work());
        }
        self.idle.stop_searching(self);
    }

    fn finish(&self, threads: impl IntoIterator<Item = JoinHandle<()>>) {
        for thread in threads {
            thread.join().unwrap();
        }
        assert_eq!(self.idle.searchers(), 0, "the count of searchers has drifted");
    }
}

#[test]
fn a_worker_that_is_going_to_sleep_gets_the_job() {
    model(6, || {
        let pool = Mock::new();
        let worker = spawn(&pool, Mock::work);
        pool.publish(1);
        pool.finish([worker]);
    });
}

#[test]
fn the_last_searcher_passes_the_wake_on() {
    model(2, || {
        let pool = Mock::new();
        let workers = [spawn(&pool, Mock::work), spawn(&pool, Mock::work)];
        pool.publish(1);
        pool.publish(1);
        pool.finish(workers);
    });
}

#[test]
fn one_publisher_may_wake_two() {
    model(2, || {
        let pool = Mock::new();
        let workers = [spawn(&pool, Mock::work), spawn(&pool, Mock::work)];
        pool.publish(2);
        pool.finish(workers);
    });
}

/// One publisher counts a searcher and then finds nobody to wake, while another relies on it.
#[test]
fn a_wake_that_finds_nobody_is_undone() {
    model(2, || {
        let pool = Mock::new();
        let worker = spawn(&pool, |pool| {
            pool.work();
            pool.work();
        });
        let publisher = spawn(&pool, |pool| pool.publish(1));
        pool.publish(1);
        pool.finish([worker, publisher]);
    });
}

/// While all are being woken, a publisher may rely on searchers that there are not.
#[test]
fn waking_all_loses_no_job_and_no_count() {
    model(2, || {
        let pool = Mock::new();
        let worker = spawn(&pool, Mock::work);
        let resizer = spawn(&pool, |pool| pool.idle.wake_all(pool));
        pool.publish(1);
        pool.finish([worker, resizer]);
    });
}
