//! Lending a thread index, and getting it back.

use tussah_sync::Parker;

use super::*;
use crate::scheduler::rayon::index;
use crate::scheduler::{blocking, enter};

/// Two callers, and one index.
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
