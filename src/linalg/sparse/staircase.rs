//! Householder QR of a dense matrix whose rows begin ever further to the right.

use faer::linalg::matmul::matmul;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::linalg::lanes::{add_scaled, inner, vectorised};

/// Columns that are reflected one by one, and those that are applied to the rest as one block.
const NARROW: usize = 8;
const PANEL: usize = 32;
const WIDE_PANEL: usize = 96;
/// From this many columns on, panels are wide and threads share the update, this many columns each.
const WIDE: usize = 768;
const CHUNK: usize = 192;

/// `Q`, as panels of reflections `I − vvᵀ` that each act from some row on.
pub struct Reflections(Vec<(usize, Mat<f64>)>);

impl Reflections {
    /// Overwrites `matrix` with `R`. `begins` has each row's first column that is not zero, ascending.
    pub fn factor(
        mut matrix: MatMut<f64>,
        begins: &[usize],
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Option<Self> {
        let (rows, columns) = matrix.shape();
        let width = if columns < WIDE { PANEL } else { WIDE_PANEL };
        let mut panels = Vec::new();
        for first in (0..rows.min(columns)).step_by(width) {
            if columns >= WIDE && stop() {
                return None;
            }
            let count = width.min(rows.min(columns) - first);
            let end = (begins.partition_point(|&begin| begin < first + count)).max(first + count);
            let active = matrix.rb_mut().get_mut(first..end, first..);
            let (panel, rest) = active.split_at_col_mut(count);
            let mut vectors = Mat::zeros(end - first, count);
            reflect(panel, vectors.as_mut());
            if rest.ncols() > 0 {
                let mixing = mixing(vectors.as_ref());
                let update = |part| apply(vectors.as_ref(), mixing.as_ref(), part);
                match rest.ncols() > 2 * CHUNK {
                    true => rest.par_col_chunks_mut(CHUNK).for_each(update),
                    false => update(rest),
                }
            }
            panels.push((first, vectors));
        }
        Some(Self(panels))
    }

    /// `Qᵀ · vector`, or `Q · vector`.
    pub fn apply(&self, vector: &mut [f64], transposed: bool) {
        let all = self.0.iter().flat_map(|(first, panel)| {
            (0..panel.ncols()).map(move |k| (first + k, &panel.col_as_slice(k)[k..]))
        });
        let all: Vec<_> = if transposed {
            all.collect()
        } else {
            all.rev().collect()
        };
        vectorised(
            #[inline(always)]
            || {
                for (row, v) in all {
                    let part = &mut vector[row..row + v.len()];
                    add_scaled(part, -inner(v, part), v);
                }
            },
        );
    }
}

fn column<'a>(matrix: MatMut<'a, f64>, index: usize) -> &'a mut [f64] {
    let column = matrix.col_mut(index).try_as_col_major_mut();
    column.expect("fronts are stored by column").as_slice_mut()
}

/// Overwrites a panel with its `R`, and `vectors`, which are zero, with its reflections.
fn reflect(mut panel: MatMut<f64>, mut vectors: MatMut<f64>) {
    let count = panel.ncols();
    if count > NARROW {
        let half = (count / 2).next_multiple_of(NARROW);
        let ((left, mut right), (mut first, second)) =
            (panel.split_at_col_mut(half), vectors.split_at_col_mut(half));
        reflect(left, first.rb_mut());
        apply(first.rb(), mixing(first.rb()).as_ref(), right.rb_mut());
        return reflect(right.get_mut(half.., ..), second.get_mut(half.., ..));
    }
    vectorised(
        #[inline(always)]
        || {
            for k in 0..count {
                let (x, v) = (
                    &mut column(panel.rb_mut(), k)[k..],
                    &mut column(vectors.rb_mut(), k)[k..],
                );
                let length = inner(x, x).sqrt();
                if length < f64::MIN_POSITIVE.sqrt() {
                    continue;
                }
                let pivot = -length.copysign(x[0]);
                let scale = (length * (length + x[0].abs())).sqrt().recip();
                x[0] -= pivot;
                add_scaled(v, scale, x);
                x.fill(0.0);
                x[0] = pivot;
                for later in k + 1..count {
                    let y = &mut column(panel.rb_mut(), later)[k..];
                    add_scaled(y, -inner(v, y), v);
                }
            }
        },
    );
}

/// The `T` for which the product of the reflections, first to last, is `I − V T Vᵀ` transposed:
/// the inverse of the unit lower triangle of `VᵀV` (Joffrain and others, 2006).
fn mixing(vectors: MatRef<f64>) -> Mat<f64> {
    let count = vectors.ncols();
    let (mut gram, mut inverse) = (Mat::zeros(count, count), Mat::identity(count, count));
    matmul(
        &mut gram,
        Accum::Replace,
        vectors.transpose(),
        vectors,
        1.0,
        Par::Seq,
    );
    vectorised(
        #[inline(always)]
        || {
            for j in 0..count {
                let x: &mut [f64] = inverse.col_as_slice_mut(j);
                for k in j..count {
                    let factor = -x[k];
                    add_scaled(&mut x[k + 1..], factor, &gram.col_as_slice(k)[k + 1..]);
                }
            }
        },
    );
    inverse
}

fn apply(vectors: MatRef<f64>, mixing: MatRef<f64>, target: MatMut<f64>) {
    let shape = || Mat::zeros(vectors.ncols(), target.ncols());
    let (mut products, mut mixed) = (shape(), shape());
    matmul(
        &mut products,
        Accum::Replace,
        vectors.transpose(),
        target.rb(),
        1.0,
        Par::Seq,
    );
    matmul(&mut mixed, Accum::Replace, mixing, &products, 1.0, Par::Seq);
    matmul(target, Accum::Add, vectors, &mixed, -1.0, Par::Seq);
}

/// The operations that [`Reflections::factor`] takes, and the numbers that it keeps.
pub fn cost(begins: &[usize], columns: usize) -> (f64, f64) {
    let (mut flops, mut numbers, mut started) = (0.0, 0.0, 0);
    for k in 0..columns.min(begins.len()) {
        while begins.get(started).is_some_and(|&begin| begin <= k) {
            started += 1;
        }
        let length = (started.saturating_sub(k) + PANEL / 2) as f64;
        flops += 4.0 * length * (columns - k) as f64;
        numbers += length;
    }
    (flops, numbers)
}
