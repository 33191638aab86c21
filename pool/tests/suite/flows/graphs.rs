//! Task graphs.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use tussah::flow::{Graph, GraphError};
use tussah::prelude::*;
use tussah::{CancelToken, ThreadPoolBuilder};

use crate::support::{
    Counter, Signal, Visitors, each_builder, each_pool, fail, on_callers, panic_of, peak_at_work,
    watched, with_workers_blocked,
};

#[test]
fn each_run_of_a_random_graph_has_each_node_once_after_its_predecessors() {
    each_builder(|builder, size| {
        let mut rng = fastrand::Rng::with_seed(size as u64);
        let pools = [true, false].map(|works| builder().caller_works(works).build().unwrap());
        for _ in 0..12 {
            let (len, caller) = (rng.usize(..80), thread::current().id());
            let runs = &Vec::from_iter((0..len).map(|_| AtomicUsize::new(0)));
            let (mut graph, mut nodes) = (Graph::new().local(), Vec::new());
            for at in 0..len {
                let before = Vec::from_iter((0..rng.usize(..4).min(at)).map(|_| rng.usize(..at)));
                let (inputs, mut own_runs) = (before.clone(), 0);
                let mut body = move || {
                    own_runs += 1;
                    assert!(inputs.iter().all(|&input| runs[input].load(Relaxed) == own_runs));
                    (0..at % 3).into_par_iter().for_each(|_| thread::yield_now());
                    runs[at].store(own_runs, Relaxed);
                };
                let node = match rng.usize(..6) {
                    0 => graph.add_on_caller("tied", move || {
                        (assert_eq!(thread::current().id(), caller), body()).1
                    }),
                    _ => graph.add("shared", body),
                };
                before.iter().for_each(|&input| _ = graph.add_edge(nodes[input], node));
                nodes.push(node);
            }
            for run in 1..=6 {
                graph.run_in(&pools[run % 2]).unwrap();
                assert!(runs.iter().all(|runs| runs.load(Relaxed) == run));
            }
        }
    });
}

#[test]
fn n_nodes_run_at_once_and_no_more() {
    each_pool(|pool, size| {
        let visitors = Visitors::default();
        let mut graph = Graph::new();
        let root = graph.add("root", || ());
        for _ in 0..size {
            let node = graph.add("meets", || visitors.meet(size));
            graph.add_edge(root, node);
        }
        pool.install(|| graph.run()).unwrap();

        let peak = peak_at_work(|item| {
            let mut graph = Graph::new();
            (0..200).for_each(|_| _ = graph.add("item", || item()));
            graph.run_in(pool).unwrap();
        });
        assert!(peak <= size);
    });
}

#[test]
fn the_longest_chain_goes_first_and_a_thread_goes_on_with_a_successor() {
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let order = &Mutex::new(String::new());
    let mut graph = Graph::new();
    let [lone, a, b, x, y, z, side] = ["l", "a", "b", "x", "y", "z", "s"]
        .map(|name| graph.add(name, move || order.lock().unwrap().push_str(name)));
    graph.add_edge(a, b).add_edge(x, side).add_edge(x, y).add_edge(y, z);
    graph.run_in(&pool).unwrap();
    graph.set_cost(lone, 9).set_cost(side, 5).run_in(&pool).unwrap();
    assert_eq!(*order.lock().unwrap(), ["xyzabls", "lxsabyz"].concat());
}

#[test]
fn a_tied_node_runs_while_a_worker_is_in_a_node_that_waits_for_it() {
    each_builder(|builder, size| {
        for caller_works in [true, false] {
            let pool = builder().caller_works(caller_works).build().unwrap();
            let (drawn, frames) = (Signal::default(), Rc::new(Cell::new(0)));
            let mut graph = Graph::new().local();
            let first = graph.add("first", thread::yield_now);
            let waits = graph.add("waits", || drawn.wait());
            let draw = graph.add_on_caller("draw", || (frames.set(size), drawn.raise()).1);
            graph.add_edge(first, waits).add_edge(first, draw).run_in(&pool).unwrap();
            assert_eq!(frames.get(), size);
        }
    });
}

#[test]
fn a_tied_root_runs_beside_the_other_roots() {
    each_builder(|builder, size| {
        for caller_works in [true, false] {
            let pool = builder().num_threads(size.max(2)).caller_works(caller_works);
            let both = Visitors::default();
            let mut graph = Graph::new().local();
            graph.add_on_caller("tied", || both.meet(2));
            graph.add("shared", || both.meet(2));
            graph.run_in(&pool.build().unwrap()).unwrap();
        }
    });
}

#[test]
fn a_tied_node_does_not_wait_for_a_long_one_when_the_caller_comes_from_another_pool() {
    each_builder(|builder, size| {
        let home = builder().build().unwrap();
        let pool = builder().num_threads(size.max(2)).caller_works(false).build().unwrap();
        for _ in 0..20 {
            home.install(|| {
                let (begun, drawn) = (Signal::default(), Signal::default());
                let mut graph = Graph::new().local();
                let long = graph.add("long", || (begun.raise(), drawn.wait()).1);
                let first = graph.add("first", || begun.wait());
                let draw = graph.add_on_caller("draw", || drawn.raise());
                graph.set_cost(long, 9).add_edge(first, draw).run_in(&pool).unwrap();
            });
        }
    });
}

