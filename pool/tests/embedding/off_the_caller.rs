//! Items that cannot run on their caller's thread, and the one setting that keeps them off it.

use std::cell::{Cell, RefCell};
use std::hint::black_box;

use tussah::ThreadPoolBuilder;
use tussah::prelude::*;

use crate::support::*;

/// Calls `item` in each kind of call. The loops are the ones most likely to stay on their caller:
/// of one item, or tiny and often repeated.
fn in_each_kind(item: fn()) {
    for len in [1, 2, 8] {
        (0..10).for_each(|_| (0..len).into_par_iter().for_each(|_| item()));
    }
    (0..2).par_bridge().for_each(|_| item());
    tussah::join(item, item);
    tussah::scope(|scope| (item(), scope.spawn(|_| item())).1);
    tussah::in_place_scope(|scope| scope.spawn(|_| item()));
    tussah::team(2, |_| item());
    tussah::spawn_with_handle(item).wait().unwrap();
}

/// In a new process, calls `as_caller` with all kinds of calls of `item`, on built pools and on the
/// global one.
fn is_cured(variables: &[(&str, &str)], as_caller: fn(&(dyn Fn() + Sync)), item: fn()) {
    for size in SIZES {
        let size = size.to_string();
        in_child(&[variables, &[("TUSSAH_NUM_THREADS", &size)]].concat(), &|| {
            let pool = ThreadPoolBuilder::new().caller_works(false).build().unwrap();
            as_caller(&|| pool.install(|| in_each_kind(item)));
            as_caller(&|| pool.parallel_for(0..1, tussah::Schedule::Auto, |_| item()));
            as_caller(&|| pool.in_place_scope(|scope| scope.spawn(|_| item())));
            as_caller(&|| pool.spawn_with_handle(item).wait().unwrap());

            ThreadPoolBuilder::new().caller_works(false).build_global().unwrap();
            as_caller(&|| in_each_kind(item));
            "done".to_owned()
        });
    }
}

/// tokio's `blocking_send` panics on a thread that a thread-local marks as driving async code.
#[test]
fn items_may_block_though_their_caller_is_in_a_runtime() {
    thread_local!(static IS_IN_RUNTIME: Cell<bool> = const { Cell::new(false) });
    let in_runtime = |calls: &(dyn Fn() + Sync)| (IS_IN_RUNTIME.set(true), calls()).1;
    is_cured(&[], in_runtime, || assert!(!IS_IN_RUNTIME.get()));
}

#[test]
fn items_may_borrow_a_thread_local_that_their_caller_has_borrowed() {
    thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    let borrowing = |calls: &(dyn Fn() + Sync)| BUFFER.with_borrow_mut(|_| calls());
    is_cured(&[], borrowing, || BUFFER.with_borrow_mut(|buffer| buffer.push(1)));
}

#[test]
fn items_get_the_stack_that_rust_min_stack_asks_for() {
    let on_a_small_stack = |calls: &(dyn Fn() + Sync)| {
        let small = std::thread::Builder::new().stack_size(256 << 10);
        std::thread::scope(|threads| small.spawn_scoped(threads, calls).unwrap().join().unwrap());
    };
    #[inline(never)]
    fn deep() {
        black_box(&mut [0_u8; 3 << 20]);
    }
    is_cured(&[("RUST_MIN_STACK", "16777216")], on_a_small_stack, deep);
}
