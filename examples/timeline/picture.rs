//! A record as SVG. Each loop has a lane for each of its threads, in two panels: chunks by index on
//! the left, and the same chunks by time on the right.

use std::ops::Range;

use crate::record::Record;

const WIDTH: f64 = 920.0;
const MARGIN: f64 = 16.0;
const BY_INDEX: Range<f64> = 190.0..520.0;
const BY_TIME: Range<f64> = 550.0..880.0;
/// From one lane to the next, and the thickness of what is drawn in one.
const LANE: f64 = 21.0;
const BAR: f64 = 17.0;
/// The gap that tells a chunk from its neighbour.
const SEAM: f64 = 0.7;
const COLOURS: [&str; 6] = ["#1f66b0", "#dd7414", "#2a9162", "#a9489b", "#7a6a1c", "#c23b45"];

pub fn svg(record: &Record, items: u32, threads: usize) -> String {
    let longest = record.loops.iter().map(|run| run.nanos()).fold(1, u64::max);
    let by_index = Axis { pixels: BY_INDEX, end: items.into() };
    let by_time = Axis { pixels: BY_TIME, end: longest };

    let title = format!("One loop of {items} items under each schedule, in a pool of {threads}");
    let mut parts = vec![
        text(MARGIN, 28.0, r#"font-size="16" font-weight="bold""#, &title),
        text(
            MARGIN,
            48.0,
            "",
            "Each block is a chunk. An item's cost grows with its index. Grey on the right is time that a thread spent outside chunks.",
        ),
        text(BY_INDEX.start, 80.0, r#"font-weight="bold""#, "Which items each thread ran"),
        text(BY_TIME.start, 80.0, r#"font-weight="bold""#, "When it ran them"),
    ];

    let mut y = 102.0;
    for run in &record.loops {
        parts.push(text(MARGIN, y + 4.0, r#"font-weight="bold""#, &run.schedule));
        for (thread, colour) in run.threads().into_iter().zip(COLOURS.iter().cycle()) {
            let name = if thread == run.caller { "caller" } else { record.name_of(thread) };
            parts.push(text(BY_INDEX.start - 8.0, y + 4.0, r#"text-anchor="end""#, name));
            let lane = by_index.bar(0..by_index.end, y) + &by_time.bar(0..run.nanos(), y);
            parts.push(path("#e6e6e6", BAR, &lane));

            let mut blocks = String::new();
            for chunk in run.chunks.iter().filter(|chunk| chunk.thread == thread) {
                let time = chunk.time.start - run.time.start..chunk.time.end - run.time.start;
                blocks += &(by_index.bar(chunk.items.clone(), y) + &by_time.bar(time, y));
            }
            parts.push(path(colour, BAR, &blocks));
            y += LANE;
        }
        y += 14.0;
    }
    parts.push(by_index.ruler(y - 14.0, 1.0, "index"));
    parts.push(by_time.ruler(y - 14.0, 1e6, "milliseconds since the loop began"));

    let (height, parts) = (y + 40.0, parts.join("\n"));
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#222">
<title>{title}</title>
<rect width="100%" height="100%" fill="white"/>
{parts}
</svg>
"##
    )
}

/// Lays `0..=end` out over `pixels`.
struct Axis {
    pixels: Range<f64>,
    end: u64,
}

impl Axis {
    fn x(&self, value: u64) -> f64 {
        self.pixels.start + (self.pixels.end - self.pixels.start) * value as f64 / self.end as f64
    }

    /// Path data for a line over `values`, which a thick stroke makes a block in few bytes.
    fn bar(&self, values: Range<u64>, y: f64) -> String {
        let x = self.x(values.start);
        let width = self.x(values.end) - x;
        format!("M{x:.2} {y}h{:.2}", width - SEAM.min(width / 3.0))
    }

    /// A line with ticks at round values, which are written as multiples of `unit`.
    fn ruler(&self, y: f64, unit: f64, label: &str) -> String {
        let Range { start, end } = self.pixels;
        let mut steps = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        let step = steps.find(|step| self.end / step < 7).unwrap_or(self.end);
        let centred = r#"text-anchor="middle""#;
        let mut line = format!("M{start} {y}H{end}");
        let mut labels = text((start + end) / 2.0, y + 38.0, centred, label);
        for value in (0..=self.end / step).map(|tick| tick * step) {
            line += &format!("M{:.1} {y}v5", self.x(value));
            labels += &text(self.x(value), y + 19.0, centred, &(value as f64 / unit).to_string());
        }
        path("#222", 1.0, &line) + &labels
    }
}

/// `content` must have no markup in it.
fn text(x: f64, y: f64, attributes: &str, content: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y}" {attributes}>{content}</text>"#)
}

fn path(colour: &str, thickness: f64, data: &str) -> String {
    format!(r#"<path fill="none" stroke="{colour}" stroke-width="{thickness}" d="{data}"/>"#)
}
