//! Parallel iterators over integer ranges, half-open and inclusive.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use self::integer::Integer;
use crate::iter::plumbing::{Consumer, Feed, Halting, Items, Len, Run, Source, consume_chunks};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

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
    fn known_len(&self) -> Len {
        self.checked_len().map_or(Len::Unknown, Len::Exact)
    }

    #[inline]
    fn into_feed(self) -> impl Feed<Item = T> {
        Laps { range: self, is_covered: AtomicBool::new(false) }
    }
}

/// A range as a feed. One that is too long for one loop is run as several, in order. But a search
/// for any match would never get past the first. So there, each position stands for many items.
struct Laps<T> {
    range: Iter<T>,
    /// Whether this lap has all the items after all. `Relaxed`: the loop's end carries it.
    is_covered: AtomicBool,
}

impl<T: Integer> Feed for Laps<T> {
    type Item = T;
    type Local = ();

    #[inline]
    fn len(&self) -> usize {
        self.range.checked_len().unwrap_or(usize::MAX)
    }

    #[inline]
    unsafe fn feed<C: Consumer<T>>(
        &self,
        (): &(),
        chunks: impl Iterator<Item = Range<usize>>,
        consumer: &C,
        run: Run<'_, C::Local>,
    ) -> C::Output {
        let first = self.range.first;
        if const { size_of::<T>() > size_of::<usize>() && matches!(C::HALTING, Halting::Anywhere) }
        {
            let span = self.range.span().filter(|_| self.range.checked_len().is_none());
            if let Some(span) = span.filter(|_| !run.options.reproducible) {
                self.is_covered.store(true, Relaxed);
                let stride = span / usize::MAX as u128 + 1;
                let items = |chunk: Range<usize>| {
                    let [start, end] =
                        [chunk.start, chunk.end].map(|at| stride.checked_mul(at as u128));
                    let last = end.map_or(span, |end| span.min(end.saturating_sub(1)));
                    let offsets = start.filter(|_| !chunk.is_empty()).map(|start| start..=last);
                    offsets.into_iter().flatten().map(move |offset| first.plus_many(offset))
                };
                return consume_chunks(chunks, items, consumer, run);
            }
        }
        consume_chunks(chunks, |chunk| chunk.map(move |index| first.plus(index)), consumer, run)
    }

    #[inline]
    fn has_more(&self) -> bool {
        self.range.checked_len().is_none() && !self.is_covered.load(Relaxed)
    }

    fn advance(&mut self) {
        self.range.first = self.range.first.plus(usize::MAX);
    }
}

impl<T: Integer> IndexedParallelIterator for Iter<T> {
    #[inline]
    fn len(&self) -> usize {
        self.checked_len()
            .expect("the range has more than usize::MAX items, so it cannot be indexed")
    }

    fn into_source(self) -> impl Source<Item = T> {
        Count { first: self.first, len: self.len() }
    }
}

struct Count<T> {
    first: T,
    len: usize,
}

// SAFETY: it maps each index to one item.
unsafe impl<T: Integer> Source for Count<T> {
    type Item = T;
    type Local = ();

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
    /// One trait for all integers, so that `(0..9).into_par_iter()` infers its type as `0..9` does.
    pub trait Integer: Copy + PartialOrd + Send + Sync {
        /// The distance to `end`, which is not below `self`.
        fn distance_to(self, end: Self) -> u128;

        /// The integer `steps` further on, which exists.
        fn plus_many(self, steps: u128) -> Self;

        #[inline]
        fn plus(self, steps: usize) -> Self {
            self.plus_many(steps as u128)
        }
    }

    macro_rules! integers {
        ($($type:ty)*) => {$(
            impl Integer for $type {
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

    integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

    /// The code points that are no characters.
    const SURROGATES: std::ops::Range<u32> = 0xD800..0xE000;

    /// The number of characters before `char`.
    fn ordinal(char: char) -> u32 {
        let code = u32::from(char);
        if code < SURROGATES.start { code } else { code - SURROGATES.len() as u32 }
    }

    impl Integer for char {
        fn distance_to(self, end: Self) -> u128 {
            (ordinal(end) - ordinal(self)).into()
        }

        fn plus_many(self, steps: u128) -> Self {
            let ordinal = ordinal(self) + steps as u32;
            let gap = if ordinal < SURROGATES.start { 0 } else { SURROGATES.len() as u32 };
            Self::from_u32(ordinal + gap).expect("it is within a range of characters")
        }
    }
}
