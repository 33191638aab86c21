//! Ends the process on a failed check, a panic, a crash or a hang, and says how to replay it.
//!
//! A failure cannot unwind: the programs catch panics, and other threads may wait for this one.

use std::fmt::Arguments;
use std::io::{self, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{panic, process, thread};

use crate::round::Round;

static SEED: AtomicU64 = AtomicU64::new(0);

pub struct Watchdog(Sender<()>);

impl Watchdog {
    /// Allows each round `patience`.
    pub fn start(patience: Duration) -> Self {
        panic::set_hook(Box::new(|panic| fail(format_args!("{panic}"))));
        #[cfg(unix)]
        crash::report();
        let (sender, rounds) = mpsc::channel();
        thread::spawn(move || {
            let mut news = std::iter::repeat_with(|| rounds.recv_timeout(patience));
            if news.find_map(Result::err) == Some(RecvTimeoutError::Timeout) {
                fail(format_args!("a call hung, or a value was never dropped"));
            }
        });
        Self(sender)
    }

    pub fn begin_round(&self, seed: u64) {
        SEED.store(seed, SeqCst);
        self.0.send(()).unwrap();
    }
}

pub fn fail(message: Arguments<'_>) -> ! {
    // The harness captures `eprintln`, and would not live to show it.
    let mut stderr = io::stderr().lock();
    let round = Round::new(SEED.load(SeqCst), crate::spinning());
    _ = writeln!(stderr, "\nFAILED: {message}\n{round:?}");
    write_replay(&mut stderr);
    process::exit(101)
}

fn write_replay(out: &mut impl Write) {
    _ = writeln!(
        out,
        "seed {0}. To repeat its round, with the same RUSTFLAGS, CPUs and TUSSAH_TEST_SPIN:\n  \
         TUSSAH_TEST_REPLAY={0} TUSSAH_TEST_SECONDS=60 \
         cargo test --release -p tussah --test programs",
        SEED.load(SeqCst)
    );
}

#[cfg(unix)]
mod crash {
    use std::sync::OnceLock;
    use std::{io, mem, ptr};

    /// Each of these comes again if its handler returns.
    const SIGNALS: [i32; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT];

    static FORMER: OnceLock<[libc::sigaction; 4]> = OnceLock::new();

    /// Prints the seed on a fatal signal, which then goes to std's handler or a sanitizer's.
    pub fn report() {
        // SAFETY: zero is valid for every field, and the handler is safe in a signal.
        let replace = |signal| unsafe {
            let [mut action, mut former]: [libc::sigaction; 2] = mem::zeroed();
            action.sa_sigaction = handle as extern "C" fn(i32) as usize;
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &action, &mut former);
            former
        };
        FORMER.get_or_init(|| SIGNALS.map(replace));
    }

    extern "C" fn handle(_: i32) {
        let mut text = io::Cursor::new([0; 256]);
        super::write_replay(&mut text);
        // SAFETY: the cursor has filled the buffer up to its position.
        unsafe { libc::write(2, text.get_ref().as_ptr().cast(), text.position() as usize) };
        for (signal, former) in SIGNALS.into_iter().zip(FORMER.get().into_iter().flatten()) {
            // SAFETY: the system gave this action for this signal.
            unsafe { libc::sigaction(signal, former, ptr::null_mut()) };
        }
    }
}
