//! Putting an element between each two items.

use std::ops::Range;
use std::sync::Mutex;

use super::select::{Select, Selection};
use super::transforms::{Prototype, Seed};
use crate::iter::plumbing::from_source::with_source;
use crate::iter::plumbing::{Consumer, Folder, Reducer, UnindexedConsumer};
use crate::iter::protocol::{Items, Source};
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

/// Only a reducer knows whether both sides of a seam have items. So this is written as another
/// crate's adaptor would be.
impl<I: ParallelIterator<Item: Clone>> ParallelIterator for Intersperse<I> {
    type Item = I::Item;

    fn loop_options(&self) -> Options {
        self.base.loop_options()
    }

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        self.base.drive_unindexed(Spaced { element: self.element, next: consumer }).0
    }
}

impl<I: IndexedParallelIterator<Item: Clone>> IndexedParallelIterator for Intersperse<I> {
    fn len(&self) -> usize {
        spaced_len(self.base.len())
    }

    with_source!(|this, callback| {
        Select::new(this.base, Between(Prototype(Mutex::new(this.element)))).with_source(callback)
    });
}

fn spaced_len(base: usize) -> usize {
    let len = base.checked_add(base.saturating_sub(1));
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
        let element = self.0.make();
        range.map(move |at| match at % 2 {
            // SAFETY: the half is within the source, and `range` yields each index once.
            0 => unsafe { source.item(local, at / 2) },
            _ => element.clone(),
        })
    }
}

/// A consumer, and as a reducer that of the element on a seam. A result says whether it has items.
struct Spaced<T, C> {
    element: T,
    next: C,
}

impl<T: Clone + Send, C: UnindexedConsumer<T>> Consumer<T> for Spaced<T, C> {
    type Folder = SpacedFolder<T, C::Folder>;
    type Reducer = Self;
    type Result = (C::Result, bool);

    fn split_at(self, _: usize) -> (Self, Self, Self) {
        let (left, seam) = (self.split_off_left(), self.split_off_left());
        (left, self, seam)
    }

    fn into_folder(self) -> Self::Folder {
        SpacedFolder { element: self.element, next: self.next.into_folder(), has_items: false }
    }

    fn full(&self) -> bool {
        self.next.full()
    }
}

impl<T: Clone + Send, C: UnindexedConsumer<T>> UnindexedConsumer<T> for Spaced<T, C> {
    fn split_off_left(&self) -> Self {
        Self { element: self.element.clone(), next: self.next.split_off_left() }
    }

    fn to_reducer(&self) -> Self {
        self.split_off_left()
    }
}

impl<T, C: UnindexedConsumer<T>> Reducer<(C::Result, bool)> for Spaced<T, C> {
    fn reduce(self, mut left: (C::Result, bool), right: (C::Result, bool)) -> (C::Result, bool) {
        let (with_seam, with_right) = (self.next.to_reducer(), self.next.to_reducer());
        if left.1 && right.1 && !self.next.full() {
            let seam = self.next.into_folder().consume(self.element).complete();
            left.0 = with_seam.reduce(left.0, seam);
        }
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
