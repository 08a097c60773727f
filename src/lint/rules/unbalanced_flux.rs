//! Finds a steady problem of diffusion whose conditions all give the flux, and whose sources do not
//! equal what leaves. It has no solution. The rule knows one field, a linear equation of the form
//! `div(k*grad(u)) = f`, and up to three dimensions.
//!
//! ```pde
//! space x, y in [0, 1]
//! field u
//! equation -laplacian(u) = 1
//! boundary dn(u) = 0
//! condition mean(u) = 0
//! ```
//!
//! Let out what the sources put in.
//!
//! ```pde
//! space x, y in [0, 1]
//! field u
//! equation -laplacian(u) = 1
//! boundary dn(u) = -1/4
//! condition mean(u) = 0
//! ```

use crate::analysis::samples::figure;
use crate::diagnostic::Diagnostic;
use crate::geometry::Kind;
use crate::lint::Subject;
use crate::problem::{Term, TermKind};
use crate::symbolic::{Derivative, Evaluator, Expr, Graph};

/// Two orders of quadrature, which must agree.
const ORDERS: [usize; 2] = [12, 20];
/// The share of all sources and fluxes that may be left over.
const TOLERANCE: f64 = 0.02;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    find(subject).into_iter().collect()
}

/// A linear residual's slopes in these leaves and its known part, if it reads no other leaf.
fn parts(graph: &mut Graph, term: &Term, leaves: &[Expr]) -> Option<(Vec<Expr>, Expr)> {
    let (&[residual], zero) = (&term.residuals[..], graph.number(0.0)) else {
        return None;
    };
    let is_plain = graph.is_linear(residual)
        && graph.joined_leaves(&[residual]).is_empty()
        && term.region.tests().is_empty()
        && !term.region.is_intricate();
    (is_plain
        && graph
            .trained_leaves(&[residual])
            .iter()
            .all(|it| leaves.contains(it)))
    .then_some(())?;
    Some((
        graph.slopes(residual, leaves),
        graph.substitute(&[residual], |_, e| leaves.contains(&e).then_some(zero))[0],
    ))
}

fn find(subject: &mut Subject) -> Option<Diagnostic> {
    let problem = &mut subject.problem;
    let (dimension, graph, terms) = (
        problem.coordinates.len(),
        &mut problem.graph,
        &problem.terms,
    );
    let is_steady = dimension <= 3
        && problem
            .coordinates
            .iter()
            .all(|axis| axis.kind == Kind::Space);
    let of = |kind: TermKind| terms.iter().filter(move |term| term.kind == kind);
    let (&[equation], 1, true) = (
        &Vec::from_iter(of(TermKind::Equation))[..],
        problem.fields.len(),
        is_steady,
    ) else {
        return None;
    };
    let [first, second] = [1, 2].map(|order| {
        Vec::from_iter(
            (0..dimension).map(|axis| graph.field(0, Derivative::from_axes(vec![axis; order]))),
        )
    });
    let (slopes, source) = parts(graph, equation, &[&second[..], &first[..]].concat())?;
    let k = slopes[0];
    (0..dimension)
        .all(|axis| slopes[axis] == k && slopes[dimension + axis] == graph.diff(k, axis))
        .then_some(())?;
    let mut integrands = vec![(equation, source)];
    for term in of(TermKind::Boundary) {
        let (slopes, known) = parts(graph, term, &first)?;
        let along_normal = (0..dimension).map(|axis| {
            let normal = graph.normal(axis);
            graph.mul(slopes[axis], normal)
        });
        let along_normal = Vec::from_iter(along_normal);
        let factor = graph.sum(along_normal);
        let (ratio, inward) = (graph.div(known, factor), graph.neg(k));
        integrands.push((term, graph.mul(inward, ratio)));
    }
    let mut sums = [[0.0; 2]; 2];
    for ((term, integrand), (order, index)) in integrands
        .iter()
        .flat_map(|it| ORDERS.into_iter().zip(0..).map(move |own| (it, own)))
    {
        let (points, weights) = term.region.quadrature(order).ok()?;
        for (value, weight) in points
            .evaluate(&Evaluator::new(graph, &[*integrand]))
            .concat()
            .iter()
            .zip(weights)
        {
            sums[index] = [
                sums[index][0] + value * weight,
                sums[index][1] + (value * weight).abs(),
            ];
        }
    }
    let [[coarse, _], [excess, size]] = sums;
    let is_sure =
        excess.abs() > TOLERANCE * size && (excess - coarse).abs() < TOLERANCE * excess.abs();
    let message = format!(
        "the sources and the fluxes differ by {}, so there is no steady solution",
        figure(excess.abs())
    );
    let warning = Diagnostic::warning("unbalanced-flux", message).at(equation.span);
    (is_sure && super::uncovered_boundary::check(subject).is_empty())
        .then(|| warning.help("balance them, or give the value on a part of the boundary"))
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::silent;

    #[test]
    fn a_varying_conductivity_counts() {
        silent(
            "unbalanced-flux",
            "space x in [0, 1]\nfield u\nequation diff((1 + x)*u_x, x) = 1\nboundary u_x = 1",
        );
    }
}
