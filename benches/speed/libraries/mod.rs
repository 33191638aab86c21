//! The contestants that are built into this program.

mod primitive;
mod rayon;
mod round_trip;
mod tussah;

use common::contestant::Contestant;
use common::library::Sequential;
use common::request::Request;
use common::sample::Sample;
use common::work::Job;

pub fn sample(request: &Request) -> Sample {
    match (request.who, request.row.job) {
        (Contestant::Std, Job::Primitive(work)) => primitive::sample_std(work, request.time),
        (Contestant::Tussah, Job::Primitive(work)) => primitive::sample_tussah(work, request.time),
        (Contestant::RoundTrip, _) => round_trip::sample(request.time),
        (Contestant::Sequential, _) => request.sample::<Sequential>(),
        (Contestant::RayonMain, _) => rayon::sample(request, false),
        (Contestant::RayonInstall, _) => rayon::sample(request, true),
        (Contestant::Tussah, _) => tussah::sample(request),
        (Contestant::Traced, _) => tussah::sample_traced(request),
        _ => unreachable!("another program takes this sample"),
    }
}
