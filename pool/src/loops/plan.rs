//! Who gets which items: the seats of a loop, and each schedule's way of claiming from them.
//!
//! A loop has one seat for each thread that may work on it, and the caller has seat 0. A seat is
//! taken once, so no more threads than seats ever run the body. Under `Static` and `Interleaved` a
//! seat stands for fixed items, and a thread that has finished its own takes any that is still
//! free. In a team, a member's seat is its rank, and it takes no other.
//!
//! A *narrow* plan has only its first few seats in play, until it is widened.

use std::cell::Cell;
use std::ops::Range;

use crossbeam_utils::CachePadded;

use super::grid::Grid;
use super::pacer::{Outlook, Pacer, aligned};
use super::{Options, Schedule, handback, interleaved, stealing};
use crate::scheduler::{Seat, Table};
use crate::shim::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::shim::atomic::{AtomicBool, AtomicUsize};
use crate::tuning::INTERLEAVED_ROUNDS;

thread_local! {
    /// The seat that this thread last took on entering a loop, whose items may be in its cache.
    static LAST_SEAT: Cell<usize> = const { Cell::new(1) };
}

pub(super) struct Plan<'a> {
    pub(super) options: Options,
    pub(super) grid: Grid,
    pub(super) threads: usize,
    /// The seats that are in play from the start. They are fewer than `threads` only under `Auto`.
    first_seats: usize,
    pub(super) outlook: Outlook,
    /// See `stealing::head_start`.
    head_start: usize,
    seats: Seats<'a>,
    /// Whether a thread has panicked. `Relaxed`: seeing it late costs a chunk.
    pub(super) stopped: AtomicBool,
    pub(super) counters: CachePadded<Counters>,
}

pub(super) enum Seats<'a> {
    /// In the pool's memory, for whoever comes.
    Open(&'a Table<CachePadded<Seat>>),
    /// The plan's own. A thread keeps to one of them.
    Ranked(Box<[CachePadded<Seat>]>),
}

impl Seats<'_> {
    pub(super) fn new(count: usize) -> Self {
        Self::Ranked((0..count).map(|_| CachePadded::default()).collect())
    }
}

/// What any thread may write. They share a line, since a thread mostly needs them together.
#[derive(Default)]
pub(super) struct Counters {
    /// Seats taken, apart from the caller's. `Relaxed`, like their flags: a seat hands over no
    /// data.
    seated: AtomicUsize,
    /// Whether a thread has set about widening the plan, and whether it is done.
    is_widening: AtomicBool,
    is_wide: AtomicBool,
    /// Under `Dynamic` and `Guided`, the next unit.
    next: AtomicUsize,
    pub(super) steals: stealing::Steals,
    pub(super) handback: handback::State,
}

/// One thread's position in a plan.
pub(super) struct Cursor {
    pub(super) seat: usize,
    /// Under `Interleaved`, the round at which to look for a slower thread again.
    pub(super) round_limit: u64,
    /// The seat that was the slowest at the last look.
    pub(super) slowest: usize,
}

impl Cursor {
    pub(super) fn at(seat: usize) -> Self {
        Self { seat, round_limit: 0, slowest: 0 }
    }
}

impl<'a> Plan<'a> {
    /// Lays `items`, which are expected to take `estimate` nanoseconds, out over the first
    /// `first_seats` of `threads` of `seats`.
    #[inline]
    pub(super) fn new(
        items: Range<usize>,
        options: Options,
        (first_seats, threads): (usize, usize),
        estimate: Option<u64>,
        seats: Seats<'a>,
    ) -> Self {
        let outlook = Outlook::new(items.len(), (first_seats, threads), estimate);
        let grid = Self::grid(items, &options, threads);
        let head_start = match options.schedule.unwrap_or_default() {
            Schedule::Auto => stealing::head_start(&grid, first_seats, estimate),
            _ => 0,
        };
        let (stopped, counters) = Default::default();
        Self { options, grid, threads, first_seats, outlook, head_start, seats, stopped, counters }
    }

    pub(super) fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Cuts `items` into the units that the schedule hands out.
    #[inline]
    pub(super) fn grid(items: Range<usize>, options: &Options, threads: usize) -> Grid {
        let unit = match options.schedule.unwrap_or_default() {
            Schedule::Auto => options.min_len.max(items.len().div_ceil(stealing::MAX_UNITS)),
            Schedule::Static => 1,
            Schedule::Interleaved => options.bound(items.len() / (threads * INTERLEAVED_ROUNDS)),
            Schedule::Dynamic | Schedule::Guided => options.min_len,
        };
        Grid::new(items, unit, options.max_len)
    }

    pub(super) fn add_busy(&self, seat: usize, nanos: u64) {
        // Relaxed: the gate carries it.
        self.seat(seat).busy.fetch_add(nanos, Relaxed);
    }

    /// The nanoseconds that threads have spent in chunks.
    pub(super) fn busy(&self) -> u64 {
        (0..self.seats_in_play()).map(|seat| self.seat(seat).busy.load(Relaxed)).sum()
    }

    /// Clears the seats of their last loop. Nobody else may be using them.
    pub(super) fn prepare_seats(&self) {
        for index in 0..self.first_seats {
            let word = match self.options.schedule.unwrap_or_default() {
                Schedule::Auto => stealing::pack(stealing::block(
                    &self.grid,
                    self.head_start,
                    index,
                    self.first_seats,
                )),
                _ => 0,
            };
            self.prepare_seat(index, word);
        }
    }

    fn prepare_seat(&self, index: usize, word: u64) {
        // Relaxed: the invitation releases these, or else `is_wide` does.
        let seat = self.seat(index);
        seat.word.store(word, Relaxed);
        seat.taken.store(index == 0, Relaxed);
        seat.busy.store(0, Relaxed);
    }

