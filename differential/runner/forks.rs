//! Every way to start several children, behind one signature. Its frames are small, so that the
//! stack of a deep recursion is mostly the library's.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::{Arc, Condvar, Mutex};

use check::program::{Fork, Through};
use rayon::prelude::*;

use super::work::{Total, mix};

/// A child's work, given its number. It is shared and owned, since a child may be detached.
pub type Task = Arc<dyn Fn(usize) -> u64 + Send + Sync>;

pub type Body<'a> = &'a (dyn Fn() -> u64 + Sync);

static DETACHED: AtomicUsize = AtomicUsize::new(0);
static DETACHED_TOTAL: Total = Total::new();
static NONE_DETACHED: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());

/// Runs `count` children, and returns the sum of those that are not detached.
#[inline(always)]
pub fn spread(through: Through, count: usize, task: &Task) -> u64 {
    match through {
        Through::ParIter => par_iter(count, task),
        Through::ParBridge => par_bridge(count, task),
        Through::FlatMap => flat_map(count, task),
        Through::Forks { fork: how } => fork(how, count, task, &|| 0),
    }
}

/// As `spread`, but this thread runs `body` once it has started the children.
#[inline(always)]
pub fn fork(fork: Fork, count: usize, task: &Task, body: Body) -> u64 {
    match fork {
        Fork::Scope => scope(count, task, body),
        Fork::ScopeFifo => scope_fifo(count, task, body),
        Fork::InPlaceScope => in_place_scope(count, task, body),
        Fork::InPlaceScopeFifo => in_place_scope_fifo(count, task, body),
        Fork::Spawn => spawn(count, task, body),
        Fork::SpawnFifo => spawn_fifo(count, task, body),
        Fork::Joins => join(count, task, body),
    }
}

#[inline(never)]
fn par_iter(count: usize, task: &Task) -> u64 {
    (0..count).into_par_iter().map(&**task).reduce(|| 0, u64::wrapping_add)
}

#[inline(never)]
fn par_bridge(count: usize, task: &Task) -> u64 {
    (0..count).par_bridge().map(&**task).reduce(|| 0, u64::wrapping_add)
}

#[inline(never)]
fn flat_map(count: usize, task: &Task) -> u64 {
    let values: Vec<u64> = (0..count).into_par_iter().flat_map(|i| vec![task(i)]).collect();
    values.into_iter().fold(0, u64::wrapping_add)
}

macro_rules! scoped {
    ($($scope:ident with $spawn:ident),*) => {$(
        #[inline(never)]
        fn $scope(count: usize, task: &Task, body: Body) -> u64 {
            let total = &Total::new();
            rayon::$scope(|scope| {
                (0..count).for_each(|i| scope.$spawn(move |_| total.add(task(i))));
                total.add(body());
            });
            total.get()
        }
    )*};
}
scoped!(
    scope with spawn,
    scope_fifo with spawn_fifo,
    in_place_scope with spawn,
    in_place_scope_fifo with spawn_fifo
);

#[inline(never)]
fn spawn(count: usize, task: &Task, body: Body) -> u64 {
    (0..count).for_each(|i| rayon::spawn(detached(task.clone(), i)));
    body()
}

#[inline(never)]
fn spawn_fifo(count: usize, task: &Task, body: Body) -> u64 {
    (0..count).for_each(|i| rayon::spawn_fifo(detached(task.clone(), i)));
    body()
}

#[inline(never)]
fn join(count: usize, task: &Task, body: Body) -> u64 {
    let (left, right) = rayon::join(body, || join_tree(0..count, task));
    left.wrapping_add(right)
}

fn join_tree(Range { start, end }: Range<usize>, task: &Task) -> u64 {
    if end - start <= 1 {
        return if start < end { task(start) } else { 0 };
    }
    let middle = start.midpoint(end);
    let (left, right) =
        rayon::join(|| join_tree(start..middle, task), || join_tree(middle..end, task));
    left.wrapping_add(right)
}

/// A closure to spawn, which `wait_for_detached` will wait for.
pub fn detached(task: Task, number: usize) -> impl FnOnce() + Send {
    DETACHED.fetch_add(1, Relaxed);
    move || {
        DETACHED_TOTAL.add(mix(task(number)));
        // Releases the sum to the load in `wait_for_detached`.
        if DETACHED.fetch_sub(1, AcqRel) == 1 {
            let _guard = NONE_DETACHED.0.lock().unwrap();
            NONE_DETACHED.1.notify_one();
        }
    }
}

/// Returns the sum of all detached tasks. It is called outside any pool, when the callers are done.
pub fn wait_for_detached() -> u64 {
    let (lock, condvar) = &NONE_DETACHED;
    // Acquires from the subtraction in `detached`.
    drop(condvar.wait_while(lock.lock().unwrap(), |()| DETACHED.load(Acquire) > 0));
    DETACHED_TOTAL.get()
}
