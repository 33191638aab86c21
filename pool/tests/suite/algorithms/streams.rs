//! The ordered map.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::mpsc;
use std::thread;

use tussah::algo::{map_ordered, try_map_ordered};
use tussah::prelude::*;

use crate::support::{Visitors, each_builder, each_pool, fail, panic_of, with_workers_blocked};

#[test]
fn results_come_in_order_on_the_caller_and_within_the_window() {
    each_pool(|pool, _| {
        for window in [1, 2, 7, 100, usize::MAX] {
            pool.install(|| {
                // Neither the input nor the sink is `Send`.
                let (read, sunk) = (Rc::new(Cell::new(0)), Rc::new(Cell::new(0)));
                let items = (0..500).inspect(|_| {
                    read.set(read.get() + 1);
                    assert!(read.get() - sunk.get() <= window);
                });
                let map = |n: usize| {
                    (0..n % 3).for_each(|_| thread::yield_now());
                    (0..=n).into_par_iter().max()
                };
                map_ordered(items, window, map, |n| {
                    assert_eq!(n, Some(sunk.replace(sunk.get() + 1)))
                });
                assert_eq!(sunk.get(), 500);
            });
        }
    });
}

#[test]
fn n_threads_map_at_once_and_no_more() {
    each_pool(|pool, size| {
        let visitors = Visitors::default();
        pool.install(|| map_ordered(0..size, size, |_| visitors.meet(size), drop));
        assert_eq!(visitors.count(), size);
    });
}

#[test]
fn the_first_error_in_order_stops_an_endless_stream() {
    each_pool(|pool, _| {
        let (mut read, mut sunk) = (0, 0);
        let items = (0..).inspect(|_| read += 1);
        let map = |n: u64| if n >= 300 { Err(n) } else { Ok(()) };
        let outcome =
            pool.install(|| try_map_ordered(items, 16, map, |result| result.map(|()| sunk += 1)));
        assert!(outcome == Err(300) && sunk == 300 && read <= 316);
    });
}

#[test]
fn a_panic_anywhere_stops_it_and_reaches_the_caller() {
    each_pool(|pool, _| {
        for place in ["input", "map", "sink"] {
            let pass = |here| move |n: u64| if n == 300 && here == place { fail(here) } else { n };
            let run =
                || map_ordered((0..).map(pass("input")), 16, pass("map"), |n| _ = pass("sink")(n));
            assert_eq!(panic_of(|| pool.install(run)), place);
        }
    });
}

#[test]
fn the_caller_can_finish_alone() {
    each_pool(|pool, _| {
        let mut total = 0;
        with_workers_blocked(pool, || {
            pool.install(|| map_ordered(0..100, 8, |n| 2 * n, |n| total += n))
        });
        assert_eq!(total, 9900);
    });
}

#[test]
fn a_window_of_one_serves_an_input_that_needs_the_results() {
    each_builder(|builder, _| {
        let pool = builder().caller_works(false).build().unwrap();
        let (sender, receiver) = mpsc::channel();
        sender.send(0).unwrap();
        let next = move |n| if n < 50 { sender.send(n).map_err(|_| 0) } else { Err(n) };
        assert_eq!(pool.install(|| try_map_ordered(receiver, 1, |n| n + 1, next)), Err(50));
    });
}

#[test]
fn a_window_of_zero_is_refused() {
    assert_eq!(
        panic_of(|| map_ordered(0..1, 0, drop, drop)),
        "the window of an ordered map must not be zero"
    );
}

#[test]
fn a_waiting_caller_takes_the_call_that_an_item_hands_over_to_its_pool() {
    each_builder(|builder, size| {
        let home = builder().num_threads(1).caller_works(false).build().unwrap();
        let (pool, both) =
            (builder().num_threads(size.max(2)).build().unwrap(), Visitors::default());
        let map = |_| {
            both.meet(2);
            home.install(|| thread::current().id())
        };
        let mut threads = Vec::new();
        let worker = home.install(|| {
            pool.install(|| map_ordered(0..2, 2, map, |thread| threads.push(thread)));
            thread::current().id()
        });
        assert_eq!(threads, [worker; 2]);
    });
}
