//! The values of a loop's finished runs, merged in index order as soon as they touch.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// Between two values here lies a gap that some thread still has to run, so their number follows
/// the threads and not the chunks.
pub(super) struct Runs<T> {
    len: usize,
    state: Mutex<State<T>>,
}

struct State<T> {
    /// The value for all of `0..len`. Apart from the rest, so that a loop in one run does not allocate.
    whole: Option<T>,
    parts: Vec<(Range<usize>, T)>,
}

impl<T> Runs<T> {
    #[inline]
    pub(super) fn new(len: usize) -> Self {
        Self { len, state: Mutex::new(State { whole: None, parts: Vec::new() }) }
    }

    /// Adds the `value` of `run`. `combine` is user code, so it is called with the lock released.
    pub(super) fn add(&self, mut run: Range<usize>, mut value: T, combine: &dyn Fn(T, T) -> T) {
        loop {
            let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
            if run.len() == self.len {
                state.whole = Some(value);
                return;
            }
            let touches = |part: &Range<usize>| part.end == run.start || part.start == run.end;
            let Some(at) = state.parts.iter().position(|(part, _)| touches(part)) else {
                state.parts.push((run, value));
                return;
            };
            let (part, other) = state.parts.swap_remove(at);
            drop(state);
            (run, value) = if part.end == run.start {
                (part.start..run.end, combine(other, value))
            } else {
                (run.start..part.end, combine(value, other))
            };
        }
    }

    /// The value for all of `0..len`, if every run has been added.
    #[inline]
    pub(super) fn into_whole(self) -> Option<T> {
        self.state.into_inner().unwrap_or_else(PoisonError::into_inner).whole
    }

    /// The ranges that no run has covered, in ascending order. Some may be empty.
    pub(super) fn gaps(&mut self) -> impl Iterator<Item = Range<usize>> {
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        state.parts.sort_unstable_by_key(|(part, _)| part.start);
        let first = if state.whole.is_some() { self.len } else { 0 };
        let starts = [first].into_iter().chain(state.parts.iter().map(|(part, _)| part.end));
        let ends = state.parts.iter().map(|(part, _)| part.start).chain([self.len]);
        starts.zip(ends).map(|(start, end)| start..end)
    }
}
