//! Collecting into strings.

use std::borrow::{Borrow, Cow};
use std::ffi::{OsStr, OsString};
use std::mem;

use super::impls::by_extending;
use super::pieces::is_cheap_to_move;
use super::{FromParallelIterator, ParallelExtend, vec_list};
use crate::iter::protocol::{self, Cut, Nature, Onto, Sink};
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

texts!(String, push_str, |items| [parts(items, Chars)]; [] char, ['a] &'a char);
texts!(String, push_str, |items| [parts(items, Texts)]; [] String, [] Box<str>);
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

/// A way to append `T`s to `Parts`.
trait Append<T>: Sync {
    fn append(&self, parts: &mut Parts, items: impl Iterator<Item = T>);
}

struct Chars;

impl<T: Borrow<char>> Append<T> for Chars {
    #[inline]
    fn append(&self, parts: &mut Parts, items: impl Iterator<Item = T>) {
        // A local string can stay in registers.
        let mut last = mem::take(&mut parts.last);
        items.for_each(|char| last.push(*char.borrow()));
        parts.last = last;
    }
}

/// A long text is a part of its own, which spares it a copy.
struct Texts;

impl<T: Into<String>> Append<T> for Texts {
    #[inline]
    fn append(&self, parts: &mut Parts, items: impl Iterator<Item = T>) {
        items.map(T::into).for_each(|text| {
            if text.len() < PIECE_BYTES {
                parts.last.push_str(&text);
            } else {
                parts.earlier.extend([mem::take(&mut parts.last), text]);
            }
        });
    }
}

#[track_caller]
fn parts<I: ParallelIterator>(items: I, how: impl Append<I::Item>) -> Vec<String> {
    let Parts { mut earlier, last } = protocol::run(items, Appending(how));
    earlier.push(last);
    earlier
}

struct Appending<A>(A);

impl<T, A: Append<T>> Sink<T> for Appending<A> {
    type Local = ();
    type Output = Parts;
    const NATURE: Nature = Nature { appends: true, visits: false, ..Nature::PLAIN };

    #[inline]
    fn consume(
        &self,
        (): &mut (),
        _: &Cut<'_>,
        onto: Onto<Parts>,
        items: impl Iterator<Item = T>,
    ) -> Parts {
        let mut parts = onto.earlier().unwrap_or_default();
        self.0.append(&mut parts, items);
        parts
    }

    fn combine(&self, mut left: Parts, right: Parts) -> Parts {
        if right.earlier.is_empty() && is_cheap_to_move(right.last.as_bytes()) {
            left.last.push_str(&right.last);
        } else {
            left.earlier.push(mem::replace(&mut left.last, right.last));
            left.earlier.extend(right.earlier);
        }
        left
    }
}
