//! Values elsewhere, as `u(x = 0)` and `y(t = t - 1)`.

use rustc_hash::FxHashMap;

use super::lowering::Lowering;
use super::value::{Rank, Value};
use crate::diagnostic::{Diagnostic, Span};
use crate::problem::chart::BEYOND;
use crate::problem::fault::{Check, Fault, fail, list};
use crate::problem::names::scope::Kind;
use crate::symbolic::{Binary, Expr};
use crate::syntax::ast::{self, Argument, ArgumentKind, Name};

impl<'a> Lowering<'a> {
    /// `value` at the point that the arguments name. The coordinates that they leave out stay free.
    pub fn elsewhere(
        &mut self,
        value: &Value,
        arguments: &'a [Argument],
        span: Span,
    ) -> Check<Value> {
        let (mut to, mut value) = (FxHashMap::default(), value.clone());
        for argument in arguments {
            let ArgumentKind::Named {
                name,
                index,
                value: position,
            } = &argument.kind
            else {
                return Err(Fault::Known);
            };
            let axes = self.named_axes(name, index.as_ref())?;
            if self.graph.holds_field(axes.parts[0]) {
                value = self.at_value(&value, (name, &axes), position)?;
                continue;
            }
            let positions = match self.infinity(position) {
                Some(sign) => {
                    self.far_end(self.axis(&axes), sign, position.span)?;
                    Value::scalar(self.graph.number(sign * BEYOND))
                }
                None => self.numeric(position)?,
            };
            let Some(positions) = positions.narrowed() else {
                return fail(
                    "type",
                    position.span,
                    "a place must be real",
                    "take its `real` part",
                );
            };
            let is_origin = matches!(position.kind, ast::ExprKind::Number(0.0));
            if positions.rank != axes.rank && !is_origin {
                let message = format!(
                    "`{}` is {} here, but this is {}",
                    name.text, axes.rank, positions.rank
                );
                let help = "give a vector of coordinates a vector, or one component, as `x[1] = 0`";
                return fail("rank", position.span, message, help);
            }
            for (&axis, &at) in axes.parts.iter().zip(positions.parts.iter().cycle()) {
                self.require_place(at, position.span, "the place of a value")?;
                let own = self
                    .axis(&Value::scalar(axis))
                    .and_then(|axis| self.scope.coordinates.get(axis));
                if let Some(own) = own.filter(|it| {
                    it.is_listed()
                        && at != axis
                        && !self.graph.value(at).is_some_and(|at| it.admits(at))
                }) {
                    return fail(
                        "outside",
                        position.span,
                        format!("`{}` takes only the values {:?}", own.name, own.values),
                        "name one of those",
                    );
                }
                if to.insert(axis, self.wrapped(axis, at)).is_some() {
                    let message = format!("`{}` is given twice", name.text);
                    return fail("duplicate", argument.span, message, "remove one of the two");
                }
            }
        }
        let moved = self.graph.moved(&value.parts, &to, span);
        let mut parts = moved.into_iter();
        Ok(value.map(|part| parts.next().unwrap_or(part)))
    }

    /// A law, or something made of laws, at another value of its field.
    fn at_value(
        &mut self,
        value: &Value,
        (name, field): (&Name, &Value),
        position: &'a ast::Expr,
    ) -> Check<Value> {
        let (at, parts) = (
            self.scalar(position, "a law's argument")?,
            self.graph.unmarked(&value.parts),
        );
        if self.graph.field_leaves(&parts) != *field.parts || field.parts.len() > 1 {
            let message = format!("this is no function of the value of `{}` alone", name.text);
            return fail(
                "arguments",
                name.span,
                message,
                "name coordinates, as in `u(x = 0)`",
            );
        }
        let parts = self
            .graph
            .substitute(&parts, |_, e| (e == field.parts[0]).then_some(at));
        Ok(Value::new(value.rank, parts))
    }

