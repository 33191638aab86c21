//! A graph's nodes and edges, without their closures, and what can be told from those alone.

use std::fmt::Write;

pub(super) struct Vertex {
    pub(super) name: String,
    pub(super) cost: u32,
    pub(super) is_tied: bool,
    pub(super) successors: Vec<usize>,
}

/// For each vertex, the cost of the costliest chain that starts there. The error is a cycle.
pub(super) fn chain_costs(vertices: &[Vertex]) -> Result<Vec<u64>, Vec<usize>> {
    const UNSEEN: u64 = u64::MAX;
    const ON_PATH: u64 = u64::MAX - 1;
    let mut costs = vec![UNSEEN; vertices.len()];
    // A depth-first search with a stack of its own, since a chain may be of any length.
    let mut path = Vec::new();
    for start in 0..vertices.len() {
        if costs[start] == UNSEEN {
            costs[start] = ON_PATH;
            path.push((start, vertices[start].successors.iter()));
        }
        while let Some((at, successors)) = path.last_mut() {
            match successors.next() {
                Some(&next) if costs[next] == ON_PATH => {
                    return Err(path.iter().map(|it| it.0).skip_while(|&it| it != next).collect());
                }
                Some(&next) if costs[next] == UNSEEN => {
                    costs[next] = ON_PATH;
                    path.push((next, vertices[next].successors.iter()));
                }
                Some(_) => {}
                None => {
                    let rest = vertices[*at].successors.iter().map(|&next| costs[next]).max();
                    costs[*at] = u64::from(vertices[*at].cost) + rest.unwrap_or(0);
                    path.pop();
                }
            }
        }
    }
    Ok(costs)
}

/// The graph in Graphviz's language.
pub(super) fn dot(vertices: &[Vertex]) -> String {
    let mut text = String::from("digraph {\n");
    for (at, Vertex { name, is_tied, successors, .. }) in vertices.iter().enumerate() {
        let label = name.replace('\\', r"\\").replace('"', r#"\""#).replace('&', "&amp;");
        let shape = if *is_tied { ", shape=box" } else { "" };
        _ = writeln!(text, "    n{at} [label=\"{}\"{shape}];", label.replace('\n', r"\n"));
        for next in successors {
            _ = writeln!(text, "    n{at} -> n{next};");
        }
    }
    text + "}\n"
}
