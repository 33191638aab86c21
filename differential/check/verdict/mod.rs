//! Deciding whether a contestant keeps promise 11 on one program.
//!
//! rayon and the contestant run in turn. Most programs pass in the first round. A measure that is
//! over its limit there stays suspect until a third of the rounds have come in under the limit,
//! which follows rayon's median. So noise has to hit two thirds of one side's runs and spare half
//! of the other's. Before a hang, a crash or a wrong result is blamed, rayon has to end many times.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use crate::outcome::{Figures, Outcome};

/// A program that takes rayon longer than this sets no bar.
const RAYON_LIMIT: Duration = Duration::from_secs(2);

/// A contestant is stopped after that and this many times rayon's time. It is more than the most
/// threads, so a program that is merely run on one of them ends.
const OVERRUN_FACTOR: u32 = 40;

/// Who runs a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Real rayon, which sets the bar.
    Rayon,
    /// The library under test.
    Contestant,
}

/// A figure that may be 1.5 times rayon's, plus an allowance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    /// The contestant's [`Figures::stack`], against rayon's [`Figures::all_stacks`]. It is luck how
    /// thieves spread a recursion over their stacks, and a program cannot count on it.
    Stack,
    /// [`Figures::heap`].
    Heap,
    /// [`Figures::kept`].
    Kept,
    /// [`Figures::micros`].
    Time,
}

impl Measure {
    /// The steadiest first, since a program is blamed for one.
    pub const ALL: &[Self] = &[Self::Stack, Self::Heap, Self::Kept, Self::Time];

    /// Its name in reports and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stack => "stack",
            Self::Heap => "heap",
            Self::Kept => "kept-heap",
            Self::Time => "time",
        }
    }

    /// For fixed costs, in the figure's unit.
    pub fn allowance(self) -> usize {
        match self {
            Self::Stack => 32 << 10,
            Self::Heap => 256 << 10,
            Self::Kept => 1 << 20,
            Self::Time => 2000,
        }
    }

    fn limit(self, rayon: usize) -> usize {
        rayon + rayon / 2 + self.allowance()
    }

    fn sorted(self, role: Role, runs: &[Figures]) -> Vec<usize> {
        let figure = |run: &Figures| match self {
            Self::Stack if role == Role::Rayon => run.all_stacks,
            Self::Stack => run.stack,
            Self::Heap => run.heap,
            Self::Kept => run.kept,
            Self::Time => run.micros,
        };
        let mut figures: Vec<_> = runs.iter().map(figure).collect();
        figures.sort_unstable();
        figures
    }
}

/// A way to break the promise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Its result is not rayon's.
    WrongResult,
    /// It panics or aborts, with this message.
    Crash(String),
    /// All its threads block.
    Deadlock,
    /// It runs into the time limit twice.
    Overrun,
    /// It is over that limit.
    Over(Measure),
}

/// A fault, and its size.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// What is wrong.
    pub fault: Fault,
    /// For a measure, the contestant's figure and rayon's.
    pub figures: Option<(usize, usize)>,
}

impl Finding {
    /// The figure as a multiple of its limit. It is one for a fault that has no figure.
    pub fn excess(&self) -> f64 {
        let (Fault::Over(measure), Some((ours, rayon))) = (&self.fault, self.figures) else {
            return 1.0;
        };
        ours as f64 / measure.limit(rayon) as f64
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let measure = match &self.fault {
            Fault::WrongResult => return f.write_str("wrong result"),
            Fault::Crash(message) => return write!(f, "crash: {message}"),
            Fault::Deadlock => return f.write_str("deadlock"),
            Fault::Overrun => return f.write_str("does not end in time"),
            Fault::Over(measure) => *measure,
        };
        let (divisor, unit) = if measure == Measure::Time { (1e3, "ms") } else { (1024.0, "KiB") };
        let (ours, rayon) = self.figures.unwrap_or_default();
        let (ours, rayon) = (ours as f64 / divisor, rayon as f64 / divisor);
        write!(f, "{}: {ours:.1} {unit}, and {rayon:.1} on rayon", measure.name())
    }
}

/// What the runs of a program show.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// The contestant keeps the promise.
    Passed,
    /// rayon itself hung, crashed or gave two results.
    NoBar,
    /// The contestant breaks the promise.
    Failed(Finding),
}

/// What to judge, and how sure to be.
#[derive(Clone, Copy, Debug)]
pub struct Judge<'a> {
    /// Results and ending are judged in any case.
    pub measures: &'a [Measure],
    /// The most rounds for a suspect measure. At least three.
    pub rounds: usize,
    /// The further runs that rayon must get through before any other fault is blamed.
    pub rayon_reruns: usize,
}

/// Runs the program within a time limit. An error is a crash, with its message.
pub type Run<'a> = &'a mut dyn FnMut(Role, Duration) -> Result<Outcome, String>;

impl Judge<'_> {
    /// Runs one program as often as it takes.
    pub fn judge(&self, run: Run) -> Verdict {
        let (mut rayon, mut ours) = (Vec::new(), Vec::new());
        let mut suspects = self.measures.to_vec();
        loop {
            let Some(bar) = run_rayon(run, rayon.first()) else { return Verdict::NoBar };
            rayon.push(bar);
            match run_contestant(run, &bar) {
                Ok(figures) => ours.push(figures),
                Err(fault) => {
                    let is_sound =
                        (0..self.rayon_reruns).all(|_| run_rayon(run, Some(&bar)).is_some());
                    let finding = Finding { fault, figures: None };
                    return if is_sound { Verdict::Failed(finding) } else { Verdict::NoBar };
                }
            }
            // The figure that a third of the rounds reach, once there have been that many.
            let rank = if ours.len() == 1 { 0 } else { self.rounds / 3 - 1 };
            let figures = |measure: Measure| {
                let median = measure.sorted(Role::Rayon, &rayon)[rayon.len() / 2];
                Some((*measure.sorted(Role::Contestant, &ours).get(rank)?, median))
            };
            suspects.retain(|&m| figures(m).is_none_or(|(ours, rayon)| ours > m.limit(rayon)));
            let Some(&measure) = suspects.first() else { return Verdict::Passed };
            if ours.len() == self.rounds {
                let (fault, figures) = (Fault::Over(measure), figures(measure));
                return Verdict::Failed(Finding { fault, figures });
            }
        }
    }
}

/// Gives nothing unless rayon ends, and with the same result as in an `earlier` run.
fn run_rayon(run: Run, earlier: Option<&Figures>) -> Option<Figures> {
    let Ok(Outcome::Ended { figures }) = run(Role::Rayon, RAYON_LIMIT) else { return None };
    earlier.is_none_or(|earlier| earlier.result == figures.result).then_some(figures)
}

fn run_contestant(run: Run, bar: &Figures) -> Result<Figures, Fault> {
    let limit = RAYON_LIMIT + OVERRUN_FACTOR * Duration::from_micros(bar.micros as u64);
    let mut outcome = run(Role::Contestant, limit);
    if outcome == Ok(Outcome::Overran) {
        // The machine may have stalled.
        outcome = run(Role::Contestant, 2 * limit);
    }
    match outcome.map_err(Fault::Crash)? {
        Outcome::Ended { figures } if figures.result == bar.result => Ok(figures),
        Outcome::Ended { .. } => Err(Fault::WrongResult),
        Outcome::Deadlocked => Err(Fault::Deadlock),
        Outcome::Overran => Err(Fault::Overrun),
    }
}

#[cfg(test)]
mod tests;
