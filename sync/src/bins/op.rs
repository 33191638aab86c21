//! The named operators of [`Bins`](crate::Bins). A closure is opaque, so only these can become one
//! atomic instruction.
//!
//! ```
//! use tussah_sync::{Bins, op};
//!
//! let bins = Bins::new(1, 6_u8);
//! bins.update(0, op::Xor, 3);
//! assert_eq!(bins.get(0), 5);
//! ```

use std::ops::{AddAssign, BitAndAssign, BitOrAssign, BitXorAssign};

pub(super) use self::sealed::Name;

/// A named operator that applies to `T`. It is sealed.
///
/// ```
/// use tussah_sync::{Bins, op::{Max, Operator}};
///
/// fn fold(op: impl Operator<u32>, values: &[u32]) -> u32 {
///     let bins = Bins::new(1, 0);
///     values.iter().for_each(|&value| bins.update(0, op, value));
///     bins.get(0)
/// }
/// assert_eq!(fold(Max, &[3, 9, 4]), 9);
/// ```
pub trait Operator<T>: sealed::Combine<T> + Copy + Send + Sync {}

mod sealed {
    #[derive(Clone, Copy, Debug)]
    pub enum Name {
        Add,
        Min,
        Max,
        And,
        Or,
        Xor,
    }

    pub trait Combine<T> {
        const NAME: Name;

        fn combine(bin: &mut T, value: T);
    }
}

macro_rules! operator {
    ($name:ident: $bound:ident, $combine:expr, $summary:literal, $of_6_and_3:literal) => {
        #[doc = $summary]
        ///
        /// ```
        /// let bins = tussah_sync::Bins::new(1, 6);
        #[doc = concat!("bins.update(0, tussah_sync::op::", stringify!($name), ", 3);")]
        #[doc = concat!("assert_eq!(bins.get(0), ", $of_6_and_3, ");")]
        /// ```
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name;

        impl<T: $bound> Operator<T> for $name {}

        impl<T: $bound> sealed::Combine<T> for $name {
            const NAME: Name = Name::$name;

            #[inline]
            fn combine(bin: &mut T, value: T) {
                $combine(bin, value);
            }
        }
    };
}

operator!(Add: AddAssign, T::add_assign, "Addition. Integers of up to 64 bits wrap.", 9);
operator!(Min: PartialOrd, keep_best(T::lt), "The lesser value. NaN loses to any number.", 3);
operator!(Max: PartialOrd, keep_best(T::gt), "The greater value. NaN loses to any number.", 6);
operator!(And: BitAndAssign, T::bitand_assign, "Bitwise and.", 2);
operator!(Or: BitOrAssign, T::bitor_assign, "Bitwise or.", 7);
operator!(Xor: BitXorAssign, T::bitxor_assign, "Bitwise exclusive or.", 5);

#[inline]
fn keep_best<T: PartialOrd>(beats: impl Fn(&T, &T) -> bool) -> impl Fn(&mut T, T) {
    move |bin, value| {
        let is_nan = T::partial_cmp(bin, bin).is_none();
        if is_nan || beats(&value, bin) {
            *bin = value;
        }
    }
}
