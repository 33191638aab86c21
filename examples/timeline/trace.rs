//! A record in Chrome's trace-event format, which Perfetto opens.

use std::ops::Range;

use serde_json::{Value, json};

use crate::record::{Chunk, Record};

/// Each thread has a track, with a slice for each of its chunks. Loops are slices of their
/// caller's.
pub fn json(record: &Record) -> Value {
    let mut events = Vec::new();
    for thread in 0..record.threads.len() {
        let args = json!({ "name": record.name_of(thread) });
        events.push(event("M", "thread_name", thread, json!({ "args": args })));
    }
    for run in &record.loops {
        let args = json!({ "chunks": run.chunks.len() });
        events.push(slice("loop", &run.schedule, run.caller, &run.time, args));
        for Chunk { thread, items, time } in &run.chunks {
            let args = json!({ "schedule": run.schedule, "start": items.start, "end": items.end });
            events.push(slice("chunk", &format!("{items:?}"), *thread, time, args));
        }
    }
    for mark in &record.marks {
        let rest = json!({ "cat": "worker", "ts": micros(mark.time), "s": "t" });
        events.push(event("i", &mark.what, mark.thread, rest));
    }
    json!({ "traceEvents": events })
}

fn slice(category: &str, name: &str, thread: usize, time: &Range<u64>, args: Value) -> Value {
    let (start, duration) = (micros(time.start), micros(time.end - time.start));
    event("X", name, thread, json!({ "cat": category, "ts": start, "dur": duration, "args": args }))
}

/// Adds the fields that every event has to the `rest`.
fn event(phase: &str, name: &str, thread: usize, mut rest: Value) -> Value {
    rest["ph"] = phase.into();
    rest["name"] = name.into();
    rest["pid"] = 1.into();
    // Thread 0 would be taken for the kernel's idle task.
    rest["tid"] = (thread + 1).into();
    rest
}

fn micros(nanos: u64) -> f64 {
    nanos as f64 / 1e3
}
