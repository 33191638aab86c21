//! Runs an uneven loop under each schedule, and records which thread ran which chunk, and when,
//! from the pool's `tracing` events. It writes a trace that Perfetto opens, and a picture.

mod picture;
mod record;
mod trace;

use std::error::Error;
use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, value_parser};
use tracing_subscriber::layer::SubscriberExt;
use tussah::{Schedule, ThreadPoolBuilder};

use record::{Loop, Recorder};

/// Runs an uneven loop under each schedule, and writes a trace and a picture of its chunks.
#[derive(Parser)]
struct Args {
    /// Where to write the trace, as Chrome's trace-event JSON.
    #[arg(long, default_value = "timeline.json")]
    trace: PathBuf,
    /// Where to write the picture, as SVG.
    #[arg(long, short, default_value = "timeline.svg")]
    output: PathBuf,
    /// Items in the loop.
    #[arg(long, default_value_t = 96, value_parser = value_parser!(u32).range(1..=100_000))]
    items: u32,
    /// Random numbers that the last item draws. The first draws a twentieth as many.
    #[arg(long, default_value_t = 2_000_000)]
    work: u32,
    /// Threads to use; 0 for TUSSAH_NUM_THREADS, or else one for each CPU.
    #[arg(long, default_value_t = 0)]
    threads: usize,
}

/// An item's work, which grows with the square of its index.
fn work(args: &Args, index: u32) {
    let along = f64::from(index) / f64::from((args.items - 1).max(1));
    let draws = (f64::from(args.work) * (0.05 + 0.95 * along * along)) as u32;
    let mut random = fastrand::Rng::with_seed(index.into());
    black_box((0..draws).map(|_| random.u64(..)).max());
}

/// Checks that the chunks of `run` have each of `0..len` once.
fn check_cover(run: &Loop, len: u64) -> Result<(), String> {
    let mut times_run = vec![0; len as usize];
    for index in run.chunks.iter().flat_map(|chunk| chunk.items.clone()) {
        let times = times_run.get_mut(index as usize);
        *times.ok_or_else(|| format!("{}: index {index} is past the end", run.schedule))? += 1;
    }
    match times_run.iter().enumerate().find(|&(_, &times)| times != 1) {
        Some((index, times)) => {
            Err(format!("{}: index {index} is in {times} chunks", run.schedule))
        }
        None => Ok(()),
    }
}

fn write(path: &Path, text: &str) -> Result<(), String> {
    fs::write(path, text).map_err(|error| format!("cannot write {}: {error}", path.display()))
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("timeline: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    // A loop carries its caller's subscriber along, but an idle worker reports to the global one.
    let recorder = Recorder::new();
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(recorder.clone()))?;

    let builder = ThreadPoolBuilder::new().thread_name(|index| format!("worker {index}"));
    let pool = builder.num_threads(args.threads).build()?;
    let threads = pool.current_num_threads();
    pool.warm_up()?;
    for &schedule in Schedule::ALL {
        pool.parallel_for(0..args.items, schedule, |index| work(args, index));
    }
    pool.shutdown();

    let record = recorder.take();
    let reported: Vec<_> = record.loops.iter().map(|run| &run.schedule).collect();
    if !reported.iter().map(|name| name.parse().ok()).eq(Schedule::ALL.iter().copied().map(Some)) {
        return Err(format!("the loops that were reported are {reported:?}").into());
    }
    record.loops.iter().try_for_each(|run| check_cover(run, args.items.into()))?;
    write(&args.trace, &trace::json(&record).to_string())?;
    write(&args.output, &picture::svg(&record, args.items, threads))?;

    println!("wrote {} and {}; threads: {threads}\n", args.trace.display(), args.output.display());
    println!("{:<12}{:>8}{:>9}{:>9}", "schedule", "chunks", "threads", "ms");
    for run in &record.loops {
        let (chunks, threads) = (run.chunks.len(), run.threads().len());
        println!("{:<12}{chunks:>8}{threads:>9}{:>9.2}", run.schedule, run.nanos() as f64 / 1e6);
    }
    println!("\nthe chunks of each loop cover every index once");
    Ok(())
}
