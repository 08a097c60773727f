//! The inside of a shape as cells, most of which lie wholly in it, so that few points need a test.

use std::collections::VecDeque;
use std::sync::Arc;

use super::cut::Shares;
use super::face::{direction, direction_parameters, log_product, log_volume};
use super::shape::{Shape, solids};
use super::solid::{Ellipsoid, Form};
use crate::symbolic::Interval;

/// Intervals in all the cells that are examined.
const MOST_INTERVALS: usize = 1 << 16;
/// Cells are halved until those on the surface hold this share of the volume.
const UNDECIDED: f64 = 0.1;

#[derive(Debug, PartialEq)]
pub struct Volume {
    pub shape: Shape,
    pub bounds: Vec<Interval>,
    cells: Vec<Cell>,
    /// In many dimensions a ball is a vanishing share of any cells, so points come from it instead.
    ball: Option<Arc<Ellipsoid>>,
    pub shares: Shares,
}

#[derive(Debug, PartialEq)]
struct Cell {
    bounds: Vec<Interval>,
    inside: bool,
    /// Its part of the unit interval, which each halving halves too.
    part: Interval,
}

impl Volume {
    /// The part of `shape` in `window`; none if that is certainly empty.
    pub fn new(shape: Shape, window: &[Interval]) -> Option<Self> {
        let axes = shape.bounds.iter().zip(window);
        let bounds: Vec<Interval> = axes.map(|(own, &window)| own.within(window)).collect();
        if bounds
            .iter()
            .zip(window)
            .any(|(side, window)| side.length() <= 1e-12 * window.length())
        {
            return None;
        }
        let cells = cells(&shape, &bounds);
        let whole = log_product(bounds.iter().map(|side| side.length()));
        let mut shares = Shares::new(
            cells
                .iter()
                .map(|cell| whole + libm::log(cell.part.length())),
        )?;
        let ball = enclosing_ball(&shape).filter(|ball| log_volume(ball) < shares.log_total);
        if let Some(ball) = &ball {
            shares = Shares::new([log_volume(ball)].into_iter())?;
        }
        Some(Self {
            shape,
            bounds,
            cells,
            ball,
            shares,
        })
    }

    pub fn parameters(&self) -> usize {
        match self.ball {
            Some(_) => 1 + direction_parameters(self.bounds.len()),
            None => self.bounds.len(),
        }
    }

    /// The point for some numbers between 0 and 1. Says whether it is in the shape.
    pub fn place(&self, u: &mut [f64], point: &mut [f64]) -> bool {
        if let Some(ball) = &self.ball {
            direction(&u[1..], point);
            let radius = ball.radii[0] * libm::pow(u[0], (point.len() as f64).recip());
            point
                .iter_mut()
                .zip(&ball.centre)
                .for_each(|(x, centre)| *x = centre + radius * *x);
            return self.shape.holds(point);
        }
        let cell = &self.cells[self.shares.pick(&mut u[0])];
        place_in(&cell.bounds, u, point);
        cell.inside || self.shape.holds(point)
    }

    /// The same without cells, which would break the rows of a grid.
    pub fn place_in_bounds(&self, u: &[f64], point: &mut [f64]) -> bool {
        place_in(&self.bounds, u, point);
        self.shape.holds(point)
    }
}

fn place_in(bounds: &[Interval], u: &[f64], point: &mut [f64]) {
    for ((x, side), &share) in point.iter_mut().zip(bounds).zip(u) {
        *x = side.at(share);
    }
}

/// In the order of a space-filling curve, so that evenly spread numbers give evenly spread points.
fn cells(shape: &Shape, bounds: &[Interval]) -> Vec<Cell> {
    let dimension = bounds.len();
    let mut pending = VecDeque::from([(shape.clone(), bounds.to_vec(), Interval::UNIT, 0)]);
    let (mut cells, mut examined) = (Vec::new(), 0);
    let (mut inside, mut undecided) = (0.0, 1.0);
    while let Some((shape, bounds, part, depth)) = pending.pop_front() {
        examined += dimension;
        let verdict = shape.covers(&bounds);
        let enough = examined + pending.len() * dimension > MOST_INTERVALS
            || undecided < UNDECIDED * inside
            || depth >= 48;
        if verdict.is_none() && !enough {
            let halves = |whole: Interval| {
                [
                    Interval::new(whole.lo, whole.at(0.5)),
                    Interval::new(whole.at(0.5), whole.hi),
                ]
            };
            let (axis, shape) = (depth % dimension, shape.near(&bounds));
            for (side, part) in halves(bounds[axis]).into_iter().zip(halves(part)) {
                let mut half = bounds.clone();
                half[axis] = side;
                pending.push_back((shape.clone(), half, part, depth + 1));
            }
            continue;
        }
        if let Some(is_inside) = verdict {
            undecided -= part.length();
            inside += if is_inside { part.length() } else { 0.0 };
        }
        if verdict != Some(false) {
            cells.push(Cell {
                bounds,
                inside: verdict.is_some(),
                part,
            });
        }
    }
    cells.sort_by(|a, b| a.part.lo.total_cmp(&b.part.lo));
    cells
}

/// The least ball that all of the shape lies in, above three dimensions.
fn enclosing_ball(shape: &Shape) -> Option<Arc<Ellipsoid>> {
    let solids = solids([shape]);
    let balls = solids.iter().filter_map(|solid| match &solid.form {
        Form::Ellipsoid(ball) if ball.radii.len() > 3 => {
            let outside = shape.decide(&|other| std::ptr::eq(other, &**solid).then_some(false));
            (outside == Some(false)).then_some(ball)
        }
        _ => None,
    });
    balls
        .min_by(|a, b| a.radii[0].total_cmp(&b.radii[0]))
        .cloned()
}
