//! Threads start on demand, and the pool serves with those that the system grants.

use std::sync::{Arc, Barrier, OnceLock, mpsc};
use std::thread;
use std::time::Instant;

use tussah::prelude::*;
use tussah::{Schedule, ThreadPoolBuilder, unstable};

use crate::support::*;
use crate::{running, see_parked};

#[test]
fn a_build_starts_none_and_a_warm_up_all() {
    each_builder(|builder, size| {
        let starts = Arc::new(Counter::default());
        let counter = Arc::clone(&starts);
        let pool = builder().start_handler(move |_| _ = counter.bump()).build().unwrap();
        assert_eq!((running(&pool), starts.get()), (0, 0));
        for _ in 0..2 {
            pool.warm_up().unwrap();
            assert_eq!((running(&pool), starts.get()), (size, size));
        }
    });
}

#[test]
fn a_sleeping_worker_is_woken_before_another_is_started() {
    each_pool(|pool, _| {
        let running_after_a_task = || {
            let (sender, done) = mpsc::channel();
            pool.spawn(move || sender.send(()).unwrap());
            done.recv().unwrap();
            see_parked(pool);
            running(pool)
        };
        // The first worker is awake as it starts. If it takes the task before the spawner has
        // looked for a searcher, the spawner finds none, and starts a second.
        let first = running_after_a_task();
        assert!(first <= 2);
        (0..20).for_each(|_| assert_eq!(running_after_a_task(), first));
    });
}

/// Only the clock tells a tiny loop from one with a heavy item, so the pool is told here.
#[test]
fn one_tiny_loop_starts_one_thread_at_most() {
    each_builder(|builder, size| {
        for _ in 0..25 {
            let pool = unstable::assume_first_call_is_tiny(builder()).build().unwrap();
            without_history(|| pool.parallel_for(0..64, Schedule::Auto, drop));
            see_parked(&pool);
            assert_eq!(running(&pool), usize::from(size > 1));
        }
    });
}

/// A slow machine only adds to the time.
#[test]
fn the_first_worker_leaves_a_call_to_its_caller_for_a_while() {
    each_builder(|builder, size| {
        for _ in 0..if size > 1 { 25 } else { 0 } {
            let (pool, both, joined) =
                (builder().build().unwrap(), Barrier::new(2), OnceLock::new());
            let start = Instant::now();
            pool.join(|| both.wait(), || (joined.get_or_init(|| start.elapsed()), both.wait()));
            assert!(joined.get().unwrap().as_micros() >= 250, "it joined after {joined:?}");
        }
    });
}

#[test]
fn a_pool_with_no_thread_yet_gives_all_it_has_to_any_kind_of_work() {
    each_builder(|builder, size| {
        let fresh = || (builder().build().unwrap(), Arc::new(Visitors::default()));
        let (pool, all) = fresh();
        pool.parallel_for(0..size, Schedule::Static, |_| all.meet(size));
        let (pool, all) = fresh();
        pool.install(|| join_leaves(size, &|| all.meet(size)));
        let (pool, all) = fresh();
        pool.scope(|scope| (0..size).for_each(|_| scope.spawn(|_| all.meet(size))));
        let (pool, all) = fresh();
        for all in vec![Arc::clone(&all); size] {
            pool.spawn(move || all.meet(size));
        }
        pool.shutdown();
        assert_eq!(all.count(), size);
        let (pool, _) = fresh();
        assert_eq!(pool.try_team(size, |_| ()).unwrap().len(), size);
    });
}

#[test]
fn start_handlers_may_wait_for_each_other() {
    each_builder(|builder, size| {
        let all = Barrier::new(size);
        let pool = builder().start_handler(move |_| _ = all.wait()).build().unwrap();
        assert_eq!(pool.join(|| 1, || 2), (1, 2));
    });
}

#[test]
fn the_builder_keeps_no_closure_that_is_not_send() {
    let held = std::rc::Rc::new(());
    let in_closure = held.clone();
    let name = move |index| (drop(in_closure.clone()), format!("named-{index}")).1;
    let pool = ThreadPoolBuilder::new().num_threads(2).thread_name(name).build().unwrap();
    assert_eq!(std::rc::Rc::strong_count(&held), 1);
    pool.resize(4).unwrap();
    // A team would have only three of the four workers, and any three.
    let (all, (sender, names)) = (Arc::new(Barrier::new(4)), mpsc::channel());
    for (all, sender) in vec![(all, sender); 4] {
        pool.spawn(move || {
            all.wait();
            sender.send(thread::current().name().unwrap().to_owned()).unwrap();
        });
    }
    let mut names: Vec<_> = watched("four tasks", || names.iter().collect());
    names.sort();
    assert_eq!(names, ["named-0", "named-0", "named-1", "named-1"]);
}

