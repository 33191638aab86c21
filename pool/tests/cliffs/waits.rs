//! No wait inside the runtime holds what the awaited work needs: a worker, or a caller's turn.

use std::cell::Cell;
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

use tussah::prelude::*;
use tussah::{Schedule, Team, ThreadPool, ThreadPoolBuilder};

use crate::support::*;

/// What keeps a pool from running every call at once.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    StatedSize,
    HandsOver,
    StackSize,
    StartHandler,
    /// The only kind that cannot start a thread of its own.
    SpawnHandler,
}

use Kind::*;

impl Kind {
    const ALL: [Self; 5] = [StatedSize, HandsOver, StackSize, StartHandler, SpawnHandler];

    fn build(self, builder: ThreadPoolBuilder) -> ThreadPool {
        let pool = match self {
            StatedSize => builder.build(),
            HandsOver => builder.caller_works(false).build(),
            StackSize => builder.stack_size(1 << 20).build(),
            StartHandler => builder.start_handler(|_| ()).build(),
            SpawnHandler => builder
                .spawn_handler(|worker| thread::Builder::new().spawn(|| worker.run()).map(drop))
                .build(),
        };
        pool.unwrap()
    }
}

/// Calls `test` with a pool of each of the `kinds` and each size, and that size.
fn each_pool_of(kinds: &[Kind], test: impl Fn(&Arc<ThreadPool>, usize)) {
    for kind in kinds {
        println!("{kind:?}");
        each_builder(|builder, size| test(&Arc::new(kind.build(builder())), size));
    }
}

/// Has a pool run the job once, and waits for it.
type Entry = fn(&ThreadPool, Job);

const ENTRIES: [(&str, Entry); 6] = [
    ("install", |pool, job| pool.install(|| job())),
    ("join", |pool, job| _ = pool.join(thread::yield_now, || job())),
    ("scope", |pool, job| pool.scope(|scope| scope.spawn(|_| job()))),
    ("in-place scope", |pool, job| pool.in_place_scope(|scope| scope.spawn(|_| job()))),
    ("loop", |pool, job| {
        pool.parallel_for(0..2, Schedule::Static, |n| {
            if n == 1 {
                job()
            }
        })
    }),
    ("handle", |pool, job| pool.spawn_with_handle(move || job()).wait().unwrap()),
];

/// Has that many threads of a pool run the body at once.
type Fill = fn(&ThreadPool, usize, &(dyn Fn() + Sync));

const FILLS: [(&str, Fill); 2] = [
    ("callers", |pool, size, body| on_callers(size, |_| pool.install(body))),
    ("workers", |pool, size, body| {
        let begun = Barrier::new(size + 1);
        pool.in_place_scope(|scope| {
            (0..size).for_each(|_| scope.spawn(|_| (begun.wait(), body()).1));
            begun.wait();
        });
    }),
];

/// Fills every pool of a ring with unrelated work, all of which then calls the next pool.
fn rings_make_progress(kind: Kind) {
    thread_local! {
        /// Stands for a lock or a borrow that is held across the call of that number.
        static WAITS_FOR: Cell<Option<usize>> = const { Cell::new(None) };
    }
    let round = |pools: &[ThreadPool], size: usize, fill: Fill, enter: Entry| {
        let (all, numbers) = (Barrier::new(pools.len() * size), Counter::default());
        let ran = Arc::new(Counter::default());
        on_callers(pools.len(), |place| {
            fill(&pools[place], size, &|| {
                let (number, ran) = (numbers.bump(), Arc::clone(&ran));
                let job = move || {
                    let is_isolated = WAITS_FOR.get().is_none_or(|call| call == number);
                    assert!(is_isolated || kind == SpawnHandler, "a waiter ran a stranger's call");
                    ran.bump();
                };
                all.wait();
                WAITS_FOR.set(Some(number));
                enter(&pools[(place + 1) % pools.len()], Arc::new(job));
                WAITS_FOR.set(None);
            });
        });
        assert_eq!(ran.get(), pools.len() * size);
    };
    each_builder(|builder, size| {
        for count in [2, 3] {
            let pools = Vec::from_iter((0..count).map(|_| kind.build(builder())));
            for (filled_by, fill) in FILLS {
                for (name, enter) in ENTRIES {
                    println!("  {count} pools full of {filled_by}, {name}");
                    round(&pools, size, fill, enter);
                }
            }
        }
    });
}

