//! orx-parallel: its default pool, runner and chunk sizes.

use common::library::{Loops, Reductions};
use common::request::Request;
use common::work::reduction::add_tables;
use orx_parallel::*;

fn main() {
    Request::serve(|request| {
        // SAFETY: the process has no other thread yet.
        unsafe { std::env::set_var("ORX_NUM_THREADS", request.threads.to_string()) };
        request.sample_loop::<Orx>()
    });
}

struct Orx;

impl Loops for Orx {
    fn axpy(a: f32, xs: &[f32], ys: &mut [f32]) {
        ys.into_par().enumerate().for_each(|(index, y)| *y += a * xs[index]);
    }

    fn for_each<T: Send + Sync>(cells: &mut [T], op: impl Fn(usize, &mut T) + Send + Sync) {
        cells.into_par().enumerate().for_each(|(index, cell)| op(index, cell));
    }
}

impl Reductions for Orx {
    fn sum(xs: &[u32], ys: &[u32]) -> u32 {
        xs.into_par().enumerate().map(|(index, x)| x * ys[index]).sum()
    }

    fn histogram(indices: &[u32], bins: usize) -> Vec<usize> {
        let tables =
            indices.into_par().fold(|| vec![0; bins], |table, &at| table[at as usize] += 1);
        tables.into_iter().reduce(add_tables).expect("there are indices")
    }
}
