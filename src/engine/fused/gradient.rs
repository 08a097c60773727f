//! Sums over a tile's points: the gradients of matrices, biases and scalars.

use super::arena::Tile;
use super::product::{MATRIX_BYTES, PANEL, rank_one, unroll, with_rows};
use super::simd::{Job, prefetch};
use super::vector::{MAX_SPAN, MAX_WIDTH, Real, Vector};

/// The most points, counted over channels, that go into one sweep of the gradient.
const DEPTH: usize = 384;

/// One channel on the two sides of a matrix, as rows of the arena.
#[derive(Clone, Copy)]
pub struct Pair {
    pub outer: usize,
    pub inner: usize,
}

/// `gradient += Σ outer · innerᵀ` over the pairs.
///
/// To run it, the tile must hold `rows` rows of each `outer` and `columns` of each `inner`, with `V::LANES` lanes.
/// `gradient` must reach a block's lanes past its last entry: whole vectors are written, with zero added beyond
/// the last column. `scratch` must be [`scratch_length`] long.
pub struct OuterProduct<'a, T> {
    pub tile: Tile<T>,
    pub pairs: &'a [Pair],
    pub rows: usize,
    pub columns: usize,
    pub gradient: &'a mut [T],
    /// Numbers from one row of the gradient to the next.
    pub stride: usize,
    pub scratch: &'a mut [T],
}

pub fn scratch_length(columns: usize, tile_points: usize, lanes: usize) -> usize {
    columns.next_multiple_of(lanes) * DEPTH.max(tile_points)
}

impl<T: Real> Job<T> for OuterProduct<'_, T> {
    #[inline(always)]
    unsafe fn run<V: Vector<Real = T>>(mut self) {
        // SAFETY: both ask for what the job does.
        unsafe {
            if self.rows <= 2 || 2 * self.columns <= V::WIDTH {
                self.by_dots::<V>();
            } else {
                let most = (DEPTH / (self.tile.blocks * V::LANES)).max(1);
                for pairs in self.pairs.chunks(most) {
                    self.by_transposing::<V>(pairs);
                }
            }
        }
    }
}

impl<T: Real> OuterProduct<'_, T> {
    /// For a matrix too thin to fill a register tile or to repay a transposition.
    #[inline(always)]
    unsafe fn by_dots<V: Vector<Real = T>>(&mut self) {
        for row in 0..self.rows {
            for column in 0..self.columns {
                // SAFETY: reads one row of each side, which the job's terms cover.
                let sum = unsafe {
                    let mut sums = [V::splat(T::default()); 2];
                    for pair in self.pairs {
                        for block in 0..self.tile.blocks {
                            let outer = self.tile.row(block, pair.outer + row);
                            let inner = self.tile.row(block, pair.inner + column);
                            unroll!(v in [0 1 2 3] < V::SPAN => {
                                let (a, b) = (outer.wrapping_add(v * V::WIDTH), inner.wrapping_add(v * V::WIDTH));
                                sums[v & 1] = V::load(a).mul_add(V::load(b), sums[v & 1]);
                            });
                        }
                    }
                    sums[0] + sums[1]
                };
                self.gradient[row * self.stride + column] += sum.sum();
            }
        }
    }

    /// Turns `inner` into panels of `[point][column]`, so that vectors run along the gradient's rows and no sum
    /// across lanes is needed.
    #[inline(always)]
    unsafe fn by_transposing<V: Vector<Real = T>>(&mut self, pairs: &[Pair]) {
        let tile = self.tile;
        let depth = pairs.len() * tile.blocks * V::LANES;
        let height = (MATRIX_BYTES / (depth * size_of::<T>())).next_multiple_of(PANEL);
        for top in (0..self.rows).step_by(height) {
            let bottom = (top + height).min(self.rows);
            for left in (0..self.columns).step_by(V::LANES) {
                let panel = self.scratch[left * depth..][..V::LANES * depth].as_mut_ptr();
                let columns = (self.columns - left).min(V::LANES);
                let half = 2 * columns <= V::LANES;
                if top == 0 {
                    let padded = if half { V::LANES / 2 } else { V::LANES };
                    let mut to = panel;
                    for pair in pairs {
                        for block in 0..tile.blocks {
                            // SAFETY: `inner` has these rows, and the panel has a square for each pair and block.
                            unsafe {
                                transpose::<V>(
                                    tile.row(block, pair.inner + left),
                                    columns,
                                    padded,
                                    to,
                                )
                            };
                            to = to.wrapping_add(V::LANES * V::LANES);
                        }
                    }
                }
                let mut row = top;
                while row < bottom {
                    let to = self
                        .gradient
                        .as_mut_ptr()
                        .wrapping_add(row * self.stride + left);
                    // SAFETY: `ROWS` stays within `outer`, and the gradient has a block's lanes to spare.
                    with_rows!(ROWS = bottom - row => unsafe {
                        if half {
                            accumulate::<V, ROWS, 2>(tile, pairs, row, panel, to, self.stride);
                        } else {
                            accumulate::<V, ROWS, 1>(tile, pairs, row, panel, to, self.stride);
                        }
                    });
                    row += PANEL;
                }
            }
        }
    }
}

