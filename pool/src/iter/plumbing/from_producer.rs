//! A source that is made of another crate's producer.
//!
//! It keeps the pieces that nobody has taken, and cuts each range out of one. A split may cost as
//! much as the piece is long, so a short range is reached by halving. An empty range asks only for a
//! cut at that index, so that a later range which ends there is in one piece.

use std::collections::{BTreeMap, VecDeque};
use std::iter;
use std::ops::Range;

use tussah_sync::Lock;

use super::bridge::producer_bounds;
use super::from_sink::Driver;
use super::{Producer, ProducerCallback, crossing};
use crate::iter::protocol::{Feeding, Foreign, Items, Sink, Source, SourceCallback, drive};
use crate::loops::Options;

/// Gives a callback the `len` items of a producer as a source.
pub(crate) struct ToSource<CB> {
    pub(crate) len: usize,
    pub(crate) callback: CB,
}

impl<T, CB: SourceCallback<T>> ProducerCallback<T> for ToSource<CB> {
    type Output = CB::Output;

    fn callback<P: Producer<Item = T>>(self, producer: P) -> CB::Output {
        crossing::with(producer_bounds(&producer), || producer.with_source(self.len, self.callback))
    }
}

/// A producer on its way to the loop engine.
pub(super) struct Produced<P> {
    pub(super) len: usize,
    pub(super) producer: P,
    pub(super) options: Options,
}

impl<P: Producer> Driver<P::Item> for Produced<P> {
    fn is_counted(&self) -> bool {
        true
    }

    fn drive_into<K: Sink<P::Item>>(self, options: &Options, sink: &K) -> K::Output {
        let feed = Feeding(ProducerSource::new(self.len, self.producer));
        let output = drive(&feed, &mut options.and(self.options), sink);
        // Rust leaks a value that is being returned if a local's drop panics.
        drop(feed);
        output
    }
}

pub(super) struct ProducerSource<P> {
    len: usize,
    pieces: Lock<Pieces<P>>,
}

/// By its start, each piece's end and producer.
type Pieces<P> = BTreeMap<usize, (usize, P)>;

impl<P: Producer> ProducerSource<P> {
    pub(super) fn new(len: usize, producer: P) -> Self {
        Self { len, pieces: Lock::new([(0, (len, producer))].into()) }
    }

    /// The producer of `wanted`, or of its start if that is in several pieces. Those indices leave
    /// the range, which must not be empty or have been taken.
    fn take(&self, wanted: &mut Range<usize>) -> P {
        let mut pieces = self.pieces.lock();
        cut(&mut pieces, wanted.start, wanted);
        cut(&mut pieces, wanted.end, wanted);
        let piece = pieces.remove(&wanted.start);
        let (end, producer) =
            piece.expect("a producer panicked while it was split, and lost its items");
        wanted.start = end;
        producer
    }
}

/// Has no piece reach across `index`, with no new seam inside `whole`.
fn cut<P: Producer>(pieces: &mut Pieces<P>, index: usize, whole: &Range<usize>) {
    while let Some((&start, &(end, _))) = pieces.range(..index).next_back() {
        if end <= index {
            break;
        }
        let (_, producer) = pieces.remove(&start).expect("it has just been seen");
        let is_lopsided = (index - start).min(end - index) < (end - start) / 4;
        let middle = start + (end - start) / 2;
        let seam = if is_lopsided && !whole.contains(&middle) { middle } else { index };
        let (left, right) = producer.split_at(seam - start);
        pieces.extend([(start, (seam, left)), (seam, (end, right))]);
    }
}

// SAFETY: `AtMost` counts the items.
unsafe impl<P: Producer> Source for ProducerSource<P> {
    type Item = P::Item;
    type Local = ();
    type Origin = Foreign;
    const HAS_EFFECTS: bool = true;

    fn len(&self) -> usize {
        self.len
    }

    #[inline]
    unsafe fn items(&self, (): &(), range: Range<usize>) -> impl Items<Item = P::Item> {
        let (left, mut range) = (range.len(), range);
        if left == 0 {
            cut(&mut self.pieces.lock(), range.start, &range);
        }
        let mut parts =
            iter::from_fn(|| (!range.is_empty()).then(|| self.take(&mut range).into_iter()));
        let (front, further) = (parts.next(), Box::new(VecDeque::from_iter(parts)));
        AtMost { front, is_one: further.is_empty(), further, left }
    }
}

/// The items of some producers in turn, but no more than are `left`, whatever those say.
struct AtMost<I> {
    front: Option<I>,
    /// Whether there never were `further` ones. It does not change, so the compiler makes a loop for
    /// that case alone, which it can vectorise.
    is_one: bool,
    /// Boxed, so that no call gets a pointer to the other fields, and they can stay in registers.
    #[expect(clippy::box_collection)]
    further: Box<VecDeque<I>>,
    left: usize,
}

#[cold]
fn next_part<I>(further: &mut VecDeque<I>) -> Option<I> {
    further.pop_front()
}

impl<I: Items> Iterator for AtMost<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.left = self.left.checked_sub(1)?;
        if self.is_one {
            return self.front.as_mut()?.next();
        }
        loop {
            match self.front.as_mut()?.next() {
                None => self.front = next_part(&mut self.further),
                item => return item,
            }
        }
    }

    #[inline]
    fn nth(&mut self, mut skipped: usize) -> Option<I::Item> {
        self.left = std::mem::take(&mut self.left).checked_sub(skipped)?.checked_sub(1)?;
        loop {
            let front = self.front.as_mut()?;
            let len = front.len();
            match front.nth(skipped) {
                None if !self.is_one => {
                    (self.front, skipped) =
                        (next_part(&mut self.further), skipped.checked_sub(len)?)
                }
                item => return item,
            }
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }

    #[inline]
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, state: B, step: F) -> B {
        self.front.into_iter().chain(*self.further).flatten().take(self.left).fold(state, step)
    }
}

impl<I: Items> DoubleEndedIterator for AtMost<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I::Item> {
        self.left = self.left.checked_sub(1)?;
        while let Some(back) = (!self.is_one).then(|| self.further.back_mut()).flatten() {
            match back.next_back() {
                None => _ = self.further.pop_back(),
                item => return item,
            }
        }
        self.front.as_mut()?.next_back()
    }

    fn nth_back(&mut self, mut skipped: usize) -> Option<I::Item> {
        self.left = std::mem::take(&mut self.left).checked_sub(skipped)?.checked_sub(1)?;
        while let Some(back) = self.further.back_mut() {
            let len = back.len();
            match back.nth_back(skipped) {
                None => (_, skipped) = (self.further.pop_back(), skipped.checked_sub(len)?),
                item => return item,
            }
        }
        self.front.as_mut()?.nth_back(skipped)
    }
}

impl<I: Items> ExactSizeIterator for AtMost<I> {}
