//! paralight: work stealing with no pinning. It claims one item at a time, so loops over mere
//! numbers are given to it in chunks.

use std::cell::RefCell;

use common::library::{Loops, Reductions, Sequential};
use common::request::Request;
use common::work::reduction::{add_tables, count_in};
use paralight::prelude::*;
use paralight::threads::ThreadPool;

const CHUNK: usize = 2048;

thread_local! {
    static POOL: RefCell<Option<ThreadPool>> = const { RefCell::new(None) };
}

fn main() {
    Request::serve(|request| {
        let builder = ThreadPoolBuilder {
            num_threads: request.threads.try_into().expect("there are threads"),
            range_strategy: RangeStrategy::WorkStealing,
            cpu_pinning: CpuPinningPolicy::No,
        };
        POOL.set(Some(builder.build()));
        let sample = request.sample_loop::<Paralight>();
        // Its threads are joined here, rather than while the process exits.
        POOL.take();
        sample
    });
}

fn with_pool<R>(op: impl FnOnce(&mut ThreadPool) -> R) -> R {
    POOL.with_borrow_mut(|pool| op(pool.as_mut().expect("only the main thread runs loops")))
}

struct Paralight;

impl Loops for Paralight {
    fn axpy(a: f32, xs: &[f32], ys: &mut [f32]) {
        let mut chunks = Vec::from_iter(xs.chunks(CHUNK).zip(ys.chunks_mut(CHUNK)));
        Self::for_each(&mut chunks, |_, (xs, ys)| Sequential::axpy(a, xs, ys));
    }

    fn for_each<T: Send + Sync>(cells: &mut [T], op: impl Fn(usize, &mut T) + Send + Sync) {
        with_pool(|pool| {
            let cells = cells.par_iter_mut().enumerate().with_thread_pool(pool);
            cells.for_each(|(index, cell)| op(index, cell));
        });
    }
}

impl Reductions for Paralight {
    fn sum(xs: &[u32], ys: &[u32]) -> u32 {
        let chunks = Vec::from_iter(xs.chunks(CHUNK).zip(ys.chunks(CHUNK)));
        with_pool(|pool| {
            chunks.par_iter().with_thread_pool(pool).map(|(xs, ys)| Sequential::sum(xs, ys)).sum()
        })
    }

    fn histogram(indices: &[u32], bins: usize) -> Vec<usize> {
        let chunks = Vec::from_iter(indices.chunks(CHUNK));
        let tables = with_pool(|pool| {
            chunks.par_iter().with_thread_pool(pool).fold_per_thread(
                || vec![0; bins],
                |table, chunk| chunk.iter().fold(table, count_in),
                Vec::with_capacity,
                |mut tables, table| {
                    tables.push(table);
                    tables
                },
            )
        });
        tables.into_iter().reduce(add_tables).expect("there are threads")
    }
}
