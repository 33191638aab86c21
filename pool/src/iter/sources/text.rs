//! The ways in which a string is cut, from any byte.

use std::fmt;
use std::ops::Range;

use super::pieces::{Stretch, Which, stretch};
use super::words::words;
use crate::iter::UnindexedSource;
use crate::tuning::SHORT_TEXT;

/// std looks for a `char` a word at a time only from this many bytes on.
const NEAR: usize = 2 * size_of::<usize>();

/// What rayon takes as a separator: a `char`, several, or a predicate.
pub trait Pattern: Send + Sync {
    /// Whether it is a closure of the user's, which may be slow.
    const IS_CLOSURE: bool;

    fn find_in(&self, text: &str) -> Option<usize>;
    fn rfind_in(&self, text: &str) -> Option<usize>;
    fn split_terminator<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str>;
    fn split_inclusive<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str>;
    fn match_indices<'a>(&self, text: &'a str) -> impl Iterator<Item = (usize, &'a str)>;
}

/// `$near` matches the same as `$pattern`, and is the faster of the two in a few bytes.
macro_rules! patterns {
    ($([$($bounds:tt)*] $type:ty, $is_closure:literal, |$this:ident| $pattern:expr, $near:expr;)*) => {$(
        impl<$($bounds)*> Pattern for $type {
            const IS_CLOSURE: bool = $is_closure;

            #[inline]
            fn find_in(&self, text: &str) -> Option<usize> {
                let $this = self;
                if text.len() < NEAR { text.find($near) } else { text.find($pattern) }
            }

            #[inline]
            fn rfind_in(&self, text: &str) -> Option<usize> {
                let $this = self;
                if text.len() < NEAR { text.rfind($near) } else { text.rfind($pattern) }
            }

            #[inline]
            fn split_terminator<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
                let $this = self;
                text.split_terminator($pattern)
            }

            fn split_inclusive<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
                let $this = self;
                text.split_inclusive($pattern)
            }

            fn match_indices<'a>(&self, text: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
                let $this = self;
                text.match_indices($pattern)
            }
        }
    )*};
}

patterns! {
    [] char, false, |this| *this, [*this];
    [] &[char], false, |this| *this, *this;
    [const N: usize] [char; N], false, |this| this, this;
    [const N: usize] &[char; N], false, |this| *this, *this;
    [F: Fn(char) -> bool + Send + Sync] F, true, |this| this, this;
}

/// A string, and the way in which it is cut.
#[derive(Clone)]
pub struct Text<'a, By>(pub(super) &'a str, pub(super) By);

impl<By> fmt::Debug for Text<'_, By> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<'a, By> Text<'a, By> {
    /// The start of the character that has the byte at `index`, or the end of the string.
    fn floor(&self, index: usize) -> usize {
        (0..=index.min(self.0.len())).rfind(|&at| self.0.is_char_boundary(at)).unwrap_or(0)
    }

    fn has_one_character(&self) -> bool {
        self.0.chars().nth(1).is_none()
    }

    /// Whether it is short, and has no `separator`.
    fn lacks(&self, separator: &impl Pattern) -> bool {
        self.0.len() <= SHORT_TEXT && separator.find_in(self.0).is_none()
    }

    /// The same, unless that would take further calls of a closure.
    fn lacks_given<P: Pattern>(&self, separator: &P) -> bool {
        !P::IS_CLOSURE && self.lacks(separator)
    }

    /// The characters whose last bytes are at `positions`, and the index of the first.
    fn characters(&self, positions: Range<usize>) -> (usize, &'a str) {
        let start = self.floor(positions.start);
        (start, &self.0[start..self.floor(positions.end)])
    }

    /// The pieces that start at `positions`: the earlier ones with their separators, and the last.
    fn pieces(&self, positions: Range<usize>, separator: &impl Pattern) -> (&'a str, Last<'a>) {
        let find = |which, range: Range<usize>| {
            let from = self.floor(range.start);
            let within = &self.0[from..self.floor(range.end)];
            let at = match which {
                Which::First => separator.find_in(within),
                Which::Last => separator.rfind_in(within),
            };
            let start = from + at?;
            Some(start..start + self.0[start..].chars().next()?.len_utf8())
        };
        stretch(self.0.len(), positions, find).map_or(("", Last(None)), |found| {
            let Stretch { earlier, separator } = found;
            let to = |end| &self.0[earlier.end..end];
            let last = [to(separator.start), to(separator.end)];
            (&self.0[earlier], Last(Some(last)))
        })
    }
}

