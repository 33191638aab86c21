//! Spans and events. A subscriber changes the path of every call in its process, so these tests
//! have a program of their own.
#![cfg(not(loom))]

mod support;

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, LazyLock, Mutex, mpsc};

use tracing::field::Field;
use tracing::span::Id;
use tracing::subscriber::{NoSubscriber, set_global_default, with_default};
use tracing::{Event, Span, Subscriber, info_span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tussah::prelude::*;
use tussah::{Schedule, ThreadPool, ThreadPoolBuilder};

use crate::support::*;

type Fields = HashMap<&'static str, String>;

/// Keeps the fields of the pool's events.
#[derive(Clone, Default)]
struct Log {
    events: Arc<Mutex<Vec<Fields>>>,
    panics_on_enter: Arc<AtomicBool>,
    closed: Arc<Counter>,
}

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields =
            Fields::from([("thread", std::thread::current().name().unwrap_or("").into())]);
        event.record(&mut |field: &Field, value: &dyn Debug| {
            _ = fields.insert(field.name(), format!("{value:?}"))
        });
        let is_held = fields["thread"] == "held" && fields["message"] == "parking";
        self.events.lock().unwrap().push(fields);
        if is_held {
            RELEASE.wait();
        }
    }

    fn on_enter(&self, _: &Id, _: Context<'_, S>) {
        if self.panics_on_enter.load(SeqCst) {
            fail("subscriber");
        }
    }

    fn on_close(&self, _: Id, _: Context<'_, S>) {
        self.closed.bump();
    }
}

impl Log {
    /// Calls `body` with a subscriber that is this thread's alone.
    fn scoped(body: impl FnOnce(&Self)) {
        LazyLock::force(&GLOBAL);
        let log = Self::default();
        with_default(tracing_subscriber::registry().with(log.clone()), || body(&log));
    }

    fn named(&self, message: &str) -> Vec<Fields> {
        self.events
            .lock()
            .unwrap()
            .iter()
            .filter(|fields| fields["message"] == message)
            .cloned()
            .collect()
    }
}

/// What a thread named "held" waits for, in the event of its parking.
static RELEASE: LazyLock<Signal> = LazyLock::new(Signal::default);

static GLOBAL: LazyLock<Log> = LazyLock::new(|| {
    let log = Log::default();
    set_global_default(tracing_subscriber::registry().with(log.clone())).unwrap();
    log
});

fn current_name() -> &'static str {
    Span::current().metadata().map_or("none", |span| span.name())
}

/// Sees every thread of each kind of call in the current pool run inside the span called `name`.
fn see_each_kind_in(name: &'static str, size: usize) {
    let meeting = || {
        let all = Visitors::default();
        move || (all.meet(size), assert_eq!(current_name(), name)).1
    };
    let leaf = meeting();
    tussah::parallel_for(0..size, Schedule::Static, |_| leaf());
    let leaf = meeting();
    tussah::scope(|scope| (0..size).for_each(|_| scope.spawn(|_| leaf())));
    tussah::team(size, |_| assert_eq!(current_name(), name));
    let (sender, seen) = mpsc::channel();
    tussah::spawn(move || sender.send(current_name()).unwrap());
    assert_eq!(seen.recv().unwrap(), name);
    assert_eq!(pollster::block_on(tussah::spawn_with_handle(current_name)).unwrap(), name);
}

fn spans_follow_work(pool: &ThreadPool, size: usize) {
    info_span!("outer").in_scope(|| {
        pool.install(|| {
            let all = Visitors::default();
            join_leaves(size, &|| (all.meet(size), assert_eq!(current_name(), "outer")).1);
            see_each_kind_in("outer", size);
            info_span!("inner").in_scope(|| see_each_kind_in("inner", size));
        });
        pool.scope(|scope| {
            let _at_spawn = info_span!("at spawn").entered();
            scope.spawn(|_| assert_eq!(current_name(), "at spawn"));
        });
    });
    pool.install(|| see_each_kind_in("none", size));
}

#[test]
fn work_runs_in_the_callers_span_under_the_global_subscriber() {
    LazyLock::force(&GLOBAL);
    each_pool(spans_follow_work);
}

