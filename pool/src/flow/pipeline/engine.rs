//! Moving items through a pipeline's stages. It knows nothing of their types.
//!
//! An item in flight has a *token*: a small number, under which each stage keeps its output for the
//! next. There are at most `limit` tokens. A thread reads an item and carries it on until it comes
//! to a serial stage that is busy, or that wants an earlier item. It leaves the item there, and
//! whoever frees that stage goes on with it.
//!
//! A thread reads only when no other step is ready, so no item waits behind a source that blocks.

use std::collections::VecDeque;
use std::panic;

use crate::flow::dispatch::{self, Flow, Shared, Status};
use crate::flow::reorder::ReorderBuffer;
use crate::scheduler::{Registry, discard};
use crate::shim::atomic::AtomicU64;
use crate::shim::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    /// The first stage, and no other.
    Source,
    Parallel,
    InOrder,
    AnyOrder,
}

/// What a stage did with an item.
pub(super) enum Outcome<E> {
    Passed,
    /// From the source, this means that it has ended.
    Dropped,
    Failed(E),
}

pub(super) struct Stage<'a, E> {
    pub(super) mode: Mode,
    /// It gets the item's token.
    pub(super) run: Box<dyn Fn(usize) -> Outcome<E> + Send + Sync + 'a>,
}

/// An item, and the stage that is next for it.
#[derive(Clone, Copy)]
struct Item {
    /// Its place in the input.
    number: u64,
    token: usize,
    stage: usize,
    /// A dropped item still takes its turn at each stage that is in order, and does nothing there.
    is_dropped: bool,
}

/// Runs the `stages`, and asks `check` before each step. Returns the earliest item's error.
pub(super) fn run<E: Send>(
    pool: &Registry,
    stages: Vec<Stage<'_, E>>,
    limit: usize,
    check: fn() -> Result<(), E>,
) -> Result<(), E> {
    let gate = |stage: &Stage<'_, E>| Gate::new(stage.mode);
    let state = State {
        gates: stages.iter().map(gate).collect(),
        ready: VecDeque::new(),
        free_tokens: Vec::new(),
        in_flight: 0,
        limit,
        read: 0,
        errors: Vec::new(),
        has_stopped: false,
        is_reading: false,
        last_freed: None,
    };
    let shared = Shared::new(pool, state);
    let cutoff = AtomicU64::new(u64::MAX);
    let engine = Engine { stages, check, shared, cutoff };
    engine.update(|_| ());
    if let Some(payload) = dispatch::run(pool, &engine, &mut || None) {
        discard(engine);
        panic::resume_unwind(payload);
    }
    let errors = engine.shared.state.into_inner().errors;
    drop(engine.stages);
    errors.into_iter().min_by_key(|error| error.0).map_or(Ok(()), |error| Err(error.1))
}

struct Engine<'a, E> {
    stages: Vec<Stage<'a, E>>,
    check: fn() -> Result<(), E>,
    shared: Shared<State<E>>,
    /// Items from this number on begin no further stage. It is written under the lock, through
    /// which a serial stage also changes threads, and so it is `Relaxed`.
    cutoff: AtomicU64,
}

/// What changes for every item comes first, so that it shares a cache line with the lock.
#[repr(C)]
struct State<E> {
    is_reading: bool,
    has_stopped: bool,
    in_flight: usize,
    read: u64,
    /// The last token to be freed. It is used first, since its places are in that thread's cache.
    last_freed: Option<usize>,
    /// It is zero once nothing more is to be read.
    limit: usize,
    gates: Vec<Gate>,
    /// Items that have been let into their stage, and have no thread.
    ready: VecDeque<Item>,
    free_tokens: Vec<usize>,
    /// Each has its item's number. None is dropped under the lock.
    errors: Vec<(u64, E)>,
}

/// The way into a stage.
#[repr(align(64))]
struct Gate {
    mode: Mode,
    /// Whether an item has been let into a serial stage, and has not left it.
    is_busy: bool,
    /// The items that wait, by their numbers if the stage is in order, and else by their arrival.
    waiting: ReorderBuffer<Item>,
    arrivals: u64,
}

impl Gate {
    fn new(mode: Mode) -> Self {
        Self { mode, is_busy: false, waiting: ReorderBuffer::new(), arrivals: 0 }
    }

    /// Returns an item that may now run the stage.
    fn arrive(&mut self, item: Item) -> Option<Item> {
        let number = match self.mode {
            Mode::InOrder => item.number,
            Mode::AnyOrder => {
                let arrival = self.arrivals;
                self.arrivals += 1;
                arrival
            }
            Mode::Source | Mode::Parallel => return Some(item),
        };
        if !self.is_busy && self.waiting.skip_if_next(number) {
            self.is_busy = true;
            return Some(item);
        }
        self.waiting.put(number, item);
        None
    }

