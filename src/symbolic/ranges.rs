//! The values that expressions can take over a box of coordinates, by interval arithmetic.

use rustc_hash::FxHashMap;

use super::{Binary, Expr, Graph, Interval, Node, Unary};

/// An interval for each node under some roots.
pub struct Ranges<'a> {
    graph: &'a Graph,
    /// Ascending.
    order: Vec<Expr>,
    /// For each node, its values and whether NaN may be among them.
    known: Vec<(Interval, bool)>,
}

impl<'a> Ranges<'a> {
    /// Nothing is known before [`Ranges::update`].
    pub fn new(graph: &'a Graph, roots: &[Expr]) -> Self {
        let order = graph.reachable(roots);
        let known = vec![(Interval::ALL, true); order.len()];
        Self {
            graph,
            order,
            known,
        }
    }

    /// The values of a node under the roots, NaN aside.
    pub fn of(&self, e: Expr) -> Interval {
        self.entry(e).0
    }

    pub fn may_be_nan(&self, e: Expr) -> bool {
        self.entry(e).1
    }

    fn entry(&self, e: Expr) -> (Interval, bool) {
        (self.order.binary_search(&e)).map_or((Interval::ALL, true), |index| self.known[index])
    }

    /// `cell` has an interval for each coordinate. `leaf` gives one for each normal, field, unknown, table,
    /// joined leaf, and coordinate past the cell.
    pub fn update(&mut self, cell: &[Interval], leaf: impl Fn(Expr) -> Interval) {
        for index in 0..self.order.len() {
            self.known[index] = self.compute(self.order[index], cell, &leaf);
        }
    }

    fn compute(
        &self,
        e: Expr,
        cell: &[Interval],
        leaf: &dyn Fn(Expr) -> Interval,
    ) -> (Interval, bool) {
        if let Some(value) = self.graph.value(e) {
            return (Interval::point(value).or_all(), value.is_nan());
        }
        let node = self.graph.node(e);
        let mut operands = [(Interval::ZERO, false); 3];
        for (slot, operand) in operands.iter_mut().zip(node.operands()) {
            *slot = self.entry(operand);
        }
        let [(a, a_nan), (b, b_nan), third] = operands;
        let nan = a_nan || b_nan;
        // As a condition, NaN is true.
        let truth = |x: Interval, nan| if nan { x.hull(Interval::TRUE) } else { x };
        match *node {
            Node::Coordinate(axis) | Node::Column(axis) if axis < cell.len() => (cell[axis], false),
            Node::Normal(_) => (leaf(e).within(Interval::new(-1.0, 1.0)), false),
            Node::Add(..) => (a + b, nan),
            Node::Sub(..) => (a - b, nan),
            Node::Mul(..) => (a * b, nan),
            Node::Div(..) => (a / b, nan || b.contains(0.0)),
            Node::Neg(_) => (-a, nan),
            Node::Powi(_, exponent) => (a.powi(exponent), nan),
            Node::Unary(Unary::Not, _) => (truth(a, nan).unary(Unary::Not), false),
            Node::Unary(op, _) => {
                let leaves = a.within(op.domain()) != a || (op == Unary::Gamma && a.lo < 0.0);
                (a.unary(op), nan || leaves)
            }
            Node::Binary(op @ (Binary::And | Binary::Or), ..) => {
                (truth(a, a_nan).binary(op, truth(b, b_nan)), false)
            }
            Node::Binary(op @ (Binary::Less | Binary::LessEqual), ..) => match a.binary(op, b) {
                holds if nan => (holds.hull(Interval::ZERO), false),
                holds => (holds, false),
            },
            Node::Binary(op, ..) => {
                let leaves = match op {
                    Binary::Pow => a.lo < 0.0,
                    Binary::Mod => b.contains(0.0),
                    Binary::BesselY | Binary::BesselK | Binary::Polygamma => b.lo < 0.0,
                    _ => false,
                };
                (a.binary(op, b), nan || leaves)
            }
            Node::Select(..) => match truth(a, a_nan) {
                Interval::ZERO => third,
                holds if holds.contains(0.0) => (b.hull(third.0), b_nan || third.1),
                _ => (b, b_nan),
            },
            _ => (leaf(e), false),
        }
    }

