//! Taking the samples. A round visits every row, and runs its contestants in a shuffled order, so
//! that a change in the machine's speed falls on all alike.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use common::request::Request;
use common::rows::Row;
use common::work::churn::steps_per_micro;
use indicatif::{ProgressBar, ProgressStyle};

use crate::args::Args;
use crate::programs::Programs;
use crate::results::{Results, RowResult, Run, main_count};

pub fn all(args: &Args, rows: &[&'static Row]) -> Result<Results, String> {
    let wanted = BTreeSet::from_iter(rows.iter().flat_map(|row| args.contestants(row)));
    let programs = Programs::build(&wanted, args.require_peers)?;
    let mut sampler = Sampler {
        args,
        programs: &programs,
        pace: steps_per_micro(),
        shuffler: fastrand::Rng::with_seed(1),
        failures: Vec::new(),
    };
    let counts = args.thread_counts();
    let run = |&threads: &usize| {
        // A row that names its own number of threads is measured once.
        let is_due = |row: &&&Row| row.threads.is_none() || threads == main_count(&counts);
        sampler.run(
            threads,
            rows.iter().filter(is_due).map(|row| RowResult::new(row, threads)).collect(),
        )
    };
    let runs = counts.iter().map(run).collect();
    let skipped = wanted.iter().filter(|&&who| !programs.has(who));
    Ok(Results {
        machine: machine(),
        millis: args.millis,
        runs,
        skipped: skipped.map(|who| who.label().to_owned()).collect(),
        failures: sampler.failures,
    })
}

struct Sampler<'a> {
    args: &'a Args,
    programs: &'a Programs,
    pace: f64,
    shuffler: fastrand::Rng,
    failures: Vec<String>,
}

impl Sampler<'_> {
    fn run(&mut self, threads: usize, mut rows: Vec<RowResult>) -> Run {
        for result in &mut rows {
            let contestants = self.args.contestants(result.row).into_iter();
            let built = contestants.filter(|&who| self.programs.has(who));
            result.samples.extend(built.map(|who| (who, Vec::new())));
        }
        let each_round = rows.iter().map(|result| result.samples.len()).sum::<usize>() as u64;
        let style =
            ProgressStyle::with_template("{prefix} [{bar:30}] {elapsed}, {eta} left: {msg}");
        let bar = ProgressBar::new(0).with_style(style.expect("it is valid").progress_chars("=> "));
        let (start, most) = (Instant::now(), self.args.rounds.get());
        let (mut done, mut rounds) = (0, most);
        while done < rounds {
            let stage = format!("{threads} threads, round {} of {rounds}", done + 1);
            if bar.is_hidden() {
                eprintln!("{stage}");
            }
            bar.set_prefix(stage);
            bar.set_length(each_round.saturating_mul(rounds as u64));
            rows.iter_mut().for_each(|result| self.round(result, &bar));
            done += 1;
            let each = start.elapsed().as_secs_f64() / done as f64;
            rounds = most.min((60.0 * f64::from(self.args.minutes) / each) as usize);
        }
        bar.finish_and_clear();
        Run { threads, rounds: done, rows }
    }

    /// A contestant that fails leaves the row, and the others go on.
    fn round(&mut self, result: &mut RowResult, bar: &ProgressBar) {
        let (row, time) = (result.row, Duration::from_millis(self.args.millis.into()));
        let threads = result.threads;
        let mut order = Vec::from_iter(result.samples.keys().copied());
        self.shuffler.shuffle(&mut order);
        bar.set_message(row.name);
        for who in order {
            match self.programs.sample(&Request { row, who, threads, time, pace: self.pace }) {
                Ok(sample) => result.samples.entry(who).or_default().push(sample),
                Err(reason) => {
                    let (label, name) = (who.label(), row.name);
                    let failure =
                        format!("{label} failed on {name:?}, {threads} threads: {reason}");
                    bar.suspend(|| eprintln!("{failure}"));
                    self.failures.push(failure);
                    result.samples.remove(&who);
                }
            }
            bar.inc(1);
        }
    }
}

fn machine() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let model = model.map_or(std::env::consts::ARCH, |(_, model)| model.trim());
    let cpus = std::thread::available_parallelism().map_or(1, |count| count.get());
    format!("{cpus} CPUs of {model}, {}", std::env::consts::OS)
}
