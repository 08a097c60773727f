//! What values elsewhere and integrals mean for a whole statement: the coordinates that a
//! `condition` leaves free, a term's quadrature, and `output`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::value::Rank;
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::geometry::{Coordinate, Kind, Points, Region};
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::{Checker, Problem, Support, Term, TermKind};
use crate::symbolic::Evaluator;
use crate::symbolic::{Expr, Graph, Integral, Joined, Node};
use crate::syntax::ast::{Name, StatementKind};

/// The number of points at which values elsewhere are checked before training.
const TRIAL_POINTS: usize = 4096;

/// One component of an `output`.
#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub expr: Expr,
    /// Whether no coordinate is free in it.
    pub is_number: bool,
    pub span: Span,
}

impl Term {
    /// Gives its integrals `nodes` nodes. With none stated, known ones over a surface or a volume
    /// get the usual number, since refining them at every draw would outweigh the step.
    pub fn fix_quadrature(&mut self, graph: &mut Graph, nodes: Option<usize>) -> Result<()> {
        let mut found = false;
        self.residuals = graph.substitute_within(&self.residuals, &mut |graph, e| {
            let Some(Joined::Integral(integral)) = graph.joined(e).cloned() else {
                return None;
            };
            found = true;
            let order = match nodes {
                Some(nodes) => integral.rule.order_for(nodes),
                None if graph.holds_field(e) || integral.rule.dimension() < 2 => return None,
                None => integral.rule.usual_order(false),
            };
            let order = Some(order);
            Some(graph.integral(Integral { order, ..integral }, graph.span_of(e)))
        });
        if nodes.is_none() || found {
            return Ok(());
        }
        let message = format!("`{}` has no integral for `quadrature` to set", self.label);
        let help = "remove the option; an integral that is a known number is worked out in full";
        Err(Diagnostic::error("unused-option", message)
            .at(self.span)
            .help(help))
    }

    /// Gives each integral along a line that holds a field as many nodes as its kernel needs.
    pub fn resolve_kernels(&mut self, graph: &mut Graph) {
        const POINTS: usize = 8;
        const TOLERANCE: f64 = 1e-10;
        let leaves = graph.joined_leaves(&self.residuals);
        let Some(Ok(points)) = leaves.first().map(|_| self.fixed_sample(POINTS)) else {
            return;
        };
        self.residuals = graph.substitute(&self.residuals, |graph, e| {
            let Some(Joined::Integral(integral)) = graph.joined(e).cloned() else {
                return None;
            };
            let is_simple = integral.rule.dimension() == 1 && graph.integral_depth(&[e]) == 1;
            (is_simple && graph.holds_field(e) && integral.order.is_none()).then_some(())?;
            // Any plain value of the fields shows the kernel.
            let (stand_in, span) = (graph.number(0.7), graph.span_of(e));
            let is_trained = |graph: &Graph, e| {
                graph.field_read(e).is_some() || matches!(graph.node(e), Node::Unknown(_))
            };
            let body = graph.substitute(&[integral.body], |graph, e| {
                is_trained(graph, e).then_some(stand_in)
            })[0];
            let usual = integral
                .rule
                .usual_order(graph.free_leaves(&[e]).is_empty());
            let mut sums = |order| {
                let mut own = integral.clone();
                (own.body, own.order) = (body, Some(order));
                let e = graph.integral(own, span);
                points.evaluate(&Evaluator::new(graph, &[e])).concat()
            };
            let (mut order, finest) = (usual, sums(2 * integral.rule.finest()));
            let size = finest.iter().fold(0.0, |size, it| it.abs().max(size));
            while order < integral.rule.finest()
                && sums(order)
                    .iter()
                    .zip(&finest)
                    .any(|(a, b)| (a - b).abs() > TOLERANCE * size.max(TOLERANCE))
            {
                order *= 2;
            }
            let mut own = integral.clone();
            own.order = Some(order);
            (order > usual).then(|| graph.integral(own, span))
        });
    }

