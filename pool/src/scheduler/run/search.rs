//! Taking work from other threads' slots.
//!
//! A search first reads hints, which disturbs nobody. It then *pins* the work, by claiming the
//! fork, entering the region or locking the task's queue, and only then decides from the true
//! ancestry whether it may have it. Of one thread's work it takes the oldest. That too is decided
//! with the work pinned, because a searcher may be held up between seeing no older work and finding
//! the newer. For the same reason it checks then that the thread has passed over no other work.

use std::time::Duration;
use std::{mem, ptr};

use tussah_sync::Backoff;

use super::participant::{Found, Stolen, ThiefRole, Work};
use super::task_picker::TaskPicker;
use super::thief::Thief;
use crate::scheduler::base::races::race_point;
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::wake;
use crate::scheduler::queue::fork_deque::Effort;
use crate::scheduler::queue::lanes::Seq;
use crate::scheduler::queue::latch::CallId;
use crate::scheduler::queue::task_queue::{Choice, Filling};
use crate::scheduler::slot::age::Overtaken;
use crate::scheduler::slot::nest::Nested;
use crate::scheduler::slot::region::RegionKind;
use crate::scheduler::slot::thread_slot::{OpenWork, Slot};
use crate::shim::atomic::AtomicU16;
use crate::shim::atomic::Ordering::Relaxed;
use crate::tuning::GRACE;

/// Takes the oldest work that `thief` may have from the first of the `victims` that has some.
pub(crate) fn find<'a, V: Iterator<Item = &'a Slot>>(
    thief: Thief,
    victims: impl Fn() -> V,
    effort: Effort,
) -> Option<Stolen<'a>> {
    loop {
        let mut search = Search::new(thief);
        let stolen = victims().find_map(|victim| search.steal(victim, effort));
        // The older work may have gone to another thief, and nobody announces the newer again. A
        // worker looks at all work before it sleeps.
        let is_final = effort == Effort::Glance || matches!(thief, Thief::Worker(_));
        if stolen.is_some() || is_final || !search.has_left_work {
            return stolen;
        }
    }
}

/// As `find`, for what the thread with that `root` had published before its task with that `seq`.
pub(crate) fn find_before(thief: Thief, root: &Slot, seq: Seq) -> Option<Stolen<'_>> {
    let until = Some(root.work_before(seq).end);
    Search { until, ..Search::new(thief) }.steal(root, Effort::Thorough)
}

/// As `find`, for the forks and scopes' tasks from before `timestamp`.
pub(crate) fn find_older(thief: Thief, registry: &Registry, timestamp: u64) -> Option<Stolen<'_>> {
    Search::new(thief).steal_older(registry, timestamp, Effort::Patient)
}

/// One pass over some victims.
struct Search {
    thief: Thief,
    /// Whether any scope has tasks for the thief, once the search has looked.
    wants_a_scope: Option<bool>,
    /// Whether it has left work that it may have, for the sake of older work.
    has_left_work: bool,
    /// Whether it has let some work wait for a task or a call from elsewhere, since the last
    /// victim.
    has_let_wait: bool,
    /// While it looks for work that is older or has been passed over, the sequence number at which
    /// that work ends.
    until: Option<Seq>,
    /// What the present victim has passed over, as far as this search has seen to it.
    overtaken: Option<Overtaken>,
    /// It has tried the work that has been open since before this timestamp.
    tried_until: u64,
}

impl Search {
    fn new(thief: Thief) -> Self {
        Self {
            thief,
            wants_a_scope: None,
            has_left_work: false,
            has_let_wait: false,
            until: None,
            overtaken: None,
            tried_until: 0,
        }
    }

