//! Keeping idle workers for a team.

use super::*;

/// Workers that each take a rank or a job, and then block in it.
struct Pool {
    idle: Idle,
    ranks: AtomicUsize,
    jobs: AtomicUsize,
}

fn take(count: &AtomicUsize) -> bool {
    count.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
}

impl Crew for Pool {
    fn has_work(&self) -> bool {
        self.ranks.load(Relaxed) > 0 || self.jobs.load(Relaxed) > 0 && self.idle.has_reserve()
    }

    fn start_worker(&self) -> bool {
        unreachable!("none is startable")
    }
}

impl Pool {
    /// Starts with `workers` that are searching and free, but have no thread yet.
    fn new(workers: usize) -> Arc<Self> {
        let idle = Idle::new(workers);
        for _ in 0..workers {
            idle.start_searching();
            idle.become_free();
        }
        Arc::new(Self { idle, ranks: AtomicUsize::new(0), jobs: AtomicUsize::new(0) })
    }

    fn publish(&self, count: &AtomicUsize) {
        count.fetch_add(1, Relaxed);
        self.idle.wake_for_new_work(1, self);
    }

    /// Runs a team of two if it can, and otherwise publishes a job.
    fn team_or_job(&self) {
        self.publish(if self.idle.draft(1, 1, || false).is_ok() {
            &self.ranks
        } else {
            &self.jobs
        });
    }

    fn take_job(&self) -> bool {
        self.jobs.load(Relaxed) > 0
            && self.idle.engage_for(|| take(&self.jobs).then_some(())).is_some()
    }

    fn work(&self) {
        let mut waiter = self.idle.waiter();
        while !self.take_job() && !take(&self.ranks) {
            self.idle.sleep(&mut waiter, || !self.has_work());
        }
        self.idle.stop_searching(self);
    }
}

#[test]
fn a_job_cannot_take_the_worker_that_a_team_counts_on() {
    model(3, || {
        let pool = Pool::new(1);
        let worker = spawn(&pool, Pool::work);
        pool.publish(&pool.jobs);
        pool.team_or_job();
        worker.join().unwrap();
        assert_eq!(pool.ranks.load(Relaxed), 0);
    });
}

#[test]
fn a_job_that_was_passed_over_is_found_after_the_team() {
    model(3, || {
        let pool = Pool::new(1);
        let worker = spawn(&pool, |pool| {
            pool.work();
            pool.idle.start_searching();
            pool.idle.become_free();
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
        let pool = Pool::new(2);
        let workers = [spawn(&pool, Pool::work), spawn(&pool, Pool::work)];
        pool.team_or_job();
        pool.publish(&pool.jobs);
        workers.into_iter().for_each(|worker| worker.join().unwrap());
        assert_eq!((pool.idle.free(), pool.idle.searchers()), (0, 0));
    });
}

#[test]
fn a_worker_that_comes_too_late_for_a_job_is_not_missed_by_a_team() {
    model(6, || {
        let pool = Pool::new(1);
        pool.jobs.store(1, Relaxed);
        let worker = spawn(&pool, Pool::take_job);
        let wait = || (thread::yield_now(), true).1;
        if take(&pool.jobs) {
            assert_eq!(pool.idle.draft(0, 1, wait), Ok(1));
        }
        worker.join().unwrap();
    });
}
