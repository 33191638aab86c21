//! The ways in which a loop can be shared.

use std::error::Error;
use std::fmt;
use std::str::FromStr;

/// How a loop's range is shared among threads.
///
/// A schedule fixes boundaries and preferences. It never makes a call wait for a particular thread,
/// and never changes a result whose operator is associative.
///
/// ```
/// use tussah::{Schedule, prelude::*};
///
/// let schedule: Schedule = "dynamic".parse()?;
/// let total: u32 = (1..=100).into_par_iter().with_schedule(schedule).sum();
/// assert_eq!((total, schedule.to_string().as_str()), (5050, "dynamic"));
/// # Ok::<(), tussah::ParseScheduleError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Schedule {
    /// By measured cost: on the caller alone when tiny, in blocks when even, and by stealing from
    /// the remainder when not.
    #[default]
    Auto,
    /// One contiguous block a thread, with sizes that differ by one at most. A thread gets the same
    /// block next time, if it is free. For even work on warm caches.
    Static,
    /// Chunks dealt round-robin. For cost that ramps with the index.
    Interleaved,
    /// Chunks handed out in ascending order to whoever is free, each 4 to 12 µs long. For
    /// uneven work, and for best-first order.
    Dynamic,
    /// As `Dynamic`, with chunks that start large and shrink with the remainder. For uneven work
    /// with cheap items.
    Guided,
}

impl Schedule {
    /// Every schedule.
    ///
    /// ```
    /// for &schedule in tussah::Schedule::ALL {
    ///     tussah::parallel_for(0..10, schedule, |index| assert!(index < 10));
    /// }
    /// ```
    pub const ALL: &'static [Self] =
        &[Self::Auto, Self::Static, Self::Interleaved, Self::Dynamic, Self::Guided];

    fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Static => "static",
            Self::Interleaved => "interleaved",
            Self::Dynamic => "dynamic",
            Self::Guided => "guided",
        }
    }
}

/// Writes the name in lower case.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Reads a name in any case.
impl FromStr for Schedule {
    type Err = ParseScheduleError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.iter().find(|known| known.name().eq_ignore_ascii_case(text));
        found.copied().ok_or_else(|| ParseScheduleError { text: text.to_owned() })
    }
}

/// The error of parsing a [`Schedule`].
///
/// ```
/// let error = "fast".parse::<tussah::Schedule>().unwrap_err();
/// assert_eq!(
///     error.to_string(),
///     r#"unknown schedule "fast": expected one of auto, static, interleaved, dynamic, guided"#,
/// );
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseScheduleError {
    text: String,
}

impl fmt::Display for ParseScheduleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = Schedule::ALL.iter().map(|known| known.name()).collect();
        write!(f, "unknown schedule {:?}: expected one of {}", self.text, names.join(", "))
    }
}

impl Error for ParseScheduleError {}
