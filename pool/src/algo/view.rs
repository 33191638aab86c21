//! Mutable rectangles of a slice that is laid out in rows, and loops over disjoint ones.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};
use std::ptr::NonNull;
use std::{fmt, slice};

use super::grid::{Tiles, grid};
use crate::iter::plumbing::from_source::{driven_by_source, with_source};
use crate::iter::{IndexedParallelIterator, Map, ParallelIterator, Pure};

/// A rectangle of a slice that is laid out row by row, such as an image or a matrix, or a part of
/// one. It borrows only its own cells, so threads can write to the [tiles](Self::par_tiles) of one
/// slice at once.
///
/// A place is `[row, column]`, counted from the view's own corner.
///
/// ```
/// use tussah::{algo::ViewMut, prelude::*};
///
/// let (matrix, mut transposed) = ([1, 2, 3, 4, 5, 6], [0; 6]);
/// ViewMut::new(&mut transposed, [3, 2]).par_tiles([2, 2]).for_each(|mut tile| {
///     tile.cells_mut().for_each(|([y, x], cell)| *cell = matrix[x * 3 + y]);
/// });
/// assert_eq!(transposed, [1, 4, 2, 5, 3, 6]);
/// ```
///
/// A view has its cells to itself:
///
/// ```compile_fail,E0499
/// let mut cells = [0; 4];
/// let mut view = tussah::algo::ViewMut::new(&mut cells, [2, 2]);
/// drop((view.row_mut(0), view.row_mut(0)));
/// ```
pub struct ViewMut<'a, T> {
    /// Invariant: if the shape has no zero, then for each `y` below `shape[0]`, the `shape[1]` cells
    /// from `first + y * stride` on are borrowed by this alone, for `'a`. `stride >= shape[1]`.
    first: NonNull<T>,
    shape: [usize; 2],
    stride: usize,
    origin: [usize; 2],
    cells: PhantomData<&'a mut [T]>,
}

// SAFETY: it stands for a `&mut [T]` for each row.
unsafe impl<T: Send> Send for ViewMut<'_, T> {}
// SAFETY: as for `Send`. A shared view gives out only `&T`.
unsafe impl<T: Sync> Sync for ViewMut<'_, T> {}

impl<'a, T> ViewMut<'a, T> {
    /// Views `cells` as `[rows, columns]`.
    ///
    /// # Panics
    ///
    /// Unless there are just that many cells.
    ///
    /// ```
    /// assert_eq!(tussah::algo::ViewMut::new(&mut [1, 2, 3, 4, 5, 6], [2, 3])[[1, 0]], 4);
    /// ```
    #[track_caller]
    pub fn new(cells: &'a mut [T], shape @ [rows, columns]: [usize; 2]) -> Self {
        let len = cells.len();
        assert!(
            rows.checked_mul(columns) == Some(len),
            "{len} cells are not {rows} rows of {columns}"
        );
        Self::with_stride(cells, shape, columns)
    }

    /// As [`new`](Self::new), for rows that begin `stride` cells apart. The cells between the rows
    /// are no part of the view, and those after the last may be there or not.
    ///
    /// # Panics
    ///
    /// If the stride is less than the columns, or there are too few cells.
    ///
    /// ```
    /// let mut padded = [1, 2, 0, 3, 4];
    /// assert_eq!(tussah::algo::ViewMut::with_stride(&mut padded, [2, 2], 3).row(1), [3, 4]);
    /// ```
    #[track_caller]
    pub fn with_stride(
        cells: &'a mut [T],
        shape @ [rows, columns]: [usize; 2],
        stride: usize,
    ) -> Self {
        assert!(stride >= columns, "a stride of {stride} is less than the {columns} columns");
        let (len, end) = (cells.len(), || (rows - 1).checked_mul(stride)?.checked_add(columns));
        assert!(
            shape.contains(&0) || end().is_some_and(|end| end <= len),
            "{len} cells are too few for {rows} rows of {columns} with a stride of {stride}"
        );
        Self {
            first: NonNull::from(cells).cast(),
            shape,
            stride,
            origin: [0; 2],
            cells: PhantomData,
        }
    }