    /// Whether `holds` is true of every part of `cell`, which is halved until it is, or until about
    /// `budget` nodes have been worked out. False proves nothing.
    pub fn everywhere(
        &mut self,
        cell: &[Interval],
        leaf: impl Fn(Expr) -> Interval,
        budget: usize,
        mut holds: impl FnMut(&Self, &[Interval]) -> bool,
    ) -> bool {
        let axis = |&e: &Expr| match *self.graph.node(e) {
            Node::Coordinate(axis) | Node::Column(axis) if cell.get(axis)?.length() > 0.0 => {
                Some(axis)
            }
            _ => None,
        };
        let axes: Vec<usize> = self.order.iter().filter_map(axis).collect();
        let mut open = vec![(cell.to_vec(), 0)];
        for _ in 0..=budget / (self.order.len() + cell.len() + 1) {
            let Some((mut cell, depth)) = open.pop() else {
                break;
            };
            self.update(&cell, &leaf);
            if holds(self, &cell) {
                continue;
            }
            if depth >= MAX_HALVINGS * axes.len() {
                return false;
            }
            let axis = axes[depth % axes.len()];
            let (middle, mut upper) = (cell[axis].at(0.5), cell.clone());
            (cell[axis].hi, upper[axis].lo) = (middle, middle);
            open.extend([(upper, depth + 1), (cell, depth + 1)]);
        }
        open.is_empty()
    }
}

/// Along one coordinate.
const MAX_HALVINGS: usize = 24;

impl Graph {
    /// The values of `e`, NaN aside. See [`Ranges::update`].
    pub fn range(&self, e: Expr, cell: &[Interval], leaf: impl Fn(Expr) -> Interval) -> Interval {
        let mut ranges = Ranges::new(self, &[e]);
        ranges.update(cell, leaf);
        ranges.of(e)
    }

