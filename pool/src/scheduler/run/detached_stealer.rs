//! Taking detached tasks one after another from the same queue.
//!
//! A search takes several times as long as an empty task, and so does going idle and back to work.
//! So a worker that has run a task from another thread's queue, or from the injector, takes the
//! next one there directly, if that passes over nothing. In every other case it searches, which
//! decides what comes first. It goes from one of its broadcasts to the next in the same way.

use std::cell::OnceCell;

use super::oldest::Oldest;
use crate::context::Priority;
use crate::os::clock;
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::queue::injector::DetachedTask;
use crate::scheduler::queue::queued::LogicalTime;
use crate::scheduler::queue::task_queue::Choice;
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::thread_slot::{OpenWork, QueuedHead, Slot};
use crate::tuning::SEARCH_INTERVAL_NANOS;

/// Takes detached tasks for a worker without a search. The worker is at work throughout.
pub(super) struct DetachedStealer<'a> {
    /// The worker's root slot.
    own: &'a Slot,
    /// The slot that has the tasks, or `None` for the injector.
    victim: Option<&'a Slot>,
    /// When a caller came that waits for its turn, if this takes only the tasks before that.
    caller: Option<LogicalTime>,
    /// The timestamp at which the worker has to search again.
    until: u64,
    /// It is read only once, so it is from before each task is taken, as in a search that is held
    /// up.
    oldest: OnceCell<Oldest>,
}

impl<'a> DetachedStealer<'a> {
    pub(super) fn new(
        own: &'a Slot,
        victim: Option<&'a Slot>,
        caller: Option<LogicalTime>,
    ) -> Self {
        Self {
            own,
            victim,
            caller,
            until: clock::now() + SEARCH_INTERVAL_NANOS,
            oldest: OnceCell::new(),
        }
    }

    /// Takes the next broadcast for the worker's own `index`, which it holds. The worker keeps the
    /// index, so nobody is woken for the broadcast.
    #[inline]
    pub(super) fn next_broadcast(&self, index: usize) -> Option<DetachedTask> {
        let indices = Registry::of(self.own).indices_with_broadcasts()?;
        if !self.goes_on() {
            return None;
        }
        indices.take_further_broadcast(index)
    }

    /// The worker must have no broadcast to run.
    pub(super) fn next_task(&self) -> Option<DetachedTask> {
        if !self.goes_on() {
            return None;
        }
        let task = match self.victim {
            Some(victim) => self.steal(victim)?,
            None => self.take_injected()?,
        };
        self.own.age.set_overtaken(None);
        Some(task)
    }

    /// The stealer stops for a task of the worker's own, for a caller that is due, and when its
    /// time is up.
    fn goes_on(&self) -> bool {
        let registry = Registry::of(self.own);
        let counts = registry.capacity().counts();
        self.own.tasks.is_empty()
            && !registry.entry.has_jobs(Priority::Background)
            && (self.caller.is_some() || !counts.has_waiting())
            && counts.lets_worker_go_on(registry.num_threads())
            && clock::EXISTS
            && clock::now() < self.until
    }

    fn take_injected(&self) -> Option<DetachedTask> {
        let Registry { injector, slots, .. } = Registry::of(self.own);
        let has_work = |slot: &Slot| !slot.tasks.is_empty() || slot.open_work().next().is_some();
        let limit = self.caller.map_or_else(|| injector.now(), |came| came.tasks);
        if !injector.has(Priority::Normal) || slots.listed().any(has_work) {
            return None;
        }
        injector.pop(Priority::Normal, limit)
    }

    fn steal(&self, victim: &Slot) -> Option<DetachedTask> {
        if !victim.tasks.has_detached() {
            return None;
        }
        let oldest =
            self.oldest.get_or_init(|| Oldest::look(self.own, self.caller.map(|it| it.calls)));
        let is_first = |head: QueuedHead<'_>| {
            let is_older = |work: OpenWork<'_>| work.seq().is_some_and(|at| at <= head.seq);
            head.task.logical_time().is_some_and(|time| !oldest.precedes_task(victim, time))
                && victim.age.overtaken().is_none()
                && !victim.and_inner().any(|slot| slot.open_work().next().is_some_and(is_older))
        };
        let task = victim
            .tasks
            .take_oldest(|head| if is_first(head) { Choice::Take } else { Choice::Stop })?;
        Some(task.into_detached(&victim.fifo))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::sync::mpsc::channel;
    use std::thread;

