//! A size that the program or its environment states limits the threads at work, however many call.

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use tussah::prelude::*;
use tussah::{Schedule, ThreadPool, ThreadPoolBuilder, parallel_for};

use crate::support::*;

/// How many more threads call a pool than it has.
const EXCESS: usize = 16;

type Call = fn(&Job);

/// Calls that keep to one thread on a pool of 1.
const LOOPS_AND_JOINS: [(&str, Call); 7] = [
    ("join", |item| join_leaves(3, &|| item())),
    ("loop", |item| Schedule::ALL.iter().for_each(|&each| parallel_for(0..2, each, |_| item()))),
    ("tiny loop", |item| {
        for left in (0..100).rev() {
            parallel_for(0..2, Schedule::Auto, |_| {
                if left == 0 {
                    item()
                }
            });
        }
    }),
    ("iterator", |item| (0..3).into_par_iter().for_each(|_| item())),
    ("bridge", |item| (0..3).par_bridge().for_each(|_| item())),
    ("sort", |item| sort(item, |numbers, compare| numbers.par_sort_by(compare))),
    ("unstable sort", |item| sort(item, |numbers, compare| numbers.par_sort_unstable_by(compare))),
];

const OTHER_CALLS: [(&str, Call); 6] = [
    ("scope", |item| tussah::scope(|scope| (scope.spawn(|_| item()), item()).1)),
    ("FIFO scope", |item| tussah::scope_fifo(|scope| (scope.spawn_fifo(|_| item()), item()).1)),
    ("in-place scope", |item| {
        tussah::in_place_scope(|scope| (0..3).for_each(|_| scope.spawn(|_| item())));
    }),
    ("team", |item| _ = tussah::team(3, |team| (item(), team.barrier(), item()))),
    ("stream", |item| tussah::algo::map_ordered(0..3, 2, |_| item(), drop)),
    ("handle", |item| {
        let item = Arc::clone(item);
        tussah::spawn_with_handle(move || item()).wait().unwrap();
    }),
];

type Compare<'a> = &'a (dyn Fn(&u32, &u32) -> std::cmp::Ordering + Sync);