    /// Whether it reads a field at another time than its points have.
    pub fn spans_times(&self, graph: &mut Graph) -> bool {
        let now = Some(graph.coordinate(0));
        let nodes = graph.reachable_within(&self.residuals, |e| graph.holds_field(e));
        let at_another = |&e: &Expr| matches!(graph.joined(e), Some(Joined::Read(read)) if read.point[0].is_some() && read.point[0] != now);
        nodes.iter().any(at_another)
            || (self.kind == TermKind::Condition
                && !graph
                    .free_leaves(&self.residuals)
                    .iter()
                    .any(|&e| Some(e) == now))
    }
}

impl Checker<'_> {
    /// Sets the support of a term, which so far has its keyword's default region. `narrowed` is the
    /// span of its `in`, and `filter` its `where`.
    pub fn place_term(
        &mut self,
        term: &mut Term,
        narrowed: Option<Span>,
        filter: Option<(Expr, Span)>,
        coordinates: &[Coordinate],
    ) -> Check<()> {
        if term.kind != TermKind::Condition {
            return self.refuse_pinned(term, coordinates);
        }
        let axes = free_axes(&mut self.graph, &term.residuals);
        if let Some((test, span)) = filter
            && let Some(&axis) = free_axes(&mut self.graph, &[test])
                .iter()
                .find(|axis| !axes.contains(axis))
        {
            let message = format!("`{}` is not free in this condition", coordinates[axis].name);
            return fail(
                "region",
                span,
                message,
                "test only the coordinates that it leaves free",
            );
        }
        let in_space = axes
            .iter()
            .any(|&axis| coordinates[axis].kind == Kind::Space);
        if let Some(span) = narrowed.filter(|_| !in_space) {
            let message = "no space coordinate is free in this condition";
            return fail(
                "region",
                span,
                message,
                "for an integral over a shape, write `integral(u, in SHAPE)`",
            );
        }
        let middle: Vec<f64> = coordinates
            .iter()
            .map(|axis| (axis.lo + axis.hi) / 2.0)
            .collect();
        if axes.is_empty() {
            if term.points.or(term.batch).is_some() || term.sampler.is_some() || filter.is_some() {
                let message = "this condition has no free coordinate, so it is one number";
                return fail(
                    "unused-option",
                    term.span,
                    message,
                    "remove `points`, `sampler` and `where`",
                );
            }
            let point = Points::new(middle.into_iter().map(|at| vec![at]).collect());
            term.support = Support::Listed(Arc::new(point));
        } else if axes.len() < coordinates.len() && !(in_space && self.has_shapes(narrowed)) {
            let free: Vec<Coordinate> =
                axes.iter().map(|&axis| coordinates[axis].clone()).collect();
            term.region = Region::interior(&free);
            if let Some((test, span)) = filter {
                let graph = &mut self.graph;
                let renumbered = |(new, &old)| (graph.coordinate(old), graph.coordinate(new));
                let to: FxHashMap<Expr, Expr> = axes.iter().enumerate().map(renumbered).collect();
                let test = graph.moved(&[test], &to, span)[0];
                let placed =
                    (term.region.clone().filtered(graph, test)).map_err(|error| error.at(span));
                term.region = self.unless_empty(term.kind, &term.label, placed)?;
            }
            term.support = Support::Free { axes, middle };
        }
        Ok(())
    }

    fn has_shapes(&self, narrowed: Option<Span>) -> bool {
        let mut kinds = self.spec.statements.iter().map(|statement| &statement.kind);
        narrowed.is_some()
            || kinds.any(|kind| {
                matches!(
                    kind,
                    StatementKind::Domain(_) | StatementKind::Field { shape: Some(_), .. }
                )
            })
    }

    /// Refuses `boundary u(x = 0) = 0`: a statement that reads no field where it holds, because
    /// every read pins a coordinate that the region fixes.
    fn refuse_pinned(&mut self, term: &Term, coordinates: &[Coordinate]) -> Check<()> {
        let (kind, help) = match term.kind {
            TermKind::Initial => (
                Kind::Time,
                "write `initial u = ...` for the start, or `condition` for another time",
            ),
            TermKind::Boundary => (
                Kind::Space,
                "pick the side with `on`, as in `boundary u = 0 on x = 0`, or write `condition`",
            ),
            _ => return Ok(()),
        };
        let graph = &self.graph;
        let pinned = |e: Expr| {
            let Some(Joined::Read(read)) = graph.joined(e) else {
                return None;
            };
            let mut axes = coordinates.iter().zip(read.point.iter());
            let found = axes.find(|(axis, at)| {
                axis.kind == kind && at.is_some_and(|at| graph.value(at).is_some())
            });
            found.map(|(axis, _)| (&axis.name, graph.span_of(e)))
        };
        let mut leaves = graph.reachable(&term.residuals);
        leaves.retain(|&e| {
            graph.field_read(e).is_some() || (graph.joined(e).is_some() && graph.holds_field(e))
        });
        match leaves
            .into_iter()
            .map(pinned)
            .collect::<Option<Vec<_>>>()
            .as_deref()
        {
            Some(&[(name, span), ..]) => {
                let message =
                    format!("this pins `{name}`, which the statement's region already fixes");
                fail("pinned", within(span, term.span), message, help)
            }
            _ => Ok(()),
        }
    }

    pub fn outputs(&mut self) -> Vec<Output> {
        let mut outputs = Vec::new();
        for statement in &self.spec.statements {
            if let StatementKind::Output { name, .. } = &statement.kind {
                let components = self.output(name, statement.span);
                outputs.extend(self.faults.keep(components).into_iter().flatten());
            }
        }
        outputs
    }

    fn output(&mut self, name: &Name, span: Span) -> Check<Vec<Output>> {
        let id = self.scope.declared_by(name).ok_or(Fault::Known)?;
        let value = self.scope.value(id)?;
        if let Some(read) = &self.scope.symbols[id].reads.normal {
            let message = format!(
                "`{}` needs the normal, which exists only on a boundary",
                read.text
            );
            return fail(
                "normal",
                read.span,
                message,
                "integrate it, as in `integral(dn(u), on x = 0)`",
            );
        }
        if value.rank == Rank::Condition {
            return fail(
                "type",
                name.span,
                "a comparison is not a number",
                "write `if(comparison, 1, 0)`",
            );
        }
        let is_number = self.graph.free_leaves(&value.parts).is_empty();
        let components = value.components(&name.text).into_iter();
        Ok(components
            .map(|(name, expr)| Output {
                name,
                expr,
                is_number,
                span,
            })
            .collect())
    }
}

