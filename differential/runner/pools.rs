//! Building the pools that a program uses, and no others.

use std::sync::OnceLock;
use std::thread;

use check::program::{BuilderOption, Entry, Node, Pool, Program, Waits};
use rayon::{ThreadPool, ThreadPoolBuilder};

const LARGE_STACK: usize = 256 << 20;

static PROGRAM: OnceLock<&Program> = OnceLock::new();

/// Makes a builder with that size and option, and calls `$build` on it. A spawn handler changes the
/// builder's type, so this cannot be a function.
macro_rules! build {
    ($threads:expr, $option:expr, $build:ident) => {{
        let builder = ThreadPoolBuilder::new().num_threads($threads);
        match $option {
            BuilderOption::Plain => builder.$build(),
            BuilderOption::ThreadName => builder.thread_name(|i| format!("worker {i}")).$build(),
            BuilderOption::ExitHandler => builder.exit_handler(|_| ()).$build(),
            BuilderOption::StackSize => builder.stack_size(LARGE_STACK).$build(),
            BuilderOption::StartHandler => builder.start_handler(|_| ()).$build(),
            BuilderOption::SpawnHandler => builder
                .spawn_handler(|worker| thread::Builder::new().spawn(|| worker.run()).map(drop))
                .$build(),
        }
        .expect("a pool")
    }};
}

/// Must come before any other use of a pool.
pub fn prepare(program: &'static Program) {
    PROGRAM.set(program).expect("one program for each process");
    let waits_on_global =
        program.waits != Waits::Never && matches!(program.entry, Entry::Direct | Entry::Spawned);
    if waits_on_global || program.callers.iter().any(|node| !matches!(node, Node::Install { .. })) {
        build!(program.threads, program.option, build_global);
    }
}

pub fn get(pool: Pool) -> &'static ThreadPool {
    static POOLS: [OnceLock<ThreadPool>; 2] = [const { OnceLock::new() }; 2];
    POOLS[pool as usize].get_or_init(|| {
        let program = PROGRAM.get().expect("`prepare` came first");
        let (threads, option) = match pool {
            Pool::First => (program.threads, program.option),
            Pool::Second => (program.second_threads, program.second_option),
        };
        build(threads, option)
    })
}

pub fn build(threads: usize, option: BuilderOption) -> ThreadPool {
    build!(threads, option, build)
}
