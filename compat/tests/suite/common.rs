//! rayon's pools to test on, and ways to see where and when its closures run.

use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread::{self, ThreadId};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::support::*;

/// Calls `test` with a builder for each size, and that size.
pub fn each_rayon_builder(test: impl Fn(&dyn Fn() -> ThreadPoolBuilder, usize)) {
    for size in SIZES {
        let what = format!("{size} of rayon's threads");
        println!("{what}");
        watched(&what, || test(&|| ThreadPoolBuilder::new().num_threads(size), size));
    }
}

/// Calls `test` with a pool of each size, and that size.
pub fn each_rayon_pool(test: impl Fn(&ThreadPool, usize)) {
    each_rayon_builder(|builder, size| test(&builder().build().unwrap(), size));
}

/// Calls `test` with a pool of each size that has at least `free` workers, and only that many free.
pub fn each_pool_with_free(free: usize, test: impl Fn(&ThreadPool)) {
    each_rayon_pool(|pool, size| {
        if size >= free {
            with_held(pool, size - free, || test(pool));
        }
    });
}

/// Runs `body` while `count` workers of `pool` are blocked.
pub fn with_held<R>(pool: &ThreadPool, count: usize, body: impl FnOnce() -> R) -> R {
    let release = hold(pool, count);
    let _release = OnDrop(|| release.raise());
    body()
}

/// Blocks `count` workers of `pool` until the signal is raised.
pub fn hold(pool: &ThreadPool, count: usize) -> Arc<Signal> {
    let (arrived, release) = (Arc::new(Barrier::new(count + 1)), Arc::new(Signal::default()));
    for _ in 0..count {
        let (arrived, release) = (Arc::clone(&arrived), Arc::clone(&release));
        pool.spawn(move || {
            arrived.wait();
            release.wait();
        });
    }
    arrived.wait();
    release
}

/// `in_child`, where no variable sizes a pool but those given.
pub fn in_clean_child(variables: &[(&str, &str)], report: &dyn Fn() -> String) -> String {
    let blanks = [("RAYON_NUM_THREADS", ""), ("RAYON_RS_NUM_CPUS", ""), ("TUSSAH_NUM_THREADS", "")];
    in_child(&[&blanks, variables].concat(), report)
}

pub fn here() -> ThreadId {
    thread::current().id()
}

pub fn thread_name() -> String {
    thread::current().name().unwrap_or_default().to_owned()
}

/// What `probe` gives in each kind of closure that one of rayon's calls waits for.
pub fn in_awaited_closures<T: Send>(probe: impl Fn() -> T + Sync) -> Vec<(&'static str, T)> {
    let seen = Mutex::new(Vec::new());
    let note = |place| {
        let value = probe();
        seen.lock().unwrap().push((place, value));
    };
    rayon::join(|| note("first half"), || note("second half"));
    rayon::scope(|scope| {
        note("scope");
        scope.spawn(|_| note("scope's job"));
        scope.spawn_broadcast(|_, _| note("scope's broadcast"));
    });
    rayon::scope_fifo(|scope| {
        note("FIFO scope");
        scope.spawn_fifo(|_| note("FIFO scope's job"));
    });
    rayon::in_place_scope(|scope| scope.spawn(|_| note("in-place job")));
    rayon::in_place_scope_fifo(|scope| scope.spawn_fifo(|_| note("in-place FIFO job")));
    rayon::broadcast(|_| note("broadcast"));
    (0..16).into_par_iter().for_each(|_| note("item"));
    let seen = seen.into_inner().unwrap();
    assert_eq!(seen.len(), 24 + 2 * rayon::current_num_threads());
    seen
}

