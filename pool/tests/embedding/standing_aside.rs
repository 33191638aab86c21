//! Threads that wait for one in `blocking`, and must leave room for what that waits for.

use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;
use std::{iter, thread};

use tussah::prelude::*;
use tussah::{TaskHandle, ThreadPool, ThreadPoolBuilder, blocking};

use crate::support::*;

/// Waits in `blocking` for a detached task.
fn wait_for_a_task() {
    let (sender, receiver) = mpsc::channel();
    tussah::spawn(move || sender.send(()).unwrap());
    blocking(|| receiver.recv()).unwrap();
}

/// Each level of the joins has a thread, which comes back from `blocking` and waits for the next.
#[test]
fn the_threads_that_wait_for_a_blocked_one_leave_room_for_a_task() {
    fn descend(levels: usize, first: &(dyn Fn() + Sync), last: &(dyn Fn() + Sync)) {
        match levels {
            0 => last(),
            _ => _ = tussah::join(first, || descend(levels - 1, first, last)),
        }
    }
    each_builder(|builder, size| {
        for caller_works in [true, false] {
            let pool = builder().caller_works(caller_works).build().unwrap();
            let (levels, all, back) = (size + 2, Visitors::default(), Counter::default());
            let first = || _ = (blocking(|| all.meet(levels + 1)), back.bump());
            let last = || (first(), until(|| back.get() > levels), wait_for_a_task()).2;
            pool.install(|| descend(levels, &first, &last));
        }
    });
}

/// Runs `task` on a spare, while the only worker waits for it and has had time to fall asleep.
fn on_a_spare(pool: &ThreadPool, task: impl FnOnce() + Send) {
    let has_begun = Signal::default();
    pool.scope(|scope| {
        scope.spawn(|_| (has_begun.raise(), thread::sleep(Duration::from_millis(5)), task()).2);
        has_begun.wait();
    });
}

#[test]
fn so_does_one_that_was_waiting_already_even_in_an_outer_call() {
    watched("one worker", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).caller_works(false).build().unwrap();
        on_a_spare(&pool, wait_for_a_task);
        on_a_spare(&pool, || tussah::spawn_with_handle(wait_for_a_task).wait().unwrap());
    });
}

#[test]
fn such_a_waiter_still_runs_its_own_broadcasts() {
    watched("one worker", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).caller_works(false).build().unwrap();
        let threads = || pool.broadcast(|_| thread::current().id());
        let worker = threads();
        for _ in 0..10 {
            on_a_spare(&pool, || (wait_for_a_task(), assert_eq!(threads(), worker)).1);
        }
    });
}

/// Calls `hold` on `count` threads, one after another, and then `release`. Each gets a job that
/// blocks until `release` has raised its signal. That is done twice: with jobs that block at once,
/// and with jobs that first let their waiters fall asleep.
fn hold_up(count: usize, hold: impl Fn(Job) + Sync, release: impl Fn(&Signal)) {
    for delay in [0, 2].map(Duration::from_millis) {
        let shared = Arc::new((Counter::default(), Signal::default()));
        let (blocked, gate) = &*shared;
        thread::scope(|callers| {
            for earlier in 0..count {
                let shared = Arc::clone(&shared);
                let block = move || blocking(|| (shared.0.bump(), shared.1.wait()).1);
                callers.spawn(|| hold(Arc::new(move || (thread::sleep(delay), block()).1)));
                until(|| blocked.get() > earlier);
            }
            release(gate);
        });
    }
}

/// Has more calls than a pool has threads `hold` a job, which a further call lets go.
fn overfill(least_size: usize, hold: impl Fn(Job) + Sync) {
    each_builder(|builder, size| {
        for caller_works in [true, false].into_iter().filter(|_| size >= least_size) {
            let pool = builder().caller_works(caller_works).build().unwrap();
            let hold = |job| pool.install(|| hold(job));
            hold_up(size + 1, hold, |gate| pool.install(|| gate.raise()));
        }
    });
}

/// Waits for a task that another thread has begun.
fn wait_for_a_handle(job: Job) {
    let (begin, has_begun) = mpsc::channel();
    let task = tussah::spawn_with_handle(move || (begin.send(()), job()).1);
    blocking(|| has_begun.recv()).unwrap();
    task.wait().unwrap();
}

fn handing_over(size: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(size).caller_works(false).build().unwrap()
}

#[test]
fn a_wait_for_a_handle_leaves_room() {
    overfill(1, wait_for_a_handle);
}

#[test]
fn a_wait_for_another_pool_leaves_room() {
    let other = handing_over(1);
    overfill(1, |job| other.install(&*job));
}

#[test]
fn a_wait_for_a_task_that_another_pool_has_yet_to_begin_leaves_room() {
    let other = handing_over(1);
    overfill(1, |job| {
        other.spawn(|| thread::sleep(Duration::from_millis(1)));
        other.spawn_with_handle(move || job()).wait().unwrap();
    });
}

#[test]
fn so_does_each_of_a_chain_of_waits() {
    let others = [handing_over(1), handing_over(1)];
    overfill(1, |job| {
        others[0].install(|| others[1].install(|| wait_for_a_handle(job)));
    });
}

