//! A task graph's typed side: its closures, and building it.

mod error;
mod plan;
mod rank_set;
mod shape;

use std::cell::UnsafeCell;
use std::convert::Infallible;
use std::fmt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub use self::error::GraphError;
use self::plan::{Plan, Stop};
use self::shape::Vertex;
use crate::scheduler::{Registry, with_registry};
use crate::thread_pool::ThreadPool;

type Sendable<'a, E> = dyn FnMut() -> Result<(), E> + Send + 'a;

/// Closures, called *nodes*, and which of them must end before which others begin. It is built once
/// and run many times, and a run after the first allocates nothing.
///
/// Nodes may borrow, and may make parallel calls of their own. A node sees all that its predecessors
/// wrote. A thread that ends one goes on with one of its successors. Among the other nodes that are
/// ready, the one that has the longest chain ahead of it goes first.
///
/// `E` is the nodes' error, and `C` is for [`LocalGraph`].
///
/// ```
/// use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
///
/// let [x, y] = [0, 0].map(AtomicU32::new);
/// let mut sums = Vec::new();
/// let mut graph = tussah::flow::Graph::new();
/// let left = graph.add("left", || _ = x.fetch_add(1, Relaxed));
/// let right = graph.add("right", || _ = y.fetch_add(10, Relaxed));
/// let sum = graph.add("sum", || sums.push(x.load(Relaxed) + y.load(Relaxed)));
/// graph.add_edge(left, sum).add_edge(right, sum);
/// for _frame in 0..3 {
///     graph.run().unwrap();
/// }
/// drop(graph);
/// assert_eq!(sums, [11, 22, 33]);
/// ```
pub struct Graph<'a, E = Infallible, C: ?Sized = Sendable<'a, E>> {
    id: usize,
    vertices: Vec<Vertex>,
    bodies: Vec<Body<'a, E>>,
    tied: Vec<Box<C>>,
    /// It is made when it is first needed, and dropped at any change.
    plan: Option<Plan>,
}

enum Body<'a, E> {
    Shared(UnsafeCell<Box<Sendable<'a, E>>>),
    /// An index into `tied`.
    Tied(usize),
}

// SAFETY: only a run uses the cell. It has the graph to itself, and gives each node to one thread.
unsafe impl<E> Sync for Body<'_, E> {}

/// A [`Graph`] that may have nodes which are tied to the calling thread. It is not `Send`.
///
/// ```
/// let window = std::rc::Rc::new("not Send");
/// let mut graph: tussah::flow::LocalGraph<'_> = tussah::flow::Graph::new().local();
/// graph.add_on_caller("draw", || println!("{window}"));
/// graph.run().unwrap();
/// ```
pub type LocalGraph<'a, E = Infallible> = Graph<'a, E, dyn FnMut() -> Result<(), E> + 'a>;

/// Names a node of the [`Graph`] that made it.
///
/// ```
/// let mut graph = tussah::flow::Graph::new();
/// let nodes: [tussah::flow::Node; 2] = ["a", "b"].map(|name| graph.add(name, || ()));
/// assert_ne!(nodes[0], nodes[1]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    graph: usize,
    index: usize,
}

impl Graph<'_> {
    /// Makes an empty graph whose nodes cannot fail.
    ///
    /// ```
    /// assert_eq!(tussah::flow::Graph::new().run(), Ok(()));
    /// ```
    pub fn new() -> Self {
        Self::fallible()
    }
}

impl<'a, E> Graph<'a, E> {
    /// Makes an empty graph whose nodes may fail with an `E`.
    ///
    /// ```
    /// assert!(tussah::flow::Graph::<std::io::Error>::fallible().run().is_ok());
    /// ```
    pub fn fallible() -> Self {
        static GRAPHS: AtomicUsize = AtomicUsize::new(0);
        // Relaxed: the numbers only have to differ.
        let id = GRAPHS.fetch_add(1, Relaxed);
        Self { id, vertices: Vec::new(), bodies: Vec::new(), tied: Vec::new(), plan: None }
    }

    /// Lets the graph have nodes that are [tied to the calling thread](Graph::add_on_caller).
    ///
    /// ```
    /// tussah::flow::Graph::new().local().add_on_caller("input", || ());
    /// ```
    pub fn local(self) -> LocalGraph<'a, E> {
        let Self { id, vertices, bodies, plan, .. } = self;
        Graph { id, vertices, bodies, tied: Vec::new(), plan }
    }
}

