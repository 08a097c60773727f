//! Keeps the graph within its limit, and refuses early a loop that would exceed it.

use super::lowering::Lowering;
use crate::diagnostic::Span;
use crate::problem::fault::{Check, fail};

pub const MAX_NODES: usize = 5_000_000;
/// A loop that has added this many nodes is measured before it takes more memory.
const NODES_BEFORE_FORECAST: usize = 100_000;

/// Which steps of a loop may share nodes, besides consecutive ones.
#[derive(Clone, Copy)]
pub enum Sharing {
    Neighbours,
    /// Any two steps, as the derivatives along two axes share their mixed derivative.
    Pairs,
}

impl Lowering<'_> {
    /// Refuses to go on if the graph, with `coming` more nodes, is past its limit.
    pub fn check_size(&self, coming: usize, span: Span) -> Check<()> {
        let size = self.graph.len().saturating_add(coming);
        if size <= MAX_NODES {
            return Ok(());
        }
        let message =
            format!("the expressions grow to {size} operations or more; the limit is 5 million");
        let help = "use shorter sums or derivatives of lower order";
        fail("limit", span, message, help)
    }

    /// The results of `count` steps. To estimate the size, some steps may run early and then again.
    pub fn each<T>(
        &mut self,
        count: usize,
        sharing: Sharing,
        span: Span,
        mut step: impl FnMut(&mut Self, usize) -> Check<T>,
    ) -> Check<Vec<T>> {
        let mut results = Vec::new();
        let mut forecast_at = self.graph.len() + NODES_BEFORE_FORECAST;
        for i in 0..count {
            if self.graph.len() > forecast_at {
                forecast_at = usize::MAX;
                let coming = self.forecast(i, count, &mut step)?;
                match sharing {
                    Sharing::Neighbours => self.check_size(coming, span)?,
                    Sharing::Pairs => self.check_size(coming / 2, span)?,
                }
            }
            results.push(step(self, i)?);
        }
        Ok(results)
    }

    /// The nodes that the steps from `next` on will add, going by the cheapest of a few spread over
    /// them. Each is taken after its neighbour, so that what they share is not counted.
    fn forecast<T>(
        &mut self,
        next: usize,
        count: usize,
        step: &mut impl FnMut(&mut Self, usize) -> Check<T>,
    ) -> Check<usize> {
        const PROBES: usize = 8;
        let stride = (count - next) / PROBES;
        if stride < 2 {
            return Ok(0);
        }
        let counted = self.terms;
        let mut least = usize::MAX;
        for probe in 0..PROBES {
            let i = count - 1 - probe * stride;
            step(self, i - 1)?;
            let before = self.graph.len();
            step(self, i)?;
            least = least.min(self.graph.len() - before);
        }
        self.terms = counted;
        // A step that adds more than its index needs one more node, which joins it to the others.
        let each = least + usize::from(least > 1);
        Ok(each.saturating_mul((stride - 2) * PROBES))
    }
}
