//! How many collocation points each term gets.

use super::choose::has_many_coordinates;
use super::cost::Processor;
use super::tuning::*;
use crate::problem::{Problem, Term, TermKind};

/// For a second-order stage on a network of this many weights.
pub fn second_order(problem: &Problem, term: &Term, weights: usize, processor: Processor) -> usize {
    let equations = (problem.terms.iter()).filter(|term| term.kind == TermKind::Equation);
    let components: usize = equations.map(|term| term.residuals.len()).sum();
    let rows = match weights > processor.most_weights {
        true => ROWS_OF_MANY_WEIGHTS,
        false => ROWS_PER_WEIGHT * weights as f64,
    };
    let inside = (rows / components.max(1) as f64).max(FEWEST_POINTS);
    if let Some(listed) = term.listed() {
        return listed.min(MOST_OBSERVATIONS.max(inside as usize));
    }
    let share = term.dimension() as f64 / problem.coordinates.len() as f64;
    let count = match term.dimension() {
        0 => END_POINTS as f64,
        _ if term.kind == TermKind::Equation || share == 1.0 => inside,
        _ => (CONDITION_DENSITY * inside.powf(share)).min(inside / INSIDE_PER_CONDITION),
    };
    count.ceil() as usize
}

/// For first-order stages on one rung of the ladder.
pub fn first_order(problem: &Problem, term: &Term, rung: Rung) -> usize {
    if let Some(listed) = term.listed() {
        return listed.min(rung.points);
    }
    // With many coordinates an equation's point carries as many channels, and a boundary's one.
    let many = has_many_coordinates(problem);
    match (term.kind, term.dimension()) {
        (_, 0) => 2 * END_POINTS,
        (TermKind::Equation, _) if many => (MANY_COORDINATES * rung.points
            / problem.coordinates.len())
        .clamp(FEWEST_BATCH, rung.points / 4),
        (TermKind::Equation, _) => rung.points,
        (_, _) if many => 2 * rung.points,
        (_, 1) => rung.points / 4,
        (_, _) => rung.points / 2,
    }
}
