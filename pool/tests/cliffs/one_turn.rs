//! A method that runs several loops enters the pool once. Later callers could otherwise take every
//! place between two of them, and may be waiting for its result.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, Once};
use std::thread;
use std::time::Duration;

use tussah::algo::Segments;
use tussah::iter::plumbing::{Folder, UnindexedConsumer};
use tussah::prelude::*;

use crate::support::*;

const LEN: usize = 1 << 17;

/// It gives its argument back.
type Item<'a> = &'a (dyn Fn(usize) -> usize + Sync);

fn items(item: Item<'_>) -> impl IndexedParallelIterator<Item = usize> {
    (0..LEN).into_par_iter().map(item)
}

/// Passes its consumer on, as another crate's adaptor may.
struct Foreign<I>(I);

impl<I: ParallelIterator> ParallelIterator for Foreign<I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        self.0.drive_unindexed(consumer)
    }
}

type Method = fn(Item<'_>);

const METHODS: [(&str, Method); 19] = [
    ("foreign", |item| {
        assert!(Vec::from_par_iter(Foreign(items(item))).into_iter().eq(0..LEN));
    }),
    ("foreign set", |item| {
        assert!(BTreeSet::from_par_iter(Foreign(items(item))).into_iter().eq(0..LEN));
    }),
    ("foreign leftovers", |item| {
        let owned = Arc::new(());
        Foreign(vec![Arc::clone(&owned); 2 * LEN].into_par_iter().zip(items(item))).count();
        assert_eq!(Arc::strong_count(&owned), 1);
    }),
    ("tree", |item| {
        let halve = |it: Range<usize>| {
            let middle = it.start + it.len() / 2;
            (it.start..middle, Some(middle..it.end))
        };
        drop(Vec::from_par_iter(
            tussah::iter::split(0..LEN, halve).flat_map_iter(|it| it.map(item)),
        ));
    }),
    ("filtered", |item| drop(Vec::from_par_iter(items(item).filter(|_| true)))),
    ("results", |item| drop(items(item).map(Some).collect::<Option<Vec<_>>>())),
    ("partition", |item| drop::<(Vec<_>, Vec<_>)>(items(item).partition(|at| at % 2 == 0))),
    ("set", |item| drop(BTreeSet::from_par_iter(items(item)))),
    ("map", |item| drop(BTreeMap::from_par_iter(items(item).enumerate()))),
    ("leftovers", |item| _ = vec![String::new(); 2 * LEN].into_par_iter().zip(items(item)).count()),
    ("skip", |item| _ = items(item).skip(LEN / 2).with_max_threads(2).count()),
    ("commutative", |item| {
        let pairs = vec![String::new(); 2 * LEN].into_par_iter().zip(items(item));
        pairs.fold_commutative(|| (), |(), _| (), |(), ()| ());
    }),
    ("cached keys", |item| Vec::from_iter(0..LEN).par_sort_by_cached_key(|&at| item(at))),
    ("scan", |item| drop(items(item).scan_inclusive(usize::max))),
    ("scan in place", |item| Vec::from_iter(0..LEN).par_scan_inclusive(|_, at| item(at))),
    ("bytes", |item| drop(items(item).histogram(LEN))),
    ("tables", |item| {
        drop(items(item).map(|at| (at % 9, at)).histogram_commutative(9, || 0, usize::max))
    }),
    ("segments", |item| drop(items(item).reduce_segments(Segments::equal(1), || 0, usize::max))),
    ("segments' tables", |item| {
        drop(items(item).map(|at| (0, at)).histogram_segments(
            Segments::equal(8),
            1,
            || 0,
            usize::max,
        ))
    }),
];

/// Whether `method` ends, though two callers come while it runs and keep the pool of two until then.
fn ends_before_later_callers(method: Method) -> bool {
    let ((end, has_ended), first) = (channel::<()>(), Once::new());
    let (has_ended, timeouts) = (Mutex::new(has_ended), Counter::default());
    let wait = || {
        let outcome = has_ended.lock().unwrap().recv_timeout(Duration::from_secs(20));
        (outcome == Err(RecvTimeoutError::Timeout)).then(|| timeouts.bump());
    };
    thread::scope(|callers| {
        let call_twice = || {
            (0..2).for_each(|_| _ = callers.spawn(|| tussah::global_pool().install(wait)));
            thread::sleep(Duration::from_millis(10));
        };
        let item = |at| {
            // A second thread has time to take part first.
            (at == 1).then(|| thread::sleep(Duration::from_millis(5)));
            (at == 2).then(|| first.call_once(call_twice));
            at
        };
        method(&item);
        drop(end);
    });
    first.is_completed() && timeouts.get() == 0
}

#[test]
fn later_callers_do_not_get_between_the_loops_of_one_method() {
    for caller_works in ["1", "0"] {
        let variables = [("TUSSAH_NUM_THREADS", "2"), ("TUSSAH_CALLER_WORKS", caller_works)];
        let held_up = in_child(&variables, &|| {
            let held_up = METHODS.iter().filter(|(_, method)| !ends_before_later_callers(*method));
            format!("{:?}", Vec::from_iter(held_up.map(|(name, _)| name)))
        });
        assert_eq!(held_up, "[]", "with TUSSAH_CALLER_WORKS={caller_works}");
    }
}

#[test]
fn another_crates_iterator_is_still_driven_outside_the_pool() {
    struct FromATask;
    impl ParallelIterator for FromATask {
        type Item = u8;

        fn drive_unindexed<C: UnindexedConsumer<u8>>(self, consumer: C) -> C::Result {
            let (sender, receiver) = channel();
            tussah::spawn(move || sender.send(7).unwrap());
            consumer.into_folder().consume_iter(receiver).complete()
        }
    }
    let report = in_child(&[("TUSSAH_NUM_THREADS", "1"), ("TUSSAH_CALLER_WORKS", "0")], &|| {
        format!("{:?} {:?}", Vec::from_par_iter(FromATask), BTreeSet::from_par_iter(FromATask))
    });
    assert_eq!(report, "[7] {7}");
}
