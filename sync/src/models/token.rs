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

/// One thread holds at most two of three tokens, and moves them past the other's search.
#[test]
fn a_free_token_that_moves_is_found() {
    let bodies: [fn(&World); 2] = [
        |(tokens, _)| {
            let mut held = tokens.try_acquire().unwrap();
            for _ in 0..2 {
                drop(std::mem::replace(&mut held, tokens.try_acquire().unwrap()));
            }
        },
        |(tokens, _)| assert!(tokens.try_acquire().is_some()),
    ];
    model(4, world::<3>, &bodies, drop);
}

#[test]
fn scratch_grows_and_hands_values_on() {
    let add: fn(&Scratch<u8>) = |counts| (0..2).for_each(|_| *counts.acquire() += 1);
    model(4, Scratch::default, &[add; 2], |mut counts| {
        assert!(counts.iter_mut().count() <= 2);
        assert_eq!(counts.merge(|a, b| a + b), Some(4));
    });
}
