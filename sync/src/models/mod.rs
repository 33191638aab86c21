//! Loom models of the shipped primitives. A lost wake-up shows as a deadlock, and a missing acquire
//! or release as a race on a cell. The EventCount's are beside it, since they look inside.

mod barrier;
mod lock;
mod semaphore;
mod token;

use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::thread;

/// Explores `bodies`, each on a thread of its own, on a `world`, and then calls `check`.
fn model<W: 'static>(preemptions: usize, world: fn() -> W, bodies: &[fn(&W)], check: fn(W)) {
    let mut builder = loom::model::Builder::new();
    // `LOOM_MAX_PREEMPTIONS` overrides the bound.
    builder.preemption_bound.get_or_insert(preemptions);
    let bodies = bodies.to_vec();
    builder.check(move || {
        let world = Arc::new(world());
        let spawn = |&body: &fn(&W)| {
            let world = Arc::clone(&world);
            thread::spawn(move || body(&world))
        };
        let others: Vec<_> = bodies[1..].iter().map(spawn).collect();
        bodies[0](&world);
        others.into_iter().for_each(|other| other.join().unwrap());
        check(Arc::into_inner(world).unwrap());
    });
}

/// Plain memory. Loom reports any access that races with a write.
#[derive(Default)]
struct Data(UnsafeCell<usize>);

impl Data {
    fn read(&self) -> usize {
        // SAFETY: loom panics before an access that would race.
        self.0.with(|value| unsafe { *value })
    }

    fn bump(&self) {
        // SAFETY: as for `read`.
        self.0.with_mut(|value| unsafe { *value += 1 });
    }
}
