//! The record of one run of a program, and the checks on it.
//!
//! The marks are `Relaxed`, so that they lend the pool no ordering that it lacks.

use std::cell::Cell;
use std::fmt::Arguments;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Weak};

use crate::program::{Fate, Kind, Program, Tokens};
use crate::round::World;
use crate::watchdog;

const STARTED: u8 = 1;
const ENDED: u8 = 2;
const INPUT_DROPPED: u8 = 4;
const OUTPUT_DROPPED: u8 = 8;

/// Every value holds the ledger, which therefore closes when the last has been dropped.
pub struct Ledger {
    pub program: Program,
    pub expected: Vec<Option<u64>>,
    world: Weak<World>,
    marks: Vec<AtomicU8>,
    handled_panics: AtomicUsize,
    /// Gets the number of nodes that ran.
    closed: Sender<usize>,
}

/// The right to run a node.
pub struct Input {
    pub ledger: Arc<Ledger>,
    pub id: usize,
}

/// What a node returns, or panics with.
pub struct Output {
    ledger: Arc<Ledger>,
    pub id: usize,
    pub digest: u64,
}

/// The innermost thing on a thread's stack.
#[derive(Clone, Copy, Debug)]
enum Top {
    Nothing,
    Node(*const Ledger, usize),
    /// A call from which no node descends.
    Sealed,
}

thread_local! {
    static TOP: Cell<Top> = const { Cell::new(Top::Nothing) };
}

/// Puts the former top back when dropped.
pub struct Frame(Top);

/// Calls `call`, during which no node may start on this thread.
pub fn sealed<R>(call: impl FnOnce() -> R) -> R {
    let _frame = Frame(TOP.replace(Top::Sealed));
    call()
}

impl Ledger {
    /// Returns the input of the root.
    pub fn open(program: Program, world: &Arc<World>, closed: Sender<usize>) -> Input {
        let ledger = Self {
            expected: program.run_sequentially(),
            marks: program.nodes.iter().map(|_| AtomicU8::new(0)).collect(),
            program,
            world: Arc::downgrade(world),
            handled_panics: AtomicUsize::new(0),
            closed,
        };
        Input { ledger: Arc::new(ledger), id: 0 }
    }

    pub fn world(&self) -> Arc<World> {
        self.world.upgrade().expect("a round outlasts its programs")
    }

    pub fn check(&self, holds: bool, id: usize, otherwise: Arguments<'_>) {
        if !holds {
            watchdog::fail(format_args!("node {id} {otherwise}, in\n{}", self.program));
        }
    }

    fn mark(&self, id: usize, mark: u8, what: &str) {
        let is_first = self.marks[id].fetch_or(mark, Relaxed) & mark == 0;
        self.check(is_first, id, format_args!("{what} twice"));
    }

    fn has(&self, id: usize, mark: u8) -> bool {
        self.marks[id].load(Relaxed) & mark != 0
    }

    /// Checks that the node may start, on this thread and with the tokens that are over it.
    pub fn start(&self, id: usize) -> Frame {
        self.mark(id, STARTED, "ran");
        let nodes = &self.program.nodes;
        let top = TOP.replace(Top::Node(self, id));
        let is_isolated = match top {
            Top::Nothing => true,
            Top::Node(ledger, outer) if std::ptr::eq(ledger, self) => match nodes[outer].kind {
                Kind::Tasks { fate, .. } => {
                    matches!(fate, Fate::Wait | Fate::CancelAndWait)
                        && nodes[outer].children.contains(&nodes[id].task)
                }
                _ => self.program.descends(id, outer) && nodes[id].task == nodes[outer].task,
            },
            Top::Node(..) | Top::Sealed => false,
        };
        self.check(is_isolated, id, format_args!("broke isolation: it ran on top of {top:?}"));

        let is_cancelled = tussah::check_cancelled().is_err();
        let forbidden = if is_cancelled { Tokens::Clear } else { Tokens::Cancelled };
        self.check(nodes[id].tokens != forbidden, id, format_args!("has the wrong tokens"));
        Frame(top)
    }

    /// Checks the node's result, which is `None` if it panicked.
    pub fn end(&self, id: usize, result: Option<u64>) {
        let expected = self.expected[id];
        self.check(result == expected, id, format_args!("gave {result:?}, not {expected:?}"));
        self.mark(id, ENDED, "ended");
    }

    pub fn check_has_ended(&self, id: usize) {
        self.check(self.has(id, ENDED), id, format_args!("had not ended when its successor began"));
    }

    /// Checks that the first `must_run` children of a call have run, and that none is running.
    pub fn check_children(&self, id: usize, must_run: usize) {
        for (index, &child) in self.program.nodes[id].children.iter().enumerate() {
            let (started, ended) = (self.has(child, STARTED), self.has(child, ENDED));
            self.check(started || index >= must_run, child, format_args!("did not run"));
            self.check(started == ended, child, format_args!("outlasted its call"));
            self.check(self.has(child, INPUT_DROPPED), child, format_args!("kept its input"));
        }
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        let ran = (0..self.marks.len()).filter(|&id| self.has(id, STARTED));
        let mut panics = 0;
        for node in ran.clone().map(|id| &self.program.nodes[id]) {
            if let Kind::Tasks { fate: Fate::Spawn | Fate::Detach, .. } = node.kind {
                for &task in &node.children {
                    self.check(self.has(task, ENDED), task, format_args!("was dropped unrun"));
                    panics += usize::from(self.expected[task].is_none());
                }
            }
        }
        let handled = self.handled_panics.load(Relaxed);
        self.check(handled == panics, 0, format_args!("had {handled} of {panics} panics handled"));
        _ = self.closed.send(ran.count());
    }
}

impl Input {
    pub fn children(&self) -> Vec<Input> {
        let children = self.ledger.program.nodes[self.id].children.iter();
        children.map(|&id| Input { ledger: Arc::clone(&self.ledger), id }).collect()
    }

    pub fn output(&self, digest: u64) -> Output {
        Output { ledger: Arc::clone(&self.ledger), id: self.id, digest }
    }
}

impl Output {
    pub fn reached_the_panic_handler(self) {
        self.ledger.handled_panics.fetch_add(1, Relaxed);
    }

    pub fn is_from(&self, call: &Input) -> bool {
        Arc::ptr_eq(&self.ledger, &call.ledger) && self.ledger.program.descends(self.id, call.id)
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        self.ledger.mark(self.id, INPUT_DROPPED, "had its input dropped");
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        self.ledger.mark(self.id, OUTPUT_DROPPED, "had its output dropped");
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        TOP.set(self.0);
    }
}
