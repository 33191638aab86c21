//! Calling the contestants in `benches/cpp`.

use common::request::Request;
use common::work::Job;
use common::work::algorithm::{Algorithm, Input};
use common::work::fork::Fork;
use common::work::loops::Loop;
use common::work::primitive::Primitive;
use common::work::reduction::Reduction;

/// The command line that `Request` in `cpp/sample.hpp` reads.
pub fn args(request: &Request) -> Vec<String> {
    let Request { row, threads, time, pace, .. } = request;
    let line = format!("{threads} {} {pace} {}", time.as_millis(), work(row.job));
    line.split(' ').map(str::to_owned).collect()
}

/// A name, and then numbers.
fn work(job: Job) -> String {
    match job {
        Job::Loop(Loop::Axpy(len)) => format!("axpy {len} 0"),
        Job::Loop(Loop::ColdAxpy(len)) => format!("axpy {len} 1"),
        Job::Loop(Loop::Uneven { len, light, first_heavy, heavies, heavy }) => {
            format!("uneven {len} {light} {first_heavy} {heavies} {heavy}")
        }
        Job::Loop(Loop::Nested { even }) => format!("nested {}", u8::from(even)),
        Job::Loop(Loop::Bodies(count)) => format!("bodies {count}"),
        Job::Loop(Loop::Matrix(side)) => format!("matrix {side}"),
        Job::Loop(Loop::Sparse(side)) => format!("sparse {side}"),
        Job::Loop(Loop::Callers(count)) => format!("callers {count}"),
        Job::Loop(Loop::Decoder(loops)) => format!("decoder {loops}"),
        Job::Loop(Loop::Gap(micros)) => format!("gap {micros}"),
        Job::Fork(Fork::Fib(n)) => format!("fib {n}"),
        Job::Fork(Fork::TreeSum(levels)) => format!("tree {levels}"),
        Job::Fork(Fork::Leaves(micros)) => format!("leaves {micros}"),
        Job::Fork(Fork::Search(trees)) => format!("search {trees}"),
        Job::Fork(Fork::Quicksort(len)) => format!("quicksort {len}"),
        Job::Reduction(Reduction::Sum(len)) => format!("sum {len}"),
        Job::Reduction(Reduction::Histogram(bins)) => format!("histogram {bins}"),
        Job::Tasks(len) => format!("tasks {len}"),
        Job::Levels(vertices) => format!("levels {vertices}"),
        Job::Algorithm(Algorithm::Sort { stable, input: Input::Random }) => {
            format!("sort {}", u8::from(stable))
        }
        Job::Primitive(Primitive::TwoItems) => "two-items".to_owned(),
        Job::Primitive(Primitive::Barrier(_) | Primitive::TeamBarrier(_)) => "barrier".to_owned(),
        Job::Primitive(Primitive::EmptyTeam(_)) => "region".to_owned(),
        Job::Primitive(Primitive::TeamLoop(_)) => "team-loop".to_owned(),
        _ => unreachable!("no row gives this work to a C++ program"),
    }
}
