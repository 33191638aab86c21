//! The loops that hold items outside the slice: two partitions, two merges and a cycle.
//!
//! Each keeps a [`Gap`] true at every comparison, so a panic puts the held items back. An item has
//! one live copy at a time, and only that is compared, so what a comparison does to it through
//! interior mutability is kept. No bound depends on the answers being consistent.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::{ptr, slice};

use super::order::Order;
use crate::tuning::{SORT_NARROW_ITEM, SORT_STREAK};

/// Whether moving an item costs more than a branch that is mispredicted half of the time.
pub(super) const fn is_wide<T>() -> bool {
    size_of::<T>() > 3 * SORT_NARROW_ITEM
}

/// The `len` items at `held` are outside the slice at `items`, whose `len` places from `start` on
/// are empty. Every other place has its item.
struct Gap<T> {
    items: *mut T,
    start: usize,
    held: *mut T,
    len: usize,
}

impl<T> Drop for Gap<T> {
    fn drop(&mut self) {
        // SAFETY: The type's invariant, which each function here upholds wherever it can panic or
        // return. The slice and the held items' memory are apart, and both outlive the gap.
        unsafe { ptr::copy_nonoverlapping(self.held, self.items.add(self.start), self.len) }
    }
}

impl<T> Gap<T> {
    /// Moves the item after the gap to before it if it goes `first`, and else to the end of the
    /// held ones.
    ///
    /// # Safety
    ///
    /// `next` is the place after the gap and is in the slice, and `held` has room for one more.
    #[inline(always)]
    unsafe fn pass(&mut self, next: *const T, first: bool) {
        // SAFETY: The place at `start` is empty or is `next`, and the caller vouches for the place
        // after the held items. Of two copies, the one that is not counted below is dead.
        unsafe {
            let (low, high) = (self.items.add(self.start), self.held.add(self.len));
            if const { size_of::<T>() <= SORT_NARROW_ITEM } {
                let item = next.cast::<MaybeUninit<T>>().read();
                ptr::copy_nonoverlapping(item.as_ptr(), high, 1);
                ptr::copy_nonoverlapping(item.as_ptr(), low, 1);
            } else {
                ptr::copy(next, if first { low } else { high }, 1);
            }
        }
        self.start += usize::from(first);
        self.len += usize::from(!first);
    }

    /// # Safety
    ///
    /// At least `count` items follow the gap, `held` has room for them, and `pivot` is a live item
    /// that is not one of them.
    #[inline]
    unsafe fn pass_all(&mut self, count: usize, pivot: &T, first: &impl Fn(&T, &T) -> bool) {
        // SAFETY: Each `pass` moves the end of the gap on by one, as `next` does, `count` times.
        unsafe {
            let mut next = self.items.add(self.start + self.len);
            repeat::<T>(count, || {
                self.pass(next, first(&*next, pivot));
                next = next.add(1);
            });
        }
    }
}

/// Calls `step` `count` times, with one branch back for each four if a `T` is cheap to move.
#[inline(always)]
fn repeat<T>(mut count: usize, mut step: impl FnMut()) {
    while const { size_of::<T>() <= SORT_NARROW_ITEM } && count >= 4 {
        for _ in 0..4 {
            step();
        }
        count -= 4;
    }
    for _ in 0..count {
        step();
    }
}

/// Moves the items that go `first` to the front, in any order, and returns their number. No branch
/// depends on an answer, since half of those would be mispredicted.
#[inline(never)]
pub(super) fn sweep<T>(items: &mut [T], first: impl Fn(&T) -> bool) -> usize {
    let Some(last) = items.len().checked_sub(1) else { return 0 };
    let (base, mut count) = (items.as_mut_ptr(), 0);
    // SAFETY: There is an item at 0, and the gap below stands for its place.
    let mut held = ManuallyDrop::new(unsafe { base.read() });
    let mut gap = Gap { items: base, start: 0, held: (&raw mut held).cast(), len: 1 };
    // The `count` that go first are followed by the others, and those by a gap of one.
    repeat::<T>(last, || {
        // SAFETY: The gap is at `gap.items`, which is before `last` and not before `count`. After
        // the comparison, the item at `count` fills the gap, unless it is the gap, and the next
        // item takes its place and leaves the new gap.
        unsafe {
            let next = gap.items.add(1);
            let goes_first = first(&*next);
            ptr::copy(base.add(count), gap.items, 1);
            ptr::copy_nonoverlapping(next, base.add(count), 1);
            gap.items = next;
            count += usize::from(goes_first);
        }
    });
    drop(gap);
    let goes_first = first(&items[last]);
    items.swap(count, last);
    count + usize::from(goes_first)
}

