//! A chart maps a fixed, bounded domain onto one that moves or reaches infinity.
//!
//! The shapes are drawn once, with all that they read at [`Rest`]. Regions, meshes and models live
//! there, in the *fixed coordinates*. The chart stretches space so that every shape takes its true
//! place, and each expression is rewritten by the chain rule, so all derivatives are exact.

mod far;
mod following;
mod metric;
mod rest;
mod ruler;

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::trial::NET;
use crate::diagnostic::Span;
use crate::geometry::Shape;
use crate::symbolic::{Derivative, Expr, Graph, Integral, Joined, Node, Read};
pub use far::{BEYOND, Far};
use metric::Metric;
pub use rest::{DRAWN_AT, Rest};
use ruler::Ruler;

/// A simple shape as the spec states it.
#[derive(Clone)]
pub struct Drawn {
    pub name: &'static str,
    /// The parts of each argument.
    pub sizes: Vec<Vec<Expr>>,
    /// At rest.
    pub shape: Shape,
    pub span: Span,
}

pub struct Chart {
    rulers: Vec<Ruler>,
    space: Range<usize>,
    /// The axes along which points move.
    pub moving: Vec<usize>,
    /// That of the domain, and of each field. They differ only where a field does not live.
    whole: Metric,
    metrics: Vec<Metric>,
    /// Each fixed coordinate, as a function of the spec's own.
    pub inverse: Vec<Expr>,
    /// The lengths between its knots, as shares of those at rest.
    pub gaps: Vec<Expr>,
    /// Whether a smooth field has kinks in the fixed coordinates.
    pub has_kinks: bool,
    /// Values of all that the shapes read, at which the chart is checked.
    states: Vec<FxHashMap<Expr, f64>>,
}

impl Chart {
    /// Each of the spec's coordinates, as a function of the fixed ones.
    pub fn places(&self) -> &[Expr] {
        &self.whole.places
    }

    fn metric(&self, field: usize) -> &Metric {
        self.metrics.get(field % NET).unwrap_or(&self.whole)
    }

    /// Rewrites expressions in the fixed coordinates.
    pub fn map(&self, graph: &mut Graph, roots: &[Expr]) -> Vec<Expr> {
        let leaves = graph.field_leaves(roots);
        let mut fields = leaves
            .iter()
            .filter_map(|&e| graph.field_read(e))
            .map(|read| read.0);
        let field = fields.find(|&field| self.moving.iter().any(|&axis| !graph.lacks(field, axis)));
        self.map_with(
            graph,
            roots,
            field.map_or(&self.whole, |field| self.metric(field)),
        )
    }

    fn map_with(&self, graph: &mut Graph, roots: &[Expr], metric: &Metric) -> Vec<Expr> {
        graph.substitute(roots, |graph, e| {
            if let Some((operand, axis)) = graph.marked(e) {
                let operand = self.map_with(graph, &[operand], metric)[0];
                let mut parts = Vec::new();
                for &(along, rate) in &metric.rates[axis] {
                    if graph.diff(operand, along) != Expr::ZERO || along == axis {
                        let mark = graph.mark(operand, along);
                        parts.push(graph.mul(rate, mark));
                    }
                }
                return Some(graph.sum(parts));
            }
            match (graph.node(e).clone(), graph.joined(e).cloned()) {
                (Node::Coordinate(axis), _) => metric.places.get(axis).copied(),
                (Node::Normal(axis), _) if self.space.len() > 1 => {
                    let covector = metric.covector(graph, self.space.clone());
                    let size = graph.length(&covector);
                    Some(graph.div(covector[axis - self.space.start], size))
                }
                (Node::Field(field, derivative), _) => {
                    Some(self.derivative(graph, field, &derivative))
                }
                (_, Some(Joined::Read(read))) => Some(self.read(graph, &read, metric, e)),
                (_, Some(Joined::Integral(integral))) if !graph.is_mapped(&integral) => {
                    let body = self.map_with(graph, &[integral.body], metric)[0];
                    Some(graph.integral(Integral { body, ..integral }, graph.span_of(e)))
                }
                _ => None,
            }
        })
    }

    fn derivative(&self, graph: &mut Graph, field: usize, derivative: &Derivative) -> Expr {
        let value = graph.field(field, Derivative::default());
        derivative
            .axes()
            .iter()
            .fold(value, |e, &axis| self.metric(field).diff(graph, e, axis))
    }

    fn read(&self, graph: &mut Graph, read: &Read, metric: &Metric, leaf: Expr) -> Expr {
        let (mut stated, mut changed) = (FxHashMap::default(), Vec::new());
        for (axis, at) in read.point.iter().enumerate() {
            let own = graph.coordinate(axis);
            changed.extend(at.filter(|&at| at != own).map(|_| own));
            stated.extend(at.map(|at| (own, self.map_with(graph, &[at], metric)[0])));
        }
        let mut to = FxHashMap::default();
        for axis in (0..read.point.len()).filter(|&axis| read.point[axis].is_some()) {
            if graph
                .free_leaves(&[self.inverse[axis]])
                .iter()
                .any(|leaf| changed.contains(leaf))
            {
                to.insert(graph.coordinate(axis), self.fixed(graph, axis, &stated));
            }
        }
        let local = self.derivative(graph, read.field, &read.derivative);
        graph.moved(&[local], &to, graph.span_of(leaf))[0]
    }

    /// One fixed coordinate of a point, given those of the spec's that differ from the point at hand. On a front it is known.
    fn fixed(&self, graph: &mut Graph, axis: usize, stated: &FxHashMap<Expr, Expr>) -> Expr {
        let at = stated[&graph.coordinate(axis)];
        for knot in self
            .rulers
            .iter()
            .filter(|ruler| ruler.axis() == Some(axis))
            .flat_map(|ruler| &ruler.knots)
        {
            let place = graph.moved(&[knot.place], stated, Span::default())[0];
            let is_same =
                place == at || graph.value(at).is_some() && graph.value(at) == graph.value(place);
            // An end of the box may stand for infinity.
            if is_same
                && self
                    .whole
                    .far_ends
                    .iter()
                    .all(|&end| end != (axis, knot.at))
            {
                return graph.number(knot.at);
            }
        }
        graph.moved(&[self.inverse[axis]], stated, Span::default())[0]
    }

    /// The limits of an integral along an axis in the fixed coordinates, if they are known there and nothing else moves.
    pub fn limits(&self, graph: &mut Graph, axis: usize, ends: [Expr; 2]) -> Option<[Expr; 2]> {
        let own = graph.coordinate(axis);
        (self.moving == [axis] && !graph.free_leaves(&ends).contains(&own)).then_some(())?;
        let ends = ends.map(|end| {
            let end = self.map(graph, &[end])[0];
            self.fixed(graph, axis, &FxHashMap::from_iter([(own, end)]))
        });
        ends.iter()
            .all(|&end| !graph.holds_field(end))
            .then_some(ends)
    }

    /// The volume, or on a boundary the area, for a unit of that in the fixed coordinates.
    pub fn measure(&self, graph: &mut Graph, on_boundary: bool) -> Expr {
        if !on_boundary {
            return self.whole.volume;
        }
        let covector = self.whole.covector(graph, self.space.clone());
        let size = if covector.len() == 1 {
            return graph.number(1.0);
        } else {
            graph.length(&covector)
        };
        graph.mul(self.whole.volume, size)
    }
}
