//! How data is cut into segments.

/// How a segmented algorithm's items are cut into segments.
///
/// ```
/// use tussah::{algo::Segments, prelude::*};
///
/// let sums = |segments| (1..=5).into_par_iter().reduce_segments(segments, || 0, |a, b| a + b);
/// assert_eq!(sums(Segments::equal(2)), [3, 7, 5]);
/// assert_eq!(sums(Segments::ragged(&[0, 1, 1, 5])), [1, 0, 14]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Segments<'a>(Cuts<'a>);

#[derive(Clone, Copy, Debug)]
enum Cuts<'a> {
    Every(usize),
    At(&'a [usize]),
}

impl<'a> Segments<'a> {
    /// Segments of `len` items each. The last may be shorter.
    ///
    /// # Panics
    ///
    /// If `len` is zero.
    ///
    /// ```
    /// let rows = tussah::algo::Segments::equal(640);
    /// ```
    #[track_caller]
    pub fn equal(len: usize) -> Self {
        assert!(len > 0, "equal segments must not have a length of zero");
        Self(Cuts::Every(len))
    }

    /// Segment `i` is the items `offsets[i]..offsets[i + 1]`, as in a sparse matrix's rows. It may
    /// be empty. The last offset must be the number of items.
    ///
    /// # Panics
    ///
    /// If `offsets` does not start with 0, or ever decreases. An algorithm panics if it does not
    /// end with the number of items.
    ///
    /// ```
    /// let three_rows = tussah::algo::Segments::ragged(&[0, 4, 4, 9]);
    /// ```
    #[track_caller]
    pub fn ragged(offsets: &'a [usize]) -> Self {
        assert!(offsets.first() == Some(&0), "the offsets of segments must start with 0");
        if let Some(at) = offsets.windows(2).position(|pair| pair[0] > pair[1]) {
            let (from, to) = (offsets[at], offsets[at + 1]);
            panic!("the offsets of segments must not decrease, but segment {at} is {from}..{to}");
        }
        Self(Cuts::At(offsets))
    }

    /// All items as one segment.
    pub(super) const WHOLE: Self = Self(Cuts::Every(usize::MAX));

    /// The number of segments in `items` items.
    #[track_caller]
    pub(super) fn count(self, items: usize) -> usize {
        match self.0 {
            Cuts::Every(len) => items.div_ceil(len),
            Cuts::At(offsets) => {
                let end = offsets[offsets.len() - 1];
                assert!(end == items, "the segments end at {end}, but there are {items} items");
                offsets.len() - 1
            }
        }
    }

    /// The ends of the segments in order, from the first that ends at `index` or later. Those of
    /// equal segments go on past the last item.
    pub(super) fn ends_from(self, index: usize) -> impl Iterator<Item = usize> {
        let mut segment = match self.0 {
            Cuts::Every(len) => index.div_ceil(len).max(1),
            Cuts::At(offsets) => offsets.partition_point(|&end| end < index).max(1),
        };
        std::iter::from_fn(move || {
            segment += 1;
            match self.0 {
                Cuts::Every(len) => Some((segment - 1).saturating_mul(len)),
                Cuts::At(offsets) => offsets.get(segment - 1).copied(),
            }
        })
    }
}
