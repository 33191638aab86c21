//! Workers look up from large work, and background work yields.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, Mutex};
use std::thread;

use pollster::block_on;
use tussah::prelude::*;
use tussah::{CancelToken, Schedule, Scope, TaskHandle, ThreadPool, ThreadPoolBuilder};

use crate::long_item;
use crate::support::*;

/// A loop that runs until its token is cancelled, and notes its threads in `seen`.
fn endless(schedule: Schedule, seen: &Mutex<Arc<Visitors>>) {
    let items = (0..1_u64 << 50).into_par_iter().with_schedule(schedule).cancellable();
    let item = |_| {
        seen.lock().unwrap().note();
        long_item();
        thread::yield_now();
    };
    assert!(items.for_each(item).is_err());
}

/// An endless loop in a task, which its drop cancels.
struct Large {
    seen: Arc<Mutex<Arc<Visitors>>>,
    _task: TaskHandle<()>,
}

impl Large {
    fn start(pool: &ThreadPool, schedule: Schedule) -> Self {
        let seen = Arc::<Mutex<_>>::default();
        let in_task = Arc::clone(&seen);
        Self { seen, _task: pool.spawn_with_handle(move || endless(schedule, &in_task)) }
    }

    /// Returns once `count` threads have worked on it from now on.
    fn see_threads(&self, count: usize) {
        let fresh = Arc::new(Visitors::default());
        *self.seen.lock().unwrap() = Arc::clone(&fresh);
        until(|| fresh.count() >= count);
    }
}

/// Each schedule on each pool of two threads or more.
fn each_shared(caller_works: bool, test: impl Fn(&ThreadPool, usize, Schedule)) {
    each_builder(|builder, size| {
        for &schedule in Schedule::ALL {
            let builder = builder().num_threads(size.max(2)).caller_works(caller_works);
            let pool = builder.build().unwrap();
            test(&pool, size.max(2), schedule);
            pool.shutdown();
        }
    });
}

#[test]
fn small_work_gets_a_worker_from_a_large_loop_which_then_goes_back() {
    each_shared(false, |pool, size, schedule| {
        let large = Large::start(pool, schedule);
        for _ in 0..3 {
            large.see_threads(size);
            assert_eq!(block_on(pool.spawn_with_handle(|| 7)).unwrap(), 7);
            assert_eq!(pool.join(|| 1, || 2), (1, 2));
        }
    });
}

#[test]
fn so_it_does_from_workers_that_have_left_several_loops() {
    each_shared(true, |pool, size, schedule| {
        let start = |_| {
            let large = Large::start(pool, schedule);
            large.see_threads(1);
            large
        };
        let large = Vec::from_iter((0..size.min(7) - 1).map(start));
        for _ in 0..10 {
            assert_eq!(block_on(pool.spawn_with_handle(|| 7)).unwrap(), 7);
            large.iter().for_each(|large| large.see_threads(1));
        }
    });
}

#[test]
fn so_it_does_from_a_large_scope() {
    fn chain<'scope>(scope: &tussah::Scope<'scope>, all: &'scope Visitors) {
        all.note();
        thread::yield_now();
        if tussah::check_cancelled().is_ok() {
            scope.spawn(|scope| chain(scope, all));
        }
    }
    each_builder(|builder, size| {
        let (size, all) = (size.max(2), Arc::new(Visitors::default()));
        let (pool, seen) = (builder().num_threads(size).build().unwrap(), Arc::clone(&all));
        let _large = pool.spawn_with_handle(move || {
            tussah::scope(|scope| {
                (0..4 * size).for_each(|_| scope.spawn(|scope| chain(scope, &seen)))
            });
        });
        until(|| all.count() == size);
        assert_eq!(block_on(pool.spawn_with_handle(|| 7)).unwrap(), 7);
    });
}

