//! Vanishing viscosity, which picks the entropy solution of conservation laws.

use crate::geometry::Kind;
use crate::problem::{Problem, TermKind};
use crate::symbolic::{Expr, Graph, Node, Unary};

/// Says whether the equations are of first order throughout, and can form or carry a jump. If so,
/// each `∂ₜq + …` gets `− viscosity · Δq`, in `problem` and in its `marked` residuals.
pub fn viscous(
    problem: &mut Problem,
    graph: &mut Graph,
    marked: &mut [Vec<Expr>],
    viscosity: f64,
) -> bool {
    let space: Vec<usize> = (0..problem.coordinates.len())
        .filter(|&axis| problem.coordinates[axis].kind == Kind::Space)
        .collect();
    let of_kind = |kind: TermKind| {
        Vec::from_iter(
            problem
                .terms
                .iter()
                .filter(|term| term.kind == kind)
                .flat_map(|term| term.residuals.clone()),
        )
    };
    let equations = of_kind(TermKind::Equation);
    let leaves = graph.field_leaves(&equations);
    let axes = |graph: &Graph, leaf: Expr| {
        graph
            .field_read(leaf)
            .map_or(Vec::new(), |read| read.1.axes().to_vec())
    };
    let across: Vec<Expr> = (leaves
        .iter()
        .copied()
        .filter(|&leaf| axes(graph, leaf).iter().any(|it| space.contains(it))))
    .collect();
    if across.is_empty() || leaves.iter().any(|&leaf| axes(graph, leaf).len() > 1) {
        return false;
    }
    let slopes: Vec<Expr> = equations
        .iter()
        .flat_map(|&it| graph.slopes(it, &across))
        .collect();
    let data = graph.reachable(&[of_kind(TermKind::Initial), of_kind(TermKind::Boundary)].concat());
    let jumps = data.into_iter().any(|e| {
        matches!(
            graph.node(e),
            Node::Select(..) | Node::Unary(Unary::Sign, _)
        )
    });
    if !jumps && !slopes.iter().any(|&slope| graph.holds_field(slope)) {
        return false;
    }
    for (term, marked) in problem
        .terms
        .iter_mut()
        .zip(marked)
        .filter(|it| it.0.kind == TermKind::Equation)
    {
        for residual in marked.iter_mut() {
            for part in graph
                .outermost(*residual)
                .into_iter()
                .filter(|part| part.axis == 0)
            {
                for &axis in &space {
                    let slope = graph.written_diff(part.operand, axis);
                    let curvature = graph.written_diff(slope, axis);
                    let factor = graph.scale(viscosity, part.factor);
                    let damping = graph.mul(factor, curvature);
                    *residual = graph.sub(*residual, damping);
                }
            }
        }
        term.residuals = graph.unmarked(marked);
    }
    true
}
