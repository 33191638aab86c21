//! The promises about threads, through the adaptors that could break them.

use std::cell::Cell;
use std::collections::HashSet;
use std::ptr::NonNull;
use std::rc::Rc;

use tussah::Schedule;
use tussah::iter::{Indexed, IndexedSource};
use tussah::prelude::*;

use crate::cases::each_case;
use crate::support::{Census, Counter, Visitors, each_pool, each_schedule, panic_of};

#[test]
fn state_is_made_once_a_thread_after_chain_and_a_bridge() {
    fn inits(items: impl ParallelIterator) -> usize {
        let made = Counter::default();
        items.for_each_init(|| Rc::new(made.bump()), |_, _| std::thread::yield_now());
        made.get()
    }
    each_schedule(|schedule, size| {
        let upto = |end: u32| (0..end).into_par_iter().with_schedule(schedule);
        assert!(inits(upto(99).filter(|n| n % 2 == 0).chain(upto(99)).chain(upto(99))) <= size);
        assert!(inits((0..300).par_bridge().with_schedule(schedule)) <= size);
    });
}

#[test]
fn after_flat_map_there_is_at_most_one_state_for_each_thread_at_a_time() {
    each_schedule(|schedule, size| {
        let (upto, census) =
            (|end| (0..end).into_par_iter().with_schedule(schedule), Census::default());
        let items = upto(20).flat_map(|_| upto(5).flat_map(upto));
        items.for_each_init(|| Rc::new(census.make()), |_, _| std::thread::yield_now());
        // The later items are slow, so the first thread has to wait for them, and helps.
        let pairs = upto(1).flat_map(|_| upto(2)).flat_map(|at| upto(1 + 20 * at));
        let pause = || std::thread::sleep(std::time::Duration::from_micros(300));
        pairs.for_each_init(|| Rc::new(census.make()), |_, _| pause());
        assert!(census.peak() <= size, "{}", census.peak());
    });
}

#[test]
fn with_max_threads_holds_for_inner_iterators() {
    each_schedule(|schedule, _| {
        let visitors = Visitors::default();
        let inner = |_| (0..50).into_par_iter().with_schedule(schedule);
        let all =
            (0..20).into_par_iter().flat_map(inner).with_schedule(schedule).with_max_threads(2);
        all.for_each(|_| visitors.note());
        assert!(visitors.count() <= 2);
    });
}

#[test]
fn two_threads_can_meet_in_an_inner_iterator_a_chain_and_a_bridge() {
    fn meet(items: impl ParallelIterator, count: usize) {
        let visitors = Visitors::default();
        items.for_each(|_| visitors.meet(count));
    }
    each_pool(|pool, size| {
        pool.install(|| {
            let pair = |_| (0..2).into_par_iter().with_schedule(Schedule::Static);
            meet(Some(()).into_par_iter().flat_map(pair), size.min(2));
            meet(Some(0).into_par_iter().chain([1]).with_schedule(Schedule::Static), size.min(2));
            // A bridge that has been tiny may be long the next time.
            for len in [0; 20].into_iter().chain([2]) {
                meet((0..len).par_bridge(), size.min(2));
            }
        });
    });
}

#[test]
fn reproducible_floats_have_one_result() {
    let results = std::sync::Mutex::new(HashSet::new());
    each_case(|case, _, _| {
        let terms =
            || case.on((0..5003).into_par_iter()).map(|n| (n as f32).sin() * 1e4 / (n + 1) as f32);
        let segments = tussah::algo::Segments::ragged(&[0, 7, 4900, 5003]);
        let mut all = vec![
            terms().reproducible().sum(),
            terms().reproducible().filter(|term| *term > 0.0).reduce(|| 0.0, |a, b| a + b),
            terms().zip(terms().reproducible()).fold(|| 0.0, |sum, (a, b)| sum + a * b).sum(),
            terms().take(3).flat_map(|_| terms()).reproducible().sum(),
            terms().reproducible().fold_commutative(|| 0.0, |a, b| a + b, |a, b| a + b),
        ];
        all.extend(terms().reproducible().scan_inclusive(|a, b| a + b));
        all.extend(terms().reproducible().reduce_segments(segments, || 0.0, |a, b| a + b));
        all.extend(terms().reproducible().map(|term| (0, term)).histogram_commutative(
            1,
            || 0.0,
            |a, b| a + b,
        ));
        results.lock().unwrap().insert(Vec::from_iter(all.into_iter().map(f32::to_bits)));
    });
    assert_eq!(results.into_inner().unwrap().len(), 1);
}

#[test]
fn reproducible_keeps_the_order_at_any_length() {
    each_case(|case, values, _| {
        let texts = || case.on(values.par_iter()).map(u64::to_string).reproducible();
        let expected = Vec::from_iter(values.iter().map(u64::to_string));
        assert_eq!(texts().reduce(String::new, |a, b| a + &b), expected.concat());
        assert_eq!(texts().collect::<Vec<_>>(), expected);
    });
}

/// A source as another crate would write it, which relies on each index coming once.
struct Column<'a> {
    cells: NonNull<[Cell<u64>]>,
    width: usize,
    _borrow: std::marker::PhantomData<&'a mut u64>,
}

// SAFETY: it stands for a `&mut [Cell<u64>]`.
unsafe impl Send for Column<'_> {}
// SAFETY: each cell goes to one thread.
unsafe impl Sync for Column<'_> {}

impl<'a> IndexedSource for Column<'a> {
    type Item = &'a mut Cell<u64>;

    fn len(&self) -> usize {
        self.cells.len() / self.width
    }

    fn item(&self, index: usize) -> &'a mut Cell<u64> {
        assert!(index < self.len());
        // SAFETY: it is within the cells, and only an `Indexed` has this source.
        unsafe { self.cells.cast().add(index * self.width).as_mut() }
    }
}

#[test]
fn a_source_of_ones_own_is_asked_for_each_index_once() {
    each_case(|case, values, _| {
        let mut cells = vec![Cell::new(0); 3 * values.len()];
        let column =
            Column { cells: cells.as_mut_slice().into(), width: 3, _borrow: Default::default() };
        case.on(Indexed::new(column))
            .rev()
            .zip(&values)
            .for_each(|(cell, value)| *cell.get_mut() += value);
        assert!(cells.iter().step_by(3).rev().map(Cell::get).eq(values));
    });
}

#[test]
fn bad_arguments_name_their_cause() {
    let some = || (0..3).into_par_iter();
    assert_eq!(
        panic_of(|| some().zip_eq(0..4)),
        "zip_eq: iterators must have the same length, not 3 and 4"
    );
    assert_eq!(panic_of(|| some().step_by(0)), "step_by: step must not be zero");
    assert_eq!(panic_of(|| some().chunks(0)), "chunk_size must not be zero");
    assert_eq!(panic_of(|| [1].par_chunks_exact(0)), "chunk_size must not be zero");
    assert_eq!(panic_of(|| [1].par_windows(0)), "window_size must not be zero");
    let too_long = "the chain has more than usize::MAX items, so it cannot be indexed";
    assert_eq!(panic_of(|| (0..usize::MAX).into_par_iter().chain(0..1).rev().count()), too_long);
}

#[test]
fn a_last_line_keeps_a_bare_carriage_return_as_in_std() {
    assert_eq!("a\r\nb\r".par_lines().collect::<Vec<_>>(), ["a", "b\r"]);
}
