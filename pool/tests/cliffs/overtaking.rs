//! One thread's forks lie apart from its tasks, and those in a lane for each scope. Thieves must
//! still begin them in the order of their publishing, as they do from rayon's one deque.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::Duration;

use tussah::prelude::*;
use tussah::{Scope, ThreadPool, ThreadPoolBuilder};

use crate::support::*;
use crate::{hold_a_worker, noting, slow_item};

#[derive(Clone, Copy, Debug)]
enum Step {
    Fork,
    /// Opens a scope, and spawns on it.
    Scope,
    /// Spawns on one of the open scopes, if there is one.
    Task(usize),
    Detached,
    DetachedFifo,
}

type Item = Arc<dyn Fn(usize) + Send + Sync>;

/// Publishes an `item` for each of the `steps` from `at` on, and calls `end` while all are open.
fn publish(steps: &[Step], at: usize, scopes: &[&Scope<'static>], item: &Item, end: crate::Call) {
    let Some(step) = steps.get(at) else { return end() };
    let rest = |scopes: &[&Scope<'static>]| publish(steps, at + 1, scopes, item, end);
    let item = Arc::clone(item);
    match *step {
        Step::Fork => return tussah::join(|| rest(scopes), || item(at)).0,
        Step::Task(which) if !scopes.is_empty() => {
            scopes[which % scopes.len()].spawn(move |_| item(at));
        }
        Step::Scope | Step::Task(_) => {
            return tussah::scope(|scope| {
                scope.spawn(move |_| item(at));
                rest(&[scopes, &[scope]].concat());
            });
        }
        Step::Detached => tussah::spawn(move || item(at)),
        Step::DetachedFifo => tussah::spawn_fifo(move || item(at)),
    }
    rest(scopes);
}

/// Every program of that many steps.
fn programs(len: u32) -> impl Iterator<Item = Vec<Step>> {
    use Step::*;
    let steps = [Fork, Scope, Task(0), Task(1), Detached, DetachedFifo];
    let program = move |number: usize| (0..len).map(move |at| steps[number / 6_usize.pow(at) % 6]);
    (0..6_usize.pow(len)).map(move |number| program(number).collect())
}

/// Where a program publishes from, within a scope whose tasks it may add to.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Publisher {
    Body,
    OwnersTask,
    ThiefsTask,
    StolenFork,
}

const PUBLISHERS: [Publisher; 4] =
    [Publisher::Body, Publisher::OwnersTask, Publisher::ThiefsTask, Publisher::StolenFork];

impl Publisher {
    fn is_thief(self) -> bool {
        matches!(self, Self::ThiefsTask | Self::StolenFork)
    }

    /// If a thief runs the `program`, this thread calls `meanwhile` once that has begun.
    fn run(self, program: impl FnOnce(&Scope<'static>) + Send + 'static, meanwhile: crate::Call) {
        let has_begun = Arc::new(Signal::default());
        let signal = Arc::clone(&has_begun);
        let program = move |scope: &Scope<'static>| (signal.raise(), program(scope)).1;
        let wait = || (has_begun.wait(), meanwhile()).1;
        tussah::scope(|scope| match self {
            Self::Body => program(scope),
            Self::OwnersTask => scope.spawn(program),
            Self::ThiefsTask => (scope.spawn(program), wait()).1,
            Self::StolenFork => tussah::join(wait, || program(scope)).0,
        });
    }
}

/// The order in which the one free worker of `pool` begins the `steps`, once all are published.
/// Each does that `work`.
fn order_of_a_thief(
    pool: &ThreadPool,
    publisher: Publisher,
    steps: &[Step],
    work: fn(),
) -> Vec<usize> {
    let (thief, order) = (hold_a_worker(pool), Arc::new(Mutex::new(Vec::new())));
    let (steps, all_have_begun) = (steps.to_vec(), Arc::new(Signal::default()));
    let (len, begun, signal) = (steps.len(), Arc::clone(&order), Arc::clone(&all_have_begun));
    let item: Item = Arc::new(move |at| {
        work();
        let mut begun = begun.lock().unwrap();
        begun.push(at);
        (begun.len() == len).then(|| signal.raise());
    });
    let signal = Arc::clone(&all_have_begun);
    let end = move || (thief.raise(), signal.wait()).1;
    let program = move |scope: &Scope<'static>| publish(&steps, 0, &[scope], &item, &end);
    pool.install(|| publisher.run(program, &|| all_have_begun.wait()));
    order.lock().unwrap().clone()
}

#[test]
fn one_thief_begins_a_threads_work_in_the_order_of_its_publishing() {
    for (publisher, works) in PUBLISHERS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let size = 2 + usize::from(publisher.is_thief());
        let pool = warm(ThreadPoolBuilder::new().num_threads(size).caller_works(works));
        let spare = works.then(|| hold_a_worker(&pool));
        for steps in programs(4) {
            let what = format!("{steps:?} from {publisher:?}, caller works: {works}");
            let order = watched(&what, || order_of_a_thief(&pool, publisher, &steps, || ()));
            assert_eq!(order, [0, 1, 2, 3], "{what}");
        }
        spare.inspect(|spare| spare.raise());
    }
}

/// Runs of each kind, some of which outgrow a block of tasks or the forks that a slot has room for.
#[test]
fn so_it_does_in_long_programs() {
    let steps = programs(1).flatten().collect::<Vec<_>>();
    for mut random in (0..60).map(fastrand::Rng::with_seed) {
        let (publisher, works) = (PUBLISHERS[random.usize(..4)], random.bool());
        let mut run = || vec![steps[random.usize(..steps.len())]; 1 << random.usize(..9)];
        let steps = Vec::from_iter((0..6).flat_map(|_| run()));
        let size = 2 + usize::from(publisher.is_thief());
        let builder = ThreadPoolBuilder::new().num_threads(size).stack_size(16 << 20);
        let pool = warm(builder.caller_works(works));
        let spare = works.then(|| hold_a_worker(&pool));
        let program =
            || watched("a long one", || order_of_a_thief(&pool, publisher, &steps, || ()));
        let order = thread::scope(|threads| {
            let caller = thread::Builder::new().stack_size(16 << 20);
            caller.spawn_scoped(threads, program).unwrap().join().unwrap()
        });
        assert_eq!(order, Vec::from_iter(0..steps.len()), "from {publisher:?}");
        spare.inspect(|spare| spare.raise());
    }
}

#[test]
fn neighbours_among_many_tasks_can_meet() {
    each_builder(|builder, size| {
        for works in [false, true] {
            let pool = builder().num_threads(size.clamp(3, 8)).caller_works(works).build().unwrap();
            let (pairs, met) =
                (Vec::from_iter((0..1000).map(|_| Barrier::new(2))), Counter::default());
            pool.scope(|scope| {
                for pair in pairs.iter().flat_map(|pair| [pair; 2]) {
                    scope.spawn(|_| _ = (pair.wait(), met.bump()));
                }
                until(|| met.get() == 2000);
            });
        }
    });
}

#[test]
fn the_body_of_an_in_place_scope_has_one_order_too() {
    watched("a pool of one", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let (thief, order) = (hold_a_worker(&pool), Arc::new(Mutex::new(Vec::new())));
        let note = |at| noting(&order, at);
        pool.in_place_scope(|outer| {
            outer.spawn(|_| note(0)());
            pool.spawn(note(1));
            pool.in_place_scope(|inner| {
                inner.spawn(|_| note(2)());
                pool.spawn_with_handle(note(3)).detach();
                outer.spawn(|_| note(4)());
                thief.raise();
                until(|| order.lock().unwrap().len() == 5);
            });
        });
        assert_eq!(*order.lock().unwrap(), [0, 1, 2, 3, 4]);
    });
}

