//! Choosing work that blocks, in the forms that end on rayon with two threads or more.

use super::dice::Dice;
use super::{Budget, nodes};
use crate::program::{Channel, Entry, Fork, Side, Step, Waits};

pub(super) fn waits(dice: &mut Dice, threads: usize, budget: Budget) -> (Waits, Entry) {
    let count = dice.scale(budget.most_items() / 8, budget.most_items() / 2);
    let micros = budget.at_once(count).span / 2;
    let waits = match dice.between(0, 29) {
        0 => Waits::Search { bits: dice.between(32, 100) },
        1..=3 => Waits::Meet { through: nodes::through(dice), count: dice.between(2, threads) },
        4..=7 => {
            let fork = dice.pick(&[Fork::ScopeFifo, Fork::InPlaceScopeFifo, Fork::SpawnFifo]);
            Waits::Relay { fork, count, micros: dice.pick(&[0, micros]) }
        }
        8..=10 => Waits::Groups {
            fork: dice.pick(&[Fork::Scope, Fork::ScopeFifo, Fork::InPlaceScope, Fork::Spawn]),
            count: dice.scale(20, 1000),
            size: dice.between(1, (threads - 1).min(4)),
        },
        11..=17 => {
            let [earlier, awaited, later] = [(); 3].map(|()| step(dice));
            // The other of two threads may be waiting for the scope, and so take no detached task.
            let is_detached = matches!(awaited, Step::Own { fork: Fork::Spawn | Fork::SpawnFifo });
            let in_task = dice.between(0, usize::from(threads > 2 || !is_detached));
            let count = dice.scale(1, 400) - 1;
            Waits::Queue { earlier, count, awaited, later, blockers: threads, in_task }
        }
        _ => {
            let bounded = Channel::Bounded { capacity: dice.scale(1, 64) - 1 };
            Waits::Pipe {
                fork: if dice.one_in(4) { Fork::Joins } else { nodes::fork(dice) },
                forked: dice.pick(&[Side::Sender, Side::Receiver]),
                parallel: dice.pick(&[Side::Sender, Side::Receiver]),
                channel: dice.pick(&[Channel::Unbounded, bounded, bounded]),
                len: count,
                micros,
            }
        }
    };
    use Entry::*;
    (waits, dice.pick(&[Direct, Direct, Installed, Installed, Spawned, SpawnedOnPool]))
}

fn step(dice: &mut Dice) -> Step {
    let own = Step::Own { fork: nodes::fork(dice) };
    dice.pick(&[Step::Task, Step::NestedJoins, own])
}
