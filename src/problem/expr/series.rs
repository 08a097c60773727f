//! `sum` and `product` over a range.

use super::arguments::series;
use super::lowering::{Lowering, agree};
use super::size_limit::Sharing;
use super::value::Value;
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::names::builtins::Function;
use crate::syntax::ast::{self, Argument, ExprKind, Name};

const MAX_TERMS: usize = 1_000_000;

impl<'a> Lowering<'a> {
    pub fn series(&mut self, function: Function, arguments: &'a [Argument]) -> Check<Value> {
        let (index, range, term) = series(arguments).ok_or(Fault::Known)?;
        let (first, count) = self.range(range)?;
        let coming = match self.in_series {
            true => count,
            false => self.least_in_series(count, index, term, &mut Vec::new()),
        };
        let all = self.terms.saturating_add(coming);
        if all > MAX_TERMS {
            let message = format!("the sums here have {all} terms or more; the limit is 1 million");
            return fail("limit", range.span, message, "use a shorter range");
        }
        let outer = std::mem::replace(&mut self.in_series, true);
        let mut model: Option<Value> = None;
        let terms = self.each(count, Sharing::Neighbours, range.span, |lowering, k| {
            let counted = lowering.terms;
            let next = lowering.term(function, index, first + k as i64, term);
            // Count the terms of nested sums too.
            lowering.terms = lowering.terms.max(counted + 1);
            let next = next?;
            if next.parts.len() > 1 {
                lowering.check_size(count * next.parts.len(), range.span)?;
            }
            let model = model.get_or_insert_with(|| next.clone()).clone();
            agree((model, term), (next.clone(), term), "the terms of a sum")?;
            Ok(next)
        });
        self.in_series = outer;
        let terms = terms?;
        if function == Function::Sum {
            return Ok(self.total(&terms));
        }
        let one = Value::scalar(self.graph.number(1.0));
        (terms.iter()).try_fold(one, |product, factor| {
            self.multiply(&product, factor, term.span)
        })
    }

    /// The first index, and how many there are.
    fn range(&mut self, range: &'a ast::Interval) -> Check<(i64, usize)> {
        let first = self.whole(&range.lo, "an end of a range")?;
        let last = self.whole(&range.hi, "an end of a range")?;
        let is_written = |end: &ast::Expr| matches!(end.kind, ExprKind::Number(_));
        if last < first && is_written(&range.lo) && is_written(&range.hi) {
            let help = format!("write `{last}..{first}`");
            return fail("value", range.span, "this range is empty", help);
        }
        let count = (i128::from(last) - i128::from(first) + 1).max(0);
        Ok((first, count.try_into().unwrap_or(usize::MAX)))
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

    /// At least how many terms the series in `e` have, going by the ranges that read no index in `bound`.
    fn least_terms(&mut self, e: &'a ast::Expr, bound: &mut Vec<&'a str>) -> usize {
        let written = match &e.kind {
            ExprKind::Call { arguments, .. } => series(arguments),
            _ => None,
        };
        let Some((index, range, term)) = written else {
            let inner = e.operands().into_iter().map(|e| self.least_terms(e, bound));
            return inner.fold(0, usize::saturating_add);
        };
        let fixed = is_fixed(&range.lo, bound) && is_fixed(&range.hi, bound);
        match fixed.then(|| self.range(range)) {
            Some(Ok((_, count))) => self.least_in_series(count, index, term, bound),
            _ => 0,
        }
    }

    fn least_in_series(
        &mut self,
        count: usize,
        index: &'a Name,
        term: &'a ast::Expr,
        bound: &mut Vec<&'a str>,
    ) -> usize {
        bound.push(&index.text);
        let each = self.least_terms(term, bound).max(1);
        bound.pop();
        count.saturating_mul(each)
    }
}

/// Whether `e` is cheap to evaluate, and the same for every value of the indices in `bound`.
fn is_fixed(e: &ast::Expr, bound: &[&str]) -> bool {
    match &e.kind {
        ExprKind::Name(name) => !bound.contains(&name.as_str()),
        ExprKind::Call { .. } | ExprKind::Apply { .. } => false,
        _ => e.operands().into_iter().all(|e| is_fixed(e, bound)),
    }
}
