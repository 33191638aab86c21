//! Scratch storage, in the place of an array indexed by thread.

use std::thread;

use tussah::prelude::*;
use tussah::sync::Scratch;

use crate::support::{Counter, each_pool, each_schedule};

#[test]
fn loop_after_loop_reuses_a_value_for_each_thread() {
    each_schedule(|schedule, size| {
        let mut sums = Scratch::new(|| 0);
        for _ in 0..5 {
            tussah::parallel_for(0..1000, schedule, |n| *sums.acquire() += n);
        }
        assert!((1..=size).contains(&sums.iter_mut().count()));
        assert_eq!(sums.merge(|a, b| a + b), Some(5 * 499_500));
    });
}

#[test]
fn many_callers_hold_values_across_nested_loops() {
    each_pool(|pool, _| {
        let made = Counter::default();
        let counts = Scratch::new(|| {
            // The initialiser may use the pool too.
            tussah::join(|| made.bump(), || ());
            0
        });
        let nested = || {
            (0..20).into_par_iter().for_each(|_| {
                let mut outer = counts.acquire();
                let before = *outer;
                (0..50).into_par_iter().for_each(|_| *counts.acquire() += 1);
                *outer = before + 1;
            });
        };
        thread::scope(|callers| (0..12).for_each(|_| drop(callers.spawn(|| pool.install(nested)))));
        let counts = Vec::from_iter(counts);
        assert_eq!((counts.len(), counts.iter().sum()), (made.get(), 12 * 20 * 51));
    });
}

#[test]
fn a_static_store_can_be_read_and_reset_between_loops() {
    static SUMS: Scratch<usize> = Scratch::new(|| 0);
    each_pool(|pool, _| {
        pool.install(|| (0..1000).into_par_iter().for_each(|n| *SUMS.acquire() += n));
        let mut held = SUMS.acquire();
        let free: usize = SUMS.acquire_each().map(|mut sum| std::mem::take(&mut *sum)).sum();
        assert_eq!(free + std::mem::take(&mut *held), 499_500);
    });
}
