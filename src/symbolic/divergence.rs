//! Keeps the divergence form of an expression, which the product rule loses.
//!
//! While a graph marks its derivatives, `∂e` becomes `∂e + ε`, where ε is a new constant of value 0.
//! A residual's slope in ε is then the factor in front of that derivative.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Expr, Graph};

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
        let mark = self.named(format!("∂{axis} {}", e.0), 0.0);
        if let Some(marks) = &mut self.marks {
            Arc::make_mut(marks).insert(mark, (e, axis));
        }
        self.add(derivative, mark)
    }

    pub fn unmarked(&mut self, roots: &[Expr]) -> Vec<Expr> {
        let Some(marks) = self.marks.clone() else {
            return roots.to_vec();
        };
        self.substitute(roots, |_, e| marks.contains_key(&e).then_some(Expr::ZERO))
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
