//! Running work that has been taken from another thread.

use std::cell::Cell;

use super::preempt::{self, PreemptPolicy, Preemption};
use crate::context::ContextRef;
use crate::context::trace::Inside;
use crate::scheduler::base::races::race_point;
use crate::scheduler::base::unwind::{catch, discard};
use crate::scheduler::pool::local::{Local, count_task};
use crate::scheduler::pool::wake;
use crate::scheduler::queue::injector::DetachedTask;
use crate::scheduler::queue::job::Job;
use crate::scheduler::queue::lanes::Seq;
use crate::scheduler::queue::latch::{CallId, Latch};
use crate::scheduler::queue::task::Task;
use crate::scheduler::slot::age::Overtaken;
use crate::scheduler::slot::ancestry::{Ancestor, Ancestry, Link};
use crate::scheduler::slot::call::{Concurrency, Permit};
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::region::Body;
use crate::scheduler::slot::thread_slot::{OpenWork, Slot};
use crate::scheduler::threads::worker_thread::WorkerThread;
use crate::shim::atomic::Ordering::SeqCst;
use crate::shim::atomic::fence;

/// The role in which a thread takes part in a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ThiefRole {
    /// A worker from top level, which the capacity counts as at work, and which has joined the
    /// call.
    Worker(Permit),
    /// A worker from top level that has come for a rank. The team's reservation has counted it.
    Member,
    /// A thread that is counted already, and waits.
    Waiter,
    /// One that has yielded, and runs one task at most.
    Yielder,
}

pub(crate) enum Work<'a> {
    /// A fork, or a call that is handed over.
    Job(*const Job),
    /// The body of a region that this thread has entered, which for a scope it does with a stolen
    /// task.
    Region(Body, Option<StolenTask<'a>>),
    /// Part of a broadcast. Nobody is told when this has run, and the thread keeps its index.
    Closure(&'a dyn Fn()),
}

/// A scope's task, and where it was.
pub(crate) struct StolenTask<'a> {
    pub(crate) task: Option<Task>,
    pub(crate) victim: &'a Slot,
    pub(crate) seq: Seq,
    /// About how many more its lane had.
    pub(crate) left: usize,
    /// Whether the victim had older work.
    pub(crate) overtakes: bool,
}

impl StolenTask<'_> {
    /// What has been passed over by the time of the victim's task with that `seq`, if anything.
    pub(crate) fn overtaken_by(&self, seq: Seq) -> Option<Overtaken> {
        self.overtakes.then(|| self.victim.work_before(seq))
    }
}

/// What a thief has taken. A worker is at work from then on.
pub(crate) enum Stolen<'a> {
    Work(Found<'a>),
    /// With the slot that had it, unless it is from the injector, and what it has passed over.
    Detached(DetachedTask, Option<&'a Slot>, Option<Overtaken>),
}

/// Work that has been taken. Its owner waits for `call` until it has been `run`.
#[must_use]
pub(crate) struct Found<'a> {
    pub(crate) role: ThiefRole,
    pub(crate) source: OpenWork<'a>,
    pub(crate) call: CallId,
    pub(crate) work: Work<'a>,
    pub(crate) ancestry: Ancestry,
}

