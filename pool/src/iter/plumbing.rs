//! The two traits that every parallel iterator is made of, and the loop that joins them.
//!
//! A [`Source`] turns a range of indices into a std iterator. A [`Consumer`] turns the std iterator
//! over one contiguous run into a result, and combines neighbouring results. Both leave the work on
//! items to std's adaptors, so it vectorises as a sequential loop does.
//!
//! An adaptor wraps the consumer on its way down to the source. That serves adaptors that change
//! the number of items too. One that needs indices, such as `zip`, asks its base for a source
//! instead. State that belongs to one thread is a `Local`, which need not be `Send`.
//!
//! The traits are `pub` in a private module: they appear in the hidden methods of the public ones,
//! and so seal them.

use std::ops::Range;

use super::ParallelIterator;
use super::runs::Runs;
use crate::loops::{self, Chunks, Options};

/// Items that can be taken by index, from many threads at once.
///
/// # Safety
///
/// `items` must yield exactly one item for each index of its range, and `len` must not change.
pub unsafe trait Source: Sync {
    type Item;
    type Local: Default;

    fn len(&self) -> usize;

    /// The items at `range`.
    ///
    /// # Safety
    ///
    /// `range` must lie within `0..len`, and overlap no other range that this source is asked for.
    /// `local` must be used with this source only, by one iterator at a time, and be dropped before
    /// the source is moved or dropped.
    unsafe fn items(
        &self,
        local: &Self::Local,
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = Self::Item> + ExactSizeIterator;
}

/// What becomes of a loop's items.
pub trait Consumer<T>: Sync {
    type Local: Default;
    type Output: Send;

    /// The output, if it is always the same. The loop then keeps and combines nothing.
    const CONSTANT: Option<Self::Output> = None;

    /// Consumes one contiguous run. If the iterator has an `opt_len`, `items` are those from index
    /// `start` on, and no other run has any of them.
    fn consume(
        &self,
        local: &Self::Local,
        start: usize,
        items: impl Iterator<Item = T>,
    ) -> Self::Output;

    /// Combines the outputs of two adjacent runs.
    fn combine(&self, left: Self::Output, right: Self::Output) -> Self::Output;
}

/// Runs `iter` into `consumer`, as a loop that the user's calling line started.
#[inline]
#[track_caller]
pub(super) fn run<I: ParallelIterator, C: Consumer<I::Item>>(iter: I, consumer: C) -> C::Output {
    let options = iter.options().and(Options::at_caller());
    drive_owned(iter, options, consumer)
}

/// Drives `iter` into `consumer`, and then drops that.
///
/// The drop comes before the return, because Rust leaks a value that is being returned if a local's
/// drop panics. The same goes for the source in `drive`.
#[inline]
pub(super) fn drive_owned<I: ParallelIterator, C: Consumer<I::Item>>(
    iter: I,
    options: Options,
    consumer: C,
) -> C::Output {
    let output = iter.drive(options, &consumer);
    drop(consumer);
    output
}

/// Feeds all of `source` to `consumer`, on the loop engine.
#[inline]
pub(super) fn drive<S: Source, C: Consumer<S::Item>>(
    source: S,
    mut options: Options,
    consumer: &C,
) -> C::Output {
    let keeps_outputs = C::CONSTANT.is_none();
    options.keeps_runs |= keeps_outputs;
    let len = source.len();
    let outputs = Runs::new(len);
    loops::run(len, &options, &|chunks: &mut Chunks<'_>| {
        let locals = (S::Local::default(), C::Local::default());
        while let Some(start) = chunks.start_run() {
            // SAFETY: the engine hands out each index of `0..len` once. The local is this call's,
            // and `RunItems` drops one chunk's iterator before it asks for the next.
            let items_of = |chunk| unsafe { source.items(&locals.0, chunk) };
            let items = RunItems { chunks: &mut *chunks, items_of, current: None };
            let output = consumer.consume(&locals.1, start, items);
            if keeps_outputs {
                outputs.add(chunks.run(), output, &|left, right| consumer.combine(left, right));
            }
        }
    });
    drop(source);
    C::CONSTANT.or_else(|| outputs.into_whole()).expect("a loop that returns has covered its range")
}

/// The items of one run, chunk after chunk.
struct RunItems<'a, 'chunks, F, I> {
    chunks: &'a mut Chunks<'chunks>,
    items_of: F,
    current: Option<I>,
}

impl<F: Fn(Range<usize>) -> I, I: Iterator> Iterator for RunItems<'_, '_, F, I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        loop {
            if let Some(item) = self.current.as_mut().and_then(I::next) {
                return Some(item);
            }
            self.current = None;
            self.current = Some((self.items_of)(self.chunks.next()?));
        }
    }

    #[inline]
    fn fold<B, G: FnMut(B, I::Item) -> B>(mut self, mut state: B, mut step: G) -> B {
        loop {
            let items = match self.current.take() {
                Some(items) => items,
                None => match self.chunks.next() {
                    Some(chunk) => (self.items_of)(chunk),
                    None => return state,
                },
            };
            state = items.fold(state, &mut step);
        }
    }
}

/// The methods of `ParallelIterator` for a type that is driven through its `into_source`.
macro_rules! driven_by_source {
    () => {
        #[inline]
        fn opt_len(&self) -> Option<usize> {
            Some($crate::iter::IndexedParallelIterator::len(self))
        }

        #[inline]
        fn drive<C>(self, options: $crate::loops::Options, consumer: &C) -> C::Output
        where
            C: $crate::iter::plumbing::Consumer<Self::Item>,
        {
            let source = $crate::iter::IndexedParallelIterator::into_source(self);
            $crate::iter::plumbing::drive(source, options, consumer)
        }
    };
}
pub(super) use driven_by_source;
