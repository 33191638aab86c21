//! The tables of the docs: times, ratios and targets, section by section.

use common::contestant::Contestant::{self, Tussah};
use common::markdown::{count, digits, table};
use common::rows::{SECTIONS, Section};

use super::verdict::{Judged, judge_all};
use crate::results::{CPU, Results, RowResult, Run, WALL};

pub fn all(results: &Results) -> String {
    let of_run = |run: &Run| {
        let is_main = run.threads == results.main_run().threads;
        String::from_iter(SECTIONS.iter().map(|section| of_section(section, run, is_main)))
    };
    results.runs.iter().map(of_run).collect()
}

fn of_section(section: &Section, run: &Run, with_targets: bool) -> String {
    let is_here = |result: &&RowResult| section.rows.iter().any(|row| row.name == result.row.name);
    let results = Vec::from_iter(run.rows.iter().filter(is_here));
    if results.is_empty() {
        return String::new();
    }
    let ran = |who: &Contestant| results.iter().any(|result| result.samples.contains_key(who));
    let everyone = Vec::from_iter(Contestant::all().filter(ran));
    let rivals = Vec::from_iter(everyone.iter().copied().filter(|&who| who != Tussah));
    let (unit, nanos) = section.unit;

    let mut text = format!("\n## {}, {}\n", section.title, count(run.threads, "thread"));
    text += &format!("\n{unit} a call, as wall / CPU; medians.\n");
    text += &by_contestant(&results, &everyone, |result, who| {
        let show = |clock| Some(digits(result.median(who, clock)? / nanos));
        Some(format!("{} / {}", show(WALL)?, show(CPU)?))
    });
    text += "\nHow many times as fast tussah is; the median round, and the quartiles.\n";
    text += &by_contestant(&results, &rivals, |result, rival| {
        Some(result.speedup(&[rival])?.1.show("x"))
    });
    if with_targets {
        let judged = results.iter().flat_map(|result| judge_all(result));
        text += &table(Judged::HEADINGS, judged.map(|judged| judged.cells()));
    }
    text
}

fn by_contestant(
    results: &[&RowResult],
    columns: &[Contestant],
    cell: impl Fn(&RowResult, Contestant) -> Option<String>,
) -> String {
    let headings = Vec::from_iter(["work"].into_iter().chain(columns.iter().map(|it| it.label())));
    let line = |result: &&RowResult| {
        let cells = columns.iter().map(|&who| cell(result, who).unwrap_or_default());
        [result.row.name.to_owned()].into_iter().chain(cells).collect()
    };
    table(&headings, results.iter().map(line))
}
