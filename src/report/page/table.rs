//! Which points of a tabulated truth a figure shows.

use rustc_hash::FxHashSet;

use super::lattice::Lattice;
use crate::geometry::Points;
use crate::random::Random;

/// The most scattered points for each place of the sliders.
const DOTS: usize = 5000;
/// A coarser grid is drawn as dots.
const MIN_GRID: usize = 8;

pub struct Selection<'a> {
    pub rows: Vec<usize>,
    /// The figure's lattice, but with the table's own values where its points lie in planes.
    pub lattice: Lattice<'a>,
    /// Each row's index in that lattice, if the points form a grid.
    pub nodes: Option<Vec<usize>>,
    /// Whether the points lie off the planes that they are drawn in.
    pub projected: bool,
}

impl<'a> Selection<'a> {
    /// Also moves the knots of `figure` onto planes of the table that are near them.
    pub fn new(figure: &mut Lattice<'a>, points: &Points) -> Self {
        let mut rows: Vec<usize> = (0..points.count).collect();
        let (mut lattice, mut projected) = (figure.clone(), false);
        let free = figure.axes[..figure.free].to_vec();
        for c in [&figure.axes[figure.free..], &figure.held].concat() {
            let planes = distinct(&points.coordinates[c], &rows);
            if planes.len() == 1 || 2 * planes.len() <= rows.len() {
                lattice.knots[c] = snap(figure, c, &planes, &points.coordinates[c], &mut rows);
                figure.start[c] = nearest(&lattice.knots[c], figure.start[c]);
            } else {
                projected = true;
            }
        }

        let lines: Vec<_> = free
            .iter()
            .map(|&c| distinct(&points.coordinates[c], &rows))
            .collect();
        let planes: usize = lattice.axes[free.len()..]
            .iter()
            .map(|&c| lattice.knots[c].len())
            .product();
        let cells = lines
            .iter()
            .map(Vec::len)
            .fold(planes, usize::saturating_mul);
        let is_grid = !projected
            && lines.iter().all(|line| line.len() >= MIN_GRID)
            && cells <= 3 * rows.len()
            // A few points on a line are measurements, and nothing is known between them.
            && (free.len() == 2 || lines[0].len() >= MIN_GRID * MIN_GRID);
        let nodes = if is_grid {
            for (&c, line) in free.iter().zip(&lines) {
                lattice.knots[c] = snap(figure, c, line, &points.coordinates[c], &mut rows);
            }
            let node = |&row: &usize| {
                lattice.axes.iter().rev().fold(0, |node, &c| {
                    let (knots, value) = (&lattice.knots[c], points.coordinates[c][row]);
                    node * knots.len() + knots.partition_point(|&knot| knot < value)
                })
            };
            Some(rows.iter().map(node).collect())
        } else {
            Random::new(0).shuffle(&mut rows);
            // A dot takes the room of a value for each axis, beside its own.
            let room = figure.count() / (1 + figure.axes.len());
            rows.truncate((DOTS * planes).min(room).max(MIN_GRID));
            None
        };
        Self {
            rows,
            lattice,
            nodes,
            projected,
        }
    }
}

/// Gives the planes that are nearest to some knot of coordinate `c`, and keeps only their rows.
/// A knot moves onto the nearest plane that has no nearer knot.
fn snap(
    figure: &mut Lattice,
    c: usize,
    planes: &[f64],
    column: &[f64],
    rows: &mut Vec<usize>,
) -> Vec<f64> {
    let knots = figure.knots[c].clone();
    let mut kept: Vec<f64> = knots.iter().map(|&knot| nearest(planes, knot)).collect();
    for (knot, &plane) in figure.knots[c].iter_mut().zip(&kept) {
        if nearest(&knots, plane) == *knot {
            *knot = plane;
        }
    }
    kept.dedup();
    rows.retain(|&row| nearest(&kept, column[row]) == column[row]);
    kept
}

/// Ascending.
fn distinct(column: &[f64], rows: &[usize]) -> Vec<f64> {
    // Adding zero makes -0 and 0 the same.
    let bits: FxHashSet<u64> = rows
        .iter()
        .map(|&row| (column[row] + 0.0).to_bits())
        .collect();
    let mut values: Vec<f64> = bits.into_iter().map(f64::from_bits).collect();
    values.sort_by(f64::total_cmp);
    values
}

fn nearest(ascending: &[f64], value: f64) -> f64 {
    let above = ascending.partition_point(|&other| other < value);
    let [a, b] = [above.saturating_sub(1), above.min(ascending.len() - 1)].map(|at| ascending[at]);
    if value - a < b - value { a } else { b }
}
