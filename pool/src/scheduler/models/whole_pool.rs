//! A small pool with real workers, from its first call to its end.
//!
//! Each stale hint that a search may read doubles the runs. So the bounds are low, and most models
//! take the pool's start and its end in one order only. Loom sees nothing of crossbeam's queues, so
//! no model passes a `Stack` to a detached task.

use std::time::Duration;

use tussah_sync::{Backoff, Parker, WaitSet};

use super::*;
use crate::context::Priority;
use crate::flow::{Graph, pipeline};
use crate::os::barrier::{MODE, Mode};
use crate::scheduler::rayon::{broadcast, index};
use crate::scheduler::sleep::capacity::Role;
use crate::scheduler::{
    Order, TaskBody, TeamReservation, ThreadBuilder, Threads, enter, spawn as spawn_detached,
    wait_on,
};
use crate::{join, scope, team};

/// A pool whose workers have yet to run.
fn starting(size: usize) -> Threads {
    let config = Config { is_fixed: true, cpus: Some(size + 1), ..Config::default() };
    let pool = Threads::new(Size { threads: size, is_stated: true }, config);
    make_slots(pool.registry());
    pool.registry().indices();
    for index in 0..size {
        let worker = ThreadBuilder::for_handler(pool.registry(), index);
        thread::spawn(|| worker.run());
    }
    pool
}

/// A pool whose workers have found nothing to do.
fn asleep(size: usize) -> Threads {
    loom::stop_exploring();
    let pool = starting(size);
    pool.warm_up().unwrap();
    loom::explore();
    pool
}

/// Ends the `pools`, and has loom try no other order from here on.
fn finish<T>(pools: T) {
    loom::skip_branch();
    drop(pools);
}

fn install<R: Send>(pool: &Threads, body: impl FnOnce() -> R + Send) -> R {
    enter(pool.registry(), false, |_, _| body())
}

fn hand_over(pool: &Threads, body: impl FnOnce() + Send) {
    let is_handed_over = enter(pool.registry(), true, |_, is_handed_over| {
        body();
        is_handed_over
    });
    assert!(is_handed_over);
}

/// A result, and a way to block until it is there.
#[derive(Default)]
struct Gift {
    value: Stack,
    given: Parker,
}

// SAFETY: loom panics before an access to `value` that would race.
unsafe impl Sync for Gift {}

impl Gift {
    /// It writes after the wake, so only the pool can carry the value.
    fn give(&self) {
        self.given.unpark();
        self.value.write(self.value.read() + 1);
    }

    fn wait(&self) {
        self.given.park();
    }

    fn count(&self) -> usize {
        self.value.read()
    }
}

#[test]
fn the_first_half_of_a_join_may_wait_for_the_second() {
    model(2, || {
        let pool = asleep(2);
        let gift = Gift::default();
        install(&pool, || join(|| gift.wait(), || gift.give()));
        assert_eq!(gift.count(), 1);
        finish(pool);
    });
}

/// The second fork is private, and its owner is blocked.
#[test]
fn the_first_leaf_of_nested_joins_may_wait_for_the_others() {
    model(1, || {
        MODE.set(Mode::On);
        let pool = asleep(2);
        let gift = Gift::default();
        install(&pool, || join(|| join(|| gift.wait(), || gift.give()), || ()));
        assert_eq!(gift.count(), 1);
        finish(pool);
    });
    MODE.set(Mode::Off);
}

/// The call has both of its threads, so only its owner may take the inner fork.
#[test]
fn the_owner_of_a_join_helps_its_thief() {
    model(1, || {
        let pool = asleep(2);
        let outer = Gift::default();
        let inner = Gift::default();
        let stolen = || {
            outer.give();
            join(|| inner.wait(), || inner.give());
        };
        install(&pool, || join(|| outer.wait(), stolen));
        assert_eq!((outer.count(), inner.count()), (1, 1));
        finish(pool);
    });
}

fn wait_for_a_task(pool: &Threads) {
    let gift = Gift::default();
    install(pool, || {
        scope(|scope| {
            scope.spawn(|_| gift.give());
            gift.wait();
        })
    });
    assert_eq!(gift.count(), 1);
}

#[test]
fn the_body_of_a_scope_may_wait_for_its_task() {
    for (preemptions, make) in [(2, asleep as fn(_) -> _), (1, starting)] {
        model(preemptions, move || {
            let pool = make(1);
            wait_for_a_task(&pool);
            finish(pool);
        });
    }
}

