//! Waking idle workers.

use super::*;

/// Workers that each take one job and then block in it, so every job needs a worker of its own.
struct Pool {
    idle: Idle,
    jobs: AtomicUsize,
}

impl Crew for Pool {
    fn has_work(&self) -> bool {
        self.jobs.load(Relaxed) > 0
    }

    fn start_worker(&self) -> bool {
        unreachable!("none is startable")
    }
}

impl Pool {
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
            self.idle.sleep(&mut waiter, || !self.has_work());
        }
        self.idle.stop_searching(self);
    }

    fn finish(&self, threads: impl IntoIterator<Item = JoinHandle<()>>) {
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(self.idle.searchers(), 0, "the count of searchers has drifted");
    }
}

#[test]
fn a_worker_that_is_going_to_sleep_gets_the_job() {
    model(6, || {
        let pool = Pool::new();
        let worker = spawn(&pool, Pool::work);
        pool.publish(1);
        pool.finish([worker]);
    });
}

#[test]
fn the_last_searcher_passes_the_wake_on() {
    model(2, || {
        let pool = Pool::new();
        let workers = [spawn(&pool, Pool::work), spawn(&pool, Pool::work)];
        pool.publish(1);
        pool.publish(1);
        pool.finish(workers);
    });
}

#[test]
fn one_publisher_may_wake_two() {
    model(2, || {
        let pool = Pool::new();
        let workers = [spawn(&pool, Pool::work), spawn(&pool, Pool::work)];
        pool.publish(2);
        pool.finish(workers);
    });
}

/// One publisher counts a searcher and then finds nobody to wake, while another relies on it.
#[test]
fn a_wake_that_finds_nobody_is_undone() {
    model(2, || {
        let pool = Pool::new();
        let worker = spawn(&pool, |pool| (0..2).for_each(|_| pool.work()));
        let publisher = spawn(&pool, |pool| pool.publish(1));
        pool.publish(1);
        pool.finish([worker, publisher]);
    });
}

/// While all are being woken, a publisher may rely on searchers that there are not.
#[test]
fn waking_all_loses_no_job_and_no_count() {
    model(2, || {
        let pool = Pool::new();
        let worker = spawn(&pool, Pool::work);
        let resizer = spawn(&pool, |pool| pool.idle.wake_all(pool));
        pool.publish(1);
        pool.finish([worker, resizer]);
    });
}

/// Signals are anonymous, so the worker that stays must not sleep until the one that leaves has
/// woken.
#[test]
fn a_surplus_worker_keeps_its_signal() {
    struct Shrinking {
        pool: Arc<Pool>,
        is_surplus: AtomicBool,
        is_dozing: AtomicBool,
    }
    model(2, || {
        let (is_surplus, is_dozing) = (AtomicBool::new(false), AtomicBool::new(false));
        let shared = Arc::new(Shrinking { pool: Pool::new(), is_surplus, is_dozing });
        let leaver = spawn(&shared, |Shrinking { pool, is_surplus, is_dozing }| {
            let mut waiter = pool.idle.waiter();
            pool.idle.start_searching();
            while !is_surplus.load(Relaxed) {
                is_dozing.store(true, Relaxed);
                pool.idle.sleep(&mut waiter, || !is_surplus.load(Relaxed));
                is_dozing.store(false, Relaxed);
            }
            pool.idle.stop_searching(&**pool);
        });
        shared.is_surplus.store(true, Relaxed);
        shared.pool.idle.wake_all(&*shared.pool);
        let stayer = spawn(&shared, |Shrinking { pool, is_dozing, .. }| {
            let mut waiter = pool.idle.waiter();
            pool.idle.start_searching();
            while !pool.has_work() {
                if !pool.idle.sleep(&mut waiter, || !is_dozing.load(Relaxed) && !pool.has_work()) {
                    thread::yield_now();
                }
            }
            pool.idle.stop_searching(&**pool);
        });
        leaver.join().unwrap();
        shared.pool.publish(1);
        shared.pool.finish([stayer]);
    });
}
