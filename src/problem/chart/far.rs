//! Coordinates that reach infinity. Each is itself for some length, and the rest of it is folded into as much again.

use crate::geometry::{Kind, Points};
use crate::problem::fault::{Check, fail};
use crate::problem::{Checker, Peaks, Problem, TermKind};
use crate::symbolic::{Binary, Evaluator, Expr, Graph};
use crate::syntax::ast;

/// The number that stands for `inf` as a place.
pub const BEYOND: f64 = 1e100;
/// The box ends at the inverse of this many lengths, so that all coefficients are finite.
const NEARLY: f64 = 1e-10;
/// The start of the name under which a model keeps a length.
const LENGTH: &str = "length of ";
/// Lengths are tried in steps of this factor, so many times to each side of 1.
const STEP: f64 = std::f64::consts::SQRT_2;
const STEPS: i32 = 120;
/// A solution has done most of its settling where the other terms outweigh the highest derivative by this.
const OUTWEIGH: f64 = 8.0;
/// Data have settled where they are within this share of their far value.
const SETTLED: f64 = 1e-2;
/// The part that is not folded is this many times as long as the shapes reach.
const ROOM: f64 = 2.0;

#[derive(Clone, Copy)]
pub struct Far {
    pub axis: usize,
    /// Where the fold starts, and how far it runs in the fixed coordinate, with its direction's sign.
    pub start: f64,
    pub length: f64,
}

impl Far {
    pub fn end(self) -> f64 {
        self.start + self.length
    }

    /// How many lengths past the start something lies, and whether that is none.
    fn share(self, graph: &mut Graph, e: Expr) -> (Expr, Expr) {
        let start = graph.number(self.start);
        let offset = graph.sub(e, start);
        let share = graph.scale(self.length.recip(), offset);
        (share, graph.binary(Binary::LessEqual, share, Expr::ZERO))
    }

    fn place(self, graph: &mut Graph, share: Expr) -> Expr {
        let (start, offset) = (graph.number(self.start), graph.scale(self.length, share));
        graph.add(start, offset)
    }

    /// The true place of a fixed coordinate, which before the fold is `near`.
    pub fn apply(self, graph: &mut Graph, fixed: Expr, near: Expr) -> Expr {
        let ((share, is_near), end) = (self.share(graph, fixed), graph.number(1.0 + NEARLY));
        // Written as a sum, the divisor would look like that of a narrow peak.
        let (back, left) = (graph.neg(share), graph.sub(share, end));
        let lengths = graph.div(back, left);
        let far = self.place(graph, lengths);
        graph.select(is_near, near, far)
    }

    pub fn undo(self, graph: &mut Graph, place: Expr) -> Expr {
        let ((lengths, is_near), one) = (self.share(graph, place), graph.number(1.0));
        let sum = graph.add(one, lengths);
        let left = graph.div(one, sum);
        let share = graph.sub(one, left);
        let share = graph.scale(1.0 + NEARLY, share);
        let share = graph.binary(Binary::Min, share, one);
        let far = self.place(graph, share);
        graph.select(is_near, place, far)
    }
}

impl Checker<'_> {
    /// The interval of some space coordinates in the box. Adds each end that lies at infinity, for no axis yet.
    pub fn space_interval(
        &mut self,
        axes: &ast::Coordinates,
        fars: &mut Vec<Far>,
    ) -> Check<(f64, f64)> {
        let (ast::Interval { lo, hi, span }, name) = (&axes.interval, &axes.names[0].name.text);
        let length = self
            .options
            .peaks
            .get(&format!("{LENGTH}{name}"))
            .copied()
            .unwrap_or(1.0);
        let mut lowering = self.lowering()?;
        let signs = [lo, hi].map(|end| lowering.infinity(end));
        let origin = match signs {
            [None, None] => return self.interval(&axes.interval),
            _ if axes.periodic.is_some() => {
                return fail(
                    "interval",
                    *span,
                    "a coordinate that reaches `inf` cannot be periodic",
                    "remove `periodic`",
                );
            }
            [Some(1.0), _] | [_, Some(-1.0)] => {
                return fail(
                    "interval",
                    *span,
                    "this interval runs backwards",
                    "put the lower end first",
                );
            }
            [None, _] => lowering.constant(lo, "an end of an interval")?,
            [_, None] => lowering.constant(hi, "an end of an interval")?,
            _ => 0.0,
        };
        fars.extend(signs.into_iter().flatten().map(|sign| Far {
            axis: 0,
            start: origin + sign * length,
            length: sign * length,
        }));
        let [lo, hi] =
            signs.map(|sign| sign.map_or(origin, |sign| origin + sign * length + sign * length));
        Ok((lo, hi))
    }
}

impl Problem {
    /// The name under which the length of an axis is kept. Those of one statement share it.
    fn length_name(&self, axis: usize) -> String {
        let name = &self.scope.coordinates[axis].name;
        format!("{LENGTH}{}", name.split('[').next().unwrap_or(name))
    }

    pub(in crate::problem) fn lacks_reaches(&self) -> bool {
        self.scope
            .fars
            .iter()
            .any(|far| !self.trial.peaks.contains_key(&self.length_name(far.axis)))
    }

