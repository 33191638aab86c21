//! What the harness asks of a child process: one sample, which the child prints.

use std::time::Duration;

use crate::contestant::Contestant;
use crate::library::Library;
use crate::rows::{self, Job, Row};
use crate::sample::Sample;
use crate::work::algorithm::Algorithms;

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

    /// Takes the sample in this process.
    pub fn sample<L: Library + Algorithms + 'static>(&self) -> Sample {
        let Self { pace, time, .. } = *self;
        match self.row.job {
            Job::Pool(work) => work.sample::<L>(pace, time),
            Job::Algorithm(work) => work.sample::<L>(pace, time),
            Job::Guest(work) => work.sample::<L>(pace, time),
            Job::Primitive(_) => unreachable!("no row gives a pool this work"),
        }
    }
}
