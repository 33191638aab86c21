//! What a program is, and what it gives when it runs on one thread with no pool.

use std::fmt;

use tussah::Schedule;

/// Locks that all callers share. A node takes only one above those that its ancestors hold.
pub const LOCKS: usize = 3;

/// A tree of nodes in preorder, so the root is node 0.
pub struct Program {
    pub nodes: Vec<Node>,
}

pub struct Node {
    pub kind: Kind,
    pub children: Vec<usize>,
    /// Its descendants are the nodes after it and before this one.
    pub end: usize,
    /// The nearest detached task that it is in, or else the root.
    pub task: usize,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Leaf(Pause),
    Panic,
    Resize { pool: usize, size: usize },
    Catch,
    Install { pool: usize },
    Lock { lock: usize, as_blocking: bool },
    Hint(Hint),
    Join,
    Scope(ScopeForm),
    Loop { form: LoopForm, schedule: Schedule, min_len: usize, max_len: usize, threads: usize },
    Stream { window: usize },
    Pipeline { limit: usize },
    Graph { pool: usize },
    Team { form: TeamForm, schedule: Schedule, size: usize },
    Tasks { fate: Fate, pool: usize },
}

#[derive(Clone, Copy, Debug)]
pub enum Pause {
    None,
    Yield,
    /// Long enough for a worker to look up after it.
    Spin,
}

#[derive(Clone, Copy, Debug)]
pub enum Hint {
    Background,
    Blocking,
    KeepWarm,
    CancelledToken,
}

#[derive(Clone, Copy, Debug)]
pub enum ScopeForm {
    Plain,
    Fifo,
    Cancellable,
    InPlace { pool: usize },
}

/// `at` counts among the node's children.
#[derive(Clone, Copy, Debug)]
pub enum LoopForm {
    ForEach,
    Collect,
    Reduce,
    MapInit,
    FindFirst { at: usize },
    Cancellable { at: Option<usize> },
}

#[derive(Clone, Copy, Debug)]
pub enum TeamForm {
    Loop,
    NoWait,
    Ordered,
    Singles,
    Cancel { at: usize },
}

/// What becomes of a detached task. All but the first have a handle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Spawn,
    Detach,
    Wait,
    CancelAndWait,
    Drop,
}

/// What `check_cancelled` may say in a node.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Tokens {
    Clear,
    Racing,
    Cancelled,
}

/// Stands for the results of a node's children where the node has no use for them.
pub const NOTHING: u64 = 0;

/// Depends on the order of the `parts`.
pub fn digest(parts: impl IntoIterator<Item = u64>) -> u64 {
    parts
        .into_iter()
        .fold(NOTHING, |sum, part| (sum.rotate_left(7) ^ part).wrapping_mul(0x9E37_79B9_7F4A_7C15))
}

impl Program {
    /// The result of each node, or `None` for one that panics.
    pub fn run_sequentially(&self) -> Vec<Option<u64>> {
        let mut results = vec![None; self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate().rev() {
            let parts: Option<Vec<u64>> = node.children.iter().map(|&id| results[id]).collect();
            let inner = match node.kind {
                Kind::Panic => None,
                Kind::Catch => Some(parts.map_or(NOTHING, digest)),
                Kind::Loop { form: LoopForm::FindFirst { at }, .. } => {
                    parts.map(|parts| digest([parts[at]]))
                }
                Kind::Loop { form: LoopForm::Cancellable { at: Some(_) }, .. }
                | Kind::Team { form: TeamForm::Cancel { .. }, .. } => Some(NOTHING),
                Kind::Tasks { fate, .. } if fate != Fate::Wait => Some(NOTHING),
                _ => parts.map(digest),
            };
            results[id] = inner.map(|inner| digest([id as u64 + 1, inner]));
        }
        results
    }

    pub fn descends(&self, id: usize, ancestor: usize) -> bool {
        (ancestor..self.nodes[ancestor].end).contains(&id)
    }
}

/// An outline, without the leaves.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut ends = Vec::new();
        for (id, node) in self.nodes.iter().enumerate() {
            ends.retain(|&end| end > id);
            if !matches!(node.kind, Kind::Leaf(_)) {
                writeln!(f, "{:1$}{id}..{2} {3:?}", "", 2 * ends.len(), node.end, node.kind)?;
            }
            ends.push(node.end);
        }
        Ok(())
    }
}
