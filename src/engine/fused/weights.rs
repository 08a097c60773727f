//! The weights as the products read them.

use std::ops::Range;

use rayon::prelude::*;

use super::product::{PANEL, pack, packed_length};
use super::vector::Real;
use crate::compile::Matrix;

/// The fewest numbers whose copying is worth handing to another thread.
pub const GRAIN: usize = 1 << 15;

/// A matrix or its transpose, within the buffer of packed matrices.
pub struct Packing {
    pub matrix: Matrix,
    pub transposed: bool,
    pub start: usize,
}

impl Packing {
    /// Rows and columns, after any transposing.
    pub fn shape(&self) -> (usize, usize) {
        let Matrix { rows, columns, .. } = self.matrix;
        if self.transposed {
            (columns, rows)
        } else {
            (rows, columns)
        }
    }

    pub fn range(&self) -> Range<usize> {
        let (rows, columns) = self.shape();
        self.start..self.start + packed_length(rows, columns)
    }
}

/// Packs matrices that lie one after another from the start of `packed`.
pub fn pack_all<T: Real>(packings: &[Packing], weights: &[T], fixed: &[T], mut packed: &mut [T]) {
    let mut pieces = Vec::new();
    let mut total = 0;
    for packing in packings
        .iter()
        .filter(|packing| !packing.range().is_empty())
    {
        let (target, rest) = packed.split_at_mut(packing.range().len());
        packed = rest;
        total += target.len();
        let panel = PANEL * packing.shape().1;
        let panels = GRAIN.div_ceil(panel).next_multiple_of(8);
        let chunks = target.chunks_mut(panels * panel).enumerate();
        pieces.extend(chunks.map(|(index, piece)| (packing, index * panels, piece)));
    }
    let pack_piece = |(packing, first_panel, piece): (&Packing, usize, &mut [T])| {
        let Matrix {
            offset,
            rows,
            columns,
            ..
        } = packing.matrix;
        let source = if packing.matrix.fixed { fixed } else { weights };
        pack(
            &source[offset..][..rows * columns],
            columns,
            packing.transposed,
            first_panel,
            piece,
        );
    };
    if total > 2 * GRAIN {
        pieces.into_par_iter().for_each(pack_piece);
    } else {
        pieces.into_iter().for_each(pack_piece);
    }
}
