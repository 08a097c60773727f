//! `integral` and `mean`, over an interval or over a part of space.

use std::f64::consts::PI;

use rustc_hash::FxHashMap;

use super::arguments::positional;
use super::lowering::Lowering;
use super::value::{Rank, Value};
use crate::diagnostic::Span;
use crate::geometry::{Coordinate, Kind, Points, Region};
use crate::problem::TermKind;
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::names::scope::Kind as SymbolKind;
use crate::problem::statements::regions::Placement;
use crate::problem::statements::shapes::fields_in;
use crate::symbolic::{Binary, Expr, Graph, Integral, Node, Nodes, Rule, Unary};
use crate::syntax::ast::{self, Argument, ArgumentKind, Name};

const MAX_NESTING: usize = 3;
/// An integrand with more jumps and kinks is summed in one piece.
const MOST_BREAKS: usize = 8;
const FINEST_ORDER: usize = 512;

/// The integrand, and what says where it is taken.
pub fn integral_arguments(arguments: &[Argument]) -> Option<(&ast::Expr, Option<&Argument>)> {
    use ArgumentKind::{In, On, Over};
    match arguments {
        [body] => Some((positional(body)?, None)),
        [body, over] if matches!(over.kind, Over { .. } | In(_) | On(_)) => {
            Some((positional(body)?, Some(over)))
        }
        _ => None,
    }
}

impl<'a> Lowering<'a> {
    pub fn integral(
        &mut self,
        name: &Name,
        arguments: &'a [Argument],
        mean: bool,
        span: Span,
    ) -> Check<Value> {
        let (body, over) = integral_arguments(arguments).ok_or(Fault::Known)?;
        match over.map(|over| &over.kind) {
            Some(ArgumentKind::Over { variable, interval }) => {
                self.over_interval(body, variable, interval, mean, span)
            }
            _ => {
                let space = self.space(&name.text, name.span)?;
                let value = self.integrand(body)?;
                let (region, text) = self.region_of_integral(over, &value, span)?;
                self.over_space(&value, space.collect(), (region, text), mean, span)
            }
        }
    }

    fn integrand(&mut self, body: &'a ast::Expr) -> Check<Value> {
        let value = self.numeric(body)?;
        if self.graph.integral_depth(&value.parts) >= MAX_NESTING {
            let message = format!(
                "this makes {} nested integrals; the limit is {MAX_NESTING}",
                MAX_NESTING + 1
            );
            return fail(
                "limit",
                body.span,
                message,
                "give an inner one a field and an equation of its own",
            );
        }
        Ok(value)
    }

    fn over_interval(
        &mut self,
        body: &'a ast::Expr,
        variable: &'a Name,
        interval: &'a ast::Interval,
        mean: bool,
        span: Span,
    ) -> Check<Value> {
        const LIMIT: &str = "a limit of an integral";
        let ends = [
            self.scalar(&interval.lo, LIMIT)?,
            self.scalar(&interval.hi, LIMIT)?,
        ];
        self.require_known(ends[0], interval.lo.span, LIMIT)?;
        self.require_known(ends[1], interval.hi.span, LIMIT)?;
        // If the variable is one of the problem's coordinates, the fields are read at the variable.
        let id = self.scope.id(&variable.text);
        let s = match id.filter(|&id| self.scope.symbols[id].kind == SymbolKind::Coordinate) {
            Some(id) => self.scope.value(id)?,
            None => Value::scalar(self.graph.variable(&variable.text)),
        };
        if s.rank != Rank::Scalar {
            let message = format!("`{}` is a vector of coordinates", variable.text);
            let help = "for one component, write `integral(u(x[1] = s), s in [0, 1])`";
            return fail("rank", variable.span, message, help);
        }
        self.locals.push((&variable.text, s.clone()));
        let value = self.integrand(body);
        self.locals.pop();
        let interval = Interval {
            s: s.parts[0],
            share: self.graph.variable(&variable.text),
            ends,
            span,
        };
        Ok(value?.map(|body| interval.integral(self.graph, body, mean)))
    }

    /// The region is cut to where the integrand's fields all live, if there is such a place.
    fn region_of_integral(
        &mut self,
        over: Option<&'a Argument>,
        value: &Value,
        span: Span,
    ) -> Check<(Region, String)> {
        let (placement, kind, text) = match over.map(|over| &over.kind) {
            Some(ArgumentKind::On(parts)) => (
                self.parts(parts)?,
                TermKind::Boundary,
                "a part of the boundary",
            ),
            Some(ArgumentKind::In(shape)) => (
                Placement::inside(self.shape(shape)?),
                TermKind::Equation,
                "a shape",
            ),
            _ => (Placement::default(), TermKind::Equation, "the domain"),
        };
        if let Some(rest) = placement.rest {
            let message = "`rest` has a meaning only in a `boundary` statement";
            return fail(
                "region",
                rest,
                message,
                "name the parts, as in `on x = 0, hole`",
            );
        }
        let (shapes, span) = (&self.scope.shapes, over.map_or(span, |over| over.span));
        let (domain, homes) = (
            shapes.domain()?,
            shapes.homes(fields_in(self.graph, &value.parts)),
        );
        let region = placement
            .region(domain, kind, &homes, span)
            .or_else(|_| placement.region(domain, kind, &[], span));
        Ok((region?, text.to_owned()))
    }

