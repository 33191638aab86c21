//! Waiting for one's own call, and meanwhile helping whatever descends from it.
//!
//! A waiter is not a searcher in the sense of `idle`, and never sleeps on the EventCount: it may
//! not take most work, so it must not absorb a wake-up that is meant for anyone. It sleeps on its
//! own slot, where publishers find it by walking their frames.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::context::{self, Guest};
use super::forks::Effort;
use super::latch::{CallId, Latch};
use super::open;
use super::registry::Registry;
use super::search::Seeker;
use super::slot::Slot;
use super::spin;
use super::unwind::AbortOnUnwind;
use super::visit::Found;

/// Where a waiter looks for descendants.
///
/// A worker always looks in its home pool: a descendant may have been handed over to that pool from
/// another one, and this may be its only free worker.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Help {
    /// In the call's pool, and at home.
    Anywhere,
    /// Not in the call's pool, which wants its work done by its own workers.
    AtHomeOnly,
    /// Not for descendants, but for any open work. The slot must be the current one, and open.
    Open,
}

/// Waits until `latch` is set. This thread must own `slot`, where the latch's job was published.
pub(super) fn for_latch(slot: &Slot, latch: &Latch, help: Help) {
    until(slot, CallId::of(latch), help, &|| latch.is_set());
}

/// Waits until `done`. This thread must own `slot`, where `call` was published, and whoever makes
/// `done` true must wake that slot's sleeper.
#[inline]
pub(super) fn until(slot: &Slot, call: CallId, help: Help, done: &dyn Fn() -> bool) {
    if !done() {
        AbortOnUnwind::around(|| match help {
            Help::Open => open::help_until(slot, call, done),
            _ => help_until(slot, call, help, done),
        });
    }
}

fn help_until(slot: &Slot, call: CallId, help: Help, done: &dyn Fn() -> bool) {
    let own = slot.registry();
    // SAFETY: the reference stays within this call.
    let home =
        unsafe { context::home() }.map(|home| home.registry).filter(|home| !ptr::eq(*home, own));
    let pools = [(help == Help::Anywhere).then_some(own), home];
    let pools = || pools.into_iter().flatten();
    let seeker = Seeker::Waiter { call, origin: slot.lineage.get().origin };
    let find = |effort| pools().find_map(|pool| seeker.find(pool, 0, effort));

    let is_handed_over = help == Help::AtHomeOnly;
    let mut backoff = if is_handed_over { own.backoff_after_handing_over() } else { own.backoff() };
    while !done() {
        if open::has_own_mail() {
            open::serve_own_mail();
        }
        let found = if backoff.snooze() {
            find(Effort::Glance)
        } else {
            backoff.reset();
            let sleep = || open::sleep_in(slot, call, done, || find(Effort::Thorough));
            as_sleeping_helper(pools, sleep)
        };
        if let Some(found) = found {
            run(found, slot);
            backoff.reset();
        }
    }
    if is_handed_over {
        spin::note_handed_back();
    }
}

/// Calls `sleep` with this thread counted in `pools`, so that publishers there walk their frames.
fn as_sleeping_helper<'a, I, R>(pools: impl Fn() -> I, sleep: impl FnOnce() -> R) -> R
where
    I: Iterator<Item = &'a Registry>,
{
    for pool in pools() {
        pool.sleeping_helpers.fetch_add(1, Relaxed);
    }
    let result = sleep();
    for pool in pools() {
        pool.sleeping_helpers.fetch_sub(1, Relaxed);
    }
    result
}

/// Runs `found` in `own`, the slot of the awaited call, if that can take another lineage.
pub(super) fn run(found: Found<'_>, own: &Slot) {
    // SAFETY: the reference stays within this call.
    let is_current = unsafe { context::current_slot() }.is_some_and(|slot| ptr::eq(slot, own));
    let registry = found.registry();
    if is_current && ptr::eq(registry, own.registry()) && own.has_no_open_work() {
        // SAFETY: just checked.
        unsafe { found.run(own) };
    } else {
        // SAFETY: a new slot has no open work, and `work` makes it the current one.
        Guest::in_new_slot(registry).work(|slot| unsafe { found.run(slot) });
    }
}
