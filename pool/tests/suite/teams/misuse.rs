//! Mistakes that get a message, and not a hang.

use tussah::{Schedule, Team, ThreadPoolBuilder};

use crate::support::{panic_of, watched};

/// Asserts that `member`, in a team of three, panics with a message that has `expected` in it.
#[track_caller]
fn refuses<R: Send>(expected: &str, member: fn(&Team<'_>) -> R) {
    let pool = ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let message = watched(expected, || panic_of(|| pool.team(3, member)));
    assert!(message.contains(expected), "{message}");
}

#[test]
fn size_zero() {
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let expected = "a team needs a size of at least 1, not 0";
    assert_eq!(panic_of(|| pool.team(0, |_| ())), expected);
    assert_eq!(panic_of(|| pool.install(|| tussah::try_team(0, |_| ()))), expected);
}

#[test]
fn a_rank_out_of_range() {
    refuses("rank 3 is out of range for a team of 3", |team| team.masked(3, || ()));
    refuses("rank 3 is out of range for a team of 3", |team| team.named_barrier("b", 0..).wait());
}

#[test]
fn the_wrong_ranks_at_a_named_barrier() {
    refuses(r#"too many waiters: rank 2 came to the barrier "b", which is for [0, 1]"#, |team| {
        team.named_barrier("b", 0..2).wait()
    });
    refuses("needs at least 1 rank", |team| team.named_barrier("b", []).wait());
    refuses(r#""b" is for the ranks ["#, |team| team.named_barrier("b", [team.rank()]).wait());
}

#[test]
fn members_that_disagree() {
    let expected = "must meet the same constructs in the same order";
    refuses(expected, |team| team.for_each(0..team.rank(), Schedule::Static, |_| ()));
    refuses(expected, |team| team.for_each(0..9, Schedule::ALL[team.rank()], |_| ()));
    refuses("a reduction of `u8`", |team| match team.rank() {
        0 => team.reduce(0_u8, u8::max).is_some(),
        _ => team.reduce(0_i8, i8::max).is_some(),
    });
}

#[test]
fn a_closing_barrier_taken_for_a_plain_one() {
    refuses("the loop over 0..9 (static) where another came to a barrier", |team| {
        if team.rank() == 0 {
            team.for_each(0..9, Schedule::Static, |_| ());
        }
        team.barrier()
    });
    refuses("where another came to a barrier", |team| {
        if team.rank() == 0 {
            team.barrier();
        }
        team.reduce(1, i32::max)
    });
}

#[test]
fn waits_inside_other_constructs() {
    refuses("a barrier needs the whole team, so it cannot stand inside `critical`", |team| {
        team.critical("c", || team.barrier())
    });
    refuses("cannot stand inside `master`", |team| team.master(|| team.reduce(0, i32::max)));
    refuses("`single` needs the whole team, so it cannot stand inside a loop", |team| {
        team.for_each(0..9, Schedule::Dynamic, |_| _ = team.single(|| ()))
    });
    refuses("a named barrier waits for other members", |team| {
        team.critical("c", || team.master(|| team.named_barrier("b", 0..3).wait()))
    });
    refuses("an ordered section waits for other members", |team| {
        let items = team.share(0..9, Schedule::Dynamic);
        items.for_each_ordered(|_, turn| _ = team.critical("c", || turn.ordered(|| ())))
    });
    refuses(r#"is in the critical section "c" already"#, |team| {
        team.critical("c", || team.critical("d", || team.critical("c", || ())));
    });
}
