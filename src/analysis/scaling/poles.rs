//! Evens out equations whose coefficients have a pole at a side of the box, as the `1/r²` of polar
//! coordinates has. A plain mean square of such a residual sees only the points nearest the pole.

use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::problem::{Problem, TermKind};
use crate::random::Random;
use crate::settings::Sampler;
use crate::symbolic::{Evaluator, Expr, Graph, Node};

const POINTS: usize = 33;
const MOST_COORDINATES: usize = 7;

/// Divides each such residual by a factor that is near 1 where its coefficients have their usual
/// size, and grows with them beyond that.
pub fn even_out_poles(problem: &mut Problem) -> Result<()> {
    let Problem {
        graph,
        coordinates,
        terms,
        ..
    } = problem;
    if coordinates.len() > MOST_COORDINATES {
        return Ok(());
    }
    for term in terms
        .iter_mut()
        .filter(|term| term.kind == TermKind::Equation)
    {
        let points = term
            .sample(POINTS, Sampler::Lhs, &mut Random::new(0))
            .map_err(|error| error.at(term.span))?;
        for residual in &mut term.residuals {
            let mut squares = vec![graph.number(1.0)];
            for coefficient in known_coefficients(graph, *residual) {
                let evaluator = Evaluator::new(graph, &[coefficient]);
                // A thousand times nearer, `1/r` grows a thousandfold, which a mean square can bear.
                let has_pole = coordinates.iter().enumerate().any(|(axis, coordinate)| {
                    [
                        (coordinate.lo, coordinate.hi),
                        (coordinate.hi, coordinate.lo),
                    ]
                    .into_iter()
                    .any(|(side, other)| {
                        let [near, nearer] = [1e-4, 1e-7].map(|share| {
                            let mut moved = points.clone();
                            moved.coordinates[axis].fill(side + share * (other - side));
                            usual_size(&evaluator, &moved)
                        });
                        nearer > 1e5 * near
                    })
                });
                let usual = usual_size(&evaluator, &points);
                if has_pole && usual.is_normal() {
                    let relative = graph.scale(0.25 / usual, coefficient);
                    squares.push(graph.powi(relative, 2));
                }
            }
            let (sum, power) = (graph.sum(squares), graph.number(-0.5));
            let factor = graph.pow(sum, power);
            *residual = graph.mul(factor, *residual);
        }
    }
    Ok(())
}

/// The residual's slopes in Φ that vary, but with nothing trained.
fn known_coefficients(graph: &mut Graph, residual: Expr) -> Vec<Expr> {
    let mut leaves = graph.reachable(&[residual]);
    leaves.retain(|&e| matches!(graph.node(e), Node::Field(..)));
    let one = graph.number(1.0);
    let mut slopes = graph.adjoints(&[(residual, one)], &leaves);
    slopes.retain(|&slope| !graph.holds_field(slope) && graph.value(slope).is_none());
    slopes
}

/// The median magnitude.
fn usual_size(evaluator: &Evaluator, points: &Points) -> f64 {
    let mut sizes: Vec<f64> = points
        .evaluate(evaluator)
        .concat()
        .into_iter()
        .map(f64::abs)
        .collect();
    sizes.sort_by(f64::total_cmp);
    sizes.get(sizes.len() / 2).copied().unwrap_or(0.0)
}
