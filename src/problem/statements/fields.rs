//! A field's rank, and the real scalar components that stand for it.

use super::options::flag;
use crate::problem::Checker;
use crate::problem::expr::value::{Rank, Value};
use crate::problem::fault::{Check, fail};
use crate::symbolic::Derivative;
use crate::syntax::ast::{Declared, Statement};

const MAX_COMPONENTS: usize = 16_384;

impl Checker<'_> {
    /// The value of a declared field, whose components are numbered from `first`.
    pub fn field_value(
        &mut self,
        statement: &Statement,
        field: &Declared,
        first: usize,
    ) -> Check<Value> {
        let rank = match (&field.size, &field.columns) {
            (Some(rows), Some(columns)) => Rank::Matrix(self.length(rows)?, self.length(columns)?),
            (Some(length), None) => Rank::Vector(self.length(length)?),
            (None, _) => Rank::Scalar,
        };
        let count = (rank.size()).saturating_mul(1 + usize::from(flag(statement, "complex")?));
        let all = first.saturating_add(count);
        if all > MAX_COMPONENTS {
            let message = format!("this makes {all} components; the limit is {MAX_COMPONENTS}");
            return fail("limit", field.span, message, "use a smaller size");
        }
        let parts = (first..all).map(|index| self.graph.field(index, Derivative::default()));
        Ok(Value::new(rank, parts))
    }
}
