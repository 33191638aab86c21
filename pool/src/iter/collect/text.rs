//! Collecting into strings.

use std::borrow::{Borrow, Cow};
use std::ffi::{OsStr, OsString};
use std::mem;

use super::impls::by_extending;
use super::{FromParallelIterator, ParallelExtend, vec_list};
use crate::iter::{IntoParallelIterator, ParallelIterator};
use crate::tuning::PIECE_BYTES;

/// Each `$item` goes in as the lists of parts that `$parts` makes of the items. Room is made once,
/// and each part is copied once.
macro_rules! texts {
    ($text:ty, $push:ident, |$items:ident| $parts:expr; $([$($life:lifetime)?] $item:ty),*) => {$(
        impl<$($life)?> ParallelExtend<$item> for $text {
            fn par_extend<I: IntoParallelIterator<Item = $item>>(&mut self, par_iter: I) {
                let $items = par_iter.into_par_iter();
                let lists = $parts;
                self.reserve(lists.iter().flatten().map(|part| part.len()).sum());
                for part in lists.into_iter().flatten() {
                    self.$push(&part);
                }
            }
        }

        by_extending!([$($life)?] $item => $text);
    )*};
}

texts!(String, push_str, |items| [Parts::of(items, Parts::add_char)]; [] char, ['a] &'a char);
texts!(String, push_str, |items| [Parts::of(items, Parts::add_text)]; [] String, [] Box<str>);
texts!(String, push_str, |items| vec_list(items); ['a] &'a str, ['a] Cow<'a, str>);
texts!(OsString, push, |items| vec_list(items); [] OsString, ['a] &'a OsStr, ['a] Cow<'a, OsStr>);

macro_rules! boxed {
    ($([$($life:lifetime)?] $item:ty),*) => {$(
        impl<$($life)?> FromParallelIterator<$item> for Box<str> {
            fn from_par_iter<I: IntoParallelIterator<Item = $item>>(par_iter: I) -> Self {
                String::from_par_iter(par_iter).into()
            }
        }
    )*};
}

boxed!([] char, ['a] &'a char, ['a] &'a str, [] String, [] Box<str>, ['a] Cow<'a, str>);

/// Some text, in parts.
#[derive(Default)]
struct Parts {
    earlier: Vec<String>,
    /// Short items are appended to this.
    last: String,
}

impl Parts {
    /// The parts of all `items`, which threads `add` to those of their runs.
    #[track_caller]
    fn of<I: ParallelIterator>(
        items: I,
        add: impl Fn(&mut Self, I::Item) + Send + Sync,
    ) -> Vec<String> {
        let step = |mut parts, item| {
            add(&mut parts, item);
            parts
        };
        let mut all = items.fold(Self::default, step).reduce_with(Self::then).unwrap_or_default();
        all.earlier.push(all.last);
        all.earlier
    }

    fn then(mut self, later: Self) -> Self {
        self.earlier.push(self.last);
        self.earlier.extend(later.earlier);
        Self { earlier: self.earlier, last: later.last }
    }

    #[inline]
    fn add_char(&mut self, char: impl Borrow<char>) {
        self.last.push(*char.borrow());
    }

    /// A long `text` is a part of its own, which spares it a copy.
    #[inline]
    fn add_text(&mut self, text: impl Into<String>) {
        let text = text.into();
        if text.len() < PIECE_BYTES {
            self.last.push_str(&text);
        } else {
            self.earlier.extend([mem::take(&mut self.last), text]);
        }
    }
}
