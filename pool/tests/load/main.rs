//! Many tasks, many callers and many workers. Each load has a small test, and an ignored one at
//! full size that reports how time and memory grow: `.ci/load` runs those.
#![cfg(not(loom))]

#[cfg(target_os = "linux")]
mod growth;
mod loads;
#[cfg(target_os = "linux")]
mod search;
#[path = "../support/mod.rs"]
mod support;

use tussah::ThreadPoolBuilder;

macro_rules! loads {
    ($($load:ident: $small:literal, $full:literal;)*) => {$(
        mod $load {
            #[test]
            fn small() {
                crate::support::watched("a small load", || crate::loads::$load($small));
            }

            #[test]
            #[cfg(target_os = "linux")]
            #[ignore = "takes seconds, and much memory or many threads"]
            fn full() {
                crate::growth::report(crate::loads::$load, $full);
            }
        }
    )*};
}

loads! {
    detached_tasks: 100_000, 10_000_000;
    tasks_with_handles: 100_000, 10_000_000;
    scoped_tasks: 100_000, 10_000_000;
    working_callers: 100, 1000;
    callers_that_hand_over: 100, 1000;
    pool_that_starts_and_ends: 128, 1024;
    pool_at_work: 128, 1024;
}

#[test]
fn a_size_past_the_limit_is_refused_before_any_thread_starts() {
    let most = tussah::max_num_threads();
    let refusal = format!("a pool has at most {most} threads, but {} were asked for", most + 1);
    let builder = ThreadPoolBuilder::new().num_threads(most + 1);
    let built = builder.spawn_handler(|_| panic!("a thread was started")).build();
    assert_eq!(built.unwrap_err().to_string(), refusal);

    let pool = ThreadPoolBuilder::new().num_threads(most).build().unwrap();
    assert_eq!(pool.resize(most + 1).unwrap_err().to_string(), refusal);
    assert_eq!(pool.current_num_threads(), most);
    assert!(pool.stats().iter().all(|worker| !worker.running));
    assert_eq!(support::watched("the largest pool", || pool.join(|| 1, || 2)), (1, 2));
}
