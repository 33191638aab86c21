use super::{Data, model};
use crate::{Scratch, UniqueToken};

type World = (UniqueToken, [Data; 3]);

fn world<const SIZE: usize>() -> World {
    (UniqueToken::new(SIZE), Default::default())
}

fn bump((tokens, data): &World) {
    let token = tokens.acquire();
    data[token.index()].bump();
}

fn total<const TOTAL: usize>((_, data): World) {
    assert_eq!(data.iter().map(Data::read).sum::<usize>(), TOTAL);
}

#[test]
fn one_token_goes_round() {
    model(2, world::<1>, &[bump as fn(&World); 3], total::<3>);
}

#[test]
fn two_releases_wake_two_sleepers() {
    let bodies: [fn(&World); 3] = [
        |(tokens, _)| drop([tokens.try_acquire(), tokens.try_acquire()]),
        |(tokens, _)| std::mem::forget(tokens.acquire()),
        |(tokens, _)| std::mem::forget(tokens.acquire()),
    ];
    model(2, world::<2>, &bodies, |(tokens, _)| assert!(tokens.try_acquire().is_none()));
}

/// One thread holds one of two tokens at a time, and trades it for the one ahead of the other's
/// search.
#[test]
fn a_free_token_that_moves_is_found() {
    let bodies: [fn(&World); 2] = [
        |(tokens, _)| {
            drop(tokens.try_acquire().unwrap());
            // Releasing the second token of another set last makes that index this thread's home.
            let other = UniqueToken::new(2);
            drop([other.acquire(), other.acquire()]);
            assert!(tokens.try_acquire().is_some());
        },
        |(tokens, _)| assert!(tokens.try_acquire().is_some()),
    ];
    model(4, world::<2>, &bodies, drop);
}

#[test]
fn scratch_grows_and_hands_values_on() {
    let add: fn(&Scratch<u8>) = |counts| (0..2).for_each(|_| *counts.acquire() += 1);
    model(4, Scratch::default, &[add; 2], |mut counts| {
        assert!(counts.iter_mut().count() <= 2);
        assert_eq!(counts.merge(|a, b| a + b), Some(4));
    });
}

#[test]
fn scratch_does_not_grow_for_a_holder_that_has_moved() {
    let with_two = || {
        let values = Scratch::default();
        drop([values.acquire(), values.acquire()]);
        values
    };
    let bodies: [fn(&Scratch<u8>); 2] = [
        |values| {
            drop(values.acquire());
            // The first value of another makes that index this thread's home.
            drop(Scratch::<u8>::default().acquire());
            drop(values.acquire());
        },
        |values| drop(values.acquire()),
    ];
    model(4, with_two, &bodies, |mut values| assert_eq!(values.iter_mut().count(), 2));
}