#[test]
fn and_from_a_bridge_or_a_stream() {
    type Item<'a> = &'a (dyn Fn(()) + Sync);
    fn until_cancelled() -> impl Iterator<Item = ()> + Send {
        std::iter::from_fn(|| tussah::check_cancelled().ok())
    }
    let jobs: [fn(Item<'_>); 2] = [
        |item| until_cancelled().par_bridge().for_each(item),
        |item| tussah::algo::map_ordered(until_cancelled(), 1000, item, drop),
    ];
    each_builder(|builder, size| {
        for job in jobs {
            let (size, all) = (size.max(2), Arc::new(Visitors::default()));
            let (pool, seen) = (builder().num_threads(size).build().unwrap(), Arc::clone(&all));
            let _large =
                pool.spawn_with_handle(move || job(&|()| (seen.meet(size), long_item()).1));
            until(|| all.count() == size);
            assert_eq!(block_on(pool.spawn_with_handle(|| 7)).unwrap(), 7);
        }
    });
}

#[test]
fn the_last_worker_stays_in_a_scope_whose_owner_cannot_run_the_tasks() {
    each_builder(|builder, size| {
        for caller_works in [true, false] {
            let pool = builder().caller_works(caller_works).build().unwrap();
            let (ended, ran) = (Arc::new(Signal::default()), Counter::default());
            let (queued, all) = (Signal::default(), Visitors::default());
            let task = |_: &tussah::Scope<'_>| {
                queued.wait();
                all.meet(size);
                if ran.bump() == 1 {
                    let strangers = vec![Arc::clone(&ended); size].into_iter();
                    let spawn = || strangers.for_each(|ended| pool.spawn(move || ended.wait()));
                    thread::scope(|outside| _ = outside.spawn(spawn));
                }
                long_item();
            };
            pool.in_place_scope(|scope| {
                (0..500).for_each(|_| scope.spawn(task));
                queued.raise();
                until(|| !caller_works || ran.get() == 500);
            });
            ended.raise();
            assert_eq!(ran.get(), 500);
        }
    });
}

#[test]
fn two_calls_get_even_shares() {
    each_shared(true, |pool, size, schedule| {
        let large = Large::start(pool, schedule);
        large.see_threads(size);
        // The caller is one thread more.
        let (half, all) = (size.div_ceil(2), Visitors::default());
        pool.parallel_for(0..half, Schedule::Static, |_| all.meet(half));
        large.see_threads(size);
    });
}

/// With two callers at work, the scope's tasks have the thread beyond the size.
#[test]
fn so_does_a_loop_beside_another_callers_endless_scope() {
    fn respawn<'a>(scope: &Scope<'a>, seen: &'a Visitors, is_over: &'a AtomicBool) {
        seen.note();
        long_item();
        thread::yield_now();
        if !is_over.load(SeqCst) {
            scope.spawn(|scope| respawn(scope, seen, is_over));
        }
    }
    each_builder(|builder, size| {
        let size = size.max(2);
        let pool = builder().num_threads(size).build().unwrap();
        let (seen, is_over) = (&Visitors::default(), &AtomicBool::new(false));
        let spawn = |scope: &_| Scope::spawn(scope, |scope| respawn(scope, seen, is_over));
        thread::scope(|threads| {
            threads.spawn(|| pool.scope(|scope| (0..4 * size).for_each(|_| spawn(scope))));
            until(|| seen.count() >= size);
            let (half, all) = (size.div_ceil(2), Visitors::default());
            pool.parallel_for(0..half, Schedule::Static, |_| all.meet(half));
            is_over.store(true, SeqCst);
        });
    });
}

#[test]
fn a_loop_that_workers_keep_leaving_keeps_its_promises() {
    const LEN: usize = 400;
    each_shared(false, |pool, size, schedule| {
        let done = AtomicBool::new(false);
        thread::scope(|threads| {
            for _ in 0..2 {
                threads.spawn(|| {
                    while !done.load(SeqCst) {
                        pool.install(thread::yield_now);
                    }
                });
            }
            let _done = OnDrop(|| done.store(true, SeqCst));
            let (runs, inside) = ([const { AtomicU8::new(0) }; LEN], Census::default());
            let item =
                |&at: &usize| _ = (runs[at].fetch_add(1, SeqCst), inside.make(), long_item());
            let items = || (0..LEN).into_par_iter().with_schedule(schedule);
            let all: Vec<_> = pool.install(|| items().with_max_threads(3).inspect(item).collect());
            assert!(all.into_iter().eq(0..LEN) && runs.iter().all(|runs| runs.load(SeqCst) == 1));
            assert!(inside.peak() <= size.min(3));

            let states = Census::default();
            let with_state = items().map_init(|| states.make(), |_, at| (long_item(), at).1);
            let sum = pool.install(|| with_state.sum::<usize>());
            assert!(states.peak() <= size && states.live() == 0);
            assert_eq!(sum, LEN * (LEN - 1) / 2);
            let first = pool.install(|| items().find_first(|&at| (long_item(), at >= 150).1));
            assert_eq!(first, Some(150));
        });
    });
}

