//! Turning rayon's settings into a tussah pool.

use std::any::Any;
use std::error::Error;
use std::panic::{self, AssertUnwindSafe};
use std::{env, io, mem, thread};

use tussah::unstable::{self, Pool};

use crate::error::{Cause, ThreadPoolBuildError};
use crate::spawn::unobserved;
use crate::thread_builder::{Spawner, ThreadBuilder};

type Handler<T> = Option<Box<dyn Fn(T) + Send + Sync>>;

#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) num_threads: usize,
    pub(crate) use_current_thread: bool,
    pub(crate) breadth_first: bool,
    pub(crate) caller_works: Option<bool>,
    pub(crate) stack_size: Option<usize>,
    pub(crate) thread_name: Option<Box<dyn FnMut(usize) -> String>>,
    pub(crate) start_handler: Handler<usize>,
    pub(crate) exit_handler: Handler<usize>,
    pub(crate) panic_handler: Handler<Box<dyn Any + Send>>,
}

/// Builds the global pool with the defaults. If the system refuses threads, callers do the work.
#[cold]
pub(crate) fn make_global() {
    _ = crate::ThreadPoolBuilder::new().build_global();
}

/// The first of the variables that is a number decides, and zero leaves the size to the CPUs.
fn size_in_environment() -> Option<usize> {
    let variables = ["RAYON_NUM_THREADS", "RAYON_RS_NUM_CPUS", "TUSSAH_NUM_THREADS"];
    variables
        .into_iter()
        .find_map(|name| env::var(name).ok()?.parse().ok())
        .filter(|&size| size > 0)
}

impl Settings {
    /// A builder with all these settings but the names, and the size that it has.
    fn native(&mut self) -> (tussah::ThreadPoolBuilder, usize) {
        let stated = Some(self.num_threads).filter(|&size| size > 0).or_else(size_in_environment);
        let size = stated.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from));
        let size = size.min(tussah::max_num_threads());
        let builder = tussah::ThreadPoolBuilder::new().num_threads(size);
        let builder = builder.limit_callers(stated.is_some()).join_on_drop(false);
        let mut builder =
            unstable::as_rayon(builder, self.breadth_first, self.start_handler.is_some());
        // The handlers know nothing of the further workers that tussah may add.
        let for_own = |handler: Box<dyn Fn(usize) + Send + Sync>| {
            move |index| {
                if index < size {
                    unobserved(|| handler(index));
                }
            }
        };
        if let Some(handler) = self.start_handler.take() {
            builder = builder.start_handler(for_own(handler));
        }
        if let Some(handler) = self.exit_handler.take() {
            builder = builder.exit_handler(for_own(handler));
        }
        if let Some(handler) = self.panic_handler.take() {
            builder = builder.panic_handler(handler);
        }
        (self.stack_size.into_iter().fold(builder, tussah::ThreadPoolBuilder::stack_size), size)
    }

    /// Whether the pool makes its threads itself, and so can start spares.
    fn can_grow<S: Spawner>(&self) -> bool {
        !S::IS_CUSTOM && !self.use_current_thread
    }

    /// rayon makes each name as it starts that thread. So if one panics, the threads before it start
    /// and end, with their handlers.
    fn named(self, builder: tussah::ThreadPoolBuilder, size: usize) -> tussah::ThreadPoolBuilder {
        let (Some(name_of), mut names) = (self.thread_name, Vec::new()) else { return builder };
        let make = || (0..size).map(name_of).for_each(|name| names.push(name));
        let (made, named) = (panic::catch_unwind(AssertUnwindSafe(make)), names.len());
        let builder = builder.thread_name(move |index| mem::take(&mut names[index]));
        let Err(payload) = made else { return builder };
        if named > 0 {
            _ = build_and_start(builder.num_threads(named));
        }
        panic::resume_unwind(payload)
    }

    pub(crate) fn build<S: Spawner>(
        mut self,
        mut spawner: S,
    ) -> Result<tussah::ThreadPool, ThreadPoolBuildError> {
        let (builder, size) = self.native();
        let (builder, mut cause) = (builder.caller_works(false), None);
        let built = if self.can_grow::<S>() {
            build_and_start(self.named(builder, size))
        } else {
            builder.spawn_handler(|worker| self.start(worker, &mut spawner, &mut cause)).build()
        };
        built.map_err(|error| ThreadPoolBuildError(cause.unwrap_or_else(|| cause_of(&error))))
    }

    pub(crate) fn build_global<S: Spawner>(
        mut self,
        mut spawner: S,
    ) -> Result<(), ThreadPoolBuildError> {
        // tussah has callers hand over for the other settings that code may count on.
        let is_custom = self.thread_name.is_some() || self.exit_handler.is_some();
        let choice = self.caller_works.or(is_custom.then_some(false));
        let builder =
            choice.into_iter().fold(self.native().0, tussah::ThreadPoolBuilder::caller_works);
        let mut cause = None;
        let built = if self.can_grow::<S>() {
            let start = |()| Pool::of(tussah::global_pool()).start_workers();
            // The names are made only once this build has its turn.
            let named =
                self.thread_name.into_iter().fold(builder, tussah::ThreadPoolBuilder::thread_name);
            named.build_global().and_then(start)
        } else {
            builder
                .spawn_handler(|worker| self.start(worker, &mut spawner, &mut cause))
                .build_global()
        };
        built.map_err(|error| ThreadPoolBuildError(cause.unwrap_or_else(|| cause_of(&error))))
    }

    /// Starts `worker`. If that fails, `cause` says why.
    fn start(
        &mut self,
        worker: tussah::ThreadBuilder,
        spawner: &mut impl Spawner,
        cause: &mut Option<Cause>,
    ) -> io::Result<()> {
        let name = self.thread_name.as_mut().map(|name_of| name_of(worker.index()));
        *cause = if worker.index() > 0 || !self.use_current_thread {
            spawner.spawn(ThreadBuilder { worker, name }).err().map(Cause::Spawn)
        } else if unstable::is_in_a_pool() {
            Some(Cause::AlreadyInPool)
        } else {
            unstable::adopt(worker);
            None
        };
        if cause.is_some() { Err(io::ErrorKind::Other.into()) } else { Ok(()) }
    }
}

fn build_and_start(
    builder: tussah::ThreadPoolBuilder,
) -> Result<tussah::ThreadPool, tussah::ThreadPoolBuildError> {
    builder.build().and_then(|pool| Pool::of(&pool).start_workers().map(|()| pool))
}

fn cause_of(error: &tussah::ThreadPoolBuildError) -> Cause {
    if unstable::means_global_exists(error) {
        return Cause::GlobalExists;
    }
    let source = error.source().and_then(|source| source.downcast_ref::<io::Error>());
    Cause::Spawn(io::Error::new(
        source.map_or(io::ErrorKind::InvalidInput, io::Error::kind),
        error.to_string(),
    ))
}