impl<'a> Found<'a> {
    /// The slot that it has been taken from.
    pub(crate) fn victim(&self) -> &'a Slot {
        if let Work::Region(_, Some(stolen_task)) = &self.work {
            stolen_task.victim
        } else {
            self.source.slot
        }
    }

    /// What the thief has passed over for this, or else what the victim had for its own work.
    pub(crate) fn overtaken(&self) -> Option<Overtaken> {
        let victim = self.victim().root();
        let earlier = victim.age.overtaken();
        let is_nested = !std::ptr::eq(victim, self.victim());
        let may_have_passed = match (&self.work, self.role) {
            (Work::Region(_, Some(stolen_task)), _) => {
                return stolen_task.overtaken_by(stolen_task.seq).or(earlier);
            }
            // Isolation may have kept it from the victim's tasks, or from its outer forks.
            (_, ThiefRole::Waiter) => is_nested || !victim.tasks.is_empty(),
            (_, ThiefRole::Worker(Permit::Extra)) => earlier.is_none() || !victim.tasks.is_empty(),
            _ => false,
        };
        may_have_passed.then(|| victim.work_before(victim.tasks.next_seq())).or(earlier)
    }

    /// Runs the work, and tells its owner. A worker comes and goes as a searcher, and is told why
    /// if it left early.
    ///
    /// # Safety
    ///
    /// `local` must be the current slot, in the work's pool, and `can_take` its ancestry.
    pub(crate) unsafe fn run(self, local: Local<'_>) -> Option<Preemption> {
        let Self { role, source, call, mut work, ancestry } = self;
        let own = &local.slot().ancestry;
        let owner = &*source.slot.sleeper;
        let thread = std::ptr::from_ref(source.slot.root()).addr();
        // SAFETY: the call waits for this work, and the link is not used after that.
        let link = unsafe { Link::new(Ancestor { call, owner, thread }, ancestry.link) };
        let outer = own.get();
        own.set(ancestry.under(&link));
        // SAFETY: the guard is dropped below, before the work's owner may go on.
        let context = unsafe { ancestry.context.install() };
        let stolen_task =
            if let Work::Region(_, stolen_task) = &mut work { stolen_task.take() } else { None };
        let mut participant = Participant {
            local,
            role,
            source,
            ancestry,
            stolen_task,
            has_begun: false,
            span: None,
            preemption: Cell::new(None),
        };
        match work {
            Work::Job(job) => {
                participant.begin_task(|| usize::from(!source.slot.forks.is_empty()));
                if ancestry.link.is_null() && source.slot.forks.oldest_position() <= 1 {
                    source.slot.oldest_fork.note_stolen();
                }
                // SAFETY: this thread has taken the job, and runs it once.
                unsafe { ((*job).run)(job) };
            }
            // SAFETY: the region counts this thread, so its body is alive.
            Work::Region(body, _) => unsafe {
                (body.work)(body.data, (&raw mut participant).cast())
            },
            Work::Closure(closure) => {
                participant.begin(|| 0);
                closure();
            }
        }

        // Be seen as idle before the owner goes on, or its next call wakes another worker, and its
        // next team is a member short.
        let preemption = participant.end(matches!(work, Work::Closure(_)));
        race_point();
        drop(context);
        own.set(outer);
        match (work, source.region) {
            // SAFETY: the owner keeps the job until this sets its latch.
            (Work::Job(job), _) => unsafe { Latch::set(&raw const (*job).latch, owner, call) },
            (Work::Region(..), Some(region)) => region.count.leave(owner),
            _ => {}
        }
        preemption
    }
}

/// One thread's participation in another thread's call.
pub(crate) struct Participant<'a> {
    local: Local<'a>,
    role: ThiefRole,
    source: OpenWork<'a>,
    ancestry: Ancestry,
    stolen_task: Option<StolenTask<'a>>,
    has_begun: bool,
    span: Option<Inside<'a>>,
    preemption: Cell<Option<Preemption>>,
}

