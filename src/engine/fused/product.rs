//! A matrix times the channels of a tile, and the register tile that all products share.

use std::ops::Range;

use super::arena::Tile;
use super::simd::{Job, prefetch};
use super::vector::{MAX_SPAN, Real, Vector};

/// Rows of the register tile.
pub const PANEL: usize = 6;
/// The most columns of a matrix that go into the sums before they are stored.
const COLUMNS: usize = 256;
/// The most bytes of a matrix that are swept at once, to stay in the second-level cache.
pub const MATRIX_BYTES: usize = 256 << 10;

/// Repeats the body for each index below a constant. Sums stay in registers only if every index is a literal.
macro_rules! unroll {
    ($index:ident < $count:expr => $body:block) => {
        unroll!($index in [0 1 2 3 4 5] < $count => $body)
    };
    ($index:ident in [$($value:literal)*] < $count:expr => $body:block) => {$(
        if const { $value < $count } {
            let $index: usize = $value;
            $body
        }
    )*};
}
pub(super) use unroll;

/// Runs the body with a count of at most [`PANEL`] rows as a constant.
macro_rules! with_rows {
    ($name:ident = $rows:expr => $body:expr) => {
        with_rows!($name in [1 2 3 4 5] = $rows => $body)
    };
    ($name:ident in [$($value:literal)*] = $rows:expr => $body:expr) => {
        match $rows {
            $($value => {
                const $name: usize = $value;
                $body
            })*
            _ => {
                const $name: usize = PANEL;
                $body
            }
        }
    };
}
pub(super) use with_rows;

/// The register tile. Entries beyond the rows and vectors in use are never touched, and take no register.
pub type Sums<V> = [[V; MAX_SPAN]; PANEL];

/// `sums[r] += a[r·a_stride] · b` for `ROWS` rows of `V::SPAN / SPLIT` vectors.
///
/// # Safety
/// The processor has `V`, and those entries of `a` and `b` are readable.
#[inline(always)]
pub unsafe fn rank_one<V: Vector, const ROWS: usize, const SPLIT: usize>(
    sums: &mut Sums<V>,
    a: *const V::Real,
    a_stride: usize,
    b: *const V::Real,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let mut row = [V::load(b); MAX_SPAN];
        unroll!(v in [1 2 3] < V::SPAN / SPLIT => { row[v] = V::load(b.wrapping_add(v * V::WIDTH)); });
        unroll!(r < ROWS => {
            let factor = V::splat(*a.wrapping_add(r * a_stride));
            unroll!(v in [0 1 2 3] < V::SPAN / SPLIT => { sums[r][v] = factor.mul_add(row[v], sums[r][v]); });
        });
    }
}

/// The length of a packed matrix, which is `[panel][column][row of the panel]`.
pub fn packed_length(rows: usize, columns: usize) -> usize {
    rows.next_multiple_of(PANEL) * columns
}

/// Packs the panels from `first_panel` on, as many as fill `packed`, of a row-major matrix or of its transpose.
pub fn pack<T: Real>(
    matrix: &[T],
    columns: usize,
    transposed: bool,
    first_panel: usize,
    packed: &mut [T],
) {
    let (packed, _) = packed.as_chunks_mut::<PANEL>();
    let rows = matrix.len() / columns;
    if transposed {
        let panels = packed.len() / rows;
        // A strip of rows at a time, so that both sides use whole cache lines.
        for (strip, entries) in matrix.chunks(8 * columns).enumerate() {
            for panel in 0..panels {
                let first = (first_panel + panel) * PANEL;
                let targets = &mut packed[panel * rows + 8 * strip..];
                for (target, row) in targets.iter_mut().zip(entries.chunks_exact(columns)) {
                    match row[first..].first_chunk() {
                        Some(whole) => *target = *whole,
                        None => target[..columns - first].copy_from_slice(&row[first..]),
                    }
                }
            }
        }
    } else {
        for (panel, targets) in (first_panel..).zip(packed.chunks_exact_mut(columns)) {
            let sources: [&[T]; PANEL] = std::array::from_fn(|r| {
                &matrix[(panel * PANEL + r).min(rows - 1) * columns..][..columns]
            });
            for (column, target) in targets.iter_mut().enumerate() {
                unroll!(r < PANEL => { target[r] = sources[r][column]; });
            }
        }
    }
}

