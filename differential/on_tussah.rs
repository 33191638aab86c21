//! Runs one program on tussah.

// At the root of a crate, this replaces the dependency of that name in every module.
extern crate tussah as rayon;

mod runner;

fn main() {
    runner::main();
}
