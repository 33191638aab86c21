//! The three shutdowns, and what is left afterwards.

use std::cell::Cell;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tussah::{Schedule, ThreadPool, ThreadPoolBuilder};

use crate::support::*;

#[test]
fn shutdown_now_drops_what_is_queued_and_waits_for_what_runs() {
    each_builder(|builder, size| {
        let pool = builder().build().unwrap();
        let shared = Arc::new((Counter::default(), Counter::default(), Counter::default()));
        let unrun = |shared: &Arc<(Counter, Counter, Counter)>| {
            let shared = Arc::clone(shared);
            let guard = OnDrop(move || _ = shared.1.bump());
            // Only a drop without a run counts.
            move || std::mem::forget(guard)
        };
        for shared in vec![Arc::clone(&shared); size] {
            pool.spawn(move || {
                shared.0.bump();
                until(|| shared.1.get() >= 30);
                tussah::spawn(unrun(&shared));
                assert!(tussah::spawn_with_handle(|| ()).wait().is_err());
                shared.2.bump();
            });
        }
        until(|| shared.0.get() == size);
        (0..10).for_each(|_| pool.spawn(unrun(&shared)));
        tussah::background(|| (0..10).for_each(|_| pool.spawn(unrun(&shared))));
        let handles = Vec::from_iter((0..10).map(|_| pool.spawn_with_handle(unrun(&shared))));
        pool.shutdown_now();
        assert_eq!((shared.1.get(), shared.2.get()), (30 + size, size));
        assert!(handles.into_iter().all(|task| task.wait().unwrap_err().is_cancelled()));
        assert_eq!(Arc::strong_count(&shared), 1);
    });
}

#[test]
fn shutdown_timeout_gives_up_and_the_tasks_go_on() {
    each_builder(|builder, size| {
        let (exited, exits) = mpsc::channel();
        let pool = warm(builder().exit_handler(move |_| exited.send(()).unwrap()));
        let (release, released) = mpsc::channel();
        let task = pool.spawn_with_handle(move || released.recv().unwrap());
        let error = pool.shutdown_timeout(Duration::from_millis(2)).unwrap_err();
        assert!(error.to_string().contains("had not ended"));
        release.send(7).unwrap();
        assert_eq!((task.wait().unwrap(), exits.iter().count()), (7, size));

        let pool = builder().build().unwrap();
        let task = pool.spawn_with_handle(|| join_leaves(8, &std::thread::yield_now));
        assert_eq!((pool.shutdown_timeout(Duration::MAX), task.is_finished()), (Ok(()), true));
    });
}

