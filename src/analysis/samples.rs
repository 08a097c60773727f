//! Values of expressions at sample points, bounds on their rounding, and their form in messages.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::geometry::{Kind, Points};
use crate::problem::{Problem, Support, Term, Unknown};
use crate::random::Random;
use crate::symbolic::{Evaluator, Expr, Graph, Node, Unary};

/// A rule samples no more terms than these.
pub const MOST_TERMS: usize = 256;
/// The fraction of an interval by which a point is moved off a boundary or the start time.
pub const NUDGE: f64 = 1e-9;
/// A value below this fraction of those around it is rounding, and counts as 0.
pub const NEGLIGIBLE: f64 = 1e-12;
/// Nodes times points in one evaluation: a few milliseconds.
const MOST_WORK: usize = 1 << 22;
/// The relative error allowed for an expression: some fifty roundings.
const ROUNDING: f64 = 1e-14;

/// `wanted` points, or fewer in a huge problem.
pub fn affordable(problem: &Problem, wanted: usize) -> usize {
    let work = problem.graph.len() + 16 * problem.coordinates.len();
    wanted.min(MOST_WORK / work).max(4)
}

/// A column for each root, which holds nothing trained.
pub fn known_values(graph: &Graph, roots: &[Expr], points: &Points) -> Vec<Vec<f64>> {
    points.evaluate(&Evaluator::new(graph, roots))
}

/// The largest size among the finite values, or 0.
pub fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.fold(0.0, |most, value| most.max(value.abs()))
}

/// The rows that lie where the term holds.
pub fn rows_in(term: &Term, points: &Points) -> Vec<usize> {
    match &term.support {
        Support::Region => term.region.rows_on(points),
        Support::Free { axes, .. } => {
            let free = axes.iter().map(|&axis| points.coordinates[axis].clone());
            term.region.rows_on(&Points::new(free.collect()))
        }
        Support::Listed(_) => (0..points.count).collect(),
    }
}

/// The points a little later, and a little along their normals: inward if `side` is −1.
pub fn nudged(problem: &Problem, points: &Points, side: f64) -> Points {
    let mut moved = points.clone();
    for (axis, coordinate) in problem.coordinates.iter().enumerate() {
        let step = NUDGE * (coordinate.hi - coordinate.lo);
        for (row, value) in moved.coordinates[axis].iter_mut().enumerate() {
            *value += match (coordinate.kind, points.normals.get(axis)) {
                (Kind::Time, _) => step,
                (_, Some(normals)) => side * step * normals[row],
                _ => 0.0,
            };
        }
    }
    moved
}

/// A generous bound on what rounding does to the value of `root`, so that `sin(pi*x)` at 1 is 0.
pub fn rounding(graph: &mut Graph, root: Expr) -> Expr {
    let mut sizes: FxHashMap<Expr, Expr> = FxHashMap::default();
    for e in graph.reachable(&[root]) {
        let own = graph.unary(Unary::Abs, e);
        let size = match *graph.node(e) {
            Node::Add(a, b) | Node::Sub(a, b) => graph.add(sizes[&a], sizes[&b]),
            Node::Mul(a, b) => {
                let [left, right] = [(a, b), (b, a)].map(|(rounded, factor)| {
                    let factor = graph.unary(Unary::Abs, factor);
                    graph.mul(sizes[&rounded], factor)
                });
                graph.add(left, right)
            }
            Node::Div(a, b) => {
                let divisor = graph.unary(Unary::Abs, b);
                graph.div(sizes[&a], divisor)
            }
            Node::Powi(a, exponent) if exponent > 0 => {
                let base = graph.unary(Unary::Abs, a);
                let slope = graph.powi(base, exponent - 1);
                graph.mul(slope, sizes[&a])
            }
            Node::Neg(a) | Node::Unary(Unary::Abs, a) => sizes[&a],
            Node::Unary(Unary::Sin | Unary::Cos | Unary::Tan, a) => graph.add(own, sizes[&a]),
            Node::Unary(Unary::Log, _) => {
                let one = graph.number(1.0);
                graph.add(own, one)
            }
            Node::Select(test, a, b) => graph.select(test, sizes[&a], sizes[&b]),
            _ => own,
        };
        sizes.insert(e, size);
    }
    graph.scale(ROUNDING, sizes[&root])
}

