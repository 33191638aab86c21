//! `Interleaved`'s sharing: partition `s` of `n` is dealt the units `s`, `s + n`, `s + 2n` and so
//! on.
//!
//! A partition's word counts the rounds that have been claimed from it. All accesses are `Relaxed`:
//! units are only numbers, and carry no data.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::plan::{Cursor, Plan};
use crate::tuning::INTERLEAVED_LEAD;

/// Claims the next unit for the thread at `cursor`. `None` means that its partition is finished.
pub(super) fn claim(plan: &Plan<'_>, cursor: &mut Cursor) -> Option<Range<usize>> {
    if plan.options.keeps_runs {
        // Every unit run ahead of a slow or absent thread is one more partial result to hold. So a
        // thread that is too far ahead takes the slowest partition's next unit instead.
        let round = |partition| plan.partition(partition).word.load(Relaxed);
        while round(cursor.partition) >= cursor.round_limit {
            // Rounds only rise, so a partition that is level with the last slowest is the slowest
            // now. Where many are absent, that spares a reading of every partition for each unit.
            let is_level =
                |&partition: &usize| round(partition) + INTERLEAVED_LEAD <= cursor.round_limit;
            let level = (cursor.slowest..plan.threads).find(is_level);
            let slowest =
                level.or_else(|| (0..plan.threads).min_by_key(|&partition| round(partition)))?;
            (cursor.slowest, cursor.round_limit) = (slowest, round(slowest) + INTERLEAVED_LEAD);
            if round(cursor.partition) >= cursor.round_limit {
                if let Some(unit) = deal(plan, slowest) {
                    return Some(unit);
                }
            }
        }
    }
    deal(plan, cursor.partition)
}

fn deal(plan: &Plan<'_>, partition: usize) -> Option<Range<usize>> {
    let round = usize::try_from(plan.partition(partition).word.fetch_add(1, Relaxed)).ok()?;
    let unit = round.checked_mul(plan.threads)?.checked_add(partition)?;
    (unit < plan.grid.units()).then(|| unit..unit + 1)
}