/// Sorts a long slice, of whose comparisons the first and a few more are items.
fn sort(item: &Job, by: fn(&mut [u32], Compare<'_>)) {
    let (mut numbers, count) = (Vec::from_iter((0..20_000).map(|n| n % 2)), Counter::default());
    by(&mut numbers, &|a, b| {
        if count.bump() % 15_000 == 1 {
            item();
        }
        a.cmp(b)
    });
}

/// The peak while more threads than `size` make the `call` at once.
fn peak_of(size: usize, call: impl Fn(&Job) + Sync) -> usize {
    peak_at_work(|item| on_callers(size + EXCESS, |_| call(item)))
}

/// Checks each kind of call, made through `enter`, on a pool whose callers work.
fn check_each_call(size: usize, enter: impl Fn(&(dyn Fn() + Sync)) + Sync) {
    let of_loops = if size == 1 { 1 } else { size + 1 };
    for (calls, limit) in [(&LOOPS_AND_JOINS[..], of_loops), (&OTHER_CALLS[..], size + 1)] {
        for (name, call) in calls {
            let peak = peak_of(size, |item| enter(&|| call(item)));
            assert!(peak <= limit, "{name}: {peak} threads at work in a pool of {size}");
        }
    }
}

/// Makes `count` callers meet inside `pool`.
fn meet_in(pool: &ThreadPool, count: usize) {
    let all = Barrier::new(count);
    on_callers(count, |_| _ = pool.install(|| all.wait()));
}

#[test]
fn as_many_callers_work_as_the_size_and_each_on_its_own_thread() {
    each_pool(|pool, size| {
        meet_in(pool, size);
        let peak = peak_of(size, |item| {
            let runner = pool.install(|| (item(), thread::current().id()).1);
            assert_eq!(runner, thread::current().id());
        });
        assert!(peak <= size, "{peak} callers at work");
    });
}

#[test]
fn each_call_keeps_to_it() {
    each_pool(|pool, size| check_each_call(size, |call| pool.install(call)));
}

#[test]
fn each_of_a_pools_methods_keeps_to_it() {
    type Method = fn(&ThreadPool, &Job);
    let methods: [(&str, Method); 6] = [
        ("join", |pool, item| _ = pool.join(|| item(), || item())),
        ("loop", |pool, item| pool.parallel_for(0..3, Schedule::Auto, |_| item())),
        ("scope", |pool, item| pool.scope(|scope| (scope.spawn(|_| item()), item()).1)),
        ("in-place scope", |pool, item| pool.in_place_scope(|scope| scope.spawn(|_| item()))),
        ("team", |pool, item| _ = pool.team(3, |_| item())),
        ("handle", |pool, item| {
            let item = Arc::clone(item);
            pool.spawn_with_handle(move || item()).wait().unwrap();
        }),
    ];
    each_builder(|builder, size| {
        for (caller_works, limit) in [(true, size + 1), (false, size.max(2))] {
            let pool = builder().caller_works(caller_works).build().unwrap();
            for (name, method) in methods {
                let peak = peak_of(size, |item| method(&pool, item));
                assert!(peak <= limit, "{name}: {peak} threads at work, of {limit}");
            }
        }
    });
}

#[test]
fn a_pool_that_hands_over_has_no_thread_more() {
    each_builder(|builder, size| {
        let pool = builder().caller_works(false).build().unwrap();
        // A scope's body may block on its tasks, and so a pool of 1 has a spare for those.
        for (calls, limit) in [(&LOOPS_AND_JOINS[..], size), (&OTHER_CALLS[..], size.max(2))] {
            for (name, call) in calls {
                let peak = peak_of(size, |item| pool.install(|| call(item)));
                assert!(peak <= limit, "{name}: {peak} threads at work");
            }
        }
    });
}

#[test]
fn a_variable_states_the_global_pools_size() {
    for size in SIZES {
        let text = size.to_string();
        for (ours, rayons) in [("", &*text), (&*text, "")] {
            let variables = [("TUSSAH_NUM_THREADS", ours), ("RAYON_NUM_THREADS", rayons)];
            let report = in_child(&variables, &|| {
                let size = tussah::current_num_threads();
                check_each_call(size, |call| call());
                size.to_string()
            });
            assert_eq!(report, text);
        }
    }
}

/// Runs `test` in a process where no variable states a size.
fn without_variables(test: impl Fn()) {
    let blanks = [("TUSSAH_NUM_THREADS", ""), ("RAYON_NUM_THREADS", ""), ("RAYON_RS_NUM_CPUS", "")];
    in_child(&blanks, &|| (test(), "done".to_owned()).1);
}

#[test]
fn a_pool_of_the_default_size_lets_every_caller_work() {
    without_variables(|| {
        for pool in [&ThreadPoolBuilder::new().build().unwrap(), tussah::global_pool()] {
            meet_in(pool, pool.current_num_threads() + EXCESS);
        }
    });
}

#[test]
fn a_resize_states_a_size() {
    without_variables(|| {
        let pool = ThreadPoolBuilder::new().build().unwrap();
        for size in SIZES.into_iter().chain(SIZES.into_iter().rev()) {
            pool.resize(size).unwrap();
            meet_in(&pool, size);
            let peak = peak_of(size, |item| pool.install(|| item()));
            assert!(peak <= size, "{peak} callers at work in a pool of {size}");
        }
    });
}

/// Only the system can tell that a caller has begun to wait.
#[test]
#[cfg(target_os = "linux")]
fn callers_get_their_turns_in_the_order_that_they_came() {
    use std::fs;
    use std::sync::{Mutex, OnceLock};

    each_pool(|pool, size| {
        let (inside, order) = (Barrier::new(size + 1), Mutex::new(Vec::new()));
        let (first_leaves, rest_leave) = (Signal::default(), Signal::default());
        let folders = [const { OnceLock::new() }; 8];
        thread::scope(|threads| {
            let _leave = OnDrop(|| (first_leaves.raise(), rest_leave.raise()).1);
            for holder in 0..size {
                let leave = if holder == 0 { &first_leaves } else { &rest_leave };
                threads.spawn(|| pool.install(|| (inside.wait(), leave.wait())));
            }
            inside.wait();
            for (number, folder) in folders.iter().enumerate() {
                let order = &order;
                threads.spawn(move || {
                    folder.set(fs::canonicalize("/proc/thread-self").unwrap()).unwrap();
                    pool.install(|| order.lock().unwrap().push(number));
                });
                until(|| folder.get().is_some());
                let stat = folder.get().unwrap().join("stat");
                let sleeps = || fs::read_to_string(&stat).ok().is_none_or(|s| s.contains(") S "));
                // A sleep on some lock along the way does not last.
                until(|| (0..10).all(|_| (thread::yield_now(), sleeps()).1));
            }
            assert_eq!(order.lock().unwrap().len(), 0, "callers went past the limit");
            first_leaves.raise();
            until(|| order.lock().unwrap().len() == folders.len());
        });
        assert_eq!(order.into_inner().unwrap(), Vec::from_iter(0..folders.len()));
    });
}

#[test]
fn the_body_of_an_in_place_scope_needs_no_turn() {
    each_pool(|pool, size| {
        let all = Barrier::new(size + EXCESS);
        let peak = peak_of(size, |item| {
            pool.in_place_scope(|scope| (scope.spawn(|_| item()), all.wait()).0);
        });
        assert!(peak <= size + 1, "{peak} threads at work");
    });
}

#[test]
fn blocking_gives_the_turn_up_and_the_limit_holds_again_afterwards() {
    each_pool(|pool, size| {
        let all = Barrier::new(size + EXCESS);
        on_callers(size + EXCESS, |_| _ = pool.install(|| tussah::blocking(|| all.wait())));
        let peak = peak_of(size, |item| pool.install(|| item()));
        assert!(peak <= size, "{peak} threads at work");
    });
}

#[test]
fn a_caller_begins_though_anothers_call_has_blocked_all_its_threads() {
    each_builder(|builder, size| {
        let size = size.max(2);
        let (pool, all) = (builder().num_threads(size).build().unwrap(), Barrier::new(size + 1));
        thread::scope(|threads| {
            threads.spawn(|| pool.install(|| join_leaves(size, &|| _ = (all.wait(), all.wait()))));
            all.wait();
            pool.install(|| all.wait());
        });
    });
}

#[test]
fn a_panic_gives_the_turn_back() {
    each_pool(|pool, size| {
        on_callers(size + EXCESS, |_| assert_eq!(panic_of(|| pool.install(|| fail("no"))), "no"));
        meet_in(pool, size);
    });
}

#[test]
fn callers_finish_alone_and_one_at_a_time_while_every_worker_is_blocked() {
    each_pool(|pool, size| {
        let call = |item: &Job| pool.install(|| join_leaves(3, &|| item()));
        assert_eq!(with_workers_blocked(pool, || peak_of(size, call)), 1);
    });
}

/// Checks the pool's items while each thread of a larger pool makes a call. They run `body`.
fn check_under_a_larger_pool(body: impl Fn() + Sync) {
    each_builder(|builder, size| {
        for (larger_works, works) in [(true, true), (true, false), (false, true), (false, false)] {
            let larger = builder().num_threads(size + 30).caller_works(larger_works);
            let pool = builder().caller_works(works).build().unwrap();
            let (all, begun) = (Barrier::new(size + 30), Census::default());
            let call = || _ = (all.wait(), pool.install(|| drop((begun.make(), body()))));
            larger.build().unwrap().install(|| join_leaves(size + 30, &call));
            assert!(begun.peak() <= size, "{} at once: {larger_works}, {works}", begun.peak());
        }
    });
}

fn pause() {
    thread::sleep(Duration::from_micros(500));
}

#[test]
fn it_holds_for_the_workers_of_a_larger_pool() {
    check_under_a_larger_pool(pause);
}

#[test]
fn it_holds_while_the_items_call_a_third_pool() {
    for caller_works in [true, false] {
        let third = warm(ThreadPoolBuilder::new().num_threads(4).caller_works(caller_works));
        check_under_a_larger_pool(|| third.install(pause));
    }
}

#[test]
fn the_builder_can_lift_the_limit() {
    each_builder(|builder, size| {
        let pool = builder().limit_callers(false).build().unwrap();
        meet_in(&pool, size + EXCESS);
        pool.resize(size + 1).unwrap();
        with_workers_blocked(&pool, || meet_in(&pool, size + EXCESS));
    });
}

#[test]
fn a_pool_that_hands_over_has_no_callers_limit_to_lift() {
    each_builder(|builder, size| {
        let pool = builder().limit_callers(false).caller_works(false).build().unwrap();
        let peak = peak_of(size, |item| pool.install(|| item()));
        assert!(peak <= size, "{peak} threads at work");
    });
}
