use std::fmt::Debug;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use tussah_sync::op::{self, Operator};
use tussah_sync::{Bins, Tier};

use crate::support::{each_crowd, on_threads, watched};

/// Has threads combine seeded values into a few bins, by name and by closure, and compares the
/// result with that of `twin` on one thread.
fn check<T>(op: impl Operator<T>, tier: Tier, draw: fn(u64) -> T, twin: fn(T, T) -> T)
where
    T: Copy + Debug + PartialEq + Send + Sync,
{
    let mut random = fastrand::Rng::with_seed(7);
    // A bitwise operator soon saturates a bin, so the last ones get only a few updates.
    let index = |random: &mut fastrand::Rng| random.u32(1..).trailing_zeros() as usize % 12;
    let mut expected: Vec<_> = (0..12).map(|_| draw(random.u64(..))).collect();
    let updates: Vec<_> = (0..4096).map(|_| (index(&mut random), draw(random.u64(..)))).collect();
    let bins = Bins::from(expected.clone());
    assert_eq!(bins.tier(op), tier);
    on_threads(8, |id| {
        for &(index, value) in updates.iter().skip(id).step_by(8) {
            match id % 2 {
                0 => bins.update(index, op, value),
                _ => bins.update_with(index, |bin| *bin = twin(*bin, value)),
            }
        }
    });
    updates.iter().for_each(|&(index, value)| expected[index] = twin(expected[index], value));
    assert_eq!(bins.get(11), expected[11]);
    assert_eq!(bins.into_vec(), expected, "{}", std::any::type_name::<T>());
}

#[test]
fn every_integer_takes_every_operator_in_hardware() {
    macro_rules! integers {
        ($($int:ty),*) => {$(
            let draw = |bits| bits as $int;
            check(op::Add, Tier::Atomic, draw, <$int>::wrapping_add);
            check(op::Min, Tier::Atomic, draw, <$int>::min);
            check(op::Max, Tier::Atomic, draw, <$int>::max);
            check(op::And, Tier::Atomic, draw, |a, b| a & b);
            check(op::Or, Tier::Atomic, draw, |a, b| a | b);
            check(op::Xor, Tier::Atomic, draw, |a, b| a ^ b);
            assert_eq!(Bins::new(1, draw(0)).closure_tier(), Tier::CompareAndSwap);
        )*};
    }
    integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
}

#[test]
fn the_other_primitives_compare_and_swap() {
    let tier = Tier::CompareAndSwap;
    check(op::Add, tier, |bits| f32::from(bits as i8), |a, b| a + b);
    check(op::Add, tier, |bits| f64::from(bits as i32), |a, b| a + b);
    check(op::Min, tier, |bits| f32::from(bits as i16), f32::min);
    check(op::Max, tier, |bits| f64::from(bits as i32), f64::max);
    check(op::Xor, tier, |bits| bits % 2 == 0, |a, b| a ^ b);
    check(op::Max, tier, |bits| char::from(bits as u8), char::max);
}

#[test]
fn any_other_type_is_locked() {
    check(op::Add, Tier::Locked, u128::from, |a, b| a + b);
    // It is as small as a word, but has padding.
    check(op::Min, Tier::Locked, |bits| (bits as u8, (bits >> 8) as u16), Ord::min);
}

#[test]
fn nan_ends_the_loop_and_loses_to_numbers() {
    watched(|| {
        let bins = Bins::from(vec![f64::NAN, f64::NAN, 1.0, f64::NAN, 0.0]);
        bins.update(0, op::Add, 1.0);
        bins.update(1, op::Min, 2.0);
        bins.update(2, op::Max, f64::NAN);
        bins.update_with(3, |bin| *bin *= 2.0);
        bins.update_with(4, |bin| *bin = -*bin);
        assert_eq!(format!("{:?}", bins.into_vec()), "[NaN, 2.0, 1.0, NaN, -0.0]");
    });
}

#[test]
fn no_update_is_lost_in_any_tier() {
    each_crowd(|threads, _| {
        let (counts, sums, lists) = (Bins::new(3, 0), Bins::new(3, 0.0), Bins::new(3, Vec::new()));
        on_threads(threads, |id| {
            for index in (0..3).cycle().take(3000) {
                counts.update(index, op::Add, 1);
                sums.update(index, op::Add, 0.5);
                lists.update_with(index, |list| list.push(id));
            }
        });
        assert_eq!(counts.into_vec(), [1000 * threads; 3]);
        assert_eq!(sums.into_vec(), [500.0 * threads as f64; 3]);
        assert!(lists.into_vec().iter().all(|list| list.len() == 1000 * threads));
    });
}

#[test]
fn a_panic_in_a_closure_leaks_nothing_and_unlocks() {
    watched(|| {
        let value = Arc::new(());
        let bins = Bins::new(5000, Arc::clone(&value));
        let update = || bins.update_with(4999, |_| panic::resume_unwind(Box::new(())));
        assert!(panic::catch_unwind(AssertUnwindSafe(update)).is_err());
        drop((bins.get(4999), bins));
        assert_eq!(Arc::strong_count(&value), 1);
    });
}

#[test]
#[should_panic(expected = "bin 0 is out of range for 0 bins")]
fn an_index_out_of_range_is_refused() {
    Bins::new(0, String::new()).update_with(0, String::clear);
}
