//! Times tussah and its rivals on the same work. `docs/benchmarks.md` has the method.
//!
//! Every sample is taken by a fresh copy of this program, so that one pool's spinning cannot slow
//! another, and a lucky memory layout does not last for more than one sample.

mod cargo;
mod libraries;
mod openmp;
mod report;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use clap::Parser;
use common::contestant::Contestant;
use common::request::Request;
use common::rows::{self, Job, Row, SECTIONS};
use common::sample::Sample;
use common::work::basic::steps_per_micro;

use crate::openmp::OpenMp;
use crate::report::RowResult;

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
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    if let Some(request) = Request::from_args() {
        println!("{}", libraries::sample(&request));
        return ExitCode::SUCCESS;
    }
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
    let pace = steps_per_micro();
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

    let needs_patched =
        rows::all().filter(wanted).any(|row| row.rivals.contains(&Contestant::RayonMain));
    let patched = needs_patched.then(cargo::build_patched).transpose()?;

    let mut sampler =
        Sampler { args, pace, openmp, patched, shuffler: fastrand::Rng::with_seed(1) };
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
    patched: Option<PathBuf>,
    shuffler: fastrand::Rng,
}

impl Sampler<'_> {
    fn measure(&mut self, row: &'static Row) -> Result<RowResult, String> {
        let mut result = RowResult::new(row);
        let mut order = row.contestants();
        order.retain(|&who| who != Contestant::OpenMp || self.openmp.is_some());
        for _ in 0..self.args.rounds.get() {
            self.shuffler.shuffle(&mut order);
            for &who in &order {
                result.add(who, self.sample_in_child(row, who)?);
            }
        }
        Ok(result)
    }

    fn sample_in_child(&self, row: &'static Row, who: Contestant) -> Result<Sample, String> {
        let output = self
            .command(row, who)
            .and_then(|mut command| command.stderr(Stdio::inherit()).output())
            .map_err(|error| format!("cannot start a sample: {error}"))?;
        let sample = String::from_utf8_lossy(&output.stdout).parse().ok();
        sample
            .filter(|_| output.status.success())
            .ok_or_else(|| format!("{} failed on {:?}: {}", who.label(), row.name, output.status))
    }

    fn command(&self, row: &'static Row, who: Contestant) -> std::io::Result<Command> {
        if let (Contestant::OpenMp, Job::Primitive(work), Some(openmp)) =
            (who, row.job, &self.openmp)
        {
            return Ok(openmp.command(work, self.args.millis));
        }
        let mut command = match (who, &self.patched) {
            (Contestant::PatchedMain | Contestant::PatchedInstall, Some(path)) => {
                Command::new(path)
            }
            _ => Command::new(std::env::current_exe()?),
        };
        let threads = row.threads.unwrap_or(self.args.threads.get());
        let time = Duration::from_millis(self.args.millis);
        command.args(Request { row, who, threads, time, pace: self.pace }.to_args());
        Ok(command)
    }
}