impl<E> Default for Graph<'_, E> {
    fn default() -> Self {
        Self::fallible()
    }
}

impl<'a, E: Send> LocalGraph<'a, E> {
    /// As [`add`](Self::add), for a node that only the thread which calls `run` runs. So it need
    /// not be `Send`. That thread runs such nodes before any other that is ready.
    ///
    /// ```
    /// let caller = std::thread::current().id();
    /// let mut graph = tussah::flow::Graph::new().local();
    /// graph.add_on_caller("draw", || assert_eq!(std::thread::current().id(), caller));
    /// graph.run().unwrap();
    /// ```
    pub fn add_on_caller(&mut self, name: impl Into<String>, mut body: impl FnMut() + 'a) -> Node {
        self.try_add_on_caller(name, move || {
            body();
            Ok(())
        })
    }

    /// As [`add_on_caller`](Self::add_on_caller), for a node that may fail.
    ///
    /// ```
    /// let mut graph = tussah::flow::Graph::fallible().local();
    /// graph.try_add_on_caller("draw", || Err("the window is closed"));
    /// assert!(graph.run().is_err());
    /// ```
    pub fn try_add_on_caller(
        &mut self,
        name: impl Into<String>,
        body: impl FnMut() -> Result<(), E> + 'a,
    ) -> Node {
        self.tied.push(Box::new(body));
        self.push(name.into(), Body::Tied(self.tied.len() - 1))
    }
}

impl<'a, E: Send, C: FnMut() -> Result<(), E> + ?Sized> Graph<'a, E, C> {
    /// Adds a node. Its name is for errors and pictures, and need not be unique.
    ///
    /// ```
    /// let mut graph = tussah::flow::Graph::new();
    /// graph.add("greet", || println!("hello"));
    /// ```
    pub fn add(&mut self, name: impl Into<String>, mut body: impl FnMut() + Send + 'a) -> Node {
        self.try_add(name, move || {
            body();
            Ok(())
        })
    }

    /// As [`add`](Self::add), for a node that may fail.
    ///
    /// ```
    /// let mut graph = tussah::flow::Graph::<std::io::Error>::fallible();
    /// graph.try_add("load", || std::fs::read("no such file").map(drop));
    /// assert!(graph.run().is_err());
    /// ```
    pub fn try_add(
        &mut self,
        name: impl Into<String>,
        body: impl FnMut() -> Result<(), E> + Send + 'a,
    ) -> Node {
        self.push(name.into(), Body::Shared(UnsafeCell::new(Box::new(body))))
    }

    /// Has `after` begin only when `before` has ended.
    ///
    /// # Panics
    ///
    /// If either is another graph's node.
    ///
    /// ```
    /// let mut graph = tussah::flow::Graph::new();
    /// let [a, b, c] = ["a", "b", "c"].map(|name| graph.add(name, move || println!("{name}")));
    /// graph.add_edge(a, b).add_edge(b, c);
    /// ```
    #[track_caller]
    pub fn add_edge(&mut self, before: Node, after: Node) -> &mut Self {
        self.vertex(after);
        self.vertex(before).successors.push(after.index);
        self
    }

    /// Says how long a node takes, in any unit, for finding the longest chain. The default is 1.
    ///
    /// # Panics
    ///
    /// If it is another graph's node.
    ///
    /// ```
    /// let mut graph = tussah::flow::Graph::new();
    /// let physics = graph.add("physics", || ());
    /// graph.set_cost(physics, 20);
    /// ```
    #[track_caller]
    pub fn set_cost(&mut self, node: Node, cost: u32) -> &mut Self {
        self.vertex(node).cost = cost;
        self
    }

    /// Does now what the first run would have to, and runs nothing.
    ///
    /// # Errors
    ///
    /// If the graph has a cycle.
    ///
    /// ```
    /// let mut graph = tussah::flow::Graph::new();
    /// let [hen, egg] = ["hen", "egg"].map(|name| graph.add(name, || ()));
    /// let error = graph.add_edge(hen, egg).add_edge(egg, hen).check().unwrap_err();
    /// assert_eq!(error.to_string(), r#"the graph has a cycle: "hen" -> "egg" -> "hen""#);
    /// ```
    pub fn check(&mut self) -> Result<(), GraphError<E>> {
        if self.plan.is_none() {
            let name = |vertex: usize| self.vertices[vertex].name.clone();
            let named = |cycle: Vec<_>| GraphError::Cycle(cycle.into_iter().map(name).collect());
            self.plan = Some(Plan::new(&self.vertices).map_err(named)?);
        }
        Ok(())
    }

