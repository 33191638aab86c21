//! A range of items, cut into the units in which it is claimed.

use std::ops::Range;

pub(super) struct Grid {
    items: Range<usize>,
    unit: usize,
    units: usize,
}

impl Grid {
    /// Cuts `items` into units of `unit`. What is left over joins the last unit, unless that would
    /// take it past `max_len`.
    pub(super) fn new(items: Range<usize>, unit: usize, max_len: usize) -> Self {
        let (whole, rest) = (items.len() / unit, items.len() % unit);
        let rest_stands_alone =
            rest > 0 && (whole == 0 || unit + rest > max_len && unit <= max_len);
        Self { items, unit, units: whole + usize::from(rest_stands_alone) }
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
        let at = |unit| {
            if unit == self.units { self.items.end } else { self.items.start + unit * self.unit }
        };
        at(units.start)..at(units.end)
    }

    /// The whole units in `len` items, but at least one.
    #[inline]
    pub(super) fn units_in(&self, len: usize) -> usize {
        if self.unit == 1 { len } else { len / self.unit }.max(1)
    }

    /// The units of block `block` out of `blocks`, whose sizes differ by one at most.
    pub(super) fn block(&self, block: usize, blocks: usize) -> Range<usize> {
        let (size, longer) = (self.units / blocks, self.units % blocks);
        let at = |block: usize| block * size + block.min(longer);
        at(block)..at(block + 1)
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
    fn the_longest_range_does_not_overflow() {
        let grid = Grid::new(0..usize::MAX, 1, usize::MAX);
        assert_eq!(grid.items(grid.block(6, 7)).end, usize::MAX);
        let grid = Grid::new(0..usize::MAX, usize::MAX / 2 + 1, usize::MAX / 2 + 1);
        assert_eq!(cuts(&grid).pop(), Some(usize::MAX / 2 + 1..usize::MAX));
    }
}
