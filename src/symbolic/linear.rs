//! A residual as a function of its trained leaves Φ: its slopes, its degree, and the value that it
//! gives a field.

use rustc_hash::FxHashMap;

use super::{Expr, Graph, Node};

impl Graph {
    /// The fields and derivatives that the roots read at their own point, ascending.
    pub fn field_leaves(&self, roots: &[Expr]) -> Vec<Expr> {
        let mut leaves = self.trained_leaves(roots);
        leaves.retain(|&e| matches!(self.node(e), Node::Field(..)));
        leaves
    }

    /// Their fields, unknowns, values elsewhere and integrals of fields, ascending.
    pub fn trained_leaves(&self, roots: &[Expr]) -> Vec<Expr> {
        let mut leaves = self.reachable_through(roots, |e| self.holds_field(e));
        leaves.retain(|&e| self.node(e).operands().next().is_none());
        leaves
    }

    /// The residual's slope in each leaf.
    pub fn slopes(&mut self, residual: Expr, leaves: &[Expr]) -> Vec<Expr> {
        let one = self.number(1.0);
        self.adjoints(&[(residual, one)], leaves)
    }

    /// Whether the residual is a sum of known data and known multiples of at least one trained leaf.
    pub fn is_linear(&self, residual: Expr) -> bool {
        let nodes = self.reachable_through(&[residual], |e| self.holds_field(e));
        Degrees::new(self, &nodes, |_, _| Some(1)).of(residual) == Some(1)
    }

    /// The value of `leaf` at which the residual is 0, if its slope in `leaf` is known and not 0.
    pub fn solve_for(&mut self, residual: Expr, leaf: Expr) -> Option<Expr> {
        let slope = self.partial(residual, leaf);
        if self.holds_field(slope) || self.value(slope) == Some(0.0) {
            return None;
        }
        let data = self.substitute(&[residual], |_, e| (e == leaf).then_some(Expr::ZERO))[0];
        Some(self.root(slope, data))
    }

    /// The field that `residual = 0` sets and the value that it gets, if the residual reads the
    /// value of one field at its own point and is linear in it.
    pub fn stated_value(&mut self, residual: Expr) -> Option<(usize, Expr)> {
        let [leaf] = self.field_leaves(&[residual])[..] else {
            return None;
        };
        let (field, derivative) = self.field_read(leaf)?;
        if derivative.order() > 0 || !self.joined_leaves(&[residual]).is_empty() {
            return None;
        }
        Some((field, self.solve_for(residual, leaf)?))
    }

    /// The solution of `slope · x + data = 0`.
    fn root(&mut self, slope: Expr, data: Expr) -> Expr {
        let ratio = self.div(data, slope);
        self.neg(ratio)
    }
}

/// A residual to first order in its trained leaves.
pub struct Expansion {
    pub leaves: Vec<Expr>,
    /// Its slope in each leaf.
    pub slopes: Vec<Expr>,
    /// Its value where every leaf is 0.
    pub data: Expr,
}

impl Expansion {
    pub fn of(graph: &mut Graph, residual: Expr) -> Self {
        let leaves = graph.trained_leaves(&[residual]);
        let slopes = graph.slopes(residual, &leaves);
        let data = graph.substitute(&[residual], |graph, e| match graph.holds_field(e) {
            true => leaves.binary_search(&e).is_ok().then_some(Expr::ZERO),
            false => Some(e),
        })[0];
        Self {
            leaves,
            slopes,
            data,
        }
    }

    /// The value that a linear residual gives its leaf, if it has only one.
    pub fn value(&self, graph: &mut Graph) -> Option<Expr> {
        (self.slopes.len() == 1).then(|| graph.root(self.slopes[0], self.data))
    }
}

/// Whether a coefficient has a pole of order 2 or more at some place. `size` gives its magnitude
/// at a distance from there, and is asked at `distance` and a thousand times nearer.
///
/// A simple pole does not count, since a mean square can bear it.
pub fn has_pole(distance: f64, size: impl Fn(f64) -> f64) -> bool {
    const NEARER: f64 = 1e3;
    /// Between the growth of `1/r` and that of `1/r²`.
    const GROWTH: f64 = 1e5;
    size(distance / NEARER) > GROWTH * size(distance)
}

/// Each node's degree as a polynomial in some leaves; `None` where it is no polynomial.
pub struct Degrees(FxHashMap<Expr, Option<u64>>);

impl Degrees {
    /// `nodes` ascend, and any other node has degree 0. `of_leaf` sees the degrees found so far.
    pub fn new(
        graph: &Graph,
        nodes: &[Expr],
        of_leaf: impl Fn(&Self, Expr) -> Option<u64>,
    ) -> Self {
        let mut degrees = Self(FxHashMap::default());
        for &e in nodes {
            let degree = match graph.node(e).operands().next() {
                None => of_leaf(&degrees, e),
                Some(_) => degrees.of_operation(graph.node(e)),
            };
            degrees.0.insert(e, degree);
        }
        degrees
    }

    /// The degrees in one node, which need not be a leaf.
    pub fn in_node(graph: &Graph, nodes: &[Expr], variable: Expr) -> Self {
        let mut degrees = Self(FxHashMap::default());
        for &e in nodes {
            let degree = if e == variable {
                Some(1)
            } else {
                degrees.of_operation(graph.node(e))
            };
            degrees.0.insert(e, degree);
        }
        degrees
    }

    pub fn of(&self, e: Expr) -> Option<u64> {
        self.0.get(&e).copied().unwrap_or(Some(0))
    }

    fn of_operation(&self, node: &Node) -> Option<u64> {
        let constant = |e| self.of(e) == Some(0);
        match *node {
            _ if node.operands().all(constant) => Some(0),
            Node::Add(a, b) | Node::Sub(a, b) => Some(self.of(a)?.max(self.of(b)?)),
            Node::Select(c, a, b) if constant(c) => Some(self.of(a)?.max(self.of(b)?)),
            Node::Mul(a, b) => self.of(a)?.checked_add(self.of(b)?),
            Node::Div(a, b) if constant(b) => self.of(a),
            Node::Neg(a) => self.of(a),
            Node::Powi(a, exponent) => self.of(a)?.checked_mul(exponent.try_into().ok()?),
            _ => None,
        }
    }
}
