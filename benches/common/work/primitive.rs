//! Work for the primitives and teams.

#[derive(Clone, Copy)]
pub enum Primitive {
    /// A `Static` loop of two empty items, on a pool of two.
    TwoItems,
    /// A round of a barrier, on this many plain threads.
    Barrier(usize),
    /// The same in a team.
    TeamBarrier(usize),
    /// A team of this size that does nothing.
    EmptyTeam(usize),
    /// A `Static` loop of 64 empty items, in a team of this size.
    TeamLoop(usize),
    /// A notification that nobody waits for. Its counterpart is a fence and a load.
    Notify,
    /// This and the next three are taken and given back with no contention, as is a `Mutex`.
    Token,
    Scratch,
    SemaphoreRead,
    Lock,
}

impl Primitive {
    pub fn threads(self) -> usize {
        match self {
            Self::Barrier(threads)
            | Self::TeamBarrier(threads)
            | Self::EmptyTeam(threads)
            | Self::TeamLoop(threads) => threads,
            Self::TwoItems => 2,
            Self::Notify | Self::Token | Self::Scratch | Self::SemaphoreRead | Self::Lock => 1,
        }
    }
}
