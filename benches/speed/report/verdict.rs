//! Judging the results by the targets.

use common::contestant::Contestant::{self, RayonInstall, RayonMain, Sequential, Tussah};
use common::markdown::{count, digits, table};
use common::rows::target::{Goal, MEANS, Rule, Target};
use common::rows::{self, Row};

use crate::results::{CPU, Results, RowResult, Run, Spread, TARGET_THREADS, WALL, geometric_mean};

/// One target of one row, with its figure.
pub struct Judged {
    pub row: &'static Row,
    pub target: Target,
    /// The best of the target's rivals that ran.
    pub rival: Contestant,
    pub figure: Spread,
    /// Whether all of the target's rivals ran.
    is_complete: bool,
}

/// The row's targets, but for those whose contestants did not run.
pub fn judge_all(result: &RowResult) -> impl Iterator<Item = Judged> {
    result.row.targets().into_iter().filter_map(|target| judge(result, target))
}

fn judge(result: &RowResult, target: Target) -> Option<Judged> {
    let clock = if matches!(target.rule, Rule::CpuAtMost(_)) { CPU } else { WALL };
    let compare = |ours: f64, theirs: f64| match target.rule {
        Rule::Within(_) => ours,
        Rule::NanosOver(_) => ours - theirs,
        Rule::AsFastAs(_) => theirs / ours,
        Rule::AtMost(_) | Rule::CpuAtMost(_) => ours / theirs,
        Rule::OfIdeal(_) => ours * result.threads as f64 / theirs,
    };
    let (rival, figure) = result.compare(target.who, &target.rivals, clock, compare)?;
    let is_absent =
        |who| result.row.contestants().contains(who) && !result.samples.contains_key(who);
    let is_complete = !target.rivals.iter().any(is_absent);
    Some(Judged { row: result.row, target, rival, figure, is_complete })
}

impl Judged {
    pub const HEADINGS: &[&str] = &["work", "target", "measured", "verdict"];

    /// How far the figure is on the good side of the limit.
    fn margin(&self) -> f64 {
        match self.target.rule {
            Rule::AsFastAs(least) => self.figure.median - least,
            Rule::Within(most)
            | Rule::NanosOver(most)
            | Rule::AtMost(most)
            | Rule::CpuAtMost(most)
            | Rule::OfIdeal(most) => most - self.figure.median,
        }
    }

    pub fn is_met(&self) -> bool {
        self.margin() >= 0.0
    }

    fn unit(&self) -> &'static str {
        if matches!(self.target.rule, Rule::Within(_) | Rule::NanosOver(_)) { " ns" } else { "x" }
    }

    pub fn cells(&self) -> Vec<String> {
        let mut figure = self.figure.show(self.unit());
        if self.target.rivals.len() > 1 {
            figure += &format!(", {}", self.rival.label());
        }
        let verdict = verdict(self.is_met(), self.is_complete);
        vec![self.row.name.to_owned(), asks(&self.target), figure, verdict]
    }
}

pub fn asks(target: &Target) -> String {
    let rival = best_of(&target.rivals);
    let rule = match target.rule {
        Rule::Within(most) => format!("at most {most} ns"),
        Rule::NanosOver(most) => format!("at most {most} ns over {rival}"),
        Rule::AsFastAs(least) => format!("{least}x as fast as {rival}"),
        Rule::AtMost(most) => format!("at most {most}x the time of {rival}"),
        Rule::CpuAtMost(most) => format!("at most {most}x the CPU of {rival}"),
        Rule::OfIdeal(most) => format!("at most {most}x the ideal time"),
    };
    if target.who == Tussah { rule } else { format!("{}: {rule}", target.who.label()) }
}

pub fn best_of(rivals: &[Contestant]) -> String {
    match rivals {
        [RayonMain] => "rayon from the main thread".to_owned(),
        [RayonMain, RayonInstall] => "rayon's better form".to_owned(),
        [Sequential, RayonMain, RayonInstall] => "sequential or rayon".to_owned(),
        [one] => one.label().to_owned(),
        [one, other] => format!("{} and {}", one.label(), other.label()),
        _ => "every peer".to_owned(),
    }
}

