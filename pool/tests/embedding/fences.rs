//! Joins with and without the system's barrier. Each case has a process of its own.
#![cfg(target_os = "linux")]

use std::sync::{Arc, Barrier};

use tussah::ThreadPoolBuilder;
use tussah::unstable::has_barrier;

use crate::filter_call;
use crate::support::*;

const REFUSE: u32 = libc::SECCOMP_RET_ERRNO | libc::EPERM as u32;

fn with_wish(wish: &str, test: impl Fn()) {
    // qemu has no filters, and a sandbox may have no barrier.
    // SAFETY: the call takes only numbers.
    let commands = unsafe { libc::syscall(libc::SYS_membarrier, 0, 0, 0) };
    let is_plain = std::fs::read_to_string("/proc/self/status").unwrap().contains("Seccomp:\t0");
    if commands > 0 && is_plain && std::env::var_os("TUSSAH_TEST_RUNNER").is_none() {
        in_child(&[("TUSSAH_MEMBARRIER", wish)], &|| (test(), String::new()).1);
    }
}

fn fib(n: u32) -> u32 {
    let split = || tussah::join(|| fib(n - 1), || fib(n - 2));
    if n < 2 { n } else { <[u32; 2]>::from(split()).iter().sum() }
}

/// One thread has all the forks open, and is in the `first` leaf.
fn comb(forks: usize, first: &(dyn Fn() + Sync), other: &(dyn Fn() + Sync)) {
    if forks == 0 {
        return first();
    }
    tussah::join(|| comb(forks - 1, first, other), other);
}

fn see_all_forks_stolen() {
    each_pool(|pool, size| {
        let all = Visitors::default();
        pool.install(|| {
            assert_eq!(fib(18), 2584);
            comb(size - 1, &|| all.meet(size), &|| all.meet(size));
        });
    });
}

#[test]
fn every_fork_behind_a_blocked_leaf_is_stolen_with_the_barrier() {
    with_wish("1", || (see_all_forks_stolen(), assert!(has_barrier())).0);
}

#[test]
fn the_barrier_is_never_asked_for_if_it_is_forbidden() {
    with_wish("0", || {
        ThreadPoolBuilder::new().build().unwrap();
        filter_call(libc::SYS_membarrier, libc::SECCOMP_RET_KILL_PROCESS);
        see_all_forks_stolen();
        assert_eq!(fib(32), 2_178_309);
    });
}

#[test]
fn the_barrier_is_never_asked_for_under_a_filter_that_may_kill() {
    with_wish("", fork_under_a_filter_that_kills);
}

#[test]
fn nor_is_it_asked_for_if_that_filter_comes_after_the_first_pool() {
    with_wish("", || {
        ThreadPoolBuilder::new().build().unwrap();
        fork_under_a_filter_that_kills();
    });
}

fn fork_under_a_filter_that_kills() {
    filter_call(libc::SYS_membarrier, libc::SECCOMP_RET_KILL_PROCESS);
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_eq!(pool.install(|| fib(32)), 2_178_309);
    drop(pool);
    see_all_forks_stolen();
}

#[test]
fn joins_keep_their_fences_if_the_registration_is_refused() {
    with_wish("1", || {
        filter_call(libc::SYS_membarrier, REFUSE);
        see_all_forks_stolen();
        assert!(!has_barrier());
    });
}

#[test]
fn a_process_that_has_threads_registers_once_fences_have_cost_much() {
    with_wish("", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        assert_eq!((pool.install(|| fib(20)), has_barrier()), (6765, false));
        assert_eq!(pool.install(|| fib(32)), 2_178_309);
        drop(pool);
        assert!(has_barrier());
        see_all_forks_stolen();
    });
}

#[test]
fn after_a_refusal_in_mid_run_the_owner_opens_its_forks_and_no_worker_spins() {
    with_wish("1", || {
        let pool = ThreadPoolBuilder::new().num_threads(8).build().unwrap();
        // The workers start after this, and so have the filter.
        filter_call(libc::SYS_membarrier, REFUSE);
        // They are held until all forks are made. After an earlier refusal, none would be private.
        let (held, ran) = (Arc::new(Barrier::new(9)), Counter::default());
        for held in vec![Arc::clone(&held); 8] {
            pool.spawn(move || (0..2).for_each(|_| _ = held.wait()));
        }
        held.wait();
        let first = || {
            held.wait();
            until(|| !has_barrier());
            crate::see_parked(&pool);
            assert!(ran.get() < 20);
            tussah::join(|| (), || ());
            until(|| ran.get() == 20);
        };
        pool.install(|| comb(20, &first, &|| _ = ran.bump()));
        see_all_forks_stolen();
    });
}

#[test]
fn the_child_makes_a_registration_of_its_own() {
    with_wish("", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(8));
        assert!(!has_barrier());
        crate::forking::forked(|| {
            let all = Visitors::default();
            pool.install(|| comb(7, &|| all.meet(8), &|| all.meet(8)));
            assert!(has_barrier());
        });
    });
}

#[test]
fn a_bad_wish_is_an_error() {
    let error = || ThreadPoolBuilder::new().build().unwrap_err().to_string();
    let message = in_child(&[("TUSSAH_MEMBARRIER", "on")], &error);
    assert_eq!(message, r#"TUSSAH_MEMBARRIER is "on", but must be 0 or 1"#);
}