    #[inline]
    pub(super) fn seats_in_play(&self) -> usize {
        // Acquire: pairs with the Release in `widen`, for the further seats.
        let is_wide = self.first_seats == self.threads || self.counters.is_wide.load(Acquire);
        if is_wide { self.threads } else { self.first_seats }
    }

    /// Brings every seat into play. Returns `false` if that is another thread's doing, or needless.
    pub(super) fn widen(&self) -> bool {
        // Relaxed: it only elects a thread.
        let widens =
            self.seats_in_play() < self.threads && !self.counters.is_widening.swap(true, Relaxed);
        if widens {
            (self.first_seats..self.threads).for_each(|index| self.prepare_seat(index, 0));
            // Release: pairs with the Acquire in `seats_in_play`.
            self.counters.is_wide.store(true, Release);
        }
        widens
    }

    #[inline]
    pub(super) fn seat(&self, index: usize) -> &Seat {
        match &self.seats {
            Seats::Open(table) => table.get_or_make(index, CachePadded::default),
            Seats::Ranked(seats) => &seats[index],
        }
    }

    /// Gives a thread that has just entered one of the seats `in_play`, and says how many of those
    /// are still free.
    pub(super) fn seat_visitor(&self, in_play: usize) -> Option<(usize, usize)> {
        let preferred = if self.options.may_halt {
            // The middle, the quarters and so on: a search has soon begun in all parts of its range.
            let turn = self.counters.seated.load(Relaxed) as u16 + 1;
            (usize::from(turn.reverse_bits()) * in_play).div_ceil(1 << u16::BITS)
        } else {
            LAST_SEAT.get()
        };
        self.take_seat(preferred, in_play).inspect(|&(seat, _)| LAST_SEAT.set(seat))
    }

    pub(super) fn take_seat(&self, preferred: usize, in_play: usize) -> Option<(usize, usize)> {
        let preferred = preferred.min(in_play);
        let seat = (preferred..in_play).chain(1..preferred).find(|&index| {
            let taken = &self.seat(index).taken;
            // A read would fetch the line twice, where the seat is likely to be free.
            (index == preferred || !taken.load(Relaxed)) && !taken.swap(true, Relaxed)
        })?;
        let earlier = if self.threads > 2 { self.counters.seated.fetch_add(1, Relaxed) } else { 0 };
        Some((seat, (in_play - 2).saturating_sub(earlier)))
    }

    /// Claims items for the thread at `cursor`. `None` means that nothing is left for it, or for
    /// any thread that has no seat yet.
    #[inline]
    pub(super) fn claim(&self, cursor: &mut Cursor, pacer: &mut Pacer) -> Option<Range<usize>> {
        let units = match self.options.schedule.unwrap_or_default() {
            Schedule::Auto => stealing::claim(self, cursor.seat, pacer),
            Schedule::Static => self.in_any_seat(cursor, |cursor| self.claim_block(cursor.seat)),
            Schedule::Interleaved => {
                self.in_any_seat(cursor, |cursor| interleaved::claim(self, cursor))
            }
            Schedule::Dynamic => {
                self.claim_next(|left| self.units_to_claim(left, self.threads, pacer))
            }
            Schedule::Guided => {
                self.claim_next(|left| self.fit(left, |items| items.len() / (2 * self.threads)))
            }
        };
        units.map(|units| self.grid.items(units))
    }

    /// How many of the units `left`, which `sharers` threads draw on, to claim at the pacer's pace.
    #[inline]
    pub(super) fn units_to_claim(
        &self,
        left: Range<usize>,
        sharers: usize,
        pacer: &Pacer,
    ) -> Option<usize> {
        self.fit(left, |items| {
            let len =
                pacer.share_of(if sharers == 1 { items.len() } else { items.len() / sharers });
            if len < items.len() { aligned(items.start, len) } else { len }
        })
    }

    /// How many of the units `left` make a chunk of about `wanted(items left)`, if any are left.
    #[inline]
    fn fit(&self, left: Range<usize>, wanted: impl FnOnce(Range<usize>) -> usize) -> Option<usize> {
        let len = self.options.bound(wanted(self.grid.items(left.clone())));
        (!left.is_empty()).then(|| self.grid.units_in(len).min(left.len()))
    }

    fn in_any_seat(
        &self,
        cursor: &mut Cursor,
        claim: impl Fn(&mut Cursor) -> Option<Range<usize>>,
    ) -> Option<Range<usize>> {
        loop {
            let units = claim(cursor);
            if units.is_some() || matches!(self.seats, Seats::Ranked(_)) {
                return units;
            }
            *cursor = Cursor::at(self.take_seat(cursor.seat + 1, self.threads)?.0);
        }
    }

    /// The block of `seat`, once. Only the seat's holder touches its word.
    fn claim_block(&self, seat: usize) -> Option<Range<usize>> {
        let first_time = self.seat(seat).word.swap(1, Relaxed) == 0;
        first_time.then(|| self.grid.block(seat, self.threads))
    }

    /// Claims the next `size(units left)` units in ascending order.
    #[inline]
    fn claim_next(&self, size: impl Fn(Range<usize>) -> Option<usize>) -> Option<Range<usize>> {
        let mut taken = 0..0;
        let advance = |next| {
            taken = next..next + size(next..self.grid.units())?;
            Some(taken.end)
        };
        // Relaxed: units are only numbers, and carry no data.
        self.counters.next.fetch_update(Relaxed, Relaxed, advance).ok().map(|_| taken)
    }
}
