//! Loom models of the scheduler's protocols, on the shipped code. A lost wake-up shows as a
//! deadlock, and a missing acquire or release as a race on a cell.

#![expect(clippy::arc_with_non_send_sync, reason = "loom's threads all run on one real thread")]

use std::ptr;
use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::sync::atomic::Ordering::{Relaxed, SeqCst};
use loom::sync::atomic::{AtomicBool, AtomicUsize, fence};
use loom::thread::{self, JoinHandle};

use super::forks::{Effort, Forks};
use super::gate::Gate;
use super::idle::Idle;
use super::latch::{CallId, Latch, Sleeper};

fn model(preemptions: usize, body: fn()) {
    let mut builder = loom::model::Builder::new();
    // `LOOM_MAX_PREEMPTIONS` overrides the bound.
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(body);
}

fn spawn<S: 'static, T: 'static>(shared: &Arc<S>, body: fn(&S) -> T) -> JoinHandle<T> {
    let shared = Arc::clone(shared);
    thread::spawn(move || body(&shared))
}

/// Stands for memory on a call's stack. Loom reports any access that races with a write.
#[derive(Default)]
struct Stack(UnsafeCell<usize>);

impl Stack {
    fn read(&self) -> usize {
        // SAFETY: loom panics before an access that would race.
        self.0.with(|value| unsafe { *value })
    }

    fn write(&self, new: usize) {
        // SAFETY: as in `read`.
        self.0.with_mut(|value| unsafe { *value = new });
    }
}

/// `wait::until`, with no spinning and nothing to help.
fn wait(sleeper: &Sleeper, call: CallId, done: impl Fn() -> bool) {
    while !done() {
        sleeper.sleep_unless(call, || done().then_some(()));
    }
}

mod latch {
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
        unsafe { Latch::set(&join.latch, &join.sleeper) };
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
}

mod gate {
    use super::*;

    struct Call {
        gate: Gate<usize>,
        sleeper: Sleeper,
        descriptor: Stack,
        /// A scope's queue. Its emptiness check is no stronger than crossbeam's.
        queued: AtomicUsize,
        ran: AtomicUsize,
    }

    impl Call {
        fn new() -> Arc<Self> {
            let (sleeper, descriptor, queued, ran) = Default::default();
            Arc::new(Self { gate: Gate::new(), sleeper, descriptor, queued, ran })
        }

        fn open(&self, offer: usize) {
            self.descriptor.write(offer);
            // SAFETY: the models call this on the owner, with the gate quiet.
            unsafe { self.gate.set_offer(offer) };
        }

        fn spawn_task(&self) {
            self.queued.fetch_add(1, Relaxed);
            if self.gate.invite_for_new_work() {
                self.sleeper.wake(self.gate.call());
            }
        }

        /// `ScopeCore::run_tasks`. The first task to run spawns one more.
        fn run_tasks(&self) {
            loop {
                if self.queued.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
                    if self.ran.fetch_add(1, Relaxed) == 0 {
                        self.spawn_task();
                    }
                } else if self.gate.retract_unless(|| self.queued.load(Relaxed) > 0) {
                    self.sleeper.wake(self.gate.call());
                } else {
                    return;
                }
            }
        }

        fn help_scope(&self) {
            if self.gate.enter().is_some() {
                self.run_tasks();
                self.gate.leave(&self.sleeper);
            }
        }
    }

    /// The second loop reuses the gate and the stack, while visitors of the first may be anywhere.
    #[test]
    fn a_loops_descriptor_is_never_used_after_its_call() {
        model(3, || {
            let call = Call::new();
            for _ in 0..2 {
                spawn(&call, |call| {
                    if let Some(offer) = call.gate.enter() {
                        assert_eq!(call.descriptor.read(), offer);
                        call.gate.retract();
                        call.gate.leave(&call.sleeper);
                    }
                });
            }
            for offer in 1..=2 {
                call.open(offer);
                call.gate.invite();
                call.gate.retract();
                wait(&call.sleeper, call.gate.call(), || call.gate.is_quiet());
            }
            call.descriptor.write(0);
        });
    }

    #[test]
    fn a_quiet_scope_has_run_every_task() {
        model(4, || {
            let call = Call::new();
            call.open(1);
            call.spawn_task();
            spawn(&call, Call::help_scope);
            call.spawn_task();
            loop {
                let has_news = || call.gate.is_quiet() || call.gate.is_inviting();
                wait(&call.sleeper, call.gate.call(), has_news);
                if call.gate.is_quiet() {
                    break;
                }
                call.run_tasks();
            }
            assert_eq!(call.ran.load(Relaxed), 3);
        });
    }
}

