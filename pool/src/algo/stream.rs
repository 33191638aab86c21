//! Mapping a sequential stream in parallel, with the results in order.
//!
//! The caller reads items into a queue, hands results to the sink, and maps items itself when it
//! has nothing else to do. Helpers are tasks of a scope, which map items until the queue is empty.
//! So a caller that may work only ever waits for an item that a helper has begun, and meanwhile
//! helps with the calls of ours that the items nest.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tussah_sync::Lock;

use crate::iter::fallible::Try;
use crate::scheduler::{Entry, Registry, Ticker, catch, may_be_preempted, throttle, with_registry};
use crate::task::{Scope, in_place_scope};

/// Calls `map` on the `items` in parallel, and `sink` on the results in the order of the items.
///
/// `items` and `sink` run on the calling thread, so neither need be `Send`. At most `window` items
/// have been read and not yet given to `sink`, which bounds the memory. A few for each thread keep
/// them all busy, unless some items take far longer than others.
///
/// The caller gives `sink` all that is ready before it reads or maps another item. While it is
/// blocked in `items`, results wait: an input that needs to see a result first takes a `window` of
/// 1.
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
    sink: impl FnMut(R) -> T,
) -> T
where
    I: IntoIterator<Item: Send>,
    R: Send,
    T: Try<Output = ()>,
{
    assert!(window > 0, "the window of an ordered map must not be zero");
    with_registry(|pool| {
        Entry::new(pool, false)
            .work_if_allowed(|caller_maps| run(pool, caller_maps, items, window, map, sink))
    })
}

fn run<I: IntoIterator<Item: Send>, R: Send, T: Try<Output = ()>>(
    pool: &Registry,
    caller_maps: bool,
    items: I,
    window: usize,
    map: impl Fn(I::Item) -> R + Sync,
    mut sink: impl FnMut(R) -> T,
) -> T {
    let state = State {
        queue: VecDeque::new(),
        results: VecDeque::new(),
        sunk: 0,
        helpers: 0,
        has_stopped: false,
    };
    let stream = Stream {
        state: Lock::new(state).with_backoff(pool.spin().backoff()),
        map,
        most_helpers: pool.num_threads() - usize::from(caller_maps),
        news: AtomicUsize::new(0),
    };
    let mut items = items.into_iter();
    let outcome = in_place_scope(|scope| {
        let _stop = StopOnDrop(&stream.state);
        let (mut has_more, mut ticker) = (true, Ticker::new());
        if caller_maps {
            scope.needs_no_worker();
        }
        loop {
            // Acquire: see `news`. Loom cannot see it, since its loads never read a later store.
            let news = stream.news.load(Acquire);
            match stream.next_step(if has_more { window } else { 0 }, caller_maps) {
                Step::Sink(result) => sink(result).branch()?,
                Step::Read => {
                    has_more = items.next().map(|item| stream.enqueue(item, scope)).is_some()
                }
                Step::Map(number, item) => {
                    stream.map_one(number, item, scope);
                    ticker.is_due(pool).then(|| throttle(pool));
                }
                Step::Wait => {
                    // SAFETY: this is the scope's body, which `in_place_scope` runs where it is.
                    unsafe { scope.wait_until(caller_maps, &|| stream.news.load(Relaxed) != news) };
                }
                Step::End => return ControlFlow::Continue(()),
            }
        }
    });
    drop((items, stream));
    outcome.break_value().unwrap_or_else(|| T::from_output(()))
}

struct Stream<T, R, F> {
    state: Lock<State<T, R>>,
    map: F,
    most_helpers: usize,
    /// Counts the changes that the caller may be waiting for. Each Release pairs with the Acquire
    /// before the caller's next look, which therefore sees what it has counted.
    news: AtomicUsize,
}

struct State<T, R> {
    /// The items that nobody has begun, each with its number.
    queue: VecDeque<(usize, T)>,
    /// A place for each item in the window.
    results: VecDeque<Option<R>>,
    /// The number of the window's first item. It wraps.
    sunk: usize,
    helpers: usize,
    /// Whether the caller has ended, or `map` has panicked. The scope then has the panic.
    has_stopped: bool,
}

enum Step<T, R> {
    Sink(R),
    Read,
    Map(usize, T),
    Wait,
    End,
}

impl<T: Send, R: Send, F: Fn(T) -> R + Sync> Stream<T, R, F> {
    /// What the caller should do. The `window` is zero once the input has ended.
    fn next_step(&self, window: usize, may_map: bool) -> Step<T, R> {
        let state = &mut *self.state.lock();
        if state.has_stopped {
            Step::End
        } else if let Some(result) = state.results.front_mut().and_then(Option::take) {
            state.results.pop_front();
            state.sunk = state.sunk.wrapping_add(1);
            Step::Sink(result)
        } else if state.results.len() < window {
            Step::Read
        } else if let Some((number, item)) = may_map.then(|| state.queue.pop_front()).flatten() {
            Step::Map(number, item)
        } else if state.results.is_empty() {
            Step::End
        } else {
            Step::Wait
        }
    }

    fn enqueue<'scope>(&'scope self, item: T, scope: &Scope<'scope>) {
        let mut state = self.state.lock();
        let number = state.sunk.wrapping_add(state.results.len());
        state.results.push_back(None);
        state.queue.push_back((number, item));
        if state.helpers < self.most_helpers {
            state.helpers += 1;
            drop(state);
            scope.spawn(|scope| self.help(scope));
        }
    }

    fn help<'scope>(&'scope self, scope: &Scope<'scope>) {
        let mut ticker = Ticker::new();
        loop {
            let mut state = self.state.lock();
            let Some((number, item)) =
                (!state.has_stopped).then(|| state.queue.pop_front()).flatten()
            else {
                state.helpers -= 1;
                return;
            };
            drop(state);
            self.map_one(number, item, scope);
            if with_registry(|pool| ticker.is_due(pool) && must_pause(pool)) {
                // Between two of a scope's tasks, a worker may leave.
                return scope.spawn(|scope| self.help(scope));
            }
        }
    }

    fn map_one(&self, number: usize, item: T, scope: &Scope<'_>) {
        let outcome = catch(|| (self.map)(item));
        let mut state = self.state.lock();
        let place = number.wrapping_sub(state.sunk);
        let panic = outcome.map(|result| state.results[place] = Some(result)).err();
        state.has_stopped |= panic.is_some();
        drop(state);
        if place == 0 || panic.is_some() {
            // Release: see `news`. Loom cannot see it, as for its partner.
            self.news.fetch_add(1, Release);
            scope.wake_body();
        }
        if let Some(payload) = panic {
            std::panic::resume_unwind(payload);
        }
    }
}

/// Stands aside if need be, and returns whether other work may want this worker.
fn must_pause(pool: &Registry) -> bool {
    let is_wanted = may_be_preempted(pool);
    if !is_wanted {
        throttle(pool);
    }
    is_wanted
}

/// Leaves the helpers nothing more to begin, however the caller ends.
struct StopOnDrop<'a, T, R>(&'a Lock<State<T, R>>);

impl<T, R> Drop for StopOnDrop<'_, T, R> {
    fn drop(&mut self) {
        self.0.lock().has_stopped = true;
    }
}
