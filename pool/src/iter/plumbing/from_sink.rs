//! A consumer that is made of a sink, for another crate's iterator to drive.
//!
//! That iterator is safe code and may be wrong, so this checks all that the sink's `room` needs.

use std::cell::Cell;
use std::{iter, mem};

use super::{Consumer, Folder, Reducer, UnindexedConsumer, crossing};
use crate::iter::ParallelIterator;
use crate::iter::protocol::{Onto, Part, Sink};
use crate::loops::Options;

/// Has `drive` run a consumer whose items go to `sink`.
#[inline]
pub(crate) fn with_consumer<T, K: Sink<T>>(
    options: &Options,
    sink: &K,
    drive: impl FnOnce(SinkConsumer<'_, K>) -> K::Output,
) -> K::Output {
    let consume = |part: Part<'_, K>| drive(SinkConsumer { part: Cell::new(part), options });
    crossing::with_only(*options, || Part::of(sink, consume))
}

/// Items that the loop engine can run.
pub trait Driver<T> {
    /// Whether they may go to a sink that has `room`.
    fn is_counted(&self) -> bool;

    /// `options` are those of the chain's further end.
    fn drive_into<K: Sink<T>>(self, options: &Options, sink: &K) -> K::Output;
}

/// One of our own iterators.
pub(crate) struct Native<I>(pub(crate) I);

impl<I: ParallelIterator> Driver<I::Item> for Native<I> {
    fn is_counted(&self) -> bool {
        self.0.opt_len().is_some()
    }

    fn drive_into<K: Sink<I::Item>>(self, options: &Options, sink: &K) -> K::Output {
        let mut options = options.and(self.0.loop_options());
        self.0.drive_into(&mut options, sink)
    }
}

/// The method `drive_unindexed` of a type that has a `drive_into` of its own. `$foreign` is the way
/// to drive a consumer that is not ours.
macro_rules! drive_unindexed {
    (|$this:ident, $consumer:ident| $foreign:expr) => {
        fn drive_unindexed<C>(self, $consumer: C) -> C::Result
        where
            C: $crate::iter::plumbing::UnindexedConsumer<Self::Item>,
        {
            let $this = self;
            if const { C::IS_NATIVE } {
                $consumer.take_over($crate::iter::plumbing::from_sink::Native($this))
            } else {
                $foreign
            }
        }
    };
}
pub(crate) use drive_unindexed;

pub(crate) struct SinkConsumer<'a, K> {
    part: Cell<Part<'a, K>>,
    options: &'a Options,
}

impl<'a, K> SinkConsumer<'a, K> {
    fn for_part(&self, part: Part<'a, K>) -> Self {
        Self { part: Cell::new(part), options: self.options }
    }
}

impl<'a, T, K: Sink<T>> Consumer<T> for SinkConsumer<'a, K> {
    type Folder = SinkFolder<'a, K, K::Local, K::Output>;
    type Reducer = SinkReducer<'a, T, K>;
    type Result = K::Output;
    const IS_NATIVE: bool = true;

    fn split_at(self, index: usize) -> (Self, Self, Self::Reducer) {
        let (left, right) = self.part.get().split(Some(index));
        (self.for_part(left), self.for_part(right), self.to_reducer())
    }

    #[inline]
    fn into_folder(self) -> Self::Folder {
        crossing::take();
        let part = self.part.get();
        let (local, room) = (K::Local::default(), part.room().unwrap_or(0));
        SinkFolder { part, local, onto: Onto::Start(0), room, has_refused: false }
    }

    fn full(&self) -> bool {
        self.part.get().is_over()
    }

    fn chain_options(&self) -> Options {
        *self.options
    }

    fn take_over(self, driver: impl Driver<T>) -> K::Output {
        let part = self.part.get();
        assert!(part.room().is_none() || driver.is_counted(), "an iterator misreported its length");
        crossing::borrow(|_| part.run(|| driver.drive_into(self.options, &part)))
    }
}

impl<T, K: Sink<T>> UnindexedConsumer<T> for SinkConsumer<'_, K> {
    fn split_off_left(&self) -> Self {
        let (left, right) = self.part.get().split(None);
        self.part.set(right);
        self.for_part(left)
    }

    fn to_reducer(&self) -> Self::Reducer {
        SinkReducer { part: self.part.get(), item: std::marker::PhantomData }
    }
}

pub(crate) struct SinkReducer<'a, T, K> {
    part: Part<'a, K>,
    item: std::marker::PhantomData<fn(T)>,
}

impl<T, K: Sink<T>> Reducer<K::Output> for SinkReducer<'_, T, K> {
    fn reduce(self, left: K::Output, right: K::Output) -> K::Output {
        let both = self.part.combine(left, right);
        // An operator may fail on two outputs that were each fine.
        if !K::NATURE.halting.is_ordered() {
            self.part.report(&both);
        }
        both
    }
}

/// One run.
pub(crate) struct SinkFolder<'a, K, Local, Output> {
    part: Part<'a, K>,
    local: Local,
    onto: Onto<Output>,
    /// What is left of the part's `room`, if it has any.
    room: usize,
    /// Whether the sink has left an item unread, as a `try_fold` does after its failure.
    has_refused: bool,
}

impl<K, Local, Output> SinkFolder<'_, K, Local, Output> {
    /// It works in place, since a `fold`'s accumulator may be large.
    #[inline]
    fn add<T>(&mut self, mut items: impl Iterator<Item = T>)
    where
        K: Sink<T, Local = Local, Output = Output>,
    {
        let (part, local, mut room) = (self.part, &mut self.local, self.room);
        let onto = mem::replace(&mut self.onto, Onto::Start(0));
        let count = |_: &T| {
            if part.room().is_some() {
                room = room.checked_sub(1).expect("an iterator has more items than its length");
            }
        };
        let output = part.run_leaf(|cut| {
            if const { K::NATURE.halting.is_possible() } {
                let until_cut = iter::from_fn(|| if part.is_over() { None } else { items.next() });
                part.consume(local, cut, onto, until_cut.inspect(count))
            } else {
                part.consume(local, cut, onto, items.inspect(count))
            }
        });
        (self.onto, self.room) = (Onto::Earlier(output), room);
    }
}

impl<T, K: Sink<T>> Folder<T> for SinkFolder<'_, K, K::Local, K::Output> {
    type Result = K::Output;

    #[inline]
    fn consume(mut self, item: T) -> Self {
        let mut item = Some(item).into_iter();
        self.add(&mut item);
        self.has_refused = item.len() > 0;
        drop(item);
        self
    }

    #[inline]
    fn consume_iter<I: IntoIterator<Item = T>>(mut self, items: I) -> Self {
        if const { K::NATURE.halting.is_reverse() } {
            // The run goes on after a match, which must cut the earlier ones at once.
            super::one_by_one(self, items.into_iter())
        } else {
            self.add(items.into_iter());
            self
        }
    }

    fn complete(self) -> K::Output {
        let Self { part, mut local, onto, .. } = self;
        let output = part.run_leaf(|cut| {
            let output = match onto {
                Onto::Earlier(output) => output,
                start => part.consume(&mut local, cut, start, None.into_iter()),
            };
            if const { K::NATURE.folds } { part.flush(&mut local, cut, output) } else { output }
        });
        // Rust leaks a value that is being returned if a local's drop panics.
        drop(local);
        output
    }

    #[inline]
    fn full(&self) -> bool {
        let has_ended =
            matches!(&self.onto, Onto::Earlier(output) if self.part.is_decisive(output));
        has_ended && !K::NATURE.halting.is_reverse() || self.has_refused || self.part.is_over()
    }
}
