//! Places that move: what becomes of terms and results under a chart, and of a problem whose shapes read unknowns.

use std::sync::Arc;

use super::chart::DRAWN_AT;
use super::expr::lowering::Lowering;
use super::fault::{Check, Fault, fail};
use super::{Checker, LoadOptions, Output, Problem, Reader, Term, TermKind, Truth, build};
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Points, Region};
use crate::symbolic::{Expr, Interval, Joined, Node};
use crate::syntax;

impl Lowering<'_> {
    /// Expressions in the domain's fixed coordinates.
    pub fn mapped(&mut self, roots: &[Expr]) -> Vec<Expr> {
        self.scope
            .chart
            .as_ref()
            .map_or_else(|| roots.to_vec(), |chart| chart.map(self.graph, roots))
    }
}

impl Checker<'_> {
    /// Writes the terms in the fixed coordinates. Gives them as they were, if that changes them.
    pub fn place_terms(&mut self, terms: &mut [Term]) -> Vec<Vec<Expr>> {
        let mut written = Vec::new();
        for term in terms {
            term.residuals = self
                .scope
                .shapes
                .rest
                .in_places(&mut self.graph, &term.residuals);
            if let Some(chart) = &self.scope.chart {
                written.push(term.residuals.clone());
                term.residuals = chart.map(&mut self.graph, &term.residuals);
                if term.kind == TermKind::Initial {
                    term.residuals = self
                        .scope
                        .shapes
                        .rest
                        .at_start(&mut self.graph, &term.residuals);
                }
            }
            let checked = self
                .check_places(term)
                .and_then(|()| self.check_deltas(term));
            self.faults.add(checked);
        }
        written
    }

    fn check_places(&self, term: &Term) -> Check<()> {
        let graph = &self.graph;
        for e in graph.reachable_within(&term.residuals, |e| graph.holds_field(e)) {
            match graph.joined(e) {
                Some(Joined::Read(read))
                    if read.point.iter().flatten().any(|&at| graph.holds_field(at)) =>
                {
                    let help = "a statement can read a field on a front, as `u(x = s)`, and integrate up to it; an `output` can read it anywhere";
                    return fail(
                        "not-known",
                        term.span,
                        "this reads a field at a place that depends on the solution",
                        help,
                    );
                }
                Some(Joined::Integral(integral)) if integral.rule.is_search() => {
                    let help = "use it in an `output`, a `minimize` or a `constraint`";
                    return fail(
                        "not-known",
                        term.span,
                        "an equation or a condition cannot hold the `maximum` or `minimum` of a field",
                        help,
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn place_results(&mut self, truths: &mut [Truth], outputs: &mut [Output]) {
        for output in outputs.iter_mut() {
            let refused = self.refuse_deltas(&[output.expr], output.span);
            self.faults.add(refused);
        }
        let Some(chart) = self.scope.chart.clone() else {
            return;
        };
        outputs
            .iter_mut()
            .for_each(|output| output.expr = chart.map(&mut self.graph, &[output.expr])[0]);
        let mut exact = Vec::from_iter(truths.iter_mut().filter_map(|truth| match truth {
            Truth::Exact(own) => Some(own),
            _ => None,
        }));
        let known = Vec::from_iter(exact.iter().map(|own| (own.quantity.expr, own.value)));
        for own in &mut exact {
            let value = chart.map(&mut self.graph, &[own.value]);
            own.value = self.graph.substitute(&value, |_, e| {
                known.iter().find(|it| it.0 == e).map(|it| it.1)
            })[0];
            own.quantity.expr = chart.map(&mut self.graph, &[own.quantity.expr])[0];
            if self.graph.holds_field(own.value) {
                self.faults.add(fail(
                    "not-known",
                    own.span,
                    "the domain moves with a field that has no `exact` solution",
                    "state the front's too, as in `exact s = sqrt(t)`",
                ));
            }
        }
    }

    /// A value that a `minimize` or a `constraint` reads.
    pub fn result(&mut self, e: &syntax::ast::Expr) -> Check<Expr> {
        let mut lowering = self.lowering()?;
        if let Some(name) = lowering.reads(e)?.normal {
            return fail(
                "normal",
                name.span,
                format!(
                    "`{}` needs the normal, which exists only on a boundary",
                    name.text
                ),
                "integrate it, as in `integral(dn(u), on x = 0)`",
            );
        }
        let value = lowering.scalar(e, "this")?;
        let value = lowering.mapped(&[value]).pop().ok_or(Fault::Known)?;
        self.refuse_deltas(&[value], e.span).map(|()| value)
    }
}

impl Problem {
    /// With its terms as the spec writes them, on the shapes as they are drawn at rest.
    pub fn as_written(&self) -> Self {
        let mut problem = self.clone();
        if self.scope.chart.is_some() {
            problem
                .terms
                .iter_mut()
                .zip(&self.written)
                .for_each(|(term, own)| term.residuals.clone_from(own));
            problem.truths.clear();
        }
        problem
    }

    pub fn has_chart(&self) -> bool {
        self.scope.chart.is_some()
    }

    /// The fixed coordinates as functions of the spec's own, if they differ.
    pub fn inverse_chart(&self) -> Option<&[Expr]> {
        self.scope.chart.as_ref().map(|chart| &chart.inverse[..])
    }

    /// Whether a value of a coordinate lies towards an end at infinity.
    pub fn is_far(&self, axis: usize, value: f64) -> bool {
        self.scope
            .fars
            .iter()
            .any(|far| far.axis == axis && (value - far.start) * far.length > 0.0)
    }

    /// Points in the fixed coordinates, in which a model and the regions take them.
    pub fn fixed_points(&self, points: &Points, model: &mut Reader) -> Result<Points> {
        let mut points = points.clone();
        if let Some(inverse) = self.inverse_chart().filter(|_| points.count > 0) {
            points.coordinates = model(inverse, &points)?;
        }
        Ok(points)
    }

    /// The inverse of that, with any front at rest.
    pub fn stated_points(&self, points: &Points) -> Points {
        let Some(chart) = &self.scope.chart else {
            return points.clone();
        };
        let mut graph = self.graph.clone();
        let places = Vec::from_iter(
            chart
                .places()
                .iter()
                .map(|&place| self.scope.shapes.rest.without_fronts(&mut graph, place)),
        );
        Points::new(points.evaluate(&crate::symbolic::Evaluator::new(&graph, &places)))
    }

    /// A box in the spec's own coordinates that shows a region, wherever it moves.
    pub fn view_of(&self, region: &Region) -> Vec<Interval> {
        let mut hull = region.hull();
        for &axis in self.scope.chart.iter().flat_map(|chart| &chart.moving) {
            hull[axis] = Interval::new(self.coordinates[axis].lo, self.coordinates[axis].hi);
        }
        hull
    }

    /// For each end at infinity: its axis, the place that it runs out from, and the end of the box.
    pub fn far_ends(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        self.scope
            .fars
            .iter()
            .map(|far| (far.axis, far.start - far.length, far.end()))
    }

    /// What must stay positive, or else a front has met another or left the box.
    pub fn gaps_at_fronts(&self) -> Vec<Expr> {
        self.scope
            .chart
            .iter()
            .flat_map(|chart| &chart.gaps)
            .copied()
            .filter(|&gap| self.graph.holds_field(gap))
            .collect()
    }

    /// The same problem, with its shapes and places drawn for these values of its unknowns.
    pub fn placed_at(&self, values: &[f64]) -> Result<Self> {
        let Some((spec, options)) = self.origin.as_deref().filter(|_| self.trial.is_shaped) else {
            return Ok(self.clone());
        };
        let mut options = LoadOptions {
            stored: true,
            ..options.clone()
        };
        options.peaks.extend(
            self.trial
                .named_unknowns()
                .map(|(index, own)| (format!("{DRAWN_AT}{}", own.name), values[index])),
        );
        let mut placed = syntax::with_deep_stack(|| build(spec, &options, Vec::new()))
            .map_err(|mut errors| errors.swap_remove(0))?;
        if !placed
            .terms
            .iter()
            .map(|term| &term.label)
            .eq(self.terms.iter().map(|term| &term.label))
        {
            return Err(Diagnostic::error(
                "shape",
                "a statement has lost its region",
            ));
        }
        for (term, own) in placed.terms.iter_mut().zip(&self.terms) {
            term.weight = own.weight;
            if own.kind != term.kind {
                (term.kind, term.support) = (
                    own.kind,
                    super::Support::Listed(Arc::new(term.fixed_sample(own.listed().unwrap_or(1))?)),
                );
            }
            term.observed.clone_from(&own.observed);
        }
        placed.settings = self.settings.clone();
        Ok(placed)
    }

    /// The size of a unit of the fixed coordinates' volume.
    pub fn density(&mut self) -> Expr {
        let (graph, scope) = (&mut self.graph, &self.scope);
        let own = match &scope.frame {
            Some(frame) => frame.measure(graph, false),
            None => graph.number(1.0),
        };
        let Some(chart) = &scope.chart else {
            return own;
        };
        let (own, measure) = (chart.map(graph, &[own])[0], chart.measure(graph, false));
        graph.mul(own, measure)
    }

    /// Why only patches can solve it, if that is so.
    pub fn needs_patches(&self) -> Option<&'static str> {
        let has_delta = self
            .terms
            .iter()
            .any(|term| !super::deltas::deltas(&self.graph, &term.residuals).is_empty());
        let reasons = [
            (self.goal.is_some(), "an optimum"),
            (self.spectrum.is_some(), "an `eigenvalue`"),
            (self.trial.is_shaped, "an `unknown` in a shape or a place"),
            (has_delta, "a `delta`"),
            (
                self.scope
                    .chart
                    .as_ref()
                    .is_some_and(|chart| chart.has_kinks),
                "a shape that moves inside the domain",
            ),
        ];
        reasons.into_iter().find(|it| it.0).map(|it| it.1)
    }

    /// The coordinates that an expression depends on.
    pub fn axes_of(&mut self, e: Expr) -> Vec<usize> {
        let leaves = self.graph.free_leaves(&[e]).into_iter();
        let mut axes = Vec::from_iter(leaves.filter_map(|e| match *self.graph.node(e) {
            Node::Coordinate(axis) if axis < self.coordinates.len() => Some(axis),
            _ => None,
        }));
        axes.sort_unstable();
        axes
    }
}
