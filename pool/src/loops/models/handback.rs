//! Leaving a loop.

use std::sync::Arc;

use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::Relaxed;
use loom::thread;

use crate::loops::handback::{Handback, Rest, State};

#[derive(Default)]
struct Loop {
    handback: Handback,
    state: State,
    is_ajar: AtomicBool,
}

#[test]
fn the_owner_gets_what_is_handed_back_and_shuts_the_gate() {
    for owner_quits in [false, true] {
        loom::model(move || {
            let job = Arc::new(Loop::default());
            let visitor = Arc::clone(&job);
            let leaver = thread::spawn(move || {
                let Loop { handback, state, is_ajar } = &*visitor;
                let rest = Some(Rest { claimed: 3..7, seat: None });
                handback.leave(state, rest, (1, 1), || is_ajar.store(true, Relaxed))
            });

            let rests = std::iter::from_fn(|| job.handback.take_rest_or_close(&job.state));
            let taken = if owner_quits { 0 } else { rests.count() };
            if job.handback.close(&job.state) {
                job.is_ajar.store(false, Relaxed);
            }
            let has_left = leaver.join().unwrap();
            assert!(owner_quits || taken == usize::from(has_left), "items were lost");
            assert!(!job.is_ajar.load(Relaxed), "the owner would wait for ever");
        });
    }
}
