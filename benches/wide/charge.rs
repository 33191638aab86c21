//! Emulating a CPU for each thread: work is charged to its thread, which sleeps the charges off.
//!
//! A thread sleeps once for each millisecond that it owes. The time that it really ran counts toward
//! that, and so does a sleep that was too long. What it owes when it runs out of work is carried to
//! its next work, so a phase can be up to a millisecond off.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

const BATCH: Duration = Duration::from_millis(1);

/// The nanoseconds of one charge.
static PRICE: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static CHARGES: Cell<u64> = const { Cell::new(0) };
    /// The nanoseconds that it owes, and since when.
    static DEBT: Cell<Option<(u64, Instant)>> = const { Cell::new(None) };
    static OVERSLEPT: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

pub fn set_price(price: Duration) {
    PRICE.store(price.as_nanos() as u64, Relaxed);
}

/// Returns the result of `body`, and the charges that it made on this thread.
pub fn count<R>(body: impl FnOnce() -> R) -> (R, u64) {
    CHARGES.set(0);
    (body(), CHARGES.get())
}

/// Charges for one comparison or item, and returns `value`.
#[inline]
pub fn charge<T>(value: T) -> T {
    CHARGES.set(CHARGES.get() + 1);
    if let price @ 1.. = PRICE.load(Relaxed) {
        pay(price);
    }
    value
}

fn pay(price: u64) {
    let (owed, since) = DEBT.get().unwrap_or_else(|| (0, Instant::now() - OVERSLEPT.take()));
    let owed = owed + price;
    if Duration::from_nanos(owed) < BATCH {
        return DEBT.set(Some((owed, since)));
    }
    let (due, now) = (since + Duration::from_nanos(owed), Instant::now());
    if due > now {
        thread::sleep(due - now);
        OVERSLEPT.set(due.elapsed());
    }
    DEBT.set(None);
}
