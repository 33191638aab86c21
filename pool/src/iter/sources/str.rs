//! Parallel iterators over the characters, lines and words of a string.

use super::slice;
use super::text::{
    ByAsciiWord, ByChar, ByCharIndex, ByEnding, ByLine, ByMatch, ByMatchIndex, BySeparator,
    ByTerminator, ByUtf16, ByWord, Pattern, Text,
};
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

    /// Iterates over the words between ASCII white space.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!("a\u{a0}b c".par_split_ascii_whitespace().count(), 2);
    /// ```
    fn par_split_ascii_whitespace(&self) -> SplitAsciiWhitespace<'_> {
        Unindexed::new(Text(self.as_parallel_string(), ByAsciiWord))
    }

    /// Iterates over the code units of the string in UTF-16.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!("a🧵".par_encode_utf16().count(), 3);
    /// ```
    fn par_encode_utf16(&self) -> EncodeUtf16<'_> {
        Unindexed::new(Text(self.as_parallel_string(), ByUtf16))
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

    /// As [`par_split`](Self::par_split), but each piece ends with its separator, and none is empty.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!("a,b,".par_split_inclusive(',').collect::<Vec<_>>(), ["a,", "b,"]);
    /// ```
    fn par_split_inclusive<P: Pattern>(&self, separator: P) -> SplitInclusive<'_, P> {
        Unindexed::new(Text(self.as_parallel_string(), ByEnding(separator)))
    }

    /// Iterates over the characters that match `pattern`, as strings.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!("a1b2".par_matches(char::is_numeric).collect::<String>(), "12");
    /// ```
    fn par_matches<P: Pattern>(&self, pattern: P) -> Matches<'_, P> {
        Unindexed::new(Text(self.as_parallel_string(), ByMatch(pattern)))
    }

    /// As [`par_matches`](Self::par_matches), each with the index of its first byte.
    ///
    /// ```
    /// # use tussah::prelude::*;
    /// assert_eq!("ñ1".par_match_indices('1').collect::<Vec<_>>(), [(2, "1")]);
    /// ```
    fn par_match_indices<P: Pattern>(&self, pattern: P) -> MatchIndices<'_, P> {
        Unindexed::new(Text(self.as_parallel_string(), ByMatchIndex(pattern)))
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

macro_rules! iterators {
    ($($name:ident$(<$P:ident>)? = $type:ty, $method:ident($($argument:literal)?);)*) => {$(
        #[doc = concat!(
            "The iterator of [`ParallelString::", stringify!($method), "`].\n\n",
            "```\n# use tussah::prelude::*;\n",
            "let items: tussah::str::", stringify!($name), "<'_", $(iterators!(@any $P),)? "> = ",
            "\"a b\".", stringify!($method), "(", $($argument,)? ");\n```",
        )]
        pub type $name<'a, $($P)?> = $type;
    )*};
    (@any $P:ident) => { ", _" };
}

iterators! {
    Bytes = Copied<slice::Iter<'a, u8>>, par_bytes();
    Chars = Unindexed<Text<'a, ByChar>>, par_chars();
    CharIndices = Unindexed<Text<'a, ByCharIndex>>, par_char_indices();
    EncodeUtf16 = Unindexed<Text<'a, ByUtf16>>, par_encode_utf16();
    Lines = Unindexed<Text<'a, ByLine>>, par_lines();
    SplitWhitespace = Unindexed<Text<'a, ByWord>>, par_split_whitespace();
    SplitAsciiWhitespace = Unindexed<Text<'a, ByAsciiWord>>, par_split_ascii_whitespace();
    Split<P> = Unindexed<Text<'a, BySeparator<P>>>, par_split("' '");
    SplitInclusive<P> = Unindexed<Text<'a, ByEnding<P>>>, par_split_inclusive("' '");
    SplitTerminator<P> = Unindexed<Text<'a, ByTerminator<P>>>, par_split_terminator("' '");
    Matches<P> = Unindexed<Text<'a, ByMatch<P>>>, par_matches("' '");
    MatchIndices<P> = Unindexed<Text<'a, ByMatchIndex<P>>>, par_match_indices("' '");
}
