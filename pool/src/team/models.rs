//! Loom models of what a team adds to the primitives, on the shipped code.

#![expect(clippy::arc_with_non_send_sync, reason = "loom's threads all run on one real thread")]

use std::sync::Arc;
use std::time::Duration;

use tussah_sync::Backoff;

use super::common::Common;
use super::ordered::Turns;
use crate::scheduler::models::{Stack, model, spawn};

fn team_of(size: usize) -> Arc<(Common, Stack)> {
    Arc::new((Common::new(size, Backoff::new(Duration::ZERO)), Stack::default()))
}

#[test]
fn a_member_that_returns_is_not_waited_for_and_its_writes_are_seen() {
    fn pass_barrier((common, data): &(Common, Stack)) {
        common.begin_tracking();
        common.barrier.wait().unwrap();
        assert_eq!(data.read(), 1);
    }
    model(2, || {
        let team = team_of(3);
        spawn(&team, pass_barrier);
        spawn(&team, pass_barrier);
        team.1.write(1);
        team.0.leave_early(0);
    });
}

/// One member notes the return under the team's lock, and another reads it there at once.
#[test]
fn whoever_sees_that_a_member_has_returned_sees_its_writes() {
    fn look((common, data): &(Common, Stack)) {
        common.begin_tracking();
        let has_returned = common.inner.lock().returned.iter().any(|rank| rank == 0);
        assert!(!has_returned || data.read() == 1);
    }
    model(2, || {
        let team = team_of(3);
        spawn(&team, look);
        spawn(&team, look);
        team.1.write(1);
        team.0.leave_early(0);
    });
}

#[test]
fn a_stop_ends_a_wait_for_a_turn_and_carries_writes() {
    model(4, || {
        let team = team_of(2);
        let (common, data) = &*team;
        spawn(&team, |(common, data)| {
            data.write(1);
            common.stop();
        });
        common.wait_for_turn(|| common.has_stopped());
        assert_eq!(data.read(), 1);
    });
}

/// The middle item skips its section, before or after the first has run.
#[test]
fn an_ordered_section_follows_the_earlier_ones() {
    fn pass<const ITEM: usize>((team, turns): &(Arc<(Common, Stack)>, Turns)) {
        if turns.pass(ITEM..ITEM + 1) {
            team.0.announce_turn();
        }
    }
    model(2, || {
        let team = team_of(3);
        let shared = Arc::new((Arc::clone(&team), Turns::new(&team.0, 0)));
        spawn(&shared, |shared| {
            shared.0.1.write(1);
            pass::<0>(shared);
        });
        spawn(&shared, pass::<1>);
        team.0.wait_for_turn(|| shared.1.has_reached(2));
        assert_eq!(team.1.read(), 1);
    });
}
