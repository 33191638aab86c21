//! Pools that wait for each other.
//!
//! A thread that calls another pool still counts as at work in its own. So two pools can each have
//! all their threads waiting in the other's entry queue. Before a thread sleeps there, it therefore
//! follows the queues backwards from the pools that it holds up. If that leads to the pool which it
//! waits for, its request is *urgent*: it is served whatever the limit, by a spare if need be.
//! Where no spare can be had, a worker that may be on the cycle runs it on top of its wait.
//!
//! Each request is queued before its thread looks, so the one that closes a cycle sees all of it.
//!
//! A call that *comes back* to a pool needs none of this, since the worker that waits for it runs
//! it. But that worker may be held up in a later wait. It then marks the request as *buried*, which
//! makes it one like any other, and looks for a cycle in its place.
//!
//! A broadcast, a yield or an urgent call runs *on top* of work that it does not descend from. Its
//! pool then holds up all pools in which that thread has a call or waits for a turn, and lists
//! them.

use std::sync::Arc;
use std::{iter, ptr};

use super::entry_queue::{Request, RequestKind};
use super::local::Local;
use super::registry::{Registry, Undo};
use super::wake;
use crate::scheduler::sleep::capacity::{Demand, Role};
use crate::scheduler::slot::call::Call;
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::thread_slot::Slot;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::lock;

/// The call that `request` hands over to `registry`, and those around it that are in other pools.
fn way_back<'a>(
    request: &'a Request<'_>,
    registry: &'a Registry,
) -> impl Iterator<Item = &'a Call> {
    let own =
        if let RequestKind::Worker { slot, .. } = request.kind { Some(&slot.call) } else { None };
    let cross_pool = move || request.outer_calls().take_while(|call| !registry.has(call));
    own.into_iter().flat_map(move |own| iter::once(own).chain(cross_pool()))
}

/// The slot of `registry` from which a thread has made the call that led to `request`.
pub(crate) fn left_from<'a>(request: &Request<'_>, registry: &'a Registry) -> Option<&'a Slot> {
    let first = way_back(request, registry).last().filter(|call| !call.outer().is_null())?;
    registry.slots.get(first.outer_slot())
}

/// Whether `request` descends from work of the pool that it waits for, and one of that pool's
/// workers waits for it. A caller that does so runs no call that is handed over.
fn comes_back(request: &Request<'_>, registry: &Registry) -> bool {
    left_from(request, registry).is_some_and(|slot| slot.root().is_a_workers())
        && !way_back(request, registry).any(Call::is_detached)
}

/// Whether `request` `comes_back` to a worker that is not in `blocking`, and that cannot be waiting
/// for work which is covered on the way.
fn is_expected(request: &Request<'_>, registry: &Registry) -> bool {
    let covers_registry =
        |call| lock(&Registry::of_call(call).covered).iter().any(|pool| ptr::eq(&**pool, registry));
    let decisive =
        || request.outer_calls().find(|&call| registry.has(call) || covers_registry(call));
    comes_back(request, registry)
        && decisive().is_some_and(|call| registry.has(call) && !call.blocked.is_blocked())
}

/// Whether `request` waits for a thread of `registry` to come free.
fn is_stuck(request: &Request<'_>, registry: &Registry) -> bool {
    let is_served = request.wants_worker() && request.is_urgent.load(Relaxed);
    !is_served && (request.is_buried.load(Relaxed) || !is_expected(request, registry))
}

/// Makes this thread's `request` to `registry` urgent if it could otherwise wait for ever.
pub(crate) fn break_cycle(registry: &Registry, request: &Request<'_>) {
    if request.outer.is_null() || request.is_urgent.load(Relaxed) || is_expected(request, registry)
    {
        return;
    }
    let is_task = matches!(request.kind, RequestKind::Task(_));
    let mut held_up = Vec::new();
    add_pools(&mut held_up, request, is_task.then_some(registry));
    if is_task {
        add_covered(&mut held_up, registry);
    }
    let closes_cycle = holds_up(&mut held_up, registry);
    let holds_up_itself = || request.outer_calls().any(|call| registry.has(call));
    if closes_cycle && is_task {
        // The task may be running, and then it is some other request on the cycle that must go.
        for pool in &held_up {
            make_urgent(pool, |queued| !queued.outer.is_null());
        }
    } else if closes_cycle || holds_up_itself() {
        make_urgent(registry, |queued| ptr::addr_eq(queued, request));
    }
}

