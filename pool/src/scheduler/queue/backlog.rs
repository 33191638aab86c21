//! The queue of a scope's body that spawns many tasks: one thread pushes, and all take batches.
//!
//! A fence follows each spawn, and waits for the push's cache misses one at a time. So the pusher
//! fills a whole block with blanks first, which fetches all its lines at once. Takers only read it.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::sync::Arc;

use crossbeam_utils::CachePadded;
use tussah_sync::Lock;

use crate::os::cache;
use crate::shim::UnsafeCell;
use crate::shim::atomic::AtomicUsize;
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};

/// Items that are left in it are leaked.
pub(crate) struct Backlog<T> {
    /// The newest block. Only the pusher touches this.
    filling: UnsafeCell<Arc<Block<T>>>,
    front: CachePadded<Lock<Front<T>>>,
}

// SAFETY: `filling` is the pusher's alone. It writes a cell before it raises `len` past it, and one
// thread then moves the item out under the lock.
unsafe impl<T: Send> Sync for Backlog<T> {}
// SAFETY: the `Arc`s are all inside it, so they move together.
unsafe impl<T: Send> Send for Backlog<T> {}

struct Block<T> {
    len: CachePadded<AtomicUsize>,
    cells: Box<[UnsafeCell<MaybeUninit<T>>]>,
}

struct Front<T> {
    /// Oldest first. There is always one.
    blocks: VecDeque<Arc<Block<T>>>,
    /// The items that are gone from the oldest.
    taken: usize,
    /// A spent block, for the pusher to fill again. A taker that freed it would meet the pusher at
    /// the allocator's lock, and one of them would sleep there.
    spent: Option<Arc<Block<T>>>,
}

impl<T> Block<T> {
    fn new(capacity: usize) -> Arc<Self> {
        let cells = (0..capacity).map(|_| UnsafeCell::new(MaybeUninit::zeroed())).collect();
        Arc::new(Self { len: CachePadded::default(), cells })
    }

    /// # Safety
    ///
    /// No other thread may be using the block.
    unsafe fn clear(&self) {
        // `Relaxed`: the lock under which it is queued carries this.
        self.len.store(0, Relaxed);
        for cell in &self.cells {
            // SAFETY: passed on to the caller.
            cell.with_mut(|cell| unsafe { cell.write(MaybeUninit::zeroed()) });
        }
    }
}

impl<T> Backlog<T> {
    pub(crate) fn new(block_len: usize) -> Self {
        let block = Block::new(block_len);
        let front = Front { blocks: [Arc::clone(&block)].into(), taken: 0, spent: None };
        Self { filling: UnsafeCell::new(block), front: CachePadded::new(Lock::new(front)) }
    }

    /// # Safety
    ///
    /// Only one thread may ever call this.
    #[inline]
    pub(crate) unsafe fn push(&self, item: T) {
        self.filling.with_mut(|block| {
            // SAFETY: only this thread touches it, and nothing here pushes again.
            let block = unsafe { &mut *block };
            let mut len = block.len.load(Relaxed);
            if len == block.cells.len() {
                (*block, len) = (self.add_block(len), 0);
            }
            // SAFETY: no taker reads the cell before the store below.
            block.cells[len].with_mut(|cell| unsafe { cell.write(MaybeUninit::new(item)) });
            // Release: pairs with the Acquire in `Front::ready`.
            block.len.store(len + 1, Release);
        });
    }

    #[cold]
    fn add_block(&self, capacity: usize) -> Arc<Block<T>> {
        let spent = self.front.lock().spent.take();
        // SAFETY: takers read it under the lock, and it is out of their reach until the push below.
        let block = spent.inspect(|block| unsafe { block.clear() });
        let block = block.unwrap_or_else(|| Block::new(capacity));
        self.front.lock().blocks.push_back(Arc::clone(&block));
        block
    }

    /// Returns the oldest item, and gives `rest` the next ones, newest first, up to `most` in all.
    pub(crate) fn take(&self, most: usize, rest: impl FnMut(T)) -> Option<T> {
        let mut front = self.front.lock();
        let ready = front.ready();
        // The next batch's lines come from the pusher's cache while this one runs.
        cache::prefetch(&front.blocks[0].cells[front.taken..][..ready.min(2 * most)]);
        let count = ready.min(most);
        front.taken += count;
        let cells = &front.blocks[0].cells[front.taken - count..front.taken];
        // SAFETY: the pusher has filled these cells, and `taken` keeps other takers from them.
        let read = |cell: *const MaybeUninit<T>| unsafe { (*cell).assume_init_read() };
        let mut items = cells.iter().map(|cell| cell.with(read));
        let oldest = items.next();
        items.rev().for_each(rest);
        oldest
    }

    /// Returns the newest item, and gives `rest` those before it, oldest first, up to `most` in
    /// all.
    ///
    /// # Safety
    ///
    /// Only the thread that pushes may call this, and `rest` must not use this backlog.
    pub(crate) unsafe fn take_newest(&self, most: usize, rest: impl FnMut(T)) -> Option<T> {
        let Front { blocks, taken, .. } = &mut *self.front.lock();
        // `Relaxed`: this thread wrote it, and takers read it under the lock.
        if blocks.len() > 1 && blocks[blocks.len() - 1].len.load(Relaxed) == 0 {
            blocks.pop_back();
            let newest = Arc::clone(&blocks[blocks.len() - 1]);
            // SAFETY: only this thread touches it.
            self.filling.with_mut(|block| unsafe { *block = newest });
        }
        let (block, oldest) = (blocks.back()?, if blocks.len() == 1 { *taken } else { 0 });
        let end = block.len.load(Relaxed);
        let start = end.saturating_sub(most).max(oldest);
        block.len.store(start, Relaxed);
        // SAFETY: this thread has filled these cells, and `len` keeps takers from them.
        let read = |cell: *const MaybeUninit<T>| unsafe { (*cell).assume_init_read() };
        let mut items = block.cells[start..end].iter().map(|cell| cell.with(read));
        let newest = items.next_back();
        items.for_each(rest);
        newest
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.front.lock().ready() == 0
    }
}

impl<T> Front<T> {
    /// Drops the oldest block if it is spent, and counts the items that the oldest then has.
    fn ready(&mut self) -> usize {
        if self.taken == self.blocks[0].cells.len() && self.blocks.len() > 1 {
            self.spent = self.blocks.pop_front();
            self.taken = 0;
        }
        // Acquire: pairs with the Release in `push`, for the cells.
        self.blocks[0].len.load(Acquire) - self.taken
    }
}
