//! Lets heat spread over a plate, with MPI between processes and a tussah pool within each.
//!
//! Each rank owns a band of rows. In a step it relaxes the band in a parallel loop, and then trades
//! edge rows with its neighbours. At the end rank 0 gathers the plate, and fails unless it is the
//! sequential result, bit for bit. Only the main thread calls MPI, between the loops.
//!
//! ```sh
//! cargo build --release --manifest-path examples/mpi/Cargo.toml --target-dir target/mpi
//! mpirun -n 2 --mca pml ob1 --mca btl self,vader target/mpi/release/heat-mpi
//! ```
//!
//! By default mpirun binds each rank to a core (Open MPI 4: to a socket if there are more than two
//! ranks). tussah's default size honours that, so a rank on one core may get a single thread.
//! `--map-by slot:PE=4` gives each rank four cores, and `--bind-to none` lets each use them all.

#[path = "../plate.rs"]
mod plate;

use std::error::Error;
use std::ops::Range;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, value_parser};
use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use mpi::{Count, Rank, Threading};
use tussah::prelude::*;
use tussah::{ThreadPool, ThreadPoolBuilder};

use plate::{Plate, sequential};

/// Lets heat spread over a plate that MPI ranks share, and checks the result against one process's.
#[derive(Parser)]
struct Args {
    /// The plate's width in cells, its rim included.
    #[arg(long, default_value_t = 384, value_parser = value_parser!(u32).range(3..=8192))]
    width: u32,
    /// The plate's height in cells, its rim included.
    #[arg(long, default_value_t = 256, value_parser = value_parser!(u32).range(3..=8192))]
    height: u32,
    /// Steps of time.
    #[arg(long, default_value_t = 2000)]
    steps: usize,
    /// Threads in each rank; 0 for TUSSAH_NUM_THREADS, or else one for each CPU that it may use.
    #[arg(long, default_value_t = 0)]
    threads: usize,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let (universe, threading) =
        mpi::initialize_with_threading(Threading::Funneled).expect("MPI is started only here");
    let world = universe.world();

    // A rank that left alone would keep the others waiting, so all go on or none does. Of those
    // that failed, the first says why.
    let pool = prepare(&world, threading, &args);
    let vote = if pool.is_err() { world.rank() } else { Rank::MAX };
    let mut first_failed = Rank::MAX;
    world.all_reduce_into(&vote, &mut first_failed, SystemOperation::min());
    let outcome = match pool {
        Ok(pool) if first_failed == Rank::MAX => run(&world, &pool, &args),
        Err(error) if first_failed == world.rank() => Err(error),
        _ => return ExitCode::FAILURE,
    };

    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("heat-mpi: rank {}: {error}", world.rank());
            ExitCode::FAILURE
        }
    }
}

/// Checks that this rank can do its part, and starts its pool.
fn prepare(
    world: &SimpleCommunicator,
    threading: Threading,
    args: &Args,
) -> Result<ThreadPool, Box<dyn Error>> {
    // mpirun can give each rank arguments of its own. Every rank must get here, so this is first.
    let problem = [args.width as usize, args.height as usize, args.steps];
    let mut roots_problem = problem;
    world.process_at_rank(0).broadcast_into(&mut roots_problem[..]);
    if problem != roots_problem {
        return Err("--width, --height and --steps must be the same as rank 0's".into());
    }
    if threading < Threading::Funneled {
        return Err("this MPI library allows no threads beside the main one".into());
    }
    let ranks = world.size() as u32;
    if ranks > args.height - 2 {
        let advice = format!("{ranks} ranks need a --height of at least {}", ranks + 2);
        return Err(format!("more ranks than inner rows: {advice}").into());
    }
    Ok(ThreadPoolBuilder::new().num_threads(args.threads).build()?)
}

