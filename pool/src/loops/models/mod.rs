//! Loom models of how a loop's threads share its items, on the shipped code.

mod claiming;
mod leaving;

use std::sync::Arc;

use loom::sync::atomic::Ordering::Relaxed;

use super::partition::pack;
use super::plan::{Partitions, Plan};
use super::{Options, Schedule};

/// The partitions begin with what an earlier loop has left in them.
fn plan(
    len: usize,
    schedule: Schedule,
    first_partitions: usize,
    threads: usize,
) -> Arc<Plan<'static>> {
    let partitions = Partitions::new(threads);
    let options = Options { schedule: Some(schedule), ..Options::DEFAULT };
    let plan = Plan::new(0..len, options, (first_partitions, threads), None, partitions);
    (0..threads).for_each(|partition| plan.partition(partition).word.store(pack(0..len), Relaxed));
    plan.prepare_partitions();
    Arc::new(plan)
}
