//! The contestants.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contestant {
    Sequential,
    Std,
    /// No library, but a yardstick: two threads that pass a cache line back and forth.
    RoundTrip,
    RayonMain,
    RayonInstall,
    Tussah,
    /// tussah inside a span, under a subscriber that wants none of its events.
    Traced,
    /// rayon, built on tussah's `rayon-core`.
    PatchedMain,
    PatchedInstall,
    /// rayon's source from the main thread, built on tussah's `rayon` package.
    Package,
    Chili,
    ForkUnion,
    Paralight,
    Orx,
    OpenMp,
    Tbb,
}

use Contestant::*;

/// Each contestant, with its name on a command line and its label in a table.
const NAMES: &[(Contestant, &str, &str)] = &[
    (Sequential, "sequential", "sequential"),
    (Std, "std", "std"),
    (RoundTrip, "round-trip", "a cache-line round trip"),
    (RayonMain, "rayon-main", "rayon"),
    (RayonInstall, "rayon-install", "rayon in `install`"),
    (Tussah, "tussah", "tussah"),
    (Traced, "traced", "tussah under a subscriber"),
    (PatchedMain, "patched-main", "the rayon-core patch"),
    (PatchedInstall, "patched-install", "the rayon-core patch in `install`"),
    (Package, "package", "the rayon patch"),
    (Chili, "chili", "chili"),
    (ForkUnion, "forkunion", "forkunion"),
    (Paralight, "paralight", "paralight"),
    (Orx, "orx-parallel", "orx-parallel"),
    (OpenMp, "openmp", "OpenMP"),
    (Tbb, "tbb", "oneTBB"),
];

/// rayon's two forms.
pub const RAYON: &[Contestant] = &[RayonMain, RayonInstall];

/// The libraries other than rayon, any of which may be absent.
pub const PEERS: &[Contestant] = &[Chili, ForkUnion, Paralight, Orx, OpenMp, Tbb];

/// Every library but tussah.
pub const OTHERS: &[Contestant] =
    &[RayonMain, RayonInstall, Chili, ForkUnion, Paralight, Orx, OpenMp, Tbb];

impl Contestant {
    /// In the order of their declaration.
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.iter().map(|names| names.0)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|who| who.name() == name)
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub fn label(self) -> &'static str {
        NAMES[self as usize].2
    }

    /// The same form of rayon, built on tussah's `rayon-core`.
    pub fn patched(self) -> Option<Self> {
        match self {
            RayonMain => Some(PatchedMain),
            RayonInstall => Some(PatchedInstall),
            _ => None,
        }
    }
}