/// What `probe` gives in each kind of closure. `enter` makes its argument's calls go to the pool.
pub fn in_all_closures<T: Send + 'static>(
    enter: impl FnOnce(&mut (dyn FnMut() + Send)),
    probe: fn() -> T,
) -> Vec<(&'static str, T)> {
    let (sender, receiver) = mpsc::channel();
    let (mut seen, mut detached) = (Vec::new(), 0);
    enter(&mut || {
        let job = |place| {
            let sender = sender.clone();
            move || sender.send((place, probe())).unwrap()
        };
        rayon::spawn(job("spawn"));
        rayon::spawn_fifo(job("FIFO spawn"));
        let each = job("spawned broadcast");
        rayon::spawn_broadcast(move |_| each());
        detached = 2 + rayon::current_num_threads();
        seen = in_awaited_closures(probe);
    });
    seen.extend((0..detached).map(|_| receiver.recv().unwrap()));
    seen
}

/// Values in the order in which they came. Clones share them.
#[derive(Clone)]
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, value: T) {
        self.0.lock().unwrap().push(value);
    }

    /// A job that pushes `value`.
    pub fn job(&self, value: T) -> impl FnOnce() + use<T> {
        let log = Self(Arc::clone(&self.0));
        move || log.push(value)
    }

    pub fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    /// Waits for at least `count` values, and takes all that there are.
    pub fn take(&self, count: usize) -> Vec<T> {
        until(|| self.len() >= count);
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Who is using each of a pool's indices, as a program that keeps a cell for each would.
pub struct Seats(Vec<Mutex<Option<ThreadId>>>);

impl Seats {
    pub fn new(count: usize) -> Self {
        Self((0..count).map(|_| Mutex::default()).collect())
    }

    /// Runs `body`, which may wait in a parallel call and so lend the index. The same one must be
    /// this thread's alone before and after.
    pub fn come_back_to(&self, body: impl FnOnce()) {
        let index = || self.sit(|| (thread::yield_now(), rayon::current_thread_index()).1);
        let before = index();
        body();
        assert_eq!(index(), before, "the index changed");
    }

    /// Runs `body` in the seat of this thread's index, which must be in range and no other's.
    /// `body` must not wait in a parallel call.
    pub fn sit<R>(&self, body: impl FnOnce() -> R) -> R {
        let index = rayon::current_thread_index().expect("an index");
        assert_eq!(rayon::current_num_threads(), self.0.len());
        assert!(index < self.0.len(), "index {index} is out of range");
        let before = self.0[index].lock().unwrap().replace(here());
        assert!(before.is_none_or(|thread| thread == here()), "two threads have index {index}");
        let result = body();
        assert_eq!(rayon::current_thread_index(), Some(index), "the index changed");
        let after = std::mem::replace(&mut *self.0[index].lock().unwrap(), before);
        assert_eq!(after, Some(here()), "two threads have index {index}");
        result
    }
}

/// Joins `count` calls of `leaf` in a balanced tree of rayon's joins.
pub fn rayon_leaves(count: usize, leaf: &(dyn Fn() + Sync)) {
    if count == 1 {
        return leaf();
    }
    rayon::join(|| rayon_leaves(count / 2, leaf), || rayon_leaves(count - count / 2, leaf));
}

/// Runs `body` in a closure of rayon's that has asked for its index, and has the same afterwards.
pub fn with_an_index(body: impl FnOnce() + Send) {
    rayon::scope(|_| {
        let index = rayon::current_thread_index().expect("an index");
        assert!(index < rayon::current_num_threads(), "index {index} is out of range");
        body();
        assert_eq!(rayon::current_thread_index(), Some(index), "the index changed");
    });
}

/// Has `size` threads of the current pool take an index each. One of them calls `body`, and the
/// others block until it returns.
pub fn with_every_index_taken(size: usize, body: impl Fn() + Sync) {
    let (all, done) = (Barrier::new(size), Signal::default());
    join_leaves(size, &|| {
        with_an_index(|| {
            if all.wait().is_leader() {
                let _done = OnDrop(|| done.raise());
                body();
            }
            done.wait();
        });
    });
}

/// The sum of `0..100`, by one of rayon's iterators.
pub fn rayon_sum() -> usize {
    (0..100_usize).into_par_iter().sum()
}

pub const SUM: usize = 4950;
