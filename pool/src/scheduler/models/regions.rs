//! Hiding a slot's idle regions from searchers.

use loom::sync::atomic::Ordering::SeqCst;
use loom::sync::atomic::fence;

use super::*;
use crate::scheduler::slot::regions::Regions;

#[derive(Default)]
struct Sleeping(AtomicBool);

impl Sleeping {
    /// Whether an announcement would find the searcher.
    fn is_woken(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// A participant invites to a region just as a thief hides it, or has, and a searcher goes to
/// sleep.
#[test]
fn a_region_that_invites_is_seen_or_announced() {
    for was_hidden in [false, true] {
        model(4, move || {
            let shared = Arc::new((Regions::new(), Sleeping::default()));
            let (regions, sleeping) = &*shared;
            let [_, (region, level), (entered, _)] = [(); 3].map(|()| regions.reserve());
            if was_hidden {
                assert!(!regions.hide_below(entered));
            }
            let searcher = spawn(&shared, |(regions, sleeping)| {
                sleeping.0.store(true, Relaxed);
                fence(SeqCst);
                regions.inviting().next().is_some()
            });
            let thief = (!was_hidden).then(|| {
                let shared = Arc::clone(&shared);
                let entered = ptr::from_ref(entered);
                thread::spawn(move || {
                    // SAFETY: the region is in `shared`.
                    shared.0.hide_below(unsafe { &*entered }) && shared.1.is_woken()
                })
            });
            region.count.invite();
            regions.show(level);
            let is_woken = sleeping.is_woken();
            let is_woken = thief.is_some_and(|thief| thief.join().unwrap()) || is_woken;
            assert!(searcher.join().unwrap() || is_woken);
            assert_eq!(regions.inviting().count(), 1);
        });
    }
}
