//! The two libraries have one global pool. Each case runs this test program again.

use std::collections::HashSet;
use std::sync::Arc;
use std::thread::ThreadId;

use tussah::Schedule;

use crate::common::*;
use crate::support::*;

/// The threads that take jobs from `spawn`, which must be `size` at once.
fn workers(size: usize, spawn: fn(Box<dyn FnOnce() + Send>)) -> HashSet<ThreadId> {
    let (all, log) = (Arc::new(Visitors::default()), Log::new());
    for (all, log) in vec![(all, log.clone()); size] {
        spawn(Box::new(move || {
            all.meet(size);
            log.push(here());
        }));
    }
    log.take(size).into_iter().collect()
}

fn tussahs_workers() -> HashSet<ThreadId> {
    tussah::parallel_for(0..1000, Schedule::Static, drop);
    workers(tussah::current_num_threads(), tussah::spawn)
}

fn rayons_workers() -> HashSet<ThreadId> {
    assert_eq!(rayon_sum(), SUM);
    workers(rayon::current_num_threads(), rayon::spawn)
}

/// With `variable` at each size, `first` starts that many threads, and `second` uses the same ones.
#[cfg(target_os = "linux")]
fn one_set_of_threads(
    variable: &str,
    first: fn() -> HashSet<ThreadId>,
    second: fn() -> HashSet<ThreadId>,
) {
    for size in SIZES {
        let report = in_clean_child(&[(variable, &size.to_string())], &|| {
            let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
            let before = threads();
            let (workers, after_first) = (first(), threads());
            assert_eq!(second(), workers);
            tussah::parallel_for(0..8, Schedule::Static, |_| assert_eq!(rayon_sum(), SUM));
            format!("{:?}", [workers.len(), after_first - before, threads() - before])
        });
        assert_eq!(report, format!("{:?}", [size; 3]));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn rayon_starts_no_thread_after_tussah() {
    one_set_of_threads("TUSSAH_NUM_THREADS", tussahs_workers, rayons_workers);
}

#[test]
#[cfg(target_os = "linux")]
fn tussah_starts_no_thread_after_rayon() {
    one_set_of_threads("RAYON_NUM_THREADS", rayons_workers, tussahs_workers);
}

#[test]
fn rayons_builder_builds_it_for_both_and_starts_its_threads() {
    let report = in_clean_child(&[], &|| {
        let started = Log::new();
        let log = started.clone();
        let builder = rayon::ThreadPoolBuilder::new().num_threads(3);
        builder.start_handler(move |_| log.push(here())).build_global().unwrap();
        let started = HashSet::from_iter(started.take(3));
        assert_eq!((&tussahs_workers(), &rayons_workers()), (&started, &started));
        tussah::ThreadPoolBuilder::new().build_global().unwrap_err().to_string()
    });
    assert_eq!(report, "the global pool has already been built");
}

#[test]
fn tussahs_builder_builds_it_for_both() {
    let report = in_clean_child(&[("RAYON_NUM_THREADS", "7")], &|| {
        tussah::ThreadPoolBuilder::new().num_threads(3).build_global().unwrap();
        assert_eq!((rayons_workers(), rayon::current_num_threads()), (tussahs_workers(), 3));
        let late = rayon::ThreadPoolBuilder::new().thread_name(|_| fail("a name was made"));
        late.build_global().unwrap_err().to_string()
    });
    assert_eq!(report, "The global thread pool has already been initialized.");
}

#[test]
fn an_outside_caller_hands_every_closure_to_the_named_workers() {
    let report = in_clean_child(&[], &|| {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(3);
        builder.thread_name(|index| format!("global-{index}")).build_global().unwrap();
        let seen =
            in_all_closures(|calls| calls(), || (rayon::current_thread_index(), thread_name()));
        for (place, (index, name)) in &seen {
            assert_eq!(*name, format!("global-{}", index.expect(place)), "{place}");
        }
        seen.len().to_string()
    });
    assert_eq!(report, "35");
}

#[test]
fn a_rayon_call_in_a_pool_of_tussahs_leaves_the_global_pool_unbuilt() {
    let report = in_clean_child(&[], &|| {
        let pool = tussah::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        in_all_closures(|calls| pool.install(calls), rayon_sum);
        pool.parallel_for(0..1, Schedule::Static, |_| assert_eq!(rayon_sum(), SUM));
        format!("{:?}", rayon::ThreadPoolBuilder::new().build_global())
    });
    assert_eq!(report, "Ok(())");
}

#[test]
fn rayons_handlers_never_get_the_index_of_a_worker_that_tussah_adds() {
    let report = in_clean_child(&[], &|| {
        let started = Log::new();
        let log = started.clone();
        let builder = rayon::ThreadPoolBuilder::new().start_handler(move |index| log.push(index));
        builder.num_threads(2).build_global().unwrap();
        rayon::join(|| (), || ());
        tussah::global_pool().resize(4).unwrap();
        tussah::global_pool().warm_up().unwrap();
        let mut indices = started.take(2);
        indices.sort();
        format!("{indices:?} of {}", rayon::current_num_threads())
    });
    assert_eq!(report, "[0, 1] of 2");
}

#[test]
fn a_spawn_handlers_thread_may_call_rayon_before_it_runs() {
    let report = in_clean_child(&[("RAYON_NUM_THREADS", "7")], &|| {
        let (told, about_to_ask) = (Log::new(), Log::new());
        let spawn = |worker: rayon::ThreadBuilder| {
            let (told, log) = (told.clone(), about_to_ask.clone());
            std::thread::spawn(move || {
                log.push(());
                told.push(rayon::current_num_threads());
                worker.run();
            });
            about_to_ask.take(1);
            (0..1000).for_each(|_| std::thread::yield_now());
            Ok(())
        };
        let built =
            rayon::ThreadPoolBuilder::new().num_threads(3).spawn_handler(spawn).build_global();
        format!("{built:?} {:?} {}", told.take(3), rayons_workers().len())
    });
    assert_eq!(report, "Ok(()) [3, 3, 3] 3");
}
