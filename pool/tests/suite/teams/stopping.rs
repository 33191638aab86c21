//! Members that cancel, panic or return early.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use tussah::team::Outcome;
use tussah::{Schedule, Team};

use super::{all_are, counters, each_team_schedule};
use crate::support::{Census, Counter, OnDrop, Signal, each_pool, fail, panic_of};

/// Every way to wait for the last rank. Each returns whether it was told of a cancel.
const WAITS: [fn(&Team<'_>) -> bool; 6] = [
    |team| team.barrier().is_cancelled(),
    |team| team.named_barrier("all", 0..team.size()).wait().is_cancelled(),
    |team| team.for_each(0..100, Schedule::Static, |_| ()).is_cancelled(),
    |team| team.reduce(1, |a, b| a + b).is_none(),
    |team| {
        team.single(|| ());
        team.is_cancelled()
    },
    |team| {
        let items = team.share(0..100, Schedule::Interleaved);
        items.for_each_ordered(|_, turn| _ = turn.ordered(|| ())).is_cancelled()
    },
];

/// Has the last rank call `act`, either at once or when the others are about to wait, while those
/// call `wait`.
fn disturb(team: &Team<'_>, ready: &Counter, late: bool, act: impl Fn(), wait: impl Fn()) {
    if team.rank() < team.size() - 1 {
        ready.bump();
        return wait();
    }
    while late && ready.get() < team.size() - 1 {
        std::thread::yield_now();
    }
    act();
}

#[test]
fn every_wait_reports_a_cancel() {
    each_pool(|pool, size| {
        for (wait, late) in WAITS.into_iter().flat_map(|wait| [(wait, false), (wait, true)]) {
            let ready = Counter::default();
            pool.team(size, |team| {
                disturb(team, &ready, late, || team.cancel(), || assert!(wait(team)));
                assert!(WAITS.iter().all(|wait| wait(team)), "and goes on doing so");
                assert_eq!(team.single_nowait(|| ()), None);
            });
        }
    });
}

#[test]
fn a_panic_unwinds_every_wait_and_reaches_the_caller() {
    each_pool(|pool, size| {
        for (wait, late) in WAITS.into_iter().flat_map(|wait| [(wait, false), (wait, true)]) {
            let (census, ready, passed) =
                (Census::default(), Counter::default(), Counter::default());
            let member = |team: &Team<'_>| {
                let _value = census.make();
                let wait = || {
                    wait(team);
                    passed.bump();
                };
                disturb(team, &ready, late, || fail("the last rank"), wait);
            };
            assert_eq!(panic_of(|| pool.team(size, member)), "the last rank");
            assert_eq!((census.live(), passed.get()), (0, 0));
        }
        assert_eq!(pool.team(size, |team| team.barrier()), vec![Outcome::Complete; size]);
    });
}

#[test]
fn a_panic_inside_any_construct_releases_the_others() {
    let constructs: [fn(&Team<'_>); 6] = [
        |team| _ = team.master(|| fail("inside")),
        |team| _ = team.single(|| fail("inside")),
        |team| team.critical("name", || fail("inside")),
        |team| {
            _ = team.for_each(0..usize::MAX, Schedule::Static, |n| {
                if n == 5 {
                    fail("inside")
                }
            })
        },
        |team| {
            let items = team.share(0..usize::MAX, Schedule::Dynamic);
            items.for_each_ordered(|n, turn| {
                _ = turn.ordered(|| {
                    if n == 5 {
                        fail("inside")
                    }
                })
            });
        },
        |team| {
            team.reduce(String::new(), |_, _| fail("inside"));
            assert_eq!(team.size(), 1, "no member gets past it");
            fail("inside");
        },
    ];
    each_pool(|pool, size| {
        for construct in constructs {
            let member = |team: &Team<'_>| {
                construct(team);
                loop {
                    team.barrier();
                }
            };
            assert_eq!(panic_of(|| pool.team(size, member)), "inside");
        }
    });
}

#[test]
fn a_loop_that_lost_items_fails_the_team_even_if_its_panic_is_caught() {
    each_team_schedule(|pool, size, schedule| {
        let member = |team: &Team<'_>| {
            let items = team.share(0..100, schedule);
            let body = |n, turn: tussah::team::Turn<'_>| {
                _ = turn.ordered(|| {
                    if n == 0 {
                        fail("lost")
                    }
                })
            };
            _ = panic::catch_unwind(AssertUnwindSafe(|| items.for_each_ordered(body)));
        };
        assert_eq!(panic_of(|| pool.team(size, member)), "lost");
    });
}