/// Adds to `held_up` every pool that waits for one in it, and returns whether `registry` is then
/// among them.
fn holds_up(held_up: &mut Vec<Arc<Registry>>, registry: &Registry) -> bool {
    let mut next = 0;
    while let Some(pool) = held_up.get(next).cloned() {
        add_covered(held_up, &pool);
        let requests = pool.entry.lock();
        for request in requests.iter().filter(|it| is_stuck(it, &pool)) {
            add_pools(held_up, request, None);
        }
        next += 1;
    }
    held_up.iter().any(|pool| ptr::eq(&**pool, registry))
}

/// Adds the pools whose work waits for `request`, but for `except`.
fn add_pools(pools: &mut Vec<Arc<Registry>>, request: &Request<'_>, except: Option<&Registry>) {
    for pool in request.outer_calls().map(Registry::of_call) {
        add(pools, pool, except);
    }
}

fn add_covered(pools: &mut Vec<Arc<Registry>>, registry: &Registry) {
    for pool in lock(&registry.covered).iter() {
        add(pools, pool, None);
    }
}

fn add(pools: &mut Vec<Arc<Registry>>, pool: &Registry, except: Option<&Registry>) {
    if !pools.iter().map(|known| &**known).chain(except).any(|known| ptr::eq(known, pool)) {
        pools.push(pool.share());
    }
}

/// Lists the other pools that wait for this thread, until the result is dropped. The thread is
/// about to run work of `registry` on top of theirs.
pub(crate) fn cover(registry: &Registry) -> Option<impl Drop> {
    // SAFETY: the slots stay within this call.
    let held = unsafe { Local::held() };
    let mut held = held.map(|it| it.slot().ancestry.get().call).peekable();
    let mut pools = Vec::new();
    while let Some(first) = held.next() {
        let older = held.peek().copied();
        // SAFETY: this thread is working in that call.
        let calls = unsafe { Call::and_outer(first) };
        for call in calls.take_while(|&call| older != Some(ptr::from_ref(call))) {
            add(&mut pools, Registry::of_call(call), Some(registry));
        }
    }
    if pools.is_empty() {
        return None;
    }
    lock(&registry.covered).extend(pools.iter().cloned());
    Some(Undo(registry, move || {
        let mut covered = lock(&registry.covered);
        for pool in &pools {
            let at = covered.iter().rposition(|it| Arc::ptr_eq(it, pool));
            covered.swap_remove(at.expect("it has been listed"));
        }
    }))
}

/// Marks the requests that come back to this thread as buried, and makes buried requests urgent if
/// there is a cycle.
///
/// This is for a worker of `registry` whose calls are blocked. It is also for one that is about to
/// sleep, is counted among the `buried_waiters`, and has found no call to run. If the worker waits
/// `for_others` that no queue shows, as at a barrier, it must take a cycle for granted.
pub(crate) fn bury_calls(registry: &Registry, for_others: bool) {
    if !registry.entry.has_nested_jobs() {
        return;
    }
    let mut held_up = Vec::new();
    let requests = registry.entry.lock();
    for request in
        requests.iter().filter(|it| comes_back(it, registry) && !it.is_urgent.load(Relaxed))
    {
        if request.outer_calls().any(Call::is_nested_by_this_thread) {
            request.is_buried.store(true, Relaxed);
            add_pools(&mut held_up, request, Some(registry));
        }
    }
    drop(requests);
    if !held_up.is_empty() && (for_others || holds_up(&mut held_up, registry)) {
        make_urgent(registry, |queued| queued.is_buried.load(Relaxed));
    }
}

/// Has the worker that a new `request` comes back to see it, even in a later wait. A `SeqCst` fence
/// must separate this from the queueing.
pub(crate) fn tell_buried(registry: &Registry, request: &Request<'_>) {
    if registry.buried_waiters.load(Relaxed) > 0 && comes_back(request, registry) {
        wake::unpark_waiters(registry);
    }
}

fn make_urgent(registry: &Registry, is_chosen: impl Fn(&Request<'_>) -> bool) {
    let config = &registry.config;
    let may_grow = !(config.is_fixed || config.shuns_spares || registry.knows_threads());
    let mut requests = registry.entry.lock();
    let count_anyway = || {
        registry.capacity().add(Role::Caller);
        true
    };
    while wake::grant_turn(&mut requests, &is_chosen, count_anyway) {}
    wake::admit_caller(registry, &mut requests);
    for queued in requests.iter().filter(|queued| is_chosen(queued)) {
        if !requests.make_urgent(queued) {
            continue;
        }
        if let RequestKind::Task(set) = queued.kind {
            set.notify_all();
        } else if may_grow {
            queued.has_spare.store(true, Relaxed);
            registry.workers().add_spare();
        }
    }
    drop(requests);
    wake::announce_queued(registry, || Demand::Urgent);
    wake::unpark_waiters(registry);
}
