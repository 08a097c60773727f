//! An integral over an interval: its smooth pieces, and a rule for each that suits its ends.

use std::f64::consts::PI;

use rustc_hash::FxHashMap;

use super::integral::rule_of;
use crate::diagnostic::Span;
use crate::geometry::{Coordinate, Kind, Region};
use crate::symbolic::{Binary, Expr, Graph, Integral, Node, Nodes, Rule, Unary};

/// An integrand with more jumps and kinks is summed in one piece.
const MOST_BREAKS: usize = 8;
/// A zero of a higher order than this counts as one of this order.
const MOST_VANISHING: usize = 6;
/// A value below this at an end is a zero that was rounded, such as `sin(pi)`.
const ROUNDED_ZERO: f64 = 1e-14;

fn gauss() -> Rule {
    let unit = Coordinate {
        name: String::new(),
        kind: Kind::Space,
        lo: 0.0,
        hi: 1.0,
        periodic: false,
        log: false,
        poles: [false; 2],
        values: Vec::new(),
    };
    rule_of(
        "[0, 1]".to_owned(),
        Region::interior(&[unit]),
        vec![0],
        1,
        false,
    )
}

/// Takahasi and Mori's rule, whose nodes crowd to within 1e-15 of both ends. Its columns are the
/// distances from the two ends. The outermost nodes stand for all beyond them, where the integrand
/// goes with these powers of the distance.
fn tanh_sinh(powers: [f64; 2]) -> Rule {
    const REACH: f64 = 3.09;
    const TAIL: f64 = 12.0;
    let name = if powers == [0.0; 2] {
        "(0, 1)".to_owned()
    } else {
        format!("(0, 1) with poles {powers:?}")
    };
    Rule::new(name, 1, 256, move |order| {
        let step = 2.0 * REACH / order as f64;
        let place = |k: usize| step * (k as f64 + 0.5) - REACH;
        let share = |u: f64| 1.0 / (1.0 + libm::exp(-PI * libm::sinh(u)));
        let weight = |u: f64| step * PI * libm::cosh(u) * share(u) * share(-u);
        let mut weights: Vec<f64> = (0..order).map(place).map(weight).collect();
        for (end, power) in [0, order - 1]
            .into_iter()
            .zip(powers)
            .filter(|it| it.1 < 0.0)
        {
            let beyond = (order..).map(place).take_while(|&u| u < TAIL);
            let tail = beyond.map(|u| {
                step * PI * libm::cosh(u) * libm::exp(-(1.0 + power) * PI * libm::sinh(u))
            });
            weights[end] += tail.sum::<f64>() / share(place(0)).powf(power);
        }
        let columns = [1.0, -1.0]
            .map(|sign| (0..order).map(|k| share(sign * place(k))).collect())
            .into();
        Nodes { columns, weights }
    })
}

/// `s` runs between the `ends`. Each smooth piece is mapped to `share` in [0, 1], so that the nodes
/// stay where they are when the ends move.
pub struct Interval {
    pub s: Expr,
    /// The share, and what it lacks of 1.
    pub shares: [Expr; 2],
    pub ends: [Expr; 2],
    pub span: Span,
}

impl Interval {
    pub fn new(graph: &mut Graph, name: &str, s: Expr, ends: [Expr; 2], span: Span) -> Self {
        Self {
            s,
            shares: [
                graph.variable(name),
                graph.variable(&format!("(1 - {name})")),
            ],
            ends,
            span,
        }
    }

    pub fn integral(&self, graph: &mut Graph, body: Expr, mean: bool) -> Expr {
        let ([lo, hi], breaks) = (self.ends, self.breaks(graph, body));
        let (singular, length) = (
            !self.singular_bases(graph, body).is_empty(),
            graph.sub(hi, lo),
        );
        if breaks.is_empty() {
            let average = self.mean(graph, body, self.ends, singular);
            return if mean {
                average
            } else {
                graph.mul(length, average)
            };
        }
        let backwards = graph.binary(Binary::Less, hi, lo);
        let mut cuts = vec![
            graph.select(backwards, hi, lo),
            graph.select(backwards, lo, hi),
        ];
        for at in breaks {
            // Inserts it in order: each new cut is `at`, held between two neighbours.
            let mut sorted = vec![cuts[0]];
            for pair in cuts.windows(2) {
                let above = graph.binary(Binary::Max, pair[0], at);
                sorted.push(graph.binary(Binary::Min, pair[1], above));
            }
            sorted.extend(cuts.last());
            cuts = sorted;
        }
        let mut pieces = Vec::new();
        for pair in cuts.windows(2) {
            let average = self.mean(graph, body, [pair[0], pair[1]], singular);
            let length = graph.sub(pair[1], pair[0]);
            pieces.push(graph.mul(length, average));
        }
        let total = graph.sum(pieces);
        let opposite = graph.neg(total);
        let total = graph.select(backwards, opposite, total);
        if mean {
            graph.div(total, length)
        } else {
            total
        }
    }

