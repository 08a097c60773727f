//! `sum` and `product` over a range.

use std::ops::RangeInclusive;

use super::builtins::Function;
use super::expression::{Lowering, agree};
use super::fault::{Check, Fault, fail};
use super::mentions::series;
use super::value::Value;
use crate::syntax::ast::{self, Argument, ExprKind, Name};

const MAX_TERMS: usize = 1_000_000;
/// A series that has added this many nodes is measured before it takes more memory.
const NODES_BEFORE_FORECAST: usize = 100_000;

impl<'a> Lowering<'a> {
    pub fn series(&mut self, function: Function, arguments: &'a [Argument]) -> Check<Value> {
        let (index, range, term) = series(arguments).ok_or(Fault::Known)?;
        let first = self.whole(&range.lo, "an end of a range")?;
        let last = self.whole(&range.hi, "an end of a range")?;
        let is_written = |end: &ast::Expr| matches!(end.kind, ExprKind::Number(_));
        if last < first && is_written(&range.lo) && is_written(&range.hi) {
            return fail(
                "value",
                range.span,
                "this range is empty",
                format!("write `{last}..{first}`"),
            );
        }
        let count = (i128::from(last) - i128::from(first) + 1).max(0);
        let all = self.terms as i128 + count;
        if all > MAX_TERMS as i128 {
            let message = format!("the sums here have {all} terms or more; the limit is 1 million");
            return fail("limit", range.span, message, "use a shorter range");
        }
        let mut terms: Vec<Value> = Vec::new();
        let mut forecast_at = self.graph.len() + NODES_BEFORE_FORECAST;
        for i in first..=last {
            if self.graph.len() > forecast_at {
                forecast_at = usize::MAX;
                let coming = self.forecast(function, index, i..=last, term)?;
                self.check_size(coming, range.span)?;
            }
            let counted = self.terms;
            let next = self.term(function, index, i, term);
            // A term that holds a sum counts as the terms of that sum.
            self.terms = self.terms.max(counted + 1);
            let next = next?;
            self.check_size(terms.len() * next.parts.len(), range.span)?;
            if let Some(first) = terms.first() {
                agree(
                    (first.clone(), term),
                    (next.clone(), term),
                    "the terms of a sum",
                )?;
            }
            terms.push(next);
        }
        if function == Function::Sum {
            return Ok(self.total(&terms));
        }
        let one = Value::scalar(self.graph.number(1.0));
        (terms.iter()).try_fold(one, |product, factor| {
            self.multiply(&product, factor, term.span)
        })
    }

    fn term(
        &mut self,
        function: Function,
        index: &'a Name,
        i: i64,
        term: &'a ast::Expr,
    ) -> Check<Value> {
        let position = Value::scalar(self.graph.number(i as f64));
        self.locals.push((&index.text, position));
        let value = match function {
            Function::Product => self.single(term, "a factor"),
            _ => self.numeric(term),
        };
        self.locals.pop();
        value
    }

    /// The nodes that the `rest` of a series will add, going by the cheapest of a few terms spread
    /// over it. Each is built after its neighbour, so that what they share is not counted.
    fn forecast(
        &mut self,
        function: Function,
        index: &'a Name,
        rest: RangeInclusive<i64>,
        term: &'a ast::Expr,
    ) -> Check<usize> {
        const PROBES: i64 = 8;
        let stride = (rest.end() - rest.start() + 1) / PROBES;
        if stride < 2 {
            return Ok(0);
        }
        let counted = self.terms;
        let mut least = usize::MAX;
        for probe in 0..PROBES {
            let i = rest.end() - probe * stride;
            self.term(function, index, i - 1, term)?;
            let before = self.graph.len();
            self.term(function, index, i, term)?;
            least = least.min(self.graph.len() - before);
        }
        self.terms = counted;
        // A term that is new in more than its index takes one more node to join the others.
        let each = least + usize::from(least > 1);
        Ok(each.saturating_mul(((stride - 2) * PROBES) as usize))
    }
}
