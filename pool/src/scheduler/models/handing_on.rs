//! The words by which one thread passes memory to another, with nobody asleep.

use std::sync::OnceLock;

use super::*;
use crate::context::{CancelToken, ContextRef};
use crate::scheduler::queue::backlog::Backlog;
use crate::scheduler::slot::ancestry::{Ancestry, SharedAncestry};
use crate::scheduler::slot::call::Call;

#[test]
fn an_owner_sees_what_the_last_one_did() {
    fn use_as<const THREAD: usize>((slot, state): &(Slot, Stack)) {
        if slot.try_own() {
            state.write(THREAD);
            // SAFETY: this thread is the owner.
            unsafe { slot.disown() };
        }
    }
    model(6, || {
        let slot = Arc::new((Slot::new(ptr::null(), 0), Stack::default()));
        spawn(&slot, use_as::<1>);
        use_as::<2>(&slot);
    });
}

#[test]
fn a_pool_ends_once_and_after_its_tasks() {
    fn release((registry, result): &(Arc<Registry>, Stack)) -> bool {
        registry.release() && result.read() < 2
    }
    model(6, || {
        let pool = Arc::new((registry(1, Config::default()), Stack::default()));
        let task = spawn(&pool, |pool| pool.0.try_keep() && (pool.1.write(1), release(pool)).1);
        assert_ne!(release(&pool), task.join().unwrap());
        assert!(!pool.0.try_keep());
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

/// With blocks of one item, the third may go in the block that the first has left.
#[test]
fn a_backlog_fills_a_spent_block_again() {
    fn take(backlog: &Backlog<usize>) -> usize {
        (0..3).filter_map(|_| backlog.take(1, drop)).sum()
    }
    model(3, || {
        let backlog = Arc::new(Backlog::new(1));
        let taker = spawn(&backlog, take);
        // SAFETY: only this thread pushes.
        [1, 10, 100].into_iter().for_each(|item| unsafe { backlog.push(item) });
        assert_eq!(taker.join().unwrap() + take(&backlog), 111);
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

/// A searcher reads an ancestry just as it comes to point into a slot that is new.
#[test]
fn a_hint_points_only_at_what_has_been_made() {
    struct Slots {
        ancestry: SharedAncestry,
        earlier_call: Call,
        call: Call,
        rest_of_slot: Stack,
        lender: OnceLock<AtomicBool>,
    }
    fn lending() -> AtomicBool {
        AtomicBool::new(true)
    }
    model(6, || {
        let (ancestry, rest_of_slot, lender) = Default::default();
        let [earlier_call, call] = [ptr::null(); 2].map(Call::new);
        let slots = Arc::new(Slots { ancestry, earlier_call, call, rest_of_slot, lender });
        slots.ancestry.set(Ancestry::of(&slots.earlier_call, None, ContextRef::NONE));
        spawn(&slots, |slots| {
            let hint = slots.ancestry.get();
            assert!(!ptr::eq(hint.call, &slots.call) || slots.rest_of_slot.read() == 1);
            // SAFETY: it points into `slots`, and loom panics if its lender may not be read.
            unsafe { hint.concurrency() }.is_lent();
        });
        slots.rest_of_slot.write(1);
        let ancestry = Ancestry::of(&slots.call, None, ContextRef::NONE);
        // SAFETY: its call is in `slots`.
        slots.ancestry.set(unsafe { ancestry.lent_by(slots.lender.get_or_init(lending)) });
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
