//! Finding open work: for a holder that waits or yields, and for a worker at top level.

use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::enter::open_slot;
use super::lease::{Lease, lease_in};
use super::queues;
use crate::ambient::AmbientRef;
use crate::scheduler::context;
use crate::scheduler::forks::Effort;
use crate::scheduler::latch::CallId;
use crate::scheduler::registry::Registry;
use crate::scheduler::search::Seeker;
use crate::scheduler::slot::Slot;
use crate::scheduler::task_queue::Task;
use crate::scheduler::unwind::AbortOnUnwind;
use crate::scheduler::visit::Found;
use crate::scheduler::wait;

/// Work that has been taken, and must be run.
enum Taken<'a> {
    Job(Task),
    Fork(Found<'a>),
    /// An unattended desk, which this thread now holds.
    Mail(usize),
}

impl<'a> Lease<'a> {
    fn take_any(&self, effort: Effort) -> Option<Taken<'a>> {
        let job = self.take_local().or_else(|| self.steal()).map(Taken::Job);
        job.or_else(|| Seeker::Open.find(self.registry, 0, effort).map(Taken::Fork))
            .or_else(|| self.take_injected().map(Taken::Job))
            .or_else(|| self.registry.desks().hold_for_mail(None).map(Taken::Mail))
    }

    /// `slot` must be the current one, and open in this lease's pool.
    fn run(&self, taken: Taken<'_>, slot: &Slot) {
        // SAFETY: the job is of this pool's desks, and the thread is in open work there.
        let run = |job| unsafe { queues::run(job) };
        match taken {
            Taken::Job(job) if AmbientRef::current() == AmbientRef::NONE => run(job),
            // The waiting call's tokens and priority are not the job's.
            Taken::Job(job) => context::detach_open(self.registry, || run(job)),
            Taken::Fork(found) => wait::run(found, slot),
            Taken::Mail(index) => {
                // SAFETY: this thread has just taken the desk, and the lease is a local.
                let lease = unsafe { Lease::new(self.registry, index) };
                let serve = || std::iter::from_fn(|| lease.take_local()).for_each(run);
                lease.work(|| context::detach_open(self.registry, serve));
                drop(lease);
                self.registry.wake_for_freed_work();
            }
        }
    }
}

/// Runs any open work until `done`. `slot` must be the current one, and open.
pub(in crate::scheduler) fn help_until(slot: &Slot, call: CallId, done: &dyn Fn() -> bool) {
    let registry = slot.registry();
    // SAFETY: the reference stays within this call.
    let lease = unsafe { lease_in(registry) }.expect("a thread in an open slot holds a desk");
    let (sleepers, asleep_in) = (&registry.desks().sleepers, &lease.desk().asleep_in);
    let mut backoff = registry.backoff();
    while !done() {
        let taken = lease.take_any(Effort::Glance).or_else(|| {
            if backoff.snooze() {
                return None;
            }
            backoff.reset();
            // Release: pairs with the Acquire in `wake_holders`.
            asleep_in.store(ptr::from_ref(slot).cast_mut(), Release);
            sleepers.fetch_add(1, Relaxed);
            let look =
                || if done() { Some(None) } else { lease.take_any(Effort::Thorough).map(Some) };
            let taken = slot.sleeper.sleep_unless(call, look).flatten();
            sleepers.fetch_sub(1, Relaxed);
            asleep_in.store(ptr::null_mut(), Relaxed);
            taken
        });
        if let Some(taken) = taken {
            lease.run(taken, slot);
            backoff.reset();
        }
    }
}

/// Runs one piece of open work, of this thread's own if `is_local`, and says whether there was any.
/// `None` means that the thread has no desk in `registry`.
pub(crate) fn yield_now(registry: &Registry, is_local: bool) -> Option<bool> {
    // SAFETY: the references stay within this call.
    let (lease, slot) = unsafe { (lease_in(registry)?, open_slot()) };
    let Some(slot) = slot.filter(|slot| ptr::eq(slot.registry(), registry)) else {
        return context::detach_open(registry, || yield_now(registry, is_local));
    };
    let run_one = || {
        let own_fork = || Seeker::Open.steal(slot, Effort::Thorough).map(Taken::Fork);
        let own = lease.take_local().map(Taken::Job).or_else(own_fork);
        let taken = own.or_else(|| (!is_local).then(|| lease.take_any(Effort::Thorough))?);
        taken.map(|taken| lease.run(taken, slot)).is_some()
    };
    Some(AbortOnUnwind::around(run_one))
}

impl Registry {
    /// Whether this thread has queued open work that nobody has started. `None` if it has no desk.
    pub(crate) fn has_pending_open_work(&self) -> Option<bool> {
        // SAFETY: the references stay within this call.
        let (lease, slot) = unsafe { (lease_in(self)?, open_slot()) };
        Some(!lease.desk().own.is_empty() || slot.is_some_and(|slot| !slot.forks.is_empty()))
    }
}

/// A desk and a first job, for a worker at top level.
pub(in crate::scheduler) struct WorkersTurn<'a> {
    lease: Lease<'a>,
    first: Task,
}

impl<'a> WorkersTurn<'a> {
    /// Takes a turn for this thread, the `worker` with that index. It must be run by the calling
    /// function.
    pub(in crate::scheduler) fn take(registry: &'a Registry, worker: usize) -> Option<Self> {
        let desks = registry.desks();
        let index = desks.hold_for_mail(Some(worker)).or_else(|| desks.hold_for_worker(worker))?;
        // SAFETY: this thread has just taken the desk, and has no other lease that could end first.
        let lease = unsafe { Lease::new(registry, index) };
        let first =
            lease.take_local().or_else(|| lease.steal()).or_else(|| lease.take_injected())?;
        Some(Self { lease, first })
    }

    /// Runs the job, and all that is then on the desk. Returns how many they were.
    ///
    /// # Safety
    ///
    /// `slot` must be the current one, in this pool, and have no open work.
    pub(in crate::scheduler) unsafe fn run(self, slot: &Slot) -> usize {
        let Self { lease, first } = self;
        let outer = slot.lineage.get();
        slot.lineage.set(outer.opened(true));
        let jobs = std::iter::once(first).chain(std::iter::from_fn(|| lease.take_local()));
        // SAFETY: the jobs are of this pool's desks, and the slot is open.
        let count = lease.work(|| jobs.map(|job| unsafe { queues::run(job) }).count());
        slot.lineage.set(outer);
        count
    }
}