    /// The number of rows and of columns.
    ///
    /// ```
    /// assert_eq!(tussah::algo::ViewMut::new(&mut [0; 6], [2, 3]).shape(), [2, 3]);
    /// ```
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// Which rows and columns of the whole slice this has.
    ///
    /// ```
    /// let mut cells = [0; 12];
    /// let mut view = tussah::algo::ViewMut::new(&mut cells, [3, 4]);
    /// assert_eq!(view.part([1..3, 1..4]).part([1..2, 0..2]).ranges(), [2..3, 1..3]);
    /// ```
    pub fn ranges(&self) -> [Range<usize>; 2] {
        [0, 1].map(|axis| self.origin[axis]..self.origin[axis] + self.shape[axis])
    }

    /// One row.
    ///
    /// # Panics
    ///
    /// If the view has no such row.
    ///
    /// ```
    /// assert_eq!(tussah::algo::ViewMut::new(&mut [1, 2, 3, 4], [2, 2]).row(1), [3, 4]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn row(&self, row: usize) -> &[T] {
        // SAFETY: the invariant, and the view is borrowed.
        unsafe { slice::from_raw_parts(self.row_start(row), self.shape[1]) }
    }

    /// As [`row`](Self::row), to write to.
    ///
    /// ```
    /// let mut cells = [0; 4];
    /// tussah::algo::ViewMut::new(&mut cells, [2, 2]).row_mut(1).fill(7);
    /// assert_eq!(cells, [0, 0, 7, 7]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        // SAFETY: the invariant, and the view is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.row_start(row), self.shape[1]) }
    }

    /// All rows, from the top.
    ///
    /// ```
    /// let mut cells = [1, 2, 3, 4];
    /// tussah::algo::ViewMut::new(&mut cells, [2, 2]).rows_mut().for_each(|row| row.reverse());
    /// assert_eq!(cells, [2, 1, 4, 3]);
    /// ```
    ///
    /// They can go to another thread only if the cells can:
    ///
    /// ```compile_fail,E0277
    /// let mutex = std::sync::Mutex::new(0);
    /// let mut guards = [mutex.lock().ok()];
    /// let mut view = tussah::algo::ViewMut::new(&mut guards, [1, 1]);
    /// let rows = view.rows_mut();
    /// std::thread::scope(|threads| drop(threads.spawn(move || rows.count())));
    /// ```
    #[inline]
    pub fn rows_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut [T]> + ExactSizeIterator {
        // SAFETY: the rows do not overlap, each comes once, and the closure has the view to itself.
        (0..self.shape[0])
            .map(move |y| unsafe { slice::from_raw_parts_mut(self.row_start(y), self.shape[1]) })
    }

    /// All cells, row by row, each with its place **in the whole slice**.
    ///
    /// ```
    /// let mut cells = [0; 4];
    /// let mut view = tussah::algo::ViewMut::new(&mut cells, [2, 2]);
    /// view.part([1..2, 0..2]).cells_mut().for_each(|([y, x], cell)| *cell = 10 * y + x);
    /// assert_eq!(cells, [0, 0, 10, 11]);
    /// ```
    #[inline]
    pub fn cells_mut(&mut self) -> impl Iterator<Item = ([usize; 2], &mut T)> {
        let [top, left] = self.origin;
        self.rows_mut().enumerate().flat_map(move |(y, row)| {
            row.iter_mut().enumerate().map(move |(x, cell)| ([top + y, left + x], cell))
        })
    }

    /// The view of some of this one's rows and columns, such as all but a border.
    ///
    /// # Panics
    ///
    /// If a range is not within the view.
    ///
    /// ```
    /// let mut cells = [0; 9];
    /// tussah::algo::ViewMut::new(&mut cells, [3, 3]).part([1..2, 1..2])[[0, 0]] = 1;
    /// assert_eq!(cells, [0, 0, 0, 0, 1, 0, 0, 0, 0]);
    /// ```
    #[track_caller]
    pub fn part(&mut self, ranges: [Range<usize>; 2]) -> ViewMut<'_, T> {
        let fits = |axis: usize| {
            ranges[axis].start <= ranges[axis].end && ranges[axis].end <= self.shape[axis]
        };
        assert!(fits(0) && fits(1), "{ranges:?} is not within a view of {:?}", self.shape);
        // SAFETY: just checked, and this view is borrowed for as long as the result lives.
        unsafe { self.cut(ranges) }
    }

    /// Iterates in parallel over views of `shape` that cover this one, row by row. Those at the far
    /// edges may be smaller. They are the tiles that [`Grid::tiles`](super::Grid::tiles) has.
    ///
    /// # Panics
    ///
    /// If `shape` has a zero.
    ///
    /// ```
    /// use tussah::{algo::ViewMut, prelude::*};
    ///
    /// let mut cells = [0; 6];
    /// ViewMut::new(&mut cells, [2, 3]).par_tiles([2, 2]).enumerate().for_each(|(number, mut tile)| {
    ///     tile.rows_mut().for_each(|row| row.fill(number));
    /// });
    /// assert_eq!(cells, [0, 0, 1, 0, 0, 1]);
    /// ```
    #[track_caller]
    pub fn par_tiles(&mut self, shape: [usize; 2]) -> TilesMut<'_, T> {
        let all = self.shape.map(|len| 0..len);
        TilesMut { tiles: grid(all.clone()).tiles(shape), whole: self.part(all) }
    }

    #[inline]
    #[track_caller]
    fn row_start(&self, row: usize) -> *mut T {
        let [rows, columns] = self.shape;
        assert!(row < rows, "row {row} is not within a view of {rows} rows");
        // SAFETY: by the invariant, a row that has cells is within the slice.
        unsafe { self.first.as_ptr().add(if columns == 0 { 0 } else { row * self.stride }) }
    }

    /// # Safety
    ///
    /// The ranges must be within the view, and nothing else may use their cells while the result
    /// lives.
    unsafe fn cut(&self, [rows, columns]: [Range<usize>; 2]) -> Self {
        let shape = [rows.len(), columns.len()];
        let offset = if shape.contains(&0) { 0 } else { rows.start * self.stride + columns.start };
        let origin = [self.origin[0] + rows.start, self.origin[1] + columns.start];
        // SAFETY: the offset is zero, or that of one of this view's cells.
        Self { first: unsafe { self.first.add(offset) }, shape, origin, ..*self }
    }
}

