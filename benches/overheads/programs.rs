//! The programs, which use rayon's names only. It is built once for each library.

use std::collections::LinkedList;
use std::hint::black_box;
use std::iter::repeat_with;
use std::sync::LazyLock;

use super::library::prelude::*;
use super::library::{Scope, ThreadPool, broadcast, scope, spawn, spawn_fifo, yield_now};
use crate::tally::{count, wait_for};

const TASKS: usize = 50_000;
const BROADCASTS: usize = 3000;

static NUMBERS: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let mut rng = fastrand::Rng::with_seed(0);
    repeat_with(|| rng.u64(..)).take(300_000).collect()
});

/// A task that captures something, as nearly all do.
fn task(number: usize) -> impl FnOnce() + Send {
    move || (black_box(number), count()).1
}

fn chain(left: usize) {
    count();
    (left > 1).then(|| spawn(move || chain(left - 1)));
}

fn chain_on(scope: &Scope<'_>, left: usize) {
    (left > 0).then(|| scope.spawn(move |scope| chain_on(scope, left - 1)));
}

fn inside<R: Send>(pool: &ThreadPool, body: impl FnOnce(&[u64]) -> R + Send) {
    black_box(pool.install(|| body(&NUMBERS)));
}

type Program = (&'static str, fn(&ThreadPool));

pub const PROGRAMS: &[Program] = &[
    ("`spawn`s from outside", |pool| {
        wait_for(TASKS, || (0..TASKS).map(task).for_each(|task| pool.spawn(task)));
    }),
    ("`spawn`s in `install`", |pool| {
        wait_for(TASKS, || pool.install(|| (0..TASKS).map(task).for_each(spawn)));
    }),
    ("`spawn_fifo`s in `install`", |pool| {
        wait_for(TASKS, || pool.install(|| (0..TASKS).map(task).for_each(spawn_fifo)));
    }),
    ("tasks that each `spawn` the next", |pool| wait_for(TASKS, || pool.spawn(|| chain(TASKS)))),
    ("the same on a scope", |pool| pool.scope(|scope| chain_on(scope, TASKS))),
    ("scopes of four tasks", |pool| {
        let spawn_four = |scope: &Scope<'_>| (0..4).for_each(|_| scope.spawn(|_| count()));
        pool.install(|| (0..TASKS / 4).for_each(|_| scope(spawn_four)));
    }),
    ("a scope that yields after each spawn", |pool| {
        pool.scope(|scope| (0..TASKS).for_each(|_| _ = (scope.spawn(|_| count()), yield_now())));
    }),
    ("`broadcast`s from outside", |pool| (0..300).for_each(|_| _ = pool.broadcast(|_| count()))),
    ("`broadcast`s in `install`", |pool| {
        pool.install(|| (0..300).for_each(|_| _ = broadcast(|_| count())));
    }),
    ("a backlog of `spawn_broadcast`s", |pool| {
        let post = || (0..BROADCASTS).for_each(|_| pool.spawn_broadcast(|_| count()));
        wait_for(BROADCASTS * pool.current_num_threads(), post);
    }),
    ("the same on a scope", |pool| {
        pool.scope(|scope| (0..BROADCASTS).for_each(|_| scope.spawn_broadcast(|_, _| count())));
    }),
    ("bridges of eight items", |pool| {
        inside(pool, |all| all[..TASKS].chunks(8).map(|few| few.iter().par_bridge().count()).max());
    }),
    ("`flat_map` to at most three items", |pool| {
        inside(pool, |all| all.par_iter().flat_map(|number| 0..number % 4).sum::<u64>());
    }),
    ("nested loops of one item", |pool| {
        inside(pool, |all| all.par_chunks(1).map(|one| one.par_iter().copied().max()).max());
    }),
    ("`panic_fuse`, `max`", |pool| inside(pool, |all| all.par_iter().copied().panic_fuse().max())),
    ("`collect` into a `LinkedList`", |pool| {
        inside(pool, |all| all[..TASKS].par_iter().copied().collect::<LinkedList<_>>());
    }),
    ("`par_sort_by_cached_key`", |pool| {
        inside(pool, |all| black_box(all.to_vec()).par_sort_by_cached_key(|number| number % 1000));
    }),
];
