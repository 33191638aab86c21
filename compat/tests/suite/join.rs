//! `join`: stealing, panics, and what `migrated` says.

use rayon::prelude::*;

use crate::common::*;
use crate::support::*;

fn migrations() -> (bool, bool) {
    rayon::join_context(|first| first.migrated(), |second| second.migrated())
}

#[test]
fn the_second_half_is_stolen_while_the_first_blocks() {
    each_pool_with_free(2, |pool| {
        let stolen = Signal::default();
        let (caller, (first, second)) = pool.install(|| {
            (here(), rayon::join(|| (stolen.wait(), here()).1, || (stolen.raise(), here()).1))
        });
        assert_eq!(first, caller);
        assert_ne!(second, caller);
    });
}

#[test]
fn nested_joins_reach_every_worker() {
    fn fork(count: usize, leaf: &(impl Fn() + Sync)) {
        if count == 1 { leaf() } else { _ = rayon::join(leaf, || fork(count - 1, leaf)) }
    }
    each_rayon_pool(|pool, size| {
        let all = Visitors::default();
        pool.install(|| fork(size, &|| all.meet(size)));
        assert_eq!(all.count(), size);
    });
}

#[test]
fn either_half_runs_though_the_other_panics() {
    let test = |pool: &rayon::ThreadPool| {
        let ran = Counter::default();
        assert_eq!(panic_of(|| pool.join(|| fail("first"), || ran.bump())), "first");
        assert_eq!(ran.get(), 1);
        assert_eq!(panic_of(|| pool.join(|| ran.bump(), || fail("second"))), "second");
        assert_eq!(ran.get(), 2);
    };
    each_pool_with_free(1, test);
    each_rayon_pool(|pool, _| test(pool));
}

#[test]
fn the_first_halfs_panic_wins() {
    each_pool_with_free(1, |pool| {
        assert_eq!(panic_of(|| pool.join(|| fail("first"), || fail("second"))), "first");
    });
}

#[test]
fn the_first_halfs_panic_wins_though_it_comes_later() {
    each_pool_with_free(2, |pool| {
        let unwinding = Signal::default();
        let first = || {
            unwinding.wait();
            // The thief is the only worker that could take this, once it is done with its half.
            without_history(|| pool.install(|| ()));
            fail("first")
        };
        let second = || {
            let _raise = OnDrop(|| unwinding.raise());
            fail("second")
        };
        assert_eq!(panic_of(|| pool.join(first, second)), "first");
    });
}

#[test]
fn both_halves_have_migrated_from_outside_the_pool() {
    for size in SIZES {
        let variables = [("RAYON_NUM_THREADS", &*size.to_string())];
        let report =
            in_clean_child(&variables, &|| format!("{:?}", [(); 3].map(|()| migrations())));
        assert_eq!(report, format!("{:?}", [(true, true); 3]), "{size} threads");
    }
}

#[test]
fn neither_half_has_migrated_if_there_is_no_thief() {
    each_pool_with_free(1, |pool| {
        assert_eq!(pool.install(migrations), (false, false));
        assert_eq!(pool.join(migrations, migrations), ((false, false), (false, false)));
    });
}

#[test]
fn a_stolen_half_has_migrated_but_not_the_joins_within_it() {
    each_pool_with_free(2, |pool| {
        let done = Signal::default();
        let first = |context: rayon::FnContext| (done.wait(), context.migrated()).1;
        let second = |context: rayon::FnContext| {
            let _done = OnDrop(|| done.raise());
            (context.migrated(), migrations())
        };
        let seen = pool.install(|| rayon::join_context(first, second));
        assert_eq!(seen, (false, (true, (false, false))));
    });
}

#[test]
fn a_half_has_migrated_exactly_if_it_is_on_another_thread() {
    fn leaves(depth: u32) -> usize {
        let caller = here();
        let half = |context: rayon::FnContext| {
            assert_eq!(context.migrated(), here() != caller);
            if depth == 0 { 1 } else { leaves(depth - 1) }
        };
        let (first, second) = rayon::join_context(half, half);
        first + second
    }
    each_rayon_pool(|pool, _| assert_eq!(pool.install(|| leaves(10)), 2048));
}

#[test]
fn an_iterator_splits_a_stolen_half_again() {
    each_rayon_pool(|pool, size| {
        let pieces = |threads| {
            let all = Visitors::default();
            let items = (0..4096).into_par_iter();
            pool.install(|| items.fold(|| all.meet(threads), |(), _| ()).count())
        };
        if size > 1 {
            let (alone, shared) = (with_held(pool, size - 1, || pieces(1)), pieces(2));
            assert!(shared > alone, "{shared} pieces with a thief, and {alone} without");
        }
    });
}