    fn over_space(
        &mut self,
        value: &Value,
        space: Vec<usize>,
        (region, text): (Region, String),
        mean: bool,
        span: Span,
    ) -> Check<Value> {
        let (trial, _) = region.quadrature(2).map_err(|error| error.at(span))?;
        let on_boundary = !trial.normals.is_empty();
        let (mut to, mut variables) = (FxHashMap::default(), Vec::new());
        let normals = space
            .iter()
            .filter(|_| on_boundary)
            .map(|&axis| (axis, true));
        for (axis, is_normal) in space.iter().map(|&axis| (axis, false)).chain(normals) {
            let name = &self.scope.coordinates[axis].name;
            let (leaf, name) = match is_normal {
                true => (self.graph.normal(axis), format!("n_{name}")),
                false => (self.graph.coordinate(axis), name.clone()),
            };
            variables.push(self.graph.variable(&name));
            to.insert(leaf, variables[variables.len() - 1]);
        }
        let dimension = space.len() - usize::from(on_boundary);
        let rule = rule_of(text, region, space, dimension, on_boundary);
        let one = self.graph.number(1.0);
        let frame = self.scope.frame.as_ref();
        let density = frame.map_or(one, |frame| frame.measure(self.graph, on_boundary));
        let integrate = |graph: &mut Graph, body: Expr| {
            let body = graph.mul(density, body);
            let integral = Integral {
                body: graph.moved(&[body], &to, span)[0],
                variables: variables.as_slice().into(),
                rule: rule.clone(),
                order: None,
            };
            graph.integral(integral, span)
        };
        let measure = if mean {
            integrate(self.graph, one)
        } else {
            one
        };
        Ok(value.map(|body| {
            let total = integrate(self.graph, body);
            self.graph.div(total, measure)
        }))
    }
}

/// The region's quadrature, with columns for the `space` axes and then for their normals.
fn rule_of(
    name: String,
    region: Region,
    space: Vec<usize>,
    dimension: usize,
    normals: bool,
) -> Rule {
    let finest = if dimension == 0 { 1 } else { FINEST_ORDER };
    Rule::new(name, dimension.min(3), finest, move |order| {
        let found = region
            .quadrature(order)
            .ok()
            .filter(|found| found.0.count > 0);
        let (points, weights) = found.unwrap_or((Points::default(), vec![f64::NAN]));
        let column =
            |all: &[Vec<f64>], axis: usize| all.get(axis).cloned().unwrap_or(vec![f64::NAN]);
        let places = space.iter().map(|&axis| column(&points.coordinates, axis));
        let normals = space
            .iter()
            .filter(|_| normals)
            .map(|&axis| column(&points.normals, axis));
        Nodes {
            columns: places.chain(normals).collect(),
            weights,
        }
    })
}

fn gauss() -> Rule {
    let unit = Coordinate {
        name: String::new(),
        kind: Kind::Space,
        lo: 0.0,
        hi: 1.0,
        periodic: false,
        log: false,
        poles: [false; 2],
    };
    rule_of(
        "[0, 1]".to_owned(),
        Region::interior(&[unit]),
        vec![0],
        1,
        false,
    )
}

/// Takahasi and Mori's rule, whose nodes crowd to within 1e-15 of both ends.
fn tanh_sinh() -> Rule {
    const REACH: f64 = 3.09;
    Rule::new("(0, 1)".to_owned(), 1, 128, |order| {
        let step = 2.0 * REACH / order as f64;
        let node = |k: usize| {
            let u = step * (k as f64 + 0.5) - REACH;
            let odds = libm::exp(-PI * libm::sinh(u));
            let share = 1.0 / (1.0 + odds);
            (share, step * PI * libm::cosh(u) * share * share * odds)
        };
        let (shares, weights) = (0..order).map(node).unzip();
        Nodes {
            columns: vec![shares],
            weights,
        }
    })
}

/// `s` runs between the `ends`. Each smooth piece is mapped to `share` in [0, 1], so that the nodes
/// stay where they are when the ends move.
struct Interval {
    s: Expr,
    share: Expr,
    ends: [Expr; 2],
    span: Span,
}

impl Interval {
    fn integral(&self, graph: &mut Graph, body: Expr, mean: bool) -> Expr {
        let ([lo, hi], breaks) = (self.ends, self.breaks(graph, body));
        let (singular, length) = (self.is_singular(graph, body), graph.sub(hi, lo));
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

    fn mean(&self, graph: &mut Graph, mut body: Expr, [lo, hi]: [Expr; 2], singular: bool) -> Expr {
        let zero = graph.number(0.0);
        if singular {
            // A node may be rounded onto an end.
            let (after, before) = (graph.sub(self.s, lo), graph.sub(hi, self.s));
            let product = graph.mul(after, before);
            let inside = graph.binary(Binary::Less, zero, product);
            body = graph.select(inside, body, zero);
        }
        let length = graph.sub(hi, lo);
        let offset = graph.mul(length, self.share);
        let s = graph.add(lo, offset);
        let integral = Integral {
            body: self.at(graph, body, s),
            variables: [self.share].into(),
            rule: if singular { tanh_sinh() } else { gauss() },
            order: None,
        };
        graph.integral(integral, self.span)
    }

    fn at(&self, graph: &mut Graph, e: Expr, s: Expr) -> Expr {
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

    /// Whether a root, a logarithm or a fractional power meets zero at an end or at a kink.
    fn is_singular(&self, graph: &mut Graph, body: Expr) -> bool {
        graph.reachable(&[body]).into_iter().any(|e| {
            let (Node::Unary(Unary::Sqrt | Unary::Log, base) | Node::Binary(Binary::Pow, base, _)) =
                *graph.node(e)
            else {
                return false;
            };
            if graph.holds_field(base) || !graph.free_leaves(&[base]).contains(&self.s) {
                return false;
            }
            matches!(graph.node(base), Node::Unary(Unary::Abs, _))
                || self.ends.iter().any(|&end| {
                    let there = self.at(graph, base, end);
                    graph.value(there) == Some(0.0)
                })
        })
    }
}
