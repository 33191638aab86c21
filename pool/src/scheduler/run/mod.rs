//! What threads do: publish work, steal it, run it, and wait for it.

pub(super) mod blocking;
pub(super) mod detached;
pub(super) mod entry;
pub(crate) mod fork;
pub(super) mod inherit;
pub(super) mod open_region;
pub(super) mod participant;
pub(super) mod preempt;
pub(super) mod search;
pub(super) mod team;
pub(super) mod wait;
pub(super) mod worker;
