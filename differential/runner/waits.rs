//! Work whose parts block until other parts have run.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Barrier, Condvar, Mutex};

use check::program::{Channel, Entry, Fork, Pool, Side, Step, Waits};
use rayon::Scope;
use rayon::prelude::*;

use super::forks::{self, Body, Task};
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
        Waits::Groups { fork, count, size } => groups(fork, count, size.max(1)),
        Waits::Queue { earlier, count, awaited, later, blockers, in_task } => {
            let parts = [(earlier, count), (awaited, 1), (later, blockers)];
            rayon::scope(|scope| match in_task {
                0 => queue(scope, parts),
                _ => scope.spawn(move |scope| queue(scope, parts)),
            });
            0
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
    let started = Counter::default();
    let task: Task = Arc::new(move |number| {
        started.wait_for(number);
        started.raise();
        work::sleep(micros);
        mix(number as u64)
    });
    forks::fork(fork, count, &task, &|| 0)
}

/// A count that threads can wait for.
#[derive(Default)]
struct Counter(Mutex<usize>, Condvar);

impl Counter {
    fn raise(&self) -> u64 {
        *self.0.lock().unwrap() += 1;
        self.1.notify_all();
        watchdog::note_progress();
        0
    }

    fn wait_for(&self, least: usize) -> u64 {
        drop(self.1.wait_while(self.0.lock().unwrap(), |count| *count < least));
        0
    }
}

fn groups(fork: Fork, count: usize, size: usize) -> u64 {
    let barriers = Vec::from_iter((0..count).map(|_| Barrier::new(size)));
    let met = Arc::new(Counter::default());
    let raised = Arc::clone(&met);
    let task: Task = Arc::new(move |number| {
        barriers[number / size].wait().is_leader().then(|| raised.raise());
        0
    });
    forks::fork(fork, count * size, &task, &|| met.wait_for(count))
}

fn queue(scope: &Scope<'static>, [earlier, awaited, later]: [(Step, usize); 3]) {
    let has_run = Arc::new(Counter::default());
    let [raised, awaits] = [(); 2].map(|()| Arc::clone(&has_run));
    let [nothing, raise, wait]: [Task; 3] =
        [Arc::new(|_| 0), Arc::new(move |_| raised.raise()), Arc::new(move |_| awaits.wait_for(1))];
    let last = || publish(scope, later, &wait, &|| wait(0));
    publish(scope, earlier, &nothing, &|| publish(scope, awaited, &raise, &last));
}

/// Publishes `count` children, and calls `rest` while they are open.
fn publish(scope: &Scope<'static>, (step, count): (Step, usize), task: &Task, rest: Body) -> u64 {
    match step {
        _ if count == 0 => rest(),
        Step::Task => {
            std::iter::repeat_n(task.clone(), count).for_each(|it| scope.spawn(move |_| _ = it(0)));
            rest()
        }
        Step::NestedJoins => {
            rayon::join(|| publish(scope, (step, count - 1), task, rest), || task(0)).0
        }
        Step::Own { fork } => forks::fork(fork, count, task, rest),
    }
}
