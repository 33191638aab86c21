//! Values that threads borrow by token.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::{fmt, vec};

use super::claims::Claim;
use super::shelves::{Shelf, Shelves};
use crate::shim::const_unless_loom;

/// Values that any thread may borrow one at a time: what an array indexed by thread number is for.
///
/// A borrower gets a value that is free, most often the one that it had last. If none is free, it
/// gets a new one. So it never waits for another borrower, from whatever thread and however deeply
/// nested, and there are never more values than there have been borrowers at one time. The values
/// stay until the owner takes them.
///
/// ```
/// let counts = tussah_sync::Scratch::new(|| [0_u32; 2]);
/// std::thread::scope(|threads| {
///     for start in 0..4 {
///         let counts = &counts;
///         threads.spawn(move || (start..100).step_by(4).for_each(|n| counts.acquire()[n % 2] += 1));
///     }
/// });
/// assert_eq!(counts.merge(|a, b| [a[0] + b[0], a[1] + b[1]]), Some([50, 50]));
/// ```
///
/// Values pass between threads, so they must be `Send`:
///
/// ```compile_fail,E0277
/// let shared = tussah_sync::Scratch::new(|| std::rc::Rc::new(0));
/// std::thread::scope(|threads| drop(threads.spawn(|| drop(shared.acquire()))));
/// ```
pub struct Scratch<T, F = fn() -> T> {
    shelves: Shelves<T>,
    init: F,
}

// SAFETY: only a token's holder reaches its value, which is as if it were sent there.
unsafe impl<T: Send, F: Sync> Sync for Scratch<T, F> {}

impl<T, F: Fn() -> T> Scratch<T, F> {
    const_unless_loom! {
        /// Makes a store with no values, which makes them with `init`.
        ///
        /// If `init` captures nothing, the type is `Scratch<T>`, which a `static` or a field can
        /// have. Otherwise see [`BoxedScratch`].
        ///
        /// ```
        /// use tussah_sync::Scratch;
        ///
        /// static BUFFERS: Scratch<Vec<u8>> = Scratch::new(|| Vec::with_capacity(4096));
        /// BUFFERS.acquire().push(1);
        /// ```
        pub fn new(init: F) -> Self {
            Self { shelves: Shelves::new(), init }
        }
    }

    /// Borrows a value until the guard is dropped. It is as its last borrower left it, even if that
    /// one panicked.
    ///
    /// ```
    /// let texts = tussah_sync::Scratch::new(String::new);
    /// texts.acquire().push_str("kept");
    /// let (outer, inner) = (texts.acquire(), texts.acquire());
    /// assert_eq!((outer.as_str(), inner.as_str()), ("kept", ""));
    /// ```
    #[inline]
    pub fn acquire(&self) -> ScratchGuard<'_, T> {
        let (claim, shelf) = self.shelves.claim();
        // SAFETY: this thread holds the shelf's token. If `init` borrows too, it gets another
        // shelf.
        unsafe { &mut *shelf.value.get() }.get_or_insert_with(&self.init);
        ScratchGuard { shelf, _claim: claim, value: PhantomData }
    }

    /// Calls `body` with a borrowed value.
    ///
    /// ```
    /// let calls = tussah_sync::Scratch::new(|| 0);
    /// calls.with(|count| *count += 1);
    /// assert_eq!(calls.with(|count| *count), 1);
    /// ```
    #[inline]
    pub fn with<R>(&self, body: impl FnOnce(&mut T) -> R) -> R {
        body(&mut self.acquire())
    }
}

/// A [`Scratch`] whose initialiser may capture, with a type that a field can have.
///
/// ```
/// use tussah_sync::{BoxedScratch, Scratch};
///
/// struct Decoder {
///     rows: BoxedScratch<Vec<u8>>,
/// }
/// let width = 640;
/// let decoder = Decoder { rows: Scratch::boxed(move || vec![0; width]) };
/// assert_eq!(decoder.rows.acquire().len(), 640);
/// ```
pub type BoxedScratch<T> = Scratch<T, Box<dyn Fn() -> T + Send + Sync>>;

impl<T> BoxedScratch<T> {
    /// As [`new`](Self::new), with `init` in a box.
    ///
    /// ```
    /// let first = 7;
    /// assert_eq!(*tussah_sync::Scratch::boxed(move || first).acquire(), 7);
    /// ```
    pub fn boxed(init: impl Fn() -> T + Send + Sync + 'static) -> Self {
        Self::new(Box::new(init))
    }
}

