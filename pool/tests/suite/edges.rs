//! The ends of ranges, of types and of the stack.

use std::hint::black_box;
use std::thread;
use std::time::Duration;

use tussah::prelude::*;
use tussah::{Schedule, parallel_for};

use crate::support::*;

#[test]
fn ranges_of_every_type_match_std_at_their_extremes() {
    macro_rules! check {
        ($schedule:ident: $($type:ty)*) => {$({
            let (min, max) = (<$type>::MIN, <$type>::MAX);
            let bounds = [(5, 5), (9, 2), (max, min), (7, 8), (max - 99, max), (max, max), (min, min + 99)];
            for (start, end) in bounds {
                let open: Vec<_> = (start..end).into_par_iter().with_schedule($schedule).collect();
                assert_eq!(open, Vec::from_iter(start..end));
                let shut: Vec<_> = (start..=end).into_par_iter().with_schedule($schedule).collect();
                assert_eq!(shut, Vec::from_iter(start..=end));
            }
        })*};
    }
    each_schedule(|schedule, _| {
        check!(schedule: u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
        let whole: Vec<_> = (i8::MIN..=i8::MAX).into_par_iter().with_schedule(schedule).collect();
        assert_eq!(whole, Vec::from_iter(i8::MIN..=i8::MAX));
    });
}

#[test]
fn an_exhausted_inclusive_range_is_empty() {
    let mut range = 3..=3;
    range.next();
    assert_eq!(range.into_par_iter().len(), 0);
}

/// The optimiser sums each chunk in closed form, so no time goes on single items.
#[test]
#[cfg(target_pointer_width = "64")]
#[cfg_attr(debug_assertions, ignore = "2^32 items need the optimiser: run with --release")]
fn a_range_longer_than_two_to_the_32_is_covered_once() {
    const LEN: u64 = (1 << 33) + 12_345;
    each_schedule(|schedule, _| {
        let items = (0..LEN).into_par_iter().with_schedule(schedule);
        let add = |a: (u64, u64), b: (u64, u64)| (a.0 + b.0, a.1.wrapping_add(b.1));
        let expected = (u128::from(LEN) * u128::from(LEN - 1) / 2) as u64;
        assert_eq!(items.map(|item| (1, item)).reduce(|| (0, 0), add), (LEN, expected));
    });
}

#[test]
fn the_longest_ranges_start_and_can_be_stopped() {
    each_schedule(|schedule, _| {
        let stop = |first: bool| _ = first.then(|| fail("stop"));
        assert_eq!(panic_of(|| parallel_for(0..usize::MAX, schedule, |n| stop(n == 0))), "stop");
        assert_eq!(panic_of(|| parallel_for(0..=u128::MAX, schedule, |n| stop(n == 0))), "stop");
        let signed = i64::MIN..=i64::MAX;
        assert_eq!(panic_of(|| parallel_for(signed, schedule, |n| stop(n == i64::MIN))), "stop");
    });
    assert!(panic_of(|| (0..=u64::MAX).into_par_iter().len()).contains("more than usize::MAX"));
}

#[test]
fn zero_sized_items_are_all_visited() {
    static DROPS: std::sync::LazyLock<Counter> = std::sync::LazyLock::new(Counter::default);
    struct Nothing;
    impl Drop for Nothing {
        fn drop(&mut self) {
            DROPS.bump();
        }
    }
    each_schedule(|schedule, _| {
        let before = DROPS.get();
        let mut all: Vec<_> =
            (0..999).into_par_iter().with_schedule(schedule).map(|_| Nothing).collect();
        assert_eq!(all.par_iter_mut().with_schedule(schedule).map(|_| 1).sum::<usize>(), 999);
        assert_eq!(
            all.par_chunks_mut(10).with_schedule(schedule).map(|c| c.len()).sum::<usize>(),
            999
        );
        all.into_par_iter().with_schedule(schedule).zip(0..500).for_each(drop);
        assert_eq!(DROPS.get() - before, 999);

        let longest = [(); usize::MAX];
        let halves = longest.par_chunks(usize::MAX / 2).with_schedule(schedule).map(<[()]>::len);
        assert_eq!(halves.collect::<Vec<_>>(), [usize::MAX / 2, usize::MAX / 2, 1]);
    });
}

#[test]
fn joins_nest_ten_thousand_deep() {
    fn depth(left: usize, goes_first: bool) -> usize {
        let deeper = || depth(left - 1, goes_first) + 1;
        match (left, goes_first) {
            (0, _) => 0,
            (_, true) => tussah::join(deeper, || ()).0,
            (_, false) => tussah::join(thread::yield_now, deeper).1,
        }
    }
    each_builder(|builder, _| {
        let pool = builder().stack_size(128 << 20).build().unwrap();
        assert_eq!(pool.install(|| [true, false].map(|side| depth(10_000, side))), [10_000; 2]);
    });
}

/// The caller sleeps on the first join of the chain, and the last has work for all three threads.
#[test]
fn a_waiter_is_woken_through_a_long_chain_of_steals() {
    fn chain(left: usize, last: &(dyn Fn() + Sync)) {
        let is_stolen = Signal::default();
        let rest = || (is_stolen.raise(), if left == 0 { last() } else { chain(left - 1, last) });
        tussah::join(|| is_stolen.wait(), rest);
    }
    for steals in [10, 64, 130, 200] {
        watched(&format!("{steals} steals"), || {
            let pool = warm(tussah::ThreadPoolBuilder::new().num_threads(3));
            let (is_deep, all) = (Signal::default(), Visitors::default());
            let last = || {
                is_deep.raise();
                thread::sleep(Duration::from_millis(20));
                join_leaves(3, &|| all.meet(3));
            };
            pool.join(|| is_deep.wait(), || chain(steals, &last));
        });
    }
}

#[test]
fn chained_spawns_do_not_grow_the_stack() {
    fn chain<'scope>(scope: &tussah::Scope<'scope>, ran: &'scope Counter) {
        if ran.bump() < 100_000 {
            scope.spawn(|scope| chain(scope, ran));
        }
    }
    each_pool(|pool, _| {
        let ran = Counter::default();
        pool.scope(|scope| chain(scope, &ran));
        assert_eq!(ran.get(), 100_000);
    });
}

