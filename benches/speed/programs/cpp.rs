//! Building and calling the contestants in `benches/cpp`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::request::Request;
use common::work::Job;
use common::work::algorithm::{Algorithm, Input};
use common::work::fork::Fork;
use common::work::loops::Loop;
use common::work::primitive::Primitive;
use common::work::reduction::Reduction;

/// The optimisation, the instruction set and the rounding are those of Rust's release builds.
const FLAGS: &str =
    "-std=c++17 -O3 -falign-loops=64 -ffp-contract=off -fno-math-errno -pthread -Wall -Wextra";

/// Builds `name`.cpp with the flag for its `library`, unless the program is newer than the sources.
pub fn build(name: &str, library: &str) -> Result<PathBuf, String> {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("cpp");
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("speed-{name}"));
    if is_fresh(&program, &sources).unwrap_or(false) {
        return Ok(program);
    }
    eprintln!("   Compiling {name}.cpp");
    let status = Command::new("g++")
        .args(FLAGS.split(' '))
        .arg(sources.join(format!("{name}.cpp")))
        .args([library, "-o"])
        .arg(&program)
        .status()
        .map_err(|error| format!("cannot run g++: {error}"))?;
    if !status.success() {
        return Err(format!("g++ cannot build {name}.cpp with {library}"));
    }
    Ok(program)
}

fn is_fresh(program: &Path, sources: &Path) -> std::io::Result<bool> {
    let built = program.metadata()?.modified()?;
    fs::read_dir(sources)?
        .try_fold(true, |fresh, source| Ok(fresh && source?.metadata()?.modified()? < built))
}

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
