//! A loop in a process that has a subscriber: it runs in the caller's span, and reports what it
//! did.

use std::collections::HashSet;
use std::iter;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};

use tracing::Level;
use tussah_sync::Lock;

use super::body::{Body, Way};
use super::chunks::Chunks;
use super::{Options, engine};
use crate::context::trace;
use crate::os::clock;
use crate::scheduler::CallersSpan;

/// Runs a loop whose runs are as long as they can be.
#[inline(always)]
pub(super) fn run(len: usize, options: &Options, body: &dyn Body) {
    if trace::is_on() {
        run_traced(len, options, body)
    } else {
        _ = engine::run(len, options, body)
    }
}

/// Whether a subscriber wants the events of a loop.
#[inline(never)]
pub(super) fn is_reported() -> bool {
    reports_chunks() || tracing::event_enabled!(target: "tussah::loop", Level::DEBUG)
}

fn reports_chunks() -> bool {
    tracing::event_enabled!(target: "tussah::chunk", Level::TRACE)
}

#[cold]
#[inline(never)]
fn run_traced(len: usize, options: &Options, body: &dyn Body) {
    let mut span = CallersSpan::default();
    // SAFETY: it is a local of this call.
    unsafe { span.borrow() };
    if is_reported() {
        run_reported(len, options, body);
    } else {
        engine::run(len, options, body);
    }
}

#[inline(never)]
fn run_reported(len: usize, options: &Options, body: &dyn Body) {
    let reports_chunks = reports_chunks();
    let counted =
        Counted { body, reports_chunks, chunks: AtomicUsize::new(0), threads: Lock::default() };
    let started = clock::exact();
    let way = engine::run(len, options, if len > 0 { &counted } else { body });
    tracing::debug!(
        target: "tussah::loop",
        len,
        schedule = %options.once_shared().schedule.unwrap_or_default(),
        inline = matches!(way, Way::Inline),
        chunks = counted.chunks.into_inner(),
        threads = counted.threads.into_inner().len(),
        nanos = clock::exact() - started,
        location = options.location.map(tracing::field::display),
        "loop",
    );
}

struct Counted<'a> {
    body: &'a dyn Body,
    reports_chunks: bool,
    /// `Relaxed`: the loop's end carries it to the caller.
    chunks: AtomicUsize,
    threads: Lock<HashSet<ThreadId>>,
}

impl Body for Counted<'_> {
    fn run(&self, chunks: &mut Chunks<'_>) {
        let (mut count, mut running) = (0, None);
        let report = |running: Option<(Range<usize>, u64)>| {
            if let Some((chunk, started)) = running {
                let nanos = clock::exact() - started;
                tracing::trace!(target: "tussah::chunk", start = chunk.start, end = chunk.end, nanos, "chunk");
            }
        };
        let next_chunk = || {
            report(running.take());
            let chunk = chunks.next_of_any_run()?;
            count += 1;
            running = self.reports_chunks.then(|| (chunk.clone(), clock::exact()));
            Some(chunk)
        };
        self.body.run(&mut Chunks::from(&mut iter::from_fn(next_chunk)));
        report(running);
        self.chunks.fetch_add(count, Relaxed);
        if count > 0 {
            // A worker may leave the loop and come back.
            self.threads.lock().insert(thread::current().id());
        }
    }

    fn code(&self) -> usize {
        self.body.code()
    }
}
