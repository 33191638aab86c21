//! Code that one member runs, or one at a time.

use std::cell::RefCell;
use std::sync::Arc;

use super::Team;
use super::common::Section;
use super::constructs::Construct;
use crate::scheduler::wait_on;

impl Team<'_> {
    /// Runs `body` if this is rank 0. Nobody waits.
    ///
    /// ```
    /// let ran = tussah::team(4, |team| team.master(|| "once"));
    /// assert!(ran[0] == Some("once") && ran[1..].iter().all(Option::is_none));
    /// ```
    pub fn master<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        (self.rank() == 0).then(|| self.apart("`master`", body))
    }

    /// Runs `body` if this member has `rank`. Nobody waits.
    ///
    /// # Panics
    ///
    /// If the team has no such rank. Mind that it may be smaller than was asked for.
    ///
    /// ```
    /// let ran = tussah::team(4, |team| team.masked(team.size() - 1, || "last"));
    /// assert_eq!(ran.last(), Some(&Some("last")));
    /// ```
    #[track_caller]
    pub fn masked<R>(&self, rank: usize, body: impl FnOnce() -> R) -> Option<R> {
        self.assert_has_rank(rank);
        (self.rank() == rank).then(|| self.apart("`masked`", body))
    }

    /// Runs `body` on the first member to come here, and then waits at a [barrier](Self::barrier).
    /// That member gets the result. In a team that is cancelled, none runs it.
    ///
    /// # Panics
    ///
    /// As for a barrier, or if another member came to something else.
    ///
    /// ```
    /// let table = std::sync::OnceLock::new();
    /// tussah::team(4, |team| {
    ///     team.single(|| table.set([1, 2, 3]).unwrap());
    ///     assert_eq!(table.get(), Some(&[1, 2, 3]));
    /// });
    /// ```
    #[track_caller]
    pub fn single<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        let result = self.comes_first(false).then(|| self.apart("`single`", body));
        self.barrier();
        result
    }

    /// As [`single`](Self::single), without the barrier.
    ///
    /// ```
    /// let ran = tussah::team(4, |team| team.single_nowait(|| ()));
    /// assert_eq!(ran.iter().flatten().count(), 1);
    /// ```
    #[track_caller]
    pub fn single_nowait<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        self.comes_first(true).then(|| self.apart("`single_nowait`", body))
    }

    /// Runs `body` while no other member of this team is in a section of the same name. A panic
    /// leaves the section. Two members that nest two names in opposite orders can deadlock, as with
    /// any locks.
    ///
    /// # Panics
    ///
    /// If this member is in a section of that name already.
    ///
    /// ```
    /// tussah::team(4, |team| {
    ///     team.critical("report", || {
    ///         print!("rank {}: ", team.rank());
    ///         println!("these two parts stay together");
    ///     });
    /// });
    /// ```
    #[track_caller]
    pub fn critical<R>(&self, name: &str, body: impl FnOnce() -> R) -> R {
        /// It is dropped after the lock's guard.
        struct Leave<'a>(&'a RefCell<Vec<Arc<Section>>>);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                if let Some(section) = self.0.borrow_mut().pop() {
                    section.waiters.notify_all();
                }
            }
        }

        let section = {
            let sections = &mut self.common.inner.lock().sections;
            sections
                .get(name)
                .cloned()
                .unwrap_or_else(|| Arc::clone(sections.entry(name.into()).or_default()))
        };
        let is_held = self.held.borrow().iter().any(|held| Arc::ptr_eq(held, &section));
        assert!(!is_held, "rank {} is in the critical section {name:?} already", self.rank());
        self.held.borrow_mut().push(Arc::clone(&section));
        let _leave = Leave(&self.held);
        // A thread that finds the lock free may have made another wait by trying it. It goes on to
        // take the lock, or to find it taken, and so a notification is still to come.
        let _guard = loop {
            match section.lock.try_lock() {
                Some(guard) => break guard,
                None => wait_on(&section.waiters, &self.common.backoff, &|| {
                    section.lock.try_lock().is_some()
                }),
            }
        };
        self.exclusively("`critical`", body)
    }

    #[track_caller]
    fn comes_first(&self, nowait: bool) -> bool {
        self.agree(Construct::Single { nowait }) == Some(true)
    }
}
