//! `integral`, `mean`, `maximum` and `minimum`, over an interval or over a part of space.

use rustc_hash::FxHashMap;

use super::algebra::real;
use super::arguments::positional;
use super::interval::Interval;
use super::lowering::Lowering;
use super::value::{Rank, Value};
use crate::diagnostic::Span;
use crate::geometry::{Kind, Points, Region};
use crate::problem::TermKind;
use crate::problem::chart::BEYOND;
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::names::builtins::Function;
use crate::problem::names::scope::Kind as SymbolKind;
use crate::problem::statements::regions::Placement;
use crate::problem::statements::shapes::fields_in;
use crate::symbolic::{Expr, Graph, Integral, Nodes, Rule};
use crate::syntax::ast::{self, Argument, ArgumentKind, Name};

const MAX_NESTING: usize = 3;
const FINEST_ORDER: usize = 512;

/// The integrand, and what says where it is taken.
pub fn integral_arguments(arguments: &[Argument]) -> Option<(&ast::Expr, Option<&Argument>)> {
    use ArgumentKind::{In, On, Over};
    match arguments {
        [body] => Some((positional(body)?, None)),
        [body, over] if matches!(over.kind, Over { .. } | In(_) | On(_)) => {
            Some((positional(body)?, Some(over)))
        }
        _ => None,
    }
}

impl<'a> Lowering<'a> {
    pub fn integral(
        &mut self,
        name: &Name,
        arguments: &'a [Argument],
        function: Function,
        span: Span,
    ) -> Check<Value> {
        let (body, over) = integral_arguments(arguments).ok_or(Fault::Known)?;
        let (mean, is_search) = (
            function == Function::Mean,
            matches!(function, Function::Maximum | Function::Minimum),
        );
        let sign = if function == Function::Minimum {
            -1.0
        } else {
            1.0
        };
        let time = self
            .scope
            .coordinates
            .first()
            .filter(|axis| axis.kind == Kind::Time && self.scope.space == Some(1..1));
        let (value, interval) = match (over.map(|over| &over.kind), time) {
            (Some(ArgumentKind::Over { variable, interval }), _) => {
                self.over_interval(body, variable, interval, function, span)?
            }
            (None, Some(time)) if is_search => {
                let ends = [time.lo, time.hi].map(|end| self.graph.number(end));
                let s = self.graph.coordinate(0);
                (
                    self.integrand(body)?,
                    Interval::new(self.graph, &time.name, s, ends, span),
                )
            }
            _ => {
                let space = Vec::from_iter(self.space(&name.text, name.span)?);
                let value = self.integrand(body)?;
                let region = self.region_of_integral(over, &value, span)?;
                return match is_search {
                    true => self.search_space(
                        &real(&value, body.span, "what is searched")?,
                        (space, region),
                        sign,
                        span,
                    ),
                    false => self.over_space(&value, space, region, mean, span),
                };
            }
        };
        if is_search {
            return Ok(real(&value, body.span, "what is searched")?
                .map(|body| interval.highest(self.graph, body, sign)));
        }
        if value
            .parts
            .iter()
            .any(|&body| interval.diverges(self.graph, body))
        {
            return fail(
                "diverges",
                span,
                "this integral diverges: its integrand grows like 1/distance, or faster, towards an end",
                "check the exponent and the limits",
            );
        }
        Ok(value.map(|body| interval.integral(self.graph, body, mean)))
    }

    fn integrand(&mut self, body: &'a ast::Expr) -> Check<Value> {
        let value = self.numeric(body)?;
        if self.graph.integral_depth(&value.parts) >= MAX_NESTING {
            let message = format!(
                "this makes {} nested integrals; the limit is {MAX_NESTING}",
                MAX_NESTING + 1
            );
            return fail(
                "limit",
                body.span,
                message,
                "give an inner one a field and an equation of its own",
            );
        }
        Ok(value)
    }

    /// The integrand and the interval, after any change of variable.
    fn over_interval(
        &mut self,
        body: &'a ast::Expr,
        variable: &'a Name,
        interval: &'a ast::Interval,
        function: Function,
        span: Span,
    ) -> Check<(Value, Interval)> {
        const LIMIT: &str = "a limit of an integral";
        let mut ends = [Expr::ZERO; 2];
        for (end, e) in ends.iter_mut().zip([&interval.lo, &interval.hi]) {
            *end = match self.infinity(e) {
                Some(_) if function == Function::Mean => {
                    return fail(
                        "value",
                        e.span,
                        "nothing has a mean up to `inf`",
                        "write `integral`",
                    );
                }
                Some(sign) => self.graph.number(sign * BEYOND),
                None => self.scalar(e, LIMIT)?,
            };
            self.require_place(*end, e.span, LIMIT)?;
        }
        // If the variable is one of the problem's coordinates, the fields are read at the variable.
        let id = self.scope.id(&variable.text);
        let s = match id.filter(|&id| self.scope.symbols[id].kind == SymbolKind::Coordinate) {
            Some(id) => self.scope.value(id)?,
            None => Value::scalar(self.graph.variable(&variable.text)),
        };
        if s.rank != Rank::Scalar {
            let message = format!("`{}` is a vector of coordinates", variable.text);
            let help = "for one component, write `integral(u(x[1] = s), s in [0, 1])`";
            return fail("rank", variable.span, message, help);
        }
        self.locals.push((&variable.text, s.clone()));
        let value = self.integrand(body);
        self.locals.pop();
        let (value, interval) = (
            value?,
            Interval::new(self.graph, &variable.text, s.parts[0], ends, span),
        );
        Ok(self.change_variable(value, interval, function))
    }

