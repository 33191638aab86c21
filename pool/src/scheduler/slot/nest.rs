//! The *nest* of slots that one thread has in a pool, as a list from the outermost, its *root*.
//!
//! A recursion through two pools has a slot at each level, and nearly all of them are idle. So the
//! owner *hides* those from searchers, by taking them off the list. An outer slot gets no new fork,
//! but a participant may invite to a region there, and then puts it back. Each writes, fences and
//! reads what the other writes, so the slot stays or comes back.
//!
//! The list is changed under the root's lock, and read without it. A hidden slot keeps its links,
//! so a searcher that is there still comes to every slot that has had work since its search began.

use std::{iter, ptr};

use crate::scheduler::base::races::race_point;
use crate::scheduler::base::spin_lock::SpinLock;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::shim::atomic::{AtomicBool, AtomicPtr, AtomicUsize, fence};
use crate::tuning::REGION_PAGE;

/// A slot's links within its nest. In a root, every field but `inner` is null or zero.
pub(crate) struct Nest<T> {
    root: AtomicPtr<T>,
    /// The slot that the owner was in before.
    parent: AtomicPtr<T>,
    /// Its neighbours on the list.
    outer: AtomicPtr<T>,
    inner: AtomicPtr<T>,
    /// These two are `Relaxed`: the lock orders them.
    level: AtomicUsize,
    is_hidden: AtomicBool,
    /// It stays set when the slot comes back, since a searcher need not have seen that yet.
    /// `Relaxed`: the fences order it.
    may_be_hidden: AtomicBool,
    lock: SpinLock<()>,
}

impl<T> Nest<T> {
    pub(crate) fn new() -> Self {
        Self {
            root: AtomicPtr::default(),
            parent: AtomicPtr::default(),
            outer: AtomicPtr::default(),
            inner: AtomicPtr::default(),
            level: AtomicUsize::new(0),
            is_hidden: AtomicBool::new(false),
            may_be_hidden: AtomicBool::new(false),
            lock: SpinLock::new(()),
        }
    }
}

#[allow(clippy::modulo_one, reason = "checks hide slots at each level")]
pub(crate) trait Nested: Sized {
    fn nest(&self) -> &Nest<Self>;

    /// Whether the slot has no fork, and no region that invites.
    fn is_idle(&self) -> bool;

    #[inline]
    fn root(&self) -> &Self {
        follow(&self.nest().root).unwrap_or(self)
    }

    /// The slots on the list whose work is older than this one's, from the newest. From a hidden
    /// slot it may miss one that has come back, which has no fork.
    fn outer_slots(&self) -> impl Iterator<Item = &Self> {
        iter::successors(follow(&self.nest().outer), |slot| follow(&slot.nest().outer))
    }

    /// This slot, and those on the list whose work is newer, from the oldest.
    #[inline]
    fn and_inner(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |slot| follow(&slot.nest().inner))
    }

    /// Makes this the innermost slot of the nest whose innermost has been `parent`.
    ///
    /// # Safety
    ///
    /// This thread must own both, and all slots that are ever in one nest must last equally long.
    unsafe fn nest_in(&self, parent: &Self) {
        let nest = self.nest();
        let root = parent.root();
        let _guard = root.nest().lock.lock();
        let level = parent.nest().level.load(Relaxed) + 1;
        nest.level.store(level, Relaxed);
        point(&nest.root, Some(root));
        point(&nest.parent, Some(parent));
        insert(self, parent);
        if level % REGION_PAGE == 0 {
            // Thieves may be slow to empty a slot, so each is looked at again at longer intervals.
            for slot in self.outer_slots().take(2 << level.trailing_zeros()) {
                if !ptr::eq(slot, root) && slot.is_idle() {
                    hide(slot);
                }
            }
        }
    }

    /// Undoes `nest_in`, if that has been called. Only the owner may call this, on its innermost.
    #[inline]
    fn unnest(&self) {
        let nest = self.nest();
        let Some(parent) = follow(&nest.parent) else { return };
        let _guard = self.root().nest().lock.lock();
        if parent.nest().is_hidden.load(Relaxed) {
            insert(parent, follow(&nest.outer).expect("the root is never hidden"));
        }
        remove(self);
        point(&nest.root, None);
        point(&nest.parent, None);
        point(&nest.outer, None);
        nest.level.store(0, Relaxed);
        nest.may_be_hidden.store(false, Relaxed);
    }

    /// Makes sure that searchers read the slot, in which this thread keeps a region open. Call it
    /// between an invitation's fence and its announcement.
    #[inline]
    fn show(&self) {
        if self.nest().may_be_hidden.load(Relaxed) {
            bring_back(self);
        }
    }
}

