//! Moving the segments of a slice so that those of each bucket lie together.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use super::share::{each, take_front};

/// Segments of a slice, in the order that they are to have.
pub(super) type Bucket<'a, T> = Vec<&'a mut [T]>;

/// One bucket's place in the slice and in the scratch, and where each of its segments ends there.
pub(super) struct Grouped<'a, T> {
    pub(super) items: &'a mut [T],
    pub(super) scratch: &'a mut [MaybeUninit<T>],
    pub(super) ends: Vec<usize>,
    /// Where the scratch has the items that belong there.
    held: Vec<Range<usize>>,
}

/// Has `cut` divide `items` into buckets, and then puts those one after another. A segment that is
/// in its place stays there. The others are all copied to `scratch`, and then back.
///
/// # Safety
///
/// The segments that `cut` returns must have each item of its argument, and no other.
pub(super) unsafe fn regroup<'a, T: Send>(
    mut items: &'a mut [T],
    mut scratch: &'a mut [MaybeUninit<T>],
    cut: impl FnOnce(&mut [T]) -> Vec<Bucket<'_, T>>,
) -> Vec<Grouped<'a, T>> {
    let mut place = items.as_ptr().addr();
    let mut copies = Vec::from_iter(cut(items).into_iter().map(|segments| {
        let (start, len) = (place, segments.iter().map(|segment| segment.len()).sum());
        place += len * size_of::<T>();
        let scratch = take_front(&mut scratch, len);
        (start, segments, Grouped { items: &mut [], scratch, ends: Vec::new(), held: Vec::new() })
    }));
    each(&mut copies, &|(start, segments, Grouped { scratch, ends, held, .. })| {
        for segment in segments {
            let at = ends.last().copied().unwrap_or(0);
            let range = at..at + segment.len();
            ends.push(range.end);
            if segment.as_ptr().addr() != *start + at * size_of::<T>() {
                let room = scratch[range.clone()].as_mut_ptr().cast();
                // SAFETY: the room is as long as the segment. Its copy is not live yet.
                unsafe { ptr::copy_nonoverlapping(segment.as_ptr(), room, segment.len()) };
                held.push(range);
            }
        }
    });
    let groups = Vec::from_iter(copies.into_iter().map(|(_, _, group)| group));
    let placed = |group: Grouped<'a, T>| Grouped {
        items: take_front(&mut items, group.scratch.len()),
        ..group
    };
    let mut pending = CopyBack(groups.into_iter().map(placed).collect());
    each(&mut pending.0, &copy_back);
    std::mem::take(&mut pending.0)
}

/// Once any copy has gone back, all must. A subscriber may panic in a fork, so this sees to that.
struct CopyBack<'a, T>(Vec<Grouped<'a, T>>);

impl<T> Drop for CopyBack<'_, T> {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(copy_back);
    }
}

fn copy_back<T>(Grouped { items, scratch, held, .. }: &mut Grouped<'_, T>) {
    for range in held.drain(..) {
        let (copy, place) = (&scratch[range.clone()], &mut items[range]);
        // SAFETY: the scratch has a copy of every item that is not in its place, and no item has
        // been used since it was copied. So when all are back, the slice has each item once.
        unsafe { ptr::copy_nonoverlapping(copy.as_ptr().cast(), place.as_mut_ptr(), place.len()) };
    }
}
