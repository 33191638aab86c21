//! The end of a pool, and the panics that have no caller to go to.

use std::sync::Arc;

use rayon::ThreadPoolBuilder;

use crate::common::*;
use crate::support::*;

/// Has the builder log the index of each worker that exits.
fn logging_exits(builder: ThreadPoolBuilder) -> (ThreadPoolBuilder, Log<usize>) {
    let exits = Log::new();
    let log = exits.clone();
    (builder.exit_handler(move |index| log.push(index)), exits)
}

/// Has the builder log the message of each panic that its handler gets.
fn logging_panics(builder: ThreadPoolBuilder) -> (ThreadPoolBuilder, Log<String>) {
    let panics = Log::new();
    let log = panics.clone();
    (builder.panic_handler(move |payload| log.push(message_of(&*payload))), panics)
}

#[test]
fn a_drop_does_not_wait_for_running_jobs() {
    each_rayon_builder(|builder, size| {
        let (builder, exits) = logging_exits(builder());
        let pool = builder.build().unwrap();
        let release = hold(&pool, size);
        drop(pool);
        assert_eq!(exits.len(), 0);
        release.raise();
        let mut exits = exits.take(size);
        exits.sort();
        assert_eq!(exits, Vec::from_iter(0..size));
    });
}

#[test]
fn a_drop_does_not_join_idle_workers() {
    each_rayon_builder(|builder, size| {
        let (dropped, exits) = (Arc::new(Signal::default()), Log::new());
        let (signal, log) = (Arc::clone(&dropped), exits.clone());
        let on_exit = move |index| {
            signal.wait();
            log.push(index);
        };
        drop(builder().exit_handler(on_exit).build().unwrap());
        dropped.raise();
        assert_eq!(exits.take(size).len(), size);
    });
}

#[test]
fn a_pending_spawn_keeps_every_worker_alive() {
    type Job = Box<dyn Fn() + Send + Sync>;
    let spawns: [fn(&rayon::ThreadPool, Job); 4] = [
        |pool, job| pool.spawn(job),
        |pool, job| pool.spawn_fifo(job),
        |pool, job| pool.spawn(|| rayon::spawn(|| rayon::spawn_fifo(job))),
        |pool, job| pool.spawn_broadcast(move |at| (at.index() == 0).then(&job).unwrap_or(())),
    ];
    each_rayon_builder(|builder, size| {
        for spawn in spawns {
            let ((builder, exits), seen) = (logging_exits(builder()), Log::new());
            let pool = builder.build().unwrap();
            let (release, log, exited) = (hold(&pool, size), seen.clone(), exits.clone());
            let job = move || {
                let all = Visitors::default();
                rayon::broadcast(|_| all.meet(size));
                log.push((all.count(), exited.len()));
            };
            spawn(&pool, Box::new(job));
            drop(pool);
            release.raise();
            assert_eq!(seen.take(1), [(size, 0)]);
            assert_eq!(exits.take(size).len(), size);
        }
    });
}

#[test]
fn panics_in_start_and_exit_handlers_go_to_the_panic_handler() {
    each_rayon_builder(|builder, size| {
        let (builder, panics) = logging_panics(builder());
        let builder = builder.start_handler(|_| fail("start")).exit_handler(|_| fail("exit"));
        let pool = builder.build().unwrap();
        assert_eq!(panics.take(size), vec!["start"; size]);
        assert_eq!(pool.broadcast(|at| at.index()), Vec::from_iter(0..size));
        drop(pool);
        assert_eq!(panics.take(size), vec!["exit"; size]);
    });
}

#[test]
fn only_the_panics_of_detached_jobs_go_to_the_panic_handler() {
    each_rayon_builder(|builder, size| {
        let (builder, panics) = logging_panics(builder());
        let pool = builder.build().unwrap();
        assert_eq!(panic_of(|| pool.scope(|scope| scope.spawn(|_| fail("scoped")))), "scoped");
        pool.spawn(|| fail("spawn"));
        assert_eq!(panics.take(1), ["spawn"]);
        pool.spawn_fifo(|| fail("FIFO spawn"));
        assert_eq!(panics.take(1), ["FIFO spawn"]);
        pool.spawn_broadcast(|_| fail("broadcast"));
        assert_eq!(panics.take(size), vec!["broadcast"; size]);
    });
}
