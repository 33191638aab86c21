//! Adaptors that pick or regroup items by their indices.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::iter::plumbing::crossing;
use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::protocol::{IsCut, Items, Source, SourceCallback};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::{self, Options};

/// Which of a source's items a [`Select`] yields.
///
/// # Safety
///
/// `len` must depend on `base` alone. `items` must yield one item for each index, and ask for
/// ranges within the source that are disjoint if its own are.
pub unsafe trait Selection<T>: Send + Sync {
    type Out;

    /// Whether it runs code of the user's.
    const HAS_EFFECTS: bool = false;

    /// Whether it has a `pass_over`.
    const SKIPS: bool = false;

    fn len(&self, base: usize) -> usize;

    /// # Safety
    ///
    /// As for `Source::items`, with the same `source` each time.
    unsafe fn items<S: Source<Item = T>>(
        &self,
        source: &S,
        local: &S::Local,
        range: Range<usize>,
    ) -> impl Items<Item = Self::Out>;

    /// As `Source::pass_over_skipped`.
    ///
    /// # Safety
    ///
    /// As for `items`.
    #[inline]
    unsafe fn pass_over<S: Source<Item = T>>(&self, _: &S, _: &Options, _: IsCut<'_>) {}

    /// The base's items in one of its own, by which bounds on chunks are scaled.
    fn scale(&self) -> usize {
        1
    }
}

#[derive(Clone)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Select<I, X> {
    base: I,
    selection: X,
}

impl<I: fmt::Debug, X> fmt::Debug for Select<I, X> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Select").field("base", &self.base).finish_non_exhaustive()
    }
}

impl<I, X> Select<I, X> {
    pub(crate) fn new(base: I, selection: X) -> Self {
        Self { base, selection }
    }
}

impl<I: IndexedParallelIterator, X: Selection<I::Item, Out: Send>> ParallelIterator
    for Select<I, X>
{
    type Item = X::Out;

    driven_by_source!();

    fn loop_len(&self) -> Option<usize> {
        self.feed_len().filter(|_| !X::SKIPS)
    }

    fn loop_options(&self) -> Options {
        self.base.loop_options().for_groups_of(self.selection.scale())
    }
}

impl<I: IndexedParallelIterator, X: Selection<I::Item, Out: Send>> IndexedParallelIterator
    for Select<I, X>
{
    fn len(&self) -> usize {
        self.selection.len(self.base.len())
    }

    with_source!(|this, callback| this.base.with_source(Selecting(this.selection, callback)));
}

struct Selecting<X, CB>(X, CB);

impl<T, X: Selection<T>, CB: SourceCallback<X::Out>> SourceCallback<T> for Selecting<X, CB> {
    type Output = CB::Output;

    #[inline]
    fn call<S: Source<Item = T>>(self, base: S) -> CB::Output {
        let Self(selection, callback) = self;
        if const { S::IS_FOREIGN } {
            let options = crossing::take().for_groups_of(selection.scale());
            crossing::with_only(options, || callback.call(Select { base, selection }))
        } else {
            callback.call(Select { base, selection })
        }
    }
}

// SAFETY: by the contract of `Selection`.
unsafe impl<S: Source, X: Selection<S::Item>> Source for Select<S, X> {
    type Item = X::Out;
    type Local = S::Local;
    type Origin = S::Origin;
    const HAS_EFFECTS: bool = S::HAS_EFFECTS || X::HAS_EFFECTS;
    const SKIPS: bool = S::SKIPS || X::SKIPS && S::HAS_EFFECTS;

    fn len(&self) -> usize {
        self.selection.len(self.base.len())
    }

    #[inline]
    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.base.pass_over_skipped(options, is_cut);
        // SAFETY: it is the source that `items` gets.
        unsafe { self.selection.pass_over(&self.base, options, is_cut) };
    }

    #[inline]
    unsafe fn items(&self, local: &S::Local, range: Range<usize>) -> impl Items<Item = X::Out> {
        // SAFETY: passed on to the caller.
        unsafe { self.selection.items(&self.base, local, range) }
    }
}

