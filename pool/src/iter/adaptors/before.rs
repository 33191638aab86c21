//! A stage before another crate's consumer.

use std::ops::ControlFlow::{Break, Continue};

use super::pipe::Stage;
use crate::iter::ParallelIterator;
use crate::iter::plumbing::{Consumer, Folder, UnindexedConsumer, one_by_one};

pub(super) fn drive_staged<I, S, C>(base: I, stage: S, next: C) -> C::Result
where
    I: ParallelIterator,
    S: Stage<I::Item>,
    C: UnindexedConsumer<S::Out>,
{
    let result = base.drive_unindexed(Before { stage: &stage, local: (), next });
    // Rust leaks a value that is being returned if a local's drop panics.
    drop(stage);
    result
}

/// A stage before another crate's consumer, or with its local before that one's folder. That
/// comes with a count like `SinkFolder::unread`.
struct Before<'a, S, Local, Next> {
    stage: &'a S,
    local: Local,
    next: Next,
}

impl<'a, T, S: Stage<T>, C: Consumer<S::Out>> Consumer<T> for Before<'a, S, (), C> {
    type Folder = Before<'a, S, (S::Local, usize), C::Folder>;
    type Reducer = C::Reducer;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, C::Reducer) {
        let (stage, (left, right, reducer)) = (self.stage, self.next.split_at(index));
        (Self { stage, local: (), next: left }, Self { stage, local: (), next: right }, reducer)
    }

    fn into_folder(self) -> Self::Folder {
        Before { stage: self.stage, local: Default::default(), next: self.next.into_folder() }
    }

    fn full(&self) -> bool {
        self.stage.has_halted() || self.next.full()
    }
}

impl<T, S: Stage<T>, C: UnindexedConsumer<S::Out>> UnindexedConsumer<T> for Before<'_, S, (), C> {
    fn split_off_left(&self) -> Self {
        Self { stage: self.stage, local: (), next: self.next.split_off_left() }
    }

    fn to_reducer(&self) -> C::Reducer {
        self.next.to_reducer()
    }
}

impl<T, S: Stage<T>, F: Folder<S::Out>> Folder<T> for Before<'_, S, (S::Local, usize), F> {
    type Result = F::Result;

    #[inline]
    fn consume(self, item: T) -> Self {
        let (Self { stage, local: (mut local, _), next }, mut item) =
            (self, Some(item).into_iter());
        // A stage that flattens is far faster in a `try_fold` than in a `for` loop.
        let mut outs = stage.apply(&mut local, &mut item);
        let (Continue(next) | Break(next)) = outs.try_fold(next, |next, out| {
            let next = next.consume(out);
            if next.full() { Break(next) } else { Continue(next) }
        });
        drop(outs);
        Self { stage, local: (local, item.len()), next }
    }

    #[inline]
    fn consume_iter<I: IntoIterator<Item = T>>(self, items: I) -> Self {
        if const { S::KEEPS_COUNT } {
            let Self { stage, mut local, next } = self;
            let next = next.consume_iter(stage.apply(&mut local.0, items.into_iter()));
            Self { stage, local, next }
        } else {
            // The next folder may get no item for a long time, and so not see that it is full.
            one_by_one(self, items.into_iter())
        }
    }

    fn complete(mut self) -> F::Result {
        let result =
            one_by_one(self.next, self.stage.finish(&mut self.local.0).into_iter()).complete();
        drop(self.local);
        result
    }

    #[inline]
    fn full(&self) -> bool {
        self.local.1 > 0 || self.stage.has_halted() || self.next.full()
    }
}
