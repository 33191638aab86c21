//! Pools to test on, the watchdog, and things to count with.
#![allow(dead_code, reason = "each test program uses a part")]

mod leak_check;

use std::any::Any;
use std::collections::HashSet;
use std::env;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Barrier, Condvar, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use tussah::{Schedule, ThreadPool, ThreadPoolBuilder};

pub const SIZES: [usize; 5] = [1, 2, 3, 8, 64];

/// Work that a detached task can take too.
pub type Job = Arc<dyn Fn() + Send + Sync>;

/// Ends the process with a message if `body` hangs.
pub fn watched<R>(what: &str, body: impl FnOnce() -> R) -> R {
    if env::var_os("TUSSAH_TEST_TRACED").is_some() {
        // Every call then takes the paths that carry spans and report events.
        _ = tracing::subscriber::set_global_default(tracing_subscriber::registry());
    }
    if env::var_os("TUSSAH_TEST_LEAK_CHECK").is_some() && env::var_os(IN_CHILD).is_none() {
        leak_check::prepare();
    }
    let test = thread::current().name().unwrap_or_default().to_owned();
    let (_alive, watch) = mpsc::channel::<()>();
    let what = what.to_owned();
    // The stack size is given, so that `RUST_MIN_STACK` has no say.
    let watchdog = thread::Builder::new().stack_size(1 << 20).spawn(move || {
        if watch.recv_timeout(Duration::from_secs(120)) == Err(RecvTimeoutError::Timeout) {
            // The harness captures `eprintln`, and would not live to show it.
            _ = writeln!(std::io::stderr(), "\n{test} hung: {what}");
            std::process::abort();
        }
    });
    watchdog.unwrap();
    body()
}

/// Calls `test` with a builder for each size, with spinning on and off, and that size.
pub fn each_builder(test: impl Fn(&dyn Fn() -> ThreadPoolBuilder, usize)) {
    for size in SIZES {
        for spins in [true, false] {
            let what = format!("{size} threads, spinning {}", if spins { "on" } else { "off" });
            println!("{what}");
            let builder = || {
                let builder = ThreadPoolBuilder::new().num_threads(size);
                if spins { builder } else { builder.spin_time(Duration::ZERO) }
            };
            watched(&what, || test(&builder, size));
        }
    }
}

/// Calls `test` with a pool of each size, with spinning on and off, and that size.
pub fn each_pool(test: impl Fn(&ThreadPool, usize)) {
    each_builder(|builder, size| test(&builder().build().unwrap(), size));
}

/// Builds a pool and starts all its workers.
pub fn warm(builder: ThreadPoolBuilder) -> ThreadPool {
    let pool = builder.build().unwrap();
    pool.warm_up().unwrap();
    pool
}

/// As `each_pool`, for each schedule, inside `install`.
pub fn each_schedule(test: impl Fn(Schedule, usize) + Sync) {
    each_pool(|pool, size| {
        for &schedule in Schedule::ALL {
            println!("  {schedule}");
            pool.install(|| test(schedule, size));
        }
    });
}

const IN_CHILD: &str = "TUSSAH_TEST_CHILD";