    /// A place may read unknowns, and fields that are the same all over space.
    pub fn require_place(&self, e: Expr, span: Span, what: &str) -> Check<()> {
        let mut reads = self
            .graph
            .reachable_within(&[e], |e| self.graph.holds_field(e))
            .into_iter()
            .filter_map(|e| self.graph.field_read(e));
        if reads.all(|(field, _)| {
            self.scope
                .space
                .clone()
                .unwrap_or_default()
                .all(|axis| self.graph.lacks(field, axis))
        }) {
            return Ok(());
        }
        fail(
            "not-known",
            span,
            format!("{what} cannot depend on a field that varies in space"),
            "use coordinates, parameters, unknowns and fields of time alone here",
        )
    }

    /// The coordinates that `x` or `x[2]` stands for.
    fn named_axes(&mut self, name: &Name, index: Option<&'a ast::Expr>) -> Check<Value> {
        let axes = self
            .scope
            .value(self.scope.id(&name.text).ok_or(Fault::Known)?)?;
        let Some(index) = index else { return Ok(axes) };
        let (position, count) = (self.whole(index, "an index")?, axes.parts.len());
        if axes.rank == Rank::Scalar || !(1..=count as i64).contains(&position) {
            let message = format!(
                "`{}` is {}, and has no entry {position}",
                name.text, axes.rank
            );
            return fail(
                "index",
                index.span,
                message,
                "only a vector has indices, which count from 1",
            );
        }
        Ok(Value::scalar(axes.parts[position as usize - 1]))
    }

    /// A position along a periodic coordinate, brought into its interval.
    fn wrapped(&mut self, axis: Expr, at: Expr) -> Expr {
        let coordinate = self.axis(&Value::scalar(axis));
        let coordinate = coordinate.and_then(|axis| self.scope.coordinates.get(axis));
        let Some(coordinate) = coordinate.filter(|own| own.periodic && at != axis) else {
            return at;
        };
        let graph = &mut *self.graph;
        let [lo, hi, period] =
            [coordinate.lo, coordinate.hi, coordinate.hi - coordinate.lo].map(|x| graph.number(x));
        let (below, above) = (
            graph.binary(Binary::Less, at, lo),
            graph.binary(Binary::Less, hi, at),
        );
        let outside = graph.binary(Binary::Or, below, above);
        let offset = graph.sub(at, lo);
        let rest = graph.binary(Binary::Mod, offset, period);
        let wrapped = graph.add(lo, rest);
        graph.select(outside, wrapped, at)
    }
}

/// The parts of the arguments of a value elsewhere: the coordinates named, and the expressions.
pub fn named_arguments<'a>(
    scope: &crate::problem::Scope,
    arguments: &'a [Argument],
) -> Check<(Vec<&'a Name>, Vec<&'a ast::Expr>)> {
    let (mut names, mut expressions) = (Vec::new(), Vec::new());
    for argument in arguments {
        let ArgumentKind::Named { name, index, value } = &argument.kind else {
            let message = "a value elsewhere takes its arguments by name";
            let help = "name the coordinates that change, as in `u(x = 0)`; the others stay free";
            return fail("arguments", argument.span, message, help);
        };
        let kind = scope.id(&name.text).map(|id| scope.symbols[id].kind);
        let is_argument = kind == Some(Kind::Field) && scope.names_of(Kind::Law).next().is_some();
        if !is_argument && !matches!(kind, Some(Kind::Coordinate | Kind::Broken)) {
            let known: Vec<&str> = scope.names_of(Kind::Coordinate).collect();
            let error = Diagnostic::error(
                "unknown-name",
                format!("`{}` is not a coordinate", name.text),
            );
            let error = error
                .at(name.span)
                .help(format!("choose from {}", list(&known)));
            return Err(error.suggest(&name.text, known).into());
        }
        names.push(name);
        expressions.extend(index.iter().chain([value]));
    }
    Ok((names, expressions))
}
