//! Turning samples into Markdown tables.

use clap::ValueEnum;

use crate::contestant::Contestant::{self, RayonInstall, RayonMain, Sequential, Tussah};
use crate::rows::{Row, Target};
use crate::sample::Sample;

/// One row's samples: for each contestant, one a round.
pub struct RowResult<'a> {
    row: &'a Row,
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

impl<'a> RowResult<'a> {
    pub fn new(row: &'a Row) -> Self {
        Self { row, samples: vec![Vec::new(); Contestant::value_variants().len()] }
    }

    pub fn add(&mut self, who: Contestant, sample: Sample) {
        self.samples[who as usize].push(sample);
    }

    fn times(&self, who: Contestant) -> String {
        let median = |of: fn(&Sample) -> f64| {
            digits(Spread::of(self.samples[who as usize].iter().map(of)).median / 1e3)
        };
        format!("{} / {}", median(|sample| sample.wall), median(|sample| sample.cpu))
    }

    /// `compare(rival, tussah)` of the wall times, round by round.
    fn against(&self, rival: Contestant, compare: impl Fn(f64, f64) -> f64) -> Spread {
        let rounds = self.samples[rival as usize].iter().zip(&self.samples[Tussah as usize]);
        Spread::of(rounds.map(|(theirs, ours)| compare(theirs.wall, ours.wall)))
    }

    fn speedup(&self, rival: Contestant) -> Spread {
        self.against(rival, |theirs, ours| theirs / ours)
    }

    /// The target, the figure that it is judged by, and the verdict.
    fn judge(&self, threads: usize) -> Option<[String; 3]> {
        let (target, figure, met) = match self.row.target {
            Target::None => return None,
            Target::OverSequential(most) => {
                let over = self.against(Sequential, |theirs, ours| ours - theirs);
                (
                    format!("at most {most} ns over sequential"),
                    over.show(" ns"),
                    over.median <= most,
                )
            }
            Target::AsFastAs(least, rival) => {
                let ratio = self.speedup(rival);
                let target = format!("{least}x as fast as {}", rival.label());
                (target, ratio.show("x"), ratio.median >= least)
            }
            Target::OfIdeal(most) => {
                let ratio = self.against(Sequential, |theirs, ours| ours * threads as f64 / theirs);
                (format!("at most {most}x the ideal time"), ratio.show("x"), ratio.median <= most)
            }
        };
        Some([target, figure, if met { "met" } else { "**missed**" }.to_owned()])
    }
}

pub fn print(results: &[RowResult<'_>], threads: usize) {
    let everyone = [Sequential, RayonMain, RayonInstall, Tussah];
    let rivals = [Sequential, RayonMain, RayonInstall];

    println!("\nMicroseconds a call on {threads} threads, as wall / CPU; medians.");
    table(everyone.map(Contestant::label), results, |row| Some(everyone.map(|who| row.times(who))));

    println!("\nHow many times as fast tussah is; the median round, and the quartiles.");
    table(rivals.map(Contestant::label), results, |row| {
        Some(rivals.map(|rival| row.speedup(rival).show("x")))
    });

    if threads == 2 {
        println!("\nTargets.");
        table(["target", "measured", "verdict"], results, |row| row.judge(threads));
    }
}

fn table<const N: usize>(
    headings: [&str; N],
    results: &[RowResult<'_>],
    cells_of: impl Fn(&RowResult<'_>) -> Option<[String; N]>,
) {
    let line = |name: &str, cells| [name.to_owned()].into_iter().chain(cells).collect::<Vec<_>>();
    let mut lines = vec![line("work", headings.map(str::to_owned))];
    lines
        .extend(results.iter().filter_map(|result| Some(line(result.row.name, cells_of(result)?))));
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<_> = (0..=N).filter_map(width).collect();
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
