//! The build time and the code size of a user's crate with many distinct loops: sequential, with
//! rayon and with tussah. The time to build the libraries themselves is not in it, but their code
//! is.

mod package;
mod source;

use std::num::NonZeroUsize;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use common::markdown::{count, digits, table};
use common::timing::median;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::package::{Outcome, Package};

const LIBRARIES: [Option<&str>; 3] = [None, Some("rayon"), Some("tussah")];

/// What is measured, and its figure for each of `LIBRARIES`.
type Line = (String, [f64; 3]);

/// Compares the build time and the code size of a crate that uses tussah with one that uses rayon.
/// It fails if their results are wrong, but not if a target is missed.
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench footprint --")]
struct Args {
    /// Distinct loops in the crate.
    #[arg(long, default_value = "200")]
    loops: NonZeroUsize,
    /// Builds of each crate in each profile.
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let args = Args::parse();
    match measure(&args).and_then(|lines| publish(&args, &lines)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn measure(args: &Args) -> Outcome<Vec<Line>> {
    let [plain, rayon, tussah] = LIBRARIES.map(|it| Package::create(it, args.loops.get()));
    let packages = [plain?, rayon?, tussah?];
    let profiles = ["dev", "release"];
    let builds = profiles.len() * packages.len() * (args.rounds.get() + 1);
    let style = ProgressStyle::with_template("[{bar:30}] {pos} of {len} builds, {elapsed}")?;
    let bar = ProgressBar::new(builds as u64).with_style(style.progress_chars("=> "));
    bar.tick();

    let mut lines = Vec::new();
    for profile in profiles {
        for package in &packages {
            package.build_dependencies(profile)?;
            bar.inc(1);
        }
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..args.rounds.get() {
            for (package, times) in packages.iter().zip(&mut times) {
                times.push(package.build(profile)?);
                bar.inc(1);
            }
        }
        lines.push((format!("{profile} build, s"), times.map(median)));
    }
    bar.finish_and_clear();

    let (expected, mut sizes) = (packages[0].run()?, [0.0; 3]);
    for (package, size) in packages.iter().zip(&mut sizes) {
        if package.run()? != expected {
            return Err("a parallel program's result is not the sequential one".into());
        }
        *size = package.size()? as f64 / 1024.0;
    }
    lines.push(("stripped release program, KiB".to_owned(), sizes));
    Ok(lines)
}

fn publish(args: &Args, lines: &[Line]) -> Outcome<()> {
    let cells = |(what, figures @ [_, rayon, tussah]): &Line| {
        let verdict = if tussah < rayon { "met" } else { "**missed**" };
        let judged = [format!("{}x", digits(tussah / rayon)), verdict.to_owned()];
        [what.clone()].into_iter().chain(figures.map(digits)).chain(judged).collect()
    };
    let (loops, rounds) = (args.loops.get(), args.rounds.get());
    let headings = ["measure", "sequential", "rayon", "tussah", "over rayon", "less than rayon"];
    let page = format!(
        "## A crate with {}\n\nThe median of {}, with the libraries already built.\n{}",
        count(loops, "distinct loop"),
        count(rounds, "round"),
        table(&headings, lines.iter().map(cells)),
    );
    println!("\n{page}");

    let line = |(what, [plain, rayon, tussah]): &Line| -> Value {
        json!({ "measure": what, "sequential": plain, "rayon": rayon, "tussah": tussah })
    };
    let lines = Vec::from_iter(lines.iter().map(line));
    let json = format!("{:#}\n", json!({ "loops": loops, "rounds": rounds, "results": lines }));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("footprint");
    std::fs::create_dir_all(&folder)?;
    for (name, text) in [("results.json", json), ("tables.md", page)] {
        std::fs::write(folder.join(name), text)?;
        println!("Wrote {}", folder.join(name).display());
    }
    Ok(())
}
