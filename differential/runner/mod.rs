//! Runs one program in this process, and prints its `Outcome`. The arguments are the program's text
//! and a time limit in milliseconds.
//!
//! This folder uses rayon's names only, and is compiled once for each contestant.

mod forks;
mod loops;
mod meters;
mod nodes;
mod pools;
mod sorts;
mod waits;
mod watchdog;
mod work;

use std::time::{Duration, Instant};
use std::{env, panic, process, thread};

use check::outcome::{Figures, Outcome};
use check::program::{Program, Waits};
use check::term::Typed;

pub fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [text, millis] = &arguments[..] else { panic!("expected a program and a time limit") };
    let program = Box::leak(Box::new(Program::from_text(text).expect("a program")));
    let limit = Duration::from_millis(millis.parse().expect("a time limit"));

    // No program panics on purpose, and unwinding could turn the panic into a hang.
    panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        process::exit(101);
    }));
    thread::spawn(|| finish(Outcome::Ended { figures: measure(program) }));
    finish(watchdog::watch(limit));
}

fn finish(outcome: Outcome) -> ! {
    // The lock is never released, so there is one outcome.
    let _only = std::io::stdout().lock();
    println!("{}", outcome.to_term());
    process::exit(0);
}

fn measure(program: &'static Program) -> Figures {
    let start = Instant::now();
    pools::prepare(program);
    let result = thread::scope(|scope| {
        let nodes = program.callers.iter().map(|node| scope.spawn(|| nodes::run(node)));
        let mut callers: Vec<_> = nodes.collect();
        if program.waits != Waits::Never {
            callers.push(scope.spawn(|| waits::enter(program.entry, program.waits)));
        }
        callers.into_iter().map(|caller| caller.join().unwrap()).fold(0, work::then)
    });
    let result = work::then(result, forks::wait_for_detached()) as usize;
    let micros = start.elapsed().as_micros() as usize;
    let ((stack, all_stacks), heap) = (meters::peak_stacks(), meters::peak_heap());
    Figures { result, micros, stack, all_stacks, heap, kept: meters::kept_heap() }
}
