//! A loop has its threads, whatever its site did before and whatever else the pool has had to do.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use tussah::prelude::*;
use tussah::{Schedule, ThreadPool, ThreadPoolBuilder};

use crate::support::*;
use crate::{each_shared_pool, in_an_item, outermost_and_nested, slow_item};

type Item<'a> = &'a (dyn Fn(usize) + Sync);

/// Gives a site of `len` items a history of `cheap` ones, and then calls it with `item`.
fn after_cheap_calls(len: usize, cheap: Item<'_>, item: Item<'_>) {
    let site = |item: Item<'_>| (0..len).into_par_iter().for_each(item);
    (0..100).for_each(|_| site(cheap));
    site(item);
}

/// An item of which some twenty make a chunk.
fn spin(_: usize) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_nanos(200) {}
}

/// Runs a loop with state until `disturb` has returned and all threads have worked on it again.
fn loop_gets_back(pool: &ThreadPool, size: usize, in_background: bool, disturb: impl Fn()) {
    let (seen, is_over) = (Mutex::<Arc<Visitors>>::default(), AtomicBool::new(false));
    let states = Census::default();
    let item = |_: &mut Counted<'_>, _| {
        seen.lock().unwrap().note();
        slow_item();
        (!is_over.load(SeqCst)).then_some(())
    };
    let run = || (0..1 << 30).into_par_iter().try_for_each_init(|| states.make(), item);
    let see_all = || {
        let fresh = Arc::new(Visitors::default());
        *seen.lock().unwrap() = Arc::clone(&fresh);
        until(|| fresh.count() >= size);
    };
    thread::scope(|threads| {
        threads
            .spawn(|| pool.install(|| if in_background { tussah::background(run) } else { run() }));
        for _ in 0..3 {
            see_all();
            disturb();
        }
        see_all();
        is_over.store(true, SeqCst);
    });
    assert!(states.peak() <= size, "{} states at once", states.peak());
}

#[test]
fn a_loop_with_state_gets_its_threads_back_after_a_burst_of_tasks() {
    each_shared_pool(|pool, size| {
        loop_gets_back(pool, size, false, || {
            let all = Arc::new(Visitors::default());
            for all in vec![Arc::clone(&all); size] {
                pool.spawn(move || all.meet(size));
            }
            until(|| all.count() == size);
        });
    });
}

#[test]
fn so_does_one_in_the_background_after_a_frame() {
    each_shared_pool(|pool, size| {
        loop_gets_back(pool, size, true, || {
            let all = Visitors::default();
            pool.parallel_for(0..size, Schedule::Static, |_| all.meet(size));
        });
    });
}

#[test]
fn a_cheap_site_that_turns_heavy_has_every_thread_during_its_first_item() {
    outermost_and_nested(|size| {
        // The first history is that of a tiny loop, and the second that of a short one.
        for cheap in [&drop as Item<'_>, &spin] {
            for len in [size, 2 * size, 200] {
                let all = Visitors::default();
                after_cheap_calls(len, cheap, &|_| all.meet(size));
                assert_eq!(all.count(), size);
            }
        }
    });
}

#[test]
fn so_it_does_if_the_workers_have_gone_to_sleep() {
    each_shared_pool(|pool, size| {
        let site = |item: Item<'_>| pool.parallel_for(0..size, Schedule::Auto, item);
        (0..100).for_each(|_| site(&drop));
        thread::sleep(Duration::from_millis(50));
        let all = Visitors::default();
        site(&|_| all.meet(size));
        assert_eq!(all.count(), size);
    });
}

#[test]
fn cheap_items_do_not_let_one_thread_claim_the_heavy_ones_after_them() {
    outermost_and_nested(|size| {
        let all = Visitors::default();
        after_cheap_calls(8 * size, &drop, &|item| {
            (item >= size).then(|| all.meet(size)).map_or((), drop)
        });
        assert_eq!(all.count(), size);
    });
}

#[test]
fn two_heavy_neighbours_at_a_site_that_was_cheap_run_together_on_a_wide_pool() {
    for (size, len) in [(6, 32), (8, 64), (16, 128)] {
        watched(&format!("{size} threads"), || {
            let pool = warm(ThreadPoolBuilder::new().num_threads(size));
            for first in (1..len - 1).step_by(7) {
                let pair = Visitors::default();
                let item = |at| _ = (first..first + 2).contains(&at).then(|| pair.meet(2));
                pool.install(|| after_cheap_calls(len, &drop, &item));
            }
        });
    }
}

