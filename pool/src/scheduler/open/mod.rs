//! *Open* work: rayon's policies, on the same workers, slots and forks.
//!
//! Open work differs from the rest in three ways. Its threads have an index, which is that of the
//! `desk` that they hold. A thread that waits for it takes any other open work. And callers from
//! outside hand it over. A lineage says whether work is open, and a call that turns open starts a
//! lineage of its own, so no isolated waiter outside it ever takes part.
//!
//! Invariant: **a thread whose current slot is open holds a desk of that pool.**

mod bell;
mod desk;
mod enter;
mod group;
mod lease;
mod mail;
mod queues;
mod team;
mod waiting;

pub(super) use bell::sleep_in;
pub(crate) use bell::wait_on;
pub(super) use desk::Desks;
pub(crate) use enter::{adopt, at_desk, enter, is_in_a_pool, open_slot};
pub(crate) use group::{GroupCore, Kind};
pub(super) use lease::{Lease, forget_leases};
pub(crate) use lease::{held_desk, holds_a_desk};
pub(super) use mail::{has_own_mail, serve_own_mail};
pub use queues::Order;
pub(super) use team::TeamDesks;
pub(super) use waiting::{WorkersTurn, help_until};
pub(crate) use waiting::{then_its_jobs, yield_now};
