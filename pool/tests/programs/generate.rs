//! Makes programs that cannot deadlock if the pool keeps its promises, and whose results do not
//! depend on the schedule.

use fastrand::Rng;
use tussah::Schedule;

use crate::program::*;

const MAX_DEPTH: usize = 9;

/// What a node's ancestors allow it.
#[derive(Clone, Copy)]
struct Rules {
    depth: usize,
    task: usize,
    tokens: Tokens,
    /// The lowest lock that it may take.
    lock: usize,
    /// A panic would be caught, and no early end could skip it.
    may_panic: bool,
    /// Threads may be blocked on a lock until it ends. So it must not wait for a bounded pool.
    blocks_workers: bool,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    nodes: Vec<Node>,
    /// How many more nodes may have children.
    budget: usize,
    /// Whether each pool can make a call wait: it hands over, or limits its callers.
    bounded: [bool; 2],
    resizes: bool,
}

pub fn program(rng: &mut Rng, bounded: [bool; 2], resizes: bool) -> Program {
    let budget = pick(rng, &[2, 4, 8, 16, 40]);
    let mut generator = Generator { rng, nodes: Vec::new(), budget, bounded, resizes };
    generator.node(Rules {
        depth: 0,
        task: 0,
        tokens: Tokens::Clear,
        lock: 0,
        may_panic: false,
        blocks_workers: false,
    });
    Program { nodes: generator.nodes }
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.u32(..choices.len() as u32) as usize]
}

/// A pool's size. The largest is rare, since its threads take long to start.
pub fn size(rng: &mut Rng) -> usize {
    pick(rng, &[1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 8, 8, 8, 64])
}

