//! `minimize`, `constraint` and `eigenvalue`.

use super::fault::{Check, fail};
use super::{Checker, Problem, TermKind};
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::geometry::Kind;
use crate::symbolic::{Degrees, Expr, Joined, Node};
use crate::syntax::ast::{self, CompareOp, ExprKind, Name, Statement, StatementKind};

const MAX_MODES: usize = 100;

#[derive(Clone)]
pub struct Goal {
    /// What is made least. For `maximize`, it is the negative of what the spec states.
    pub cost: Expr,
    pub constraints: Vec<Constraint>,
    pub span: Span,
}

/// One link of a `constraint`'s comparison.
#[derive(Clone)]
pub struct Constraint {
    pub label: String,
    /// The lesser, and then the greater.
    pub sides: [Expr; 2],
}

#[derive(Clone)]
pub struct Spectrum {
    /// The eigenvalue's place among the unknowns.
    pub unknown: usize,
    pub count: usize,
    pub near: Option<f64>,
    /// Whether the terms are linear in its square, as in that of a frequency, and not in itself.
    pub is_squared: bool,
    pub span: Span,
}

impl Checker<'_> {
    pub fn goal(&mut self) -> Option<Goal> {
        let (mut goal, mut constraints, mut first) = (None, Vec::new(), None);
        let mut has_objective = self.lost("minimize") || self.lost("maximize");
        for statement in &self.spec.statements {
            match &statement.kind {
                StatementKind::Objective { value, is_maximum } => {
                    let cost = self.cost(statement, value, goal.is_some());
                    goal = self
                        .faults
                        .keep(cost)
                        .map(|cost| {
                            (
                                if *is_maximum {
                                    self.graph.neg(cost)
                                } else {
                                    cost
                                },
                                statement.span,
                            )
                        })
                        .or(goal);
                    has_objective = true;
                }
                StatementKind::Constraint { label, test } => {
                    let own = self.constraint(label.as_ref(), test, &constraints);
                    constraints.extend(self.faults.keep(own).into_iter().flatten());
                    first = first.or(Some(statement.span));
                }
                _ => {}
            }
        }
        if let Some(span) = first.filter(|_| !has_objective) {
            self.faults.add(fail(
                "incomplete",
                span,
                "a `constraint` needs something to `minimize`",
                "add that, or state an equality with `condition`",
            ));
        }
        goal.map(|(cost, span)| Goal {
            cost,
            constraints,
            span,
        })
    }

    fn cost(&mut self, statement: &Statement, e: &ast::Expr, is_second: bool) -> Check<Expr> {
        if is_second {
            return fail(
                "duplicate",
                statement.keyword.span,
                "there is already something to optimise",
                "add the two up, or make one a `constraint`",
            );
        }
        let cost = self.result(e)?;
        match self.graph.free_leaves(&[cost]).is_empty() {
            true => Ok(cost),
            false => fail(
                "rank",
                e.span,
                "this varies with a coordinate, and only one number can be optimised",
                "take its `integral`, its `maximum`, or its value at one place",
            ),
        }
    }

    fn constraint(
        &mut self,
        label: Option<&Name>,
        test: &ast::Expr,
        earlier: &[Constraint],
    ) -> Check<Vec<Constraint>> {
        let ExprKind::Compare(first, rest) = &test.kind else {
            return fail(
                "type",
                test.span,
                "a `constraint` is a comparison",
                "write `constraint peak <= 350`; an equality is a `condition`",
            );
        };
        let is_taken = |label: &str| earlier.iter().any(|own| own.label == label);
        let label = match label {
            Some(own) if is_taken(&own.text) => {
                return fail(
                    "duplicate",
                    own.span,
                    format!("the label `{}` is already used", own.text),
                    "give each constraint its own label",
                );
            }
            Some(own) => own.text.clone(),
            None => (1..)
                .map(|count| {
                    if count == 1 {
                        "constraint".to_owned()
                    } else {
                        format!("constraint_{count}")
                    }
                })
                .find(|it| !is_taken(it))
                .unwrap_or_default(),
        };
        let (mut left, mut links) = (self.result(first)?, Vec::new());
        for (op, next) in rest {
            let right = self.result(next)?;
            let sides = if matches!(op, CompareOp::Less | CompareOp::LessEqual) {
                [left, right]
            } else {
                [right, left]
            };
            links.push(Constraint {
                label: label.clone(),
                sides,
            });
            left = right;
        }
        Ok(links)
    }

    pub fn spectrum(&mut self) -> Option<Spectrum> {
        let mut spectrum = None;
        for statement in &self.spec.statements {
            if let StatementKind::Eigenvalue { name } = &statement.kind {
                let own = self.eigenvalue(statement, name);
                spectrum = self.faults.keep(own);
            }
        }
        spectrum
    }

    fn eigenvalue(&mut self, statement: &Statement, name: &Name) -> Check<Spectrum> {
        let (count, near) = (
            self.number_option(statement, "count")?.unwrap_or(1.0),
            self.number_option(statement, "near")?,
        );
        if count.fract() != 0.0 || !(1.0..=MAX_MODES as f64).contains(&count) {
            return fail(
                "bad-option",
                statement.span,
                format!("`count` must be a whole number from 1 to {MAX_MODES}"),
                "for higher modes, state `near`",
            );
        }
        let value = self.lowering()?.name(&name.text, name.span)?;
        match *self.graph.node(value.parts[0]) {
            Node::Unknown(unknown) => Ok(Spectrum {
                unknown,
                count: count as usize,
                near,
                is_squared: false,
                span: statement.span,
            }),
            _ => Err(super::Fault::Known),
        }
    }
}

