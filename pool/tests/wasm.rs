//! Calls that need no thread and no clock. `.ci/platforms` runs them on `wasm32-unknown-unknown`
//! under Node, where the test harness cannot report, so this program has none.

#[cfg(loom)]
fn main() {}

#[cfg(not(loom))]
fn main() {
    use std::sync::atomic::AtomicU64;
    use std::sync::atomic::Ordering::Relaxed;
    use std::time::Duration;

    use tussah::prelude::*;
    use tussah::{CancelToken, Cancelled, Schedule, ThreadPoolBuilder};

    fn calls() {
        for &schedule in Schedule::ALL {
            let numbers = (1..=100_000_u64).into_par_iter().with_schedule(schedule);
            assert_eq!(numbers.sum::<u64>(), 5_000_050_000);
        }
        let mut numbers: Vec<u32> = (0..50_000).into_par_iter().map(|n| 49_999 - n).collect();
        numbers.par_sort();
        assert!(numbers.into_iter().eq(0..50_000));

        assert_eq!(tussah::join(|| 1, || 2), (1, 2));
        let total = AtomicU64::new(0);
        tussah::scope(|scope| {
            (0..10).for_each(|_| scope.spawn(|_| _ = total.fetch_add(1, Relaxed)))
        });
        assert_eq!(total.into_inner(), 10);
        assert_eq!(tussah::spawn_with_handle(|| 7).wait().unwrap(), 7);
        assert_eq!(tussah::team(4, |team| (team.barrier(), team.rank()).1)[0], 0);

        let token = CancelToken::new();
        let endless = || (0..u32::MAX).into_par_iter().cancellable().for_each(|_| token.cancel());
        assert_eq!(token.run(endless), Err(Cancelled));
    }

    calls();
    let pool = ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    pool.install(calls);
    pool.shutdown();

    let pool = ThreadPoolBuilder::new().build().unwrap();
    assert_eq!(pool.shutdown_timeout(Duration::from_secs(1)), Ok(()));
    let mut backoff = tussah::sync::Backoff::new(Duration::from_micros(50));
    while backoff.snooze() {}
}
