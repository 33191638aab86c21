//! Runs a program on the pools.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, thread};

use tussah::flow::Graph;
use tussah::prelude::*;
use tussah::{CancelToken, Schedule, Scope, Team, ThreadPool};

use crate::ledger::{Input, Output, sealed};
use crate::program::*;

/// Runs a node, and checks it however it ends.
pub fn run(node: Input) -> Output {
    let (ledger, id) = (&*node.ledger, node.id);
    let _frame = ledger.start(id);
    let kind = ledger.program.nodes[id].kind;
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| call(&node, kind)))
        .map(|inner| digest([id as u64 + 1, inner]));
    let must_run = match kind {
        Kind::Tasks { fate: Fate::Spawn | Fate::Detach | Fate::Drop, .. } => None,
        Kind::Loop { form: LoopForm::FindFirst { at }, .. } => Some(at + 1),
        // The result shows whether these ran every item.
        Kind::Loop { .. } | Kind::Stream { .. } | Kind::Team { .. } => Some(0),
        Kind::Pipeline { .. } | Kind::Graph { .. } => Some(0),
        Kind::Tasks { fate: Fate::CancelAndWait, .. } => Some(0),
        _ => Some(usize::MAX),
    };
    must_run.into_iter().for_each(|must_run| ledger.check_children(id, must_run));
    ledger.end(id, outcome.as_ref().ok().copied());
    node.output(outcome.unwrap_or_else(|payload| {
        let is_own = payload.downcast_ref::<Output>().is_some_and(|output| output.is_from(&node));
        ledger.check(is_own, id, format_args!("got a stranger's panic"));
        panic::resume_unwind(payload)
    }))
}

fn digest_of(outputs: impl IntoIterator<Item = Output>) -> u64 {
    digest(outputs.into_iter().map(|output| output.digest))
}

/// The outputs of a call that returns none.
#[derive(Default)]
struct Tray(Mutex<Vec<Output>>);

impl Tray {
    fn put(&self, output: Output) {
        self.0.lock().unwrap().push(output);
    }

    fn digest_as_put(self) -> u64 {
        digest_of(self.0.into_inner().unwrap())
    }

    fn digest(mut self) -> u64 {
        self.0.get_mut().unwrap().sort_by_key(|output| output.id);
        self.digest_as_put()
    }
}

/// Returns the digest of the children's results.
fn call(node: &Input, kind: Kind) -> u64 {
    let in_turn = || digest_of(node.children().into_iter().map(run));
    match kind {
        Kind::Leaf(pause) => {
            leaf(pause);
            NOTHING
        }
        Kind::Panic => panic::resume_unwind(Box::new(node.output(NOTHING))),
        Kind::Resize { pool, size } => {
            node.ledger.world().pools[pool].resize(size).unwrap();
            NOTHING
        }
        Kind::Catch => panic::catch_unwind(AssertUnwindSafe(in_turn)).unwrap_or(NOTHING),
        Kind::Install { pool } => node.ledger.world().pools[pool].install(in_turn),
        Kind::Lock { lock, as_blocking } => {
            let world = node.ledger.world();
            let take = || world.locks[lock].lock().unwrap_or_else(PoisonError::into_inner);
            let _held = if as_blocking { tussah::blocking(take) } else { take() };
            in_turn()
        }
        Kind::Hint(Hint::Background) => tussah::background(in_turn),
        Kind::Hint(Hint::Blocking) => tussah::blocking(in_turn),
        Kind::Hint(Hint::KeepWarm) if node.ledger.world().spins => tussah::keep_warm(in_turn),
        Kind::Hint(Hint::KeepWarm) => in_turn(),
        Kind::Hint(Hint::CancelledToken) => {
            let token = CancelToken::new();
            token.cancel();
            token.run(in_turn)
        }
        Kind::Join => {
            let [first, second] = node.children().try_into().ok().expect("two halves");
            digest_of(<[Output; 2]>::from(tussah::join(|| run(first), || run(second))))
        }
        Kind::Scope(form) => scope(node, form),
        Kind::Loop { form, schedule, min_len, max_len, threads } => {
            let items = node.children().into_par_iter().with_min_len(min_len).with_max_len(max_len);
            parallel_loop(node, form, items.with_schedule(schedule).with_max_threads(threads))
        }
        Kind::Stream { window } => {
            let mut outputs = Vec::new();
            tussah::algo::map_ordered(node.children(), window, run, |output| outputs.push(output));
            digest_of(outputs)
        }
        Kind::Pipeline { limit } => pipeline(node, limit),
        Kind::Graph { pool } => graph(node, &node.ledger.world().pools[pool]),
        Kind::Team { form, schedule, size } => team(node, form, schedule, size),
        Kind::Tasks { fate, pool } => tasks(node, fate, &node.ledger.world().pools[pool]),
    }
}

