//! Broadcasts: a job for each desk, which only its holder may run.
//!
//! A worker comes for its own desk's mail. If it has no thread, its desk is *unattended*, and any
//! thread that works for the pool may stand in.
//!
//! Mail is *urgent* if its poster is doing some pool's work, which a worker may be waiting for, as
//! the members of a team do. For urgent mail, a desk is also unattended once its worker is *away*
//! in other work, and a holder runs it while it waits, since nobody else can: see `bell`.
//!
//! Loom cannot see what the fences here order, since the mail is in crossbeam's queues.

use std::iter;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

use super::desk::{Desk, Desks};
use super::lease::{Lease, leases};
use super::queues::{self, settled};
use super::{at_desk, bell, enter};
use crate::scheduler::context::{self, Home};
use crate::scheduler::latch::CallId;
use crate::scheduler::registry::Registry;
use crate::scheduler::slot::Slot;
use crate::scheduler::task_queue::Task;

impl Registry {
    /// Gives each desk the job that `make` makes for it, which must run no user code.
    ///
    /// # Safety
    ///
    /// What the jobs borrow must stay alive until they have run.
    pub(super) unsafe fn post(&self, make: impl Fn() -> Task) {
        let desks = self.desks();
        let is_urgent = enter::is_in_a_pool();
        if !self.config.is_fixed {
            _ = self.start_all();
        }
        {
            let _in_order = desks.posting.lock().unwrap_or_else(PoisonError::into_inner);
            // A worker that leaves takes this lock too, and then looks for mail.
            let roster = self.roster();
            desks.letters.fetch_add(desks.desks.len(), Relaxed);
            for (index, desk) in desks.desks.iter().enumerate() {
                if desk.mail.is_empty() {
                    desk.is_urgent.store(false, Relaxed);
                    desk.is_unattended.store(false, Relaxed);
                }
                desk.is_urgent.fetch_or(is_urgent, Relaxed);
                desk.is_unattended.fetch_or(roster.is_gone(index), Relaxed);
                desk.mail.push(make());
            }
            // Pairs with the fence in `go_away`.
            fence(SeqCst);
            for (index, desk) in desks.desks.iter().enumerate() {
                desk.is_unattended.fetch_or(is_urgent && roster.is_away(index), Relaxed);
            }
        }
        self.rouse_all();
        if is_urgent {
            desks.desks.iter().for_each(|desk| desk.bell.ring());
        }
    }

    /// Has each desk call `job`, which must not unwind, and keeps the pool until then.
    pub(crate) fn spawn_broadcast(&self, job: impl Fn() + Send + Sync + 'static) {
        let job = std::sync::Arc::new(job);
        if (0..self.num_desks()).all(|_| self.try_hold()) {
            let make = || {
                let job = std::sync::Arc::clone(&job);
                Task::new(move |_| {
                    job();
                    drop(job);
                    enter::with_current_pool(Self::release);
                })
            };
            // SAFETY: the jobs borrow nothing.
            unsafe { self.post(make) };
            if !self.has_a_taker() {
                at_desk(self, || ());
            }
        }
    }

    /// Wakes every worker and every waiter, so that each looks for mail.
    pub(in crate::scheduler) fn rouse_all(&self) {
        // Pairs with the fences of threads that are going to sleep.
        fence(SeqCst);
        self.nudge_waiters();
        self.idle.wake_all(self);
        self.wake_for_freed_work();
    }

    /// Wakes every thread that sleeps in a slot. A `SeqCst` fence must separate this from the news.
    pub(super) fn nudge_waiters(&self) {
        self.slots_from(0).for_each(|slot| slot.sleeper.nudge());
    }
}

impl Home<'_> {
    /// Says that this worker begins work that keeps it from its own desk.
    #[inline]
    pub(in crate::scheduler) fn go_away(&self) {
        self.counters.is_away.store(true, Relaxed);
        // Pairs with the fence in `post`: either this sees the mail, or its poster sees the flag.
        fence(SeqCst);
        let own = self.registry.desks.get().and_then(|desks| desks.desks.get(self.index));
        if let Some(desk) = own.filter(|desk| desk.has_urgent_mail()) {
            desk.is_unattended.store(true, Relaxed);
            self.registry.rouse_all();
        }
    }

    #[inline]
    pub(in crate::scheduler) fn come_back(&self) {
        self.counters.is_away.store(false, Relaxed);
    }
}

