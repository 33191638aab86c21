//! Times tussah and its rivals on the same work. `docs/benchmarks.md` has the method.
//!
//! Every sample is taken by a fresh copy of this program, so that one pool's spinning cannot slow
//! another, and a lucky memory layout does not last for more than one sample.

mod algorithm;
mod contestant;
mod guest;
mod openmp;
mod primitive;
mod report;
mod rows;
mod sample;
mod work;

use std::num::NonZeroUsize;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use clap::{Parser, ValueEnum};

use crate::contestant::Contestant;
use crate::openmp::OpenMp;
use crate::report::RowResult;
use crate::rows::{Job, Row, SECTIONS};
use crate::sample::Sample;

/// Compares tussah with rayon, OpenMP, std and sequential code.
#[derive(Parser)]
struct Args {
    /// Run only the rows whose names contain this.
    filter: Option<String>,
    /// Threads in each pool, where a row does not name a number.
    #[arg(long, default_value = "2")]
    threads: NonZeroUsize,
    /// Samples of each contestant on each row.
    #[arg(long, default_value = "11")]
    rounds: NonZeroUsize,
    /// Milliseconds of timed calls in each sample.
    #[arg(long, default_value_t = 60)]
    millis: u64,
    /// Take one sample of this contestant, on the row that the filter names exactly.
    #[arg(long, hide = true, requires = "steps_per_micro")]
    sample: Option<Contestant>,
    #[arg(long, hide = true)]
    steps_per_micro: Option<f64>,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<(), String> {
    let filter = args.filter.as_deref().unwrap_or_default();
    let pace = args.steps_per_micro.unwrap_or_else(work::steps_per_micro);
    if let Some(contestant) = args.sample {
        let row = rows::all().find(|row| row.name == filter).ok_or("no such row")?;
        let time = Duration::from_millis(args.millis);
        println!(
            "{}",
            contestant.sample(row.job, row.threads.unwrap_or(args.threads.get()), pace, time)
        );
        return Ok(());
    }

    let wanted = |row: &&Row| row.name.contains(filter);
    let total = rows::all().filter(wanted).count();
    if total == 0 {
        let names: Vec<_> = rows::all().map(|row| row.name).collect();
        return Err(format!("no row contains {filter:?}; the rows are: {}", names.join("; ")));
    }
    let needs_openmp =
        rows::all().filter(wanted).any(|row| row.rivals.contains(&Contestant::OpenMp));
    let skip = |reason| eprintln!("notice: OpenMP is skipped: {reason}");
    let openmp = needs_openmp.then(OpenMp::build).and_then(|built| built.map_err(skip).ok());

    let mut sampler = Sampler { args, pace, openmp, shuffler: fastrand::Rng::with_seed(1) };
    let mut done = 0;
    for section in SECTIONS {
        let mut results = Vec::new();
        for row in section.rows.iter().filter(wanted) {
            done += 1;
            eprintln!("[{done}/{total}] {}", row.name);
            results.push(sampler.measure(row)?);
        }
        if !results.is_empty() {
            report::print(section, &results, args.threads.get());
        }
    }
    Ok(())
}

struct Sampler<'a> {
    args: &'a Args,
    pace: f64,
    openmp: Option<OpenMp>,
    shuffler: fastrand::Rng,
}

impl Sampler<'_> {
    fn measure(&mut self, row: &'static Row) -> Result<RowResult, String> {
        let mut result = RowResult::new(row);
        let mut order = [row.rivals, &[Contestant::Tussah]].concat();
        order.retain(|&who| who != Contestant::OpenMp || self.openmp.is_some());
        for _ in 0..self.args.rounds.get() {
            self.shuffler.shuffle(&mut order);
            for &who in &order {
                result.add(who, self.sample_in_child(row, who)?);
            }
        }
        Ok(result)
    }

    fn sample_in_child(&self, row: &Row, who: Contestant) -> Result<Sample, String> {
        let output = self
            .command(row, who)
            .and_then(|mut command| command.stderr(Stdio::inherit()).output())
            .map_err(|error| format!("cannot start a sample: {error}"))?;
        let sample = String::from_utf8_lossy(&output.stdout).parse().ok();
        sample
            .filter(|_| output.status.success())
            .ok_or_else(|| format!("{} failed on {:?}: {}", who.label(), row.name, output.status))
    }

    fn command(&self, row: &Row, who: Contestant) -> std::io::Result<Command> {
        if let (Contestant::OpenMp, Job::Primitive(work), Some(openmp)) =
            (who, row.job, &self.openmp)
        {
            return Ok(openmp.command(work, self.args.millis));
        }
        let name = who.to_possible_value().expect("no contestant is hidden");
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args([row.name, "--sample", name.get_name()])
            .arg(format!("--threads={}", self.args.threads))
            .arg(format!("--millis={}", self.args.millis))
            .arg(format!("--steps-per-micro={}", self.pace));
        Ok(command)
    }
}
