//! What a row must reach on two threads.

use crate::contestant::Contestant::{self, Tussah};
use crate::contestant::{OTHERS, RAYON};

/// "Level with" means within 5%.
pub const LEVEL: f64 = 0.95;

#[derive(Clone)]
pub struct Target {
    pub goal: Goal,
    pub who: Contestant,
    pub rule: Rule,
    /// The rule is held against the best of these.
    pub rivals: Vec<Contestant>,
}

/// The kind of work that a target is about. The verdict has a line for each rule of each goal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    EveryRow,
    TinyLoops,
    SmallLoops,
    TwoItems,
    FineJoins,
    Uneven,
    Cold,
    Crowded,
    Tasks,
    /// A target of one row, which the verdict only counts.
    Single,
    /// A target of rayon on tussah's `rayon-core`, which the verdict only counts.
    Patched,
    /// The same for rayon's source on tussah's `rayon` package.
    Package,
}

impl Goal {
    pub fn label(self) -> &'static str {
        match self {
            Self::EveryRow => "every row",
            Self::TinyLoops => "loops of 100 and 1K",
            Self::SmallLoops => "loops of 10K to 1M",
            Self::TwoItems => "two-item Static loop",
            Self::FineJoins => "fib and tree sums",
            Self::Uneven => "uneven loops",
            Self::Cold => "cold loops",
            Self::Crowded => "16 threads, 100K axpy",
            Self::Tasks => "scoped tasks",
            Self::Single => "single rows",
            Self::Patched => "the rayon-core patch",
            Self::Package => "the rayon patch",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// At most this many nanoseconds, whatever the rival takes.
    Within(f64),
    /// At most this many nanoseconds more than the rival.
    NanosOver(f64),
    /// At least this many times as fast as the rival.
    AsFastAs(f64),
    /// At most this many times the rival's time.
    AtMost(f64),
    /// At most this many times the rival's CPU time.
    CpuAtMost(f64),
    /// At most this many times the rival's time divided by the threads.
    OfIdeal(f64),
}

impl Target {
    pub fn new(goal: Goal, rule: Rule, rivals: &[Contestant]) -> Self {
        Self { goal, who: Tussah, rule, rivals: rivals.to_vec() }
    }

    /// The rayon patch is within a tenth of the native API.
    pub fn package() -> Self {
        Self {
            goal: Goal::Package,
            who: Contestant::Package,
            rule: Rule::AtMost(1.1),
            rivals: vec![Tussah],
        }
    }

    /// A subscriber that filters tussah's events out costs at most a tenth.
    pub fn traced() -> Self {
        Self { goal: Goal::Single, who: Contestant::Traced, ..Self::package() }
    }

    /// For the rayon-core patch, against stock rayon in the same `form`, if that is a form of rayon.
    pub fn patched(rule: Rule, form: Contestant) -> Option<Self> {
        Some(Self { goal: Goal::Patched, who: form.patched()?, rule, rivals: vec![form] })
    }
}

/// How many times as fast tussah must be, as a geometric mean of the averaged rows, and against
/// the best of whom.
pub const MEANS: [(f64, &[Contestant]); 3] =
    [(3.0, &[Contestant::RayonMain]), (2.0, RAYON), (1.15, OTHERS)];
