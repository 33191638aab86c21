//! rayon's calls from the members of a team that leaves no worker free.

use std::sync::Arc;

use crate::common::*;
use crate::support::*;

/// Runs `member` on a team as large as its new pool, between two barriers, so that no member is
/// free to help. `check` gets the results and the size, while the pool lives.
fn in_full_teams<R: Send>(
    member: impl Fn(&tussah::Team<'_>) -> R + Sync,
    check: impl Fn(Vec<R>, usize),
) {
    each_builder(|builder, size| {
        // A caller that works takes a worker's place in the team, and leaves that one free.
        for caller_works in [false, true] {
            let pool = warm(builder().caller_works(caller_works));
            let results = pool.team(size, |team| {
                team.barrier();
                let result = member(team);
                team.barrier();
                result
            });
            assert_eq!(results.len(), size);
            check(results, size);
        }
    });
}

#[test]
fn every_member_may_join() {
    in_full_teams(
        |team| {
            let rank = team.rank();
            rayon::join(|| rank, rayon::current_num_threads)
        },
        |results, size| assert_eq!(results, Vec::from_iter((0..size).map(|rank| (rank, size)))),
    );
}

#[test]
fn every_member_may_iterate() {
    in_full_teams(|_| rayon_sum(), |sums, size| assert_eq!(sums, vec![SUM; size]));
}

#[test]
fn every_member_may_open_scopes() {
    let member = |_: &tussah::Team<'_>| {
        let count = Counter::default();
        rayon::scope(|scope| scope.spawn(|scope| scope.spawn(|_| _ = count.bump())));
        rayon::scope_fifo(|scope| scope.spawn_fifo(|_| _ = count.bump()));
        rayon::in_place_scope(|scope| scope.spawn(|_| _ = count.bump()));
        count.get()
    };
    in_full_teams(member, |counts, size| assert_eq!(counts, vec![3; size]));
}

#[test]
fn every_member_may_spawn() {
    let log = Log::new();
    let member = |team: &tussah::Team<'_>| {
        rayon::spawn(log.job(2 * team.rank()));
        rayon::spawn_fifo(log.job(2 * team.rank() + 1));
    };
    in_full_teams(member, |_, size| {
        let mut ran = log.take(2 * size);
        ran.sort();
        assert_eq!(ran, Vec::from_iter(0..2 * size));
    });
}

#[test]
fn every_member_may_broadcast() {
    in_full_teams(
        |_| rayon::broadcast(|context| context.index()),
        |results, size| assert_eq!(results, vec![Vec::from_iter(0..size); size]),
    );
}

#[test]
fn one_member_may_make_every_call_while_the_rest_are_at_a_barrier() {
    in_full_teams(
        |team| team.masked(team.size() - 1, || in_awaited_closures(rayon::current_thread_index)),
        |mut results, size| {
            for (place, index) in results.pop().flatten().unwrap() {
                assert!(index.expect(place) < size, "{place}");
            }
        },
    );
}

#[test]
fn all_members_have_an_index_at_once() {
    let all = Log::new();
    let member = |team: &tussah::Team<'_>| {
        let size = team.size();
        rayon::scope(|_| {
            all.push(rayon::current_thread_index().unwrap());
            until(|| all.len() == size);
        });
    };
    in_full_teams(member, |_, size| {
        let mut indices = all.take(size);
        indices.sort();
        assert_eq!(indices, Vec::from_iter(0..size));
    });
}

#[test]
fn a_member_may_broadcast_while_one_that_has_an_index_is_at_a_barrier() {
    each_builder(|builder, size| {
        let pool = warm(builder());
        let member = |team: &tussah::Team<'_>| {
            let indices = team.masked(team.size() - 1, || rayon::broadcast(|at| at.index()));
            team.barrier();
            indices
        };
        // Rank 0 is the caller, which keeps the index that the scope gave it.
        let mut results = pool.install(|| rayon::scope(|_| tussah::team(size, member)));
        assert_eq!(results.len(), size);
        assert_eq!(results.pop().flatten(), Some(Vec::from_iter(0..size)));
    });
}

#[test]
fn members_may_call_rayon_while_their_teams_callers_have_every_index() {
    each_builder(|builder, size| {
        let (pool, all) = (warm(builder()), Visitors::default());
        on_callers(size, |_| {
            let lead = |_: &rayon::Scope<'_>| {
                all.meet(size);
                tussah::team(2, |_| rayon_sum())
            };
            let sums = pool.install(|| rayon::scope(lead));
            assert!(matches!(sums[..], [SUM] | [SUM, SUM]), "{sums:?}");
        });
    });
}

#[test]
fn a_member_may_broadcast_while_those_in_rayons_work_wait_for_it_in_any_way() {
    type Wait = fn(&tussah::Team<'_>, &dyn Fn());
    let waits: [Wait; 5] = [
        |team, first| _ = (first(), team.barrier()),
        |team, first| _ = (first(), team.named_barrier("all", 0..team.size()).wait()),
        |team, first| {
            let turns = team.share(0..team.size(), tussah::Schedule::Static);
            turns.for_each_ordered(|_, turn| _ = (first(), turn.ordered(|| ())));
        },
        |team, first| _ = (first(), (team.rank() > 0).then(|| team.barrier())),
        |team, first| _ = (first(), team.master(|| team.cancel()), team.barrier()),
    ];
    each_builder(|builder, size| {
        for wait in waits {
            let (pool, calls) = (warm(builder()), Counter::default());
            let member = |team: &tussah::Team<'_>| {
                let broadcast = || _ = rayon::broadcast(|_| calls.bump());
                wait(team, &|| _ = (team.rank() == 0).then(broadcast));
            };
            let members = pool.install(|| rayon::scope(|_| tussah::team(size, member)));
            assert_eq!((members.len(), calls.get()), (size, size));
        }
    });
}

#[test]
fn members_get_an_index_in_a_task_that_rayons_work_runs_by_waiting_for_it() {
    each_builder(|builder, size| {
        let pool = warm(builder());
        let (all, release) = (Arc::new(Visitors::default()), Arc::new(Signal::default()));
        for (all, release) in vec![(Arc::clone(&all), Arc::clone(&release)); size] {
            pool.spawn(move || (all.meet(size + 1), release.wait()).1);
        }
        all.meet(size + 1);
        let task = move || {
            release.raise();
            until(|| tussah::team(size, |_| ()).len() == size);
            tussah::team(size, |team| (rayon::current_thread_index(), team.barrier()).0)
        };
        let wait = |_: &rayon::Scope<'_>| tussah::spawn_with_handle(task).wait().unwrap();
        let mut indices = pool.install(|| rayon::scope(wait));
        indices.sort();
        assert_eq!(indices, Vec::from_iter((0..size).map(Some)));
    });
}
