//! The FIFO forms of `scope` and `spawn`.

use std::sync::{Arc, Mutex};

use tussah::{ScopeFifo, ThreadPoolBuilder};

use crate::support::*;

/// Visits a binary tree whose nodes are numbered by levels, from 1 to 255.
fn visit<'scope>(scope: &ScopeFifo<'scope>, node: usize, order: &'scope Mutex<Vec<usize>>) {
    order.lock().unwrap().push(node);
    for child in [2 * node, 2 * node + 1].into_iter().filter(|&child| child < 256) {
        scope.spawn_fifo(move |scope| visit(scope, child, order));
    }
}

#[test]
fn one_thread_runs_nested_spawns_breadth_first() {
    each_pool(|pool, _| {
        let [first, second] = [(); 2].map(|()| Mutex::new(Vec::new()));
        with_workers_blocked(pool, || {
            pool.scope_fifo(|scope| visit(scope, 1, &first));
            pool.in_place_scope_fifo(|scope| visit(scope, 1, &second));
        });
        for order in [first, second] {
            assert_eq!(order.into_inner().unwrap(), Vec::from_iter(1..256));
        }
    });
}

#[test]
fn every_task_runs_once_and_a_panic_reaches_the_caller() {
    each_pool(|pool, _| {
        let order = Mutex::new(Vec::new());
        let message = panic_of(|| {
            pool.scope_fifo(|scope| {
                scope.spawn_fifo(|_| fail("a task"));
                visit(scope, 1, &order);
            })
        });
        let mut nodes = order.into_inner().unwrap();
        nodes.sort_unstable();
        assert_eq!((message.as_str(), nodes), ("a task", Vec::from_iter(1..256)));
    });
}

#[test]
fn a_workers_own_detached_tasks_start_oldest_first() {
    watched("one worker", || {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let order = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::clone(&order);
        pool.spawn_fifo(move || {
            for (task, order) in std::iter::repeat_n(shared, 100).enumerate() {
                tussah::spawn_fifo(move || order.lock().unwrap().push(task));
            }
        });
        pool.shutdown();
        assert_eq!(*order.lock().unwrap(), Vec::from_iter(0..100));
    });
}
