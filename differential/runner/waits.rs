//! Work whose parts block until other parts have run.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Barrier, Condvar, Mutex};

use check::program::{Channel, Entry, Fork, Pool, Side, Waits};
use rayon::prelude::*;

use super::forks::{self, Task};
use super::work::{self, mix};
use super::{pools, watchdog};

/// Large enough that a backlog of them shows in the heap.
type Message = Box<[u64; 1024]>;

type Post = Box<dyn Fn(Message) + Send + Sync>;

pub fn enter(entry: Entry, waits: Waits) -> u64 {
    let task = || forks::detached(Arc::new(move |_| run(waits)), 0);
    match entry {
        Entry::Direct => return run(waits),
        Entry::Installed => return pools::get(Pool::First).install(|| run(waits)),
        Entry::Spawned => rayon::spawn(task()),
        Entry::SpawnedOnPool => pools::get(Pool::First).spawn(task()),
    }
    0
}

fn run(waits: Waits) -> u64 {
    match waits {
        Waits::Never => 0,
        Waits::Pipe { fork, forked, parallel, channel, len, micros } => {
            let (post, receiver) = open(channel);
            let sender = once(move || send(post, len, parallel == Side::Sender, micros));
            let receiver = once(move || receive(receiver, parallel == Side::Receiver, micros));
            match forked {
                Side::Sender => forks::fork(fork, 1, &sender, &|| receiver(0)),
                Side::Receiver => forks::fork(fork, 1, &receiver, &|| sender(0)),
            }
        }
        Waits::Relay { fork, count, micros } => relay(fork, count, micros),
        Waits::Meet { through, count } => {
            let barrier = Barrier::new(count);
            let task: Task = Arc::new(move |_| barrier.wait().is_leader().into());
            forks::spread(through, count, &task)
        }
        Waits::Search { bits } => {
            let half = 1_u128 << (bits.min(127) - 1);
            let matches = |&number: &u128| std::hint::black_box(number) >= half;
            (0..2 * half).into_par_iter().find_any(matches).is_some().into()
        }
    }
}

fn open(channel: Channel) -> (Post, Receiver<Message>) {
    match channel {
        Channel::Unbounded => {
            let (sender, receiver) = mpsc::channel();
            (Box::new(move |message| sender.send(message).unwrap()), receiver)
        }
        Channel::Bounded { capacity } => {
            let (sender, receiver) = mpsc::sync_channel(capacity);
            (Box::new(move |message| sender.send(message).unwrap()), receiver)
        }
    }
}

/// A task that drops what it holds when it has run, which is what closes a channel.
fn once(action: impl FnOnce() -> u64 + Send + 'static) -> Task {
    let action = Mutex::new(Some(action));
    Arc::new(move |_| action.lock().unwrap().take().expect("a task runs once")())
}

/// Only the parallel end sleeps.
fn send(post: Post, len: usize, is_parallel: bool, micros: usize) -> u64 {
    let send = |index| post(Box::new([index as u64; 1024]));
    if is_parallel {
        (0..len).into_par_iter().for_each(|index| {
            work::sleep(micros);
            send(index);
        });
    } else {
        (0..len).for_each(send);
    }
    0
}

fn receive(receiver: Receiver<Message>, is_parallel: bool, micros: usize) -> u64 {
    let values = receiver.into_iter().map(|message| {
        watchdog::note_progress();
        mix(message[0]) >> 32
    });
    if is_parallel {
        values.par_bridge().inspect(|_| work::sleep(micros)).sum()
    } else {
        values.sum()
    }
}

fn relay(fork: Fork, count: usize, micros: usize) -> u64 {
    let (started, condvar) = (Mutex::new(0), Condvar::new());
    let task: Task = Arc::new(move |number| {
        *condvar.wait_while(started.lock().unwrap(), |started| *started < number).unwrap() += 1;
        condvar.notify_all();
        watchdog::note_progress();
        work::sleep(micros);
        mix(number as u64)
    });
    forks::fork(fork, count, &task, &|| 0)
}
