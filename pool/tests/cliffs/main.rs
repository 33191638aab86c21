//! Promise 11: ordinary programs that rayon runs well. Each test counts or meets where the program
//! would be slow, so that the watchdog turns a cliff into a failure. The `memory` benchmark has
//! the limits on stack and heap.
#![cfg(not(loom))]

mod between_calls;
mod growth;
mod indices;
mod items;
mod loans;
mod nestings;
mod older_calls;
mod oldest_first;
mod one_turn;
mod overtaking;
mod rayons_threads;
mod stopping;
mod streams;
#[path = "../support/mod.rs"]
mod support;
mod threads;
mod unsplit;
mod waits;

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use support::{Signal, each_builder};
use tussah::ThreadPool;
use tussah::prelude::*;

type Call<'a> = &'a (dyn Fn() + Sync);

/// Calls `test` with each pool of two threads or more, and its size.
fn each_shared_pool(test: impl Fn(&ThreadPool, usize)) {
    each_builder(|builder, size| {
        if size > 1 {
            test(&builder().build().unwrap(), size);
        }
    });
}

/// Calls `test` in each shared pool: as an outermost call, and in the item of a loop.
fn outermost_and_nested(test: impl Fn(usize) + Sync) {
    each_shared_pool(|pool, size| {
        pool.install(|| test(size));
        pool.install(|| in_an_item(&|| test(size)));
    });
}

fn in_an_item(call: Call<'_>) {
    (0..2).into_par_iter().filter(|&item| item == 0).for_each(|_| call());
}

/// Keeps a worker of `pool` until the result is raised.
fn hold_a_worker(pool: &ThreadPool) -> Arc<Signal> {
    let [is_held, release] = [(); 2].map(|()| Arc::new(Signal::default()));
    let signals = (Arc::clone(&is_held), Arc::clone(&release));
    pool.spawn(move || (signals.0.raise(), signals.1.wait()).1);
    is_held.wait();
    release
}

/// A task that adds its number to the `order`.
fn noting(order: &Arc<Mutex<Vec<usize>>>, number: usize) -> impl FnOnce() + use<> {
    let order = Arc::clone(order);
    move || order.lock().unwrap().push(number)
}

/// An item that is far longer than a chunk should be, and needs no CPU.
fn slow_item() {
    thread::sleep(Duration::from_micros(200));
}
