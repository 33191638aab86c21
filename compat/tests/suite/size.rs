//! What decides the size of a pool, and that no more threads than that are ever at its work.

use std::thread;
use std::time::Duration;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::common::*;
use crate::support::*;

/// The default size, with these values of `RAYON_NUM_THREADS` and `RAYON_RS_NUM_CPUS`.
fn default_size(num_threads: &str, num_cpus: &str) -> usize {
    let variables = [("RAYON_NUM_THREADS", num_threads), ("RAYON_RS_NUM_CPUS", num_cpus)];
    let report = in_clean_child(&variables, &|| {
        let (size, all) = (rayon::current_num_threads(), Visitors::default());
        rayon::broadcast(|_| all.note());
        let size_of = |builder: ThreadPoolBuilder| builder.build().unwrap().current_num_threads();
        assert_eq!(all.count(), size);
        assert_eq!(size_of(ThreadPoolBuilder::new()), size);
        assert_eq!(size_of(ThreadPoolBuilder::new().num_threads(0)), size);
        assert_eq!(size_of(ThreadPoolBuilder::new().num_threads(size + 1)), size + 1);
        size.to_string()
    });
    report.parse().unwrap()
}

fn cpus() -> usize {
    thread::available_parallelism().unwrap().get()
}

#[test]
fn rayon_num_threads_comes_first() {
    for size in SIZES {
        assert_eq!(default_size(&size.to_string(), "5"), size);
    }
}

#[test]
fn rayon_rs_num_cpus_comes_next() {
    for no_number in ["", "many", "-1", "2.5"] {
        assert_eq!(default_size(no_number, &(cpus() + 1).to_string()), cpus() + 1, "{no_number:?}");
    }
}

#[test]
fn the_number_of_cpus_comes_last() {
    assert_eq!([default_size("", ""), default_size("many", "few")], [cpus(); 2]);
}

#[test]
fn zero_means_the_number_of_cpus() {
    let more = (cpus() + 1).to_string();
    assert_eq!(
        [default_size("0", ""), default_size("", "0"), default_size("0", &more)],
        [cpus(); 3]
    );
}

/// Has more threads than `size` make each of rayon's calls at once, through `enter`.
fn check_limit(size: usize, enter: impl Fn(&(dyn Fn() + Sync)) + Sync) {
    type Call = fn(&Job);
    let calls: [(&str, Call); 7] = [
        ("join", |item| rayon_leaves(3, &**item)),
        ("iterator", |item| (0..3).into_par_iter().for_each(|_| item())),
        ("bridge", |item| (0..3).par_bridge().for_each(|_| item())),
        ("scope", |item| rayon::scope(|scope| (scope.spawn(|_| item()), item()).1)),
        ("FIFO scope", |item| rayon::scope_fifo(|scope| (scope.spawn_fifo(|_| item()), item()).1)),
        ("in-place scope", |item| {
            rayon::in_place_scope(|scope| (0..3).for_each(|_| scope.spawn(|_| item())));
        }),
        ("tussah's join in a scope", |item| rayon::scope(|_| join_leaves(3, &|| item()))),
    ];
    for (name, call) in calls {
        let peak = peak_at_work(|item| on_callers(size + 16, |_| enter(&|| call(item))));
        assert!(peak <= size, "{name}: {peak} threads at work in a pool of {size}");
    }
}

#[test]
fn a_pools_size_limits_the_threads_at_work() {
    each_rayon_pool(|pool, size| check_limit(size, |call| pool.install(call)));
}

#[test]
fn the_global_pools_size_limits_the_threads_at_work() {
    for size in SIZES {
        let report = in_clean_child(&[("RAYON_NUM_THREADS", &size.to_string())], &|| {
            let size = rayon::current_num_threads();
            check_limit(size, |call| call());
            size.to_string()
        });
        assert_eq!(report, size.to_string());
    }
}

#[test]
fn the_size_limits_a_larger_pools_calls_while_they_wait_for_a_third() {
    each_rayon_pool(|pool, size| {
        let [larger, third] =
            [size + 30, 4].map(|size| ThreadPoolBuilder::new().num_threads(size).build().unwrap());
        let (begun, all) = (Census::default(), Visitors::default());
        let item = || {
            let _begun = begun.make();
            third.install(|| thread::sleep(Duration::from_micros(500)));
        };
        let call = || (all.meet(size + 30), pool.install(item)).1;
        larger.install(|| rayon_leaves(size + 30, &call));
        assert!(begun.peak() <= size, "{} items at once", begun.peak());
    });
}
