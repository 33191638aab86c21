//! Seeded programs that nest calls on new pools, and ask for indices, broadcast and yield on the way.
//! A pool's first such call changes who may work there, while other callers are in the middle of
//! theirs. No user code blocks, so each program has to end.
//!
//! `TUSSAH_TEST_SEED` is the first seed, and `TUSSAH_TEST_PROGRAMS` the number of programs.

use std::sync::{Arc, Mutex};
use std::{env, thread};

use fastrand::Rng;
use tussah::prelude::*;
use tussah::{ThreadPool, ThreadPoolBuilder};

use crate::slow_item;
use crate::support::*;

const MOST_THREADS: usize = 3;

/// Each is done within the one before. The number is that of a pool.
#[derive(Clone, Copy, Debug)]
enum Step {
    Install(usize),
    InPlaceScope(usize),
    Handle(usize),
    /// A call from a pool that is built and dropped for it.
    OwnPool,
    Join,
    Scope,
    Loop,
    Stream,
    Bridge,
    Team,
    /// The operator of a team's `reduce`.
    Reduce,
    Blocking,
    Background,
    Broadcast,
    /// These run before the next step, and not around it.
    Index,
    Yield,
    Spawn,
    SpawnBroadcast,
    Resize(usize),
    Sleep,
}

struct Pool {
    threads: ThreadPool,
    /// Each is locked by the thread that has that index.
    indices: [Mutex<()>; MOST_THREADS],
}

#[derive(Clone)]
struct Caller {
    pools: Arc<[Pool]>,
    steps: Arc<[Step]>,
}

impl Caller {
    /// Does the steps from the one `at` that place on, in that `pool`. Returns whether each branch
    /// came to the end.
    fn run(&self, at: usize, pool: usize) -> bool {
        let Some(&step) = self.steps.get(at) else { return true };
        let rest_in = |pool| self.run(at + 1, pool);
        let (rest, threads) = (|| rest_in(pool), |pool: usize| &self.pools[pool].threads);
        match step {
            Step::Install(pool) => threads(pool).install(|| rest_in(pool)),
            Step::InPlaceScope(pool) => {
                let mut ends = [false; 2];
                threads(pool).in_place_scope(|scope| {
                    ends.iter_mut().for_each(|end| scope.spawn(|_| *end = rest_in(pool)));
                });
                ends == [true; 2]
            }
            Step::Handle(pool) => {
                let this = self.clone();
                threads(pool).spawn_with_handle(move || this.run(at + 1, pool)).wait().unwrap()
            }
            Step::OwnPool => build((1, at as u8)).threads.install(|| threads(pool).install(rest)),
            Step::Scope => {
                let mut end = false;
                tussah::scope_fifo(|scope| (scope.spawn_fifo(|_| end = rest()), rest()).1) && end
            }
            Step::Stream => {
                let mut ends = true;
                tussah::algo::map_ordered(0..2, 2, |_| rest(), |end| ends &= end);
                ends
            }
            Step::Resize(other) => (threads(other).resize(1 + at % MOST_THREADS), rest()).1,
            Step::Join => tussah::join(|| (thread::yield_now(), rest()).1, rest) == (true, true),
            Step::Loop => (0..3).into_par_iter().all(|_| (thread::yield_now(), rest()).1),
            Step::Bridge => (0..2).par_bridge().all(|_| (thread::yield_now(), rest()).1),
            Step::Team => !tussah::team(2, |team| (rest(), team.barrier()).0).contains(&false),
            Step::Reduce => {
                let reduce = |team: &tussah::Team<'_>| team.reduce(true, |_, _| rest());
                tussah::team(2, reduce).iter().all(|&end| end == Some(true))
            }
            Step::Blocking => tussah::blocking(rest),
            Step::Background => tussah::background(rest),
            Step::Broadcast => !tussah::broadcast(|at| at.index() > 0 || rest()).contains(&false),
            Step::Index => {
                let index = tussah::current_thread_index().expect("an index");
                let held = self.pools[pool].indices[index].try_lock().expect("an index of its own");
                (thread::yield_now(), drop(held), rest()).2
            }
            Step::Yield => (tussah::yield_now(), rest()).1,
            Step::Spawn => (tussah::spawn(|| ()), rest()).1,
            Step::SpawnBroadcast => (tussah::spawn_broadcast(|_| ()), rest()).1,
            Step::Sleep => (slow_item(), rest()).1,
        }
    }
}

fn steps(rng: &mut Rng, pools: usize) -> Arc<[Step]> {
    use Step::*;
    let first = Install(rng.usize(..pools));
    let count = rng.usize(1..8);
    let later = (0..count).map(|_| {
        let pool = rng.usize(..pools);
        let common = [Install(pool), Install(pool), InPlaceScope(pool), Loop, Broadcast, Index];
        let rare = [
            Handle(pool),
            Join,
            Bridge,
            Team,
            Reduce,
            Blocking,
            Background,
            Yield,
            Spawn,
            SpawnBroadcast,
            Sleep,
            OwnPool,
            Scope,
            Stream,
            Resize(pool),
        ];
        if rng.bool() { rng.choice(common) } else { rng.choice(rare) }.unwrap()
    });
    [first].into_iter().chain(later).collect()
}

fn build((size, kind): (usize, u8)) -> Pool {
    let builder = ThreadPoolBuilder::new().num_threads(size);
    let threads = match kind {
        0 => builder.caller_works(false).build(),
        1 => builder.start_handler(|_| ()).build(),
        2 => {
            builder.spawn_handler(|it| thread::Builder::new().spawn(|| it.run()).map(drop)).build()
        }
        3 => builder.limit_callers(false).build(),
        _ => builder.build(),
    };
    Pool { threads: threads.unwrap(), indices: Default::default() }
}

#[test]
fn programs_that_count_on_rayons_threads_end() {
    let number = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let first: u64 = number("TUSSAH_TEST_SEED", 0);
    for seed in first..first + number("TUSSAH_TEST_PROGRAMS", 2000) {
        let mut rng = Rng::with_seed(seed).fork();
        let kinds = Vec::from_iter(
            (0..rng.usize(1..4)).map(|_| (rng.usize(1..=MOST_THREADS), rng.u8(..7))),
        );
        let callers = Vec::from_iter((0..rng.usize(1..9)).map(|_| steps(&mut rng, kinds.len())));
        watched(&format!("seed {seed}: pools {kinds:?}, callers {callers:?}"), || {
            let pools: Arc<[Pool]> = kinds.iter().copied().map(build).collect();
            on_callers(callers.len(), |caller| {
                let (pools, steps) = (Arc::clone(&pools), Arc::clone(&callers[caller]));
                assert!(Caller { pools, steps }.run(0, 0));
            });
        });
    }
}
