//! A deque in blocks. Its memory follows its length, and its oldest block can be moved out in one
//! step.

use std::collections::VecDeque;
use std::mem::{self, MaybeUninit};

use crate::tuning::TASK_BLOCK;

pub(super) type Block<T> = VecDeque<T>;

/// Empty blocks, which several deques share. They have room for two full ones at most.
pub(super) struct Spares<T> {
    blocks: Vec<Block<T>>,
    /// The sum of the blocks' capacities.
    room: usize,
}

impl<T> Spares<T> {
    pub(super) fn new() -> Self {
        Self { blocks: Vec::new(), room: 0 }
    }

    #[inline]
    fn keep(&mut self, block: Block<T>) {
        if block.capacity() > 0 && self.room + block.capacity() <= 2 * TASK_BLOCK {
            self.room += block.capacity();
            self.blocks.push(block);
        }
    }

    #[inline]
    fn take_or_make(&mut self, capacity: usize) -> Block<T> {
        let Some(block) = self.blocks.pop() else { return Block::with_capacity(capacity) };
        self.room -= block.capacity();
        block
    }
}

/// A recursion may have one at each level, so it is small while it has few items.
pub(super) struct Blocks<T> {
    /// Oldest first. None of them is empty.
    #[expect(clippy::box_collection)]
    older: Option<Box<VecDeque<Block<T>>>>,
    newest: Block<T>,
}

impl<T> Blocks<T> {
    #[inline]
    pub(super) fn new(spares: &mut Spares<T>) -> Self {
        Self { older: None, newest: spares.take_or_make(2) }
    }

    /// Gives the deque's last block to the `spares`. The deque must be empty.
    #[inline]
    pub(super) fn recycle(self, spares: &mut Spares<T>) {
        spares.keep(self.newest);
    }

    pub(super) fn shrink(&mut self) {
        self.newest.shrink_to_fit();
    }

    /// Counts each older block as full, so the result may be too high if there is such a block.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.newest.len() + self.older.as_ref().map_or(0, |older| older.len() * TASK_BLOCK)
    }

    #[inline]
    pub(super) fn oldest_block(&self) -> &Block<T> {
        self.older.as_ref().and_then(|older| older.front()).unwrap_or(&self.newest)
    }

    #[inline]
    pub(super) fn back(&self) -> Option<&T> {
        self.newest.back().or_else(|| self.older.as_ref()?.back()?.back())
    }

    /// The `item` is a closure so that it is constructed in place.
    #[inline(always)]
    pub(super) fn push_back(&mut self, item: impl FnOnce() -> T, spares: &mut Spares<T>) {
        if self.newest.len() == self.newest.capacity() {
            self.make_room(spares);
        }
        self.newest.push_back(item());
    }

    #[cold]
    fn make_room(&mut self, spares: &mut Spares<T>) {
        let len = self.newest.len();
        if len > 0 && len < TASK_BLOCK {
            let step = if self.older.is_some() { TASK_BLOCK } else { len.div_ceil(2) };
            return self.newest.reserve_exact(step.min(TASK_BLOCK - len));
        }
        // A thief has the spare block's cache lines, and each push would wait for one of them.
        // Zeroing the block fetches all at once.
        let mut next = Vec::from(spares.take_or_make(TASK_BLOCK));
        next.spare_capacity_mut().fill_with(MaybeUninit::zeroed);
        let full = mem::replace(&mut self.newest, next.into());
        if len > 0 {
            self.older.get_or_insert_default().push_back(full);
        }
    }

    #[inline(always)]
    pub(super) fn pop_back(&mut self, spares: &mut Spares<T>) -> Option<T> {
        if self.newest.is_empty() {
            self.step_back(spares);
        }
        self.newest.pop_back()
    }

    #[cold]
    fn step_back(&mut self, spares: &mut Spares<T>) {
        if let Some(block) = self.older.as_mut().and_then(|older| older.pop_back()) {
            spares.keep(mem::replace(&mut self.newest, block));
        }
    }

    #[inline]
    pub(super) fn pop_front(&mut self, spares: &mut Spares<T>) -> Option<T> {
        let Some(older) = self.older.as_mut().filter(|older| !older.is_empty()) else {
            return self.newest.pop_front();
        };
        let item = older[0].pop_front();
        if older[0].is_empty() {
            spares.keep(older.pop_front()?);
        }
        item
    }

    pub(super) fn take_oldest_block(&mut self) -> Block<T> {
        let older = self.older.as_mut().and_then(|older| older.pop_front());
        older.unwrap_or_else(|| mem::take(&mut self.newest))
    }

    /// Undoes `take_oldest_block`. The `block` must not be empty.
    pub(super) fn put_back(&mut self, block: Block<T>, spares: &mut Spares<T>) {
        if self.len() == 0 {
            spares.keep(mem::replace(&mut self.newest, block));
        } else {
            self.older.get_or_insert_default().push_front(block);
        }
    }
}
