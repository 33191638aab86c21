//! Why a graph did not run to its end.

use std::convert::Infallible;
use std::error::Error;
use std::fmt;

/// Why a [`Graph`](super::Graph) did not run all its nodes.
///
/// ```
/// let mut graph = tussah::flow::Graph::fallible();
/// graph.try_add("load", || Err("no such file"));
/// assert_eq!(graph.run().unwrap_err().to_string(), r#"node "load" failed: no such file"#);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GraphError<E = Infallible> {
    /// Each of these nodes must come before the next, and the last before the first. None has run.
    Cycle(Vec<String>),
    /// A node returned an error.
    Failed {
        /// The node's name.
        node: String,
        /// What it returned.
        error: E,
    },
    /// A [token](crate::CancelToken) that is over the call was cancelled.
    Cancelled,
}

impl<E: fmt::Display> fmt::Display for GraphError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cycle(nodes) => {
                f.write_str("the graph has a cycle: ")?;
                nodes.iter().try_for_each(|node| write!(f, "{node:?} -> "))?;
                nodes.iter().take(1).try_for_each(|node| write!(f, "{node:?}"))
            }
            Self::Failed { node, error } => write!(f, "node {node:?} failed: {error}"),
            Self::Cancelled => crate::context::Cancelled.fmt(f),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> Error for GraphError<E> {}
