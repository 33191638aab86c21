//! The command line.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use common::contestant::Contestant;
use common::rows::{Row, SECTIONS};

use crate::programs::target_folder;

/// Compares tussah with rayon, six other libraries, std and sequential code. It fails if a result
/// is wrong, but not if a target is missed.
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench speed --")]
pub struct Args {
    /// Run only the rows whose name contains one of these, or whose section's title is one.
    filters: Vec<String>,
    /// Threads in each pool, where a row does not name a number. A list, such as 1,2,4,8, gives
    /// scaling curves.
    #[arg(long, default_value = "2", value_delimiter = ',')]
    threads: Vec<NonZeroUsize>,
    /// Run only these contestants, and tussah.
    #[arg(long, value_delimiter = ',', value_name = "NAMES", value_parser = contestant())]
    only: Vec<Contestant>,
    /// Leave out these contestants.
    #[arg(long, value_delimiter = ',', value_name = "NAMES", value_parser = contestant())]
    #[arg(hide_possible_values = true)]
    skip: Vec<Contestant>,
    /// The most samples of each contestant on each row.
    #[arg(long, default_value = "11")]
    pub rounds: NonZeroUsize,
    /// Milliseconds of timed calls in each sample.
    #[arg(long, default_value_t = 30)]
    pub millis: u32,
    /// Take fewer rounds, but at least one, if a number of threads would need longer than this.
    #[arg(long, default_value_t = 8)]
    pub minutes: u32,
    /// Fail if a peer cannot be built, rather than skip it.
    #[arg(long)]
    pub require_peers: bool,
    /// The folder for the JSON, the tables and the charts, from the top of the repository
    /// [default: speed, in the target folder].
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Measure nothing, and report on the samples in this results.json.
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    /// Print all the tables, and not only the verdict.
    #[arg(long)]
    pub tables: bool,
    /// Print the rows and their contestants, and measure nothing.
    #[arg(long)]
    pub list: bool,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn contestant() -> impl TypedValueParser<Value = Contestant> {
    PossibleValuesParser::new(Contestant::all().map(Contestant::name))
        .map(|name| Contestant::named(&name).expect("it is a possible value"))
}

/// cargo runs a benchmark in its package's folder, which is not where its user is.
fn from_the_top(path: &Path) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("it is in the repository").join(path)
}

impl Args {
    pub fn rows(&self) -> Result<Vec<&'static Row>, String> {
        let all = || SECTIONS.iter().flat_map(|it| it.rows.iter().map(|row| (it.title, row)));
        let matches =
            |filter: &str, (title, row): (&str, &Row)| row.name.contains(filter) || title == filter;
        if let Some(filter) = self.filters.iter().find(|it| !all().any(|row| matches(it, row))) {
            return Err(format!("no row contains {filter:?}; --list shows the rows"));
        }
        let wanted = |&row: &(&str, &Row)| {
            self.filters.is_empty() || self.filters.iter().any(|filter| matches(filter, row))
        };
        Ok(all().filter(wanted).map(|(_, row)| row).collect())
    }

    pub fn contestants(&self, row: &Row) -> Vec<Contestant> {
        let chosen = |who| self.only.is_empty() || self.only.contains(&who);
        let mut all = row.contestants();
        all.retain(|&who| (chosen(who) || who == Contestant::Tussah) && !self.skip.contains(&who));
        all
    }

    /// In rising order, and each once.
    pub fn thread_counts(&self) -> Vec<usize> {
        let mut counts = Vec::from_iter(self.threads.iter().map(|count| count.get()));
        counts.sort_unstable();
        counts.dedup();
        counts
    }

    pub fn saved(&self) -> Option<PathBuf> {
        self.from.as_deref().map(from_the_top)
    }

    /// Creates it, so that a bad path is known before anything is measured.
    pub fn out_folder(&self) -> Result<PathBuf, String> {
        let folder =
            self.out.as_deref().map_or_else(|| target_folder().join("speed"), from_the_top);
        match std::fs::create_dir_all(&folder) {
            Ok(()) => Ok(folder),
            Err(error) => Err(format!("cannot create {}: {error}", folder.display())),
        }
    }
}
