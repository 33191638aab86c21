//! A thief takes older work before newer. Senders that got every thread before their reader would
//! fill the channel and wait for ever.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use rayon::prelude::*;

use crate::common::*;
use crate::support::Signal;

const ITEMS: usize = 1000;

fn send_all(sender: SyncSender<usize>) {
    (0..ITEMS).into_par_iter().for_each_with(sender, |sender, item| sender.send(item).unwrap());
}

fn read_all(receiver: Receiver<usize>) {
    assert_eq!(receiver.iter().count(), ITEMS);
}

fn pause() {
    thread::sleep(Duration::from_millis(1));
}

fn with_a_channel(program: fn(SyncSender<usize>, Receiver<usize>)) {
    each_rayon_builder(|builder, size| {
        let pool = builder().num_threads(size.max(2)).build().unwrap();
        for _ in 0..10 {
            let (sender, receiver) = mpsc::sync_channel(16);
            pool.install(|| program(sender, receiver));
        }
    });
}

#[test]
fn a_fork_comes_before_the_loop_beside_it() {
    with_a_channel(|sender, receiver| _ = rayon::join(|| send_all(sender), || read_all(receiver)));
}

#[test]
fn a_fork_comes_before_the_scope_beside_it() {
    with_a_channel(|sender, receiver| {
        let send = move || {
            let sender = &sender;
            rayon::scope(|scope| {
                (0..ITEMS).for_each(|item| scope.spawn(move |_| sender.send(item).unwrap()));
            });
        };
        rayon::join(send, || read_all(receiver));
    });
}

#[test]
fn a_scopes_job_comes_before_the_loop_in_its_body() {
    with_a_channel(|sender, receiver| {
        rayon::scope(|scope| {
            (0..3).for_each(|_| scope.spawn(|_| pause()));
            scope.spawn(|_| read_all(receiver));
            send_all(sender);
        });
    });
}

#[test]
fn a_detached_job_comes_before_the_loop_that_follows_it() {
    with_a_channel(|sender, receiver| {
        (0..3).for_each(|_| rayon::spawn(pause));
        rayon::spawn(|| read_all(receiver));
        send_all(sender);
    });
}

/// Spawns tasks that each spawn a short one, and then `meeting` tasks that wait for each other.
fn spawn_backlog<'a>(scope: &rayon::Scope<'a>, size: usize, meeting: &'a Barrier) {
    for _ in 0..20 * size {
        scope.spawn(|scope| (pause(), scope.spawn(|_| pause())).1);
    }
    (0..size).for_each(|_| scope.spawn(|_| _ = meeting.wait()));
}

#[test]
fn a_scopes_tasks_come_before_newer_tasks_and_calls_that_block_on_them() {
    each_rayon_pool(|pool, size| {
        for (is_outside, are_calls) in [(false, false), (false, true), (true, false), (true, true)]
        {
            let (meeting, has_ended) = (Barrier::new(size), Arc::new(Signal::default()));
            thread::scope(|threads| {
                let stranger = || {
                    let has_ended = Arc::clone(&has_ended);
                    let wait = move || has_ended.wait();
                    if are_calls { pool.install(wait) } else { pool.spawn(wait) }
                };
                let arrive = || (0..size).for_each(|_| _ = threads.spawn(stranger));
                if is_outside {
                    pool.in_place_scope(|it| (spawn_backlog(it, size, &meeting), arrive()).1);
                } else {
                    pool.scope(|it| (spawn_backlog(it, size, &meeting), arrive()).1);
                }
                has_ended.raise();
            });
        }
    });
}
