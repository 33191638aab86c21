//! The owner's and the thieves' ends of the forks.

use super::*;
use crate::os::barrier::{MODE, Mode};

struct Deque {
    forks: ForkDeque<u16, 1>,
    surroundings: Stack,
    announced: AtomicBool,
}

impl Deque {
    /// It has room for one fork, so a second makes it grow.
    fn new(mode: Mode) -> Arc<Self> {
        MODE.set(mode);
        Arc::new(Self {
            forks: ForkDeque::new(),
            surroundings: Stack::default(),
            announced: AtomicBool::new(false),
        })
    }

    fn push(&self, job: usize) -> usize {
        // SAFETY: the models call this on the owner.
        unsafe { self.forks.push(ptr::without_provenance(2 * job), || self.announce()) }
    }

    fn pop(&self, position: usize) -> bool {
        // SAFETY: the models call this on the owner, newest first.
        unsafe { self.forks.pop(position, || self.announce()) }
    }

    fn announce(&self) {
        self.announced.store(true, Relaxed);
    }

    fn steal(&self) -> usize {
        self.forks.steal(Effort::Thorough, |_| Some(())).map_or(0, |(job, ())| job.addr() / 2)
    }
}

fn in_each_mode(preemptions: usize, body: fn(Arc<Deque>)) {
    for mode in [Mode::On, Mode::Refusing, Mode::Off] {
        model(preemptions, move || body(Deque::new(mode)));
    }
}

#[test]
fn each_fork_goes_to_exactly_one_thread() {
    in_each_mode(3, |deque| {
        let thieves = [spawn(&deque, Deque::steal), spawn(&deque, Deque::steal)];
        let kept = |job, position| if deque.pop(position) { job } else { 0 };
        let outer = deque.push(1);
        let inner = deque.push(10);
        let kept = kept(10, inner) + kept(100, deque.push(100)) + kept(1, outer);
        let stolen: usize = thieves.map(|thief| thief.join().unwrap()).iter().sum();
        assert_eq!(kept + stolen, 111);
    });
}

/// The thief runs out of public forks, and comes to those that the owner is popping.
#[test]
fn a_private_fork_goes_to_exactly_one_thread() {
    in_each_mode(4, |deque| {
        let positions = [1, 10, 100].map(|job| (job, deque.push(job)));
        let thief = spawn(&deque, |deque| deque.steal() + deque.steal() + deque.steal());
        let kept = positions.into_iter().rev().filter(|&(_, position)| deque.pop(position));
        assert_eq!(kept.map(|(job, _)| job).sum::<usize>() + thief.join().unwrap(), 111);
    });
}

#[test]
fn every_fork_can_be_stolen_from_an_owner_that_does_not_answer() {
    model(3, || {
        let deque = Deque::new(Mode::On);
        for job in 1..=4 {
            deque.push(job);
        }
        let thief = spawn(&deque, |deque| [(); 5].map(|()| deque.steal()));
        assert_eq!(thief.join().unwrap(), [1, 2, 3, 4, 0]);
    });
}

/// A refusal shows which steals need the heavy fence.
#[test]
fn after_the_heavy_fence_all_forks_are_public_for_a_while() {
    for (newer, stolen) in [(2, [4, 5]), (3, [4, 0])] {
        model(1, move || {
            let deque = Deque::new(Mode::On);
            for job in 1..=3 {
                deque.push(job);
            }
            assert!(deque.steal() + deque.steal() == 3 && deque.pop(2));
            for job in 4..4 + newer {
                deque.push(job);
            }
            MODE.set(Mode::Refusing);
            assert_eq!([deque.steal(), deque.steal()], stolen);
        });
    }
}

#[test]
fn after_a_refusal_the_owner_makes_its_forks_public_and_announces_them() {
    model(3, || {
        let deque = Deque::new(Mode::Refusing);
        for job in 1..=3 {
            deque.push(job);
        }
        assert_eq!((deque.steal(), deque.steal(), deque.forks.is_open()), (1, 0, false));
        deque.announced.store(false, Relaxed);
        assert!(deque.pop(2) && deque.announced.load(Relaxed) && deque.forks.is_open());
        deque.push(4);
        assert_eq!((deque.steal(), deque.steal()), (2, 4));
    });
}

#[test]
fn a_thief_may_look_and_leave_the_fork() {
    in_each_mode(6, |deque| {
        spawn(&deque, |deque| {
            let look = |_| (deque.surroundings.read() != 1).then_some(());
            assert!(deque.forks.steal(Effort::Thorough, look).is_none());
        });
        deque.surroundings.write(1);
        assert!(deque.pop(deque.push(1)));
        deque.surroundings.write(0);
    });
}

/// The owner takes its later forks to be covered by the first, just as a thief takes the first.
#[test]
fn the_owner_or_the_thief_announces_the_next_fork() {
    in_each_mode(6, |deque| {
        deque.push(1);
        deque.push(2);
        assert!(deque.pop(1));
        deque.announced.store(false, Relaxed);
        let thief = spawn(&deque, |deque| {
            assert_eq!(deque.steal(), 1);
            !deque.forks.is_empty()
        });
        deque.push(2);
        deque.push(3);
        assert!(thief.join().unwrap() || deque.announced.load(Relaxed));
    });
}