#[test]
fn pools_of_a_stated_size_may_call_each_other() {
    rings_make_progress(StatedSize);
}

#[test]
fn pools_that_hand_over_may_call_each_other() {
    rings_make_progress(HandsOver);
}

#[test]
fn pools_with_a_stack_size_may_call_each_other() {
    rings_make_progress(StackSize);
}

#[test]
fn pools_with_a_start_handler_may_call_each_other() {
    rings_make_progress(StartHandler);
}

#[test]
fn pools_with_a_spawn_handler_may_call_each_other() {
    rings_make_progress(SpawnHandler);
}

#[test]
fn a_bridges_source_may_wait_for_a_detached_task() {
    each_pool_of(&[StatedSize, HandsOver, StackSize], |pool, size| {
        let fetch = |number| {
            let (sender, receiver) = mpsc::channel();
            pool.spawn(move || sender.send(number).unwrap());
            receiver.recv().unwrap()
        };
        let count = size + 50;
        let sum: usize = pool.install(|| (0..count).map(fetch).par_bridge().sum());
        assert_eq!(sum, (0..count).sum());
    });
}

#[test]
fn so_may_that_of_a_tasks_bridge_for_which_all_other_workers_wait() {
    for size in [2, 3, 8] {
        watched(&format!("{size} threads"), || {
            let pool = warm(ThreadPoolBuilder::new().num_threads(size));
            let (done, is_done) = mpsc::channel();
            pool.spawn(move || {
                let (takers, has_run) = (Visitors::default(), Arc::new(Signal::default()));
                let source = (0..=size).inspect(|&number| {
                    if number == size {
                        let has_run_too = Arc::clone(&has_run);
                        tussah::spawn(move || has_run_too.raise());
                        has_run.wait();
                    }
                });
                source.par_bridge().for_each(|_| takers.meet(size));
                done.send(()).unwrap();
            });
            is_done.recv().unwrap();
        });
    }
}

#[test]
fn a_bridge_in_a_task_leaves_a_pool_of_one_serial() {
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let peak = peak_at_work(|item| {
        for item in std::iter::repeat_n(Arc::clone(item), 3) {
            pool.spawn(move || (0..20).par_bridge().for_each(|_| item()));
        }
        watched("the tasks", || pool.shutdown());
    });
    assert_eq!(peak, 1);
}

fn block_on_a_task() {
    let ran = Signal::default();
    tussah::scope(|scope| (scope.spawn(|_| ran.raise()), ran.wait()));
}

#[test]
fn a_scopes_body_may_block_on_its_task_on_a_pool_that_hands_over() {
    each_pool_of(&[HandsOver, StackSize], |pool, _| pool.install(block_on_a_task));
}

#[test]
fn a_scopes_body_may_block_on_its_task_in_a_detached_task() {
    each_pool_of(&[StatedSize, HandsOver, StackSize], |pool, _| {
        let (sender, receiver) = mpsc::channel();
        pool.spawn(move || (block_on_a_task(), sender.send(()).unwrap()).1);
        receiver.recv().unwrap();
    });
}

