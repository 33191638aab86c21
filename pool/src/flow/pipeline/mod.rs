//! A pipeline's typed side: chaining stages, and holding the items between them.

mod engine;
mod serial;

use std::convert::Infallible;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crossbeam_utils::CachePadded;
use tussah_sync::Scratch;

use self::engine::{Mode, Outcome, Stage};
pub use self::serial::Serial;
use crate::context::{Cancelled, check_cancelled};
use crate::scheduler::{Table, with_registry};

/// Begins a [`Pipeline`] over the items of `source`, of which at most `limit` are in flight.
///
/// An item is in flight from when its reading begins until it has left the last stage. So the limit
/// bounds the memory. A few for each thread keep them all busy, unless some items take far longer
/// than others.
///
/// Any of the pool's threads may read the source, one at a time. While one is blocked there, the
/// others go on with the items that have been read.
///
/// # Panics
///
/// If `limit` is zero.
///
/// ```
/// use std::io::{self, BufRead, Write};
///
/// let (input, mut output) = ("warp\n\nweft\n".as_bytes(), Vec::new());
/// tussah::flow::pipeline(input.lines(), 16)
///     .try_map(|line| line)
///     .filter(|line| !line.is_empty())
///     .map(|line| line.to_uppercase())
///     .in_order()
///     .try_for_each(|line| writeln!(output, "{line}"))?;
/// assert_eq!(output, b"WARP\nWEFT\n");
/// # Ok::<(), io::Error>(())
/// ```
#[track_caller]
pub fn pipeline<'a, I, E>(source: I, limit: usize) -> Pipeline<'a, I::Item, E>
where
    I: IntoIterator<Item: Send + 'a, IntoIter: Send + 'a>,
    E: Send + 'a,
{
    assert!(limit > 0, "a pipeline's limit on the items in flight must not be zero");
    let source = Mutex::new(source.into_iter());
    let output = Places::new();
    let places = Arc::clone(&output);
    let run = Box::new(move |token| places.put(token, Ok(lock(&source).next())));
    Pipeline { stages: vec![Stage { mode: Mode::Source, run }], output, limit, check: || Ok(()) }
}

/// Stages through which items pass, whose last gives a `T` or fails with an `E`. See [`pipeline`].
///
/// The methods here add a *parallel* stage, which may run many items at once. Put
/// [`in_order`](Self::in_order) or [`any_order`](Self::any_order) before one to make that stage
/// *serial*: it then runs one item at a time, and its closure may change what it has captured.
/// Different stages may run at the same time.
///
/// After an error, no more is read, later items begin no further stage, and earlier ones go on to
/// the end. The error that is returned is that of the earliest item. After a panic, no item begins a
/// further stage, and the panic is resumed. Either way each item is dropped once, and the call first
/// waits for a read that has begun.
///
/// ```
/// let (mut line_number, mut total) = (0, 0);
/// let outcome = tussah::flow::pipeline(["4", "2", "x", "y"], 8)
///     .in_order()
///     .map(|text| (line_number += 1, (line_number, text)).1)
///     .try_map(|(number, text)| text.parse::<u32>().map_err(|_| number))
///     .in_order()
///     .try_for_each(|value| Ok(total += value));
/// assert_eq!((outcome, total), (Err(3), 6));
/// ```
#[must_use = "a pipeline does nothing until `for_each` or `try_for_each` ends it"]
pub struct Pipeline<'a, T, E = Infallible> {
    stages: Vec<Stage<'a, E>>,
    output: Arc<Places<T>>,
    limit: usize,
    check: fn() -> Result<(), E>,
}

