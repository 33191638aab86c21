//! Once the answer is known, each thread begins at most a few more items, however long its chunk.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use tussah::prelude::*;
use tussah::{CancelToken, Cancelled};

use crate::outermost_and_nested;
use crate::support::*;

const LEN: usize = 800_000;

type Fails<'a> = &'a (dyn Fn(usize) -> bool + Sync);

/// Runs `program` on items that are slow but for cheap stretches, of which one soon fails.
fn begins_few_after_a_failure(program: fn(Fails<'_>)) {
    outermost_and_nested(|size| {
        for is_cheap in [|item| item < LEN / 2, |item| item % (LEN / 8) < LEN / 80] {
            let is_cheap: fn(usize) -> bool = is_cheap;
            let (slow, late) = (Counter::default(), Counter::default());
            let has_failed = AtomicBool::new(false);
            program(&|item| {
                if is_cheap(item) {
                    return false;
                }
                // These outlast whatever holds the failing thread up on its way to say so.
                let is_late = has_failed.load(SeqCst) && late.bump() > 0;
                thread::sleep(Duration::from_millis(if is_late { 50 } else { 1 }));
                slow.bump() == 20 && !has_failed.swap(true, SeqCst)
            });
            assert!(late.get() <= 3 * size, "{} items began after the failure", late.get());
        }
    });
}

#[test]
fn after_an_error_in_a_collect() {
    begins_few_after_a_failure(|fails| {
        let items =
            (0..LEN).into_par_iter().map(|item| if fails(item) { Err(()) } else { Ok(item) });
        assert_eq!(items.collect::<Result<Vec<_>, _>>(), Err(()));
    });
}

#[test]
fn after_an_error_in_a_loop() {
    begins_few_after_a_failure(|fails| {
        assert_eq!(
            (0..LEN).into_par_iter().try_for_each(|item| (!fails(item)).then_some(())),
            None
        );
    });
}

#[test]
fn after_a_match() {
    begins_few_after_a_failure(|fails| assert!((0..LEN).into_par_iter().any(fails)));
}

#[test]
fn after_a_match_in_an_inner_loop() {
    begins_few_after_a_failure(|fails| {
        let part = |part| part * LEN / 4..(part + 1) * LEN / 4;
        assert!((0..4).into_par_iter().flat_map(part).find_any(|&item| fails(item)).is_some());
    });
}

#[test]
fn after_a_cancel() {
    begins_few_after_a_failure(|fails| {
        let token = CancelToken::new();
        let goes_on = |&item: &usize| fails(item).then(|| token.cancel()).is_none();
        let count = || (0..LEN).into_par_iter().filter(goes_on).cancellable().count();
        assert_eq!(token.run(count), Err(Cancelled));
    });
}

#[test]
fn after_a_cancel_among_skipped_items() {
    begins_few_after_a_failure(|fails| {
        let token = CancelToken::new();
        let items = (0..LEN + 1).into_par_iter().map(|item| fails(item).then(|| token.cancel()));
        assert_eq!(token.run(|| items.skip(LEN).cancellable().count()), Err(Cancelled));
    });
}

#[test]
fn after_a_deadline() {
    each_pool(|pool, size| {
        let deadline = Instant::now() + Duration::from_millis(60);
        let (token, late) = (CancelToken::with_deadline(deadline), Counter::default());
        let item = |item| {
            if item % (LEN / 8) >= LEN / 80 {
                _ = (Instant::now() > deadline).then(|| late.bump());
                thread::sleep(Duration::from_millis(1));
            }
        };
        let run = || pool.install(|| (0..LEN).into_par_iter().cancellable().for_each(item));
        assert_eq!(token.run(run), Err(Cancelled));
        assert!(late.get() <= 8 * size, "{} items began after the deadline", late.get());
    });
}

#[test]
fn a_search_of_a_very_long_range_looks_in_all_its_parts() {
    outermost_and_nested(|_| {
        assert!((0..u128::MAX).into_par_iter().find_any(|&n| n > 1 << 100).is_some());
        assert!((i128::MIN..=i128::MAX).into_par_iter().any(|n| n >= 0));
        let panics = |n| n == 1000 && fail("the thousandth");
        assert_eq!(panic_of(|| (0..u128::MAX).into_par_iter().any(panics)), "the thousandth");
    });
}
