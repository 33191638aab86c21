//! chili: one scope for the whole sample, with the default heartbeat.

use std::num::NonZeroUsize;

use chili::{Config, Scope, ThreadPool};
use common::library::Joins;
use common::request::Request;

fn main() {
    Request::serve(|request| {
        let config =
            Config { thread_count: NonZeroUsize::new(request.threads), ..Config::default() };
        ThreadPool::with_config(config).set_global().expect("there is no pool yet");
        request.sample_joins::<Chili>()
    });
}

struct Chili;

impl Joins for Chili {
    type Context<'a> = Scope<'a>;

    fn enter<R>(op: impl FnOnce(&mut Scope<'_>) -> R) -> R {
        op(&mut Scope::global())
    }

    fn join<R: Send>(
        scope: &mut Scope<'_>,
        a: impl FnOnce(&mut Scope<'_>) -> R + Send,
        b: impl FnOnce(&mut Scope<'_>) -> R + Send,
    ) -> (R, R) {
        scope.join(a, b)
    }
}
