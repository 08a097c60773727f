//! `unknown`: trained numbers, and their true values.

use crate::diagnostic::Span;
use crate::problem::Checker;
use crate::problem::expr::value::{Rank, Value};
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::names::scope::{Kind, Symbol, exact_key};
use crate::problem::statements::options::{check_keys, expression_of, flag, wrong_value};
use crate::symbolic::{Expr, Graph, Node, Wave};
use crate::syntax::ast::{self, Statement, StatementKind};

/// The waves along each argument of an unknown function, by their number. Stored models rest on the first.
pub const WAVES: [usize; 2] = [48, 15];
const MAX_UNKNOWNS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct Unknown {
    pub name: String,
    pub guess: f64,
    pub bounds: Option<(f64, f64)>,
    /// How far from its guess it is expected to lie.
    pub scale: Option<f64>,
    /// Whether it moves by factors, and so stays positive.
    pub log: bool,
    /// Only ever reported.
    pub exact: Option<f64>,
    /// The mean and the standard deviation of what is known of it before the data.
    pub prior: Option<(f64, f64)>,
    /// Where it is the coefficient of a wave in an unknown function, which no result names.
    pub wave: Option<Coefficient>,
}

#[derive(Clone, Copy, Debug)]
pub struct Coefficient {
    /// The function's first unknown, which is its constant.
    pub first: usize,
    /// As in [`Wave`](crate::symbolic::Wave).
    pub frequency: f64,
    pub arguments: usize,
}

impl Unknown {
    /// Adds one for each wave, and gives their sum.
    pub fn series(
        all: &mut Vec<Self>,
        graph: &mut Graph,
        name: &str,
        (waves, arguments): (Vec<Wave>, usize),
    ) -> Expr {
        let (first, mut terms) = (all.len(), Vec::new());
        for Wave { value, frequency } in waves {
            let unknown = graph.unknown(all.len());
            terms.push(graph.mul(unknown, value));
            all.push(Self {
                name: format!("{name}[{}]", terms.len()),
                scale: Some((1.0 + frequency).powi(-2)),
                wave: Some(Coefficient {
                    first,
                    frequency,
                    arguments,
                }),
                ..Self::default()
            });
        }
        graph.sum(terms)
    }
}

