//! The source of a user's crate with many distinct loops.

/// What a loop does. `ITER` starts an iterator, and `N` is a number that no other loop has.
const SHAPES: &[&str] = &[
    "ys.ITER_mut().for_each(|y| *y = y.wrapping_mul(N) ^ 1); ys[0]",
    "ys.ITER_mut().zip(xs).for_each(|(y, x)| *y ^= x * N); ys[1]",
    "ys.ITER_mut().enumerate().for_each(|(at, y)| *y ^= at as u64 * N); ys[2]",
    "xs.ITER().map(|x| x * x % N).sum()",
    "xs.ITER().zip(&*ys).map(|(x, y)| x ^ y ^ N).max().unwrap_or(0)",
    "xs.ITER().filter(|&x| x % N < 2).count() as u64",
    "black_box(xs.ITER().map(|x| x + N).collect::<Vec<_>>())[3]",
    "black_box(xs.ITER().filter(|&x| x % N < 2).collect::<Vec<_>>()).len() as u64",
];

/// A program that prints a digest of the results of `loops` loops, which are those of `library`,
/// or else sequential.
pub fn program(library: Option<&str>, loops: usize) -> String {
    let mut text = "#![allow(unused)]\nuse std::hint::black_box;\n".to_owned();
    if let Some(library) = library {
        text += &format!("use {library}::prelude::*;\n");
    }
    let iter = if library.is_some() { "par_iter" } else { "iter" };
    for (at, shape) in SHAPES.iter().cycle().take(loops).enumerate() {
        let body = shape.replace("ITER", iter).replace('N', &(2 * at + 3).to_string());
        text += &format!("fn loop_{at}(xs: &[u64], ys: &mut [u64]) -> u64 {{ {body} }}\n");
    }
    let names = Vec::from_iter((0..loops).map(|at| format!("loop_{at}"))).join(", ");
    text + &format!(
        "const LOOPS: &[fn(&[u64], &mut [u64]) -> u64] = &[{names}];
fn main() {{
    let (xs, mut ys) = (Vec::from_iter(0..10_000), vec![1; 10_000]);
    let results = black_box(LOOPS).iter().map(|run| run(&xs, &mut ys));
    let digest = |digest: u64, result: u64| digest.rotate_left(7) ^ result;
    let start = results.fold(0, digest);
    println!(\"{{}}\", ys.into_iter().fold(start, digest));
}}
"
    )
}
