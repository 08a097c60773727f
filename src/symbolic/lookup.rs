//! Known functions that are given by data rather than by a formula.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Binary, Derivative, Expr, Graph, Joined, Node};

pub trait Tabulated: Debug + Send + Sync {
    /// No two functions in a graph share a name.
    fn name(&self) -> &str;

    /// Appends, for each row of the arguments, the derivative that has the given order in each of
    /// them. It is NaN outside the data.
    fn evaluate(&self, arguments: &[&[f64]], orders: &[usize], out: &mut Vec<f64>);

    /// The lowest order of a derivative that may jump, where that is the value or the slope.
    fn first_jump(&self) -> Option<usize> {
        None
    }

    /// Whether it stands for Dirac's delta.
    fn is_delta(&self) -> bool {
        false
    }

    /// The message for a read at a point that is outside the data.
    fn outside(&self, point: &[f64]) -> String;

    /// The function's own form, where that is a spline.
    fn spline(&self) -> Option<Spline<'_>>;
}

/// A tensor product of B-splines.
pub struct Spline<'a> {
    pub axes: Vec<SplineAxis<'a>>,
    pub coefficients: &'a [f64],
}

pub struct SplineAxis<'a> {
    pub degree: usize,
    pub knots: &'a [f64],
    /// The step between its coefficients.
    pub stride: usize,
    /// Where the table has values.
    pub reach: RangeInclusive<f64>,
}

/// A table, or a derivative of it, read at a point.
#[derive(Clone, Debug)]
pub struct Lookup {
    pub table: Arc<dyn Tabulated>,
    /// Its axes are positions among the arguments.
    pub derivative: Derivative,
    /// They hold nothing trained, since kernels cannot read tables.
    pub arguments: Vec<Expr>,
}

impl PartialEq for Lookup {
    fn eq(&self, other: &Self) -> bool {
        self.table.name() == other.table.name()
            && (&self.derivative, &self.arguments) == (&other.derivative, &other.arguments)
    }
}

impl Lookup {
    pub fn evaluate(&self, arguments: &[&[f64]], out: &mut Vec<f64>) {
        self.table.evaluate(arguments, &self.orders(), out);
    }

    /// The derivative's order in each argument.
    pub fn orders(&self) -> Vec<usize> {
        let mut orders = vec![0; self.arguments.len()];
        for &position in self.derivative.axes() {
            orders[position] += 1;
        }
        orders
    }

    /// `k` for the value, and `∂1 ∂2 k` for the derivative by its first two arguments.
    pub fn spelling(&self) -> String {
        let by = self.derivative.axes().iter();
        by.map(|p| format!("∂{} ", p + 1)).collect::<String>() + self.table.name()
    }
}

impl Graph {
    pub fn table(&mut self, table: Arc<dyn Tabulated>, arguments: &[Expr]) -> Expr {
        self.lookup(Lookup {
            table,
            derivative: Derivative::default(),
            arguments: arguments.to_vec(),
        })
    }

    pub(super) fn lookup(&mut self, lookup: Lookup) -> Expr {
        self.intern(Node::Table(Arc::new(lookup)))
    }

    pub(super) fn reads_table(&self, e: Expr) -> bool {
        let nodes = self.reachable_within(&[e], |_| true);
        nodes
            .iter()
            .any(|&e| matches!(self.node(e), Node::Table(_)))
    }

    /// Each lookup under `roots` and each known integral of one, with the known condition under
    /// which its value is used: one in a branch of `if` is read only where that branch is taken.
    pub fn lookups(&mut self, roots: &[Expr]) -> Vec<(Expr, Expr)> {
        let nodes = self.reachable(roots);
        let is_lookup = |graph: &Graph, e: Expr| match graph.node(e) {
            Node::Joined(_) => !graph.holds_field(e) && graph.reads_table(e),
            node => matches!(node, Node::Table(_)),
        };
        if !nodes.iter().any(|&e| is_lookup(self, e)) {
            return Vec::new();
        }
        let guards = self.uses(roots, &nodes, false);
        let lookups = nodes.into_iter().rev().filter(|&e| is_lookup(self, e));
        lookups.map(|e| (e, guards[&e])).collect()
    }

    /// For each node under `roots` and in their integrals, the condition under which its value is used.
    pub fn uses_within(&mut self, roots: &[Expr]) -> FxHashMap<Expr, Expr> {
        self.uses(roots, &self.reachable_within(roots, |_| true), true)
    }

    /// The same for ascending nodes. Unless `within`, it heeds known conditions only, and no integrand.
    fn uses(&mut self, roots: &[Expr], nodes: &[Expr], within: bool) -> FxHashMap<Expr, Expr> {
        let (never, always) = (self.number(0.0), self.number(1.0));
        let mut guards: FxHashMap<Expr, Expr> = roots.iter().map(|&e| (e, always)).collect();
        for &e in nodes.iter().rev() {
            let guard = guards[&e];
            let passed = match (self.node(e), self.joined(e)) {
                (&Node::Select(condition, then, otherwise), _)
                    if within || !self.holds_field(condition) =>
                {
                    vec![
                        (condition, guard),
                        (then, self.select(condition, guard, never)),
                        (otherwise, self.select(condition, never, guard)),
                    ]
                }
                (_, Some(Joined::Integral(integral))) if within => {
                    vec![(integral.body, guard)]
                }
                (node, _) => node.operands().map(|operand| (operand, guard)).collect(),
            };
            for (operand, guard) in passed {
                let either = match guards.get(&operand) {
                    Some(&other) if other == always || guard == always => always,
                    Some(&other) if other != guard => self.binary(Binary::Or, other, guard),
                    _ => guard,
                };
                guards.insert(operand, either);
            }
        }
        guards
    }
}
