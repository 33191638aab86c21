//! Runs a simulation at a fixed frame rate, alone and beside a job that would take every thread,
//! and prints what the job costs the frames at each priority.
//!
//! Dust circles some suns, which pull on each other. A frame is one run of a task graph, which has a
//! few steps and then presents them on the main thread. Each step has two parallel loops over the
//! dust, and sequential work on the suns. The job looks for large primes until it is cancelled.

mod load;

use std::cell::Cell;
use std::error::Error;
use std::hint::black_box;
use std::process::ExitCode;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use clap::{Parser, value_parser};
use cpu_time::ProcessTime;
use tussah::flow::{Graph, GraphError, LocalGraph};
use tussah::prelude::*;
use tussah::sync::Lock;
use tussah::{Cancelled, TaskHandle};

const SUNS: usize = 128;
const STEPS_PER_FRAME: usize = 4;
/// The simulated time of one step.
const TICK: f32 = 0.004;
/// Positions are summed as whole numbers of this unit, so that the order of the sum does not
/// matter.
const UNIT: f32 = 1.0 / 65536.0;

/// Runs a simulation at a fixed frame rate beside a job, and prints frame times and CPU use.
#[derive(Parser)]
struct Args {
    /// Grains of dust.
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u32).range(1..=20_000_000))]
    particles: u32,
    /// Frames in each of the three runs.
    #[arg(long, default_value_t = 180, value_parser = value_parser!(u32).range(1..))]
    frames: u32,
    /// Frames a second.
    #[arg(long, default_value_t = 60, value_parser = value_parser!(u32).range(1..=10_000))]
    rate: u32,
    /// Threads to use; 0 for TUSSAH_NUM_THREADS, or else one for each CPU.
    #[arg(long, default_value_t = 0)]
    threads: usize,
    /// Let the workers fall asleep between the loops of a frame.
    #[arg(long)]
    no_keep_warm: bool,
    /// Print a frame's graph for Graphviz, and run nothing.
    #[arg(long)]
    dot: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Body {
    place: [f32; 2],
    speed: [f32; 2],
}

impl Body {
    /// Accelerates for one step toward a `mass` at `place`. The pull is softened at close range.
    fn pull(&mut self, place: [f32; 2], mass: f32) {
        let [x, y] = [place[0] - self.place[0], place[1] - self.place[1]];
        let square = x * x + y * y + 0.01;
        let scale = TICK * mass / (square * square.sqrt());
        self.speed = [self.speed[0] + x * scale, self.speed[1] + y * scale];
    }

    fn drift(&mut self) {
        self.place = [0, 1].map(|axis| self.place[axis] + self.speed[axis] * TICK);
    }

    fn units(&self) -> [i64; 2] {
        self.place.map(|along| (along / UNIT) as i64)
    }
}

fn add(a: [i64; 2], b: [i64; 2]) -> [i64; 2] {
    [a[0].wrapping_add(b[0]), a[1].wrapping_add(b[1])]
}

#[derive(Clone, PartialEq)]
struct World {
    suns: [Body; SUNS],
    dust: Vec<Body>,
}

impl World {
    fn new(particles: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let mut body = || {
            let [x, y] = [(); 2].map(|()| random.f32() * 2.0 - 1.0);
            Body { place: [x, y], speed: [-y, x] }
        };
        Self { suns: [(); SUNS].map(|()| body()), dust: (0..particles).map(|_| body()).collect() }
    }

    fn step_sequentially(&mut self) {
        attract(&mut self.suns);
        let units = self.dust.iter().map(Body::units).fold([0; 2], add);
        move_suns(&mut self.suns, centre(units, self.dust.len()));
        self.dust.iter_mut().enumerate().for_each(|grain| move_grain(&self.suns, grain));
    }
}

fn attract(suns: &mut [Body; SUNS]) {
    let places = suns.map(|sun| sun.place);
    for sun in suns {
        places.iter().for_each(|&place| sun.pull(place, 1.0 / SUNS as f32));
    }
}

/// The mean of the places of some `grains`, whose sum is `units`.
fn centre(units: [i64; 2], grains: usize) -> [f32; 2] {
    units.map(|sum| sum as f32 * UNIT / grains as f32)
}

/// The dust pulls as one mass, at its `centre`.
fn move_suns(suns: &mut [Body; SUNS], centre: [f32; 2]) {
    for sun in suns {
        sun.pull(centre, 1.0);
        sun.drift();
    }
}

/// Each grain feels only its own sun.
fn move_grain(suns: &[Body; SUNS], (index, grain): (usize, &mut Body)) {
    grain.pull(suns[index % SUNS].place, 1.0);
    grain.drift();
}

/// A world whose parts nodes can share. The graph's edges keep them from waiting for a lock.
struct Scene {
    suns: Lock<[Body; SUNS]>,
    dust: Lock<Vec<Body>>,
    centre: Lock<[f32; 2]>,
}

impl Scene {
    fn new(World { suns, dust }: World) -> Self {
        Self { suns: Lock::new(suns), dust: Lock::new(dust), centre: Lock::default() }
    }

    fn into_world(self) -> World {
        World { suns: self.suns.into_inner(), dust: self.dust.into_inner() }
    }

