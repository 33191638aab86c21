//! Work-shared loops, and their ordered sections.

use std::sync::Mutex;

use tussah::Schedule;
use tussah::team::Outcome;

use super::{all_are, counters, each_team_schedule};
use crate::support::{Counter, Signal, each_pool};

#[test]
fn every_item_has_run_once_when_any_member_leaves() {
    each_team_schedule(|pool, size, schedule| {
        let mut random = fastrand::Rng::with_seed(size as u64);
        for len in [0, 1, size - 1, size + 1, 1000] {
            let (start, min, max) = (random.usize(..100), random.usize(..12), random.usize(..40));
            let ran = counters(2 * len);
            let (plain, bounded) = ran.split_at(len);
            pool.team(size, |team| {
                let items = start..start + len;
                let outcome =
                    team.for_each(items.clone(), schedule, |n| _ = plain[n - start].bump());
                assert!(outcome == Outcome::Complete && all_are(plain, 1));
                let work = team.share(items, schedule).with_min_len(min).with_max_len(max);
                work.for_each(|n| _ = bounded[n - start].bump());
                assert!(all_are(bounded, 1));
            });
        }
    });
}

#[test]
fn ranges_at_the_edges_are_covered() {
    each_team_schedule(|pool, size, schedule| {
        let ran = Counter::default();
        pool.team(size, |team| {
            team.for_each(usize::MAX - 9..usize::MAX, schedule, |_| _ = ran.bump());
            let (start, end) = (9, 2);
            team.for_each(start..end, schedule, |_| unreachable!());
            team.share(start..end, schedule).for_each_ordered(|_, _| unreachable!());
            assert!(team.block(start..end).is_empty());
        });
        assert_eq!(ran.get(), 9);
    });
}

/// The members go one after another, so none can be helped by luck.
#[test]
fn static_and_interleaved_bind_by_rank_and_the_others_do_not() {
    each_team_schedule(|pool, size, schedule| {
        let done: Vec<_> = (0..size).map(|_| Signal::default()).collect();
        let items = 0..3 * size + size / 2;
        let got = pool.team(size, |team| {
            done[team.rank() + 1..].iter().for_each(Signal::wait);
            let mut got = Vec::new();
            team.share(items.clone(), schedule).nowait().for_each(|n| got.push(n));
            done[team.rank()].raise();
            got.sort_unstable();
            (got, team.block(items.clone()))
        });
        assert!(got.iter().flat_map(|(_, block)| block.clone()).eq(items.clone()));
        for (rank, (got, block)) in got.into_iter().enumerate() {
            assert_eq!(block.len(), 3 + usize::from(rank < size / 2));
            let expected: Vec<_> = match schedule {
                Schedule::Static => block.collect(),
                Schedule::Interleaved => items.clone().skip(rank).step_by(size).collect(),
                _ => items.clone().filter(|_| rank == size - 1).collect(),
            };
            assert_eq!(got, expected);
        }
    });
}

#[test]
fn loops_without_barriers_do_not_mix() {
    each_team_schedule(|pool, size, schedule| {
        let loops: Vec<_> = (0..40).map(|len| counters(7 * len)).collect();
        pool.team(size, |team| {
            for ran in &loops {
                team.share(0..ran.len(), schedule).nowait().for_each(|n| _ = ran[n].bump());
            }
        });
        assert!(loops.iter().all(|ran| all_are(ran, 1)));
    });
}

#[test]
fn ordered_sections_run_in_order_past_items_that_skip_theirs() {
    each_team_schedule(|pool, size, schedule| {
        for (min_len, every) in [(1, 1), (1, 3), (5, 2), (4, 97)] {
            let order = Mutex::new(Vec::new());
            pool.team(size, |team| {
                let work = team.share(10..310, schedule).with_min_len(min_len);
                work.for_each_ordered(|n, turn| {
                    if n % every == 0 {
                        assert!(turn.ordered(|| order.try_lock().unwrap().push(n)).is_some());
                    }
                });
            });
            let expected: Vec<_> = (10..310).filter(|n| n % every == 0).collect();
            assert_eq!(order.into_inner().unwrap(), expected);
        }
    });
}

#[test]
fn only_the_section_waits_for_earlier_items() {
    each_pool(|pool, size| {
        let (last_began, second_is_in) = (Signal::default(), Signal::default());
        if size > 1 {
            pool.team(size, |team| {
                team.share(0..100, Schedule::Auto).for_each_ordered(|n, turn| match n {
                    0 => {
                        last_began.wait();
                        turn.ordered(|| ());
                        second_is_in.wait();
                    }
                    99 => {
                        last_began.raise();
                        turn.ordered(|| second_is_in.raise());
                    }
                    _ => {}
                });
            });
        }
    });
}

/// As OpenMP's `schedule(static, k)`, with or without `ordered`.
#[test]
fn chunks_of_a_given_size_are_dealt_in_turn_and_the_last_may_be_short() {
    each_pool(|pool, size| {
        for (len, chunk) in [(7, 4), (3, 4), (8, 4), (9, 2), (100, 7), (131, 1)] {
            let dealt = |rank| Vec::from_iter((0..len).filter(|n| n / chunk % size == rank));
            let bounds = [(chunk, false), (1, false), (chunk, true), (1, true), (usize::MAX, true)];
            for (max_len, is_ordered) in bounds {
                let got = pool.team(size, |team| {
                    let work = team.share(0..len, Schedule::Interleaved);
                    let (work, mut got) = (work.with_min_len(chunk).with_max_len(max_len), vec![]);
                    if is_ordered {
                        work.for_each_ordered(|n, turn| _ = turn.ordered(|| got.push(n)));
                    } else {
                        work.for_each(|n| got.push(n));
                    }
                    got
                });
                assert_eq!(got, Vec::from_iter((0..size).map(dealt)), "{max_len} {is_ordered}");
            }
        }
    });
}

#[test]
fn the_short_last_chunk_of_an_ordered_dynamic_loop_goes_to_whoever_is_free() {
    each_pool(|pool, size| {
        let last_began = Signal::default();
        if size > 1 {
            pool.team(2, |team| {
                let work = team.share(0..7, Schedule::Dynamic).with_min_len(4).with_max_len(4);
                work.for_each_ordered(|n, _| match n {
                    0 => last_began.wait(),
                    4 => last_began.raise(),
                    _ => {}
                });
            });
        }
    });
}
