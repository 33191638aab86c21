//! Building the contestants that are packages outside the workspace.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Builds rayon's side in the `folder` that patches `package`, and returns the program.
pub fn build_patched(folder: &str, package: &str) -> Result<PathBuf, String> {
    // cargo only warns of a patch that it does not use. Only a package from a path has its source
    // in brackets.
    let tree = cargo(folder, &["tree", "--invert", package, "--depth", "0"])?;
    if !tree.trim_end().ends_with(')') {
        return Err(format!("the patch is not in use: rayon has {}", tree.trim_end()));
    }
    cargo(folder, &["build", "--release"])?;
    Ok(program(&format!("speed-{folder}")))
}

/// Builds the peer that has this feature in `benches/peers`, and returns its program.
pub fn build_peer(feature: &str) -> Result<PathBuf, String> {
    cargo("peers", &["build", "--release", "--features", feature])?;
    Ok(program(&format!("speed-{feature}")))
}

/// The workspace's own, so that what the packages have in common is built once.
pub fn target_folder() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().expect("it is in the target folder")
}

fn program(name: &str) -> PathBuf {
    target_folder().join("release").join(format!("{name}{EXE_SUFFIX}"))
}

/// Runs the cargo that runs this program on the package in `folder`, and returns what it prints.
fn cargo(folder: &str, args: &[&str]) -> Result<String, String> {
    let output = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| env!("CARGO").into()))
        .args(args)
        .arg("--locked")
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))
        .env("CARGO_TARGET_DIR", target_folder())
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| format!("cannot run cargo: {error}"))?;
    if !output.status.success() {
        return Err(format!("`cargo {}` failed in benches/{folder}", args.join(" ")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
