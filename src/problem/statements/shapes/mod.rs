//! `shape`, `domain`, and the shapes that fields live on.

mod lowering;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Coordinate, Domain, Points, Region, Shape};
use crate::problem::chart::{Drawn, Rest};
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::names::scope::{Id, Kind, Scope};
use crate::problem::{Checker, Field, Problem};
use crate::symbolic::{Expr, Graph, Node};
use crate::syntax::ast::{self, ExprKind, Name, StatementKind};
use lowering::stl_file;
pub use lowering::{is_shape_name, solid_of, solids};

/// What a spec's shapes stand for.
#[derive(Clone, Default)]
pub struct Shapes {
    /// The box, once the coordinates are known.
    enclosure: Option<Domain>,
    /// None if its statement, or that of a coordinate, is wrong.
    domain: Option<Domain>,
    named: FxHashMap<Id, Shape>,
    /// By the name of the STL file; none if it is wrong.
    meshes: FxHashMap<String, Option<Shape>>,
    /// For each field component that lives on a shape.
    homes: FxHashMap<usize, Shape>,
    /// The values at which shapes are drawn.
    pub rest: Rest,
    /// The simple shapes in the domain, the named shapes and the fields' own.
    pub drawn: Vec<Drawn>,
    /// Whether those are all known. Any later one must keep its place under their chart.
    is_settled: bool,
}

/// The operands of a shape's `+`, `-` and `&`.
fn operands(e: &ast::Expr) -> Vec<&ast::Expr> {
    let (mut pending, mut found) = (vec![e], Vec::new());
    while let Some(e) = pending.pop() {
        match &e.kind {
            ExprKind::Sum(first, rest) => {
                pending.extend(rest.iter().rev().map(|(_, e)| e).chain([&**first]))
            }
            ExprKind::Intersection(items) => pending.extend(items.iter().rev()),
            _ => found.push(e),
        }
    }
    found
}

/// The named shapes in a shape's definition.
pub fn mentioned(scope: &Scope, e: &ast::Expr) -> Vec<(Id, Name)> {
    let named = |e: &ast::Expr| {
        let ExprKind::Name(text) = &e.kind else {
            return None;
        };
        let id = scope
            .id(text)
            .filter(|&id| scope.symbols[id].kind == Kind::Shape)?;
        Some((
            id,
            Name {
                text: text.clone(),
                span: e.span,
            },
        ))
    };
    operands(e).into_iter().filter_map(named).collect()
}

impl Shapes {
    pub fn domain(&self) -> Check<&Domain> {
        self.domain.as_ref().ok_or(Fault::Known)
    }

    /// The shapes that some field components live on, each once.
    pub fn homes(&self, fields: impl IntoIterator<Item = usize>) -> Vec<Shape> {
        let mut shapes = Vec::new();
        for home in fields
            .into_iter()
            .filter_map(|field| self.homes.get(&field))
        {
            if !shapes.contains(home) {
                shapes.push(home.clone());
            }
        }
        shapes
    }
}

/// The field components that some expressions read at their own point.
pub fn fields_in(graph: &Graph, roots: &[Expr]) -> Vec<usize> {
    let field = |e| match graph.node(e) {
        Node::Field(field, _) => Some(*field),
        _ => None,
    };
    graph
        .reachable(roots)
        .into_iter()
        .filter_map(field)
        .collect()
}

