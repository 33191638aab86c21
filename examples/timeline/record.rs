//! A `tracing` layer that keeps the pool's events. Times are nanoseconds since it was made.
//!
//! A chunk or a loop is reported when it ends, by the thread that ran it, with its duration. The
//! loops must run one at a time, since a chunk is taken to belong to the next loop that ends.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::Instant;
use std::{fmt, mem};

use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

/// Everything else names a thread by its index in `threads`.
#[derive(Default)]
pub struct Record {
    pub threads: Vec<Thread>,
    pub loops: Vec<Loop>,
    pub marks: Vec<Mark>,
    /// Those of the loop that is running.
    chunks: Vec<Chunk>,
}

pub struct Loop {
    pub schedule: String,
    pub caller: usize,
    pub time: Range<u64>,
    pub chunks: Vec<Chunk>,
}

pub struct Chunk {
    pub thread: usize,
    pub items: Range<u64>,
    pub time: Range<u64>,
}

/// A worker's parking or waking.
pub struct Mark {
    pub thread: usize,
    pub what: String,
    pub time: u64,
}

impl Record {
    pub fn name_of(&self, thread: usize) -> &str {
        self.threads[thread].name().unwrap_or("unnamed")
    }

    fn this_thread(&mut self) -> usize {
        let this = thread::current();
        self.threads.iter().position(|known| known.id() == this.id()).unwrap_or_else(|| {
            self.threads.push(this);
            self.threads.len() - 1
        })
    }
}

impl Loop {
    pub fn nanos(&self) -> u64 {
        self.time.end - self.time.start
    }

    /// The threads that ran a chunk.
    pub fn threads(&self) -> BTreeSet<usize> {
        self.chunks.iter().map(|chunk| chunk.thread).collect()
    }
}

/// Clones write to the same record.
#[derive(Clone)]
pub struct Recorder {
    origin: Instant,
    record: Arc<Mutex<Record>>,
}

impl Recorder {
    /// The calling thread is thread 0.
    pub fn new() -> Self {
        let record = Record { threads: vec![thread::current()], ..Record::default() };
        Self { origin: Instant::now(), record: Arc::new(Mutex::new(record)) }
    }

    pub fn take(&self) -> Record {
        mem::take(&mut self.record.lock().unwrap())
    }
}

impl<S: Subscriber> Layer<S> for Recorder {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let now = self.origin.elapsed().as_nanos() as u64;
        let mut fields = Fields::default();
        event.record(&mut fields);
        let Fields { start, end, nanos, schedule, message } = fields;
        let time = now.saturating_sub(nanos)..now;

        let mut record = self.record.lock().unwrap();
        let thread = record.this_thread();
        match event.metadata().target() {
            "tussah::chunk" => record.chunks.push(Chunk { thread, items: start..end, time }),
            "tussah::loop" => {
                let chunks = mem::take(&mut record.chunks);
                // An event takes a moment to get here, which can put a loop's start after a
                // chunk's.
                let first = chunks.iter().map(|chunk| chunk.time.start).fold(time.start, u64::min);
                record.loops.push(Loop { schedule, caller: thread, time: first..now, chunks });
            }
            "tussah::worker" => record.marks.push(Mark { thread, what: message, time: now }),
            _ => {}
        }
    }
}

#[derive(Default)]
struct Fields {
    start: u64,
    end: u64,
    nanos: u64,
    schedule: String,
    message: String,
}

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        match field.name() {
            "start" => self.start = value,
            "end" => self.end = value,
            "nanos" => self.nanos = value,
            _ => {}
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        match field.name() {
            "schedule" => self.schedule = format!("{value:?}"),
            "message" => self.message = format!("{value:?}"),
            _ => {}
        }
    }
}