/// Moves the items that go `first`, given the one at `pivot`, to the front. Both sides keep their
/// order, and `pivot_first` says which the pivot joins. Returns the number that went first, and how
/// many of the others were before the pivot.
#[inline(never)]
pub(super) fn partition<T>(
    items: &mut [T],
    pivot: usize,
    pivot_first: bool,
    scratch: &mut [MaybeUninit<T>],
    first: impl Fn(&T, &T) -> bool,
) -> (usize, usize) {
    let len = items.len();
    assert!(pivot < len && len <= scratch.len());
    let mut gap =
        Gap { items: items.as_mut_ptr(), start: 0, held: scratch.as_mut_ptr().cast(), len: 0 };
    // SAFETY: `len` items pass in all, and `scratch` has room for them. The pivot is compared where
    // it lies until the gap reaches it, and from then on where `pass` has put it.
    unsafe {
        let unmoved = gap.items.add(pivot);
        gap.pass_all(pivot, &*unmoved, &first);
        let held_before = gap.len;
        let moved = if pivot_first { gap.items.add(gap.start) } else { gap.held.add(gap.len) };
        gap.pass(unmoved, pivot_first);
        gap.pass_all(len - pivot - 1, &*moved, &first);
        (gap.start, held_before)
    }
}

/// Merges the sorted runs before and from `middle`. `scratch` must have room for the left one.
///
/// The left run is held, so the gap lies between the merged items and the rest of the right run.
/// Items go one by one without a branch, but after a streak from one run, a search finds how many
/// more follow, and those go at once.
pub(super) fn merge<T>(
    items: &mut [T],
    middle: usize,
    scratch: &mut [MaybeUninit<T>],
    order: &impl Order<T>,
) {
    let (left, [first, ..]) = items.split_at(middle) else { return };
    let moving = streak(left.len(), |nth| order.is_less(first, &left[middle - 1 - nth]));
    // A search for each item costs less than moving many wide ones twice.
    let ratio = if is_wide::<T>() { 1 } else { 4 };
    if items.len() - middle < moving / ratio {
        return merge_few(items, middle, scratch, order);
    }
    let (mut right, held) = (items.len() - middle, scratch[..moving].as_mut_ptr().cast());
    let (items, start) = (items.as_mut_ptr(), middle - moving);
    // SAFETY: The `moving` items before `middle` fit in `scratch`, and the gap stands for them.
    unsafe { ptr::copy_nonoverlapping(items.add(start), held, moving) };
    let mut gap = Gap { items, start, held, len: moving };
    while gap.len > 0 && right > 0 {
        let (steps, held_before) = (gap.len.min(right).min(SORT_STREAK), gap.len);
        // SAFETY: `right` items follow the gap, from `next` on. Each step takes one item from one
        // run to the gap's first place, after its comparison, and neither run has under `steps`.
        let next = unsafe {
            let mut next = items.add(gap.start + gap.len);
            for _ in 0..steps {
                let from_right = order.is_less(&*next, &*gap.held);
                let from = if from_right { next } else { gap.held };
                ptr::copy_nonoverlapping(from, items.add(gap.start), 1);
                next = next.add(from_right.into());
                gap.held = gap.held.add((!from_right).into());
                (gap.start, gap.len) = (gap.start + 1, gap.len - usize::from(!from_right));
            }
            next
        };
        let from_left = held_before - gap.len;
        right -= steps - from_left;
        // SAFETY: These are the live items of the two runs, and are not used once any has moved.
        let runs = unsafe {
            [(gap.held, gap.len), (next, right)].map(|(at, len)| slice::from_raw_parts(at, len))
        };
        if from_left == 0 {
            let count = streak(right, |nth| order.is_less(&runs[1][nth], &runs[0][0]));
            // SAFETY: `count <= right`, and the gap moves past as many.
            unsafe { ptr::copy(next, items.add(gap.start), count) };
            (gap.start, right) = (gap.start + count, right - count);
        } else if from_left == steps {
            let count = streak(gap.len, |nth| !order.is_less(&runs[1][0], &runs[0][nth]));
            // SAFETY: `count <= gap.len`, and the gap shrinks by as many.
            unsafe {
                ptr::copy_nonoverlapping(gap.held, items.add(gap.start), count);
                gap.held = gap.held.add(count);
            }
            (gap.start, gap.len) = (gap.start + count, gap.len - count);
        }
    }
}