    use super::*;
    use crate::scheduler::pool::local::Local;
    use crate::scheduler::queue::job::StackJob;
    use crate::scheduler::run::{detached, fork};
    use crate::scheduler::sleep::capacity::Role;
    use crate::scheduler::{Config, Order, Size, Threads, enter, spawn};

    /// Calls `body` in a pool whose only worker is held up.
    fn in_a_full_pool(body: impl FnOnce(Local<'_>) + Send) {
        let pool = Threads::new(Size { threads: 1, is_stated: false }, Config::default());
        let (begin, has_begun) = channel();
        let (_end, has_ended) = channel::<()>();
        let hold = Box::new(move |_: &dyn Fn()| {
            _ = begin.send(());
            _ = has_ended.recv();
        });
        spawn(pool.registry(), hold, Priority::Normal, Order::Lifo);
        has_begun.recv().unwrap();
        enter(pool.registry(), false, |local, _| body(local));
    }

    fn queue(registry: &Registry) {
        spawn(registry, Box::new(|_| ()), Priority::Normal, Order::Lifo);
    }

    fn inject(registry: &Registry) {
        thread::scope(|other| _ = other.spawn(|| queue(registry)));
    }

    /// How many tasks a stealer gets if it has all the time.
    fn count_stolen(registry: &Registry, victim: Option<&Slot>) -> usize {
        let stealer = DetachedStealer {
            until: u64::MAX,
            ..DetachedStealer::new(registry.claim_slot(false), victim, None)
        };
        let tasks = std::iter::from_fn(|| stealer.next_task());
        tasks.map(|task| detached::run(registry, task, &|| ())).count()
    }

    fn with_fork(local: Local<'_>, body: impl FnOnce()) {
        let job = StackJob::new(|_| ());
        // SAFETY: it is reclaimed below, and no thread is free to steal it if `body` panics.
        let position = unsafe { fork::push(local, job.as_job()) };
        body();
        // SAFETY: it is the newest fork.
        unsafe { fork::reclaim(local, &job, position) };
    }

    #[test]
    fn it_ends_at_a_task_that_is_newer_than_a_fork_or_an_injected_task() {
        in_a_full_pool(|local| {
            let registry = local.registry();
            let victim = Some(local.slot());
            let mut counts = Vec::new();
            for _ in 0..2 {
                queue(registry);
            }
            with_fork(local, || {
                queue(registry);
                counts.push(count_stolen(registry, victim));
            });
            inject(registry);
            queue(registry);
            counts.push(count_stolen(registry, victim));
            assert_eq!(counts, [2, 1]);
        });
    }

    #[test]
    fn it_leaves_the_injector_while_any_thread_has_work() {
        in_a_full_pool(|local| {
            let registry = local.registry();
            let mut counts = Vec::new();
            queue(registry);
            for _ in 0..3 {
                inject(registry);
            }
            counts.extend([None, Some(local.slot())].map(|victim| count_stolen(registry, victim)));
            with_fork(local, || counts.push(count_stolen(registry, None)));
            counts.push(count_stolen(registry, None));
            assert_eq!(counts, [0, 1, 0, 3]);
        });
    }

    #[test]
    fn it_gives_way_to_passed_work_a_waiting_caller_the_limit_and_the_clock() {
        in_a_full_pool(|local| {
            let registry = local.registry();
            let slot = local.slot();
            let capacity = registry.capacity();
            let count = || count_stolen(registry, Some(slot));
            queue(registry);

            slot.age.set_overtaken(Some(slot.work_before(0)));
            let passed = count();
            slot.age.set_overtaken(None);

            capacity.set_waiting(true);
            let waiting = count();
            capacity.set_waiting(false);

            capacity.add(Role::Worker);
            let limit = count();
            capacity.remove(Role::Worker);

            let late = DetachedStealer {
                until: 0,
                ..DetachedStealer::new(registry.claim_slot(false), Some(slot), None)
            };
            assert_eq!(
                [passed, waiting, limit, late.next_task().iter().count(), count()],
                [0, 0, 0, 0, 1]
            );
        });
    }
}
