//! A thread's queue of tasks, and the sequence numbers that put its forks among them.

use std::iter;

use super::*;
use crate::scheduler::Order;
use crate::scheduler::queue::task_queue::{Choice, Entry, Scope, TaskQueue};

type Queue = TaskQueue<(), usize>;

impl Scope for () {
    fn has_lanes(self) -> bool {
        true
    }

    fn add_lane(self) {}

    fn remove_lane(self) {}
}

impl Entry for usize {
    fn split_off(&self) -> Option<Self> {
        None
    }
}

fn push(queue: &Queue, order: Order, task: usize) {
    queue.push(Some(()), order, || task);
}

fn steal(queue: &Queue) -> Option<usize> {
    queue.take_oldest(|_| Choice::Take)
}

/// The thief moves a block to the front, and the spawner has to get it back.
#[test]
fn each_task_is_taken_once_and_the_lane_ends_with_the_last() {
    for order in [Order::Lifo, Order::Fifo] {
        model(2, move || {
            let queue = Arc::new(Queue::new());
            for task in 0..3 {
                push(&queue, order, task);
            }
            let thief = spawn(&queue, |queue| [steal(queue), steal(queue)]);
            push(&queue, order, 3);
            let mut taken = Vec::from_iter(iter::from_fn(|| queue.take_next_of(())));
            assert!(queue.is_empty());
            let stolen = Vec::from_iter(thief.join().unwrap().into_iter().flatten());
            assert!(stolen.is_sorted());
            taken.extend(stolen);
            taken.sort_unstable();
            assert_eq!(taken, [0, 1, 2, 3]);
        });
    }
}

#[test]
fn a_thief_that_knows_of_a_task_sees_the_number_of_the_fork_before_it() {
    model(3, || {
        let shared = Arc::new((ForkDeque::<u16, 1>::new(), Queue::new()));
        let (forks, queue) = &*shared;
        push(queue, Order::Lifo, 0);
        // SAFETY: this thread is the owner.
        unsafe { forks.push(ptr::null(), || ()) };
        let thief = spawn(&shared, |(forks, queue)| {
            let next = queue.next_seq();
            let fork = forks.oldest_seq();
            assert!(fork == Some(1) || fork.is_none() && next == 1);
        });
        // SAFETY: as above.
        unsafe { forks.number_new(|| queue.next_seq()) };
        push(queue, Order::Lifo, 1);
        thief.join().unwrap();
    });
}
