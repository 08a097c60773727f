//! A box around the points that satisfy a condition, so that a thin region is cheap to sample.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::symbolic::{Binary, Expr, Graph, Node, Unary};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub lo: f64,
    pub hi: f64,
}

impl Interval {
    pub const ALL: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);
    pub const UNIT: Self = Self::new(0.0, 1.0);
    const TRUE: Self = Self::new(1.0, 1.0);

    pub const fn new(lo: f64, hi: f64) -> Self {
        Self { lo, hi }
    }

    pub fn length(self) -> f64 {
        self.hi - self.lo
    }

    pub fn spanning(values: impl IntoIterator<Item = f64>) -> Self {
        let none = Self::new(f64::INFINITY, f64::NEG_INFINITY);
        values
            .into_iter()
            .fold(none, |so_far, x| so_far.hull(Self::new(x, x)))
    }

    pub fn at(self, share: f64) -> f64 {
        self.lo + share * self.length()
    }

    pub fn touches(self, other: Self) -> bool {
        self.lo <= other.hi && other.lo <= self.hi
    }

    pub fn grown(self, by: f64) -> Self {
        Self::new(self.lo - by, self.hi + by)
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    /// An end that is NaN in `other` says nothing.
    pub fn within(self, other: Self) -> Self {
        Self::new(self.lo.max(other.lo), self.hi.min(other.hi))
    }

    fn cut(&mut self, other: Self) {
        *self = self.within(other);
    }

    fn shifted(self, by: f64) -> Self {
        Self::new(self.lo + by, self.hi + by)
    }

    fn scaled(self, by: f64) -> Self {
        match by {
            _ if !by.is_normal() => Self::ALL,
            ..0.0 => Self::new(self.hi * by, self.lo * by),
            _ => Self::new(self.lo * by, self.hi * by),
        }
    }
}

/// Cuts each coordinate's interval to what `condition` allows, by passing ranges from the root
/// down to the leaves. Operations that it cannot invert pass on nothing, so no point is lost.
pub(super) fn narrow(graph: &Graph, condition: Expr, bounds: &mut [Interval]) {
    let order = graph.reachable(&[condition]);
    let non_negative = non_negative(graph, &order);
    let mut ranges = FxHashMap::default();
    ranges.insert(condition, Interval::TRUE);
    for &e in order.iter().rev() {
        let Some(range) = ranges.remove(&e) else {
            continue;
        };
        let mut require =
            |operand, range| ranges.entry(operand).or_insert(Interval::ALL).cut(range);
        let around_zero = |radius: f64| Interval::new(-radius, radius);
        let node = graph.node(e);
        let mut constants = node.operands().map(|operand| graph.value(operand));
        match (node, constants.next().flatten(), constants.next().flatten()) {
            (&Node::Coordinate(index), ..) => bounds[index].cut(range),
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
            (&Node::Add(a, b), ..) if non_negative.contains(&e) => {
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

/// Squares, absolute values and their sums.
fn non_negative(graph: &Graph, ascending: &[Expr]) -> FxHashSet<Expr> {
    let mut found = FxHashSet::default();
    for &e in ascending {
        let holds = match graph.node(e) {
            Node::Powi(_, exponent) => exponent % 2 == 0,
            Node::Unary(op, _) => matches!(op, Unary::Abs | Unary::Sqrt),
            Node::Add(a, b) | Node::Mul(a, b) | Node::Div(a, b) => {
                found.contains(a) && found.contains(b)
            }
            _ => graph.value(e).is_some_and(|value| value >= 0.0),
        };
        if holds {
            found.insert(e);
        }
    }
    found
}
