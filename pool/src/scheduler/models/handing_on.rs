//! The words by which one thread passes memory to another, with nobody asleep.

use std::sync::OnceLock;

use super::*;
use crate::context::{CancelToken, ContextRef};
use crate::scheduler::base::spin_lock::SpinLock;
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
fn a_spin_lock_passes_its_value_on() {
    model(3, || {
        let lock = Arc::new(SpinLock::new(0));
        let other = spawn(&lock, |lock| *lock.lock() += 1);
        *lock.lock() += 1;
        other.join().unwrap();
        assert_eq!(*lock.lock(), 2);
    });
}

#[test]
fn a_pool_ends_once_and_after_its_tasks() {
    fn release((registry, result): &(Arc<Registry>, Stack)) -> bool {
        registry.release(1) && result.read() < 2
    }
    model(6, || {
        let pool = Arc::new((registry(1, Config::default()), Stack::default()));
        let task = spawn(&pool, |pool| {
            let (registry, result) = pool;
            if !registry.try_keep() {
                return false;
            }
            result.write(1);
            release(pool)
        });
        assert_ne!(release(&pool), task.join().unwrap());
        assert!(!pool.0.try_keep());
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
        let slots = Arc::new(Slots {
            ancestry: SharedAncestry::default(),
            earlier_call: Call::new(ptr::null()),
            call: Call::new(ptr::null()),
            rest_of_slot: Stack::default(),
            lender: OnceLock::new(),
        });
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
        spawn(&shared, |(token, reason)| {
            reason.write(1);
            token.cancel();
        });
        assert!(!shared.0.is_cancelled() || shared.1.read() == 1);
    });
}
