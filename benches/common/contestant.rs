//! The contestants.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contestant {
    Sequential,
    RayonMain,
    RayonInstall,
    PatchedMain,
    PatchedInstall,
    Std,
    OpenMp,
    Tussah,
}

/// Each contestant, with its name on a command line and its label in a table.
const NAMES: &[(Contestant, &str, &str)] = &[
    (Contestant::Sequential, "sequential", "sequential"),
    (Contestant::RayonMain, "rayon-main", "rayon"),
    (Contestant::RayonInstall, "rayon-install", "rayon in `install`"),
    (Contestant::PatchedMain, "patched-main", "rayon on tussah"),
    (Contestant::PatchedInstall, "patched-install", "rayon on tussah in `install`"),
    (Contestant::Std, "std", "std"),
    (Contestant::OpenMp, "openmp", "OpenMP"),
    (Contestant::Tussah, "tussah", "tussah"),
];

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
            Self::RayonMain => Some(Self::PatchedMain),
            Self::RayonInstall => Some(Self::PatchedInstall),
            _ => None,
        }
    }
}
