//! A call's hold on a region: inviting other threads, and waiting until they have left.

use super::participant::Participant;
use super::wait;
use crate::scheduler::base::unwind::AbortOnUnwind;
use crate::scheduler::pool::local::Local;
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::wake;
use crate::scheduler::queue::latch::CallId;
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::region::{Body, Region, RegionKind};
use crate::scheduler::slot::thread_slot::{OpenWork, ScopeRef, Slot};
use crate::shim::atomic::Ordering::{Relaxed, SeqCst};
use crate::shim::atomic::fence;
use crate::shim::thread_cells;

thread_cells! {
    /// How many brief regions this thread has opened.
    static BRIEF_REGIONS: u16 = 0;
}

/// What the participants of a region work on.
pub(crate) trait RegionWork: Sync {
    const KIND: RegionKind;

    /// Does as much as this thread can get, and does not unwind. If it returns for lack of work,
    /// the invitation must have been retracted.
    fn work(&self, participant: &mut Participant<'_>);

    /// Whether its owner may well finish it in less time than it takes to join it.
    fn is_brief(&self) -> bool {
        false
    }
}

/// A region that a call has reserved. All threads that work for the call share it. Nothing that
/// invites may come before `set_body`.
pub(crate) struct OpenRegion<'a> {
    slot: &'a Slot,
    region: &'a Region,
    level: usize,
}

impl<'a> OpenRegion<'a> {
    /// Reserves the next region of a listed slot.
    ///
    /// # Safety
    ///
    /// This thread must drop the result itself, before any earlier one. It is the region's *owner*.
    #[inline]
    pub(crate) unsafe fn new(local: Local<'a>) -> Self {
        let (region, level) = local.slot().regions.reserve();
        // SAFETY: this thread is the region's owner.
        unsafe { wake::hide_idle_regions(local.slot(), region) };
        Self { slot: local.slot(), region, level }
    }

