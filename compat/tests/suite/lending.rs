//! A thread that waits in the runtime lends its index, so that the awaited work can have one.

use std::sync::{Arc, Barrier, Mutex, mpsc};

use crate::common::*;
use crate::support::*;

/// Waits inside `blocking` for a detached task that asks for an index.
fn block_on_a_task() {
    let (sender, receiver) = mpsc::channel();
    tussah::spawn(move || with_an_index(|| sender.send(()).unwrap()));
    tussah::blocking(|| receiver.recv().unwrap());
}

#[test]
fn blocking_lends_the_index_on_a_pool_of_tussahs() {
    each_pool(|pool, size| pool.install(|| with_every_index_taken(size, block_on_a_task)));
}

#[test]
fn blocking_lends_the_index_on_a_pool_of_rayons() {
    each_rayon_pool(|pool, size| pool.install(|| with_every_index_taken(size, block_on_a_task)));
}

#[test]
fn a_wait_for_a_running_task_lends_the_index() {
    each_pool(|pool, size| {
        let meeting = Arc::new(Barrier::new(2));
        let tasks_side = Arc::clone(&meeting);
        let task = Mutex::new(Some(pool.spawn_with_handle(move || {
            // It has begun, and then no index is free.
            (0..2).for_each(|_| _ = tasks_side.wait());
            with_an_index(|| ());
        })));
        meeting.wait();
        let wait = || {
            meeting.wait();
            task.lock().unwrap().take().unwrap().wait().unwrap();
        };
        pool.install(|| with_every_index_taken(size, wait));
    });
}

#[test]
fn closures_that_have_every_index_of_two_pools_may_each_ask_for_one_of_the_other() {
    each_builder(|builder, size| {
        for caller_works in [true, false] {
            let pools = [(); 2].map(|()| builder().caller_works(caller_works).build().unwrap());
            let (all, seats) = (Barrier::new(2 * size), [(); 2].map(|()| Seats::new(size)));
            on_callers(2, |own| {
                let visit = || rayon::scope(|_| seats[1 - own].sit(std::thread::yield_now));
                let cross = || (all.wait(), pools[1 - own].install(visit)).1;
                let leaf = || rayon::scope(|_| seats[own].come_back_to(cross));
                pools[own].install(|| join_leaves(size, &leaf));
            });
        }
    });
}

#[test]
fn the_owner_of_an_in_place_scope_lends_the_index_that_a_task_took() {
    watched("one thread", || {
        let pool = tussah::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let (begun, asked) = (Signal::default(), Signal::default());
        pool.in_place_scope(|scope| {
            scope.spawn(|_| (begun.raise(), asked.wait(), with_an_index(|| ())).2);
            begun.wait();
            scope.spawn(|_| with_an_index(|| asked.raise()));
        });
    });
}
