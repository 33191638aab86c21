//! A loop that is split on demand: one that is nested, or expected to be tiny.
//!
//! Its caller, the *origin*, publishes one fork, and claims chunks from the front of the range with
//! a compare-and-swap. If nobody takes the fork, that is all: there is no plan, no region, and
//! little on the stack. A thief of the fork takes all that is unclaimed, makes a plan of it, and is
//! the *host* of a `shared` loop on that. The origin's next claim fails, and it takes partition 0
//! there, unless the host has ended by then.
//!
//! Nothing here times the items. So the origin's first chunk is one item, and a later one is about
//! as long as what rayon leaves unsplit, and shorter in the loop's `tail`. All else stays open to
//! thieves, however long an item takes.

use std::cell::Cell;
use std::mem;
use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::body::{Body, InALoop, Loop};
use super::chunks::{Chunks, Supply};
use super::pacer::{aligned, is_vectorised, items_in, least_shares};
use super::plan::Plan;
use super::share::Share;
use super::tail::Tail;
use super::{Options, shared};
use crate::scheduler::{
    Local, Payload, Registry, Slot, StackJob, catch, discard, fork, is_before, with_slot,
};
use crate::shim::{Mutex, lock};
use crate::tuning::{HANDOFF_NANOS, LAZY_CHUNK, LAZY_CHUNKS, TAPER};

/// What is expected of a tiny loop.
pub(super) struct Guess {
    pub(super) estimate: u64,
    /// The clock at which the estimate has proved wrong.
    pub(super) due: u64,
    /// The items after which the origin next looks at the clock, once it has looked.
    pub(super) probe_at: Cell<usize>,
}

struct LazyLoop<'a> {
    job: Loop<'a>,
    /// The origin's.
    slot: &'a Slot,
    /// The first item that nobody has claimed. `Relaxed`: items are only numbers, and carry no
    /// data.
    next: AtomicUsize,
    /// For the items that the origin has not claimed, while any may be left.
    plan: Mutex<Option<Arc<Plan<'static>>>>,
}

/// Runs a loop that has items for two threads. It is nested, or else there is a `guess`. Returns
/// the nanoseconds that all threads spent on the plan: at least one if a thief got any items.
#[inline(never)]
pub(super) fn run(
    len: usize,
    options: &Options,
    body: &dyn Body,
    local: Local<'_>,
    guess: Option<&Guess>,
) -> u64 {
    let (job, next) = (Loop { len, options, body }, options.min_len.into());
    let lazy = LazyLoop { job, slot: local.slot(), next, plan: Mutex::default() };
    let job = StackJob::new(|_| lazy.host());
    let mut origin = Origin::new(&lazy, local, guess);
    // SAFETY: the body's panic is caught, and the fork is then
    // withdrawn or awaited. By then the body has reclaimed any forks of its own.
    origin.position = unsafe {
        match origin.guess {
            None => fork::push(local, job.as_job()),
            Some(guess) => fork::push_deferred(local, job.as_job(), guess.due),
        }
    };
    let outcome = catch(|| body.run(&mut Chunks::from(&mut origin).after(0..options.min_len)));
    origin.withdraw();
    if origin.fork == Fork::Withdrawn {
        return outcome.map_or_else(|payload| resume_unwind(payload), |()| 0);
    }
    // SAFETY: a thief has the fork, and this is the only wait for it.
    origin.finish(outcome, &|| unsafe { fork::await_thief(local, &job) })
}

