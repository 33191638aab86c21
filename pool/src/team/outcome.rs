//! What a team reports.

use std::error::Error;
use std::fmt;

/// How a barrier or a loop of a team ended. Where there is a barrier, it is the same for all who
/// met at it.
///
/// It is safe to ignore, in a team that does not cancel.
///
/// ```
/// use tussah::team::Outcome;
///
/// tussah::team(4, |team| assert_eq!(team.barrier(), Outcome::Complete));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// Every member came. A loop without a barrier reports this when this member has done its part.
    Complete,
    /// A member has returned from the team's closure. All the others came, and ran all of the loop.
    MemberReturned,
    /// The team was [cancelled](crate::Team::cancel). Other members may not have come, and items of
    /// the loop may not have run.
    Cancelled,
}

impl Outcome {
    /// Whether this is [`Cancelled`](Self::Cancelled).
    ///
    /// ```
    /// tussah::team(4, |team| {
    ///     team.master(|| team.cancel());
    ///     assert!(team.barrier().is_cancelled());
    /// });
    /// ```
    pub fn is_cancelled(self) -> bool {
        self == Self::Cancelled
    }
}

/// The error of [`try_team`](crate::try_team): the team could not have its whole size.
///
/// ```
/// let pool = tussah::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
/// assert_eq!(
///     pool.try_team(3, |_| ()).unwrap_err().to_string(),
///     "a team of 3 was asked for, but the pool can spare only 2, the caller included",
/// );
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TeamSizeError {
    pub(super) requested: usize,
    pub(super) available: usize,
}

impl TeamSizeError {
    /// The size that was asked for.
    ///
    /// ```
    /// assert_eq!(tussah::try_team(9999, |_| ()).unwrap_err().requested(), 9999);
    /// ```
    pub fn requested(&self) -> usize {
        self.requested
    }

    /// The size that the team could have had at that moment.
    ///
    /// ```
    /// assert!(tussah::try_team(9999, |_| ()).unwrap_err().available() >= 1);
    /// ```
    pub fn available(&self) -> usize {
        self.available
    }
}

impl fmt::Display for TeamSizeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { requested, available } = self;
        write!(
            f,
            "a team of {requested} was asked for, but the pool can spare only {available}, \
             the caller included",
        )
    }
}

impl Error for TeamSizeError {}
