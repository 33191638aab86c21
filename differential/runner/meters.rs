//! Measuring heap and stack. The counters publish nothing, so they are relaxed.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use check::verdict::Measure;

/// The time that a pool gets to fall idle and give memory back.
const SETTLING_MICROS: usize = 20_000;

static HEAP: AtomicUsize = AtomicUsize::new(0);
static PEAK_HEAP: AtomicUsize = AtomicUsize::new(0);
static PEAK_STACK: AtomicUsize = AtomicUsize::new(0);
static ALL_STACKS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The lowest and the highest address that `note_stack` has seen.
    static STACK: Cell<(usize, usize)> = const { Cell::new((usize::MAX, 0)) };
}

struct Counting;

// SAFETY: every request goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        grow(layout.size());
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size(), Relaxed);
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        HEAP.fetch_sub(layout.size(), Relaxed);
        grow(size);
        // SAFETY: passed on to the caller.
        unsafe { System.realloc(pointer, layout, size) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn grow(bytes: usize) {
    let heap = HEAP.fetch_add(bytes, Relaxed) + bytes;
    if heap > PEAK_HEAP.load(Relaxed) {
        PEAK_HEAP.fetch_max(heap, Relaxed);
    }
}

pub fn peak_heap() -> usize {
    PEAK_HEAP.load(Relaxed)
}

pub fn kept_heap() -> usize {
    if HEAP.load(Relaxed) > Measure::Kept.allowance() {
        super::work::sleep(SETTLING_MICROS);
    }
    HEAP.load(Relaxed)
}

/// Records how deep this thread's stack is.
#[inline(never)]
pub fn note_stack() {
    let local = 0_u8;
    let address = black_box(&raw const local).addr();
    let (low, high) = STACK.get();
    if !(low..=high).contains(&address) {
        let before = high.saturating_sub(low);
        let (low, high) = (low.min(address), high.max(address));
        STACK.set((low, high));
        PEAK_STACK.fetch_max(high - low, Relaxed);
        ALL_STACKS.fetch_add(high - low - before, Relaxed);
    }
}

/// The deepest thread's peak, and the sum of all threads' peaks.
pub fn peak_stacks() -> (usize, usize) {
    (PEAK_STACK.load(Relaxed), ALL_STACKS.load(Relaxed))
}
