//! Parallel iterators over integer ranges, half-open and inclusive.

use std::ops::{Range, RangeInclusive};

use self::integer::Integer;
use crate::iter::plumbing::{self, Consumer, Source};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use crate::loops::Options;

/// The parallel iterator over `a..b` or `a..=b`, for every integer type.
///
/// A range may have more than `usize::MAX` items, unless `len`, `zip` or `enumerate` is used.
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
    /// One less than the length, which may itself be 2^128. `None` if the range is empty.
    span: Option<u128>,
}

impl<T: Integer> IntoParallelIterator for Range<T> {
    type Iter = Iter<T>;
    type Item = T;

    #[inline]
    fn into_par_iter(self) -> Iter<T> {
        let span = (!self.is_empty()).then(|| self.start.distance_to(self.end) - 1);
        Iter { first: self.start, span }
    }
}

impl<T: Integer> IntoParallelIterator for RangeInclusive<T> {
    type Iter = Iter<T>;
    type Item = T;

    #[inline]
    fn into_par_iter(self) -> Iter<T> {
        let span = (!self.is_empty()).then(|| self.start().distance_to(*self.end()));
        Iter { first: *self.start(), span }
    }
}

impl<T: Integer> ParallelIterator for Iter<T> {
    type Item = T;

    #[inline]
    fn opt_len(&self) -> Option<usize> {
        self.span.map_or(Some(0), |span| usize::try_from(span).ok()?.checked_add(1))
    }

    /// A range that is too long for one loop is run as several, in order.
    #[inline]
    fn drive<C: Consumer<T>>(mut self, options: Options, consumer: &C) -> C::Output {
        let mut earlier = None;
        loop {
            let len = self.opt_len().unwrap_or(usize::MAX);
            let mut output = plumbing::drive(Count { first: self.first, len }, options, consumer);
            if let Some(earlier) = earlier {
                output = consumer.combine(earlier, output);
            }
            self.span = self.span.and_then(|span| span.checked_sub(len as u128));
            if self.span.is_none() {
                return output;
            }
            self.first = self.first.plus(len);
            earlier = Some(output);
        }
    }
}

impl<T: Integer> IndexedParallelIterator for Iter<T> {
    #[inline]
    fn len(&self) -> usize {
        self.opt_len().expect("the range has more than usize::MAX items, so it cannot be indexed")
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
    unsafe fn items(
        &self,
        (): &(),
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator {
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
        fn plus(self, steps: usize) -> Self;
    }

    macro_rules! integers {
        ($($type:ty)*) => {$(
            impl Integer for $type {
                #[inline]
                fn distance_to(self, end: Self) -> u128 {
                    end.abs_diff(self) as u128
                }

                #[inline]
                fn plus(self, steps: usize) -> Self {
                    // `steps` may not fit a signed type, but the sum does, so wrapping is exact.
                    self.wrapping_add(steps as Self)
                }
            }
        )*};
    }

    integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
}
