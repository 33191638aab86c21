//! The builder's options and errors.

use std::error::Error;
use std::sync::{Arc, Mutex};
use std::{io, thread};

use tussah::ThreadPoolBuilder;

use crate::support::*;

#[test]
fn each_worker_gets_its_name_and_index() {
    each_builder(|builder, size| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&seen);
        let note = move |index| {
            let name = thread::current().name().unwrap().to_owned();
            log.lock().unwrap().push((index, name, tussah::current_num_threads()));
        };
        drop(warm(builder().thread_name(|index| format!("w{index}")).start_handler(note)));
        seen.lock().unwrap().sort();
        let expected = Vec::from_iter((0..size).map(|index| (index, format!("w{index}"), size)));
        assert_eq!(*seen.lock().unwrap(), expected);
    });
}

#[test]
fn a_spawn_handler_may_borrow_and_sees_the_settings() {
    let mut seen = Vec::new();
    watched("scoped workers", || {
        thread::scope(|threads| {
            let pool = ThreadPoolBuilder::new()
                .num_threads(2)
                .stack_size(1 << 20)
                .thread_name(|index| index.to_string())
                .spawn_handler(|worker| {
                    seen.push(format!(
                        "{:?}",
                        (worker.index(), worker.name(), worker.stack_size())
                    ));
                    threads.spawn(|| worker.run());
                    Ok(())
                })
                .build();
            assert_eq!(pool.unwrap().join(|| 1, || 2), (1, 2));
        });
    });
    assert_eq!(seen, [r#"(0, Some("0"), Some(1048576))"#, r#"(1, Some("1"), Some(1048576))"#]);
}

#[test]
fn a_failed_build_names_the_thread_and_stops_the_others() {
    // The scope ends only if the two workers that started do exit.
    let error = watched("a failed build", || {
        thread::scope(|threads| {
            let spawn = |worker: tussah::ThreadBuilder| match worker.index() {
                2 => Err(io::Error::other("no more")),
                _ => Ok(_ = threads.spawn(|| worker.run())),
            };
            ThreadPoolBuilder::new().num_threads(4).spawn_handler(spawn).build().unwrap_err()
        })
    });
    assert_eq!(error.to_string(), "could not start thread 2: no more");
    assert_eq!(error.source().unwrap().to_string(), "no more");
}

#[test]
fn bad_settings_are_named() {
    let error = |builder: ThreadPoolBuilder| builder.build().unwrap_err().to_string();
    for count in [4097, usize::MAX] {
        let expected = format!("a pool has at most 4096 threads, but {count} were asked for");
        assert_eq!(error(ThreadPoolBuilder::new().num_threads(count)), expected);
    }
    let nul = ThreadPoolBuilder::new().thread_name(|_| "a\0b".to_owned());
    assert_eq!(error(nul), r#"the thread name "a\0b" contains a NUL byte"#);
}

#[test]
fn an_exit_handlers_spawn_is_not_lost() {
    each_builder(|builder, size| {
        let ran = Arc::new(Counter::default());
        let counter = Arc::clone(&ran);
        let on_exit = move |_| {
            let counter = Arc::clone(&counter);
            tussah::spawn(move || _ = counter.bump());
        };
        drop(warm(builder().exit_handler(on_exit)));
        assert_eq!(ran.get(), size);
    });
}
