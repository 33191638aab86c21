//! Choosing work that blocks, in the forms that end on rayon with two threads or more.

use super::dice::Dice;
use super::{Budget, nodes};
use crate::program::{Channel, Entry, Fork, Side, Waits};

pub(super) fn waits(dice: &mut Dice, threads: usize, budget: Budget) -> (Waits, Entry) {
    let count = dice.scale(budget.most_items() / 8, budget.most_items() / 2);
    let micros = budget.at_once(count).span / 2;
    let waits = match dice.between(0, 19) {
        0 => Waits::Search { bits: dice.between(32, 100) },
        1..=3 => Waits::Meet { through: nodes::through(dice), count: dice.between(2, threads) },
        4..=7 => {
            let fork = dice.pick(&[Fork::ScopeFifo, Fork::InPlaceScopeFifo, Fork::SpawnFifo]);
            Waits::Relay { fork, count, micros: dice.pick(&[0, micros]) }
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
