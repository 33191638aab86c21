//! Pinning, and sizing by the CPUs that the process may use.
#![cfg(target_os = "linux")]

use std::thread;

use core_affinity::{CoreId, get_core_ids, set_for_current};
use tussah::{Pin, ThreadPool, ThreadPoolBuilder};

use crate::filter_call;
use crate::support::*;

fn allowed() -> Vec<usize> {
    get_core_ids().unwrap().into_iter().map(|core| core.id).collect()
}

/// The CPUs that each of the pool's workers may use, in some order.
fn masks(pool: &ThreadPool) -> Vec<Vec<usize>> {
    let (size, all) = (pool.current_num_threads(), std::sync::Arc::new(Visitors::default()));
    let task = |all: std::sync::Arc<Visitors>| {
        pool.spawn_with_handle(move || (all.meet(size), allowed()).1)
    };
    let tasks = Vec::from_iter(vec![all; size].into_iter().map(task));
    let mut masks = Vec::from_iter(tasks.into_iter().map(|task| pollster::block_on(task).unwrap()));
    masks.sort();
    masks
}

fn pins(pool: &ThreadPool) -> Vec<Pin> {
    pool.stats().iter().map(|worker| worker.pin).collect()
}

/// Runs `body` on a new thread that may use only the last of the CPUs, and gives it that one's
/// number.
fn on_last_cpu(body: impl FnOnce(usize) + Send) {
    let id = *allowed().last().unwrap();
    without_history(|| (assert!(set_for_current(CoreId { id })), body(id)).1);
}

#[test]
fn workers_go_round_the_allowed_cpus_and_callers_stay_unpinned() {
    each_builder(|builder, size| {
        let (before, pool) = (allowed(), builder().pin_threads(true).build().unwrap());
        let mut expected = Vec::from_iter(before.iter().copied().cycle().take(size));
        let masks = masks(&pool);
        assert!(pins(&pool).into_iter().eq(expected.iter().map(|&cpu| Pin::Cpu(cpu))));
        expected.sort();
        assert_eq!((masks.concat(), pool.install(allowed)), (expected, before));
    });
}

#[test]
fn a_pin_outside_the_mask_is_reported_and_the_worker_goes_on() {
    let (first, many) = (allowed()[0], allowed().len() > 1);
    on_last_cpu(|last| {
        let pool = ThreadPoolBuilder::new().num_threads(4).pin_to([last, first, 1024, usize::MAX]);
        let pool = pool.build().unwrap();
        assert_eq!(watched("pinned", || masks(&pool)).concat(), [last; 4]);
        let of_first = if many { Pin::Failed } else { Pin::Cpu(first) };
        assert_eq!(pins(&pool), [Pin::Cpu(last), of_first, Pin::Failed, Pin::Failed]);
    });
}

#[test]
fn a_worker_does_not_inherit_the_pin_of_the_caller_that_starts_it() {
    each_pool(|pool, size| {
        let all = vec![allowed(); size];
        on_last_cpu(|_| assert_eq!(masks(pool), all));
        assert_eq!(pins(pool), vec![Pin::Off; size]);
    });
}

#[test]
fn the_default_size_follows_the_mask_and_the_cores() {
    let report = in_child(&[("TUSSAH_NUM_THREADS", "0")], &|| {
        let size = |physical| {
            let builder = ThreadPoolBuilder::new().use_physical_cores(physical);
            builder.build().unwrap().current_num_threads()
        };
        on_last_cpu(|_| assert_eq!((size(false), size(true)), (1, 1)));
        format!("{} {}", size(false), size(true))
    });
    let cpus = thread::available_parallelism().unwrap().get();
    assert_eq!(report, format!("{cpus} {}", num_cpus::get_physical().min(cpus)));
}

#[test]
fn a_worker_keeps_to_the_pin_of_the_thread_that_built_its_pool() {
    each_builder(|_, size| {
        let last = *allowed().last().unwrap();
        let (sender, built) = std::sync::mpsc::channel();
        on_last_cpu(|_| {
            let builder = ThreadPoolBuilder::new().num_threads(size);
            sender.send(builder.build().unwrap()).unwrap();
        });
        assert_eq!(masks(&built.recv().unwrap()), vec![[last]; size]);
    });
}

/// qemu has no filters.
#[test]
fn an_unpinned_pool_works_where_setting_a_mask_is_forbidden() {
    if std::env::var_os("TUSSAH_TEST_RUNNER").is_none() {
        in_child(&[], &|| {
            let test = || {
                filter_call(libc::SYS_sched_setaffinity, libc::SECCOMP_RET_KILL_PROCESS);
                each_pool(|pool, size| assert_eq!(masks(pool), vec![allowed(); size]));
            };
            on_last_cpu(|_| test());
            test();
            "done".to_owned()
        });
    }
}
