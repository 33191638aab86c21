//! What a wait at the barrier reports.

use std::error::Error;
use std::fmt;

/// A round of a [`Barrier`](crate::Barrier) that has ended, as one of its parties saw it.
///
/// ```
/// let round: tussah_sync::Round = tussah_sync::Barrier::new(1).wait().unwrap();
/// assert!(round.is_leader());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Round {
    pub(super) generation: u32,
    pub(super) leader: bool,
    pub(super) short: bool,
}

impl Round {
    /// The number of rounds before this one. It wraps at 2³².
    ///
    /// ```
    /// let barrier = tussah_sync::Barrier::new(1);
    /// assert_eq!([(); 3].map(|()| barrier.wait().unwrap().generation()), [0, 1, 2]);
    /// ```
    pub fn generation(&self) -> u32 {
        self.generation
    }

    /// Whether this party arrived last. A round has exactly one leader, unless a party that
    /// [leaves](crate::Barrier::leave) ends it.
    ///
    /// ```
    /// let barrier = tussah_sync::Barrier::new(2);
    /// let arrivals = [barrier.arrive(), barrier.arrive()];
    /// assert_eq!(arrivals.map(|arrival| arrival.wait().unwrap().is_leader()), [false, true]);
    /// ```
    pub fn is_leader(&self) -> bool {
        self.leader
    }

    /// Whether any party had [left](crate::Barrier::leave) by the end of this round. If later
    /// rounds ended before the wait returned, it tells of the last of those.
    ///
    /// ```
    /// let barrier = tussah_sync::Barrier::new(2);
    /// barrier.leave();
    /// assert!(barrier.wait().unwrap().is_short());
    /// ```
    pub fn is_short(&self) -> bool {
        self.short
    }
}

/// Why a [`Barrier`](crate::Barrier) released a thread before its round had ended.
///
/// ```
/// let barrier = tussah_sync::Barrier::new(2);
/// barrier.cancel();
/// assert_eq!(barrier.wait().unwrap_err().to_string(), "the barrier was cancelled");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BrokenBarrier {
    /// By [`cancel`](crate::Barrier::cancel): the work is no longer wanted.
    Cancelled,
    /// By [`poison`](crate::Barrier::poison), or a [`PoisonGuard`](crate::PoisonGuard): a party
    /// failed.
    Poisoned,
}

impl fmt::Display for BrokenBarrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cancelled => "the barrier was cancelled",
            Self::Poisoned => "the barrier was poisoned by a party that failed",
        })
    }
}

impl Error for BrokenBarrier {}
