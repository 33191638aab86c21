//! Small tools that know nothing of scheduling.

pub(super) mod races;
pub(super) mod spin_lock;
pub(super) mod table;
pub(super) mod unwind;
