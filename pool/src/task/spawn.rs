//! Tasks that nobody waits for.

use crate::ambient::trace::{self, Subscriber, Traced};
use crate::ambient::{Ambient, AmbientRef, CancelToken, Priority, Tokens};
use crate::scheduler::open::Order;
use crate::scheduler::{Chore, Registry, catch, discard, with_ambient, with_registry};

/// Queues `func` in the current pool and returns at once.
///
/// The task is detached: no call waits for it, and no waiting thread runs it. A worker runs the
/// newest of its own spawns first, so recursion goes depth first. Other tasks start oldest first.
///
/// If the task panics, the payload goes to the pool's
/// [`panic_handler`](crate::ThreadPoolBuilder::panic_handler). It keeps the priority and the span
/// of this call, but no [`CancelToken`](crate::CancelToken).
///
/// If the system grants the pool no thread at all, as on wasm32, `func` runs before this returns.
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// tussah::spawn(move || sender.send(6 * 7).unwrap());
/// assert_eq!(receiver.recv(), Ok(42));
/// ```
pub fn spawn<F>(func: F)
where
    F: FnOnce() + Send + 'static,
{
    with_registry(|registry| spawn_in(registry, Order::Lifo, Box::new(|_| func())));
}

/// As [`spawn`], but the task goes behind all that are queued, even if a worker spawns it.
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// tussah::spawn_fifo(move || sender.send(()).unwrap());
/// receiver.recv().unwrap();
/// ```
pub fn spawn_fifo<F>(func: F)
where
    F: FnOnce() + Send + 'static,
{
    with_registry(|registry| spawn_in(registry, Order::Fifo, Box::new(|_| func())));
}

pub(crate) fn spawn_in(registry: &Registry, order: Order, chore: Chore) {
    let legacy = Legacy::of_this_thread();
    let priority = legacy.priority;
    let is_plain = priority == Priority::Normal && legacy.traced.is_none();
    if is_plain {
        registry.spawn(chore, priority, order);
    } else {
        let heir = Heir { chore: Some(chore), legacy };
        registry.spawn(Box::new(move |_| heir.run()), priority, order);
    }
}

/// A task with its legacy.
struct Heir {
    /// `None` once it has begun.
    chore: Option<Chore>,
    legacy: Legacy,
}

impl Heir {
    fn run(mut self) {
        if let Some(chore) = self.chore.take() {
            self.legacy.run(None, || chore(&|| ()));
        }
    }
}

impl Drop for Heir {
    fn drop(&mut self) {
        if let Some(unrun) = self.chore.take() {
            self.legacy.subscriber().around(|| drop(unrun));
        }
    }
}

/// What a detached task keeps of its spawner's ambient.
pub(super) struct Legacy {
    pub(super) priority: Priority,
    traced: Option<Traced>,
}

impl Legacy {
    pub(super) fn of_this_thread() -> Self {
        let traced = if trace::is_on() { Traced::current_unless(None) } else { None };
        Self { priority: AmbientRef::current().priority(), traced }
    }

    pub(super) fn subscriber(&self) -> Subscriber {
        self.traced.as_ref().map(Traced::subscriber).unwrap_or_default()
    }

    /// Calls `task` with this, and with no token but `token`.
    pub(super) fn run<R>(&self, token: Option<&CancelToken>, task: impl FnOnce() -> R) -> R {
        let (traced, none) = (self.traced.as_ref(), Tokens::default());
        let tokens = token.map_or(none, |token| none.and(token));
        // As for any other task, a subscriber's panic does not keep it from running.
        let _inside = traced.and_then(|traced| catch(|| traced.enter()).map_err(discard).ok());
        with_ambient(Ambient { priority: self.priority, tokens, traced }, task)
    }
}