    /// Cuts each coordinate's interval to what `condition` allows, by passing ranges from the root
    /// down to the leaves. Operations that it cannot invert pass on nothing, so no point is lost.
    pub fn narrow(&self, condition: Expr, bounds: &mut [Interval]) {
        let mut forward = Ranges::new(self, &[condition]);
        forward.update(&[], |_| Interval::ALL);
        let non_negative = |e| forward.of(e).lo >= 0.0;
        let mut ranges = FxHashMap::default();
        ranges.insert(condition, Interval::TRUE);
        for &e in forward.order.iter().rev() {
            let Some(range) = ranges.remove(&e) else {
                continue;
            };
            let mut require =
                |operand, range| ranges.entry(operand).or_insert(Interval::ALL).cut(range);
            let around_zero = |radius: f64| Interval::new(-radius, radius);
            let node = self.node(e);
            let mut constants = node.operands().map(|operand| self.value(operand));
            match (node, constants.next().flatten(), constants.next().flatten()) {
                (&(Node::Coordinate(index) | Node::Column(index)), ..) => bounds[index].cut(range),
                (&Node::Binary(Binary::And, a, b), ..) if range == Interval::TRUE => {
                    require(a, range);
                    require(b, range);
                }
                (&Node::Binary(Binary::Less | Binary::LessEqual, a, b), lo, hi)
                    if range == Interval::TRUE =>
                {
                    require(
                        a,
                        Interval::new(f64::NEG_INFINITY, hi.unwrap_or(f64::INFINITY)),
                    );
                    require(
                        b,
                        Interval::new(lo.unwrap_or(f64::NEG_INFINITY), f64::INFINITY),
                    );
                }
                (&Node::Add(_, a), Some(c), _) | (&Node::Add(a, _), _, Some(c)) => {
                    require(a, range.shifted(-c))
                }
                (&Node::Add(a, b), ..) if non_negative(a) && non_negative(b) => {
                    require(a, Interval::new(0.0, range.hi));
                    require(b, Interval::new(0.0, range.hi));
                }
                (&Node::Sub(a, _), _, Some(c)) => require(a, range.shifted(c)),
                (&Node::Sub(_, a), Some(c), _) => require(a, range.scaled(-1.0).shifted(c)),
                (&Node::Mul(_, a), Some(c), _) | (&Node::Mul(a, _), _, Some(c)) => {
                    require(a, range.scaled(c.recip()))
                }
                (&Node::Div(a, _), _, Some(c)) => require(a, range.scaled(c)),
                (&Node::Neg(a), ..) => require(a, range.scaled(-1.0)),
                (&Node::Unary(Unary::Abs, a), ..) => require(a, around_zero(range.hi)),
                (&Node::Powi(a, 2), ..) => require(a, around_zero(range.hi.max(0.0).sqrt())),
                (&Node::Unary(Unary::Sqrt, a), ..) => {
                    require(a, Interval::new(0.0, range.hi * range.hi))
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;
    use crate::symbolic::Evaluator;

    #[test]
    fn every_operation_encloses_its_values() {
        use Binary::*;
        let mut graph = Graph::new();
        let (x, y) = (graph.coordinate(0), graph.coordinate(1));
        let mut roots = vec![
            graph.add(x, y),
            graph.sub(x, y),
            graph.mul(x, y),
            graph.div(x, y),
        ];
        let functions = Unary::FUNCTIONS
            .into_iter()
            .chain([Unary::Gamma, Unary::Not]);
        roots.extend(functions.map(|op| graph.unary(op, x)));
        roots.extend([-3, -2, -1, 2, 3].map(|n| graph.powi(x, n)));
        roots.extend(
            [Pow, Atan2, Min, Max, Mod, Less, LessEqual, And, Or].map(|op| graph.binary(op, x, y)),
        );
        roots.extend([BesselJ, BesselY, BesselI, BesselK].map(|op| graph.bessel(op, 1.0, x)));
        for e in roots.clone() {
            let below = graph.binary(Less, e, y);
            roots.push(graph.select(below, x, e));
        }
        let (evaluator, mut ranges) = (Evaluator::new(&graph, &roots), Ranges::new(&graph, &roots));
        let mut random = Random::new(1);
        for _ in 0..300 {
            let cell = [0, 1].map(|_| {
                let lo = (6.0 * random.normal()).round() / 2.0;
                Interval::new(lo, lo + (2.0 * random.normal()).exp())
            });
            let columns = cell.map(|side| [(); 16].map(|_| side.at(random.uniform())));
            ranges.update(&cell, |_| Interval::ALL);
            let values = evaluator.run(16, |leaf| {
                &columns[usize::from(*leaf == Node::Coordinate(1))]
            });
            for (&e, values) in roots.iter().zip(values) {
                let is_held = |&x: &f64| match x.is_nan() {
                    true => ranges.may_be_nan(e),
                    false => ranges.of(e).contains(x),
                };
                assert!(
                    values.iter().all(is_held),
                    "{:?} on {cell:?}",
                    graph.node(e)
                );
            }
        }
    }

    #[test]
    fn halving_proves_what_one_interval_cannot() {
        let mut graph = Graph::new();
        let x = graph.coordinate(0);
        let square = graph.powi(x, 2);
        let hump = graph.sub(x, square);
        let (cell, all) = ([Interval::UNIT], |_| Interval::ALL);
        assert_eq!(graph.range(hump, &cell, all), Interval::new(-1.0, 1.0));
        let is_below = |top: f64| {
            Ranges::new(&graph, &[hump])
                .everywhere(&cell, all, 10_000, |it, _| it.of(hump).hi < top)
        };
        assert_eq!([is_below(0.26), is_below(0.24)], [true, false]);
    }
}