#[test]
fn heavy_items_at_the_end_of_a_site_that_was_cheap_run_together() {
    // The first history is that of a tiny loop, in a release build, and the second of a short one.
    for (cheap, len, heavy) in [(&drop as Item<'_>, 96, 16), (&spin, 80, 2)] {
        for size in [2, 3, 4, 8] {
            watched(&format!("{len} items on {size} threads"), || {
                let pool = warm(ThreadPoolBuilder::new().num_threads(size));
                for _ in 0..20 {
                    let pair = Visitors::default();
                    let item = |at| if at + heavy >= len { pair.meet(2) } else { cheap(at) };
                    pool.install(|| after_cheap_calls(len, cheap, &item));
                }
            });
        }
    }
}

#[test]
fn a_nested_loop_leaves_its_heavy_tail_to_workers_that_are_idle() {
    for size in [3, 8, 64] {
        watched(&format!("{size} threads"), || {
            let (pool, len) = (warm(ThreadPoolBuilder::new().num_threads(size)), 200 * size);
            for _ in 0..20 {
                let pair = Visitors::default();
                let item = |at| _ = (at + 2 >= len).then(|| pair.meet(2));
                let nested = || (0..len).into_par_iter().for_each(item);
                without_history(|| pool.install(|| in_an_item(&nested)));
            }
        });
    }
}

/// The caller opens many scopes, and then helps a thief. It is the only thread that can, as the
/// other workers are held. There it spawns on one of the scopes, and blocks until one of them
/// comes.
#[test]
fn a_scope_has_its_threads_while_its_owner_helps_far_above_it() {
    type Spawn<'a> = &'a (dyn Fn(Arc<Signal>) + Sync);
    fn nest(depth: usize, spawn: Option<Spawn<'_>>, top: &(dyn Fn(Spawn<'_>) + Sync)) {
        tussah::scope(|scope| {
            let here = |ran: Arc<Signal>| scope.spawn(move |_| ran.raise());
            let spawn = spawn.or((depth == 30).then_some(&here));
            if depth == 0 { top(spawn.unwrap()) } else { nest(depth - 1, spawn, top) }
        });
    }
    fn stolen(second: impl FnOnce() + Send) {
        let is_stolen = Signal::default();
        tussah::join(|| is_stolen.wait(), || (is_stolen.raise(), second()));
    }
    watched("three threads", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(3));
        let held = Arc::new(Barrier::new(3));
        for held in vec![Arc::clone(&held); 2] {
            pool.spawn(move || (0..2).for_each(|_| _ = held.wait()));
        }
        held.wait();
        let top = |spawn: Spawn<'_>| {
            let ran = Arc::<Signal>::default();
            stolen(|| stolen(|| (held.wait(), spawn(Arc::clone(&ran)), ran.wait()).1));
        };
        pool.install(|| nest(40, None, &top));
    });
}

#[test]
fn heavy_items_that_come_first_are_shared_evenly() {
    outermost_and_nested(|size| {
        let round = Barrier::new(size);
        let item = |item| {
            if item < 4 * size {
                slow_item();
                round.wait();
            }
        };
        (0..100_000).into_par_iter().for_each(item);
        after_cheap_calls(2000, &drop, &item);
    });
}

#[test]
fn so_are_those_of_a_site_that_was_cheap() {
    each_shared_pool(|pool, size| {
        for rounds in [2, 7] {
            let round = Barrier::new(size);
            let item = |_| _ = (slow_item(), round.wait());
            pool.install(|| after_cheap_calls(rounds * size, &drop, &item));
        }
    });
}

#[test]
fn heavy_items_in_the_middle_get_every_thread_if_they_fill_a_chunk_for_each() {
    each_shared_pool(|pool, size| {
        let (all, heavy) = (Visitors::default(), 30_017..30_017 + 100 * size);
        let item = |at| if heavy.contains(&at) { all.meet(size) } else { spin(at) };
        without_history(|| pool.install(|| (0..70_000).into_par_iter().for_each(item)));
        assert_eq!(all.count(), size);
    });
}

