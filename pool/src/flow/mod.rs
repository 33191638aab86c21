//! Pipelines and task graphs, as in oneTBB and Taskflow.
//!
//! | For | Use |
//! |---|---|
//! | a stream of items that each pass through the same stages | [`pipeline`] |
//! | a fixed set of jobs, some of which must wait for others | [`Graph`] |
//!
//! Both may borrow from the caller, who works on them and can finish them alone.
//!
//! ```
//! let mut squares = Vec::new();
//! tussah::flow::pipeline(1..=3, 8).map(|n| n * n).in_order().for_each(|n| squares.push(n));
//! assert_eq!(squares, [1, 4, 9]);
//! ```

mod dispatch;
mod graph;
pub(crate) mod ordered_map;
mod pipeline;
mod reorder;

pub use graph::{Graph, GraphError, LocalGraph, Node};
pub use pipeline::{Pipeline, Serial, pipeline};