    #[inline]
    fn steal<'a>(&mut self, victim: &'a Slot, effort: Effort) -> Option<Stolen<'a>> {
        if !self.thief.is_drawn_to(victim) {
            return None;
        }
        let began = self.thief.must_try_work_before(victim).filter(|&it| it > self.tried_until);
        let older = began.and_then(|began| self.steal_older(Registry::of(victim), began, effort));
        older.or_else(|| self.steal_from(victim, effort))
    }

    /// Takes a fork or a scope's task from before `timestamp`, or what its thread published before
    /// that.
    #[cold]
    fn steal_older<'a>(
        &mut self,
        registry: &'a Registry,
        timestamp: u64,
        effort: Effort,
    ) -> Option<Stolen<'a>> {
        let until = self.until;
        let mut stolen = None;
        for (_, slot, is_for_forks) in self.thief.slots_open_before(registry, timestamp) {
            self.until = if is_for_forks {
                None
            } else {
                slot.tasks.catch_up(timestamp);
                Some(timestamp + 1)
            };
            stolen = self.steal_from(slot, effort.max(Effort::Patient));
            if stolen.is_some() {
                break;
            }
        }
        self.until = until;
        self.tried_until = timestamp;
        stolen
    }

    #[inline]
    fn steal_from<'a>(&mut self, victim: &'a Slot, effort: Effort) -> Option<Stolen<'a>> {
        let root = victim.root();
        self.overtaken = root.age.overtaken();
        self.has_let_wait = false;
        let older = self.overtaken.and_then(|_| self.steal_overtaken(root, &|_| false));
        older.or_else(|| self.steal_unless_held_back(victim, effort))
    }

    /// If what the victim has passed over must wait, so must its own work, unless the victim has
    /// the task that it waits for. A team cannot wait, since the workers that it has reserved may
    /// do nothing else.
    #[inline]
    fn steal_unless_held_back<'a>(
        &mut self,
        victim: &'a Slot,
        effort: Effort,
    ) -> Option<Stolen<'a>> {
        let root = victim.root();
        if !self.has_let_wait || self.thief.must_begin_in(root) {
            return self.steal_in(victim, effort);
        }
        let mut teams = victim.open_work().filter(|work| work.is_a(RegionKind::Team));
        teams.find_map(|team| self.take(team, effort, root, 0)).map(Stolen::Work)
    }

    /// Takes work that the thread with the root `victim` has passed over, and may be waiting for;
    /// or first what that work has passed over in turn. A glance might give up on it. Threads that
    /// have moved on can name each other, so the search ends at one that it `has_come_from`.
    #[cold]
    fn steal_overtaken<'a>(
        &mut self,
        victim: &'a Slot,
        has_come_from: &dyn Fn(&Slot) -> bool,
    ) -> Option<Stolen<'a>> {
        let Overtaken { root, end } = self.overtaken.filter(|_| !has_come_from(victim))?;
        // A yield may be for its own thread's work alone.
        let root = Registry::of(victim)
            .slots
            .get(root)
            .filter(|_| !matches!(self.thief, Thief::Yielder))?;
        // A loop's owner needs no help, and a worker may just have left it.
        let thief = self.thief.without_loops();
        let mut search = Self { thief, until: Some(end), overtaken: root.age.overtaken(), ..*self };
        let mut slots = root.and_inner().filter(|slot| thief.is_drawn_to(slot));
        let stolen = search
            .steal_overtaken(root, &|slot| ptr::eq(slot, victim) || has_come_from(slot))
            .or_else(|| {
                slots.find_map(|slot| search.steal_unless_held_back(slot, Effort::Thorough))
            });
        self.has_left_work = search.has_left_work;
        self.has_let_wait = search.has_let_wait;
        stolen
    }

    /// Whether it must leave pinned work of the thread with that `root`, which has passed over
    /// other work since this search looked.
    fn is_out_of_date(&mut self, root: &Slot) -> bool {
        let has_changed = root.age.overtaken() != self.overtaken;
        self.has_left_work |= has_changed;
        has_changed
    }

    /// A fork that has no sequence number is newer than all of its thread's tasks, and a task is
    /// newer than the forks that have the same sequence number.
    fn is_too_new(&self, seq: Option<Seq>) -> bool {
        self.until.is_some_and(|until| seq.is_none_or(|seq| seq >= until))
    }

    fn steal_in<'a>(&mut self, victim: &'a Slot, effort: Effort) -> Option<Stolen<'a>> {
        let root = victim.root();
        if self.wants_tasks_of(root) {
            let has_other = || victim.open_work().any(|work| self.thief.wants_in_place(work));
            if effort != Effort::Thorough && !has_other() && !have_tasks_lasted(root) {
                return None;
            }
            return self.steal_among_tasks(victim, root);
        }
        victim.open_work().find_map(|work| self.take(work, effort, root, 0)).map(Stolen::Work)
    }

    /// Whether the queue of `root` is worth locking, which would hold its spawner up.
    fn wants_tasks_of(&mut self, root: &Slot) -> bool {
        let thief = self.thief;
        let registry = Registry::of(root);
        let slots = || registry.slots.roots_from(root.number).flat_map(Slot::and_inner);
        let wants_any = || slots().any(|slot| thief.wants_a_scope_of(slot));
        root.tasks.has_detached() && thief.wants_detached(registry)
            || root.tasks.has_scoped() && *self.wants_a_scope.get_or_insert_with(wants_any)
    }

    /// Takes the oldest of the tasks in `root`, or what its thread has published before that. With
    /// no task to take, it goes on to the forks and regions of `victim`.
    #[inline(never)]
    fn steal_among_tasks<'a>(&mut self, victim: &'a Slot, root: &'a Slot) -> Option<Stolen<'a>> {
        let thief = self.thief;
        // Work with an earlier sequence number than this has been tried.
        let mut untried = 0;
        loop {
            let older = move |seq: Seq| {
                let if_older =
                    move |it: OpenWork<'a>| Some((it, it.seq().filter(|&at| at <= seq)?));
                let works = root.and_inner().flat_map(move |it| it.open_work().map_while(if_older));
                works.filter(|(work, _)| !work.is_a(RegionKind::Scope))
            };
            let is_due = move |&(work, at): &(OpenWork<'_>, _)| at >= untried && thief.wants(work);
            let mut limit = root.tasks.next_seq();
            let mut has_older = false;
            let mut has_passed = false;
            let mut picker = TaskPicker::new(thief, root);
            let task = root.tasks.take_oldest(|head| {
                let passes_a_lane = mem::replace(&mut has_passed, true);
                if !picker.wants(&head) {
                    return Choice::Skip;
                }
                let mut older = older(head.seq).peekable();
                let overtakes = passes_a_lane || older.peek().is_some();
                has_older = older.any(|it| is_due(&it));
                let is_too_new = self.is_too_new(Some(head.seq + 1)) || self.is_out_of_date(root);
                let waits = !has_older && !is_too_new && thief.lets_wait(root, &head);
                self.has_let_wait |= waits;
                if has_older || is_too_new || waits {
                    limit = head.seq;
                    return Choice::Stop;
                }
                picker.admit(&head, overtakes)
            });
            let mut take = |work| self.take(work, Effort::Thorough, root, limit);
            if let Some(task) = task {
                return Some(picker.finish(task));
            } else if !has_older {
                return victim.open_work().find_map(take).map(Stolen::Work);
            } else if let Some(found) = older(limit).filter(is_due).find_map(|it| take(it.0)) {
                return Some(Stolen::Work(found));
            }
            untried = limit + 1;
        }
    }

    /// Takes a fork, or enters a region. In `root` there is no task for this thief before `limit`.
    fn take<'a>(
        &mut self,
        source: OpenWork<'a>,
        effort: Effort,
        root: &Slot,
        limit: Seq,
    ) -> Option<Found<'a>> {
        if !self.thief.wants_in_place(source) {
            return None;
        }
        if self.until.is_some() && self.is_too_new(source.seq()) {
            return None;
        }
        let OpenWork { slot: victim, region } = source;
        // `admit` would refuse it too, but only after the grace and the pin, for each older task.
        if !source.is_a(RegionKind::Team) && self.thief.prefers_tasks(victim, victim.root()) {
            self.has_let_wait = true;
            return None;
        }
        let mut admit = |seq: Option<Seq>| {
            let (own, tasks) = (victim.root(), &victim.root().tasks);
            self.wants_a_scope = self.wants_a_scope.filter(|&wants| wants);
            let precedes_tasks = tasks.is_empty()
                || ptr::eq(own, root) && seq.unwrap_or_else(|| tasks.next_seq()) <= limit
                || !self.wants_tasks_of(own);
            // SAFETY: both calls below have the work pinned.
            let role = unsafe { self.admit(source, precedes_tasks) }?;
            Some((role, source.ancestry()))
        };
        let Some(region) = region else {
            if effort != Effort::Thorough && !has_fork_lasted(victim) {
                return None;
            }
            race_point();
            let (job, (role, ancestry)) = victim.forks.steal(effort, admit)?;
            // SAFETY: a stolen job is alive until its latch is set.
            let call = CallId::of(unsafe { &raw const (*job).latch });
            return Some(Found { role, source, call, work: Work::Job(job), ancestry });
        };
        let serial = &region.brief_serial;
        if effort != Effort::Thorough && serial.load(Relaxed) != 0 && !outlasts(GRACE, serial) {
            return None;
        }
        let body = region.count.enter()?;
        // SAFETY: this thread has entered the region.
        unsafe { wake::hide_idle_regions(victim, region) };
        let Some((role, ancestry)) = admit(source.seq()) else {
            region.count.leave(&victim.sleeper);
            return None;
        };
        Some(Found {
            role,
            source,
            call: region.count.call(),
            work: Work::Region(body, None),
            ancestry,
        })
    }

    /// Returns the role in which the thief may take a fork or a region, if it may.
    ///
    /// # Safety
    ///
    /// The `work` must be pinned.
    unsafe fn admit(&mut self, work: OpenWork<'_>, precedes_tasks: bool) -> Option<ThiefRole> {
        let thief = self.thief;
        if work.is_a(RegionKind::Team) {
            return matches!(thief, Thief::Worker(_)).then_some(ThiefRole::Member);
        }
        // SAFETY: passed on to the caller.
        if !unsafe { thief.may_have(work) } {
            return None;
        }
        let in_slot = work.slot.open_work().take_while(|other| !other.is(work));
        let mut older = in_slot.chain(work.slot.outer_slots().flat_map(Slot::open_work));
        // SAFETY: as above.
        let is_due =
            |older| thief.wants_in_place(older) && unsafe { thief.may_have_too(work, older) };
        let root = work.slot.root();
        if !precedes_tasks || older.any(is_due) || thief.prefers_tasks(work.slot, root) {
            self.has_left_work = true;
            return None;
        }
        if self.is_out_of_date(root) {
            return None;
        }
        thief.join(work, false)
    }
}

