//! The command line.

use std::num::NonZeroUsize;

use check::program::Program;
use check::term::Typed;
use check::verdict::Measure;
use clap::Parser;

use crate::runners::Contestant;

/// Runs random programs on rayon and on a contestant, and reports those that break promise 11.
#[derive(Debug, Parser)]
#[command(name = "differential", bin_name = "cargo bench --bench differential --")]
pub struct Args {
    /// What to compare with rayon
    #[arg(long, value_enum, default_value = "tussah")]
    pub on: Contestant,

    /// How many programs to generate
    #[arg(long, default_value = "1000")]
    pub programs: NonZeroUsize,

    /// The first program's seed; the others follow it
    #[arg(long, default_value_t = 0)]
    pub seed: u64,

    /// Judge this program alone, and show a run of each side
    #[arg(long, value_name = "TEXT", value_parser = Program::from_text)]
    #[arg(conflicts_with_all = ["programs", "seed"])]
    pub program: Option<Program>,

    /// Judge results and ending, and not time or memory
    #[arg(long)]
    results_only: bool,

    /// Judge only these of stack, heap, kept-heap and time, beside results and ending
    #[arg(long, value_delimiter = ',', value_parser = measure, conflicts_with = "results_only")]
    measures: Vec<Measure>,

    /// How many programs to run at once [default: twice the CPUs]
    #[arg(long)]
    pub jobs: Option<NonZeroUsize>,

    /// Print every failing program as it was generated
    #[arg(long)]
    pub list: bool,

    /// How many programs to shrink for each fault
    #[arg(long, value_name = "COUNT", default_value_t = 8)]
    pub shrink: usize,

    /// How long to spend on shrinking each
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    pub shrink_seconds: u64,

    /// cargo passes this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
}

impl Args {
    /// What to judge beside results and ending.
    pub fn measures(&self) -> &[Measure] {
        if self.measures.is_empty() && !self.results_only { Measure::ALL } else { &self.measures }
    }
}

fn measure(name: &str) -> Result<Measure, &'static str> {
    Measure::ALL.iter().copied().find(|measure| measure.name() == name).ok_or("no such measure")
}
