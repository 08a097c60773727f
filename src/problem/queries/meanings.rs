//! Look-ups of names and conditions in a checked spec.

use crate::problem::expr::lowering::Lowering;
use crate::problem::names::scope::Meaning;
use crate::problem::statements::conditions;
use crate::problem::{Problem, TermKind};
use crate::symbolic::Expr;
use crate::syntax::ast;

impl Problem {
    /// The declared names that a written one reads: `u_xt` reads `u`, `x` and `t`.
    pub fn names_read_by(&self, written: &str) -> Vec<&str> {
        let ids = match self.scope.meaning(written) {
            Some(Meaning::Symbol(id)) => vec![id],
            Some(Meaning::Derivative(id, axes)) => [vec![id], axes].concat(),
            _ => Vec::new(),
        };
        let name = |id: usize| self.scope.symbols[id].name.text.as_str();
        ids.into_iter().map(name).collect()
    }

    /// Whether a declared name depends on a field or an `unknown`.
    pub fn is_trained(&self, name: &str) -> bool {
        (self.scope.id(name)).is_some_and(|id| self.scope.symbols[id].reads.field.is_some())
    }

    /// What `--set` has put in the place of a constant's value.
    pub fn replacement(&self, name: &str) -> Option<&ast::Expr> {
        let symbol = &self.scope.symbols[self.scope.id(name)?];
        let definition = symbol.definition.as_deref()?;
        definition.flag.is_some().then_some(&definition.body)
    }

    /// The residuals that a condition would have in this spec.
    pub fn residuals_of(
        &mut self,
        condition: &ast::Condition,
        kind: TermKind,
    ) -> Option<Vec<Expr>> {
        let lowering = Lowering::new(&mut self.graph, &self.scope).ok()?;
        conditions::residuals(lowering, condition, kind).ok()
    }
}
