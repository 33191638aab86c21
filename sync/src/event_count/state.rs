//! The EventCount's state word, and its transitions as pure functions.
//!
//! ```text
//!  63         50 49          36 35               14 13         0
//! +-------------+--------------+-------------------+------------+
//! | signals: 14 | prewaits: 14 | top's epoch: 22   | top: 14    |
//! +-------------+--------------+-------------------+------------+
//!                               \_____________ Link ___________/
//! ```
//!
//! Invariant, checked on every transition: `signals <= prewaits`.

const FIELD_BITS: u32 = 14;
const FIELD_MASK: u64 = (1 << FIELD_BITS) - 1;
const EPOCH_BITS: u32 = 22;
const LINK_BITS: u32 = FIELD_BITS + EPOCH_BITS;
const LINK_MASK: u64 = (1 << LINK_BITS) - 1;

/// The last epoch before it wraps to zero.
pub(super) const LAST_EPOCH: u32 = (1 << EPOCH_BITS) - 1;

/// The all-ones index marks the empty stack, so records are numbered below it.
pub(super) const MAX_RECORDS: usize = FIELD_MASK as usize;

/// A record's place in the stack of sleepers: its index, and its epoch when it was pushed.
///
/// The epoch tells one push of a record from the next. Without it, a notifier that read the top
/// and its link could pop with a stale link after the top had been woken and had slept again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Link(pub(super) u64);

impl Link {
    pub(super) const END: Self = Self(FIELD_MASK);

    pub(super) fn new(index: usize, epoch: u32) -> Self {
        debug_assert!(index < MAX_RECORDS);
        Self(u64::from(epoch & LAST_EPOCH) << FIELD_BITS | index as u64)
    }

    #[inline]
    pub(super) fn index(self) -> Option<usize> {
        let index = self.0 & FIELD_MASK;
        (index != FIELD_MASK).then_some(index as usize)
    }
}

/// The state word, unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct State {
    pub(super) top: Link,
    pub(super) prewaits: u64,
    pub(super) signals: u64,
}

impl State {
    pub(super) const QUIET: Self = Self { top: Link::END, prewaits: 0, signals: 0 };

    /// Adding this to the word is the prewait transition.
    pub(super) const ONE_PREWAIT: u64 = 1 << LINK_BITS;

    #[inline]
    pub(super) fn unpack(word: u64) -> Self {
        Self {
            top: Link(word & LINK_MASK),
            prewaits: word >> LINK_BITS & FIELD_MASK,
            signals: word >> (LINK_BITS + FIELD_BITS),
        }
    }

    pub(super) fn pack(self) -> u64 {
        debug_assert!(self.signals <= self.prewaits && self.prewaits <= FIELD_MASK, "{self:?}");
        (self.signals << FIELD_BITS | self.prewaits) << LINK_BITS | self.top.0
    }

    /// Whether a notification would reach anyone.
    #[inline]
    pub(super) fn has_waiters(self) -> bool {
        self.signals < self.prewaits || self.top.index().is_some()
    }

    /// A prewaiter leaves with one of the signals.
    pub(super) fn take_signal(self) -> Self {
        Self { prewaits: self.prewaits - 1, signals: self.signals - 1, ..self }
    }

    /// A prewaiter leaves without one.
    pub(super) fn withdraw(self) -> Self {
        Self { prewaits: self.prewaits - 1, ..self }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn full_fields_do_not_spill_into_each_other() {
        let most = MAX_RECORDS as u64;
        for top in [Link::END, Link::new(0, 0), Link::new(MAX_RECORDS - 1, LAST_EPOCH)] {
            for (prewaits, signals) in [(0, 0), (most, 0), (most, most)] {
                let state = State { top, prewaits, signals };
                assert_eq!(State::unpack(state.pack()), state);
            }
        }
    }

    #[test]
    fn the_epoch_wraps_within_its_field() {
        assert_eq!(Link::new(7, LAST_EPOCH + 1), Link::new(7, 0));
        assert_eq!(Link::new(7, u32::MAX).index(), Some(7));
    }
}
