//! Pipelines and task graphs.

mod graphs;
mod pipelines;
