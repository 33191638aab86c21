//! Bins of primitive types, kept as atomic integers of the same size.
//!
//! The set of types is closed. Each is `Copy`, has no padding, and has no lifetime. Only an integer
//! takes a hardware operation, since only there is every pattern of bits a value. Any other bin is
//! only ever given the bits of a whole value.
//!
//! All accesses are `Relaxed`: a bin guards no other data.

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, transmute_copy};

use super::op::Name;
use crate::shim::atomic::Ordering::Relaxed;
use crate::shim::atomic::{
    AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicU8, AtomicU16, AtomicU32, AtomicU64,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Unsigned,
    Signed,
    /// Not an integer.
    Bits,
}

impl Kind {
    /// The kind of `T`, if it is in the set. The optimiser makes this a constant.
    #[inline(always)]
    pub(super) fn of<T>() -> Option<Self> {
        macro_rules! is_among {
            ($($known:ty),*) => { $(typeid::of::<T>() == TypeId::of::<$known>())||* };
        }
        if is_among!(u8, u16, u32, u64, usize) {
            Some(Self::Unsigned)
        } else if is_among!(i8, i16, i32, i64, isize) {
            Some(Self::Signed)
        } else {
            is_among!(f32, f64, bool, char).then_some(Self::Bits)
        }
    }
}

/// The bits of `value` as a `B`.
///
/// # Safety
///
/// They must be all of a valid `B`.
#[inline(always)]
unsafe fn cast<A, B>(value: A) -> B {
    // SAFETY: passed on to the caller.
    unsafe { transmute_copy(&ManuallyDrop::new(value)) }
}

macro_rules! words {
    ($($variant:ident($atomic:ty, $word:ty),)*) => {
        /// Invariant: `T` is in the set, has the size of the words, and each word is a valid `T`.
        /// A word is signed if `T` is.
        pub(super) struct Words<T>(Row, PhantomData<fn(T) -> T>);

        enum Row {
            $($variant(Box<[$atomic]>),)*
        }

        impl<T> Words<T> {
            /// Takes `values`, or gives them back if `T` is not in the set.
            pub(super) fn new(values: Vec<T>) -> Result<Self, Vec<T>> {
                $(if Self::is_kept_as::<$word>(<$word>::MIN != 0) {
                    // SAFETY: `T` has the word's size and no padding.
                    let atomic = |value| <$atomic>::new(unsafe { cast(value) });
                    let row = Row::$variant(values.into_iter().map(atomic).collect());
                    return Ok(Self(row, PhantomData));
                })*
                Err(values)
            }

            pub(super) fn into_vec(self) -> Vec<T> {
                match self.0 {
                    $(Row::$variant(row) => {
                        // SAFETY: the invariant.
                        row.into_iter().map(|bin| unsafe { cast(bin.load(Relaxed)) }).collect()
                    })*
                }
            }

            pub(super) fn get(&self, index: usize) -> T {
                match &self.0 {
                    // SAFETY: the invariant.
                    $(Row::$variant(row) => unsafe { cast(row[index].load(Relaxed)) },)*
                }
            }

            /// Updates a bin in the fastest way that `T` allows. `combine` must do what `name`
            /// does.
            #[inline]
            pub(super) fn update(
                &self,
                index: usize,
                name: Name,
                value: T,
                combine: impl Fn(&mut T, T),
            ) {
                if Kind::of::<T>() == Some(Kind::Bits) {
                    // SAFETY: every type in the set is `Copy`.
                    let copy = || unsafe { std::ptr::read(&value) };
                    return self.compare_and_swap(index, |bin| combine(bin, copy()));
                }
                match &self.0 {
                    $(Row::$variant(row) if Self::is_kept_as::<$word>(<$word>::MIN != 0) => {
                        // SAFETY: `T` is an integer of the word's size.
                        let (bin, value) = (&row[index], unsafe { cast::<T, $word>(value) });
                        match name {
                            Name::Add => bin.fetch_add(value, Relaxed),
                            Name::Min => bin.fetch_min(value, Relaxed),
                            Name::Max => bin.fetch_max(value, Relaxed),
                            Name::And => bin.fetch_and(value, Relaxed),
                            Name::Or => bin.fetch_or(value, Relaxed),
                            Name::Xor => bin.fetch_xor(value, Relaxed),
                        };
                    })*
                    _ => unreachable!("`new` chose the row by the same test"),
                }
            }

            /// Applies `change` to a copy of a bin, and stores that unless the bin has other bits
            /// by then. Comparing bits, and not values, lets NaN end the loop.
            #[inline]
            pub(super) fn compare_and_swap(&self, index: usize, mut change: impl FnMut(&mut T)) {
                match &self.0 {
                    $(Row::$variant(row) if Self::is_kept_as::<$word>(<$word>::MIN != 0) => {
                        _ = row[index].fetch_update(Relaxed, Relaxed, |old| {
                            // SAFETY: the invariant.
                            let mut value = unsafe { cast::<$word, T>(old) };
                            change(&mut value);
                            // SAFETY: `T` has the word's size and no padding.
                            Some(unsafe { cast::<T, $word>(value) })
                        });
                    })*
                    _ => unreachable!("`new` chose the row by the same test"),
                }
            }

            /// Whether `T` is kept in words of type `W`. As a guard, it leaves one arm of a match.
            #[inline(always)]
            fn is_kept_as<W>(signed: bool) -> bool {
                let fits = |kind| (kind == Kind::Signed) == signed;
                size_of::<T>() == size_of::<W>() && Kind::of::<T>().is_some_and(fits)
            }
        }
    };
}

words! {
    U8(AtomicU8, u8),
    U16(AtomicU16, u16),
    U32(AtomicU32, u32),
    U64(AtomicU64, u64),
    I8(AtomicI8, i8),
    I16(AtomicI16, i16),
    I32(AtomicI32, i32),
    I64(AtomicI64, i64),
}
