//! Turning samples into Markdown tables.

use common::contestant::Contestant::{self, RayonInstall, RayonMain, Sequential, Tussah};
use common::rows::{Row, Section, Target};
use common::sample::Sample;

/// One row's samples: for each contestant, one a round, or none if it did not run.
pub struct RowResult {
    row: &'static Row,
    samples: Vec<Vec<Sample>>,
}

/// The median of some rounds, between their quartiles.
struct Spread {
    low: f64,
    median: f64,
    high: f64,
}

impl Spread {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<_> = values.collect();
        values.sort_by(f64::total_cmp);
        let (last, quarter) = (values.len() - 1, values.len() / 4);
        Self { low: values[quarter], median: values[last / 2], high: values[last - quarter] }
    }

    fn show(&self, unit: &str) -> String {
        format!("{}{unit} ({} to {})", digits(self.median), digits(self.low), digits(self.high))
    }
}

impl RowResult {
    pub fn new(row: &'static Row) -> Self {
        Self { row, samples: vec![Vec::new(); Contestant::all().count()] }
    }

    pub fn add(&mut self, who: Contestant, sample: Sample) {
        self.samples[who as usize].push(sample);
    }

    fn has(&self, who: Contestant) -> bool {
        !self.samples[who as usize].is_empty()
    }

    fn times(&self, who: Contestant, unit: f64) -> String {
        let median = |of: fn(&Sample) -> f64| {
            digits(Spread::of(self.samples[who as usize].iter().map(of)).median / unit)
        };
        format!("{} / {}", median(|sample| sample.wall), median(|sample| sample.cpu))
    }

    /// `compare(rival, tussah)` of the wall times, round by round.
    fn against(&self, rival: Contestant, compare: impl Fn(f64, f64) -> f64) -> Spread {
        self.by_round(rival, |theirs, ours| compare(theirs.wall, ours.wall))
    }

    fn by_round(&self, rival: Contestant, compare: impl Fn(&Sample, &Sample) -> f64) -> Spread {
        let rounds = self.samples[rival as usize].iter().zip(&self.samples[Tussah as usize]);
        Spread::of(rounds.map(|(theirs, ours)| compare(theirs, ours)))
    }

    fn speedup(&self, rival: Contestant) -> Spread {
        self.against(rival, |theirs, ours| theirs / ours)
    }

    /// The same for rayon on tussah, against `stock` rayon in the same form.
    fn judge_patched(&self, stock: Contestant) -> Option<Vec<String>> {
        let patched = stock.patched().filter(|&who| self.has(who) && self.has(stock))?;
        let rounds = self.samples[stock as usize].iter().zip(&self.samples[patched as usize]);
        let (asks, figure, met);
        if self.row.name == "idle after work" {
            asks = "no more CPU than rayon".to_owned();
            figure = Spread::of(rounds.map(|(theirs, ours)| ours.cpu / theirs.cpu));
            met = figure.median <= 1.0;
        } else {
            let least = match (self.row.name, stock) {
                ("fib 30", _) => 1.5,
                ("axpy 1K", RayonMain) => 2.0,
                _ => 0.95,
            };
            asks = format!("{least}x as fast as rayon");
            figure = Spread::of(rounds.map(|(theirs, ours)| theirs.wall / ours.wall));
            met = figure.median >= least;
        }
        let verdict = if met { "met" } else { "**missed**" };
        Some(vec![format!("{}: {asks}", patched.label()), figure.show("x"), verdict.to_owned()])
    }

    /// What `target` asks, the figure that it is judged by, and the verdict.
    fn judge(&self, target: Target, threads: usize) -> Vec<String> {
        let (asks, rival) = match target {
            Target::OverSequential(most) => {
                (format!("at most {most} ns over sequential"), Sequential)
            }
            Target::AsFastAs(least, rival) => {
                (format!("{least}x as fast as {}", rival.label()), rival)
            }
            Target::AtMost(most, rival) => {
                (format!("at most {most}x the time of {}", rival.label()), rival)
            }
            Target::CpuAtMost(most) => {
                (format!("at most {most}x the CPU of sequential"), Sequential)
            }
            Target::OfIdeal(most) => (format!("at most {most}x the ideal time"), Sequential),
        };
        if !self.has(rival) {
            return vec![asks, String::new(), "skipped".to_owned()];
        }
        let at_most = |most, unit, figure: Spread| (figure.show(unit), figure.median <= most);
        let (figure, met) = match target {
            Target::OverSequential(most) => {
                at_most(most, " ns", self.against(rival, |theirs, ours| ours - theirs))
            }
            Target::AtMost(most, _) => {
                at_most(most, "x", self.against(rival, |theirs, ours| ours / theirs))
            }
            Target::CpuAtMost(most) => {
                at_most(most, "x", self.by_round(rival, |theirs, ours| ours.cpu / theirs.cpu))
            }
            Target::OfIdeal(most) => at_most(
                most,
                "x",
                self.against(rival, |theirs, ours| ours * threads as f64 / theirs),
            ),
            Target::AsFastAs(least, _) => {
                let ratio = self.speedup(rival);
                (ratio.show("x"), ratio.median >= least)
            }
        };
        vec![asks, figure, if met { "met" } else { "**missed**" }.to_owned()]
    }
}

pub fn print(section: &Section, results: &[RowResult], threads: usize) {
    let ran = |&who: &Contestant| results.iter().any(|result| result.has(who));
    let everyone: Vec<_> = Contestant::all().filter(ran).collect();
    let by_contestant = |columns: &[Contestant],
                         cell: &dyn Fn(&RowResult, Contestant) -> String| {
        let line = |result: &RowResult| {
            let cell = |&who| if result.has(who) { cell(result, who) } else { String::new() };
            (result.row.name, columns.iter().map(cell).collect())
        };
        table(columns.iter().map(|who| who.label()), results.iter().map(line));
    };

    println!("\n## {}", section.title);
    println!("\n{} a call, as wall / CPU; medians.", section.unit.0);
    by_contestant(&everyone, &|result, who| result.times(who, section.unit.1));

    println!("\nHow many times as fast tussah is; the median round, and the quartiles.");
    let rivals: Vec<_> = everyone.into_iter().filter(|&who| who != Tussah).collect();
    by_contestant(&rivals, &|result, rival| result.speedup(rival).show("x"));

    if threads == 2 {
        println!("\nTargets.");
        let lines = results.iter().flat_map(|result| {
            result
                .row
                .targets
                .iter()
                .map(|&target| (result.row.name, result.judge(target, threads)))
        });
        let patched = results.iter().flat_map(|result| {
            let judge = |stock| Some((result.row.name, result.judge_patched(stock)?));
            [RayonMain, RayonInstall].into_iter().filter_map(judge)
        });
        table(["target", "measured", "verdict"].into_iter(), lines.chain(patched));
    }
}

fn table<'a>(
    headings: impl Iterator<Item = &'a str>,
    rows: impl Iterator<Item = (&'a str, Vec<String>)>,
) {
    let head = ("work", headings.map(str::to_owned).collect());
    let line = |(name, cells): (&str, Vec<String>)| [vec![name.to_owned()], cells].concat();
    let mut lines: Vec<_> = [head].into_iter().chain(rows).map(line).collect();
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<_> = (0..lines[0].len()).filter_map(width).collect();
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    println!();
    for line in lines {
        let cells = line.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}"));
        println!("| {} |", cells.collect::<Vec<_>>().join(" | "));
    }
}

/// Three significant digits, with no exponent.
fn digits(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$}")
}