#[test]
fn so_it_does_under_a_scoped_one_and_when_handed_over() {
    each_builder(|builder, size| {
        Log::scoped(|log| {
            spans_follow_work(&builder().build().unwrap(), size);
            let pool = builder().caller_works(false).build().unwrap();
            assert_eq!(info_span!("handed").in_scope(|| pool.install(current_name)), "handed");
            pool.parallel_for(0..99, Schedule::Static, |_| tracing::info!("item"));
            assert_eq!(log.named("item").len(), 99);
        });
    });
}

#[test]
fn a_loop_reports_its_schedule_its_chunks_and_its_threads() {
    each_pool(|pool, size| {
        for &schedule in Schedule::ALL {
            Log::scoped(|log| {
                let (all, subscriber) =
                    (Visitors::default(), tracing::dispatcher::get_default(Clone::clone));
                let run = || pool.parallel_for(0..500, schedule, |_| all.meet(size));
                without_history(|| tracing::dispatcher::with_default(&subscriber, run));

                let ([event], chunks) = (&log.named("loop")[..], log.named("chunk")) else {
                    panic!("not one loop")
                };
                let said = ["schedule", "len", "threads", "chunks", "inline"]
                    .map(|name| event[name].as_str());
                assert_eq!(
                    said.join(" "),
                    format!("{schedule} 500 {size} {} {}", chunks.len(), size == 1)
                );
                assert!(event["location"].contains("traced.rs"));
                let number = |chunk: &Fields, name| chunk[name].parse::<usize>().unwrap();
                let mut items = Vec::from_iter(
                    chunks.iter().flat_map(|at| number(at, "start")..number(at, "end")),
                );
                items.sort();
                assert!(items.into_iter().eq(0..500));
            });
        }
        Log::scoped(|log| {
            pool.install(|| {
                (0..99).into_par_iter().with_schedule(Schedule::Static).find_first(|_| true)
            });
            assert_eq!(log.named("loop")[0]["schedule"], "dynamic");
        });
    });
}

#[test]
fn an_empty_loop_is_reported_too() {
    Log::scoped(|log| {
        assert_eq!(tussah::scope(|_| (0..0).into_par_iter().sum::<u32>()), 0);
        assert_eq!(log.named("loop")[0]["len"], "0");
    });
}

#[test]
fn a_scope_keeps_its_span_open_though_its_body_leaves_it() {
    each_pool(|pool, _| {
        Log::scoped(|log| {
            let (span, has_left) = (info_span!("left").entered(), Signal::default());
            pool.in_place_scope(|scope| {
                scope.spawn(|_| (has_left.wait(), assert_eq!(log.closed.get(), 0)).1);
                drop(span);
                has_left.raise();
            });
            assert_eq!(log.closed.get(), 1);
        });
    });
}

#[test]
fn a_worker_reports_parking_and_a_failed_pin() {
    LazyLock::force(&GLOBAL);
    let said = |message| GLOBAL.named(message).iter().any(|fields| fields["thread"] == "reports");
    let builder = ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "reports".into());
    watched("one worker", || {
        let pool = warm(builder.pin_to([usize::MAX]));
        until(|| pool.stats()[0].parks > 0);
        assert!(said("could not pin") && said("parking"));
    });
}

#[test]
fn a_subscriber_that_panics_loses_no_work() {
    each_pool(|pool, size| {
        Log::scoped(|log| {
            let (ran, all, _span) =
                (Counter::default(), Visitors::default(), info_span!("outer").entered());
            let inner = info_span!("inner");
            let message = panic_of(|| {
                pool.scope(|scope| {
                    let _inner = inner.enter();
                    log.panics_on_enter.store(true, SeqCst);
                    (0..9).for_each(|_| scope.spawn(|_| _ = ran.bump()));
                });
            });
            pool.install(|| join_leaves(size, &|| all.meet(size)));
            assert_eq!((message.as_str(), ran.get()), ("subscriber", 9));
        });
    });
}

#[test]
fn no_event_comes_between_the_drops_of_leftover_items() {
    each_pool(|pool, _| {
        Log::scoped(|log| {
            let items = vec![String::new(); 100].into_par_iter();
            assert_eq!(pool.install(|| items.take(3).count()), 3);
            assert_eq!(log.named("loop").len(), 1);
        });
    });
}