impl Generator<'_> {
    /// It draws a `u32`, so that a seed means the same program on every target.
    fn below(&mut self, end: usize) -> usize {
        self.rng.u32(..end as u32) as usize
    }

    fn node(&mut self, rules: Rules) -> usize {
        let id = self.nodes.len();
        let mut inner = Rules { depth: rules.depth + 1, ..rules };
        let (kind, count) = if rules.depth == 0 {
            (Kind::Install { pool: self.below(2) }, 1)
        } else if self.budget > 0 && self.below(MAX_DEPTH) + 1 >= rules.depth {
            self.budget -= 1;
            self.call(&mut inner)
        } else {
            (self.leaf(rules), 0)
        };
        let Rules { task, tokens, .. } = rules;
        self.nodes.push(Node { kind, children: Vec::new(), end: 0, task, tokens });

        // Each child gets a share of the budget, or the first would take it all.
        let mut spare = std::mem::take(&mut self.budget);
        for left in (1..=count).rev() {
            let share = if self.below(left) < 3 { spare.div_ceil(left.min(2)) } else { 0 };
            self.budget = share;
            if matches!(kind, Kind::Tasks { .. }) {
                inner.task = self.nodes.len();
            }
            let child = self.node(inner);
            self.nodes[id].children.push(child);
            spare = spare - share + self.budget;
        }
        self.budget = spare;
        self.nodes[id].end = self.nodes.len();
        id
    }

    fn leaf(&mut self, rules: Rules) -> Kind {
        match self.below(64) {
            0..6 if rules.may_panic => Kind::Panic,
            6 if self.resizes && self.below(4) == 0 => {
                Kind::Resize { pool: self.below(2), size: size(self.rng) }
            }
            7..13 => Kind::Leaf(Pause::Yield),
            13..15 => Kind::Leaf(Pause::Spin),
            _ => Kind::Leaf(Pause::None),
        }
    }

    /// Chooses a call and its number of children, and sets the `rules` for those.
    fn call(&mut self, rules: &mut Rules) -> (Kind, usize) {
        match self.below(27) {
            0..2 => {
                rules.may_panic = true;
                (Kind::Catch, 1)
            }
            2..4 => (Kind::Install { pool: self.pool_to_wait_for(*rules) }, 1),
            4..6 if rules.lock < LOCKS && !self.bounded[1] => {
                let lock = rules.lock + self.below(LOCKS - rules.lock);
                (rules.lock, rules.blocks_workers) = (lock + 1, true);
                (Kind::Lock { lock, as_blocking: self.below(4) == 0 }, 1)
            }
            6 => (self.hint(rules), 1),
            7..10 => {
                let in_place = ScopeForm::InPlace { pool: self.pool_to_wait_for(*rules) };
                let forms = [ScopeForm::Plain, ScopeForm::Plain, ScopeForm::Fifo, in_place];
                (Kind::Scope(pick(self.rng, &forms)), self.width())
            }
            10..15 => self.parallel_loop(rules),
            15..17 => self.team(rules),
            17..19 => self.tasks(rules),
            19 => (Kind::Stream { window: pick(self.rng, &[1, 2, 5, 100]) }, self.width()),
            20 => (Kind::Pipeline { limit: pick(self.rng, &[1, 2, 5, 100]) }, self.width()),
            // A graph stops at a cancelled token.
            21 if rules.tokens == Tokens::Clear => {
                (Kind::Graph { pool: self.pool_to_wait_for(*rules) }, self.width())
            }
            22 if rules.tokens == Tokens::Clear => {
                (Kind::Scope(ScopeForm::Cancellable), self.width())
            }
            _ => (Kind::Join, 2),
        }
    }

    fn width(&mut self) -> usize {
        let end = pick(self.rng, &[4, 4, 8, 8, 8, 24, 24, 100]);
        self.below(end)
    }

    fn pool_to_wait_for(&mut self, rules: Rules) -> usize {
        if self.bounded[0] && rules.blocks_workers { 1 } else { self.below(2) }
    }

    fn hint(&mut self, rules: &mut Rules) -> Kind {
        Kind::Hint(match self.below(16) {
            0 => Hint::KeepWarm,
            1..5 => Hint::Blocking,
            5..9 => {
                rules.tokens = Tokens::Cancelled;
                Hint::CancelledToken
            }
            _ => Hint::Background,
        })
    }

    fn parallel_loop(&mut self, rules: &mut Rules) -> (Kind, usize) {
        let count = self.width();
        let at = (count > 0).then(|| self.below(count));
        let form = match (self.below(8), at) {
            (0, Some(at)) => LoopForm::FindFirst { at },
            (1, _) => LoopForm::Cancellable { at },
            (2, _) => LoopForm::Cancellable { at: None },
            (3, _) => LoopForm::Collect,
            (4, _) => LoopForm::Reduce,
            (5, _) => LoopForm::MapInit,
            _ => LoopForm::ForEach,
        };
        rules.may_panic &=
            !matches!(form, LoopForm::FindFirst { .. } | LoopForm::Cancellable { .. });
        if matches!(form, LoopForm::Cancellable { at: Some(_) }) && rules.tokens == Tokens::Clear {
            rules.tokens = Tokens::Racing;
        }
        let kind = Kind::Loop {
            form,
            schedule: pick(self.rng, Schedule::ALL),
            min_len: pick(self.rng, &[1, 1, 1, 3]),
            max_len: pick(self.rng, &[1, 4, usize::MAX, usize::MAX]),
            threads: pick(self.rng, &[2, usize::MAX, usize::MAX, usize::MAX]),
        };
        (kind, count)
    }

    fn team(&mut self, rules: &mut Rules) -> (Kind, usize) {
        let count = 1 + self.below(12);
        let cancel = TeamForm::Cancel { at: self.below(count) };
        let forms =
            [TeamForm::Loop, TeamForm::NoWait, TeamForm::Ordered, TeamForm::Singles, cancel];
        let form = pick(self.rng, &forms);
        rules.may_panic &= !matches!(form, TeamForm::Cancel { .. });
        let size = if self.below(32) == 0 { 64 } else { pick(self.rng, &[1, 2, 2, 3, 4, 8]) };
        (Kind::Team { form, schedule: pick(self.rng, Schedule::ALL), size }, count)
    }

    fn tasks(&mut self, rules: &mut Rules) -> (Kind, usize) {
        let fates = [Fate::Spawn, Fate::Detach, Fate::Wait, Fate::CancelAndWait, Fate::Drop];
        let fate = pick(self.rng, &fates);
        (rules.tokens, rules.may_panic) = match fate {
            Fate::Spawn | Fate::Detach => (Tokens::Clear, true),
            Fate::Wait => (Tokens::Clear, rules.may_panic),
            Fate::CancelAndWait | Fate::Drop => (Tokens::Racing, false),
        };
        rules.blocks_workers &= matches!(fate, Fate::Wait | Fate::CancelAndWait);
        (Kind::Tasks { fate, pool: self.pool_to_wait_for(*rules) }, 1 + self.below(4))
    }
}
