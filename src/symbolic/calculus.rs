//! Forward and reverse differentiation, both from one table of local slopes.

use std::f64::consts::FRAC_2_SQRT_PI;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Binary, Expr, Graph, Node, Unary};

/// One term of an adjoint. Outside its guard it counts as zero, though its value may be NaN there.
#[derive(Clone, Copy)]
struct Contribution {
    guard: Option<Expr>,
    value: Expr,
}

/// One call of [`Graph::diff`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Differentiation {
    pub operand: Expr,
    pub axis: usize,
    pub result: Expr,
}

impl Graph {
    /// The nodes that have been differentiated so far, in any order and with repeats.
    pub fn differentiated(&self) -> impl Iterator<Item = Expr> {
        self.store.differentiated()
    }

    /// The total derivative along a coordinate. Normals and inputs count as constant.
    pub fn diff(&mut self, e: Expr, coordinate: usize) -> Expr {
        let zero = self.number(0.0);
        let taken = |graph: &Graph, e| graph.store.derivative(e, coordinate);
        let pending = self.reachable_through(&[e], |e| {
            self.may_vary(e, coordinate) && taken(self, e).is_none()
        });
        for e in pending {
            let derivative = match self.node(e) {
                &Node::Joined(index) => self.diff_joined(index, coordinate),
                Node::Field(..) if coordinate >= super::joined::FIRST_VARIABLE => zero,
                Node::Coordinate(_) => self.number(1.0),
                Node::Field(field, _) if self.lacks(*field, coordinate) => zero,
                Node::Field(field, derivative) => self.field(*field, derivative.with(coordinate)),
                _ => self.tangent(e, |graph, operand| taken(graph, operand).unwrap_or(zero)),
            };
            self.store.set_derivative(e, coordinate, derivative);
        }
        let result = taken(self, e).unwrap_or(zero);
        if let Some(trace) = &mut self.trace {
            trace.push(Differentiation {
                operand: e,
                axis: coordinate,
                result,
            });
        }
        result
    }

    /// The derivative by one node, with all other leaves held fixed.
    pub fn partial(&mut self, e: Expr, leaf: Expr) -> Expr {
        let zero = self.number(0.0);
        let mut tangents = FxHashMap::default();
        tangents.insert(leaf, self.number(1.0));
        for e in self.reachable_through(&[e], |e| e > leaf) {
            let tangent = self.tangent(e, |_, operand| *tangents.get(&operand).unwrap_or(&zero));
            if tangent != zero {
                tangents.insert(e, tangent);
            }
        }
        *tangents.get(&e).unwrap_or(&zero)
    }

    /// For each leaf, `Σ seed · ∂output/∂leaf`, by one reverse sweep.
    ///
    /// Masking an adjoint as it enters a branch would leave `0 · NaN` further down. So the branch's
    /// condition travels with the adjoint, and masks it only where paths meet or end.
    pub fn adjoints(&mut self, seeds: &[(Expr, Expr)], leaves: &[Expr]) -> Vec<Expr> {
        let outputs: Vec<Expr> = seeds.iter().map(|&(output, _)| output).collect();
        let wanted: FxHashSet<Expr> = leaves.iter().copied().collect();
        let mut active = wanted.clone();
        let mut sweep = self.reachable_through(&outputs, |e| !wanted.contains(&e));
        sweep.retain(|&e| self.node(e).operands().any(|a| active.contains(&a)) && active.insert(e));

        let mut shares: FxHashMap<Expr, Vec<Contribution>> = FxHashMap::default();
        for &(output, value) in seeds {
            shares
                .entry(output)
                .or_default()
                .push(Contribution { guard: None, value });
        }
        for &e in sweep.iter().rev() {
            let Some(incoming) = shares.remove(&e) else {
                continue;
            };
            let adjoint = self.join(&incoming);
            let mut send = |operand, share| shares.entry(operand).or_default().push(share);
            if let Some((condition, then, otherwise)) = self.branches(e) {
                let opposite = self.unary(Unary::Not, condition);
                for (branch, taken) in [(then, condition), (otherwise, opposite)] {
                    let guard = adjoint
                        .guard
                        .map_or(taken, |outer| self.binary(Binary::And, outer, taken));
                    send(
                        branch,
                        Contribution {
                            guard: Some(guard),
                            ..adjoint
                        },
                    );
                }
                continue;
            }
            for (position, operand) in self.node(e).operands().enumerate() {
                if active.contains(&operand) {
                    let value = self.times_slope(e, position, adjoint.value);
                    if self.literal(value) != Some(0.0) {
                        send(operand, Contribution { value, ..adjoint });
                    }
                }
            }
        }
        leaves
            .iter()
            .map(|leaf| self.masked_sum(shares.get(leaf).map_or(&[], Vec::as_slice)))
            .collect()
    }

