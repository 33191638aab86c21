//! Lets heat spread over a plate, with one team for all steps, and prints how long that takes beside
//! a parallel loop for each step.
//!
//! Each member keeps a band of rows to itself. After a step it posts the band's first and last row,
//! meets the others at a barrier, and picks up the rows that border on its own.

mod support;

use std::error::Error;
use std::mem;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;

use clap::{Parser, value_parser};
use tussah::Team;

const COLD: f32 = 20.0;
const HOT: f32 = 100.0;

/// Lets heat spread over a plate, in a team and in other ways, and prints how long each took.
#[derive(Parser)]
struct Args {
    /// Where to write the picture.
    #[arg(long, short, default_value = "heat.png")]
    output: PathBuf,
    /// The plate's width in cells, its rim included.
    #[arg(long, default_value_t = 384, value_parser = value_parser!(u32).range(3..=8192))]
    width: u32,
    /// The plate's height in cells, its rim included.
    #[arg(long, default_value_t = 256, value_parser = value_parser!(u32).range(3..=8192))]
    height: u32,
    /// Steps of time.
    #[arg(long, default_value_t = 2000)]
    steps: usize,
    /// Threads to use; 0 for TUSSAH_NUM_THREADS, or else one for each CPU.
    #[arg(long, default_value_t = 0)]
    threads: usize,
    /// Times to run it in each way. The median is printed.
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    rounds: u32,
}

/// Temperatures, row by row. Those on the rim never change.
#[derive(Clone, PartialEq)]
struct Plate {
    width: usize,
    cells: Vec<f32>,
}

impl Plate {
    /// A cold plate with a hot left rim, a hot ring and a hot bar.
    fn new(width: usize, height: usize) -> Self {
        let temperature = |at: usize| {
            let (x, y) = ((at % width) as f32 / width as f32, (at / width) as f32 / height as f32);
            let in_ring = (0.2..0.38).contains(&((x - 0.4) * 1.5).hypot(y - 0.5));
            let in_bar = (0.74..0.88).contains(&x) && (0.2..0.8).contains(&y);
            if x == 0.0 || in_ring || in_bar { HOT } else { COLD }
        };
        Self { width, cells: (0..width * height).map(temperature).collect() }
    }

    fn height(&self) -> usize {
        self.cells.len() / self.width
    }

    fn row(&self, y: usize) -> &[f32] {
        &self.cells[y * self.width..][..self.width]
    }

    fn row_mut(&mut self, y: usize) -> &mut [f32] {
        &mut self.cells[y * self.width..][..self.width]
    }

    /// All rows but the first and the last.
    fn inner_rows(&mut self) -> &mut [f32] {
        let end = self.cells.len() - self.width;
        &mut self.cells[self.width..end]
    }

    /// Writes the next temperatures of the inner row numbered `inner`. Never inlined, so that every
    /// way runs the same machine code.
    #[inline(never)]
    fn relax(&self, (inner, next): (usize, &mut [f32])) {
        let (above, row, below) = (self.row(inner), self.row(inner + 1), self.row(inner + 2));
        let around = row.windows(3).zip(&above[1..]).zip(&below[1..]);
        for (cell, ((row, above), below)) in next[1..].iter_mut().zip(around) {
            *cell = 0.2 * (row[0] + row[1] + row[2] + above + below);
        }
    }

    /// Takes `steps` steps. Each calls `step` with the plate, and the one to write into.
    fn evolve(mut self, steps: usize, mut step: impl FnMut(usize, &Self, &mut Self)) -> Self {
        let mut next = self.clone();
        for number in 0..steps {
            step(number, &self, &mut next);
            mem::swap(&mut self, &mut next);
        }
        self
    }

    fn step_into(&self, next: &mut Self) {
        next.inner_rows().chunks_mut(self.width).enumerate().for_each(|row| self.relax(row));
    }