impl<T> Index<[usize; 2]> for ViewMut<'_, T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, [row, column]: [usize; 2]) -> &T {
        &self.row(row)[column]
    }
}

impl<T> IndexMut<[usize; 2]> for ViewMut<'_, T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, [row, column]: [usize; 2]) -> &mut T {
        &mut self.row_mut(row)[column]
    }
}

impl<T: fmt::Debug> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries((0..self.shape[0]).map(|row| self.row(row))).finish()
    }
}

/// The iterator of [`ViewMut::par_tiles`].
///
/// ```
/// use tussah::{algo::{TilesMut, ViewMut}, prelude::*};
///
/// let mut cells = [0; 25];
/// let mut view = ViewMut::new(&mut cells, [5, 5]);
/// let tiles: TilesMut<'_, i32> = view.par_tiles([2, 4]);
/// assert_eq!(tiles.len(), 6);
/// ```
#[derive(Debug)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct TilesMut<'a, T> {
    whole: ViewMut<'a, T>,
    tiles: Tiles<2>,
}

/// A view that threads share, only to cut tiles out of it.
struct Cutter<'a, T>(ViewMut<'a, T>);

// SAFETY: that is as if each tile were sent to its thread.
unsafe impl<T: Send> Sync for Cutter<'_, T> {}

impl<'a, T> Cutter<'a, T> {
    /// # Safety
    ///
    /// As for `ViewMut::cut`.
    unsafe fn cut(&self, ranges: [Range<usize>; 2]) -> ViewMut<'a, T> {
        // SAFETY: passed on to the caller.
        unsafe { self.0.cut(ranges) }
    }
}

impl<'a, T: Send> ParallelIterator for TilesMut<'a, T> {
    type Item = ViewMut<'a, T>;

    driven_by_source!();
}

impl<T: Send> IndexedParallelIterator for TilesMut<'_, T> {
    fn len(&self) -> usize {
        self.tiles.len()
    }

    with_source!(|this, callback| {
        let cutter = &Cutter(this.whole);
        // SAFETY: the tiles are within the view and do not overlap, and a source makes each once.
        let tile = move |ranges| unsafe { cutter.cut(ranges) };
        Map::new(this.tiles, Pure(tile)).with_source(callback)
    });
}
