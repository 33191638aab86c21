//! How a call gets into a pool: on its own thread, at once or when its turn comes, or by handing
//! over to a worker.

use std::cell::Cell;
use std::ptr;

use super::inherit::CallersSpan;
use super::wait::{self, ParkOn, Wait};
use crate::context::ContextRef;
use crate::scheduler::pool::deadlock;
use crate::scheduler::pool::entry_queue::{Request, RequestKind};
use crate::scheduler::pool::local::{self, Local, SlotGuard};
use crate::scheduler::pool::registry::{Registry, Restriction};
use crate::scheduler::pool::wake;
use crate::scheduler::queue::job::{Job, StackJob};
use crate::scheduler::queue::latch::CallId;
use crate::scheduler::sleep::capacity::Demand;
use crate::scheduler::slot::call::Owner;
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::threads::worker_thread::WorkerThread;
use crate::shim::atomic::Ordering::{Relaxed, SeqCst};
use crate::shim::atomic::{AtomicBool, AtomicU64, fence};

/// Calls `body` inside `registry`, with the current slot of the thread that it runs on. That is
/// this thread, unless the pool or the call `hands_over`. `body` is told whether that happened.
#[inline]
pub(crate) fn enter<R: Send>(
    registry: &Registry,
    hands_over: bool,
    body: impl FnOnce(Local<'_>, bool) -> R + Send,
) -> R {
    let mut span = CallersSpan::default();
    // SAFETY: it is a local of this call.
    unsafe { span.carry() };
    Entry::new(registry, hands_over).run(body)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Works,
    NeedsTurn,
    HandsOver,
}

/// A call that has come to a pool, and the slot that its thread has there.
pub(crate) struct Entry<'a> {
    local: Local<'a>,
    /// Whether the slot was taken for this call, rather than owned already.
    took_slot: bool,
    /// Whether this thread is a worker of another pool.
    is_cross_pool: bool,
    access: Cell<Access>,
}

impl<'a> Entry<'a> {
    /// For a call that descends from whatever this thread is running. The entry may share the
    /// current slot, so it must not leave the calling function.
    #[inline]
    pub(crate) fn new(registry: &'a Registry, hands_over: bool) -> Self {
        // SAFETY: it is kept only if it is a slot of `registry`, and only for the calling function.
        match unsafe { Local::current() } {
            Some(local) if local.is_in(registry) => Self {
                local,
                took_slot: false,
                is_cross_pool: false,
                access: Cell::new(Access::Works),
            },
            _ => Self::in_new_slot(registry, hands_over, false),
        }
    }

    #[inline]
    pub(super) fn in_new_slot(registry: &'a Registry, hands_over: bool, is_detached: bool) -> Self {
        let (owner, access) = if local::worker_index(registry).is_some() {
            (Owner::Worker, Access::Works)
        // SAFETY: the slot is not kept. This thread has come for a task that it waits for.
        } else if unsafe { Local::current() }.is_some_and(|local| local.is_in(registry)) {
            (Owner::Caller, Access::Works)
        } else if (hands_over || registry.is_restricted(Restriction::ToWorkers))
            && registry.has_a_worker()
        {
            (Owner::Waiting, Access::HandsOver)
        } else if registry.limits_callers() && !local::is_within(registry) {
            (Owner::Caller, Access::NeedsTurn)
        } else {
            (Owner::Caller, Access::Works)
        };
        let local = SlotGuard::take(registry).keep();
        local.begin_call(owner, is_detached);
        let is_cross_pool = owner != Owner::Worker && count_cross_pool_call(1);
        Self { local, took_slot: true, is_cross_pool, access: Cell::new(access) }
    }

