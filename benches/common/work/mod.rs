//! The work that is timed. Each piece checks its result against a sequential computation.
//!
//! `pace` is always the result of `steps_per_micro`, the same for all contestants. `benches/cpp`
//! has the same work for the contestants in C++.

pub mod algorithm;
mod check;
pub mod churn;
pub mod fork;
pub mod guest;
mod kernels;
pub mod levels;
pub mod loops;
pub mod primitive;
mod puzzles;
pub mod reduction;
pub mod shapes;
pub mod tasks;

#[derive(Clone, Copy)]
pub enum Job {
    Loop(loops::Loop),
    Fork(fork::Fork),
    Reduction(reduction::Reduction),
    /// This many scoped tasks that do next to nothing.
    Tasks(usize),
    /// A breadth-first search of a graph with this many vertices.
    Levels(usize),
    Shape(shapes::Shape),
    Algorithm(algorithm::Algorithm),
    Guest(guest::Guest),
    Primitive(primitive::Primitive),
}
