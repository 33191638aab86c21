//! The asymmetric fence for loom: two fences, if a model turns it on.

use std::cell::Cell;

use loom::sync::atomic::Ordering::SeqCst;
use loom::sync::atomic::fence;

pub(crate) const MAY_EXIST: bool = true;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Off,
    On,
    /// It seems on until `heavy` is tried. `light` is then no fence at all, which shows that nothing
    /// but a steal after `heavy` relies on it.
    #[cfg_attr(not(test), expect(dead_code, reason = "only a model sets it"))]
    Refusing,
}

std::thread_local! {
    /// A model's threads all run on one real thread.
    pub(crate) static MODE: Cell<Mode> = const { Cell::new(Mode::Off) };
}

pub(crate) fn prepare(_: Option<bool>) {}

pub(crate) fn demand() {}

pub(crate) fn forget() {}

pub(crate) fn await_registration(_: super::thread::Deadline) -> bool {
    true
}

pub(crate) fn is_on() -> bool {
    MODE.get() != Mode::Off
}

pub(crate) fn light() {
    if MODE.get() == Mode::On {
        fence(SeqCst);
    }
}

pub(crate) fn is_busy() -> bool {
    false
}

pub(crate) fn heavy() -> bool {
    if MODE.get() == Mode::On {
        fence(SeqCst)
    } else {
        MODE.set(Mode::Off)
    }
    is_on()
}