#[test]
fn a_task_of_a_scope_runs_once_on_the_owner_or_the_worker() {
    model(2, || {
        let pool = asleep(1);
        let gift = Gift::default();
        install(&pool, || scope(|scope| scope.spawn(|_| gift.give())));
        assert_eq!(gift.count(), 1);
        finish(pool);
    });
}

/// The worker blocks in the outer task, so only the owner can run the inner one.
#[test]
fn the_owner_of_a_scope_takes_a_task_from_another_threads_queue() {
    model(2, || {
        let pool = asleep(1);
        let outer = Gift::default();
        let inner = Gift::default();
        let last = || {
            loom::skip_branch();
            inner.give();
        };
        loom::stop_exploring();
        install(&pool, || {
            scope(|scope| {
                scope.spawn(|scope| {
                    loom::explore();
                    outer.give();
                    scope.spawn(|_| last());
                    inner.wait();
                });
                outer.wait();
            });
        });
        assert_eq!((outer.count(), inner.count()), (1, 1));
    });
}

/// There is one thief, and the newer work waits for the older.
#[test]
fn a_thief_takes_a_fork_and_a_task_in_their_order() {
    for is_fork_older in [true, false] {
        model(1, move || {
            let pool = asleep(2);
            let older = Gift::default();
            let newer = Gift::default();
            let first = || {
                loom::skip_branch();
                older.give();
            };
            let second = || {
                older.wait();
                newer.give();
            };
            loom::stop_exploring();
            hand_over(&pool, || {
                scope(|scope| {
                    loom::explore();
                    if is_fork_older {
                        let spawn_and_wait = || {
                            scope.spawn(|_| second());
                            newer.wait();
                        };
                        join(spawn_and_wait, first);
                    } else {
                        scope.spawn(|_| first());
                        join(|| newer.wait(), second);
                    }
                });
            });
        });
    }
}

/// The second call comes while the worker is on its way back to sleep.
#[test]
fn calls_that_are_handed_over_run_on_the_worker() {
    model(2, || {
        let pool = asleep(1);
        let gift = Gift::default();
        for calls in 1..=2 {
            hand_over(&pool, || gift.give());
            assert_eq!(gift.count(), calls);
        }
        finish(pool);
    });
}

/// The first pool's only worker waits in the second, and must run the innermost call from there.
#[test]
fn a_call_that_comes_back_runs_on_the_worker_that_waits_for_it() {
    model(1, || {
        let first = asleep(1);
        let second = asleep(1);
        let gift = Gift::default();
        hand_over(&first, || hand_over(&second, || hand_over(&first, || gift.give())));
        assert_eq!(gift.count(), 1);
        finish((first, second));
    });
}

/// The second caller comes while the first has the only turn.
#[test]
fn a_caller_that_has_waited_for_its_turn_gets_the_worker() {
    model(1, || {
        let pool = Arc::new(asleep(1));
        let other = enter(pool.registry(), false, |_, _| {
            let other = spawn(&pool, wait_for_a_task);
            thread::yield_now();
            other
        });
        other.join().unwrap();
        finish(pool);
    });
}

#[test]
fn the_members_of_a_team_run_at_the_same_time() {
    model(1, || {
        let pool = asleep(2);
        let gift = Gift::default();
        install(&pool, || team(2, |team| if team.rank() == 0 { gift.wait() } else { gift.give() }));
        assert_eq!(gift.count(), 1);
        finish(pool);
    });
}

#[test]
fn a_node_sees_what_its_predecessors_wrote_on_other_threads() {
    model(1, || {
        let pool = asleep(2);
        let first = Gift::default();
        let second = Gift::default();
        let mut graph = Graph::new();
        let waits = graph.add("", || {
            first.wait();
            second.give();
        });
        let gives = graph.add("", || first.give());
        let last = graph.add("", || assert_eq!((first.count(), second.count()), (1, 1)));
        install(&pool, || graph.add_edge(waits, last).add_edge(gives, last).run()).unwrap();
        finish(pool);
    });
}

/// The worker stays in the graph, so only its wake can bring the owner to the tied node.
#[test]
fn a_worker_calls_the_owner_of_a_graph_to_its_node() {
    model(1, || {
        let pool = asleep(2);
        let begun = Gift::default();
        let drawn = Gift::default();
        install(&pool, || {
            let mut graph = Graph::new().local();
            graph.add_on_caller("", || begun.wait());
            let first = graph.add("", || begun.give());
            let tied = graph.add_on_caller("", || drawn.give());
            let waits = graph.add("", || drawn.wait());
            graph.add_edge(first, tied).add_edge(first, waits).run().unwrap();
        });
        finish(pool);
    });
}

