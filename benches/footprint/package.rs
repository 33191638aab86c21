//! A user's crate on disk, with cargo's default profiles.

use std::env::consts::EXE_SUFFIX;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::source;

pub type Outcome<T> = Result<T, Box<dyn Error>>;

pub struct Package {
    name: String,
    folder: PathBuf,
    source: String,
}

impl Package {
    /// Its loops are those of `library`, or else sequential.
    pub fn create(library: Option<&str>, loops: usize) -> Outcome<Self> {
        let top = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("it is in the repository");
        let name = format!("with-{}", library.unwrap_or("nothing"));
        let folder = scratch().join(&name);
        let dependency = match library {
            Some("tussah") => format!("tussah = {{ path = {:?} }}", top.join("pool")),
            Some(library) => format!("{library} = \"*\""),
            None => String::new(),
        };
        let manifest = format!(
            "[package]\nname = \"{name}\"\nedition = \"2024\"\n[workspace]\n\
             [dependencies]\n{dependency}\n[profile.release]\nstrip = true\n"
        );
        fs::create_dir_all(folder.join("src"))?;
        fs::write(folder.join("Cargo.toml"), manifest)?;
        // It pins the versions that the other benchmarks have.
        fs::copy(top.join("Cargo.lock"), folder.join("Cargo.lock"))?;
        Ok(Self { name, folder, source: source::program(library, loops) })
    }

    pub fn build_dependencies(&self, profile: &str) -> Outcome<()> {
        self.build_from("fn main() {}\n", profile).map(drop)
    }

    /// Builds the crate itself afresh, and returns the seconds that it took.
    pub fn build(&self, profile: &str) -> Outcome<f64> {
        self.build_from(&self.source, profile)
    }

    fn build_from(&self, source: &str, profile: &str) -> Outcome<f64> {
        fs::write(self.folder.join("src/main.rs"), source)?;
        let start = Instant::now();
        let status =
            Command::new(std::env::var_os("CARGO").unwrap_or_else(|| env!("CARGO").into()))
                .args(["build", "--quiet", "--offline", "--profile", profile])
                .current_dir(&self.folder)
                .env("CARGO_TARGET_DIR", scratch().join("target"))
                // Either would reuse the work of an earlier round.
                .envs([("CARGO_INCREMENTAL", "0"), ("RUSTC_WRAPPER", "")])
                .status()?;
        if !status.success() {
            return Err(format!("cannot build {}", self.folder.display()).into());
        }
        Ok(start.elapsed().as_secs_f64())
    }

    fn program(&self) -> PathBuf {
        scratch().join(format!("target/release/{}{EXE_SUFFIX}", self.name))
    }

    /// The bytes of the release build, which is stripped.
    pub fn size(&self) -> Outcome<u64> {
        Ok(self.program().metadata()?.len())
    }

    /// What the release build prints.
    pub fn run(&self) -> Outcome<Vec<u8>> {
        let output = Command::new(self.program()).stderr(Stdio::inherit()).output()?;
        if !output.status.success() {
            return Err(format!("{} failed: {}", self.name, output.status).into());
        }
        Ok(output.stdout)
    }
}

fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("footprint")
}
