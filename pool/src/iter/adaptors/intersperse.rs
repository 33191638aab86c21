//! Putting an element between each two items.

use std::cell::Cell;
use std::iter;
use std::ops::Range;

use super::interleave::Woven;
use super::seed::{Prototype, Seed};
use super::select::{Select, Selection};
use crate::iter::plumbing::from_sink::drive_unindexed;
use crate::iter::plumbing::from_source::with_source;
use crate::iter::plumbing::{Consumer, Folder, Reducer, UnindexedConsumer};
use crate::iter::protocol::{Cut, Items, Nature, Onto, Sink, Source};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The iterator of [`ParallelIterator::intersperse`].
///
/// ```
/// # use tussah::prelude::*;
/// let spaced: tussah::iter::Intersperse<_> = (1..4).into_par_iter().intersperse(0);
/// assert_eq!(spaced.len(), 5);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Intersperse<I: ParallelIterator<Item: Clone>> {
    pub(crate) base: I,
    pub(crate) element: I::Item,
}

impl<I: ParallelIterator<Item: Clone>> ParallelIterator for Intersperse<I> {
    type Item = I::Item;

    fn opt_len(&self) -> Option<usize> {
        self.base.opt_len().and_then(checked_spaced_len)
    }

    fn loop_len(&self) -> Option<usize> {
        self.base.loop_len()
    }

    fn loop_options(&self) -> Options {
        self.base.loop_options()
    }

    fn drive_into<K: Sink<I::Item>>(self, options: &mut Options, sink: &K) -> K::Output {
        // Another crate's `opt_len` may give another answer each time.
        let is_counted = sink.room().is_some() || self.opt_len().is_some();
        let spacing = Spacing { element: Prototype::new(self.element), is_counted, sink };
        let (output, _) = self.base.drive_into(options, &spacing);
        // Rust leaks a value that is being returned if a local's drop panics.
        drop(spacing);
        output
    }

    drive_unindexed!(|this, consumer| {
        let place = Cell::new(this.opt_len().map_or(Place::Unknown, |_| Place::First));
        this.base.drive_unindexed(Spaced { element: this.element, next: consumer, place }).0
    });
}

impl<I: IndexedParallelIterator<Item: Clone>> IndexedParallelIterator for Intersperse<I> {
    fn len(&self) -> usize {
        spaced_len(self.base.len())
    }

    with_source!(|this, callback| {
        Select::new(this.base, Between(Prototype::new(this.element))).with_source(callback)
    });
}

fn checked_spaced_len(base: usize) -> Option<usize> {
    base.checked_add(base.saturating_sub(1))
}

fn spaced_len(base: usize) -> usize {
    let len = checked_spaced_len(base);
    len.expect("the iterator has more than usize::MAX items, so it cannot be indexed")
}

struct Between<T>(Prototype<T>);

// SAFETY: it maps each index to one item, and takes the source's at half of each even one.
unsafe impl<T: Clone + Send> Selection<T> for Between<T> {
    type Out = T;

    fn len(&self, base: usize) -> usize {
        spaced_len(base)
    }

    unsafe fn items<S: Source<Item = T>>(
        &self,
        source: &S,
        local: &S::Local,
        range: Range<usize>,
    ) -> impl Items<Item = T> {
        let halves = range.start.div_ceil(2)..range.end.div_ceil(2);
        let spaces = range.len() - halves.len();
        let mut make = self.0.maker(spaces);
        let second = (0..spaces).map(move |_| make());
        // SAFETY: halving stays within the source and never decreases.
        let first = unsafe { source.items(local, halves) };
        Woven { range, is_first: |at| at % 2 == 0, first, second }
    }
}

/// An output says whether it has items. Only `combine` knows that of both sides of a seam, unless
/// the items are counted, as they are if the sink has `room`. A run then starts at its first item's
/// index, so it begins with the element if that is not zero. Items `a..b` fill the places
/// `spaced_len(a)..spaced_len(b)`.
struct Spacing<'a, T, K> {
    element: Prototype<T>,
    is_counted: bool,
    sink: &'a K,
}

