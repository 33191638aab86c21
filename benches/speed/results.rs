//! The samples, and their statistics.

use std::collections::BTreeMap;

use common::contestant::Contestant::{self, Tussah};
use common::markdown::digits;
use common::rows::Row;
use common::sample::Sample;

/// The targets are set for this many threads.
pub const TARGET_THREADS: usize = 2;

pub struct Results {
    pub machine: String,
    pub millis: u32,
    /// At least one, in rising order of threads.
    pub runs: Vec<Run>,
    /// The peers that could not be built.
    pub skipped: Vec<String>,
    pub failures: Vec<String>,
}

/// All that was measured with one number of threads.
pub struct Run {
    pub threads: usize,
    pub rounds: usize,
    pub rows: Vec<RowResult>,
}

pub struct RowResult {
    pub row: &'static Row,
    /// The row's own number, or else the run's.
    pub threads: usize,
    /// One a round, for each contestant that ran.
    pub samples: BTreeMap<Contestant, Vec<Sample>>,
}

/// The median of some rounds, between their quartiles.
#[derive(Clone, Copy)]
pub struct Spread {
    pub low: f64,
    pub median: f64,
    pub high: f64,
}

pub type Clock = fn(&Sample) -> f64;
pub const WALL: Clock = |sample| sample.wall;
pub const CPU: Clock = |sample| sample.cpu;

/// Of these numbers of threads, the one that the verdict and the headline chart are about.
pub fn main_count(counts: &[usize]) -> usize {
    if counts.contains(&TARGET_THREADS) { TARGET_THREADS } else { counts[counts.len() - 1] }
}

pub fn geometric_mean(values: &[f64]) -> Option<f64> {
    let logs: f64 = values.iter().map(|value| value.ln()).sum();
    (!values.is_empty()).then(|| (logs / values.len() as f64).exp())
}

impl Results {
    pub fn main_run(&self) -> &Run {
        let threads = main_count(&Vec::from_iter(self.runs.iter().map(|run| run.threads)));
        self.runs.iter().find(|run| run.threads == threads).expect("it is one of them")
    }
}

impl Run {
    /// How many times as fast as the best of `rivals` tussah is, on each row of the means that ran.
    pub fn averaged_speedups(&self, rivals: &[Contestant]) -> Vec<f64> {
        let averaged = self.rows.iter().filter(|result| result.row.averaged);
        averaged.filter_map(|result| Some(result.speedup(rivals)?.1.median)).collect()
    }
}

impl RowResult {
    pub fn new(row: &'static Row, threads: usize) -> Self {
        Self { row, threads: row.threads.unwrap_or(threads), samples: BTreeMap::new() }
    }

    pub fn median(&self, who: Contestant, clock: Clock) -> Option<f64> {
        Some(Spread::of(self.samples.get(&who)?.iter().map(clock))?.median)
    }

    /// `compare(ours, theirs)` round by round, against the one of `rivals` that has the best
    /// median. To choose the best in each round would favour the rivals by their noise.
    pub fn compare(
        &self,
        who: Contestant,
        rivals: &[Contestant],
        clock: Clock,
        compare: impl Fn(f64, f64) -> f64,
    ) -> Option<(Contestant, Spread)> {
        let medians = rivals.iter().filter_map(|&it| Some((it, self.median(it, clock)?)));
        let (best, _) = medians.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let rounds = self.samples.get(&who)?.iter().zip(&self.samples[&best]);
        let figures = rounds.map(|(ours, theirs)| compare(clock(ours), clock(theirs)));
        Some((best, Spread::of(figures)?))
    }

    /// The best of `rivals`, and how many times as fast tussah is.
    pub fn speedup(&self, rivals: &[Contestant]) -> Option<(Contestant, Spread)> {
        self.compare(Tussah, rivals, WALL, |ours, theirs| theirs / ours)
    }
}

impl Spread {
    pub fn show(self, unit: &str) -> String {
        format!("{}{unit} ({} to {})", digits(self.median), digits(self.low), digits(self.high))
    }

    fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        let (last, quarter) = (values.len().checked_sub(1)?, values.len() / 4);
        let median = (values[last / 2] + values[last.div_ceil(2)]) / 2.0;
        Some(Self { low: values[quarter], median, high: values[last - quarter] })
    }
}