impl Problem {
    /// The fields that an optimum chooses: those that no equation is left for, and that have no start.
    pub fn controls(&self) -> Option<Vec<usize>> {
        let started = Vec::from_iter(
            self.terms
                .iter()
                .filter(|term| term.kind == TermKind::Initial)
                .flat_map(|term| self.reads_of(&term.residuals)),
        );
        let mut fields = self.unknown_fields()?;
        fields.retain(|field| started.iter().all(|read| read.0 != *field));
        Some(fields)
    }

    pub(super) fn check_design(&mut self) -> Result<()> {
        let refuse = |span: Span, message: &str, help: &str| {
            Err(Diagnostic::error("design", message).at(span).help(help))
        };
        if let Some(Goal { span, .. }) = self.goal {
            if self.is_observed() || self.spectrum.is_some() {
                return refuse(
                    span,
                    "an optimum cannot be combined with `observe` or `eigenvalue`",
                    "solve that first, and state its result as a `const`",
                );
            }
            let Some(controls) = self.controls() else {
                return refuse(
                    span,
                    "a field that an optimum chooses can depend on two coordinates at most, and needs an `equation` to act on",
                    "state its coordinates, as in `field f(t)`",
                );
            };
            if controls.is_empty() && self.trial.unknowns.is_empty() {
                return refuse(
                    span,
                    "there is nothing to choose",
                    "declare an `unknown`, or a `field` that has no equation of its own",
                );
            }
            if !controls.is_empty() && (self.trial.is_shaped || self.moves_jumps()) {
                return refuse(
                    span,
                    "an optimum cannot choose a field together with a shape or the place of a jump",
                    "write the field as a sum with `unknown` coefficients",
                );
            }
        } else if self.trial.is_shaped && self.spectrum.is_none() {
            let has_functions = self.trial.unknowns.iter().any(|it| it.wave.is_some())
                || self.unknown_fields().is_none_or(|it| !it.is_empty())
                || !self.open_boundaries().is_empty();
            if has_functions || !self.is_fit() {
                return refuse(
                    self.terms[0].span,
                    "an `unknown` in a shape or a place needs an equation for each field, with all its conditions",
                    "state them, and fix the unknown by `observe`, one more condition, or `minimize`",
                );
            }
        }
        self.check_spectrum()
    }

    fn check_spectrum(&mut self) -> Result<()> {
        let Some(Spectrum {
            unknown,
            span,
            near,
            ..
        }) = self.spectrum
        else {
            return Ok(());
        };
        let refuse = |span: Span, message: &str, help: &str| {
            Err(Diagnostic::error("eigenvalue", message).at(span).help(help))
        };
        if self.coordinates.iter().any(|axis| axis.kind != Kind::Space)
            || self.trial.unknowns.len() > 1
            || self.trial.is_shaped
        {
            return refuse(
                span,
                "an `eigenvalue` needs a problem in space alone, with no other unknown",
                "make each parameter a `const`, and vary it with `--set`",
            );
        }
        if self.trial.forms.iter().any(Option::is_some) || !self.trial.guesses.is_empty() {
            return refuse(
                span,
                "an `eigenvalue` needs no `guess`, `ansatz`, `hard` or `positive`",
                "remove it",
            );
        }
        let (graph, mut powers) = (&mut self.graph, Vec::new());
        let (leaf, one) = (graph.unknown(unknown), graph.number(1.0));
        for term in &self.terms {
            for &residual in &term.residuals {
                let nodes = graph.reachable_within(&[residual], |e| graph.holds_field(e));
                let degree = |counts: &dyn Fn(Expr) -> bool| {
                    Degrees::new(graph, &nodes, |degrees, e| match graph.joined(e) {
                        Some(Joined::Integral(own)) => degrees.of(own.body),
                        _ => Some(counts(e).into()),
                    })
                    .of(residual)
                };
                let (in_fields, power) = (
                    degree(&|e| graph.field_read(e).is_some()),
                    degree(&|e| e == leaf),
                );
                let data = graph.substitute_within(&[residual], &mut |graph, e| {
                    if e == leaf {
                        Some(one)
                    } else {
                        graph.field_read(e).map(|_| Expr::ZERO)
                    }
                })[0];
                if in_fields.is_none_or(|it| it > 1) || graph.value(data) != Some(0.0) {
                    return refuse(
                        term.span,
                        "with an `eigenvalue`, each term must be linear in the fields, and hold when they are 0",
                        "remove any source, data or normalisation",
                    );
                }
                let slope = graph.partial(residual, leaf);
                let is_even = graph.substitute(&[slope], |_, e| (e == leaf).then_some(Expr::ZERO))
                    [0]
                    == Expr::ZERO;
                powers.extend(
                    power
                        .filter(|&it| it < 2 || it == 2 && is_even)
                        .map_or(Some(u64::MAX), |it| (it > 0).then_some(it)),
                );
            }
        }
        powers.sort_unstable();
        powers.dedup();
        match (&powers[..], &mut self.spectrum) {
            ([], _) => refuse(
                span,
                "no equation or condition reads this eigenvalue",
                "use it, as in `equation -u_xx = lambda*u`",
            ),
            (&[2], _) if near.is_some_and(|it| it < 0.0) => refuse(
                span,
                "only the square of this eigenvalue counts, so it is never negative",
                "give `near` a positive value",
            ),
            (&[power @ (1 | 2)], Some(spectrum)) => {
                spectrum.is_squared = power == 2;
                Ok(())
            }
            _ => refuse(
                span,
                "the terms must be linear in the eigenvalue, or all in its square",
                "add a field for the product, as in `equation v = lambda*u`",
            ),
        }
    }
}