#[inline]
fn follow<T>(link: &AtomicPtr<T>) -> Option<&T> {
    // SAFETY: it is null, or a slot that lives as long as the one with the link: see `nest_in`.
    // Acquire: pairs with the Release in `point`, for that slot's making and its own links.
    unsafe { link.load(Acquire).as_ref() }
}

fn point<T>(link: &AtomicPtr<T>, slot: Option<&T>) {
    // Release: pairs with the Acquire in `follow`.
    link.store(slot.map_or(ptr::null(), ptr::from_ref).cast_mut(), Release);
}

fn insert<T: Nested>(slot: &T, outer: &T) {
    let inner = follow(&outer.nest().inner);
    slot.nest().is_hidden.store(false, Relaxed);
    point(&slot.nest().inner, inner);
    point(&slot.nest().outer, Some(outer));
    race_point();
    point(&outer.nest().inner, Some(slot));
    if let Some(inner) = inner {
        point(&inner.nest().outer, Some(slot));
    }
}

fn remove<T: Nested>(slot: &T) {
    let outer = follow(&slot.nest().outer);
    let inner = follow(&slot.nest().inner);
    if let Some(outer) = outer {
        point(&outer.nest().inner, inner);
    }
    if let Some(inner) = inner {
        point(&inner.nest().outer, outer);
    }
}

fn hide<T: Nested>(slot: &T) {
    race_point();
    slot.nest().may_be_hidden.store(true, Relaxed);
    // Pairs with the fence in `RefCount::invite`.
    fence(SeqCst);
    if slot.is_idle() {
        race_point();
        slot.nest().is_hidden.store(true, Relaxed);
        remove(slot);
    }
}

#[cold]
fn bring_back<T: Nested>(slot: &T) {
    let guard = slot.root().nest().lock.lock();
    if slot.nest().is_hidden.load(Relaxed) {
        let level = |slot: &T| slot.nest().level.load(Relaxed);
        let older = slot.root().and_inner().take_while(|other| level(other) < level(slot));
        insert(slot, older.last().expect("the root is never hidden"));
    }
    drop(guard);
    // Pairs with the fences of threads that are going to sleep.
    fence(SeqCst);
}

/// A slot for checks, which has work or has none.
#[cfg(test)]
pub(crate) struct Mock(Nest<Self>, pub(crate) AtomicBool);

#[cfg(test)]
impl Default for Mock {
    fn default() -> Self {
        Self(Nest::new(), AtomicBool::new(false))
    }
}

#[cfg(test)]
impl Nested for Mock {
    fn nest(&self) -> &Nest<Self> {
        &self.0
    }

    fn is_idle(&self) -> bool {
        !self.1.load(Relaxed)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn the_list_has_in_order_each_slot_with_work_and_the_innermost_and_few_others() {
        let slots = Vec::from_iter(iter::repeat_with(Mock::default).take(3000));
        let level = |slot: &Mock| slot.0.level.load(Relaxed);
        let mut rng = fastrand::Rng::with_seed(0);
        let mut top = 0;
        let mut busy = [0; 4];
        for _ in 0..5000 {
            match rng.u8(..8) {
                0 => {
                    slots[top].unnest();
                    top = top.saturating_sub(1);
                }
                1 => {
                    let which = rng.usize(..busy.len());
                    let at = rng.usize(..=top);
                    slots[std::mem::replace(&mut busy[which], at)].1.store(false, Relaxed);
                    slots[at].1.store(true, Relaxed);
                    slots[at].show();
                }
                _ if top + 1 < slots.len() => {
                    // SAFETY: they are all in one vector.
                    unsafe { slots[top + 1].nest_in(&slots[top]) };
                    top += 1;
                }
                _ => {}
            }
            let inwards = Vec::from_iter(slots[0].and_inner().map(level));
            assert!(inwards.is_sorted() && inwards.len() < 80, "{inwards:?}");
            let outwards = iter::once(top).chain(slots[top].outer_slots().map(level));
            assert!(outwards.eq(inwards.iter().copied().rev()));
            assert!(
                busy.iter().all(|&at| at > top || slots[at].is_idle() || inwards.contains(&at))
            );
        }
        assert!(top > 2000);
    }
}
