//! `integral` and `mean`, over an interval or over a part of space.

use rustc_hash::FxHashMap;

use super::arguments::positional;
use super::interval::Interval;
use super::lowering::Lowering;
use super::value::{Rank, Value};
use crate::diagnostic::Span;
use crate::geometry::{Points, Region};
use crate::problem::TermKind;
use crate::problem::fault::{Check, Fault, fail};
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
        mean: bool,
        span: Span,
    ) -> Check<Value> {
        let (body, over) = integral_arguments(arguments).ok_or(Fault::Known)?;
        match over.map(|over| &over.kind) {
            Some(ArgumentKind::Over { variable, interval }) => {
                self.over_interval(body, variable, interval, mean, span)
            }
            _ => {
                let space = self.space(&name.text, name.span)?;
                let value = self.integrand(body)?;
                let (region, text) = self.region_of_integral(over, &value, span)?;
                self.over_space(&value, space.collect(), (region, text), mean, span)
            }
        }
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

    fn over_interval(
        &mut self,
        body: &'a ast::Expr,
        variable: &'a Name,
        interval: &'a ast::Interval,
        mean: bool,
        span: Span,
    ) -> Check<Value> {
        const LIMIT: &str = "a limit of an integral";
        let ends = [
            self.scalar(&interval.lo, LIMIT)?,
            self.scalar(&interval.hi, LIMIT)?,
        ];
        self.require_known(ends[0], interval.lo.span, LIMIT)?;
        self.require_known(ends[1], interval.hi.span, LIMIT)?;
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
        let interval = Interval {
            s: s.parts[0],
            shares: [
                self.graph.variable(&variable.text),
                self.graph.variable(&format!("(1 - {})", variable.text)),
            ],
            ends,
            span,
        };
        let value = value?;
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
        let dimension = space.len() - usize::from(on_boundary);
        let rule = rule_of(text, region, space, dimension, on_boundary);
        let one = self.graph.number(1.0);
        let frame = self.scope.frame.as_ref();
        let density = frame.map_or(one, |frame| frame.measure(self.graph, on_boundary));
        let integrate = |graph: &mut Graph, body: Expr| {
            let body = graph.mul(density, body);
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
    Rule::new(name, dimension.min(3), finest, move |order| {
        let found = region
            .quadrature(order)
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
