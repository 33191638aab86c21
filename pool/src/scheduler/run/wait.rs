//! The one loop in which a thread waits for anything but work.
//!
//! A waiter is not a searcher in the sense of `idle`, and never sleeps on the EventCount: it may
//! not take most work, so it must not absorb a wake-up that is meant for anyone. It runs only:
//!
//! - what descends from the call that it waits for, whose publishers find it by their links;
//! - broadcasts, which nobody else can run for it;
//! - an urgent call that its pool has no other thread for: see `deadlock`.
//!
//! It lends its thread indices out meanwhile.

use std::ptr;
use std::time::Duration;

use tussah_sync::{Backoff, WaitSet};

use super::on_top::{run_in_new_slot, run_in_or_above};
use super::participant::{Found, Stolen, ThiefRole};
use super::thief::Thief;
use super::{detached, handed_over, permits, search};
use crate::context::Priority;
use crate::scheduler::base::unwind::AbortOnUnwind;
use crate::scheduler::pool::deadlock;
use crate::scheduler::pool::entry_queue::{Request, RequestKind};
use crate::scheduler::pool::indices::Loan;
use crate::scheduler::pool::lending::{self, lends_to};
use crate::scheduler::pool::local::Local;
use crate::scheduler::pool::registry::{Registry, Undo};
use crate::scheduler::queue::fork_deque::Effort;
use crate::scheduler::queue::injector::DetachedTask;
use crate::scheduler::queue::latch::CallId;
use crate::scheduler::sleep::spin;
use crate::scheduler::slot::call::Call;
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::thread_slot::Slot;
use crate::scheduler::threads::worker_thread::WorkerThread;
use crate::shim::atomic::Ordering::{Relaxed, SeqCst};
use crate::shim::atomic::{AtomicBool, fence};

/// What a thread parks on. Whoever ends its wait must wake it there.
#[derive(Clone, Copy)]
pub(crate) enum ParkOn<'a> {
    /// In the slot where it published `call`. Unless it `may_work` for that pool, it helps only
    /// with descendants that come back to the pool whose worker it is.
    Slot { local: Local<'a>, call: CallId, may_work: bool },
    /// On a set, for the task that has that call, or else for another thread of its present call.
    Set(&'a WaitSet, Option<&'a Call>),
}

/// Waits until `done`, for a `call` that this thread has published in `local`.
#[inline]
pub(crate) fn for_call(local: Local<'_>, call: CallId, may_work: bool, done: &dyn Fn() -> bool) {
    if !done() {
        Wait { park_on: ParkOn::Slot { local, call, may_work }, done, request: None }.run(None);
    }
}

/// As `WaitSet::wait_until`, for a thread that may be doing a pool's work.
#[inline]
pub(crate) fn wait_on(set: &WaitSet, backoff: &Backoff, done: &dyn Fn() -> bool) {
    if !done() {
        Wait { park_on: ParkOn::Set(set, None), done, request: None }.run(Some(backoff));
    }
}

pub(crate) struct Wait<'a> {
    pub(crate) park_on: ParkOn<'a>,
    pub(crate) done: &'a dyn Fn() -> bool,
    /// What this thread has put in a pool's entry queue.
    pub(crate) request: Option<(&'a Registry, &'a Request<'a>)>,
}

