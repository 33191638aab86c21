//! Every sample as JSON, with the figures that follow from them. Times are in nanoseconds.

use std::path::Path;

use common::contestant::Contestant;
use common::rows::Row;
use common::rows::target::MEANS;
use common::sample::Sample;
use serde_json::{Map, Value, json};

use super::verdict::{Judged, asks, best_of, judge_all};
use crate::results::{CPU, Results, RowResult, Run, WALL, geometric_mean};

pub fn write(results: &Results) -> String {
    let Results { machine, millis, runs, skipped, failures } = results;
    let runs = Vec::from_iter(runs.iter().map(write_run));
    let all = json!({
        "machine": machine, "millis": millis, "skipped": skipped, "failures": failures, "runs": runs
    });
    format!("{all:#}\n")
}

fn write_run(run: &Run) -> Value {
    let means = MEANS.map(|(least, rivals)| {
        let speedups = run.averaged_speedups(rivals);
        let mean = geometric_mean(&speedups);
        json!({ "against": best_of(rivals), "target": least, "rows": speedups.len(), "mean": mean })
    });
    let rows = Vec::from_iter(run.rows.iter().map(write_row));
    json!({ "threads": run.threads, "rounds": run.rounds, "means": means, "rows": rows })
}

fn write_row(result: &RowResult) -> Value {
    let samples = Map::from_iter(result.samples.iter().map(|(who, samples)| {
        let [wall, cpu] = [WALL, CPU].map(|clock| Vec::from_iter(samples.iter().map(clock)));
        (who.name().to_owned(), json!({ "wall_ns": wall, "cpu_ns": cpu }))
    }));
    let target = |it: Judged| {
        let (asks, rival, figure) = (asks(&it.target), it.rival.name(), it.figure.median);
        json!({ "asks": asks, "rival": rival, "figure": figure, "met": it.is_met() })
    };
    let targets = Vec::from_iter(judge_all(result).map(target));
    let (name, threads) = (result.row.name, result.threads);
    json!({ "name": name, "threads": threads, "samples": samples, "targets": targets })
}

/// Reads the samples of `rows`.
pub fn read(path: &Path, rows: &[&'static Row]) -> Result<Results, String> {
    let failed = |reason: String| format!("cannot read {}: {reason}", path.display());
    let text = std::fs::read_to_string(path).map_err(|error| failed(error.to_string()))?;
    let all = serde_json::from_str(&text).map_err(|error| failed(error.to_string()))?;
    read_results(&all, rows).ok_or_else(|| failed("this benchmark did not write it".to_owned()))
}

fn list<T>(value: &Value, read: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    value.as_array()?.iter().map(read).collect()
}

fn read_results(all: &Value, rows: &[&'static Row]) -> Option<Results> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    Some(Results {
        machine: text(&all["machine"])?,
        millis: all["millis"].as_u64()?.try_into().ok()?,
        runs: list(&all["runs"], |run| read_run(run, rows)).filter(|runs| !runs.is_empty())?,
        skipped: list(&all["skipped"], text)?,
        failures: list(&all["failures"], text)?,
    })
}

fn read_run(run: &Value, rows: &[&'static Row]) -> Option<Run> {
    let (threads, rounds) = (run["threads"].as_u64()? as usize, run["rounds"].as_u64()? as usize);
    let mut results = Vec::new();
    for saved in run["rows"].as_array()? {
        let Some(row) = rows.iter().find(|row| saved["name"] == row.name) else { continue };
        let mut result = RowResult::new(row, threads);
        for (who, times) in saved["samples"].as_object()? {
            let [wall, cpu] = ["wall_ns", "cpu_ns"].map(|key| list(&times[key], Value::as_f64));
            let samples = wall?.into_iter().zip(cpu?).map(|(wall, cpu)| Sample { wall, cpu });
            result.samples.insert(Contestant::named(who)?, samples.collect());
        }
        results.push(result);
    }
    Some(Run { threads, rounds, rows: results })
}
