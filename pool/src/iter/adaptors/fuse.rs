//! Stopping at the next item after a panic, rather than at the next chunk.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::before::drive_staged;
use super::pipe::{Stage, Staged};
use crate::iter::plumbing::from_sink::drive_unindexed;
use crate::iter::plumbing::from_source::with_source;
use crate::iter::protocol::Sink;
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

    with_source!(|this, callback| this.0.with_source(callback));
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
