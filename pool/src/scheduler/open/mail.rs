//! Broadcasts: a job for each desk, which only its holder may run.
//!
//! A worker comes for its own desk's mail. It may never do so if it has no thread, or if it is in a
//! call of ours that waits for the poster, as a team does. Its desk is then *unattended*, and any
//! thread that can hold it stands in. A holder that waits in isolation runs its mail too, since
//! nobody else can.

use std::sync::PoisonError;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

use super::desk::Desks;
use super::lease::{Lease, lease_in, leases};
use super::queues::{self, settled};
use super::{at_desk, enter};
use crate::scheduler::registry::Registry;
use crate::scheduler::task_queue::Task;

impl Registry {
    /// Gives each desk the job that `make` makes for it, which must run no user code.
    ///
    /// # Safety
    ///
    /// What the jobs borrow must stay alive until they have run.
    pub(super) unsafe fn post(&self, make: impl Fn() -> Task) {
        let desks = self.desks();
        // SAFETY: the reference stays within this call.
        let may_be_awaited = desks.is_mixed.load(Relaxed) && unsafe { lease_in(self) }.is_some();
        _ = self.start_all();
        {
            let _in_order = desks.posting.lock().unwrap_or_else(PoisonError::into_inner);
            // A worker that leaves takes this lock too, and then looks for mail.
            let roster = self.roster();
            desks.letters.fetch_add(desks.desks.len(), Relaxed);
            for (index, desk) in desks.desks.iter().enumerate() {
                if roster.may_not_come(index, may_be_awaited) {
                    desk.is_unattended.store(true, Relaxed);
                } else if desk.mail.is_empty() {
                    desk.is_unattended.store(false, Relaxed);
                }
                desk.mail.push(make());
            }
        }
        self.rouse_all();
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
    pub(super) fn rouse_all(&self) {
        // Pairs with the fences of threads that are going to sleep.
        fence(SeqCst);
        self.slots_from(0).for_each(|slot| slot.sleeper.nudge());
        self.idle.wake_all(self);
        self.wake_for_freed_work();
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

    pub(in crate::scheduler) fn has_mail_at(&self, index: usize) -> bool {
        self.has_mail() && self.desks.get(index).is_some_and(|desk| !desk.mail.is_empty())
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

/// Whether a desk that this thread is working at has mail.
#[inline]
pub(in crate::scheduler) fn has_own_mail() -> bool {
    // SAFETY: the reference stays within this call.
    unsafe { leases() }.next().is_some_and(|lease| !lease.desk().mail.is_empty())
}

/// Runs a job of the mail that `has_own_mail` has seen.
#[cold]
pub(in crate::scheduler) fn serve_own_mail() {
    // SAFETY: the reference stays within this call.
    if let Some((lease, job)) =
        unsafe { leases() }.next().and_then(|lease| Some((lease, lease.take_mail()?)))
    {
        // SAFETY: it is of that pool's desks.
        at_desk(lease.registry, || unsafe { queues::run(job) });
    }
}
