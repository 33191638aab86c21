use super::{Data, model};
use crate::RwSemaphore;

type World = (RwSemaphore, Data);

fn world<const MAX_READERS: usize>() -> World {
    (RwSemaphore::new(MAX_READERS), Data::default())
}

fn read((semaphore, data): &World) {
    let _permit = semaphore.read();
    data.read();
}

/// A reader that writes, which races unless it is the only one.
fn read_alone((semaphore, data): &World) {
    let _permit = semaphore.read();
    data.bump();
}

fn write((semaphore, data): &World) {
    let _permit = semaphore.write();
    data.bump();
}

fn is_free((semaphore, _): World) {
    assert_eq!((semaphore.waiting_readers(), semaphore.waiting_writers()), (0, 0));
    assert!(semaphore.try_write().is_some() && semaphore.try_read().is_some());
}

#[test]
fn two_readers_and_a_writer() {
    model(2, world::<2>, &[write, read, read], is_free);
}

#[test]
fn two_writers_and_a_reader() {
    model(2, world::<2>, &[write, write, read], is_free);
}

#[test]
fn readers_past_the_limit_wait_for_each_other() {
    model(2, world::<1>, &[read_alone as fn(&World); 3], is_free);
}

#[test]
fn passes_outlast_the_limit() {
    model(
        2,
        world::<1>,
        &[|world| (0..2).for_each(|_| write(world)), read_alone, read_alone],
        is_free,
    );
}

#[test]
fn the_phase_flips_back_and_forth() {
    let bodies: [fn(&World); 2] =
        [|world| (0..3).for_each(|_| write(world)), |world| (0..2).for_each(|_| read(world))];
    model(4, world::<1>, &bodies, is_free);
}

#[test]
fn a_failed_try_holds_nobody_back() {
    let try_write: fn(&World) =
        |(semaphore, data)| drop(semaphore.try_write().inspect(|_| data.bump()));
    model(2, world::<2>, &[try_write, read, read], is_free);
}