    #[inline]
    pub(crate) fn local(&self) -> Local<'_> {
        self.local
    }

    /// Whether this thread may run the pool's work now, which it may if its turn has come.
    #[inline]
    pub(crate) fn may_work(&self) -> bool {
        let registry = self.local.registry();
        if self.access.get() == Access::NeedsTurn
            && registry.capacity().try_admit(registry.num_threads(), true)
        {
            self.note_turn();
        }
        self.access.get() == Access::Works
    }

    pub(crate) fn hands_over(&self) -> bool {
        self.access.get() == Access::HandsOver
    }

    /// Notes that the call is a scope, and returns whether its body is outside the pool.
    pub(crate) fn begin_scope(&self) -> bool {
        let root = self.local.slot().root();
        let is_outside = self.took_slot && !root.is_a_workers();
        if is_outside {
            root.call.set_external_scope(true);
        }
        is_outside
    }

    /// Whether another pool's work waits for the call.
    pub(crate) fn is_nested(&self) -> bool {
        !self.local.slot().call.outer().is_null()
    }

    #[inline]
    fn note_turn(&self) {
        self.access.set(Access::Works);
        self.local.private().is_counted.set(true);
    }

    /// As `enter`, but it does not look for a new span.
    #[inline]
    pub(crate) fn run<R: Send>(&self, body: impl FnOnce(Local<'_>, bool) -> R + Send) -> R {
        if self.may_work() || self.wait_for_turn(CallId::of(self), &|| false) {
            self.local.work(|local| body(local, false))
        } else {
            self.hand_over_closure(body)
        }
    }

    #[cold]
    fn hand_over_closure<R: Send>(&self, body: impl FnOnce(Local<'_>, bool) -> R + Send) -> R {
        // SAFETY: the slot stays within the closure.
        let job =
            StackJob::new(|_| body(unsafe { Local::current() }.expect("a thief has a slot"), true));
        // SAFETY: the job is a local. As nothing cancels the wait, its latch is set after that.
        unsafe {
            self.hand_over(job.as_job(), CallId::of(job.latch()), &|| false);
            job.take_result()
        }
    }

    /// Waits on `call` until this thread may work, and returns `true`; or until `done`. If the call
    /// hands over, this returns `false` at once.
    #[cold]
    pub(crate) fn wait_for_turn(&self, call: CallId, done: &dyn Fn() -> bool) -> bool {
        let sleeper = &self.local.slot().sleeper;
        self.queue_for_turn(self.park_on(call), &|| sleeper.wake(call), done)
    }

    fn park_on(&self, call: CallId) -> ParkOn<'_> {
        ParkOn::Slot { local: self.local, call, may_work: false }
    }

    /// As `wait_for_turn`, but this thread parks on `park_on`. `wake` must wake it there, and is
    /// called after a `SeqCst` fence.
    pub(super) fn queue_for_turn(
        &self,
        park_on: ParkOn<'_>,
        wake: &(dyn Fn() + Sync),
        done: &dyn Fn() -> bool,
    ) -> bool {
        if self.access.get() == Access::NeedsTurn {
            let registry = self.local.registry();
            // `Relaxed`: the lock orders it.
            let has_turn = AtomicBool::new(false);
            let grant = || {
                has_turn.store(true, Relaxed);
                // Pairs with the fence of the waiter's last look.
                fence(SeqCst);
                wake();
            };
            let request = request(
                registry,
                RequestKind::Turn { grant: &grant, timestamp: self.local.slot().call.began() },
            );
            let mut requests = registry.entry.lock();
            // For a later caller, any free permit is that of a worker which may be about to take
            // older work.
            let is_first = !registry.capacity().counts().has_waiting();
            // SAFETY: it is taken back below unless it has been granted, and nothing unwinds.
            unsafe { requests.push(&request) };
            registry.capacity().set_waiting(true);
            if is_first {
                wake::admit_caller(registry, &mut requests);
            }
            drop(requests);
            self.local.private().request.set(ptr::from_ref(&request).cast());
            let done = &|| has_turn.load(Relaxed) || done();
            Wait { park_on, done, request: Some((registry, &request)) }.run(None);
            self.local.private().request.set(ptr::null());
            let mut requests = registry.entry.lock();
            if has_turn.load(Relaxed) {
                self.note_turn();
            } else {
                requests.cancel(&request);
                wake::admit_caller(registry, &mut requests);
            }
        }
        self.access.get() == Access::Works
    }

    /// Has a worker run `job`, and waits on `call` until the job has run; or until `done`, if no
    /// worker has begun it.
    ///
    /// # Safety
    ///
    /// The job must be valid during the call, and must not have been run.
    pub(crate) unsafe fn hand_over(&self, job: *const Job, call: CallId, done: &dyn Fn() -> bool) {
        let wait =
            &mut |has_run: &dyn Fn() -> bool| wait::for_call(self.local, call, false, has_run);
        // SAFETY: passed on to the caller.
        unsafe { self.hand_over_with(job, call, done, wait) };
    }

    /// As `hand_over`, but if `done` comes when the job has begun, it calls `wait` until the job
    /// has run. `wait` is given a test for that, and must not unwind.
    ///
    /// # Safety
    ///
    /// As for `hand_over`.
    pub(crate) unsafe fn hand_over_with(
        &self,
        job: *const Job,
        call: CallId,
        done: &dyn Fn() -> bool,
        wait: &mut dyn FnMut(&dyn Fn() -> bool),
    ) {
        let registry = self.local.registry();
        let slot = self.local.slot();
        let seq = slot.root().tasks.next_seq();
        let request = request(registry, RequestKind::Worker { slot, call, job, seq });
        // SAFETY: below, it is taken back or its job is seen to have run, and nothing unwinds.
        unsafe { registry.entry.lock().push(&request) };
        wake::announce_queued(registry, || Demand::Task);
        // SAFETY: this thread has made the call, and is still in it.
        unsafe { wake::tell_ancestors(registry, slot.ancestry.get()) };
        deadlock::tell_buried(registry, &request);
        // SAFETY: the job is valid.
        let has_run = || unsafe { &(*job).latch }.is_set();
        Wait {
            park_on: self.park_on(call),
            done: &|| has_run() || done(),
            request: Some((registry, &request)),
        }
        .run(None);
        if !has_run() && !registry.entry.lock().cancel(&request) {
            while !has_run() {
                wait(&has_run);
            }
        }
        if request.has_spare.load(Relaxed) {
            registry.workers().remove_spare();
        }
    }
}

impl Drop for Entry<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.took_slot {
            if self.is_cross_pool {
                count_cross_pool_call(-1);
            }
            // SAFETY: every copy borrows the entry.
            unsafe { self.local.give_up() };
        }
    }
}

/// Keeps a worker's count of its calls into other pools. Returns whether this thread is a worker.
#[inline]
fn count_cross_pool_call(step: isize) -> bool {
    // SAFETY: the reference stays within this call.
    let Some(worker) = (unsafe { WorkerThread::current() }) else { return false };
    let count = &worker.cross_pool_calls;
    count.set(count.get().wrapping_add_signed(step));
    true
}

pub(crate) fn request<'a>(registry: &Registry, kind: RequestKind<'a>) -> Request<'a> {
    Request {
        kind,
        priority: ContextRef::current().priority(),
        injected: registry.injector.now(),
        number: AtomicU64::new(0),
        is_urgent: AtomicBool::new(false),
        has_spare: AtomicBool::new(false),
        is_buried: AtomicBool::new(false),
        outer: local::current_call(),
    }
}
