//! The parallel iterators over a slice's windows, and over its pieces between separators.

use std::fmt;
use std::ops::Range;

use super::pieces::{Stretch, Which, stretch};
#[cfg(doc)]
use super::slice::ParallelSlice;
use crate::iter::{Indexed, IndexedSource, Unindexed, UnindexedSource};

/// The iterator of [`ParallelSlice::par_windows`].
///
/// ```
/// # use tussah::prelude::*;
/// let items: tussah::slice::Windows<'_, _> = [1, 2].par_windows(2);
/// ```
pub type Windows<'data, T> = Indexed<Overlapping<'data, T>>;

#[derive(Debug)]
pub struct Overlapping<'data, T>(pub(super) &'data [T], pub(super) usize);

impl<T> Clone for Overlapping<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0, self.1)
    }
}

impl<'data, T: Sync> IndexedSource for Overlapping<'data, T> {
    type Item = &'data [T];

    fn len(&self) -> usize {
        self.0.windows(self.1).len()
    }

    #[inline]
    fn item(&self, index: usize) -> &'data [T] {
        // SAFETY: only its `Indexed` can get at this source, and asks for an index below `len`.
        unsafe { self.0.get_unchecked(index..index + self.1) }
    }
}

/// The iterator of [`ParallelSlice::par_array_windows`].
///
/// ```
/// # use tussah::prelude::*;
/// let items: tussah::slice::ArrayWindows<'_, _, 2> = [1, 2].par_array_windows();
/// ```
pub type ArrayWindows<'data, T, const N: usize> = Indexed<AsArrays<'data, T, N>>;

#[derive(Debug)]
pub struct AsArrays<'data, T, const N: usize>(pub(super) Overlapping<'data, T>);

impl<T, const N: usize> Clone for AsArrays<'_, T, N> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<'data, T: Sync, const N: usize> IndexedSource for AsArrays<'data, T, N> {
    type Item = &'data [T; N];

    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn item(&self, index: usize) -> &'data [T; N] {
        self.0.0[index..].first_chunk().expect("a window is within the slice")
    }
}

/// The iterator of [`ParallelSlice::par_split`].
///
/// ```
/// # use tussah::prelude::*;
/// let items: tussah::slice::Split<'_, _, _> = [1, 2].par_split(|&n| n == 1);
/// ```
pub type Split<'data, T, P> = Unindexed<Separated<'data, T, P>>;

pub struct Separated<'data, T, P>(pub(super) &'data [T], pub(super) P);

impl<T: fmt::Debug, P> fmt::Debug for Separated<'_, T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T, P: Clone> Clone for Separated<'_, T, P> {
    fn clone(&self) -> Self {
        Self(self.0, self.1.clone())
    }
}

impl<'data, T: Sync, P: Fn(&T) -> bool + Send + Sync> UnindexedSource for Separated<'data, T, P> {
    type Item = &'data [T];

    fn positions(&self) -> usize {
        self.0.len().checked_add(1).expect("the slice has too many pieces to count")
    }

    fn items(&self, positions: Range<usize>) -> impl Iterator<Item = &'data [T]> {
        let Self(slice, separator) = self;
        let find = |which, range: Range<usize>| {
            let (from, mut within) = (range.start, slice[range].iter());
            let at = match which {
                Which::First => within.position(separator),
                Which::Last => within.rposition(separator),
            };
            at.map(|at| from + at..from + at + 1)
        };
        let parts = |Stretch { earlier, separator }| {
            let last = &slice[earlier.end..separator.start];
            (slice[earlier].split_last().map(|(_, earlier)| earlier), Some(last))
        };
        let (earlier, last) = stretch(slice.len(), positions, find).map_or((None, None), parts);
        earlier.into_iter().flat_map(move |earlier| earlier.split(separator)).chain(last)
    }
}
