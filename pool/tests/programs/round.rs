//! A round: two new pools, and callers that each run a few programs on them. One seed fixes it.

use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use tussah::{ThreadPool, ThreadPoolBuilder};

use crate::ledger::{Ledger, Output};
use crate::program::LOCKS;
use crate::support::join_leaves;
use crate::{execute, generate};

const PROGRAMS_A_CALLER: usize = 16;

/// What the programs of a round share.
pub struct World {
    pub pools: [ThreadPool; 2],
    pub locks: [Mutex<()>; LOCKS],
    pub spins: bool,
}

#[derive(Debug)]
pub struct Round {
    sizes: [usize; 2],
    callers: usize,
    hands_over: [bool; 2],
    limits_callers: [bool; 2],
    resizes: bool,
    spins: bool,
    rng: Rng,
}

impl Round {
    /// The seed decides on spinning, unless `spins` does.
    pub fn new(seed: u64, spins: Option<bool>) -> Self {
        let mut rng = Rng::with_seed(seed).fork();
        Self {
            sizes: [generate::size(&mut rng), generate::size(&mut rng)],
            callers: generate::pick(&mut rng, &[1, 1, 1, 2, 3, 5]),
            hands_over: [rng.u8(..3) == 0, rng.u8(..5) == 0],
            limits_callers: [rng.bool(), rng.u8(..4) == 0],
            resizes: rng.bool(),
            spins: spins.unwrap_or(rng.bool()),
            rng,
        }
    }

    pub fn programs(&self) -> usize {
        self.callers * PROGRAMS_A_CALLER
    }

    /// Returns the number of nodes that ran.
    pub fn run(mut self) -> usize {
        let pools = [self.pool(0), self.pool(1)];
        let world = Arc::new(World { pools, locks: Default::default(), spins: self.spins });
        let rngs: Vec<_> = (0..self.callers).map(|_| self.rng.fork()).collect();
        let nodes = thread::scope(|threads| {
            let start = |rng| threads.spawn(|| self.call(&world, rng));
            let callers: Vec<_> = rngs.into_iter().map(start).collect();
            callers.into_iter().map(|caller| caller.join().unwrap()).sum()
        });
        let [first, second] = Arc::into_inner(world).expect("no node is running").pools;
        first.shutdown();
        drop(second);
        nodes
    }

    fn pool(&self, index: usize) -> ThreadPool {
        let builder = ThreadPoolBuilder::new()
            .num_threads(self.sizes[index])
            .caller_works(!self.hands_over[index])
            .limit_callers(self.limits_callers[index])
            .panic_handler(|payload| {
                payload.downcast::<Output>().expect("a planned panic").reached_the_panic_handler();
            });
        if self.spins { builder } else { builder.spin_time(Duration::ZERO) }.build().unwrap()
    }

    fn call(&self, world: &Arc<World>, mut rng: Rng) -> usize {
        let mut nodes = 0;
        for _ in 0..PROGRAMS_A_CALLER {
            let bounded = [0, 1].map(|pool| self.hands_over[pool] || self.limits_callers[pool]);
            let program = generate::program(&mut rng, bounded, self.resizes);
            let (closed, closing) = mpsc::channel();
            drop(execute::run(Ledger::open(program, world, closed)));
            nodes += closing.recv().unwrap();
            if self.callers == 1 {
                need_workers(&world.pools[usize::from(rng.bool())], &mut rng);
            }
        }
        nodes
    }
}

/// Makes a call that hangs unless workers come. A caller that can finish alone hides a lost
/// wake-up, and only a pool with no other work promises to send any.
fn need_workers(pool: &ThreadPool, rng: &mut Rng) {
    match rng.u8(..4) {
        0 => {
            let leaves = pool.current_num_threads().min(8);
            let all = Barrier::new(leaves);
            pool.install(|| join_leaves(leaves, &|| _ = all.wait()));
        }
        1 => {
            let both = Barrier::new(2);
            pool.in_place_scope(|scope| {
                for _ in 0..3 {
                    scope.spawn(|_| _ = both.wait());
                    both.wait();
                }
            });
        }
        _ => {}
    }
}