    /// Frees the stage, and returns the item that has it next.
    fn leave(&mut self) -> Option<Item> {
        let next = self.waiting.pop();
        self.is_busy = next.is_some();
        next
    }
}

impl<E> State<E> {
    fn can_read(&self) -> bool {
        !self.is_reading && self.in_flight < self.limit
    }

    fn take(&mut self) -> Option<Item> {
        if let Some(item) = self.ready.pop_front() {
            return Some(item);
        }
        if !self.can_read() {
            return None;
        }
        let free_token = self.last_freed.take().or_else(|| self.free_tokens.pop());
        // If none is free, the tokens so far are those in flight.
        let token = free_token.unwrap_or(self.in_flight);
        self.is_reading = true;
        self.in_flight += 1;
        self.read += 1;
        Some(Item { number: self.read - 1, token, stage: 0, is_dropped: false })
    }

    fn free(&mut self, item: Item) {
        self.free_tokens.extend(self.last_freed.replace(item.token));
        self.in_flight -= 1;
    }

    /// Brings `item` to the next stage that it has, and returns an item that may now run that.
    fn pass_on(&mut self, item: Item) -> Option<Item> {
        let has_turn_at = |&at: &usize| !item.is_dropped || self.gates[at].mode == Mode::InOrder;
        let Some(stage) = (item.stage + 1..self.gates.len()).find(has_turn_at) else {
            self.free(item);
            return None;
        };
        self.gates[stage].arrive(Item { stage, ..item })
    }
}

impl<E> Engine<'_, E> {
    #[inline]
    fn update<R>(&self, change: impl FnOnce(&mut State<E>) -> R) -> R {
        let state = &mut *self.shared.state.lock();
        let outcome = change(state);
        if state.has_stopped || state.limit == 0 && state.in_flight == 0 {
            self.shared.status.set(0, false);
            self.shared.status.end();
        } else {
            self.shared.status.set(state.ready.len() + usize::from(state.can_read()), false);
        }
        outcome
    }

    /// Runs the item's stage, or returns `None` if it is beyond the cutoff.
    fn visit(&self, item: Item) -> Option<Outcome<E>> {
        (item.number < self.cutoff.load(Relaxed)).then(|| match (self.check)() {
            _ if item.is_dropped => Outcome::Dropped,
            Ok(()) => (self.stages[item.stage].run)(item.token),
            Err(error) => Outcome::Failed(error),
        })
    }

    /// Has `item` leave its stage, and returns what this thread should run next.
    fn finish(
        &self,
        state: &mut State<E>,
        item: Item,
        outcome: Option<Outcome<E>>,
    ) -> Option<Item> {
        let successor = match self.stages[item.stage].mode {
            Mode::Source => {
                state.is_reading = false;
                None
            }
            Mode::Parallel => None,
            Mode::InOrder | Mode::AnyOrder => state.gates[item.stage].leave(),
        };
        let onward = match outcome {
            Some(Outcome::Passed) => state.pass_on(item),
            Some(Outcome::Dropped) if item.stage > 0 => {
                state.pass_on(Item { is_dropped: true, ..item })
            }
            end => {
                if let Some(Outcome::Failed(error)) = end {
                    self.cutoff.fetch_min(item.number, Relaxed);
                    state.errors.push((item.number, error));
                }
                state.limit = 0;
                state.free(item);
                None
            }
        };
        // A serial stage that has a backlog sets the pace, so it must not wait for a thread.
        state.ready.extend(onward.filter(|_| successor.is_some()));
        if state.has_stopped {
            return None;
        }
        successor.or(onward).or_else(|| state.take())
    }
}

impl<E: Send> Flow for Engine<'_, E> {
    type Step = Item;

    fn status(&self) -> &Status {
        &self.shared.status
    }

    fn take(&self) -> Option<Item> {
        self.update(|state| if state.has_stopped { None } else { state.take() })
    }

    fn run(&self, mut item: Item) -> Option<Item> {
        let is_parallel =
            |at| self.stages.get(at).is_some_and(|it: &Stage<'_, E>| it.mode == Mode::Parallel);
        loop {
            match self.visit(item) {
                Some(Outcome::Passed) if is_parallel(item.stage) && is_parallel(item.stage + 1) => {
                    item.stage += 1;
                }
                outcome => return self.update(|state| self.finish(state, item, outcome)),
            }
        }
    }

    fn put_back(&self, item: Item) -> Option<Item> {
        self.update(|state| {
            if item.stage == 0 {
                state.is_reading = false;
                state.read = item.number;
                state.free(item);
            } else if state.is_reading {
                // The only other thread may be blocked in the source.
                return Some(item);
            } else {
                state.ready.push_front(item);
            }
            None
        })
    }

    fn stop(&self) {
        self.update(|state| {
            state.has_stopped = true;
            self.cutoff.store(0, Relaxed);
        });
    }
}
