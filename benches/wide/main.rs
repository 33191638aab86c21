//! Shows serial phases and imbalance on more cores than the machine has, beside rayon. `charge`
//! says how. Each result is checked against that of sequential code.

mod charge;
mod chart;
mod rows;
#[path = "../speed/report/svg.rs"]
mod svg;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{fs, thread};

use clap::{Parser, value_parser};
use common::markdown::{digits, table};

use crate::rows::{Row, Sample, Work};

/// Emulates many cores, and prints each row's speed-up over sequential code on rayon and on tussah.
#[derive(Parser)]
struct Args {
    /// Run only the rows whose names have one of these texts.
    filters: Vec<String>,
    #[arg(long, value_delimiter = ',', default_value = "4,16,64", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Vec<u16>,
    /// How long a row takes at its ideal speed-up. It must be far above the row's real CPU time.
    #[arg(long, default_value_t = 200, value_parser = value_parser!(u32).range(1..))]
    millis: u32,
    /// Where to write the tables and the chart.
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/../wide"))]
    out: PathBuf,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// Runs a row inside a pool of each library. They are new, so that no thread has a debt.
fn on_both(
    row: &Row,
    threads: usize,
    expected: u64,
) -> Result<[Option<Sample>; 2], Box<dyn Error>> {
    let on_rayon = |work: &Work| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        pool.broadcast(|_| ());
        Ok::<_, Box<dyn Error>>(pool.install(work))
    };
    let rayon = row.rayon.as_ref().map(on_rayon).transpose()?;
    let pool = tussah::ThreadPoolBuilder::new().num_threads(threads).build()?;
    pool.warm_up()?;
    let tussah = thread::scope(|own| own.spawn(|| pool.install(&row.tussah)).join());
    let samples = [rayon, Some(tussah.map_err(|_| "tussah panicked")?)];
    if samples.iter().flatten().any(|sample| sample.digest != expected) {
        return Err(format!("a result for `{}` is wrong", row.name).into());
    }
    Ok(samples)
}

/// With no charges and on two CPUs, time in which one thread works leaves just one CPU idle.
fn serial_share(Sample { wall, cpu, .. }: &Sample) -> f64 {
    (2.0 * wall.as_secs_f64() / cpu.as_secs_f64() - 1.0).clamp(0.0, 1.0)
}

fn pair(values: [Option<f64>; 2], show: impl Fn(f64) -> String) -> String {
    values.map(|value| value.map_or("-".to_owned(), &show)).join(" / ")
}

fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    let all = [rows::sorts(), rows::consumers(), rows::algorithms(), vec![rows::graph_search()]];
    let is_chosen =
        |row: &Row| args.filters.is_empty() || args.filters.iter().any(|it| row.name.contains(it));
    let rows = Vec::from_iter(all.into_iter().flatten().filter(is_chosen));
    let most = args.threads.iter().copied().max().map_or(1, usize::from);
    let has_two_cpus = thread::available_parallelism()?.get() == 2;
    if !has_two_cpus {
        eprintln!("The serial share needs just two CPUs, as under `taskset --cpu-list 0,1`.");
    }
    let (mut lines, mut bars) = (Vec::new(), Vec::new());
    for row in &rows {
        charge::set_price(Duration::ZERO);
        let (Sample { digest, .. }, charges) = charge::count(&row.sequential);
        let mut shares = [Vec::new(), Vec::new()];
        for _ in 0..5 * usize::from(has_two_cpus) {
            let samples = on_both(row, most, digest)?;
            shares
                .iter_mut()
                .zip(&samples)
                .for_each(|(all, it)| all.extend(it.iter().map(serial_share)));
        }
        let median = |mut all: Vec<f64>| (all.sort_by(f64::total_cmp), all.get(2).copied()).1;
        let (mut line, mut misses) = (vec![row.name.clone()], Vec::new());
        for threads in args.threads.iter().copied().map(usize::from) {
            let price = Duration::from_millis(args.millis.into()) * threads as u32 / charges as u32;
            charge::set_price(price);
            let alone = price.as_secs_f64() * charges as f64;
            let speed_ups @ [rayon, tussah] =
                on_both(row, threads, digest)?.map(|it| Some(alone / it?.wall.as_secs_f64()));
            if tussah < rayon.map(|rayon| 0.95 * rayon) {
                misses.push(format!("behind on {threads}"));
            } else if tussah < Some(row.efficiency * threads as f64 / 2.0) {
                misses.push(format!("under half on {threads}"));
            }
            line.push(pair(speed_ups, digits));
            // The other forms of each sort would only repeat its bars.
            let is_drawn = !row.name.contains("_by") || row.name.contains("cached_key, random");
            bars.extend((threads == most && is_drawn).then_some((&*row.name, speed_ups)));
        }
        line.extend([
            pair(shares.map(median), |share| format!("{:.0}%", 100.0 * share)),
            misses.join(", "),
        ]);
        eprintln!("{}", line.join(" | "));
        lines.push(line);
    }
    let columns = Vec::from_iter(args.threads.iter().map(|threads| format!("{threads} threads")));
    let headings = ["rayon / tussah"].into_iter().chain(columns.iter().map(String::as_str));
    let text = table(&Vec::from_iter(headings.chain(["serial share", "misses"])), lines);
    println!("{text}");
    fs::create_dir_all(&args.out)?;
    fs::write(args.out.join("tables.md"), text)?;
    fs::write(args.out.join("wide.svg"), chart::chart(&bars, most))?;
    println!("Wrote tables.md and wide.svg in {}", args.out.canonicalize()?.display());
    Ok(())
}

fn main() -> ExitCode {
    run(&Args::parse())
        .inspect_err(|error| eprintln!("wide: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
