//! What the examples about latency have in common: work to load a pool with, and percentiles.

use std::time::Duration;

/// No composite number below 2^64 passes the Miller-Rabin test for all of these.
const BASES: [u64; 12] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37];

/// Whether `n` is prime. It takes microseconds at most, which matters: a thread can be cancelled,
/// or leave for other work, only between items.
pub fn is_prime(n: u64) -> bool {
    if n < 2 || BASES.iter().any(|base| n % base == 0) {
        return BASES.contains(&n);
    }
    let times = |a: u64, b: u64| (u128::from(a) * u128::from(b) % u128::from(n)) as u64;
    let twos = (n - 1).trailing_zeros();
    let odd = (n - 1) >> twos;
    BASES.iter().all(|&base| {
        let power = (0..=odd.ilog2()).rev().fold(1, |power, bit| {
            let square = times(power, power);
            if odd >> bit & 1 == 1 { times(square, base) } else { square }
        });
        let squares = std::iter::successors(Some(power), |&power| Some(times(power, power)));
        power == 1 || squares.take(twos as usize).any(|power| power == n - 1)
    })
}

/// The heading of the columns that [`percentiles`] writes.
pub const PERCENTILES: &str = "   p50 ms   p90 ms   p99 ms   max ms";

/// Writes percentiles of `times`, which must not be empty, by nearest rank.
pub fn percentiles(mut times: Vec<Duration>) -> String {
    times.sort();
    let column = |percent: usize| {
        let time = times[(times.len() * percent).div_ceil(100) - 1];
        format!("{:>9.2}", time.as_secs_f64() * 1e3)
    };
    [50, 90, 99, 100].map(column).concat()
}
