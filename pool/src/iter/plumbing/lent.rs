//! A producer that is made of a source.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{Folder, Producer, ProducerCallback, crossing};
use crate::iter::protocol::{Foreign, Items, Source, SourceCallback};
use crate::loops::Options;

/// Gives `callback` the items of `source`, whose iterator has `options`.
pub(super) fn lend<S: Source, CB: ProducerCallback<S::Item>>(
    source: S,
    options: &Options,
    callback: CB,
) -> CB::Output {
    if const { S::SKIPS } {
        crossing::borrow(|_| source.pass_over_skipped(options, &|| false));
    }
    let (range, bounds) = (0..source.len(), (options.min_len, options.max_len));
    let lent = Lent { source: ManuallyDrop::new(source), bounds, readers: AtomicUsize::new(0) };
    // A closure gives the type of the source's iterators a name.
    // SAFETY: only `into_iter` calls it, with its producer's range and a local of its own.
    let read = |source, local, range| unsafe { S::items(source, local, range) };
    let result = callback.callback(SourceProducer { lent: &lent, range, read });
    // Rust leaks a value that is being returned if a local's drop panics.
    drop(lent);
    result
}

struct Lent<S> {
    source: ManuallyDrop<S>,
    bounds: (usize, usize),
    /// The iterators that are alive. If safe code forgets one, the source cannot tell which items
    /// it has given away, so it is leaked too. `Relaxed`: the end of the borrow orders it.
    readers: AtomicUsize,
}

impl<S> Drop for Lent<S> {
    fn drop(&mut self) {
        if *self.readers.get_mut() == 0 {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.source) };
        }
    }
}

/// The only one to have these indices of the source.
struct SourceProducer<'a, S, F> {
    lent: &'a Lent<S>,
    range: Range<usize>,
    read: F,
}

impl<'a, S: Source, F, I> Producer for SourceProducer<'a, S, F>
where
    F: Fn(&'a S, &'a S::Local, Range<usize>) -> I + Copy + Send,
    I: Items<Item = S::Item>,
{
    type Item = S::Item;
    type IntoIter = SourceIter<'a, S::Local, I>;

    fn into_iter(self) -> Self::IntoIter {
        crossing::take();
        let local = Box::into_raw(Box::default());
        self.lent.readers.fetch_add(1, Relaxed);
        let reader = Reader { local, readers: &self.lent.readers };
        // SAFETY: the reader keeps the box until the items are gone, and nothing else refers to it.
        let items = (self.read)(&self.lent.source, unsafe { &*local }, self.range);
        SourceIter { items: Unchecked(MaybeUninit::new(items)), _reader: reader }
    }

    fn min_len(&self) -> usize {
        self.lent.bounds.0
    }

    fn max_len(&self) -> usize {
        self.lent.bounds.1
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let (Range { start, end }, len) = (self.range.clone(), self.range.len());
        assert!(index <= len, "a producer of {len} items cannot be split at {index}");
        if const { S::IS_FOREIGN } {
            // It cuts the producers within the source, so that a leaf has one piece of each.
            let (local, seam) = (S::Local::default(), start + index);
            // SAFETY: an empty range overlaps none, and the local is this call's.
            drop(unsafe { self.lent.source.items(&local, seam..seam) });
        }
        (Self { range: start..start + index, ..self }, Self { range: start + index..end, ..self })
    }

    fn fold_with<D: Folder<S::Item>>(self, folder: D) -> D {
        crossing::take();
        let local = S::Local::default();
        // SAFETY: the range is this producer's, and the local is this call's.
        let folder = folder.consume_iter(unsafe { self.lent.source.items(&local, self.range) });
        drop(local);
        folder
    }

    #[inline]
    fn with_source<CB: SourceCallback<S::Item>>(self, len: usize, callback: CB) -> CB::Output {
        self.lent.readers.fetch_add(1, Relaxed);
        let (start, len) = (self.range.start, len.min(self.range.len()));
        callback.call(Returned { lent: self.lent, start, len })
    }
}

/// Some of a lent source's items as a source again, as when another crate's iterator only wraps one
/// of ours. It counts as a reader, so that to leak it leaks the lent source too.
struct Returned<'a, S> {
    lent: &'a Lent<S>,
    start: usize,
    len: usize,
}

impl<S> Drop for Returned<'_, S> {
    fn drop(&mut self) {
        self.lent.readers.fetch_sub(1, Relaxed);
    }
}

// SAFETY: it yields the lent source's items, and its length is fixed.
unsafe impl<S: Source> Source for Returned<'_, S> {
    type Item = S::Item;
    type Local = S::Local;
    type Origin = Foreign;
    const HAS_EFFECTS: bool = S::HAS_EFFECTS;

    fn len(&self) -> usize {
        self.len
    }

    #[inline]
    unsafe fn items(&self, local: &S::Local, range: Range<usize>) -> impl Items<Item = S::Item> {
        // SAFETY: the shifted range is within the producer's, which nothing else has. The lent
        // source outlives this one, and so the local.
        unsafe { self.lent.source.items(local, self.start + range.start..self.start + range.end) }
    }
}

/// Some items, and then the local that they borrow.
struct SourceIter<'a, Local, I> {
    items: Unchecked<I>,
    _reader: Reader<'a, Local>,
}

/// Always holds a value. A function that takes it may free what that value borrows, which it must
/// not do to a plain argument.
struct Unchecked<I>(MaybeUninit<I>);

impl<I> Unchecked<I> {
    #[inline]
    fn get(&mut self) -> &mut I {
        // SAFETY: it holds a value.
        unsafe { self.0.assume_init_mut() }
    }
}

impl<I> Drop for Unchecked<I> {
    fn drop(&mut self) {
        // SAFETY: it holds a value, which is not used again.
        unsafe { self.0.assume_init_drop() };
    }
}

struct Reader<'a, Local> {
    local: *mut Local,
    readers: &'a AtomicUsize,
}

impl<Local> Drop for Reader<'_, Local> {
    fn drop(&mut self) {
        // The source is borrowed until this returns, and so outlives the local.
        self.readers.fetch_sub(1, Relaxed);
        // SAFETY: it came from `into_raw`, and the items that borrowed it are gone.
        drop(unsafe { Box::from_raw(self.local) });
    }
}

impl<Local, I: Items> Iterator for SourceIter<'_, Local, I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.items.get().next()
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<I::Item> {
        self.items.get().nth(skipped)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        // SAFETY: it holds a value.
        unsafe { self.items.0.assume_init_ref() }.size_hint()
    }
}

impl<Local, I: Items> DoubleEndedIterator for SourceIter<'_, Local, I> {
    #[inline]
    fn next_back(&mut self) -> Option<I::Item> {
        self.items.get().next_back()
    }

    #[inline]
    fn nth_back(&mut self, skipped: usize) -> Option<I::Item> {
        self.items.get().nth_back(skipped)
    }
}

impl<Local, I: Items> ExactSizeIterator for SourceIter<'_, Local, I> {}
