//! Collecting into strings.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};

use super::impls::by_extending;
use super::{FromParallelIterator, ParallelExtend, vec_list};
use crate::iter::{IntoParallelIterator, ParallelIterator};

/// Each `$item` goes in as the parts that `$parts` makes of the items. Room is made once, and each
/// part is copied once.
macro_rules! texts {
    ($text:ty, $push:ident, |$items:ident| $parts:expr; $([$($life:lifetime)?] $item:ty),*) => {$(
        impl<$($life)?> ParallelExtend<$item> for $text {
            fn par_extend<I: IntoParallelIterator<Item = $item>>(&mut self, par_iter: I) {
                let $items = par_iter.into_par_iter();
                let parts = vec_list($parts);
                self.reserve(parts.iter().flatten().map(|part| part.len()).sum());
                parts.into_iter().flatten().for_each(|part| self.$push(&part));
            }
        }

        by_extending!([$($life)?] $item => $text);
    )*};
}

texts! {
    String, push_str, |items| items.fold(String::new, |mut run, item| {
        run.extend([item]);
        run
    });
    [] char, ['a] &'a char, [] String, [] Box<str>
}
texts!(String, push_str, |items| items; ['a] &'a str, ['a] Cow<'a, str>);
texts!(OsString, push, |items| items; [] OsString, ['a] &'a OsStr, ['a] Cow<'a, OsStr>);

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
