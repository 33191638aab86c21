//! What decides the size of a pool. Each case runs this test program again.

use std::thread;

use rayon::ThreadPoolBuilder;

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
