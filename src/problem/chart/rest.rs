//! The values at which shapes are drawn.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;

use crate::diagnostic::Span;
use crate::geometry::Kind;
use crate::problem::expr::lowering::Lowering;
use crate::problem::fault::{Check, fail};
use crate::problem::statements::conditions::residuals;
use crate::problem::{Checker, Field, TermKind, Trial};
use crate::symbolic::{Derivative, Expr, Graph, Joined, Node};
use crate::syntax::ast::{Condition, ConditionKind, Expr as Written, ExprKind, StatementKind};

/// The start of the name under which a model keeps the value that an unknown is drawn with.
pub const DRAWN_AT: &str = "drawn at ";

#[derive(Clone, Default)]
pub struct Rest {
    /// Of the time, the parameters, and each front: a field of those alone that has an initial value or a guess.
    pub values: FxHashMap<Expr, f64>,
    /// The fronts whose initial value that is.
    started: Vec<Expr>,
    /// No chart follows an unknown. The problem is drawn anew for each value of it.
    unknowns: FxHashMap<Expr, f64>,
    is_shaped: Arc<AtomicBool>,
}

/// An expression with numbers for some of its leaves.
pub fn with_values(graph: &mut Graph, e: Expr, values: &FxHashMap<Expr, f64>) -> Expr {
    graph.substitute(&[e], |graph, e| {
        values.get(&e).map(|&value| graph.number(value))
    })[0]
}

impl Rest {
    /// Whether some shape or place has read an unknown.
    pub fn is_shaped(&self) -> bool {
        self.is_shaped.load(Ordering::Relaxed)
    }

    fn without_unknowns(&self, graph: &mut Graph, e: Expr) -> Expr {
        let drawn = with_values(graph, e, &self.unknowns);
        self.is_shaped.fetch_or(drawn != e, Ordering::Relaxed);
        drawn
    }

    pub fn without_fronts(&self, graph: &mut Graph, e: Expr) -> Expr {
        graph.substitute(&[e], |graph, e| {
            self.values
                .get(&e)
                .filter(|_| graph.holds_field(e))
                .map(|&value| graph.number(value))
        })[0]
    }

    /// The roots with numbers for the unknowns in the places of their reads and deltas.
    pub fn in_places(&self, graph: &mut Graph, roots: &[Expr]) -> Vec<Expr> {
        if self.unknowns.is_empty() {
            return roots.to_vec();
        }
        graph.substitute_within(roots, &mut |graph, e| match (
            graph.node(e),
            graph.joined(e).cloned(),
        ) {
            (Node::Table(lookup), _) if lookup.table.is_delta() => {
                Some(self.without_unknowns(graph, e))
            }
            (_, Some(Joined::Read(read))) => {
                let point = Vec::from_iter(
                    read.point
                        .iter()
                        .map(|at| at.map(|at| self.without_unknowns(graph, at))),
                );
                Some(graph.read_at(&read, point, graph.span_of(e)))
            }
            _ => None,
        })
    }

    /// Initial conditions with each front at its start, but for the front's own.
    pub fn at_start(&self, graph: &mut Graph, roots: &[Expr]) -> Vec<Expr> {
        let starts = self
            .started
            .iter()
            .map(|&front| (front, self.values[&front]))
            .collect();
        let own = |&root: &Expr| {
            Some(with_values(graph, root, &starts))
                .filter(|&e| graph.holds_field(e))
                .unwrap_or(root)
        };
        roots.iter().map(own).collect()
    }
}

impl Lowering<'_> {
    /// A size or a place of a shape as a chart follows it, and its value at rest.
    pub fn at_rest(&mut self, e: Expr, span: Span) -> Check<(Expr, f64)> {
        let rest = &self.scope.shapes.rest;
        let e = rest.without_unknowns(self.graph, e);
        let drawn = with_values(self.graph, e, &rest.values);
        match self.graph.value(drawn) {
            Some(value) if value.is_finite() => Ok((e, value)),
            _ => fail(
                "not-constant",
                span,
                "a shape can read constants, the time, parameters, unknowns, and fields of time alone",
                "no space coordinate may stand here, and a field needs a constant `initial` value or `guess`",
            ),
        }
    }
}

impl Checker<'_> {
    pub fn set_rest(&mut self, trial: &Trial, fields: &[Field]) {
        let mut rest = Rest::default();
        for (axis, own) in self
            .scope
            .coordinates
            .iter()
            .enumerate()
            .filter(|it| it.1.kind != Kind::Space)
        {
            let middle = if own.log {
                (own.lo * own.hi).sqrt()
            } else {
                own.nearest((own.lo + own.hi) / 2.0)
            };
            rest.values.insert(
                self.graph.coordinate(axis),
                if own.kind == Kind::Time {
                    own.lo
                } else {
                    middle
                },
            );
        }
        for (index, own) in trial
            .named_unknowns()
            .filter(|_| self.options.fixed.is_empty())
        {
            let stored = self.options.peaks.get(&format!("{DRAWN_AT}{}", own.name));
            rest.unknowns.insert(
                self.graph.unknown(index),
                stored.copied().unwrap_or(own.guess),
            );
        }
        let space = self.scope.space.clone().unwrap_or_default();
        let fronts = Vec::from_iter((0..fields.len()).filter(|&field| {
            !space.is_empty() && space.clone().all(|axis| self.graph.lacks(field, axis))
        }));
        for statement in self.spec.statements.iter().filter(|_| !fronts.is_empty()) {
            let condition = match &statement.kind {
                StatementKind::Condition(own) if own.kind == ConditionKind::Initial => {
                    (**own).clone()
                }
                StatementKind::Guess { name, value } => Condition {
                    kind: ConditionKind::Condition,
                    label: None,
                    lhs: Written {
                        kind: ExprKind::Name(name.text.clone()),
                        span: name.span,
                    },
                    rhs: value.clone(),
                    region: None,
                    filter: None,
                },
                _ => continue,
            };
            // Any fault is reported when the statement has its turn.
            for residual in self
                .lowering()
                .and_then(|lowering| residuals(lowering, &condition, TermKind::Initial))
                .unwrap_or_default()
            {
                let Some((field, value)) = self
                    .graph
                    .stated_value(residual)
                    .filter(|it| fronts.contains(&it.0))
                else {
                    continue;
                };
                let (front, is_start) = (
                    self.graph.field(field, Derivative::default()),
                    condition.kind == ConditionKind::Initial,
                );
                let guessed = trial.at_guesses(&mut self.graph, &[value])[0];
                let drawn = with_values(&mut self.graph, guessed, &rest.values);
                if let Some(drawn) = self
                    .graph
                    .value(drawn)
                    .filter(|_| is_start || !rest.values.contains_key(&front))
                {
                    rest.values.insert(front, drawn);
                    rest.started
                        .extend((is_start && self.graph.value(value).is_some()).then_some(front));
                }
            }
        }
        self.scope.shapes.rest = rest;
    }
}
