//! What the examples that draw have in common: writing a picture, and racing ways to make it.

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::time::Instant;

/// Gives the global pools of tussah and rayon `threads` threads each, or tussah's default for 0.
pub fn start_pools(threads: usize) -> Result<usize, Box<dyn Error>> {
    tussah::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    let threads = tussah::current_num_threads();
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    Ok(threads)
}

/// Writes `pixels`, which are three bytes each, as a PNG.
pub fn write_png(path: &Path, width: u32, height: u32, pixels: &[u8]) -> Result<(), String> {
    let write = || {
        let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), width, height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixels)?;
        writer.finish()
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// Runs each of `ways` for `rounds` rounds, and prints its median time beside that of the first.
/// Every run must give `expected`.
pub fn race<W: Copy, T: PartialEq>(
    ways: &[(String, W)],
    rounds: u32,
    expected: &T,
    run: impl Fn(W) -> T,
) -> Result<(), String> {
    let mut times = vec![Vec::new(); ways.len()];
    // The ways take turns, so that a change in the machine's speed falls on all of them.
    for _ in 0..rounds {
        for ((label, way), times) in ways.iter().zip(&mut times) {
            let start = Instant::now();
            let result = run(*way);
            times.push(start.elapsed());
            if result != *expected {
                return Err(format!("{label} gave another result"));
            }
        }
    }

    times.iter_mut().for_each(|times| times.sort());
    let medians: Vec<_> =
        times.iter().map(|times| times[times.len() / 2].as_secs_f64() * 1e3).collect();
    for ((label, _), millis) in ways.iter().zip(&medians) {
        println!("{label:<24} {millis:>9.1} ms {:>6.2}x", medians[0] / millis);
    }
    Ok(())
}
