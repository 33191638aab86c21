//! Pools that wait for each other.
//!
//! A thread that calls another pool still counts as at work in its own. So two pools can each have
//! all their threads waiting in the other's entry queue. Before a thread sleeps there, it therefore
//! follows the queues backwards from the pools that it holds up. If that leads to the pool which it
//! waits for, its request is *urgent*: it is served whatever the limit, by a spare if need be. Where
//! no spare can be had, a worker that waits for another pool runs it on top of that wait.
//!
//! Each request is queued before its thread looks, so the one that closes a cycle sees all of it.
//!
//! A call that *comes back* to a pool needs none of this, since the worker that waits for it runs it.
//! It is urgent only while one of the pool's workers waits in a way in which it would not.

use std::ptr;
use std::sync::Arc;

use super::entry_queue::{Request, Wish};
use super::registry::Registry;
use super::wake;
use crate::scheduler::sleep::capacity::{Demand, Role};
use crate::shim::atomic::Ordering::{Relaxed, SeqCst};
use crate::shim::atomic::fence;

/// Whether `request` descends from work of the pool that it waits for.
fn comes_back(request: &Request<'_>, registry: &Registry) -> bool {
    let mut calls = request.outer_calls();
    let is_home = |call| ptr::eq(Registry::of_call(call), registry);
    request.wants_worker()
        && calls.find(|call| is_home(call) || call.is_detached()).is_some_and(is_home)
}

/// Makes this thread's `request` to `registry` urgent if it could otherwise wait for ever.
pub(crate) fn break_cycle(registry: &Registry, request: &Request<'_>) {
    let is_own = |queued: &Request<'_>| ptr::addr_eq(queued, request);
    if request.outer.is_null() || request.is_urgent.load(Relaxed) {
        return;
    } else if comes_back(request, registry) {
        // The request's fence came before this: see `unhelpfully`.
        if registry.unhelpful_waiters.load(Relaxed) > 0 {
            make_urgent(registry, is_own);
        }
        return;
    }
    let is_task = matches!(request.wish, Wish::Task(_));
    let mut held_up = Vec::new();
    add_pools(&mut held_up, request, is_task.then_some(registry));
    let mut next = 0;
    while let Some(pool) = held_up.get(next).cloned() {
        let is_stuck = |queued: &&Request<'_>| {
            !(comes_back(queued, &pool) || queued.wants_worker() && queued.is_urgent.load(Relaxed))
        };
        pool.entry.lock().iter().filter(is_stuck).for_each(|it| add_pools(&mut held_up, it, None));
        next += 1;
    }
    if !held_up.iter().any(|pool| ptr::eq(&**pool, registry)) {
    } else if is_task {
        // The task may be running, and then it is some other request on the cycle that must go.
        held_up.iter().for_each(|pool| make_urgent(pool, |queued| !queued.outer.is_null()));
    } else {
        make_urgent(registry, is_own);
    }
}

/// Adds the pools whose work waits for `request`, but for `except`.
fn add_pools(pools: &mut Vec<Arc<Registry>>, request: &Request<'_>, except: Option<&Registry>) {
    for pool in request.outer_calls().map(Registry::of_call) {
        let mut known = pools.iter().map(|known| &**known).chain(except);
        if !known.any(|known| ptr::eq(known, pool)) {
            pools.push(pool.share());
        }
    }
}

/// Calls `wait`, during which this worker of `registry` runs no call that comes back to it.
pub(crate) fn unhelpfully<R>(registry: &Registry, wait: impl FnOnce() -> R) -> R {
    registry.unhelpful_waiters.fetch_add(1, Relaxed);
    // Pairs with the fence that follows a request: either this sees it, or its thread sees the
    // count.
    fence(SeqCst);
    if registry.entry.has_nested_jobs() {
        make_urgent(registry, |queued| comes_back(queued, registry));
    }
    let result = wait();
    registry.unhelpful_waiters.fetch_sub(1, Relaxed);
    result
}

fn make_urgent(registry: &Registry, is_chosen: impl Fn(&Request<'_>) -> bool) {
    // A program that has asked for an index, or has broadcast, may keep things for each thread.
    let knows_threads = registry.indices.get().is_some_and(|indices| indices.are_used());
    let may_grow = !(registry.config.is_fixed || registry.config.shuns_spares || knows_threads);
    let mut requests = registry.entry.lock();
    while requests.iter().any(|queued| queued.wants_turn() && is_chosen(queued)) {
        registry.capacity().add(Role::Caller);
        wake::grant_turn(&mut requests, &is_chosen);
    }
    wake::admit_callers(registry, &mut requests);
    for queued in requests.iter().filter(|queued| is_chosen(queued) && requests.make_urgent(queued))
    {
        if let Wish::Task(set) = queued.wish {
            set.notify_all();
        } else if may_grow {
            queued.has_spare.store(true, Relaxed);
            registry.workers().add_spare();
        }
    }
    drop(requests);
    wake::announce_queued(registry, || Demand::Urgent);
    wake::nudge_waiters(registry);
}
