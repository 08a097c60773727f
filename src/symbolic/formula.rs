//! A function of the coordinates that needs no graph: quick at one point, and fit to be stored.

use serde::{Deserialize, Serialize};

use super::{Binary, Expr, Graph, Node, Unary};

/// A tape of up to this length is evaluated on the stack.
const SHORT: usize = 32;

/// The last operation gives the value. Operands are earlier positions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Formula(Vec<Operation>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Operation {
    Number(f64),
    Coordinate(usize),
    Add(usize, usize),
    Sub(usize, usize),
    Mul(usize, usize),
    Div(usize, usize),
    Neg(usize),
    Powi(usize, i32),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
    Select(usize, usize, usize),
}

impl Formula {
    /// `None` if `e` reads anything but coordinates and finite constants.
    pub fn new(graph: &mut Graph, e: Expr) -> Option<Self> {
        let folded = graph.fold_constants(&[e]);
        let nodes = graph.reachable(&folded);
        let at = |e: Expr| nodes.partition_point(|&earlier| earlier < e);
        let operation = |&e: &Expr| {
            Some(match *graph.node(e) {
                Node::Number(value) if value.is_finite() => Operation::Number(value),
                Node::Coordinate(axis) => Operation::Coordinate(axis),
                Node::Add(a, b) => Operation::Add(at(a), at(b)),
                Node::Sub(a, b) => Operation::Sub(at(a), at(b)),
                Node::Mul(a, b) => Operation::Mul(at(a), at(b)),
                Node::Div(a, b) => Operation::Div(at(a), at(b)),
                Node::Neg(a) => Operation::Neg(at(a)),
                Node::Powi(a, exponent) => Operation::Powi(at(a), exponent),
                Node::Unary(op, a) => Operation::Unary(op, at(a)),
                Node::Binary(op, a, b) => Operation::Binary(op, at(a), at(b)),
                Node::Select(c, a, b) => Operation::Select(at(c), at(a), at(b)),
                _ => return None,
            })
        };
        nodes.iter().map(operation).collect::<Option<_>>().map(Self)
    }

    pub fn at(&self, point: &[f64]) -> f64 {
        let run = |v: &mut [f64]| {
            for (index, operation) in self.0.iter().enumerate() {
                v[index] = match *operation {
                    Operation::Number(value) => value,
                    Operation::Coordinate(axis) => point[axis],
                    Operation::Add(a, b) => v[a] + v[b],
                    Operation::Sub(a, b) => v[a] - v[b],
                    Operation::Mul(a, b) => v[a] * v[b],
                    Operation::Div(a, b) => v[a] / v[b],
                    Operation::Neg(a) => -v[a],
                    Operation::Powi(a, 2) => v[a] * v[a],
                    Operation::Powi(a, exponent) => v[a].powi(exponent),
                    Operation::Unary(op, a) => op.eval(v[a]),
                    Operation::Binary(op, a, b) => op.eval(v[a], v[b]),
                    Operation::Select(c, a, b) => v[if v[c] != 0.0 { a } else { b }],
                };
            }
            v[self.0.len() - 1]
        };
        match self.0.len() {
            ..=SHORT => run(&mut [0.0; SHORT]),
            length => run(&mut vec![0.0; length]),
        }
    }

    pub fn reads(&self, axis: usize) -> bool {
        self.0.contains(&Operation::Coordinate(axis))
    }

    /// The same function in a graph.
    pub fn build(&self, graph: &mut Graph) -> Expr {
        let mut v: Vec<Expr> = Vec::new();
        for operation in &self.0 {
            v.push(match *operation {
                Operation::Number(value) => graph.number(value),
                Operation::Coordinate(axis) => graph.coordinate(axis),
                Operation::Add(a, b) => graph.add(v[a], v[b]),
                Operation::Sub(a, b) => graph.sub(v[a], v[b]),
                Operation::Mul(a, b) => graph.mul(v[a], v[b]),
                Operation::Div(a, b) => graph.div(v[a], v[b]),
                Operation::Neg(a) => graph.neg(v[a]),
                Operation::Powi(a, exponent) => graph.powi(v[a], exponent),
                Operation::Unary(op, a) => graph.unary(op, v[a]),
                Operation::Binary(op, a, b) => graph.binary(op, v[a], v[b]),
                Operation::Select(c, a, b) => graph.select(v[c], v[a], v[b]),
            });
        }
        v[v.len() - 1]
    }

    /// Whether a formula from a file can be evaluated at a point with this many coordinates.
    pub fn is_sound(&self, axes: usize) -> bool {
        let is_sound = |(index, operation): (usize, &Operation)| match *operation {
            Operation::Number(_) => true,
            Operation::Coordinate(axis) => axis < axes,
            Operation::Neg(a) | Operation::Powi(a, _) | Operation::Unary(_, a) => a < index,
            Operation::Add(a, b)
            | Operation::Sub(a, b)
            | Operation::Mul(a, b)
            | Operation::Div(a, b)
            | Operation::Binary(_, a, b) => a.max(b) < index,
            Operation::Select(c, a, b) => a.max(b).max(c) < index,
        };
        !self.0.is_empty() && self.0.iter().enumerate().all(is_sound)
    }
}
