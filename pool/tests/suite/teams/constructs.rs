//! Barriers, sections and reductions.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

use tussah::team::Outcome;

use super::{all_are, counters};
use crate::support::{Counter, Signal, Visitors, each_pool};

const ROUNDS: usize = 50;

#[test]
fn nobody_passes_a_barrier_early() {
    each_pool(|pool, size| {
        let arrived = counters(ROUNDS);
        pool.team(size, |team| {
            for arrived in &arrived {
                arrived.bump();
                assert_eq!(team.barrier(), Outcome::Complete);
                assert_eq!(arrived.get(), size);
            }
        });
    });
}

#[test]
fn a_named_barrier_involves_only_its_ranks() {
    each_pool(|pool, size| {
        let (arrived, evens_done) = ([counters(ROUNDS), counters(ROUNDS)], Signal::default());
        pool.team(size, |team| {
            let side = team.rank() % 2;
            let ranks = (side..size).step_by(2);
            let barrier = team.named_barrier(["even", "odd"][side], ranks.clone().rev());
            if side == 1 {
                evens_done.wait();
            }
            for arrived in &arrived[side] {
                arrived.bump();
                assert_eq!(barrier.wait(), Outcome::Complete);
                assert_eq!(arrived.get(), ranks.len());
            }
            evens_done.raise();
        });
    });
}

#[test]
fn master_and_masked_pick_their_rank() {
    each_pool(|pool, size| {
        let ran = pool.team(size, |team| (team.master(|| 'm'), team.masked(size / 2, || 'k')));
        let expected = |rank| ((rank == 0).then_some('m'), (rank == size / 2).then_some('k'));
        assert!(ran.into_iter().eq((0..size).map(expected)));
    });
}

#[test]
fn single_runs_once_and_the_others_wait_for_it() {
    each_pool(|pool, size| {
        let ran = counters(ROUNDS);
        let won = pool.team(size, |team| {
            let round = |ran: &Counter| {
                let won = team.single(|| ran.bump());
                assert_eq!(ran.get(), 1);
                won
            };
            ran.iter().filter_map(round).count()
        });
        assert_eq!(won.iter().sum::<usize>(), ROUNDS);
    });
}

#[test]
fn the_first_to_come_runs_single_however_far_ahead_it_is() {
    each_pool(|pool, size| {
        let (ran, last_is_done) = (counters(1000), Signal::default());
        let won = pool.team(size, |team| {
            if team.rank() < size - 1 {
                last_is_done.wait();
            }
            let won = ran.iter().filter_map(|ran| team.single_nowait(|| ran.bump())).count();
            last_is_done.raise();
            won
        });
        assert!(won[size - 1] == 1000 && all_are(&ran, 1));
    });
}

#[test]
fn critical_sections_of_one_name_exclude_each_other() {
    each_pool(|pool, size| {
        let (inside, count) = (AtomicBool::new(false), AtomicUsize::new(0));
        pool.team(size, |team| {
            for _ in 0..ROUNDS {
                team.critical(&String::from("count"), || {
                    assert!(!inside.swap(true, Relaxed));
                    thread::yield_now();
                    team.critical("inner", || count.store(count.load(Relaxed) + 1, Relaxed));
                    inside.store(false, Relaxed);
                });
            }
        });
        assert_eq!(count.into_inner(), ROUNDS * size);
    });
}

#[test]
fn those_of_other_names_or_teams_do_not() {
    each_pool(|pool, size| {
        let visitors = Visitors::default();
        pool.team(size, |team| {
            let name = team.rank().to_string();
            team.critical(&name, || {
                tussah::team(1, |inner| inner.critical(&name, || visitors.meet(size)))
            });
        });
    });
}

#[test]
fn a_reduction_combines_once_in_the_order_of_the_ranks() {
    each_pool(|pool, size| {
        let steps = Mutex::new(0);
        pool.team(size, |team| {
            for round in 0..10 {
                let all = team.reduce(vec![team.rank() + round], |a, b| {
                    *steps.lock().unwrap() += 1;
                    [a, b].concat()
                });
                assert_eq!(all, Some((round..size + round).collect()));
            }
        });
        assert_eq!(steps.into_inner().unwrap(), 10 * (size - 1));
    });
}
