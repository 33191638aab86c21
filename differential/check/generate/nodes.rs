//! Choosing nodes, other than loops.

use super::dice::Dice;
use super::{Budget, RECURSION, loops, option};
use crate::program::{Chain, Cost, End, Fork, Input, Node, Pool, SortMethod, Through};

/// What the CPU does in the time that one sleep costs it.
const TASKS_PER_SLEEP: usize = 40;
const KEYS_PER_SLEEP: usize = 600;

pub(super) fn node(dice: &mut Dice, budget: Budget) -> Node {
    if budget.most_items() < 2 {
        return Node::Sleep { micros: budget.span };
    }
    if budget.levels == 0 {
        return match dice.between(0, 16) {
            0..=9 => loops::flat(dice, budget),
            10..=12 => recursion(dice, budget),
            13 => sort(dice, budget),
            14 if budget.never_blocks => {
                Node::Broadcast { micros: budget.span * budget.threads / 32 }
            }
            _ => tasks(dice, budget),
        };
    }
    let count = dice.between(2, 4);
    match dice.between(0, 8) {
        0 => Node::Steps { parts: (0..count).map(|_| node(dice, budget.in_turn(count))).collect() },
        1 => {
            let times = dice.scale(2, 30);
            Node::Repeat { times, body: child(dice, budget.in_turn(times)) }
        }
        2 => {
            let budget = budget.at_once(2);
            Node::Join { left: child(dice, budget), right: child(dice, budget) }
        }
        3 => {
            Node::Join { left: child(dice, budget.shared(1)), right: Box::new(burst(dice, budget)) }
        }
        4 => {
            let count = dice.scale(1, budget.most_items() / 8);
            let budget = budget.at_once(count + 1);
            let (task, body) = (child(dice, budget), child(dice, budget));
            Node::Tasks { fork: fork(dice), count, task, body }
        }
        5 if budget.never_blocks => {
            Node::Steps { parts: vec![Node::Yield, node(dice, budget.shared(1))] }
        }
        // Starting a thread costs as much as some sleeps.
        6 if budget.sleeps > 10 * budget.threads => {
            let (threads, option) = (budget.threads, option(dice));
            let budget = Budget { recursion: budget.recursion.min(RECURSION), ..budget.shared(2) };
            Node::OwnPool { threads, option, body: child(dice, budget) }
        }
        _ => {
            let len = dice.scale(2, budget.most_items() / 8);
            loops::around(dice, len, |dice| node(dice, budget.at_once(len)))
        }
    }
}

fn child(dice: &mut Dice, budget: Budget) -> Box<Node> {
    Box::new(node(dice, budget))
}

pub(super) fn fork(dice: &mut Dice) -> Fork {
    use Fork::*;
    dice.pick(&[Scope, Scope, ScopeFifo, InPlaceScope, InPlaceScopeFifo, Spawn, SpawnFifo, Joins])
}

pub(super) fn through(dice: &mut Dice) -> Through {
    let forks = Through::Forks { fork: fork(dice) };
    dice.pick(&[Through::ParIter, Through::ParBridge, Through::FlatMap, forks, forks, forks])
}

/// Short tasks that arrive while other work is under way.
pub(super) fn burst(dice: &mut Dice, budget: Budget) -> Node {
    let pause = Node::Sleep { micros: dice.between(budget.span / 20, budget.span / 4) };
    let task = Box::new(Node::Sleep { micros: dice.scale(budget.span / 50, budget.span / 8) });
    let count = dice.between(budget.threads / 2 + 1, 2 * budget.threads);
    let tasks = Node::Tasks { fork: fork(dice), count, task, body: Box::default() };
    Node::Steps { parts: vec![pause, tasks] }
}

