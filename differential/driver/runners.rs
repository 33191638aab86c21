//! Building the contestants' runners, and running a program in a fresh process.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use check::outcome::Outcome;
use check::program::Program;
use check::term::Typed;
use check::verdict::{Judge, Role, Verdict};
use clap::ValueEnum;

/// What is compared with rayon.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Contestant {
    /// tussah, renamed to rayon
    Tussah,
    /// rayon, with tussah's rayon-core patched in
    RayonCore,
    /// tussah's rayon package, patched in
    PatchedRayon,
    /// rayon itself, so that any finding is a false alarm
    Rayon,
}

/// The runners of rayon and of one contestant.
pub struct Runners {
    contestant: PathBuf,
}

const RAYON: &str = env!("CARGO_BIN_EXE_differential-rayon");

impl Runners {
    pub fn build(contestant: Contestant) -> Result<Self, String> {
        let contestant = match contestant {
            Contestant::Tussah => env!("CARGO_BIN_EXE_differential-tussah").into(),
            Contestant::RayonCore => build_patched("rayon-core", "rayon-core")?,
            Contestant::PatchedRayon => build_patched("rayon", "patched-rayon")?,
            Contestant::Rayon => RAYON.into(),
        };
        Ok(Self { contestant })
    }

    pub fn judge(&self, judge: Judge, program: &Program) -> Verdict {
        let text = program.to_term().to_string();
        judge.judge(&mut |role, limit| self.run(role, &text, limit))
    }

    /// The runner keeps the time limit itself. An error is the message of a crash.
    pub fn run(&self, role: Role, program: &str, limit: Duration) -> Result<Outcome, String> {
        let runner = if role == Role::Rayon { Path::new(RAYON) } else { &self.contestant };
        let output = Command::new(runner)
            .args([program, &limit.as_millis().to_string()])
            .env_remove("RUST_MIN_STACK")
            .output()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", runner.display()));
        if output.status.success() {
            return Outcome::from_text(&String::from_utf8_lossy(&output.stdout));
        }
        // The lines before it name a thread, which differs from run to run.
        let errors = String::from_utf8_lossy(&output.stderr);
        Err(errors.lines().last().map_or_else(|| output.status.to_string(), str::to_owned))
    }
}

/// Builds the runner of that `name`, whose folder is named after the `package` that it patches.
fn build_patched(package: &str, name: &str) -> Result<PathBuf, String> {
    // The workspace's own, so that what the packages have in common is built once.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().expect("the target folder");
    let cargo = |args: &[&str]| {
        let output =
            Command::new(std::env::var_os("CARGO").unwrap_or_else(|| env!("CARGO").into()))
                .args(args)
                .arg("--locked")
                .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(package))
                .env("CARGO_TARGET_DIR", target)
                .stderr(Stdio::inherit())
                .output()
                .map_err(|error| format!("cannot run cargo: {error}"))?;
        if !output.status.success() {
            return Err(format!("`cargo {}` failed in differential/{package}", args.join(" ")));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    };
    // cargo only warns of a patch that it does not use. Only a package from a path has its source
    // in brackets.
    let tree = cargo(&["tree", "--invert", package, "--depth", "0"])?;
    if !tree.ends_with(')') {
        return Err(format!("the patch is not in use: the runner has {tree}"));
    }
    cargo(&["build", "--release"])?;
    Ok(target.join("release").join(format!("differential-{name}{EXE_SUFFIX}")))
}
