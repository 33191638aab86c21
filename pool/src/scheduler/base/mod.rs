//! Small tools that know nothing of scheduling.

pub(super) mod races;
pub(super) mod table;
pub(super) mod unwind;