    /// One length for all unbounded coordinates: the longest that their shapes, data and equations show.
    pub(in crate::problem) fn reaches(&mut self) -> Peaks {
        let (mut lengths, mut written) = (Vec::new(), self.as_written());
        for far in self.scope.fars.clone() {
            let origin = far.start - far.length;
            let bounds = self.scope.shapes.drawn.iter().filter_map(|own| {
                own.shape
                    .bounds()
                    .get(far.axis - self.scope.space.as_ref()?.start)
            });
            lengths.extend(
                bounds
                    .flat_map(|side| [side.lo, side.hi])
                    .map(|end| ROOM * (end - origin) * far.length.signum()),
            );
            lengths.extend(written.lengths_along(far));
        }
        let origins = self
            .scope
            .fars
            .iter()
            .map(|far| (far.start - far.length).abs());
        let longest = |all: &mut dyn Iterator<Item = f64>| {
            all.filter(|it| it.is_normal() && *it > 0.0)
                .reduce(f64::max)
        };
        let length = longest(&mut lengths.into_iter())
            .or(longest(&mut origins.into_iter()))
            .unwrap_or(1.0);
        // A power of two keeps the ends of the box exact.
        let length = length.log2().ceil().exp2();
        self.scope
            .fars
            .iter()
            .map(|far| (self.length_name(far.axis), length))
            .collect()
    }

    fn lengths_along(&mut self, far: Far) -> Vec<f64> {
        let distances = Vec::from_iter((-STEPS..=STEPS).map(|step| STEP.powi(step)));
        let mut columns = Vec::from_iter(
            self.coordinates
                .iter()
                .map(|axis| vec![(axis.lo + axis.hi) / 2.0; distances.len()]),
        );
        let Some(column) = columns.get_mut(far.axis) else {
            return Vec::new();
        };
        *column = distances
            .iter()
            .map(|distance| far.start - far.length + distance * far.length.signum())
            .collect();
        let (points, graph, mut lengths) = (Points::new(columns), &mut self.graph, Vec::new());
        for term in self
            .terms
            .iter()
            .filter(|term| matches!(term.kind, TermKind::Equation | TermKind::Initial))
        {
            for residual in self.trial.at_guesses(graph, &term.residuals) {
                let leaves = graph.field_leaves(&[residual]);
                let parts = [graph.slopes(residual, &leaves), vec![residual]].concat();
                let parts = graph.substitute(&parts, |graph, e| {
                    (graph.holds_field(e) && graph.children(e).is_empty()).then_some(Expr::ZERO)
                });
                let values = points.evaluate(&Evaluator::new(graph, &parts));
                lengths.extend(values.iter().filter_map(|own| settling(&distances, own)));
                // For each slope: its field, its order along the axis, and its size for a change across the other axes.
                let mut slopes = Vec::new();
                for (&leaf, own) in leaves.iter().zip(&values) {
                    let Some((field, derivative)) = graph.field_read(leaf) else {
                        continue;
                    };
                    let others = Vec::from_iter(
                        derivative
                            .axes()
                            .iter()
                            .copied()
                            .filter(|&axis| axis != far.axis),
                    );
                    if others.iter().all(|&axis| {
                        self.coordinates[axis].kind != Kind::Parameter
                            && self.scope.fars.iter().all(|far| far.axis != axis)
                    }) {
                        let extent: f64 = others
                            .iter()
                            .map(|&axis| self.coordinates[axis].hi - self.coordinates[axis].lo)
                            .product();
                        slopes.push((
                            field,
                            (derivative.order() - others.len()) as i32,
                            Vec::from_iter(own.iter().map(|it| it.abs() / extent)),
                        ));
                    }
                }
                let Some((field, highest, top)) =
                    slopes.iter().max_by_key(|it| it.1).filter(|it| it.1 > 0)
                else {
                    continue;
                };
                let is_outweighed = |row: usize| {
                    slopes.iter().any(|(own, order, sizes)| {
                        own == field
                            && order < highest
                            && sizes[row] * distances[row].powi(highest - order)
                                >= OUTWEIGH * top[row]
                    })
                };
                lengths.extend(
                    (0..distances.len())
                        .rfind(|&row| !is_outweighed(row))
                        .filter(|&row| row + 1 < distances.len())
                        .map(|row| distances[row]),
                );
            }
        }
        lengths
    }
}

/// The distance past which some values stay near their last, if they have limits at both ends.
fn settling(distances: &[f64], values: &[f64]) -> Option<f64> {
    let finite = Vec::from_iter(distances.iter().zip(values).filter(|it| it.1.is_finite()));
    let [first, second, .., before, last] = finite[..] else {
        return None;
    };
    let allowed = SETTLED
        * finite
            .iter()
            .map(|it| (it.1 - last.1).abs())
            .fold(0.0, f64::max);
    let has_limits = (first.1 - second.1).abs().max((before.1 - last.1).abs()) < allowed;
    finite
        .iter()
        .rfind(|it| has_limits && (it.1 - last.1).abs() > allowed)
        .map(|it| *it.0)
}