/// One channel of a [`Product`], as rows of the arena.
pub struct Channel {
    pub from: usize,
    /// The matrix columns that meet the rows from `from` on.
    pub columns: Range<usize>,
    pub to: usize,
}

/// `to = matrix[:, columns] · from` for each channel; the first also takes the bias.
///
/// To run it, the tile must hold every channel's rows with `V::LANES` lanes, `columns` must lie in the matrix, and
/// `packed` and `bias` must be as long as the shape says.
pub struct Product<'a, T> {
    pub tile: Tile<T>,
    pub packed: &'a [T],
    pub rows: usize,
    pub columns: usize,
    pub bias: Option<&'a [T]>,
    pub channels: &'a [Channel],
}

/// What the sums start from.
#[derive(Clone, Copy)]
enum Start<T> {
    Zero,
    Bias(*const T),
    Target,
}

impl<T: Real> Job<T> for Product<'_, T> {
    #[inline(always)]
    unsafe fn run<V: Vector<Real = T>>(self) {
        let longest = self
            .channels
            .iter()
            .map(|channel| channel.columns.len())
            .max()
            .unwrap_or(0)
            .max(1);
        let depth = longest.div_ceil(longest.div_ceil(COLUMNS));
        let height = (MATRIX_BYTES / (depth * size_of::<T>())).next_multiple_of(PANEL);
        for top in (0..self.rows).step_by(height) {
            let bottom = (top + height).min(self.rows);
            for done in (0..longest).step_by(depth) {
                for (index, channel) in self.channels.iter().enumerate() {
                    let count = channel.columns.len().saturating_sub(done).min(depth);
                    if count == 0 && done > 0 {
                        continue;
                    }
                    for block in 0..self.tile.blocks {
                        let from = self.tile.row(block, channel.from + done);
                        let mut row = top;
                        while row < bottom {
                            let start = match self.bias {
                                _ if done > 0 => Start::Target,
                                Some(bias) if index == 0 => {
                                    Start::Bias(bias.as_ptr().wrapping_add(row))
                                }
                                _ => Start::Zero,
                            };
                            let offset =
                                row * self.columns + (channel.columns.start + done) * PANEL;
                            let panel = self.packed.as_ptr().wrapping_add(offset);
                            let to = self.tile.row(block, channel.to + row);
                            // SAFETY: `ROWS` and `count` stay within the shape, which the job's terms cover.
                            with_rows!(ROWS = bottom - row => unsafe {
                                multiply::<V, ROWS>(panel, self.columns * PANEL, from, count, start, to)
                            });
                            row += PANEL;
                        }
                    }
                }
            }
        }
    }
}

/// # Safety
/// The processor has `V`; `panel` has `count` columns, `from` has `count` rows, and `to` and a bias have `ROWS`.
#[inline(always)]
unsafe fn multiply<V: Vector, const ROWS: usize>(
    mut panel: *const V::Real,
    panel_stride: usize,
    mut from: *const V::Real,
    count: usize,
    start: Start<V::Real>,
    to: *mut V::Real,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let mut sums = [[V::splat(V::Real::default()); MAX_SPAN]; PANEL];
        match start {
            Start::Zero => {}
            Start::Bias(bias) => {
                unroll!(r < ROWS => { sums[r] = [V::splat(*bias.wrapping_add(r)); MAX_SPAN]; });
            }
            Start::Target => {
                unroll!(r < ROWS => {
                    unroll!(v in [0 1 2 3] < V::SPAN => {
                        sums[r][v] = V::load(to.wrapping_add(r * V::LANES + v * V::WIDTH));
                    });
                });
            }
        }
        let end = from.wrapping_add(count * V::LANES);
        while from != end {
            // A narrower register tile has no instruction to spare, and gives the hardware time to fetch.
            if V::SPAN == MAX_SPAN {
                prefetch(panel.wrapping_add(panel_stride));
            }
            rank_one::<V, ROWS, 1>(&mut sums, panel, 1, from);
            panel = panel.wrapping_add(PANEL);
            from = from.wrapping_add(V::LANES);
        }
        unroll!(r < ROWS => {
            unroll!(v in [0 1 2 3] < V::SPAN => { sums[r][v].store(to.wrapping_add(r * V::LANES + v * V::WIDTH)); });
        });
    }
}
