//! Takes one sample of rayon on one of the patches, for the speed benchmark.

#[path = "../speed/libraries/rayon.rs"]
mod rayon;

use common::contestant::Contestant;
use common::request::Request;

fn main() {
    Request::serve(|request| rayon::sample(request, request.who == Contestant::PatchedInstall));
}
