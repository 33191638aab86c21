//! State is made once a thread.

use std::rc::Rc;
use std::thread;

use tussah::Schedule;
use tussah::prelude::*;

use crate::support::*;

#[test]
fn an_initialiser_runs_once_on_each_thread_that_has_items() {
    each_schedule(|schedule, size| {
        let items = || (0..2000).into_par_iter().with_schedule(schedule).with_max_len(3);
        for form in 0..3 {
            let (inits, threads, states) =
                (Counter::default(), Visitors::default(), Census::default());
            // The `Rc` makes the state `!Send`.
            let init = || Rc::new((inits.bump(), thread::current().id(), states.make()));
            let op = |state: &mut Rc<(_, _, _)>, item: usize| {
                assert_eq!(thread::current().id(), state.1);
                threads.note();
                if item % 50 == 0 {
                    thread::yield_now();
                }
            };
            match form {
                0 => items().for_each_init(init, op),
                1 => assert_eq!(items().map_init(init, op).collect::<Vec<_>>().len(), 2000),
                _ => items().map_init(init, op).enumerate().for_each(drop),
            }
            assert!(inits.get() <= size);
            assert_eq!((inits.get(), states.live()), (threads.count(), 0));
        }
    });
}

#[test]
fn four_threads_initialise_four_times_at_most() {
    each_builder(|builder, _| {
        let pool = builder().num_threads(4).build().unwrap();
        let inits = Counter::default();
        pool.install(|| (0..200_000).into_par_iter().for_each_init(|| inits.bump(), |_, _| ()));
        assert!((1..=4).contains(&inits.get()), "{}", inits.get());
    });
}

#[test]
fn an_empty_loop_initialises_nothing() {
    each_schedule(|schedule, _| {
        let inits = Counter::default();
        (0..0).into_par_iter().with_schedule(schedule).for_each_init(|| inits.bump(), |_, _| ());
        assert_eq!(inits.get(), 0);
    });
}

#[test]
fn fold_makes_one_accumulator_for_each_contiguous_run() {
    let items = |schedule| (0..50_000).into_par_iter().with_schedule(schedule);
    let accumulators = |schedule| items(schedule).fold(|| 1, |one, _| one).sum::<usize>();
    each_pool(|pool, size| {
        assert!(pool.install(|| accumulators(Schedule::Static)) <= size);
        for schedule in [Schedule::Auto, Schedule::Static] {
            assert_eq!(with_workers_blocked(pool, || pool.install(|| accumulators(schedule))), 1);
        }
    });
}
