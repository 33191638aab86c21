//! The README's chart. Its scale is logarithmic, so a loss has as long a bar as a win of the same
//! factor.

use common::contestant::Contestant::{self, RayonMain};
use common::contestant::{PEERS, RAYON};
use common::markdown::{count, digits};
use common::rows::target::LEVEL;

use super::svg::{FAINT, GRID, INK, Svg};
use crate::results::{Results, RowResult, Run, geometric_mean};

const LABELS: f64 = 190.0;
const PANEL: f64 = 236.0;
const TOP: f64 = 122.0;
const STEP: f64 = 18.0;
/// The pixels of a factor of two.
const OCTAVE: f64 = 27.0;
/// A bar stops at this many factors of two, and its figure says the rest.
const REACH: f64 = 4.0;

const FASTER: &str = "#1f6fc5";
const SLOWER: &str = "#d9480f";
const EVEN: &str = "#8c959f";

pub fn chart(results: &Results) -> Option<String> {
    let run = results.main_run();
    let rows = Vec::from_iter(run.rows.iter().filter(|result| result.row.charted));
    if rows.is_empty() {
        return None;
    }
    let bottom = TOP + STEP * (rows.len() as f64 + 1.5);
    let (threads, rounds) = (count(run.threads, "thread"), count(run.rounds, "round"));
    let subtitle = format!("{threads} on {}. The median of {rounds}.", results.machine);
    let title = "How many times as fast tussah is";
    let mut svg = Svg::new(LABELS + 3.0 * PANEL + 8.0, bottom + 34.0, title, &subtitle);
    let key = [(FASTER, "tussah is faster"), (EVEN, "within 5%"), (SLOWER, "tussah is slower")];
    for (at, (colour, text)) in key.into_iter().enumerate() {
        let x = 16.0 + 125.0 * at as f64;
        svg.rect((x, 58.0), (x + 11.0, 69.0), colour);
        svg.text((x + 16.0, 68.0), INK, "", text);
    }
    for (at, result) in rows.iter().enumerate() {
        let y = TOP + STEP * at as f64;
        if at % 2 == 0 {
            svg.rect((8.0, y), (LABELS + 3.0 * PANEL, y + STEP), "#f6f8fa");
        }
        let mark = if result.row.averaged { "" } else { " *" };
        svg.text((16.0, y + 13.0), INK, "", &format!("{}{mark}", result.row.name));
    }
    svg.text((16.0, bottom - 5.0), INK, "font-weight='bold'", "geometric mean");
    let note = "* Not in the mean. The scale is logarithmic, and bars stop at a factor of 16.";
    svg.text((16.0, bottom + 22.0), FAINT, "font-size='11'", note);

    let panels = [
        ("as rayon, from the main thread", &[RayonMain][..]),
        ("as rayon in its better form", RAYON),
        ("as the fastest other library", PEERS),
    ];
    for (at, (heading, rivals)) in panels.into_iter().enumerate() {
        let middle = LABELS + PANEL * (at as f64 + 0.5);
        svg.text((middle, TOP - 26.0), INK, "text-anchor='middle' font-weight='bold'", heading);
        panel(&mut svg, middle, bottom, run, &rows, rivals);
    }
    Some(svg.finish())
}

fn panel(
    svg: &mut Svg,
    middle: f64,
    bottom: f64,
    run: &Run,
    rows: &[&RowResult],
    rivals: &[Contestant],
) {
    for (octaves, text) in [(-3.0, "1/8"), (-1.0, "1/2"), (0.0, "1"), (1.0, "2"), (3.0, "8")] {
        let x = middle + OCTAVE * octaves;
        svg.line(&[(x, TOP), (x, bottom)], if octaves == 0.0 { INK } else { GRID }, "");
        svg.text((x, TOP - 6.0), FAINT, "text-anchor='middle' font-size='11'", text);
    }
    for (at, result) in rows.iter().enumerate() {
        if let Some((rival, speedup)) = result.speedup(rivals) {
            let name = if RAYON.contains(&rival) { "" } else { rival.label() };
            bar(svg, middle, TOP + STEP * at as f64, speedup.median, name);
        }
    }
    if let Some(mean) = geometric_mean(&run.averaged_speedups(rivals)) {
        bar(svg, middle, bottom - STEP, mean, "");
    }
}

/// The figure is on the side of the axis that the bar leaves free.
fn bar(svg: &mut Svg, middle: f64, y: f64, speedup: f64, rival: &str) {
    let (colour, ink) = match speedup {
        _ if speedup < LEVEL => (SLOWER, SLOWER),
        _ if speedup > 1.0 / LEVEL => (FASTER, FASTER),
        _ => (EVEN, FAINT),
    };
    let end = middle + OCTAVE * speedup.log2().clamp(-REACH, REACH);
    svg.rect((middle, y + 3.0), (end, y + STEP - 3.0), colour);
    let figure = digits(speedup);
    let (x, anchor, text) = if speedup < 1.0 {
        (middle + 5.0, "start", format!("{figure}x {rival}"))
    } else {
        (middle - 5.0, "end", format!("{rival} {figure}x"))
    };
    svg.text((x, y + 13.0), ink, &format!("text-anchor='{anchor}' font-size='11'"), text.trim());
}
