//! Replaces integrals and values elsewhere by local expressions, for estimates of size.

use rustc_hash::FxHashMap;

use crate::geometry::Points;
use crate::random::Random;
use crate::symbolic::{Expr, Graph, Joined, Node};

/// A coarse rule suffices, since only sizes are wanted.
const ORDER: usize = 8;

/// Each integral of a field becomes its measure times its integrand, at a random node that is added
/// to each of the points.
pub fn without_integrals(graph: &mut Graph, roots: &[Expr], points: &mut Points) -> Vec<Expr> {
    let mut random = Random::new(0);
    graph.substitute(roots, |graph, e| {
        let integral = match graph.joined(e) {
            Some(Joined::Integral(integral)) if graph.holds_field(e) => integral.clone(),
            _ => return None,
        };
        let nodes = integral.rule.nodes(ORDER);
        // By weight, since nodes crowd where an integrand has a pole.
        let running = nodes.weights.iter().scan(0.0, |sum, weight| {
            *sum += weight.abs();
            Some(*sum)
        });
        let running: Vec<f64> = running.collect();
        let (total, before) = running.split_last()?;
        let pick = |_| {
            let share = random.uniform() * total;
            before.partition_point(|&sum| sum < share)
        };
        let rows: Vec<usize> = (0..points.count).map(pick).collect();
        let mut columns = FxHashMap::default();
        for (&variable, column) in integral.variables.iter().zip(&nodes.columns) {
            columns.insert(variable, graph.column_at(points.coordinates.len()));
            points
                .coordinates
                .push(rows.iter().map(|&row| column[row]).collect());
        }
        let body = graph.moved(&[integral.body], &columns, graph.span_of(e));
        let body = without_integrals(graph, &body, points)[0];
        Some(graph.scale(nodes.weights.iter().sum(), body))
    })
}

/// Rewrites `a·u(elsewhere) + data` as `a·u + data`, so that the data count towards the field's
/// magnitude. Any other residual stays as it is.
pub fn read_here(graph: &mut Graph, residual: Expr, leaves: &[Expr]) -> Expr {
    let &[leaf] = leaves else { return residual };
    let slope = graph.partial(residual, leaf);
    match (graph.node(leaf), graph.field_read(leaf)) {
        (Node::Joined(_), Some((field, derivative))) if graph.value(slope).is_some() => {
            let here = graph.field(field, derivative.clone());
            graph.substitute(&[residual], |_, e| (e == leaf).then_some(here))[0]
        }
        _ => residual,
    }
}
