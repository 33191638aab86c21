//! A call that comes back to a pool whose worker would not run it.

use tussah_sync::Parker;

use super::*;
use crate::context::Priority;
use crate::scheduler::pool::entry_queue::{Request, Wish};
use crate::scheduler::pool::{deadlock, wake};

#[test]
fn a_call_that_comes_back_to_an_unhelpful_waiter_is_made_urgent() {
    model(4, || {
        let shared = Arc::new((registry(1, Config::default()), Parker::new()));
        let (registry, has_looked) = &*shared;
        let (slot, outer) = (registry.own_slot(), &registry.own_slot().call);
        let wish = Wish::Worker { slot, call: CallId::of(slot), job: ptr::null() };
        let (priority, is_urgent, has_spare) = (Priority::Normal, false.into(), false.into());
        let request = Request { wish, priority, moment: 0, outer, is_urgent, has_spare };
        let worker = spawn(&shared, |(registry, has_looked)| {
            deadlock::unhelpfully(registry, || has_looked.park());
        });
        // SAFETY: it is taken back below.
        unsafe { registry.entry.lock().push(&request) };
        wake::announce_queued(registry, || Demand::Task);
        deadlock::break_cycle(registry, &request);
        has_looked.unpark();
        worker.join().unwrap();
        assert!(request.is_urgent.load(Relaxed));
        assert!(registry.entry.lock().cancel(&request));
    });
}
