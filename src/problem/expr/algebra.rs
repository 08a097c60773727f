//! Products, powers and functions of values of any rank, real or complex.

use super::complex::Complex;
use super::lowering::{Lowering, agree};
use super::value::{Rank, Value};
use crate::diagnostic::Span;
use crate::problem::fault::{Check, fail};
use crate::problem::names::builtins::{Algebra, Function};
use crate::symbolic::{Binary, Expr, Unary};
use crate::syntax::ast;

const MAX_BESSEL_ORDER: i64 = 1000;
const ADVECTION: &str = "put the matrix first: advection is `grad(w)*w`";

impl<'a> Lowering<'a> {
    /// A real or complex scalar.
    pub fn single(&mut self, e: &'a ast::Expr, what: &str) -> Check<Value> {
        let value = self.numeric(e)?;
        if value.rank != Rank::Scalar {
            let message = format!("{what} must be a scalar, but this is {}", value.rank);
            let help = "take one component, as `w[1]`, or reduce it, as `dot(w, w)`";
            return fail("rank", e.span, message, help);
        }
        Ok(value)
    }

    pub fn power(&mut self, base: &'a ast::Expr, exponent: &'a ast::Expr) -> Check<Value> {
        let base = self.single(base, "the base of a power")?;
        let exponent = self.single(exponent, "an exponent")?;
        if !base.is_complex() && !exponent.is_complex() {
            let power = self.graph.pow(base.parts[0], exponent.parts[0]);
            return Ok(Value::scalar(power));
        }
        let power = base.entry(0).pow(self.graph, exponent.entry(0));
        Ok(Value::of_entries(Rank::Scalar, true, [power]))
    }

    pub fn function(&mut self, op: Unary, e: &'a ast::Expr) -> Check<Value> {
        let value = self.single(e, "this function's argument")?;
        if value.is_complex()
            && let Some(image) = value.entry(0).apply(self.graph, op)
        {
            return Ok(Value::of_entries(Rank::Scalar, op != Unary::Abs, [image]));
        }
        let argument = real(&value, e.span, &format!("the argument of `{}`", op.name()))?;
        Ok(Value::scalar(self.graph.unary(op, argument.parts[0])))
    }

    pub fn bessel(&mut self, op: Binary, order: &'a ast::Expr, x: &'a ast::Expr) -> Check<Value> {
        let n = self.whole(order, "a Bessel function's order, which comes first,")?;
        if !(-MAX_BESSEL_ORDER..=MAX_BESSEL_ORDER).contains(&n) {
            let message = format!("this order is {n}; the limit is {MAX_BESSEL_ORDER}");
            return fail("limit", order.span, message, "use a lower order");
        }
        let x = self.scalar(x, "a Bessel function's argument")?;
        Ok(Value::scalar(self.graph.bessel(op, n as f64, x)))
    }

    pub fn divide(&mut self, value: &Value, divisor: &'a ast::Expr) -> Check<Value> {
        let by = self.single(divisor, "a divisor")?;
        if (by.parts.iter()).all(|&part| self.graph.value(part) == Some(0.0)) {
            let help = "check the constants in it, or guard the division with `if`";
            return fail("not-finite", divisor.span, "this divisor is zero", help);
        }
        let complex = value.is_complex() || by.is_complex();
        let entries = value.entries().map(|z| z.div(self.graph, by.entry(0)));
        Ok(Value::of_entries(value.rank, complex, entries))
    }

    pub fn multiply(&mut self, a: &Value, b: &Value, span: Span) -> Check<Value> {
        let complex = a.is_complex() || b.is_complex();
        let (inner, columns, rank) = match (a.rank, b.rank) {
            (Rank::Scalar, rank) => (1, rank.size(), rank),
            (rank, Rank::Scalar) => (1, 1, rank),
            (Rank::Matrix(rows, inner) | Rank::Hooped(rows @ inner), Rank::Vector(length))
                if inner == length =>
            {
                (inner, 1, Rank::Vector(rows))
            }
            (Rank::Matrix(rows, inner), Rank::Matrix(length, columns)) if inner == length => {
                (inner, columns, Rank::Matrix(rows, columns))
            }
            (Rank::Hooped(side), Rank::Hooped(_)) => (side, side, a.rank),
            (left, right) => {
                let help = match (left, right) {
                    (Rank::Vector(_), Rank::Vector(_)) => {
                        "for the scalar product, write `dot(a, b)`"
                    }
                    (Rank::Vector(_), _) => ADVECTION,
                    (Rank::Hooped(_), Rank::Matrix(..)) | (_, Rank::Hooped(_)) => HOOP,
                    _ => "the left factor needs as many columns as the right one has rows",
                };
                let message = format!("{left} cannot be multiplied by {right}");
                return fail("rank", span, message, help);
            }
        };
        self.check_size(rank.size().saturating_mul(inner), span)?;
        let hooped = matches!((a.rank, b.rank), (Rank::Hooped(_), Rank::Hooped(_)));
        let entries = (0..rank.size()).map(|i| {
            if hooped && i == inner * inner {
                return a.entry(i).mul(self.graph, b.entry(i));
            }
            let (row, column) = (i / columns * inner, i % columns);
            let pairs = (0..inner).map(|k| (a.entry(row + k), b.entry(k * columns + column)));
            Complex::inner(self.graph, pairs)
        });
        Ok(Value::of_entries(rank, complex, entries))
    }

