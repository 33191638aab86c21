//! Times the parallel code of published crates.
//!
//! `crates time ROW` prints the median nanoseconds of one row, and its result. `crates compare
//! ROUNDS BUILD...` runs that in each of those builds in turn, and prints a table. The first build
//! is the one to compare with.

mod rows;

use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use rows::ROWS;

/// Each run is a new process, and short, so it shows what a command-line tool would get.
const RUN: Duration = Duration::from_millis(60);

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn time(name: &str) {
    let (_, prepare) = ROWS.iter().find(|row| row.0 == name).expect("no row has that name");
    let mut work = prepare();
    let (result, start, mut nanos) = (work(), Instant::now(), Vec::new());
    while start.elapsed() < RUN || nanos.len() < 3 {
        let call = Instant::now();
        black_box(work());
        nanos.push(call.elapsed().as_nanos() as f64);
    }
    println!("{} {result}", median(nanos));
}

/// The nanoseconds and the result that `build` prints for a row.
fn run(build: &str, row: &str) -> (f64, String) {
    let output = Command::new(build).args(["time", row]).output().expect("the build can be run");
    assert!(output.status.success(), "{build}: {}", String::from_utf8_lossy(&output.stderr));
    let line = String::from_utf8_lossy(&output.stdout);
    let (nanos, result) = line.split_once(' ').expect("it prints two numbers");
    (nanos.parse().expect("the first is a time"), result.to_owned())
}

fn compare(rounds: usize, builds: &[&str]) {
    println!("| work | {}, µs | {} |", builds[0], builds[1..].join(" | "));
    println!("|---|{}", "---|".repeat(builds.len()));
    for (row, _) in ROWS {
        let round = |_| Vec::from_iter(builds.iter().map(|build| run(build, row)));
        let rounds = Vec::from_iter((0..rounds).map(round));
        let agree = rounds.iter().flatten().all(|(_, result)| *result == rounds[0][0].1);
        assert!(agree, "the results of `{row}` differ");
        print!("| {row} | {:.0} |", median(rounds.iter().map(|it| it[0].0 / 1e3).collect()));
        for at in 1..builds.len() {
            print!(" {:.2} |", median(rounds.iter().map(|it| it[at].0 / it[0].0).collect()));
        }
        println!();
    }
}

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["time", row] => time(row),
        ["compare", rounds, ref builds @ ..] if builds.len() > 1 => {
            let rounds = rounds.parse().ok().filter(|&rounds| rounds > 0);
            compare(rounds.expect("ROUNDS must be a number above zero"), builds)
        }
        _ => panic!("usage: crates time ROW, or crates compare ROUNDS BUILD BUILD..."),
    }
}