alias! {
    Rev<I> = Select<I, Reversed>,
    IndexedParallelIterator::rev,
    "(0..3).into_par_iter().rev()", 3
}

#[derive(Clone, Debug)]
pub struct Reversed;

// SAFETY: it mirrors each range.
unsafe impl<T> Selection<T> for Reversed {
    type Out = T;

    fn len(&self, base: usize) -> usize {
        base
    }

    #[inline]
    unsafe fn items<S: Source<Item = T>>(
        &self,
        source: &S,
        local: &S::Local,
        range: Range<usize>,
    ) -> impl Items<Item = T> {
        // SAFETY: the mirror of a range within the source is within it.
        unsafe { source.items(local, source.len() - range.end..source.len() - range.start) }.rev()
    }
}

alias! {
    Take<I> = Select<I, First>,
    IndexedParallelIterator::take,
    "(0..9).into_par_iter().take(3)", 3
}

#[derive(Clone, Debug)]
pub struct First(pub(crate) usize);

// SAFETY: it keeps each range as it is.
unsafe impl<T> Selection<T> for First {
    type Out = T;

    fn len(&self, base: usize) -> usize {
        base.min(self.0)
    }

    #[inline]
    unsafe fn items<S: Source<Item = T>>(
        &self,
        source: &S,
        local: &S::Local,
        range: Range<usize>,
    ) -> impl Items<Item = T> {
        // SAFETY: the source is no shorter.
        unsafe { source.items(local, range) }
    }
}

alias! {
    Skip<I> = Select<I, After>,
    IndexedParallelIterator::skip,
    "(0..9).into_par_iter().skip(6)", 3
}

#[derive(Debug)]
pub struct After {
    count: usize,
    /// Whether a thread has taken the skipped items. `Relaxed`: it hands over no data.
    taken: AtomicBool,
}

impl After {
    pub(crate) fn new(count: usize) -> Self {
        Self { count, taken: AtomicBool::new(false) }
    }
}

impl Clone for After {
    fn clone(&self) -> Self {
        Self::new(self.count)
    }
}

// SAFETY: it shifts each range past the skipped items, and takes those once at most.
unsafe impl<T> Selection<T> for After {
    type Out = T;
    const SKIPS: bool = true;

    fn len(&self, base: usize) -> usize {
        base.saturating_sub(self.count)
    }

    #[inline]
    unsafe fn items<S: Source<Item = T>>(
        &self,
        source: &S,
        local: &S::Local,
        range: Range<usize>,
    ) -> impl Items<Item = T> {
        let skipped = self.count.min(source.len());
        // SAFETY: the source is longer by `skipped`.
        unsafe { source.items(local, skipped + range.start..skipped + range.end) }
    }

    /// As in std and rayon, the closures before a `skip` see the items that it skips.
    #[inline]
    unsafe fn pass_over<S: Source<Item = T>>(
        &self,
        source: &S,
        options: &Options,
        is_cut: IsCut<'_>,
    ) {
        let skipped = self.count.min(source.len());
        if S::HAS_EFFECTS && skipped > 0 && !self.taken.swap(true, Relaxed) {
            loops::run(skipped, &options.for_inner_loop(), &|chunks: &mut loops::Chunks<'_>| {
                let local = S::Local::default();
                while let Some(chunk) = (!is_cut()).then(|| chunks.next_of_any_run()).flatten() {
                    // SAFETY: these are within the source, the flag gives them to one loop, and
                    // that hands each out once. The local is this call's.
                    let mut items = unsafe { source.items(&local, chunk) };
                    if options.may_halt {
                        while !is_cut() && items.next().is_some() {}
                    } else {
                        // The compiler can leave this out if the closures are pure.
                        items.for_each(drop);
                    }
                }
            });
        }
    }
}