impl Desk {
    #[inline]
    pub(super) fn has_urgent_mail(&self) -> bool {
        self.is_urgent.load(Relaxed) && !self.mail.is_empty()
    }
}

impl Desks {
    #[inline]
    pub(in crate::scheduler) fn has_mail(&self) -> bool {
        self.letters.load(Relaxed) > 0
    }

    /// Whether the worker `index` could hold its desk, and has mail there.
    pub(in crate::scheduler) fn summons(&self, index: usize) -> bool {
        self.has_mail_at(index) && self.desks[index].is_free()
    }

    fn has_mail_at(&self, index: usize) -> bool {
        self.has_mail() && self.desks.get(index).is_some_and(|desk| !desk.mail.is_empty())
    }

    /// Leaves the mail of the worker `index` to any thread, and returns whether there is some. The
    /// caller must have the roster's lock, and must then `rouse_all` if there is.
    pub(in crate::scheduler) fn abandon_mail(&self, index: usize) -> bool {
        let has_mail = self.has_mail_at(index);
        if has_mail {
            self.desks[index].is_unattended.store(true, Relaxed);
        }
        has_mail
    }

    /// The free desks whose mail any thread may run.
    pub(in crate::scheduler) fn unattended(&self) -> impl Iterator<Item = usize> {
        let count = if self.has_mail() { self.desks.len() } else { 0 };
        (0..count)
            .filter(|&index| self.desks[index].is_unattended.load(Relaxed) && self.summons(index))
    }

    /// Holds a desk for its mail: the one of the worker `own`, or else an unattended one.
    pub(super) fn hold_for_mail(&self, own: Option<usize>) -> Option<usize> {
        let own = own.filter(|&own| self.summons(own));
        own.into_iter().chain(self.unattended()).find(|&index| self.desks[index].try_hold())
    }
}

impl Lease<'_> {
    #[inline]
    pub(super) fn take_mail(&self) -> Option<Task> {
        let desks = self.registry.desks();
        let job = desks.has_mail().then(|| settled(|| self.desk().mail.steal()))??;
        desks.letters.fetch_sub(1, Relaxed);
        Some(job)
    }
}

/// Whether a desk that this thread holds has urgent mail.
#[inline]
pub(in crate::scheduler) fn has_own_mail() -> bool {
    // SAFETY: the references stay within this call.
    unsafe { leases() }.any(|lease| lease.desk().has_urgent_mail())
}

/// Runs a job of the mail that `has_own_mail` sees, if there is any.
#[cold]
pub(in crate::scheduler) fn serve_own_mail() {
    // SAFETY: the references stay within this call.
    let mut urgent = unsafe { leases() }.filter(|lease| lease.desk().has_urgent_mail());
    if let Some((lease, job)) = urgent.find_map(|lease| Some((lease, lease.take_mail()?))) {
        // SAFETY: it is of that pool's desks, and `detach_open` begins open work there.
        lease.resume(|| context::detach_open(lease.registry, || unsafe { queues::run(job) }));
    }
}

/// Runs the mail of the desk `index`, and then releases it.
///
/// # Safety
///
/// This thread must have just taken hold of that desk.
pub(super) unsafe fn stand_in(registry: &Registry, index: usize) {
    // SAFETY: passed on to the caller. The lease is a local.
    let lease = unsafe { Lease::new(registry, index) };
    // SAFETY: the jobs are of that pool's desks, and `detach_open` begins open work there.
    let serve = || iter::from_fn(|| lease.take_local()).for_each(|job| unsafe { queues::run(job) });
    lease.work(|| context::detach_open(registry, serve));
    drop(lease);
    registry.wake_for_freed_work();
}

/// Waits until a broadcast is `done`, and takes no desk but to stand in: each worker that can must
/// run its own mail. This thread must own `slot`.
pub(super) fn stand_in_until(slot: &Slot, call: CallId, done: &dyn Fn() -> bool) {
    let (registry, own) = (slot.registry(), context::worker_index_in(slot.registry()));
    while !done() {
        serve_own_mail();
        let hold = || registry.desks().hold_for_mail(own);
        if let Some(index) = bell::sleep_in(slot, call, done, hold) {
            // SAFETY: this thread has just taken the desk.
            unsafe { stand_in(registry, index) };
        }
    }
}
