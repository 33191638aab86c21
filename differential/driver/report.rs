//! Printing findings, grouped by their fault and by the shape of their shrunk program.

use std::collections::BTreeMap;

use check::program::Program;
use check::term::Typed;
use check::verdict::{Fault, Finding};

/// The most seeds that are listed on a line.
const SEEDS_SHOWN: usize = 12;

/// A program that failed.
#[derive(Clone)]
pub struct Failure {
    /// The seed that it was generated from, if it was.
    pub seed: Option<u64>,
    pub program: Program,
    pub finding: Finding,
}

/// Shows the worst program of each group, in a `command` that repeats it.
pub fn print_groups(failures: &[Failure], command: &str) {
    let shape =
        |failure: &Failure| (failure.finding.fault.clone(), failure.program.to_term().shape());
    for group in group_by(failures, shape).values() {
        let worst = group[0];
        println!("\n{}{}", worst.finding, seeds(group));
        // Another measure could hide this one.
        let only = match worst.finding.fault {
            Fault::Over(measure) => format!("--measures {}", measure.name()),
            _ => "--results-only".to_owned(),
        };
        println!("    {command} {only} --program '{}'", worst.program.to_term());
    }
}

/// A line for each fault.
pub fn print_totals(failures: &[Failure]) {
    for group in by_fault(failures).values() {
        println!("{:6} like {}{}", group.len(), group[0].finding, seeds(group));
    }
}

/// Every failure, with its program.
pub fn print_each(failures: &[Failure]) {
    println!();
    for failure in by_fault(failures).into_values().flatten() {
        println!("{}{}\n    {}", failure.finding, seeds(&[failure]), failure.program.to_term());
    }
}

/// Each fault's failures, the worst first.
pub fn by_fault(failures: &[Failure]) -> BTreeMap<Fault, Vec<&Failure>> {
    group_by(failures, |failure| failure.finding.fault.clone())
}

fn group_by<K: Ord>(failures: &[Failure], key: fn(&Failure) -> K) -> BTreeMap<K, Vec<&Failure>> {
    let mut sorted: Vec<_> = failures.iter().collect();
    sorted.sort_by(|a, b| b.finding.excess().total_cmp(&a.finding.excess()));
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    sorted.into_iter().for_each(|failure| groups.entry(key(failure)).or_default().push(failure));
    groups
}

pub fn seed_list(seeds: &[u64]) -> String {
    let shown: Vec<_> = seeds.iter().take(SEEDS_SHOWN).map(u64::to_string).collect();
    let more = if seeds.len() > SEEDS_SHOWN { " and more" } else { "" };
    if seeds.is_empty() { String::new() } else { format!(" (seeds {}{more})", shown.join(" ")) }
}

fn seeds(group: &[&Failure]) -> String {
    seed_list(&group.iter().filter_map(|failure| failure.seed).collect::<Vec<_>>())
}
