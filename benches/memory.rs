//! Counts allocations, and fails if tussah misses its memory targets: none in a warm `join` or
//! `for_each`, and no memory that grows with a loop's length under any schedule.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::process::ExitCode;
use std::sync::Barrier;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tussah::Schedule;
use tussah::prelude::*;

const THREADS: usize = 2;

/// Room for a few dozen partial results. One for each chunk would be megabytes.
const MOST_BYTES: usize = 4096;

static CALLS: AtomicUsize = AtomicUsize::new(0);
static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every request goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.fetch_add(1, Relaxed);
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The allocations in 200 calls, after 20 to warm up.
fn allocations(call: impl Fn()) -> usize {
    (0..20).for_each(|_| call());
    let before = CALLS.load(Relaxed);
    (0..200).for_each(|_| call());
    CALLS.load(Relaxed) - before
}

/// The most bytes that `call` holds at once.
fn peak_bytes(call: impl FnOnce()) -> usize {
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    call();
    PEAK.load(Relaxed) - before
}

fn fib(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (a, b) = tussah::join(|| fib(n - 1), || fib(n - 2));
    a + b
}

fn main() -> ExitCode {
    tussah::ThreadPoolBuilder::new().num_threads(THREADS).build_global().expect("tussah starts");
    // A thread allocates as it starts, so see every worker running first.
    let started = Barrier::new(THREADS + 1);
    tussah::scope(|scope| {
        (0..THREADS).for_each(|_| scope.spawn(|_| _ = started.wait()));
        started.wait();
    });

    let in_joins = allocations(|| assert_eq!(fib(black_box(20)), 6765));
    let mut met = in_joins == 0;
    println!("\nAllocations in 200 warm calls of fib 20, with a join at every level: {in_joins}\n");
    println!("| schedule | allocations in 200 warm `for_each` | peak bytes, sum of 10K | of 4M |");
    println!("|---|---|---|---|");
    for &schedule in Schedule::ALL {
        let items = |len: u64| (0..len).into_par_iter().with_schedule(schedule);
        let in_loops = allocations(|| items(100_000).for_each(|item| _ = black_box(item)));
        // Chunks of one item are the worst case for partial results.
        let [short, long] = [10_000, 4_000_000].map(|len| {
            peak_bytes(|| assert_eq!(items(len).with_max_len(1).sum::<u64>(), len * (len - 1) / 2))
        });
        met &= in_loops == 0 && short.max(long) <= MOST_BYTES;
        println!("| {schedule} | {in_loops} | {short} | {long} |");
    }
    println!("\nMemory targets: {}", if met { "met" } else { "**missed**" });
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