fn leaf(pause: Pause) {
    match pause {
        Pause::None => {}
        Pause::Yield => thread::yield_now(),
        Pause::Spin => {
            let end = Instant::now() + Duration::from_micros(25);
            while Instant::now() < end {
                hint::spin_loop();
            }
        }
    }
}

fn scope(node: &Input, form: ScopeForm) -> u64 {
    let tray = Tray::default();
    match form {
        ScopeForm::Plain => tussah::scope(|scope| scope_body(scope, node, &tray, true)),
        ScopeForm::InPlace { pool } => node.ledger.world().pools[pool]
            .in_place_scope(|scope| scope_body(scope, node, &tray, false)),
        ScopeForm::Cancellable => {
            tussah::cancellable_scope(|scope| scope_body(scope, node, &tray, true))
                .expect("no token is cancelled")
        }
        ScopeForm::Fifo => tussah::scope_fifo(|scope| {
            for child in node.children() {
                scope.spawn_fifo(|_| tray.put(run(child)));
            }
        }),
    }
    tray.digest()
}

/// Spawns from the body, from tasks, and from calls inside tasks.
fn scope_body<'s>(scope: &Scope<'s>, node: &Input, tray: &'s Tray, body_works: bool) {
    let mut children = node.children();
    let own = if body_works && node.id % 2 == 0 { children.pop() } else { None };
    for child in children {
        let way = child.id % 4;
        let task = move |_: &Scope<'s>| tray.put(run(child));
        match way {
            0 => scope.spawn(|scope| scope.spawn(task)),
            1 => scope.spawn(|scope| {
                sealed(|| tussah::join(thread::yield_now, || scope.spawn(task)));
            }),
            _ => scope.spawn(task),
        }
    }
    own.into_iter().for_each(|child| tray.put(run(child)));
}

/// Each child runs in one of the stages, and passes through the others.
fn pipeline(node: &Input, limit: usize) -> u64 {
    let stage = |stage: usize| {
        move |item: Result<Output, Input>| match item {
            Err(child) if child.id % 4 == stage => Ok(run(child)),
            item => item,
        }
    };
    let mut outputs = Vec::new();
    tussah::flow::pipeline(node.children().into_iter().map(Err).map(stage(0)), limit)
        .map(stage(1))
        .any_order()
        .map(stage(2))
        .in_order()
        .for_each(|item| outputs.extend(stage(3)(item).ok()));
    digest_of(outputs)
}

/// Most children depend on one or two earlier ones, and the leaves among some are tied.
fn graph(node: &Input, pool: &ThreadPool) -> u64 {
    let own_tray = Tray::default();
    let (tray, ledger) = (&own_tray, &*node.ledger);
    let (mut graph, mut added) = (Graph::new().local(), Vec::new());
    for child in node.children() {
        let (id, mut child) = (child.id, Some(child));
        let before =
            Vec::from_iter(added.iter().rev().skip(id % 3).step_by(2).take(id % 3).copied());
        let inputs = before.clone();
        let body = move || {
            inputs.iter().for_each(|&(input, _)| ledger.check_has_ended(input));
            tray.put(run(child.take().expect("a graph runs each node once")));
        };
        let is_tied = id % 4 == 0 && matches!(ledger.program.nodes[id].kind, Kind::Leaf(_));
        let after = if is_tied { graph.add_on_caller("", body) } else { graph.add("", body) };
        before.iter().for_each(|&(_, before)| _ = graph.add_edge(before, after));
        added.push((id, after));
    }
    graph.run_in(pool).expect("there is no cycle, and no token is cancelled");
    drop(graph);
    own_tray.digest()
}