#[test]
fn a_worker_runs_what_a_scopes_task_has_detached_before_the_next_task() {
    watched("a pool of one", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let (has_run, is_over) = (Arc::new(Signal::default()), Signal::default());
        let raised = Arc::clone(&has_run);
        pool.in_place_scope(|scope| {
            scope.spawn(|_| tussah::spawn(move || raised.raise()));
            scope.spawn(|_| (has_run.wait(), is_over.raise()).1);
            is_over.wait();
        });
    });
}

/// It is preempted after the second task.
#[test]
fn a_thief_keeps_the_order_after_slow_tasks() {
    watched("a pool of two", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(2).caller_works(false));
        let steps = [Step::Task(0), Step::Task(0), Step::Scope, Step::Detached];
        assert_eq!(order_of_a_thief(&pool, Publisher::OwnersTask, &steps, slow_item), [0, 1, 2, 3]);
    });
}

/// Publishes `steps`, of which all that come after the `awaited` one block until that has begun. So
/// does this thread. Those before it are slow.
fn wait_for_step(steps: &[Step], awaited: usize, scopes: &[&Scope<'static>]) {
    let has_begun = Arc::new(Signal::default());
    let signal = Arc::clone(&has_begun);
    let item: Item = Arc::new(move |at| match at.cmp(&awaited) {
        std::cmp::Ordering::Less => slow_item(),
        std::cmp::Ordering::Equal => signal.raise(),
        std::cmp::Ordering::Greater => signal.wait(),
    });
    publish(steps, 0, scopes, &item, &|| has_begun.wait());
}

#[test]
fn later_work_does_not_take_every_thread_from_what_it_waits_for() {
    let kinds = [Step::Fork, Step::Task(0), Step::Detached];
    each_builder(|builder, size| {
        for (publisher, works) in PUBLISHERS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
            for (awaited, later) in kinds.into_iter().flat_map(|one| kinds.map(|it| (one, it))) {
                // An owner that waits for its scope takes no detached task, and in a join no task
                // at all.
                let needs_third = matches!(
                    (publisher, awaited),
                    (Publisher::OwnersTask | Publisher::ThiefsTask, Step::Detached)
                        | (Publisher::StolenFork, Step::Detached | Step::Task(_))
                );
                let size = size.max(2 + usize::from(needs_third));
                let pool = builder().num_threads(size).caller_works(works).build().unwrap();
                println!("{later:?} after {awaited:?} from {publisher:?}, caller works: {works}");
                let steps = [vec![later, awaited], vec![later; size.min(8)]].concat();
                let program = move |scope: &Scope<'static>| wait_for_step(&steps, 1, &[scope]);
                pool.install(|| publisher.run(program, &|| ()));
            }
        }
    });
}

