//! Tasks with handles.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use pollster::block_on;
use tussah::check_cancelled;

use crate::support::*;

#[derive(Default)]
struct Wakes(Counter);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.bump();
    }
}

#[test]
fn the_waiter_runs_a_task_that_nobody_has_started_in_its_pool() {
    each_pool(|pool, size| {
        let place = || (thread::current().id(), tussah::current_num_threads());
        let ran = with_workers_blocked(pool, || pool.spawn_with_handle(place).wait().unwrap());
        assert_eq!(ran, (thread::current().id(), size));
    });
}

#[test]
fn a_pool_that_hands_over_runs_it_on_a_worker_which_may_itself_wait() {
    fn fib(n: u32) -> u32 {
        if n < 2 {
            return n;
        }
        let other = tussah::spawn_with_handle(move || fib(n - 2));
        fib(n - 1) + other.wait().unwrap()
    }
    each_builder(|builder, _| {
        let pool = builder().caller_works(false).build().unwrap();
        for _ in 0..20 {
            let ran_on = pool.spawn_with_handle(|| thread::current().id()).wait().unwrap();
            assert_ne!(ran_on, thread::current().id());
        }
        assert_eq!(pool.spawn_with_handle(|| fib(12)).wait().unwrap(), 144);
    });
}

#[test]
fn a_poll_never_runs_the_task_and_the_latest_waker_is_woken() {
    each_pool(|pool, _| {
        let (stale, latest) = (Arc::new(Wakes::default()), Arc::new(Wakes::default()));
        let poll = |task: std::pin::Pin<&mut tussah::TaskHandle<_>>, wakes: &Arc<Wakes>| {
            task.poll(&mut Context::from_waker(&Waker::from(Arc::clone(wakes))))
        };
        let mut task = pin!(with_workers_blocked(pool, || {
            let mut task = pool.spawn_with_handle(|| thread::current().id());
            for wakes in [&stale, &latest] {
                assert!(poll(std::pin::Pin::new(&mut task), wakes).is_pending());
            }
            task
        }));
        until(|| latest.0.get() == 1);
        let Poll::Ready(Ok(ran_on)) = poll(task.as_mut(), &latest) else { panic!("no result") };
        assert_ne!(ran_on, thread::current().id());
        assert_eq!((stale.0.get(), Arc::strong_count(&stale)), (0, 1));
        let message = panic_of(|| poll(task.as_mut(), &latest));
        assert_eq!(message, "a TaskHandle was used after it had given its result");
    });
}

#[test]
fn a_panic_goes_to_the_handle_or_else_to_the_handler() {
    each_builder(|builder, _| {
        let (sender, handled) = mpsc::channel();
        let pool =
            builder().panic_handler(move |payload| sender.send(message_of(&*payload)).unwrap());
        let pool = pool.build().unwrap();
        let failing = |message| pool.spawn_with_handle::<_, ()>(move || fail(message));
        assert_eq!(
            message_of(&*failing("waited").wait().unwrap_err().into_panic().unwrap()),
            "waited"
        );
        assert_eq!(
            block_on(failing("awaited")).unwrap_err().to_string(),
            "the task panicked: awaited"
        );
        failing("detached").detach();
        let finished = failing("dropped");
        until(|| finished.is_finished());
        drop(finished);
        pool.shutdown();
        let mut handled = Vec::from_iter(handled);
        handled.sort();
        assert_eq!(handled, ["detached", "dropped"]);
    });
}

#[test]
fn a_drop_cancels_and_a_detach_does_not() {
    each_builder(|builder, _| {
        let (pool, (sender, events)) = (builder().build().unwrap(), mpsc::channel());
        let in_task = sender.clone();
        let running = pool.spawn_with_handle(move || {
            in_task.send("started").unwrap();
            until(|| check_cancelled().is_err());
            in_task.send("stopped").unwrap();
        });
        assert_eq!(events.recv(), Ok("started"));
        drop(running);
        assert_eq!(events.recv(), Ok("stopped"));

        with_workers_blocked(&pool, || {
            let in_task = sender.clone();
            let guard = OnDrop(move || in_task.send("dropped unrun").unwrap());
            drop(pool.spawn_with_handle(move || std::mem::forget(guard)));
            assert_eq!(events.try_recv(), Ok("dropped unrun"));
            let queued = pool.spawn_with_handle(|| ());
            queued.cancel();
            assert!(queued.is_finished() && queued.wait().unwrap_err().is_cancelled());
            pool.spawn_with_handle(move || check_cancelled().map(|()| sender.send("detached")))
                .detach();
        });
        pool.shutdown();
        assert_eq!(Vec::from_iter(events), ["detached"]);
    });
}

#[test]
fn once_the_result_is_there_a_drop_of_the_pool_joins() {
    each_builder(|builder, size| {
        for awaits in [false, true].repeat(5) {
            let (exited, exits) = mpsc::channel();
            let pool = warm(builder().exit_handler(move |_| exited.send(()).unwrap()));
            let task = pool.spawn_with_handle(|| ());
            if awaits { block_on(task) } else { task.wait() }.unwrap();
            drop(pool);
            assert_eq!(exits.try_iter().count(), size);
        }
    });
}

#[test]
fn once_a_wait_returns_the_tasks_worker_is_free_for_a_team() {
    each_builder(|builder, size| {
        let pool = builder().caller_works(false).build().unwrap();
        for _ in 0..20 {
            pool.spawn_with_handle(|| ()).wait().unwrap();
            assert_eq!(pool.team(size, |_| ()).len(), size);
        }
    });
}