    fn pixels(&self) -> Vec<u8> {
        let colour = |cell: &f32| {
            let heat = (cell - COLD) / (HOT - COLD) * 4.0;
            [heat, heat - 1.0, (heat - 2.0).max(0.25 - 0.25 * heat)]
                .map(|part| (part * 255.0) as u8)
        };
        self.cells.iter().flat_map(colour).collect()
    }
}

fn sequential(plate: &Plate, steps: usize) -> Plate {
    plate.clone().evolve(steps, |_, now, next| now.step_into(next))
}

fn rayon_loops(plate: &Plate, steps: usize) -> Plate {
    use rayon::prelude::*;
    plate.clone().evolve(steps, |_, now, next| {
        next.inner_rows().par_chunks_mut(now.width).enumerate().for_each(|row| now.relax(row));
    })
}

fn rayon_loops_on_a_worker(plate: &Plate, steps: usize) -> Plate {
    rayon::scope(|_| rayon_loops(plate, steps))
}

fn tussah_loops(plate: &Plate, steps: usize) -> Plate {
    use tussah::prelude::*;
    plate.clone().evolve(steps, |_, now, next| {
        next.inner_rows().par_chunks_mut(now.width).enumerate().for_each(|row| now.relax(row));
    })
}

/// A band's first and last row, for its neighbours.
type Edges = [Mutex<Vec<f32>>; 2];

fn one_team(plate: &Plate, steps: usize) -> Plate {
    let (width, inner_rows) = (plate.width, plate.height() - 2);
    let size = tussah::current_num_threads().min(inner_rows);
    // Steps use the two sets in turn, so a member can post while another still picks up.
    let posted: [Vec<Edges>; 2] = [(); 2].map(|()| (0..size).map(|_| Edges::default()).collect());

    let bands = tussah::team(size, |team| {
        // The band has a row more at each end, which is its rim.
        let rows = team.block(0..inner_rows);
        let band =
            Plate { width, cells: plate.cells[rows.start * width..(rows.end + 2) * width].into() };
        band.evolve(steps, |number, now, next| {
            now.step_into(next);
            trade_edges(team, &posted[number % 2], next);
        })
    });

    let mut result = plate.clone();
    let cells = bands.iter().flat_map(|band| &band.cells[width..band.cells.len() - width]);
    result.inner_rows().iter_mut().zip(cells).for_each(|(cell, value)| *cell = *value);
    result
}

fn trade_edges(team: &Team<'_>, posted: &[Edges], band: &mut Plate) {
    let (rank, rim) = (team.rank(), band.height() - 1);
    let edge = |rank: usize, end: usize| posted[rank][end].lock().expect("no member panics");
    band.row(1).clone_into(&mut edge(rank, 0));
    band.row(rim - 1).clone_into(&mut edge(rank, 1));
    team.barrier();
    if rank > 0 {
        band.row_mut(0).copy_from_slice(&edge(rank - 1, 1));
    }
    if rank + 1 < team.size() {
        band.row_mut(rim).copy_from_slice(&edge(rank + 1, 0));
    }
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("heat: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    let threads = support::start_pools(args.threads)?;
    let start = Plate::new(args.width as usize, args.height as usize);
    let end = one_team(&start, args.steps);
    support::write_png(&args.output, args.width, args.height, &end.pixels())?;
    println!("wrote {}; threads: {threads}\n", args.output.display());

    let ways = [
        ("sequential", sequential as fn(&Plate, usize) -> Plate),
        ("rayon, a loop a step", rayon_loops),
        ("rayon, from a worker", rayon_loops_on_a_worker),
        ("tussah, a loop a step", tussah_loops),
        ("tussah, one team", one_team),
    ];
    let ways = ways.map(|(label, way)| (label.to_owned(), way));
    support::race(&ways, args.rounds, &end, |way| way(&start, args.steps))?;
    println!("\nall results are exactly equal");
    Ok(())
}
