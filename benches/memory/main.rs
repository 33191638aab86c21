//! Counts allocations, and fails if tussah misses its memory targets: none in a warm `join`,
//! `for_each` or graph, no memory that grows with a loop's length under any schedule or with a stream's,
//! scratch for a scan that follows its blocks, nothing left of pools that have been dropped, and
//! the limits in `growth`.

mod growth;

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::process::ExitCode;
use std::sync::Barrier;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;
use tussah::Schedule;
use tussah::algo::map_ordered;
use tussah::flow::Graph;
use tussah::prelude::*;

const THREADS: usize = 2;

/// Room for a few dozen partial results. One for each chunk would be megabytes.
const MOST_BYTES: usize = 4096;

/// A thousandth of the longer scan's data.
const MOST_SCAN_BYTES: usize = 128_000;

const WINDOW: usize = 32;
const RESULT_BYTES: usize = 1024;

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
fn allocations(mut call: impl FnMut()) -> usize {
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

/// The graph is a wavefront, with one node in each row tied to the caller.
fn graph_allocations() -> usize {
    let (mut graph, mut nodes) = (Graph::new().local(), Vec::new());
    let body = || _ = black_box((0..black_box(2000_u64)).fold(0, |sum, n| black_box(sum ^ n)));
    for at in 0..400_usize {
        let node = if at % 20 == 0 { graph.add_on_caller("", body) } else { graph.add("", body) };
        let before = [(at % 20 > 0).then(|| at - 1), at.checked_sub(20)];
        before.into_iter().flatten().for_each(|before| _ = graph.add_edge(nodes[before], node));
        nodes.push(node);
    }
    allocations(|| graph.run().expect("it has no cycle"))
}

/// Prints the peak bytes of a scan and of a stream, and returns whether both are within bounds.
fn algorithms() -> bool {
    let scan = [1_600_000, 16_000_000].map(|len| {
        let mut values = vec![1_u64; len];
        let peak = peak_bytes(|| values.par_scan_inclusive(|a, b| a + b));
        assert_eq!(values[len - 1], len as u64);
        peak
    });
    let stream = [10_000, 100_000].map(|len| {
        let mut sunk = 0;
        let peak =
            peak_bytes(|| map_ordered(0..len, WINDOW, |_| vec![1_u8; RESULT_BYTES], |_| sunk += 1));
        assert_eq!(sunk, len);
        peak
    });
    println!("\n| work | peak bytes | at ten times the input |\n|---|---|---|");
    println!("| scan of 1.6M `u64` in place | {} | {} |", scan[0], scan[1]);
    println!(
        "| stream of 10K results of 1 KiB, window of {WINDOW} | {} | {} |",
        stream[0], stream[1]
    );
    scan[1] <= MOST_SCAN_BYTES && stream[0].max(stream[1]) <= 2 * WINDOW * RESULT_BYTES
}

/// Makes, uses and drops 10,000 pools, and returns whether they left the heap and the threads flat.
fn pools() -> bool {
    // Where the system does not list threads, both counts are zero.
    let threads = || std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count);
    let after = |count: u32| {
        for _ in 0..count {
            let pool =
                tussah::ThreadPoolBuilder::new().num_threads(4).build().expect("it is small");
            pool.warm_up().and_then(|()| pool.resize(3)).expect("the system has threads");
            let total = pool.spawn_with_handle(|| (0..1000).into_par_iter().sum::<u32>());
            assert_eq!(total.wait().expect("it does not panic"), 499_500);
        }
        (LIVE.load(Relaxed), threads())
    };
    let (early, late) = (after(100), after(9900));
    println!("\n| pools made and dropped | live bytes | threads |\n|---|---|---|");
    println!("| 100 | {} | {} |\n| 10,000 | {} | {} |", early.0, early.1, late.0, late.1);
    // The kernel may list the last pool's threads for a moment after they have been joined.
    late.0 <= early.0 + MOST_BYTES && late.1 <= early.1 + 4
}

/// Returns whether loops allocate nothing inside a span, under a subscriber that filters their
/// events out. The subscriber stays, so this comes last.
fn traced() -> bool {
    let subscriber = tracing_subscriber::registry().with(LevelFilter::INFO);
    tracing::subscriber::set_global_default(subscriber).expect("there is no other");
    let _span = tracing::info_span!("request").entered();
    // The subscriber allocates when a thread first enters a span.
    meet_every_worker();
    let each = |len: u32, body: &(dyn Fn(u32) + Sync)| (0..len).into_par_iter().for_each(body);
    let in_loops_of = |len| allocations(|| each(len, &|n| _ = black_box(n)));
    // A tiny loop whose caller is descheduled may be stolen from, and the thief allocates a plan.
    let count = growth::alone(|| in_loops_of(100)) + in_loops_of(100_000);
    println!("\nAllocations in 400 warm `for_each` under a subscriber: {count}");
    count == 0
}

fn meet_every_worker() {
    let started = Barrier::new(THREADS + 1);
    tussah::scope(|scope| {
        (0..THREADS).for_each(|_| scope.spawn(|_| _ = started.wait()));
        started.wait();
    });
}

fn main() -> ExitCode {
    tussah::ThreadPoolBuilder::new().num_threads(THREADS).build_global().expect("tussah starts");
    // A thread allocates as it starts, so see every worker past its first task.
    meet_every_worker();

    let in_joins = allocations(|| assert_eq!(fib(black_box(20)), 6765));
    let mut met = in_joins == 0;
    println!("\nAllocations in 200 warm calls of fib 20, with a join at every level: {in_joins}\n");
    let in_graphs = graph_allocations();
    met &= in_graphs == 0;
    println!("Allocations in 200 warm runs of a graph of 400 nodes: {in_graphs}\n");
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
    met &= algorithms();
    met &= pools();
    met &= growth::stack();
    met &= growth::heap();
    met &= traced();
    println!("\nMemory targets: {}", if met { "met" } else { "**missed**" });
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
