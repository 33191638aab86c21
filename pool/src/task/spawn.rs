//! Tasks that nobody waits for.

use crate::context::trace::{self, Subscriber, Traced};
use crate::context::{ContextRef, Priority, TaskContext, Token, Tokens};
use crate::scheduler::Order;
use crate::scheduler::{self, Registry, TaskBody, catch, discard, with_context, with_registry};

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

/// As [`spawn`], but a worker too starts the tasks that it spawns oldest first.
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

pub(crate) fn spawn_in(registry: &Registry, order: Order, body: TaskBody) {
    let order = registry.config.order(order);
    let inherited = Inherited::of_this_thread();
    let priority = inherited.priority;
    if inherited.is_nothing() {
        scheduler::spawn(registry, body, priority, order);
    } else {
        let task = WithInherited { body: Some(body), inherited };
        scheduler::spawn(registry, Box::new(move |_| task.run()), priority, order);
    }
}

/// A task, and what it has inherited.
struct WithInherited {
    /// `None` once it has begun.
    body: Option<TaskBody>,
    inherited: Inherited,
}

impl WithInherited {
    fn run(mut self) {
        if let Some(body) = self.body.take() {
            self.inherited.run(None, || body(&|| ()));
        }
    }
}

impl Drop for WithInherited {
    fn drop(&mut self) {
        if let Some(unrun) = self.body.take() {
            self.inherited.subscriber().around(|| drop(unrun));
        }
    }
}

/// What a detached task keeps of its spawner's context.
#[derive(Default)]
pub(super) struct Inherited {
    pub(super) priority: Priority,
    traced: Option<Traced>,
}

impl Inherited {
    pub(super) fn of_this_thread() -> Self {
        let traced = if trace::is_on() { Traced::current_unless(None) } else { None };
        Self { priority: ContextRef::current().priority(), traced }
    }

    pub(super) fn is_nothing(&self) -> bool {
        self.priority == Priority::Normal && self.traced.is_none()
    }

    pub(super) fn subscriber(&self) -> Subscriber {
        self.traced.as_ref().map(Traced::subscriber).unwrap_or_default()
    }

    /// Calls `task` in this context, and with no token but `token`.
    pub(super) fn run<R>(&self, token: Option<Token<'_>>, task: impl FnOnce() -> R) -> R {
        let traced = self.traced.as_ref();
        let none = Tokens::default();
        let tokens = token.map_or(none, |token| none.and(token));
        // As for any other task, a subscriber's panic does not keep it from running.
        let _inside = traced.and_then(|traced| catch(|| traced.enter()).map_err(discard).ok());
        with_context(TaskContext { priority: self.priority, tokens, traced }, task)
    }
}