#[test]
fn after_a_failure_a_panic_or_a_cancel_no_dependant_begins_and_the_next_run_is_whole() {
    each_pool(|pool, _| {
        let (fate, token, ran) = (Mutex::new(""), CancelToken::new(), Counter::default());
        let mut graph = Graph::fallible();
        let culprit = graph.try_add("culprit", || {
            let fate = *fate.lock().unwrap();
            match fate {
                "fail" => return Err(7),
                "panic" => fail("panic"),
                "cancel" => token.cancel(),
                _ => {}
            }
            Ok(())
        });
        graph.set_cost(culprit, 0);
        for _ in 0..20 {
            let (other, dependant) =
                (graph.add("other", || ()), graph.add("dependant", || _ = ran.bump()));
            let second = graph.add("second", || ());
            graph
                .add_edge(culprit, dependant)
                .add_edge(other, dependant)
                .add_edge(second, dependant);
        }
        for (round, way) in ["fail", "panic", "cancel"].into_iter().enumerate() {
            *fate.lock().unwrap() = way;
            let mut run = || token.run(|| graph.run_in(pool));
            match way {
                "fail" => {
                    assert_eq!(run(), Err(GraphError::Failed { node: "culprit".into(), error: 7 }))
                }
                "panic" => assert_eq!(panic_of(run), "panic"),
                _ => assert_eq!(run(), Err(GraphError::Cancelled)),
            }
            assert_eq!(ran.get(), 20 * round);
            *fate.lock().unwrap() = "";
            graph.run_in(pool).unwrap();
            assert_eq!(ran.get(), 20 * (round + 1));
        }
    });
}

#[test]
fn a_cycle_is_an_error_that_names_just_its_nodes() {
    let mut graph = Graph::new();
    let [into, a, b, c, out] =
        ["into", "a", "b", "c", "out"].map(|name| graph.add(name, || unreachable!()));
    graph.add_edge(into, a).add_edge(a, out).add_edge(a, b).add_edge(b, c).add_edge(c, a);
    assert_eq!(graph.run(), Err(GraphError::Cycle(["a", "b", "c"].map(String::from).into())));

    let mut graph = Graph::new();
    let node = graph.add("self", || ());
    graph.run().unwrap();
    let error = graph.add_edge(node, node).run().unwrap_err();
    assert_eq!(error.to_string(), r#"the graph has a cycle: "self" -> "self""#);
}

#[test]
fn a_node_of_another_graph_is_refused() {
    let (mut graph, mut other) = (Graph::new(), Graph::new());
    let (own, foreign) = (graph.add("own", || ()), other.add("foreign", || ()));
    for (before, after) in [(own, foreign), (foreign, own)] {
        let message = panic_of(|| _ = graph.add_edge(before, after));
        assert_eq!(message, "the node belongs to another graph");
    }
    graph.run().unwrap();
}

#[test]
fn a_long_chain_takes_no_stack() {
    let ran = Counter::default();
    let mut graph = Graph::new();
    let nodes = Vec::from_iter((0..100_000).map(|_| graph.add("", || _ = ran.bump())));
    nodes.windows(2).for_each(|pair| _ = graph.add_edge(pair[0], pair[1]));
    watched("a chain", || graph.run()).unwrap();
    assert_eq!(ran.get(), 100_000);
}

#[test]
fn the_caller_can_finish_alone_and_a_node_may_run_a_graph() {
    each_pool(|pool, _| {
        let ran = &Counter::default();
        let mut outer = Graph::new();
        for _ in 0..5 {
            let mut inner = Graph::new();
            (0..5).for_each(|_| _ = inner.add("inner", || _ = ran.bump()));
            outer.add("outer", move || inner.run().unwrap());
        }
        outer.run_in(pool).unwrap();
        with_workers_blocked(pool, || outer.run_in(pool)).unwrap();
        assert_eq!(ran.get(), 50);
    });
}

#[test]
fn graphs_may_cross_between_two_small_pools_in_both_directions() {
    for caller_works in [true, false] {
        let small =
            || ThreadPoolBuilder::new().num_threads(1).caller_works(caller_works).build().unwrap();
        let (pools, ran) = ([small(), small()], Counter::default());
        watched("two pools", || {
            for _ in 0..100 {
                let both = Visitors::default();
                on_callers(2, |own| {
                    pools[own].install(|| {
                        both.meet(2);
                        let mut graph = Graph::new().local();
                        let shared = graph.add("shared", || _ = ran.bump());
                        let tied = graph.add_on_caller("tied", || _ = ran.bump());
                        let last = graph.add("last", || _ = ran.bump());
                        graph.add_edge(shared, tied).add_edge(tied, last);
                        graph.run_in(&pools[1 - own]).unwrap();
                    });
                });
            }
        });
        assert_eq!(ran.get(), 600);
    }
}

#[test]
fn it_prints_itself_for_graphviz_whatever_the_names() {
    let mut graph = Graph::new().local();
    let (odd, tied) = (graph.add("a \"b\"\n\\&", || ()), graph.add_on_caller("draw", || ()));
    let lines = [
        "digraph {",
        r#"    n0 [label="a \"b\"\n\\&amp;"];"#,
        "    n0 -> n1;",
        r#"    n1 [label="draw", shape=box];"#,
        "}\n",
    ];
    assert_eq!(graph.add_edge(odd, tied).to_dot(), lines.join("\n"));
}
