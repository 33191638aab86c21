//! Lending a thread index, and getting it back.

use tussah_sync::Parker;

use super::*;
use crate::scheduler::rayon::index;
use crate::scheduler::run::wait::lend_indices;
use crate::scheduler::slot::ancestry::{Ancestor, Link};
use crate::scheduler::{blocking, enter};

/// Several callers, and one index.
struct Shared {
    registry: Arc<Registry>,
    /// What the program keeps for that index.
    kept: Stack,
    borrowed: Parker,
}

// SAFETY: loom panics before an access to `kept` that would race.
unsafe impl Sync for Shared {}

impl Shared {
    fn new() -> Arc<Self> {
        let registry = registry(1, Config { limits_callers: Some(false), ..Config::default() });
        make_slots(&registry);
        registry.indices();
        Arc::new(Self { registry, kept: Stack::default(), borrowed: Parker::new() })
    }

    fn use_index(&self) {
        assert_eq!(index::current(&self.registry), Some(0));
        self.kept.write(self.kept.read() + 1);
    }

    fn borrow(&self) {
        enter(&self.registry, false, |_, _| {
            self.use_index();
            self.borrowed.unpark();
            self.use_index();
        });
    }

    /// Uses the index, and lends it to a call while it runs `wait`.
    fn lend(&self, wait: impl FnOnce() + Send) {
        enter(&self.registry, false, |_, _| {
            self.use_index();
            let loan = lend_indices(Some((&self.registry, CallId::of(self))));
            wait();
            drop(loan);
            self.use_index();
        });
    }

    /// Runs `body` as a thief of that call would.
    fn descend(&self, body: impl FnOnce() + Send) {
        enter(&self.registry, false, |local, _| {
            let ancestry = &local.slot().ancestry;
            let owner = &*local.slot().sleeper;
            let ancestor = Ancestor { call: CallId::of(self), owner, thread: 0 };
            let own = ancestry.get();
            // SAFETY: it has no parent.
            let link = unsafe { Link::new(ancestor, ptr::null()) };
            ancestry.set(own.under(&link));
            body();
            ancestry.set(own);
        });
    }
}

/// The lender blocks until the other has the index, and then has to wait for it to come back.
#[test]
fn an_index_is_lent_while_its_holder_blocks_and_then_recalled() {
    model(3, || {
        let shared = Shared::new();
        let borrower = spawn(&shared, Shared::borrow);
        enter(&shared.registry, false, |_, _| {
            shared.use_index();
            blocking(|| shared.borrowed.park());
            shared.use_index();
        });
        borrower.join().unwrap();
        assert_eq!(shared.kept.read(), 4);
    });
}

#[test]
fn a_recalled_index_cannot_be_borrowed() {
    model(3, || {
        let shared = Shared::new();
        let borrower = spawn(&shared, Shared::borrow);
        enter(&shared.registry, false, |_, _| {
            shared.use_index();
            blocking(|| ());
            shared.use_index();
        });
        borrower.join().unwrap();
        assert_eq!(shared.kept.read(), 4);
    });
}

/// The stranger may be asleep before the descendant blocks.
#[test]
fn a_stranger_borrows_an_index_while_its_lenders_descendant_is_blocked() {
    model(2, || {
        let shared = Shared::new();
        let mut stranger = None;
        shared.lend(|| {
            stranger = Some(spawn(&shared, Shared::borrow));
            let blocks = |shared: &Shared| shared.descend(|| blocking(|| shared.borrowed.park()));
            spawn(&shared, blocks).join().unwrap();
        });
        stranger.unwrap().join().unwrap();
        assert_eq!(shared.kept.read(), 4);
    });
}

#[test]
fn only_a_descendant_borrows_an_index_while_none_is_blocked() {
    model(2, || {
        let shared = Shared::new();
        let mut stranger = None;
        shared.lend(|| {
            stranger = Some(spawn(&shared, Shared::borrow));
            spawn(&shared, |shared| shared.descend(|| shared.use_index())).join().unwrap();
            assert_eq!(shared.kept.read(), 2);
        });
        stranger.unwrap().join().unwrap();
        assert_eq!(shared.kept.read(), 5);
    });
}

#[test]
fn a_thread_that_wants_an_index_no_more_stops_waiting_for_it() {
    model(3, || {
        let shared = Arc::new((Shared::new(), AtomicBool::new(true)));
        let (holder, is_wanted) = &*shared;
        enter(&holder.registry, false, |_, _| {
            holder.use_index();
            let waiter = spawn(&shared, |(shared, is_wanted)| {
                let is_wanted = || is_wanted.load(Relaxed);
                enter(&shared.registry, false, |local, _| {
                    index::find_or_take_while(local, &is_wanted)
                })
            });
            thread::yield_now();
            is_wanted.store(false, Relaxed);
            index::tell_waiters(&holder.registry);
            assert_eq!(waiter.join().unwrap(), None);
        });
    });
}