#[test]
fn a_spawn_handlers_pool_starts_eagerly_and_never_grows() {
    each_builder(|builder, size| {
        let starts = Counter::default();
        let wrapper = |worker: tussah::ThreadBuilder| (starts.bump(), worker.run()).1;
        let with_pool = |pool: &tussah::ThreadPool| {
            until(|| starts.get() == size);
            let expected =
                format!("a pool with a spawn handler cannot grow from {size} to 99 threads");
            assert_eq!(pool.resize(99).unwrap_err().to_string(), expected);
            pool.install(|| tussah::blocking(|| join_leaves(4, &|| ())));
            assert_eq!((pool.current_num_threads(), pool.stats().len()), (size, size));
            pool.resize(1).unwrap();
            assert_eq!(pool.join(|| 1, || 2), (1, 2));
        };
        builder().build_scoped(wrapper, with_pool).unwrap();
    });
}

/// No system grants such a stack.
#[test]
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn with_every_thread_refused_the_caller_does_all() {
    each_builder(|builder, size| {
        let pool = builder().stack_size(1 << 60).build().unwrap();
        for _ in 0..2 {
            assert_eq!(pool.install(|| (1..=100).into_par_iter().sum::<i32>()), 5050);
            assert_eq!(pool.team(size, |team| team.size()), [1]);
            let ran = Arc::new(Counter::default());
            pool.in_place_scope(|scope| scope.spawn(|_| _ = ran.bump()));
            let counter = Arc::clone(&ran);
            pool.spawn(move || {
                _ = (assert_eq!(tussah::current_num_threads(), size), counter.bump())
            });
            assert_eq!(ran.get(), 2);
            let task = pool.spawn_with_handle(|| 7);
            assert!(task.is_finished());
            let error = pool.warm_up().unwrap_err().to_string();
            assert!(error.starts_with("could not start thread 0: "), "{error}");
        }
        pool.shutdown();
    });
}

#[test]
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn with_some_refused_calls_use_the_rest_until_a_warm_up_gets_all() {
    const STACK: u64 = 8 << 30;
    let limit_memory = |bytes| {
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the call only reads the limit.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
    };
    let report = in_child(&[], &|| {
        let pool =
            ThreadPoolBuilder::new().num_threads(4).stack_size(STACK as usize).build().unwrap();
        let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
        let pages: u64 = statm.split(' ').next().unwrap().parse().unwrap();
        // SAFETY: the call has no preconditions.
        let used = pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        limit_memory(used + 5 * STACK / 2);
        let error = pool.warm_up().unwrap_err().to_string();
        let (pair, few) = (Visitors::default(), pool.team(4, |_| ()).len());
        pool.parallel_for(0..100, Schedule::Static, |_| pair.meet(2));
        limit_memory(libc::RLIM_INFINITY);
        pool.warm_up().unwrap();
        format!("{} {few} {} {}", &error[..24], pair.count(), running(&pool))
    });
    assert_eq!(report, "could not start thread 2 2 2 4");
}

#[test]
fn a_start_handler_that_blocks_gets_no_spare() {
    watched("one worker", || {
        let handler = |_| tussah::blocking(|| thread::sleep(std::time::Duration::from_millis(5)));
        let pool = ThreadPoolBuilder::new().num_threads(1).start_handler(handler).build().unwrap();
        assert_eq!((pool.install(|| 7), pool.stats().len()), (7, 1));
    });
}

#[test]
fn work_is_not_stranded_if_a_spawn_handlers_workers_are_dropped_later() {
    each_builder(|builder, _| {
        let mut held = Vec::new();
        let hold = |worker| {
            held.push(worker);
            Ok(())
        };
        let pool = builder().spawn_handler(hold).build().unwrap();
        let task = pool.spawn_with_handle(|| 7);
        drop(held);
        assert_eq!((task.wait().unwrap(), pool.install(|| 8), running(&pool)), (7, 8, 1));
    });
}