impl<'a, T: Send + 'a, E: Send + 'a> Pipeline<'a, T, E> {
    /// Adds a parallel stage that replaces each item.
    ///
    /// ```
    /// tussah::flow::pipeline(0..9, 4).map(|n| 2 * n).for_each(|n| assert_eq!(n % 2, 0));
    /// ```
    pub fn map<U: Send + 'a>(self, map: impl Fn(T) -> U + Send + Sync + 'a) -> Pipeline<'a, U, E> {
        self.stage(Mode::Parallel, move |item| Ok(Some(map(item))))
    }

    /// As [`map`](Self::map), with state to reuse. `init` makes no more of those than there are
    /// threads in the stage at once.
    ///
    /// ```
    /// use std::fmt::Write;
    ///
    /// let digits = |text: &mut String, n| (text.clear(), write!(text, "{n}"), text.len()).2;
    /// tussah::flow::pipeline(10..99, 4).map_init(String::new, digits).for_each(|n| assert_eq!(n, 2));
    /// ```
    pub fn map_init<S: Send + 'a, U: Send + 'a>(
        self,
        init: impl Fn() -> S + Send + Sync + 'a,
        map: impl Fn(&mut S, T) -> U + Send + Sync + 'a,
    ) -> Pipeline<'a, U, E> {
        let states = Scratch::new(init);
        self.map(move |item| map(&mut states.acquire(), item))
    }

    /// Adds a parallel stage that drops each item that it does not `keep`.
    ///
    /// ```
    /// tussah::flow::pipeline(0..9, 4).filter(|&n| n > 5).for_each(|n| assert!(n > 5));
    /// ```
    pub fn filter(self, keep: impl Fn(&T) -> bool + Send + Sync + 'a) -> Self {
        self.filter_map(move |item| keep(&item).then_some(item))
    }

    /// Adds a parallel stage that replaces or drops each item.
    ///
    /// ```
    /// let numbers = tussah::flow::pipeline(["7", "x"], 4).filter_map(|text| text.parse().ok());
    /// numbers.for_each(|n: u8| assert_eq!(n, 7));
    /// ```
    pub fn filter_map<U: Send + 'a>(
        self,
        map: impl Fn(T) -> Option<U> + Send + Sync + 'a,
    ) -> Pipeline<'a, U, E> {
        self.stage(Mode::Parallel, move |item| Ok(map(item)))
    }

    /// Adds a parallel stage that replaces each item, or fails. All stages have one type of error.
    ///
    /// ```
    /// let numbers = tussah::flow::pipeline(["7", "x"], 4).try_map(str::parse::<u8>);
    /// assert!(numbers.try_for_each(|_| Ok(())).is_err());
    /// ```
    pub fn try_map<U: Send + 'a>(
        self,
        map: impl Fn(T) -> Result<U, E> + Send + Sync + 'a,
    ) -> Pipeline<'a, U, E> {
        self.stage(Mode::Parallel, move |item| map(item).map(Some))
    }

    /// Makes the next stage serial, and has it take the items in the order of the source.
    ///
    /// ```
    /// let mut text = String::new();
    /// tussah::flow::pipeline('a'..='d', 4).in_order().for_each(|letter| text.push(letter));
    /// assert_eq!(text, "abcd");
    /// ```
    pub fn in_order(self) -> Serial<'a, T, E> {
        Serial::new(self, Mode::InOrder)
    }

    /// Makes the next stage serial, and has it take the items as they come.
    ///
    /// ```
    /// let mut total = 0;
    /// tussah::flow::pipeline(1..=4, 4).map(|n| n * n).any_order().for_each(|n| total += n);
    /// assert_eq!(total, 30);
    /// ```
    pub fn any_order(self) -> Serial<'a, T, E> {
        Serial::new(self, Mode::AnyOrder)
    }

    /// Has every stage and the source fail with [`Cancelled`], once a
    /// [token](crate::CancelToken) that is over the call is cancelled.
    ///
    /// ```
    /// let token = tussah::CancelToken::new();
    /// let endless = tussah::flow::pipeline(0_u64.., 4).cancellable();
    /// let outcome = token.run(|| endless.try_for_each(|_| Ok(token.cancel())));
    /// assert_eq!(outcome, Err(tussah::Cancelled));
    /// ```
    pub fn cancellable(self) -> Self
    where
        E: From<Cancelled>,
    {
        Self { check: || Ok(check_cancelled()?), ..self }
    }

    /// Adds a last parallel stage, and runs the pipeline in the current pool.
    ///
    /// # Errors
    ///
    /// That of the earliest item for which a stage has failed.
    ///
    /// ```
    /// let check = |n| if n < 5 { Ok(()) } else { Err(n) };
    /// assert_eq!(tussah::flow::pipeline(0.., 64).try_for_each(check), Err(5));
    /// ```
    pub fn try_for_each(self, op: impl Fn(T) -> Result<(), E> + Send + Sync + 'a) -> Result<(), E> {
        self.stage(Mode::Parallel, move |item| op(item).map(|()| None)).run()
    }

    /// Adds a stage that passes an item on, drops it, or fails.
    fn stage<U: Send + 'a>(
        self,
        mode: Mode,
        step: impl Fn(T) -> Result<Option<U>, E> + Send + Sync + 'a,
    ) -> Pipeline<'a, U, E> {
        let Self { mut stages, output: input, limit, check } = self;
        let output = Places::new();
        let places = Arc::clone(&output);
        let run = Box::new(move |token| places.put(token, step(input.take(token))));
        stages.push(Stage { mode, run });
        Pipeline { stages, output, limit, check }
    }
}

impl<'a, T: Send + 'a> Pipeline<'a, T> {
    /// As [`try_for_each`](Self::try_for_each), for a pipeline that cannot fail.
    ///
    /// ```
    /// tussah::flow::pipeline(["warp", "weft"], 4).for_each(|word| println!("{word}"));
    /// ```
    pub fn for_each(self, op: impl Fn(T) + Send + Sync + 'a) {
        let Ok(()) = self.try_for_each(move |item| {
            op(item);
            Ok(())
        });
    }
}

impl<E: Send> Pipeline<'_, Infallible, E> {
    fn run(self) -> Result<(), E> {
        with_registry(|pool| engine::run(pool, self.stages, self.limit, self.check))
    }
}

impl<T, E> fmt::Debug for Pipeline<'_, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stages = Vec::from_iter(self.stages.iter().map(|stage| stage.mode));
        f.debug_struct("Pipeline").field("stages", &stages).field("limit", &self.limit).finish()
    }
}

/// The items between two stages, by their tokens. Only a token's holder takes its lock.
struct Places<T>(Table<CachePadded<Mutex<Option<T>>>>);

impl<T> Places<T> {
    fn new() -> Arc<Self> {
        Arc::new(Self(Table::new()))
    }

    fn put<E>(&self, token: usize, output: Result<Option<T>, E>) -> Outcome<E> {
        match output {
            Ok(None) => Outcome::Dropped,
            Ok(item) => {
                *lock(self.0.get_or_make(token, CachePadded::default)) = item;
                Outcome::Passed
            }
            Err(error) => Outcome::Failed(error),
        }
    }

    fn take(&self, token: usize) -> T {
        let item = self.0.get(token).and_then(|place| lock(place).take());
        item.expect("the stage before has passed an item on")
    }
}

/// Takes a lock that no other thread wants. A panic under it stops the pipeline anyway.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