/// A call on one pool whose parts call the other, and may come back.
pub(super) fn across_pools(dice: &mut Dice, budget: Budget) -> Node {
    let (outer, other) = dice.pick(&[(Pool::First, Pool::Second), (Pool::Second, Pool::First)]);
    let install = |pool, body| Node::Install { pool, body: Box::new(body) };
    let count = dice.scale(1, 2 * budget.threads);
    // rayon's waiters stack one call on another.
    let budget = Budget { recursion: budget.recursion / count, ..budget.at_once(count) };
    let mut work = node(dice, budget.in_turn(2));
    if dice.one_in(4) {
        work = install(outer, work);
    }
    let pause = Node::Sleep { micros: dice.between(0, budget.span / 2) };
    let part = Box::new(Node::Steps { parts: vec![pause, install(other, work)] });
    let parts = if dice.one_in(2) {
        Node::Tasks { fork: fork(dice), count, task: part, body: Box::default() }
    } else {
        let (chain, cost, end) = (Chain::Range, Cost::Even { micros: 0 }, End::Sum);
        Node::Loop { chain, len: count, cost, end, inner: part, earlier: Vec::new() }
    };
    install(outer, parts)
}

/// Tasks that sleep, or many more that do nothing.
fn tasks(dice: &mut Dice, budget: Budget) -> Node {
    let (count, task) = if dice.one_in(2) {
        let most = budget.sleeps * TASKS_PER_SLEEP;
        (dice.scale(most / 16, most), Node::Nothing)
    } else {
        let count = dice.scale(2, budget.most_items());
        (count, Node::Sleep { micros: budget.at_once(count).span })
    };
    Node::Tasks { fork: fork(dice), count, task: Box::new(task), body: Box::default() }
}

fn recursion(dice: &mut Dice, budget: Budget) -> Node {
    let (through, width) = (through(dice), dice.between(1, 4));
    let most_tasks = budget.sleeps * TASKS_PER_SLEEP / 2;
    if width > 1 && dice.one_in(2) {
        let sleeps = dice.one_in(2);
        let depth = if sleeps { budget.most_items() } else { most_tasks }.ilog(width);
        let micros = if sleeps { budget.at_once(width.pow(depth)).span } else { 0 };
        return Node::Recurse {
            through,
            depth: depth as usize,
            width,
            branches: width,
            skip: 0,
            micros,
        };
    }
    // rayon's iterators take more stack for a level than its scopes do.
    let room = match through {
        Through::Forks { .. } => budget.recursion,
        Through::ParIter | Through::FlatMap => budget.recursion / 2,
        Through::ParBridge => budget.recursion / 3,
    };
    let most = room.min(most_tasks / width);
    let depth = dice.scale(most / 8, most);
    let sleeps = depth * width < budget.sleeps && depth * 200 < budget.span && dice.one_in(2);
    let micros = if sleeps { budget.span / (depth * width) } else { 0 };
    // A thief is likely to have a later child, and then each level is on another thread.
    let skip = if dice.one_in(2) { 0 } else { width - 1 };
    Node::Recurse { through, depth, width, branches: 1, skip, micros }
}

fn sort(dice: &mut Dice, budget: Budget) -> Node {
    let most = budget.sleeps * KEYS_PER_SLEEP;
    let len = dice.scale(most / 16, most);
    let nans = if dice.one_in(3) { 0 } else { dice.scale(1, len / 20) };
    let method = dice.pick(&[
        SortMethod::Unstable,
        SortMethod::Unstable,
        SortMethod::Stable,
        SortMethod::UnstableFloats { nans },
        SortMethod::StableFloats { nans },
    ]);
    let random = Input::Random { keys: dice.scale(2, 1 << 30) };
    let sawtooth = Input::Sawtooth { period: dice.scale(2, len) };
    let input = dice.pick(&[Input::Ascending, Input::Descending, random, random, sawtooth]);
    let swaps = if dice.one_in(4) { 0 } else { dice.scale(1, len / 50) };
    // A sort makes some 16 comparisons for each key, and cannot use many threads all the time.
    let sleeps = Budget { threads: budget.threads.min(4), ..budget }.most_items();
    let sleep_every = if dice.one_in(2) { 16 * len / sleeps } else { 0 };
    Node::Sort { method, len, input, swaps, sleep_every }
}
