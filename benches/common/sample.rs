//! Timing one piece of work.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

/// The mean nanoseconds of one call.
#[derive(Clone, Copy)]
pub struct Sample {
    pub wall: f64,
    /// Summed over all threads, so it includes their spinning.
    pub cpu: f64,
}

impl Sample {
    /// Warms up for half of `time`, then times back-to-back calls for about `time`.
    pub fn of(time: Duration, mut call: impl FnMut()) -> Self {
        let (warm_up, mut calls) = (Instant::now(), 0);
        while calls == 0 || warm_up.elapsed() < time / 2 {
            call();
            calls += 1;
        }
        // A call that outlasts the warm-up by itself is not repeated more than it must be.
        let calls = if warm_up.elapsed() < time { 2 * calls } else { calls };
        let (cpu, wall) = (ProcessTime::now(), Instant::now());
        for _ in 0..calls {
            call();
        }
        let each = |total: Duration| total.as_nanos() as f64 / f64::from(calls);
        Self { wall: each(wall.elapsed()), cpu: each(cpu.elapsed()) }
    }

    /// As `of`, for long calls that each need an untimed `setup` of their `state`.
    pub fn with_setup<S>(
        time: Duration,
        state: &mut S,
        setup: impl Fn(&mut S),
        mut call: impl FnMut(&mut S),
    ) -> Self {
        let mut run_for = |time: Duration| {
            let (mut wall, mut cpu, mut calls) = (Duration::ZERO, Duration::ZERO, 0);
            while calls == 0 || wall < time {
                setup(state);
                let (cpu_start, wall_start) = (ProcessTime::now(), Instant::now());
                call(state);
                (wall, cpu, calls) =
                    (wall + wall_start.elapsed(), cpu + cpu_start.elapsed(), calls + 1);
            }
            Self { wall: wall.as_nanos() as f64, cpu: cpu.as_nanos() as f64 }.per(calls)
        };
        run_for(time / 2);
        run_for(time)
    }

    /// The median wall time of `call`, and the mean CPU time of a call and the `pause` before it.
    pub fn between_pauses(time: Duration, pause: impl Fn(), mut call: impl FnMut()) -> Self {
        let mut run_for = |time| {
            let (start, cpu, mut walls) = (Instant::now(), ProcessTime::now(), Vec::new());
            while walls.len() < 3 || start.elapsed() < time {
                pause();
                let start = Instant::now();
                call();
                walls.push(start.elapsed());
            }
            let cpu = cpu.elapsed().as_nanos() as f64 / walls.len() as f64;
            walls.sort();
            Self { wall: walls[walls.len() / 2].as_nanos() as f64, cpu }
        };
        run_for(time / 2);
        run_for(time)
    }

    /// The sample of one operation, where a call makes `count`.
    pub fn per(self, count: u32) -> Self {
        Self { wall: self.wall / f64::from(count), cpu: self.cpu / f64::from(count) }
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.wall, self.cpu)
    }
}

impl FromStr for Sample {
    type Err = ();

    fn from_str(line: &str) -> Result<Self, ()> {
        let mut numbers = line.split_whitespace().map(str::parse);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(wall)), Some(Ok(cpu))) => Ok(Self { wall, cpu }),
            _ => Err(()),
        }
    }
}
