//! How many threads may work, and how the other workers poll, sleep and are woken.

pub(super) mod capacity;
pub(super) mod idle;
pub(super) mod spin;
pub(super) mod timer;