    /// The graph of one frame, which ends with `present`.
    fn frame<'a>(&'a self, present: impl FnMut() + 'a) -> LocalGraph<'a> {
        let (mut graph, mut last) = (Graph::new().local(), None);
        for step in 1..=STEPS_PER_FRAME {
            let weigh = graph.add(format!("weigh dust {step}"), || {
                let dust = self.dust.lock();
                let units = dust.par_iter().map(Body::units).reduce(|| [0; 2], add);
                *self.centre.lock() = centre(units, dust.len());
            });
            let pull = graph.add(format!("suns attract {step}"), || attract(&mut self.suns.lock()));
            let suns = graph.add(format!("move suns {step}"), || {
                move_suns(&mut self.suns.lock(), *self.centre.lock());
            });
            let dust = graph.add(format!("move dust {step}"), || {
                let (suns, mut dust) = (self.suns.lock(), self.dust.lock());
                dust.par_iter_mut().enumerate().for_each(|grain| move_grain(&suns, grain));
            });
            graph.add_edge(weigh, suns).add_edge(pull, suns).add_edge(suns, dust);
            if let Some(before) = last.replace(dust) {
                graph.add_edge(before, weigh).add_edge(before, pull);
            }
        }
        let present = graph.add_on_caller("present", present);
        last.into_iter().for_each(|last| _ = graph.add_edge(last, present));
        graph
    }
}

/// A search for primes that only cancelling ends.
struct Job {
    task: TaskHandle<Result<(), Cancelled>>,
    tested: Arc<AtomicU64>,
}

impl Job {
    /// Starts it at the caller's priority, and returns once a worker has it.
    fn start() -> Self {
        let tested = Arc::<AtomicU64>::default();
        let (progress, (started, has_started)) = (Arc::clone(&tested), mpsc::channel());
        let task = tussah::spawn_with_handle(move || {
            _ = started.send(());
            // These all have 64 bits, so the cost of a test does not drift.
            (1 << 63..u64::MAX)
                .into_par_iter()
                .with_progress(|numbers| _ = progress.fetch_add(numbers as u64, Relaxed))
                .cancellable()
                .for_each(|n| _ = black_box(load::is_prime(n)))
        });
        _ = has_started.recv();
        Self { task, tested }
    }

    fn stop(self) -> Result<(), Box<dyn Error>> {
        if self.task.is_finished() {
            return Err("the job ended before the frames did".into());
        }
        self.task.cancel();
        match self.task.wait()? {
            Err(Cancelled) => Ok(()),
            Ok(()) => Err("the job did not notice that it was cancelled".into()),
        }
    }
}

/// Runs the frames, and returns how long after it was due to start each was ready.
fn play(args: &Args, period: Duration, scene: &Scene) -> Result<Vec<Duration>, GraphError> {
    let mut due = Instant::now();
    let presented = Cell::new(due);
    let mut graph = scene.frame(|| presented.set(Instant::now()));
    let frame = |_| {
        // Workers could fall asleep while the suns move. Between frames they are left to.
        if args.no_keep_warm { graph.run() } else { tussah::keep_warm(|| graph.run()) }?;
        let ready = presented.get();
        let time = ready - due;
        // A late frame delays the rest, which do not hurry to catch up.
        due = ready.max(due + period);
        thread::sleep(due - ready);
        Ok(time)
    };
    (0..args.frames).map(frame).collect()
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("frames: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    if args.dot {
        print!("{}", Scene::new(World::new(0)).frame(|| ()).to_dot());
        return Ok(());
    }
    tussah::ThreadPoolBuilder::new().num_threads(args.threads).build_global()?;
    tussah::global_pool().warm_up()?;
    let period = Duration::from_secs(1) / args.rate;
    println!(
        "{} frames of {period:.1?}; threads: {}\n",
        args.frames,
        tussah::current_num_threads()
    );

    let start = World::new(args.particles);
    let mut expected = start.clone();
    (0..args.frames as usize * STEPS_PER_FRAME).for_each(|_| expected.step_sequentially());

    println!("{:<12}{}{:>7}{:>7}{:>16}", "job", load::PERCENTILES, "late", "CPUs", "job's tests/s");
    let row = |label: &str, job: Option<Job>| {
        let tested = || job.as_ref().map_or(0, |job| job.tested.load(Relaxed));
        let scene = Scene::new(start.clone());
        let (wall, cpu, tested_before) = (Instant::now(), ProcessTime::try_now()?, tested());
        let times = play(args, period, &scene)?;
        let (tests, cpu) = (tested() - tested_before, cpu.try_elapsed()?);
        let seconds = wall.elapsed().as_secs_f64();
        job.map_or(Ok(()), Job::stop)?;
        if scene.into_world() != expected {
            return Err(format!("job {label}: the result is not the sequential one").into());
        }

        let late = times.iter().filter(|&&time| time > period).count();
        let (cpus, pace) = (cpu.as_secs_f64() / seconds, tests as f64 / seconds);
        println!("{label:<12}{}{late:>7}{cpus:>7.2}{pace:>16.0}", load::percentiles(times));
        Ok::<_, Box<dyn Error>>(())
    };
    row("none", None)?;
    row("background", Some(tussah::background(Job::start)))?;
    row("normal", Some(Job::start()))?;
    println!("\neach run gave the sequential result");
    Ok(())
}
