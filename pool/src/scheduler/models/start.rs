//! Starting workers on demand.

use std::sync::Weak;

use loom::sync::Mutex;

use super::*;

/// Workers that each take one job and then block in it, so every job needs a worker of its own.
struct Mock {
    idle: Idle,
    jobs: AtomicUsize,
    /// It is the worker set's lock too.
    threads: Mutex<Vec<JoinHandle<()>>>,
    this: Weak<Self>,
}

impl Pool for Mock {
    fn has_work(&self) -> bool {
        self.jobs.load(Relaxed) > 0
    }

    fn start_worker(&self) -> bool {
        let mut threads = self.threads.lock().unwrap();
        let Some(left) = self.idle.startable().checked_sub(1) else { return false };
        self.idle.set_startable(left);
        threads.push(spawn(&self.this.upgrade().unwrap(), Self::work));
        true
    }
}

impl Mock {
    fn new(startable: usize) -> Arc<Self> {
        let idle = Idle::new(2);
        let jobs = AtomicUsize::new(0);
        let threads = Mutex::default();
        idle.set_startable(startable);
        Arc::new_cyclic(|this| Self { idle, jobs, threads, this: this.clone() })
    }

    fn publish(&self) {
        self.jobs.fetch_add(1, Relaxed);
        self.idle.wake_for_new_work(1, self);
    }

    fn work(&self) {
        let mut waiter = self.idle.waiter();
        while self.jobs.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err() {
            sleep(&self.idle, &mut waiter, || !self.has_work());
        }
        self.idle.stop_searching(self);
    }

    fn finish(&self) {
        let next = || self.threads.lock().unwrap().pop();
        while let Some(thread) = next() {
            thread.join().unwrap();
        }
        assert_eq!((self.jobs.load(Relaxed), self.idle.searchers()), (0, 0));
    }
}

#[test]
fn a_job_that_relied_on_a_starting_worker_gets_another() {
    model(3, || {
        let pool = Mock::new(2);
        pool.publish();
        pool.publish();
        pool.finish();
    });
}

#[test]
fn a_job_gets_the_spare_that_is_allowed_just_then() {
    model(3, || {
        let pool = Mock::new(0);
        let blocker = spawn(&pool, |pool| {
            let workers = pool.threads.lock().unwrap();
            pool.idle.set_startable(1);
            drop(workers);
            pool.idle.wake_for_freed_work(pool);
        });
        pool.publish();
        blocker.join().unwrap();
        pool.finish();
    });
}

/// The woken worker may take the job, and stop searching, before its waker goes on.
#[test]
fn a_job_that_woke_a_worker_starts_no_other() {
    model(3, || {
        let pool = Mock::new(1);
        let (parks, parked) = loom::sync::mpsc::channel();
        let worker = spawn(&Arc::new((Arc::clone(&pool), parks)), |(pool, parks)| {
            pool.idle.start_searching();
            sleep(&pool.idle, &mut pool.idle.waiter(), || parks.send(()).is_ok());
            pool.work();
        });
        parked.recv().unwrap();
        pool.publish();
        worker.join().unwrap();
        assert_eq!(pool.idle.startable(), 1, "a second worker was started");
        pool.finish();
    });
}