/// A column for each root. Each entry of Φ and each `unknown` takes random values that it could
/// have. They depend only on the leaf and the point's row, so calls with other points see the same.
pub fn possible_values(problem: &Problem, roots: &[Expr], points: &Points) -> Vec<Vec<f64>> {
    let graph = &problem.graph;
    let column = |leaf: Expr| {
        let mut random = Random::stream(0, FxBuildHasher.hash_one(graph.node(leaf)));
        let values = (0..points.count).map(|_| possible_value(problem, leaf, &mut random));
        (graph.node(leaf), values.collect())
    };
    let columns: FxHashMap<&Node, Vec<f64>> = graph
        .trained_leaves(roots)
        .into_iter()
        .map(column)
        .collect();
    Evaluator::new(graph, roots).run(points.count, |leaf| {
        (columns.get(leaf)).map_or_else(|| points.column(leaf), Vec::as_slice)
    })
}

fn possible_value(problem: &Problem, leaf: Expr, random: &mut Random) -> f64 {
    let Problem { graph, trial, .. } = problem;
    if let Node::Unknown(index) = *graph.node(leaf) {
        let Unknown { guess, bounds, .. } = trial.unknowns[index];
        let reach = 2.0 * if guess == 0.0 { 1.0 } else { guess.abs() };
        let (lo, hi) = bounds.unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
        let (lo, hi) = (lo.max(guess - reach), hi.min(guess + reach));
        return lo + (hi - lo) * random.uniform();
    }
    let is_positive = graph.field_read(leaf).is_some_and(|(field, derivative)| {
        let form = trial.forms.get(field).copied().flatten();
        derivative.order() == 0 && form.is_some_and(|form| form.positive)
    });
    match is_positive {
        true => random.normal().exp(),
        false => random.normal(),
    }
}

/// The coordinates that known parts of the roots read, ascending.
pub fn axes_read(graph: &mut Graph, roots: &[Expr]) -> Vec<usize> {
    let mut known = graph.reachable(roots);
    known.retain(|&e| !graph.holds_field(e));
    let axis = |graph: &Graph, e| match *graph.node(e) {
        Node::Coordinate(axis) => Some(axis),
        _ => None,
    };
    let free = graph.free_leaves(&known).into_iter();
    let mut axes: Vec<usize> = free.filter_map(|e| axis(graph, e)).collect();
    axes.sort_unstable();
    axes
}

/// To four digits.
pub fn figure(value: f64) -> String {
    with_digits(value, 4)
}

/// Two values, with enough digits to differ. One that is negligible beside the other is shown as 0.
pub fn figures(a: f64, b: f64) -> [String; 2] {
    let least = NEGLIGIBLE * (a - b).abs();
    let shown = |x: f64| if x.abs() < least { 0.0 } else { x };
    let pair = |digits| [a, b].map(|x| with_digits(shown(x), digits));
    let differing = (4..17).map(pair).find(|[a, b]| a != b);
    differing.unwrap_or_else(|| pair(4))
}

fn with_digits(value: f64, digits: usize) -> String {
    let value = format!("{value:.0$e}", digits - 1).parse().unwrap_or(value) + 0.0;
    match value.abs() {
        0.0 | 1e-3..1e6 => value.to_string(),
        _ => format!("{value:e}"),
    }
}

/// ` at t = 0, x = 1`, or nothing if there are no axes.
pub fn at_place(
    problem: &Problem,
    points: &Points,
    row: usize,
    axes: impl IntoIterator<Item = usize>,
) -> String {
    const SHOWN: usize = 4;
    let entry = |axis: usize| {
        let value = figure(points.coordinates[axis][row]);
        format!("{} = {value}", problem.coordinates[axis].name)
    };
    let mut entries: Vec<String> = axes.into_iter().take(SHOWN + 1).map(entry).collect();
    if let Some(more) = entries.get_mut(SHOWN) {
        *more = "…".into();
    }
    match entries.is_empty() {
        true => String::new(),
        false => format!(" at {}", entries.join(", ")),
    }
}

/// The coordinates that a term's points are sampled in.
pub fn axes_of(problem: &Problem, term: &Term) -> Vec<usize> {
    match &term.support {
        Support::Region => (0..problem.coordinates.len()).collect(),
        Support::Free { axes, .. } => axes.clone(),
        Support::Listed(_) => Vec::new(),
    }
}
