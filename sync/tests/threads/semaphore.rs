use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Barrier, Mutex};
use std::{iter, thread};

use tussah_sync::{Backoff, LocalSemaphores, RwSemaphore};

use crate::support::{each_crowd, on_threads, until, unwind_through, watched};

fn semaphore(max_readers: usize, backoff: &Backoff) -> RwSemaphore {
    let semaphore = RwSemaphore::new(max_readers);
    semaphore.with_reader_backoff(backoff.clone()).with_writer_backoff(backoff.clone())
}

#[test]
fn at_most_n_readers_or_one_writer() {
    const WRITER: usize = 1 << 16;
    each_crowd(|threads, backoff| {
        for (max_readers, write_every) in [(1, 3), (3, 5), (3, usize::MAX), (100, 1)] {
            let (semaphore, inside) = (semaphore(max_readers, &backoff), AtomicUsize::new(0));
            let stay = |weight, most| {
                assert!(inside.fetch_add(weight, Relaxed) + weight <= most);
                thread::yield_now();
                inside.fetch_sub(weight, Relaxed);
            };
            on_threads(threads, |id| {
                for round in id + 1..id + 100 {
                    if round % write_every == 0 {
                        let _permit = semaphore.try_write().unwrap_or_else(|| semaphore.write());
                        stay(WRITER, WRITER);
                    } else {
                        let _permit = semaphore.read();
                        stay(1, max_readers);
                    }
                }
            });
            assert_eq!(Vec::from_iter(iter::from_fn(|| semaphore.try_read())).len(), max_readers);
        }
    });
}

#[test]
fn n_readers_really_are_inside_together() {
    each_crowd(|threads, backoff| {
        let (semaphore, together) = (semaphore(threads, &backoff), Barrier::new(threads));
        let writer = Mutex::new(Some(semaphore.write()));
        on_threads(threads + 1, |id| {
            if id == threads {
                until(|| semaphore.waiting_readers() == threads);
                return drop(writer.lock().unwrap().take());
            }
            let _permit = semaphore.read();
            together.wait();
            assert!(semaphore.try_read().is_none() && semaphore.try_write().is_none());
            together.wait();
        });
    });
}

/// A reader is inside, two writers wait, and then more readers come than there is room for.
#[test]
fn the_sides_take_turns() {
    each_crowd(|readers, backoff| {
        let (semaphore, order) = (semaphore(2, &backoff), Mutex::new(String::new()));
        let note = |role| order.lock().unwrap().push(role);
        thread::scope(|threads| {
            let first = semaphore.read();
            for _ in 0..2 {
                threads.spawn(|| drop((semaphore.write(), note('w'))));
            }
            until(|| semaphore.waiting_writers() == 2);
            assert!(semaphore.try_read().is_none(), "a waiting writer holds back new readers");
            for _ in 0..readers {
                threads.spawn(|| drop((semaphore.read(), note('r'))));
            }
            until(|| semaphore.waiting_readers() == readers);
            drop(first);
        });
        assert_eq!(order.into_inner().unwrap(), format!("w{}w", "r".repeat(readers)));
    });
}

#[test]
fn neither_side_starves_the_other() {
    each_crowd(|threads, backoff| {
        for crowd_writes in [false, true] {
            let (semaphore, done) = (semaphore(4, &backoff), AtomicBool::new(false));
            let visit = |writes: bool| {
                let _permits =
                    (writes.then(|| semaphore.write()), (!writes).then(|| semaphore.read()));
                thread::yield_now();
            };
            on_threads(threads + 1, |id| {
                if id == threads {
                    (0..20).for_each(|_| visit(!crowd_writes));
                    done.store(true, Relaxed);
                }
                while !done.load(Relaxed) {
                    visit(crowd_writes);
                }
            });
        }
    });
}

#[test]
fn a_try_fails_only_for_its_stated_reasons() {
    each_crowd(|threads, _| {
        let semaphore = RwSemaphore::new(threads + 1);
        let _reader = semaphore.read();
        on_threads(threads, |_| {
            for _ in 0..2000 {
                assert!(semaphore.try_write().is_none() && semaphore.try_read().is_some());
            }
        });
    });
}

#[test]
fn a_panic_gives_the_permit_back() {
    watched(|| {
        let semaphore = RwSemaphore::new(1);
        unwind_through(|| semaphore.read());
        unwind_through(|| semaphore.write());
        assert!(semaphore.try_write().is_some());
    });
}

#[test]
fn each_group_has_a_writer_at_the_same_time() {
    each_crowd(|groups, backoff| {
        let local = LocalSemaphores::new(groups, || semaphore(1, &backoff));
        let together = Barrier::new(groups);
        on_threads(2 * groups, |id| drop((local.group(id / 2).write(), together.wait())));
    });
}

#[test]
#[should_panic(expected = "at least 1 reader, not 0")]
fn no_readers_are_refused() {
    RwSemaphore::new(0);
}

#[test]
#[should_panic(expected = "at most 65535 readers")]
fn too_many_readers_are_refused() {
    RwSemaphore::new(RwSemaphore::MAX_READERS + 1);
}

#[test]
#[should_panic(expected = "group 2 is out of range for 2 groups")]
fn a_group_out_of_range_is_refused() {
    LocalSemaphores::new(2, || RwSemaphore::new(1)).group(2);
}
