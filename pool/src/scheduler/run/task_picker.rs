//! Taking one task from a thread's queue, while that is locked.

use super::participant::{Found, Stolen, StolenTask, ThiefRole, Work};
use super::thief::Thief;
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::pool::wake;
use crate::scheduler::queue::queued::Queued;
use crate::scheduler::queue::task_queue::Choice;
use crate::scheduler::slot::age::Overtaken;
use crate::scheduler::slot::region::Region;
use crate::scheduler::slot::thread_slot::{OpenWork, QueuedHead, Slot};

/// Takes the newest task that `thief` may have, and that `is_wanted`, from its own `root` slot.
pub(crate) fn take_own(
    thief: Thief,
    root: &Slot,
    is_wanted: impl Fn(&QueuedHead<'_>) -> bool,
) -> Option<Stolen<'_>> {
    let mut picker = TaskPicker::new(thief, root);
    let task = root.tasks.take_newest(|head| {
        let is_wanted = is_wanted(&head) && picker.wants(&head);
        if is_wanted { picker.admit(&head, false) } else { Choice::Skip }
    })?;
    Some(picker.finish(task))
}

/// Takes one task from the queue of `root`.
pub(super) struct TaskPicker<'a> {
    thief: Thief,
    root: &'a Slot,
    /// For a scope's task.
    admitted: Option<(ThiefRole, OpenWork<'a>, StolenTask<'a>)>,
    /// For a detached task.
    overtaken: Option<Overtaken>,
}

impl<'a> TaskPicker<'a> {
    pub(super) fn new(thief: Thief, root: &'a Slot) -> Self {
        Self { thief, root, admitted: None, overtaken: None }
    }

    pub(super) fn wants(&self, head: &QueuedHead<'_>) -> bool {
        let Some(scope) = head.scope.map(|scope| scope.as_work(self.root)) else {
            return self.thief.wants_detached(Registry::of(self.root));
        };
        // SAFETY: a scope cannot end while its lane is locked.
        self.thief.wants(scope) && unsafe { self.thief.may_have(scope) }
    }

    /// Takes `head` if the thief can begin it. The thief `overtakes` if the spawner has older work.
    pub(super) fn admit(&mut self, head: &QueuedHead<'_>, overtakes: bool) -> Choice {
        let Some(scope) = head.scope else {
            self.overtaken = overtakes.then(|| self.root.work_before(head.seq));
            let has_begun = self.thief.begin_detached(Registry::of(self.root));
            return if has_begun { Choice::Take } else { Choice::Skip };
        };
        let work = scope.as_work(self.root);
        let Some(role) = self.thief.join(work, overtakes) else { return Choice::Skip };
        work.region.expect("a scope has a region").count.add(1);
        let stolen_task = StolenTask {
            task: None,
            victim: self.root,
            seq: head.seq,
            left: head.len - 1,
            overtakes,
        };
        self.admitted = Some((role, work, stolen_task));
        Choice::Take
    }

    pub(super) fn finish(self, task: Queued) -> Stolen<'a> {
        let Some((role, source, stolen_task)) = self.admitted else {
            let overtaken = self.overtaken.or_else(|| self.root.age.overtaken());
            return Stolen::Detached(
                task.into_detached(&self.root.fifo),
                Some(self.root),
                overtaken,
            );
        };
        let region @ Region { count, .. } = source.region.expect("a scope has a region");
        // SAFETY: this thread has entered the region.
        unsafe { wake::hide_idle_regions(source.slot, region) };
        let stolen_task = StolenTask { task: Some(task.into_scoped()), ..stolen_task };
        // SAFETY: the region counts this thread.
        let work = Work::Region(unsafe { count.body() }, Some(stolen_task));
        Stolen::Work(Found { role, source, call: count.call(), work, ancestry: source.ancestry() })
    }
}