mod sleep {
    use super::*;

    /// Workers that each take one job and then block in it, so every job needs a worker of its own.
    struct Pool {
        idle: Idle,
        jobs: AtomicUsize,
    }

    impl Pool {
        fn new() -> Arc<Self> {
            Arc::new(Self { idle: Idle::new(2), jobs: AtomicUsize::new(0) })
        }

        fn publish(&self, jobs: usize) {
            self.jobs.fetch_add(jobs, Relaxed);
            fence(SeqCst);
            self.idle.wake(jobs);
        }

        fn work(&self) {
            let has_work = || self.jobs.load(Relaxed) > 0;
            let mut waiter = self.idle.waiter();
            self.idle.start_searching();
            while self.jobs.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err() {
                self.idle.sleep(&mut waiter, has_work);
            }
            self.idle.stop_searching(has_work);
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
}

mod draft {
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
            fence(SeqCst);
            self.idle.wake(1);
        }

        /// Runs a team of two if it can, and otherwise publishes a job.
        fn team_or_job(&self) {
            self.publish(if self.idle.draft(1, 1).is_ok() { &self.ranks } else { &self.jobs });
        }

        fn take_job(&self) -> bool {
            if self.jobs.load(Relaxed) == 0 || !self.idle.engage() {
                return false;
            }
            take(&self.jobs) || {
                self.idle.become_free();
                false
            }
        }

        fn work(&self) {
            let has_work = || {
                self.ranks.load(Relaxed) > 0 || self.jobs.load(Relaxed) > 0 && self.idle.free() > 0
            };
            let mut waiter = self.idle.waiter();
            while !self.take_job() && !take(&self.ranks) {
                self.idle.sleep(&mut waiter, has_work);
            }
            self.idle.stop_searching(has_work);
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
}

mod forks {
    use super::*;

    struct Deque {
        forks: Forks<u8>,
        surroundings: Stack,
        announced: AtomicBool,
    }

    impl Deque {
        /// It has room for one fork, so a second makes it grow.
        fn new() -> Arc<Self> {
            let (surroundings, announced) = Default::default();
            Arc::new(Self { forks: Forks::new(1), surroundings, announced })
        }

        fn push(&self, job: usize) -> (usize, bool) {
            // SAFETY: the models call this on the owner.
            unsafe { self.forks.push(ptr::without_provenance(job)) }
        }

        fn pop(&self, place: usize) -> bool {
            // SAFETY: the models call this on the owner, newest first.
            unsafe { self.forks.pop(place) }
        }

        fn steal(&self) -> usize {
            self.forks.steal(Effort::Thorough, || Some(())).map_or(0, |(job, ())| job.addr())
        }
    }

    #[test]
    fn each_fork_goes_to_exactly_one_thread() {
        model(3, || {
            let deque = Deque::new();
            let thieves = [spawn(&deque, Deque::steal), spawn(&deque, Deque::steal)];
            let kept = |job, place| if deque.pop(place) { job } else { 0 };
            let (outer, inner) = (deque.push(1).0, deque.push(10).0);
            let kept = kept(10, inner) + kept(100, deque.push(100).0) + kept(1, outer);
            let stolen: usize = thieves.map(|thief| thief.join().unwrap()).iter().sum();
            assert_eq!(kept + stolen, 111);
        });
    }

    #[test]
    fn a_thief_may_look_and_leave_the_fork() {
        model(6, || {
            let deque = Deque::new();
            spawn(&deque, |deque| {
                let look = || (deque.surroundings.read() != 1).then_some(());
                assert!(deque.forks.steal(Effort::Thorough, look).is_none());
            });
            deque.surroundings.write(1);
            assert!(deque.pop(deque.push(1).0));
            deque.surroundings.write(0);
        });
    }

    /// The owner takes its second fork to be covered by the first, just as a thief takes the first.
    #[test]
    fn the_owner_or_the_thief_announces_the_next_fork() {
        model(6, || {
            let deque = Deque::new();
            deque.push(1);
            deque.push(2);
            assert!(deque.pop(1));
            let thief = spawn(&deque, |deque| {
                assert_eq!(deque.steal(), 1);
                deque.announced.store(!deque.forks.is_empty(), Relaxed);
            });
            let (_, alone) = deque.push(2);
            thief.join().unwrap();
            assert!(alone || deque.announced.load(Relaxed));
        });
    }
}
