//! The bitmap of the slots that a search reads.

use super::*;
use crate::scheduler::slot::slots::Slots;

struct Mock {
    idle: Idle,
    slots: Slots,
}

impl Pool for Mock {
    fn has_work(&self) -> bool {
        self.slots.listed().any(|slot| !slot.forks.is_empty())
    }

    fn start_worker(&self) -> bool {
        unreachable!("none is startable")
    }
}

impl Mock {
    fn own_and_list(&self) -> &Slot {
        let slot = self.slots.own(ptr::null(), true);
        // SAFETY: this thread has just become the owner.
        unsafe { self.slots.list(slot) };
        slot
    }
}

/// The caller finds its old slot listed, or unlisted, or in the worker's hands.
#[test]
fn a_caller_that_comes_back_is_listed_whatever_a_sleeper_clears() {
    model(4, || {
        let pool = Arc::new(Mock { idle: Idle::new(1), slots: Slots::new() });
        let workers_slot = pool.own_and_list().number;
        // The last is for a caller that finds its own in the worker's hands: see `make_slots`.
        let slots = [pool.own_and_list(), pool.slots.own(ptr::null(), false)];
        for slot in slots {
            // SAFETY: this thread is the owner.
            unsafe { slot.disown() };
        }
        let shared = Arc::new((Arc::clone(&pool), workers_slot));
        let worker = spawn(&shared, |(pool, number)| {
            let own = pool.slots.listed().find(|slot| slot.number == *number).unwrap();
            let mut waiter = pool.idle.waiter();
            pool.idle.start_searching();
            while !pool.has_work() {
                // SAFETY: the slot was taken for this thread, and has no work.
                unsafe { pool.slots.unlist_idle(own) };
                sleep(&pool.idle, &mut waiter, || !pool.has_work());
            }
        });
        let slot = pool.own_and_list();
        // SAFETY: this thread is the owner.
        unsafe { slot.forks.push(ptr::null(), || ()) };
        pool.idle.wake(1, &*pool);
        worker.join().unwrap();
        assert!(pool.has_work(), "a slot with open work is not listed");
    });
}
