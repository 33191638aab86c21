//! Entering and leaving a loop or a scope.

use super::*;

struct Call {
    gate: Gate<usize>,
    sleeper: Sleeper,
    descriptor: Stack,
    /// A scope's queue. Its emptiness check is no stronger than crossbeam's.
    queued: AtomicUsize,
    ran: AtomicUsize,
}

impl Call {
    fn new() -> Arc<Self> {
        let (sleeper, descriptor, queued, ran) = Default::default();
        Arc::new(Self { gate: Gate::new(), sleeper, descriptor, queued, ran })
    }

    fn open(&self, offer: usize) {
        self.descriptor.write(offer);
        // SAFETY: the models call this on the owner, with the gate quiet.
        unsafe { self.gate.set_offer(offer) };
    }

    fn spawn_task(&self) {
        self.queued.fetch_add(1, Relaxed);
        if self.gate.invite_for_new_work() {
            self.sleeper.wake(self.gate.call());
        }
    }

    /// `ScopeCore::run_tasks`. The first task to run spawns one more.
    fn run_tasks(&self) {
        loop {
            if self.queued.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
                if self.ran.fetch_add(1, Relaxed) == 0 {
                    self.spawn_task();
                }
            } else if self.gate.retract_unless(|| self.queued.load(Relaxed) > 0) {
                self.sleeper.wake(self.gate.call());
            } else {
                return;
            }
        }
    }

    fn help_scope(&self) {
        if self.gate.enter().is_some() {
            self.run_tasks();
            self.gate.leave(&self.sleeper);
        }
    }
}

/// The second loop reuses the gate and the stack, while visitors of the first may be anywhere.
#[test]
fn a_loops_descriptor_is_never_used_after_its_call() {
    model(3, || {
        let call = Call::new();
        for _ in 0..2 {
            spawn(&call, |call| {
                if let Some(offer) = call.gate.enter() {
                    assert_eq!(call.descriptor.read(), offer);
                    call.gate.retract();
                    call.gate.leave(&call.sleeper);
                }
            });
        }
        for offer in 1..=2 {
            call.open(offer);
            call.gate.invite();
            call.gate.retract();
            wait(&call.sleeper, call.gate.call(), || call.gate.is_quiet());
        }
        call.descriptor.write(0);
    });
}

#[test]
fn a_quiet_scope_has_run_every_task() {
    model(4, || {
        let call = Call::new();
        call.open(1);
        call.spawn_task();
        spawn(&call, Call::help_scope);
        call.spawn_task();
        loop {
            let has_news = || call.gate.is_quiet() || call.gate.is_inviting();
            wait(&call.sleeper, call.gate.call(), has_news);
            if call.gate.is_quiet() {
                break;
            }
            call.run_tasks();
        }
        assert_eq!(call.ran.load(Relaxed), 3);
    });
}

/// A worker keeps its ticket from an earlier call, and so comes back to a call that is new to it.
#[test]
fn a_gate_that_is_ajar_gives_the_current_offer() {
    model(3, || {
        let call = Call::new();
        spawn(&call, |call| {
            if let Some(offer) = call.gate.enter_again() {
                assert_eq!(call.descriptor.read(), offer);
                call.gate.leave(&call.sleeper);
            }
        });
        call.open(1);
        call.gate.invite();
        assert_eq!(call.gate.enter(), Some(1));
        call.gate.retract();
        call.gate.set_ajar();
        call.gate.leave(&call.sleeper);
        call.gate.shut();
        wait(&call.sleeper, call.gate.call(), || call.gate.is_quiet());
        call.descriptor.write(0);
    });
}