#[test]
fn results_are_dropped_after_a_panic_and_a_barrier_in_a_drop_does_not_abort() {
    each_pool(|pool, size| {
        let census = Census::default();
        let member = |team: &Team<'_>| {
            if team.rank() % 2 == 0 {
                let _last_words = OnDrop(|| _ = team.barrier());
                team.master(|| fail("rank 0"));
                team.barrier();
                team.barrier();
            }
            census.make()
        };
        assert_eq!(panic_of(|| pool.team(size, member)), "rank 0");
        assert_eq!(census.live(), 0);
    });
}

#[test]
fn a_team_in_a_drop_during_a_panic_still_unwinds_its_caller() {
    each_pool(|pool, size| {
        let member = |team: &Team<'_>| loop {
            team.masked(size - 1, || fail("inner"));
            team.barrier();
        };
        let mut inner = String::new();
        let outer = panic_of(|| {
            let _guard = OnDrop(|| inner = panic_of::<Vec<()>>(|| pool.team(size, member)));
            fail("outer")
        });
        assert_eq!([outer, inner], ["outer", "inner"]);
    });
}

#[test]
fn a_member_that_has_no_items_may_return_before_any_loop() {
    each_team_schedule(|pool, size, schedule| {
        let ran = counters(size.div_ceil(2));
        pool.team(size, |team| {
            if team.rank() < ran.len() {
                let items = team.share(0..ran.len(), schedule).nowait();
                items.for_each_ordered(|n, turn| _ = turn.ordered(|| ran[n].bump()));
            }
        });
        assert!(all_are(&ran, 1));
    });
}

#[test]
fn a_cancel_ends_a_huge_loop_under_every_schedule() {
    each_team_schedule(|pool, size, schedule| {
        let outcomes = pool.team(size, |team| {
            let items = team.share(0..usize::MAX, schedule);
            items.nowait().for_each(|_| _ = team.masked(size - 1, || team.cancel()))
        });
        assert_eq!(outcomes, vec![Outcome::Cancelled; size]);
    });
}

#[test]
fn the_others_stay_in_step_as_members_return() {
    each_pool(|pool, size| {
        let (arrived, singles) = (counters(size), counters(size));
        pool.team(size, |team| {
            for round in 0..=team.rank() {
                arrived[round].bump();
                let expected = if round == 0 { Outcome::Complete } else { Outcome::MemberReturned };
                // Some of these are made before a member returns, and some after.
                let named = team.named_barrier(&(round / 3).to_string(), 0..size);
                assert_eq!(named.wait(), expected);
                assert_eq!(arrived[round].get(), size - round);
                assert_eq!(team.barrier(), expected);
                team.single(|| singles[round].bump());
                assert_eq!(team.reduce(1, |a, b| a + b), Some(size - round));
            }
        });
        assert!(all_are(&singles, 1));
    });
}

#[test]
fn a_return_outside_its_ranks_is_nothing_to_a_named_barrier() {
    each_pool(|pool, size| {
        let half = 0..size.div_ceil(2);
        pool.team(size, |team| {
            if half.contains(&team.rank()) {
                team.barrier();
                assert_eq!(team.named_barrier("half", half.clone()).wait(), Outcome::Complete);
            }
        });
    });
}

#[test]
fn the_items_of_a_member_that_returned_still_run() {
    each_team_schedule(|pool, size, schedule| {
        let (ran, began) = (counters(500), Signal::default());
        pool.team(size, |team| match team.rank() % 3 {
            0 => {
                let body = |n: usize| {
                    began.raise();
                    ran[n].bump();
                };
                let outcome = team.for_each(0..500, schedule, body);
                assert_eq!(outcome == Outcome::MemberReturned, size > 1);
                assert!(all_are(&ran, 1));
            }
            1 => began.wait(),
            _ => {}
        });
    });
}

#[test]
fn where_they_cannot_the_team_panics() {
    each_team_schedule(|pool, size, schedule| {
        let binds = size > 1 && matches!(schedule, Schedule::Static | Schedule::Interleaved);
        for (ordered, returns_first) in [(false, false), (false, true), (true, false), (true, true)]
        {
            let (ran, began) = (Mutex::new(Vec::new()), Signal::default());
            let note = |n| ran.lock().unwrap().push(n);
            let member = |team: &Team<'_>| {
                if team.rank() == 1 {
                    return if returns_first {
                    } else {
                        began.wait()
                    };
                } else if returns_first {
                    team.barrier();
                }
                let items = team.share(0..500, schedule);
                if ordered {
                    items.for_each_ordered(|n, turn| {
                        began.raise();
                        turn.ordered(|| note(n));
                    });
                } else {
                    items.nowait().for_each(|n| {
                        began.raise();
                        note(n);
                    });
                }
            };
            if binds {
                let message = panic_of(|| pool.team(size, member));
                assert!(
                    message.starts_with("rank 1 returned without running its items of the loop")
                );
            } else {
                pool.team(size, member);
                assert_eq!(ran.into_inner().unwrap().len(), 500);
            }
        }
    });
}
