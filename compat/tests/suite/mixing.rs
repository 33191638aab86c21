//! Calls of one library inside those of the other.

use rayon::prelude::*;
use tussah::Schedule;

use crate::common::*;
use crate::support::*;

/// Each calls its argument twice, in one of a library's constructs.
type Construct = (&'static str, fn(&(dyn Fn() + Sync)));

const TUSSAHS: [Construct; 5] = [
    ("join", |body| _ = tussah::join(body, body)),
    ("loop", |body| tussah::parallel_for(0..2, Schedule::Static, |_| body())),
    ("scope", |body| tussah::scope(|scope| (0..2).for_each(|_| scope.spawn(|_| body())))),
    ("FIFO scope", |body| {
        tussah::scope_fifo(|scope| (0..2).for_each(|_| scope.spawn_fifo(|_| body())));
    }),
    ("in-place scope", |body| {
        tussah::in_place_scope(|scope| {
            scope.spawn(|_| body());
            body();
        });
    }),
];

const RAYONS: [Construct; 3] = [
    ("join", |body| _ = rayon::join(body, body)),
    ("iterator", |body| (0..2).into_par_iter().for_each(|_| body())),
    ("scope", |body| rayon::scope(|scope| (0..2).for_each(|_| scope.spawn(|_| body())))),
];

fn tussah_sum() -> usize {
    tussah::iter::ParallelIterator::sum(tussah::iter::IntoParallelIterator::into_par_iter(
        0..100_usize,
    ))
}

#[test]
fn a_rayon_iterator_runs_inside_each_of_tussahs_constructs() {
    each_pool(|pool, size| {
        for (name, twice) in TUSSAHS {
            let log = Log::new();
            pool.install(|| twice(&|| log.push((rayon_sum(), rayon::current_num_threads()))));
            assert_eq!(log.take(0), [(SUM, size); 2], "{name}");
        }
    });
}

#[test]
fn a_rayon_iterator_runs_inside_a_loop_of_each_schedule() {
    each_schedule(|schedule, _| {
        let log = Log::new();
        tussah::parallel_for(0..12_usize, schedule, |row| {
            log.push((0..row).into_par_iter().collect::<Vec<_>>());
        });
        let mut rows = log.take(0);
        rows.sort();
        assert_eq!(rows, Vec::from_iter((0..12).map(|row| Vec::from_iter(0..row))));
    });
}

#[test]
fn tussahs_constructs_run_inside_rayons_and_stay_on_its_pool() {
    each_rayon_builder(|builder, size| {
        let pool = builder().thread_name(|_| "rayon's".to_owned()).build().unwrap();
        for (outer_name, outer) in RAYONS {
            for (inner_name, inner) in TUSSAHS {
                let log = Log::new();
                let leaf =
                    || log.push((tussah_sum(), tussah::current_num_threads(), thread_name()));
                pool.install(|| outer(&|| inner(&leaf)));
                let expected = vec![(SUM, size, "rayon's".to_owned()); 4];
                assert_eq!(log.take(0), expected, "{inner_name} in {outer_name}");
            }
        }
    });
}

#[test]
fn a_tussah_loop_inside_rayons_work_is_shared_by_every_worker() {
    each_rayon_pool(|pool, size| {
        let (all, seats) = (Visitors::default(), Seats::new(size));
        let item = |_| rayon::scope(|_| seats.sit(|| all.meet(size)));
        pool.install(|| tussah::parallel_for(0..size, Schedule::Static, item));
        assert_eq!(all.count(), size);
    });
}

#[test]
fn the_two_alternate_on_more_callers_than_there_are_indices() {
    each_pool(|pool, _| {
        let count = Counter::default();
        let leaf = || _ = (std::thread::yield_now(), count.bump());
        on_callers(5, |caller| {
            let (_, native) = TUSSAHS[caller];
            for (_, open) in RAYONS {
                pool.install(|| open(&|| native(&|| open(&|| native(&leaf)))));
            }
        });
        assert_eq!(count.get(), 5 * RAYONS.len() * 16);
    });
}

#[test]
fn a_rayon_call_inside_install_stays_on_that_pool() {
    each_builder(|builder, size| {
        for caller_works in [true, false] {
            let builder = builder().caller_works(caller_works).thread_name(|_| "ours".to_owned());
            let pool = builder.build().unwrap();
            let probe = || (thread_name(), here(), tussah::current_num_threads());
            for (place, (name, thread, count)) in
                in_all_closures(|calls| pool.install(calls), probe)
            {
                assert!(name == "ours" || caller_works && thread == here(), "{place} on {name:?}");
                assert_eq!(count, size, "{place}");
            }
        }
    });
}

#[test]
fn a_rayon_call_inside_a_detached_task_stays_on_that_pool() {
    each_builder(|builder, _| {
        let pool = builder().thread_name(|_| "ours".to_owned()).build().unwrap();
        let (sender, receiver) = std::sync::mpsc::channel();
        pool.spawn(move || sender.send(in_awaited_closures(thread_name)).unwrap());
        for (place, name) in receiver.recv().unwrap() {
            assert_eq!(name, "ours", "{place}");
        }
    });
}

#[test]
fn the_caller_finishes_rayons_calls_alone_if_no_worker_is_free() {
    each_pool(|pool, _| {
        let seen = with_workers_blocked(pool, || pool.install(|| in_awaited_closures(here)));
        for (place, thread) in seen {
            assert_eq!(thread, here(), "{place}");
        }
    });
}

#[test]
fn a_panic_passes_through_both_and_gives_its_indices_back() {
    each_pool(|pool, size| {
        for ((_, native), (_, open)) in TUSSAHS.into_iter().zip(RAYONS.into_iter().cycle()) {
            let nest = || native(&|| open(&|| native(&|| fail("deep"))));
            assert_eq!(panic_of(|| pool.install(nest)), "deep");
        }
        let all = Visitors::default();
        pool.install(|| join_leaves(size, &|| rayon::scope(|_| all.meet(size))));
        assert_eq!(all.count(), size);
    });
}

#[test]
fn a_broadcast_within_a_broadcast_finishes_if_no_worker_is_free() {
    each_pool(|pool, size| {
        let nest = || rayon::broadcast(|_| rayon::broadcast(|at| at.index()));
        let nested = with_workers_blocked(pool, || pool.install(nest));
        assert_eq!(nested, vec![Vec::from_iter(0..size); size]);
    });
}

#[test]
fn a_broadcast_reaches_every_index_after_a_resize() {
    each_pool(|pool, size| {
        for workers in [size, 1, size + 2] {
            pool.resize(workers).unwrap();
            let nest = || rayon::broadcast(|_| rayon::broadcast(|at| at.index()));
            assert_eq!(pool.install(nest), vec![Vec::from_iter(0..size); size]);
        }
    });
}

#[test]
fn a_wait_of_tussahs_takes_none_of_rayons_other_work() {
    each_builder(|builder, size| {
        let (pool, log) = (builder().num_threads(size.max(2)).build().unwrap(), Log::new());
        let stolen = Signal::default();
        let second = || {
            stolen.raise();
            let jobs = log.clone();
            rayon::spawn(move || jobs.push(here()));
            until(|| log.len() == 1);
        };
        pool.install(|| tussah::join(|| stolen.wait(), second));
        assert_ne!(log.take(1), [here()]);
    });
}