    /// `dot` and `cross`.
    pub fn pair(&mut self, op: Function, a: &'a ast::Expr, b: &'a ast::Expr) -> Check<Value> {
        let name = if op == Function::Dot { "dot" } else { "cross" };
        let (left, right) = ((self.numeric(a)?, a), (self.numeric(b)?, b));
        let odd = |rank, span, help| {
            let message = format!("`{name}` takes two vectors, but this is {rank}");
            fail("rank", span, message, help)
        };
        for (value, e) in [&left, &right] {
            if value.rank.sides().is_some() {
                let help = "a matrix multiplies with `*`: advection is `grad(w)*w`";
                return odd(value.rank, e.span, help);
            }
        }
        let (u, v) = agree(left, right, &format!("the arguments of `{name}`"))?;
        let Rank::Vector(length) = u.rank else {
            return odd(u.rank, a.span, "multiply with `*`");
        };
        let complex = u.is_complex() || v.is_complex();
        if op == Function::Dot {
            let product = Complex::inner(self.graph, u.entries().zip(v.entries()));
            return Ok(Value::of_entries(Rank::Scalar, complex, [product]));
        }
        let Some((rank, planes)) = planes(length) else {
            let message = format!("`cross` needs vectors of length 2 or 3, not {length}");
            return fail("rank", a.span, message, "write the components out");
        };
        let entries = planes.iter().map(|&(i, j)| {
            let forward = u.entry(i).mul(self.graph, v.entry(j));
            let backward = u.entry(j).mul(self.graph, v.entry(i));
            forward.sub(self.graph, backward)
        });
        Ok(Value::of_entries(rank, complex, entries))
    }

    pub fn algebra(&mut self, op: Algebra, e: &'a ast::Expr) -> Check<Value> {
        let value = self.numeric(e)?;
        let (rank, complex) = (value.rank, value.is_complex());
        // In a sphere the hoop entry stands for two directions.
        let hoops = match rank {
            Rank::Hooped(side) => vec![value.entry(side * side); 3 - side],
            _ => Vec::new(),
        };
        let needs = |what: &str| {
            let message = format!("{what} is needed here, but this is {rank}");
            let help = "a matrix is `[[a, b], [c, d]]`, or the `grad` of a vector";
            fail("rank", e.span, message, help)
        };
        Ok(match (op, rank.sides()) {
            (Algebra::Real, _) => Value::new(rank, value.entries().map(|z| z.re)),
            (Algebra::Imag, _) => Value::new(rank, value.entries().map(|z| z.im)),
            (Algebra::Conj, _) => {
                Value::of_entries(rank, complex, value.entries().map(|z| z.conj(self.graph)))
            }
            (Algebra::Norm, _) => {
                let entries = value.entries().chain(hoops.into_iter().skip(1));
                let parts: Vec<Expr> = entries.flat_map(|z| [z.re, z.im]).collect();
                Value::scalar(self.graph.length(&parts))
            }
            (Algebra::Transpose, Some((rows, columns))) => {
                let turned =
                    (0..rows * columns).map(|i| value.entry(i % rows * columns + i / rows));
                let rank = if hoops.is_empty() {
                    Rank::Matrix(columns, rows)
                } else {
                    rank
                };
                Value::of_entries(rank, complex, turned.chain(hoops.first().copied()))
            }
            (Algebra::Trace, Some((rows, columns))) if rows == columns => {
                let diagonal = (0..rows).map(|i| value.entry(i * (rows + 1)));
                let terms: Vec<Complex> = diagonal.chain(hoops).collect();
                Value::of_entries(Rank::Scalar, complex, [Complex::sum(self.graph, &terms)])
            }
            (Algebra::Hoop, _) if !hoops.is_empty() => {
                Value::of_entries(Rank::Scalar, complex, [hoops[0]])
            }
            (Algebra::Transpose, _) => return needs("a matrix"),
            (Algebra::Trace, _) => return needs("a square matrix"),
            (Algebra::Hoop, _) => {
                let message = format!("{rank} has no hoop entry");
                return fail("rank", e.span, message, HOOP);
            }
        })
    }
}

pub const HOOP: &str = "under `coordinates axisymmetric` or `radial`, build matrices from `grad` and `identity`, which know the entry around the axis";

/// The rank of a cross product or a curl in so many dimensions, and the plane of each entry.
pub fn planes(dimension: usize) -> Option<(Rank, &'static [(usize, usize)])> {
    match dimension {
        2 => Some((Rank::Scalar, &[(0, 1)])),
        3 => Some((Rank::Vector(3), &[(1, 2), (2, 0), (0, 1)])),
        _ => None,
    }
}

pub fn real(value: &Value, span: Span, what: &str) -> Check<Value> {
    value.narrowed().map_or_else(
        || {
            let message = format!("{what} must be real, but this is complex");
            fail(
                "complex",
                span,
                message,
                "take `real`, `imag` or `abs` of it",
            )
        },
        Ok,
    )
}

/// `value`, which `e` states for `field`, with one part for each of the field's.
pub fn conform(field: &Value, value: Value, e: &ast::Expr, what: &str) -> Check<Value> {
    let value = match e.kind {
        ast::ExprKind::Number(0.0) => field.map(|_| Expr::ZERO),
        _ => value,
    };
    if value.rank != field.rank {
        let message = format!("{what} must be {}, but this is {}", field.rank, value.rank);
        return fail(
            "rank",
            e.span,
            message,
            "give one entry for each of the field's",
        );
    }
    match value.narrowed() {
        _ if field.is_complex() => Ok(value.widened(true)),
        Some(value) => Ok(value),
        None => {
            let message = format!("{what} is complex, but the field is real");
            let help = "declare the field with `{ complex }`, or take `real` of this";
            fail("complex", e.span, message, help)
        }
    }
}
