//! Seeded trees of both libraries' calls, checked against the same trees run in sequence.

use std::sync::Mutex;

use fastrand::Rng;
use rayon::prelude::*;
use tussah::Schedule;

use crate::common::*;
use crate::support::*;

const DEPTH: u32 = 4;

#[derive(Clone, Copy)]
enum Call {
    RayonJoin,
    RayonIterator,
    RayonScope,
    RayonFifoScope,
    RayonInPlaceScope,
    RayonBroadcast,
    Join,
    Loop(Schedule),
    Scope,
    Stream,
    Team,
}

/// What the calls of a tree share.
struct Run {
    seats: Seats,
    /// Whether there are teams and broadcasts, which need certain threads. Else loops stand in.
    gathers: bool,
}

impl Call {
    fn pick(rng: &mut Rng) -> Self {
        use Call::*;
        let schedule = *rng.choice(Schedule::ALL).unwrap();
        let rayons = [
            RayonJoin,
            RayonIterator,
            RayonScope,
            RayonFifoScope,
            RayonInPlaceScope,
            RayonBroadcast,
        ];
        let tussahs = [Join, Loop(schedule), Scope, Stream, Team];
        if rng.bool() { rng.choice(rayons) } else { rng.choice(tussahs) }.unwrap()
    }

    /// Calls `child` with each number below `count`.
    fn run(self, run: &Run, count: usize, child: &(dyn Fn(usize) + Sync)) {
        let seated = &|number| run.seats.come_back_to(|| child(number));
        let numbers = 0..count;
        match self {
            Self::RayonJoin => _ = rayon::join(|| seated(0), || (1..count).for_each(seated)),
            Self::RayonIterator => numbers.into_par_iter().for_each(seated),
            Self::RayonScope => {
                rayon::scope(|scope| numbers.for_each(|n| scope.spawn(move |_| seated(n))));
            }
            Self::RayonFifoScope => {
                rayon::scope_fifo(|scope| {
                    numbers.for_each(|n| scope.spawn_fifo(move |_| seated(n)))
                });
            }
            Self::RayonInPlaceScope => rayon::in_place_scope(|scope| {
                (1..count).for_each(|n| scope.spawn(move |_| seated(n)));
                child(0);
            }),
            Self::RayonBroadcast if !run.gathers => numbers.into_par_iter().for_each(seated),
            Self::RayonBroadcast => {
                rayon::broadcast(|at| {
                    (at.index()..count).step_by(at.num_threads()).for_each(seated)
                });
            }
            Self::Join => _ = tussah::join(|| child(0), || (1..count).for_each(child)),
            Self::Loop(schedule) => tussah::parallel_for(numbers, schedule, child),
            Self::Scope => {
                tussah::scope(|scope| numbers.for_each(|n| scope.spawn(move |_| child(n))));
            }
            Self::Stream => tussah::algo::map_ordered(numbers, 3, child, drop),
            Self::Team if !run.gathers => tussah::parallel_for(numbers, Schedule::Static, child),
            Self::Team => {
                tussah::team(count, |team| {
                    (team.rank()..count).step_by(team.size()).for_each(child);
                    team.barrier();
                });
            }
        }
    }
}

/// A hash of the tree that `seed` stands for. A child that is lost, late or run twice changes it.
/// With no `run`, the children run in sequence.
fn value(seed: u64, depth: u32, run: Option<&Run>) -> u64 {
    if depth == 0 {
        return seed;
    }
    let mut rng = Rng::with_seed(seed);
    // rayon runs an iterator of one item where it is called, with no call to the pool and no index.
    let (call, count) = (Call::pick(&mut rng), rng.usize(2..=4));
    let children = Vec::from_iter((0..count).map(|_| (rng.u64(..), Mutex::new(0_u64))));
    let child = |number: usize| {
        let (seed, total) = &children[number];
        let value = value(*seed, depth - 1, run);
        let mut total = total.lock().unwrap();
        *total = total.wrapping_add(value);
    };
    match run {
        Some(run) => call.run(run, count, &child),
        None => (0..count).for_each(child),
    }
    let totals = children.into_iter().map(|(_, total)| total.into_inner().unwrap());
    totals.fold(seed, |hash, total| hash.wrapping_mul(31).wrapping_add(total))
}

/// Has three callers run trees at once, each through `enter`, on a pool of `size`.
fn check(size: usize, gathers: bool, enter: impl Fn(&(dyn Fn() -> u64 + Sync)) -> u64 + Sync) {
    let run = Run { seats: Seats::new(size), gathers };
    let trees = if size > 8 { 3 } else { 15 };
    on_callers(3, |caller| {
        for tree in 0..trees {
            let seed = (size * 10_000 + caller * 1000 + tree) as u64;
            let parallel = enter(&|| value(seed, DEPTH, Some(&run)));
            assert_eq!(parallel, value(seed, DEPTH, None), "seed {seed}");
        }
    });
}

#[test]
fn on_a_pool_of_tussahs() {
    each_pool(|pool, size| check(size, false, |tree| pool.install(tree)));
}

#[test]
fn on_a_pool_of_rayons() {
    each_rayon_pool(|pool, size| check(size, false, |tree| pool.install(tree)));
}

#[test]
fn on_the_global_pool() {
    for size in SIZES {
        let report = in_clean_child(&[("TUSSAH_NUM_THREADS", &size.to_string())], &|| {
            let size = tussah::current_num_threads();
            check(size, false, |tree| tree());
            size.to_string()
        });
        assert_eq!(report, size.to_string());
    }
}

#[test]
fn with_teams_and_broadcasts_on_a_pool_of_tussahs() {
    each_pool(|pool, size| check(size, true, |tree| pool.install(tree)));
}

#[test]
fn with_teams_and_broadcasts_on_a_pool_of_rayons() {
    each_rayon_pool(|pool, size| check(size, true, |tree| pool.install(tree)));
}
