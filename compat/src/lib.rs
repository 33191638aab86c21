//! The API of rayon-core 1.13 on tussah's workers. With this in place of the real crate, rayon and
//! all that use it share one set of threads with tussah. `docs/patching.md` says how.
//!
//! It behaves as rayon does where that differs from tussah: work runs on the pool's threads, each
//! of which has an index. But a thread that waits runs only work that descends from its call.
//!
//! ```
//! let (a, b) = rayon_core::join(|| 1, rayon_core::current_thread_index);
//! assert!(a == 1 && b.is_some());
//! ```

mod broadcast;
mod builder;
mod configuration;
mod current;
mod error;
mod join;
mod launch;
mod scope;
mod spawn;
mod thread_builder;
mod thread_pool;

pub use broadcast::{broadcast, spawn_broadcast};
pub use builder::ThreadPoolBuilder;
#[expect(deprecated)]
pub use configuration::{Configuration, initialize};
pub use current::{current_num_threads, current_thread_has_pending_tasks, current_thread_index};
pub use error::ThreadPoolBuildError;
pub use join::{join, join_context};
pub use scope::{Scope, ScopeFifo, in_place_scope, in_place_scope_fifo, scope, scope_fifo};
pub use spawn::{spawn, spawn_fifo};
pub use thread_builder::ThreadBuilder;
pub use thread_pool::ThreadPool;
pub use tussah::{BroadcastContext, FnContext, Yield, max_num_threads, yield_local, yield_now};
