//! Bins that threads update at once, in the three tiers of Futhark's multicore back end.
//!
//! The type decides the storage: `words` for the primitive types, and `striped` for the rest.

pub mod op;
mod striped;
mod words;

use std::fmt;

use self::op::Operator;
use self::striped::Striped;
use self::words::{Kind, Words};

/// A row of values that any number of threads may update at once, each update in the cheapest way
/// that the type and the operator allow.
///
/// | `T` | With a [named operator](op) | With a closure |
/// |---|---|---|
/// | an integer of 8 to 64 bits | [`Tier::Atomic`] | [`Tier::CompareAndSwap`] |
/// | `f32`, `f64`, `bool`, `char` | [`Tier::CompareAndSwap`] | [`Tier::CompareAndSwap`] |
/// | any other type | [`Tier::Locked`] | [`Tier::Locked`] |
///
/// Updates of one bin take effect one at a time, in no fixed order. They order no other memory, so
/// read the results after joining the threads.
///
/// ```
/// use tussah_sync::{Bins, op};
///
/// let lengths = Bins::new(6, 0_u32);
/// std::thread::scope(|threads| {
///     for line in ["warp and weft", "a raw silk"] {
///         let lengths = &lengths;
///         threads.spawn(move || line.split(' ').for_each(|w| lengths.update(w.len(), op::Add, 1)));
///     }
/// });
/// assert_eq!(lengths.into_vec(), [0, 1, 0, 2, 3, 0]);
/// ```
///
/// Values pass between threads, so they must be `Send`:
///
/// ```compile_fail,E0277
/// let shared = tussah_sync::Bins::new(1, std::rc::Rc::new(0));
/// std::thread::scope(|threads| drop(threads.spawn(|| drop(shared.get(0)))));
/// ```
pub struct Bins<T> {
    store: Store<T>,
    len: usize,
}

enum Store<T> {
    Words(Words<T>),
    Striped(Striped<T>),
}

/// A way in which [`Bins`] makes an update.
///
/// ```
/// use tussah_sync::{Bins, Tier, op};
///
/// assert_eq!(Bins::new(1, 0.0).tier(op::Add), Tier::CompareAndSwap);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tier {
    /// One atomic operation. Where the processor has no such instruction, as for the minimum and
    /// maximum on x86, the compiler makes a loop of it.
    Atomic,
    /// A compare-and-swap loop over the value's bits.
    CompareAndSwap,
    /// Under a [`Lock`](crate::Lock), which other bins may share.
    Locked,
}

impl<T> Bins<T> {
    /// Makes `len` bins that each hold `value`. For bins that differ, convert a `Vec`.
    ///
    /// ```
    /// assert_eq!(tussah_sync::Bins::new(2, 7).into_vec(), [7, 7]);
    /// ```
    pub fn new(len: usize, value: T) -> Self
    where
        T: Clone,
    {
        vec![value; len].into()
    }

    /// Combines `value` into a bin with a named operator.
    ///
    /// # Panics
    ///
    /// If `index` is out of range.
    ///
    /// ```
    /// let first = tussah_sync::Bins::new(1, "weft");
    /// first.update(0, tussah_sync::op::Min, "warp");
    /// assert_eq!(first.get(0), "warp");
    /// ```
    #[inline]
    #[track_caller]
    pub fn update<O: Operator<T>>(&self, index: usize, _op: O, value: T) {
        match self.store_for(index) {
            Store::Words(words) => words.update(index, O::NAME, value, O::combine),
            Store::Striped(striped) => striped.with(index, |bin| O::combine(bin, value)),
        }
    }

    /// Changes a bin with a closure.
    ///
    /// Under compare-and-swap, `change` runs on a copy, and again if another update came between.
    /// Under a lock it runs once, and must not use these bins: that could deadlock.
    ///
    /// # Panics
    ///
    /// If `index` is out of range.
    ///
    /// ```
    /// let groups = tussah_sync::Bins::new(2, Vec::new());
    /// (0..5).for_each(|n| groups.update_with(n % 2, |group| group.push(n)));
    /// assert_eq!(groups.into_vec(), [vec![0, 2, 4], vec![1, 3]]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn update_with(&self, index: usize, change: impl FnMut(&mut T)) {
        match self.store_for(index) {
            Store::Words(words) => words.compare_and_swap(index, change),
            Store::Striped(striped) => striped.with(index, change),
        }
    }

    /// A copy of what a bin holds.
    ///
    /// # Panics
    ///
    /// If `index` is out of range.
    ///
    /// ```
    /// assert_eq!(tussah_sync::Bins::from(vec!['a', 'b']).get(1), 'b');
    /// ```
    #[track_caller]
    pub fn get(&self, index: usize) -> T
    where
        T: Clone,
    {
        match self.store_for(index) {
            Store::Words(words) => words.get(index),
            Store::Striped(striped) => striped.with(index, |bin| bin.clone()),
        }
    }

    /// How [`update`](Self::update) works with `op`.
    ///
    /// ```
    /// # use tussah_sync::{Bins, Tier, op};
    /// assert_eq!(Bins::new(1, 0_i16).tier(op::Min), Tier::Atomic);
    /// assert_eq!(Bins::new(1, 0_u128).tier(op::Min), Tier::Locked);
    /// ```
    pub fn tier(&self, _op: impl Operator<T>) -> Tier {
        match Kind::of::<T>() {
            Some(Kind::Unsigned | Kind::Signed) => Tier::Atomic,
            Some(Kind::Bits) | None => self.closure_tier(),
        }
    }

    /// How [`update_with`](Self::update_with) works.
    ///
    /// ```
    /// # use tussah_sync::{Bins, Tier};
    /// assert_eq!(Bins::new(1, 0_i16).closure_tier(), Tier::CompareAndSwap);
    /// ```
    pub fn closure_tier(&self) -> Tier {
        match self.store {
            Store::Words(_) => Tier::CompareAndSwap,
            Store::Striped(_) => Tier::Locked,
        }
    }

    /// The number of bins.
    ///
    /// ```
    /// assert_eq!(tussah_sync::Bins::new(3, 0).len(), 3);
    /// ```
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bins.
    ///
    /// ```
    /// assert!(tussah_sync::Bins::new(0, 0).is_empty());
    /// ```
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Gives up the values.
    ///
    /// ```
    /// assert_eq!(tussah_sync::Bins::from(vec![1.5, 2.5]).into_vec(), [1.5, 2.5]);
    /// ```
    pub fn into_vec(self) -> Vec<T> {
        match self.store {
            Store::Words(words) => words.into_vec(),
            Store::Striped(striped) => striped.into_vec(),
        }
    }

    #[inline]
    #[track_caller]
    fn store_for(&self, index: usize) -> &Store<T> {
        assert!(index < self.len, "bin {index} is out of range for {} bins", self.len);
        &self.store
    }
}

impl<T> From<Vec<T>> for Bins<T> {
    fn from(values: Vec<T>) -> Self {
        let len = values.len();
        let striped = |values| Store::Striped(Striped::new(values));
        Self { store: Words::new(values).map_or_else(striped, Store::Words), len }
    }
}

impl<T> FromIterator<T> for Bins<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T> fmt::Debug for Bins<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bins").field("len", &self.len).finish_non_exhaustive()
    }
}
