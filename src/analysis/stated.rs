//! The conditions that give a linear quantity a known value.

use rustc_hash::FxHashMap;

use super::samples::{MOST_TERMS, NUDGE, affordable, rows_in};
use crate::diagnostic::Span;
use crate::geometry::Points;
use crate::problem::{Problem, TermKind};
use crate::symbolic::{Expansion, Expr, Graph, Joined, Node};

const POINTS: usize = 128;
const MOST_CLAIMS: usize = 1024;

/// One component of a condition: `Σ slope · leaf + data = 0`, with known slopes and data.
pub struct Claim {
    pub term: usize,
    /// The coordinates that a `condition` fixes, as in `u(x = 0) = 1`. Its leaves are read there.
    pub pins: Vec<(usize, f64)>,
    pub form: Expansion,
}

/// The claims of every `initial`, `boundary` and `condition`, in the order written.
pub fn claims(problem: &mut Problem) -> Vec<Claim> {
    let Problem { graph, terms, .. } = problem;
    let (mut claims, mut integrals) = (Vec::new(), FxHashMap::default());
    let states = |kind| {
        matches!(
            kind,
            TermKind::Initial | TermKind::Boundary | TermKind::Condition
        )
    };
    let terms = terms
        .iter()
        .enumerate()
        .filter(|(_, term)| states(term.kind));
    let residuals = (terms.take(MOST_TERMS))
        .flat_map(|(index, term)| term.residuals.iter().map(move |&e| (index, term.kind, e)));
    for (term, kind, residual) in residuals.take(MOST_CLAIMS) {
        if !graph.is_linear(residual) {
            continue;
        }
        let mut form = Expansion::of(graph, residual);
        let pins = (kind == TermKind::Condition).then(|| unpin(graph, &mut form.leaves));
        for leaf in &mut form.leaves {
            // Equal integrals have variables of their own, so compare them with those renamed.
            if let Some(Joined::Integral(integral)) = graph.joined(*leaf).cloned() {
                let variables = integral.variables.iter().enumerate();
                let to = variables.map(|(k, &own)| (own, graph.input(k))).collect();
                let body = graph.moved(&[integral.body], &to, Span::default())[0];
                // Two rules cover the same region if their nodes and weights agree.
                let nodes = integral.rule.nodes(2);
                let numbers = nodes.columns.iter().flatten().chain(&nodes.weights);
                let key: (Vec<u64>, Expr) = (numbers.map(|x| x.to_bits()).collect(), body);
                *leaf = *integrals.entry(key).or_insert(*leaf);
            }
        }
        let pins = pins.flatten().unwrap_or_default();
        claims.push(Claim { term, pins, form });
    }
    claims
}

/// If all leaves are read at the same fixed coordinates, returns those and replaces the leaves by local reads.
fn unpin(graph: &mut Graph, leaves: &mut [Expr]) -> Option<Vec<(usize, f64)>> {
    let (mut shared, mut plain) = (None, Vec::new());
    for &leaf in &*leaves {
        let Some(Joined::Read(read)) = graph.joined(leaf).cloned() else {
            return None;
        };
        let mut pins = Vec::new();
        for (axis, at) in read.point.iter().enumerate() {
            if let Some(at) = at.filter(|&at| *graph.node(at) != Node::Coordinate(axis)) {
                pins.push((axis, graph.value(at)?));
            }
        }
        if *shared.get_or_insert_with(|| pins.clone()) != pins {
            return None;
        }
        plain.push(graph.field(read.field, read.derivative));
    }
    leaves.copy_from_slice(&plain);
    shared
}

impl Claim {
    /// Sample points at which the condition holds.
    pub fn points(&self, problem: &Problem) -> Points {
        let term = &problem.terms[self.term];
        let Ok(mut points) = term.fixed_sample(affordable(problem, POINTS)) else {
            return Points::new(vec![Vec::new(); problem.coordinates.len()]);
        };
        for &(axis, value) in &self.pins {
            points.coordinates[axis].fill(value);
        }
        points
    }

    /// The rows of `points` at which it holds.
    pub fn rows(&self, problem: &Problem, points: &Points) -> Vec<usize> {
        let mut rows = rows_in(&problem.terms[self.term], points);
        for &(axis, value) in &self.pins {
            let reach =
                10.0 * NUDGE * (problem.coordinates[axis].hi - problem.coordinates[axis].lo);
            rows.retain(|&row| (points.coordinates[axis][row] - value).abs() <= reach);
        }
        rows
    }
}
