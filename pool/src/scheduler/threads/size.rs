//! What decides the size of a pool.

use std::env;

use super::error::{Cause, MAX_THREADS, THREADS_VARIABLE, ThreadPoolBuildError};

/// These may have been set for another program, so as in rayon, no value of theirs is an error.
const RAYONS_VARIABLES: [&str; 2] = ["RAYON_NUM_THREADS", "RAYON_RS_NUM_CPUS"];

/// The first variable that has a number decides, and zero leaves the size to the CPUs.
fn size_in_environment() -> Result<Option<usize>, ThreadPoolBuildError> {
    let value = env::var_os(THREADS_VARIABLE).unwrap_or_default();
    let value = value.to_string_lossy();
    let size = match value.trim().parse() {
        Ok(size @ 0..=MAX_THREADS) => Some(size),
        _ if value.trim().is_empty() => {
            RAYONS_VARIABLES.into_iter().find_map(|name| env::var(name).ok()?.parse().ok())
        }
        _ => return Err(Cause::BadVariable(value.into_owned()).into()),
    };
    Ok(size.filter(|&size| size > 0).map(|size| size.min(MAX_THREADS)))
}

pub(crate) fn check_size(size: usize) -> Result<usize, ThreadPoolBuildError> {
    match size {
        0 => Err(Cause::NoThreads.into()),
        1..=MAX_THREADS => Ok(size),
        _ => Err(Cause::TooManyThreads(size).into()),
    }
}

/// A pool's `n`.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub(crate) threads: usize,
    /// Whether the program or its environment has given it.
    pub(crate) is_stated: bool,
}

impl Size {
    /// The size that is `stated`, or else that of the environment, or else `cpus()`.
    pub(crate) fn new(
        stated: Option<usize>,
        cpus: fn() -> usize,
    ) -> Result<Self, ThreadPoolBuildError> {
        let stated = stated.map_or_else(size_in_environment, |size| check_size(size).map(Some))?;
        let threads = stated.unwrap_or_else(|| cpus().min(MAX_THREADS));
        Ok(Self { threads, is_stated: stated.is_some() })
    }
}
