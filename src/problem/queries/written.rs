//! Lowers expressions of a checked spec again, to find their nodes in the graph.

use rustc_hash::FxHashSet;

use crate::problem::Problem;
use crate::problem::expr::lowering::Lowering;
use crate::problem::names::mentions::Mentions;
use crate::problem::names::scope::Kind;
use crate::symbolic::{Differentiation, Expr};
use crate::syntax::ast;

impl Problem {
    /// The components of an expression. One that needs a sum or an integral around it has none.
    pub fn components_of(&mut self, e: &ast::Expr) -> Vec<Expr> {
        let value = Lowering::new(&mut self.graph, &self.scope).and_then(|mut lowering| {
            lowering.reads(e)?;
            lowering.value(e)
        });
        value.map_or(Vec::new(), |value| value.parts.to_vec())
    }

    /// The derivatives that an expression takes, itself or through its names. Each definition that
    /// is read costs one of `budget`.
    pub fn differentiations(&mut self, e: &ast::Expr, budget: &mut usize) -> Vec<Differentiation> {
        let mentioned = |problem: &Self, parameters: &[ast::Name], e: &ast::Expr| {
            let mentions = Mentions::of(&problem.scope, parameters, e).unwrap_or_default();
            mentions.symbols.into_iter().map(|(id, _)| id)
        };
        let (mut open, mut seen): (Vec<_>, _) =
            (mentioned(self, &[], e).collect(), FxHashSet::default());
        self.graph.trace = Some(Vec::new());
        self.components_of(e);
        while let Some(id) = open.pop().filter(|_| *budget > 0) {
            let symbol = &self.scope.symbols[id];
            let kind = symbol.kind;
            if let (Kind::Let | Kind::Exact | Kind::Function, Some(definition)) =
                (kind, symbol.definition.clone())
                && seen.insert(id)
            {
                *budget -= 1;
                open.extend(mentioned(self, &definition.parameters, &definition.body));
                if kind != Kind::Function {
                    self.components_of(&definition.body);
                }
            }
        }
        self.graph.trace.take().unwrap_or_default()
    }
}
