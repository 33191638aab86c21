//! Timing a call and checking its result.

use std::hint::black_box;
use std::time::Duration;

use crate::sample::Sample;

/// Times `call`, with the drop of its result, and checks the last one.
pub fn checked<T: PartialEq>(time: Duration, expected: T, mut call: impl FnMut() -> T) -> Sample {
    let mut last = None;
    let sample = Sample::of(time, || {
        drop(last.take());
        last = Some(black_box(call()));
    });
    assert!(last == Some(expected));
    sample
}

/// Times `call` on copies of `values`, without the copying.
pub fn on_copies(
    time: Duration,
    values: &[u64],
    expected: Vec<u64>,
    mut call: impl FnMut(&mut [u64]),
) -> Sample {
    let mut copy = values.to_vec();
    let sample = Sample::with_setup(
        time,
        &mut copy,
        |copy| copy.copy_from_slice(values),
        |copy| call(black_box(copy)),
    );
    assert!(copy == expected);
    sample
}

/// Times `call`, which overwrites its cells, and then checks that it does so as `sequential` does.
pub fn filling<T: Clone + PartialEq>(
    time: Duration,
    mut blank: Vec<T>,
    sequential: impl Fn(&mut [T]),
    call: impl Fn(&mut [T]),
) -> Sample {
    let (mut cells, mut expected) = (blank.clone(), blank.clone());
    let sample = Sample::of(time, || call(black_box(&mut cells)));
    call(&mut blank);
    sequential(&mut expected);
    assert!(blank == expected);
    sample
}