#[test]
fn a_subscriber_that_blocks_a_worker_keeps_no_work_from_the_others() {
    LazyLock::force(&GLOBAL);
    let name = |index| if index == 0 { "held" } else { "free" }.to_owned();
    watched("a held worker", || {
        let pool = warm(ThreadPoolBuilder::new().num_threads(3).thread_name(name));
        until(|| GLOBAL.named("parking").iter().any(|fields| fields["thread"] == "held"));
        until(|| pool.stats()[1..].iter().all(|worker| worker.parks > worker.wakes));
        assert_eq!(pollster::block_on(pool.spawn_with_handle(|| 7)).unwrap(), 7);
        RELEASE.raise();
    });
}

/// tracing-subscriber closes a span's parent through the subscriber of the thread that drops it.
#[test]
fn a_task_that_is_the_last_to_have_a_span_closes_it_and_its_parent() {
    type Spawn = fn(&ThreadPool, Span);
    let spawns: [Spawn; 5] = [
        |pool, span| span.in_scope(|| pool.spawn(|| ())),
        |pool, span| span.in_scope(|| pool.spawn_with_handle(|| ()).detach()),
        |pool, span| pool.spawn(move || drop(span)),
        |pool, span| pool.spawn_with_handle(move || drop(span)).detach(),
        |pool, span| pool.spawn_with_handle(move || span).detach(),
    ];
    each_builder(|builder, _| {
        for (spawn, runs) in spawns.into_iter().flat_map(|spawn| [(spawn, true), (spawn, false)]) {
            let (pool, log) = (builder().build().unwrap(), Log::default());
            let (started, release) = (Arc::new(Counter::default()), Arc::new(Signal::default()));
            let size = pool.current_num_threads();
            for (started, release) in vec![(Arc::clone(&started), Arc::clone(&release)); size] {
                pool.spawn(move || (started.bump(), release.wait()).1);
            }
            until(|| started.get() == size);
            LazyLock::force(&GLOBAL);
            with_default(tracing_subscriber::registry().with(log.clone()), || {
                spawn(&pool, info_span!("parent").in_scope(|| info_span!("child")));
            });
            if runs {
                release.raise();
                pool.shutdown();
            } else {
                let release = OnDrop(move || release.raise());
                pool.spawn(move || drop(release));
                pool.shutdown_now();
            }
            assert_eq!(log.closed.get(), 2);
        }
    });
}

#[test]
fn so_does_a_task_of_a_scope() {
    each_pool(|pool, _| {
        LazyLock::force(&GLOBAL);
        let (log, dropped) = (Log::default(), Signal::default());
        pool.scope(|scope| {
            with_default(tracing_subscriber::registry().with(log.clone()), || {
                let child = info_span!("parent").in_scope(|| info_span!("child"));
                child.in_scope(|| scope.spawn(|_| dropped.wait()));
            });
            dropped.raise();
        });
        assert_eq!(log.closed.get(), 2);
    });
}

/// Has `size` threads emit an event in each kind of call, and returns how many that makes.
fn emit_in_each_kind(size: usize) -> usize {
    let meeting = || {
        let all = Visitors::default();
        move || (all.meet(size), tracing::info!("nested")).1
    };
    let leaf = meeting();
    tussah::parallel_for(0..size, Schedule::Static, |_| leaf());
    let leaf = meeting();
    tussah::scope(|scope| (0..size).for_each(|_| scope.spawn(|_| leaf())));
    2 * size + tussah::team(size, |_| tracing::info!("nested")).len()
}

/// Two subscribers number their first spans alike, and having no span is alike too.
#[test]
fn a_subscriber_that_is_set_inside_a_call_gets_the_events_of_its_own_work() {
    each_pool(|pool, size| {
        for in_spans in [false, true] {
            let enter = || in_spans.then(|| info_span!("first").entered());
            Log::scoped(|outer| {
                let _span = enter();
                pool.install(|| {
                    Log::scoped(|inner| {
                        let _span = enter();
                        assert_eq!(emit_in_each_kind(size), inner.named("nested").len());
                    });
                });
                assert_eq!(outer.named("nested").len(), 0);
            });
        }
    });
}

#[test]
fn work_that_is_called_with_tracing_silenced_is_silent() {
    each_pool(|pool, size| {
        let silenced = |body: &(dyn Fn() + Sync)| with_default(NoSubscriber::new(), body);
        Log::scoped(|outer| {
            pool.install(|| silenced(&|| _ = emit_in_each_kind(size)));
            silenced(&|| pool.install(|| _ = emit_in_each_kind(size)));
            assert_eq!((outer.named("nested").len(), GLOBAL.named("nested").len()), (0, 0));
        });
    });
}
