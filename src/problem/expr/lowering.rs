//! From an expression's syntax to its value in the graph, with ranks and limits checked.

use rustc_hash::FxHashMap;

use super::algebra::{HOOP, real};
use super::size_limit::MAX_NODES;
use super::value::{Rank, Value};
use crate::diagnostic::Span;
use crate::problem::chart::Drawn;
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::names::builtins::Builtin;
use crate::problem::names::mentions::Mentions;
use crate::problem::names::scope::{Id, Kind, Meaning, Reads, Scope};
use crate::symbolic::{Binary, Expr, Graph, Unary};
use crate::syntax::ast::{self, AddOp, CompareOp, ExprKind, MulOp};

/// Evaluates the expressions of one statement, whose [`Mentions`] have been checked.
pub struct Lowering<'a> {
    pub graph: &'a mut Graph,
    pub scope: &'a Scope,
    pub locals: Vec<(&'a str, Value)>,
    /// Memoised calls of the spec's own functions.
    pub calls: FxHashMap<(Id, Vec<Value>), Value>,
    /// Inside a call that is too large to write out: the number of `calls` before it, and its place.
    pub call_tree: Option<(usize, Span)>,
    /// The terms of all sums so far.
    pub terms: usize,
    /// Whether a sum is being built, whose inner sums have then been counted ahead.
    pub in_series: bool,
    /// The expression is not in the spec's text, so an error in a function is shown at the call.
    pub outside_spec: bool,
    /// The simple shapes that it has met.
    pub drawn: Vec<Drawn>,
}

/// A value and the syntax that it came from.
pub type Operand<'a> = (Value, &'a ast::Expr);

impl<'a> Lowering<'a> {
    /// Fails without a new error if an earlier statement exceeded the graph's size limit.
    pub fn new(graph: &'a mut Graph, scope: &'a Scope) -> Check<Self> {
        if graph.len() > MAX_NODES {
            return Err(Fault::Known);
        }
        Ok(Self {
            graph,
            scope,
            locals: Vec::new(),
            calls: FxHashMap::default(),
            call_tree: None,
            terms: 0,
            in_series: false,
            outside_spec: false,
            drawn: Vec::new(),
        })
    }

    /// Checks the names in an expression, and says what it depends on.
    pub fn reads(&self, e: &ast::Expr) -> Check<Reads> {
        Mentions::of(self.scope, &[], e)?.reads(self.scope)
    }

    /// Checks and evaluates an expression that stands where `what` must be constant.
    pub fn constant(&mut self, e: &'a ast::Expr, what: &str) -> Check<f64> {
        match self.reads(e)?.variable {
            Some(name) => not_constant(name.span, what),
            None => self.number(e, what),
        }
    }

    pub fn number(&mut self, e: &'a ast::Expr, what: &str) -> Check<f64> {
        let scalar = self.scalar(e, what)?;
        self.graph
            .value(scalar)
            .map_or_else(|| not_constant(e.span, what), Ok)
    }

    /// The sign of `inf` or `-inf`.
    pub fn infinity(&self, e: &ast::Expr) -> Option<f64> {
        match &e.kind {
            ExprKind::Negate(inner) => self.infinity(inner).map(|sign| -sign),
            ExprKind::Name(name) if self.locals.iter().all(|local| local.0 != name) => matches!(
                self.scope.meaning(name)?,
                Meaning::Builtin(Builtin::Infinity)
            )
            .then_some(1.0),
            _ => None,
        }
    }

    pub fn whole(&mut self, e: &'a ast::Expr, what: &str) -> Check<i64> {
        let number = self.number(e, what)?;
        whole(number, e.span, what)
    }

    pub fn scalar(&mut self, e: &'a ast::Expr, what: &str) -> Check<Expr> {
        Ok(real(&self.single(e, what)?, e.span, what)?.parts[0])
    }

    pub fn numeric(&mut self, e: &'a ast::Expr) -> Check<Value> {
        let value = self.value(e)?;
        if value.rank == Rank::Condition {
            let help = "write `if(comparison, 1, 0)`";
            return fail("type", e.span, "a comparison is not a number", help);
        }
        Ok(value)
    }

    pub fn condition(&mut self, e: &'a ast::Expr) -> Check<Expr> {
        let value = self.value(e)?;
        if value.rank != Rank::Condition {
            let message = format!("a comparison is needed here, but this is {}", value.rank);
            return fail(
                "type",
                e.span,
                message,
                "compare with `<`, `<=`, `>` or `>=`, as in `x > 0`",
            );
        }
        Ok(value.parts[0])
    }

    /// Functions that call each other nest deeper than one stack holds, so the stack grows as needed.
    pub fn value(&mut self, e: &'a ast::Expr) -> Check<Value> {
        let value = stacker::maybe_grow(1 << 20, 8 << 20, || self.evaluate(e));
        // Check the size limit first, so that another error does not mask it.
        self.check_size(0, e.span)?;
        value
    }

