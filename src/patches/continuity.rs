//! What must not jump between two patches, read off the equations' divergence form.
//!
//! Whatever is differentiated along an axis is continuous across it. For the outermost derivatives
//! that is too much to ask: only their sum, the flux, is.

use std::collections::BTreeMap;

use crate::geometry::implicit::AXES;
use crate::problem::{Problem, TermKind};
use crate::symbolic::{Derivative, Expr, Graph, Joined, Outermost};

/// `Σ factor · normal[axis] · (the operand's jump) = 0`, or without factors one operand's jump.
pub struct Condition {
    pub parts: Vec<Outermost>,
    pub is_flux: bool,
    /// The axes across which it holds.
    pub axes: [bool; AXES],
    /// It holds where one of these equations does on either side; with none, everywhere.
    pub terms: Vec<usize>,
}

/// `graph` and `residuals` are the problem's, with their derivatives marked.
pub fn conditions(problem: &Problem, graph: &mut Graph, residuals: &[Vec<Expr>]) -> Vec<Condition> {
    let (mut fluxes, mut inner) = (Vec::new(), BTreeMap::new());
    let mut require = |operand: Expr, axis: usize, term: Option<usize>| {
        let (axes, terms): &mut ([bool; AXES], Vec<usize>) = inner.entry(operand).or_default();
        axes[axis] = true;
        terms.extend(term.filter(|term| !terms.contains(term)));
    };
    for (index, term) in problem.terms.iter().enumerate() {
        for &residual in residuals[index]
            .iter()
            .filter(|_| term.kind == TermKind::Equation)
        {
            let mut parts = graph.outermost(residual);
            parts.retain(|part| graph.value(part.factor) != Some(0.0));
            let mut open: Vec<Expr> = parts.iter().map(|part| part.operand).collect();
            while let Some(e) = open.pop() {
                for Outermost { operand, axis, .. } in graph.outermost(e) {
                    open.push(operand);
                    require(graph.unmarked(&[operand])[0], axis, Some(index));
                }
            }
            for part in &mut parts {
                part.operand = graph.unmarked(&[part.operand])[0];
            }
            fluxes.push((index, parts));
            // A derivative under an integral has no flux, but its field must not jump.
            for e in graph.reachable_within(&[residual], |e| graph.holds_field(e)) {
                if let Some(Joined::Read(read)) = graph.joined(e).cloned() {
                    let axes = read.derivative.axes();
                    for (order, &axis) in axes.iter().enumerate() {
                        require(
                            graph.field(read.field, Derivative::from_axes(&axes[..order])),
                            axis,
                            None,
                        );
                    }
                }
            }
        }
    }
    // A field of fewer coordinates may have its rate in a condition alone, as a front has.
    for leaf in graph.field_leaves(&Vec::from_iter(
        problem.terms.iter().flat_map(|term| term.residuals.clone()),
    )) {
        let Some((field, axes)) = graph
            .field_read(leaf)
            .map(|it| (it.0, it.1.axes().to_vec()))
        else {
            continue;
        };
        let mut equations = problem
            .terms
            .iter()
            .zip(residuals)
            .filter(|it| it.0.kind == TermKind::Equation)
            .flat_map(|it| it.1.clone());
        if problem.arguments_of(field).len() < problem.coordinates.len()
            && (problem.has_chart() || equations.all(|e| !graph.field_leaves(&[e]).contains(&leaf)))
        {
            for (order, &axis) in axes.iter().enumerate() {
                require(
                    graph.field(field, Derivative::from_axes(&axes[..order])),
                    axis,
                    None,
                );
            }
        }
    }
    // A field that lacks a coordinate has a copy in each patch along it.
    for field in 0..problem.fields.len() {
        for axis in 0..problem.coordinates.len() {
            if graph.lacks(field, axis) {
                require(graph.field(field, Derivative::default()), axis, None);
            }
        }
    }

    let mut conditions = Vec::new();
    for (term, parts) in fluxes {
        let is_implied =
            |part: &&Outermost| inner.get(&part.operand).is_some_and(|it| it.0[part.axis]);
        let axes = std::array::from_fn(|axis| {
            parts
                .iter()
                .filter(|it| it.axis == axis)
                .any(|it| !is_implied(&it))
        });
        if axes.contains(&true) && parts.iter().any(|part| graph.holds_field(part.operand)) {
            conditions.push(Condition {
                parts,
                is_flux: true,
                axes,
                terms: vec![term],
            });
        }
    }
    let factor = graph.number(1.0);
    for (operand, (axes, terms)) in inner.into_iter().filter(|it| graph.holds_field(it.0)) {
        let parts = vec![Outermost {
            factor,
            operand,
            axis: 0,
        }];
        conditions.push(Condition {
            parts,
            is_flux: false,
            axes,
            terms,
        });
    }
    conditions
}
