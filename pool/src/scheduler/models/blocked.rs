//! Telling a call's waiters that it is blocked.

use tussah_sync::Parker;

use super::*;
use crate::scheduler::slot::blocked::Blocked;

#[derive(Default)]
struct Watched {
    calls: [Blocked; 2],
    beds: [Parker; 2],
}

impl Watched {
    /// Sleeps on the call `at` until that is blocked. It has a slot in the other call.
    fn wait(&self, at: usize) {
        let (steps, other) = (Stack::default(), &self.calls[1 - at]);
        let mut stand_aside = || {
            other.add();
            self.beds[at].unpark();
            steps.write(steps.read() + 1);
        };
        // SAFETY: loom checks the cell, and the rest is `Sync`.
        unsafe { self.calls[at].watch(&mut stand_aside, || self.beds[at].park()) };
        assert_eq!(steps.read(), 1);
    }
}

#[test]
fn each_of_two_waiters_that_block_each_other_s_calls_stands_aside_once() {
    model(3, || {
        let watched = Arc::new(Watched::default());
        let waiters = [spawn(&watched, |it| it.wait(0)), spawn(&watched, |it| it.wait(1))];
        watched.calls[0].add();
        waiters.into_iter().for_each(|waiter| waiter.join().unwrap());
    });
}

#[test]
fn a_waiter_that_has_gone_on_is_left_alone() {
    model(4, || {
        let call = Arc::new(Blocked::default());
        let blocker = spawn(&call, Blocked::add);
        let steps = Stack::default();
        // SAFETY: loom checks the cell.
        unsafe { call.watch(&mut || steps.write(1), || ()) };
        steps.write(0);
        blocker.join().unwrap();
        assert_eq!(steps.read(), 0);
    });
}
