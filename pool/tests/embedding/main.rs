//! The pool as a guest in an application. As in `suite`, tests prove behaviour with counters and
//! rendezvous, and a watchdog turns a hang into a failure.
#![cfg(not(loom))]

mod blocking;
mod cancelling;
mod cpus;
mod ending;
mod fences;
mod forking;
mod handles;
mod off_the_caller;
mod resizing;
mod scaling;
mod seeing;
mod sharing;
mod standing_aside;
mod starting;
#[path = "../support/mod.rs"]
mod support;

use tussah::ThreadPool;

/// The workers that have a thread.
fn running(pool: &ThreadPool) -> usize {
    pool.stats().iter().filter(|worker| worker.running).count()
}

/// Returns once every worker that has a thread sleeps.
fn see_parked(pool: &ThreadPool) {
    // A worker that has been woken, and has yet to run, still looks parked. It is a searcher.
    let none_woken = || tussah::unstable::searchers(pool) == 0;
    let all_parked =
        || pool.stats().iter().all(|worker| !worker.running || worker.parks > worker.wakes);
    support::until(|| none_woken() && all_parked() && none_woken());
}

/// An item that is long enough for a thread to look up after it.
fn long_item() {
    let start = std::time::Instant::now();
    while start.elapsed().as_micros() < 30 {
        std::hint::spin_loop();
    }
}

/// Has the kernel take `action` if this thread, or one that it starts, makes that system `call`.
#[cfg(target_os = "linux")]
fn filter_call(call: libc::c_long, action: u32) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_ulong};
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, call as u32, 1),
        step(BPF_RET, action, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let [on, unused, mode]: [c_ulong; 3] = [1, 0, libc::SECCOMP_MODE_FILTER.into()];
    // SAFETY: the call takes only numbers.
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused) }, 0);
    // SAFETY: the call only reads the filter and its steps.
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const filter) }, 0);
}
