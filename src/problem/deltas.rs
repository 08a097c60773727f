//! `delta`: a source on a surface, a line or a point.
//!
//! One alone is the derivative of a step, so it becomes a jump in the flux between two patches, and
//! nothing is smeared. A point or a line in more dimensions has no jump to stand for it. It becomes a
//! Gaussian so narrow that, outside it, the field differs by less than the solver's own error.

use std::f64::consts::PI;
use std::sync::Arc;

use super::expr::lowering::Lowering;
use super::expr::value::Value;
use super::fault::{Check, fail};
use super::{Checker, Problem, Term, TermKind};
use crate::diagnostic::Span;
use crate::geometry::{Coordinate, Kind};
use crate::symbolic::{Binary, Degrees, Expr, Graph, Node, Spline, Tabulated, Unary};
use crate::syntax::ast;

/// A table of this name would hide the built-in, so the two never meet.
const NAME: &str = "delta";
/// The Gaussian's width as a share of the extent, where it is narrow along two axes at most, and along three.
const WIDTHS: [f64; 2] = [1e-5, 1e-3];

/// It is 0 wherever it has a value.
#[derive(Debug)]
struct Delta;

impl Tabulated for Delta {
    fn name(&self) -> &str {
        NAME
    }
    fn evaluate(&self, arguments: &[&[f64]], _: &[usize], out: &mut Vec<f64>) {
        out.extend(arguments[0].iter().map(|_| 0.0));
    }
    fn outside(&self, _: &[f64]) -> String {
        String::new()
    }
    fn is_delta(&self) -> bool {
        true
    }
    fn spline(&self) -> Option<Spline<'_>> {
        None
    }
}

/// Each one under the roots, with its argument.
pub fn deltas(graph: &Graph, roots: &[Expr]) -> Vec<(Expr, Expr)> {
    let own = |e: Expr| match graph.node(e) {
        Node::Table(lookup) if lookup.table.is_delta() => Some((e, lookup.arguments[0])),
        _ => None,
    };
    graph
        .reachable_within(roots, |e| graph.value(e).is_none())
        .into_iter()
        .filter_map(own)
        .collect()
}

/// The slopes of a delta's argument in space or, if it has none, in time.
fn slopes(graph: &mut Graph, coordinates: &[Coordinate], level: Expr) -> Vec<(usize, Expr)> {
    let mut along = |kind: Kind| {
        let axes = (0..coordinates.len()).filter(|&axis| coordinates[axis].kind == kind);
        Vec::from_iter(
            axes.map(|axis| (axis, graph.diff(level, axis)))
                .filter(|it| it.1 != Expr::ZERO),
        )
    };
    let in_space = along(Kind::Space);
    if in_space.is_empty() {
        along(Kind::Time)
    } else {
        in_space
    }
}

impl<'a> Lowering<'a> {
    pub fn delta(&mut self, e: &'a ast::Expr) -> Check<Value> {
        let level = self.scalar(e, "the argument of `delta`")?;
        if !self.graph.field_leaves(&[level]).is_empty()
            || slopes(self.graph, &self.scope.coordinates, level).is_empty()
        {
            return fail(
                "arguments",
                e.span,
                "the argument of `delta` must vary in space or time, and hold no field",
                "write `delta(x - a)`",
            );
        }
        Ok(Value::scalar(self.graph.table(Arc::new(Delta), &[level])))
    }
}

impl Checker<'_> {
    pub fn refuse_deltas(&self, roots: &[Expr], span: Span) -> Check<()> {
        match deltas(&self.graph, roots).is_empty() {
            true => Ok(()),
            false => fail(
                "delta",
                span,
                "a `delta` can stand only in an `equation` or a `boundary`, outside any integral",
                "for a field's value at a point, write `u(x = a)`; for an impulse at the start, state the value after it",
            ),
        }
    }

    pub fn check_deltas(&mut self, term: &Term) -> Check<()> {
        let all = deltas(&self.graph, &term.residuals);
        if all.is_empty() {
            return Ok(());
        }
        let nodes = self.graph.reachable(&term.residuals);
        if !matches!(term.kind, TermKind::Equation | TermKind::Boundary)
            || all.iter().any(|it| !nodes.contains(&it.0))
        {
            return self.refuse_deltas(&term.residuals, term.span);
        }
        for &(delta, level) in &all {
            let degrees = Degrees::in_node(&self.graph, &nodes, delta);
            let is_plain = matches!(self.graph.node(delta), Node::Table(own) if own.derivative.order() == 0)
                && !self.graph.holds_field(level);
            if !is_plain
                || term
                    .residuals
                    .iter()
                    .any(|&residual| degrees.of(residual).is_none_or(|it| it > 1))
            {
                return fail(
                    "delta",
                    term.span,
                    "a `delta` must be a plain factor of a source, at a known place",
                    "for a couple or a dipole, write an `interface` with the jump",
                );
            }
            if let [(axis, _)] = slopes(&mut self.graph, &self.scope.coordinates, level)[..] {
                let (own, x) = (&self.scope.coordinates[axis], self.graph.coordinate(axis));
                let mut at = |end: f64| {
                    let end = self.graph.number(end);
                    let there = self
                        .graph
                        .substitute(&[level], |_, e| (e == x).then_some(end))[0];
                    self.graph.value(there)
                };
                let is_at_end = |(end, inward): (f64, f64)| {
                    at(end)
                        .zip(at(end + inward * own.tolerance()))
                        .is_some_and(|(on, near)| on.abs() <= (near - on).abs())
                };
                if [(own.lo, 1.0), (own.hi, -1.0)].into_iter().any(is_at_end) {
                    let message = format!(
                        "this `delta` lies at an end of `{}`, where it is unclear how much of it counts",
                        own.name
                    );
                    return fail(
                        "delta",
                        term.span,
                        message,
                        "state it there as a flux in a `boundary`, or as an `initial` value",
                    );
                }
            }
        }
        Ok(())
    }
}

