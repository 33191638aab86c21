//! The ways in which a string is cut, from any byte.

use std::ops::Range;

use super::pieces::stretch;
use super::words::words;
use crate::iter::UnindexedSource;

/// What rayon takes as a separator: a `char`, several, or a predicate.
pub trait Pattern: Send + Sync {
    fn find_in(&self, text: &str) -> Option<usize>;
    fn split<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str>;
    fn split_terminator<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str>;
}

macro_rules! patterns {
    ($([$($bounds:tt)*] $type:ty, |$this:ident| $pattern:expr;)*) => {$(
        impl<$($bounds)*> Pattern for $type {
            fn find_in(&self, text: &str) -> Option<usize> {
                let $this = self;
                text.find($pattern)
            }

            fn split<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
                let $this = self;
                text.split($pattern)
            }

            fn split_terminator<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
                let $this = self;
                text.split_terminator($pattern)
            }
        }
    )*};
}

patterns! {
    [] char, |this| *this;
    [] &[char], |this| *this;
    [const N: usize] [char; N], |this| this;
    [const N: usize] &[char; N], |this| *this;
    [F: Fn(char) -> bool + Send + Sync] F, |this| this;
}

/// A string, and the way in which it is cut.
#[derive(Clone, Debug)]
pub struct Text<'a, By>(pub(super) &'a str, pub(super) By);

impl<'a, By> Text<'a, By> {
    /// The start of the character that has the byte at `index`, or the end of the string.
    fn floor(&self, index: usize) -> usize {
        (0..=index.min(self.0.len())).rfind(|&at| self.0.is_char_boundary(at)).unwrap_or(0)
    }

    /// The pieces that start at `positions`, without and with the separator after the last.
    fn pieces(&self, positions: Range<usize>, separator: &impl Pattern) -> Option<[&'a str; 2]> {
        let find = |range: Range<usize>| {
            let from = self.floor(range.start);
            let start = from + separator.find_in(&self.0[from..self.floor(range.end)])?;
            Some(start..start + self.0[start..].chars().next()?.len_utf8())
        };
        let (pieces, end) = stretch(self.0.len(), positions, find)?;
        Some([&self.0[pieces.clone()], &self.0[pieces.start..end]])
    }
}

macro_rules! cuts {
    ($($by:ident$(<$P:ident>)? => $item:ty, |$text:ident, $at:ident| $items:expr;)*) => {$(
        #[derive(Clone, Debug)]
        pub struct $by$(<$P>(pub(super) $P))?;

        impl<'a, $($P: Pattern)?> UnindexedSource for Text<'a, $by$(<$P>)?> {
            type Item = $item;

            fn positions(&self) -> usize {
                self.0.len() + 1
            }

            fn items(&self, $at: Range<usize>) -> impl Iterator<Item = $item> {
                let $text = self;
                $items
            }
        }
    )*};
}

cuts! {
    ByChar => char, |text, at| text.0[text.floor(at.start)..text.floor(at.end)].chars();
    ByCharIndex => (usize, char), |text, at| {
        let start = text.floor(at.start);
        let chars = text.0[start..text.floor(at.end)].char_indices();
        chars.map(move |(index, char)| (start + index, char))
    };
    ByLine => &'a str, |text, at| text.pieces(at, &'\n').unwrap_or_default()[1].lines();
    ByWord => &'a str, |text, at| {
        words(text.pieces(at, &char::is_whitespace).unwrap_or_default()[0])
    };
    BySeparator<P> => &'a str, |text, at| {
        text.pieces(at, &text.1.0).map(|[pieces, _]| text.1.0.split(pieces)).into_iter().flatten()
    };
    ByTerminator<P> => &'a str, |text, at| {
        text.1.0.split_terminator(text.pieces(at, &text.1.0).unwrap_or_default()[1])
    };
}