impl<'a> Participant<'a> {
    /// Must be called before any user code runs. `more` is how many further threads the call could
    /// use. Until now a worker has counted as a searcher, so one that finds nothing wakes nobody.
    #[inline]
    pub(crate) fn begin(&mut self, more: impl FnOnce() -> usize) {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.start_work(more());
        }
    }

    /// As `begin`, for a participation that is one task.
    #[inline]
    pub(crate) fn begin_task(&mut self, more: impl FnOnce() -> usize) {
        self.begin(more);
        count_task();
    }

    fn start_work(&mut self, more: usize) {
        let registry = self.local.registry();
        race_point();
        // SAFETY: the reference stays within this call.
        if let Some(worker) = unsafe { WorkerThread::current() } {
            worker.state.steals.bump();
            if matches!(self.role, ThiefRole::Worker(_) | ThiefRole::Member) {
                wake::begin_work(registry, worker);
            }
            if self.role == ThiefRole::Worker(Permit::Extra) {
                worker.extra_in.set(self.ancestry.call);
            }
        }
        if more > 0 {
            // Pairs with the fences of threads that are going to sleep. Loom cannot see it, since
            // it matters only with more threads than a model of a whole pool has.
            fence(SeqCst);
            match self.role {
                ThiefRole::Member => registry.idle.wake(more, registry),
                // SAFETY: this thread is running work of that call.
                _ => unsafe { wake::announce(self.source, self.ancestry, more) },
            }
        } else if self.role == ThiefRole::Member {
            // An idle worker may have left its broadcast while the team had every one reserved.
            wake::announce_urgent(registry);
        }
        if self.ancestry.context != ContextRef::NONE {
            // SAFETY: the context outlives the work, which is unfinished until this participation
            // ends.
            let traced = unsafe { self.ancestry.context.get() }.traced;
            // The work has been taken, so it must run even if the subscriber panics.
            self.span = traced.and_then(|traced| catch(|| traced.enter()).map_err(discard).ok());
        }
    }

    #[inline]
    fn concurrency(&self) -> Concurrency<'_> {
        // SAFETY: it is the ancestry of work in the slot's pool.
        self.local.registry().allowed(unsafe { self.ancestry.concurrency() })
    }

    /// Whether this thread should take no further task: it has yielded, or is one too many.
    #[inline]
    pub(crate) fn has_had_enough(&self) -> bool {
        match self.role {
            ThiefRole::Worker(permit) => {
                self.concurrency().is_exceeded(self.local.registry().num_threads(), permit)
            }
            role => role == ThiefRole::Yielder,
        }
    }

    /// The slot that has this thread's tasks.
    pub(crate) fn root(&self) -> &'a Slot {
        self.local.slot().root()
    }

    /// The task with which this thread has entered a scope. It may be called once, and only in a
    /// scope.
    pub(crate) fn take_stolen_task(&mut self) -> StolenTask<'a> {
        self.stolen_task.take().expect("a thread enters a scope with a task")
    }

    pub(crate) fn is_worker(&self) -> bool {
        matches!(self.role, ThiefRole::Worker(_))
    }

    /// Whether this thread waits for an ancestor of the work, and so has nothing better to do.
    pub(crate) fn is_waiter(&self) -> bool {
        self.role == ThiefRole::Waiter
    }

    /// Looks for a reason to leave, and if there is one, asks `let_go`, which may change the
    /// reason. Returns whether the thread must now end its participation.
    #[cold]
    pub(crate) fn is_preempted(
        &self,
        policy: PreemptPolicy,
        let_go: impl FnOnce(&mut Preemption) -> bool,
    ) -> bool {
        let registry = self.local.registry();
        let priority = self.ancestry.context.priority();
        let root = self.root();
        if !self.is_worker() {
            return false;
        }
        let reason =
            preempt::reason_to_leave(root, self.source.slot, self.concurrency(), priority, policy);
        let Some(mut preemption) = reason else { return false };
        if let_go(&mut preemption) {
            self.preemption.set(Some(preemption));
        } else {
            preemption.settle(registry);
        }
        self.preemption.get().is_some()
    }

    fn end(mut self, keeps_index: bool) -> Option<Preemption> {
        if let Some(span) = self.span.take() {
            discard(span);
        }
        if !keeps_index {
            self.local.release_index();
        }
        // A worker that got no rank has been idle all along.
        if self.is_worker() || self.role == ThiefRole::Member && self.has_begun {
            // SAFETY: the reference stays within this call. A forked child has none.
            let worker = unsafe { WorkerThread::current() }?;
            wake::end_work(self.local.registry(), worker.state);
            race_point();
            if let ThiefRole::Worker(permit) = self.role {
                worker.extra_in.set(std::ptr::null());
                self.concurrency().leave(permit);
            }
        }
        self.preemption.get()
    }
}