#[test]
fn nor_does_it_if_the_scopes_owner_is_the_only_thief() {
    for caller_works in [false, true] {
        let pool = warm(ThreadPoolBuilder::new().num_threads(2).caller_works(caller_works));
        let spare = caller_works.then(|| hold_a_worker(&pool));
        let (is_published, has_begun) = (&Signal::default(), &Signal::default());
        watched("a fork, and then a task", || {
            pool.scope(|scope| {
                scope.spawn(move |scope| {
                    let first = || {
                        scope.spawn(|_| has_begun.wait());
                        is_published.raise();
                        has_begun.wait();
                    };
                    tussah::join(first, || has_begun.raise());
                });
                is_published.wait();
            });
        });
        spare.inspect(|spare| spare.raise());
    }
}

/// Calls `program` in an item of a loop that keeps the other workers busy until it has returned.
fn beside_a_busy_loop(program: crate::Call) {
    let (owner, is_first) = (thread::current().id(), AtomicBool::new(true));
    let (has_helper, is_over) = (Signal::default(), AtomicBool::new(false));
    (0..500).into_par_iter().for_each(|_| {
        if thread::current().id() != owner {
            has_helper.raise();
            (!is_over.load(Relaxed)).then(slow_item);
        } else if is_first.swap(false, Relaxed) {
            has_helper.wait();
            program();
            is_over.store(true, Relaxed);
        }
    });
}

#[test]
fn nor_does_it_if_the_workers_leave_a_loop_for_it() {
    use Step::*;
    each_builder(|builder, size| {
        let pool = builder().num_threads(size.clamp(2, 8)).caller_works(false).build().unwrap();
        for awaited in [Fork, Scope] {
            let steps = [vec![awaited], vec![Detached; 8]].concat();
            pool.install(|| beside_a_busy_loop(&|| wait_for_step(&steps, 0, &[])));
        }
    });
}