    fn evaluate(&mut self, e: &'a ast::Expr) -> Check<Value> {
        let value = match &e.kind {
            ExprKind::Number(number) => return Ok(Value::scalar(self.graph.number(*number))),
            ExprKind::Name(name) => return self.name(name, e.span),
            ExprKind::Vector(items) => return self.vector(items, e.span),
            ExprKind::Index { base, indices } => return self.index(base, indices),
            ExprKind::Call {
                function,
                arguments,
            } => self.call(function, arguments, e.span)?,
            ExprKind::Negate(inner) => self.numeric(inner)?.map(|part| self.graph.neg(part)),
            ExprKind::Power { base, exponent } => self.power(base, exponent)?,
            ExprKind::Sum(first, rest) => self.sum(first, rest)?,
            ExprKind::Product(first, rest) => self.product(first, rest)?,
            ExprKind::Compare(first, rest) => self.compare(first, rest)?,
            ExprKind::Not(inner) => {
                let inner = self.condition(inner)?;
                Value::new(Rank::Condition, [self.graph.unary(Unary::Not, inner)])
            }
            ExprKind::And(items) => self.connect(Binary::And, items)?,
            ExprKind::Or(items) => self.connect(Binary::Or, items)?,
            ExprKind::Apply { base, arguments } => {
                let value = self.value(base)?;
                self.elsewhere(&value, arguments, e.span)?
            }
            ExprKind::Text(_) | ExprKind::Intersection(_) => {
                return Err(Fault::Known);
            }
        };
        let mut constants = value
            .parts
            .iter()
            .filter_map(|&part| self.graph.value(part));
        match constants.find(|number| !number.is_finite()) {
            Some(number) => not_finite(number, e.span),
            None => Ok(value),
        }
    }

    pub fn name(&mut self, name: &str, span: Span) -> Check<Value> {
        if let Some((_, value)) = self.locals.iter().rfind(|local| local.0 == name) {
            return Ok(value.clone());
        }
        match self.scope.meaning(name) {
            Some(Meaning::Symbol(id)) => match &self.scope.symbols[id] {
                // Shapes come before the `let`s, of which some read shapes.
                own if own.kind == Kind::Let && own.sound && own.value.is_none() => {
                    self.apply(id, &[], span)
                }
                _ => self.scope.value(id),
            },
            Some(Meaning::Builtin(Builtin::Infinity)) => fail(
                "value",
                span,
                "`inf` is no number",
                "it can be an end of `space`, a side after `on`, a place, or a limit of an integral",
            ),
            Some(Meaning::Derivative(base, axes)) => self.suffix_derivative(base, &axes, span),
            Some(Meaning::Builtin(Builtin::Pi)) => {
                Ok(Value::scalar(self.graph.named("pi", std::f64::consts::PI)))
            }
            Some(Meaning::Builtin(Builtin::Im)) => Ok(Value::new(
                Rank::Scalar,
                [Expr::ZERO, self.graph.number(1.0)],
            )),
            Some(Meaning::Builtin(Builtin::Normal)) => self.normal(name, span),
            Some(Meaning::Builtin(Builtin::Identity)) => self.identity(span),
            _ => Err(Fault::Known),
        }
    }

    fn vector(&mut self, items: &'a [ast::Expr], span: Span) -> Check<Value> {
        let mut rows = Vec::new();
        for item in items {
            rows.push((self.numeric(item)?, item));
        }
        let model = rows.iter().find(|row| !is_zero(row.1)).or(rows.first());
        let model = model.ok_or(Fault::Known)?.clone();
        let rank = match model.0.rank {
            Rank::Vector(columns) => Rank::Matrix(rows.len(), columns),
            Rank::Matrix(..) | Rank::Hooped(_) => {
                let help = "a value is a scalar, a vector `[a, b]` or a matrix `[[a, b], [c, d]]`";
                return fail("rank", model.1.span, "a matrix cannot be a component", help);
            }
            _ => Rank::Vector(rows.len()),
        };
        self.check_size(rank.size(), span)?;
        let complex = rows.iter().any(|row| row.0.is_complex());
        let mut parts = Vec::new();
        for row in rows {
            let (_, row) = agree(model.clone(), row, "the entries of a vector")?;
            parts.extend_from_slice(&row.widened(complex).parts);
        }
        Ok(Value::new(rank, parts))
    }

    fn index(&mut self, base: &'a ast::Expr, indices: &'a [ast::Expr]) -> Check<Value> {
        let mut value = self.numeric(base)?;
        for index in indices {
            let (count, rank) = match value.rank {
                Rank::Vector(length) => (length, Rank::Scalar),
                Rank::Matrix(rows, columns) => (rows, Rank::Vector(columns)),
                Rank::Hooped(side) => (side, Rank::Vector(side)),
                _ => {
                    return fail(
                        "rank",
                        index.span,
                        "a scalar has no components",
                        "remove the index",
                    );
                }
            };
            let position = self.whole(index, "an index")?;
            if !(1..=count as i64).contains(&position) {
                let message = format!("{} has no entry {position}", value.rank);
                return fail(
                    "index",
                    index.span,
                    message,
                    format!("indices count from 1 to {count}"),
                );
            }
            let start = (position as usize - 1) * rank.size();
            let entries = (start..start + rank.size()).map(|i| value.entry(i));
            value = Value::of_entries(rank, value.is_complex(), entries);
        }
        Ok(value)
    }

