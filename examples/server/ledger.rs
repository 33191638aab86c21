//! Counts what the requests' work does, for `/stats` and for the demo to wait on.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, ThreadId};

use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct Counts {
    /// For each request whose loop is under way, the threads that have run a chunk of it.
    pub running: HashMap<u64, HashSet<ThreadId>>,
    pub finished: u64,
    /// Requests whose loop was stopped. One that is dropped in the queue has no loop.
    pub cancelled: u64,
    /// Chunks that ended after their request's handler had been dropped.
    pub late_chunks: usize,
}

/// Clones are the same ledger.
#[derive(Clone, Default)]
pub struct Ledger {
    counts: watch::Sender<Counts>,
    opened: Arc<AtomicU64>,
    tested: Arc<AtomicU64>,
}

impl Ledger {
    /// Makes a request's two sides: one for its work, and one for its handler to hold.
    pub fn open(&self) -> (Entry, Handler) {
        let (id, is_dropped) = (self.opened.fetch_add(1, Relaxed), Arc::default());
        (
            Entry { ledger: self.clone(), id, is_dropped: Arc::clone(&is_dropped) },
            Handler(is_dropped),
        )
    }

    /// The numbers that have been tested, over all requests.
    pub fn tested(&self) -> u64 {
        self.tested.load(Relaxed)
    }

    pub fn counts(&self) -> Counts {
        self.counts.borrow().clone()
    }

    /// Waits until `holds` is true of the counts, and returns them.
    pub async fn until(&self, holds: impl FnMut(&Counts) -> bool) -> Counts {
        self.counts.subscribe().wait_for(holds).await.expect("this is a sender").clone()
    }
}

impl fmt::Display for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts { running, finished, cancelled, .. } = self.counts();
        let (running, tested) = (running.len(), self.tested());
        write!(f, "running {running}, finished {finished}, cancelled {cancelled}, tested {tested}")
    }
}

/// One request, as its work sees it.
pub struct Entry {
    ledger: Ledger,
    id: u64,
    is_dropped: Arc<AtomicBool>,
}

impl Entry {
    /// Threads call this every few microseconds, so it takes a lock only when it has news.
    pub fn chunk_done(&self, numbers: usize) {
        thread_local!(static LAST_REQUEST: Cell<Option<u64>> = const { Cell::new(None) });
        let Ledger { counts, tested, .. } = &self.ledger;
        tested.fetch_add(numbers as u64, Relaxed);
        if LAST_REQUEST.replace(Some(self.id)) != Some(self.id) {
            let thread = thread::current().id();
            counts.send_if_modified(|counts| {
                counts.running.entry(self.id).or_default().insert(thread)
            });
        }
        // Acquire: pairs with the Release in `Handler::drop`, so this thread now sees the
        // cancellation.
        if self.is_dropped.load(Acquire) {
            counts.send_modify(|counts| counts.late_chunks += 1);
        }
    }

    /// Says that the loop has returned.
    pub fn close(&self, is_finished: bool) {
        self.ledger.counts.send_modify(|counts| {
            counts.running.remove(&self.id);
            *if is_finished { &mut counts.finished } else { &mut counts.cancelled } += 1;
        });
    }
}

/// Notes that a handler has been dropped. Declare it before the task's handle, to drop it after
/// that.
pub struct Handler(Arc<AtomicBool>);

impl Drop for Handler {
    fn drop(&mut self) {
        // Release: pairs with the Acquire in `Entry::chunk_done`.
        self.0.store(true, Release);
    }
}