#[test]
fn a_normal_call_takes_every_worker_that_background_work_can_spare() {
    each_shared(true, |pool, size, schedule| {
        let large = tussah::background(|| Large::start(pool, schedule));
        large.see_threads(size);
        let all = Visitors::default();
        pool.parallel_for(0..size, Schedule::Static, |_| all.meet(size));
        large.see_threads(size);
    });
}

#[test]
fn normal_tasks_run_though_every_worker_heads_a_background_loop() {
    each_builder(|builder, size| {
        let pool = builder().caller_works(false).build().unwrap();
        let start = |_| tussah::background(|| Large::start(&pool, Schedule::Auto));
        let large = Vec::from_iter((0..size).map(start));
        large.iter().for_each(|large| large.see_threads(1));
        let queued = Vec::from_iter((0..4 * size).map(start));
        for _ in 0..5 {
            assert_eq!(block_on(pool.spawn_with_handle(|| 7)).unwrap(), 7);
            assert_eq!(pool.join(|| 1, || 2), (1, 2));
        }
        assert!(queued.iter().all(|queued| queued.seen.lock().unwrap().count() == 0));
    });
}

#[test]
fn queued_normal_tasks_start_before_background_ones_and_spawns_inherit() {
    watched("one worker", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let order = Arc::new(Mutex::new(String::new()));
        let note = |letter| {
            let order = Arc::clone(&order);
            move || order.lock().unwrap().push(letter)
        };
        with_workers_blocked(&pool, || {
            tussah::background(|| pool.spawn(note('x')));
            let (inherits, normal) = (note('y'), note('b'));
            pool.spawn(|| {
                let stolen = || tussah::scope(|scope| scope.spawn(|_| tussah::spawn(inherits)));
                tussah::background(stolen);
                tussah::spawn_fifo(normal);
            });
            pool.spawn(note('a'));
        });
        pool.shutdown();
        assert_eq!(*order.lock().unwrap(), "baxy");
    });
}

/// Each scope wakes a spare, which finds no room for a normal task and may find some a moment
/// later.
#[test]
fn a_worker_that_had_no_room_for_a_normal_task_starts_no_background_one() {
    const TASKS: usize = 3000;
    watched("one worker and its spare", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let begun = Arc::new(Counter::default());
        let last = with_workers_blocked(&pool, || {
            for begun in std::iter::repeat_n(Arc::clone(&begun), TASKS) {
                pool.spawn(move || {
                    begun.bump();
                    tussah::scope(|scope| scope.spawn(|_| thread::yield_now()));
                });
            }
            let (sender, receiver) = std::sync::mpsc::channel();
            tussah::background(|| pool.spawn(move || sender.send(begun.get()).unwrap()));
            receiver
        });
        assert_eq!(last.recv(), Ok(TASKS));
    });
}

#[test]
fn background_work_may_hold_a_lock_that_normal_work_needs() {
    each_builder(|builder, size| {
        // A pool of 1 has one caller at work, unless that is lifted.
        let pool = builder().limit_callers(size > 1).build().unwrap();
        let (lock, held, waiting) = (Mutex::new(0), Signal::default(), Counter::default());
        let hold = || {
            let mut total = lock.lock().unwrap();
            held.raise();
            until(|| waiting.get() > 0);
            *total = pool.install(|| (0..100).into_par_iter().inspect(|_| long_item()).sum());
        };
        thread::scope(|threads| {
            threads.spawn(|| tussah::background(hold));
            held.wait();
            pool.parallel_for(0..size + 1, Schedule::Static, |_| {
                waiting.bump();
                assert_eq!(*lock.lock().unwrap(), 4950);
            });
        });
    });
}

#[test]
fn a_lock_held_around_a_second_pool_is_safe_and_so_is_coming_back() {
    each_builder(|builder, _| {
        for caller_works in [true, false] {
            let build = || builder().caller_works(caller_works).build().unwrap();
            let (a, b, total, token) = (build(), build(), Mutex::new(0), CancelToken::new());
            let item = |_| {
                let mut total = total.lock().unwrap();
                *total += b.install(|| a.install(|| (0..10).into_par_iter().sum::<u32>()));
            };
            token.run(|| a.parallel_for(0..20, Schedule::Dynamic, item));
            assert_eq!(total.into_inner().unwrap(), 900);
        }
    });
}
