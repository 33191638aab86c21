//! Steps of both sorts that threads share: forks, moves, and checks for order.

use std::mem;

use super::order::Order;
use super::runs;
use crate::task::join;
use crate::tuning::{RUN_LEAF, SORT_LEAF};

/// A `join` that is compiled once, and adds little to its caller's frame.
#[inline]
pub(super) fn fork(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    #[inline(never)]
    fn fork_dyn(first: &mut (dyn FnMut() + Send), second: &mut (dyn FnMut() + Send)) {
        join(first, second);
    }
    let (mut first, mut second) = (Some(first), Some(second));
    fork_dyn(&mut || _ = first.take().map(|it| it()), &mut || _ = second.take().map(|it| it()));
}

/// Calls `body` on all `parts` in parallel.
pub(super) fn each<P: Send>(parts: &mut [P], body: &(dyn Fn(&mut P) + Sync)) {
    match parts {
        [] => {}
        [part] => body(part),
        _ => {
            let (left, right) = parts.split_at_mut(parts.len() / 2);
            fork(|| each(left, body), || each(right, body));
        }
    }
}

/// Takes the first `len` items off `rest`.
pub(super) fn take_front<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    let front;
    (front, *rest) = mem::take(rest).split_at_mut(len);
    front
}

/// The threads that are worth a pass over `len` items which does little with each.
fn threads_for_pass(len: usize, threads: usize) -> usize {
    if len < RUN_LEAF { 1 } else { threads.min(len / (2 * SORT_LEAF)) }
}

pub(super) fn reverse<T: Send>(items: &mut [T], threads: usize) {
    let (half, threads) = (items.len() / 2, threads_for_pass(items.len(), threads));
    if threads == 1 {
        return items.reverse();
    }
    let ((front, back), chunk) = (items.split_at_mut(items.len() - half), half.div_ceil(threads));
    let pairs = front[..half].chunks_mut(chunk).zip(back.rchunks_mut(chunk));
    each(&mut Vec::from_iter(pairs), &|(front, back)| {
        front.iter_mut().zip(back.iter_mut().rev()).for_each(|(a, b)| mem::swap(a, b));
    });
}

/// Swaps the items of the `firsts` with those of the `seconds`, which are as many.
pub(super) fn swap<T: Send>(firsts: Vec<&mut [T]>, seconds: Vec<&mut [T]>, threads: usize) {
    let len: usize = firsts.iter().map(|part| part.len()).sum();
    let chunk = len.div_ceil(threads_for_pass(2 * len, threads));
    let (mut pairs, mut seconds, mut second) = (Vec::new(), seconds.into_iter(), &mut [][..]);
    for mut first in firsts {
        while !first.is_empty() {
            if second.is_empty() {
                second = seconds.next().expect("they are as many");
            }
            let len = chunk.min(first.len()).min(second.len());
            pairs.push((take_front(&mut first, len), take_front(&mut second, len)));
        }
    }
    each(&mut pairs, &|(first, second)| first.swap_with_slice(second));
}

/// As `runs::mend`, with a chunk for each thread.
pub(super) fn mend<T: Send>(items: &mut [T], threads: usize, order: &impl Order<T>) -> bool {
    let (len, chunk) = (items.len(), items.len().div_ceil(threads));
    let mut chunks = Vec::from_iter(items.chunks_mut(chunk).map(|items| (items, false)));
    each(&mut chunks, &|(items, is_sorted)| *is_sorted = runs::mend(items, order));
    chunks.iter().all(|chunk| chunk.1) && {
        let is_seam = |&at: &usize| order.is_less(&items[at], &items[at - 1]);
        let ends = Vec::from_iter((chunk..len).step_by(chunk).filter(is_seam).chain([len]));
        runs::close_seams(items, &ends, order)
    }
}

/// How many of the first `count` items of the merge of two runs come from the `left` one.
pub(super) fn from_left<T>(left: &[T], right: &[T], count: usize, order: &impl Order<T>) -> usize {
    let (mut least, mut most) = (count.saturating_sub(right.len()), count.min(left.len()));
    while least < most {
        let next = least + (most - least) / 2;
        // Of equal items, those of the left run come first.
        if order.is_less(&right[count - 1 - next], &left[next]) {
            most = next
        } else {
            least = next + 1
        }
    }
    least
}