#[test]
fn state_after_flat_map_costs_no_threads() {
    each_shared_pool(|pool, size| {
        let (all, states) = (Visitors::default(), Census::default());
        let items = || (0..2).into_par_iter().flat_map(|_| 0..4 * size);
        pool.install(|| items().for_each_init(|| states.make(), |_, _| all.meet(size)));
        assert!(states.peak() <= size, "{} states at once", states.peak());

        let all = Visitors::default();
        let met = || items().map_with(1, |one, _| (all.meet(size), *one).1).sum::<usize>();
        assert_eq!(pool.install(met), 8 * size);
    });
}

#[test]
fn short_inner_loops_that_nobody_helps_use_their_threads_state() {
    each_pool(|pool, _| {
        let inits = Counter::default();
        let items = (0..500).into_par_iter().flat_map(|_| 0..4);
        with_workers_blocked(pool, || {
            pool.install(|| items.for_each_init(|| inits.bump(), |_, _| ()))
        });
        assert_eq!(inits.get(), 1);
    });
}

#[test]
fn skipped_items_are_shared_too() {
    outermost_and_nested(|size| {
        let all = Visitors::default();
        let item = |item| (item < 4 * size).then(|| all.meet(size)).map_or(item, |()| 0);
        let rest: Vec<_> = (0..4 * size + 2).into_par_iter().map(item).skip(4 * size).collect();
        assert_eq!((rest, all.count()), (vec![4 * size, 4 * size + 1], size));
    });
}

#[test]
fn skipped_items_run_beside_the_others_and_with_none_after_them() {
    each_shared_pool(|pool, _| {
        let both = Visitors::default();
        let items = || (0..2).into_par_iter().map(|_| both.meet(2));
        assert_eq!(pool.install(|| items().skip(1).count()), 1);

        let seen = Counter::default();
        let nothing = || (0..7).into_par_iter().map(|_| seen.bump()).skip(7);
        let chained = || (0..5).into_par_iter().chain(nothing()).chain(nothing()).count();
        let flattened = || (0..3).into_par_iter().flat_map(|_| nothing()).count();
        assert_eq!((pool.install(chained), pool.install(flattened), seen.get()), (5, 0, 35));
    });
}

#[test]
fn skipped_items_keep_to_the_loops_limit_on_threads() {
    each_pool(|pool, _| {
        let seen = Visitors::default();
        let items = (0..40).into_par_iter().inspect(|_| (seen.note(), slow_item()).1);
        assert_eq!(pool.install(|| items.skip(38).with_max_threads(1).count()), 2);
        assert_eq!(seen.count(), 1);
    });
}

#[test]
fn heavy_items_that_rayon_parts_by_halving_get_two_threads() {
    const LEN: usize = 50_003;
    each_shared_pool(|pool, _| {
        for cut in [LEN / 2, LEN / 2 / 2, LEN / 2 + LEN.div_ceil(2) / 2] {
            let both = Visitors::default();
            let item = |item| _ = (item == cut || item + 1 == cut).then(|| both.meet(2));
            without_history(|| pool.install(|| (0..LEN).into_par_iter().for_each(item)));
        }
    });
}

#[test]
fn a_short_side_of_a_chain_is_shared_however_cheap_its_neighbours() {
    each_shared_pool(|pool, size| {
        for has_state in [false, true] {
            let all = Visitors::default();
            let cheap = |len| (0..len).into_par_iter();
            let heavy = (0..size).into_par_iter().inspect(|_| all.meet(size));
            let items = cheap(10_007).chain(heavy).chain(cheap(15_013));
            let count = || match has_state {
                true => items.map_init(|| 1, |one, _| *one).sum(),
                false => items.count(),
            };
            assert_eq!(pool.install(count), 25_020 + size);
        }
    });
}

#[test]
fn a_chain_that_has_a_schedule_is_one_loop_however_short_a_side() {
    each_pool(|pool, size| {
        let items = (0..60 * size).into_par_iter().chain(0..size).with_schedule(Schedule::Static);
        let runs = pool.install(|| Vec::from_par_iter(items.fold(|| 0, |count, _| count + 1)));
        assert!(runs.iter().all(|run| run % 61 == 0), "{runs:?}");
    });
}
