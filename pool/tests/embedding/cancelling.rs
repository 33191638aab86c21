//! Cancellation tokens: who sees them, and who must not.

use std::sync::mpsc;
use std::time::Duration;

use tussah::prelude::*;
use tussah::{CancelToken, Cancelled, Schedule, ThreadPoolBuilder, check_cancelled};

use crate::support::*;

const HUGE: u64 = 1 << 50;

type Item<'a> = &'a (dyn Fn(&u64) + Sync);

fn cancelled() -> CancelToken {
    let token = CancelToken::new();
    token.cancel();
    token
}

#[test]
fn a_cancel_ends_a_huge_loop_under_every_schedule() {
    each_schedule(|schedule, _| {
        let huge = || (0..HUGE).into_par_iter().with_schedule(schedule);
        let stops = |run: &dyn Fn(Item<'_>) -> Option<Cancelled>| {
            let (token, ran) = (CancelToken::new(), Counter::default());
            let item = |_: &u64| _ = (ran.bump() == 500).then(|| token.cancel());
            assert_eq!(token.run(|| run(&item)), Some(Cancelled));
        };
        stops(&|item| huge().inspect(item).cancellable().count().err());
        stops(&|item| huge().inspect(item).with_max_threads(1).cancellable().count().err());
        stops(&|item| huge().inspect(item).reproducible().cancellable().count().err());
        stops(&|item| huge().inspect(item).cancellable().find_first(|_| false).err());
        stops(&|item| huge().flat_map(|_| huge()).inspect(item).cancellable().count().err());
        stops(&|item| huge().flat_map_iter(|_| 0..).inspect(item).cancellable().count().err());
        stops(&|item| (0..).par_bridge().inspect(item).cancellable().count().err());
    });
}

#[test]
fn a_deadline_ends_nested_loops() {
    each_schedule(|schedule, _| {
        let huge = || (0..HUGE).into_par_iter().with_schedule(schedule).cancellable();
        let token = CancelToken::with_timeout(Duration::from_millis(2));
        assert_eq!(token.run(|| huge().for_each(|_| _ = huge().count())), Err(Cancelled));
    });
}

#[test]
fn every_thread_of_every_nested_call_sees_every_token() {
    each_pool(|pool, size| {
        let other = ThreadPoolBuilder::new().num_threads(2).caller_works(false).build().unwrap();
        let each_kind = |expected| {
            let meeting = || {
                let all = Visitors::default();
                move || (all.meet(size), assert_eq!(check_cancelled(), expected)).1
            };
            join_leaves(size, &meeting());
            let leaf = meeting();
            tussah::parallel_for(0..size, Schedule::Static, |_| leaf());
            let leaf = meeting();
            tussah::scope(|scope| (0..size).for_each(|_| scope.spawn(|_| leaf())));
            tussah::team(size, |_| assert_eq!(check_cancelled(), expected));
            assert_eq!(other.join(check_cancelled, check_cancelled), (expected, expected));
        };
        let (stopped, open) = (cancelled(), CancelToken::new());
        stopped.run(|| pool.install(|| open.run(|| each_kind(Err(Cancelled)))));
        pool.install(|| {
            open.run(|| stopped.run(|| tussah::background(|| each_kind(Err(Cancelled)))))
        });
        pool.install(|| {
            panic_of(|| stopped.run(|| fail("inside")));
            each_kind(Ok(()));
        });
    });
}

#[test]
fn a_token_does_not_reach_an_older_fork_or_a_detached_task() {
    each_pool(|pool, size| {
        let stolen = Signal::default();
        let older = || (stolen.raise(), check_cancelled()).1;
        let under_token = || cancelled().run(|| _ = (size > 1).then(|| stolen.wait()));
        assert_eq!(pool.join(under_token, older).1, Ok(()));

        let (sender, seen) = mpsc::channel();
        cancelled().run(|| {
            pool.spawn(move || sender.send(check_cancelled()).unwrap());
            assert_eq!(pool.spawn_with_handle(check_cancelled).wait().unwrap(), Ok(()));
        });
        assert_eq!(seen.recv().unwrap(), Ok(()));
    });
}

