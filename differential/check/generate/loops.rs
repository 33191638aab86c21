//! Choosing loops.

use super::Budget;
use super::dice::Dice;
use crate::program::{Calls, Chain, Cost, End, Node};

/// The cheap items that the CPU runs in the time that one sleep costs it.
const ITEMS_PER_SLEEP: usize = 300;

/// The nanoseconds that one sleep costs the CPU.
const NANOS_PER_SLEEP: usize = 8000;

/// A loop with no parallel work in its items.
pub(super) fn flat(dice: &mut Dice, budget: Budget) -> Node {
    match dice.between(0, 9) {
        0 => growing(dice, budget),
        1 | 2 => search(dice, budget),
        3..=5 => repeated(dice, budget),
        _ => {
            let (len, cost) = items(dice, budget);
            // rayon may run all items whatever has failed, so these two have no more than that.
            let stop = dice.scale(1, len) - 1;
            let fails = dice.pick(&[End::SumResult { stop }, End::Panic { stop }]);
            let end = if dice.one_in(5) { fails } else { end(dice) };
            make(chain(dice, len), len, cost, end, Vec::new())
        }
    }
}

/// A loop of `len` items that each run a node.
pub(super) fn around(dice: &mut Dice, len: usize, inner: impl FnOnce(&mut Dice) -> Node) -> Node {
    let (chain, end, cost) = (chain(dice, len), end(dice), Cost::Even { micros: 0 });
    let earlier = if dice.one_in(4) { vec![cheap_calls(dice, len, 2000)] } else { Vec::new() };
    Node::Loop { chain, len, cost, end, inner: Box::new(inner(dice)), earlier }
}

fn make(chain: Chain, len: usize, cost: Cost, end: End, earlier: Vec<Calls>) -> Node {
    Node::Loop { chain, len, cost, end, inner: Box::default(), earlier }
}

/// A call site whose cost changes.
fn repeated(dice: &mut Dice, budget: Budget) -> Node {
    let mut earlier = Vec::new();
    let calls = dice.pick(&[1, 1, 2, 3]);
    for _ in 1..calls {
        let (len, cost) = items(dice, budget.in_turn(calls));
        earlier.push(Calls { times: 1, len, cost });
    }
    let (len, cost) = items(dice, budget.in_turn(calls));
    if calls == 1 || dice.one_in(2) {
        earlier.push(cheap_calls(dice, len, budget.sleeps * ITEMS_PER_SLEEP / 10));
    }
    make(chain(dice, len), len, cost, end(dice), earlier)
}

fn cheap_calls(dice: &mut Dice, len: usize, most_items: usize) -> Calls {
    let len = if dice.one_in(3) { dice.scale(1, most_items) } else { len };
    // On rayon, a call from outside costs as much as a hundred items.
    let most = (most_items / (len + 100)).min(100);
    Calls { times: dice.between(most.div_ceil(8).max(1), most), len, cost: Cost::Free }
}

/// A length and a cost that use up the budget.
fn items(dice: &mut Dice, budget: Budget) -> (usize, Cost) {
    let few = dice.between(2, 3 * budget.threads).min(budget.most_items());
    let heavy = if dice.one_in(2) { few } else { dice.scale(2, budget.most_items()) };
    let micros = budget.at_once(heavy).span;
    let most = budget.sleeps * ITEMS_PER_SLEEP;
    let cheap = dice.scale(1, most);
    match dice.between(0, 9) {
        0 => (dice.scale(most / 8, most), Cost::Free),
        1..=4 => (heavy, Cost::Even { micros }),
        5 => (heavy, dice.pick(&[Cost::Rising { micros }, Cost::Falling { micros }])),
        6 => {
            let parts = dice.scale(1, heavy);
            let (cheap, heavy) = (cheap.div_ceil(parts), heavy / parts);
            let micros = micros.min(2 * budget.span / heavy);
            (parts * (cheap + heavy), Cost::Stripes { micros, cheap, heavy })
        }
        _ => {
            let cheap = if dice.one_in(2) { dice.scale(1, heavy) } else { cheap };
            let anywhere = dice.between(0, cheap);
            let start = dice.pick(&[0, cheap / 2, cheap, anywhere]);
            // rayon may run all of a narrow cluster on one thread.
            let micros = if cheap > heavy { micros.min(2 * budget.span / heavy) } else { micros };
            (cheap + heavy, Cost::Cluster { micros, start, count: heavy })
        }
    }
}

/// A loop that stops long before its heavy items are used up.
fn search(dice: &mut Dice, budget: Budget) -> Node {
    let len = dice.scale(100, budget.sleeps * ITEMS_PER_SLEEP).max(4 * budget.most_items());
    let stop = dice.scale(1, budget.most_items() / 2);
    let micros = (budget.at_once(stop).span / 2).min(2000);
    let cheap = dice.pick(&[len / 2, len / 3, len / 80, len / 80]);
    let (first_heavy, cost) = dice.pick(&[
        (0, Cost::Even { micros }),
        (cheap, Cost::Cluster { micros, start: cheap, count: len }),
        (cheap, Cost::Stripes { micros, cheap, heavy: 9 * cheap.max(1) }),
    ]);
    let from = first_heavy + stop / budget.threads;
    let end = dice.pick(&[
        End::TryForEach { stop },
        End::CollectResult { stop },
        End::FindAny { stop },
        End::FindFirst { from },
    ]);
    let chain = match (chain(dice, len), end) {
        // With these, rayon runs heavy items by the thousand whatever it has found.
        (Chain::Skip { .. }, _) | (Chain::Bridge, End::FindFirst { .. }) => Chain::Range,
        (chain, _) => chain,
    };
    make(chain, len, cost, end, Vec::new())
}

/// A reduction whose steps cost more as its operands grow.
fn growing(dice: &mut Dice, budget: Budget) -> Node {
    let len = dice.scale(100, 8 * budget.sleeps);
    // rayon folds at least two pieces for each thread, one item at a time.
    let units = len * len / (4 * budget.threads) + 8 * len;
    let nanos = (budget.sleeps * NANOS_PER_SLEEP / units).max(1);
    let end = dice.pick(&[End::Merge { nanos }, End::Multiply { nanos: 4 * nanos }]);
    let cost = Cost::Free;
    let earlier = if dice.one_in(3) { vec![Calls { times: 1, len, cost }] } else { Vec::new() };
    make(chain(dice, len), len, cost, end, earlier)
}

fn chain(dice: &mut Dice, len: usize) -> Chain {
    match dice.between(0, 11) {
        0 => Chain::Lengths { min: 1, max: dice.pick(&[1, 1, 2, 16]) },
        1 => Chain::Lengths { min: dice.scale(1, len / 4), max: 0 },
        2 => Chain::Skip { count: dice.between(0, len) },
        3 => Chain::Zip,
        4 => Chain::Chunks { size: dice.scale(1, len / 16) },
        5 => Chain::Filter { split: dice.between(0, len) },
        6 | 7 => Chain::FlatMap { outer: dice.scale(1, len / 2) },
        8 => Chain::Bridge,
        _ => Chain::Range,
    }
}

fn end(dice: &mut Dice) -> End {
    use End::*;
    dice.pick(&[Sum, ForEachWith, MapInit, Collect, Partition, PerThread, Fold])
}
