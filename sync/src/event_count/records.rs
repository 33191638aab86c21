//! What each waiter needs in order to sleep. Records are made as waiters come, and never move.

use std::ops::Index;
use std::sync::OnceLock;

use crossbeam_utils::CachePadded;

use super::state::Link;
use crate::Parker;
use crate::shim::atomic::Ordering::{Acquire, Relaxed};
use crate::shim::atomic::{AtomicBool, AtomicU32, AtomicU64};

/// Records that are made together. Block `b` has up to `2^b`, so room for many costs few waiters little.
type Block = Box<[CachePadded<Record>]>;

pub(super) struct Record {
    /// Whether a `Waiter` owns this record.
    pub(super) claimed: AtomicBool,
    /// The number of times it has been pushed. Only its owner touches this.
    pub(super) epoch: AtomicU32,
    /// The `Link` to the sleeper below it.
    pub(super) below: AtomicU64,
    /// Each push is followed by one `park`, and each pop by one `unpark`, so no token is left over.
    pub(super) parker: Parker,
}

pub(super) struct Records {
    blocks: Box<[OnceLock<Block>]>,
    len: usize,
}

impl Records {
    pub(super) fn new(len: usize) -> Self {
        let blocks = (0..usize::BITS - len.leading_zeros()).map(|_| OnceLock::new()).collect();
        let records = Self { blocks, len };
        // A model cannot see that a `OnceLock` orders anything, so its records must be there
        // already.
        if cfg!(loom) {
            for index in 0..len {
                _ = &records[index];
            }
        }
        records
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Claims the first record that is free, and returns its index.
    pub(super) fn claim(&self) -> Option<usize> {
        // Acquire: pairs with the Release in `Waiter::drop`, for the last owner's epoch.
        (0..self.len).find(|&index| {
            self[index].claimed.compare_exchange(false, true, Acquire, Relaxed).is_ok()
        })
    }
}

impl Index<usize> for Records {
    type Output = Record;

    fn index(&self, index: usize) -> &Record {
        let record = |_| Record {
            claimed: AtomicBool::new(false),
            epoch: AtomicU32::new(0),
            below: AtomicU64::new(Link::END.0),
            parker: Parker::new(),
        };
        let block = (index + 1).ilog2() as usize;
        let first = (1 << block) - 1;
        let make =
            || (first..self.len.min(2 * first + 1)).map(record).map(CachePadded::new).collect();
        &self.blocks[block].get_or_init(make)[index - first]
    }
}