/// As [`merge`], for a right run that is shorter than the left. Only the right one is held, so
/// the left one moves once. The gap lies between the rest of the left run and the merged items.
fn merge_few<T>(
    items: &mut [T],
    middle: usize,
    scratch: &mut [MaybeUninit<T>],
    order: &impl Order<T>,
) {
    let len = items[middle..].len();
    let (items, held) = (items.as_mut_ptr(), scratch[..len].as_mut_ptr().cast());
    // SAFETY: The `len` items from `middle` on fit in `scratch`, and the gap stands for them.
    unsafe { ptr::copy_nonoverlapping(items.add(middle), held, len) };
    let mut gap = Gap { items, start: middle, held, len };
    while gap.len > 0 {
        // SAFETY: These are live items, and are not used once any has moved.
        let (left, last) =
            unsafe { (slice::from_raw_parts(items, gap.start), &*held.add(gap.len - 1)) };
        let count = streak(left.len(), |nth| order.is_less(last, &left[left.len() - 1 - nth]));
        gap.start -= count;
        // SAFETY: `count` was at most `gap.start`. That many items cross the gap, whose last place
        // then gets the last held item. Nothing can panic before the gap is true again.
        unsafe {
            ptr::copy(items.add(gap.start), items.add(gap.start + gap.len), count);
            gap.len -= 1;
            ptr::copy_nonoverlapping(held.add(gap.len), items.add(gap.start + gap.len), 1);
        }
    }
}

/// The first index below `len` that does not `hold`, or else `len`, if none after it holds. It
/// takes steps that double and then halve. Whatever the answers, the result is at most `len`.
#[inline]
fn streak(len: usize, holds: impl Fn(usize) -> bool) -> usize {
    let mut step = 1;
    while step <= len && holds(step - 1) {
        step *= 2;
    }
    let mut count = step / 2;
    step /= 4;
    while step > 0 {
        if count + step <= len && holds(count + step - 1) {
            count += step;
        }
        step /= 2;
    }
    count
}

/// Has the items at the first places of the `pairs` trade with those at the second ones, in some
/// order. It takes two moves for each pair, where swaps take three.
#[inline]
pub(super) fn cycle<T>(items: &mut [T], mut pairs: impl Iterator<Item = [usize; 2]>) {
    let (base, len) = (items.as_mut_ptr(), items.len());
    let Some([first, second]) = pairs.next() else { return };
    assert!(first < len);
    // SAFETY: There is an item at `first`, and the gap below stands for its place.
    let mut held = ManuallyDrop::new(unsafe { base.add(first).read() });
    let mut gap = Gap { items: base, start: first, held: (&raw mut held).cast(), len: 1 };
    let mut fill_from = |place: usize| {
        assert!(place < len);
        // SAFETY: Both places are in the slice, and the gap moves to the one that is left.
        unsafe { ptr::copy(base.add(place), base.add(gap.start), 1) };
        gap.start = place;
    };
    fill_from(second);
    pairs.flatten().for_each(fill_from);
}

/// As `rotate_right(1)`, without its cost for a few items.
#[inline]
pub(super) fn move_back<T>(items: &mut [T]) {
    if let len @ 2.. = items.len() {
        let base = items.as_mut_ptr();
        // SAFETY: The last item is held while the others move up, and nothing can panic.
        unsafe {
            let last = base.add(len - 1).read();
            ptr::copy(base, base.add(1), len - 1);
            base.write(last);
        }
    }
}
