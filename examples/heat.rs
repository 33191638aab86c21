//! Lets heat spread over a plate, with one team for all steps, and prints how long that takes
//! beside a parallel loop for each step.
//!
//! Each member keeps a band of rows to itself. After a step it posts the band's first and last row,
//! meets the others at a barrier, and picks up the rows that border on its own.

mod plate;
mod support;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;

use clap::{Parser, value_parser};
use tussah::Team;

use plate::{COLD, HOT, Plate, sequential};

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

fn pixels(plate: &Plate) -> Vec<u8> {
    let colour = |cell: &f32| {
        let heat = (cell - COLD) / (HOT - COLD) * 4.0;
        [heat, heat - 1.0, (heat - 2.0).max(0.25 - 0.25 * heat)].map(|part| (part * 255.0) as u8)
    };
    plate.cells.iter().flat_map(colour).collect()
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
    support::write_png(&args.output, args.width, args.height, &pixels(&end))?;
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
