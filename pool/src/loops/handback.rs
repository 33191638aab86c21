//! What a worker leaves behind when it leaves a loop for other work: its unfinished items, and a
//! note of its seat.
//!
//! The owner answers for the items. When it has run out of its own, it takes what was handed back,
//! or else *closes* the loop to leavers, in one step. So no item is left without a thread. A seat
//! goes only to the thread that had it, so no more threads than seats ever work on the loop.

use std::ops::Range;
use std::sync::PoisonError;

use crate::shim::atomic::AtomicU8;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::{Mutex, MutexGuard};

const USED: u8 = 1;
const CLOSED: u8 = 2;

/// Spares a loop that nobody leaves the lock. `Relaxed`: the two sides meet in read-modify-writes
/// of it, and the lock orders the rest.
#[derive(Default)]
pub(super) struct State(AtomicU8);

/// Items that are claimed but not run, and under `Interleaved` the seat whose deals follow them.
pub(super) struct Rest {
    pub(super) claimed: Range<usize>,
    pub(super) seat: Option<usize>,
}

#[derive(Default)]
pub(super) struct Handback(Mutex<Left>);

#[derive(Default)]
struct Left {
    rests: Vec<Rest>,
    /// Visitors that may come back, each with its seat.
    seats: Vec<(usize, usize)>,
}

impl Handback {
    /// Takes a leaver's `rest`, and its name and `seat`, and calls `leave_ajar` before the loop can
    /// close. Returns `false` if it has closed: the thread must stay.
    pub(super) fn leave(
        &self,
        state: &State,
        rest: Option<Rest>,
        seat: (usize, usize),
        leave_ajar: impl FnOnce(),
    ) -> bool {
        let mut left = self.lock();
        let is_open = state.0.fetch_or(USED, Relaxed) & CLOSED == 0;
        if is_open {
            left.rests.extend(rest);
            left.seats.push(seat);
            leave_ajar();
        }
        is_open
    }

    /// The seat that `visitor` had when it left.
    #[inline]
    pub(super) fn take_seat(&self, state: &State, visitor: usize) -> Option<usize> {
        let mut left = self.lock_if_used(state)?;
        let at = left.seats.iter().position(|&(leaver, _)| leaver == visitor)?;
        Some(left.seats.swap_remove(at).1)
    }

    #[inline]
    pub(super) fn take_rest(&self, state: &State) -> Option<Rest> {
        self.lock_if_used(state)?.rests.pop()
    }

    /// Only the owner may call this.
    #[inline]
    pub(super) fn take_rest_or_close(&self, state: &State) -> Option<Rest> {
        state.0.compare_exchange(0, CLOSED, Relaxed, Relaxed).err()?;
        let mut left = self.lock();
        let rest = left.rests.pop();
        if rest.is_none() {
            state.0.fetch_or(CLOSED, Relaxed);
        }
        rest
    }

    /// Closes the loop, whatever is left. Returns whether its gate may be ajar. Only the owner may
    /// call this.
    #[inline]
    pub(super) fn close(&self, state: &State) -> bool {
        let was_used =
            state.0.load(Relaxed) != CLOSED && state.0.fetch_or(CLOSED, Relaxed) & USED != 0;
        if was_used {
            // A leaver that saw the loop open is done once the lock is free.
            drop(self.lock());
        }
        was_used
    }

    #[inline]
    fn lock_if_used(&self, state: &State) -> Option<MutexGuard<'_, Left>> {
        (state.0.load(Relaxed) & USED != 0).then(|| self.lock())
    }

    fn lock(&self) -> MutexGuard<'_, Left> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