    /// The region is cut to where the integrand's fields all live, if there is such a place.
    fn region_of_integral(
        &mut self,
        over: Option<&'a Argument>,
        value: &Value,
        span: Span,
    ) -> Check<(Region, String)> {
        let (placement, kind, text) = match over.map(|over| &over.kind) {
            Some(ArgumentKind::On(parts)) => (
                self.parts(parts)?,
                TermKind::Boundary,
                "a part of the boundary",
            ),
            Some(ArgumentKind::In(shape)) => (
                Placement::inside(self.shape(shape)?),
                TermKind::Equation,
                "a shape",
            ),
            _ => (Placement::default(), TermKind::Equation, "the domain"),
        };
        if let Some(rest) = placement.rest {
            let message = "`rest` has a meaning only in a `boundary` statement";
            return fail(
                "region",
                rest,
                message,
                "name the parts, as in `on x = 0, hole`",
            );
        }
        let (shapes, span) = (&self.scope.shapes, over.map_or(span, |over| over.span));
        let (domain, homes) = (
            shapes.domain()?,
            shapes.homes(fields_in(self.graph, &value.parts)),
        );
        let region = placement
            .region(domain, kind, &homes, span)
            .or_else(|_| placement.region(domain, kind, &[], span));
        Ok((region?, text.to_owned()))
    }

    /// A variable for each space coordinate and, on a boundary, each normal; and which stands for which.
    pub fn variables_of(
        &mut self,
        space: &[usize],
        on_boundary: bool,
    ) -> (FxHashMap<Expr, Expr>, Vec<Expr>) {
        let (mut to, mut variables) = (FxHashMap::default(), Vec::new());
        let normals = space
            .iter()
            .filter(|_| on_boundary)
            .map(|&axis| (axis, true));
        for (axis, is_normal) in space.iter().map(|&axis| (axis, false)).chain(normals) {
            let name = &self.scope.coordinates[axis].name;
            let (leaf, name) = match is_normal {
                true => (self.graph.normal(axis), format!("n_{name}")),
                false => (self.graph.coordinate(axis), name.clone()),
            };
            variables.push(self.graph.variable(&name));
            to.insert(leaf, variables[variables.len() - 1]);
        }
        self.graph.set_mapped(variables[0]);
        (to, variables)
    }

    fn over_space(
        &mut self,
        value: &Value,
        space: Vec<usize>,
        (region, text): (Region, String),
        mean: bool,
        span: Span,
    ) -> Check<Value> {
        let (trial, _) = region.quadrature(2).map_err(|error| error.at(span))?;
        let on_boundary = !trial.normals.is_empty();
        let (to, variables) = self.variables_of(&space, on_boundary);
        let dimension = space.len() - usize::from(on_boundary);
        let rule = rule_of(text, region, space, dimension, on_boundary);
        let one = self.graph.number(1.0);
        let frame = self.scope.frame.as_ref();
        let density = frame.map_or(one, |frame| frame.measure(self.graph, on_boundary));
        let integrate = |graph: &mut Graph, body: Expr| {
            let mut body = graph.mul(density, body);
            if let Some(chart) = &self.scope.chart {
                let (mapped, measure) = (
                    chart.map(graph, &[body])[0],
                    chart.measure(graph, on_boundary),
                );
                body = graph.mul(measure, mapped);
            }
            let integral = Integral {
                body: graph.moved(&[body], &to, span)[0],
                variables: variables.as_slice().into(),
                rule: rule.clone(),
                order: None,
            };
            graph.integral(integral, span)
        };
        let measure = if mean {
            integrate(self.graph, one)
        } else {
            one
        };
        Ok(value.map(|body| {
            let total = integrate(self.graph, body);
            self.graph.div(total, measure)
        }))
    }
}

/// The region's quadrature, with columns for the `space` axes and then for their normals.
pub fn rule_of(
    name: String,
    region: Region,
    space: Vec<usize>,
    dimension: usize,
    normals: bool,
) -> Rule {
    let finest = if dimension == 0 { 1 } else { FINEST_ORDER };
    Rule::cuttable(name, dimension.min(3), finest, move |order, cuts| {
        let found = region
            .cut_quadrature(order, cuts)
            .ok()
            .filter(|found| found.0.count > 0);
        let (points, weights) = found.unwrap_or((Points::default(), vec![f64::NAN]));
        let column =
            |all: &[Vec<f64>], axis: usize| all.get(axis).cloned().unwrap_or(vec![f64::NAN]);
        let places = space.iter().map(|&axis| column(&points.coordinates, axis));
        let normals = space
            .iter()
            .filter(|_| normals)
            .map(|&axis| column(&points.normals, axis));
        Nodes {
            columns: places.chain(normals).collect(),
            weights,
        }
    })
}
