//! Stages that run one item at a time.

use std::convert::Infallible;
use std::fmt;
use std::sync::Mutex;

use super::engine::Mode;
use super::{Pipeline, lock};

/// A [`Pipeline`] whose next stage is serial. The stages after that are parallel again.
///
/// ```
/// let (mut sum, mut sums) = (0, Vec::new());
/// let serial: tussah::flow::Serial<'_, i32> = tussah::flow::pipeline(1..=3, 8).in_order();
/// serial.map(|n| (sum += n, sum).1).in_order().for_each(|sum| sums.push(sum));
/// assert_eq!(sums, [1, 3, 6]);
/// ```
#[must_use = "a pipeline does nothing until `for_each` or `try_for_each` ends it"]
pub struct Serial<'a, T, E = Infallible> {
    before: Pipeline<'a, T, E>,
    mode: Mode,
}

impl<'a, T: Send + 'a, E: Send + 'a> Serial<'a, T, E> {
    pub(super) fn new(before: Pipeline<'a, T, E>, mode: Mode) -> Self {
        Self { before, mode }
    }

    /// Adds a serial stage that replaces each item.
    ///
    /// ```
    /// let mut numbers = 0..;
    /// let numbered = tussah::flow::pipeline(5..9, 4).in_order().map(|n| (numbers.next(), n));
    /// numbered.for_each(|(number, n)| assert_eq!(number, Some(n - 5)));
    /// ```
    pub fn map<U: Send + 'a>(self, mut map: impl FnMut(T) -> U + Send + 'a) -> Pipeline<'a, U, E> {
        self.stage(move |item| Ok(Some(map(item))))
    }

    /// Adds a serial stage that drops each item that it does not `keep`.
    ///
    /// ```
    /// let (mut seen, mut text) = (std::collections::HashSet::new(), String::new());
    /// let firsts = tussah::flow::pipeline("tussah".chars(), 4).in_order().filter(|&c| seen.insert(c));
    /// firsts.in_order().for_each(|letter| text.push(letter));
    /// assert_eq!(text, "tusah");
    /// ```
    pub fn filter(self, mut keep: impl FnMut(&T) -> bool + Send + 'a) -> Pipeline<'a, T, E> {
        self.filter_map(move |item| keep(&item).then_some(item))
    }

    /// Adds a serial stage that replaces or drops each item.
    ///
    /// ```
    /// let mut last = None;
    /// let steps = tussah::flow::pipeline([1, 3, 5], 4).in_order();
    /// steps.filter_map(|n| Some(n - last.replace(n)?)).for_each(|step| assert_eq!(step, 2));
    /// ```
    pub fn filter_map<U: Send + 'a>(
        self,
        mut map: impl FnMut(T) -> Option<U> + Send + 'a,
    ) -> Pipeline<'a, U, E> {
        self.stage(move |item| Ok(map(item)))
    }

    /// Adds a serial stage that replaces each item, or fails.
    ///
    /// ```
    /// let mut left = 10_u32;
    /// let spend = |cost| left.checked_sub(cost).map(|rest| left = rest).ok_or(cost);
    /// let paid = tussah::flow::pipeline(1.., 4).in_order().try_map(spend);
    /// assert_eq!(paid.try_for_each(Ok), Err(5));
    /// ```
    pub fn try_map<U: Send + 'a>(
        self,
        mut map: impl FnMut(T) -> Result<U, E> + Send + 'a,
    ) -> Pipeline<'a, U, E> {
        self.stage(move |item| map(item).map(Some))
    }

    /// Adds a last serial stage, and runs the pipeline in the current pool.
    ///
    /// # Errors
    ///
    /// That of the earliest item for which a stage has failed.
    ///
    /// ```
    /// use std::io::Write;
    ///
    /// let mut output = Vec::new();
    /// tussah::flow::pipeline(1..=3, 4).in_order().try_for_each(|n| write!(output, "{n}")).unwrap();
    /// assert_eq!(output, b"123");
    /// ```
    pub fn try_for_each(self, mut op: impl FnMut(T) -> Result<(), E> + Send + 'a) -> Result<(), E> {
        self.stage(move |item| op(item).map(|()| None)).run()
    }

    fn stage<U: Send + 'a>(
        self,
        step: impl FnMut(T) -> Result<Option<U>, E> + Send + 'a,
    ) -> Pipeline<'a, U, E> {
        let step = Mutex::new(step);
        self.before.stage(self.mode, move |item| lock(&step)(item))
    }
}

impl<'a, T: Send + 'a> Serial<'a, T> {
    /// As [`try_for_each`](Self::try_for_each), for a pipeline that cannot fail.
    ///
    /// ```
    /// let mut count = 0;
    /// tussah::flow::pipeline(0..9, 4).any_order().for_each(|_| count += 1);
    /// assert_eq!(count, 9);
    /// ```
    pub fn for_each(self, mut op: impl FnMut(T) + Send + 'a) {
        let Ok(()) = self.try_for_each(move |item| {
            op(item);
            Ok(())
        });
    }
}

impl<T, E> fmt::Debug for Serial<'_, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Serial").field("before", &self.before).field("mode", &self.mode).finish()
    }
}
