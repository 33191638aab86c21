//! A small chart for each row, of each contestant's speed against the number of threads.

use common::contestant::Contestant::{self, *};
use common::rows::Row;

use super::svg::{FAINT, GRID, INK, Point, Svg};
use crate::results::{Results, Run, WALL};

const COLUMNS: usize = 4;
const CELL: Point = (230.0, 180.0);
const PLOT: Point = (170.0, 120.0);
const TOP: f64 = 104.0;

const DASHED: &str = "stroke-width='1.5' stroke-dasharray='4 3'";
const SOLID: &str = "stroke-width='1.5'";

/// Each curve's colour and stroke. tussah's is last, so that no other hides it.
const CURVES: &[(Contestant, &str, &str)] = &[
    (RayonMain, "#d9480f", DASHED),
    (RayonInstall, "#d9480f", SOLID),
    (PatchedMain, "#56b4e9", DASHED),
    (PatchedInstall, "#56b4e9", SOLID),
    (Package, "#1f6fc5", DASHED),
    (Chili, "#a40e26", SOLID),
    (ForkUnion, "#009e73", SOLID),
    (Paralight, "#cc79a7", SOLID),
    (Orx, "#8250df", SOLID),
    (OpenMp, "#e6a700", SOLID),
    (Tbb, "#57606a", SOLID),
    (Tussah, "#1f6fc5", "stroke-width='3'"),
];

pub fn chart(results: &Results) -> Option<String> {
    let runs = &results.runs[..];
    let rows = results.main_run().rows.iter().map(|result| result.row);
    let rows = Vec::from_iter(rows.filter(|row| curve(runs, row, Tussah).len() > 1));
    if rows.is_empty() {
        return None;
    }
    let height = TOP + CELL.1 * rows.len().div_ceil(COLUMNS) as f64;
    let title = "How many times as fast as sequential code, by the number of threads";
    let subtitle = format!("On {}. Both scales are logarithmic.", results.machine);
    let mut svg = Svg::new(CELL.0 * COLUMNS as f64 + 16.0, height, title, &subtitle);
    let ran = |who| rows.iter().any(|row| !curve(runs, row, who).is_empty());
    for (at, (who, colour, stroke)) in CURVES.iter().rev().filter(|it| ran(it.0)).enumerate() {
        let (x, y) = (16.0 + 140.0 * (at % 6) as f64, 66.0 + 18.0 * (at / 6) as f64);
        svg.line(&[(x, y), (x + 20.0, y)], colour, stroke);
        let label = if *who == PatchedInstall { "the same, in install" } else { who.label() };
        svg.text((x + 25.0, y + 4.0), INK, "font-size='11'", &label.replace('`', ""));
    }
    for (at, row) in rows.iter().enumerate() {
        let (column, line) = ((at % COLUMNS) as f64, (at / COLUMNS) as f64);
        plot(&mut svg, (56.0 + CELL.0 * column, TOP + 26.0 + CELL.1 * line), runs, row);
    }
    Some(svg.finish())
}

/// The logarithms of the threads and of the speed.
fn curve(runs: &[Run], row: &Row, who: Contestant) -> Vec<Point> {
    let point = |run: &Run| {
        let result = run.rows.iter().find(|result| result.row.name == row.name)?;
        let (_, speed) = result.compare(who, &[Sequential], WALL, |ours, theirs| theirs / ours)?;
        Some(((run.threads as f64).log2(), speed.median.log2()))
    };
    runs.iter().filter_map(point).collect()
}

fn plot(svg: &mut Svg, (left, top): Point, runs: &[Run], row: &Row) {
    let curves = Vec::from_iter(CURVES.iter().map(|it| curve(runs, row, it.0)));
    let speeds = || curves.iter().flatten().map(|point| point.1);
    let (low, high) = (speeds().fold(0.0, f64::min).floor(), speeds().fold(1.0, f64::max).ceil());
    let [first, last] = [0, runs.len() - 1].map(|at| (runs[at].threads as f64).log2());
    let place = |(threads, speed): Point| {
        let (across, down) = ((threads - first) / (last - first), (high - speed) / (high - low));
        (left + PLOT.0 * across, top + PLOT.1 * down)
    };

    svg.text((left - 24.0, top - 10.0), INK, "font-weight='bold'", row.name);
    let stride = ((high - low) / 6.0).ceil() as i32;
    for octaves in (low as i32..=high as i32).filter(|octaves| octaves % stride == 0) {
        let ends = [first, last].map(|threads| place((threads, octaves.into())));
        svg.line(&ends, if octaves == 0 { INK } else { GRID }, "");
        let text = format!("{}{}", if octaves < 0 { "1/" } else { "" }, 2_f64.powi(octaves.abs()));
        svg.text((left - 6.0, ends[0].1 + 4.0), FAINT, "text-anchor='end' font-size='10'", &text);
    }
    for run in runs {
        let (x, y) = place(((run.threads as f64).log2(), low));
        let text = run.threads.to_string();
        svg.text((x, y + 15.0), FAINT, "text-anchor='middle' font-size='10'", &text);
    }
    for (curve, (_, colour, stroke)) in curves.iter().zip(CURVES).filter(|it| !it.0.is_empty()) {
        let points = Vec::from_iter(curve.iter().copied().map(place));
        svg.line(&points, colour, stroke);
        points.into_iter().for_each(|point| svg.dot(point, colour));
    }
}