#[test]
fn a_pipeline_passes_an_item_on_while_its_source_waits() {
    model(1, || {
        let pool = asleep(2);
        let sunk = Gift::default();
        let source = (0..2).take_while(|&n| {
            if n > 0 {
                sunk.wait();
            }
            n == 0
        });
        install(&pool, || pipeline(source, 2).in_order().for_each(|_| sunk.give()));
        assert_eq!(sunk.count(), 1);
        finish(pool);
    });
}

#[test]
fn a_pool_ends_after_its_detached_task() {
    for (preemptions, make) in [(3, asleep as fn(_) -> _), (1, starting)] {
        model(preemptions, move || {
            let pool = make(1);
            let gift = Arc::new(Gift::default());
            let registry = pool.registry();
            let given = Arc::clone(&gift);
            spawn_detached(
                registry,
                Box::new(move |_| given.give()),
                Priority::Normal,
                Order::Lifo,
            );
            assert!(pool.shutdown(None));
            assert_eq!(gift.count(), 1);
        });
    }
}

fn broadcast_and_wait(pool: Threads) {
    let gifts =
        Arc::new(Vec::from_iter((0..pool.registry().num_threads()).map(|_| Gift::default())));
    broadcast::spawn(pool.registry(), || {
        let registry = pool.registry().share();
        let gifts = Arc::clone(&gifts);
        Box::new(move |_| gifts[index::current(&registry).unwrap()].give())
    });
    for gift in gifts.iter() {
        gift.wait();
    }
    finish(pool);
}

#[test]
fn a_broadcast_reaches_a_worker_that_is_going_to_sleep() {
    model(1, || broadcast_and_wait(starting(1)));
}

#[test]
fn a_broadcast_reaches_each_worker() {
    model(1, || broadcast_and_wait(asleep(2)));
}

/// The idle worker is reserved, and so leaves its broadcast. The other may then take the rank.
#[test]
fn a_worker_that_a_team_has_not_needed_runs_its_broadcast() {
    model(1, || {
        let pool = asleep(2);
        let steps = Arc::new(<[Parker; 2]>::default());
        let registry = pool.registry();
        let own = Arc::clone(&steps);
        let [has_begun, may_end] = &*steps;
        let broadcasts = Arc::new((AtomicUsize::new(0), WaitSet::new()));
        let count = || -> TaskBody {
            let broadcasts = Arc::clone(&broadcasts);
            Box::new(move |_| {
                broadcasts.0.fetch_add(1, Relaxed);
                broadcasts.1.notify_all();
            })
        };
        let have_run = || broadcasts.0.load(Relaxed) == 2;
        loom::stop_exploring();
        let task = move |_: &dyn Fn()| {
            own[0].unpark();
            own[1].park();
        };
        spawn_detached(registry, Box::new(task), Priority::Normal, Order::Lifo);
        has_begun.park();
        enter(registry, false, |local, _| {
            let team = TeamReservation::new(local, 2..=2).unwrap();
            broadcast::spawn(registry, count);
            while registry.idle.searchers() > 0 {
                thread::yield_now();
            }
            may_end.unpark();
            while broadcasts.0.load(Relaxed) == 0 {
                thread::yield_now();
            }
            loom::explore();
            team.run(&|_| wait_on(&broadcasts.1, &Backoff::new(Duration::ZERO), &have_run));
            loom::skip_branch();
        });
    });
}

/// The task counts one more worker, so that the pool is full until it ends.
#[test]
fn a_caller_gets_the_permit_of_a_worker_that_finds_no_older_work() {
    model(2, || {
        let pool = asleep(1);
        let is_full = Arc::new(Parker::new());
        let registry = pool.registry().share();
        let fills = Arc::clone(&is_full);
        let fill = move |_: &dyn Fn()| {
            registry.capacity().add(Role::Worker);
            fills.unpark();
        };
        loom::stop_exploring();
        spawn_detached(pool.registry(), Box::new(fill), Priority::Normal, Order::Lifo);
        loom::explore();
        is_full.park();
        install(&pool, loom::skip_branch);
        pool.registry().capacity().remove(Role::Worker);
    });
}