#[test]
fn calls_with_rayons_signatures_finish() {
    each_schedule(|schedule, _| {
        cancelled().run(|| {
            let mut all: Vec<_> = (0..3000).into_par_iter().with_schedule(schedule).rev().collect();
            all.par_sort_unstable();
            assert!(all.into_iter().eq(0..3000));
            let ran = Counter::default();
            tussah::scope(|scope| {
                (0..9).for_each(|_| scope.spawn(|_| join_leaves(3, &|| _ = ran.bump())))
            });
            assert_eq!(ran.get(), 27);
        });
    });
}

#[test]
fn a_result_is_whole_or_an_error_and_nothing_leaks() {
    each_schedule(|schedule, _| {
        let census = Census::default();
        for last in [Some(0), Some(150), Some(299), None] {
            let token = CancelToken::new();
            let items = census.many(300).into_par_iter().enumerate().with_schedule(schedule);
            let items = items.inspect(|&(at, _)| _ = (Some(at) == last).then(|| token.cancel()));
            let all: Result<Vec<_>, _> = token.run(|| items.cancellable().collect());
            let is_whole = all.map(|all| all.iter().map(|(at, _)| *at).eq(0..300));
            assert_eq!((is_whole, census.live()), (last.map_or(Ok(true), |_| Err(Cancelled)), 0));
        }
        let unrun = (0..9).into_par_iter().cancellable();
        assert_eq!(cancelled().run(|| unrun.for_each(|_| fail("ran"))), Err(Cancelled));
    });
}

/// Outside any pool, a loop that overruns takes a slot in the middle of whatever pulls its items.
#[test]
fn a_token_inside_a_loop_that_is_shared_late_reaches_a_thief() {
    struct Pulled;
    impl std::iter::Sum<bool> for Pulled {
        fn sum<I: Iterator<Item = bool>>(items: I) -> Self {
            cancelled().run(|| {
                let (slow, stolen) =
                    (items.filter(|&slow| slow).inspect(|_| crate::long_item()), Signal::default());
                if slow.count() > 0 {
                    let thief = || (stolen.raise(), check_cancelled()).1;
                    assert_eq!(tussah::join(|| stolen.wait(), thief).1, Err(Cancelled));
                }
            });
            Self
        }
    }
    impl std::iter::Sum for Pulled {
        fn sum<I: Iterator<Item = Self>>(_: I) -> Self {
            Self
        }
    }
    in_child(&[("TUSSAH_NUM_THREADS", "8")], &|| {
        for slow in [[false; 300].as_slice(), &[true]].concat().repeat(5) {
            (0..64).into_par_iter().with_max_threads(2).map(|_| slow).sum::<Pulled>();
        }
        "done".to_owned()
    });
}

#[test]
fn a_cancellable_scope_drops_the_tasks_that_have_not_begun() {
    each_pool(|pool, size| {
        let (token, census, ran) = (CancelToken::new(), Census::default(), Counter::default());
        let run = |cancels_at: usize| {
            let task = |_counted| (ran.bump() >= cancels_at).then(|| token.cancel());
            pool.install(|| {
                token.run(|| {
                    tussah::cancellable_scope(|scope| {
                        census
                            .many(200)
                            .into_iter()
                            .for_each(|it| scope.spawn(move |_| _ = task(it)));
                    })
                })
            })
        };
        assert_eq!((run(usize::MAX), ran.get()), (Ok(()), 200));
        assert_eq!(run(210), Err(Cancelled));
        assert!((210..=210 + size).contains(&ran.get()) && census.live() == 0);

        // An ordinary scope inside a cancelled one still runs its tasks.
        let mut has_run = false;
        let nested = || tussah::scope(|scope| scope.spawn(|_| has_run = true));
        assert_eq!(token.run(|| tussah::cancellable_scope(|_| { nested }())), Ok(()));
        assert!(has_run);
    });
}
