//! Why a pool could not be built.

use std::error::Error;
use std::{fmt, io};

/// The error of building a pool. Its message names the cause.
///
/// ```
/// rayon_core::join(|| (), || ());
/// assert!(rayon_core::ThreadPoolBuilder::new().build_global().is_err());
/// ```
#[derive(Debug)]
pub struct ThreadPoolBuildError(pub(crate) Cause);

#[derive(Debug)]
pub(crate) enum Cause {
    GlobalExists,
    AlreadyInPool,
    Spawn(io::Error),
}

impl fmt::Display for ThreadPoolBuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            // Programs match on this text, since the error has no other way to tell them.
            Cause::GlobalExists => {
                f.write_str("The global thread pool has already been initialized.")
            }
            Cause::AlreadyInPool => {
                f.write_str("this thread is in a pool already, so it cannot be a new one's")
            }
            Cause::Spawn(error) => error.fmt(f),
        }
    }
}

impl Error for ThreadPoolBuildError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.0 {
            Cause::Spawn(error) => Some(error),
            Cause::GlobalExists | Cause::AlreadyInPool => None,
        }
    }
}
