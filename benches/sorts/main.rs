//! Times the sorts on real threads beside rayon's and IPS4o, and a scan beside sequential code.

#[path = "../speed/programs/gxx.rs"]
mod gxx;

use std::cmp::Ordering;
use std::error::Error;
use std::hint::black_box;
use std::process::{Command, ExitCode};
use std::time::Instant;

use clap::{Parser, value_parser};
use common::markdown::{digits, table};
use common::patterns::{PATTERNS, keys};
use common::timing::median;
use tussah::algo::ParallelScan;

/// Prints how many times as fast tussah's sorts are as rayon's, and its scan as a plain loop.
#[derive(Parser)]
struct Args {
    /// Run only the rows whose names have this text.
    #[arg(default_value = "")]
    filter: String,
    #[arg(long, value_delimiter = ',', default_value = "1000,10000,100000,1000000,10000000")]
    lens: Vec<usize>,
    #[arg(long, default_value_t = 2, value_parser = value_parser!(u16).range(1..))]
    threads: u16,
    /// How many times each contestant runs each cell. From 5 million items on, it is a fifth.
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u16).range(1..))]
    rounds: u16,
    /// Fail if IPS4o cannot be built, rather than leave it out.
    #[arg(long)]
    require_peers: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// An element of 128 bytes, whose key is its first word.
#[derive(Clone)]
struct Wide([u64; 16]);

impl Ord for Wide {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0[0].cmp(&other.0[0])
    }
}

impl PartialOrd for Wide {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Wide {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Wide {}

/// The seconds that `sort` takes over copies of all the `inputs`.
fn time<T: Ord + Clone>(inputs: &[Vec<T>], copy: &mut Vec<T>, sort: fn(&mut [T])) -> f64 {
    let one = |input: &Vec<T>| {
        copy.clone_from(input);
        let start = Instant::now();
        sort(copy);
        let seconds = start.elapsed().as_secs_f64();
        assert!(copy.is_sorted(), "a result is not in order");
        seconds
    };
    inputs.iter().map(one).sum()
}

/// Adds a line for each sort and pattern. rayon runs inside its pool, which is its faster form.
fn race<T: Ord + Clone + Send + Sync>(
    args: &Args,
    kind: &str,
    make: fn(u64) -> T,
    lines: &mut Vec<Vec<String>>,
) {
    use rayon::slice::ParallelSliceMut as Rayon;
    use tussah::slice::ParallelSliceMut as Tussah;

    type Sort<T> = fn(&mut [T]);
    let sorts: [(&str, Sort<T>, Sort<T>); 2] = [
        ("stable", Rayon::par_sort, Tussah::par_sort),
        ("unstable", Rayon::par_sort_unstable, Tussah::par_sort_unstable),
    ];
    for (pattern, (sort, theirs, ours)) in
        PATTERNS.into_iter().flat_map(|it| sorts.map(|sort| (it, sort)))
    {
        let name = format!("{kind}, {}, {sort}", pattern.0);
        let cell = |&len: &usize| {
            // Short inputs differ from call to call, or the processor would learn their branches.
            let input = |seed| Vec::from_iter(keys(pattern, len, seed).into_iter().map(make));
            let inputs = Vec::from_iter((0..(200_000 / len.max(100)).max(1) as u64).map(input));
            let (mut copy, rounds) =
                (Vec::new(), args.rounds.div_ceil(if len < 5_000_000 { 1 } else { 5 }));
            let lead = median((0..rounds).map(|_| {
                rayon::scope(|_| time(&inputs, &mut copy, theirs)) / time(&inputs, &mut copy, ours)
            }));
            if lead < 0.95 { format!("**{lead:.2}**") } else { format!("{lead:.2}") }
        };
        if name.contains(&args.filter) {
            lines.push([name].into_iter().chain(args.lens.iter().map(cell)).collect());
            eprintln!("{}", lines[lines.len() - 1].join(" | "));
        }
    }
}

fn scan(args: &Args, len: usize) -> String {
    let mut values = keys(PATTERNS[0], len, 1);
    let mut time = |scan: fn(&mut [u64])| {
        let start = Instant::now();
        (0..(4_000_000 / len.max(1)).max(2)).for_each(|_| scan(black_box(&mut values)));
        start.elapsed().as_secs_f64()
    };
    let plain = |values: &mut [u64]| {
        let mut total = 0_u64;
        values
            .iter_mut()
            .for_each(|value| (total, *value) = [total.wrapping_add(*value); 2].into());
    };
    let ours = |values: &mut [u64]| values.par_scan_inclusive(u64::wrapping_add);
    format!("{:.2}", median((0..3 * args.rounds).map(|_| time(plain) / time(ours))))
}

/// Prints the times of the unstable sorts on 4M random `u64`s.
fn against_ips4o(args: &Args) -> Result<(), Box<dyn Error>> {
    let built = gxx::build("ips4o", "-fopenmp -mcx16 -latomic")
        .inspect_err(|error| eprintln!("left out: {error}"));
    let program = if args.require_peers { Some(built?) } else { built.ok() };
    let (inputs, mut copy, mut times) = ([keys(PATTERNS[0], 4 << 20, 1)], Vec::new(), Vec::new());
    for _ in 0..3 * args.rounds {
        let mut round = vec![
            time(&inputs, &mut copy, tussah::slice::ParallelSliceMut::par_sort_unstable),
            time(&inputs, &mut copy, <[u64]>::sort_unstable),
            time(&inputs, &mut copy, rayon::slice::ParallelSliceMut::par_sort_unstable),
        ];
        if let Some(program) = &program {
            let output = Command::new(program)
                .args([args.threads.to_string(), copy.len().to_string()])
                .output()?;
            round.push(String::from_utf8(output.stdout)?.trim().parse()?);
        }
        times.push(round);
    }
    let line = |(at, name): (usize, &str)| {
        let [millis, lead] =
            [|it: &[f64], at: usize| it[at] * 1e3, |it: &[f64], at: usize| it[at] / it[0]]
                .map(|of| digits(median(times.iter().map(|round| of(round, at)))));
        vec![name.to_owned(), millis, lead]
    };
    let names = ["tussah", "std", "rayon", "IPS4o"].into_iter().enumerate().take(times[0].len());
    println!("{}", table(&["4M random `u64`s, unstable", "ms", "over tussah's"], names.map(line)));
    Ok(())
}

fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    tussah::ThreadPoolBuilder::new().num_threads(args.threads.into()).build_global()?;
    rayon::ThreadPoolBuilder::new().num_threads(args.threads.into()).build_global()?;
    let mut lines = Vec::new();
    race(args, "u64", |key| key, &mut lines);
    race(args, "128 bytes", |key| Wide([key; 16]), &mut lines);
    race(args, "strings", |key| format!("{key:020}"), &mut lines);
    let name = "scan of u64 in place, against a plain loop";
    if name.contains(&args.filter) {
        lines.push(
            [name.to_owned()]
                .into_iter()
                .chain(args.lens.iter().map(|&len| scan(args, len)))
                .collect(),
        );
    }
    let lens = Vec::from_iter(args.lens.iter().map(usize::to_string));
    let headings = ["times as fast as rayon"].into_iter().chain(lens.iter().map(String::as_str));
    println!("{}", table(&Vec::from_iter(headings), lines));
    if "IPS4o".contains(&args.filter) { against_ips4o(args) } else { Ok(()) }
}

fn main() -> ExitCode {
    run(&Args::parse())
        .inspect_err(|error| eprintln!("sorts: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
