//! Values of expressions at points, with NaN where a field does not live.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Band, Evaluation, Model, Window};
use crate::diagnostic::Result;
use crate::geometry::{Coordinate, Kind, Points, Region};
use crate::problem::Problem;
use crate::symbolic::Expr;

/// The points of one call of the engine, whose inputs may be hundreds of features for each.
const PIECE: usize = 4096;
/// Pieces under way at once. The engine spreads each over all threads, but not its inputs.
const LANES: usize = 4;

/// Expressions of a model, ready for one batch of points after another.
pub struct Values<'a> {
    model: &'a mut Model,
    groups: Arc<[Group]>,
    /// Whether the points have no place in space, which no expression then reads.
    pub is_placeless: bool,
    /// The lanes beside the model's own.
    spare: Vec<Evaluation>,
    /// For each expression, whether some point on the axis has had no value.
    pub singular: Vec<bool>,
    /// Where the columns are followed by their standard errors.
    band: Option<Arc<Band>>,
}

/// Expressions that are evaluated together.
pub(super) struct Group {
    home: Region,
    /// A point of its home, if it is the same all over space.
    anchor: Option<Points>,
    /// Its integrals are shared by the points of one call, so a batch is not cut into pieces.
    nonlocal: bool,
    expressions: Vec<Expr>,
    /// Where each stands among all the expressions.
    places: Vec<usize>,
}

impl Model {
    /// One column for each expression. It has NaN outside the domain, outside the shape of a field
    /// that it reads, and where it divides by zero on the axis of curvilinear coordinates.
    pub fn values(&mut self, expressions: &[Expr], points: &Points) -> Result<Vec<Vec<f64>>> {
        self.prepare(expressions, None).at(points)
    }

    /// Does the part of [`values`](Self::values) that does not depend on the points.
    pub fn prepare(&mut self, expressions: &[Expr], band: Option<Arc<Band>>) -> Values<'_> {
        let groups = match (&band, self.prepared.get(expressions)) {
            (Some(_), _) => self.groups(expressions, expressions.to_vec()),
            (None, Some(known)) => known.clone(),
            (None, None) => {
                let settled = self.settle_numbers(expressions);
                let groups = self.groups(expressions, settled);
                self.prepared
                    .entry(expressions.to_vec())
                    .or_insert(groups)
                    .clone()
            }
        };
        let spare = 1..LANES.min(rayon::current_num_threads());
        Values {
            spare: (spare.map(|_| Evaluation::new(&self.evaluation.engine))).collect(),
            model: self,
            groups,
            is_placeless: false,
            singular: vec![false; expressions.len()],
            band,
        }
    }

    fn groups(&mut self, expressions: &[Expr], settled: Vec<Expr>) -> Arc<[Group]> {
        let mut groups: Vec<Group> = Vec::new();
        for (place, (&written, e)) in expressions.iter().zip(settled).enumerate() {
            let home = self.problem.home(&[written]);
            let nonlocal = !self.problem.graph.joined_leaves(&[e]).is_empty();
            let alike = |group: &&mut Group| group.nonlocal == nonlocal && group.home == home;
            if let Some(group) = groups.iter_mut().find(alike) {
                group.expressions.push(e);
                group.places.push(place);
            } else {
                groups.push(Group {
                    anchor: None,
                    home,
                    nonlocal,
                    expressions: vec![e],
                    places: vec![place],
                });
            }
        }
        for group in &mut groups {
            let axes = Vec::from_iter(
                group
                    .expressions
                    .iter()
                    .flat_map(|&e| self.problem.axes_of(e)),
            );
            if axes
                .iter()
                .all(|&axis| self.problem.coordinates[axis].kind != Kind::Space)
            {
                group.anchor = group.home.fixed_sample(1).ok();
            }
        }
        groups.into()
    }

    /// Puts in the value of each integral, or value elsewhere, that is the same at all points.
    pub fn settle_numbers(&mut self, expressions: &[Expr]) -> Vec<Expr> {
        let axes = self.problem.coordinates.iter();
        let anywhere = Points::new(axes.map(|axis| vec![axis.hi]).collect());
        let mut numbers = FxHashMap::default();
        for leaf in self.problem.graph.joined_leaves(expressions) {
            // One that fails stays: an `if` may keep every point from reading it.
            if self.problem.graph.free_leaves(&[leaf]).is_empty()
                && let Ok(values) = self.evaluate(&[leaf], &anywhere)
                && values[0][0].is_finite()
            {
                numbers.insert(leaf, values[0][0]);
            }
        }
        (self.problem.graph).substitute(expressions, |graph, e| {
            numbers.get(&e).map(|&number| graph.number(number))
        })
    }
}

