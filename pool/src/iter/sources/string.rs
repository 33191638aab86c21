//! The parallel iterator that removes characters from a `String`.

use std::ops::{Range, RangeBounds};

use super::drain::{ParallelDrainRange, within};
use super::str::ParallelString;
use crate::iter::ParallelIterator;
use crate::iter::plumbing::UnindexedConsumer;

/// The iterator of [`par_drain`](ParallelDrainRange::par_drain) on a string.
///
/// ```
/// # use tussah::prelude::*;
/// let mut text = String::from("wild silk");
/// let word: tussah::string::Drain<'_> = text.par_drain(..5);
/// assert_eq!(word.count(), 5);
/// assert_eq!(text, "silk");
/// ```
#[derive(Debug)]
pub struct Drain<'a> {
    string: &'a mut String,
    range: Range<usize>,
}

impl<'a> ParallelDrainRange for &'a mut String {
    type Iter = Drain<'a>;
    type Item = char;

    fn par_drain<R: RangeBounds<usize>>(self, range: R) -> Drain<'a> {
        let range = within(range, self.len());
        assert!(self.get(range.clone()).is_some(), "par_drain: {range:?} would cut a character");
        Drain { string: self, range }
    }
}

impl ParallelIterator for Drain<'_> {
    type Item = char;

    fn drive_unindexed<C: UnindexedConsumer<char>>(self, consumer: C) -> C::Result {
        self.string[self.range.clone()].par_chars().drive_unindexed(consumer)
    }
}

impl Drop for Drain<'_> {
    fn drop(&mut self) {
        self.string.drain(self.range.clone());
    }
}