    fn join(&mut self, shares: &[Contribution]) -> Contribution {
        let first = shares.first().and_then(|share| share.guard);
        if shares.iter().all(|share| share.guard == first) {
            return Contribution {
                guard: first,
                value: self.sum(shares.iter().map(|share| share.value)),
            };
        }
        let guards: Option<Vec<Expr>> = shares.iter().map(|share| share.guard).collect();
        let guard = guards.and_then(|mut guards| {
            guards.dedup();
            guards
                .into_iter()
                .reduce(|a, b| self.binary(Binary::Or, a, b))
        });
        Contribution {
            guard,
            value: self.masked_sum(shares),
        }
    }

    fn masked_sum(&mut self, shares: &[Contribution]) -> Expr {
        let zero = self.number(0.0);
        let terms: Vec<Expr> = shares
            .iter()
            .map(|share| {
                share
                    .guard
                    .map_or(share.value, |guard| self.select(guard, share.value, zero))
            })
            .collect();
        self.sum(terms)
    }

    /// The derivative of `e`, given those of its operands.
    fn tangent(&mut self, e: Expr, of: impl Fn(&Graph, Expr) -> Expr) -> Expr {
        let zero = self.number(0.0);
        if self
            .node(e)
            .operands()
            .all(|operand| of(self, operand) == zero)
        {
            return zero;
        }
        if let Some((condition, then, otherwise)) = self.branches(e) {
            return self.select(condition, of(self, then), of(self, otherwise));
        }
        let mut total = zero;
        for (position, operand) in self.node(e).operands().enumerate() {
            let tangent = of(self, operand);
            if tangent != zero {
                let term = self.times_slope(e, position, tangent);
                total = self.add(total, term);
            }
        }
        total
    }

    /// The condition and the two branches of an operation that picks one of its operands.
    fn branches(&mut self, e: Expr) -> Option<(Expr, Expr, Expr)> {
        match *self.node(e) {
            Node::Select(condition, then, otherwise) => Some((condition, then, otherwise)),
            // A tie goes to the second operand, so `max(x, 0)` has slope 0 at 0.
            Node::Binary(Binary::Min, a, b) => Some((self.binary(Binary::Less, a, b), a, b)),
            Node::Binary(Binary::Max, a, b) => Some((self.binary(Binary::Less, b, a), a, b)),
            _ => None,
        }
    }

    /// `factor` times the slope of `e` by its operand at `position`.
    fn times_slope(&mut self, e: Expr, position: usize, factor: Expr) -> Expr {
        let slope = match (self.node(e), position) {
            (Node::Add(..), _) | (Node::Sub(..), 0) => return factor,
            (Node::Sub(..) | Node::Neg(_), _) => return self.neg(factor),
            (&Node::Mul(_, b), 0) => return self.mul(factor, b),
            (&Node::Mul(a, _), _) => a,
            (&Node::Div(_, b), 0) => return self.div(factor, b),
            (&Node::Div(_, b), _) => {
                let ratio = self.div(e, b);
                self.neg(ratio)
            }
            (&Node::Powi(a, n), _) => {
                let lower = self.powi(a, n - 1);
                self.scale(f64::from(n), lower)
            }
            (&Node::Unary(op, a), _) => self.unary_slope(op, a, e),
            (&Node::Binary(op, a, b), _) => self.binary_slope(op, a, b, e, position),
            (Node::Table(lookup), _) => self.lookup(super::Lookup {
                derivative: lookup.derivative.with(position),
                ..(**lookup).clone()
            }),
            _ => self.number(0.0),
        };
        self.mul(slope, factor)
    }

