//! Runs random programs on rayon and on a contestant, shrinks those that break promise 11, and
//! prints them. docs/differential.md is the manual.

mod args;
mod report;
mod runners;

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{slice, thread};

use check::generate::generate;
use check::program::Program;
use check::shrink::shrink;
use check::term::Typed;
use check::verdict::{Fault, Judge, Measure, Role, Verdict};
use clap::{Parser, ValueEnum};
use rayon::prelude::*;

use crate::args::Args;
use crate::report::Failure;
use crate::runners::Runners;

const THOROUGH: Judge = Judge { measures: Measure::ALL, rounds: 9, rayon_reruns: 30 };

/// For the steps of shrinking, whose last is judged thoroughly.
const HASTY: Judge = Judge { measures: &[], rounds: 3, rayon_reruns: 2 };

fn main() -> ExitCode {
    let args = Args::parse();
    let cpus = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let jobs = args.jobs.map_or(2 * cpus, NonZeroUsize::get);
    rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global().expect("threads");
    match Runners::build(args.on) {
        Ok(runners) if compare(&args, &runners) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Returns whether the contestant passed.
fn compare(args: &Args, runners: &Runners) -> bool {
    let start = Instant::now();
    let judge = Judge { measures: args.measures(), ..THOROUGH };
    let programs = programs(args);
    if let [(_, program)] = &programs[..] {
        show_runs(runners, program);
    }
    let verdicts = judge_all(runners, judge, &programs);
    let seconds = start.elapsed().as_secs();

    let (mut failures, mut no_bar, mut passed) = (Vec::new(), Vec::new(), 0);
    for ((seed, program), verdict) in programs.into_iter().zip(verdicts) {
        match verdict {
            Verdict::Passed => passed += 1,
            Verdict::NoBar => no_bar.push(seed),
            Verdict::Failed(finding) => failures.push(Failure { seed, program, finding }),
        }
    }
    let on = args.on.to_possible_value().expect("none is hidden");
    println!(
        "{}: {passed} passed, {} failed, {} set no bar{}, in {seconds} s",
        on.get_name(),
        failures.len(),
        no_bar.len(),
        report::seed_list(&Vec::from_iter(no_bar.iter().flatten().copied())),
    );
    report::print_totals(&failures);
    if args.list {
        report::print_each(&failures);
    }

    let groups = report::by_fault(&failures);
    let chosen: Vec<_> = groups.values().flat_map(|group| spread(group, args.shrink)).collect();
    let shrunk: Vec<_> =
        chosen.par_iter().with_max_len(1).map(|failure| shrunk(args, runners, failure)).collect();
    let command = format!("cargo bench --bench differential -- --on {}", on.get_name());
    report::print_groups(&shrunk, &command);

    let has_bar = passed + failures.len() > no_bar.len();
    if !has_bar {
        eprintln!("error: too few programs end on rayon for this run to show anything");
    }
    failures.is_empty() && has_bar
}

fn programs(args: &Args) -> Vec<(Option<u64>, Program)> {
    if let Some(program) = &args.program {
        return vec![(None, program.clone())];
    }
    let seeds = (0..args.programs.get() as u64).map(|index| args.seed.wrapping_add(index));
    seeds.map(|seed| (Some(seed), generate(seed))).collect()
}

fn judge_all(runners: &Runners, judge: Judge, programs: &[(Option<u64>, Program)]) -> Vec<Verdict> {
    let judged = AtomicUsize::new(0);
    let verdicts = programs.par_iter().with_max_len(1).map(|(_, program)| {
        let verdict = runners.judge(judge, program);
        let judged = judged.fetch_add(1, Relaxed) + 1;
        if judged % 1000 == 0 && judged < programs.len() {
            eprintln!("{judged} of {} programs", programs.len());
        }
        verdict
    });
    verdicts.collect()
}

fn show_runs(runners: &Runners, program: &Program) {
    let text = program.to_term().to_string();
    println!("{text}");
    for role in [Role::Rayon, Role::Contestant] {
        let outcome = runners.run(role, &text, Duration::from_secs(10));
        println!("{role:?}: {}", outcome.map_or_else(|crash| crash, |o| o.to_term().to_string()));
    }
}

/// At most `count`, from the worst to the mildest, since the worst often share one cause.
fn spread<'a>(group: &[&'a Failure], count: usize) -> Vec<&'a Failure> {
    let count = count.min(group.len());
    (0..count).map(|index| group[index * group.len() / count]).collect()
}

/// The smallest program found that has the same fault.
fn shrunk(args: &Args, runners: &Runners, failure: &Failure) -> Failure {
    let deadline = Instant::now() + Duration::from_secs(args.shrink_seconds);
    let fault = &failure.finding.fault;
    let measures = if let Fault::Over(measure) = fault { slice::from_ref(measure) } else { &[] };
    let same_fault =
        |judge, program: &Program| match runners.judge(Judge { measures, ..judge }, program) {
            Verdict::Failed(finding) if finding.fault == *fault => Some(finding),
            _ => None,
        };
    // A program that is only just over its limit would not fail again for its reader.
    let least_excess = failure.finding.excess().min(2.0).midpoint(1.0);
    let steps = shrink(&failure.program, |program| {
        Instant::now() < deadline
            && same_fault(HASTY, program).is_some_and(|finding| finding.excess() >= least_excess)
    });
    let confirmed = steps.into_iter().rev().find_map(|program| {
        let finding = same_fault(THOROUGH, &program)?;
        Some(Failure { seed: failure.seed, program, finding })
    });
    confirmed.unwrap_or_else(|| failure.clone())
}
