//! Putting numbered values back in order.

use std::collections::VecDeque;

/// Takes the values that are numbered 0, 1, 2 and so on in any order, and gives them out by number.
pub(super) struct ReorderBuffer<T> {
    /// A place for each number from `next` up to the highest that has come.
    places: VecDeque<Option<T>>,
    next: u64,
}

impl<T> ReorderBuffer<T> {
    pub(super) fn new() -> Self {
        Self { places: VecDeque::new(), next: 0 }
    }

    /// How many values have been given out.
    pub(super) fn popped(&self) -> u64 {
        self.next
    }

    pub(super) fn put(&mut self, number: u64, value: T) {
        let place = (number - self.next) as usize;
        if place >= self.places.len() {
            self.places.resize_with(place + 1, || None);
        }
        self.places[place] = Some(value);
    }

    /// Counts `number` as given out if it is next, and so need not be put.
    pub(super) fn skip_if_next(&mut self, number: u64) -> bool {
        let is_next = number == self.next;
        if is_next {
            self.places.pop_front();
            self.next += 1;
        }
        is_next
    }

    pub(super) fn can_pop(&self) -> bool {
        self.places.front().is_some_and(Option::is_some)
    }

    pub(super) fn pop(&mut self) -> Option<T> {
        if !self.can_pop() {
            return None;
        }
        self.next += 1;
        self.places.pop_front()?
    }
}
