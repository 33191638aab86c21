//! The contestants. rayon and tussah are built from the same source.

use std::time::Duration;

use crate::algorithm::Algorithms;
use crate::rows::Job;
use crate::sample::Sample;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Contestant {
    Sequential,
    RayonMain,
    RayonInstall,
    Std,
    OpenMp,
    Tussah,
}

impl Contestant {
    pub fn label(self) -> &'static str {
        match self {
            Self::Sequential => "sequential",
            Self::RayonMain => "rayon",
            Self::RayonInstall => "rayon in `install`",
            Self::Std => "std",
            Self::OpenMp => "OpenMP",
            Self::Tussah => "tussah",
        }
    }

    /// Takes a sample in this process.
    pub fn sample(self, job: Job, threads: usize, pace: f64, time: Duration) -> Sample {
        let rayon = || rayon::ThreadPoolBuilder::new().num_threads(threads);
        match (self, job) {
            (Self::Std, Job::Primitive(work)) => work.sample_std(time),
            (Self::Tussah, Job::Primitive(work)) => work.sample_tussah(time),
            (Self::Sequential, _) => sample_with::<Sequential>(job, pace, time),
            (Self::RayonMain, _) => {
                rayon().build_global().expect("rayon starts");
                sample_with::<Rayon>(job, pace, time)
            }
            (Self::RayonInstall, _) => rayon()
                .build()
                .expect("rayon starts")
                .install(|| sample_with::<Rayon>(job, pace, time)),
            (Self::Tussah, _) => {
                let tussah = tussah::ThreadPoolBuilder::new().num_threads(threads);
                tussah.build_global().expect("tussah starts");
                sample_with::<Tussah>(job, pace, time)
            }
            (Self::Std | Self::OpenMp, _) => unreachable!("no row gives them this work"),
        }
    }
}

fn sample_with<L: Library + Algorithms + 'static>(job: Job, pace: f64, time: Duration) -> Sample {
    match job {
        Job::Pool(work) => work.sample::<L>(pace, time),
        Job::Algorithm(work) => work.sample::<L>(pace, time),
        Job::Guest(work) => work.sample::<L>(pace, time),
        Job::Primitive(_) => unreachable!("no row gives a pool this work"),
    }
}

/// The calls that the work is written in, each in its library's default form.
pub trait Library {
    const HAS_THREADS: bool = true;

    fn axpy(a: f32, xs: &[f32], ys: &mut [f32]);
    fn for_each(cells: &mut [u64], op: impl Fn(usize, &mut u64) + Send + Sync);
    fn join(a: impl FnOnce() -> u64 + Send, b: impl FnOnce() -> u64 + Send) -> (u64, u64);
    /// Spawns one scoped task for each cell, which adds one to it.
    fn count_in_tasks(cells: &mut [u64]);
    fn spawn(task: impl FnOnce() + Send + 'static);

    fn keep_warm<R>(burst: impl FnOnce() -> R) -> R {
        burst()
    }
}

pub struct Sequential;

impl Library for Sequential {
    const HAS_THREADS: bool = false;

    fn axpy(a: f32, xs: &[f32], ys: &mut [f32]) {
        ys.iter_mut().zip(xs).for_each(|(y, x)| *y += a * x);
    }

    fn for_each(cells: &mut [u64], op: impl Fn(usize, &mut u64) + Send + Sync) {
        cells.iter_mut().enumerate().for_each(|(index, cell)| op(index, cell));
    }

    fn join(a: impl FnOnce() -> u64 + Send, b: impl FnOnce() -> u64 + Send) -> (u64, u64) {
        (a(), b())
    }

    fn count_in_tasks(cells: &mut [u64]) {
        cells.iter_mut().for_each(|cell| *cell += 1);
    }

    fn spawn(task: impl FnOnce() + Send + 'static) {
        task();
    }
}

macro_rules! library {
    ($name:ident, $crate_:ident $(, $keep_warm:ident)?) => {
        pub struct $name;

        impl Library for $name {
            fn axpy(a: f32, xs: &[f32], ys: &mut [f32]) {
                use $crate_::prelude::*;
                ys.par_iter_mut().zip(xs).for_each(|(y, x)| *y += a * x);
            }

            fn for_each(cells: &mut [u64], op: impl Fn(usize, &mut u64) + Send + Sync) {
                use $crate_::prelude::*;
                cells.par_iter_mut().enumerate().for_each(|(index, cell)| op(index, cell));
            }

            fn join(a: impl FnOnce() -> u64 + Send, b: impl FnOnce() -> u64 + Send) -> (u64, u64) {
                $crate_::join(a, b)
            }

            fn count_in_tasks(cells: &mut [u64]) {
                $crate_::scope(|scope| {
                    for cell in cells {
                        scope.spawn(move |_| *cell += 1);
                    }
                });
            }

            fn spawn(task: impl FnOnce() + Send + 'static) {
                $crate_::spawn(task);
            }

            $(fn keep_warm<R>(burst: impl FnOnce() -> R) -> R {
                $crate_::$keep_warm(burst)
            })?
        }
    };
}

library!(Rayon, rayon);
library!(Tussah, tussah, keep_warm);
