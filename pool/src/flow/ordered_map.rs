//! Mapping a sequential stream in parallel, with the results in order.
//!
//! It is a flow whose steps map an item each. Reading an item and sinking a result are tied steps.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::ops::ControlFlow;

use super::dispatch::{self, Flow, Shared, Status};
use super::reorder::ReorderBuffer;
use crate::iter::fallible::Try;
use crate::scheduler::{discard, with_registry};

/// Calls `map` on the `items` in parallel, and `sink` on the results in the order of the items.
///
/// `items` and `sink` run on the calling thread, so neither need be `Send`. At most `window` items
/// have been read and not yet given to `sink`, which bounds the memory. A few for each thread keep
/// them all busy, unless some items take far longer than others.
///
/// The caller gives `sink` all that is ready before it reads or maps another item. While it is
/// blocked in `items`, results wait: an input that needs to see a result first takes a `window` of
/// 1, or a [`pipeline`](crate::flow::pipeline).
///
/// # Panics
///
/// If `window` is zero. A panic in any closure stops the stream, and is resumed here.
///
/// ```
/// let mut lengths = Vec::new();
/// tussah::algo::map_ordered("a bb ccc".split(' '), 8, str::len, |len| lengths.push(len));
/// assert_eq!(lengths, [1, 2, 3]);
/// ```
#[track_caller]
pub fn map_ordered<I, R>(
    items: I,
    window: usize,
    map: impl Fn(I::Item) -> R + Sync,
    mut sink: impl FnMut(R),
) where
    I: IntoIterator<Item: Send>,
    R: Send,
{
    let ControlFlow::<Infallible>::Continue(()) = try_map_ordered(items, window, map, |result| {
        sink(result);
        ControlFlow::Continue(())
    });
}

/// As [`map_ordered`], but stops when `sink` returns `Err`, `None` or `Break`, and returns that.
///
/// To stop at an error of `items` or of `map`, pass it on to `sink`. It is then the first in the
/// order of the items, and `sink` has had every result before it. Of the later items, only those
/// within the window have been read, and they are dropped. Those may have been mapped, and a panic
/// in one of them wins over the error.
///
/// # Panics
///
/// As for [`map_ordered`].
///
/// ```
/// let mut total = 0;
/// let lines = "1\n2\nthree\n4".lines();
/// let outcome = tussah::algo::try_map_ordered(lines, 8, str::parse::<u32>, |number| {
///     number.map(|number| total += number)
/// });
/// assert!(outcome.is_err() && total == 3);
/// ```
#[track_caller]
pub fn try_map_ordered<I, R, T>(
    items: I,
    window: usize,
    map: impl Fn(I::Item) -> R + Sync,
    mut sink: impl FnMut(R) -> T,
) -> T
where
    I: IntoIterator<Item: Send>,
    R: Send,
    T: Try<Output = ()>,
{
    assert!(window > 0, "the window of an ordered map must not be zero");
    with_registry(|pool| {
        let state = State {
            queue: VecDeque::new(),
            results: ReorderBuffer::new(),
            read: 0,
            window: window as u64,
            has_stopped: false,
        };
        let stream = Stream { shared: Shared::new(pool, state), map };
        stream.update(|_| ());
        let mut items = items.into_iter();
        let mut outcome = None;
        let panic = dispatch::run(pool, &stream, &mut || {
            match stream.update(|state| state.results.pop()) {
                Some(result) => outcome = sink(result).branch().break_value(),
                None => stream.enqueue(items.next()),
            }
            if outcome.is_some() {
                stream.stop();
            }
            None
        });
        if let Some(payload) = panic {
            discard((outcome, items, stream));
            std::panic::resume_unwind(payload);
        }
        drop((items, stream));
        outcome.unwrap_or_else(|| T::from_output(()))
    })
}

struct Stream<T, R, F> {
    shared: Shared<State<T, R>>,
    map: F,
}

struct State<T, R> {
    /// The items that nobody has begun, each with its number.
    queue: VecDeque<(u64, T)>,
    results: ReorderBuffer<R>,
    read: u64,
    /// It is zero once the input has ended.
    window: u64,
    has_stopped: bool,
}

impl<T, R, F> Stream<T, R, F> {
    fn update<U>(&self, change: impl FnOnce(&mut State<T, R>) -> U) -> U {
        let state = &mut *self.shared.state.lock();
        let outcome = change(state);
        let in_window = state.read - state.results.popped();
        if state.has_stopped || in_window == 0 && state.window == 0 {
            self.shared.status.set(0, false);
            self.shared.status.end();
        } else {
            let needs_owner = state.results.can_pop() || in_window < state.window;
            self.shared.status.set(state.queue.len(), needs_owner);
        }
        outcome
    }

    fn enqueue(&self, item: Option<T>) {
        self.update(|state| match item {
            Some(item) => {
                state.queue.push_back((state.read, item));
                state.read += 1;
            }
            None => state.window = 0,
        });
    }
}

impl<T: Send, R: Send, F: Fn(T) -> R + Sync> Flow for Stream<T, R, F> {
    type Step = (u64, T);

    fn status(&self) -> &Status {
        &self.shared.status
    }

    fn take(&self) -> Option<(u64, T)> {
        self.update(|state| if state.has_stopped { None } else { state.queue.pop_front() })
    }

    fn run(&self, (number, item): (u64, T)) -> Option<(u64, T)> {
        let result = (self.map)(item);
        self.update(|state| {
            state.results.put(number, result);
            if state.has_stopped { None } else { state.queue.pop_front() }
        })
    }

    fn put_back(&self, step: (u64, T)) -> Option<(u64, T)> {
        self.update(|state| state.queue.push_front(step));
        None
    }

    fn stop(&self) {
        self.update(|state| state.has_stopped = true);
    }
}
