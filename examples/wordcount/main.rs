//! Prints the commonest words in some files and folders.
//!
//! A scope walks the folders and cuts large files into pieces. One loop then counts the pieces.

mod count;
mod piece;
#[cfg(test)]
mod tests;
mod walk;

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use tussah::prelude::*;
use tussah::{Schedule, ThreadPoolBuilder};

use crate::count::Tally;

/// The bytes in one piece of a large file: a few milliseconds of counting.
const PIECE_BYTES: u64 = 1 << 20;

/// Prints the commonest words in some files and folders.
///
/// A word is a run of bytes between ASCII whitespace (space, tab, CR, LF and form feed), with its
/// case kept. A byte order mark is dropped, and a file that has one for UTF-16 is decoded
/// first. Within a folder, links and special files are passed over.
///
/// If something cannot be read, it is named, the rest is counted, and the exit status is 1.
#[derive(Parser)]
struct Args {
    /// Files and folders to read.
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    /// How to share the files: auto, static, interleaved, dynamic or guided.
    #[arg(long, default_value_t)]
    schedule: Schedule,
    /// Threads to use; 0 for TUSSAH_NUM_THREADS, or else one for each CPU.
    #[arg(long, default_value_t = 0)]
    threads: usize,
    /// Words to print.
    #[arg(long, default_value_t = 10)]
    top: usize,
}

fn main() -> ExitCode {
    let args = Args::parse();
    if let Err(error) = ThreadPoolBuilder::new().num_threads(args.threads).build_global() {
        eprintln!("wordcount: {error}");
        return ExitCode::from(2);
    }
    let start = Instant::now();
    // Freeing the words one by one would take a fifth of the time, just before the exit does it.
    let tally = ManuallyDrop::new(count(&args.paths, args.schedule, PIECE_BYTES));

    for (path, error) in &tally.unreadable {
        eprintln!("wordcount: cannot read {}: {error}", path.display());
    }
    match print(&tally, &args, start) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("wordcount: cannot write the result: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::from(u8::from(!tally.unreadable.is_empty())),
    }
}

fn count(paths: &[PathBuf], schedule: Schedule, piece_bytes: u64) -> Tally {
    let pieces = walk::pieces(paths, piece_bytes);
    pieces
        .into_par_iter()
        .with_schedule(schedule)
        .fold(Tally::default, Tally::with_piece)
        .reduce(Tally::default, Tally::merged)
}

fn print(tally: &Tally, args: &Args, start: Instant) -> io::Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    for (count, word) in tally.commonest(args.top) {
        writeln!(out, "{count:>10} {}", printable(word))?;
    }
    writeln!(
        out,
        "words: {} ({} different), files: {}, time: {:.1} ms, threads: {}, schedule: {}",
        tally.words.values().sum::<u64>(),
        tally.words.len(),
        tally.files,
        start.elapsed().as_secs_f64() * 1e3,
        tussah::current_num_threads(),
        args.schedule,
    )?;
    out.flush()
}

/// `word` with its control characters, and its bytes that are not UTF-8, as `\xNN` escapes.
fn printable(word: &[u8]) -> String {
    let escaped = |bytes: &[u8]| bytes.escape_ascii().to_string();
    let mut text = String::new();
    for chunk in word.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() {
                text += &escaped(character.encode_utf8(&mut [0; 4]).as_bytes());
            } else {
                text.push(character);
            }
        }
        text += &escaped(chunk.invalid());
    }
    text
}
