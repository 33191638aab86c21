//! Stopping at the next item after a panic, rather than at the next chunk.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::before::drive_staged;
use super::pipe::{Stage, Staged};
use crate::iter::plumbing::from_sink::drive_unindexed;
use crate::iter::plumbing::from_source::with_source;
use crate::iter::protocol::{IsCut, Items, Origin, Sink, Source, SourceCallback};
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The iterator of [`ParallelIterator::panic_fuse`].
///
/// ```
/// # use tussah::prelude::*;
/// let fused: tussah::iter::PanicFuse<_> = (0..3).into_par_iter().panic_fuse();
/// assert_eq!(fused.len(), 3);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct PanicFuse<I>(pub(crate) I);

impl<I: ParallelIterator> ParallelIterator for PanicFuse<I> {
    type Item = I::Item;

    fn opt_len(&self) -> Option<usize> {
        self.0.opt_len()
    }

    fn loop_len(&self) -> Option<usize> {
        self.0.loop_len()
    }

    fn loop_options(&self) -> Options {
        self.0.loop_options()
    }

    fn drive_into<K: Sink<I::Item>>(self, options: &mut Options, sink: &K) -> K::Output {
        self.0.drive_into(options, &Staged { stage: &Fuse::default(), sink })
    }

    drive_unindexed!(|this, consumer| drive_staged(this.0, Fuse::default(), consumer));
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for PanicFuse<I> {
    fn len(&self) -> usize {
        self.0.len()
    }

    with_source!(|this, callback| this.0.with_source(Fusing(callback)));
}

/// Gives a callback a source that is `Fused`.
struct Fusing<CB>(CB);

impl<T, CB: SourceCallback<T>> SourceCallback<T> for Fusing<CB> {
    type Output = CB::Output;

    fn call<S: Source<Item = T>>(self, source: S) -> CB::Output {
        self.0.call(Fused(source))
    }
}

/// A source, or its origin, whose loop gets a `Fuse` though indexed adaptors follow.
struct Fused<S>(S);

// SAFETY: it has the items of the inner source.
unsafe impl<S: Source> Source for Fused<S> {
    type Item = S::Item;
    type Local = S::Local;
    type Origin = Fused<S::Origin>;
    const HAS_EFFECTS: bool = S::HAS_EFFECTS;
    const SKIPS: bool = S::SKIPS;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn pass_over_skipped(&self, options: &Options, is_cut: IsCut<'_>) {
        self.0.pass_over_skipped(options, is_cut);
    }

    #[inline]
    unsafe fn items(&self, local: &S::Local, range: Range<usize>) -> impl Items<Item = S::Item> {
        // SAFETY: passed on to the caller.
        unsafe { self.0.items(local, range) }
    }
}

impl<O: Origin> Origin for Fused<O> {
    type With<Other: Origin> = Fused<O::With<Other>>;
    const IS_FOREIGN: bool = O::IS_FOREIGN;

    fn drive<S: Source, K: Sink<S::Item>>(source: S, options: &mut Options, sink: &K) -> K::Output {
        O::drive(source, options, &Staged { stage: &Fuse::default(), sink })
    }
}

/// Halts once a panic has unwound a run. `Relaxed`: seeing it late costs an item.
#[derive(Default)]
struct Fuse(AtomicBool);

impl<T> Stage<T> for Fuse {
    type Out = T;
    type Local = ();
    const HALTS: bool = true;

    fn apply(&self, (): &mut (), items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        /// A thread may be unwinding already, if the loop is in a destructor.
        struct Blow<'a>(&'a AtomicBool, bool);

        impl Drop for Blow<'_> {
            fn drop(&mut self) {
                if !self.1 && std::thread::panicking() {
                    self.0.store(true, Relaxed);
                }
            }
        }

        let blow = Blow(&self.0, std::thread::panicking());
        items.inspect(move |_| _ = &blow)
    }

    fn has_halted(&self) -> bool {
        self.0.load(Relaxed)
    }
}
