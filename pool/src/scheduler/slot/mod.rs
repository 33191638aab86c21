//! Where a thread publishes its work, and what that work descends from.

pub(super) mod age;
pub(super) mod ancestry;
pub(super) mod blocked;
pub(super) mod call;
pub(super) mod deferral;
pub(super) mod nest;
mod oldest_fork;
pub(super) mod region;
pub(super) mod regions;
pub(super) mod slots;
pub(super) mod thread_slot;
