//! Entering and leaving a loop or a flow.

use super::*;

struct Region {
    count: RefCount<usize>,
    sleeper: Sleeper,
    descriptor: Stack,
    /// A flow's ready steps.
    queued: AtomicUsize,
    ran: AtomicUsize,
}

impl Region {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            count: RefCount::new(),
            sleeper: Sleeper::default(),
            descriptor: Stack::default(),
            queued: AtomicUsize::new(0),
            ran: AtomicUsize::new(0),
        })
    }

    fn open(&self, body: usize) {
        self.descriptor.write(body);
        // SAFETY: the models call this on the owner, with the region closed.
        unsafe { self.count.set_body(body) };
    }

    fn add_step(&self) {
        self.queued.fetch_add(1, Relaxed);
        if self.count.invite_for_new_work() {
            self.sleeper.wake(self.count.call());
        }
    }

    /// The first step to run makes one more ready.
    fn run_steps(&self) {
        loop {
            if self.queued.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
                if self.ran.fetch_add(1, Relaxed) == 0 {
                    self.add_step();
                }
            } else if self.count.retract_unless(|| self.queued.load(Relaxed) > 0) {
                self.sleeper.wake(self.count.call());
            } else {
                return;
            }
        }
    }

    fn help_flow(&self) {
        if self.count.enter().is_some() {
            self.run_steps();
            self.count.leave(&self.sleeper);
        }
    }
}

/// The second loop reuses the count and the stack, while visitors of the first may be anywhere.
#[test]
fn a_loops_descriptor_is_never_used_after_its_call() {
    model(3, || {
        let region = Region::new();
        for _ in 0..2 {
            spawn(&region, |region| {
                if let Some(body) = region.count.enter() {
                    assert_eq!(region.descriptor.read(), body);
                    region.count.retract();
                    region.count.leave(&region.sleeper);
                }
            });
        }
        for body in 1..=2 {
            region.open(body);
            region.count.invite();
            region.count.retract();
            wait(&region.sleeper, region.count.call(), || region.count.is_closed());
        }
        region.descriptor.write(0);
    });
}

#[test]
fn a_closed_flow_has_run_every_step() {
    model(4, || {
        let region = Region::new();
        region.open(1);
        region.add_step();
        spawn(&region, Region::help_flow);
        region.add_step();
        loop {
            let has_news = || region.count.is_closed() || region.count.is_inviting();
            wait(&region.sleeper, region.count.call(), has_news);
            if region.count.is_closed() {
                break;
            }
            region.run_steps();
        }
        assert_eq!(region.ran.load(Relaxed), 3);
    });
}