#[test]
fn a_task_may_capture_an_over_aligned_value() {
    #[repr(align(32))]
    struct Aligned(u8);
    let (value, mut seen) = (Aligned(7), (0, 1));
    tussah::scope(|scope| {
        scope.spawn(|_| {
            let value = black_box(value);
            seen = (value.0, (&raw const value).addr() % 32);
        });
    });
    assert_eq!(seen, (7, 0));
}

#[test]
fn calls_work_in_a_thread_locals_destructor() {
    thread_local!(static LAST: std::cell::Cell<Option<Box<dyn Send>>> = const { std::cell::Cell::new(None) });
    let (sender, totals) = std::sync::mpsc::channel();
    thread::spawn(move || {
        LAST.set(Some(Box::new(OnDrop(move || {
            let total = || (1..=100).into_par_iter().with_schedule(Schedule::Static).sum::<i32>();
            tussah::scope(|scope| {
                scope.spawn(|_| sender.send(tussah::join(total, total)).unwrap())
            });
        }))));
    });
    assert_eq!(watched("in a destructor", || totals.recv()), Ok((5050, 5050)));
}

#[test]
fn bad_arguments_are_named() {
    assert_eq!(panic_of(|| [1].par_chunks(0).len()), "chunk_size must not be zero");
    assert_eq!(panic_of(|| [1].par_chunks_mut(0).len()), "chunk_size must not be zero");
    assert!(
        panic_of(|| (0..1).into_par_iter().with_max_threads(0)).contains("with_max_threads(0)")
    );
    assert_eq!((1..=4).into_par_iter().with_min_len(0).with_max_len(0).sum::<i32>(), 10);
}
