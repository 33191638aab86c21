//! A range of items, cut into the units in which it is claimed.

use std::ops::Range;

pub(super) struct Grid {
    items: Range<usize>,
    unit: usize,
    units: usize,
    /// How many units are one longer. They lie evenly among the others.
    longer: usize,
}

impl Grid {
    /// Cuts `items` into units of `unit`. What is left over joins the last unit, unless that would
    /// take it past `max_len`.
    pub(super) fn new(items: Range<usize>, unit: usize, max_len: usize) -> Self {
        let (whole, rest) = (items.len() / unit, items.len() % unit);
        let rest_stands_alone =
            rest > 0 && (whole == 0 || unit + rest > max_len && unit <= max_len);
        Self { items, unit, units: whole + usize::from(rest_stands_alone), longer: 0 }
    }

    /// Cuts `items` into at most `u32::MAX` even units of at least `least`. Where there are several
    /// for each of the `threads`, one ends at the middle, the quarters and so on, as rayon's parts
    /// do. If those units would exceed `max_len`, it is as `new`.
    pub(super) fn even(items: Range<usize>, least: usize, max_len: usize, threads: usize) -> Self {
        let (len, most) = (items.len(), items.len() / least);
        let parts = 1 << (most / threads).min(2 * threads).checked_ilog2().unwrap_or(0);
        let units = most - most % parts;
        if units == 0 || len.div_ceil(units) > max_len {
            return Self::new(items, least, max_len);
        }
        Self { items, unit: len / units, units, longer: len % units }
    }

    pub(super) fn units(&self) -> usize {
        self.units
    }

    /// The end of its items.
    pub(super) fn end(&self) -> usize {
        self.items.end
    }

    /// The items of `units`.
    #[inline]
    pub(super) fn items(&self, units: Range<usize>) -> Range<usize> {
        let longer_before = |unit| match self.longer {
            0 => 0,
            longer => (unit as u64 * longer as u64 / self.units as u64) as usize,
        };
        let at = |unit| match unit {
            _ if unit == self.units => self.items.end,
            _ => self.items.start + unit * self.unit + longer_before(unit),
        };
        at(units.start)..at(units.end)
    }

    /// The whole units in `len` items, but at least one.
    #[inline]
    pub(super) fn units_in(&self, len: usize) -> usize {
        if self.unit == 1 { len } else { len / (self.unit + self.longer.min(1)) }.max(1)
    }

    /// The units of block `block` out of `blocks`, whose sizes differ by one at most.
    pub(super) fn block(&self, block: usize, blocks: usize) -> Range<usize> {
        let (size, longer) = (self.units / blocks, self.units % blocks);
        let at = |block: usize| block * size + block.min(longer);
        at(block)..at(block + 1)
    }

    /// As `block`, but the blocks begin where rayon's thieves would: at the middle, the quarters
    /// and so on. Those are of the whole loop, of which the first items may be gone.
    pub(super) fn halved_block(&self, block: usize, blocks: usize) -> Range<usize> {
        let (mut part, mut sharers) = (0..self.items.end, 0..blocks);
        while sharers.len() > 1 {
            let middle = part.start + part.len() / 2;
            let first_of_right = sharers.end - sharers.len() / 2;
            if block < first_of_right {
                (part.end, sharers.end) = (middle, first_of_right);
            } else {
                (part.start, sharers.start) = (middle, first_of_right);
            }
        }
        // This rounds down, so a block begins no later than its part.
        let unit_at = |item: usize| {
            let before = item.saturating_sub(self.items.start) as u128;
            (before * self.units as u128 / self.items.len().max(1) as u128) as usize
        };
        unit_at(part.start)..unit_at(part.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cuts(grid: &Grid) -> Vec<Range<usize>> {
        (0..grid.units()).map(|unit| grid.items(unit..unit + 1)).collect()
    }

    #[test]
    fn the_remainder_joins_the_last_unit_if_it_may() {
        assert_eq!(cuts(&Grid::new(2..12, 4, usize::MAX)), [2..6, 6..12]);
        assert_eq!(cuts(&Grid::new(2..12, 4, 4)), [2..6, 6..10, 10..12]);
        assert_eq!(cuts(&Grid::new(2..12, 4, 3)), [2..6, 6..12], "the lower bound wins");
    }

    #[test]
    fn even_units_share_the_remainder_and_meet_where_rayon_splits() {
        assert_eq!(cuts(&Grid::even(2..13, 3, usize::MAX, 8)), [2..5, 5..9, 9..13]);
        assert_eq!(cuts(&Grid::even(2..13, 3, 3, 8)), [2..5, 5..8, 8..11, 11..13]);
        let units = cuts(&Grid::even(0..1759, 13, usize::MAX, 27));
        assert!(units.iter().all(|unit| (13..=14).contains(&unit.len())));
        assert!([439, 879, 1319].iter().all(|&at| units.iter().any(|unit| unit.start == at)));
    }

    #[test]
    fn halved_blocks_begin_at_rayons_splits_and_cover_what_is_left() {
        let blocks = |grid: &Grid, count| {
            Vec::from_iter((0..count).map(|block| grid.items(grid.halved_block(block, count))))
        };
        assert_eq!(blocks(&Grid::new(0..101, 1, usize::MAX), 3), [0..25, 25..50, 50..101]);
        assert_eq!(blocks(&Grid::new(30..101, 1, usize::MAX), 3), [30..30, 30..50, 50..101]);
        for count in 1..20 {
            let all = blocks(&Grid::even(7..1000, 9, usize::MAX, count), count);
            assert!(all.into_iter().flatten().eq(7..1000));
        }
    }

    #[test]
    fn the_longest_range_does_not_overflow() {
        let grid = Grid::new(0..usize::MAX, 1, usize::MAX);
        assert_eq!(grid.items(grid.block(6, 7)).end, usize::MAX);
        let grid = Grid::new(0..usize::MAX, usize::MAX / 2 + 1, usize::MAX / 2 + 1);
        assert_eq!(cuts(&grid).pop(), Some(usize::MAX / 2 + 1..usize::MAX));
    }
}