fn verdict(is_met: bool, is_complete: bool) -> String {
    let word = if is_met { "met" } else { "**missed**" };
    format!("{word}{}", if is_complete { "" } else { ", of what ran" })
}

/// The targets that were missed, and then a line for each rule of each goal.
pub fn summary(results: &Results) -> String {
    let run = results.main_run();
    let judged = Vec::from_iter(run.rows.iter().flat_map(judge_all));
    let mut text = String::new();
    if !judged.iter().all(Judged::is_met) {
        let missed = judged.iter().filter(|it| !it.is_met());
        text += "\n## Missed targets\n";
        text += &table(Judged::HEADINGS, missed.map(Judged::cells));
    }

    let (threads, rounds) = (count(run.threads, "thread"), count(run.rounds, "round"));
    let Results { machine, millis, .. } = results;
    text += &format!("\n## Verdict\n\n{threads} on {machine}; {rounds} of {millis} ms.\n");
    if run.threads != TARGET_THREADS {
        text += &format!("The targets are set for {TARGET_THREADS} threads.\n");
    }
    if !results.skipped.is_empty() {
        text += &format!("Not built, and so skipped: {}.\n", results.skipped.join(", "));
    }
    results.failures.iter().for_each(|failure| text += &format!("{failure}.\n"));
    let means = MEANS.iter().filter_map(|&(least, rivals)| mean_line(run, least, rivals));
    let goals = lines().into_iter().filter_map(|(first, all)| goal_line(&first, all, &judged));
    text + &table(&["work", "target", "measured, at worst", "verdict"], means.chain(goals))
}

fn mean_line(run: &Run, least: f64, rivals: &[Contestant]) -> Option<Vec<String>> {
    let speedups = run.averaged_speedups(rivals);
    let mean = geometric_mean(&speedups)?;
    let ran = |result: &&RowResult| {
        let has = |who| result.samples.contains_key(who) || !result.row.contestants().contains(who);
        result.row.averaged && has(&Tussah) && rivals.iter().all(has)
    };
    let all = rows::all().filter(|row| row.averaged).count();
    Some(vec![
        "geometric mean".to_owned(),
        format!("{least}x as fast as {}", best_of(rivals)),
        format!("{}x, over {} of {all} rows", digits(mean), speedups.len()),
        verdict(mean >= least, run.rows.iter().filter(ran).count() == all),
    ])
}

fn is_only_counted(goal: Goal) -> bool {
    matches!(goal, Goal::Single | Goal::Patched | Goal::Package)
}

fn share_a_line(a: &Target, b: &Target) -> bool {
    a.goal == b.goal && (is_only_counted(a.goal) || a.rule == b.rule)
}

/// The first target of each line of the verdict, and how many targets the line has.
fn lines() -> Vec<(Target, usize)> {
    let mut lines: Vec<(Target, usize)> = Vec::new();
    for target in rows::all().flat_map(Row::targets) {
        match lines.iter_mut().find(|(first, _)| share_a_line(first, &target)) {
            Some((_, all)) => *all += 1,
            None => lines.push((target, 1)),
        }
    }
    lines.sort_by_key(|(first, _)| first.goal);
    lines
}

fn goal_line(first: &Target, all: usize, judged: &[Judged]) -> Option<Vec<String>> {
    let judged = Vec::from_iter(judged.iter().filter(|it| share_a_line(first, &it.target)));
    let worst = judged.iter().min_by(|a, b| a.margin().total_cmp(&b.margin()))?;
    let (asks, figure) = if is_only_counted(first.goal) {
        ("their own".to_owned(), String::new())
    } else {
        (
            asks(first),
            format!("{}{}, {}", digits(worst.figure.median), worst.unit(), worst.row.name),
        )
    };
    let is_complete = judged.len() == all && judged.iter().all(|it| it.is_complete);
    let missed = judged.iter().filter(|it| !it.is_met()).count();
    let verdict = match missed {
        0 => verdict(true, is_complete),
        _ => format!("**missed** {missed} of {}", judged.len()),
    };
    Some(vec![first.goal.label().to_owned(), asks, figure, verdict])
}
