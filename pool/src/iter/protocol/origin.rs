//! What a source has in it that changes how its loop runs, such as another crate's producer, as a
//! type.
//!
//! The compiler walks through both sides of a branch on a constant, for every loop in a program. It
//! does not walk through a trait's other implementation.

use super::{FeedCallback, Feeding, Sink, Source, ToLoop};
use crate::iter::plumbing::from_source::drive_foreign;
use crate::loops::Options;

pub trait Origin {
    /// That of a source which is made of one of each.
    type With<Other: Origin>: Origin;
    const IS_FOREIGN: bool;

    /// Gives all of `source` to `sink`.
    fn drive<S: Source, K: Sink<S::Item>>(source: S, options: &mut Options, sink: &K) -> K::Output;
}

#[derive(Debug)]
pub struct Own;

impl Origin for Own {
    type With<Other: Origin> = Other;
    const IS_FOREIGN: bool = false;

    #[inline]
    fn drive<S: Source, K: Sink<S::Item>>(source: S, options: &mut Options, sink: &K) -> K::Output {
        ToLoop(options, sink).call(Feeding(source))
    }
}

#[derive(Debug)]
pub struct Foreign;

impl Origin for Foreign {
    type With<Other: Origin> = Self;
    const IS_FOREIGN: bool = true;

    fn drive<S: Source, K: Sink<S::Item>>(source: S, options: &mut Options, sink: &K) -> K::Output {
        drive_foreign(source, options, sink)
    }
}
