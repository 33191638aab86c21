//! The semaphore's one word, and the rules for who may enter.
//!
//! ```text
//!     62       61    60       46 45       31 30       16 15        0
//! +-------+--------+-----------+-----------+-----------+-----------+
//! | phase | writer | waiting   | passes    | waiting   | readers   |
//! |       |        | writers   |           | readers   |           |
//! +-------+--------+-----------+-----------+-----------+-----------+
//! ```
//!
//! A writer that leaves flips the phase, and gives a *pass* to each reader that is waiting: those
//! who began to wait in the other phase. A pass lets its holder by the waiting writers, and no
//! writer enters until all are used. So the phase cannot flip back on a reader, and one bit is
//! enough.

pub(super) const MAX_READERS: usize = (1 << 16) - 1;
pub(super) const MAX_WAITERS: usize = (1 << 15) - 1;

const WAITING_READERS_SHIFT: u32 = 16;
const PASSES_SHIFT: u32 = 31;
const WAITING_WRITERS_SHIFT: u32 = 46;

pub(super) const ONE_READER: u64 = 1;
const ONE_WAITING_READER: u64 = 1 << WAITING_READERS_SHIFT;
const ONE_PASS: u64 = 1 << PASSES_SHIFT;
const ONE_WAITING_WRITER: u64 = 1 << WAITING_WRITERS_SHIFT;
const WRITER: u64 = 1 << 61;
const PHASE: u64 = 1 << 62;

/// Invariant: a writer is inside only with no reader and no pass, and passes <= waiting readers.
#[derive(Clone, Copy)]
pub(super) struct State(pub(super) u64);

impl State {
    #[inline]
    pub(super) fn readers(self) -> usize {
        self.0 as usize & MAX_READERS
    }

    #[inline]
    pub(super) fn waiting_readers(self) -> usize {
        (self.0 >> WAITING_READERS_SHIFT) as usize & MAX_WAITERS
    }

    #[inline]
    fn passes(self) -> usize {
        (self.0 >> PASSES_SHIFT) as usize & MAX_WAITERS
    }

    #[inline]
    pub(super) fn waiting_writers(self) -> usize {
        (self.0 >> WAITING_WRITERS_SHIFT) as usize & MAX_WAITERS
    }

    #[inline]
    pub(super) fn has_writer(self) -> bool {
        self.0 & WRITER != 0
    }

    pub(super) fn phase(self) -> usize {
        usize::from(self.0 & PHASE != 0)
    }

    #[inline]
    pub(super) fn has_waiters(self) -> bool {
        self.waiting_readers() > 0 || self.waiting_writers() > 0
    }

    #[inline]
    pub(super) fn admit_new_reader(self, max_readers: usize) -> Option<Self> {
        let open = !self.has_writer() && self.waiting_writers() == 0;
        (open && self.readers() < max_readers).then_some(Self(self.0 + ONE_READER))
    }

    /// Admits a reader that began to wait in `phase`.
    pub(super) fn admit_waiting_reader(self, max_readers: usize, phase: usize) -> Option<Self> {
        let admitted = if phase == self.phase() {
            self.admit_new_reader(max_readers)?.0
        } else {
            (self.readers() < max_readers).then(|| self.0 + ONE_READER - ONE_PASS)?
        };
        Some(Self(admitted - ONE_WAITING_READER))
    }

    #[inline]
    pub(super) fn admit_new_writer(self) -> Option<Self> {
        let open = !self.has_writer() && self.readers() == 0 && self.passes() == 0;
        open.then_some(Self(self.0 | WRITER))
    }

    pub(super) fn admit_waiting_writer(self) -> Option<Self> {
        Some(Self(self.admit_new_writer()?.0 - ONE_WAITING_WRITER))
    }

    pub(super) fn add_waiting_reader(self) -> Option<Self> {
        (self.waiting_readers() < MAX_WAITERS).then_some(Self(self.0 + ONE_WAITING_READER))
    }

    pub(super) fn add_waiting_writer(self) -> Option<Self> {
        (self.waiting_writers() < MAX_WAITERS).then_some(Self(self.0 + ONE_WAITING_WRITER))
    }

    #[inline]
    pub(super) fn release_writer(self) -> Self {
        Self((self.0 ^ WRITER ^ PHASE) + self.waiting_readers() as u64 * ONE_PASS)
    }
}

#[cfg(test)]
mod tests {
    use std::iter::successors;

    use super::*;

    #[test]
    fn every_count_fills_up_without_touching_another() {
        let fill = |from, step: fn(State) -> Option<State>| {
            successors(Some(from), |&state| step(state)).last().unwrap()
        };
        let writing = State(0).admit_new_writer().unwrap();
        let crowded = fill(fill(writing, State::add_waiting_reader), State::add_waiting_writer);
        let passing = crowded.release_writer();
        let counts = |s: State| [s.readers(), s.waiting_readers(), s.passes(), s.waiting_writers()];
        assert_eq!(counts(passing), [0, MAX_WAITERS, MAX_WAITERS, MAX_WAITERS]);
        assert!(!passing.has_writer() && passing.admit_waiting_writer().is_none());

        let reading = fill(State(0), |state| state.admit_new_reader(MAX_READERS));
        assert_eq!(counts(reading), [MAX_READERS, 0, 0, 0]);
    }
}
