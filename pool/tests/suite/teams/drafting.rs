//! Who is in a team.

use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;

use tussah::prelude::*;
use tussah::{Schedule, Team, ThreadPool, ThreadPoolBuilder};

use crate::support::{
    Counter, Signal, Visitors, each_builder, each_pool, join_leaves, warm, watched,
    with_workers_blocked,
};

/// Hangs unless every member runs at once, on a thread of its own.
fn meet(pool: &ThreadPool, size: usize) -> usize {
    let visitors = Visitors::default();
    pool.team(size, |team| visitors.meet(team.size())).len()
}

#[test]
fn a_new_pool_grants_its_whole_size_with_the_caller_first() {
    each_pool(|pool, size| {
        let members =
            pool.team(usize::MAX, |team| (team.rank(), team.size(), thread::current().id()));
        assert!(
            members
                .iter()
                .map(|member| (member.0, member.1))
                .eq((0..size).map(|rank| (rank, size)))
        );
        assert_eq!(members[0].2, thread::current().id());
    });
}

#[test]
fn members_that_never_wait_still_have_a_thread_each() {
    each_pool(|pool, size| {
        for _ in 0..20 {
            let visitors = Visitors::default();
            pool.team(size, |_| visitors.note());
            assert_eq!(visitors.count(), size);
        }
    });
}

#[test]
fn teams_in_start_handlers_do_not_wait_for_their_own_threads() {
    each_builder(|builder, size| {
        let pool =
            builder().start_handler(move |_| drop(tussah::team(size, |team| team.barrier())));
        assert_eq!(meet(&pool.caller_works(true).build().unwrap(), size), size);
    });
}

#[test]
fn a_new_pool_with_handlers_grants_its_whole_size() {
    each_builder(|builder, size| {
        let started = Arc::new(Barrier::new(size));
        let pool = builder().start_handler(move |_| _ = started.wait()).build().unwrap();
        assert_eq!(meet(&pool, size), size);

        let spawn =
            |worker: tussah::ThreadBuilder| thread::Builder::new().spawn(|| worker.run()).map(drop);
        let pool = builder().spawn_handler(spawn).caller_works(true).build().unwrap();
        assert_eq!(meet(&pool, size), size);
    });
}

#[test]
fn a_team_straight_after_other_work_never_shrinks() {
    each_pool(|pool, size| {
        for round in 0..2000 / size {
            pool.install(|| match round % 4 {
                0 => tussah::parallel_for(0..100, Schedule::Dynamic, |_| ()),
                1 => join_leaves(size, &thread::yield_now),
                2 => tussah::scope(|scope| (0..size).for_each(|_| scope.spawn(|_| ()))),
                _ => (),
            });
            let wanted = size - round % 2 * (size / 2);
            assert_eq!(pool.try_team(wanted, |_| ()).map(|ranks| ranks.len()), Ok(wanted));
        }
        assert_eq!(meet(pool, size), size);
    });
}

#[test]
fn with_every_worker_blocked_it_shrinks_or_fails() {
    each_pool(|pool, size| {
        with_workers_blocked(pool, || {
            assert_eq!(meet(pool, size), 1);
            let error = pool.try_team(2, |_| unreachable!()).unwrap_err();
            assert_eq!((error.requested(), error.available()), (2, 1));
        });
    });
}

#[test]
fn a_refusal_keeps_no_worker() {
    each_pool(|pool, size| {
        assert_eq!(pool.try_team(size + 1, |_| unreachable!()).unwrap_err().available(), size);
        assert_eq!(meet(pool, size), size);
    });
}

#[test]
fn a_worker_that_is_held_back_is_not_waited_for_for_ever() {
    watched("one of three workers starts", || {
        let mut held = Vec::new();
        let pool = ThreadPoolBuilder::new().num_threads(3).spawn_handler(|worker| {
            match worker.index() {
                0 => drop(thread::spawn(|| worker.run())),
                _ => held.push(worker),
            }
            Ok(())
        });
        let pool = pool.caller_works(true).build().unwrap();
        pool.scope(|scope| {
            let (started, wait) = mpsc::channel();
            scope.spawn(move |_| started.send(()).unwrap());
            wait.recv().unwrap();
        });
        assert_eq!(meet(&pool, 3), 2);
    });
}