impl Checker<'_> {
    /// Gives each shape its value, in an `order` in which it follows those that it reads.
    pub fn shapes(&mut self, order: &[Id], coordinates: Option<&[Coordinate]>, fields: &[Field]) {
        self.scope.shapes.enclosure = coordinates.map(Domain::new);
        for &id in order {
            let symbol = &self.scope.symbols[id];
            let Some(definition) = symbol
                .definition
                .clone()
                .filter(|_| symbol.kind == Kind::Shape && symbol.sound)
            else {
                continue;
            };
            let shape = self.shape(&definition.body);
            let shape = self.faults.keep(shape);
            self.scope
                .shapes
                .named
                .extend(shape.map(|shape| (id, shape)));
        }
        let domain = self.domain();
        self.scope.shapes.domain = self.faults.keep(domain);
        for statement in &self.spec.statements {
            if let StatementKind::Field {
                fields,
                shape: Some(shape),
            } = &statement.kind
            {
                let settled = self.settle_fields(fields, shape);
                if self.faults.keep(settled).is_none() {
                    self.scope.shapes.domain = None;
                }
            }
        }
        let chart = self.chart(fields);
        self.scope.chart = self.faults.keep(chart).unwrap_or_else(|| {
            self.scope.shapes.domain = None;
            None
        });
        self.scope.shapes.is_settled = true;
    }

    fn domain(&mut self) -> Check<Domain> {
        let mut stated =
            self.spec
                .statements
                .iter()
                .filter_map(|statement| match &statement.kind {
                    StatementKind::Domain(e) => Some((statement.keyword.span, e)),
                    _ => None,
                });
        let first = stated.next();
        for (span, _) in stated {
            let help = "join the shapes in one statement with `+`, `-` or `&`";
            self.faults.add(fail(
                "duplicate",
                span,
                "the domain is already stated",
                help,
            ));
        }
        let whole = self.scope.shapes.enclosure.clone().ok_or(Fault::Known);
        match first {
            Some((_, e)) => {
                let shape = self.shape(e)?;
                Ok(whole?.cut_to(shape).map_err(|error| error.at(e.span))?)
            }
            None if self
                .spec
                .broken
                .iter()
                .any(|broken| broken.keyword == Some("domain")) =>
            {
                Err(Fault::Known)
            }
            None => whole,
        }
    }

    fn settle_fields(&mut self, fields: &[ast::Declared], e: &ast::Expr) -> Check<()> {
        let shape = self.shape(e)?;
        let inside = self
            .scope
            .shapes
            .domain()?
            .interior(std::slice::from_ref(&shape));
        inside.map_err(|error| error.at(e.span))?;
        for field in fields {
            if self.scope.is_law(&field.name) {
                return fail(
                    "arguments",
                    e.span,
                    "a law holds wherever its field lives, and has no shape",
                    "remove the `in`",
                );
            }
            let value = self
                .scope
                .value(self.scope.declared_by(&field.name).ok_or(Fault::Known)?)?;
            for component in fields_in(&self.graph, &value.parts) {
                self.scope.shapes.homes.insert(component, shape.clone());
            }
        }
        Ok(())
    }

    /// Reads the STL files that a shape names, so that it can be evaluated.
    pub fn read_meshes(&mut self, e: &ast::Expr) {
        for file in operands(e).into_iter().filter_map(stl_file) {
            if !self.scope.shapes.meshes.contains_key(&file.text) {
                let mesh = self.input(&file).and_then(|input| {
                    let mesh = input.bytes().and_then(|bytes| Shape::stl(&bytes));
                    Ok(mesh.map_err(|mut error| {
                        error.message = format!("`{}`: {}", file.text, error.message);
                        error.at(file.span)
                    })?)
                });
                let mesh = self.faults.keep(mesh);
                self.scope.shapes.meshes.insert(file.text, mesh);
            }
        }
    }

    pub fn shape(&mut self, e: &ast::Expr) -> Check<Shape> {
        self.read_meshes(e);
        let mut lowering = self.lowering()?;
        let (shape, drawn) = (lowering.shape(e), lowering.drawn);
        self.scope.shapes.drawn.extend(drawn);
        shape
    }
}

impl Problem {
    /// The part of the domain where all the fields in some expressions live. If there is none, as
    /// for `if(x < a, T1, T2)`, it is the whole domain.
    pub fn home(&self, expressions: &[Expr]) -> Region {
        self.home_of(fields_in(&self.graph, expressions))
    }

    pub fn domain(&self) -> Option<&Domain> {
        self.scope.shapes.domain.as_ref()
    }

    /// Each `shape` statement's name and value, in the order of the text.
    pub fn named_shapes(&self) -> impl Iterator<Item = (&str, &Shape)> {
        let scope = &self.scope;
        (scope.names_of(Kind::Shape))
            .filter_map(|name| Some((name, scope.shapes.named.get(&scope.id(name)?)?)))
    }

    /// Refuses points of which one lies outside the domain. `name` says where a point comes from.
    pub fn check_inside(&self, points: &Points, name: impl Fn(usize) -> String) -> Result<()> {
        let inside = self.home(&[]).contains(points);
        let Some(point) = inside.iter().position(|inside| !inside) else {
            return Ok(());
        };
        let columns = self.coordinates.iter().zip(&points.coordinates).take(6);
        let place: Vec<String> = columns
            .map(|(axis, column)| format!("{} = {:?}", axis.name, column[point]))
            .collect();
        let message = format!(
            "{} is outside the domain: {}",
            name(point),
            place.join(", ")
        );
        let outside = inside.iter().filter(|inside| !**inside).count();
        let help = format!(
            "{outside} of {} points are outside; compare them with the shapes",
            points.count
        );
        Err(Diagnostic::error("data", message).help(help))
    }

    pub fn home_of(&self, fields: impl IntoIterator<Item = usize>) -> Region {
        let shapes = &self.scope.shapes;
        let inside = |within: &[Shape]| shapes.domain.as_ref()?.interior(within).ok();
        (inside(&shapes.homes(fields)).or_else(|| inside(&[])))
            .unwrap_or_else(|| Region::interior(&self.coordinates))
    }
}
