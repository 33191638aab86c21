//! A preempted worker that leaves its partition while the others run out of items.

use std::ops::Range;
use std::sync::Arc;

use super::plan;
use crate::loops::Schedule;
use crate::loops::plan::Plan;
use crate::scheduler::models::{RefCount, Sleeper, model, spawn, wait};

const UNRUN: Range<usize> = 1..3;

/// `SharedLoop`, once all items are claimed. Each method returns the unrun items that it took.
struct Loop {
    plan: Arc<Plan<'static>>,
    count: RefCount<()>,
    owner: Sleeper,
}

impl Loop {
    fn with_workers(workers: usize) -> Arc<Self> {
        let (threads, count) = (workers + 1, RefCount::new());
        count.add(workers);
        let plan = plan(4, Schedule::Auto, threads, threads);
        Arc::new(Self { plan, count, owner: Sleeper::default() })
    }

    fn is_none_left(&self) -> bool {
        self.plan.left_partitions().next().is_none()
    }

    fn retract(&self) {
        if self.count.retract_unless(|| !self.is_none_left()) {
            self.owner.wake(self.count.call());
        }
    }

    fn take_left(&self) -> usize {
        let left = self.plan.take_left_partition().inspect(|left| assert_eq!(*left, (1, UNRUN)));
        left.map_or(0, |(_, unrun)| unrun.len())
    }

    fn be_preempted(&self) {
        self.plan.leave_partition(1, UNRUN);
        self.count.invite();
        self.owner.wake(self.count.call());
        self.count.leave(&self.owner);
    }

    fn run_out(&self) -> usize {
        let taken = self.take_left();
        self.retract();
        self.count.leave(&self.owner);
        taken
    }

    fn own(&self) -> usize {
        let has_news = || self.count.is_closed() || self.count.is_inviting();
        let closes = || {
            wait(&self.owner, self.count.call(), has_news);
            self.count.is_closed()
        };
        let mut taken = 0;
        loop {
            self.count.retract();
            if self.is_none_left() && closes() && self.is_none_left() {
                return taken;
            }
            taken += self.take_left();
            crate::shim::yield_now();
        }
    }
}

#[test]
fn the_owner_runs_the_items_of_a_worker_that_leaves() {
    model(4, || {
        let shared = Loop::with_workers(1);
        let owner = spawn(&shared, Loop::own);
        shared.be_preempted();
        assert_eq!(owner.join().unwrap(), UNRUN.len());
    });
}

#[test]
fn a_worker_that_runs_out_does_not_retract_over_a_left_partition() {
    model(2, || {
        let shared = Loop::with_workers(2);
        let others = [spawn(&shared, Loop::own), spawn(&shared, Loop::run_out)];
        shared.be_preempted();
        assert_eq!(others.map(|other| other.join().unwrap()).iter().sum::<usize>(), UNRUN.len());
    });
}