fn run(world: &SimpleCommunicator, pool: &ThreadPool, args: &Args) -> Result<(), Box<dyn Error>> {
    let (width, height) = (args.width as usize, args.height as usize);
    let band = Plate::band(width, height, rows_of(world.rank(), world.size(), height));

    world.barrier();
    let clock = Instant::now();
    let band = band.evolve(args.steps, |_, now, next| {
        let rows = next.inner_rows().par_chunks_mut(width).enumerate();
        pool.install(|| rows.for_each(|row| now.relax(row)));
        trade_edges(world, next);
    });
    world.barrier();
    let ranks_time = clock.elapsed();

    let Some(end) = gather(world, band, height) else { return Ok(()) };
    let start = Plate::new(width, height);
    let clock = Instant::now();
    let expected = sequential(&start, args.steps);
    let sequential_time = clock.elapsed();
    compare(&end, &expected)?;

    println!("ranks: {}; threads in rank 0: {}\n", world.size(), pool.current_num_threads());
    for (label, time) in [("sequential", sequential_time), ("MPI and tussah", ranks_time)] {
        println!("{label:<24} {:>9.1} ms", time.as_secs_f64() * 1e3);
    }
    println!("\nthe results are exactly equal");
    Ok(())
}

/// The inner rows that `rank` owns. Bands differ by at most one row.
fn rows_of(rank: Rank, ranks: Rank, height: usize) -> Range<usize> {
    let start = |rank: Rank| (height - 2) * rank as usize / ranks as usize;
    start(rank)..start(rank + 1)
}

/// Fills the band's rim with the rows that border on it, and gives the neighbours theirs.
fn trade_edges(world: &SimpleCommunicator, band: &mut Plate) {
    let (rank, rim) = (world.rank(), band.height() - 1);
    let above = (rank > 0).then_some(rank - 1);
    let below = (rank + 1 < world.size()).then_some(rank + 1);

    // All ranks pass a row up, and then all pass one down. Each time they form a chain whose last
    // rank only receives, so none waits for ever, even for rows too long for MPI to buffer.
    for (edge, to, border, from) in [(1, above, rim, below), (rim - 1, below, 0, above)] {
        let [to, from] = [to, from].map(|rank| rank.map(|rank| world.process_at_rank(rank)));
        let edge = band.row(edge).to_vec();
        let border = band.row_mut(border);
        match (to, from) {
            (Some(to), Some(from)) => _ = send_receive_into(&edge, &to, border, &from),
            (Some(to), None) => to.send(&edge),
            (None, Some(from)) => _ = from.receive_into(border),
            (None, None) => {}
        }
    }
}

/// Puts the bands together. Only rank 0 gets the plate.
fn gather(world: &SimpleCommunicator, mut band: Plate, height: usize) -> Option<Plate> {
    let (root, width) = (world.process_at_rank(0), band.width);
    if world.rank() != 0 {
        root.gather_varcount_into(band.inner_rows());
        return None;
    }

    // The limits on width and height keep any number of cells within a `Count`.
    let (counts, offsets): (Vec<_>, Vec<_>) = (0..world.size())
        .map(|rank| rows_of(rank, world.size(), height))
        .map(|rows| ((rows.len() * width) as Count, (rows.start * width) as Count))
        .unzip();
    let mut plate = Plate::new(width, height);
    let mut bands = PartitionMut::new(plate.inner_rows(), counts, offsets);
    root.gather_varcount_into_root(band.inner_rows(), &mut bands);
    Some(plate)
}

/// Names the first cell whose bits differ, if there is one.
fn compare(plate: &Plate, expected: &Plate) -> Result<(), String> {
    let mut pairs = plate.cells.iter().zip(&expected.cells);
    let Some(at) = pairs.position(|(cell, expected)| cell.to_bits() != expected.to_bits()) else {
        return Ok(());
    };
    let (x, y) = (at % plate.width, at / plate.width);
    let (cell, expected) = (plate.cells[at], expected.cells[at]);
    Err(format!("the cell at ({x}, {y}) is {cell}, but the sequential result has {expected}"))
}
