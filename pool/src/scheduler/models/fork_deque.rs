//! The owner's and the thieves' ends of the forks.

use super::*;

struct Deque {
    forks: ForkDeque<u8>,
    surroundings: Stack,
    announced: AtomicBool,
}

impl Deque {
    /// It has room for one fork, so a second makes it grow.
    fn new() -> Arc<Self> {
        let (surroundings, announced) = Default::default();
        Arc::new(Self { forks: ForkDeque::new(1), surroundings, announced })
    }

    fn push(&self, job: usize) -> (usize, bool) {
        // SAFETY: the models call this on the owner.
        unsafe { self.forks.push(ptr::without_provenance(job)) }
    }

    fn pop(&self, place: usize) -> bool {
        // SAFETY: the models call this on the owner, newest first.
        unsafe { self.forks.pop(place) }
    }

    fn steal(&self) -> usize {
        self.forks.steal(Effort::Thorough, || Some(())).map_or(0, |(job, ())| job.addr())
    }
}

#[test]
fn each_fork_goes_to_exactly_one_thread() {
    model(3, || {
        let deque = Deque::new();
        let thieves = [spawn(&deque, Deque::steal), spawn(&deque, Deque::steal)];
        let kept = |job, place| if deque.pop(place) { job } else { 0 };
        let (outer, inner) = (deque.push(1).0, deque.push(10).0);
        let kept = kept(10, inner) + kept(100, deque.push(100).0) + kept(1, outer);
        let stolen: usize = thieves.map(|thief| thief.join().unwrap()).iter().sum();
        assert_eq!(kept + stolen, 111);
    });
}

#[test]
fn a_thief_may_look_and_leave_the_fork() {
    model(6, || {
        let deque = Deque::new();
        spawn(&deque, |deque| {
            let look = || (deque.surroundings.read() != 1).then_some(());
            assert!(deque.forks.steal(Effort::Thorough, look).is_none());
        });
        deque.surroundings.write(1);
        assert!(deque.pop(deque.push(1).0));
        deque.surroundings.write(0);
    });
}

/// The owner takes its second fork to be covered by the first, just as a thief takes the first.
#[test]
fn the_owner_or_the_thief_announces_the_next_fork() {
    model(6, || {
        let deque = Deque::new();
        deque.push(1);
        deque.push(2);
        assert!(deque.pop(1));
        let thief = spawn(&deque, |deque| {
            assert_eq!(deque.steal(), 1);
            deque.announced.store(!deque.forks.is_empty(), Relaxed);
        });
        let (_, alone) = deque.push(2);
        thief.join().unwrap();
        assert!(alone || deque.announced.load(Relaxed));
    });
}