    fn mean(&self, graph: &mut Graph, body: Expr, [lo, hi]: [Expr; 2], singular: bool) -> Expr {
        let (zero, length) = (graph.number(0.0), graph.sub(hi, lo));
        let offset = graph.mul(length, self.shares[0]);
        let s = graph.add(lo, offset);
        let (mut moved, mut rule, mut variables) =
            (self.at(graph, body, s), gauss(), &self.shares[..1]);
        if singular {
            let bases = self.singular_bases(graph, body);
            let exact: Option<FxHashMap<Expr, Expr>> = bases
                .iter()
                .map(|&base| self.distance(graph, base, s))
                .collect();
            let exact = exact.filter(|_| [lo, hi] == self.ends);
            let power = |end| {
                exact
                    .as_ref()
                    .and(Some(self.power(graph, body, end)).filter(|&it| -1.0 < it && it < 0.0))
                    .unwrap_or(0.0)
            };
            (rule, variables) = (tanh_sinh(self.ends.map(power)), &self.shares);
            // Without exact distances, a node may be rounded onto an end.
            let (after, before) = if exact.is_some() {
                (length, length)
            } else {
                (graph.sub(s, lo), graph.sub(hi, s))
            };
            let product = graph.mul(after, before);
            let inside = graph.binary(Binary::Less, zero, product);
            let value =
                graph.substitute_within(&[moved], &mut |_, e| exact.as_ref()?.get(&e).copied())[0];
            moved = graph.select(inside, value, zero);
        }
        graph.integral(
            Integral {
                body: moved,
                variables: variables.into(),
                rule,
                order: None,
            },
            self.span,
        )
    }

    /// For a base that is linear and 0 at an end: its value at `s`, and the same with no cancellation.
    fn distance(&self, graph: &mut Graph, base: Expr, s: Expr) -> Option<(Expr, Expr)> {
        let slope = graph.partial(base, self.s);
        let values = self.ends.map(|end| self.at(graph, base, end));
        let end = values.iter().position(|&it| graph.value(it) == Some(0.0))?;
        graph.value(slope)?;
        Some((
            self.at(graph, base, s),
            graph.mul(values[1 - end], self.shares[end]),
        ))
    }

    /// The power of the distance from an end that `e` goes with there, as far as its form shows.
    fn power(&self, graph: &mut Graph, e: Expr, end: Expr) -> f64 {
        let (mut powers, is_own) = (FxHashMap::<Expr, f64>::default(), |graph: &mut Graph, e| {
            graph.free_leaves(&[e]).contains(&self.s)
        });
        for e in graph.reachable(&[e]) {
            let of = |operand: Expr| powers.get(&operand).copied().unwrap_or(0.0);
            let power = match graph.node(e).clone() {
                Node::Mul(a, b) => of(a) + of(b),
                Node::Div(a, b) => of(a) - of(b),
                Node::Neg(a) | Node::Unary(Unary::Abs, a) => of(a),
                Node::Unary(Unary::Sqrt, a) => of(a) / 2.0,
                Node::Powi(a, power) => of(a) * f64::from(power),
                Node::Binary(Binary::Pow, a, b) => of(a) * graph.value(b).unwrap_or(0.0),
                // Two poles of one order may cancel.
                Node::Add(a, b) | Node::Sub(a, b) if of(a).min(of(b)) < 0.0 => {
                    if of(a) == of(b) && of(a) <= -1.0 {
                        0.0
                    } else {
                        of(a).min(of(b))
                    }
                }
                _ if graph.holds_field(e) || !is_own(graph, e) => 0.0,
                _ => self.vanishing(graph, e, end),
            };
            powers.insert(e, power);
        }
        powers[&e]
    }

