//! The stack that each level of a recursion takes, and the heap that many or deep tasks take.

use std::hint::black_box;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::thread;

use tussah::ThreadPool;
use tussah::prelude::*;

use crate::{CALLS, LIVE, THREADS, peak_bytes};

const LOOP_LEVEL_BYTES: usize = 900;
const SCOPE_LEVEL_BYTES: usize = 700;

/// Goes this many levels down, and returns where the stack is at the bottom.
type Descent = fn(usize) -> usize;

#[inline(never)]
fn bottom() -> usize {
    ptr::from_ref(black_box(&black_box(0_u8))).addr()
}

/// A `Descent` in which each level is `$level`, whose `$child(0)` goes on down.
macro_rules! descent {
    (|$child:ident| $level:expr) => {{
        #[inline(never)]
        fn descend(depth: usize) -> usize {
            if depth == 0 {
                return bottom();
            }
            let $child = |at: usize| if at == 0 { descend(depth - 1) } else { 0 };
            black_box($level)
        }
        descend as Descent
    }};
}

fn pool() -> ThreadPool {
    tussah::ThreadPoolBuilder::new().num_threads(THREADS).build().expect("it is small")
}

/// Runs `call` in a pool whose workers are blocked, so that all of it is on this thread's stack.
pub fn alone<R: Send>(call: impl FnOnce() -> R + Send) -> R {
    let (pool, gate) = (pool(), Arc::new(std::sync::Barrier::new(THREADS + 1)));
    for gate in vec![Arc::clone(&gate); THREADS] {
        pool.spawn(move || (0..2).for_each(|_| _ = gate.wait()));
    }
    gate.wait();
    let result = pool.install(call);
    gate.wait();
    // A pool that was freed later would lower another figure.
    pool.shutdown();
    result
}

/// Prints the bytes for each level of several recursions, and returns whether all are in bounds.
pub fn stack() -> bool {
    fn four() -> std::ops::Range<usize> {
        0..black_box(4)
    }
    let recursions = [
        ("`join`", SCOPE_LEVEL_BYTES, descent!(|child| tussah::join(|| child(0), || child(1)).0)),
        (
            "`map` and `sum`",
            LOOP_LEVEL_BYTES,
            descent!(|child| four().into_par_iter().map(child).sum()),
        ),
        (
            "`map` and `sum` of one item",
            LOOP_LEVEL_BYTES,
            descent!(|child| four().into_par_iter().take(1).map(child).sum()),
        ),
        (
            "`for_each`",
            LOOP_LEVEL_BYTES,
            descent!(|child| {
                let found = AtomicUsize::new(0);
                four().into_par_iter().for_each(|at| _ = found.fetch_max(child(at), Relaxed));
                found.into_inner()
            }),
        ),
        (
            "`map` and `collect`",
            LOOP_LEVEL_BYTES,
            descent!(|child| Vec::from_par_iter(four().into_par_iter().map(child))[0]),
        ),
        (
            "`flat_map` and `collect`",
            LOOP_LEVEL_BYTES,
            descent!(|child| Vec::from_par_iter(
                four().into_par_iter().flat_map(|at| vec![child(at)])
            )[0]),
        ),
        (
            "`collect` into a `Result`",
            LOOP_LEVEL_BYTES,
            descent!(|child| {
                let all: Result<Vec<_>, u8> =
                    four().into_par_iter().map(|at| black_box(Ok(child(at)))).collect();
                all.map_or(0, |all| all[0])
            }),
        ),
        (
            "`reduce` of boxes",
            LOOP_LEVEL_BYTES,
            descent!(|child| {
                *four().into_par_iter().map(|at| Box::new(child(at))).reduce(Box::default, Ord::max)
            }),
        ),
        (
            "`fold` of boxes",
            LOOP_LEVEL_BYTES,
            descent!(|child| {
                let step = |most: Box<usize>, at| most.max(Box::new(child(at)));
                four().into_par_iter().fold(Box::default, step).map(|most| *most).sum()
            }),
        ),
        (
            "`map_init` and `sum`",
            LOOP_LEVEL_BYTES,
            descent!(|child| four()
                .into_par_iter()
                .map_init(|| black_box(0), |zero, at| *zero + child(at))
                .sum()),
        ),
        (
            "`find_map_any`",
            LOOP_LEVEL_BYTES,
            descent!(|child| four()
                .into_par_iter()
                .find_map_any(|at| Some(child(at)))
                .unwrap_or(0)),
        ),
        (
            "`try_for_each`",
            LOOP_LEVEL_BYTES,
            descent!(|child| four()
                .into_par_iter()
                .try_for_each(|at| Err(child(at)))
                .err()
                .unwrap_or(0)),
        ),
        (
            "`chain`, `map` and `sum`",
            LOOP_LEVEL_BYTES + LOOP_LEVEL_BYTES / 4,
            descent!(|child| four().into_par_iter().chain(1..black_box(4)).map(child).sum()),
        ),
        (
            "a `chain` whose sides are two loops",
            2 * LOOP_LEVEL_BYTES,
            descent!(|child| four().into_par_iter().chain(1..black_box(40)).map(child).sum()),
        ),
        ("`par_bridge`", LOOP_LEVEL_BYTES, descent!(|child| four().par_bridge().map(child).sum())),
        (
            "a scope's task",
            SCOPE_LEVEL_BYTES,
            descent!(|child| {
                let mut found = 0;
                tussah::scope(|scope| scope.spawn(|_| found = child(0)));
                found
            }),
        ),
        (
            "a task of `scope_fifo`",
            SCOPE_LEVEL_BYTES,
            descent!(|child| {
                let mut found = 0;
                tussah::scope_fifo(|scope| scope.spawn_fifo(|_| found = child(0)));
                found
            }),
        ),
        (
            "a task of `in_place_scope`",
            SCOPE_LEVEL_BYTES,
            descent!(|child| {
                let mut found = 0;
                tussah::in_place_scope(|scope| scope.spawn(|_| found = child(0)));
                found
            }),
        ),
        ("a scope's body", SCOPE_LEVEL_BYTES, descent!(|child| tussah::scope(|_| child(0)))),
    ];
    println!("\n| recursion through | bytes of stack for each level | limit |\n|---|---|---|");
    recursions.into_iter().fold(true, |met, (name, limit, descend)| {
        let bytes = alone(|| descend(100).abs_diff(descend(200)) / 100);
        println!("| {name} | {bytes} | {limit} |");
        met && bytes <= limit
    })
}