/// The last of some pieces, without and with its separator, if there is any piece.
struct Last<'a>(Option<[&'a str; 2]>);

impl<'a> Last<'a> {
    fn separated(self) -> Option<&'a str> {
        self.0.map(|[piece, _]| piece)
    }

    fn word(self) -> Option<&'a str> {
        self.separated().filter(|word| !word.is_empty())
    }

    /// No piece follows a terminator that ends the text.
    fn terminated(self) -> Option<[&'a str; 2]> {
        self.0.filter(|[_, whole]| !whole.is_empty())
    }

    fn line(self) -> Option<&'a str> {
        self.terminated().map(|[line, whole]| whole.strip_suffix("\r\n").unwrap_or(line))
    }
}

fn is_ascii_space(char: char) -> bool {
    char.is_ascii_whitespace()
}

/// A text that `$is_whole` has one position for all its bytes, since there is nothing to share.
macro_rules! cuts {
    ($($by:ident$(<$P:ident>)? => $item:ty, |$text:ident, $at:ident| $is_whole:expr => $items:expr;)*) => {$(
        #[derive(Clone, Debug)]
        pub struct $by$(<$P>(pub(super) $P))?;

        impl<'a, $($P: Pattern)?> UnindexedSource for Text<'a, $by$(<$P>)?> {
            type Item = $item;

            fn positions(&self) -> usize {
                let $text = self;
                if $is_whole { 1 } else { self.0.len() + 1 }
            }

            fn items(&self, $at: Range<usize>) -> impl Iterator<Item = $item> {
                let $text = self;
                let $at = if $at == (0..1) && $is_whole { 0..self.0.len() + 1 } else { $at };
                $items
            }
        }
    )*};
}

cuts! {
    ByChar => char, |text, at| text.has_one_character() => text.characters(at).1.chars();
    ByUtf16 => u16, |text, at| text.has_one_character() => text.characters(at).1.encode_utf16();
    ByCharIndex => (usize, char), |text, at| text.has_one_character() => {
        let (start, characters) = text.characters(at);
        characters.char_indices().map(move |(index, char)| (start + index, char))
    };
    ByMatch<P> => &'a str, |text, at| text.has_one_character() => {
        text.1.0.match_indices(text.characters(at).1).map(|(_, found)| found)
    };
    ByMatchIndex<P> => (usize, &'a str), |text, at| text.has_one_character() => {
        let (start, characters) = text.characters(at);
        text.1.0.match_indices(characters).map(move |(index, found)| (start + index, found))
    };
    ByAsciiWord => &'a str, |text, at| text.lacks(&is_ascii_space) => {
        let (earlier, last) = text.pieces(at, &is_ascii_space);
        earlier.split_ascii_whitespace().chain(last.word())
    };
    ByEnding<P> => &'a str, |text, at| text.lacks_given(&text.1.0) => {
        let (earlier, last) = text.pieces(at, &text.1.0);
        text.1.0.split_inclusive(earlier).chain(last.terminated().map(|[_, whole]| whole))
    };
    ByLine => &'a str, |text, at| text.lacks(&'\n') => {
        let (earlier, last) = text.pieces(at, &'\n');
        earlier.lines().chain(last.line())
    };
    ByWord => &'a str, |text, at| text.lacks(&char::is_whitespace) => {
        let (earlier, last) = text.pieces(at, &char::is_whitespace);
        words(earlier).chain(last.word())
    };
    BySeparator<P> => &'a str, |text, at| text.lacks_given(&text.1.0) => {
        let (earlier, last) = text.pieces(at, &text.1.0);
        text.1.0.split_terminator(earlier).chain(last.separated())
    };
    ByTerminator<P> => &'a str, |text, at| text.lacks_given(&text.1.0) => {
        let (earlier, last) = text.pieces(at, &text.1.0);
        text.1.0.split_terminator(earlier).chain(last.terminated().map(|[piece, _]| piece))
    };
}
