//! Letting others stand in for a thread that is about to block.

use std::cell::Cell;
use std::ptr;

use super::context::{self, Home};
use super::places::{Places, Room};
use super::races::race_point;
use super::registry::Registry;

thread_local! {
    /// The places of the call in which this thread has given its own up, or null.
    static VACATED: Cell<*const Places> = const { Cell::new(ptr::null()) };
}

/// Calls `body` without this thread's place in its call, and with a spare for it if it is a worker.
pub(crate) fn blocking<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: the references stay within this call.
    let (slot, home) = unsafe { (context::current_slot(), context::home()) };
    let _spare = home.and_then(Spare::ask);
    let _vacancy = slot.and_then(|slot| {
        // SAFETY: the lineage is that of a slot in use, in that pool.
        Vacancy::open(slot.registry(), unsafe { slot.lineage.get().room(slot.registry()) })
    });
    body()
}

struct Spare<'a>(&'a Home<'a>);

impl<'a> Spare<'a> {
    fn ask(home: &'a Home<'a>) -> Option<Self> {
        (!home.is_blocking.replace(true)).then(|| {
            home.registry.roster().set_blocking(home.index, true);
            Self(home)
        })
    }
}

impl Drop for Spare<'_> {
    fn drop(&mut self) {
        self.0.is_blocking.set(false);
        if !self.0.registry.is_inherited() {
            self.0.registry.roster().set_blocking(self.0.index, false);
        }
    }
}

struct Vacancy<'a> {
    room: Room<'a>,
    outer: *const Places,
}

impl<'a> Vacancy<'a> {
    fn open(registry: &Registry, room: Room<'a>) -> Option<Self> {
        let outer = VACATED.replace(room.places);
        (!ptr::eq(outer, room.places)).then(|| {
            room.vacate();
            race_point();
            registry.wake_for_freed_work();
            Self { room, outer }
        })
    }
}

impl Drop for Vacancy<'_> {
    fn drop(&mut self) {
        self.room.squeeze_in();
        VACATED.set(self.outer);
    }
}
