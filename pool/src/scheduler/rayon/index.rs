//! Taking a thread index, the first time that a piece of work asks for one.

use crate::scheduler::pool::indices::Holder;
use crate::scheduler::pool::local::{self, Local};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::run::wait::wait_on;
use crate::shim::this_thread;

/// This thread's index in `registry`, if it is doing that pool's work.
#[inline]
pub(crate) fn current(registry: &Registry) -> Option<usize> {
    // SAFETY: the result stays within this call.
    let current = unsafe { Local::current() }?;
    let held = current.indices().find(|(local, _)| local.is_in(registry));
    held.map(|(_, index)| index)
        .or_else(|| current.and_previous().find(|it| it.is_in(registry)).map(take))
}

#[cold]
fn take(local: Local<'_>) -> usize {
    let (registry, indices) = (local.registry(), local.registry().indices());
    let own = local::worker_index(registry).filter(|&own| own < indices.len());
    let is_free = |top: Option<Holder>| top.is_none_or(|top| top.thread == this_thread());
    // SAFETY: this thread is running work of that ancestry.
    let lends = |top: Holder| unsafe { top.lends_to(local.slot().ancestry.get()) };
    let is_lent = |top: Option<Holder>| top.is_some_and(lends);
    // Workers start from the lowest index, so the highest are the least wanted.
    let all = || (0..indices.len()).rev();
    let find = |takes| {
        (own.into_iter().chain(all()).find(|&index| indices.offer(index, is_free, takes)))
            .or_else(|| all().find(|&index| indices.offer(index, is_lent, takes)))
    };
    loop {
        if let Some(index) = find(true) {
            local.set_index(index);
            return index;
        }
        wait_on(&indices.waiters, &registry.spin().backoff(), &|| find(false).is_some());
    }
}