/// Transposes `rows` rows of a block, and zeros up to `padded` rows, into a square of `V::LANES`.
///
/// # Safety
/// The processor has `V`, `from` has `rows` rows and `to` has the square.
#[inline(always)]
unsafe fn transpose<V: Vector>(from: *const V::Real, rows: usize, padded: usize, to: *mut V::Real) {
    macro_rules! each_lane {
        ($index:ident => $body:block) => {
            unroll!($index in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] < V::WIDTH => $body)
        };
    }
    for top in (0..padded).step_by(V::WIDTH) {
        for vector in 0..V::SPAN {
            let from = from.wrapping_add(top * V::LANES + vector * V::WIDTH);
            let to = to.wrapping_add(vector * V::WIDTH * V::LANES + top);
            // SAFETY: the caller's promise.
            unsafe {
                let mut square = [V::splat(V::Real::default()); MAX_WIDTH];
                each_lane!(i => {
                    if top + i < rows {
                        square[i] = V::load(from.wrapping_add(i * V::LANES));
                    }
                });
                // Each perfect shuffle rotates the bits of (row, lane) by one.
                unroll!(_round in [0 1 2 3] < V::WIDTH.ilog2() => {
                    let before = square;
                    unroll!(i in [0 1 2 3 4 5 6 7] < V::WIDTH / 2 => {
                        (square[2 * i], square[2 * i + 1]) = before[i].zip(before[i + V::WIDTH / 2]);
                    });
                });
                each_lane!(i => { square[i].store(to.wrapping_add(i * V::LANES)); });
            }
        }
    }
}

/// # Safety
/// The processor has `V`; each `outer` has `ROWS` rows from `row` on, `panel` has a square for each pair and block,
/// and `to` has `ROWS` rows of `V::LANES / SPLIT`.
#[inline(always)]
unsafe fn accumulate<V: Vector, const ROWS: usize, const SPLIT: usize>(
    tile: Tile<V::Real>,
    pairs: &[Pair],
    row: usize,
    mut panel: *const V::Real,
    to: *mut V::Real,
    stride: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        unroll!(r < ROWS => {
            unroll!(v in [0 1 2 3] < V::SPAN / SPLIT => { prefetch(to.wrapping_add(r * stride + v * V::WIDTH)); });
        });
        let mut sums = [[V::splat(V::Real::default()); MAX_SPAN]; PANEL];
        for pair in pairs {
            for block in 0..tile.blocks {
                let mut outer = tile.row(block, pair.outer + row);
                let end = outer.wrapping_add(V::LANES);
                while outer != end {
                    rank_one::<V, ROWS, SPLIT>(&mut sums, outer, V::LANES, panel);
                    outer = outer.wrapping_add(1);
                    panel = panel.wrapping_add(V::LANES);
                }
            }
        }
        // One vector at a time, since a row's padding overlaps the next row.
        unroll!(r < ROWS => {
            unroll!(v in [0 1 2 3] < V::SPAN / SPLIT => {
                let to = to.wrapping_add(r * stride + v * V::WIDTH);
                (V::load(to) + sums[r][v]).store(to);
            });
        });
    }
}

/// `gradient[r·stride] +=` the sum of row `first + r` over the points, for each of `rows` rows.
///
/// To run it, the tile must hold those rows, with `V::LANES` lanes.
pub struct RowSums<'a, T> {
    pub tile: Tile<T>,
    pub first: usize,
    pub rows: usize,
    pub gradient: &'a mut [T],
    pub stride: usize,
}

impl<T: Real> Job<T> for RowSums<'_, T> {
    #[inline(always)]
    unsafe fn run<V: Vector<Real = T>>(self) {
        for row in 0..self.rows {
            // SAFETY: reads one row, which the job's terms cover.
            let sum = unsafe {
                let mut sum = V::splat(T::default());
                for block in 0..self.tile.blocks {
                    let from = self.tile.row(block, self.first + row);
                    unroll!(v in [0 1 2 3] < V::SPAN => { sum = sum + V::load(from.wrapping_add(v * V::WIDTH)); });
                }
                sum
            };
            self.gradient[row * self.stride] += sum.sum();
        }
    }
}