/// Runs the current test again in a process with `variables` set, and returns what `report` gave
/// there. In that process, this call prints the report and exits.
pub fn in_child(variables: &[(&str, &str)], report: &dyn Fn() -> String) -> String {
    if env::var_os(IN_CHILD).is_some() {
        println!("\nreport: {}", watched("in the child", report));
        std::process::exit(0);
    }
    let output = this_program()
        .args([thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"])
        .env(IN_CHILD, "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let report = stdout.lines().find_map(|line| line.strip_prefix("report: "));
    report.unwrap_or_else(|| panic!("the child failed: {output:?}")).to_owned()
}

/// `TUSSAH_TEST_RUNNER` names an emulator for it, if the system cannot run it directly.
fn this_program() -> Command {
    let program = env::current_exe().unwrap();
    let Some(runner) = env::var_os("TUSSAH_TEST_RUNNER") else { return Command::new(program) };
    let mut command = Command::new(runner);
    command.arg(program);
    command
}

/// Returns once `condition` holds. If it never does, the watchdog fails the test.
pub fn until(condition: impl Fn() -> bool) {
    while !condition() {
        thread::sleep(Duration::from_micros(100));
    }
}

/// Runs `body` on a new thread, where no call site has a history.
pub fn without_history<R: Send>(body: impl FnOnce() -> R + Send) -> R {
    let outcome = thread::scope(|threads| threads.spawn(body).join());
    outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// Calls `body` on `count` new threads that start together, with the number of each.
pub fn on_callers(count: usize, body: impl Fn(usize) + Sync) {
    let (start, body) = (&Barrier::new(count), &body);
    thread::scope(|threads| {
        for caller in 0..count {
            threads.spawn(move || {
                start.wait();
                body(caller);
            });
        }
    });
}

/// The most threads that are in an item at once, while `body` has them call it. An item is long
/// enough for others to come meanwhile, and needs no CPU.
pub fn peak_at_work(body: impl FnOnce(&Job)) -> usize {
    let census = Arc::new(Census::default());
    let at_work = Arc::clone(&census);
    let item: Job = Arc::new(move || {
        let _at_work = at_work.make();
        thread::sleep(Duration::from_micros(500));
    });
    body(&item);
    assert!(census.peak() > 0, "no item ran");
    census.peak()
}

/// Runs `body` while every worker of `pool` is blocked on a lock that this thread holds.
pub fn with_workers_blocked<R>(pool: &ThreadPool, body: impl FnOnce() -> R) -> R {
    let size = pool.current_num_threads();
    let shared = Arc::new((Mutex::new(()), Barrier::new(size + 1)));
    let _held = shared.0.lock().unwrap();
    for _ in 0..size {
        let shared = Arc::clone(&shared);
        pool.spawn(move || {
            shared.1.wait();
            drop(shared.0.lock());
        });
    }
    shared.1.wait();
    body()
}

/// A flag that threads can wait for.
#[derive(Default)]
pub struct Signal(Mutex<bool>, Condvar);

impl Signal {
    pub fn raise(&self) {
        *self.0.lock().unwrap() = true;
        self.1.notify_all();
    }

    pub fn wait(&self) {
        drop(self.1.wait_while(self.0.lock().unwrap(), |raised| !*raised).unwrap());
    }
}

/// The threads that have come by.
#[derive(Default)]
pub struct Visitors(Mutex<HashSet<ThreadId>>, Condvar);

impl Visitors {
    pub fn note(&self) {
        if self.0.lock().unwrap().insert(thread::current().id()) {
            self.1.notify_all();
        }
    }

    /// Notes this thread, and blocks until `count` threads have come.
    pub fn meet(&self, count: usize) {
        self.note();
        drop(self.1.wait_while(self.0.lock().unwrap(), |seen| seen.len() < count).unwrap());
    }

    pub fn count(&self) -> usize {
        self.0.lock().unwrap().len()
    }
}

#[derive(Default)]
pub struct Counter(AtomicUsize);

impl Counter {
    /// Adds one, and returns the new count.
    pub fn bump(&self) -> usize {
        self.0.fetch_add(1, SeqCst) + 1
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }
}

/// Counts the values that it has made and that are still alive.
#[derive(Default)]
pub struct Census {
    live: Mutex<HashSet<usize>>,
    made: Counter,
    peak: AtomicUsize,
}

pub struct Counted<'a>(&'a Census, usize);

impl Census {
    pub fn make(&self) -> Counted<'_> {
        let id = self.made.bump();
        let mut live = self.live.lock().unwrap();
        live.insert(id);
        self.peak.fetch_max(live.len(), SeqCst);
        Counted(self, id)
    }

    pub fn many(&self, count: usize) -> Vec<Counted<'_>> {
        (0..count).map(|_| self.make()).collect()
    }

    pub fn live(&self) -> usize {
        self.live.lock().unwrap().len()
    }

    pub fn peak(&self) -> usize {
        self.peak.load(SeqCst)
    }
}

impl Clone for Counted<'_> {
    fn clone(&self) -> Self {
        self.0.make()
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        assert!(self.0.live.lock().unwrap().remove(&self.1), "dropped twice");
    }
}

/// Calls its closure when dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Panics with `message`, without the noise of the panic hook.
pub fn fail(message: &'static str) -> ! {
    panic::resume_unwind(Box::new(message))
}

pub fn message_of(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().map(|text| (*text).to_owned());
    text.or_else(|| payload.downcast_ref::<String>().cloned()).expect("a text payload")
}

/// The message that `body` panics with.
pub fn panic_of<R>(body: impl FnOnce() -> R) -> String {
    message_of(&*panic::catch_unwind(AssertUnwindSafe(body)).err().expect("a panic"))
}

/// Joins `count` calls of `leaf` in a balanced tree.
pub fn join_leaves(count: usize, leaf: &(impl Fn() + Sync)) {
    if count == 1 {
        return leaf();
    }
    tussah::join(|| join_leaves(count / 2, leaf), || join_leaves(count - count / 2, leaf));
}