impl Values<'_> {
    pub fn problem(&self) -> &Problem {
        &self.model.problem
    }

    /// The points that lie in a region of the problem.
    pub fn rows_inside(&mut self, region: &Region, points: &Points) -> Result<Vec<usize>> {
        if self.is_placeless {
            return Ok((0..points.count).collect());
        }
        let fixed = self
            .model
            .problem
            .has_chart()
            .then(|| self.model.fixed_points(points))
            .transpose()?;
        Ok(rows_inside(
            region,
            &self.model.problem.coordinates,
            fixed.as_ref().unwrap_or(points),
        ))
    }

    /// As [`Model::values`].
    pub fn at(&mut self, points: &Points) -> Result<Vec<Vec<f64>>> {
        let mut columns = self.of(None, points)?;
        if let Some(band) = self.band.clone() {
            let errors = band.errors(&columns.concat(), |model| {
                Ok(self.of(Some(model), points)?.concat())
            })?;
            columns.extend(errors.chunks(points.count.max(1)).map(<[f64]>::to_vec));
        }
        Ok(columns)
    }

    /// Of the model, or of another for the same problem.
    fn of(&mut self, other: Option<&[Window]>, points: &Points) -> Result<Vec<Vec<f64>>> {
        let Model {
            problem,
            windows,
            evaluation,
            ..
        } = &mut *self.model;
        let windows = other.unwrap_or(windows);
        let fixed = problem
            .has_chart()
            .then(|| {
                problem.fixed_points(points, &mut |expressions, points| {
                    evaluation.evaluate(problem, windows, expressions, points)
                })
            })
            .transpose()?;
        let points = fixed.as_ref().unwrap_or(points);
        let mut columns = vec![vec![f64::NAN; points.count]; self.singular.len()];
        for group in self.groups.iter() {
            let expressions = &group.expressions;
            let anchored = group
                .anchor
                .as_ref()
                .filter(|_| self.is_placeless)
                .map(|anchor| {
                    let mut moved = points.clone();
                    for axis in (0..problem.coordinates.len())
                        .filter(|&axis| problem.coordinates[axis].kind == Kind::Space)
                    {
                        moved.coordinates[axis].fill(anchor.coordinates[axis][0]);
                    }
                    moved
                });
            let points = anchored.as_ref().unwrap_or(points);
            let rows = rows_inside(&group.home, &problem.coordinates, points);
            let size = if group.nonlocal { usize::MAX } else { PIECE };
            let pieces: Vec<_> = (rows.par_chunks(size).map(|rows| points.select(rows))).collect();
            for piece in &pieces {
                problem.check_tables_at(expressions, piece)?;
            }
            let lanes: Vec<_> = ([&mut *evaluation].into_iter().chain(&mut self.spare)).collect();
            let shares = pieces.par_chunks(pieces.len().div_ceil(lanes.len()).max(1));
            let work = |(lane, share): (&mut Evaluation, &[Points])| -> Vec<_> {
                let evaluate = |piece| lane.evaluate(problem, windows, expressions, piece);
                share.iter().map(evaluate).collect()
            };
            let results: Vec<_> = lanes.into_par_iter().zip(shares).map(work).collect();
            for (rows, result) in rows.chunks(size).zip(results.into_iter().flatten()) {
                for (&place, values) in group.places.iter().zip(result?) {
                    for (&row, value) in rows.iter().zip(values) {
                        if value.is_finite() || !is_on_axis(&problem.coordinates, points, row) {
                            columns[place][row] = value;
                        } else {
                            self.singular[place] = true;
                        }
                    }
                }
            }
        }
        Ok(columns)
    }
}

/// The points that lie in `region`, at a time and parameters within their intervals.
pub fn rows_inside(region: &Region, axes: &[Coordinate], points: &Points) -> Vec<usize> {
    let piece = |rows: &[usize]| -> Vec<usize> {
        let inside = region.rows_inside(&points.select(rows));
        let mut rows: Vec<usize> = inside.into_iter().map(|index| rows[index]).collect();
        for (axis, column) in axes.iter().zip(&points.coordinates) {
            if axis.kind != Kind::Space {
                rows.retain(|&row| axis.admits(column[row]));
            }
        }
        rows
    };
    let all: Vec<usize> = (0..points.count).collect();
    (all.par_chunks(PIECE).map(piece).collect::<Vec<_>>()).concat()
}

fn is_on_axis(axes: &[Coordinate], points: &Points, row: usize) -> bool {
    axes.iter().zip(&points.coordinates).any(|(axis, column)| {
        let mut ends = axis.poles.into_iter().zip([axis.lo, axis.hi]);
        ends.any(|(is_pole, end)| is_pole && column[row] == end)
    })
}
