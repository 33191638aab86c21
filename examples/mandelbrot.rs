//! Draws the Mandelbrot set under each schedule, and prints how long each took.
//!
//! The picture shows the top of the set, so its lower rows cost far more than its upper ones. A
//! schedule that gives each thread one block of rows leaves most threads idle.

mod support;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};
use indicatif::ProgressBar;
use tussah::Schedule;

const CHANNELS: usize = 3;

/// Draws the Mandelbrot set under each schedule, and prints how long each took.
#[derive(Parser)]
struct Args {
    /// Where to write the picture.
    #[arg(long, short, default_value = "mandelbrot.png")]
    output: PathBuf,
    /// Its width in pixels.
    #[arg(long, default_value_t = 1200, value_parser = value_parser!(u32).range(1..=16384))]
    width: u32,
    /// Its height in pixels.
    #[arg(long, default_value_t = 600, value_parser = value_parser!(u32).range(1..=16384))]
    height: u32,
    /// Steps after which a point counts as inside the set.
    #[arg(long, default_value_t = 300)]
    iterations: u32,
    /// Threads to use; 0 for TUSSAH_NUM_THREADS, or else one for each CPU.
    #[arg(long, default_value_t = 0)]
    threads: usize,
    /// Times to draw it in each way. The median is printed.
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    rounds: u32,
}

#[derive(Clone, Copy)]
enum Way {
    Sequential,
    Rayon,
    Tussah(Schedule),
}

impl Way {
    fn label(self) -> String {
        match self {
            Self::Sequential => "sequential".to_owned(),
            Self::Rayon => "rayon".to_owned(),
            Self::Tussah(schedule) => format!("tussah {schedule}"),
        }
    }

    fn draw(self, args: &Args) -> Vec<u8> {
        let row_len = args.width as usize * CHANNELS;
        let mut pixels = vec![0; row_len * args.height as usize];
        let draw = |(y, row)| draw_row(args, y, row);
        match self {
            Self::Sequential => pixels.chunks_mut(row_len).enumerate().for_each(draw),
            Self::Rayon => {
                use rayon::prelude::*;
                pixels.par_chunks_mut(row_len).enumerate().for_each(draw);
            }
            Self::Tussah(schedule) => {
                use tussah::prelude::*;
                pixels.par_chunks_mut(row_len).enumerate().with_schedule(schedule).for_each(draw);
            }
        }
        pixels
    }
}

/// Draws the picture with a bar that counts its rows. The bar shows only if stderr is a terminal.
fn draw_with_bar(args: &Args) -> Vec<u8> {
    use tussah::prelude::*;

    let row_len = args.width as usize * CHANNELS;
    let mut pixels = vec![0; row_len * args.height as usize];
    let bar = ProgressBar::new(args.height.into());
    pixels
        .par_chunks_mut(row_len)
        .enumerate()
        .with_progress(|rows| bar.inc(rows as u64))
        .for_each(|(y, row)| draw_row(args, y, row));
    // Unlike `finish`, this leaves the bar at the count that was reported.
    bar.abandon();
    pixels
}

/// Never inlined, so that every way runs the same machine code.
#[inline(never)]
fn draw_row(args: &Args, y: usize, row: &mut [u8]) {
    let scale = 2.7 / f64::from(args.width);
    let imaginary = (f64::from(args.height) * 0.87 - y as f64) * scale;
    for (x, pixel) in row.chunks_exact_mut(CHANNELS).enumerate() {
        let real = x as f64 * scale - 2.1;
        let (mut a, mut b) = (0.0, 0.0);
        let escape = (0..args.iterations).find(|_| {
            (a, b) = (a * a - b * b + real, 2.0 * a * b + imaginary);
            a * a + b * b > 4.0
        });
        if let Some(step) = escape {
            let glow = f64::from(step) / (f64::from(step) + 12.0);
            let colour = [glow * 1.25, glow * glow * 1.1, 0.2 + glow * glow * glow * 0.6];
            pixel.copy_from_slice(&colour.map(|channel| (channel * 255.0) as u8));
        }
    }
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("mandelbrot: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    let threads = support::start_pools(args.threads)?;
    let picture = draw_with_bar(args);
    support::write_png(&args.output, args.width, args.height, &picture)?;
    println!("wrote {}; threads: {threads}\n", args.output.display());

    let schedules = Schedule::ALL.iter().copied().map(Way::Tussah);
    let ways = [Way::Sequential, Way::Rayon].into_iter().chain(schedules);
    let ways: Vec<_> = ways.map(|way| (way.label(), way)).collect();
    Ok(support::race(&ways, args.rounds, &picture, |way| way.draw(args))?)
}