/// The last member calls the closure, while the others wait for it. The signal is the team's own.
type TeamWait = fn(&Team<'_>, &Signal, &dyn Fn());

fn at_a_barrier(team: &Team<'_>, _: &Signal, call: &dyn Fn()) {
    if team.rank() == team.size() - 1 {
        call();
    }
    team.barrier();
}

fn for_an_ordered_turn(team: &Team<'_>, _: &Signal, call: &dyn Fn()) {
    let turns = team.share(0..2 * team.size(), Schedule::Interleaved);
    turns.for_each_ordered(|item, turn| _ = turn.ordered(|| (item == team.size() - 1).then(call)));
}

fn for_a_critical_section(team: &Team<'_>, entered: &Signal, call: &dyn Fn()) {
    if team.rank() == team.size() - 1 {
        team.critical("call", || (entered.raise(), call()).1);
    } else {
        entered.wait();
        team.critical("call", || ());
    }
}

#[test]
fn a_call_comes_back_to_a_pool_whose_own_team_waits() {
    each_pool_of(&Kind::ALL, |pool, size| {
        for kind in [StatedSize, HandsOver] {
            let other = kind.build(ThreadPoolBuilder::new().num_threads(1));
            for wait in [at_a_barrier, for_an_ordered_turn, for_a_critical_section] {
                let (signal, leaves) = (Signal::default(), Counter::default());
                let back = || pool.install(|| join_leaves(4, &|| _ = leaves.bump()));
                pool.team(size, |team| wait(team, &signal, &|| other.install(back)));
                assert_eq!(leaves.get(), 4);
            }
        }
    });
}

/// Each thread of a pool leads a team in another, whose second member calls the first pool.
fn a_call_comes_back_from_a_team(wait: TeamWait) {
    each_pool_of(&Kind::ALL, |pool, size| {
        let other = warm(ThreadPoolBuilder::new().num_threads(2 * size));
        let (all, leaves) = (Barrier::new(size), Counter::default());
        let back = || {
            all.wait();
            pool.install(|| join_leaves(2, &|| _ = leaves.bump()));
        };
        let lead = || {
            let signal = Signal::default();
            other.team(2, |team| wait(team, &signal, &back));
        };
        pool.install(|| join_leaves(size, &lead));
        assert_eq!(leaves.get(), 2 * size);
    });
}

#[test]
fn a_call_comes_back_to_workers_at_another_pools_barrier() {
    a_call_comes_back_from_a_team(at_a_barrier);
}

#[test]
fn a_call_comes_back_to_workers_that_wait_for_another_pools_ordered_turn() {
    a_call_comes_back_from_a_team(for_an_ordered_turn);
}

#[test]
fn a_call_comes_back_to_workers_that_wait_for_another_pools_critical_section() {
    a_call_comes_back_from_a_team(for_a_critical_section);
}

#[test]
fn a_call_comes_back_to_workers_that_wait_for_another_pools_running_task() {
    each_pool_of(&Kind::ALL, |pool, size| {
        let other = ThreadPoolBuilder::new().num_threads(size).build().unwrap();
        let all = Arc::new(Barrier::new(2 * size));
        let wait = || {
            let (pool, begun) = (Arc::clone(pool), Arc::clone(&all));
            let task = other.spawn_with_handle(move || (begun.wait(), pool.join(|| 1, || 2)).1);
            all.wait();
            assert_eq!(task.wait().unwrap(), (1, 2));
        };
        pool.install(|| join_leaves(size, &wait));
        other.shutdown();
    });
}

#[test]
fn a_call_comes_back_to_a_worker_that_is_in_a_later_call_to_the_same_pool() {
    for (kind, comes_back_first) in
        [HandsOver, SpawnHandler].into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        watched(&format!("{kind:?}"), || {
            let [a, b] = [(); 2].map(|()| kind.build(ThreadPoolBuilder::new().num_threads(1)));
            let (begun, calls) = (Signal::default(), Counter::default());
            // Nothing depends on the pauses. They make each order of the two calls likely.
            let pause =
                |is_second: bool| thread::sleep(Duration::from_millis(20 * u64::from(is_second)));
            let body = || (begun.wait(), pause(comes_back_first), b.install(|| calls.bump()));
            let task = || (begun.raise(), pause(!comes_back_first), a.install(|| calls.bump()));
            a.install(|| b.in_place_scope(|scope| (scope.spawn(|_| _ = task()), body())));
            assert_eq!(calls.get(), 2);
        });
    }
}

#[test]
fn a_call_comes_back_to_a_worker_that_an_earlier_one_has_taken_to_a_third_pool() {
    for kind in [HandsOver, SpawnHandler] {
        watched(&format!("{kind:?}"), || {
            let [a, b, c] =
                [1, 2, 1].map(|size| kind.build(ThreadPoolBuilder::new().num_threads(size)));
            let (both, calls) = (Barrier::new(2), Counter::default());
            let through = |first: &ThreadPool, second: &ThreadPool| {
                first.install(|| (both.wait(), second.install(|| calls.bump())))
            };
            a.install(|| b.join(|| through(&a, &c), || through(&c, &a)));
            assert_eq!(calls.get(), 2);
        });
    }
}

#[test]
fn a_pool_that_has_shrunk_below_its_waiting_workers_serves_a_cycle() {
    watched("eight workers, then one", || {
        let [a, b] = [8, 1].map(|size| HandsOver.build(ThreadPoolBuilder::new().num_threads(size)));
        let (all, calls) = (Barrier::new(9), Counter::default());
        on_callers(9, |caller| match caller {
            0 => b.install(|| {
                all.wait();
                a.resize(1).unwrap();
                // Nothing depends on the pause. It makes it likely that this call closes the cycle.
                thread::sleep(Duration::from_millis(50));
                a.install(|| _ = calls.bump());
            }),
            _ => a.install(|| _ = (all.wait(), b.install(|| calls.bump()))),
        });
        assert_eq!(calls.get(), 9);
    });
}

