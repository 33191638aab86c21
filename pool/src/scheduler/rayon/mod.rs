//! What rayon's programs can ask for beyond joins, scopes and spawns.

pub(crate) mod broadcast;
pub(crate) mod index;
pub(crate) mod yielding;
