//! Loops that a cancellation token can stop.

use std::cell::Cell;
use std::iter::{Product, Sum};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::adaptors::{Pipe, Stage};
use super::fallible::Try;
use super::{FromParallelIterator, ParallelIterator, Tuned};
use crate::context::{Cancelled, TaskContext, Tokens};
use crate::loops::Options;
use crate::os::clock;
use crate::tuning::{CHUNK_NANOS, UNTIMED_POLLS};

/// The ends of a chain that observe a [`CancelToken`](crate::CancelToken), from
/// [`LoopOptions::cancellable`](super::LoopOptions::cancellable).
///
/// Each is the end of that name on [`ParallelIterator`], but threads look at the tokens before
/// each item, and stop if one is cancelled. It gives `Err` whenever one is cancelled by the time
/// that the loop is over, even if every item ran, since an item's own nested call may have been cut
/// short. What had been made is dropped.
///
/// ```
/// use tussah::{CancelToken, Cancelled, prelude::*};
///
/// let token = CancelToken::new();
/// let total = || (0..1000_u64).into_par_iter().map(|n| n * n).cancellable().sum::<u64>();
/// assert_eq!(token.run(total), Ok(332_833_500));
/// token.cancel();
/// assert_eq!(token.run(total), Err(Cancelled));
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Cancellable<I> {
    base: I,
}

/// Defines an end that passes its arguments on to the one of the same name.
macro_rules! end {
    (
        $name:ident[$($generics:tt)*]($($argument:ident: $type:ty),*) -> $result:ty,
        $example:literal
    ) => {
        #[doc = concat!(
            "[`ParallelIterator::", stringify!($name), "`], unless it is cancelled.\n\n",
            "```\n# use tussah::prelude::*;\n",
            "let items = (1..=4_u32).into_par_iter().cancellable();\n", $example, "\n```",
        )]
        #[track_caller]
        pub fn $name<$($generics)*>(self, $($argument: $type),*) -> Result<$result, Cancelled> {
            self.run(|items| items.$name($($argument),*))
        }
    };
}

impl<I: ParallelIterator> Cancellable<I> {
    pub(super) fn new(base: I) -> Self {
        Self { base }
    }

    #[track_caller]
    fn run<R>(self, end: impl FnOnce(Pipe<Tuned<I>, Until<'_>>) -> R) -> Result<R, Cancelled> {
        // A closure does not pass its caller's location on, so the iterator carries it.
        let base = Tuned::new(self.base, Options::at_caller());
        TaskContext::with_current(|TaskContext { tokens, .. }| {
            tokens.check()?;
            let result = end(Pipe::new(base, Until::new(tokens)));
            tokens.check().map(|()| result)
        })
    }

    end! {
        for_each[OP: Fn(I::Item) + Sync + Send](op: OP) -> (),
        "assert_eq!(items.for_each(|n| println!(\"{n}\")), Ok(()));"
    }

    end! {
        try_for_each[OP: Fn(I::Item) -> R + Sync + Send, R: Try<Output = ()> + Send](op: OP) -> R,
        "assert_eq!(items.try_for_each(|n| if n == 3 { Err(n) } else { Ok(()) }), Ok(Err(3)));"
    }

    end! {
        collect[C: FromParallelIterator<I::Item>]() -> C,
        "assert_eq!(items.collect(), Ok(vec![1, 2, 3, 4]));"
    }

    end! {
        reduce[
            OP: Fn(I::Item, I::Item) -> I::Item + Sync + Send,
            ID: Fn() -> I::Item + Sync + Send
        ](identity: ID, op: OP) -> I::Item,
        "assert_eq!(items.reduce(|| 0, |a, b| a ^ b), Ok(4));"
    }

    end! {
        reduce_with[OP: Fn(I::Item, I::Item) -> I::Item + Sync + Send](op: OP) -> Option<I::Item>,
        "assert_eq!(items.reduce_with(u32::max), Ok(Some(4)));"
    }

    end! {
        sum[S: Send + Sum<I::Item> + Sum<S>]() -> S,
        "assert_eq!(items.sum(), Ok(10_u32));"
    }

    end! {
        product[P: Send + Product<I::Item> + Product<P>]() -> P,
        "assert_eq!(items.product(), Ok(24_u32));"
    }

    end! {
        count[]() -> usize,
        "assert_eq!(items.count(), Ok(4));"
    }

    end! {
        find_any[P: Fn(&I::Item) -> bool + Sync + Send](predicate: P) -> Option<I::Item>,
        "assert_eq!(items.find_any(|&n| n > 3), Ok(Some(4)));"
    }

    end! {
        find_first[P: Fn(&I::Item) -> bool + Sync + Send](predicate: P) -> Option<I::Item>,
        "assert_eq!(items.find_first(|&n| n > 1), Ok(Some(2)));"
    }
}

/// No type has it. Its message tells what to do about a method that `Cancellable` lacks.
#[diagnostic::on_unimplemented(
    message = "this method cannot follow `cancellable()`",
    label = "call it before `cancellable()`",
    note = "`cancellable()` comes last, just before `for_each`, `try_for_each`, `collect`, \
            `reduce`, `reduce_with`, `sum`, `product`, `count`, `find_any` or `find_first`",
    note = "write another consuming method with one of those, as `reduce_with(Ord::max)` for `max()`"
)]
pub trait FollowsCancellable {}