#[test]
fn nor_do_calls_that_come_back_from_another_pool() {
    watched("two pools of two", || {
        let builder = || ThreadPoolBuilder::new().num_threads(2).caller_works(false);
        let [home, abroad] = [builder(), builder()].map(warm);
        let (both, has_begun) = (Visitors::default(), Signal::default());
        let come_back = || (both.meet(2), home.install(|| has_begun.wait()));
        let program =
            || _ = tussah::join(|| abroad.join(come_back, come_back), || has_begun.raise());
        home.install(|| beside_a_busy_loop(&program));
    });
}

#[test]
fn a_worker_does_not_leave_its_own_task_for_one_that_it_has_detached() {
    watched("a pool of one", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let has_run = Arc::new(Signal::default());
        let [awaited, raised] = [(); 2].map(|()| Arc::clone(&has_run));
        pool.scope_fifo(|scope| {
            scope.spawn_fifo(|scope| {
                tussah::spawn(move || awaited.wait());
                scope.spawn_fifo(move |_| raised.raise());
            });
            has_run.wait();
        });
    });
}

#[test]
fn nor_a_scope_that_is_waited_on_for_a_strangers_task() {
    watched("a pool of one", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let [has_begun, is_published, has_run] = [(); 3].map(|()| Arc::new(Signal::default()));
        let awaited = Arc::clone(&has_run);
        pool.scope(|scope| {
            scope.spawn(|_| (has_begun.raise(), is_published.wait()).1);
            has_begun.wait();
            thread::scope(|others| _ = others.spawn(|| pool.spawn(move || awaited.wait())));
            tussah::spawn(|| ());
            scope.spawn(|_| has_run.raise());
            is_published.raise();
            has_run.wait();
        });
    });
}

#[test]
fn a_worker_that_leaves_a_scope_for_an_older_fork_comes_back_before_it_serves_a_stranger() {
    watched("a pool of two", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(2).caller_works(false));
        let [has_begun, is_queued, is_published, has_run] = &[(); 4].map(|()| Signal::default());
        thread::scope(|threads| {
            threads.spawn(|| {
                has_begun.wait();
                pool.in_place_scope(|scope| (scope.spawn(|_| has_run.wait()), is_queued.raise()));
            });
            pool.scope(|scope| {
                scope.spawn(|_| (has_begun.raise(), is_published.wait()).1);
                is_queued.wait();
                let spawn = || scope.spawn(|_| has_run.raise());
                tussah::join(|| (spawn(), is_published.raise(), has_run.wait()), || ());
            });
        });
    });
}

#[test]
fn tasks_that_spawn_their_successors_do_not_hold_up_a_call_that_comes_back() {
    fn poll<'a>(scope: &Scope<'a>, has_begun: &'a Signal, is_over: &'a AtomicBool) {
        has_begun.raise();
        if !is_over.load(Relaxed) {
            scope.spawn(|scope| poll(scope, has_begun, is_over));
        }
    }
    watched("two pools of two", || {
        let home = warm(ThreadPoolBuilder::new().num_threads(2).caller_works(false));
        let abroad = warm(ThreadPoolBuilder::new().num_threads(2));
        let (has_begun, is_over) = (Signal::default(), AtomicBool::new(false));
        let come_back = || home.install(|| is_over.store(true, Relaxed));
        home.scope(|scope| {
            scope.spawn(|scope| poll(scope, &has_begun, &is_over));
            has_begun.wait();
            scope.spawn(|_| _ = abroad.join(|| until(|| is_over.load(Relaxed)), come_back));
        });
    });
}

#[test]
fn a_fork_that_has_no_vacancy_does_not_hide_the_next_oldest_work() {
    watched("a pool of one", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let (thief, has_run) = (hold_a_worker(&pool), Arc::new(Signal::default()));
        let awaited = Arc::clone(&has_run);
        let first = || {
            tussah::scope(|scope| {
                scope.spawn(|_| has_run.raise());
                tussah::spawn(move || awaited.wait());
                thief.raise();
                has_run.wait();
            });
        };
        pool.join(first, || ());
    });
}

