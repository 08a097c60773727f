//! Calls of built-in functions and of the spec's own, and derivatives.

use std::ops::Range;

use super::arguments::{exact_argument, positional};
use super::complex::Complex;
use super::lowering::{Lowering, agree, whole};
use super::value::{Rank, Value};
use crate::diagnostic::Span;
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::names::builtins::{Builtin, Function};
use crate::problem::names::scope::{Id, Meaning};
use crate::symbolic::{Expr, Node};
use crate::syntax::ast::{self, Argument, Name};

pub const MAX_ORDER: usize = 8;
/// A function that expands to more calls than this is accepted only if nearly all of them are repeats.
const MAX_WRITTEN_CALLS: usize = 1_000_000;
const MAX_DISTINCT_CALLS: usize = 50_000;

pub fn check_order(order: usize, span: Span) -> Check<()> {
    if order <= MAX_ORDER {
        return Ok(());
    }
    let message = format!("this is a derivative of order {order}; the limit is {MAX_ORDER}");
    let help = "give a lower derivative a field and an equation of its own";
    fail("limit", span, message, help)
}

impl<'a> Lowering<'a> {
    pub fn call(&mut self, name: &Name, arguments: &'a [Argument], span: Span) -> Check<Value> {
        let is_builtin = matches!(self.scope.meaning(&name.text), Some(Meaning::Builtin(_)));
        if !is_builtin && arguments.iter().any(super::arguments::is_named) {
            let value = self.name(&name.text, name.span)?;
            return self.elsewhere(&value, arguments, span);
        }
        let given: Vec<&ast::Expr> = arguments.iter().filter_map(positional).collect();
        let function = match self.scope.meaning(&name.text) {
            Some(Meaning::Symbol(id)) => return self.apply(id, &given, span),
            Some(Meaning::Builtin(Builtin::Function(function))) => function,
            _ => return Err(Fault::Known),
        };
        match (function, given.as_slice()) {
            (Function::Unary(op), [a]) => self.function(op, a),
            (Function::Bessel(op), [order, x]) => self.bessel(op, order, x),
            (Function::Binary(op), operands) => {
                let operands = operands
                    .iter()
                    .map(|a| self.scalar(a, "this function's argument"));
                let operands = operands.collect::<Check<_>>()?;
                Ok(Value::scalar(self.fold(op, operands)?))
            }
            (Function::If, [condition, a, b]) => self.select(condition, a, b),
            (Function::Diff, [e, by @ ..]) => self.diff(e, by, span),
            (Function::Operator(op), [e]) => self.operator(op, e, name),
            (Function::Algebra(op), [e]) => self.algebra(op, e),
            (Function::Dot | Function::Cross, [a, b]) => self.pair(function, a, b),
            (Function::RandomFourier, _) => self.random_fourier(arguments, span),
            (Function::Sum | Function::Product, _) => self.series(function, arguments),
            (Function::Delta, [at]) => self.delta(at),
            _ if function.ranges() => self.integral(name, arguments, function, span),
            (Function::Net, _) => self.net(arguments, span),
            (Function::Exact, _) => {
                let (field, _) = exact_argument(arguments).ok_or(Fault::Known)?;
                self.scope.exact(field)
            }
            _ => Err(Fault::Known),
        }
    }

