//! One module for each promise of `docs/promises.md`.

mod clean_end;
mod forks_are_real;
mod isolation;
mod no_idle_tail;
mod order;
mod panics;
mod quiet;
mod size_is_a_limit;
mod state_is_made_once;
mod the_caller_works;
