//! Compresses standard input to standard output as gzip, with a pipeline of three stages: it reads
//! blocks, deflates them in parallel, and writes them in order.
//!
//! Each block is deflated with the end of the one before as its dictionary, and ends on a byte. So
//! together they are one deflate stream, and nearly as short as one thread would make it.

use std::io::{self, IsTerminal, Read, Write};
use std::{fs, iter, process};

use clap::{Parser, value_parser};
use flate2::{Compress, Compression, Crc, FlushCompress};
use indicatif::{ProgressBar, ProgressStyle};

const BLOCK: usize = 128 << 10;
/// How far back deflate can refer.
const DICTIONARY: usize = 32 << 10;
/// The most blocks in flight, however many threads there are. They take up to 45 MB.
const MOST_BLOCKS: usize = 64;

/// The magic number, the method, no flags and no time, and an unknown system. See RFC 1952.
const HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
/// A deflate block that is the last, and has nothing but its end.
const LAST_BLOCK: [u8; 2] = [3, 0];

/// Compresses standard input to standard output, in gzip's format.
#[derive(Parser)]
struct Args {
    /// From 1, the fastest, to 9, the smallest.
    #[arg(long, default_value_t = 6, value_parser = value_parser!(u32).range(1..=9))]
    level: u32,
    /// Threads to use; 0 for TUSSAH_NUM_THREADS, or else one for each CPU.
    #[arg(long, default_value_t = 0)]
    threads: usize,
}

/// A dictionary, and from `start` on the bytes to compress.
struct Block {
    bytes: Vec<u8>,
    start: usize,
}

fn blocks(mut input: impl Read) -> impl Iterator<Item = io::Result<Block>> {
    let (mut dictionary, mut has_ended) = (Vec::new(), false);
    let mut read = move || {
        let (mut bytes, start) = (Vec::with_capacity(DICTIONARY + BLOCK), dictionary.len());
        bytes.append(&mut dictionary);
        // A terminal would wait for more after the end.
        let len = input
            .by_ref()
            .take(if has_ended { 0 } else { BLOCK as u64 })
            .read_to_end(&mut bytes)?;
        has_ended = len < BLOCK;
        dictionary.extend(&bytes[bytes.len().saturating_sub(DICTIONARY)..]);
        Ok((len > 0).then_some(Block { bytes, start }))
    };
    iter::from_fn(move || read().transpose())
}

fn deflate(deflater: &mut Compress, block: Block) -> io::Result<(Vec<u8>, Crc)> {
    let (dictionary, bytes) = block.bytes.split_at(block.start);
    let (mut packed, mut crc) = (Vec::new(), Crc::new());
    crc.update(bytes);
    deflater.reset();
    deflater.set_dictionary(dictionary)?;
    let before = deflater.total_in();
    // The flush is complete when it leaves room over.
    while packed.len() == packed.capacity() {
        packed.reserve_exact(BLOCK + BLOCK / 64);
        let rest = &bytes[(deflater.total_in() - before) as usize..];
        deflater.compress_vec(rest, &mut packed, FlushCompress::Sync)?;
    }
    Ok((packed, crc))
}

/// A bar if the input is a file, and otherwise a count. It draws only on a terminal.
fn progress_bar() -> ProgressBar {
    let file = fs::metadata("/dev/stdin").ok().filter(fs::Metadata::is_file);
    let (bar, template) = match file {
        Some(file) => {
            (ProgressBar::new(file.len()), "{wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}")
        }
        None => (ProgressBar::no_length(), "{spinner} {bytes}, {bytes_per_sec}"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("the template is valid"))
}

fn main() {
    let (args, bar) = (Args::parse(), progress_bar());
    let fail = |message: &dyn std::fmt::Display| -> ! {
        bar.finish_and_clear();
        eprintln!("compress: {message}");
        process::exit(1)
    };
    if io::stdout().is_terminal() {
        fail(&"the output is a terminal; send it to a file with `> name.gz`");
    }
    let pool = tussah::ThreadPoolBuilder::new().num_threads(args.threads);
    pool.build_global().unwrap_or_else(|error| fail(&error));
    // This exits at once. A pipeline that is given an error first waits for the read that has begun.
    let write = |bytes: &[u8]| {
        let written = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        written.unwrap_or_else(|error| fail(&format_args!("cannot write the output: {error}")));
    };

    write(&HEADER);
    let (mut crc, limit) = (Crc::new(), MOST_BLOCKS.min(4 * tussah::current_num_threads()));
    let deflater = || Compress::new(Compression::new(args.level), false);
    tussah::flow::pipeline(blocks(io::stdin()), limit)
        .try_map(|block| block.map_err(|error| format!("cannot read the input: {error}")))
        .map_init(deflater, deflate)
        .in_order()
        .try_for_each(|deflated| {
            let (packed, its_crc) = deflated.map_err(|error| format!("cannot deflate: {error}"))?;
            write(&packed);
            crc.combine(&its_crc);
            bar.inc(its_crc.amount().into());
            Ok(())
        })
        .unwrap_or_else(|message| fail(&message));
    // gzip keeps only the low 32 bits of the length.
    let len = bar.position() as u32;
    write(&[&LAST_BLOCK[..], &crc.sum().to_le_bytes(), &len.to_le_bytes()].concat());
    bar.finish();
}