enum Help<'a> {
    Descendant(Found<'a>),
    Urgent(Found<'a>),
    Broadcast(&'a Registry, usize, DetachedTask),
}

impl<'a> Wait<'a> {
    /// Polls by `backoff` before each sleep, or else as the slot's pool does.
    #[inline(never)]
    pub(crate) fn run(&self, backoff: Option<&Backoff>) {
        let guard = AbortOnUnwind;
        let (mut backoff, is_handed_over) = match (backoff, self.park_on) {
            (None, ParkOn::Slot { local, may_work: true, .. }) => {
                (local.registry().spin().backoff(), false)
            }
            (None, ParkOn::Slot { local, .. }) => {
                (local.registry().spin().backoff_after_handing_over(self.is_cross_pool()), true)
            }
            (backoff, _) => (backoff.cloned().unwrap_or(Backoff::new(Duration::ZERO)), false),
        };
        let loans = lend_indices(match self.park_on {
            ParkOn::Slot { local, call, may_work: true } => Some((local.registry(), call)),
            // It needs a worker, which may be waiting for the index.
            _ => None,
        });
        while !(self.done)() {
            let help =
                if backoff.snooze() { self.find(Effort::Glance) } else { self.sleep(&mut backoff) };
            if let Some(help) = help {
                self.give(help);
                backoff.reset();
            }
        }
        drop(loans);
        if is_handed_over {
            spin::note_handed_back();
        }
        std::mem::forget(guard);
    }

    /// The pool of the wait, if the thread may work there and it is not the thread's own; and then
    /// its own pool, whose worker it is.
    fn pools(&self) -> [Option<&'a Registry>; 2] {
        // SAFETY: a wait does not leave the function that makes it.
        let (worker, current) = unsafe { (WorkerThread::current(), Local::current()) };
        let own_pool = worker.map(|worker| Registry::of(worker.slot));
        let local = match self.park_on {
            ParkOn::Slot { local, may_work, .. } => may_work.then_some(local),
            ParkOn::Set(..) => current,
        };
        let in_other_pool = local.filter(|local| !own_pool.is_some_and(|pool| local.is_in(pool)));
        [in_other_pool.map(Local::registry), own_pool]
    }

    /// Whether this thread is a worker that waits for another pool, here or further down its stack.
    fn is_cross_pool(&self) -> bool {
        // SAFETY: the reference stays within this call.
        unsafe { WorkerThread::current() }.is_some_and(|worker| {
            let is_other = |(pool, _): (&Registry, _)| !ptr::eq(pool, Registry::of(worker.slot));
            worker.cross_pool_calls.get() > 0 || self.request.is_some_and(is_other)
        })
    }

    #[inline(never)]
    fn find(&self, effort: Effort) -> Option<Help<'a>> {
        let pools @ [_, own_pool] = self.pools();
        let broadcast = |pool: &'a Registry| {
            let (index, task) = detached::take_broadcast(pool)?;
            Some(Help::Broadcast(pool, index, task))
        };
        (pools.into_iter().flatten().find_map(broadcast))
            .or_else(|| self.find_descendant(pools, effort).map(Help::Descendant))
            .or_else(|| self.find_urgent(own_pool?).map(Help::Urgent))
    }

    /// Takes work in the thread's `pools` that descends from the call that it waits for.
    fn find_descendant(
        &self,
        pools: [Option<&'a Registry>; 2],
        effort: Effort,
    ) -> Option<Found<'a>> {
        let [_, own_pool] = pools;
        let ParkOn::Slot { local, call, .. } = self.park_on else { return None };
        let thief = Thief::waiter(local.slot(), call);
        let entry = own_pool.map(|pool| &pool.entry).filter(|entry| entry.has_nested_jobs());
        let arrivals = entry.and_then(|entry| Some(entry.queued_jobs(Priority::Background)?.1));
        let comes_back = |request: &Request<'_>| match request.kind {
            _ if !arrivals.is_some_and(|it| request.came_before(it)) => false,
            // SAFETY: the request's call waits for it.
            RequestKind::Worker { slot, .. } => unsafe { slot.ancestry.get().descends_from(call) },
            _ => false,
        };
        let own_pool = own_pool.filter(|_| arrivals.is_some());
        // A glance might give up on older work, and leave this thread to take a newer call.
        let effort = if own_pool.is_some() { Effort::Thorough } else { effort };
        let find = |pool: &'a Registry| match search::find(thief, || victims(pool, local), effort)?
        {
            Stolen::Work(found) => Some(found),
            Stolen::Detached(..) => unreachable!("a detached task descends from nothing"),
        };
        (pools.into_iter().flatten().find_map(find))
            .or_else(|| handed_over::take_call(own_pool?, ThiefRole::Waiter, comes_back))
    }

    /// Takes an urgent call for which this worker's `own_pool` has no other thread.
    fn find_urgent(&self, own_pool: &'a Registry) -> Option<Found<'a>> {
        if !own_pool.entry.has_urgent_jobs() {
            return None;
        }
        // The thread on the cycle may be a caller, for which this one waits.
        let is_on_cycle = self.is_cross_pool() || own_pool.has_a_caller();
        if !is_on_cycle {
            return None;
        }
        let has_no_thread = |request: &Request<'_>| {
            let has_spare = request.has_spare.load(Relaxed) && !own_pool.worker_set.is_refused();
            request.is_urgent.load(Relaxed)
                && !has_spare
                && own_pool.capacity().counts().free() == 0
        };
        handed_over::take_call(own_pool, ThiefRole::Waiter, has_no_thread)
    }

    /// Sleeps, unless a last look finds a reason not to. May return `None` for no reason.
    #[inline(never)]
    fn sleep(&self, backoff: &mut Backoff) -> Option<Help<'a>> {
        backoff.reset();
        if let Some((registry, request)) = self.request {
            deadlock::break_cycle(registry, request);
        }
        // SAFETY: the reference stays within this call.
        let worker = unsafe { WorkerThread::current() };
        let buried_in = worker.and_then(|worker| {
            let own_pool = Registry::of(worker.slot);
            let is_for_one =
                matches!(self.park_on, ParkOn::Slot { local, .. } if !local.is_in(own_pool));
            (worker.cross_pool_calls.get() > usize::from(is_for_one)).then_some(own_pool)
        });
        let look = || {
            if (self.done)() {
                return Some(None);
            }
            if let Some(help) = self.find(Effort::Thorough) {
                return Some(Some(help));
            }
            if let Some(own_pool) = buried_in {
                deadlock::bury_calls(own_pool, matches!(self.park_on, ParkOn::Set(..)));
            }
            None
        };
        let _blocked = lending::block(&|pool| match self.park_on {
            ParkOn::Slot { local, may_work, .. } => may_work && local.is_in(pool),
            ParkOn::Set(set, _) => pool.indices.get().is_some_and(|it| ptr::eq(set, &it.waiters)),
        });
        if let Some(own_pool) = buried_in {
            // The sleep's fence follows.
            own_pool.buried_waiters.fetch_add(1, Relaxed);
        }
        let help = self.sleep_unless(look, worker.map(|worker| worker.slot.root()));
        if let Some(own_pool) = buried_in {
            own_pool.buried_waiters.fetch_sub(1, Relaxed);
        }
        help
    }

    /// Sleeps unless `look` returns `Some`, in which case this returns any help that it has found.
    /// A worker leaves a way to wake it in its `own_slot`.
    fn sleep_unless(
        &self,
        look: impl FnOnce() -> Option<Option<Help<'a>>>,
        own_slot: Option<&Slot>,
    ) -> Option<Help<'a>> {
        match self.park_on {
            ParkOn::Slot { local, call, .. } => {
                let pools = self.pools().into_iter().flatten();
                let sleeper = &local.slot().sleeper;
                for pool in pools.clone() {
                    // The fence in `sleep_unless` follows, and so publishers there walk their
                    // links.
                    pool.sleeping_waiters.fetch_add(1, Relaxed);
                }
                let awaited = permits::call_of(local).call;
                let around = |park: &dyn Fn()| permits::as_waiter_for(awaited, local, park);
                let sleep = || sleeper.sleep_unless(call, look, around);
                let help = match own_slot.filter(|own_slot| !local.is_in(Registry::of(own_slot))) {
                    Some(own_slot) => own_slot.sleeper.forward_to(&|| sleeper.wake(call), sleep),
                    None => sleep(),
                };
                for pool in pools {
                    pool.sleeping_waiters.fetch_sub(1, Relaxed);
                }
                help.flatten()
            }
            ParkOn::Set(set, task) => {
                // `Relaxed`: the set's fences order it.
                let has_news = AtomicBool::new(false);
                let is_over = || has_news.load(Relaxed) || (self.done)();
                let park = || set.wait_until(Backoff::new(Duration::ZERO), is_over);
                // SAFETY: the slot stays within the closure.
                let wait = || match task.zip(unsafe { Local::current() }) {
                    Some((awaited, local)) => permits::as_waiter_for(awaited, local, park),
                    None => permits::as_waiter(park),
                };
                let sleep = || {
                    // Pairs with the fence in `announce_queued`. Loom cannot see it, since two
                    // whole pools are too large to model.
                    fence(SeqCst);
                    if let Some(help) = look() {
                        return help;
                    }
                    wait();
                    None
                };
                let Some(own_slot) = own_slot else { return sleep() };
                let wake = || {
                    has_news.store(true, Relaxed);
                    set.notify_all();
                };
                own_slot.sleeper.forward_to(&wake, sleep)
            }
        }
    }

    fn give(&self, help: Help<'_>) {
        match (help, self.park_on) {
            (Help::Descendant(found), ParkOn::Slot { local, .. }) => run_in_or_above(local, found),
            (Help::Descendant(found) | Help::Urgent(found), _) => {
                let _covered = deadlock::cover(Registry::of(found.source.slot));
                run_in_new_slot(found)
            }
            (Help::Broadcast(registry, index, task), _) => {
                let _covered = deadlock::cover(registry);
                detached::run_task_on_top(registry, Some(index), task)
            }
        }
    }
}

