//! What the work asks of a library. Each implements the traits that it can express.

pub trait Loops {
    fn axpy(a: f32, xs: &[f32], ys: &mut [f32]);
    fn for_each<T: Send + Sync>(cells: &mut [T], op: impl Fn(usize, &mut T) + Send + Sync);

    /// A library whose documentation tells its users to choose a schedule for items of uneven cost
    /// does so here.
    fn for_each_uneven<T: Send + Sync>(cells: &mut [T], op: impl Fn(usize, &mut T) + Send + Sync) {
        Self::for_each(cells, op);
    }
}

pub trait Joins {
    /// What the library passes down a recursion.
    type Context<'a>;

    fn enter<R>(op: impl FnOnce(&mut Self::Context<'_>) -> R) -> R;
    fn join<R: Send>(
        context: &mut Self::Context<'_>,
        a: impl FnOnce(&mut Self::Context<'_>) -> R + Send,
        b: impl FnOnce(&mut Self::Context<'_>) -> R + Send,
    ) -> (R, R);
}

pub trait Reductions {
    /// The sum of the products of the pairs.
    fn sum(xs: &[u32], ys: &[u32]) -> u32;
    fn histogram(indices: &[u32], bins: usize) -> Vec<usize>;
}

/// A library with all of rayon's API.
pub trait Library: Loops + Joins + Reductions + 'static {
    const HAS_THREADS: bool = true;

    /// Spawns one scoped task for each cell, which adds one to it.
    fn count_in_tasks(cells: &mut [u64]);
    fn spawn(task: impl FnOnce() + Send + 'static);
    /// Collects all that `op` yields, for every item.
    fn expand<I: Iterator<Item = u32>>(
        items: &[u32],
        op: impl Fn(&u32) -> I + Send + Sync,
    ) -> Vec<u32>;
    fn sum_over<T: Sync>(items: &[T], op: impl Fn(&T) -> u64 + Send + Sync) -> u64;
    /// The same, in chunks of one item.
    fn sum_singly<T: Sync>(items: &[T], op: impl Fn(&T) -> u64 + Send + Sync) -> u64;
    /// The digits of the product of the `factors`.
    fn product(factors: &[u32]) -> Vec<u32>;

    fn keep_warm<R>(burst: impl FnOnce() -> R) -> R {
        burst()
    }
}

pub struct Sequential;

impl Loops for Sequential {
    #[inline]
    fn axpy(a: f32, xs: &[f32], ys: &mut [f32]) {
        ys.iter_mut().zip(xs).for_each(|(y, x)| *y += a * x);
    }

    fn for_each<T: Send + Sync>(cells: &mut [T], op: impl Fn(usize, &mut T) + Send + Sync) {
        cells.iter_mut().enumerate().for_each(|(index, cell)| op(index, cell));
    }
}

impl Joins for Sequential {
    type Context<'a> = ();

    fn enter<R>(op: impl FnOnce(&mut ()) -> R) -> R {
        op(&mut ())
    }

    fn join<R: Send>(
        (): &mut (),
        a: impl FnOnce(&mut ()) -> R + Send,
        b: impl FnOnce(&mut ()) -> R + Send,
    ) -> (R, R) {
        (a(&mut ()), b(&mut ()))
    }
}

impl Reductions for Sequential {
    #[inline]
    fn sum(xs: &[u32], ys: &[u32]) -> u32 {
        xs.iter().zip(ys).map(|(x, y)| x * y).sum()
    }

    fn histogram(indices: &[u32], bins: usize) -> Vec<usize> {
        indices.iter().fold(vec![0; bins], crate::work::reduction::count_in)
    }
}

impl Library for Sequential {
    const HAS_THREADS: bool = false;

    fn count_in_tasks(cells: &mut [u64]) {
        cells.iter_mut().for_each(|cell| *cell += 1);
    }

    fn spawn(task: impl FnOnce() + Send + 'static) {
        task();
    }

    fn expand<I: Iterator<Item = u32>>(
        items: &[u32],
        op: impl Fn(&u32) -> I + Send + Sync,
    ) -> Vec<u32> {
        items.iter().flat_map(op).collect()
    }

    fn sum_over<T: Sync>(items: &[T], op: impl Fn(&T) -> u64 + Send + Sync) -> u64 {
        items.iter().map(op).sum()
    }

    fn sum_singly<T: Sync>(items: &[T], op: impl Fn(&T) -> u64 + Send + Sync) -> u64 {
        Self::sum_over(items, op)
    }

    fn product(factors: &[u32]) -> Vec<u32> {
        factors.iter().map(|&n| vec![n]).fold(vec![1], crate::work::shapes::times)
    }
}

/// Defines `$name` as the library `$crate_`, which has rayon's API and whose prelude is in scope.
#[macro_export]
macro_rules! library {
    ($name:ident, $crate_:ident, $histogram:ident $(, $keep_warm:ident)?) => {
        pub struct $name;

        impl $crate::library::Loops for $name {
            fn axpy(a: f32, xs: &[f32], ys: &mut [f32]) {
                ys.par_iter_mut().zip(xs).for_each(|(y, x)| *y += a * x);
            }

            fn for_each<T: Send + Sync>(cells: &mut [T], op: impl Fn(usize, &mut T) + Send + Sync) {
                cells.par_iter_mut().enumerate().for_each(|(index, cell)| op(index, cell));
            }
        }

        impl $crate::library::Joins for $name {
            type Context<'a> = ();

            fn enter<R>(op: impl FnOnce(&mut ()) -> R) -> R {
                op(&mut ())
            }

            fn join<R: Send>(
                (): &mut (),
                a: impl FnOnce(&mut ()) -> R + Send,
                b: impl FnOnce(&mut ()) -> R + Send,
            ) -> (R, R) {
                $crate_::join(|| a(&mut ()), || b(&mut ()))
            }
        }

        impl $crate::library::Reductions for $name {
            fn sum(xs: &[u32], ys: &[u32]) -> u32 {
                xs.par_iter().zip(ys).map(|(x, y)| x * y).sum()
            }

            fn histogram(indices: &[u32], bins: usize) -> Vec<usize> {
                $histogram(indices, bins)
            }
        }

        impl $crate::library::Library for $name {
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

            fn expand<I: Iterator<Item = u32>>(
                items: &[u32],
                op: impl Fn(&u32) -> I + Send + Sync,
            ) -> Vec<u32> {
                items.par_iter().flat_map_iter(op).collect()
            }

            fn sum_over<T: Sync>(items: &[T], op: impl Fn(&T) -> u64 + Send + Sync) -> u64 {
                items.par_iter().map(op).sum()
            }

            fn sum_singly<T: Sync>(items: &[T], op: impl Fn(&T) -> u64 + Send + Sync) -> u64 {
                items.par_iter().with_max_len(1).map(op).sum()
            }

            fn product(factors: &[u32]) -> Vec<u32> {
                factors.par_iter().map(|&n| vec![n]).reduce(|| vec![1], $crate::work::shapes::times)
            }

            $(fn keep_warm<R>(burst: impl FnOnce() -> R) -> R {
                $crate_::$keep_warm(burst)
            })?
        }
    };
}