fn parallel_loop(
    node: &Input,
    form: LoopForm,
    items: impl IndexedParallelIterator<Item = Input>,
) -> u64 {
    let (ledger, tray) = (&*node.ledger, Tray::default());
    let Node { children, tokens, .. } = &ledger.program.nodes[node.id];
    match form {
        LoopForm::ForEach => {
            items.for_each(|item| tray.put(run(item)));
            tray.digest()
        }
        LoopForm::Collect => digest_of(items.map(run).collect::<Vec<_>>()),
        LoopForm::Reduce => {
            digest_of(items.map(|item| vec![run(item)]).reduce(Vec::new, concatenate))
        }
        LoopForm::MapInit => {
            // The state holds the ledger, so it too must be dropped.
            let state = || (thread::current().id(), node.ledger.clone());
            let outputs = items.map_init(state, |(owner, _), item| {
                assert_eq!(*owner, thread::current().id(), "a loop's state changed threads");
                run(item)
            });
            digest_of(outputs.collect::<Vec<_>>())
        }
        LoopForm::FindFirst { at } => {
            digest_of(items.map(run).find_first(|output| output.id >= children[at]))
        }
        LoopForm::Cancellable { at } => {
            let token = CancelToken::new();
            let body = |item: Input| {
                if at.is_some_and(|at| item.id == children[at]) {
                    token.cancel();
                }
                tray.put(run(item));
            };
            let is_whole = token.run(|| items.cancellable().for_each(body)).is_ok();
            let may_be_whole = at.is_none() && *tokens != Tokens::Cancelled;
            let may_be_cut = at.is_some() || *tokens != Tokens::Clear;
            let is_right = if is_whole { may_be_whole } else { may_be_cut };
            ledger.check(is_right, node.id, format_args!("is wrong about being cancelled"));
            match at {
                Some(_) => NOTHING,
                None if is_whole => tray.digest(),
                // An outer token has cut it short, at a point that no sequential run can tell.
                None => digest(children.iter().filter_map(|&child| ledger.expected[child])),
            }
        }
    }
}

fn concatenate<T>(mut left: Vec<T>, right: Vec<T>) -> Vec<T> {
    left.extend(right);
    left
}

fn team(node: &Input, form: TeamForm, schedule: Schedule, size: usize) -> u64 {
    let items: Vec<_> = node.children().into_iter().map(|item| Mutex::new(Some(item))).collect();
    let (all, tray) = (|| 0..items.len(), Tray::default());
    let item = |index: usize| {
        let input = items[index].lock().unwrap().take();
        run(input.expect("a team runs each item once"))
    };
    let work = |index| tray.put(item(index));
    let member = |team: &Team<'_>| {
        match form {
            TeamForm::Loop => _ = team.for_each(all(), schedule, work),
            TeamForm::NoWait => _ = team.share(all(), schedule).nowait().for_each(work),
            TeamForm::Ordered => {
                _ = team.share(all(), schedule).for_each_ordered(|index, turn| {
                    let output = item(index);
                    turn.ordered(|| tray.put(output));
                });
            }
            TeamForm::Singles => all().for_each(|index| _ = team.single_nowait(|| work(index))),
            TeamForm::Cancel { at } => {
                let cancel_or_work = |index| if index == at { team.cancel() } else { work(index) };
                assert!(team.for_each(all(), schedule, cancel_or_work).is_cancelled());
                return team.rank();
            }
        }
        let ranks = sealed(|| team.reduce(vec![team.rank()], concatenate));
        assert_eq!(ranks, Some((0..team.size()).collect()));
        assert_eq!(tray.0.lock().unwrap().len(), items.len(), "a member passed a barrier early");
        team.rank()
    };
    let ranks = tussah::team(size, member);
    assert!((1..=size).contains(&ranks.len()) && ranks.iter().copied().eq(0..ranks.len()));
    match form {
        TeamForm::Cancel { .. } => NOTHING,
        TeamForm::Ordered => tray.digest_as_put(),
        _ => tray.digest(),
    }
}

fn tasks(node: &Input, fate: Fate, pool: &ThreadPool) -> u64 {
    let children = node.children().into_iter();
    if fate == Fate::Spawn {
        children.for_each(|child| pool.spawn(|| drop(run(child))));
        return NOTHING;
    }
    let handles: Vec<_> = children.map(|child| pool.spawn_with_handle(|| run(child))).collect();
    if node.id % 2 == 0 {
        thread::yield_now();
    }
    match fate {
        Fate::Wait => {
            let results: Vec<_> = handles.into_iter().map(|handle| handle.wait()).collect();
            return digest_of(results.into_iter().map(|result| {
                result.unwrap_or_else(|error| panic::resume_unwind(error.into_panic().unwrap()))
            }));
        }
        Fate::CancelAndWait => {
            for handle in handles {
                handle.cancel();
                assert!(handle.wait().err().is_none_or(|error| error.is_cancelled()));
            }
        }
        Fate::Detach => handles.into_iter().for_each(|handle| handle.detach()),
        Fate::Spawn | Fate::Drop => drop(handles),
    }
    NOTHING
}
