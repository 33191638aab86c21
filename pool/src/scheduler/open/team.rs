//! Desks for a team that is started from open work.
//!
//! Holders wait for such a team. A member that had no desk, and then needed one, could wait for
//! them in turn. So each member is given a desk before any runs, and the team is no larger than
//! that allows. A member may also broadcast, so those that wait for it run their desks' urgent
//! mail.

use super::lease::Lease;
use crate::scheduler::registry::Registry;
use crate::scheduler::slot::Slot;

/// Held desks, one for each rank from 1 on. There are none for a team outside open work.
#[derive(Default)]
pub(in crate::scheduler) struct TeamDesks(Vec<usize>);

impl TeamDesks {
    /// Holds from `least` to `most` desks. The error is how many there were.
    #[cold]
    pub(in crate::scheduler) fn hold(
        registry: &Registry,
        least: usize,
        most: usize,
    ) -> Result<Self, usize> {
        let desks = registry.desks();
        let held: Vec<_> = std::iter::from_fn(|| desks.try_hold(None)).take(most).collect();
        if held.len() < least {
            held.iter().for_each(|&index| desks.release(registry, index));
            return Err(held.len());
        }
        Ok(Self(held))
    }

    pub(in crate::scheduler) fn len(&self) -> usize {
        self.0.len()
    }

    /// Calls `member`, which must not unwind, as open work at the desk of `rank` if there is one.
    ///
    /// # Safety
    ///
    /// This must be called once for each rank, by a worker at top level, with its current `slot`.
    #[inline]
    pub(in crate::scheduler) unsafe fn seat(
        &self,
        rank: usize,
        slot: &Slot,
        member: impl FnOnce(),
    ) {
        let Some(&index) = self.0.get(rank - 1) else { return member() };
        // SAFETY: the desk was held for this rank alone, and the lease is a local.
        let lease = unsafe { Lease::new(slot.registry(), index) };
        let lineage = slot.lineage.get();
        slot.lineage.set(lineage.opened(true));
        lease.work(member);
        slot.lineage.set(lineage);
    }
}
