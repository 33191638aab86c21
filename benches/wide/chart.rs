//! A pair of bars for each row.

use crate::svg::{FAINT, GRID, INK, Svg};

const LEFT: f64 = 250.0;
const WIDTH: f64 = 512.0;
const ROW: f64 = 22.0;
const COLOURS: [(&str, &str); 2] = [("rayon", "#d9480f"), ("tussah", "#1f6fc5")];

/// Each row has its name, and the speed-ups of rayon and of tussah on that many `threads`.
pub fn chart(rows: &[(&str, [Option<f64>; 2])], threads: usize) -> String {
    let (top, bottom) = (84.0, 84.0 + ROW * rows.len() as f64);
    let title = format!("Speed-up over sequential code on {threads} emulated cores");
    let subtitle =
        "Threads sleep for each comparison or item. Moves and cache traffic cost nothing.";
    let mut svg = Svg::new(LEFT + WIDTH + 48.0, bottom + 32.0, &title, subtitle);
    let across = |speed_up: f64| LEFT + WIDTH * (speed_up / threads as f64).min(1.0);
    for (at, (name, colour)) in COLOURS.into_iter().enumerate() {
        let x = LEFT + 80.0 * at as f64;
        svg.dot((x, 66.0), colour);
        svg.text((x + 8.0, 70.0), colour, "", name);
    }
    for speed_up in (0..=4).map(|quarters| (threads * quarters) as f64 / 4.0) {
        let x = across(speed_up);
        svg.line(&[(x, top), (x, bottom)], GRID, "");
        svg.text((x, bottom + 16.0), FAINT, "text-anchor='middle'", &speed_up.to_string());
    }
    for (at, (name, speed_ups)) in rows.iter().enumerate() {
        let y = top + ROW * at as f64;
        svg.text((LEFT - 8.0, y + 14.0), INK, "text-anchor='end'", name);
        for (bar, speed_up) in speed_ups.iter().enumerate() {
            let (Some(speed_up), y) = (*speed_up, y + 2.0 + 9.0 * bar as f64) else { continue };
            svg.rect((LEFT, y), (across(speed_up), y + 8.0), COLOURS[bar].1);
            let label = format!("{speed_up:.0}");
            svg.text((across(speed_up) + 4.0, y + 7.5), FAINT, "font-size='9'", &label);
        }
    }
    svg.finish()
}
