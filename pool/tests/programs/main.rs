//! Seeded random programs, from several callers over two pools.
//!
//! Each node of a program is checked against a sequential run, for running once, for isolation and
//! for its tokens, and each value for being dropped once. A seed fixes the programs but not the
//! interleaving, so a replay repeats its round. `--cfg tussah_races` widens the scheduler's races.
//!
//! | Variable | Sets | Default |
//! |---|---|---|
//! | `TUSSAH_TEST_SEED` | the seed of the first round; the next has one more | 0 |
//! | `TUSSAH_TEST_REPLAY` | the seed of every round | |
//! | `TUSSAH_TEST_PROGRAMS` | the least number of programs | 10,000 |
//! | `TUSSAH_TEST_SECONDS` | the least time | 0 |
//! | `TUSSAH_TEST_SPIN` | spinning `on` or `off` | by the seed |
//! | `TUSSAH_TEST_PATIENCE` | the seconds after which a round has hung | 120 |
#![cfg(not(loom))]

mod execute;
mod generate;
mod ledger;
mod program;
mod round;
#[path = "../support/mod.rs"]
mod support;
mod watchdog;

use std::env;
use std::time::{Duration, Instant};

use round::Round;
use watchdog::Watchdog;

fn number(name: &str) -> Option<u64> {
    let text = env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is {text:?}, not a whole number")))
}

fn spinning() -> Option<bool> {
    env::var("TUSSAH_TEST_SPIN").ok().map(|text| match &*text {
        "on" => true,
        "off" => false,
        _ => panic!("TUSSAH_TEST_SPIN is {text:?}, not on or off"),
    })
}

/// The only test here, since the watchdog takes over the process.
#[test]
fn random_programs_match_their_sequential_runs() {
    let first = number("TUSSAH_TEST_SEED").unwrap_or(0);
    let (replay, spins) = (number("TUSSAH_TEST_REPLAY"), spinning());
    let least = number("TUSSAH_TEST_PROGRAMS").unwrap_or(10_000);
    let time = Duration::from_secs(number("TUSSAH_TEST_SECONDS").unwrap_or(0));
    let patience = Duration::from_secs(number("TUSSAH_TEST_PATIENCE").unwrap_or(120));

    let (watchdog, start) = (Watchdog::start(patience), Instant::now());
    let (mut rounds, mut programs, mut nodes) = (0, 0, 0);
    while programs < least || start.elapsed() < time {
        let seed = replay.unwrap_or(first.wrapping_add(rounds));
        watchdog.begin_round(seed);
        let round = Round::new(seed, spins);
        rounds += 1;
        programs += round.programs() as u64;
        nodes += round.run() as u64;
    }
    let seconds = start.elapsed().as_secs_f64();
    println!("\npassed: {programs} programs, {nodes} nodes, {rounds} rounds, {seconds:.1} seconds");
}
