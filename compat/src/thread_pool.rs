//! The pool as its users hold it.

use std::error::Error;

use tussah::unstable::{Order, Pool};
use tussah::{BroadcastContext, Yield};

use crate::scope::{Scope, ScopeFifo};
use crate::spawn::{spawn_in, unobserved};

/// A set of threads, made by [`ThreadPoolBuilder`](crate::ThreadPoolBuilder). Dropping it waits for
/// nothing: the threads exit once the spawned jobs have run.
///
/// ```
/// let pool = rayon_core::ThreadPoolBuilder::new().build().unwrap();
/// assert_eq!(pool.join(|| 1, || 2), (1, 2));
/// ```
#[derive(Debug)]
pub struct ThreadPool(pub(crate) tussah::ThreadPool);

impl ThreadPool {
    #[inline]
    fn view(&self) -> Pool<'_> {
        Pool::of(&self.0)
    }

    /// See [`ThreadPoolBuilder::build`](crate::ThreadPoolBuilder::build).
    ///
    /// ```
    /// let pool = rayon_core::ThreadPool::new(rayon_core::Configuration::new()).unwrap();
    /// ```
    #[deprecated(note = "use `ThreadPoolBuilder::build`")]
    #[expect(deprecated)]
    pub fn new(configuration: crate::Configuration) -> Result<Self, Box<dyn Error>> {
        configuration.build()
    }

    /// Calls `op` on one of the pool's threads, so that the parallel calls within it use this pool.
    /// A thread of another pool goes on serving that one meanwhile.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.install(rayon_core::current_num_threads), 2);
    /// ```
    pub fn install<OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce() -> R + Send,
        R: Send,
    {
        self.view().enter(|_| op())
    }

    /// [`join`](crate::join()) in this pool.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.join(|| 1, || 2), (1, 2));
    /// ```
    pub fn join<A, B, RA, RB>(&self, oper_a: A, oper_b: B) -> (RA, RB)
    where
        A: FnOnce() -> RA + Send,
        B: FnOnce() -> RB + Send,
        RA: Send,
        RB: Send,
    {
        self.install(|| crate::join(oper_a, oper_b))
    }

    /// [`scope`](crate::scope()) in this pool.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.scope(|_| 7), 7);
    /// ```
    pub fn scope<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&Scope<'scope>) -> R + Send,
        R: Send,
    {
        self.install(|| Scope::open(self.view(), op))
    }

    /// [`in_place_scope`](crate::in_place_scope()) in this pool.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.in_place_scope(|_| 7), 7);
    /// ```
    pub fn in_place_scope<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&Scope<'scope>) -> R,
    {
        Scope::open(self.view(), op)
    }

    /// [`scope_fifo`](crate::scope_fifo()) in this pool.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.scope_fifo(|_| 7), 7);
    /// ```
    pub fn scope_fifo<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&ScopeFifo<'scope>) -> R + Send,
        R: Send,
    {
        self.install(|| ScopeFifo::open(self.view(), op))
    }

    /// [`in_place_scope_fifo`](crate::in_place_scope_fifo()) in this pool.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.in_place_scope_fifo(|_| 7), 7);
    /// ```
    pub fn in_place_scope_fifo<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&ScopeFifo<'scope>) -> R,
    {
        ScopeFifo::open(self.view(), op)
    }

    /// [`spawn`](crate::spawn()) in this pool.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// pool.spawn(|| println!("done"));
    /// ```
    pub fn spawn<OP>(&self, op: OP)
    where
        OP: FnOnce() + Send + 'static,
    {
        spawn_in(self.view(), Order::Lifo, op);
    }

    /// [`spawn_fifo`](crate::spawn_fifo()) in this pool.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// pool.spawn_fifo(|| println!("done"));
    /// ```
    pub fn spawn_fifo<OP>(&self, op: OP)
    where
        OP: FnOnce() + Send + 'static,
    {
        spawn_in(self.view(), Order::Fifo, op);
    }

    /// [`broadcast`](crate::broadcast()) in this pool.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.broadcast(|context| context.index()), [0, 1]);
    /// ```
    pub fn broadcast<OP, R>(&self, op: OP) -> Vec<R>
    where
        OP: Fn(BroadcastContext<'_>) -> R + Sync,
        R: Send,
    {
        self.view().broadcast(op)
    }

    /// [`spawn_broadcast`](crate::spawn_broadcast()) in this pool.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// pool.spawn_broadcast(|context| println!("{}", context.index()));
    /// ```
    pub fn spawn_broadcast<OP>(&self, op: OP)
    where
        OP: Fn(BroadcastContext<'_>) + Send + Sync + 'static,
    {
        self.view().spawn_broadcast(move |context| unobserved(|| op(context)));
    }

    /// The number of threads.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.current_num_threads(), 2);
    /// ```
    pub fn current_num_threads(&self) -> usize {
        self.view().num_indices()
    }

    /// [`current_thread_index`](crate::current_thread_index), or `None` on a thread that is not
    /// this pool's.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.current_thread_index(), None);
    /// ```
    pub fn current_thread_index(&self) -> Option<usize> {
        self.view().index()
    }

    /// [`current_thread_has_pending_tasks`](crate::current_thread_has_pending_tasks), or `None` on
    /// a thread that is not this pool's.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.current_thread_has_pending_tasks(), None);
    /// ```
    pub fn current_thread_has_pending_tasks(&self) -> Option<bool> {
        self.view().has_pending()
    }

    /// [`yield_now`](crate::yield_now), or `None` on a thread that is not this pool's.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.yield_now(), None);
    /// ```
    pub fn yield_now(&self) -> Option<Yield> {
        self.0.yield_now()
    }

    /// [`yield_local`](crate::yield_local), or `None` on a thread that is not this pool's.
    ///
    /// ```
    /// # let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.yield_local(), None);
    /// ```
    pub fn yield_local(&self) -> Option<Yield> {
        self.0.yield_local()
    }
}
