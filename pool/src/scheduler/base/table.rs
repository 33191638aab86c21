//! An array that grows through a shared reference and never moves its elements.

use std::sync::OnceLock;

/// Bucket `b` holds `2^b` elements, so there is room for 2^32 - 1 in all.
const BUCKETS: usize = 32;

pub(crate) struct Table<T> {
    buckets: [OnceLock<Box<[T]>>; BUCKETS],
}

impl<T> Table<T> {
    pub(crate) fn new() -> Self {
        Self { buckets: [const { OnceLock::new() }; BUCKETS] }
    }

    /// The element at `index`, if it has been made.
    #[inline]
    pub(crate) fn get(&self, index: usize) -> Option<&T> {
        let (bucket, offset) = locate(index);
        self.buckets[bucket].get().map(|elements| &elements[offset])
    }

    /// The element at `index`. If it is missing, `make` makes it and its whole bucket.
    #[inline]
    pub(crate) fn get_or_make(&self, index: usize, make: impl Fn() -> T) -> &T {
        let (bucket, offset) = locate(index);
        &self.buckets[bucket].get_or_init(|| (0..1_usize << bucket).map(|_| make()).collect())
            [offset]
    }
}

#[inline]
fn locate(index: usize) -> (usize, usize) {
    let bucket = (index + 1).ilog2() as usize;
    (bucket, index + 1 - (1 << bucket))
}
