//! Teams: threads that run one closure truly at the same time, as in an OpenMP parallel region.
//!
//! A loop may run on one thread, so its items must not wait for each other. The members of a team
//! may. Start one with [`team()`] or [`try_team`]; [`Team`] has what its members can do together.
//! The constructs follow those of LLVM's OpenMP device runtime.
//!
//! ```
//! use tussah::Schedule;
//!
//! let values: Vec<u64> = (1..=1000).collect();
//! let totals = tussah::team(4, |team| {
//!     let mut part = 0;
//!     team.for_each(0..values.len(), Schedule::Static, |index| part += values[index]);
//!     team.reduce(part, |a, b| a + b)
//! });
//! assert!(totals.iter().all(|&total| total == Some(500_500)));
//! ```

mod common;
mod constructs;
mod member;
#[cfg(all(test, loom))]
mod models;
mod named;
mod ordered;
mod outcome;
mod reduce;
mod sections;
mod work_share;

use std::ops::RangeInclusive;
use std::sync::{Mutex, PoisonError};

use self::common::Common;
pub use self::member::Team;
pub use self::named::NamedBarrier;
pub use self::ordered::Turn;
pub use self::outcome::{Outcome, TeamSizeError};
pub use self::work_share::WorkShare;
use crate::os::cache;
use crate::scheduler::{CallersSpan, TeamReservation, catch, discard, with_slot};

/// Runs `body` on up to `size` threads of the current pool at the same time, and returns their
/// results by rank.
///
/// The caller is rank 0, unless the pool has its callers
/// [hand over](crate::ThreadPoolBuilder::caller_works). The others are workers that are idle at
/// that moment, so an idle pool grants the whole size, up to its own. A team never waits for a busy
/// worker: beside other work, or inside another team, it shrinks, down to the caller alone. The
/// size is fixed before any member runs. A team starts the workers that it lacks, and waits for
/// them for as long as another one comes each second.
///
/// # Panics
///
/// If `size` is zero. If a member panics, the others unwind from where they next wait for the team,
/// and the first panic is resumed here once all have ended.
///
/// ```
/// use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
///
/// let arrived = AtomicUsize::new(0);
/// tussah::team(4, |team| {
///     arrived.fetch_add(1, Relaxed);
///     team.barrier();
///     assert_eq!(arrived.load(Relaxed), team.size());
/// });
/// ```
#[track_caller]
pub fn team<F, R>(size: usize, body: F) -> Vec<R>
where
    F: Fn(&Team<'_>) -> R + Sync,
    R: Send,
{
    check_size(size);
    run(1..=size, &body).expect("the caller alone is a team")
}

/// As [`team()`], but with exactly `size` members or none.
///
/// # Errors
///
/// If the pool is smaller than `size`, or too few of its workers are idle. `body` has not run.
///
/// # Panics
///
/// As for [`team()`].
///
/// ```
/// assert_eq!(tussah::try_team(1, |team| team.rank()), Ok(vec![0]));
/// assert!(tussah::try_team(usize::MAX, |_| ()).is_err());
/// ```
#[track_caller]
pub fn try_team<F, R>(size: usize, body: F) -> Result<Vec<R>, TeamSizeError>
where
    F: Fn(&Team<'_>) -> R + Sync,
    R: Send,
{
    check_size(size);
    run(size..=size, &body).map_err(|available| TeamSizeError { requested: size, available })
}

#[track_caller]
pub(crate) fn check_size(size: usize) {
    assert!(size > 0, "a team needs a size of at least 1, not 0");
}

fn run<R: Send>(
    sizes: RangeInclusive<usize>,
    body: &(impl Fn(&Team<'_>) -> R + Sync),
) -> Result<Vec<R>, usize> {
    let mut span = CallersSpan::default();
    // SAFETY: it is a local of this call.
    unsafe { span.carry() };
    with_slot(|local| {
        let reserved = TeamReservation::new(local, sizes)?;
        let common = Common::new(reserved.size(), reserved.backoff());
        let results: Vec<_> = (0..reserved.size()).map(|_| Mutex::new(None)).collect();
        // Each pointer that a member follows into this stack is a cache miss.
        let shared = &common;
        let cells = results.as_slice();
        let member = move |rank| {
            cache::prefetch(&cells[rank]);
            shared.prefetch_returns();
            let team = Team::new(shared, rank);
            let outcome = catch(|| {
                let result = body(&team);
                *cells[rank].lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
                team.leave();
            });
            if let Err(payload) = outcome {
                shared.fail(payload);
            }
        };
        reserved.run(&member);
        cache::prefetch(cells);
        common.prefetch_returns();

        let results = results.into_iter().filter_map(|cell| cell.into_inner().ok().flatten());
        if let Some(payload) = common.into_panic() {
            for result in results {
                discard(result);
            }
            std::panic::resume_unwind(payload);
        }
        Ok(results.collect())
    })
}
