//! A worker's run of detached tasks, with no search between them.
//!
//! After each task it takes its next broadcast, or else its own newest task while its budget lasts,
//! or else the next one that its `detached_stealer` may have.

use std::cell::Cell;
use std::mem;

use super::detached::{self, Next};
use super::detached_stealer::DetachedStealer;
use crate::scheduler::pool::local::Local;
use crate::scheduler::pool::wake;
use crate::scheduler::queue::budget::Budget;
use crate::scheduler::queue::injector::DetachedTask;
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::threads::worker_thread::WorkerThread;
use crate::tuning::TASK_BLOCK;

pub(super) struct Streak<'a> {
    worker: &'a WorkerThread<'a>,
    local: Local<'a>,
    stealer: DetachedStealer<'a>,
    budget: Budget,
}

impl<'a> Streak<'a> {
    /// For a `worker` that counts as at work.
    pub(super) fn new(
        worker: &'a WorkerThread<'a>,
        local: Local<'a>,
        stealer: DetachedStealer<'a>,
    ) -> Self {
        Self { worker, local, stealer, budget: Budget::default() }
    }

    /// Runs the `first` task and those that follow. Returns whether the worker has tasks left that
    /// must give way to other work.
    pub(super) fn run(&self, first: DetachedTask) -> bool {
        let registry = self.local.registry();
        let next = Cell::new(Next::Run(first));
        // Each spawn writes the pool's count of users, so this thread seldom does. It puts that off
        // only while it runs a task that keeps the pool until after its end anyway.
        let mut ended = 0;
        loop {
            let step = next.replace(Next::Search);
            if ended == TASK_BLOCK || !matches!(step, Next::Run(DetachedTask::Keeping(_))) {
                registry.release(mem::take(&mut ended));
            }
            let Next::Run(task) = step else { return matches!(step, Next::GiveWay) };
            self.worker.state.tasks.bump();
            ended += detached::run_unreleased(registry, task, &|| next.set(self.end_task()));
        }
    }

    /// Unless it has a task to run next, the worker is a free searcher again.
    fn end_task(&self) -> Next {
        let Self { worker, local, ref stealer, ref budget } = *self;
        let (registry, index) = (local.registry(), worker.index);
        let stays = !registry.worker_set.is_surplus(index);
        let begin = |task| {
            budget.reset();
            Next::Run(task)
        };
        let has_own_index = local.private().index.get() == Some(index);
        if stays && has_own_index {
            if let Some(task) = stealer.next_broadcast(index) {
                return begin(task);
            }
        }
        local.release_index();
        let own = if stays { detached::next(local.slot().root(), budget) } else { Next::Search };
        let has_broadcast = || registry.next_broadcast(Some(index)).is_some();
        let next = match own {
            // Only a search announces a task that has gone to the injector once the budget was used
            // up.
            Next::Search if stays && !budget.is_exhausted() && !has_broadcast() => {
                stealer.next_task().map_or(Next::Search, begin)
            }
            next => next,
        };
        if !matches!(next, Next::Run(_)) {
            wake::end_work(registry, worker.state);
        }
        next
    }
}
