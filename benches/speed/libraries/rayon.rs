//! rayon's side. The packages in `patched/` and `package/` build this file again, on the patches.

use common::request::Request;
use common::sample::Sample;
use common::work::algorithm::Algorithms;
use common::work::reduction::{add_tables, count_in};
use common::{chains, library};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

pub fn sample(request: &Request, in_install: bool) -> Sample {
    let builder = ThreadPoolBuilder::new().num_threads(request.threads);
    if in_install {
        builder.build().expect("rayon starts").install(|| request.sample::<Rayon>())
    } else {
        builder.build_global().expect("rayon starts");
        request.sample::<Rayon>()
    }
}

library!(Rayon, rayon, histogram);

impl Algorithms for Rayon {
    chains!(par_iter, find_first, par_split_whitespace, par_sort, par_sort_unstable);

    fn float_sum(xs: &[f32]) -> f32 {
        xs.par_iter().sum()
    }
}

fn histogram(indices: &[u32], bins: usize) -> Vec<usize> {
    let tables = indices.par_iter().fold(|| vec![0; bins], count_in);
    tables.reduce_with(add_tables).expect("there are indices")
}
