//! Takes one sample of rayon on tussah, for the speed benchmark.

#[path = "../speed/libraries/rayon.rs"]
mod rayon;

use common::contestant::Contestant;
use common::request::Request;

fn main() {
    let request = Request::from_args().expect("`cargo bench --bench speed` runs this program");
    println!("{}", rayon::sample(&request, request.who == Contestant::PatchedInstall));
}