#[test]
fn a_handles_waiter_runs_the_task_once_its_turn_has_come() {
    watched("one thread", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let inside = Signal::default();
        with_workers_blocked(&pool, || {
            thread::scope(|threads| {
                // Nothing depends on the pause. It makes it likely that the waiter has to queue.
                threads.spawn(|| {
                    pool.install(|| (inside.raise(), thread::sleep(Duration::from_millis(20))))
                });
                inside.wait();
                let runner = pool.spawn_with_handle(|| thread::current().id()).wait();
                assert_eq!(runner.unwrap(), thread::current().id());
            });
        });
    });
}

#[test]
fn blocking_in_a_second_pool_frees_a_thread_in_the_first() {
    each_pool(|outer, size| {
        let inner = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let all = Barrier::new(size + 1);
        outer.install(|| {
            join_leaves(size + 1, &|| _ = inner.install(|| tussah::blocking(|| all.wait())))
        });
    });
}

#[test]
fn work_in_a_second_pool_may_wait_for_a_task_of_the_first() {
    each_pool_of(&Kind::ALL, |pool, size| {
        let second = HandsOver.build(ThreadPoolBuilder::new().num_threads(size));
        let (all, ran) = (Barrier::new(size), Arc::new(Counter::default()));
        let wait_for_task = || {
            let ran = Arc::clone(&ran);
            pool.spawn_with_handle(move || ran.bump()).wait().unwrap();
        };
        pool.install(|| join_leaves(size, &|| (all.wait(), second.install(wait_for_task)).1));
        assert_eq!(ran.get(), size);
    });
}

/// Goes into each of the `pools` by turns, and calls `body` in the first, `levels` further in.
fn by_turns(pools: [&ThreadPool; 2], levels: usize, body: &(dyn Fn() + Sync)) {
    let Some(left) = levels.checked_sub(1) else { return body() };
    pools[1].install(|| pools[0].install(|| by_turns(pools, left, body)));
}

#[test]
fn work_from_far_out_in_a_recursion_through_two_pools_gets_a_thread() {
    for size in [2, 3, 8, 64] {
        watched(&format!("{size} threads"), || {
            let pools = [(); 2].map(|()| warm(ThreadPoolBuilder::new().num_threads(size)));
            let (pools, [task, fork]) = (pools.each_ref(), &<[Signal; 2]>::default());
            by_turns(pools, 3, &|| {
                tussah::scope(|scope| {
                    by_turns(pools, 40, &|| (scope.spawn(|_| task.raise()), task.wait()).1);
                });
            });
            // The workers are kept from the fork until the recursion is deep.
            let (are_held, is_deep) =
                (Arc::new(Barrier::new(size + 1)), Arc::new(Signal::default()));
            for (are_held, is_deep) in vec![(Arc::clone(&are_held), Arc::clone(&is_deep)); size] {
                pools[0].spawn(move || (are_held.wait(), is_deep.wait()).1);
            }
            are_held.wait();
            by_turns(pools, 3, &|| {
                let deep = || by_turns(pools, 40, &|| (is_deep.raise(), fork.wait()).1);
                tussah::join(deep, || fork.raise());
            });
        });
    }
}

#[test]
fn a_call_that_comes_back_to_a_worker_in_blocking_is_served() {
    let pause = |millis| thread::sleep(Duration::from_millis(millis));
    for blocks_after in [0, 60] {
        watched(&format!("it blocks after {blocks_after} ms"), || {
            let [home, other] =
                &[(); 2].map(|()| HandsOver.build(ThreadPoolBuilder::new().num_threads(1)));
            let [has_begun, is_over] = &<[Signal; 2]>::default();
            let wait = || {
                other.in_place_scope(|scope| {
                    scope.spawn(|_| (has_begun.raise(), pause(30), home.install(|| ())).2);
                    pause(blocks_after);
                    tussah::blocking(|| is_over.wait());
                })
            };
            on_callers(2, |caller| match caller {
                0 => home.install(wait),
                _ => (has_begun.wait(), home.install(|| other.install(|| ())), is_over.raise()).2,
            });
        });
    }
}
