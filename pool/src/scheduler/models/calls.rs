//! The gate, the forks and the places, each together with the waking of workers.

use super::*;
use crate::scheduler::places::{Head, Places, Room};

struct Pool {
    idle: Idle,
    gate: Gate<()>,
    forks: Forks<u8>,
    /// Stands for the slot's lineage, which a searcher reads once it has seen work.
    lineage: Stack,
    places: Places,
    size: AtomicUsize,
}

impl Crew for Pool {
    fn has_work(&self) -> bool {
        let is_open = self.gate.is_inviting() || !self.forks.is_empty();
        is_open && self.lineage.read() == 1 && self.room().vacancies() > 0
    }

    fn start_worker(&self) -> bool {
        unreachable!("none is startable")
    }
}

impl Pool {
    /// A call has its caller, and a place for one worker.
    fn new() -> Arc<Self> {
        let (idle, gate, forks) = (Idle::new(2), Gate::new(), Forks::new(2));
        let (places, size) = (Places::new(Head::Caller), AtomicUsize::new(2));
        Arc::new(Self { idle, gate, forks, lineage: Stack::default(), places, size })
    }

    fn room(&self) -> Room<'_> {
        Room { places: &self.places, lender: None, size: &self.size }
    }

    fn invite(&self) {
        self.lineage.write(1);
        self.gate.invite();
    }

    fn take_a_place(&self) {
        let mut waiter = self.idle.waiter();
        self.idle.start_searching();
        while !(self.has_work() && self.room().fill()) {
            self.idle.sleep(&mut waiter, || !self.has_work());
        }
        self.idle.stop_searching(self);
    }
}

#[test]
fn an_invitation_reaches_a_worker_that_is_going_to_sleep() {
    model(3, || {
        let pool = Pool::new();
        let worker = spawn(&pool, Pool::take_a_place);
        pool.invite();
        pool.idle.wake(1, &*pool);
        worker.join().unwrap();
    });
}

#[test]
fn a_fork_reaches_a_worker_that_is_going_to_sleep() {
    model(3, || {
        let pool = Pool::new();
        let worker = spawn(&pool, Pool::take_a_place);
        pool.lineage.write(1);
        // SAFETY: this thread is the owner.
        assert!(unsafe { pool.forks.push(ptr::null()) }.1);
        pool.idle.wake(1, &*pool);
        worker.join().unwrap();
    });
}

/// A worker leaves a full call, and goes to other work, as another gives up on it.
#[test]
fn a_place_that_a_searcher_vacates_is_filled() {
    model(3, || {
        let pool = Pool::new();
        pool.invite();
        assert!(pool.room().fill());
        let worker = spawn(&pool, Pool::take_a_place);
        pool.idle.start_searching();
        pool.room().vacate();
        pool.idle.stop_searching(&*pool);
        worker.join().unwrap();
    });
}

#[test]
fn the_place_of_a_thread_that_blocks_is_filled() {
    model(3, || {
        let pool = Pool::new();
        pool.invite();
        assert!(pool.room().fill());
        let worker = spawn(&pool, Pool::take_a_place);
        pool.room().vacate();
        pool.idle.wake_for_freed_work(&*pool);
        worker.join().unwrap();
    });
}
