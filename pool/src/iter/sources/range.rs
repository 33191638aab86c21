//! Parallel iterators over integer ranges, half-open and inclusive.

use std::ops::{Range, RangeInclusive};

use self::integer::Integer;
use crate::iter::plumbing::from_sink::{drive_unindexed, with_consumer};
use crate::iter::plumbing::from_source::with_source;
use crate::iter::plumbing::{Folder, UnindexedProducer, bridge, bridge_endless};
use crate::iter::protocol::{
    AsFeed, Cut, FeedCallback, Feeding, Halting, Items, Own, Sink, Source, drive, in_order,
};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The parallel iterator over `a..b` or `a..=b`, for every integer type and `char`.
///
/// A range may have more than `usize::MAX` items, unless its indices are used.
///
/// ```
/// use tussah::prelude::*;
///
/// let bytes: tussah::range::Iter<u8> = (250..=255).into_par_iter();
/// assert_eq!(bytes.len(), 6);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Iter<T> {
    first: T,
    /// `None` if the range is empty.
    last: Option<T>,
}

impl<T: Integer> IntoParallelIterator for Range<T> {
    type Iter = Iter<T>;
    type Item = T;

    #[inline]
    fn into_par_iter(self) -> Iter<T> {
        let last = || self.start.plus_many(self.start.distance_to(self.end) - 1);
        Iter { first: self.start, last: (!self.is_empty()).then(last) }
    }
}

impl<T: Integer> IntoParallelIterator for RangeInclusive<T> {
    type Iter = Iter<T>;
    type Item = T;

    #[inline]
    fn into_par_iter(self) -> Iter<T> {
        Iter { first: *self.start(), last: (!self.is_empty()).then_some(*self.end()) }
    }
}

impl<T: Integer> Iter<T> {
    /// One less than the length, which may itself be 2^128.
    #[inline]
    fn span(&self) -> Option<u128> {
        self.last.map(|last| self.first.distance_to(last))
    }

    #[inline]
    fn checked_len(&self) -> Option<usize> {
        self.span().map_or(Some(0), |span| usize::try_from(span).ok()?.checked_add(1))
    }
}

impl<T: Integer> ParallelIterator for Iter<T> {
    type Item = T;

    #[inline]
    fn opt_len(&self) -> Option<usize> {
        self.checked_len()
    }

    #[inline]
    fn drive_into<K: Sink<T>>(self, options: &mut Options, sink: &K) -> K::Output {
        match self.checked_len() {
            Some(len) => drive(&Feeding(Count { first: self.first, len }), options, sink),
            None => T::drive_long(self, options, sink),
        }
    }

    fn feed_len(&self) -> Option<usize> {
        self.checked_len()
    }

    #[inline]
    fn with_feed<CB: FeedCallback<Self::Item>>(self, callback: CB) -> CB::Output {
        self.with_source(AsFeed(callback))
    }

    drive_unindexed!(|this, consumer| match this.checked_len() {
        Some(_) => bridge(this, consumer),
        None => bridge_endless(Long(this), consumer),
    });
}

impl<T: Integer> Iter<T> {
    /// A search for any match would never get past the first of many laps, and a sum that fails would
    /// go on to the next. So those are trees.
    fn drive_wide<K: Sink<T>>(self, options: &mut Options, sink: &K) -> K::Output {
        if const { matches!(K::NATURE.halting, Halting::Anywhere) || K::NATURE.may_stop() } {
            with_consumer(options, sink, |consumer| bridge_endless(Long(self), consumer))
        } else {
            self.drive_in_laps(options, sink)
        }
    }

    /// Runs a range that has more items than a loop can have positions, as one loop after another.
    #[cold]
    #[inline(never)]
    fn drive_in_laps<K: Sink<T>>(self, options: &mut Options, sink: &K) -> K::Output {
        // One less than the number of items that are left, and the offset of the first.
        let (mut span, mut offset) = (self.span().expect("it is long"), 0);
        let (is_reverse, mut total) = (K::NATURE.halting.is_reverse(), None);
        loop {
            let last = span.min(usize::MAX as u128 - 1);
            let first = self.first.plus_many(if is_reverse { span - last } else { offset });
            let mut output =
                drive(&Feeding(Count { first, len: last as usize + 1 }), options, sink);
            if let Some(before) = total {
                output = in_order(sink, before, output);
            }
            let is_cut = sink.has_halted() || sink.outer_cut().is_some_and(Cut::is_cut);
            if last == span || is_cut || sink.is_decisive(&output) {
                return output;
            }
            (span, offset, total) = (span - last - 1, offset + last + 1, Some(output));
        }
    }
}