    pub fn apply(&mut self, id: Id, arguments: &[&'a ast::Expr], span: Span) -> Check<Value> {
        let definition = self.scope.symbols[id]
            .definition
            .as_deref()
            .ok_or(Fault::Known)?;
        let values = arguments.iter().map(|argument| self.value(argument));
        let call = (id, values.collect::<Check<Vec<_>>>()?);
        if let Some(value) = self.calls.get(&call) {
            return Ok(value.clone());
        }
        let outer = self.call_tree;
        if self.scope.symbols[id].written_calls > MAX_WRITTEN_CALLS {
            self.call_tree.get_or_insert((self.calls.len(), span));
        }
        if let Some((before, root)) = self.call_tree
            && self.calls.len() - before > MAX_DISTINCT_CALLS
        {
            let message = format!(
                "this call leads to over {MAX_WRITTEN_CALLS} others, and more than \
                 {MAX_DISTINCT_CALLS} of them differ, which is the limit"
            );
            return fail("limit", root, message, "use fewer levels of calls");
        }
        let names = definition.parameters.iter().map(|name| name.text.as_str());
        let callers = std::mem::replace(&mut self.locals, names.zip(call.1.clone()).collect());
        let value = self.value(&definition.body);
        self.locals = callers;
        self.call_tree = outer;
        let value = match value {
            Err(Fault::New(error)) if self.outside_spec => return Err(error.at(span).into()),
            value => value?,
        };
        self.calls.insert(call, value.clone());
        Ok(value)
    }

    fn select(
        &mut self,
        condition: &'a ast::Expr,
        a: &'a ast::Expr,
        b: &'a ast::Expr,
    ) -> Check<Value> {
        let condition = self.condition(condition)?;
        let decided = self.graph.value(condition).map(|truth| truth != 0.0);
        let (yes, no) = match (decided, self.numeric(a), self.numeric(b)) {
            // A constant condition may guard an index or a division, as in `if(i < d, x[i + 1], 0)`.
            (Some(true), taken, Err(Fault::New(fault)))
            | (Some(false), Err(Fault::New(fault)), taken)
                if matches!(fault.code, "index" | "not-finite") =>
            {
                return taken;
            }
            (_, yes, no) => agree((yes?, a), (no?, b), "the branches of `if`")?,
        };
        Ok(yes.zip(&no, |yes, no| self.graph.select(condition, yes, no)))
    }

    /// Adds values of one rank. The sum is a shallow tree, which keeps its derivatives cheap.
    pub fn total(&mut self, terms: &[Value]) -> Value {
        let rank = terms.first().map_or(Rank::Scalar, |first| first.rank);
        let entry = |i: usize| {
            let entries: Vec<Complex> = terms.iter().map(|term| term.entry(i)).collect();
            Complex::sum(self.graph, &entries)
        };
        let complex = terms.iter().any(Value::is_complex);
        Value::of_entries(rank, complex, (0..rank.size()).map(entry))
    }

    /// The space coordinates, for a built-in that needs some.
    pub fn space(&self, builtin: &str, span: Span) -> Check<Range<usize>> {
        let space = self.scope.space.clone().ok_or(Fault::Known)?;
        if space.is_empty() {
            let message = format!("`{builtin}` needs space coordinates, and there are none");
            return fail(
                "no-space",
                span,
                message,
                "declare them, as in `space x in [0, 1]`",
            );
        }
        Ok(space)
    }

    /// The index of the coordinate that a value is, if it is one.
    pub fn axis(&self, value: &Value) -> Option<usize> {
        match (value.rank, self.graph.node(value.parts[0])) {
            (Rank::Scalar, &Node::Coordinate(axis)) if !value.is_complex() => Some(axis),
            _ => None,
        }
    }

    pub fn suffix_derivative(&mut self, base: Id, letters: &[Id], span: Span) -> Check<Value> {
        let name = |id: Id| &self.scope.symbols[id].name.text;
        let mut axes = Vec::new();
        for &letter in letters {
            let Some(axis) = self.axis(&self.scope.value(letter)?) else {
                let (base, letter) = (name(base), name(letter));
                let message =
                    format!("`{letter}` is a vector of coordinates, so it cannot be a suffix");
                let help = format!("write `diff({base}, {letter}[1])` or `laplacian({base})`");
                return fail("rank", span, message, help);
            };
            axes.push(axis);
        }
        let value = self.scope.value(base)?;
        if value.rank == Rank::Condition {
            let help = "differentiate `if(comparison, a, b)` instead";
            return fail("type", span, "a comparison has no derivative", help);
        }
        self.require_arguments(name(base), &value, &axes, span)?;
        self.check_order(&value, axes.len(), span)?;
        self.differentiate(&value, &axes, span)
    }

    fn diff(&mut self, e: &'a ast::Expr, by: &[&'a ast::Expr], span: Span) -> Check<Value> {
        let value = self.numeric(e)?;
        let mut counts: Vec<(usize, usize)> = Vec::new();
        let mut order_may_follow = false;
        for argument in by {
            let given = self.numeric(argument)?;
            let number = self
                .graph
                .value(given.parts[0])
                .filter(|_| given.parts.len() == 1 && given.rank == Rank::Scalar);
            match (self.axis(&given), number, counts.last_mut()) {
                (Some(axis), ..) => counts.push((axis, 1)),
                (_, Some(number), Some((_, count))) if order_may_follow => {
                    let order = whole(number, argument.span, "a derivative's order")?;
                    let Ok(order) = usize::try_from(order) else {
                        let message = format!("a derivative cannot have order {order}");
                        return fail("value", argument.span, message, "use an order from 0 to 8");
                    };
                    *count = order;
                }
                _ => {
                    let help = "write `diff(u, x)`, `diff(u, x, 2)`, or `diff(u, x[1])` for a vector of coordinates";
                    return fail(
                        "arguments",
                        argument.span,
                        "`diff` needs a single coordinate here",
                        help,
                    );
                }
            }
            order_may_follow = number.is_none();
        }
        if let ast::ExprKind::Name(name) = &e.kind {
            let axes: Vec<usize> = counts.iter().map(|count| count.0).collect();
            self.require_arguments(name, &value, &axes, span)?;
        }
        let order = counts
            .iter()
            .fold(0, |order, count| count.1.saturating_add(order));
        self.check_order(&value, order, span)?;
        let axes = counts
            .into_iter()
            .flat_map(|(axis, count)| std::iter::repeat_n(axis, count));
        self.differentiate(&value, &axes.collect::<Vec<_>>(), span)
    }

    /// Gives the number of field derivatives in `value`, and their highest order after `more`.
    pub fn check_order(&self, value: &Value, more: usize, span: Span) -> Check<(usize, usize)> {
        let graph = &*self.graph;
        let order_of = |e: Expr| Some(graph.field_read(e)?.1.order());
        let inside = graph.reachable_within(&value.parts, |e| graph.holds_field(e));
        let orders: Vec<usize> = inside.into_iter().filter_map(order_of).collect();
        let order = more.saturating_add(orders.iter().copied().max().unwrap_or(0));
        check_order(order, span)?;
        Ok((orders.len(), order))
    }

    pub fn differentiate(&mut self, value: &Value, axes: &[usize], span: Span) -> Check<Value> {
        let mut value = value.clone();
        for &axis in axes {
            if let Some(own) = self.scope.coordinates.get(axis).filter(|it| it.is_listed()) {
                let message = format!(
                    "`{}` takes only the values of its list, so nothing has a derivative by it",
                    own.name
                );
                return fail("arguments", span, message, "give it an interval with `in`");
            }
            if let Some(search) = self.graph.searches(&value.parts).into_iter().find(|&e| {
                self.graph
                    .free_leaves(&[e])
                    .iter()
                    .any(|&leaf| *self.graph.node(leaf) == Node::Coordinate(axis))
            }) {
                return fail(
                    "arguments",
                    self.graph.span_of(search).max(span),
                    "a `maximum` or a `minimum` has no derivative",
                    "take the `maximum` of a derivative instead",
                );
            }
            value = value.map(|part| self.graph.written_diff(part, axis));
            self.check_size(0, span)?;
        }
        Ok(value)
    }
}
