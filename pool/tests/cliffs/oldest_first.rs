//! A thief takes older work before newer. Senders that got every thread before their reader would
//! fill the channel and wait for ever.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::Duration;

use pollster::block_on;
use tussah::prelude::*;
use tussah::{CancelToken, ThreadPool};

use crate::support::*;
use crate::{each_shared_pool, in_an_item, outermost_and_nested};

const ITEMS: usize = 1000;

fn send_all(sender: SyncSender<usize>) {
    (0..ITEMS).into_par_iter().for_each_with(sender, |sender, item| sender.send(item).unwrap());
}

fn read_all(receiver: Receiver<usize>) {
    assert_eq!(receiver.iter().count(), ITEMS);
}

/// Runs `program` as a caller's own call, as a task, and handed over, a few times each.
fn from_everywhere(program: fn()) {
    each_builder(|builder, size| {
        let build = |works| builder().num_threads(size.max(2)).caller_works(works).build().unwrap();
        let (working, handing_over) = (build(true), build(false));
        for _ in 0..5 {
            working.install(program);
            block_on(working.spawn_with_handle(program)).unwrap();
            handing_over.install(program);
        }
    });
}

#[test]
fn a_fork_comes_before_the_loop_beside_it() {
    from_everywhere(|| {
        let (sender, receiver) = mpsc::sync_channel(16);
        tussah::join(|| send_all(sender), || read_all(receiver));
    });
}

#[test]
fn so_it_does_if_the_loop_has_a_token_or_is_nested() {
    from_everywhere(|| {
        let (sender, receiver) = mpsc::sync_channel(16);
        tussah::join(|| CancelToken::new().run(|| send_all(sender)), || read_all(receiver));
        let (sender, receiver) = mpsc::sync_channel(16);
        let send = move || in_an_item(&|| send_all(sender.clone()));
        tussah::join(send, || read_all(receiver));
    });
}

#[test]
fn a_fork_comes_before_the_bridge_and_the_scope_beside_it() {
    from_everywhere(|| {
        let (sender, receiver) = mpsc::sync_channel(16);
        let send = move || (0..ITEMS).for_each(|item| sender.send(item).unwrap());
        assert_eq!(tussah::join(|| receiver.into_iter().par_bridge().count(), send).0, ITEMS);

        let (sender, receiver) = mpsc::sync_channel(16);
        let send = move || {
            let sender = &sender;
            tussah::scope(|scope| {
                (0..ITEMS).for_each(|item| scope.spawn(move |_| sender.send(item).unwrap()));
            });
        };
        tussah::join(send, || read_all(receiver));
    });
}

#[test]
fn a_scopes_task_comes_before_the_loop_in_its_body() {
    from_everywhere(|| {
        let (sender, receiver) = mpsc::sync_channel(16);
        tussah::scope(|scope| {
            (0..3).for_each(|_| scope.spawn(|_| thread::sleep(Duration::from_millis(2))));
            scope.spawn(|_| read_all(receiver));
            send_all(sender);
        });
    });
}

#[test]
fn a_detached_task_comes_before_the_loop_that_follows_it() {
    for spawn in [tussah::spawn::<Box<dyn FnOnce() + Send>>, tussah::spawn_fifo] {
        each_builder(|builder, size| {
            let pool = builder().num_threads(size.max(2)).caller_works(false).build().unwrap();
            let start_reader = || {
                let (sender, receiver) = mpsc::sync_channel(16);
                (0..3).for_each(|_| spawn(Box::new(|| ())));
                spawn(Box::new(|| read_all(receiver)));
                sender
            };
            (0..10).for_each(|_| pool.install(|| send_all(start_reader())));
        });
    }
}

#[test]
fn a_call_that_is_handed_over_comes_before_later_tasks() {
    fn respawn(pool: Arc<ThreadPool>, stop: CancelToken, spawn: fn(&ThreadPool, Task)) {
        if !stop.is_cancelled() {
            spawn(&Arc::clone(&pool), Box::new(move || respawn(pool, stop, spawn)));
        }
    }
    type Task = Box<dyn FnOnce() + Send>;
    for spawn in [ThreadPool::spawn::<Task>, ThreadPool::spawn_fifo] {
        each_builder(|builder, size| {
            let (pool, stop) = (builder().caller_works(false).build().unwrap(), CancelToken::new());
            let pool = Arc::new(pool);
            (0..2 * size.min(4)).for_each(|_| respawn(Arc::clone(&pool), stop.clone(), spawn));
            assert_eq!(pool.join(|| 1, || 2), (1, 2));
            assert_eq!(block_on(pool.spawn_with_handle(|| 3)).unwrap(), 3);
            stop.cancel();
        });
    }
}

#[test]
fn fifo_tasks_start_in_order() {
    fn program() {
        let started = &Vec::from_iter((0..=600).map(|_| Signal::default()));
        started[0].raise();
        tussah::scope_fifo(|scope| {
            for pair in started.windows(2) {
                scope.spawn_fifo(|_| {
                    pair[0].wait();
                    pair[1].raise();
                    thread::sleep(Duration::from_micros(20));
                });
            }
            // A worker is at work when the body ends, and leaves its place to the caller.
            started[3].wait();
        });
    }
    each_pool(|pool, _| (0..5).for_each(|_| pool.install(program)));
    from_everywhere(program);
}

#[test]
fn a_scopes_owner_runs_its_newest_task_first() {
    each_pool(|pool, _| {
        let order = &Mutex::new(Vec::new());
        with_workers_blocked(pool, || {
            pool.scope(|scope| {
                (0..9).for_each(|task| scope.spawn(move |_| order.lock().unwrap().push(task)));
            });
        });
        assert_eq!(*order.lock().unwrap(), Vec::from_iter((0..9).rev()));
    });
}

#[test]
fn as_many_items_as_threads_can_meet_whatever_the_site_did_before() {
    outermost_and_nested(|size| {
        let site = |item: &(dyn Fn(usize) + Sync)| (0..size).into_par_iter().for_each(item);
        for _ in 0..3 {
            let all = Barrier::new(size);
            site(&|_| _ = all.wait());
            (0..100).for_each(|_| site(&|_| ()));
        }
    });
}

#[test]
fn a_fork_inside_a_tiny_loop_can_be_stolen() {
    each_shared_pool(|pool, size| {
        let site =
            |item: &(dyn Fn(usize) + Sync)| pool.install(|| (0..2).into_par_iter().for_each(item));
        (0..100).for_each(|_| site(&|_| ()));
        let all = Visitors::default();
        site(&|item| (item == 0).then(|| join_leaves(size, &|| all.meet(size))).map_or((), drop));
        assert_eq!(all.count(), size);
    });
}

/// One worker is blocked in a sender when the other, which waits for them all, has the choice.
#[test]
fn a_fork_comes_before_the_calls_that_come_back_from_another_pool() {
    watched("two pools of two", || {
        let builder = || tussah::ThreadPoolBuilder::new().num_threads(2).caller_works(false);
        let [home, abroad] = [builder(), builder()].map(warm);
        let ((sender, receiver), both, has_begun) =
            (mpsc::sync_channel(0), Visitors::default(), Signal::default());
        let send = || {
            both.meet(2);
            home.install(|| (has_begun.raise(), sender.send(()).unwrap()));
        };
        let read = move || assert_eq!(receiver.iter().take(2).count(), 2);
        home.join(
            // The pause lets the second call be queued.
            || (has_begun.wait(), thread::sleep(Duration::from_millis(20))),
            || tussah::join(|| abroad.join(send, send), read),
        );
    });
}
