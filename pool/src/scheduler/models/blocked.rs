//! Telling a call's waiters that it is blocked.

use tussah_sync::Parker;

use super::*;
use crate::scheduler::slot::blocked::Blocked;

#[derive(Default)]
struct Chain {
    calls: [Arc<Blocked>; 2],
    /// For the waiter of each call, and for the blocker.
    parkers: [Parker; 3],
}

impl Chain {
    /// Calls `sleep` as a waiter for the first call that has a slot in the second.
    fn link(&self, sleep: impl FnOnce()) {
        // SAFETY: the closure is `Send`.
        unsafe { self.calls[0].watch(&mut || vec![Arc::clone(&self.calls[1])], sleep) };
    }

    /// Whether a waiter for the second call releases its permits while it calls `sleep`.
    fn is_told(&self, sleep: impl FnOnce()) -> bool {
        let steps = Stack::default();
        let mut release_permits = || {
            self.parkers[1].unpark();
            steps.write(steps.read() + 1);
            Vec::new()
        };
        // SAFETY: loom checks the cell, and the rest is `Sync`.
        unsafe { self.calls[1].watch(&mut release_permits, sleep) };
        steps.read() == 1
    }
}

#[test]
fn a_waiter_for_a_waiter_releases_its_permits() {
    model(3, || {
        let chain = Arc::new(Chain::default());
        let first = spawn(&chain, |it| it.link(|| it.parkers[0].park()));
        let second = spawn(&chain, |it| it.is_told(|| it.parkers[1].park()));
        chain.calls[0].count(true);
        assert!(second.join().unwrap());
        chain.parkers[0].unpark();
        first.join().unwrap();
        assert!(!chain.is_told(|| ()), "the first waiter is still counted");
    });
}

#[test]
fn a_waiter_blocks_its_other_call_only_as_long_as_the_blocker_does() {
    model(4, || {
        let chain = Arc::new(Chain::default());
        let waiter = spawn(&chain, |it| {
            it.link(|| {
                it.parkers[2].unpark();
                it.parkers[0].park();
            });
        });
        chain.calls[0].count(true);
        chain.calls[0].count(false);
        chain.parkers[2].park();
        assert!(!chain.is_told(|| ()));
        chain.parkers[0].unpark();
        waiter.join().unwrap();
    });
}

#[test]
fn one_blocker_s_end_does_not_hide_another_s_start() {
    model(3, || {
        let chain = Arc::new(Chain::default());
        chain.calls[0].count(true);
        chain.link(|| {
            let other = spawn(&chain, |it| it.calls[0].count(true));
            chain.calls[0].count(false);
            other.join().unwrap();
            assert!(chain.is_told(|| ()));
        });
    });
}

#[test]
fn a_waiter_that_has_gone_on_is_left_alone() {
    model(4, || {
        let chain = Arc::new(Chain::default());
        let blocker = spawn(&chain, |it| it.calls[1].count(true));
        chain.is_told(|| ());
        blocker.join().unwrap();
    });
}
