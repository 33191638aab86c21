//! A call that comes back to a worker which is in a later wait.

use super::*;
use crate::context::Priority;
use crate::scheduler::pool::entry_queue::{Request, Wish};
use crate::scheduler::pool::{deadlock, wake};
use crate::scheduler::slot::call::Owner;

#[test]
fn a_call_that_comes_back_to_a_worker_at_a_barrier_is_made_urgent() {
    model(3, || {
        let pools = Arc::new([(); 2].map(|()| registry(1, Config::default())));
        let [home, other] = &*pools;
        let (own, slot, abroad) = (home.own_slot(true), home.own_slot(true), other.own_slot(true));
        // SAFETY: this thread owns it.
        unsafe { home.slots.list(own) };
        abroad.call.begin(Owner::Caller, Some((&own.call, own.number)), false);
        let wish = Wish::Worker { slot, call: CallId::of(slot), job: ptr::null(), stamp: 0 };
        let (number, is_urgent, has_spare, is_buried) = Default::default();
        let (priority, outer) = (Priority::Normal, &raw const abroad.call);
        let request =
            Request { wish, priority, moment: 0, number, outer, is_urgent, has_spare, is_buried };
        let caller = spawn(
            &Arc::new((Arc::clone(home), (&raw const request).cast::<()>())),
            |(home, request)| {
                // SAFETY: the model's first thread keeps it, and takes it back after this thread
                // has ended.
                let request = unsafe { &*request.cast::<Request<'_>>() };
                // SAFETY: as above.
                unsafe { home.entry.lock().push(request) };
                wake::announce_queued(home, || Demand::Task);
                deadlock::tell_buried(home, request);
            },
        );
        home.buried_waiters.fetch_add(1, Relaxed);
        wait_while_looking(&own.sleeper, || {
            deadlock::bury_calls(home, true);
            request.is_urgent.load(Relaxed)
        });
        caller.join().unwrap();
        assert!(home.entry.lock().cancel(&request));
    });
}

fn wait_while_looking(sleeper: &Sleeper, look: impl Fn() -> bool) {
    while sleeper
        .sleep_unless(CallId::of(sleeper), || look().then_some(()), |park| park())
        .is_none()
    {}
}
