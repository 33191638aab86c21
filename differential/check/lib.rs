//! The parts of the differential check that need no thread pool: what a program is, and how one is
//! generated, judged and shrunk. docs/differential.md is the manual.

pub mod generate;
pub mod outcome;
pub mod program;
pub mod shrink;
pub mod term;
pub mod verdict;
