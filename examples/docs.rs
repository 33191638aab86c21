//! Compiles and runs the code in `docs/`, so that it stays true.
#![cfg(doctest)]
#![doc = include_str!("../docs/promises.md")]
#![doc = include_str!("../docs/schedules.md")]
#![doc = include_str!("../docs/primitives.md")]
#![doc = include_str!("../docs/teams.md")]
#![doc = include_str!("../docs/algorithms.md")]
#![doc = include_str!("../docs/from-rayon.md")]
#![doc = include_str!("../docs/embedding.md")]
