//! The heat stencil: a plate on which each step gives a cell the mean of itself and its neighbours.

use std::mem;
use std::ops::Range;

pub const COLD: f32 = 20.0;
pub const HOT: f32 = 100.0;

/// Temperatures, row by row. Those on the rim never change.
#[derive(Clone, PartialEq)]
pub struct Plate {
    pub width: usize,
    pub cells: Vec<f32>,
}

impl Plate {
    /// A cold plate with a hot left rim, a hot ring and a hot bar.
    pub fn new(width: usize, height: usize) -> Self {
        Self::band(width, height, 0..height - 2)
    }

    /// The inner rows numbered `rows` of a new plate, with a row more at each end as their rim.
    pub fn band(width: usize, height: usize, rows: Range<usize>) -> Self {
        let temperature = |at: usize| {
            let (x, y) = ((at % width) as f32 / width as f32, (at / width) as f32 / height as f32);
            let in_ring = (0.2..0.38).contains(&((x - 0.4) * 1.5).hypot(y - 0.5));
            let in_bar = (0.74..0.88).contains(&x) && (0.2..0.8).contains(&y);
            if x == 0.0 || in_ring || in_bar { HOT } else { COLD }
        };
        let cells = rows.start * width..(rows.end + 2) * width;
        Self { width, cells: cells.map(temperature).collect() }
    }

    pub fn height(&self) -> usize {
        self.cells.len() / self.width
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.cells[y * self.width..][..self.width]
    }

    pub fn row_mut(&mut self, y: usize) -> &mut [f32] {
        &mut self.cells[y * self.width..][..self.width]
    }

    /// All rows but the first and the last.
    pub fn inner_rows(&mut self) -> &mut [f32] {
        let end = self.cells.len() - self.width;
        &mut self.cells[self.width..end]
    }

    /// Writes the next temperatures of the inner row numbered `inner`. Never inlined, so that every
    /// way runs the same machine code.
    #[inline(never)]
    pub fn relax(&self, (inner, next): (usize, &mut [f32])) {
        let (above, row, below) = (self.row(inner), self.row(inner + 1), self.row(inner + 2));
        let around = row.windows(3).zip(&above[1..]).zip(&below[1..]);
        for (cell, ((row, above), below)) in next[1..].iter_mut().zip(around) {
            *cell = 0.2 * (row[0] + row[1] + row[2] + above + below);
        }
    }

    /// Takes `steps` steps. Each calls `step` with the plate, and the one to write into.
    pub fn evolve(mut self, steps: usize, mut step: impl FnMut(usize, &Self, &mut Self)) -> Self {
        let mut next = self.clone();
        for number in 0..steps {
            step(number, &self, &mut next);
            mem::swap(&mut self, &mut next);
        }
        self
    }

    pub fn step_into(&self, next: &mut Self) {
        next.inner_rows().chunks_mut(self.width).enumerate().for_each(|row| self.relax(row));
    }
}

/// The plate after `steps` steps on one thread, which every other way must equal.
pub fn sequential(plate: &Plate, steps: usize) -> Plate {
    plate.clone().evolve(steps, |_, now, next| now.step_into(next))
}
