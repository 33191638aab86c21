//! Joins, scopes and detached tasks, on the scheduler, and what a task can tell its pool.

mod broadcast;
mod current;
mod handle;
mod hints;
mod join;
mod scope;
mod scope_core;
mod scope_fifo;
mod spawn;
mod task_cell;
mod task_error;

pub use broadcast::{broadcast, spawn_broadcast};
pub(crate) use broadcast::{broadcast_in, spawn_broadcast_in};
pub(crate) use current::yield_in;
pub use current::{BroadcastContext, Yield, current_thread_index, yield_local, yield_now};
pub(crate) use handle::spawn_with_handle_in;
pub use handle::{TaskHandle, spawn_with_handle};
pub use hints::{background, blocking, keep_warm};
pub(crate) use join::join_moved;
pub use join::{FnContext, join, join_context};
pub(crate) use scope::scope_in;
pub use scope::{Scope, cancellable_scope, in_place_scope, scope};
pub(crate) use scope_fifo::scope_fifo_in;
pub use scope_fifo::{ScopeFifo, in_place_scope_fifo, scope_fifo};
pub(crate) use spawn::spawn_in;
pub use spawn::{spawn, spawn_fifo};
pub use task_error::TaskError;
