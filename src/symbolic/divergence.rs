//! Keeps the divergence form of an expression, which the product rule loses.
//!
//! While a graph marks its derivatives, `∂e` becomes `∂e + ε`, where ε is a new constant of value 0.
//! A residual's slope in ε is then the factor in front of that derivative.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Expr, Graph, Node};

/// The operand and the axis of each ε.
pub(super) type Marks = Option<Arc<FxHashMap<Expr, (Expr, usize)>>>;

/// `factor · ∂(operand)/∂(axis)`, as a part of an expression.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outermost {
    pub factor: Expr,
    /// It keeps its own marks.
    pub operand: Expr,
    pub axis: usize,
}

impl Graph {
    pub fn mark_derivatives(&mut self) {
        self.marks = Some(Arc::default());
    }

    /// [`Graph::diff`] for a derivative that the spec writes.
    pub fn written_diff(&mut self, e: Expr, axis: usize) -> Expr {
        if self.marks.is_none() {
            return self.diff(e, axis);
        }
        let plain = self.unmarked(&[e])[0];
        let derivative = self.diff(plain, axis);
        if !self.may_vary(plain, axis) {
            return derivative;
        }
        let mark = self.mark(e, axis);
        self.add(derivative, mark)
    }

    /// The operand and the axis, if this is an ε.
    pub fn marked(&self, e: Expr) -> Option<(Expr, usize)> {
        self.marks.as_ref()?.get(&e).copied()
    }

    pub fn mark(&mut self, e: Expr, axis: usize) -> Expr {
        let mark = self.named(format!("∂{axis} {}", e.0), 0.0);
        if let Some(marks) = &mut self.marks {
            Arc::make_mut(marks).insert(mark, (e, axis));
        }
        mark
    }

    pub fn unmarked(&mut self, roots: &[Expr]) -> Vec<Expr> {
        let Some(marks) = self.marks.clone() else {
            return roots.to_vec();
        };
        self.substitute(roots, |_, e| marks.contains_key(&e).then_some(Expr::ZERO))
    }

    /// The roots with the first coordinate replaced by `sum` less itself, in fields that are mirrored alike.
    /// They hold no joined leaf.
    pub fn mirrored(&mut self, roots: &[Expr], sum: f64) -> Vec<Expr> {
        self.substitute(roots, |graph, e| {
            let mark = graph.marked(e);
            let (own, turns) = match (graph.node(e), mark) {
                (Node::Coordinate(0), _) => {
                    let sum = graph.number(sum);
                    return Some(graph.sub(sum, e));
                }
                (Node::Field(_, derivative), _) => (
                    e,
                    derivative.axes().iter().filter(|&&axis| axis == 0).count(),
                ),
                (_, Some((operand, axis))) => {
                    let operand = graph.mirrored(&[operand], sum)[0];
                    (graph.mark(operand, axis), usize::from(axis == 0))
                }
                _ => return None,
            };
            Some(if turns % 2 == 1 { graph.neg(own) } else { own })
        })
    }

    /// The derivatives in `e` that no other derivative encloses.
    pub fn outermost(&mut self, e: Expr) -> Vec<Outermost> {
        let marks = self.marks.clone().unwrap_or_default();
        let mut found = Vec::new();
        for mark in self.reachable(&[e]) {
            if let Some(&(operand, axis)) = marks.get(&mark) {
                let slope = self.partial(e, mark);
                let factor = self.unmarked(&[slope])[0];
                found.push(Outermost {
                    factor,
                    operand,
                    axis,
                });
            }
        }
        found
    }
}
