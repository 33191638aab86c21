//! Building the contestants in `benches/cpp`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The optimisation, the instruction set and the rounding are those of Rust's release builds.
const FLAGS: &str =
    "-std=c++17 -O3 -falign-loops=64 -ffp-contract=off -fno-math-errno -pthread -Wall -Wextra";

/// Builds `name`.cpp with the flags for its `library`, unless the program is newer than the sources.
pub fn build(name: &str, library: &str) -> Result<PathBuf, String> {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("cpp");
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("peer-{name}"));
    if is_fresh(&program, &sources).unwrap_or(false) {
        return Ok(program);
    }
    eprintln!("   Compiling {name}.cpp");
    let status = Command::new("g++")
        .args(FLAGS.split(' '))
        .arg(sources.join(format!("{name}.cpp")))
        .args(library.split(' '))
        .arg("-o")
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
