//! Combining one value from each member.

use std::any::{TypeId, type_name};

use super::Team;
use super::agenda::Construct;
use crate::scheduler::catch;

struct Reduction<T> {
    /// By rank, until the first member past the barrier combines them.
    parts: Vec<Option<T>>,
    total: Option<T>,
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
        let reduction = self.attend(construct, || {
            self.common.lock(Reduction::<T> { parts: vec![None; self.size()], total: None })
        })?;
        reduction.lock().parts[self.rank()] = Some(value);
        if self.barrier().is_cancelled() {
            return None;
        }

        let Reduction { parts, total } = &mut *reduction.lock();
        if !parts.is_empty() {
            let combine = || parts.drain(..).flatten().reduce(op);
            // The others must know of a panic by the time that they find no total.
            match catch(|| self.exclusively("the operator of `reduce`", combine)) {
                Ok(combined) => *total = combined,
                Err(payload) => self.common.fail(payload),
            }
        }
        if total.is_none() {
            self.give_up();
        }
        total.clone()
    }
}
