//! The third step of planning: the problem as it is trained.

use super::analyse::Facts;
use super::choose::Choices;
use super::tuning::SOFTENED_SHARE;
use crate::analysis::SingularPoint;
use crate::geometry::Kind;
use crate::problem::Problem;
use crate::symbolic::{Expr, Node};

pub fn rewrite(facts: &Facts, choices: &Choices) -> Problem {
    let mut problem = facts.problem.clone();
    for (term, choice) in problem.terms.iter_mut().zip(&choices.terms) {
        term.weight = Some(choice.weight);
        (term.points, term.batch) = (choice.points, choice.batch);
        term.sampler = Some(choice.sampler);
    }
    soften(&mut problem, &facts.scaling.sharp);
    problem
}

/// For patches, which weight each row by its own size and refine towards singular points.
pub fn as_stated(problem: &Problem, stated: &[Vec<Expr>]) -> Problem {
    let mut problem = problem.clone();
    for (term, stated) in problem.terms.iter_mut().zip(stated) {
        term.residuals.clone_from(stated);
    }
    problem
}

/// A derivative of order m grows like 1/rᵐ towards a singular point, until the loss sees nothing
/// else. So each residual is multiplied by a factor that falls like rᵐ there.
fn soften(problem: &mut Problem, points: &[SingularPoint]) {
    let Problem {
        graph,
        coordinates,
        terms,
        ..
    } = problem;
    let mut factor = graph.number(1.0);
    for point in points {
        let size = point
            .at
            .iter()
            .map(|&(axis, _)| coordinates[axis].hi - coordinates[axis].lo)
            .fold(f64::MAX, f64::min);
        // Diffusion carries a jump only so far.
        let size = point.spread.map_or(size, |(time, rate)| {
            size.min((rate * (coordinates[time].hi - coordinates[time].lo)).sqrt())
        });
        let (radius, near) = (
            point.radius(graph, coordinates),
            graph.number(SOFTENED_SHARE * size),
        );
        let sum = graph.add(radius, near);
        let ratio = graph.div(radius, sum);
        factor = graph.mul(factor, ratio);
    }
    for residual in terms.iter_mut().flat_map(|term| &mut term.residuals) {
        let order = |e| match graph.node(e) {
            Node::Field(_, derivative) => derivative
                .axes()
                .iter()
                .filter(|&&axis| coordinates[axis].kind == Kind::Space)
                .count(),
            _ => 0,
        };
        let order = graph
            .reachable(&[*residual])
            .into_iter()
            .map(order)
            .max()
            .unwrap_or(0);
        let power = graph.powi(factor, order as i32);
        *residual = graph.mul(power, *residual);
    }
}
