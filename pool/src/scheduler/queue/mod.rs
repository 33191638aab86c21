//! Pieces of work, the queues that hold them, and the signals that say when they are done.

pub(super) mod backlog;
pub(super) mod deque;
pub(super) mod fork_deque;
pub(super) mod injector;
pub(super) mod job;
pub(super) mod latch;
pub(super) mod ref_count;
pub(super) mod scope_queue;
pub(super) mod task;
pub(super) mod timeline;