#[test]
fn a_wait_at_a_barrier_leaves_room() {
    for rank in [0, 1] {
        overfill(2, |job| {
            tussah::team(2, |team| {
                (team.rank() == rank % team.size()).then(|| job());
                team.barrier();
            });
        });
    }
}

#[test]
fn a_wait_for_the_iterator_of_a_bridge_leaves_room() {
    overfill(2, |job| {
        // Items come until a second thread has had one.
        let takers = Visitors::default();
        let items = iter::from_fn(|| if takers.count() < 2 { Some(()) } else { (job(), None).1 });
        items.par_bridge().with_max_threads(2).for_each(|()| (takers.note(), crate::long_item()).1);
    });
}

#[test]
fn waiters_leave_room_in_a_pool_that_shrinks_while_they_sleep() {
    watched("a shrink", || {
        let pool = handing_over(8);
        let hold = |job: Job| {
            let has_begun = Signal::default();
            pool.join(|| has_begun.wait(), || (has_begun.raise(), job()));
        };
        hold_up(3, hold, |gate| {
            thread::sleep(Duration::from_millis(5));
            pool.resize(2).unwrap();
            pool.install(|| gate.raise());
            pool.resize(8).unwrap();
        });
    });
}

/// The limit still holds for waiters whose own work is not blocked.
#[test]
fn a_blocked_stranger_gives_no_waiter_s_place_away() {
    watched("a stranger", || {
        let (pool, other) = (handing_over(2), handing_over(8));
        let run_calls = |gate: &Signal| {
            let in_a_handle = |job: &Job| {
                let job = Arc::clone(job);
                other.spawn_with_handle(move || job()).wait().unwrap();
            };
            let ways: [&(dyn Fn(&Job) + Sync); 2] = [&|job| other.install(&**job), &in_a_handle];
            let peaks = ways.map(|way| {
                let calls = |job: &Job| (0..5).for_each(|_| pool.install(|| way(job)));
                peak_at_work(|job| on_callers(8, |_| calls(job)))
            });
            gate.raise();
            assert!(peaks.iter().all(|&peak| peak <= 2), "{peaks:?} calls at once");
        };
        hold_up(1, |job| pool.install(|| other.install(&*job)), run_calls);
    });
}

#[test]
fn a_waiter_for_another_call_leaves_room_for_the_forks_of_its_own() {
    let other = handing_over(1);
    let waits: [&(dyn Fn(Job) + Sync); 2] = [&|job| other.install(&*job), &wait_for_a_handle];
    each_builder(|builder, size| {
        for (caller_works, wait) in [true, false].into_iter().flat_map(|it| waits.map(|w| (it, w)))
        {
            let pool = builder().caller_works(caller_works).build().unwrap();
            let all = Arc::new(Barrier::new(2 * size + 1));
            let meet: Job = Arc::new(move || _ = blocking(|| all.wait()));
            pool.install(|| join_leaves(2 * size + 1, &|| wait(Arc::clone(&meet))));
        }
    });
}

/// Queues `count` tasks, each of which calls `first` and then waits for the one before.
fn chain(pool: &ThreadPool, head: TaskHandle<()>, count: usize, first: Job) -> TaskHandle<()> {
    (0..count).fold(head, |before, _| {
        let first = Arc::clone(&first);
        pool.spawn_with_handle(move || (first(), before.wait().unwrap()).1)
    })
}

#[test]
fn no_spares_start_for_a_chain_of_waiters_once_its_head_is_back() {
    watched("a chain", || {
        let (pool, signals) = (handing_over(2), Arc::new([(); 3].map(|()| Signal::default())));
        let (own, [has_waiter, is_back, may_end]) = (Arc::clone(&signals), &*signals);
        let head = pool.spawn_with_handle(move || {
            own[0].wait();
            blocking(|| thread::sleep(Duration::from_millis(5)));
            (own[1].raise(), own[2].wait()).1
        });
        let (own, started) = (Arc::clone(&signals), Arc::new(Counter::default()));
        let second = chain(&pool, head, 1, Arc::new(move || own[0].raise()));
        has_waiter.wait();
        is_back.wait();
        let counted = Arc::clone(&started);
        let last = chain(&pool, second, 20, Arc::new(move || _ = counted.bump()));
        thread::sleep(Duration::from_millis(50));
        let early = started.get();
        may_end.raise();
        last.wait().unwrap();
        assert!(early <= 1, "{early} tasks have started");
    });
}

#[test]
fn a_long_chain_of_waiters_takes_no_stack_of_the_thread_that_blocks() {
    const LINKS: usize = 600;
    watched("a chain", || {
        let pool = ThreadPoolBuilder::new().num_threads(2).stack_size(128 << 10).build().unwrap();
        let all = Barrier::new(LINKS + 1);
        let meet: Job = Arc::new(move || _ = (blocking(|| all.wait()), all.wait()));
        let first = Arc::clone(&meet);
        let head = pool.spawn_with_handle(move || {
            first();
            thread::sleep(Duration::from_millis(100));
            wait_for_a_task();
        });
        chain(&pool, head, LINKS, meet).wait().unwrap();
    });
}
