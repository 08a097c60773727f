//! Vector calculus over the space coordinates. Every operator is built from the covariant derivative.

use super::algebra::{HOOP, planes};
use super::complex::Complex;
use super::frame::{Frame, Turn};
use super::lowering::Lowering;
use super::size_limit::Sharing;
use super::value::{Rank, Value};
use crate::diagnostic::Span;
use crate::problem::fault::{Check, fail};
use crate::problem::names::builtins::Operator;
use crate::symbolic::Expr;
use crate::syntax::ast::{self, Name};

/// The space coordinates that an operator acts on, and its span in the spec.
#[derive(Clone, Copy)]
struct Space<'a> {
    start: usize,
    dimension: usize,
    frame: Option<&'a Frame>,
    span: Span,
}

impl<'a> Space<'a> {
    /// The frame, if it has directions without a coordinate.
    fn hooped(self) -> Option<&'a Frame> {
        self.frame.filter(|frame| frame.hoops > 0)
    }

    fn square(self) -> Rank {
        match self.hooped() {
            Some(_) => Rank::Hooped(self.dimension),
            None => Rank::Matrix(self.dimension, self.dimension),
        }
    }
}

impl<'a> Lowering<'a> {
    fn acting(&self, builtin: &str, span: Span) -> Check<Space<'a>> {
        let axes = self.space(builtin, span)?;
        Ok(Space {
            start: axes.start,
            dimension: axes.len(),
            frame: self.scope.frame.as_ref(),
            span,
        })
    }

    pub fn identity(&mut self, span: Span) -> Check<Value> {
        let space = self.acting("identity", span)?;
        let (rank, side, one) = (space.square(), space.dimension, self.graph.number(1.0));
        self.check_size(rank.size(), span)?;
        let is_diagonal = |i: usize| i.is_multiple_of(side + 1) || i == side * side;
        let parts = (0..rank.size()).map(|i| if is_diagonal(i) { one } else { Expr::ZERO });
        Ok(Value::new(rank, parts))
    }

    /// The outward unit normal, for the built-in that needs it.
    pub fn normal(&mut self, builtin: &str, span: Span) -> Check<Value> {
        let axes = self.space(builtin, span)?;
        let rank = Rank::Vector(axes.len());
        Ok(match &self.scope.frame {
            Some(frame) => Value::new(rank, frame.normal(self.graph)),
            None => Value::new(rank, axes.map(|axis| self.graph.normal(axis))),
        })
    }

    pub fn operator(&mut self, op: Operator, e: &'a ast::Expr, name: &Name) -> Check<Value> {
        let (value, space) = (self.numeric(e)?, self.acting(&name.text, name.span)?);
        let (rank, dimension) = (value.rank, space.dimension);
        let refuse = |takes: &str, help: &str| {
            let message = format!("`{}` takes {takes}, but this is {rank}", name.text);
            fail("rank", e.span, message, help)
        };
        if space.frame.is_some()
            && ![Rank::Scalar, Rank::Vector(dimension), space.square()].contains(&rank)
        {
            let help = match rank == Rank::Matrix(dimension, dimension) {
                true => HOOP,
                false => "treat quantities that are no vector of space one by one, as `c[1]`",
            };
            return refuse(
                "only what has a component in each direction of the `coordinates`",
                help,
            );
        }
        let more = if op == Operator::Laplacian { 2 } else { 1 };
        let (leaves, order) = self.check_order(&value, more, name.span)?;
        if op != Operator::Div {
            // A second derivative in the result comes from at most `order/2` of those in `value`.
            let fields = if more == 2 {
                leaves * dimension / (order / 2)
            } else {
                0
            };
            self.check_size(fields.max(value.parts.len() * dimension), name.span)?;
        }
        let columns = match rank {
            Rank::Vector(length) => Some(length),
            _ => rank.sides().map(|sides| sides.1),
        };
        match op {
            Operator::Laplacian if space.frame.is_none() => {
                let curvatures =
                    self.each(dimension, Sharing::Pairs, name.span, |lowering, k| {
                        lowering.differentiate(&value, &[space.start + k; 2], name.span)
                    })?;
                Ok(self.total(&curvatures))
            }
            Operator::Grad | Operator::Laplacian if rank.sides().is_some() => refuse(
                "a scalar or a vector",
                "apply it to the rows, or use `diff`",
            ),
            Operator::Grad => self.gradient(space, &value),
            Operator::Laplacian => {
                let gradient = self.gradient(space, &value)?;
                self.divergence(space, &gradient)
            }
            Operator::Div if columns == Some(dimension) => self.divergence(space, &value),
            Operator::Div => refuse(
                &format!("a vector of length {dimension}, or a matrix of such rows"),
                "give one entry for each space coordinate, as in `div(k*grad(u))`",
            ),
            Operator::Curl => match (rank, planes(dimension)) {
                (Rank::Scalar, Some((Rank::Scalar, _))) => self.stream(space, &value),
                (Rank::Vector(length), Some((rank, planes))) if length == dimension => {
                    self.curl(space, &value, rank, planes)
                }
                _ => refuse(
                    "a vector of 2-D or 3-D space, or a scalar in 2-D",
                    "give one entry for each space coordinate",
                ),
            },
            Operator::NormalDerivative => self.normal_derivative(space, &value),
        }
    }

    /// One entry of the covariant derivative of `value` in a direction, per unit of length.
    fn slope(&mut self, space: Space, value: &Value, entry: usize, along: usize) -> Check<Complex> {
        let plain = Value::of_entries(Rank::Scalar, value.is_complex(), [value.entry(entry)]);
        let plain = self
            .differentiate(&plain, &[space.start + along], space.span)?
            .entry(0);
        let Some(frame) = space.frame else {
            return Ok(plain);
        };
        let mut slope = plain.map(|part| self.graph.div(part, frame.lengths[along]));
        let strides: &[usize] = match value.rank {
            Rank::Vector(_) => &[1],
            Rank::Matrix(..) => &[1, space.dimension],
            _ => &[],
        };
        for &Turn { from, rate, .. } in frame.turns.iter().filter(|turn| turn.along == along) {
            for stride in strides {
                let own = entry / stride % space.dimension;
                let other = |index: usize| value.entry(entry - own * stride + index * stride);
                if own == along {
                    let gain = other(from).mul(self.graph, Complex::real(rate));
                    slope = slope.add(self.graph, gain);
                } else if own == from {
                    let loss = other(along).mul(self.graph, Complex::real(rate));
                    slope = slope.sub(self.graph, loss);
                }
            }
        }
        Ok(slope)
    }

    fn over_radius(&mut self, frame: &Frame, z: Complex) -> Complex {
        z.map(|part| self.graph.div(part, frame.radius))
    }

    fn gradient(&mut self, space: Space, value: &Value) -> Check<Value> {
        let count = value.rank.size() * space.dimension;
        let mut entries = self.each(count, Sharing::Pairs, space.span, |lowering, k| {
            lowering.slope(space, value, k / space.dimension, k % space.dimension)
        })?;
        let rank = match (value.rank, space.hooped()) {
            (Rank::Vector(_), Some(frame)) => {
                entries.push(self.over_radius(frame, value.entry(frame.radial)));
                space.square()
            }
            (Rank::Vector(length), None) => Rank::Matrix(length, space.dimension),
            _ => Rank::Vector(space.dimension),
        };
        Ok(Value::of_entries(rank, value.is_complex(), entries))
    }

    fn divergence(&mut self, space: Space, value: &Value) -> Check<Value> {
        let rank = value
            .rank
            .sides()
            .map_or(Rank::Scalar, |sides| Rank::Vector(sides.0));
        let mut entries = Vec::new();
        for row in 0..rank.size() {
            let first = row * space.dimension;
            let mut terms = self.each(
                space.dimension,
                Sharing::Pairs,
                space.span,
                |lowering, k| lowering.slope(space, value, first + k, k),
            )?;
            if let Some(frame) = space.hooped() {
                let mut outward = value.entry(first + frame.radial);
                if rank != Rank::Scalar && row == frame.radial {
                    outward = outward.sub(self.graph, value.entry(value.rank.size() - 1));
                }
                let spread = self.over_radius(frame, outward);
                terms.push(spread.map(|part| self.graph.scale(frame.hoops as f64, part)));
            }
            entries.push(Complex::sum(self.graph, &terms));
        }
        Ok(Value::of_entries(rank, value.is_complex(), entries))
    }

    fn curl(
        &mut self,
        space: Space,
        value: &Value,
        rank: Rank,
        planes: &[(usize, usize)],
    ) -> Check<Value> {
        let mut entries = Vec::new();
        for &(i, j) in planes {
            let (forward, backward) = (
                self.slope(space, value, j, i)?,
                self.slope(space, value, i, j)?,
            );
            entries.push(forward.sub(self.graph, backward));
        }
        Ok(self.oriented(space, Value::of_entries(rank, value.is_complex(), entries)))
    }

    /// The curl of the vector normal to the plane whose one component is `value`.
    fn stream(&mut self, space: Space, value: &Value) -> Check<Value> {
        let mut slopes = [
            self.slope(space, value, 0, 0)?,
            self.slope(space, value, 0, 1)?,
        ];
        if let Some(frame) = space.hooped() {
            let spread = self.over_radius(frame, value.entry(0));
            slopes[frame.radial] = slopes[frame.radial].add(self.graph, spread);
        }
        let entries = [slopes[1], slopes[0].map(|part| self.graph.neg(part))];
        Ok(self.oriented(
            space,
            Value::of_entries(Rank::Vector(2), value.is_complex(), entries),
        ))
    }

    fn oriented(&mut self, space: Space, value: Value) -> Value {
        let handedness = space.frame.map_or(1.0, |frame| frame.handedness);
        value.map(|part| self.graph.scale(handedness, part))
    }

    fn normal_derivative(&mut self, space: Space, value: &Value) -> Check<Value> {
        let normal = self.normal("dn", space.span)?;
        let mut entries = Vec::new();
        for entry in 0..value.rank.size() {
            let mut terms = Vec::new();
            for along in 0..space.dimension {
                let slope = self.slope(space, value, entry, along)?;
                let term = normal.entry(along).mul(self.graph, slope);
                terms.push(match space.frame {
                    Some(frame) => term.map(|part| frame.where_normal(self.graph, along, part)),
                    None => term,
                });
            }
            entries.push(Complex::sum(self.graph, &terms));
        }
        Ok(Value::of_entries(value.rank, value.is_complex(), entries))
    }
}