    fn sum(&mut self, first: &'a ast::Expr, rest: &'a [(AddOp, ast::Expr)]) -> Check<Value> {
        let mut total = (self.numeric(first)?, first);
        for (op, term) in rest {
            let so_far = if is_zero(total.1) { term } else { total.1 };
            let (a, b) = agree(total, (self.numeric(term)?, term), "the terms of a sum")?;
            let value = a.zip(&b, |a, b| match op {
                AddOp::Add => self.graph.add(a, b),
                AddOp::Subtract => self.graph.sub(a, b),
            });
            total = (value, so_far);
        }
        Ok(total.0)
    }

    fn product(&mut self, first: &'a ast::Expr, rest: &'a [(MulOp, ast::Expr)]) -> Check<Value> {
        let mut total = self.numeric(first)?;
        for (op, factor) in rest {
            total = match op {
                MulOp::Multiply => {
                    let right = self.numeric(factor)?;
                    self.multiply(&total, &right, first.span.to(factor.span))?
                }
                MulOp::Divide => self.divide(&total, factor)?,
            };
        }
        Ok(total)
    }

    fn compare(
        &mut self,
        first: &'a ast::Expr,
        rest: &'a [(CompareOp, ast::Expr)],
    ) -> Check<Value> {
        const SIDE: &str = "each side of a comparison";
        let mut left = self.scalar(first, SIDE)?;
        let mut links = Vec::new();
        for (op, next) in rest {
            let right = self.scalar(next, SIDE)?;
            links.push(match op {
                CompareOp::Less => self.graph.binary(Binary::Less, left, right),
                CompareOp::LessEqual => self.graph.binary(Binary::LessEqual, left, right),
                CompareOp::Greater => self.graph.binary(Binary::Less, right, left),
                CompareOp::GreaterEqual => self.graph.binary(Binary::LessEqual, right, left),
            });
            left = right;
        }
        Ok(Value::new(
            Rank::Condition,
            [self.fold(Binary::And, links)?],
        ))
    }

    fn connect(&mut self, op: Binary, items: &'a [ast::Expr]) -> Check<Value> {
        let items = items
            .iter()
            .map(|item| self.condition(item))
            .collect::<Check<_>>()?;
        Ok(Value::new(Rank::Condition, [self.fold(op, items)?]))
    }

    pub fn fold(&mut self, op: Binary, operands: Vec<Expr>) -> Check<Expr> {
        let folded = operands
            .into_iter()
            .reduce(|a, b| self.graph.binary(op, a, b));
        folded.ok_or(Fault::Known)
    }
}

fn is_zero(e: &ast::Expr) -> bool {
    matches!(e.kind, ExprKind::Number(0.0))
}

/// Requires two values to have the same rank. A literal `0` takes the rank of the other.
pub fn agree((a, left): Operand, (b, right): Operand, what: &str) -> Check<(Value, Value)> {
    if a.rank == b.rank {
        Ok((a, b))
    } else if is_zero(left) {
        Ok((b.map(|_| a.parts[0]), b))
    } else if is_zero(right) {
        let zero = a.map(|_| b.parts[0]);
        Ok((a, zero))
    } else {
        let message = format!("{what} must have one rank, but {} meets {}", a.rank, b.rank);
        let help = "take one component, as `w[1]`, or give every component, as `[a, b]`; only `0` fits any rank";
        let is_hoop = a.rank.sides().is_some() && a.rank.sides() == b.rank.sides();
        let help = if is_hoop { HOOP } else { help };
        fail("rank", right.span, message, help)
    }
}

/// Allows for rounding, as in `0.1*30`.
pub fn whole(number: f64, span: Span, what: &str) -> Check<i64> {
    if (number - number.round()).abs() > 1e-12 * number.abs() {
        let message = format!("{what} must be a whole number, but this is {number}");
        return fail(
            "value",
            span,
            message,
            format!("the nearest is {}", number.round()),
        );
    }
    Ok(number.round() as i64)
}

fn not_constant<T>(span: Span, what: &str) -> Check<T> {
    let message = format!("{what} must be constant, but this varies");
    fail(
        "not-constant",
        span,
        message,
        "use only numbers and `const`s here",
    )
}

#[cold]
fn not_finite<T>(number: f64, span: Span) -> Check<T> {
    let (message, help) = match number.is_nan() {
        true => (
            "this has no real value",
            "a root, a logarithm or a fractional power needs an argument that is not negative, and `asin` and `acos` one in [-1, 1]",
        ),
        false => (
            "this is infinite",
            "look for a zero in a divisor or a logarithm, or a number past 1e308",
        ),
    };
    fail("not-finite", span, message, help)
}
