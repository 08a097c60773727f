//! Shared nodes, questions about them, and walks over them.

use std::collections::BinaryHeap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::store::Store;
use super::{Derivative, Expr, Node};

#[derive(Clone, Debug)]
pub struct Graph {
    pub(super) store: Store,
    pub(super) joins: Arc<super::joined::Joins>,
    /// While there is one, [`Graph::diff`] adds each of its calls.
    pub trace: Option<Vec<super::Differentiation>>,
    pub(super) marks: super::divergence::Marks,
    /// The coordinates of each field that does not depend on all of them.
    arguments: Arc<FxHashMap<usize, Vec<usize>>>,
}

/// What is known of a whole expression without walking it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    value: Option<f64>,
    holds_field: bool,
    /// Bounds on the indices of the coordinates in it, which keep the gradient of a sum over
    /// thousands of coordinates from costing their square.
    lowest: u32,
    highest: u32,
    first_input: u32,
}

impl Default for Graph {
    fn default() -> Self {
        let mut graph = Self {
            store: Store::default(),
            joins: Arc::default(),
            arguments: Arc::default(),
            trace: None,
            marks: None,
        };
        graph.number(0.0);
        graph
    }
}

impl Graph {
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.store.len()
    }

    /// From now on, a clone copies none of the present nodes.
    pub fn share(&mut self) {
        self.store.share();
    }

    pub fn node(&self, e: Expr) -> &Node {
        &self.store.get(e).0
    }

    pub fn children(&self, e: Expr) -> Vec<Expr> {
        self.node(e).operands().collect()
    }

    /// The value of an expression made only of numbers and named constants.
    pub fn value(&self, e: Expr) -> Option<f64> {
        self.facts(e).value
    }

    pub fn holds_field(&self, e: Expr) -> bool {
        self.facts(e).holds_field
    }

    /// False only where `e` is sure to be constant along the coordinate.
    pub fn may_vary(&self, e: Expr, coordinate: usize) -> bool {
        let facts = self.facts(e);
        facts.holds_field || (facts.lowest as usize..=facts.highest as usize).contains(&coordinate)
    }

    /// The lowest index of an input in `e`, or `u32::MAX` where it holds none.
    pub(super) fn first_input(&self, e: Expr) -> u32 {
        self.facts(e).first_input
    }

    pub fn number(&mut self, value: f64) -> Expr {
        // Adding zero turns −0 into 0.
        self.intern(Node::Number(value + 0.0))
    }

    pub fn named(&mut self, name: impl AsRef<str>, value: f64) -> Expr {
        self.intern(Node::Named(name.as_ref().to_owned(), value))
    }

    pub fn coordinate(&mut self, index: usize) -> Expr {
        self.intern(Node::Coordinate(index))
    }

    /// The column of data with this index. Points hold such columns after their coordinates.
    pub fn column(&mut self, index: usize) -> Expr {
        self.column_at(self.joins.axes + index)
    }

    /// The column of data at this position among all the columns of some points.
    pub fn column_at(&mut self, position: usize) -> Expr {
        self.intern(Node::Column(position))
    }

    /// `data1` for [`Graph::column`] 0, and so on.
    pub fn column_name(&self, position: usize) -> String {
        format!("data{}", position.saturating_sub(self.joins.axes) + 1)
    }

    /// A coordinate less a number.
    pub fn shifted(&mut self, axis: usize, origin: f64) -> Expr {
        let (x, origin) = (self.coordinate(axis), self.number(origin));
        self.sub(x, origin)
    }

    pub fn normal(&mut self, coordinate: usize) -> Expr {
        self.intern(Node::Normal(coordinate))
    }

    pub fn field(&mut self, field: usize, derivative: Derivative) -> Expr {
        self.intern(Node::Field(field, derivative))
    }

    /// From now on, the field's derivative along any other coordinate is zero.
    pub fn restrict(&mut self, field: usize, arguments: &[usize]) {
        Arc::make_mut(&mut self.arguments).insert(field, arguments.to_vec());
    }

    pub fn lacks(&self, field: usize, coordinate: usize) -> bool {
        let arguments = self.arguments.get(&field);
        arguments.is_some_and(|arguments| !arguments.contains(&coordinate))
    }

    pub fn unknown(&mut self, index: usize) -> Expr {
        self.intern(Node::Unknown(index))
    }

    pub fn input(&mut self, index: usize) -> Expr {
        self.intern(Node::Input(index))
    }

    pub(super) fn find(&self, node: &Node) -> Option<Expr> {
        self.store.find(node)
    }

    pub(super) fn intern(&mut self, node: Node) -> Expr {
        if let Some(e) = self.find(&node) {
            return e;
        }
        let facts = self.facts_of(&node);
        self.store.push(node, facts)
    }

    fn facts(&self, e: Expr) -> &Facts {
        &self.store.get(e).1
    }

    fn facts_of(&self, node: &Node) -> Facts {
        let (lowest, highest) = match *node {
            Node::Coordinate(index) => (index as u32, index as u32),
            _ => (u32::MAX, 0),
        };
        let mut facts = Facts {
            value: self.value_of(node),
            holds_field: matches!(node, Node::Field(..) | Node::Unknown(_)),
            lowest,
            highest,
            first_input: match *node {
                Node::Input(index) => index as u32,
                _ => u32::MAX,
            },
        };
        let mut free: &[Expr] = &[];
        if let Node::Joined(index) = *node {
            (facts.holds_field, free) = self.dependence(index);
        }
        for operand in node.operands().chain(free.iter().copied()) {
            let inner = self.facts(operand);
            facts.holds_field |= inner.holds_field;
            facts.first_input = facts.first_input.min(inner.first_input);
            facts.lowest = facts.lowest.min(inner.lowest);
            facts.highest = facts.highest.max(inner.highest);
        }
        facts
    }

    pub(super) fn value_of(&self, node: &Node) -> Option<f64> {
        let of = |e| self.value(e);
        Some(match *node {
            Node::Number(value) | Node::Named(_, value) => value,
            Node::Coordinate(_) | Node::Normal(_) | Node::Field(..) | Node::Input(_) => {
                return None;
            }
            Node::Unknown(_) | Node::Column(_) | Node::Joined(_) | Node::Table(_) => return None,
            Node::Add(a, b) => of(a)? + of(b)?,
            Node::Sub(a, b) => of(a)? - of(b)?,
            Node::Mul(a, b) => of(a)? * of(b)?,
            Node::Div(a, b) => of(a)? / of(b)?,
            Node::Neg(a) => -of(a)?,
            Node::Powi(a, exponent) => of(a)?.powi(exponent),
            Node::Unary(op, a) => op.eval(of(a)?),
            Node::Binary(op, a, b) => op.eval(of(a)?, of(b)?),
            Node::Select(c, a, b) => of(if of(c)? != 0.0 { a } else { b })?,
        })
    }

    /// The operation of `e` on other operands, folded. A leaf is returned as it is.
    pub fn rebuild(&mut self, e: Expr, operands: &[Expr]) -> Expr {
        if self.node(e).operands().eq(operands.iter().copied()) {
            return e;
        }
        match *self.node(e) {
            Node::Add(..) => self.add(operands[0], operands[1]),
            Node::Sub(..) => self.sub(operands[0], operands[1]),
            Node::Mul(..) => self.mul(operands[0], operands[1]),
            Node::Div(..) => self.div(operands[0], operands[1]),
            Node::Neg(_) => self.neg(operands[0]),
            Node::Powi(_, exponent) => self.powi(operands[0], exponent),
            Node::Unary(op, _) => self.unary(op, operands[0]),
            Node::Binary(op, ..) => self.binary(op, operands[0], operands[1]),
            Node::Select(..) => self.select(operands[0], operands[1], operands[2]),
            Node::Table(ref lookup) => self.lookup(super::Lookup {
                arguments: operands.to_vec(),
                ..(**lookup).clone()
            }),
            _ => e,
        }
    }

    /// The roots and everything under them, ascending.
    pub fn reachable(&self, roots: &[Expr]) -> Vec<Expr> {
        self.reachable_through(roots, |_| true)
    }

    /// The nodes that `enter` accepts and that are reached through such nodes only, ascending.
    pub fn reachable_through(
        &self,
        roots: &[Expr],
        mut enter: impl FnMut(Expr) -> bool,
    ) -> Vec<Expr> {
        let mut frontier = Frontier::new(roots);
        let mut found = Vec::new();
        while let Some(e) = frontier.pop() {
            if enter(e) {
                found.push(e);
                frontier.open(self.node(e));
            }
        }
        found.reverse();
        found
    }

    /// Rewrites the roots. `replace` sees each original node once, parents first; where it answers,
    /// neither that node's operands nor the answer are searched.
    pub fn substitute(
        &mut self,
        roots: &[Expr],
        mut replace: impl FnMut(&mut Graph, Expr) -> Option<Expr>,
    ) -> Vec<Expr> {
        let mut frontier = Frontier::new(roots);
        let mut image = FxHashMap::default();
        let mut kept = Vec::new();
        while let Some(e) = frontier.pop() {
            if let Some(replacement) = replace(self, e) {
                image.insert(e, replacement);
            } else {
                kept.push(e);
                frontier.open(self.node(e));
            }
        }
        let mut operands = Vec::new();
        for &e in kept.iter().rev() {
            operands.clear();
            operands.extend(self.node(e).operands().map(|operand| image[&operand]));
            image.insert(e, self.rebuild(e, &operands));
        }
        roots.iter().map(|root| image[root]).collect()
    }

    /// The roots with every constant part, named or not, turned into a number.
    pub fn fold_constants(&mut self, roots: &[Expr]) -> Vec<Expr> {
        self.substitute(roots, |graph, e| {
            graph.value(e).map(|value| graph.number(value))
        })
    }
}

/// Yields nodes in descending order, each once, at a cost that does not depend on the rest of the graph.
struct Frontier(BinaryHeap<Expr>);

impl Frontier {
    fn new(roots: &[Expr]) -> Self {
        Self(roots.iter().copied().collect())
    }

    fn open(&mut self, node: &Node) {
        self.0.extend(node.operands());
    }

    fn pop(&mut self) -> Option<Expr> {
        let e = self.0.pop()?;
        while self.0.peek() == Some(&e) {
            self.0.pop();
        }
        Some(e)
    }
}
