//! Pools that wait for each other, and calls that come back to a worker which is held up.

use super::*;
use crate::context::Priority;
use crate::scheduler::pool::entry_queue::{Request, RequestKind};
use crate::scheduler::pool::{deadlock, wake};
use crate::scheduler::run::entry;
use crate::scheduler::slot::call::Owner;
use crate::scheduler::{Entry, enter, run_on_top};

/// Each lets one caller work.
fn pools<const N: usize>() -> Arc<[Arc<Registry>; N]> {
    let pools = [(); N].map(|()| registry(1, Config::default()));
    for pool in &pools {
        make_slots(pool);
    }
    Arc::new(pools)
}

fn call_through(outer: &Registry, inner: &Registry) {
    enter(outer, false, |_, _| enter(inner, false, |_, _| ()));
}

#[test]
fn two_callers_that_each_wait_for_the_others_turn_both_end() {
    model(2, || {
        let pools = pools();
        let other = spawn(&pools, |[first, second]| call_through(second, first));
        call_through(&pools[0], &pools[1]);
        other.join().unwrap();
    });
}

/// No request names the first pool, whose turn this thread has beneath the work that waits.
#[test]
fn a_cycle_through_covered_work_is_broken() {
    model(2, || {
        let pools = pools();
        let [first, on_top, second] = &*pools;
        let entry = Entry::new(first, false);
        assert!(entry.may_work());
        let other = spawn(&pools, |[first, _, second]| call_through(second, first));
        let covered = deadlock::cover(on_top);
        run_on_top(on_top, |_| enter(second, false, |_, _| ()));
        drop(covered);
        drop(entry);
        other.join().unwrap();
    });
}

/// Another thread hands over a call that comes back to this one, and then does what `follows`.
/// Meanwhile this one, as the worker that has that slot, does what `holds_it_up`. One of them must
/// make the call urgent.
fn come_back(follows: fn(&Registry, &Request<'_>), holds_it_up: fn(&Slot, &Request<'_>)) {
    model(3, move || {
        let [own_pool, other] = &*pools();
        let own = own_pool.claim_slot(true);
        let slot = own_pool.claim_slot(true);
        let cross_pool = other.claim_slot(true);
        // SAFETY: this thread owns it.
        unsafe { own_pool.slots.list(own) };
        cross_pool.call.begin(Owner::Caller, Some((&own.call, own.number)), false);
        let kind = RequestKind::Worker { slot, call: CallId::of(slot), job: ptr::null(), seq: 0 };
        let request = Request {
            kind,
            priority: Priority::Normal,
            injected: 0,
            number: Default::default(),
            outer: &raw const cross_pool.call,
            is_urgent: AtomicBool::new(false),
            has_spare: AtomicBool::new(false),
            is_buried: AtomicBool::new(false),
        };
        let shared = Arc::new((Arc::clone(own_pool), (&raw const request).cast::<()>(), follows));
        let caller = spawn(&shared, |(own_pool, request, follows)| {
            // SAFETY: the model's first thread keeps it, and takes it back after this thread has
            // ended.
            let request = unsafe { &*request.cast::<Request<'_>>() };
            // SAFETY: as above.
            unsafe { own_pool.entry.lock().push(request) };
            wake::announce_queued(own_pool, || Demand::Task);
            follows(own_pool, request);
        });
        holds_it_up(own, &request);
        caller.join().unwrap();
        assert!(request.is_urgent.load(Relaxed) && own_pool.entry.lock().cancel(&request));
    });
}

#[test]
fn a_call_that_comes_back_to_a_worker_at_a_barrier_is_made_urgent() {
    come_back(deadlock::tell_buried, |own, request| {
        Registry::of(own).buried_waiters.fetch_add(1, Relaxed);
        wait(&own.sleeper, CallId::of(own), || {
            deadlock::bury_calls(Registry::of(own), true);
            request.is_urgent.load(Relaxed)
        });
    });
}

#[test]
fn a_call_that_comes_back_to_a_worker_in_blocking_is_made_urgent() {
    come_back(deadlock::break_cycle, |own, _| {
        own.call.blocked.count(true);
        wake::announce_urgent(Registry::of(own));
        deadlock::bury_calls(Registry::of(own), true);
    });
}

#[test]
fn a_waiter_that_has_left_an_urgent_call_to_a_free_worker_is_told_when_that_goes() {
    model(3, || {
        let [pool] = &*pools();
        let slot = pool.claim_slot(true);
        let kind = RequestKind::Worker { slot, call: CallId::of(slot), job: ptr::null(), seq: 0 };
        let request = Request { is_urgent: AtomicBool::new(true), ..entry::request(pool, kind) };
        // SAFETY: this thread owns the slot, and takes the request back below.
        unsafe {
            pool.slots.list(slot);
            pool.entry.lock().push(&request);
        }
        pool.capacity().add_free();
        let worker = spawn(pool, |pool| {
            assert!(pool.capacity().try_remove_free());
            wake::announce_urgent(pool);
        });
        wait(&slot.sleeper, CallId::of(slot), || pool.capacity().counts().free() == 0);
        worker.join().unwrap();
        assert!(pool.entry.lock().cancel(&request));
    });
}
