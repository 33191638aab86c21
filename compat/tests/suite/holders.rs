//! A thread that has an index waits for another, which needs that index: for a broadcast, or for a
//! call that comes back.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use tussah::Schedule;

use crate::common::*;
use crate::support::*;

/// Has another thread run the job, and waits for it.
type Wait = fn(&Job);

const WAITS: [(&str, Wait); 12] = [
    ("join", |job| on_another(job, |body| _ = tussah::join(body, body))),
    ("loop", |job| {
        on_another(job, |body| tussah::parallel_for(0..2, Schedule::Static, |_| body()));
    }),
    ("scope", |job| {
        on_another(job, |body| tussah::scope(|scope| (scope.spawn(|_| body()), body()).1));
    }),
    ("barrier", |job| {
        on_another(job, |body| _ = tussah::team(2, |team| (body(), team.barrier())));
    }),
    ("ordered turn", |job| {
        tussah::team(2, |team| {
            // The caller has rank 0, and so the turns 0 and 2.
            let turns = team.share(0..3, Schedule::Interleaved);
            turns.for_each_ordered(|item, turn| _ = turn.ordered(|| (item == 1).then(|| job())));
        });
    }),
    ("critical section", |job| {
        let entered = Signal::default();
        tussah::team(2, |team| {
            if team.rank() == team.size() - 1 {
                team.critical("job", || (entered.raise(), job()).1);
            } else {
                entered.wait();
                team.critical("job", || ());
            }
        });
    }),
    ("shutdown", |job| {
        let (other, job) = (second_pool(1, true), Arc::clone(job));
        other.spawn(move || job());
        other.shutdown();
    }),
    ("stream", |job| {
        on_another(job, |body| tussah::algo::map_ordered(0..2, 2, |_| body(), drop));
    }),
    ("handle", |job| {
        let begun = Arc::new(Signal::default());
        let (job, signal) = (Arc::clone(job), Arc::clone(&begun));
        let task = tussah::spawn_with_handle(move || (signal.raise(), job()).1);
        begun.wait();
        task.wait().unwrap();
    }),
    ("rayon's join", |job| on_another(job, |body| _ = rayon::join(body, body))),
    ("rayon's scope", |job| {
        on_another(job, |body| rayon::scope(|scope| (scope.spawn(|_| body()), body()).1));
    }),
    ("rayon's broadcast", |job| {
        let (caller, others) = (here(), Counter::default());
        rayon::broadcast(|_| (here() != caller && others.bump() == 1).then(|| job()));
    }),
];

/// `call` may give the body to any threads. This one stays in it until another has begun the `job`.
fn on_another(job: &Job, call: impl FnOnce(&(dyn Fn() + Sync))) {
    let (caller, others) = (here(), Counter::default());
    call(&|| {
        if here() == caller {
            until(|| others.get() > 0);
        } else if others.bump() == 1 {
            job();
        }
    });
}

/// A job that broadcasts on `pool`, and the count of the calls.
fn broadcaster(pool: &Arc<rayon::ThreadPool>) -> (Job, Arc<Counter>) {
    let calls = Arc::new(Counter::default());
    let (pool, counter) = (Arc::clone(pool), Arc::clone(&calls));
    let job = move || {
        // Nothing depends on this. It makes the harder case likely, in which the waiter sleeps.
        thread::sleep(Duration::from_millis(5));
        pool.broadcast(|_| counter.bump());
    };
    (Arc::new(job), calls)
}

fn second_pool(size: usize, caller_works: bool) -> tussah::ThreadPool {
    let builder = tussah::ThreadPoolBuilder::new().num_threads(size).caller_works(caller_works);
    warm(builder.spin_time(Duration::ZERO))
}

fn each_shared_pool(test: impl Fn(&Arc<rayon::ThreadPool>, usize)) {
    each_rayon_builder(|builder, size| test(&Arc::new(builder().build().unwrap()), size));
}

fn each_wait(test: impl Fn(&str, Wait)) {
    for (name, wait) in WAITS {
        println!("{name}");
        watched(name, || test(name, wait));
    }
}

#[test]
fn each_wait_in_the_same_pool_runs_the_broadcast() {
    each_wait(|name, wait| {
        each_rayon_builder(|builder, size| {
            let pool = Arc::new(builder().num_threads(size.max(2)).build().unwrap());
            let (job, calls) = broadcaster(&pool);
            pool.install(|| wait(&job));
            assert_eq!(calls.get(), size.max(2), "{name}");
        });
    });
}

#[test]
fn each_wait_in_a_second_pool_runs_the_broadcast() {
    each_wait(|name, wait| {
        each_shared_pool(|pool, size| {
            let (second, (job, calls)) = (second_pool(2, true), broadcaster(pool));
            pool.install(|| second.install(|| wait(&job)));
            assert_eq!(calls.get(), size, "{name}");
        });
    });
}

#[test]
fn a_caller_that_has_handed_over_runs_the_broadcast() {
    each_shared_pool(|pool, size| {
        let (second, (job, calls)) = (second_pool(1, false), broadcaster(pool));
        pool.install(|| second.install(|| job()));
        assert_eq!(calls.get(), size);
    });
}

#[test]
fn a_wait_for_a_second_pools_index_runs_the_broadcast() {
    each_shared_pool(|pool, size| {
        let (second, (job, calls)) = (second_pool(1, true), broadcaster(pool));
        let taken = Signal::default();
        thread::scope(|threads| {
            threads.spawn(|| second.install(|| rayon::scope(|_| (taken.raise(), job()))));
            taken.wait();
            assert_eq!(pool.install(|| second.install(rayon_sum)), SUM);
        });
        assert_eq!(calls.get(), size);
    });
}

#[test]
fn each_wait_in_a_second_pool_lets_a_call_come_back_to_a_full_pool_of_rayons() {
    each_wait(|name, wait| {
        each_shared_pool(|pool, size| {
            let (second, calls) = (second_pool(2, true), Arc::new(Counter::default()));
            let (first, counter) = (Arc::clone(pool), Arc::clone(&calls));
            let job: Job = Arc::new(move || first.install(|| with_an_index(|| _ = counter.bump())));
            let call = || with_an_index(|| second.install(|| wait(&job)));
            with_held(pool, size - 1, || pool.install(call));
            assert_eq!(calls.get(), 1, "{name}");
        });
    });
}

#[test]
fn each_wait_in_a_second_pool_lends_its_index_to_a_call_that_comes_back() {
    each_wait(|name, wait| {
        each_builder(|builder, size| {
            let (pool, second) = (Arc::new(builder().build().unwrap()), second_pool(2, true));
            let calls = Arc::new(Counter::default());
            let (first, counter) = (Arc::clone(&pool), Arc::clone(&calls));
            let job: Job = Arc::new(move || first.install(|| with_an_index(|| _ = counter.bump())));
            pool.install(|| with_every_index_taken(size, || second.install(|| wait(&job))));
            assert_eq!(calls.get(), 1, "{name}");
        });
    });
}
