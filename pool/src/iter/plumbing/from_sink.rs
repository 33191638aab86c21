//! A consumer that is made of a sink, for another crate's iterator to drive.
//!
//! That iterator is safe code and may be wrong, so this checks all that the sink's `room` needs.

use std::cell::Cell;
use std::{iter, thread};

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
        let leaf = Box::new(Leaf { part, was_panicking: thread::panicking() });
        let (mut local, room) = (K::Local::default(), part.room().unwrap_or(0));
        let output = part.step(|cut| part.consume(&mut local, cut, Onto::Start(0), iter::empty()));
        SinkFolder { sink: part.sink, leaf, local, output, room, unread: 0 }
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

/// One run. A producer may give it one item at a time, as ndarray's do, and that loop vectorises
/// only if each step is the same and reads nothing that other threads write.
pub(crate) struct SinkFolder<'a, K, Local, Output> {
    sink: &'a K,
    /// Boxed, since the folder is moved at each item.
    leaf: Box<Leaf<'a, K>>,
    local: Local,
    output: Output,
    /// What is left of the part's `room`, if it has any.
    room: usize,
    /// One if the sink has left an item unread, as a `try_fold` does after its failure. A `bool`
    /// would bring padding, whose copies stall the processor at each item.
    unread: usize,
}

/// A folder's part, which cuts all parts if a panic drops it.
struct Leaf<'a, K> {
    part: Part<'a, K>,
    was_panicking: bool,
}

impl<K> Drop for Leaf<'_, K> {
    #[inline(never)]
    fn drop(&mut self) {
        if thread::panicking() && !self.was_panicking {
            self.part.cut.stop_all();
        }
    }
}

/// Counts an item off the `room` that is left, if `sink` has any.
#[inline(always)]
fn count_off<T>(sink: &impl Sink<T>, room: &mut usize) {
    if sink.room().is_some() {
        *room = room.checked_sub(1).expect("an iterator has more items than its length");
    }
}

/// One item, which stays where it is unless it is read. Unlike `&mut I`, it has a `fold` that is no
/// loop, and is inlined.
struct Offered<'a, T>(&'a mut Option<T>);

impl<T> Iterator for Offered<'_, T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.0.take()
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(1))
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, T) -> B>(self, state: B, mut step: F) -> B {
        match self.0.take() {
            Some(item) => step(state, item),
            None => state,
        }
    }
}

impl<T, K: Sink<T>> Folder<T> for SinkFolder<'_, K, K::Local, K::Output> {
    type Result = K::Output;

    #[inline]
    fn consume(mut self, item: T) -> Self {
        let (sink, part, mut item) = (self.sink, &self.leaf.part, Some(item));
        if const { !K::NATURE.halting.is_possible() } || !part.is_over() {
            count_off(sink, &mut self.room);
            let (local, onto) = (&mut self.local, Onto::Earlier(self.output));
            self.output = part.step(|cut| sink.consume(local, cut, onto, Offered(&mut item)));
        }
        self.unread = item.is_some().into();
        drop(item);
        self
    }

    #[inline]
    fn consume_iter<I: IntoIterator<Item = T>>(mut self, items: I) -> Self {
        let mut items = items.into_iter();
        if const { K::NATURE.halting.is_reverse() } {
            // The run goes on after a match, which must cut the earlier ones at once.
            return super::one_by_one(self, items);
        }
        let (sink, part, mut room) = (self.sink, &self.leaf.part, self.room);
        let (local, onto) = (&mut self.local, Onto::Earlier(self.output));
        let count = |_: &T| count_off(sink, &mut room);
        self.output = part.step(|cut| {
            if const { K::NATURE.halting.is_possible() } {
                let until_cut = iter::from_fn(|| if part.is_over() { None } else { items.next() });
                sink.consume(local, cut, onto, until_cut.inspect(count))
            } else {
                sink.consume(local, cut, onto, items.inspect(count))
            }
        });
        self.room = room;
        self
    }

    fn complete(self) -> K::Output {
        let Self { leaf, mut local, output, .. } = self;
        let part = &leaf.part;
        let output = part.step(|cut| {
            if const { K::NATURE.folds } { part.flush(&mut local, cut, output) } else { output }
        });
        // Rust leaks a value that is being returned if a local's drop panics.
        drop(local);
        output
    }

    #[inline]
    fn full(&self) -> bool {
        if const { !K::NATURE.halting.is_possible() } {
            return self.unread > 0;
        }
        let has_ended = !K::NATURE.halting.is_reverse() && self.sink.is_decisive(&self.output);
        self.unread > 0 || has_ended || self.leaf.part.is_over()
    }
}
