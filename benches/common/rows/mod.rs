//! What is measured, against whom, and with what targets.

mod sections;
pub mod target;

use std::sync::LazyLock;

use self::target::{Goal, LEVEL, Rule, Target};
use crate::contestant::Contestant::{self, RayonInstall, RayonMain, Sequential, Tussah};
use crate::contestant::RAYON;
use crate::work::Job;
use crate::work::guest::Guest;

pub static SECTIONS: LazyLock<Vec<Section>> = LazyLock::new(sections::all);

pub fn all() -> impl Iterator<Item = &'static Row> {
    SECTIONS.iter().flat_map(|section| &section.rows)
}

/// Rows that are printed together.
pub struct Section {
    pub title: &'static str,
    /// What the times are printed in: a name, and its nanoseconds.
    pub unit: (&'static str, f64),
    pub rows: Vec<Row>,
}

pub struct Row {
    pub name: &'static str,
    pub job: Job,
    /// The number of threads, if it is not the one on the command line.
    pub threads: Option<usize>,
    /// Whether it is in the headline chart.
    pub charted: bool,
    /// Whether it is in the geometric means.
    pub averaged: bool,
    rivals: Vec<Contestant>,
    own_targets: Vec<Target>,
}

impl Row {
    /// tussah, its rivals, the rayon-core patch in each form that rayon has among those, and the
    /// rayon patch if the row is averaged.
    pub fn contestants(&self) -> Vec<Contestant> {
        let patched = self.rivals.iter().filter_map(|rival| rival.patched());
        self.rivals
            .iter()
            .copied()
            .chain(patched)
            .chain(self.averaged.then_some(Contestant::Package))
            .chain([Tussah])
            .collect()
    }

    /// Its own targets, and that neither tussah nor the rayon-core patch is behind rayon.
    pub fn targets(&self) -> Vec<Target> {
        // The wall time of the idle row is that of a sleep.
        let is_idle = matches!(self.job, Job::Guest(Guest::Idle));
        let rule = if is_idle { Rule::CpuAtMost(1.0) } else { Rule::AsFastAs(LEVEL) };
        let has_rayon = self.rivals.contains(&RayonMain);
        let native = (has_rayon && !is_idle).then(|| Target::new(Goal::EveryRow, rule, RAYON));
        let patched = self.rivals.iter().filter_map(|&form| Target::patched(rule, form));
        let patched = patched.filter(|it| self.own_targets.iter().all(|own| own.who != it.who));
        self.own_targets
            .iter()
            .cloned()
            .chain(native)
            .chain(patched)
            .chain(self.averaged.then(Target::package))
            .collect()
    }

    /// A row against sequential code and both forms of rayon.
    fn new(name: &'static str, job: Job) -> Self {
        let (rivals, own_targets) = (vec![Sequential, RayonMain, RayonInstall], Vec::new());
        Self { name, job, threads: None, charted: false, averaged: false, rivals, own_targets }
    }

    fn and(mut self, peers: &[Contestant]) -> Self {
        self.rivals.extend(peers);
        self
    }

    fn only(self, rivals: &[Contestant]) -> Self {
        Self { rivals: rivals.to_vec(), ..self }
    }

    fn traced(mut self) -> Self {
        self.own_targets.push(Target::traced());
        self.and(&[Contestant::Traced])
    }

    fn on(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    fn charted(self) -> Self {
        Self { charted: true, ..self }
    }

    fn averaged(self) -> Self {
        Self { averaged: true, ..self.charted() }
    }

    fn goal(mut self, goal: Goal, rule: Rule, rivals: &[Contestant]) -> Self {
        self.own_targets.push(Target::new(goal, rule, rivals));
        self
    }

    fn target(self, rule: Rule, rivals: &[Contestant]) -> Self {
        self.goal(Goal::Single, rule, rivals)
    }

    /// The rayon-core patch must be `least` times as fast as stock rayon, in each of these forms.
    fn patched_target(mut self, least: f64, forms: &[Contestant]) -> Self {
        let target = |&form| Target::patched(Rule::AsFastAs(least), form);
        self.own_targets.extend(forms.iter().filter_map(target));
        self
    }
}
