//! Pieces of work, the queues that hold them, and the signals that say when they are done.

mod blocks;
pub(super) mod budget;
pub(super) mod fork_deque;
pub(super) mod injector;
pub(super) mod job;
pub(super) mod lanes;
pub(super) mod latch;
pub(super) mod queued;
pub(super) mod ref_count;
pub(super) mod task;
pub(super) mod task_queue;
