//! Every name that rayon has too. One source is built against both, with only its import changed.

#![allow(clippy::duplicate_mod, reason = "that is the test")]

use std::sync::LazyLock;

use crate::cases::{Case, each_case};

/// It has one thread, because ThreadSanitizer reports the racy read in a steal from rayon's deques.
static RAYON: LazyLock<rayon::ThreadPool> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());

#[path = "."]
mod ours {
    pub mod programs;

    use tussah as library;
    use tussah::prelude::*;

    use super::Case;

    fn on<I: IndexedParallelIterator>(
        case: Case,
        iter: I,
    ) -> impl IndexedParallelIterator<Item = I::Item> {
        case.on(iter)
    }

    fn on_any<I: ParallelIterator>(case: Case, iter: I) -> impl ParallelIterator<Item = I::Item> {
        case.on_any(iter)
    }
}

#[path = "."]
mod theirs {
    pub mod programs;

    use rayon as library;

    use self::on as on_any;

    fn on<I>(_: super::Case, iter: I) -> I {
        iter
    }
}

macro_rules! tests {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            each_case(|case, values, rng| {
                // rayon has no schedule, so one of the five is enough.
                if case.schedule == tussah::Schedule::Auto {
                    let (values, mut rng) = (values.clone(), rng.clone());
                    RAYON.install(|| theirs::programs::$name(case, values, &mut rng));
                }
                ours::programs::$name(case, values, rng);
            });
        }
    )*};
}

tests!(indexed_adaptors, other_adaptors, ends, collections, sources, strings, sorts);
