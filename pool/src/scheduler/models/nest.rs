//! Hiding a thread's idle slots from searchers.

use loom::sync::atomic::Ordering::SeqCst;
use loom::sync::atomic::fence;

use super::*;
use crate::scheduler::slot::nest::{Mock, Nested};

type Shared = ([Mock; 3], AtomicBool);

fn nest(slots: &[Mock; 3], level: usize) {
    // SAFETY: they are all in one array.
    unsafe { slots[level].nest_in(&slots[level - 1]) };
}

/// Invites to a region of the middle slot, and returns whether that would wake the searcher.
fn invite((slots, is_sleeping): &Shared) -> bool {
    slots[1].1.store(true, Relaxed);
    fence(SeqCst);
    slots[1].show();
    is_sleeping.load(Relaxed)
}

fn last_look((slots, is_sleeping): &Shared) -> bool {
    is_sleeping.store(true, Relaxed);
    fence(SeqCst);
    slots[0].and_inner().any(|slot| !slot.is_idle())
}

/// A participant invites just as the owner hides the slot, or has, and a searcher goes to sleep.
#[test]
fn a_slot_that_invites_is_seen_or_announced() {
    for was_hidden in [false, true] {
        model(3, move || {
            let shared = Arc::new(Shared::default());
            nest(&shared.0, 1);
            if was_hidden {
                nest(&shared.0, 2);
            }
            let searcher = spawn(&shared, last_look);
            let owner = (!was_hidden).then(|| spawn(&shared, |(slots, _)| nest(slots, 2)));
            let is_woken = invite(&shared);
            if let Some(owner) = owner {
                owner.join().unwrap();
            }
            assert!(searcher.join().unwrap() || is_woken);
            assert_eq!(shared.0[0].and_inner().count(), 3);
        });
    }
}

/// The slot was hidden under an earlier innermost one, to which it may still point.
#[test]
fn a_slot_that_comes_back_leads_a_searcher_on() {
    model(3, || {
        let slots = Arc::new(<[Mock; 4]>::default());
        let [root, hidden, busy, gone] = &*slots;
        hidden.1.store(true, Relaxed);
        // SAFETY: they are all in one array.
        unsafe {
            hidden.nest_in(root);
            busy.nest_in(hidden);
            hidden.1.store(false, Relaxed);
            gone.nest_in(busy);
        }
        gone.unnest();
        let searcher =
            spawn(&slots, |[root, _, busy, _]| root.and_inner().any(|it| ptr::eq(it, busy)));
        hidden.show();
        assert!(searcher.join().unwrap());
    });
}
