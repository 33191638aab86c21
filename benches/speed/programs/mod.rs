//! The program that takes each contestant's samples.

mod cargo;
mod cpp;
mod gxx;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use common::contestant::Contestant::{self, *};
use common::contestant::PEERS;
use common::request::Request;
use common::sample::Sample;

pub use self::cargo::target_folder;

/// A sample that overruns its time by this much has hung.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Programs(BTreeMap<Contestant, PathBuf>);

impl Programs {
    /// A peer that cannot be built is left out with a notice, unless `require_peers` is set.
    pub fn build(wanted: &BTreeSet<Contestant>, require_peers: bool) -> Result<Self, String> {
        let mut programs = BTreeMap::new();
        for &who in wanted {
            let built = match who {
                PatchedInstall if wanted.contains(&PatchedMain) => {
                    Ok(PathBuf::clone(&programs[&PatchedMain]))
                }
                PatchedMain | PatchedInstall => cargo::build_patched("patched", "rayon-core"),
                Package => cargo::build_patched("package", "rayon"),
                Chili | ForkUnion | Paralight | Orx => cargo::build_peer(who.name()),
                OpenMp => gxx::build("openmp", "-fopenmp"),
                Tbb => gxx::build("tbb", "-ltbb"),
                Sequential | Std | RoundTrip | RayonMain | RayonInstall | Tussah | Traced => {
                    std::env::current_exe().map_err(|error| error.to_string())
                }
            };
            match built {
                Ok(program) => _ = programs.insert(who, program),
                Err(reason) if PEERS.contains(&who) && !require_peers => {
                    eprintln!("notice: {} is skipped: {reason}", who.label());
                }
                Err(reason) => return Err(format!("cannot build {}: {reason}", who.label())),
            }
        }
        Ok(Self(programs))
    }

    pub fn has(&self, who: Contestant) -> bool {
        self.0.contains_key(&who)
    }

    /// Takes the sample in a fresh process.
    pub fn sample(&self, request: &Request) -> Result<Sample, String> {
        let mut command = Command::new(&self.0[&request.who]);
        match request.who {
            OpenMp | Tbb => command.args(cpp::args(request)),
            _ => command.args(request.to_args()),
        };
        let mut child = command
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| format!("cannot start it: {error}"))?;
        // Both of this process's threads sleep while the child runs.
        let (mut stdout, (sender, printed)) =
            (child.stdout.take().expect("a pipe"), mpsc::channel());
        thread::spawn(move || {
            let mut line = String::new();
            _ = stdout.read_to_string(&mut line);
            _ = sender.send(line);
        });
        let line = printed.recv_timeout(PATIENCE + 10 * request.time);
        if line.is_err() {
            _ = child.kill();
        }
        let status = child.wait().map_err(|error| format!("cannot wait for it: {error}"))?;
        let line = line.map_err(|_| "it hung")?;
        line.parse().ok().filter(|_| status.success()).ok_or_else(|| status.to_string())
    }
}