fn spawn_tree(depth: u32, alive: mpsc::Sender<()>) {
    if let Some(below) = depth.checked_sub(1) {
        for alive in [alive.clone(), alive] {
            tussah::spawn(move || spawn_tree(below, alive));
        }
    }
}

fn nest_scopes(depth: usize) {
    if depth > 0 {
        tussah::scope(|scope| {
            scope.spawn(|_| ());
            nest_scopes(depth - 1);
        });
    }
}

/// Each level waits until a thief has begun the next.
fn steal_scopes(depth: usize) {
    let has_begun = AtomicBool::new(false);
    tussah::scope(|scope| {
        scope.spawn(|_| (has_begun.store(true, Relaxed), depth.checked_sub(1).map(steal_scopes)).0);
        while !has_begun.load(Relaxed) {
            thread::yield_now();
        }
    });
}

/// The bytes that a new pool still holds after `call`.
fn kept_bytes(call: impl FnOnce() + Send) -> usize {
    let (before, pool) = (LIVE.load(Relaxed), pool());
    let on_a_large_stack = thread::Builder::new().stack_size(64 << 20);
    thread::scope(|threads| {
        on_a_large_stack.spawn_scoped(threads, || pool.install(call)).expect("it has the memory");
    });
    LIVE.load(Relaxed).checked_sub(before).expect("nothing else is being freed")
}

/// What each task takes while it is queued, with its place in the queue.
fn handle_bytes() -> usize {
    const TASKS: usize = 100_000;
    let mut handles = Vec::with_capacity(TASKS);
    let spawn = || handles.extend((0..TASKS).map(|at| tussah::spawn_with_handle(move || at)));
    let bytes = alone(|| peak_bytes(spawn));
    assert!(handles.into_iter().map(|task| task.wait().ok()).eq((0..TASKS).map(Some)));
    bytes / TASKS
}

/// Prints what some large programs take of the heap, and returns whether all are in bounds.
pub fn heap() -> bool {
    let tree = peak_bytes(|| {
        let (alive, ended) = mpsc::channel();
        spawn_tree(22, alive);
        ended.recv().expect_err("nothing is sent");
    });
    let burst = || tussah::scope(|scope| (0..3_000_000).for_each(|_| scope.spawn(|_| ())));
    let before = CALLS.load(Relaxed);
    let bytes = Vec::from_par_iter((0..1_000_000).into_par_iter().flat_map(u32::to_le_bytes));
    let flattening = CALLS.load(Relaxed) - before;
    assert_eq!(bytes.len(), 4_000_000);
    let failing = (0..10_000_000_usize)
        .into_par_iter()
        .map(|at| if at % 1000 < 999 { Ok(at) } else { Err(at) });
    let failed = peak_bytes(|| assert!(failing.collect::<Result<Vec<_>, _>>().is_err()));
    let figures = [
        ("bytes of a queued task with a handle and 8 bytes of its own", handle_bytes(), 128),
        ("peak bytes of a binary tree of depth 22, by `spawn`", tree, 100_000),
        ("bytes kept after 20,000 nested scopes", kept_bytes(|| nest_scopes(20_000)), 1_500_000),
        ("bytes kept after 1,000 scopes, all stolen", kept_bytes(|| steal_scopes(1000)), 200_000),
        ("bytes kept after a scope with 3 million tasks", kept_bytes(burst), 100_000),
        ("peak bytes of a `collect` of 10 million, of which each 1,000th fails", failed, 100_000),
        ("allocations of a `flat_map` to a million arrays, with `collect`", flattening, 1000),
    ];
    println!("\n| work | measured | limit |\n|---|---|---|");
    figures.into_iter().fold(true, |met, (name, measured, limit)| {
        println!("| {name} | {measured} | {limit} |");
        met && measured <= limit
    })
}
