//! Times sequential code, rayon and tussah on the same work. `docs/benchmarks.md` has the method.
//!
//! Every sample is taken by a fresh copy of this program, so that one pool's spinning cannot slow
//! another, and a lucky memory layout does not last for more than one sample.

mod contestant;
mod report;
mod rows;
mod sample;
mod work;

use std::num::NonZeroUsize;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use clap::{Parser, ValueEnum};

use crate::contestant::Contestant;
use crate::rows::{ROWS, Row};
use crate::sample::Sample;

/// Compares tussah with rayon and with sequential code.
#[derive(Parser)]
struct Args {
    /// Run only the rows whose names contain this.
    filter: Option<String>,
    /// Threads in each pool.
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
        let row = ROWS.iter().find(|row| row.name == filter).ok_or("no such row")?;
        let time = Duration::from_millis(args.millis);
        println!("{}", contestant.sample(row.work, args.threads.get(), pace, time));
        return Ok(());
    }

    let rows: Vec<_> = ROWS.iter().filter(|row| row.name.contains(filter)).collect();
    if rows.is_empty() {
        let names: Vec<_> = ROWS.iter().map(|row| row.name).collect();
        return Err(format!("no row contains {filter:?}; the rows are: {}", names.join("; ")));
    }
    let mut shuffler = fastrand::Rng::with_seed(1);
    let mut results = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        eprintln!("[{}/{}] {}", index + 1, rows.len(), row.name);
        let mut result = report::RowResult::new(row);
        for _ in 0..args.rounds.get() {
            let mut order = Contestant::value_variants().to_vec();
            shuffler.shuffle(&mut order);
            for contestant in order {
                result.add(contestant, sample_in_child(args, row, contestant, pace)?);
            }
        }
        results.push(result);
    }
    report::print(&results, args.threads.get());
    Ok(())
}

fn sample_in_child(args: &Args, row: &Row, who: Contestant, pace: f64) -> Result<Sample, String> {
    let name = who.to_possible_value().expect("no contestant is hidden");
    let output = std::env::current_exe()
        .and_then(|this| {
            Command::new(this)
                .args([row.name, "--sample", name.get_name()])
                .arg(format!("--threads={}", args.threads))
                .arg(format!("--millis={}", args.millis))
                .arg(format!("--steps-per-micro={pace}"))
                .stderr(Stdio::inherit())
                .output()
        })
        .map_err(|error| format!("cannot start a sample: {error}"))?;
    let sample = String::from_utf8_lossy(&output.stdout).parse().ok();
    sample
        .filter(|_| output.status.success())
        .ok_or_else(|| format!("{} failed on {:?}: {}", who.label(), row.name, output.status))
}
