//! Scopes whose body stays on the caller.

use std::sync::mpsc;

use crate::common::*;
use crate::support::*;

/// Opens both kinds of scope, through `pool.` or `rayon::`. Each body blocks until its job has run.
macro_rules! block_on_jobs {
    ($($pool:tt)+) => {{
        let (caller, (sender, receiver)) = (here(), mpsc::channel());
        let job = || sender.send(here()).unwrap();
        let lifo = $($pool)+ in_place_scope(|scope| {
            scope.spawn(|_| job());
            (here(), receiver.recv().unwrap())
        });
        let fifo = $($pool)+ in_place_scope_fifo(|scope| {
            scope.spawn_fifo(|_| job());
            (here(), receiver.recv().unwrap())
        });
        [lifo, fifo].map(|(body, job)| (body == caller, job == caller))
    }};
}

/// Whether the body and the job ran on the caller, for both kinds.
const ONLY_THE_BODY: [(bool, bool); 2] = [(true, false); 2];

#[test]
fn jobs_proceed_while_the_body_blocks_on_an_outside_caller() {
    each_rayon_pool(|pool, _| assert_eq!(block_on_jobs!(pool.), ONLY_THE_BODY));
}

#[test]
fn jobs_proceed_while_the_body_blocks_on_a_worker() {
    each_pool_with_free(2, |pool| {
        assert_eq!(pool.install(|| block_on_jobs!(rayon::)), ONLY_THE_BODY);
    });
}

#[test]
fn jobs_proceed_while_the_body_blocks_on_another_pools_worker() {
    each_rayon_builder(|builder, _| {
        let (pool, other) = (builder().build().unwrap(), builder().build().unwrap());
        assert_eq!(other.install(|| block_on_jobs!(pool.)), ONLY_THE_BODY);
    });
}

#[test]
fn jobs_proceed_while_the_body_blocks_on_a_caller_of_the_global_pool() {
    for size in SIZES {
        let variables = [("RAYON_NUM_THREADS", &*size.to_string())];
        let report = in_clean_child(&variables, &|| format!("{:?}", block_on_jobs!(rayon::)));
        assert_eq!(report, format!("{ONLY_THE_BODY:?}"), "{size} threads");
    }
}

#[test]
fn jobs_proceed_while_the_body_blocks_inside_tussahs_install() {
    each_pool(|pool, size| {
        if size > 1 {
            assert_eq!(pool.install(|| block_on_jobs!(rayon::)), ONLY_THE_BODY);
        }
    });
}

/// The caller is not the pool's worker, which is idle.
#[test]
fn jobs_proceed_while_the_body_blocks_inside_tussahs_install_on_one_thread() {
    watched("one thread", || {
        let pool = tussah::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        assert_eq!(pool.install(|| block_on_jobs!(rayon::)), ONLY_THE_BODY);
    });
}

#[test]
fn the_body_needs_no_worker_and_its_panic_waits_for_the_jobs() {
    each_rayon_pool(|pool, size| {
        let (release, ran) = (hold(pool, size), Counter::default());
        let open = || {
            pool.in_place_scope(|scope| {
                let _release = OnDrop(|| release.raise());
                (0..20).for_each(|_| scope.spawn(|_| _ = ran.bump()));
                assert_eq!((ran.get(), rayon::current_thread_index()), (0, None));
                fail("body")
            })
        };
        assert_eq!((panic_of(open), ran.get()), ("body".to_owned(), 20));
    });
}

#[test]
fn a_scope_that_is_complete_waits_for_no_index() {
    watched("one thread", || {
        let pool = tussah::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let (begun, (sender, receiver)) = (Signal::default(), mpsc::channel());
        pool.install(|| {
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| {
                    begun.raise();
                    // Nothing depends on this. It makes it likely that the owner is waiting.
                    std::thread::sleep(std::time::Duration::from_millis(5));
                    // The worker keeps the only index for this, until the scope has returned.
                    rayon::spawn(move || receiver.recv().unwrap());
                });
                begun.wait();
            });
        });
        sender.send(()).expect("the spawned job is still waiting");
    });
}