impl Problem {
    /// Refuses the terms and outputs that read a field outside its domain.
    pub fn check_all_reads(&self) -> Result<(), Vec<Diagnostic>> {
        let is_nonlocal = |roots: &[Expr]| !self.graph.joined_leaves(roots).is_empty();
        let count = TRIAL_POINTS.min((1 << 20) / self.coordinates.len());
        let (mut graph, mut errors) = (None, Vec::new());
        let mut check = |roots: &[Expr], points: Result<Points>, span: Span| {
            let graph = graph.get_or_insert_with(|| self.graph.clone());
            if let Ok(points) = points
                && let Err(error) = self.check_reads(graph, roots, &points)
            {
                let place = error.span.map_or(span, |own| within(own, span));
                errors.push(error.at(place));
            }
        };
        for term in self
            .terms
            .iter()
            .filter(|term| is_nonlocal(&term.residuals))
        {
            check(&term.residuals, term.fixed_sample(count), term.span);
        }
        for output in &self.outputs {
            if is_nonlocal(&[output.expr]) {
                let domain = self.home(&[output.expr]);
                check(&[output.expr], domain.fixed_sample(count), output.span);
            }
        }
        errors.dedup();
        if errors.is_empty() {
            Ok(())
        } else {
            Err(errors)
        }
    }
}

/// Equal reads share one leaf, which records only the span of the first.
fn within(read: Span, statement: Span) -> Span {
    if statement.to(read) == statement {
        read
    } else {
        statement
    }
}

/// The coordinates that the roots depend on, ascending.
fn free_axes(graph: &mut Graph, roots: &[Expr]) -> Vec<usize> {
    let mut axes = Vec::new();
    for leaf in graph.free_leaves(roots) {
        if let Node::Coordinate(axis) = *graph.node(leaf) {
            axes.push(axis);
        }
    }
    axes.sort_unstable();
    axes
}