/// The slots in which a waiter may find descendants, in the `pool` of `local` or in its own pool.
/// Its own forks and regions are older than its call, but work that it has helped with may have
/// left tasks in its root.
fn victims<'a>(pool: &'a Registry, local: Local<'_>) -> impl Iterator<Item = &'a Slot> + use<'a> {
    // SAFETY: only the number is kept.
    let own_slot = || unsafe { WorkerThread::current() }.map(|worker| worker.slot);
    let own = local.is_in(pool).then(|| local.slot()).or_else(own_slot).map(|it| it.root().number);
    let most = move |root: &Slot| if own == Some(root.number) { 1 } else { usize::MAX };
    pool.slots.roots_from(own.unwrap_or(0)).flat_map(move |root| root.and_inner().take(most(root)))
}

/// Lends this thread's indices out: that of the pool of an `awaited` call as `lending` says, and
/// any other to anyone, until the result is dropped. That must not leave the calling function.
#[inline]
pub(crate) fn lend_indices<'a>(awaited: Option<(&Registry, CallId)>) -> Vec<impl Drop + use<'a>> {
    let lend = |(local, index): (Local<'a>, usize)| {
        let call = awaited.filter(|(registry, _)| local.is_in(registry)).map(|(_, call)| call);
        local.lend_index(index, call.map_or(Loan::ToAnyone, Loan::ToDescendants));
        Undo(local.registry(), move || recall_index(local, index))
    };
    // SAFETY: the caller does not let the result leave.
    unsafe { Local::current() }.map_or(Vec::new(), |local| local.indices().map(lend).collect())
}

/// Waits to have the `index` back that this thread has lent from `local`.
#[cold]
fn recall_index(local: Local<'_>, index: usize) {
    let registry = local.registry();
    let lends = |top| lends_to(top, local);
    for_index(registry, false, &|takes| registry.indices().recall(index, lends, takes));
    local.set_index(index);
}

/// Waits until this thread has an index of `registry`. `offer` says whether it can have one, and is
/// told whether to take it. Unless `any` will do, a stranger may hold the one that it needs.
pub(crate) fn for_index(registry: &Registry, any: bool, offer: &dyn Fn(bool) -> bool) {
    if !offer(true) {
        // Work beneath this thread's may be the reason for a loan, so it stays listed for the take.
        let _blocked = lending::block(&|pool| any && ptr::eq(pool, registry));
        while !offer(true) {
            wait_on(&registry.indices().waiters, &registry.spin().backoff(), &|| offer(false));
        }
    }
}