impl Checker<'_> {
    pub(super) fn unknowns(&mut self) -> Vec<Unknown> {
        let mut all = Vec::new();
        for statement in &self.spec.statements {
            if let StatementKind::Eigenvalue { name } = &statement.kind
                && let Some(id) = self.scope.declared_by(name)
            {
                self.scope.symbols[id].value = Some(Value::scalar(self.graph.unknown(all.len())));
                let guess = self
                    .number_option(statement, "near")
                    .ok()
                    .flatten()
                    .unwrap_or(0.0);
                let exact = self
                    .true_values(&name.text)
                    .ok()
                    .flatten()
                    .map(|values| values[0]);
                all.push(Unknown {
                    name: name.text.clone(),
                    guess,
                    exact,
                    scale: Some(guess.abs().max(1.0)),
                    ..Unknown::default()
                });
            }
            if let StatementKind::Unknown {
                name,
                size,
                guess,
                bounds,
            } = &statement.kind
                && let Some(id) = self.scope.declared_by(name)
                && self.scope.symbols[id].kind == Kind::Unknown
            {
                let rank = self.unknown_rank(size.as_ref(), all.len());
                let Some(rank) = self.faults.keep(rank) else {
                    continue;
                };
                let part = |index: usize| match self.options.fixed.get(index) {
                    Some(&value) => self.graph.number(value),
                    None => self.graph.unknown(index),
                };
                let value = Value::new(rank, (all.len()..all.len() + rank.size()).map(part));
                let names = value.components(&name.text);
                self.scope.symbols[id].value = Some(value);
                let own = self
                    .each_component(guess, rank, "a first guess")
                    .and_then(|guesses| {
                        let exact = self
                            .true_values(&name.text)
                            .ok()
                            .flatten()
                            .unwrap_or_default();
                        let unknown = |(index, (name, _)): (usize, (String, Expr))| {
                            let unknown =
                                self.unknown(statement, (guess, guesses[index]), bounds.as_ref())?;
                            Ok(Unknown {
                                name,
                                exact: exact.get(index).copied(),
                                ..unknown
                            })
                        };
                        names
                            .into_iter()
                            .enumerate()
                            .map(unknown)
                            .collect::<Check<Vec<_>>>()
                    });
                all.extend(
                    self.faults
                        .keep(own)
                        .unwrap_or(vec![Unknown::default(); rank.size()]),
                );
            }
        }
        all
    }

    fn unknown_rank(&mut self, size: Option<&ast::Expr>, earlier: usize) -> Check<Rank> {
        let Some(size) = size else {
            return Ok(Rank::Scalar);
        };
        match self.length(size)? {
            length if length > MAX_UNKNOWNS.saturating_sub(earlier) => {
                let message =
                    format!("this makes more than {MAX_UNKNOWNS} unknowns, which is the limit");
                fail(
                    "limit",
                    size.span,
                    message,
                    "for an unknown function, declare a `field`",
                )
            }
            length => Ok(Rank::Vector(length)),
        }
    }

    /// A constant for each component. One number serves them all.
    fn each_component(&mut self, e: &ast::Expr, rank: Rank, what: &str) -> Check<Vec<f64>> {
        let mut lowering = self.lowering()?;
        if rank != Rank::Scalar && lowering.reads(e)?.variable.is_none() {
            let value = lowering.numeric(e)?;
            if value.rank == rank && !value.is_complex() {
                return value
                    .parts
                    .iter()
                    .map(|&part| lowering.graph.value(part).ok_or(Fault::Known))
                    .collect();
            } else if value.rank != Rank::Scalar {
                let message = format!(
                    "{what} must be a number or {rank}, but this is {}",
                    value.rank
                );
                return fail(
                    "rank",
                    e.span,
                    message,
                    "give one number for each component",
                );
            }
        }
        Ok(vec![lowering.constant(e, what)?; rank.size()])
    }

    /// `prior = [mean, sd]`
    fn prior(&mut self, statement: &Statement) -> Check<Option<(f64, f64)>> {
        let Some(entry) = statement
            .options
            .iter()
            .find(|entry| entry.key.text == "prior")
        else {
            return Ok(None);
        };
        match self.pair_of(entry)? {
            Some((mean, deviation)) if deviation > 0.0 => Ok(Some((mean, deviation))),
            _ => wrong_value(
                entry,
                "a mean and a positive standard deviation",
                "[1, 0.2]",
            ),
        }
    }

    pub(in crate::problem) fn number_option(
        &mut self,
        statement: &Statement,
        key: &str,
    ) -> Check<Option<f64>> {
        let entry = statement.options.iter().find(|entry| entry.key.text == key);
        entry
            .map(|entry| {
                self.lowering()?
                    .constant(expression_of(entry, "a number", "4")?, &format!("`{key}`"))
            })
            .transpose()
    }

    /// The two numbers of an option such as `[0, 1]`, if it has that form.
    pub(in crate::problem) fn pair_of(&mut self, entry: &ast::Entry) -> Check<Option<(f64, f64)>> {
        let Some(ast::Value::List(items, _)) = &entry.value else {
            return Ok(None);
        };
        let [ast::Value::Expr(a), ast::Value::Expr(b)] = &items[..] else {
            return Ok(None);
        };
        let (mut lowering, what) = (self.lowering()?, format!("`{}`", entry.key.text));
        Ok(Some((
            lowering.constant(a, &what)?,
            lowering.constant(b, &what)?,
        )))
    }

    fn unknown(
        &mut self,
        statement: &Statement,
        (first, guess): (&ast::Expr, f64),
        interval: Option<&ast::Interval>,
    ) -> Check<Unknown> {
        check_keys(statement)?;
        let bounds = interval.map(|bounds| self.interval(bounds)).transpose()?;
        if let Some((lo, hi)) = bounds.filter(|&(lo, hi)| guess < lo || guess > hi) {
            let message = format!("the first guess, {guess}, is outside [{lo}, {hi}]");
            return fail(
                "value",
                first.span,
                message,
                "move the guess, or widen the bounds",
            );
        }
        let mut scale = None;
        let log = flag(statement, "log")?;
        if log && bounds.map_or(guess, |it| it.0) <= 0.0 {
            return fail(
                "value",
                first.span,
                "with `log`, the guess and the bounds must be positive",
                "remove `log`, or make them so",
            );
        }
        if let Some(entry) = statement
            .options
            .iter()
            .find(|entry| entry.key.text == "scale")
        {
            if log {
                return fail(
                    "bad-option",
                    entry.key.span,
                    "an unknown with `log` moves by factors, and has no `scale`",
                    "remove one of the two",
                );
            }
            let e = expression_of(entry, "a positive number", "1")?;
            scale = Some(self.lowering()?.constant(e, "`scale`")?);
            if scale <= Some(0.0) {
                return wrong_value(entry, "a positive number", "1");
            }
        }
        Ok(Unknown {
            guess,
            bounds,
            scale,
            log,
            prior: self.prior(statement)?,
            ..Unknown::default()
        })
    }

    /// What `exact D = ...` states for each component, if there is such a statement.
    fn true_values(&self, name: &str) -> Check<Option<Vec<f64>>> {
        let (Some(own), Some(id)) = (self.scope.id(name), self.scope.id(&exact_key(name))) else {
            return Ok(None);
        };
        let (count, stated) = (self.scope.value(own)?.parts.len(), self.scope.value(id)?);
        let values = stated
            .parts
            .iter()
            .cycle()
            .take(count)
            .map(|&part| self.graph.value(part));
        values.collect::<Option<_>>().map(Some).ok_or(Fault::Known)
    }

    pub(in crate::problem) fn is_unknown(&self, name: &str) -> bool {
        let id = self.scope.id(name);
        id.is_some_and(|id| self.scope.symbols[id].kind == Kind::Unknown)
    }

    /// Checks `exact D = ...`.
    pub(in crate::problem) fn check_true_value(
        &mut self,
        statement: &Statement,
        value: &ast::Expr,
    ) -> Check<()> {
        if let Some(entry) = statement.options.first() {
            let message = "the true value of an unknown takes no options";
            return fail("bad-option", entry.key.span, message, "remove the braces");
        }
        let what = "the true value of an unknown";
        let StatementKind::Exact { name, .. } = &statement.kind else {
            return Err(Fault::Known);
        };
        let rank = self
            .scope
            .value(self.scope.id(&name.text).ok_or(Fault::Known)?)?
            .rank;
        self.each_component(value, rank, what).map(drop)
    }

    /// An exact solution with each unknown in it at its true value.
    pub(in crate::problem) fn at_true_values(&mut self, value: Value, span: Span) -> Check<Value> {
        let mut truths: Vec<(Expr, f64)> = Vec::new();
        for leaf in self
            .graph
            .reachable_within(&value.parts, |e| self.graph.holds_field(e))
        {
            if !matches!(self.graph.node(leaf), Node::Unknown(_)) {
                continue;
            }
            let mut unknowns = self
                .scope
                .symbols
                .iter()
                .filter(|symbol| symbol.kind == Kind::Unknown);
            let place = |symbol: &Symbol| {
                symbol
                    .value
                    .as_ref()?
                    .parts
                    .iter()
                    .position(|&part| part == leaf)
            };
            let (name, place) = unknowns
                .find_map(|symbol| Some((&symbol.name.text, place(symbol)?)))
                .ok_or(Fault::Known)?;
            match self.true_values(name)? {
                Some(values) => truths.push((leaf, values[place])),
                None if self.scope.lost_exact => return Err(Fault::Known),
                None => {
                    let message =
                        format!("an exact solution must be known, but `{name}` has no true value");
                    return fail(
                        "not-known",
                        span,
                        message,
                        format!("add `exact {name} = ...`"),
                    );
                }
            }
        }
        if truths.is_empty() {
            return Ok(value);
        }
        Ok(value.map(|part| {
            self.graph.substitute_within(&[part], &mut |graph, e| {
                let truth = truths.iter().find(|truth| truth.0 == e)?;
                Some(graph.number(truth.1))
            })[0]
        }))
    }
}
