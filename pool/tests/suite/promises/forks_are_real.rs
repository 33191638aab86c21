//! The second half of a join can be stolen from the moment of the fork.

use std::sync::Barrier;

use crate::support::*;

#[test]
fn n_leaves_meet_on_n_threads() {
    fn left_deep(count: usize, leaf: &(impl Fn() + Sync)) {
        if count == 1 { leaf() } else { _ = tussah::join(|| left_deep(count - 1, leaf), leaf) }
    }
    fn right_deep(count: usize, leaf: &(impl Fn() + Sync)) {
        if count == 1 { leaf() } else { _ = tussah::join(leaf, || right_deep(count - 1, leaf)) }
    }
    each_pool(|pool, size| {
        let (barrier, leaders) = (Barrier::new(size), Counter::default());
        let leaf = || _ = barrier.wait().is_leader().then(|| leaders.bump());
        for _ in 0..30 {
            pool.install(|| join_leaves(size, &leaf));
            pool.install(|| left_deep(size, &leaf));
            pool.install(|| right_deep(size, &leaf));
        }
        assert_eq!(leaders.get(), 90);
    });
}

#[test]
fn the_forks_of_any_number_of_callers_are_stolen() {
    const CALLERS: usize = 100;
    each_builder(|builder, size| {
        for (is_limited, inside) in [(false, CALLERS), (true, 2)] {
            let pool =
                builder().num_threads(size.max(2)).limit_callers(is_limited).build().unwrap();
            let (all_inside, stolen) = (Barrier::new(inside), Counter::default());
            let call = || {
                all_inside.wait();
                let pair = Visitors::default();
                join_leaves(2, &|| pair.meet(2));
                stolen.bump();
            };
            on_callers(CALLERS, |_| pool.install(call));
            assert_eq!(stolen.get(), CALLERS);
        }
    });
}

#[test]
fn a_fork_under_a_thousand_others_is_stolen() {
    fn bury(depth: usize, pair: &Visitors) {
        match depth {
            0 => join_leaves(2, &|| pair.meet(2)),
            _ => _ = tussah::join(|| bury(depth - 1, pair), || ()),
        }
    }
    each_builder(|builder, size| {
        let pool = builder().num_threads(size.max(2)).stack_size(16 << 20).build().unwrap();
        let pair = Visitors::default();
        pool.install(|| bury(1000, &pair));
        assert_eq!(pair.count(), 2);
    });
}
