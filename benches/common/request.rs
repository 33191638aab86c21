//! What the harness asks of a child process: one sample, which the child prints.

use std::time::Duration;

use crate::contestant::Contestant;
use crate::library::{Joins, Library, Loops, Reductions};
use crate::rows::{self, Row};
use crate::sample::Sample;
use crate::work::algorithm::Algorithms;
use crate::work::{Job, levels, tasks};

const FLAG: &str = "--sample";

pub struct Request {
    pub row: &'static Row,
    pub who: Contestant,
    pub threads: usize,
    pub time: Duration,
    /// The result of `steps_per_micro`, the same for all contestants.
    pub pace: f64,
}

impl Request {
    pub fn to_args(&self) -> [String; 6] {
        [
            FLAG.to_owned(),
            self.row.name.to_owned(),
            self.who.name().to_owned(),
            self.threads.to_string(),
            self.time.as_millis().to_string(),
            self.pace.to_string(),
        ]
    }

    /// The request on this process's command line, if that holds one.
    pub fn from_args() -> Option<Self> {
        let args = Vec::from_iter(std::env::args_os().filter_map(|arg| arg.into_string().ok()));
        let [_, flag, row, who, threads, millis, pace] = &args[..] else { return None };
        (flag == FLAG).then_some(Self {
            row: rows::all().find(|known| known.name == row)?,
            who: Contestant::named(who)?,
            threads: threads.parse().ok()?,
            time: Duration::from_millis(millis.parse().ok()?),
            pace: pace.parse().ok()?,
        })
    }

    /// The `main` of a program that does nothing but take a sample.
    pub fn serve(sample: impl FnOnce(&Self) -> Sample) {
        let request = Self::from_args().expect("`cargo bench --bench speed` runs this program");
        println!("{}", sample(&request));
    }

    /// Takes the sample in this process.
    pub fn sample<L: Library + Algorithms>(&self) -> Sample {
        let Self { pace, time, .. } = *self;
        match self.row.job {
            Job::Loop(_) | Job::Reduction(_) => self.sample_loop::<L>(),
            Job::Fork(_) => self.sample_joins::<L>(),
            Job::Tasks(len) => tasks::sample::<L>(len, time),
            Job::Levels(vertices) => levels::sample::<L>(vertices, time),
            Job::Shape(work) => work.sample::<L>(time),
            Job::Algorithm(work) => work.sample::<L>(pace, time),
            Job::Guest(work) => work.sample::<L>(pace, time),
            Job::Primitive(_) => unreachable!("no row gives a pool this work"),
        }
    }

    /// The same, for a library that has only loops.
    pub fn sample_loop<L: Loops + Reductions>(&self) -> Sample {
        match self.row.job {
            Job::Loop(work) => work.sample::<L>(self.pace, self.time),
            Job::Reduction(work) => work.sample::<L>(self.time),
            _ => unreachable!("no row gives this library other work"),
        }
    }

    /// The same, for a library that has only joins.
    pub fn sample_joins<L: Joins>(&self) -> Sample {
        match self.row.job {
            Job::Fork(work) => work.sample::<L>(self.pace, self.time),
            _ => unreachable!("no row gives this library other work"),
        }
    }
}