    /// Runs each node once, in the current pool.
    ///
    /// # Errors
    ///
    /// If the graph has a cycle, a node fails, or a [token](crate::CancelToken) that is over the
    /// call is cancelled. No further node then begins, and this waits for those that have. The next
    /// run starts afresh.
    ///
    /// # Panics
    ///
    /// A node's panic stops the run in the same way, and is resumed here.
    ///
    /// ```
    /// use tussah::flow::{Graph, GraphError};
    ///
    /// let (mut graph, token) = (Graph::new(), tussah::CancelToken::new());
    /// let first = graph.add("first", || println!("only this runs"));
    /// graph.run().unwrap();
    /// token.cancel();
    /// assert_eq!(token.run(|| graph.run()), Err(GraphError::Cancelled));
    /// ```
    pub fn run(&mut self) -> Result<(), GraphError<E>> {
        with_registry(|pool| self.run_on(pool))
    }

    /// As [`run`](Self::run), in `pool`. A [`LocalGraph`] needs this, since
    /// [`install`](ThreadPool::install) takes only what is `Send`. If the caller may not work in
    /// `pool`, tied nodes run outside it, as the body of an [`in_place_scope`](crate::in_place_scope)
    /// does, and so do the calls that they make.
    ///
    /// # Errors
    ///
    /// As for `run`.
    ///
    /// ```
    /// let pool = tussah::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    /// let mut graph = tussah::flow::Graph::new().local();
    /// graph.add("count", || assert_eq!(tussah::current_num_threads(), 3));
    /// graph.run_in(&pool).unwrap();
    /// ```
    pub fn run_in(&mut self, pool: &ThreadPool) -> Result<(), GraphError<E>> {
        self.run_on(pool.registry())
    }

    /// The graph in Graphviz's language, for `dot -Tsvg`. Tied nodes are boxes.
    ///
    /// ```
    /// let mut graph = tussah::flow::Graph::new();
    /// let [a, b] = ["a", "b"].map(|name| graph.add(name, || ()));
    /// assert!(graph.add_edge(a, b).to_dot().contains("n0 -> n1;"));
    /// ```
    pub fn to_dot(&self) -> String {
        shape::dot(&self.vertices)
    }

    fn run_on(&mut self, pool: &Registry) -> Result<(), GraphError<E>> {
        self.check()?;
        let Self { vertices, bodies, tied, plan, .. } = self;
        let shared = |vertex: usize| match &bodies[vertex] {
            // SAFETY: the plan calls this at most once for each vertex, and `self` is borrowed.
            Body::Shared(body) => (unsafe { &mut *body.get() })(),
            Body::Tied(_) => unreachable!("only the caller gets a tied node"),
        };
        let tied = |vertex: usize| match bodies[vertex] {
            Body::Tied(index) => tied[index](),
            Body::Shared(_) => unreachable!("the caller's queue has only tied nodes"),
        };
        let plan = plan.as_mut().expect("`check` has made it");
        plan.run(pool, shared, tied).map_err(|stop| match stop {
            Stop::Failed { vertex, error } => {
                GraphError::Failed { node: vertices[vertex].name.clone(), error }
            }
            Stop::Cancelled => GraphError::Cancelled,
        })
    }

    fn push(&mut self, name: String, body: Body<'a, E>) -> Node {
        let is_tied = matches!(body, Body::Tied(_));
        self.plan = None;
        self.vertices.push(Vertex { name, cost: 1, is_tied, successors: Vec::new() });
        self.bodies.push(body);
        Node { graph: self.id, index: self.vertices.len() - 1 }
    }

    /// The vertex of `node`, to be changed.
    #[track_caller]
    fn vertex(&mut self, node: Node) -> &mut Vertex {
        assert!(node.graph == self.id, "the node belongs to another graph");
        self.plan = None;
        &mut self.vertices[node.index]
    }
}

impl<E, C: ?Sized> fmt::Debug for Graph<'_, E, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("nodes", &self.vertices.len()).finish_non_exhaustive()
    }
}
