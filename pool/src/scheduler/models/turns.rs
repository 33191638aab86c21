//! The turns of callers in a pool whose size is a limit.

use std::cell::Cell;

use tussah_sync::Parker;

use super::*;
use crate::context::Priority;
use crate::scheduler::pool::local::SlotGuard;
use crate::scheduler::pool::wake;
use crate::scheduler::queue::injector::DetachedTask;
use crate::scheduler::run::wait::for_call;
use crate::scheduler::sleep::capacity::Role;
use crate::scheduler::{Entry, blocking, enter, run_on_top};

struct Limited {
    registry: Arc<Registry>,
    callers: AtomicUsize,
}

impl Limited {
    fn new(size: usize) -> Arc<Self> {
        let registry = registry(size, Config::default());
        make_slots(&registry);
        Arc::new(Self { registry, callers: AtomicUsize::new(0) })
    }

    fn call(&self) {
        let (others, counts) = enter(&self.registry, false, |_, _| {
            let others = self.callers.fetch_add(1, Relaxed);
            let counts = self.registry.capacity().counts();
            self.callers.fetch_sub(1, Relaxed);
            (others, counts)
        });
        let size = self.registry.num_threads();
        assert!(others < size && counts.at_work() <= size + 1, "the limit is exceeded");
    }

    fn finish(&self, callers: impl IntoIterator<Item = JoinHandle<()>>) {
        for caller in callers {
            caller.join().unwrap();
        }
        let counts = self.registry.capacity().counts();
        assert!(counts.callers() == 0 && !counts.has_waiting(), "a caller is still counted");
    }
}

#[test]
fn two_callers_take_turns() {
    model(4, || {
        let pool = Limited::new(1);
        let other = spawn(&pool, Limited::call);
        pool.call();
        pool.finish([other]);
    });
}

#[test]
fn a_turn_is_passed_along_the_queue() {
    model(2, || {
        let pool = Limited::new(1);
        let others = [spawn(&pool, Limited::call), spawn(&pool, Limited::call)];
        pool.call();
        pool.finish(others);
    });
}

/// Two workers fill a pool of one, and then one of them blocks.
#[test]
fn a_caller_gets_the_turn_of_a_worker_that_stops() {
    model(4, || {
        let pool = Limited::new(1);
        for _ in 0..2 {
            pool.registry.capacity().add(Role::Worker);
        }
        let caller = spawn(&pool, Limited::call);
        wake::stop_work(&pool.registry, Role::Worker);
        pool.finish([caller]);
    });
}

/// The first caller waits for a thief, which blocks until the second has made its call.
#[test]
fn a_caller_gets_the_turn_of_one_that_waits_for_a_blocked_thread() {
    model(2, || {
        let pool = Limited::new(1);
        let has_called = Arc::new(Parker::new());
        let latch = Arc::new(Latch::default());
        let mut others = Vec::new();
        enter(&pool.registry, false, |local, _| {
            let call = CallId::of(&*latch);
            let number = local.slot().number;
            let thief = (Arc::clone(&pool), Arc::clone(&has_called), Arc::clone(&latch));
            others.push(thread::spawn(move || {
                let (pool, has_called, latch) = thief;
                let victim = pool.registry.slots.get(number).unwrap();
                SlotGuard::take(&pool.registry).local().work(|own| {
                    own.slot().ancestry.set(victim.ancestry.get());
                    blocking(|| has_called.park());
                });
                // SAFETY: the `Arc` keeps the latch alive.
                unsafe { Latch::set(&*latch, &victim.sleeper, call) };
            }));
            let second = Arc::clone(&pool);
            others.push(thread::spawn(move || {
                second.call();
                has_called.unpark();
            }));
            for_call(local, call, true, &|| latch.is_set());
        });
        pool.finish(others);
    });
}

/// A worker and two callers fill a pool of two, so a task has to wait for a caller to return.
#[test]
fn a_barred_worker_gets_the_turn_of_a_caller_that_returns() {
    model(4, || {
        let registry = registry(2, Config::default());
        let capacity = registry.capacity();
        capacity.add(Role::Worker);
        assert!(capacity.try_admit(2, true) && capacity.try_admit(2, true));
        let task = DetachedTask::Plain(Box::new(|_| ()));
        registry.injector.push(task, Priority::Normal);
        registry.idle.start_searching();
        capacity.add_free();
        let worker = spawn(&registry, |registry| {
            let mut waiter = registry.idle.waiter();
            while !registry.capacity().try_begin(Demand::Task, 2) {
                sleep(&registry.idle, &mut waiter, || !registry.has_work());
            }
            assert_eq!(registry.capacity().counts().at_work(), 3);
        });
        wake::stop_work(&registry, Role::Caller);
        worker.join().unwrap();
    });
}

/// The other's turn may come before it blocks, or meanwhile. It blocks until a later call has
/// ended.
#[test]
fn a_thread_that_blocks_on_top_of_its_wait_for_a_turn_passes_that_on() {
    model(3, || {
        let pool = Limited::new(1);
        let has_called = Arc::new(Parker::new());
        let shared = (Arc::clone(&pool), Arc::clone(&has_called));
        let wait = move || {
            let (pool, has_called) = shared;
            let is_first = Cell::new(true);
            let block = || run_on_top(&pool.registry, |_| blocking(|| has_called.park()));
            let entry = Entry::new(&pool.registry, false);
            let done = || {
                if is_first.take() {
                    block();
                }
                false
            };
            assert!(entry.wait_for_turn(CallId::of(&entry), &done));
        };
        let other = enter(&pool.registry, false, |_, _| {
            let other = thread::spawn(wait);
            thread::yield_now();
            other
        });
        pool.call();
        has_called.unpark();
        pool.finish([other]);
    });
}