/// A range that is not empty, and is split by its values.
struct Long<T>(Iter<T>);

impl<T: Integer> UnindexedProducer for Long<T> {
    type Item = T;

    fn split(self) -> (Self, Option<Self>) {
        let Some(span @ 1..) = self.0.span() else { return (self, None) };
        let middle = self.0.first.plus_many(span / 2);
        let right = Iter { first: middle.plus(1), ..self.0 };
        (Self(Iter { last: Some(middle), ..self.0 }), Some(Self(right)))
    }

    fn fold_with<F: Folder<T>>(self, folder: F) -> F {
        let offsets = 0..=self.0.span().expect("it is not empty");
        folder.consume_iter(offsets.map(|offset| self.0.first.plus_many(offset)))
    }
}

impl<T: Integer> IndexedParallelIterator for Iter<T> {
    #[inline]
    fn len(&self) -> usize {
        self.checked_len()
            .expect("the range has more than usize::MAX items, so it cannot be indexed")
    }

    with_source!(|this| Count { first: this.first, len: this.len() });
}

struct Count<T> {
    first: T,
    len: usize,
}

// SAFETY: it maps each index to one item.
unsafe impl<T: Integer> Source for Count<T> {
    type Item = T;
    type Local = ();
    type Origin = Own;

    fn len(&self) -> usize {
        self.len
    }

    #[inline]
    unsafe fn items(&self, (): &(), range: Range<usize>) -> impl Items<Item = T> {
        let first = self.first;
        range.map(move |index| first.plus(index))
    }
}

mod integer {
    use super::{Iter, Options, Sink};

    /// One trait for all integers, so that `(0..9).into_par_iter()` infers its type as `0..9` does.
    pub trait Integer: Copy + PartialOrd + Send + Sync {
        /// The distance to `end`, which is not below `self`.
        fn distance_to(self, end: Self) -> u128;

        /// The integer `steps` further on, which exists.
        fn plus_many(self, steps: u128) -> Self;

        /// Runs a range that has more items than a loop can have positions.
        fn drive_long<K: Sink<Self>>(_: Iter<Self>, _: &mut Options, _: &K) -> K::Output {
            unreachable!("a loop can hold them all")
        }

        #[inline]
        fn plus(self, steps: usize) -> Self {
            self.plus_many(steps as u128)
        }
    }

    macro_rules! integers {
        ($($type:ty $(: $long:ident)?),*) => {$(
            impl Integer for $type {
                $(fn drive_long<K: Sink<Self>>(all: Iter<Self>, options: &mut Options, sink: &K) -> K::Output {
                    all.$long(options, sink)
                })?

                #[inline]
                fn distance_to(self, end: Self) -> u128 {
                    end.abs_diff(self) as u128
                }

                #[inline]
                fn plus_many(self, steps: u128) -> Self {
                    // `steps` may not fit a signed type, but the sum does, so wrapping is exact.
                    self.wrapping_add(steps as Self)
                }
            }
        )*};
    }

    integers!(u8, i8, u16, i16, usize: drive_in_laps, isize: drive_in_laps);
    integers!(u128: drive_wide, i128: drive_wide);
    #[cfg(target_pointer_width = "64")]
    integers!(u32, i32, u64: drive_in_laps, i64: drive_in_laps);
    #[cfg(not(target_pointer_width = "64"))]
    integers!(u32: drive_in_laps, i32: drive_in_laps, u64: drive_wide, i64: drive_wide);

    /// The code points that are no characters.
    const SURROGATES: std::ops::Range<u32> = 0xD800..0xE000;

    /// The number of characters before `char`.
    #[inline]
    fn ordinal(char: char) -> u32 {
        let code = u32::from(char);
        if code < SURROGATES.start { code } else { code - SURROGATES.len() as u32 }
    }

    impl Integer for char {
        #[inline]
        fn distance_to(self, end: Self) -> u128 {
            (ordinal(end) - ordinal(self)).into()
        }

        #[inline]
        fn plus_many(self, steps: u128) -> Self {
            let ordinal = ordinal(self) + steps as u32;
            let gap = if ordinal < SURROGATES.start { 0 } else { SURROGATES.len() as u32 };
            // It is within a range of characters. A panic here would keep a loop from vectorising.
            Self::from_u32(ordinal + gap).unwrap_or_default()
        }
    }
}
