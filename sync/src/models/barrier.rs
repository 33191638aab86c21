use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::Ordering::Relaxed;

use super::{Data, model};
use crate::{Barrier, BrokenBarrier};

struct World {
    barrier: Barrier,
    data: [Data; 3],
    tally: AtomicUsize,
}

fn world<const PARTIES: usize>() -> World {
    World { barrier: Barrier::new(PARTIES), data: Default::default(), tally: AtomicUsize::new(0) }
}

impl World {
    fn wait(&self) {
        self.tally.fetch_add(self.barrier.wait().unwrap().is_leader().into(), Relaxed);
    }

    /// Writes one cell before a round, and another after it.
    fn swap_cells<const FIRST: usize, const SECOND: usize>(&self) {
        self.data[FIRST].bump();
        self.wait();
        self.data[SECOND].bump();
    }

    fn two_laps<const FIRST: usize, const SECOND: usize>(&self) {
        for _ in 0..2 {
            self.swap_cells::<FIRST, SECOND>();
            self.wait();
        }
    }

    fn tally_if_passed(&self) {
        self.tally.fetch_add(self.barrier.wait().is_ok().into(), Relaxed);
    }
}

/// The leader goes straight on to wait for the next round: the interleaving in which anonymous
/// signals lose a wake-up.
#[test]
fn rounds_follow_each_other() {
    let bodies: [fn(&World); 2] = [World::two_laps::<0, 1>, World::two_laps::<1, 0>];
    model(3, world::<2>, &bodies, |world| assert_eq!(world.tally.into_inner(), 4));
}

#[test]
fn each_of_three_sees_the_others_writes() {
    let bodies = [World::swap_cells::<0, 1>, World::swap_cells::<1, 2>, World::swap_cells::<2, 0>];
    model(2, world::<3>, &bodies, |world| assert_eq!(world.tally.into_inner(), 1));
}

#[test]
fn a_cancel_lets_both_pass_or_neither() {
    let bodies: [fn(&World); 3] =
        [World::tally_if_passed, World::tally_if_passed, |world| world.barrier.cancel()];
    model(2, world::<2>, &bodies, |world| assert_ne!(world.tally.into_inner(), 1));
}

#[test]
fn poison_wakes_a_sleeper_and_carries_writes() {
    let bodies: [fn(&World); 2] = [
        |world| {
            world.data[0].bump();
            world.barrier.poison();
        },
        |world| {
            assert_eq!(world.barrier.wait(), Err(BrokenBarrier::Poisoned));
            assert_eq!(world.data[0].read(), 1);
        },
    ];
    model(6, world::<2>, &bodies, drop);
}

#[test]
fn a_leaver_is_not_waited_for_again() {
    let bodies: [fn(&World); 2] = [
        |world| {
            world.wait();
            world.data[0].bump();
            world.barrier.leave();
        },
        |world| {
            let shorts = [(); 3].map(|()| world.barrier.wait().unwrap().is_short());
            assert_eq!((shorts, world.data[0].read()), ([false, true, true], 1));
        },
    ];
    model(5, world::<2>, &bodies, drop);
}
