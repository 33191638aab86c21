//! forkunion: a slice for each thread, and its dynamic schedule for uneven items.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Mutex;

use common::library::{Loops, Reductions, Sequential};
use common::request::Request;
use common::work::reduction::add_tables;
use forkunion::{SyncMutPtr, ThreadPool, Topology};

thread_local! {
    static POOL: RefCell<Option<ThreadPool>> = const { RefCell::new(None) };
}

fn main() {
    Request::serve(|request| {
        let topology = Box::leak(Box::new(Topology::new().expect("it finds the CPUs")));
        POOL.set(Some(ThreadPool::try_spawn(topology, request.threads).expect("it starts")));
        request.sample_loop::<ForkUnion>()
    });
}

fn with_pool(op: impl FnOnce(&mut ThreadPool)) {
    POOL.with_borrow_mut(|pool| op(pool.as_mut().expect("only the main thread runs loops")));
}

/// Calls `op` with each thread's share of `0..len`.
fn for_shares(len: usize, op: impl Fn(Range<usize>) + Sync) {
    with_pool(|pool| {
        forkunion::for_slices(pool, len, |first, count| {
            op(first.task_index..first.task_index + count);
        });
    });
}

/// Combines the results of `op` on each thread's share of `0..len`.
fn reduce<T: Send>(len: usize, op: impl Fn(Range<usize>) -> T + Sync, add: fn(T, T) -> T) -> T {
    let parts = Mutex::new(Vec::new());
    for_shares(len, |share| {
        let part = op(share);
        parts.lock().unwrap().push(part);
    });
    parts.into_inner().unwrap().into_iter().reduce(add).expect("there are items")
}

struct ForkUnion;

impl Loops for ForkUnion {
    fn axpy(a: f32, xs: &[f32], ys: &mut [f32]) {
        let start = SyncMutPtr::new(ys.as_mut_ptr());
        for_shares(ys.len(), |share| {
            // SAFETY: the shares are disjoint parts of `ys`, which is borrowed until all are done.
            let ys = unsafe { std::slice::from_raw_parts_mut(start.get(share.start), share.len()) };
            Sequential::axpy(a, &xs[share], ys);
        });
    }

    fn for_each<T: Send + Sync>(cells: &mut [T], op: impl Fn(usize, &mut T) + Send + Sync) {
        with_pool(|pool| {
            forkunion::for_each_prong_mut(pool, cells, |cell, at| op(at.task_index, cell));
        });
    }

    fn for_each_uneven<T: Send + Sync>(cells: &mut [T], op: impl Fn(usize, &mut T) + Send + Sync) {
        with_pool(|pool| {
            forkunion::for_each_prong_mut_dynamic(pool, cells, |cell, at| op(at.task_index, cell));
        });
    }
}

impl Reductions for ForkUnion {
    fn sum(xs: &[u32], ys: &[u32]) -> u32 {
        reduce(xs.len(), |share| Sequential::sum(&xs[share.clone()], &ys[share]), |a, b| a + b)
    }

    fn histogram(indices: &[u32], bins: usize) -> Vec<usize> {
        reduce(indices.len(), |share| Sequential::histogram(&indices[share], bins), add_tables)
    }
}
