//! tussah's side.

use common::request::Request;
use common::sample::Sample;
use common::work::algorithm::Algorithms;
use common::{chains, library};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;
use tussah::ThreadPoolBuilder;
use tussah::prelude::*;

pub fn sample(request: &Request) -> Sample {
    ThreadPoolBuilder::new().num_threads(request.threads).build_global().expect("tussah starts");
    request.sample::<Tussah>()
}

/// As in a server, which logs at `INFO` and has a span for each request.
pub fn sample_traced(request: &Request) -> Sample {
    let subscriber = tracing_subscriber::registry().with(LevelFilter::INFO);
    tracing::subscriber::set_global_default(subscriber).expect("there is no other");
    tracing::info_span!("request").in_scope(|| sample(request))
}

library!(Tussah, tussah, histogram, keep_warm);

impl Algorithms for Tussah {
    chains!(par_iter, find_first, par_split_whitespace, par_sort, par_sort_unstable);

    fn float_sum(xs: &[f32]) -> f32 {
        xs.par_iter().reproducible().sum()
    }

    fn scan(values: &[u64]) -> Vec<u64> {
        values.par_iter().copied().scan_inclusive(u64::wrapping_add)
    }

    fn scan_in_place(values: &mut [u64]) {
        values.par_scan_inclusive(u64::wrapping_add);
    }

    fn stream(len: u64, map: impl Fn(u64) -> u64 + Sync, sink: impl FnMut(u64)) {
        tussah::algo::map_ordered(0..len, 16 * tussah::current_num_threads(), map, sink);
    }
}

fn histogram(indices: &[u32], bins: usize) -> Vec<usize> {
    indices.par_iter().map(|&index| index as usize).histogram(bins)
}