    pub(crate) fn registry(&self) -> &'a Registry {
        Registry::of(self.slot)
    }

    pub(crate) fn as_work(&self) -> OpenWork<'a> {
        OpenWork { slot: self.slot, region: Some(self.region) }
    }

    #[inline]
    pub(crate) fn as_scope(&self) -> ScopeRef {
        // SAFETY: the region is that slot's, and its tasks are queued only in its own pool.
        unsafe { ScopeRef::new(self.slot, self.region) }
    }

    pub(crate) fn call(&self) -> CallId {
        self.region.count.call()
    }

    /// Sets what invited threads will work on.
    ///
    /// # Safety
    ///
    /// Only the owner may call this, once. `body` must stay valid, and `self` alive, until the
    /// owner has seen the region closed for good.
    #[inline]
    pub(crate) unsafe fn set_body<W: RegionWork>(&self, body: &W) {
        /// # Safety
        ///
        /// The pointers must be to a `W` and to a participant that nothing else uses.
        unsafe fn work<W: RegionWork>(data: *const (), participant: *mut ()) {
            // SAFETY: passed on to the caller.
            unsafe { (*data.cast::<W>()).work(&mut *participant.cast()) }
        }

        let region = self.region;
        region.kind.store(W::KIND as u8, Relaxed);
        let forks_before = u32::try_from(self.slot.forks.next_position()).unwrap_or(u32::MAX);
        region.forks_before.store(forks_before, Relaxed);
        region.seq.store(self.slot.root().tasks.next_seq(), Relaxed);
        region.branch.set(self.slot.ancestry.get());
        region.due.clear();
        // Searchers watch this cache line, so counting on from it would wait for a cache miss.
        let next = || BRIEF_REGIONS.replace(BRIEF_REGIONS.get().wrapping_add(2)) + 1;
        region.brief_serial.store(if body.is_brief() { next() } else { 0 }, Relaxed);
        let body = Body { data: std::ptr::from_ref(body).cast(), work: work::<W> };
        // SAFETY: the last call to use this region saw it closed, and this one has not invited.
        unsafe { region.count.set_body(body) };
    }

    /// Says whether the owner lends its permit in the call to the region, as it cannot work there
    /// itself.
    pub(crate) fn set_lends(&self, lends: bool) {
        self.region.lends.store(lends, Relaxed);
    }

    /// Invites other threads, of which the region can use `wanted`.
    pub(crate) fn invite(&self, wanted: usize) {
        self.region.count.invite();
        self.announce(wanted);
    }

    /// Invites the workers that a team has `reserved`. No waiter may stand in for one.
    pub(crate) fn invite_members(&self, reserved: usize) {
        self.region.count.invite();
        self.registry().idle.wake(reserved, self.registry());
    }

    /// Makes sure that threads are invited for work that has just been queued.
    #[inline]
    pub(crate) fn invite_for_new_work(&self) {
        if self.region.count.invite_for_new_work() {
            self.announce(1);
        }
    }

    /// Makes the standing invitation deferred work, which is `due` at that timestamp.
    pub(crate) fn defer(&self, due: u64) {
        self.region.due.set(due);
        // Pairs with the fences of threads that are going to sleep. Loom cannot see it, since a
        // model has no clock, and so defers nothing.
        fence(SeqCst);
        // SAFETY: the region is open, so its call is unfinished.
        unsafe { wake::announce_deferred(self.as_work(), due) };
    }

    /// Invites `wanted` more threads now, to a region that may have been deferred.
    pub(crate) fn undefer(&self, wanted: usize) {
        self.region.due.clear();
        self.invite(wanted);
    }

    pub(crate) fn retract(&self) {
        self.region.count.retract();
    }

    /// Retracts the invitation unless `has_work`, and returns whether it stands.
    pub(crate) fn retract_unless(&self, has_work: impl FnOnce() -> bool) -> bool {
        let stands = self.region.count.retract_unless(has_work);
        if stands {
            self.announce(1);
        }
        stands
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.region.count.is_closed()
    }

    #[inline]
    pub(crate) fn is_inviting(&self) -> bool {
        self.region.count.is_inviting()
    }

    /// Waits until the region is closed, and returns `true`; or until it invites, and returns
    /// `false`. It is out of line, since a recursion has its caller's frame at each level.
    ///
    /// # Safety
    ///
    /// Only the owner may call this.
    #[inline(never)]
    pub(crate) unsafe fn wait_while_others_work(&self, may_work: bool) -> bool {
        // SAFETY: passed on to the caller. The last to leave wakes the owner, and so does an
        // invitation.
        unsafe { self.wait_until(may_work, &|| self.is_closed() || self.is_inviting()) };
        self.is_closed()
    }

    /// Waits until `done`. A participant must `wake_owner` when it makes that true, unless that
    /// closes the region.
    ///
    /// # Safety
    ///
    /// Only the owner may call this.
    #[inline]
    pub(crate) unsafe fn wait_until(&self, may_work: bool, done: &dyn Fn() -> bool) {
        // SAFETY: the region's owner owns the slot.
        wait::for_call(unsafe { Local::new(self.slot) }, self.call(), may_work, done);
    }

    /// Wakes those who could take tasks that have just been queued for this scope.
    #[inline(never)]
    pub(crate) fn announce_tasks(&self) {
        // Pairs with the fences of threads that are going to sleep.
        fence(SeqCst);
        self.announce(1);
    }

    pub(crate) fn wake_owner(&self) {
        // Pairs with the fence in `Sleeper::sleep_unless`.
        fence(SeqCst);
        self.slot.sleeper.wake(self.call());
    }

    /// Has searchers read the region, if it has been hidden.
    #[inline]
    pub(crate) fn show(&self) {
        self.slot.regions.show(self.level);
        self.slot.show();
    }

    fn announce(&self, wanted: usize) {
        self.slot.regions.show(self.level);
        self.slot.sleeper.wake(self.call());
        // SAFETY: the region is open, so its call is unfinished.
        unsafe { wake::announce(self.as_work(), self.as_work().ancestry(), wanted) };
    }
}

impl Drop for OpenRegion<'_> {
    #[inline]
    fn drop(&mut self) {
        if !self.is_closed() {
            // Only a panic in the scheduler leads here, with threads still using this stack.
            drop(AbortOnUnwind);
        }
        self.slot.regions.release();
    }
}
