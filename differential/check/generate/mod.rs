//! Writing a program from a seed.
//!
//! A program gets a [`Budget`], which each node divides among its children. That keeps rayon's time
//! to some tens of milliseconds, most of it asleep, whatever the nesting.

mod dice;
mod loops;
mod nodes;
mod waits;

use self::dice::Dice;
use crate::program::{BuilderOption, Entry, Node, Pool, Program, Waits};

/// The program of that seed.
pub fn generate(seed: u64) -> Program {
    let dice = &mut Dice::new(seed);
    if seed % 5 == 4 { crowded(dice) } else { program(dice) }
}

/// The levels of recursion that rayon has room for in a stack of the default size.
const RECURSION: usize = 1200;

/// What a node may use.
#[derive(Clone, Copy)]
struct Budget {
    /// The microseconds of its longest path.
    span: usize,
    /// The threads that it may keep busy for that long.
    threads: usize,
    /// The times that it may sleep. Each stands for some microseconds of CPU, which the node may
    /// spend on computing instead.
    sleeps: usize,
    /// The levels of nodes below it.
    levels: usize,
    /// The levels of recursion that rayon's stack has room for.
    recursion: usize,
    /// Whether no part of the program blocks. A broadcast or a yield would tie a call to that part,
    /// and its waiters might then have to run unrelated work.
    never_blocks: bool,
}

impl Budget {
    /// For each of `count` children that run one after another.
    fn in_turn(self, count: usize) -> Self {
        Self { span: self.span / count, ..self.shared(count) }
    }

    /// For each of `count` children that may run at once.
    fn at_once(self, count: usize) -> Self {
        Self {
            span: self.span / count.div_ceil(self.threads),
            threads: self.threads.div_ceil(count),
            ..self.shared(count)
        }
    }

    fn shared(self, count: usize) -> Self {
        Self { sleeps: self.sleeps / count, levels: self.levels.saturating_sub(1), ..self }
    }

    /// The most items that can each have a sleep of a useful length.
    fn most_items(self) -> usize {
        (self.span * self.threads / 200).min(self.sleeps).max(1)
    }
}

fn program(dice: &mut Dice) -> Program {
    let mut program =
        Program { threads: threads(dice), option: option(dice), ..Program::default() };
    let has_second_pool = dice.one_in(6);
    if has_second_pool {
        (program.second_threads, program.second_option) = (threads(dice), option(dice));
    }
    let has_large_stack = program.option == BuilderOption::StackSize && !has_second_pool;
    let budget = Budget {
        span: dice.between(8_000, 30_000),
        threads: program.threads,
        sleeps: 1000,
        // In a large program, one slow part is lost in the total.
        levels: dice.pick(&[0, 0, 0, 0, 1, 1, 1, 2, 2, 3]),
        recursion: if has_large_stack { 20_000 } else { RECURSION },
        never_blocks: false,
    };
    let mut callers = dice.pick(&[1, 1, 1, 1, 1, 2, 2, 3, 8]);
    if dice.one_in(7) {
        let threads = program.threads.max(2);
        (program.waits, program.entry) = waits::waits(dice, threads, budget);
        // A relay needs only an order, and one thread shows a wrong one best.
        if !matches!(program.waits, Waits::Relay { .. }) {
            program.threads = threads;
        }
    }
    if program.waits != Waits::Never && !dice.one_in(3) {
        callers = 0;
    }
    let budget = Budget { never_blocks: program.waits == Waits::Never, ..budget };
    let is_installed = dice.one_in(2);
    for _ in 0..callers {
        let budget = if callers == 1 { budget } else { budget.at_once(callers) };
        program.callers.push(if has_second_pool {
            let threads = budget.threads.min(program.second_threads);
            nodes::across_pools(dice, Budget { threads, ..budget })
        } else {
            nodes::node(dice, budget)
        });
    }
    if callers == 1 && dice.one_in(5) {
        program.callers.push(nodes::burst(dice, budget));
    }
    if is_installed && !has_second_pool {
        let install = |body| Node::Install { pool: Pool::First, body: Box::new(body) };
        program.callers = program.callers.into_iter().map(install).collect();
    }
    program
}

/// Work that blocks, on a small pool that other callers keep full. Workers then come free one at a
/// time, and each must choose the oldest work.
fn crowded(dice: &mut Dice) -> Program {
    let threads = dice.between(2, 5);
    let span = dice.between(2_000, 6_000);
    let budget = Budget {
        span,
        threads,
        sleeps: 100,
        levels: dice.between(0, 2),
        recursion: 100,
        never_blocks: false,
    };
    let (waits, entry) = waits::waits(dice, threads, budget);
    let callers = (0..dice.between(1, 3)).map(|_| match (entry, nodes::node(dice, budget)) {
        (Entry::Direct | Entry::Spawned, node) => node,
        (_, node) => Node::Install { pool: Pool::First, body: Box::new(node) },
    });
    let callers = callers.collect();
    Program { threads, option: option(dice), callers, waits, entry, ..Program::default() }
}

fn threads(dice: &mut Dice) -> usize {
    if dice.one_in(2) { dice.pick(&[1, 2, 4, 8, 16, 32]) } else { dice.between(1, 32) }
}

fn option(dice: &mut Dice) -> BuilderOption {
    use BuilderOption::*;
    if dice.one_in(2) {
        return Plain;
    }
    dice.pick(&[ThreadName, ExitHandler, StackSize, StackSize, StartHandler, SpawnHandler])
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::term::Typed;

    #[test]
    fn a_seed_gives_one_program_and_seeds_differ() {
        let texts = || (0..1000).map(|seed| generate(seed).to_term().to_string());
        assert!(texts().eq(texts()));
        assert!(texts().collect::<HashSet<_>>().len() > 980);
    }

    #[test]
    fn pools_have_every_size_from_1_to_32() {
        let sizes: HashSet<_> = (0..2000).map(|seed| generate(seed).threads).collect();
        assert_eq!(sizes, (1..=32).collect());
    }

    #[test]
    fn only_a_relay_waits_on_one_thread() {
        let programs = (0..5000).map(generate);
        let alone: Vec<_> =
            programs.filter(|p| p.threads == 1 && p.waits != Waits::Never).collect();
        assert!(!alone.is_empty());
        assert!(alone.iter().all(|program| matches!(program.waits, Waits::Relay { .. })));
    }

    /// Whether `node`, when it runs on `current`, makes a call from the other pool to `to`.
    fn crosses(node: &Node, current: Option<Pool>, to: Pool) -> bool {
        let within = |node: &Node| crosses(node, current, to);
        match node {
            Node::Install { pool, body } => {
                *pool == to && current.is_some_and(|from| from != to)
                    || crosses(body, Some(*pool), to)
            }
            Node::Steps { parts } => parts.iter().any(within),
            Node::Repeat { body, .. } | Node::Loop { inner: body, .. } => within(body),
            Node::Join { left, right } => within(left) || within(right),
            Node::Tasks { task, body, .. } => within(task) || within(body),
            _ => false,
        }
    }

    #[test]
    fn some_pools_that_keep_work_on_their_own_threads_call_each_other() {
        use BuilderOption::*;
        let hands_over = |option| matches!(option, &StackSize | &StartHandler | &SpawnHandler);
        let programs = Vec::from_iter((0..1000).map(generate));
        assert!(programs.iter().any(|program| {
            let is_called = |to| program.callers.iter().any(|node| crosses(node, None, to));
            [&program.option, &program.second_option].into_iter().all(hands_over)
                && [Pool::First, Pool::Second].into_iter().all(is_called)
        }));
    }
}
