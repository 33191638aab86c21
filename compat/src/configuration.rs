//! The deprecated forerunner of the builder.
#![expect(deprecated)]

use std::any::Any;
use std::error::Error;

use crate::{ThreadPool, ThreadPoolBuilder};

/// An older name of [`ThreadPoolBuilder`].
///
/// ```
/// let pool = rayon_core::Configuration::new().num_threads(2).build().unwrap();
/// ```
#[deprecated(note = "use `ThreadPoolBuilder`")]
#[derive(Debug, Default)]
pub struct Configuration(ThreadPoolBuilder);

impl Configuration {
    /// See [`ThreadPoolBuilder::new`].
    ///
    /// ```
    /// let configuration = rayon_core::Configuration::new();
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// See [`ThreadPoolBuilder::build`].
    ///
    /// ```
    /// let pool = rayon_core::Configuration::new().build().unwrap();
    /// ```
    pub fn build(self) -> Result<ThreadPool, Box<dyn Error + 'static>> {
        Ok(self.0.build()?)
    }

    /// See [`ThreadPoolBuilder::num_threads`].
    ///
    /// ```
    /// let configuration = rayon_core::Configuration::new().num_threads(4);
    /// ```
    pub fn num_threads(self, num_threads: usize) -> Self {
        Self(self.0.num_threads(num_threads))
    }

    /// See [`ThreadPoolBuilder::thread_name`].
    ///
    /// ```
    /// let configuration = rayon_core::Configuration::new().thread_name(|at| format!("io-{at}"));
    /// ```
    pub fn thread_name<F>(self, closure: F) -> Self
    where
        F: FnMut(usize) -> String + 'static,
    {
        Self(self.0.thread_name(closure))
    }

    /// See [`ThreadPoolBuilder::stack_size`].
    ///
    /// ```
    /// let configuration = rayon_core::Configuration::new().stack_size(64 << 20);
    /// ```
    pub fn stack_size(self, stack_size: usize) -> Self {
        Self(self.0.stack_size(stack_size))
    }

    /// See [`ThreadPoolBuilder::start_handler`].
    ///
    /// ```
    /// let configuration = rayon_core::Configuration::new().start_handler(|at| println!("{at}"));
    /// ```
    pub fn start_handler<H>(self, start_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        Self(self.0.start_handler(start_handler))
    }

    /// See [`ThreadPoolBuilder::exit_handler`].
    ///
    /// ```
    /// let configuration = rayon_core::Configuration::new().exit_handler(|at| println!("{at}"));
    /// ```
    pub fn exit_handler<H>(self, exit_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        Self(self.0.exit_handler(exit_handler))
    }

    /// See [`ThreadPoolBuilder::panic_handler`].
    ///
    /// ```
    /// let configuration = rayon_core::Configuration::new().panic_handler(drop);
    /// ```
    pub fn panic_handler<H>(self, panic_handler: H) -> Self
    where
        H: Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    {
        Self(self.0.panic_handler(panic_handler))
    }

    /// See [`ThreadPoolBuilder::breadth_first`].
    ///
    /// ```
    /// let configuration = rayon_core::Configuration::new().breadth_first();
    /// ```
    pub fn breadth_first(self) -> Self {
        Self(self.0.breadth_first())
    }
}

/// See [`ThreadPoolBuilder::build_global`].
///
/// ```standalone_crate
/// rayon_core::initialize(rayon_core::Configuration::new()).unwrap();
/// ```
#[deprecated(note = "use `ThreadPoolBuilder::build_global`")]
pub fn initialize(config: Configuration) -> Result<(), Box<dyn Error>> {
    Ok(config.0.build_global()?)
}