    /// The slope of `y = op(x)`, in terms of `y` where that saves a kernel a second function call.
    fn unary_slope(&mut self, op: Unary, x: Expr, y: Expr) -> Expr {
        let one = self.number(1.0);
        match op {
            Unary::Sin => self.unary(Unary::Cos, x),
            Unary::Cos => {
                let sine = self.unary(Unary::Sin, x);
                self.neg(sine)
            }
            Unary::Tan => {
                let square = self.powi(y, 2);
                self.add(one, square)
            }
            Unary::Asin | Unary::Acos => {
                let square = self.powi(x, 2);
                let rest = self.sub(one, square);
                let root = self.unary(Unary::Sqrt, rest);
                let sign = self.number(if op == Unary::Asin { 1.0 } else { -1.0 });
                self.div(sign, root)
            }
            Unary::Atan => {
                let square = self.powi(x, 2);
                let total = self.add(one, square);
                self.div(one, total)
            }
            Unary::Sinh => self.unary(Unary::Cosh, x),
            Unary::Cosh => self.unary(Unary::Sinh, x),
            Unary::Tanh => {
                let square = self.powi(y, 2);
                self.sub(one, square)
            }
            Unary::Sech => {
                let tanh = self.unary(Unary::Tanh, x);
                let product = self.mul(y, tanh);
                self.neg(product)
            }
            Unary::Exp => y,
            Unary::Log => self.div(one, x),
            Unary::Sqrt => {
                let half = self.number(0.5);
                self.div(half, y)
            }
            Unary::Abs => self.unary(Unary::Sign, x),
            Unary::Erf | Unary::Erfc => {
                let square = self.powi(x, 2);
                let exponent = self.neg(square);
                let bell = self.unary(Unary::Exp, exponent);
                let sign = if op == Unary::Erf { 1.0 } else { -1.0 };
                self.scale(sign * FRAC_2_SQRT_PI, bell)
            }
            Unary::Gamma => {
                let digamma = self.binary(Binary::Polygamma, Expr::ZERO, x);
                self.mul(y, digamma)
            }
            Unary::Sign | Unary::Not => self.number(0.0),
        }
    }

    /// The slope of `y = op(a, b)` by its operand at `position`.
    fn binary_slope(&mut self, op: Binary, a: Expr, b: Expr, y: Expr, position: usize) -> Expr {
        let (zero, one) = (self.number(0.0), self.number(1.0));
        match (op, position) {
            (Binary::Pow, 0) => {
                let exponent = self.sub(b, one);
                let lower = self.pow(a, exponent);
                self.mul(b, lower)
            }
            (Binary::Pow, _) => {
                // `0^b` is flat in `b`, where the formula gives `0 · ∞`.
                let positive = self.binary(Binary::Less, zero, a);
                let log = self.unary(Unary::Log, a);
                let slope = self.mul(y, log);
                self.select(positive, slope, zero)
            }
            (Binary::Atan2, _) => {
                let (a2, b2) = (self.powi(a, 2), self.powi(b, 2));
                let radius2 = self.add(a2, b2);
                let across = if position == 0 { b } else { self.neg(a) };
                self.div(across, radius2)
            }
            (Binary::BesselJ | Binary::BesselY | Binary::BesselI | Binary::BesselK, 1) => {
                let order = self.value(a).unwrap_or(0.0);
                let shares = match op {
                    Binary::BesselI => [0.5, 0.5],
                    Binary::BesselK => [-0.5, -0.5],
                    _ => [0.5, -0.5],
                };
                let [lower, upper] = [-1.0, 1.0].map(|step| self.bessel(op, order + step, b));
                let (lower, upper) = (self.scale(shares[0], lower), self.scale(shares[1], upper));
                self.add(lower, upper)
            }
            (Binary::Polygamma, 1) => {
                let next = self.add(a, one);
                self.binary(op, next, b)
            }
            (Binary::Mod, 0) => one,
            (Binary::Mod, _) => {
                let whole_part = self.sub(y, a);
                self.div(whole_part, b)
            }
            _ => zero,
        }
    }
}
