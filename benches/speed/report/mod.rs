//! What is printed and written about the results.

mod headline;
pub mod json;
mod scaling;
mod svg;
mod tables;
mod verdict;

use std::path::Path;

use crate::results::Results;

/// Prints the verdict and writes the files. Only fresh samples are saved.
pub fn publish(results: &Results, folder: &Path, fresh: bool, in_full: bool) -> Result<(), String> {
    let (tables, verdict) = (tables::all(results), verdict::summary(results));
    print!("{}{verdict}", if in_full { &tables } else { "" });
    let page = format!("# Speed\n\nWritten by `cargo bench --bench speed`.\n{verdict}{tables}");
    let json = fresh.then(|| ("results.json", Some(json::write(results))));
    let files = [
        ("tables.md", Some(page)),
        ("headline.svg", headline::chart(results)),
        ("scaling.svg", scaling::chart(results)),
    ];
    println!();
    for (name, text) in json.into_iter().chain(files) {
        let path = folder.join(name);
        let Some(text) = text else {
            // A chart of an earlier run would pass for one of this run.
            _ = std::fs::remove_file(path);
            continue;
        };
        std::fs::write(&path, text)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        println!("Wrote {}", path.display());
    }
    Ok(())
}