/// Whether the work that has this `serial` is still the same after a pause of `grace`.
fn outlasts(grace: Duration, serial: &AtomicU16) -> bool {
    let before = serial.load(Relaxed);
    let mut grace = Backoff::new(grace);
    while grace.snooze() {}
    serial.load(Relaxed) == before
}

/// Whether the oldest fork of `victim` is still there after a pause for its grace.
fn has_fork_lasted(victim: &Slot) -> bool {
    let oldest = &victim.oldest_fork;
    let grace = oldest.grace(victim.forks.oldest_position());
    outlasts(grace, &oldest.serial) && !victim.forks.is_empty()
}

/// Whether the queue of `root` has had tasks for all of the grace. If not, it was empty at some
/// time in this search, so the thief passes over nothing that it could not have missed.
fn have_tasks_lasted(root: &Slot) -> bool {
    let Filling { serial, lasting, .. } = root.tasks.filling();
    let seen = serial.load(Relaxed);
    if seen == lasting.load(Relaxed) {
        return true;
    }
    let have_lasted = outlasts(GRACE, serial) && !root.tasks.is_empty();
    if have_lasted {
        lasting.store(seen, Relaxed);
    }
    have_lasted
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::thread;

    use super::*;
    use crate::context::Priority;
    use crate::scheduler::queue::injector::DetachedTask;
    use crate::scheduler::queue::job::StackJob;
    use crate::scheduler::queue::lanes::Order;
    use crate::scheduler::queue::queued::{Detached, Queued};
    use crate::scheduler::run::thief::StealFilter;
    use crate::scheduler::run::{fork, on_top};
    use crate::scheduler::{Config, Size, Threads, enter};

    /// Queues a task in `root`, and returns the next sequence number. Nothing announces it, so no
    /// worker starts.
    fn push(root: &Slot) -> Seq {
        let task = Detached::Task(DetachedTask::Plain(Box::new(|_| ())));
        root.tasks.push(None, Order::Lifo, || Queued::Detached(task, Registry::of(root).now()));
        root.tasks.next_seq()
    }

    #[test]
    fn a_thief_follows_the_marks_back_to_the_work_that_was_passed_first() {
        /// Each of three threads has a task, and has passed that of the one before.
        fn pass_on(registry: &Registry, roots: &[usize]) {
            enter(registry, false, |local, _| {
                let own = local.slot();
                let capacity = registry.capacity();
                let passed = roots.last().map(|&root| Overtaken { root, end: Seq::MAX });
                push(own);
                own.age.set_overtaken(passed);
                let roots = [roots, &[own.number]].concat();
                if roots.len() < 3 {
                    return thread::scope(|next| _ = next.spawn(|| pass_on(registry, &roots)));
                }
                let filter = StealFilter { least: Priority::Normal, loops: None, oldest: None };
                capacity.add_free();
                let victims = Vec::from_iter(roots.iter().map(|_| {
                    let stolen = Search::new(Thief::Worker(filter)).steal(own, Effort::Thorough);
                    let Some(Stolen::Detached(_, Some(victim), _)) = stolen else { panic!("none") };
                    capacity.end();
                    victim.number
                }));
                assert!(capacity.try_remove_free());
                assert_eq!(victims, roots);
            });
        }
        let pool = Threads::new(Size { threads: 1, is_stated: false }, Config::default());
        pass_on(pool.registry(), &[]);
    }

    #[test]
    fn a_search_for_older_work_leaves_the_task_with_that_sequence_number() {
        let pool = Threads::new(Size { threads: 1, is_stated: false }, Config::default());
        let are_found = enter(pool.registry(), false, |local, _| {
            let root = local.slot();
            let [first, second] = [push(root), push(root)];
            [first, first, second].map(|end| find_before(Thief::Yielder, root, end).is_some())
        });
        assert_eq!(are_found, [true, false, true]);
    }

    #[test]
    fn a_search_that_was_held_up_leaves_work_that_has_passed_over_other_work_since() {
        // The call has no free permit, so no worker takes the fork.
        let pool = Threads::new(Size { threads: 1, is_stated: false }, Config::default());
        let (was_stolen, looks_again) = enter(pool.registry(), false, |local, _| {
            let slot = local.slot();
            let job = StackJob::new(|was_stolen| was_stolen);
            let mut search = Search::new(Thief::Yielder);
            slot.age.set_overtaken(Some(slot.work_before(0)));
            // SAFETY: it is reclaimed below.
            let position = unsafe { fork::push(local, job.as_job()) };
            if let Some(stolen) = search.steal_in(slot, Effort::Thorough) {
                on_top::run_stolen(local.registry(), stolen);
            }
            // SAFETY: it is the newest fork.
            (unsafe { fork::reclaim(local, &job, position) }, search.has_left_work)
        });
        assert!(!was_stolen && looks_again);
    }
}
