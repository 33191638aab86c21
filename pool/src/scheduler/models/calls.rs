//! A region, the forks and a call's permits, each together with the waking of workers.

use super::*;
use crate::scheduler::slot::call::{Call, Concurrency, Owner, Permit};

const SIZE: usize = 2;

struct Mock {
    idle: Idle,
    region: RefCount<()>,
    forks: ForkDeque<u16, 2>,
    /// Stands for the slot's ancestry, which a searcher reads once it has seen work.
    ancestry: Stack,
    call: Call,
}

impl Pool for Mock {
    fn has_work(&self) -> bool {
        let is_open = self.region.is_inviting() || !self.forks.is_empty();
        is_open && self.ancestry.read() == 1 && self.concurrency().free_permits(SIZE) > 0
    }

    fn start_worker(&self) -> bool {
        unreachable!("none is startable")
    }
}

impl Mock {
    /// A call has its caller, and a free permit for one worker.
    fn new() -> Arc<Self> {
        let idle = Idle::new(2);
        let region = RefCount::new();
        let forks = ForkDeque::new();
        let call = Call::new(ptr::null());
        call.begin(Owner::Caller, None, false);
        Arc::new(Self { idle, region, forks, ancestry: Stack::default(), call })
    }

    fn concurrency(&self) -> Concurrency<'_> {
        Concurrency { call: &self.call, lender: None }
    }

    fn invite(&self) {
        self.ancestry.write(1);
        self.region.invite();
    }

    fn join_the_call(&self) {
        let mut waiter = self.idle.waiter();
        self.idle.start_searching();
        while !(self.has_work() && self.concurrency().try_join(SIZE, false).is_some()) {
            sleep(&self.idle, &mut waiter, || !self.has_work());
        }
        self.idle.stop_searching(self);
    }
}

#[test]
fn an_invitation_reaches_a_worker_that_is_going_to_sleep() {
    model(3, || {
        let pool = Mock::new();
        let worker = spawn(&pool, Mock::join_the_call);
        pool.invite();
        pool.idle.wake(1, &*pool);
        worker.join().unwrap();
    });
}

#[test]
fn a_fork_reaches_a_worker_that_is_going_to_sleep() {
    model(3, || {
        let pool = Mock::new();
        let worker = spawn(&pool, Mock::join_the_call);
        pool.ancestry.write(1);
        // SAFETY: this thread is the owner.
        unsafe { pool.forks.push(ptr::null(), || ()) };
        pool.idle.wake(1, &*pool);
        worker.join().unwrap();
    });
}

/// A worker leaves a full call, and goes to other work, as another gives up on it.
#[test]
fn a_permit_that_a_searcher_releases_is_taken() {
    model(3, || {
        let pool = Mock::new();
        pool.invite();
        assert!(pool.concurrency().try_join(SIZE, false).is_some());
        let worker = spawn(&pool, Mock::join_the_call);
        pool.idle.start_searching();
        pool.concurrency().leave(Permit::Regular);
        pool.idle.stop_searching(&*pool);
        worker.join().unwrap();
    });
}

#[test]
fn the_permit_of_a_thread_that_blocks_is_taken() {
    model(3, || {
        let pool = Mock::new();
        pool.invite();
        assert!(pool.concurrency().try_join(SIZE, false).is_some());
        let worker = spawn(&pool, Mock::join_the_call);
        pool.concurrency().leave(Permit::Regular);
        pool.idle.wake_for_freed_work(&*pool);
        worker.join().unwrap();
    });
}

/// A worker leaves a full call that has an extra, as another gives up on the call's region.
#[test]
fn an_extra_takes_no_free_permit_and_pushes_nobody_out() {
    model(3, || {
        let pool = Mock::new();
        let lender = AtomicBool::new(true);
        let older = pool.concurrency();
        let lent = Concurrency { call: &pool.call, lender: Some(&lender) };
        pool.invite();
        assert!(older.try_join(SIZE, false) == Some(Permit::Regular));
        let worker = spawn(&pool, Mock::join_the_call);
        assert!(lent.try_join(SIZE, false) == Some(Permit::Extra));
        assert!(!older.is_exceeded(SIZE, Permit::Regular));
        pool.idle.start_searching();
        older.leave(Permit::Regular);
        pool.idle.stop_searching(&*pool);
        worker.join().unwrap();
    });
}

/// The task has passed the fork, and may wait for it. The call has one free permit.
#[test]
fn a_worker_on_a_scopes_loan_leaves_an_older_fork_its_permit() {
    fn join_for_fork(call: &Call) -> Option<Permit> {
        Concurrency { call, lender: None }.try_join(2, false)
    }
    model(4, || {
        let call = Arc::new(Call::new(ptr::null()));
        let lender = AtomicBool::new(true);
        call.begin(Owner::Caller, None, false);
        let thieves = [spawn(&call, join_for_fork), spawn(&call, join_for_fork)];
        let task = Concurrency { call: &call, lender: Some(&lender) };
        let permit = task.try_join(2, true).expect("a loan has no limit");
        assert_eq!(thieves.into_iter().filter_map(|thief| thief.join().unwrap()).count(), 1);
        lender.store(false, Relaxed);
        assert!(task.is_exceeded(2, permit));
    });
}
