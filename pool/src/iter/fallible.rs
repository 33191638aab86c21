//! The types that a `try_` method can stop at.

use std::ops::ControlFlow::{self, Break, Continue};
use std::task::Poll::{self, Pending, Ready};

/// `Option`, `Result`, `ControlFlow` and `Poll`: a stable stand-in for std's trait of this name.
pub trait Try: Sized {
    type Output;

    fn from_output(output: Self::Output) -> Self;

    fn is_failure(&self) -> bool;

    /// The output, or else `self` unchanged.
    fn branch(self) -> ControlFlow<Self, Self::Output>;
}

macro_rules! fallible {
    ($([$($others:ident)*] $type:ty, $success:path, $is_failure:ident;)*) => {$(
        impl<T, $($others)*> Try for $type {
            type Output = T;

            #[inline]
            fn from_output(output: T) -> Self {
                $success(output)
            }

            #[inline]
            fn is_failure(&self) -> bool {
                self.$is_failure()
            }

            #[inline]
            fn branch(self) -> ControlFlow<Self, T> {
                match self {
                    $success(output) => Continue(output),
                    failure => Break(failure),
                }
            }
        }
    )*};
}

fallible! {
    [] Option<T>, Some, is_none;
    [E] Result<T, E>, Ok, is_err;
    [B] ControlFlow<B, T>, Continue, is_break;
}

impl<T, E> Try for Poll<Result<T, E>> {
    type Output = Poll<T>;

    fn from_output(output: Poll<T>) -> Self {
        output.map(Ok)
    }

    fn is_failure(&self) -> bool {
        matches!(self, Ready(Err(_)))
    }

    fn branch(self) -> ControlFlow<Self, Poll<T>> {
        match self {
            Pending => Continue(Pending),
            Ready(Ok(output)) => Continue(Ready(output)),
            failure => Break(failure),
        }
    }
}

impl<T, E> Try for Poll<Option<Result<T, E>>> {
    type Output = Poll<Option<T>>;

    fn from_output(output: Poll<Option<T>>) -> Self {
        output.map(|output| output.map(Ok))
    }

    fn is_failure(&self) -> bool {
        matches!(self, Ready(Some(Err(_))))
    }

    fn branch(self) -> ControlFlow<Self, Poll<Option<T>>> {
        match self {
            Pending => Continue(Pending),
            Ready(None) => Continue(Ready(None)),
            Ready(Some(Ok(output))) => Continue(Ready(Some(output))),
            failure => Break(failure),
        }
    }
}
