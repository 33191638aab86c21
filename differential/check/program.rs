//! What a program is. Each has one right result, however it is scheduled.
//!
//! Only [`Waits`] blocks on other work, a program has at most one, and it has a caller to itself.
//! Such a program has no broadcast or yield. So neither the generator nor the shrinker can write one that
//! needs a waiter to run unrelated work, which promise 11 leaves out.

use crate::term::terms;

terms! {
    /// A whole process.
    pub struct Program {
        /// The size of the global pool, and of [`Pool::First`].
        threads: usize = 1,
        /// The option that those two are built with.
        option: BuilderOption,
        /// The size of [`Pool::Second`].
        second_threads: usize = 1,
        /// The option that it is built with.
        second_option: BuilderOption,
        /// Each runs on a thread of its own, outside any pool.
        callers: Vec<Node>,
        /// What one more such thread runs.
        waits: Waits,
        /// How that thread gets into a pool.
        entry: Entry,
    }

    /// A method of `ThreadPoolBuilder`.
    #[derive(Copy)]
    pub enum BuilderOption {
        #[default]
        Plain,
        ThreadName,
        ExitHandler,
        StackSize,
        StartHandler,
        SpawnHandler,
    }

    /// A `ThreadPool`, which is built when it is first used.
    #[derive(Copy)]
    pub enum Pool {
        #[default]
        First,
        Second,
    }

    /// Work that never blocks on other work.
    pub enum Node {
        #[default]
        Nothing,
        Sleep { micros: usize },
        /// One part after another.
        Steps { parts: Vec<Node> },
        Repeat { times: usize = 1, body: Box<Node> },
        Join { left: Box<Node>, right: Box<Node> },
        /// Forks `task` that many times, and then runs `body`.
        Tasks { fork: Fork, count: usize = 1, task: Box<Node>, body: Box<Node> },
        Install { pool: Pool, body: Box<Node> },
        /// Builds a pool, installs `body` in it, and drops it.
        OwnPool { threads: usize = 1, option: BuilderOption, body: Box<Node> },
        /// Every worker sleeps.
        Broadcast { micros: usize },
        /// One `yield_now`, whatever it finds.
        Yield,
        /// A parallel iterator over `len` items. The same call site first makes the `earlier`
        /// calls. Each heavy item also runs `inner`, unless the loop can stop early.
        Loop {
            chain: Chain,
            len: usize,
            cost: Cost,
            end: End,
            inner: Box<Node>,
            earlier: Vec<Calls>,
        },
        /// Each level has `width` children, of which the `branches` after the first `skip` go
        /// deeper. The others, and the deepest, sleep.
        Recurse {
            through: Through,
            depth: usize,
            width: usize = 1,
            branches: usize = 1,
            skip: usize,
            micros: usize,
        },
        /// Sorts `input` after that many random swaps. Where the method takes a closure, each
        /// thread sleeps once in `sleep_every` comparisons, unless that is zero.
        Sort { method: SortMethod, len: usize, input: Input, swaps: usize, sleep_every: usize },
    }

    /// A way to start tasks. The program's end waits for those that are detached.
    #[derive(Copy)]
    pub enum Fork {
        #[default]
        Scope,
        ScopeFifo,
        InPlaceScope,
        InPlaceScopeFifo,
        Spawn,
        SpawnFifo,
        /// A tree of joins, with the body on the left of its root.
        Joins,
    }

    /// How a level of recursion starts its children.
    #[derive(Copy)]
    pub enum Through {
        #[default]
        ParIter,
        ParBridge,
        FlatMap,
        Forks { fork: Fork },
    }

    /// Calls of a loop with another length and cost.
    pub struct Calls {
        /// How many.
        times: usize = 1,
        /// The items in each.
        len: usize,
        /// What those take.
        cost: Cost,
    }

    /// Which of a loop's items are heavy, and how long they sleep. The rest take nanoseconds.
    #[derive(Copy)]
    pub enum Cost {
        #[default]
        Free,
        Even { micros: usize },
        /// From nothing at the first item to `micros` at the last.
        Rising { micros: usize },
        Falling { micros: usize },
        /// `count` items from `start` on.
        Cluster { micros: usize, start: usize, count: usize = 1 },
        /// Stretches of `cheap` items and of `heavy` ones, in turn.
        Stripes { micros: usize, cheap: usize, heavy: usize = 1 },
    }

    /// A loop's source and adaptors.
    #[derive(Copy)]
    pub enum Chain {
        #[default]
        Range,
        /// `with_min_len` and, unless `max` is zero, `with_max_len`.
        Lengths { min: usize = 1, max: usize },
        /// `map`, which does the work, and then `skip`.
        Skip { count: usize },
        /// A `Vec` by value, with `rev`, `zip`, `take` and `enumerate`.
        Zip,
        /// `par_chunks` and `flat_map_iter`.
        Chunks { size: usize = 1 },
        /// Two ranges, with `chain` and `filter`.
        Filter { split: usize },
        /// `flat_map` from `outer` items to ranges.
        FlatMap { outer: usize = 1 },
        Bridge,
    }

    /// A loop's consuming method. Where there is a `stop`, the heavy item that is begun after that
    /// many others ends the loop, so that no order of search is luckier than another.
    #[derive(Copy)]
    pub enum End {
        #[default]
        Sum,
        ForEachWith,
        /// `map_init` and `collect`.
        MapInit,
        Collect,
        /// `partition` into two vectors.
        Partition,
        /// `for_each`, into a cell for each `current_thread_index`.
        PerThread,
        /// `fold` and `reduce`, with an operator that does not commute.
        Fold,
        /// `reduce_with`, at `nanos` for each item in either operand, as when lists are merged.
        Merge { nanos: usize },
        /// `fold_with` and `reduce`, at `nanos` for each pair of words, as with big integers.
        Multiply { nanos: usize },
        TryForEach { stop: usize },
        CollectResult { stop: usize },
        SumResult { stop: usize },
        /// `for_each`, with a panic that the caller catches.
        Panic { stop: usize },
        FindAny { stop: usize },
        /// Every item from the index `from` on matches.
        FindFirst { from: usize },
    }

    /// A sort, and its order.
    #[derive(Copy)]
    pub enum SortMethod {
        #[default]
        Unstable,
        Stable,
        /// Floats, by `partial_cmp(..).unwrap_or(Equal)`. Any NaN makes that order inconsistent.
        UnstableFloats { nans: usize },
        StableFloats { nans: usize },
    }

    /// The keys to sort.
    #[derive(Copy)]
    pub enum Input {
        #[default]
        Ascending,
        Descending,
        Random { keys: usize = 1 },
        Sawtooth { period: usize = 1 },
    }

    /// Work whose parts need each other, and so need threads of their own or a certain order.
    #[derive(Copy)]
    pub enum Waits {
        #[default]
        Never,
        /// One end of a channel is forked, and the other is the body. `len` messages go through.
        Pipe {
            fork: Fork,
            forked: Side,
            parallel: Side,
            channel: Channel,
            len: usize,
            micros: usize,
        },
        /// Tasks that each wait for the one before to start.
        Relay { fork: Fork, count: usize, micros: usize },
        /// Children that meet at a barrier.
        Meet { through: Through, count: usize = 1 },
        /// `count` groups of `size` tasks in a row, each of which meets at a barrier. The body
        /// waits until all have.
        Groups { fork: Fork, count: usize, size: usize = 1 },
        /// `count` harmless children, an awaited one, and then `blockers` that wait for that, as
        /// their publisher does. That is a scope's body, or one of its tasks if `in_task` is not
        /// zero.
        Queue {
            earlier: Step,
            count: usize,
            awaited: Step,
            later: Step,
            blockers: usize,
            in_task: usize,
        },
        /// `find_any` in a range of 2^`bits` numbers, whose upper half matches.
        Search { bits: usize = 1 },
    }

    /// How one part of a [`Waits::Queue`] publishes its children.
    #[derive(Copy)]
    pub enum Step {
        /// On the scope around all parts.
        #[default]
        Task,
        /// By a join for each, in whose first half the next is made.
        NestedJoins,
        Own { fork: Fork },
    }

    /// An end of a channel. A parallel sender is a loop, and a parallel receiver is a bridge.
    #[derive(Copy)]
    pub enum Side {
        #[default]
        Sender,
        Receiver,
    }

    /// One of std's channels.
    #[derive(Copy)]
    pub enum Channel {
        #[default]
        Unbounded,
        Bounded { capacity: usize },
    }

    /// How a caller reaches the global pool or, for the last two, [`Pool::First`].
    #[derive(Copy)]
    pub enum Entry {
        #[default]
        Direct,
        Spawned,
        Installed,
        SpawnedOnPool,
    }
}

impl Cost {
    /// How long the item at `index` of `len` sleeps, if it is a heavy one.
    #[inline]
    pub fn micros(self, index: usize, len: usize) -> Option<usize> {
        match self {
            Cost::Free => None,
            Cost::Even { micros } => Some(micros),
            Cost::Rising { micros } => Some(micros * (index + 1) / len),
            Cost::Falling { micros } => Some(micros * (len - index) / len),
            Cost::Cluster { micros, start, count } => {
                (start..start + count).contains(&index).then_some(micros)
            }
            Cost::Stripes { micros, cheap, heavy } => {
                (index % (cheap + heavy) >= cheap).then_some(micros)
            }
        }
    }
}
