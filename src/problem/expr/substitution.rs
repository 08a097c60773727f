//! Changes of variable in an integral over an interval: to a domain's fixed coordinates, and from infinity.

use super::interval::Interval;
use super::lowering::Lowering;
use super::value::Value;
use crate::diagnostic::Span;
use crate::problem::chart::{BEYOND, Far};
use crate::problem::fault::{Check, fail};
use crate::problem::names::builtins::Function;
use crate::symbolic::Node;

impl Lowering<'_> {
    /// Where the end of an axis at infinity lies among the fixed coordinates.
    pub fn far_end(&self, axis: Option<usize>, sign: f64, span: Span) -> Check<f64> {
        let mut fars = self.scope.fars.iter();
        match fars.find(|far| Some(far.axis) == axis && far.length * sign > 0.0) {
            Some(far) => Ok(far.end()),
            None => fail(
                "region",
                span,
                "this coordinate does not reach that infinity",
                "declare it so, as in `space x in [0, inf]`",
            ),
        }
    }

    pub fn change_variable(
        &mut self,
        value: Value,
        mut interval: Interval,
        function: Function,
    ) -> (Value, Interval) {
        let (graph, is_sum) = (&mut *self.graph, function == Function::Integral);
        if let (Some(chart), &Node::Coordinate(axis)) = (&self.scope.chart, graph.node(interval.s))
            && function != Function::Mean
            && let Some(ends) = chart.limits(graph, axis, interval.ends)
        {
            let measure = if is_sum {
                chart.measure(graph, false)
            } else {
                graph.number(1.0)
            };
            graph.set_mapped(interval.shares[0]);
            interval.ends = ends;
            return (
                value.map(|body| {
                    let body = chart.map(graph, &[body])[0];
                    graph.mul(measure, body)
                }),
                interval,
            );
        }
        let signs = interval.ends.map(|end| {
            graph
                .value(end)
                .filter(|it| it.abs() == BEYOND)
                .map(f64::signum)
        });
        if signs == [None; 2] {
            return (value, interval);
        }
        // Each infinite end comes to a distance of 1 from the other end, or from 0.
        let origin = (0..2)
            .find(|&end| signs[end].is_none())
            .map_or(graph.number(0.0), |end| interval.ends[end]);
        let share = graph.variable("s");
        let sides = [1.0, -1.0].map(|length| Far {
            axis: 0,
            start: 0.0,
            length,
        });
        let offset = sides
            .iter()
            .fold(share, |at, far| far.apply(graph, share, at));
        let (place, rate) = (graph.add(origin, offset), graph.partial(offset, share));
        let rate = if is_sum { rate } else { graph.number(1.0) };
        let value = value.map(|body| {
            let body = interval.at(graph, body, place);
            graph.mul(rate, body)
        });
        (interval.s, interval.ends) = (share, signs.map(|sign| graph.number(sign.unwrap_or(0.0))));
        (value, interval)
    }
}