/// The most items that the origin claims at once, and how that shrinks. A range has a share for each
/// thread, and more where idle threads would make rayon's thieves split it further.
#[inline]
fn longest_chunks(
    len: usize,
    options: &Options,
    local: Local<'_>,
    guess: Option<&Guess>,
) -> (usize, Tail) {
    let size = local.registry().num_threads();
    let half_of = |shares: usize| ((len - 1) >> (shares.ilog2() + 1)) + 1;
    let (half_share, tail) = match guess.map(|guess| guess.estimate) {
        Some(nanos) if is_vectorised(len, nanos) => (aligned(0, half_of(size)), Tail::NONE),
        Some(nanos) => (half_of(least_shares(size)), Tail::new(len, size, Some(nanos))),
        None if fork::is_wanted(local) => {
            (aligned(0, half_of(TAPER * size)), Tail::new(len, size, None))
        }
        None => (aligned(0, half_of(size)), Tail::NONE),
    };
    let long = if options.may_halt { 0 } else { aligned(0, half_share / (LAZY_CHUNKS / 2)) };
    let most = options.bound(LAZY_CHUNK.max(long).min(half_share));
    (if options.min_len == 1 { most } else { most - most % options.min_len }, tail)
}

impl LazyLoop<'_> {
    /// Takes all unclaimed items into a plan, unless another thread has.
    #[cold]
    fn plan(&self) -> Option<Arc<Plan<'static>>> {
        let Loop { len, options, .. } = self.job;
        let mut kept = lock(&self.plan);
        let rest = self.next.swap(len, Relaxed)..len;
        if !rest.is_empty() {
            // The origin has a chunk already.
            let items = rest.len().saturating_add(options.min_len);
            let threads = options.threads_for(items, Registry::of(self.slot).num_threads()).max(2);
            *kept = Some(Arc::new(Plan::with_own_partitions(rest, options.once_shared(), threads)));
        }
        kept.clone()
    }

    /// What the thief of the fork does. A last chunk needs no plan. Returns as `run` does.
    #[cold]
    fn host(&self) -> u64 {
        self.slot.oldest_fork.due.clear();
        let (Loop { len, options, body }, _in_a_loop) = (self.job, InALoop::enter());
        let take_last = |next| (1..=options.min_len).contains(&(len - next)).then_some(len);
        if let Ok(start) = self.next.fetch_update(Relaxed, Relaxed, take_last) {
            body.run(&mut Chunks::only(start..len));
            return 1;
        }
        let Some(plan) = self.plan() else { return 0 };
        with_slot(|local| shared::host(&self.job, local, &plan));
        // The origin may be deep in a recursion, each level of which would keep its plan.
        *lock(&self.plan) = None;
        plan.busy().max(1)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fork {
    /// As far as the origin knows.
    Open,
    Withdrawn,
    Stolen,
}

/// The origin's chunks after its first.
struct Origin<'a> {
    lazy: &'a LazyLoop<'a>,
    fork: Fork,
    /// That of the fork in its thread's deque.
    position: usize,
    /// The end of its last claim.
    done: usize,
    most: usize,
    tail: Tail,
    /// While the fork is deferred.
    guess: Option<&'a Guess>,
    /// Once a claim has failed.
    joined: Option<Box<Joined>>,
}

/// The origin's share of the plan.
struct Joined {
    /// It borrows `plan`, and so comes first.
    share: Share<'static>,
    plan: Arc<Plan<'static>>,
}

impl Joined {
    fn new(plan: Arc<Plan<'static>>) -> Box<Self> {
        // SAFETY: the plan does not move, and the share is kept and dropped with a count of it.
        let borrowed = unsafe { &*Arc::as_ptr(&plan) };
        Box::new(Self { share: Share::new(borrowed, &borrowed.stopped, 0), plan })
    }
}

impl<'a> Origin<'a> {
    /// For a fork that is about to be pushed. The locals stay out of a recursion's frames.
    #[inline(never)]
    fn new(lazy: &'a LazyLoop<'a>, local: Local<'_>, guess: Option<&'a Guess>) -> Self {
        let Loop { len, options, .. } = lazy.job;
        let (most, tail) = longest_chunks(len, options, local, guess);
        // A fork behind others is not announced, and workers come to it only after those.
        let guess = guess.filter(|_| local.slot().forks.is_empty());
        let (fork, done) = (Fork::Open, options.min_len);
        Self { lazy, fork, position: 0, done, most, tail, guess, joined: None }
    }

