//! Parallel iterators over the characters, lines and words of a string.

use super::slice;
use super::text::{ByChar, ByCharIndex, ByLine, BySeparator, ByTerminator, ByWord, Pattern, Text};
use crate::iter::{Copied, IntoParallelIterator, ParallelIterator, Unindexed};

/// Parallel methods of strings. Each yields what its namesake in std does, in the same order.
///
/// ```
/// use tussah::prelude::*;
///
/// assert_eq!("warp and weft".par_split_whitespace().map(str::len).max(), Some(4));
/// ```
pub trait ParallelString {
    /// The string that the other methods work on.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(String::from("silk").as_parallel_string(), "silk");
    /// ```
    fn as_parallel_string(&self) -> &str;

    /// Iterates over the characters.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!("añb".par_chars().collect::<Vec<_>>(), ['a', 'ñ', 'b']);
    /// ```
    fn par_chars(&self) -> Chars<'_> {
        Unindexed::new(Text(self.as_parallel_string(), ByChar))
    }

    /// Iterates over the characters, each with the index of its first byte.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!("ñb".par_char_indices().collect::<Vec<_>>(), [(0, 'ñ'), (2, 'b')]);
    /// ```
    fn par_char_indices(&self) -> CharIndices<'_> {
        Unindexed::new(Text(self.as_parallel_string(), ByCharIndex))
    }

    /// Iterates over the lines, without their `\n` or `\r\n`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!("a\r\n\nb\n".par_lines().collect::<Vec<_>>(), ["a", "", "b"]);
    /// ```
    fn par_lines(&self) -> Lines<'_> {
        Unindexed::new(Text(self.as_parallel_string(), ByLine))
    }

    /// Iterates over the words between white space.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!(" a \t b".par_split_whitespace().collect::<Vec<_>>(), ["a", "b"]);
    /// ```
    fn par_split_whitespace(&self) -> SplitWhitespace<'_> {
        Unindexed::new(Text(self.as_parallel_string(), ByWord))
    }

    /// Iterates over the bytes.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!("ab".par_bytes().collect::<Vec<_>>(), b"ab");
    /// ```
    fn par_bytes(&self) -> Bytes<'_> {
        self.as_parallel_string().as_bytes().into_par_iter().copied()
    }

    /// Iterates over the pieces between separators. `separator` is a `char`, an array or slice of
    /// them, or a `Fn(char) -> bool`.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!("a,,b,".par_split(',').collect::<Vec<_>>(), ["a", "", "b", ""]);
    /// ```
    fn par_split<P: Pattern>(&self, separator: P) -> Split<'_, P> {
        Unindexed::new(Text(self.as_parallel_string(), BySeparator(separator)))
    }

    /// As [`par_split`](Self::par_split), but leaves out the last piece if it is empty.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!("a,b,".par_split_terminator(',').collect::<Vec<_>>(), ["a", "b"]);
    /// ```
    fn par_split_terminator<P: Pattern>(&self, terminator: P) -> SplitTerminator<'_, P> {
        Unindexed::new(Text(self.as_parallel_string(), ByTerminator(terminator)))
    }
}

impl ParallelString for str {
    fn as_parallel_string(&self) -> &str {
        self
    }
}

/// The iterator of [`ParallelString::par_chars`].
///
/// ```
/// # use tussah::prelude::*;
/// let items: tussah::str::Chars<'_> = "a b".par_chars();
/// ```
pub type Chars<'a> = Unindexed<Text<'a, ByChar>>;

/// The iterator of [`ParallelString::par_char_indices`].
///
/// ```
/// # use tussah::prelude::*;
/// let items: tussah::str::CharIndices<'_> = "a b".par_char_indices();
/// ```
pub type CharIndices<'a> = Unindexed<Text<'a, ByCharIndex>>;

/// The iterator of [`ParallelString::par_lines`].
///
/// ```
/// # use tussah::prelude::*;
/// let items: tussah::str::Lines<'_> = "a b".par_lines();
/// ```
pub type Lines<'a> = Unindexed<Text<'a, ByLine>>;

/// The iterator of [`ParallelString::par_split_whitespace`].
///
/// ```
/// # use tussah::prelude::*;
/// let items: tussah::str::SplitWhitespace<'_> = "a b".par_split_whitespace();
/// ```
pub type SplitWhitespace<'a> = Unindexed<Text<'a, ByWord>>;

/// The iterator of [`ParallelString::par_bytes`].
///
/// ```
/// # use tussah::prelude::*;
/// let items: tussah::str::Bytes<'_> = "a b".par_bytes();
/// ```
pub type Bytes<'a> = Copied<slice::Iter<'a, u8>>;

/// The iterator of [`ParallelString::par_split`].
///
/// ```
/// # use tussah::prelude::*;
/// let items: tussah::str::Split<'_, _> = "a b".par_split(' ');
/// ```
pub type Split<'a, P> = Unindexed<Text<'a, BySeparator<P>>>;

/// The iterator of [`ParallelString::par_split_terminator`].
///
/// ```
/// # use tussah::prelude::*;
/// let items: tussah::str::SplitTerminator<'_, _> = "a b".par_split_terminator(' ');
/// ```
pub type SplitTerminator<'a, P> = Unindexed<Text<'a, ByTerminator<P>>>;