macro_rules! misplaced {
    ($($name:ident($($argument:ident)*))*) => {
        #[doc(hidden)]
        impl<I> Cancellable<I> {$(
            pub fn $name<$($argument),*>(self, $(_: $argument),*) -> Self
            where
                I: FollowsCancellable,
            {
                self
            }
        )*}
    };
}

misplaced! {
    map(F) map_init(A F) map_with(A F) filter(F) filter_map(F) flat_map(F) flat_map_iter(F)
    flatten() flatten_iter() inspect(F) update(F) cloned() copied() chain(A) fold(A F) try_fold(A F)
    enumerate() zip(A) rev() skip(A) take(A) step_by(A) chunks(A) with_min_len(A) with_max_len(A)
    with_schedule(A) with_max_threads(A) with_progress(F) reproducible() for_each_init(A F)
    for_each_with(A F) any(F) all(F) min() max() min_by_key(F) max_by_key(F) unzip() partition(F)
}

/// Passes items on, and halts its loop once a token is cancelled.
struct Until<'a> {
    tokens: Tokens<'a>,
    has_deadline: bool,
    /// Whether a thread has seen a deadline pass. `Relaxed`: seeing it late costs an item.
    is_late: AtomicBool,
}

thread_local! {
    /// The checks that this thread may still make without the time, and the clock at the last.
    static UNTIMED: Cell<(u32, u64)> = const { Cell::new((0, 0)) };
}

impl<'a> Until<'a> {
    fn new(tokens: Tokens<'a>) -> Self {
        Self { tokens, has_deadline: tokens.has_deadline(), is_late: AtomicBool::new(false) }
    }

    /// The time costs far more than a cheap item, so it is not read for each of those.
    #[inline]
    fn has_expired(&self) -> bool {
        match UNTIMED.get() {
            (0, last) => self.read_time(last),
            (left, last) => UNTIMED.set((left - 1, last)),
        }
        self.is_late.load(Relaxed)
    }

    fn read_time(&self, last: u64) {
        let now = clock::now();
        UNTIMED.set((if now.abs_diff(last) < CHUNK_NANOS { UNTIMED_POLLS - 1 } else { 0 }, now));
        if self.tokens.check().is_err() {
            self.is_late.store(true, Relaxed);
        }
    }
}

impl<T> Stage<T> for Until<'_> {
    type Out = T;
    type Local = ();
    const HALTS: bool = true;
    const CANCELS: bool = true;

    #[inline]
    fn apply(&self, (): &mut (), items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        items
    }

    #[inline]
    fn has_halted(&self) -> bool {
        self.tokens.were_told_to_cancel() || self.has_deadline && self.has_expired()
    }
}
