//! The commonest chains, against their sequential twins.

use tussah::prelude::*;

use crate::cases::each_case;

#[test]
fn slices_map_sum_and_collect() {
    each_case(|case, values, _| {
        assert_eq!(case.on(values.par_iter()).sum::<u64>(), values.iter().sum());
        let texts: Vec<_> = case.on(values.par_iter()).map(u64::to_string).collect();
        assert_eq!(texts, Vec::from_iter(values.iter().map(u64::to_string)));
        let joined = case.on(texts.clone().into_par_iter()).reduce(String::new, |a, b| a + &b);
        assert_eq!(joined, texts.concat());
    });
}

#[test]
fn mutable_slices_zip_and_enumerate() {
    each_case(|case, mut values, rng| {
        let others = Vec::from_iter(0..rng.u64(..=2 * values.len() as u64));
        let update = |(index, (value, other)): (usize, (&mut u64, u64))| {
            *value = *value * 7 + other * 3 + index as u64;
        };
        let mut expected = values.clone();
        expected.iter_mut().zip(others.clone()).enumerate().for_each(update);
        case.on(values.par_iter_mut()).zip(others).enumerate().for_each(update);
        assert_eq!(values, expected);
    });
}

#[test]
fn chunks_shared_and_mutable() {
    each_case(|case, mut values, rng| {
        let size = rng.choice([1, 2, 7, 64, usize::MAX]).unwrap();
        let chunks: Vec<_> = case.on(values.par_chunks(size)).collect();
        assert_eq!(chunks, Vec::from_iter(values.chunks(size)));

        let mut expected = values.clone();
        expected.chunks_mut(size).for_each(<[_]>::reverse);
        case.on(values.par_chunks_mut(size)).for_each(<[_]>::reverse);
        assert_eq!(values, expected);
    });
}

#[test]
fn map_init_on_both_sides_of_a_zip() {
    each_case(|case, values, _| {
        let side = |factor| values.par_iter().map_init(move || factor, |by, value| value * *by);
        let pairs: Vec<_> = side(2).zip(case.on(side(3))).collect();
        assert_eq!(pairs, Vec::from_iter(values.iter().map(|value| (value * 2, value * 3))));
    });
}

/// `Option`'s `Sum` takes items one by one, and stops at the first `None`.
#[test]
fn a_sum_may_stop_early() {
    each_case(|case, values, rng| {
        let bad = rng.u64(..1500);
        let check = |&value: &u64| (value != bad).then_some(value);
        let checked = values.par_iter().map_init(|| (), |(), value| check(value));
        let total: Option<u64> = case.on(checked).zip(0..u32::MAX).map(|pair| pair.0).sum();
        assert_eq!(total, values.iter().map(check).sum());
    });
}

#[test]
fn items_of_unknown_number_stay_in_order_across_many_pieces() {
    each_case(|case, values, _| {
        let wide = |&value: &u64| [value; 100];
        let (mut all, is_kept) = (vec![[7; 100]], |wide: &[u64; 100]| wide[0] % 4 > 0);
        let kept = || case.on(values.par_iter()).map(wide).filter(is_kept);
        let expected = Vec::from_iter(values.iter().map(wide).filter(is_kept));
        all.par_extend(kept());
        assert!(all[0] == [7; 100] && all[1..] == expected);
        let (left, right): (Vec<_>, Vec<_>) = kept().map(|wide| (wide, ())).unzip();
        assert!(left == expected && right.len() == expected.len());
    });
}
