//! The contestant that is a C++ program.

use std::path::PathBuf;
use std::process::Command;

use common::work::primitive::Primitive;

/// The program, built from `openmp.cpp`.
pub struct OpenMp(PathBuf);

impl OpenMp {
    /// The error says why it could not be built.
    pub fn build() -> Result<Self, String> {
        let program = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("openmp");
        let output = Command::new("g++")
            .args([
                "-O2",
                "-fopenmp",
                concat!(env!("CARGO_MANIFEST_DIR"), "/speed/openmp.cpp"),
                "-o",
            ])
            .arg(&program)
            .output()
            .map_err(|error| format!("cannot run g++: {error}"))?;
        if !output.status.success() {
            return Err(format!("g++ failed: {}", String::from_utf8_lossy(&output.stderr).trim()));
        }
        Ok(Self(program))
    }

    /// The command that prints one sample of `work`.
    pub fn command(&self, work: Primitive, millis: u64) -> Command {
        let (mode, threads) = match work {
            Primitive::Barrier(threads) | Primitive::TeamBarrier(threads) => ("barrier", threads),
            Primitive::EmptyTeam(threads) => ("region", threads),
            Primitive::TeamLoop(threads) => ("loop", threads),
            _ => unreachable!("no row gives OpenMP this work"),
        };
        let mut command = Command::new(&self.0);
        command.args([mode.to_owned(), threads.to_string(), millis.to_string()]);
        command
    }
}
