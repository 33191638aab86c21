//! Finding open work: for a holder that waits or yields, and for a worker at top level.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::enter::open_slot;
use super::lease::{Lease, lease_in, leases};
use super::{bell, mail, queues};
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
use crate::tuning::FOREIGN_WAITS;

thread_local! {
    /// The waits for other pools that this thread has on its stack.
    static FOREIGN: Cell<u32> = const { Cell::new(0) };
}

/// Work that has been taken, and must be run.
enum Taken<'a> {
    Job(Task),
    Fork(Found<'a>),
    /// Mail of a desk that this thread held before it took this one, in any pool.
    OuterMail(&'a Lease<'a>, Task),
    /// An unattended desk, which this thread now holds.
    Mail(usize),
}

impl<'a> Lease<'a> {
    fn take_any(&self, effort: Effort) -> Option<Taken<'a>> {
        let others = || {
            self.registry.desks().has_holders_jobs().then_some(())?;
            let older = self.registry.slots_from(0).filter(|slot| slot.precedes_jobs());
            let fork = Seeker::Open.find_among(older, Effort::Thorough).map(Taken::Fork);
            fork.or_else(|| self.steal().map(Taken::Job))
        };
        (self.take_local().map(Taken::Job).or_else(others))
            .or_else(|| Seeker::Open.find(self.registry, 0, effort).map(Taken::Fork))
            .or_else(|| self.take_injected().map(Taken::Job))
            .or_else(|| self.take_other_mail())
    }

    /// Only what another pool's work may be waiting for.
    fn take_foreign(&self, effort: Effort) -> Option<Taken<'a>> {
        let call = || Seeker::Host.find(self.registry, 0, effort).map(Taken::Fork);
        self.take_injected().map(Taken::Job).or_else(call).or_else(|| self.take_other_mail())
    }

    fn take_other_mail(&self) -> Option<Taken<'a>> {
        // SAFETY: they enclose this one, and so the wait in which what is taken gets run.
        let mut own = unsafe { leases() }.filter(|lease| {
            ptr::eq(lease.registry, self.registry) || lease.desk().has_urgent_mail()
        });
        own.find_map(|lease| Some(Taken::OuterMail(lease, lease.take_mail()?)))
            .or_else(|| self.registry.desks().hold_for_mail(None).map(Taken::Mail))
    }

    /// The current slot must be open in this lease's pool.
    #[inline]
    fn run_job(&self, job: Task) {
        // SAFETY: the job is of this pool's desks, and the thread is in open work there.
        let run = move || unsafe { queues::run(job) };
        // The waiting call's tokens and priority are not the job's.
        if AmbientRef::current() == AmbientRef::NONE {
            run()
        } else {
            context::detach_open(self.registry, run)
        }
    }

    /// `slot` must be the current one, and open in this lease's pool.
    fn run(&self, taken: Taken<'_>, slot: &Slot) {
        match taken {
            Taken::Job(job) => self.run_job(job),
            Taken::Fork(found) => wait::run(found, slot),
            Taken::OuterMail(lease, job) => {
                // SAFETY: it is of that pool's desks, and `detach_open` begins open work there.
                let run = || unsafe { queues::run(job) };
                lease.resume(|| context::detach_open(lease.registry, run));
            }
            // SAFETY: this thread has just taken the desk.
            Taken::Mail(index) => unsafe { mail::stand_in(self.registry, index) },
        }
    }
}

/// Calls `first`, the first half of a join in `slot`, which must be the current one, and open. The
/// jobs that it spawns are newer than the second half, and so run before that.
#[inline]
pub(crate) fn then_its_jobs<R>(slot: &Slot, first: impl FnOnce() -> R) -> R {
    #[cold]
    #[inline(never)]
    fn run_down_to(depth: isize, lease: &Lease<'_>, slot: &Slot) {
        let is_due = || lease.depth.get().wrapping_sub(depth) > 0 && !slot.forks.is_empty();
        while let Some(job) = is_due().then(|| lease.pop()).flatten() {
            lease.run_job(job);
        }
        lease.depth.set(depth);
    }

    // SAFETY: the reference stays within this call.
    let Some(lease) = (unsafe { leases() }).next() else { return first() };
    let depth = lease.depth.get();
    let result = first();
    if lease.depth.get().wrapping_sub(depth) > 0 && ptr::eq(lease.registry, slot.registry()) {
        run_down_to(depth, lease, slot);
    }
    result
}

