//! Sorts of a few items by a sorting network: a list of pairs of places, each of which is put in
//! order in turn. The list depends only on the length, so no branch depends on an answer.

use std::mem::MaybeUninit;
use std::{array, hint, mem, ptr};

use super::order::Order;
use crate::tuning::{SORT_NARROW_ITEM, SORT_NETWORK};

/// The pairs for a length `len` are `pairs[starts[len]..starts[len + 1]]`. In each of them,
/// `low < high < len`.
struct Networks {
    starts: [u16; SORT_NETWORK + 2],
    pairs: [[u8; 2]; ROOM],
}

/// A bound on the pairs of all lengths. The build fails if it is too low.
const ROOM: usize = SORT_NETWORK.pow(3) / 8;

/// Batcher's odd-even merge sort, without the pairs that reach beyond the length.
static NETWORKS: Networks = {
    let mut all = Networks { starts: [0; SORT_NETWORK + 2], pairs: [[0; 2]; ROOM] };
    let (mut len, mut count) = (0, 0);
    while len <= SORT_NETWORK {
        // Sorted blocks merge two by two, in rounds whose distance halves.
        let (mut block, mut distance) = (1, 1);
        while block < len {
            let mut low = 0;
            while low + distance < len {
                let high = low + distance;
                let in_one_merge = low / (2 * block) == high / (2 * block);
                if in_one_merge && (low & distance == 0) == (distance == block) {
                    all.pairs[count] = [low as u8, high as u8];
                    count += 1;
                }
                low += 1;
            }
            (block, distance) =
                if distance == 1 { (2 * block, 2 * block) } else { (block, distance / 2) };
        }
        len += 1;
        all.starts[len] = count as u16;
    }
    all
};

/// Panics if `len` is over `SORT_NETWORK`.
#[inline]
fn pairs(len: usize) -> &'static [[u8; 2]] {
    &NETWORKS.pairs[NETWORKS.starts[len].into()..NETWORKS.starts[len + 1].into()]
}

pub(super) fn sort_unstable<T>(items: &mut [T], order: &impl Order<T>) {
    if const { size_of::<T>() > SORT_NARROW_ITEM } {
        return sort(items, order);
    }
    let (pairs, base) = (pairs(items.len()), items.as_mut_ptr());
    let swap_if = swapper();
    for &[low, high] in pairs {
        let (low, high) = (usize::from(low), usize::from(high));
        // SAFETY: `NETWORKS` has only places that differ and are in bounds. The two items move
        // after their comparison, and nothing can panic before each is in one of the places.
        unsafe {
            let falls = order.is_less(&*base.add(high), &*base.add(low));
            let (lesser, greater) = swap_if(falls, low, high);
            let greater = base.add(greater).read();
            ptr::copy(base.add(lesser), base.add(low), 1);
            base.add(high).write(greater);
        }
    }
}

/// A function that swaps two indices if it is told to, by arithmetic on a zero that the compiler
/// cannot see. It would turn a plain choice into a branch, which more than doubles a network's time.
#[inline]
fn swapper() -> impl Fn(bool, usize, usize) -> (usize, usize) {
    let zero = hint::black_box(0_usize);
    move |swaps, a, b| {
        let difference = (a ^ b) & zero.wrapping_sub(swaps.into());
        (a ^ difference, b ^ difference)
    }
}

/// The stable form sorts indices, and then moves each item to its place.
pub(super) fn sort<T>(items: &mut [T], order: &impl Order<T>) {
    let sources = &mut sorted_indices(items, items.len(), 1, order)[..items.len()];
    // A buffer for items that are wider still would take too much stack.
    if const { size_of::<T>() > 8 * SORT_NARROW_ITEM } {
        permute(items, sources, |source| source);
    } else {
        // SAFETY: `sorted_indices` gives each index of `items` once, whatever the answers.
        unsafe { gather(items, sources) }
    }
}

/// The first `count` multiples of `stride`, in the order of the items at them. Those of equal items
/// ascend.
#[inline]
pub(super) fn sorted_indices<T>(
    items: &[T],
    count: usize,
    stride: usize,
    order: &impl Order<T>,
) -> [usize; SORT_NETWORK] {
    assert!(count.checked_mul(stride).is_some_and(|end| end <= items.len()) && stride > 0);
    let mut indices: [_; SORT_NETWORK] = array::from_fn(|nth| stride.wrapping_mul(nth));
    let (base, swap_if) = (indices.as_mut_ptr(), swapper());
    for &[low, high] in pairs(count) {
        // SAFETY: `NETWORKS` has only places below `count`, which is at most `SORT_NETWORK`. The
        // indices there are in bounds, as asserted, and only change places.
        unsafe {
            let [low, high] = [base.add(low.into()), base.add(high.into())];
            let (earlier, later) = swap_if(*high < *low, *low, *high);
            let falls = order.is_less(items.get_unchecked(later), items.get_unchecked(earlier));
            (*low, *high) = swap_if(falls, earlier, later);
        }
    }
    indices
}

/// As [`permute`], through a buffer.
///
/// # Safety
///
/// `sources` has each index of `items` once, and those are at most `SORT_NETWORK`.
#[inline]
unsafe fn gather<T>(items: &mut [T], sources: &[usize]) {
    let mut buffer = [const { MaybeUninit::<T>::uninit() }; SORT_NETWORK];
    let (base, buffer) = (items.as_mut_ptr(), buffer.as_mut_ptr().cast::<T>());
    // SAFETY: Each item is copied out once and back once, and nothing in between can panic.
    unsafe {
        for (at, &source) in sources.iter().enumerate() {
            ptr::copy_nonoverlapping(base.add(source), buffer.add(at), 1);
        }
        ptr::copy_nonoverlapping(buffer, base, sources.len());
    }
}

/// Brings to each place the item whose index is the `source` of that place's entry.
pub(super) fn permute<T, E>(
    items: &mut [T],
    entries: &mut [E],
    source: impl Fn(&mut E) -> &mut usize,
) {
    // Follow each cycle of the permutation, and mark its places as their own sources.
    for start in 0..items.len() {
        let mut place = start;
        loop {
            let source = mem::replace(source(&mut entries[place]), place);
            if source == start {
                break;
            }
            items.swap(place, source);
            place = source;
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// A network that sorts all inputs of zeros and ones sorts all inputs. Each place is a word
    /// here, whose bits are 64 of those inputs.
    #[test]
    fn each_network_stays_in_bounds_and_sorts_every_input() {
        for len in 0..=SORT_NETWORK {
            assert!(pairs(len).iter().all(|&[low, high]| low < high && usize::from(high) < len));
            for first in (0..1_u64 << len).step_by(64) {
                let word = |at| (0..64).map(|nth| ((first + nth) >> at & 1) << nth).sum::<u64>();
                let mut places = Vec::from_iter((0..len).map(word));
                for [low, high] in pairs(len).iter().map(|pair| pair.map(usize::from)) {
                    (places[low], places[high]) =
                        (places[low] & places[high], places[low] | places[high]);
                }
                assert!(places.is_sorted_by(|low, high| low & !high == 0), "{len} places");
            }
        }
    }
}
