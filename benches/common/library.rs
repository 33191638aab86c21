//! What the work asks of a library.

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

/// Defines `$name` as the library `$crate_`, which has rayon's API and whose prelude is in scope.
#[macro_export]
macro_rules! library {
    ($name:ident, $crate_:ident $(, $keep_warm:ident)?) => {
        pub struct $name;

        impl $crate::library::Library for $name {
            fn axpy(a: f32, xs: &[f32], ys: &mut [f32]) {
                ys.par_iter_mut().zip(xs).for_each(|(y, x)| *y += a * x);
            }

            fn for_each(cells: &mut [u64], op: impl Fn(usize, &mut u64) + Send + Sync) {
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
