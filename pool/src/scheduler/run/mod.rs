//! What threads do: publish work, steal it, run it, and wait for it.

pub(super) mod blocking;
pub(super) mod detached;
mod detached_stealer;
pub(super) mod entry;
pub(crate) mod fork;
pub(super) mod handed_over;
pub(super) mod inherit;
mod oldest;
pub(super) mod on_top;
pub(super) mod open_region;
pub(super) mod participant;
pub(super) mod permits;
pub(super) mod preempt;
pub(crate) mod scope_tasks;
pub(super) mod search;
mod searcher;
mod streak;
pub(super) mod task_picker;
pub(super) mod task_wait;
pub(super) mod team;
pub(super) mod thief;
pub(super) mod ticker;
pub(super) mod wait;
pub(super) mod worker;