/// A thief spawns a task that its victim may not take, and then forks. So the victim, which waits,
/// takes the fork. All else waits for the task, and the last worker comes only now. A call that is
/// queued before the task comes first, but must not let the worker pass the task.
#[test]
fn a_waiters_thieves_first_take_the_task_that_it_has_passed() {
    let steps = [Step::Detached, Step::DetachedFifo, Step::Task(0)];
    for (step, has_call) in steps.repeat(10).into_iter().flat_map(|it| [(it, false), (it, true)]) {
        watched(&format!("{step:?}, {has_call}"), || {
            let pool = warm(ThreadPoolBuilder::new().num_threads(3).caller_works(false));
            let [is_held, has_forked, has_run] = [(); 3].map(|()| Arc::new(Signal::default()));
            let [held, forked, run] = [&is_held, &has_forked, &has_run].map(Arc::clone);
            pool.spawn(move || (held.raise(), forked.wait()).1);
            is_held.wait();
            let task: Item = Arc::new(move |_| run.raise());
            let (is_stolen, wait) = (Signal::default(), || has_run.wait());
            let newer = || _ = tussah::join(|| (has_forked.raise(), wait()), wait);
            let call = || (is_stolen.wait(), has_call.then(|| pool.install(|| ())));
            let body = |scope: &Scope<'static>| {
                let stolen = || {
                    is_stolen.raise();
                    has_call.then(|| thread::sleep(Duration::from_millis(5)));
                    publish(&[step], 0, &[scope], &task, &|| _ = tussah::join(wait, newer));
                };
                tussah::join(|| is_stolen.wait(), stolen);
            };
            thread::scope(|other| (other.spawn(call), pool.scope(body)).1);
        });
    }
}

/// The same, when the waiter's work descends from a fork for which its own task was passed over.
#[test]
fn a_waiter_whose_own_task_was_passed_still_shows_what_it_passes() {
    for round in 0..30 {
        watched(&format!("round {round}"), || {
            let pool = warm(ThreadPoolBuilder::new().num_threads(4).caller_works(false));
            let [first_goes, last_goes, has_run] = [(); 3].map(|()| Arc::new(Signal::default()));
            for goes in [&first_goes, &last_goes].map(Arc::clone) {
                let is_held = Arc::new(Signal::default());
                let held = Arc::clone(&is_held);
                pool.spawn(move || (held.raise(), goes.wait()).1);
                is_held.wait();
            }
            let wait = || has_run.wait();
            let with_thief = |own: &(dyn Fn() + Sync), stolen: &(dyn Fn() + Sync)| {
                let is_stolen = Signal::default();
                tussah::join(|| (own(), is_stolen.wait()), || (is_stolen.raise(), stolen()));
            };
            let innermost = || {
                let run = Arc::clone(&has_run);
                tussah::spawn(move || run.raise());
                tussah::join(wait, || tussah::join(|| (last_goes.raise(), wait()), wait));
            };
            let taken_back = || with_thief(&|| first_goes.raise(), &innermost);
            let outermost = || {
                tussah::spawn(|| ());
                with_thief(&|| (), &|| _ = tussah::join(wait, taken_back));
            };
            pool.install(|| with_thief(&|| (), &outermost));
        });
    }
}

/// The same, but what the waiter takes only spawns a task, which outlasts it.
#[test]
fn a_task_that_a_waiter_has_left_comes_after_the_one_that_it_has_passed() {
    for round in 0..30 {
        watched(&format!("round {round}"), || {
            let pool = warm(ThreadPoolBuilder::new().num_threads(3).caller_works(false));
            let [is_held, has_spawned, has_run] = [(); 3].map(|()| Arc::new(Signal::default()));
            let [held, spawned] = [&is_held, &has_spawned].map(Arc::clone);
            let pause = || thread::sleep(Duration::from_millis(1));
            pool.spawn(move || (held.raise(), spawned.wait(), pause()).1);
            is_held.wait();
            let (is_stolen, [older, newer]) = (Signal::default(), [&has_run; 2].map(Arc::clone));
            let fork = || (tussah::spawn(move || newer.wait()), has_spawned.raise());
            let stolen = || {
                is_stolen.raise();
                tussah::spawn(move || older.raise());
                tussah::join(|| has_run.wait(), fork);
            };
            pool.install(|| tussah::join(|| is_stolen.wait(), stolen));
        });
    }
}
