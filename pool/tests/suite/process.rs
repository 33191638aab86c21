//! The global pool, which a process has only one of. Each case runs this test program again.

use std::thread;

use tussah::ThreadPoolBuilder;
use tussah::prelude::*;

use crate::support::*;

/// `in_child` for each of `values` of `TUSSAH_NUM_THREADS`.
fn in_children<const N: usize>(values: [&str; N], report: impl Fn() -> String) -> [String; N] {
    values.map(|value| with_variables([value, "", ""], &report))
}

fn with_variables(values: [&str; 3], report: &dyn Fn() -> String) -> String {
    let names = ["TUSSAH_NUM_THREADS", "RAYON_NUM_THREADS", "RAYON_RS_NUM_CPUS"];
    in_child(&Vec::from_iter(names.into_iter().zip(values)), report)
}

#[test]
fn rayons_variables_come_after_ours_and_are_read_as_rayon_reads_them() {
    let cpus = thread::available_parallelism().unwrap().get();
    let cases = [
        (["", "101", "102"], 101),
        (["", "+101", ""], 101),
        (["103", "101", "102"], 103),
        (["0", "101", "102"], cpus),
        (["", "0", "102"], cpus),
        (["", "", "102"], 102),
        (["", "many", "102"], 102),
        (["", " 101", "102"], 102),
        (["", "99999999999999999999999", "102"], 102),
        (["", "-1", "2.5"], cpus),
        (["", "", "0"], cpus),
        (["", "5000", ""], tussah::max_num_threads()),
    ];
    for (values, expected) in cases {
        let report = with_variables(values, &|| {
            let size_of =
                |builder: ThreadPoolBuilder| builder.build().unwrap().current_num_threads();
            assert_eq!(size_of(ThreadPoolBuilder::new()), tussah::current_num_threads());
            assert_eq!(size_of(ThreadPoolBuilder::new().num_threads(7)), 7);
            tussah::current_num_threads().to_string()
        });
        assert_eq!(report, expected.to_string(), "{values:?}");
    }
}

#[test]
fn the_variable_sizes_the_global_pool_and_default_ones() {
    let sizes = in_children(["1", "5", " 3\r", "0", ""], || {
        let size = tussah::current_num_threads();
        let all = Visitors::default();
        join_leaves(size, &|| all.meet(size));
        assert_eq!(ThreadPoolBuilder::new().build().unwrap().current_num_threads(), size);
        all.count().to_string()
    });
    let cpus = thread::available_parallelism().unwrap().to_string();
    assert_eq!(sizes, ["1", "5", "3", &cpus, &cpus]);
}

#[test]
fn junk_in_the_variable_is_named_every_time() {
    let junk = ["many", "-1", "2.5", "4097", "99999999999999999999999"];
    let reports = in_children(junk, || {
        let error = ThreadPoolBuilder::new().build().unwrap_err().to_string();
        for _ in 0..2 {
            assert!(panic_of(|| tussah::join(|| (), || ())).ends_with(&error));
        }
        ThreadPoolBuilder::new().num_threads(2).build_global().unwrap();
        assert_eq!(tussah::join(|| 1, || 2), (1, 2));
        error
    });
    for (report, value) in reports.iter().zip(junk) {
        let start =
            format!("TUSSAH_NUM_THREADS is {value:?}, but must be a whole number from 1 to");
        assert!(report.starts_with(&start), "{report}");
    }
}

/// No system grants the stack that `RUST_MIN_STACK` asks for here.
#[test]
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn the_global_pool_serves_though_the_system_refuses_every_thread() {
    let work = || {
        let (sender, spawned) = std::sync::mpsc::channel();
        tussah::spawn(move || sender.send(thread::current().id()).unwrap());
        assert_eq!(spawned.try_recv(), Ok(thread::current().id()));
        let total = || (1..=100).into_par_iter().sum::<i32>();
        assert_eq!(tussah::join(total, total), (5050, 5050));
        tussah::global_pool().warm_up().unwrap_err().to_string()
    };
    let huge_stacks = [("RUST_MIN_STACK", "1000000000000000000")];
    let report = in_child(&huge_stacks, &work);
    assert!(report.starts_with("could not start thread 0: "), "{report}");
}

#[test]
fn the_global_pool_is_built_once_and_may_hand_over() {
    let [report] = in_children(["7"], || {
        ThreadPoolBuilder::new().num_threads(3).stack_size(1 << 20).build_global().unwrap();
        let caller = thread::current().id();
        let elsewhere = || assert_ne!(thread::current().id(), caller);
        (0..100).for_each(|_| (0..2).into_par_iter().for_each(|_| elsewhere()));
        tussah::join(elsewhere, elsewhere);
        tussah::scope(|_| elsewhere());
        tussah::in_place_scope(|scope| scope.spawn(|_| elsewhere()));
        let again = ThreadPoolBuilder::new().build_global().unwrap_err();
        format!("{} threads; {again}", tussah::current_num_threads())
    });
    assert_eq!(report, "3 threads; the global pool has already been built");
}

/// Builds a global pool of 3 whose threads each ask for its size before they run, which they can do
/// before the build is over. Returns the outcome, and what they were told.
fn build_global_with_curious_threads(fails_at: usize) -> String {
    let (sender, sizes) = std::sync::mpsc::channel();
    let spawn = move |worker: tussah::ThreadBuilder| {
        if worker.index() == fails_at {
            return Err(std::io::Error::other("no more"));
        }
        let (sender, (about_to, asks)) = (sender.clone(), std::sync::mpsc::channel());
        thread::spawn(move || {
            about_to.send(()).unwrap();
            sender.send(tussah::current_num_threads()).unwrap();
            drop(sender);
            worker.run();
        });
        asks.recv().unwrap();
        (0..1000).for_each(|_| thread::yield_now());
        Ok(())
    };
    let built = ThreadPoolBuilder::new().num_threads(3).spawn_handler(spawn).build_global();
    format!("{} {:?}", built.is_ok(), Vec::from_iter(sizes))
}

#[test]
fn a_first_use_waits_for_a_build_of_the_global_pool_that_has_begun() {
    assert_eq!(in_children(["7"], || build_global_with_curious_threads(9)), ["true [3, 3, 3]"]);
}

#[test]
fn if_that_build_fails_the_first_use_makes_the_default_pool() {
    assert_eq!(in_children(["7"], || build_global_with_curious_threads(2)), ["false [7, 7]"]);
}

#[test]
fn a_failed_build_does_not_join_a_worker_that_is_waiting_for_it() {
    let report = in_children(["7"], || {
        let (sender, told) = std::sync::mpsc::channel();
        let on_start = move |_| {
            sender.send(0).unwrap();
            sender.send(tussah::global_pool().current_num_threads()).unwrap();
        };
        let spawn = |worker: tussah::ThreadBuilder| match worker.index() {
            0 => Ok(_ = thread::spawn(|| worker.run())),
            _ => Err(std::io::Error::other(told.recv().unwrap().to_string())),
        };
        let builder = ThreadPoolBuilder::new().num_threads(2).start_handler(on_start);
        builder.spawn_handler(spawn).build_global().unwrap_err();
        told.recv().unwrap().to_string()
    });
    assert_eq!(report, ["7"]);
}

#[test]
fn a_build_that_itself_uses_the_global_pool_is_too_late() {
    let report = in_children(["7"], || {
        let name = |_| tussah::current_num_threads().to_string();
        ThreadPoolBuilder::new().thread_name(name).build_global().unwrap_err().to_string()
    });
    assert_eq!(report, ["the global pool has already been built"]);
}