impl<T, F> Scratch<T, F> {
    /// Borrows, one after another, each value that nobody else has just then. It makes none. This
    /// is how to read or reset the values of a store that is shared, as one in a `static` is.
    ///
    /// ```
    /// static COUNTS: tussah_sync::Scratch<u32> = tussah_sync::Scratch::new(|| 0);
    /// *COUNTS.acquire() += 5;
    /// assert_eq!(COUNTS.acquire_each().map(|mut n| std::mem::take(&mut *n)).sum::<u32>(), 5);
    /// ```
    pub fn acquire_each(&self) -> impl Iterator<Item = ScratchGuard<'_, T>> {
        self.shelves.claim_each().filter_map(|(claim, shelf)| {
            // SAFETY: this thread holds the shelf's token.
            let has_value = unsafe { &*shelf.value.get() }.is_some();
            has_value.then_some(ScratchGuard { shelf, _claim: claim, value: PhantomData })
        })
    }

    /// The values made so far. They stay, for the next borrowers.
    ///
    /// ```
    /// let mut buffers = tussah_sync::Scratch::new(Vec::new);
    /// buffers.acquire().push(1);
    /// buffers.iter_mut().for_each(Vec::clear);
    /// assert!(buffers.acquire().is_empty());
    /// ```
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.shelves.values().flatten()
    }

    /// Takes the values out as it yields them. Each leaves a gap, where a later borrower makes a
    /// new one.
    ///
    /// ```
    /// let mut sums = tussah_sync::Scratch::new(|| 0);
    /// *sums.acquire() += 5;
    /// assert_eq!(sums.drain().sum::<i32>(), 5);
    /// assert_eq!(*sums.acquire(), 0);
    /// ```
    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        self.shelves.values().filter_map(Option::take)
    }

    /// Combines the values with `op`, or returns `None` if none was made. Which work went into
    /// which value is not fixed, so `op` should be commutative as well as associative.
    ///
    /// ```
    /// let sums = tussah_sync::Scratch::new(|| 1);
    /// drop((sums.acquire(), sums.acquire()));
    /// assert_eq!(sums.merge(|a, b| a + b), Some(2));
    /// ```
    pub fn merge(mut self, op: impl FnMut(T, T) -> T) -> Option<T> {
        self.drain().reduce(op)
    }
}

impl<T: Default> Default for Scratch<T> {
    fn default() -> Self {
        Self::new(T::default)
    }
}

impl<T, F> IntoIterator for Scratch<T, F> {
    type Item = T;
    type IntoIter = vec::IntoIter<T>;

    fn into_iter(mut self) -> vec::IntoIter<T> {
        self.drain().collect::<Vec<_>>().into_iter()
    }
}

impl<T, F> fmt::Debug for Scratch<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scratch").finish_non_exhaustive()
    }
}

/// A value that is borrowed from a [`Scratch`], until this is dropped.
///
/// ```
/// let buffers = tussah_sync::Scratch::new(Vec::new);
/// let mut buffer: tussah_sync::ScratchGuard<'_, _> = buffers.acquire();
/// buffer.push(1);
/// ```
///
/// Threads can share a guard only if they could share its value:
///
/// ```compile_fail,E0277
/// let cells = tussah_sync::Scratch::new(|| std::cell::Cell::new(0));
/// let guard = cells.acquire();
/// std::thread::scope(|threads| drop(threads.spawn(|| guard.set(1))));
/// ```
#[must_use = "dropping the guard gives the value back"]
pub struct ScratchGuard<'a, T> {
    /// It has a value.
    shelf: &'a Shelf<T>,
    _claim: Claim<'a>,
    value: PhantomData<&'a mut T>,
}

// SAFETY: the guard stands for a `&mut T`, and any thread may release a token.
unsafe impl<T: Send> Send for ScratchGuard<'_, T> {}
// SAFETY: a shared guard gives out only `&T`.
unsafe impl<T: Sync> Sync for ScratchGuard<'_, T> {}

impl<T> Deref for ScratchGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the shelf's token, so nothing else reaches the value.
        unsafe { &*self.shelf.value.get() }.as_ref().expect("`acquire` made the value")
    }
}

impl<T> DerefMut for ScratchGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`, and the guard is borrowed exclusively.
        unsafe { &mut *self.shelf.value.get() }.as_mut().expect("`acquire` made the value")
    }
}

impl<T: fmt::Debug> fmt::Debug for ScratchGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}