impl<T: Clone + Send, K: Sink<T>> Sink<T> for Spacing<'_, T, K> {
    /// With a clone to clone from, which needs no lock.
    type Local = (K::Local, Option<T>);
    type Output = (K::Output, bool);
    const NATURE: Nature = Nature { appends: false, ..K::NATURE };

    fn consume(
        &self,
        (local, element): &mut Self::Local,
        cut: &Cut<'_>,
        onto: Onto<Self::Output>,
        items: impl Iterator<Item = T>,
    ) -> Self::Output {
        let (onto, mut has_items) = match onto {
            Onto::Start(start) if self.is_counted => (Onto::Start(spaced_len(start)), start > 0),
            Onto::Start(start) => (Onto::Start(start), false),
            Onto::Earlier((output, has_items)) => (Onto::Earlier(output), has_items),
        };
        let mut space = || element.get_or_insert_with(|| self.element.make()).clone();
        let spaced = items.flat_map(|item| {
            std::mem::replace(&mut has_items, true).then(&mut space).into_iter().chain([item])
        });
        (self.sink.consume(local, cut, onto, spaced), has_items)
    }

    fn flush(&self, local: &mut Self::Local, cut: &Cut<'_>, output: Self::Output) -> Self::Output {
        (self.sink.flush(&mut local.0, cut, output.0), output.1)
    }

    fn combine(
        &self,
        (mut left, before): Self::Output,
        (right, after): Self::Output,
    ) -> Self::Output {
        if before && after && !self.is_counted && !self.sink.has_halted() {
            let (local, from) = (&mut K::Local::default(), &usize::MAX.into());
            let cut = &Cut { rank: 0, from, outer: self.sink.outer_cut() };
            let seam =
                self.sink.consume(local, cut, Onto::Start(1), iter::once(self.element.make()));
            left = self.sink.combine(left, self.sink.flush(local, cut, seam));
        }
        (self.sink.combine(left, right), before || after)
    }

    fn is_decisive(&self, output: &Self::Output) -> bool {
        self.sink.is_decisive(&output.0)
    }

    fn has_halted(&self) -> bool {
        self.sink.has_halted()
    }

    fn outer_cut(&self) -> Option<&Cut<'_>> {
        self.sink.outer_cut()
    }

    fn room(&self) -> Option<usize> {
        self.sink.room().map(|room| room.div_ceil(2))
    }
}

/// Another crate's consumer. A result says whether it has items.
struct Spaced<T, C> {
    element: T,
    next: C,
    place: Cell<Place>,
}

/// Where a consumer's items are among all. It is known if their number is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Unknown,
    First,
    /// The element comes before its first item too.
    Later,
}

/// Joins two results.
enum Seam<T, C: Consumer<T>> {
    /// This takes the element between them, if both have items.
    Open(Spaced<T, C>),
    /// The right one has that already.
    Closed(C::Reducer),
}

impl<T: Clone + Send, C: UnindexedConsumer<T>> Consumer<T> for Spaced<T, C> {
    type Folder = SpacedFolder<T, C::Folder>;
    type Reducer = Seam<T, C>;
    type Result = (C::Result, bool);

    fn split_at(self, index: usize) -> (Self, Self, Seam<T, C>) {
        let (spaced_index, right_place) = match (self.place.get(), index) {
            (Place::Unknown, _) => {
                let (left, seam) = (self.split_off_left(), self.to_reducer());
                return (left, self, seam);
            }
            (place, 0) => (0, place),
            (Place::First, _) => (spaced_len(index), Place::Later),
            (Place::Later, _) => (spaced_len(index) + 1, Place::Later),
        };
        let Self { element, next, place } = self;
        let (left, right, reducer) = next.split_at(spaced_index);
        let left = Self { element: element.clone(), next: left, place };
        (left, Self { element, next: right, place: right_place.into() }, Seam::Closed(reducer))
    }

    fn into_folder(self) -> Self::Folder {
        let Self { element, next, place } = self;
        SpacedFolder { element, next: next.into_folder(), has_items: place.get() == Place::Later }
    }

    fn full(&self) -> bool {
        self.next.full()
    }
}

impl<T: Clone, C: UnindexedConsumer<T>> Spaced<T, C> {
    fn split_off(&self, place: Place) -> Self {
        Self {
            element: self.element.clone(),
            next: self.next.split_off_left(),
            place: place.into(),
        }
    }
}

impl<T: Clone + Send, C: UnindexedConsumer<T>> UnindexedConsumer<T> for Spaced<T, C> {
    fn split_off_left(&self) -> Self {
        self.split_off(self.place.replace(Place::Unknown))
    }

    fn to_reducer(&self) -> Seam<T, C> {
        Seam::Open(self.split_off(Place::Unknown))
    }
}

impl<T, C: UnindexedConsumer<T>> Reducer<(C::Result, bool)> for Seam<T, C> {
    fn reduce(self, mut left: (C::Result, bool), right: (C::Result, bool)) -> (C::Result, bool) {
        let with_right = match self {
            Self::Closed(reducer) => reducer,
            Self::Open(Spaced { element, next, .. }) => {
                // A reducer may itself be split off, so each is made in its place in the order.
                let (with_seam, seam) = (next.to_reducer(), next.split_off_left());
                let with_right = next.to_reducer();
                if left.1 && right.1 && !seam.full() {
                    let seam = seam.into_folder().consume(element).complete();
                    left.0 = with_seam.reduce(left.0, seam);
                }
                with_right
            }
        };
        (with_right.reduce(left.0, right.0), left.1 || right.1)
    }
}

struct SpacedFolder<T, F> {
    element: T,
    next: F,
    has_items: bool,
}

impl<T: Clone, F: Folder<T>> Folder<T> for SpacedFolder<T, F> {
    type Result = (F::Result, bool);

    fn consume(self, item: T) -> Self {
        let Self { element, mut next, has_items } = self;
        if has_items {
            next = next.consume(element.clone());
        }
        Self { element, next: if next.full() { next } else { next.consume(item) }, has_items: true }
    }

    fn complete(self) -> Self::Result {
        drop(self.element);
        (self.next.complete(), self.has_items)
    }

    fn full(&self) -> bool {
        self.next.full()
    }
}
