//! The words by which one thread passes memory to another, with nobody asleep.

use std::sync::OnceLock;

use super::*;
use crate::context::{CancelToken, ContextRef};
use crate::scheduler::backlog::Backlog;
use crate::scheduler::detached::Holds;
use crate::scheduler::lineage::{Lineage, SharedLineage};
use crate::scheduler::owner::Owner;
use crate::scheduler::places::{Head, Lender, Places};

#[test]
fn an_owner_sees_what_the_last_one_did() {
    fn use_as<const THREAD: usize>((owner, state): &(Owner, Stack)) {
        if owner.try_take(THREAD) {
            state.write(THREAD);
            assert!(owner.is(THREAD));
            owner.give_up();
        }
    }
    model(6, || {
        let slot = Arc::default();
        spawn(&slot, use_as::<1>);
        use_as::<2>(&slot);
    });
}

#[test]
fn a_pool_ends_once_and_after_its_tasks() {
    fn release((holds, result): &(Holds, Stack)) -> bool {
        holds.release() && result.read() < 2
    }
    model(6, || {
        let pool = Arc::new((Holds::new(), Stack::default()));
        let task = spawn(&pool, |pool| pool.0.try_add() && (pool.1.write(1), release(pool)).1);
        assert_ne!(release(&pool), task.join().unwrap());
        assert!(!pool.0.try_add());
    });
}

/// Three items fill one block and begin the next.
#[test]
fn each_task_of_a_backlog_is_taken_once() {
    fn take(backlog: &Backlog<usize>) -> usize {
        let mut sum = 0;
        backlog.take(2, |item| sum += item).unwrap_or(0) + sum
    }
    model(3, || {
        let backlog = Arc::new(Backlog::new(2));
        let takers = [spawn(&backlog, take), spawn(&backlog, take)];
        // SAFETY: only this thread pushes.
        [1, 10, 100].into_iter().for_each(|item| unsafe { backlog.push(item) });
        let taken: usize = takers.map(|taker| taker.join().unwrap()).iter().sum();
        assert_eq!(taken + take(&backlog) + take(&backlog), 111);
        assert!(backlog.is_empty());
    });
}

/// The pusher empties the second block, and then writes a cell of the first again.
#[test]
fn the_pusher_of_a_backlog_takes_back_only_what_nobody_else_has() {
    model(3, || {
        let backlog = Arc::new(Backlog::new(2));
        let taker = spawn(&backlog, |backlog| backlog.take(1, drop).unwrap_or(0));
        // SAFETY: only this thread pushes.
        let push = |item| unsafe { backlog.push(item) };
        // SAFETY: this is the thread that pushes.
        let pop = || unsafe { backlog.take_newest(1, drop) }.unwrap_or(0);
        [1, 10, 100].into_iter().for_each(push);
        assert_eq!([pop(), pop()], [100, 10]);
        push(1000);
        assert_eq!(pop() + pop() + taker.join().unwrap(), 1001);
    });
}

/// A searcher reads a lineage just as it comes to point into a slot that is new.
#[test]
fn a_hint_points_only_at_what_has_been_made() {
    struct Slots {
        lineage: SharedLineage,
        places: Places,
        rest_of_slot: Stack,
        lender: OnceLock<Lender>,
    }
    fn lending() -> Lender {
        let lender = Lender::default();
        lender.set(true);
        lender
    }
    model(6, || {
        let (lineage, rest_of_slot, lender) = Default::default();
        let places = Places::new(Head::Caller);
        let slots = Arc::new(Slots { lineage, places, rest_of_slot, lender });
        spawn(&slots, |slots| {
            let hint = slots.lineage.get();
            assert!(!hint.is_in(&slots.places) || slots.rest_of_slot.read() == 1);
            // SAFETY: its lender is null or in `slots`, and loom panics if that may not be read.
            unsafe { hint.under(&lending()) };
        });
        slots.rest_of_slot.write(1);
        let lineage = Lineage::entering(&slots.places, None, ContextRef::NONE);
        // SAFETY: it has no lender yet.
        slots.lineage.set(unsafe { lineage.under(slots.lender.get_or_init(lending)) });
    });
}

#[test]
fn a_cancellation_carries_its_reason() {
    model(6, || {
        let shared = Arc::new((CancelToken::new(), Stack::default()));
        spawn(&shared, |(token, reason)| (reason.write(1), token.cancel()));
        assert!(!shared.0.is_cancelled() || shared.1.read() == 1);
    });
}