    /// Takes the fork back, if it is the newest.
    #[inline]
    fn withdraw(&mut self) {
        let (Fork::Open, slot) = (self.fork, self.lazy.slot) else { return };
        // SAFETY: an `Origin` stays on the thread that owns the slot, and the fork is still its.
        if let Some(is_withdrawn) = unsafe { fork::withdraw(Local::new(slot), self.position) } {
            self.fork = if is_withdrawn { Fork::Withdrawn } else { Fork::Stolen };
            if self.guess.take().is_some() {
                slot.oldest_fork.due.clear();
            }
        }
    }

    #[inline]
    fn claim(&mut self, end: usize) -> Range<usize> {
        if self.lazy.next.compare_exchange(self.done, end, Relaxed, Relaxed).is_ok() {
            mem::replace(&mut self.done, end)..end
        } else {
            self.join_plan()
        }
    }

    /// Where the next chunk ends.
    #[inline]
    fn next_end(&self) -> usize {
        let Loop { len, options, .. } = self.lazy.job;
        let step = self.most.min(self.tail.longest(len - self.done));
        let step = if options.min_len == 1 { step } else { step.next_multiple_of(options.min_len) };
        let end = if self.done < step { step } else { self.done.saturating_add(step) };
        let leaves_too_few = len.saturating_sub(end) < options.min_len.max(step / 2 + 1);
        let may_grow = len - self.done <= options.max_len || options.max_len < options.min_len;
        if leaves_too_few && may_grow { len } else { end.min(len) }
    }

    #[inline(never)]
    fn probe_and_claim(&mut self, end: usize) -> Range<usize> {
        if let Some(guess) = self.guess {
            self.probe(guess);
        }
        self.claim(end)
    }

    #[inline(never)]
    fn claim_last(&mut self) -> Range<usize> {
        let len = self.lazy.job.len;
        // Taking the fork back is cheaper than a claim, and leaves no thief anything to waste time on.
        self.withdraw();
        if self.fork == Fork::Withdrawn {
            mem::replace(&mut self.done, len)..len
        } else {
            self.claim(len)
        }
    }

    /// Asks for help at once if the `guess` has proved wrong.
    #[inline]
    fn probe(&mut self, guess: &Guess) {
        if !is_before(guess.due) {
            self.guess = None;
            // SAFETY: an `Origin` stays on the thread that owns the slot.
            fork::undefer(unsafe { Local::new(self.lazy.slot) });
        } else if guess.estimate <= HANDOFF_NANOS {
            guess.probe_at.set(usize::MAX);
        } else {
            let items = items_in(HANDOFF_NANOS, self.lazy.job.len, guess.estimate);
            guess.probe_at.set(self.done.saturating_add(items));
        }
    }

    #[cold]
    #[inline(never)]
    fn join_plan(&mut self) -> Range<usize> {
        self.joined = self.lazy.plan().map(Joined::new);
        self.done = self.lazy.job.len;
        self.draw()
    }

    /// Ends a loop whose fork was stolen. `wait` gives the host's result, or resumes its panic.
    #[cold]
    #[inline(never)]
    fn finish(&mut self, outcome: Result<(), Payload>, wait: &dyn Fn() -> u64) -> u64 {
        if let Err(payload) = outcome {
            if let Some(plan) = self.lazy.plan() {
                plan.stop();
            }
            discard(catch(wait));
            resume_unwind(payload);
        }
        if let Some(joined) = &mut self.joined {
            joined.share.quit();
        }
        wait().max(self.joined.as_ref().map_or(0, |joined| joined.plan.busy()))
    }
}

impl Supply for Origin<'_> {
    /// The common case calls nothing, and so saves no registers.
    fn draw(&mut self) -> Range<usize> {
        let (start, len) = (self.done, self.lazy.job.len);
        if start == len {
            return self.joined.as_mut().map_or(0..0, |joined| joined.share.draw());
        }
        let end = self.next_end();
        let is_probe_due = |guess: &Guess| start >= guess.probe_at.get().max(self.most);
        if end == len {
            self.claim_last()
        } else if self.guess.is_some_and(is_probe_due) {
            self.probe_and_claim(end)
        } else {
            self.claim(end)
        }
    }
}
