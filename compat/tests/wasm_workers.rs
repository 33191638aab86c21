//! Workers that share the memory of a program for `wasm32-unknown-unknown`, where reading the clock
//! is a trap. `.ci/platforms` runs this under Node. Elsewhere its workers are std's threads.

use std::sync::Barrier;
use std::time::Duration;

use rayon::prelude::*;

const SIZE: usize = 3;

#[cfg(not(target_family = "wasm"))]
fn spawn(body: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    std::thread::Builder::new().spawn(body).map(drop)
}

#[cfg(target_family = "wasm")]
fn spawn(body: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    type Body = Box<dyn FnOnce() + Send>;

    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        /// Has a new thread call `run_thread(body)`, with its thread-locals and stack in `memory`.
        fn start_thread(body: *mut (), memory: *mut (), bytes: usize);
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn run_thread(body: *mut ()) {
        // SAFETY: the host passes on what `start_thread` was given, once.
        (unsafe { Box::from_raw(body.cast::<Body>()) })();
    }

    let (body, memory) = (Box::new(Box::new(body) as Body), vec![0_u128; 1 << 16].leak());
    // SAFETY: nothing else uses the body or the memory.
    unsafe {
        start_thread(Box::into_raw(body).cast(), memory.as_mut_ptr().cast(), size_of_val(memory))
    };
    Ok(())
}

fn calls() {
    for _ in 0..50 {
        let both = Barrier::new(2);
        rayon::join(|| both.wait(), || both.wait());
        tussah::join(|| both.wait(), || both.wait());
        assert_eq!((1..=1000).into_par_iter().sum::<u32>(), 500_500);
        assert_eq!(rayon::broadcast(|context| context.index()), [0, 1, 2]);
        rayon::scope(|scope| (0..99).for_each(|_| scope.spawn(|_| ())));
        tussah::scope(|scope| (0..99).for_each(|_| scope.spawn(|_| ())));
        for &schedule in tussah::Schedule::ALL {
            tussah::keep_warm(|| tussah::parallel_for(0..1000, schedule, drop));
            tussah::background(|| tussah::parallel_for(0..1000, schedule, drop));
            tussah::team(SIZE, |team| {
                team.for_each(0..99, schedule, |_| team.critical("items", || ()));
            });
        }
        assert_eq!(tussah::spawn_with_handle(|| tussah::blocking(|| 7)).wait().unwrap(), 7);
    }
}

fn primitives(pool: &tussah::ThreadPool) {
    let (barrier, lock) = (tussah::sync::Barrier::new(SIZE), tussah::sync::Lock::new(0));
    let member = |_: &tussah::team::Team<'_>| {
        for _ in 0..100 {
            barrier.wait().unwrap();
            *lock.lock() += 1;
        }
    };
    pool.try_team(SIZE, member).unwrap();
    assert_eq!(lock.into_inner(), 100 * SIZE);
}

fn main() {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(SIZE);
    builder.spawn_handler(|worker| spawn(|| worker.run())).build_global().unwrap();
    calls();

    let builder = tussah::ThreadPoolBuilder::new().num_threads(SIZE).caller_works(true);
    let pool = builder.spawn_handler(|worker| spawn(|| worker.run())).build().unwrap();
    while !pool.stats().iter().all(|worker| worker.parks > 0) {
        pool.warm_up().unwrap();
    }
    primitives(&pool);
    pool.shutdown_timeout(Duration::from_secs(3600)).unwrap();
}
