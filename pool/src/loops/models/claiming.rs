//! Claiming and stealing items.

use std::ops::Range;
use std::sync::Arc;

use loom::sync::atomic::Ordering::Relaxed;

use super::plan;
use crate::loops::Schedule;
use crate::loops::claim::claim;
use crate::loops::pacer::Pacer;
use crate::loops::partition::{FREE, TAKEN};
use crate::loops::plan::{Cursor, Plan};
use crate::scheduler::models::{model, spawn};

/// Up to `MOST` claims by the thread in `PARTITION`.
fn claims<const PARTITION: usize, const MOST: usize>(plan: &Plan<'_>) -> Vec<Range<usize>> {
    let (mut cursor, mut pacer) = (Cursor::at(PARTITION), Pacer::new(plan.limits));
    std::iter::from_fn(|| claim(plan, &mut cursor, &mut pacer)).take(MOST).collect()
}

fn assert_covers(len: usize, claims: impl IntoIterator<Item = Vec<Range<usize>>>) {
    let mut items: Vec<_> = claims.into_iter().flatten().flatten().collect();
    items.sort_unstable();
    assert_eq!(items, Vec::from_iter(0..len));
}

/// Every item is in the first partition, where a thief takes them all.
fn lopsided(len: usize, threads: usize) -> Arc<Plan<'static>> {
    let plan = plan(len, Schedule::Auto, 1, threads);
    plan.widen();
    plan.partition(0).state.store(FREE, Relaxed);
    plan
}

#[test]
fn each_item_is_claimed_once_under_every_schedule() {
    for &schedule in Schedule::ALL {
        model(2, move || {
            let plan = plan(5, schedule, 2, 2);
            let other = spawn(&plan, claims::<1, 9>);
            assert_covers(5, [claims::<0, 9>(&plan), other.join().unwrap()]);
        });
    }
}

/// Each thread blocks in the item that it gets, so one that gave up would leave another unrun.
#[test]
fn items_in_mid_steal_are_not_taken_for_claimed() {
    model(4, || {
        let plan = lopsided(2, 2);
        let thief = spawn(&plan, claims::<1, 1>);
        assert_covers(2, [claims::<0, 1>(&plan), thief.join().unwrap()]);
    });
    model(4, || {
        let plan = lopsided(2, 3);
        let thief = spawn(&plan, claims::<1, 1>);
        assert_covers(2, [claims::<2, 1>(&plan), thief.join().unwrap()]);
    });
}

#[test]
fn items_that_are_stolen_back_are_not_lost_to_a_third_thread() {
    model(2, || {
        let plan = lopsided(4, 3);
        plan.partition(1).state.store(TAKEN, Relaxed);
        let third = spawn(&plan, claims::<2, 1>);
        let (thief, owner) = (claims::<1, 1>(&plan), claims::<0, 2>(&plan));
        assert_covers(4, [thief, owner, third.join().unwrap()]);
    });
}

#[test]
fn a_partition_that_comes_into_play_has_been_cleared() {
    model(3, || {
        let plan = plan(2, Schedule::Auto, 2, 3);
        let other = spawn(&plan, |plan| {
            assert!(plan.partitions_in_play() == 2 || plan.partition(2).word.load(Relaxed) == 0);
            claims::<1, 9>(plan)
        });
        assert!(plan.widen());
        assert_covers(2, [claims::<0, 9>(&plan), other.join().unwrap()]);
    });
}
