//! What a runner says of its one run, as the text of a term.

use crate::term::terms;

terms! {
    /// How a run ended.
    #[derive(Copy)]
    pub enum Outcome {
        /// Every thread was blocked.
        #[default]
        Deadlocked,
        /// It was still at work when its time was up.
        Overran,
        Ended { figures: Figures },
    }

    /// The measurements of a run that ended.
    #[derive(Copy)]
    pub struct Figures {
        /// A hash of all that the program computed.
        result: usize,
        /// The wall time, with the building of the pools.
        micros: usize,
        /// The most bytes of stack between two of the program's closures on one thread.
        stack: usize,
        /// The sum of that over all threads.
        all_stacks: usize,
        /// The most bytes that were allocated at once.
        heap: usize,
        /// The bytes that were still allocated afterwards, with the pools idle.
        kept: usize,
    }
}
