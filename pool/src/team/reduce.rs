//! Combining one value from each member.

use std::any::{TypeId, type_name};
use std::mem;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tussah_sync::Lock;

use super::Team;
use super::constructs::Construct;
use crate::scheduler::catch;

struct Reduction<T> {
    /// By rank, until the first member past the barrier takes them.
    parts: Lock<Vec<Option<T>>>,
    total: Lock<Option<T>>,
    /// `Relaxed`: it is set under the total's lock, and a fence follows.
    is_combined: AtomicBool,
}

impl Team<'_> {
    /// Combines the members' values with `op`, and gives each a copy of the result. It includes a
    /// [barrier](Self::barrier), and returns `None` if that is cancelled.
    ///
    /// One member combines them, from rank 0 upward, so `op` need not be commutative, and floats
    /// give the same bits in every team of the same size. A member that has returned has no value.
    ///
    /// # Panics
    ///
    /// As for a barrier, or if another member came to something else, or brought another type.
    ///
    /// ```
    /// tussah::team(4, |team| {
    ///     let ranks = team.reduce(team.rank().to_string(), |a, b| a + &b).unwrap();
    ///     assert_eq!(ranks, "0123"[..team.size()]);
    /// });
    /// ```
    #[track_caller]
    pub fn reduce<T>(&self, value: T, op: impl FnMut(T, T) -> T) -> Option<T>
    where
        T: Clone + Send + 'static,
    {
        let construct = Construct::Reduce { of: TypeId::of::<T>(), name: type_name::<T>() };
        let reduction = self.reach(construct, || Reduction::<T> {
            parts: self.common.lock(vec![None; self.size()]),
            total: self.common.lock(None),
            is_combined: AtomicBool::new(false),
        })?;
        reduction.parts.lock()[self.rank()] = Some(value);
        if self.barrier().is_cancelled() {
            return None;
        }

        let parts = mem::take(&mut *reduction.parts.lock());
        if parts.is_empty() {
            // Not on a lock: `op` may broadcast, or need this thread's index.
            self.common.wait_for_turn(|| reduction.is_combined.load(Relaxed));
        } else {
            let combine = || parts.into_iter().flatten().reduce(op);
            // The others must know of a panic by the time that they find no total.
            let combined = catch(|| self.exclusively("the operator of `reduce`", combine))
                .unwrap_or_else(|payload| {
                    self.common.fail(payload);
                    None
                });
            let mut total = reduction.total.lock();
            *total = combined;
            reduction.is_combined.store(true, Relaxed);
            drop(total);
            self.common.announce_turn();
        }
        let total = reduction.total.lock().clone();
        if total.is_none() {
            self.give_up();
        }
        total
    }
}
