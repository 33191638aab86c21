//! Runs one program on rayon, or on whatever a manifest patches in for it.

mod runner;

fn main() {
    runner::main();
}
