//! The points among which a `maximum` or a `minimum` is searched.

use super::interval::Interval;
use super::lowering::Lowering;
use super::value::Value;
use crate::diagnostic::Span;
use crate::geometry::Region;
use crate::geometry::implicit::AXES;
use crate::problem::fault::{Check, fail};
use crate::symbolic::{self, Expr, Graph, Integral, Rule};

/// The highest value of the body times the sign, times the sign.
fn extreme(
    graph: &mut Graph,
    body: Expr,
    (variables, rule): (&[Expr], Rule),
    sign: f64,
    span: Span,
) -> Expr {
    let body = graph.scale(sign, body);
    let highest = graph.integral(
        Integral {
            body,
            variables: variables.into(),
            rule,
            order: None,
        },
        span,
    );
    graph.scale(sign, highest)
}

impl Interval {
    /// With a `sign` of −1, the lowest value.
    pub fn highest(&self, graph: &mut Graph, body: Expr, sign: f64) -> Expr {
        let length = graph.sub(self.ends[1], self.ends[0]);
        let offset = graph.mul(length, self.shares[0]);
        let place = graph.add(self.ends[0], offset);
        let body = self.at(graph, body, place);
        let rule = Rule::search(
            "[0, 1]",
            1,
            vec![symbolic::Interval::UNIT],
            |window, count| {
                vec![
                    (0..count)
                        .map(|k| window[0].at(k as f64 / (count - 1) as f64))
                        .collect(),
                ]
            },
        );
        extreme(graph, body, (&self.shares[..1], rule), sign, self.span)
    }
}

impl Lowering<'_> {
    pub fn search_space(
        &mut self,
        value: &Value,
        (space, (region, text)): (Vec<usize>, (Region, String)),
        sign: f64,
        span: Span,
    ) -> Check<Value> {
        if space.len() >= AXES {
            return fail(
                "limit",
                span,
                "a search covers up to three coordinates of space",
                "fix the others, and search along an interval",
            );
        }
        let (to, variables) = self.variables_of(&space, region.is_surface());
        let (hull, dimension) = (
            region.hull(),
            space.len() - usize::from(region.is_surface()),
        );
        let extent = space.iter().map(|&axis| hull[axis]).collect();
        let rule = Rule::search(&text, dimension, extent, move |window, count| {
            region.spread_in(window, count)
        });
        Ok(value.map(|body| {
            let body = self
                .scope
                .chart
                .as_ref()
                .map_or(body, |chart| chart.map(self.graph, &[body])[0]);
            let body = self.graph.moved(&[body], &to, span)[0];
            extreme(self.graph, body, (&variables, rule.clone()), sign, span)
        }))
    }
}
