//! `unknown`: trained numbers, and their true values.

use crate::diagnostic::Span;
use crate::problem::Checker;
use crate::problem::expr::value::Value;
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::names::scope::{Kind, exact_key};
use crate::problem::statements::options::{check_keys, expression_of, flag, wrong_value};
use crate::symbolic::{Expr, Node};
use crate::syntax::ast::{self, Name, Statement, StatementKind};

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
}

impl Checker<'_> {
    pub(super) fn unknowns(&mut self) -> Vec<Unknown> {
        let mut all = Vec::new();
        for statement in &self.spec.statements {
            if let StatementKind::Unknown {
                name,
                guess,
                bounds,
            } = &statement.kind
                && let Some(id) = self.scope.declared_by(name)
                && self.scope.symbols[id].kind == Kind::Unknown
            {
                self.scope.symbols[id].value = Some(Value::scalar(self.graph.unknown(all.len())));
                let unknown = self.unknown(statement, name, guess, bounds.as_ref());
                all.push(self.faults.keep(unknown).unwrap_or_default());
            }
        }
        all
    }

    fn unknown(
        &mut self,
        statement: &Statement,
        name: &Name,
        first: &ast::Expr,
        interval: Option<&ast::Interval>,
    ) -> Check<Unknown> {
        check_keys(statement)?;
        let guess = self.lowering()?.constant(first, "a first guess")?;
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
            name: name.text.clone(),
            guess,
            bounds,
            scale,
            log,
            exact: self.true_value(&name.text).ok().flatten(),
        })
    }

    /// What `exact D = ...` states, if there is such a statement.
    fn true_value(&self, name: &str) -> Check<Option<f64>> {
        let Some(id) = self.scope.id(&exact_key(name)) else {
            return Ok(None);
        };
        let value = self.graph.value(self.scope.value(id)?.parts[0]);
        value.map(Some).ok_or(Fault::Known)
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
        self.lowering()?.constant(value, what).map(drop)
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
            let mut unknowns = self.scope.symbols.iter();
            let symbol = unknowns.find(|symbol| {
                symbol.kind == Kind::Unknown && symbol.value == Some(Value::scalar(leaf))
            });
            let name = &symbol.ok_or(Fault::Known)?.name.text;
            match self.true_value(name)? {
                Some(truth) => truths.push((leaf, truth)),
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
