//! Sorts of a few items by a sorting network: a list of pairs of places, each of which is put in
//! order in turn. The list depends only on the length, so no branch depends on an answer.

use std::mem::MaybeUninit;
use std::{array, mem, ptr};

use super::order::Order;
use crate::tuning::{SORT_NARROW_ITEM, SORT_NETWORK};

/// The pairs for a length `len` are `pairs[starts[len]..starts[len + 1]]`. In each of them,
/// `low < high < len`.
struct Networks {
    starts: [u16; SORT_NETWORK + 2],
    pairs: [[u8; 2]; ROOM],
}

/// A bound on the pairs of all lengths. The build fails if it is too low.
const ROOM: usize = SORT_NETWORK.pow(3) / 16;

/// Batcher's odd-even merge sort, without the pairs that reach beyond the length, and without
/// those that sort a whole block of eight, which [`apply_to_eight`] has.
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
                let is_done = block < 8 && high < len / 8 * 8;
                if in_one_merge && !is_done && (low & distance == 0) == (distance == block) {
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

/// Calls `settle` for each pair of the network for `places`.
#[inline(always)]
fn apply<P>(places: &mut [P], settle: impl Fn(&mut P, &mut P)) {
    for block in places.chunks_exact_mut(8) {
        apply_to_eight(block, &settle);
    }
    let (pairs, base) = (pairs(places.len()), places.as_mut_ptr());
    for &[low, high] in pairs {
        // SAFETY: A network has only places that differ and are below its length.
        let (low, high) = unsafe { (&mut *base.add(low.into()), &mut *base.add(high.into())) };
        settle(low, high);
    }
}

/// The network for eight, written out so that the places can stay in registers. Inlined into a
/// loop, its choices would be compiled to branches.
#[inline(never)]
fn apply_to_eight<P>(block: &mut [P], settle: &impl Fn(&mut P, &mut P)) {
    let [a, b, c, d, e, f, g, h] = block else { unreachable!() };
    macro_rules! settle {
        ($($low:ident $high:ident),*) => { $(settle($low, $high);)* };
    }
    settle!(a b, c d, e f, g h);
    settle!(a c, b d, e g, f h, b c, f g);
    settle!(a e, b f, c g, d h, c e, d f, b c, d e, f g);
}

/// It is for items of up to `SORT_NARROW_ITEM` bytes.
pub(super) fn sort_unstable<T>(items: &mut [T], order: &impl Order<T>) {
    apply(items, |low, high| swap_if(order.is_less(high, low), low, high));
}

/// Swaps without a branch, which would more than double a network's time. The compiler chooses so
/// only between integers, so an item goes as one if it fits, and is otherwise picked by an index.
#[inline(always)]
fn swap_if<T>(swaps: bool, a: &mut T, b: &mut T) {
    let (a, b) = (ptr::from_mut(a), ptr::from_mut(b));
    if const { size_of::<T>() <= size_of::<u64>() } {
        let ([mut x, mut y], bytes) = ([MaybeUninit::new(0_u64); 2], size_of::<T>());
        // SAFETY: An item fits in a `MaybeUninit<u64>`, which keeps any bytes as they are, even
        // padding and pointers. Each item goes back to one of the places, and nothing can panic.
        unsafe {
            ptr::copy_nonoverlapping(a.cast::<u8>(), x.as_mut_ptr().cast(), bytes);
            ptr::copy_nonoverlapping(b.cast::<u8>(), y.as_mut_ptr().cast(), bytes);
            let (x, y) = (if swaps { y } else { x }, if swaps { x } else { y });
            ptr::copy_nonoverlapping(x.as_ptr().cast::<u8>(), a.cast(), bytes);
            ptr::copy_nonoverlapping(y.as_ptr().cast::<u8>(), b.cast(), bytes);
        }
    } else {
        // SAFETY: Each item is copied out, and back to one of the places. Nothing can panic.
        unsafe {
            let both = [a.cast::<MaybeUninit<T>>().read(), b.cast::<MaybeUninit<T>>().read()];
            ptr::copy_nonoverlapping(both[usize::from(swaps)].as_ptr(), a, 1);
            ptr::copy_nonoverlapping(both[usize::from(!swaps)].as_ptr(), b, 1);
        }
    }
}

/// The stable form sorts indices, and then moves each item to its place.
pub(super) fn sort<T>(items: &mut [T], order: &impl Order<T>) {
    // SAFETY: These are the places of the items.
    let sources =
        &mut unsafe { sorted_indices(items, items.len(), |nth| nth, order) }[..items.len()];
    // A buffer for items that are wider still would take too much stack.
    if const { size_of::<T>() > 8 * SORT_NARROW_ITEM } {
        permute(items, sources);
    } else {
        // SAFETY: `sorted_indices` gives each index of `items` once, whatever the answers.
        unsafe { gather(items, sources) }
    }
}

/// The first `count` of the places that `nth` gives, in the order of the items at them. Those of
/// equal items ascend.
///
/// # Safety
///
/// Those places must be in `items`.
#[inline]
pub(super) unsafe fn sorted_indices<T>(
    items: &[T],
    count: usize,
    nth: impl Fn(usize) -> usize,
    order: &impl Order<T>,
) -> [usize; SORT_NETWORK] {
    let mut indices: [_; SORT_NETWORK] = array::from_fn(nth);
    apply(&mut indices[..count], |low, high| {
        (*low, *high) = ((*low).min(*high), (*low).max(*high));
        // SAFETY: The first `count` indices are in bounds, and only change places.
        let (earlier, later) = unsafe { (items.get_unchecked(*low), items.get_unchecked(*high)) };
        swap_if(order.is_less(later, earlier), low, high);
    });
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

/// Brings to each place the item whose index is there in `sources`.
fn permute<T>(items: &mut [T], sources: &mut [usize]) {
    // Follow each cycle of the permutation, and mark its places as their own sources.
    for start in 0..items.len() {
        let mut place = start;
        loop {
            let source = mem::replace(&mut sources[place], place);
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
            let mut places = vec![0; len];
            for high_bits in 0..1_u64 << len.saturating_sub(6) {
                for (at, place) in places.iter_mut().enumerate() {
                    // The first six places count to 64 across their bits.
                    *place = if at < 6 {
                        u64::MAX / ((1 << (1 << at)) + 1)
                    } else {
                        u64::MAX * (high_bits >> (at - 6) & 1)
                    };
                }
                apply(&mut places, |low, high| (*low, *high) = (*low & *high, *low | *high));
                assert!(places.is_sorted_by(|low, high| low & !high == 0), "{len} places");
            }
        }
    }
}
