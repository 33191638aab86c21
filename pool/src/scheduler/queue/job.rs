//! A closure that stays on its owner's stack while another thread may run it.

use std::cell::UnsafeCell;
use std::mem::{ManuallyDrop, MaybeUninit};

use super::latch::Latch;
use crate::scheduler::base::unwind::{Payload, catch};

/// The part of a job that a thief sees.
pub(crate) struct Job {
    /// Runs the `StackJob` that this is the head of, and stores its outcome.
    pub(crate) run: unsafe fn(*const Job),
    pub(crate) latch: Latch,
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
            closure: UnsafeCell::new(move_by_words(closure)),
            outcome: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    /// A pointer to the head that is good for the whole job.
    #[inline]
    pub(crate) fn as_job(&self) -> *const Job {
        (&raw const *self).cast()
    }

    #[inline]
    pub(crate) fn latch(&self) -> &Latch {
        &self.head.latch
    }

    /// # Safety
    ///
    /// Only the thread that has taken the job, or taken it back, may call this, and only once.
    #[inline]
    pub(crate) unsafe fn take_closure(&self) -> F {
        // SAFETY: the caller has the job to itself, and the closure is still there.
        unsafe { ManuallyDrop::take(&mut *self.closure.get()) }
    }

    /// Returns the thief's result, or resumes its panic.
    ///
    /// # Safety
    ///
    /// The latch must have been seen set, and this may be called only once.
    #[inline]
    pub(crate) unsafe fn take_result(&self) -> R {
        // SAFETY: the thief wrote the outcome before it set the latch.
        let outcome = unsafe { (*self.outcome.get()).assume_init_read() };
        outcome.unwrap_or_else(|payload| std::panic::resume_unwind(payload))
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

/// Moves a closure one word at a time.
///
/// A closure of a few words comes in memory, where its maker has just stored each word. The
/// compiler would copy it with wider loads, which stall until the stores have reached the cache.
/// Two words come in registers. A closure of over a cache line is left to the compiler, which
/// bounds the size of the code.
#[inline(always)]
fn move_by_words<F>(closure: F) -> ManuallyDrop<F> {
    let closure = ManuallyDrop::new(closure);
    let words = size_of::<F>() / size_of::<usize>();
    if align_of::<F>() != size_of::<usize>() || !(3..=8).contains(&words) {
        return closure;
    }
    let mut moved = MaybeUninit::<ManuallyDrop<F>>::uninit();
    let from = (&raw const closure).cast::<MaybeUninit<usize>>();
    let to = moved.as_mut_ptr();
    for word in 0..words {
        // SAFETY: both are that many aligned words. `MaybeUninit` carries padding and provenance.
        unsafe { to.cast::<MaybeUninit<usize>>().add(word).write(from.add(word).read_volatile()) };
    }
    // SAFETY: it has all the bytes of `closure`, which is not dropped.
    unsafe { moved.assume_init() }
}
