//! Taking a call that has been handed over from the entry queue.

use super::participant::{Found, ThiefRole, Work};
use crate::scheduler::pool::entry_queue::{Request, RequestKind};
use crate::scheduler::pool::registry::Registry;
use crate::scheduler::sleep::capacity::Demand;
use crate::scheduler::slot::call::Permit;
use crate::scheduler::slot::thread_slot::OpenWork;
use crate::shim::atomic::Ordering::Relaxed;

/// Takes the oldest call that has been handed over to `registry` and `is_wanted`. A worker is at
/// work from then on.
pub(crate) fn take_call(
    registry: &Registry,
    role: ThiefRole,
    is_wanted: impl Fn(&Request<'_>) -> bool,
) -> Option<Found<'_>> {
    let is_worker = role == ThiefRole::Worker(Permit::Regular);
    let is_wanted = |request: &Request<'_>| request.wants_worker() && is_wanted(request);
    let try_admit = |request: &Request<'_>| {
        let demand = if request.is_urgent.load(Relaxed) { Demand::Urgent } else { Demand::Task };
        !is_worker || registry.capacity().try_begin(demand, registry.num_threads())
    };
    let mut requests = registry.entry.lock();
    // SAFETY: the job is run, and its latch set, by whoever gets the result.
    let RequestKind::Worker { slot, call, job, .. } =
        unsafe { requests.take(is_wanted, try_admit) }?
    else {
        unreachable!("only a request for a worker is wanted")
    };
    let source = OpenWork { slot, region: None };
    if is_worker {
        source.concurrency().join(Permit::Regular);
    }
    Some(Found { role, source, call, work: Work::Job(job), ancestry: source.ancestry() })
}
