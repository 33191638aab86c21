//! Reserving idle workers for a team.

use super::*;

/// Large enough that the limit holds no worker back.
const SIZE: usize = 2;

/// Workers that each take a rank or a job, and then block in it.
struct Mock {
    idle: Idle,
    ranks: AtomicUsize,
    jobs: AtomicUsize,
}

fn take(count: &AtomicUsize) -> bool {
    count.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
}

impl Pool for Mock {
    fn has_work(&self) -> bool {
        self.ranks.load(Relaxed) > 0
            || self.jobs.load(Relaxed) > 0 && self.idle.capacity().counts().free() > 0
    }

    fn start_worker(&self) -> bool {
        unreachable!("none is startable")
    }
}

impl Mock {
    /// Starts with `workers` that are searching and free, but have no thread yet.
    fn new(workers: usize) -> Arc<Self> {
        let idle = Idle::new(workers);
        for _ in 0..workers {
            idle.start_searching();
            idle.capacity().add_free();
        }
        Arc::new(Self { idle, ranks: AtomicUsize::new(0), jobs: AtomicUsize::new(0) })
    }

    fn publish(&self, count: &AtomicUsize) {
        count.fetch_add(1, Relaxed);
        self.idle.wake_for_new_work(1, self);
    }

    /// Runs a team of two if it can, and otherwise publishes a job.
    fn team_or_job(&self) {
        self.publish(if self.idle.capacity().reserve(1, 1, SIZE, || false).is_ok() {
            &self.ranks
        } else {
            &self.jobs
        });
    }

    fn take_job(&self) -> bool {
        let capacity = self.idle.capacity();
        if self.jobs.load(Relaxed) == 0 || !capacity.try_begin_tentatively(Demand::Task, SIZE) {
            return false;
        }
        let has_job = take(&self.jobs);
        if has_job {
            capacity.confirm();
        } else {
            capacity.withdraw();
        }
        has_job
    }

    fn work(&self) {
        let mut waiter = self.idle.waiter();
        while !self.take_job() && !take(&self.ranks) {
            sleep(&self.idle, &mut waiter, || !self.has_work());
        }
        self.idle.stop_searching(self);
    }
}

#[test]
fn a_job_cannot_take_the_worker_that_a_team_counts_on() {
    model(3, || {
        let pool = Mock::new(1);
        let worker = spawn(&pool, Mock::work);
        pool.publish(&pool.jobs);
        pool.team_or_job();
        worker.join().unwrap();
        assert_eq!(pool.ranks.load(Relaxed), 0);
    });
}

#[test]
fn a_job_that_was_passed_over_is_found_after_the_team() {
    model(3, || {
        let pool = Mock::new(1);
        let worker = spawn(&pool, |pool| {
            pool.work();
            pool.idle.start_searching();
            pool.idle.capacity().end();
            pool.work();
        });
        pool.team_or_job();
        pool.publish(&pool.jobs);
        worker.join().unwrap();
    });
}

#[test]
fn a_rank_and_a_job_each_get_a_worker() {
    model(2, || {
        let pool = Mock::new(2);
        let workers = [spawn(&pool, Mock::work), spawn(&pool, Mock::work)];
        pool.team_or_job();
        pool.publish(&pool.jobs);
        for worker in workers {
            worker.join().unwrap();
        }
        assert_eq!((pool.idle.capacity().counts().free(), pool.idle.searchers()), (0, 0));
    });
}

#[test]
fn a_worker_that_comes_too_late_for_a_job_is_not_missed_by_a_team() {
    model(6, || {
        let pool = Mock::new(1);
        pool.jobs.store(1, Relaxed);
        let worker = spawn(&pool, Mock::take_job);
        let wait = || {
            thread::yield_now();
            true
        };
        if take(&pool.jobs) {
            assert_eq!(pool.idle.capacity().reserve(0, 1, SIZE, wait), Ok(1));
        }
        worker.join().unwrap();
    });
}