    /// The order of a zero at an end.
    fn vanishing(&self, graph: &mut Graph, mut e: Expr, end: Expr) -> f64 {
        for order in 0..MOST_VANISHING {
            let there = self.at(graph, e, end);
            match graph.value(there) {
                Some(value) if value.is_nan() => break,
                Some(value) if value.abs() < ROUNDED_ZERO => e = graph.partial(e, self.s),
                _ => return order as f64,
            }
        }
        MOST_VANISHING as f64
    }

    /// Whether a known function of `s` alone has a pole at an end that no integral survives.
    pub fn diverges(&self, graph: &mut Graph, body: Expr) -> bool {
        let nodes = graph.reachable(&[body]);
        let has = |is: fn(&Node) -> bool| nodes.iter().any(|&e| is(graph.node(e)));
        let is_plain = has(|node| {
            matches!(
                node,
                Node::Div(..) | Node::Powi(_, ..0) | Node::Binary(Binary::Pow, ..)
            )
        }) && !has(|node| {
            matches!(node, Node::Unary(Unary::Log, _) | Node::Select(..))
        }) && graph.joined_leaves(&[body]).is_empty()
            && !graph.holds_field(body);
        is_plain
            && self.ends[0] != self.ends[1]
            && graph.free_leaves(&[body]) == [self.s]
            && self.ends.iter().any(|&end| {
                let there = self.at(graph, body, end);
                graph.value(there).is_some_and(|it| !it.is_finite())
                    && self.power(graph, body, end) <= -1.0
            })
    }

    pub fn at(&self, graph: &mut Graph, e: Expr, s: Expr) -> Expr {
        graph.moved(&[e], &FxHashMap::from_iter([(self.s, s)]), self.span)[0]
    }

    /// Where the body switches branch on a known function that is linear in `s`.
    fn breaks(&self, graph: &mut Graph, body: Expr) -> Vec<Expr> {
        use Binary::{Less, LessEqual, Max, Min};
        let Node::Coordinate(axis) = *graph.node(self.s) else {
            return Vec::new();
        };
        let (mut breaks, zero) = (Vec::new(), graph.number(0.0));
        for e in graph.reachable(&[body]) {
            let switch = match *graph.node(e) {
                _ if graph.holds_field(e) => continue,
                Node::Binary(Less | LessEqual | Min | Max, a, b) => graph.sub(a, b),
                Node::Unary(Unary::Abs | Unary::Sign, a) => a,
                _ => continue,
            };
            let slope = graph.diff(switch, axis);
            if !graph.value(slope).is_some_and(f64::is_normal) {
                continue;
            }
            let (start, rate) = (self.at(graph, switch, zero), graph.neg(slope));
            let root = graph.div(start, rate);
            let beyond = match [self.ends[0], root, self.ends[1]].map(|e| graph.value(e)) {
                [Some(lo), Some(root), Some(hi)] => (root - lo) * (hi - root) <= 0.0,
                _ => self.ends.contains(&root),
            };
            if !beyond && !breaks.contains(&root) {
                breaks.push(root);
            }
            if breaks.len() > MOST_BREAKS {
                return Vec::new();
            }
        }
        breaks
    }

    /// The operands of roots, logarithms and fractional powers that meet zero at an end or at a kink.
    fn singular_bases(&self, graph: &mut Graph, body: Expr) -> Vec<Expr> {
        let nodes = graph.reachable(&[body]).into_iter();
        let base_of = |e: Expr| {
            let (Node::Unary(Unary::Sqrt | Unary::Log, base) | Node::Binary(Binary::Pow, base, _)) =
                *graph.node(e)
            else {
                return None;
            };
            if graph.holds_field(base) || !graph.free_leaves(&[base]).contains(&self.s) {
                return None;
            }
            let is_kink = matches!(graph.node(base), Node::Unary(Unary::Abs, _));
            let vanishes = |&end: &Expr| {
                let there = self.at(graph, base, end);
                graph.value(there) == Some(0.0)
            };
            (is_kink || self.ends.iter().any(vanishes)).then_some(base)
        };
        nodes.filter_map(base_of).collect()
    }
}
