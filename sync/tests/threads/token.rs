//! Unique tokens, and scratch storage.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Barrier};
use std::{iter, mem, ptr, thread};

use tussah_sync::{Scratch, UniqueToken};

use crate::support::{each_crowd, on_threads, unwind_through, watched};

#[test]
fn no_two_holders_have_one_token() {
    each_crowd(|threads, backoff| {
        for size in [1, 3] {
            let tokens = UniqueToken::new(size).with_backoff(backoff.clone());
            let held: Vec<_> = (0..size).map(|_| AtomicBool::new(false)).collect();
            on_threads(threads, |_| {
                for _ in 0..200 {
                    let token = tokens.acquire();
                    assert!(!held[token.index()].swap(true, Relaxed));
                    thread::yield_now();
                    held[token.index()].store(false, Relaxed);
                }
            });
        }
    });
}

/// Each thread holds two and lets go of them in turn, so the free tokens keep moving.
#[test]
fn a_try_never_fails_while_a_token_is_free() {
    each_crowd(|threads, _| {
        let tokens = UniqueToken::new(2 * threads);
        on_threads(threads, |_| {
            let mut held = tokens.try_acquire().unwrap();
            for _ in 0..20_000 / threads {
                drop(mem::replace(&mut held, tokens.try_acquire().unwrap()));
            }
        });
    });
}

#[test]
fn one_thread_can_reach_every_token() {
    for size in [1, 2, 6, 64, 97] {
        let tokens = UniqueToken::new(size);
        let mut held: Vec<_> = iter::from_fn(|| tokens.try_acquire()).collect();
        held.sort_by_key(|token| token.index());
        assert!(held.iter().map(|token| token.index()).eq(0..size));
        drop(held.swap_remove(size / 2));
        assert_eq!(tokens.try_acquire().unwrap().index(), size / 2);
    }
}

#[test]
fn a_smaller_set_does_not_make_a_thread_forget_its_token() {
    let (large, small) = (UniqueToken::new(8), UniqueToken::new(1));
    let mut held: Vec<_> = iter::from_fn(|| large.try_acquire()).collect();
    held.sort_by_key(|token| token.index());
    drop(held.remove(5));
    let last = large.acquire();
    drop((held, last));
    drop(small.acquire());
    assert_eq!(large.acquire().index(), 5);
}

#[test]
fn a_panic_releases_the_token() {
    let tokens = UniqueToken::new(1);
    unwind_through(|| tokens.acquire());
    assert!(tokens.try_acquire().is_some());
}

#[test]
fn the_global_set_is_one_for_all_threads() {
    let global = UniqueToken::global();
    assert_eq!(global.size(), thread::available_parallelism().unwrap().get());
    let _all: Vec<_> = iter::from_fn(|| global.try_acquire()).collect();
    let seen = on_threads(2, |_| UniqueToken::global());
    assert!(seen.iter().all(|other| ptr::eq(*other, global) && other.try_acquire().is_none()));
}

#[test]
#[should_panic(expected = "takes a size of 1 to 16777216, but 0 was asked for")]
fn size_zero_is_refused() {
    UniqueToken::new(0);
}

#[test]
fn scratch_loses_no_update_and_makes_no_more_values_than_holders() {
    each_crowd(|threads, _| {
        let made = AtomicUsize::new(0);
        let mut counts = Scratch::new(|| {
            made.fetch_add(1, Relaxed);
            0
        });
        for lap in 1..=3 {
            on_threads(threads, |_| {
                for _ in 0..1000 {
                    counts.with(|outer| *outer += counts.with(mem::take) + 1);
                }
            });
            assert_eq!(counts.iter_mut().map(|count| *count).sum::<usize>(), lap * 1000 * threads);
        }
        assert_eq!(counts.into_iter().len(), made.load(Relaxed));
        assert!(made.into_inner() <= 2 * threads);
    });
}

#[test]
fn scratch_serves_any_number_at_once_and_then_reuses() {
    each_crowd(|threads, _| {
        let (ids, all_hold) = (Scratch::new(Vec::new), Barrier::new(threads));
        for _ in 0..2 {
            on_threads(threads, |id| {
                let mut held = [(); 3].map(|()| ids.acquire());
                all_hold.wait();
                held.iter_mut().for_each(|ids| ids.push(id));
            });
        }
        assert!(ids.into_iter().map(|ids| ids.len()).eq(vec![2; 3 * threads]));
    });
}

#[test]
fn threads_that_come_one_after_another_share_one_value() {
    let counts = Scratch::new(|| 0);
    (0..20).for_each(|_| drop(on_threads(1, |_| *counts.acquire() += 1)));
    assert_eq!(Vec::from_iter(counts), [20]);
}

#[test]
fn scratch_survives_panics_and_forgotten_guards() {
    watched(|| {
        let (fails, value) = (AtomicBool::new(true), Arc::new(()));
        let mut scratch = Scratch::new(|| {
            assert!(!fails.swap(false, Relaxed), "the first `init` fails");
            Arc::clone(&value)
        });
        assert!(panic::catch_unwind(AssertUnwindSafe(|| drop(scratch.acquire()))).is_err());
        unwind_through(|| scratch.acquire());
        mem::forget(scratch.acquire());
        assert_eq!(scratch.iter_mut().count(), 1);
        drop(scratch.acquire());
        assert_eq!(Arc::strong_count(&value), 3);
        drop(scratch);
        assert_eq!(Arc::strong_count(&value), 1);
    });
}
