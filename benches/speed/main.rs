//! Times tussah and its rivals on the same work. `docs/benchmarks.md` has the method.
//!
//! Every sample is taken by a fresh process, so that one pool's spinning cannot slow another, and a
//! lucky memory layout does not last for more than one sample.

mod args;
mod libraries;
mod measure;
mod programs;
mod report;
mod results;

use std::process::ExitCode;

use clap::Parser;
use common::request::Request;

use crate::args::Args;

fn main() -> ExitCode {
    if let Some(request) = Request::from_args() {
        println!("{}", libraries::sample(&request));
        return ExitCode::SUCCESS;
    }
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<(), String> {
    let rows = args.rows()?;
    if args.list {
        for row in rows {
            let names = Vec::from_iter(args.contestants(row).iter().map(|who| who.name()));
            println!("{:32}{}", row.name, names.join(" "));
        }
        return Ok(());
    }
    let folder = args.out_folder()?;
    let results = match args.saved() {
        Some(path) => report::json::read(&path, &rows)?,
        None => measure::all(args, &rows)?,
    };
    report::publish(&results, &folder, args.from.is_none(), args.tables)?;
    match &results.failures[..] {
        [] => Ok(()),
        failures => Err(failures.join("; ")),
    }
}
