//! A closure that stays on its owner's stack while another thread may run it.

use std::cell::UnsafeCell;
use std::mem::{ManuallyDrop, MaybeUninit};

use super::latch::Latch;
use super::slot::Slot;
use super::unwind::{Payload, catch};
use super::wait::{self, Help};

/// The part of a job that a thief sees.
pub(super) struct Job {
    /// Runs the `StackJob` that this is the head of, and stores its outcome.
    pub(super) run: unsafe fn(*const Job),
    pub(super) latch: Latch,
}

/// The closure is told whether it has been stolen.
#[repr(C)]
pub(crate) struct StackJob<F, R> {
    head: Job,
    closure: UnsafeCell<ManuallyDrop<F>>,
    outcome: UnsafeCell<MaybeUninit<Result<R, Payload>>>,
}

impl<F: FnOnce(bool) -> R + Send, R: Send> StackJob<F, R> {
    #[inline]
    pub(crate) fn new(closure: F) -> Self {
        Self {
            head: Job { run: Self::run_stolen, latch: Latch::default() },
            closure: UnsafeCell::new(ManuallyDrop::new(closure)),
            outcome: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    /// Publishes the job, and returns its place among the slot's forks.
    ///
    /// # Safety
    ///
    /// This thread must own `slot`. It must call `reclaim` for the job exactly once, after doing so
    /// for every later fork, and must not move or drop the job before that returns. `Slot::withdraw`,
    /// and then `await_thief` if that fails, can take the place of `reclaim`.
    #[inline]
    pub(crate) unsafe fn fork(&self, slot: &Slot) -> usize {
        // SAFETY: the caller owns the slot. The pointer is derived from the whole job, which stays
        // in place until `reclaim` has popped it or seen its latch set.
        unsafe { slot.push_fork((&raw const *self).cast()) }
    }

    /// As `fork`, as deferred work that is `due` at that reading of the clock. The slot must have no
    /// open fork.
    ///
    /// # Safety
    ///
    /// As for `fork`.
    #[inline]
    pub(crate) unsafe fn fork_deferred(&self, slot: &Slot, due: u64) -> usize {
        // SAFETY: as in `fork`.
        unsafe { slot.push_deferred_fork((&raw const *self).cast(), due) }
    }

    /// Returns the job's result: by running it here, or by waiting for its thief.
    ///
    /// # Safety
    ///
    /// As for `fork`, which returned `place`.
    #[inline]
    pub(crate) unsafe fn reclaim(&self, slot: &Slot, place: usize, help: Help) -> R {
        // SAFETY: the caller owns the slot, and this is its newest fork.
        if unsafe { slot.forks.pop(place) } {
            // SAFETY: the pop won, so no thief has the closure or can get it.
            unsafe { self.take_closure()(false) }
        } else {
            // SAFETY: a thief has the job.
            unsafe { self.await_thief(slot, help) }
        }
    }

    /// Has another thread run the job, and returns its result.
    ///
    /// # Safety
    ///
    /// This thread must own `slot`.
    pub(super) unsafe fn hand_over(self, slot: &Slot) -> R {
        // SAFETY: the wait and the pop below do what `reclaim` does for a stolen job.
        let place = unsafe { self.fork(slot) };
        // SAFETY: nobody pops the job meanwhile, so only a thief can finish it.
        let outcome = catch(|| unsafe { self.await_thief(slot, Help::AtHomeOnly) });
        // SAFETY: the caller owns the slot, and this is its only fork.
        let unstolen = unsafe { slot.forks.pop(place) };
        debug_assert!(!unstolen);
        outcome.unwrap_or_else(|payload| std::panic::resume_unwind(payload))
    }

    /// # Safety
    ///
    /// This thread must own `slot`, and may call this once, for a job that is left to a thief.
    #[cold]
    #[inline(never)]
    pub(crate) unsafe fn await_thief(&self, slot: &Slot, help: Help) -> R {
        wait::for_latch(slot, &self.head.latch, help);
        // SAFETY: the thief wrote the outcome before it set the latch, and it is read only here.
        let outcome = unsafe { (*self.outcome.get()).assume_init_read() };
        outcome.unwrap_or_else(|payload| std::panic::resume_unwind(payload))
    }

    /// # Safety
    ///
    /// Only the thread that took the job from the forks may call this, and only once.
    #[inline]
    unsafe fn take_closure(&self) -> F {
        // SAFETY: the caller has the job to itself, and the closure is still there.
        unsafe { ManuallyDrop::take(&mut *self.closure.get()) }
    }

    /// # Safety
    ///
    /// `head` must be a stolen job of this type, run once, by its thief.
    unsafe fn run_stolen(head: *const Job) {
        // SAFETY: `repr(C)` puts the head first, and the owner keeps the job until its latch is
        // set, which happens after this returns.
        let job = unsafe { &*head.cast::<Self>() };
        // SAFETY: this thread is the job's one thief.
        let closure = unsafe { job.take_closure() };
        let outcome = catch(|| closure(true));
        // SAFETY: the owner does not look at the outcome before the latch is set.
        unsafe { (*job.outcome.get()).write(outcome) };
    }
}