/// Runs any open work until `done`. `slot` must be the current one, and open.
pub(in crate::scheduler) fn help_until(slot: &Slot, call: CallId, done: &dyn Fn() -> bool) {
    // SAFETY: the reference stays within this call.
    if let Some(lease) = unsafe { lease_in(slot.registry()) } {
        // The end of a scope is mostly this, and a search would copy each job several times.
        while !done() {
            let Some(job) = lease.pop() else { break };
            lease.run_job(job);
        }
    }
    take_until(slot, call, done, |lease, effort| lease.take_any(effort));
}

/// As `help_until`, for a call in another pool. Each item of a loop may make one, and the next item
/// would run on top of it, so past some depth the waiter leaves the pool's own work alone.
pub(super) fn help_at_home_until(slot: &Slot, call: CallId, done: &dyn Fn() -> bool) {
    let depth = FOREIGN.replace(FOREIGN.get() + 1);
    let hosts = &slot.registry().desks().hosts;
    hosts.fetch_add(1, Relaxed);
    AbortOnUnwind::around(|| {
        take_until(slot, call, done, |lease, effort| {
            let any = (depth < FOREIGN_WAITS).then(|| lease.take_any(effort)).flatten();
            any.or_else(|| lease.take_foreign(effort))
        });
    });
    hosts.fetch_sub(1, Relaxed);
    FOREIGN.set(depth);
}

fn take_until(
    slot: &Slot,
    call: CallId,
    done: &dyn Fn() -> bool,
    take: impl for<'a> Fn(&Lease<'a>, Effort) -> Option<Taken<'a>>,
) {
    let registry = slot.registry();
    // SAFETY: the reference stays within this call.
    let lease = unsafe { lease_in(registry) }.expect("a thread in an open slot holds a desk");
    let (sleepers, asleep_in) = (&registry.desks().sleepers, &lease.desk().asleep_in);
    let take = |effort| take(lease, effort);
    let mut backoff = registry.backoff();
    while !done() {
        let taken = take(Effort::Glance).or_else(|| {
            if backoff.snooze() {
                return None;
            }
            backoff.reset();
            // Release: pairs with the Acquire in `wake_holders`. Loom cannot see it, as there.
            asleep_in.store(ptr::from_ref(slot).cast_mut(), Release);
            sleepers.fetch_add(1, Relaxed);
            let taken = bell::sleep_in(slot, call, done, || take(Effort::Thorough));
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
        let steal = |slot| Seeker::Open.steal_if(slot, Effort::Thorough, || true).map(Taken::Fork);
        let own_fork = || registry.this_threads_slots().find_map(steal);
        let own = lease.take_local().map(Taken::Job).or_else(own_fork);
        let taken = own.or_else(|| (!is_local).then(|| lease.take_any(Effort::Thorough))?);
        taken.map(|taken| lease.run(taken, slot)).is_some()
    };
    Some(AbortOnUnwind::around(run_one))
}

impl Registry {
    /// Whether this thread has queued open work that nobody has started. `None` if it has no desk.
    pub(crate) fn has_pending_open_work(&self) -> Option<bool> {
        // SAFETY: the reference stays within this call.
        let lease = unsafe { lease_in(self) }?;
        let has_forks = |slot: &Slot| slot.lineage.is_open() && !slot.forks.is_empty();
        Some(!lease.desk().own.is_empty() || self.this_threads_slots().any(has_forks))
    }

    fn this_threads_slots(&self) -> impl Iterator<Item = &Slot> {
        self.slots_from(0).filter(|slot| slot.is_this_threads())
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

    pub(in crate::scheduler) fn desk(&self) -> usize {
        self.lease.index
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
