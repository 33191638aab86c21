//! Dropping a pool joins its threads.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::{Arc, Barrier, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Duration;

use tussah::{Schedule, ThreadPoolBuilder};

use crate::support::*;

/// Counts the workers whose threads have run their thread-local destructors, their very last act.
fn counting_exits(builder: ThreadPoolBuilder) -> (ThreadPoolBuilder, mpsc::Receiver<()>) {
    thread_local!(static LAST_ACT: RefCell<Option<Box<dyn std::any::Any>>> = RefCell::default());
    let (sender, exits) = mpsc::channel();
    let builder = builder.exit_handler(move |_| {
        let sender = sender.clone();
        LAST_ACT.set(Some(Box::new(OnDrop(move || sender.send(()).unwrap()))));
    });
    (builder, exits)
}

#[test]
fn drop_joins_the_threads() {
    each_builder(|builder, size| {
        for round in 0..20 {
            let (builder, exits) = counting_exits(builder());
            let pool = warm(builder);
            pool.parallel_for(0..round, Schedule::Static, |_| thread::yield_now());
            drop(pool);
            assert_eq!(exits.try_iter().count(), size);
        }
    });
}

#[test]
fn drop_joins_a_worker_that_has_run_a_task_before_the_one_whose_result_has_come() {
    /// Tells of the result, and keeps the worker from going on until the pool's drop has begun.
    struct SlowWaker(Signal);
    impl Wake for SlowWaker {
        fn wake(self: Arc<Self>) {
            self.0.raise();
            thread::sleep(Duration::from_millis(50));
        }
    }
    watched("one worker", || {
        let (builder, exits) = counting_exits(ThreadPoolBuilder::new().num_threads(1));
        let (pool, waker) = (warm(builder), Arc::new(SlowWaker(Signal::default())));
        let (shared, (sender, handles)) = (Waker::from(Arc::clone(&waker)), mpsc::channel());
        pool.spawn(move || {
            let mut handle = tussah::spawn_with_handle(|| ());
            assert!(Pin::new(&mut handle).poll(&mut Context::from_waker(&shared)).is_pending());
            sender.send(handle).unwrap();
        });
        waker.0.wait();
        handles.recv().unwrap().wait().unwrap();
        drop(pool);
        assert_eq!(exits.try_iter().count(), 1);
    });
}

#[test]
fn drop_waits_for_the_workers_of_a_spawn_handler() {
    each_builder(|builder, size| {
        let (running, exits) = (Arc::new(Barrier::new(size + 1)), Arc::new(Counter::default()));
        let (in_worker, counter) = (Arc::clone(&running), Arc::clone(&exits));
        let pool = builder()
            .start_handler(move |_| _ = in_worker.wait())
            .exit_handler(move |_| _ = counter.bump())
            .spawn_handler(|worker| thread::Builder::new().spawn(|| worker.run()).map(drop))
            .build()
            .unwrap();
        running.wait();
        drop(pool);
        assert_eq!(exits.get(), size);
    });
}

#[test]
fn shutdown_waits_for_workers_that_a_spawn_handler_starts_late() {
    each_builder(|builder, size| {
        let mut held = Vec::new();
        let pool = builder()
            .spawn_handler(|worker| {
                held.push(worker);
                Ok(())
            })
            .build()
            .unwrap();
        let all = Arc::new(Visitors::default());
        for _ in 0..size {
            let all = Arc::clone(&all);
            pool.spawn(move || all.meet(size));
        }
        thread::spawn(|| held.into_iter().for_each(|worker| _ = thread::spawn(|| worker.run())));
        pool.shutdown();
        assert_eq!(all.count(), size);
    });
}

#[test]
fn workers_that_never_start_hold_nothing_up_and_leak_nothing() {
    each_builder(|builder, _| {
        let (starts, mut held) = (Arc::new(Counter::default()), Vec::new());
        let counter = Arc::clone(&starts);
        let counting = builder().start_handler(move |_| _ = counter.bump());
        drop(
            counting
                .spawn_handler(|worker| {
                    held.push(worker);
                    Ok(())
                })
                .build(),
        );
        held.into_iter().for_each(tussah::ThreadBuilder::run);
        assert_eq!(starts.get(), 0);

        let pool = builder().spawn_handler(|_| Ok(())).build().unwrap();
        let captured = Arc::clone(&starts);
        pool.spawn(move || drop(captured));
        pool.shutdown();
        assert_eq!(Arc::strong_count(&starts), 1);
    });
}

#[test]
fn drop_does_not_wait_out_the_spin_time() {
    each_builder(|builder, size| {
        let (builder, exits) = counting_exits(builder().spin_time(std::time::Duration::MAX));
        let (pool, all) = (warm(builder), Visitors::default());
        pool.install(|| join_leaves(size, &|| all.meet(size)));
        drop(pool);
        assert_eq!(exits.try_iter().count(), size);
    });
}

#[test]
fn detached_tasks_outlive_the_drop_and_then_the_threads_exit() {
    each_builder(|builder, size| {
        let (builder, exits) = counting_exits(builder());
        let pool = warm(builder);
        let (dropped, ran) = (Arc::new(Signal::default()), Arc::new(Counter::default()));
        for _ in 0..100 {
            let (dropped, ran) = (Arc::clone(&dropped), Arc::clone(&ran));
            pool.spawn(move || {
                dropped.wait();
                tussah::spawn(move || join_leaves(2, &|| _ = ran.bump()));
            });
        }
        drop(pool);
        dropped.raise();
        assert_eq!(exits.iter().count(), size);
        assert_eq!(ran.get(), 200);
    });
}

#[test]
fn shutdown_waits_for_tasks_and_threads() {
    fn chain(left: usize, ran: Arc<Counter>) {
        ran.bump();
        if left > 1 {
            tussah::spawn(move || chain(left - 1, ran));
        }
    }
    each_builder(|builder, size| {
        let (builder, exits) = counting_exits(builder());
        let (pool, ran) = (warm(builder), Arc::new(Counter::default()));
        let counter = Arc::clone(&ran);
        pool.spawn(|| chain(500, counter));
        pool.shutdown();
        assert_eq!((ran.get(), exits.try_iter().count()), (500, size));
    });
}

#[test]
fn a_task_may_end_its_own_pool() {
    each_builder(|builder, size| {
        for end in [drop, tussah::ThreadPool::shutdown] {
            let (builder, exits) = counting_exits(builder());
            let pool = warm(builder);
            let (sender, receiver) = mpsc::channel();
            pool.spawn(move || end(receiver.recv().unwrap()));
            sender.send(pool).unwrap();
            assert_eq!(exits.iter().count(), size);
        }
    });
}
