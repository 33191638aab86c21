//! Taking a thread index, the first time that a piece of work asks for one.

use std::cell::Cell;

use crate::scheduler::pool::indices::Holder;
use crate::scheduler::pool::lending::lends_to;
use crate::scheduler::pool::local::{self, Local};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::run::wait;
use crate::shim::atomic::Ordering::SeqCst;
use crate::shim::atomic::fence;
use crate::shim::this_thread;

/// This thread's index in `registry`, if its present work is that pool's.
#[inline]
pub(crate) fn current(registry: &Registry) -> Option<usize> {
    // SAFETY: the result stays within this call.
    let current = unsafe { Local::current() }.filter(|current| current.is_in(registry))?;
    Some(current.private().index.get().unwrap_or_else(|| find_or_take(current)))
}

fn find_or_take(current: Local<'_>) -> usize {
    find_or_take_while(current, &|| true).expect("it has not given up")
}

/// As `current`, for the `current` slot. It gives up once `is_wanted` returns `false`.
/// It asks that whenever an index has come free, and after `tell_waiters`.
pub(crate) fn find_or_take_while(
    current: Local<'_>,
    is_wanted: &dyn Fn() -> bool,
) -> Option<usize> {
    let held = current.indices().find(|(local, _)| local.is_in(current.registry()));
    held.map(|(_, index)| index).or_else(|| take(current, is_wanted))
}

/// Has the threads that wait for an index ask again whether they want one.
pub(crate) fn tell_waiters(registry: &Registry) {
    // Pairs with the fence of a waiter's last look, before which the indices were made. Loom cannot
    // see it, since they are in a cell of std's.
    fence(SeqCst);
    if let Some(indices) = registry.indices.get() {
        indices.waiters.notify_all();
    }
}

#[cold]
fn take(local: Local<'_>, is_wanted: &dyn Fn() -> bool) -> Option<usize> {
    let registry = local.registry();
    let indices = registry.indices();
    let own = local::worker_index(registry).filter(|&own| own < indices.len());
    let is_free = |top: Option<Holder>| top.is_none_or(|top| top.thread == this_thread());
    let is_lent = |top: Option<Holder>| top.is_some_and(|top| lends_to(top, local));
    // Workers start from the lowest index, so the highest are the least wanted.
    let all = || (0..indices.len()).rev();
    let found = Cell::new(None);
    wait::for_index(registry, true, &|takes| {
        let free = own.into_iter().chain(all()).find(|&at| indices.offer(at, is_free, takes));
        found.set(free.or_else(|| all().find(|&at| indices.offer(at, is_lent, takes))));
        found.get().is_some() || !is_wanted()
    });
    let index = found.get()?;
    local.set_index(index);
    Some(index)
}
