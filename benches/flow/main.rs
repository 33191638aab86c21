//! Times pipelines and task graphs beside oneTBB and Taskflow, and checks each result against that
//! of sequential code. Each contestant has a process of its own, and they take turns.

#[path = "../speed/programs/gxx.rs"]
mod gxx;
mod work;

use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use clap::Parser;
use common::markdown::{digits, table};
use common::timing::median;

use crate::work::{NODES, Shape, Work};

/// Times pipelines and task graphs beside oneTBB and Taskflow.
#[derive(Parser)]
struct Args {
    /// Run only the rows whose names have this text.
    filter: Option<String>,
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..))]
    threads: u16,
    /// How many times each contestant runs each row.
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Fail if oneTBB or Taskflow cannot be built, rather than leave it out.
    #[arg(long)]
    require_peers: bool,
    /// Run one row here: its number, the threads, and the steps in a microsecond.
    #[arg(long, hide = true, num_args = 3)]
    child: Vec<u64>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn rows(micro: u64) -> Vec<(String, Work)> {
    let pipelines = [1, 10, 100, 1000].map(|micros| {
        let work = Work::Pipeline { items: 40_000 / micros + 60, steps: micros * micro / 10 };
        (format!("pipeline, {micros} µs an item"), work)
    });
    let sleeping =
        ("pipeline that sleeps, 8 threads".to_owned(), Work::SleepingPipeline { items: 200 });
    let graphs = [Shape::Chain, Shape::Wavefront, Shape::Random].into_iter().flat_map(|shape| {
        [0, 1, 10].map(|micros| {
            let name = format!("{shape:?} graph, {micros} µs a node").to_lowercase();
            (name, Work::Graph { shape, steps: micros * micro })
        })
    });
    pipelines.into_iter().chain([sleeping]).chain(graphs).collect()
}

/// Runs a contestant, which reads `input` and prints its seconds and its result.
fn sample(mut command: Command, input: &str) -> Result<(f64, u64), Box<dyn std::error::Error>> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().ok_or("no pipe")?.write_all(input.as_bytes())?;
    let output = String::from_utf8(child.wait_with_output()?.stdout)?;
    let (seconds, result) = output.trim().split_once(' ').ok_or(format!("{command:?} failed"))?;
    Ok((seconds.parse()?, result.parse()?))
}

/// What `Request` in `cpp/flow.hpp` reads.
fn request(work: Work, threads: u64) -> String {
    match work {
        Work::Pipeline { items, steps } => format!("pipeline {threads} {items} {steps}"),
        Work::SleepingPipeline { items } => format!("sleeping {threads} {items} 0"),
        Work::Graph { shape, steps } => {
            let edge = |text, (from, to)| text + format!(" {from} {to}").as_str();
            shape.edges().into_iter().fold(format!("graph {threads} {NODES} {steps}"), edge)
        }
    }
}

fn run(args: &Args) -> Result<(), Box<dyn std::error::Error>> {
    let mut peers = Vec::new();
    for (name, flags) in [("flow-tbb", "-ltbb"), ("flow-taskflow", "-std=c++20")] {
        let built = gxx::build(name, flags).inspect_err(|error| eprintln!("left out: {error}"));
        peers.push(if args.require_peers { Some(built?) } else { built.ok() });
    }
    let (micro, this_program) = (work::steps_in_a_micro(), std::env::current_exe()?);
    let mut lines = Vec::new();
    for (number, (name, work)) in rows(micro).into_iter().enumerate() {
        if !name.contains(args.filter.as_deref().unwrap_or_default()) {
            continue;
        }
        let (threads, units) = match work {
            Work::Pipeline { items, .. } => (args.threads.into(), items),
            Work::SleepingPipeline { items } => (8, items),
            Work::Graph { .. } => (args.threads.into(), NODES as u64),
        };
        let own = |threads: u64| {
            let mut command = Command::new(&this_program);
            command.arg("--child").args([number as u64, threads, micro].map(|n| n.to_string()));
            sample(command, "")
        };
        let input = request(work, threads);
        let peer = |program: &Path| sample(Command::new(program), &input);
        // Sequential code, tussah, and then the peers.
        let mut times: [Vec<f64>; 4] = Default::default();
        for _ in 0..args.rounds {
            let [tbb, taskflow] = [0, 1].map(|at| peers[at].as_deref().map(peer));
            let samples = [Some(own(0)), Some(own(threads)), tbb, taskflow];
            let mut expected = None;
            for (sample, times) in samples.into_iter().zip(&mut times) {
                let Some((seconds, result)) = sample.transpose()? else { continue };
                if *expected.get_or_insert(result) != result {
                    return Err(format!("a contestant's result for `{name}` is wrong").into());
                }
                times.push(seconds * 1e6 / units as f64);
            }
        }
        let cell = |who: usize| match &times[who] {
            none if none.is_empty() => String::new(),
            own if who < 2 => digits(median(own.iter().copied())),
            theirs => {
                let lead = median(theirs.iter().zip(&times[1]).map(|(theirs, ours)| theirs / ours));
                format!("{} ({lead:.2}x)", digits(median(theirs.iter().copied())))
            }
        };
        lines.push([name].into_iter().chain((0..4).map(cell)).collect());
    }
    let headings = ["µs an item or a node", "sequential", "tussah", "oneTBB", "Taskflow"];
    println!("{}", table(&headings, lines));
    Ok(())
}

fn main() -> ExitCode {
    let args = Args::parse();
    if let [row, threads, micro] = args.child[..] {
        let (seconds, result) = rows(micro)[row as usize].1.run(threads as usize);
        println!("{seconds} {result}");
    } else if let Err(error) = run(&args) {
        eprintln!("flow: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