#[test]
fn a_task_may_end_its_own_pool_on_any_thread() {
    let ends: [fn(ThreadPool); 4] =
        [drop, ThreadPool::shutdown, ThreadPool::shutdown_now, |pool| {
            assert!(pool.shutdown_timeout(Duration::MAX).is_err());
        }];
    each_builder(|builder, _| {
        let other = ThreadPoolBuilder::new().num_threads(1).caller_works(false).build().unwrap();
        let other = Arc::new(other);
        for (end, elsewhere) in ends.into_iter().flat_map(|end| [(end, false), (end, true)]) {
            // Its waiter or a worker runs it, and then perhaps a worker of another pool.
            let (pool, other) = (builder().build().unwrap(), Arc::clone(&other));
            let (sender, receiver) = mpsc::channel();
            let task = pool.spawn_with_handle(move || {
                let pool = receiver.recv().unwrap();
                if elsewhere { other.install(|| end(pool)) } else { end(pool) }
            });
            sender.send(pool).unwrap();
            if let Err(error) = task.wait() {
                panic!("{error}");
            }
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn pools_that_are_made_and_dropped_leave_no_thread() {
    let report = in_child(&[], &|| {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let (before, handlers) = (threads(), Arc::new(()));
        for round in 0..600 {
            let held = Arc::clone(&handlers);
            let builder = ThreadPoolBuilder::new().num_threads(3).panic_handler(move |_| _ = &held);
            let pool = builder.build().unwrap();
            match round % 3 {
                0 => pool.parallel_for(0..3, Schedule::Static, drop),
                1 => pool.spawn_with_handle(|| ()).wait().unwrap(),
                _ => pool.warm_up().and_then(|()| pool.resize(1)).unwrap(),
            }
        }
        // The kernel lists a thread for a moment after it has been joined.
        until(|| threads() == before);
        Arc::strong_count(&handlers).to_string()
    });
    assert_eq!(report, "1");
}

#[test]
fn so_may_a_task_that_is_dropped_unrun() {
    each_builder(|builder, size| {
        let (pool, release) = (builder().build().unwrap(), Arc::new(Signal::default()));
        for release in vec![Arc::clone(&release); size] {
            pool.spawn(move || release.wait());
        }
        let (sender, receiver) = mpsc::channel::<ThreadPool>();
        let owner = OnDrop(move || receiver.recv().unwrap().shutdown());
        let task = pool.spawn_with_handle(move || drop(owner));
        sender.send(pool).unwrap();
        task.cancel();
        release.raise();
        assert!(task.wait().unwrap_err().is_cancelled());
    });
}

/// Has this thread call `last_words` when its thread-locals are dropped.
fn at_thread_exit(last_words: impl FnMut() + 'static) {
    type LastWords = OnDrop<Box<dyn FnMut()>>;
    thread_local!(static KEPT: Cell<Option<LastWords>> = const { Cell::new(None) });
    KEPT.set(Some(OnDrop(Box::new(last_words))));
}

/// A pool whose workers have all started, and each call `last_words` as their threads exit.
fn with_last_words(
    builder: ThreadPoolBuilder,
    last_words: impl Fn() + Clone + Send + Sync + 'static,
) -> ThreadPool {
    warm(builder.start_handler(move |_| at_thread_exit(last_words.clone())))
}

#[test]
fn shutdown_timeout_counts_the_workers_thread_locals() {
    each_builder(|builder, size| {
        for is_held in [true, false] {
            let shared = Arc::new((Signal::default(), Counter::default()));
            let theirs = Arc::clone(&shared);
            let pool = with_last_words(builder(), move || (theirs.0.wait(), _ = theirs.1.bump()).1);
            if is_held {
                assert!(pool.shutdown_timeout(Duration::from_millis(50)).is_err());
                shared.0.raise();
                until(|| shared.1.get() == size);
            } else {
                shared.0.raise();
                assert_eq!(pool.shutdown_timeout(Duration::from_secs(3600)), Ok(()));
                assert_eq!(shared.1.get(), size);
            }
        }
    });
}

#[test]
fn a_pool_that_does_not_join_may_be_dropped_under_a_lock_that_its_threads_take() {
    each_builder(|builder, size| {
        let exits = Arc::new(std::sync::Mutex::new(0));
        let build = || {
            let exits = Arc::clone(&exits);
            with_last_words(builder().join_on_drop(false), move || *exits.lock().unwrap() += 1)
        };
        build().shutdown();
        let (pool, held) = (build(), exits.lock().unwrap());
        drop(pool);
        assert_eq!(*held, size);
        drop(held);
        until(|| *exits.lock().unwrap() == 2 * size);
    });
}

/// On Windows, the destructors run under the lock that a thread needs in order to exit.
#[test]
fn a_pool_may_be_ended_by_a_thread_locals_destructor() {
    each_builder(|builder, size| {
        for end in [drop, ThreadPool::shutdown] {
            let (exited, exits) = mpsc::channel();
            let mut pool = Some(warm(builder().exit_handler(move |_| exited.send(()).unwrap())));
            without_history(|| at_thread_exit(move || end(pool.take().unwrap())));
            assert_eq!(exits.iter().count(), size);
        }
    });
}

/// Rust 1.85 cannot start a thread once a thread-local of std's is gone. On a thread that std did
/// not start, that one is made by the first `spawn`, and so is dropped before all earlier ones.
#[test]
#[cfg(unix)]
fn a_thread_locals_destructor_may_start_the_workers() {
    use std::ffi::c_void;
    use std::{mem, ptr};

    extern "C" fn foreign_thread(_: *mut c_void) -> *mut c_void {
        at_thread_exit(|| {
            for size in SIZES {
                let pool = ThreadPoolBuilder::new().num_threads(size).build().unwrap();
                let all = Visitors::default();
                pool.parallel_for(0..size, Schedule::Static, |_| all.meet(size));
                pool.warm_up().unwrap();
                pool.shutdown_timeout(Duration::from_secs(3600)).unwrap();
            }
        });
        std::thread::spawn(|| ()).join().unwrap();
        ptr::null_mut()
    }

    in_child(&[], &|| {
        let (mut thread, none) = (mem::MaybeUninit::uninit(), ptr::null_mut());
        // SAFETY: the first argument is a place for the thread's id, and the others may be null.
        let error =
            unsafe { libc::pthread_create(thread.as_mut_ptr(), ptr::null(), foreign_thread, none) };
        assert_eq!(error, 0);
        // SAFETY: the thread was started, and nobody else joins it.
        unsafe { libc::pthread_join(thread.assume_init(), ptr::null_mut()) }.to_string()
    });
}

#[test]
fn a_process_may_exit_in_a_scope_of_a_pool_that_is_a_thread_local() {
    thread_local! {
        static POOL: ThreadPool = ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    }
    // The exit drops the pool, whose task never ends.
    let exit = |pool: &ThreadPool| {
        let has_begun = Signal::default();
        pool.in_place_scope(|scope| {
            scope.spawn(|_| (has_begun.raise(), Signal::default().wait()).1);
            has_begun.wait();
            println!("\nreport: leaving");
            std::process::exit(0)
        })
    };
    assert_eq!(in_child(&[], &|| POOL.with(exit)), "leaving");
}