#[test]
fn rivals_share_the_workers_and_none_waits_for_another() {
    each_builder(|builder, size| {
        let pool = builder().limit_callers(false).build().unwrap();
        let (callers, members) = (Barrier::new(4), Counter::default());
        let rival = || {
            pool.team(size, |team| {
                members.bump();
                team.barrier();
                // All four teams are whole at one moment.
                team.master(|| callers.wait());
                team.barrier();
            });
        };
        thread::scope(|threads| (0..4).for_each(|_| drop(threads.spawn(rival))));
        assert_eq!(members.get(), 4 + size.min(4 * (size - 1)));
    });
}

#[test]
fn teams_in_loops_tasks_and_teams_all_end() {
    fn nest(depth: usize, ran: &Counter) {
        let visitors = Visitors::default();
        tussah::team(3, |team| {
            visitors.meet(team.size());
            if depth > 0 {
                nest(depth - 1, ran);
            }
            team.single(|| ran.bump());
        });
    }
    each_pool(|pool, _| {
        let ran = Counter::default();
        let mixture = || {
            tussah::scope(|scope| {
                scope.spawn(|_| nest(2, &ran));
                (0..10).into_par_iter().for_each(|_| nest(1, &ran));
                join_leaves(4, &|| nest(0, &ran));
                tussah::spawn(|| nest(1, &Counter::default()));
            });
        };
        thread::scope(|threads| {
            (0..3)
                .for_each(|_| drop(threads.spawn(|| (0..10).for_each(|_| pool.install(mixture)))));
        });
        assert!(ran.get() >= 30 * (3 + 20 + 4));
    });
}

#[test]
fn members_use_the_pool_and_its_spare_worker() {
    each_pool(|pool, size| {
        let sums = pool.team(size, |team: &Team<'_>| {
            let stolen = Signal::default();
            if size > 1 {
                team.master(|| tussah::join(|| stolen.wait(), || stolen.raise()));
            }
            team.barrier();
            assert_eq!(tussah::current_num_threads(), size);
            let rank = team.rank();
            (0..1000).into_par_iter().map(|n| n + rank).sum::<usize>()
        });
        assert!(sums.into_iter().eq((0..size).map(|rank| 499_500 + 1000 * rank)));
    });
}

#[test]
fn work_that_came_while_teams_held_every_worker_runs_afterwards() {
    each_pool(|pool, size| {
        let (ran, wait) = mpsc::channel();
        pool.team(size, |team| {
            // The inner team takes the spare worker.
            team.master(|| {
                tussah::team(2, |inner| {
                    let ran = ran.clone();
                    inner.single(|| tussah::spawn(move || ran.send(()).unwrap()));
                })
            });
            team.barrier();
        });
        wait.recv().unwrap();
    });
}

#[test]
fn a_lock_held_across_a_team_is_safe() {
    each_pool(|pool, size| {
        let count = Mutex::new(0);
        pool.parallel_for(0..50, Schedule::Dynamic, |_| {
            let mut count = count.lock().unwrap();
            tussah::team(size, |team| team.barrier());
            *count += 1;
        });
        assert_eq!(count.into_inner().unwrap(), 50);
    });
}

#[test]
fn a_team_in_an_exit_handler_counts_on_no_worker_that_has_gone() {
    each_builder(|builder, size| {
        let teams = Arc::new(Counter::default());
        let counted = Arc::clone(&teams);
        let on_exit = move |_| drop(tussah::team(size, |team| team.single(|| counted.bump())));
        let pool = warm(builder().exit_handler(on_exit));
        assert_eq!(meet(&pool, size), size);
        drop(pool);
        assert_eq!(teams.get(), size);
    });
}