/// The coefficient of each product of deltas in `e`.
fn expand(graph: &mut Graph, e: Expr, all: &[(Expr, Expr)]) -> Vec<(Vec<Expr>, Expr)> {
    let mut parts = vec![(Vec::new(), e)];
    for &(delta, level) in all {
        for (levels, e) in std::mem::take(&mut parts) {
            let (rest, factor) = (
                graph.substitute(&[e], |_, e| (e == delta).then_some(Expr::ZERO))[0],
                graph.partial(e, delta),
            );
            parts
                .extend((factor != Expr::ZERO).then(|| ([&levels[..], &[level]].concat(), factor)));
            parts.push((levels, rest));
        }
    }
    parts
}

/// The product of the deltas of some levels, as one Gaussian.
fn bump(graph: &mut Graph, coordinates: &[Coordinate], levels: &[Expr]) -> Expr {
    let (mut squares, mut height) = (Vec::new(), graph.number(1.0));
    for &level in levels {
        let share = WIDTHS[usize::from(levels.len() > 2)];
        let spans = Vec::from_iter(slopes(graph, coordinates, level).into_iter().map(
            |(axis, slope)| {
                graph.scale(share * (coordinates[axis].hi - coordinates[axis].lo), slope)
            },
        ));
        let width = graph.length(&spans);
        let (distance, area) = (graph.div(level, width), graph.scale(PI.sqrt(), width));
        squares.push(graph.powi(distance, 2));
        height = graph.div(height, area);
    }
    let sum = graph.sum(squares);
    let exponent = graph.neg(sum);
    let bell = graph.unary(Unary::Exp, exponent);
    graph.mul(height, bell)
}

/// A delta as marked derivatives of a step.
fn jump(graph: &mut Graph, coordinates: &[Coordinate], level: Expr) -> Expr {
    let (step, slopes) = (
        graph.binary(Binary::Less, Expr::ZERO, level),
        slopes(graph, coordinates, level),
    );
    let squares = Vec::from_iter(slopes.iter().map(|it| graph.powi(it.1, 2)));
    let square = graph.sum(squares);
    let parts = Vec::from_iter(slopes.into_iter().map(|(axis, slope)| {
        let (factor, mark) = (graph.div(slope, square), graph.mark(step, axis));
        graph.mul(factor, mark)
    }));
    graph.sum(parts)
}

impl Problem {
    /// Whether a delta of it reads the time.
    pub fn has_impulse(&self) -> bool {
        self.terms
            .iter()
            .flat_map(|term| deltas(&self.graph, &term.residuals))
            .any(|it| self.graph.may_vary(it.1, 0))
    }

    /// Replaces the deltas in its terms, and in their [`divergence_form`](Self::divergence_form), whose graph it takes.
    pub fn resolve_deltas(&mut self, graph: &mut Graph, marked: &mut [Vec<Expr>]) {
        let coordinates = &self.coordinates;
        for (term, marked) in self.terms.iter_mut().zip(marked) {
            for (plain, marked) in term.residuals.iter_mut().zip(marked) {
                let all = deltas(graph, &[*marked]);
                if all.is_empty() {
                    continue;
                }
                let mut parts = Vec::new();
                for (levels, mut factor) in expand(graph, *marked, &all) {
                    if !levels.is_empty() {
                        factor = graph.unmarked(&[factor])[0];
                    }
                    let is_impulse = |level: &Expr| {
                        slopes(graph, coordinates, *level)
                            .first()
                            .is_some_and(|it| coordinates[it.0].kind == Kind::Time)
                    };
                    let exact = match term.kind {
                        TermKind::Equation if levels.len() == 1 => Some(levels[0]),
                        TermKind::Equation => levels.iter().copied().find(is_impulse),
                        _ => None,
                    };
                    let smeared =
                        Vec::from_iter(levels.into_iter().filter(|&level| Some(level) != exact));
                    let factors = [
                        exact.map(|level| jump(graph, coordinates, level)),
                        (!smeared.is_empty()).then(|| bump(graph, coordinates, &smeared)),
                    ];
                    parts.push(
                        factors
                            .into_iter()
                            .flatten()
                            .fold(factor, |a, b| graph.mul(a, b)),
                    );
                }
                *marked = graph.sum(parts);
                *plain = graph.unmarked(&[*marked])[0];
                self.graph = graph.clone();
            }
        }
    }
}
