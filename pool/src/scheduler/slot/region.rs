//! A *region* is work that several threads can take part in: a loop, a scope or a team.
//!
//! This is its half in the pool's memory. A slot has one for each level of nesting. Its owner
//! reserves the next one, sets a [`Body`] there, invites other threads, and waits until they have
//! left.

use crossbeam_utils::CachePadded;

use super::ancestry::SharedBranch;
use super::deferral::Due;
use crate::scheduler::base::table::Table;
use crate::scheduler::queue::ref_count::RefCount;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RegionKind {
    Loop,
    /// A thread enters it by taking one of its tasks.
    Scope,
    /// It is for the idle workers that have been reserved for it, and for nobody else.
    Team,
}

/// What is on the owner's stack, and the function that has a participant work on it.
#[derive(Clone, Copy)]
pub(crate) struct Body {
    pub(crate) data: *const (),
    pub(crate) work: unsafe fn(data: *const (), participant: *mut ()),
}

// SAFETY: it stands for a shared reference to something that is `Sync`.
unsafe impl Send for Body {}

/// One thread's share of a loop, which the slot keeps for its next loop. The schedule gives the
/// word its meaning.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Partition {
    pub(crate) state: AtomicU8,
    pub(crate) word: AtomicU64,
    /// When its holder last claimed items. A hint for thieves.
    pub(crate) claimed_at: AtomicU64,
    /// The nanoseconds that its holders have spent in chunks.
    pub(crate) busy: AtomicU64,
    /// The start and the end of the items that its last holder claimed and did not run.
    pub(crate) unrun: [AtomicUsize; 2],
}

pub(crate) type PartitionTable = Table<CachePadded<Partition>>;

/// It fills one cache line. The hints are `Relaxed`: the invitation releases them.
#[repr(align(64))]
pub(crate) struct Region {
    pub(crate) count: RefCount<Body>,
    pub(crate) kind: AtomicU8,
    /// Whether it is a scope whose body is running.
    pub(crate) lends: AtomicBool,
    /// The position of the slot's next fork when the region began.
    pub(crate) forks_before: AtomicU32,
    /// The sequence number of the thread's next task when the region began.
    pub(crate) seq: AtomicU64,
    /// Zero, unless the region may well end before a participant could help. It then differs from
    /// the serial of its thread's last such region.
    pub(crate) brief_serial: AtomicU16,
    pub(crate) due: Due,
    /// The slot's branch when the region began.
    pub(crate) branch: SharedBranch,
}

#[cfg(not(loom))]
const _: () = assert!(size_of::<Region>() == 64);

impl Region {
    pub(super) fn new() -> Self {
        Self {
            count: RefCount::new(),
            kind: AtomicU8::new(0),
            lends: AtomicBool::new(false),
            forks_before: AtomicU32::new(0),
            seq: AtomicU64::new(0),
            brief_serial: AtomicU16::new(0),
            due: Due::default(),
            branch: SharedBranch::default(),
        }
    }

    /// The answer is a hint, except to a participant.
    pub(crate) fn is(&self, kind: RegionKind) -> bool {
        self.kind.load(Relaxed) == kind as u8
    }
}
