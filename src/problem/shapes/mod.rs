//! `shape`, `domain`, and the shapes that fields live on.

#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

use super::expression::Lowering;
use super::fault::{Check, Fault, fail, list};
use super::mentions::positional;
use super::scope::{Id, Kind, Scope};
use super::value::Rank;
use super::{Checker, Problem};
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::geometry::{Coordinate, Domain, Points, Region, Shape};
use crate::symbolic::{Expr, Graph, Node};
use crate::syntax::ast::{
    self, AddOp, Argument, ArgumentKind, ExprKind, Name, StatementKind, Text,
};

/// Each simple shape's name, model arguments, and the space dimensions that it may have.
const SOLIDS: [(&str, &str, &[usize]); 9] = [
    ("interval", "0, 1", &[1]),
    ("rectangle", "[0, 0], [2, 1]", &[2]),
    ("cuboid", "[0, 0, 0], [2, 1, 1]", &[3]),
    ("disk", "[0, 0], 1", &[2]),
    ("ball", "[0, 0, 0], 1", &[]),
    ("ellipse", "[0, 0], [2, 1]", &[2, 3]),
    ("cylinder", "[0, 0, 0], [0, 0, 2], 1", &[3]),
    ("polygon", "[[0, 0], [1, 0], [0, 1]]", &[2]),
    ("stl", "\"part.stl\"", &[3]),
];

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
}

pub fn is_shape_name(name: &str) -> bool {
    name == "box" || SOLIDS.iter().any(|solid| solid.0 == name)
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

/// The file of `stl("part.stl")`.
fn stl_file(e: &ast::Expr) -> Option<Text> {
    let ExprKind::Call {
        function,
        arguments,
    } = &e.kind
    else {
        return None;
    };
    match arguments.as_slice() {
        [
            Argument {
                kind:
                    ArgumentKind::Positional(ast::Expr {
                        kind: ExprKind::Text(text),
                        span,
                    }),
                ..
            },
        ] if function.text == "stl" => Some(Text {
            text: text.clone(),
            span: *span,
        }),
        _ => None,
    }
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
    pub(super) fn shapes(&mut self, order: &[Id], coordinates: Option<&[Coordinate]>) {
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
    pub(super) fn read_meshes(&mut self, e: &ast::Expr) {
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

    pub(super) fn shape(&mut self, e: &ast::Expr) -> Check<Shape> {
        self.read_meshes(e);
        self.lowering()?.shape(e)
    }
}

impl<'a> Lowering<'a> {
    pub fn shape(&mut self, e: &'a ast::Expr) -> Check<Shape> {
        let placed = |result: Result<Shape>| result.map_err(|error| Fault::from(error.at(e.span)));
        match &e.kind {
            ExprKind::Name(name) => self.named_shape(name, e.span),
            ExprKind::Call {
                function,
                arguments,
            } => placed(self.solid(function, arguments, e)?),
            ExprKind::Sum(first, rest) => {
                rest.iter()
                    .try_fold(self.shape(first)?, |so_far, (op, next)| {
                        let next = self.shape(next)?;
                        placed(if *op == AddOp::Add {
                            so_far.plus(&next)
                        } else {
                            so_far.minus(&next)
                        })
                    })
            }
            ExprKind::Intersection(items) => {
                let (first, rest) = items.split_first().ok_or(Fault::Known)?;
                rest.iter().try_fold(self.shape(first)?, |so_far, next| {
                    placed(so_far.and(&self.shape(next)?))
                })
            }
            _ => not_a_shape(e.span, "this is not a shape"),
        }
    }

    /// The box, which must have a space coordinate.
    fn enclosure(&self, name: &str, span: Span) -> Check<&'a Domain> {
        self.space(name, span)?;
        self.scope.shapes.enclosure.as_ref().ok_or(Fault::Known)
    }

    fn named_shape(&self, name: &str, span: Span) -> Check<Shape> {
        match self
            .scope
            .id(name)
            .map(|id| (id, self.scope.symbols[id].kind))
        {
            Some((id, Kind::Shape | Kind::Broken)) => self
                .scope
                .shapes
                .named
                .get(&id)
                .cloned()
                .ok_or(Fault::Known),
            Some((_, kind)) => {
                not_a_shape(span, &format!("`{name}` is {}, not a shape", kind.noun()))
            }
            None if name == "box" => Ok(self.enclosure(name, span)?.enclosure.clone()),
            None => {
                let error =
                    Diagnostic::error("unknown-name", format!("there is no shape `{name}`"))
                        .at(span);
                let help = format!(
                    "declare it, as in `shape {name} = disk([0, 0], 1)`, or name a side, as in `on x = 0`"
                );
                Err(error
                    .help(help)
                    .suggest(name, self.scope.names_of(Kind::Shape).chain(["box"]))
                    .into())
            }
        }
    }

    /// The inner error is about the numbers given.
    fn solid(
        &mut self,
        function: &Name,
        arguments: &'a [Argument],
        e: &ast::Expr,
    ) -> Check<Result<Shape>> {
        let name = function.text.as_str();
        let Some(&(_, model, dimensions)) = SOLIDS.iter().find(|solid| solid.0 == name) else {
            let error =
                Diagnostic::error("shape", format!("`{name}` makes no shape")).at(function.span);
            let names = SOLIDS.map(|solid| solid.0);
            return Err(error
                .help(format!("choose from {}", list(names)))
                .suggest(name, names)
                .into());
        };
        let d = self.enclosure(name, function.span)?.dimension();
        if !(dimensions.is_empty() || dimensions.contains(&d)) {
            let message = format!(
                "`{name}` needs {} space coordinates, but there are {d}",
                dimensions[0]
            );
            let fitting = SOLIDS
                .iter()
                .filter(|solid| solid.2.is_empty() || solid.2.contains(&d));
            let help = format!("choose from {}", list(fitting.map(|solid| solid.0)));
            return fail("shape", function.span, message, help);
        }
        let usage = format!("write `{name}({model})`");
        let given: Option<Vec<_>> = arguments.iter().map(positional).collect();
        let mut numbers = |e, rank| self.numbers(e, rank, &usage);
        let (point, number) = (Rank::Vector(d), Rank::Scalar);
        Ok(
            match (name, given.unwrap_or_default().as_slice(), stl_file(e)) {
                ("interval", [lo, hi], _) => {
                    Shape::cuboid(&numbers(lo, number)?, &numbers(hi, number)?)
                }
                ("rectangle" | "cuboid", [lo, hi], _) => {
                    Shape::cuboid(&numbers(lo, point)?, &numbers(hi, point)?)
                }
                ("disk" | "ball", [centre, radius], _) => {
                    Shape::ellipsoid(numbers(centre, point)?, numbers(radius, number)?.repeat(d))
                }
                ("ellipse", [centre, radii], _) => {
                    Shape::ellipsoid(numbers(centre, point)?, numbers(radii, point)?)
                }
                ("cylinder", [base, top, radius], _) => {
                    let [base, top] = [numbers(base, point)?, numbers(top, point)?]
                        .map(|end| [end[0], end[1], end[2]]);
                    Shape::cylinder(base, top, numbers(radius, number)?[0])
                }
                ("polygon", [vertices], _) => Shape::polygon(
                    numbers(vertices, Rank::Matrix(0, 2))?
                        .as_chunks()
                        .0
                        .to_vec(),
                ),
                (.., Some(file)) => match self.scope.shapes.meshes.get(&file.text) {
                    Some(mesh) => Ok(mesh.clone().ok_or(Fault::Known)?),
                    None => {
                        let help = format!(
                            "write `shape part = stl(\"{}\")`, and use that name here",
                            file.text
                        );
                        return fail("shape", e.span, "an expression cannot read a file", help);
                    }
                },
                _ => {
                    return fail(
                        "arguments",
                        e.span,
                        format!("these are not the arguments of `{name}`"),
                        usage,
                    );
                }
            },
        )
    }

    /// A constant of some rank. A matrix may have any number of rows, and a written `0` is the origin.
    fn numbers(&mut self, e: &'a ast::Expr, rank: Rank, usage: &str) -> Check<Vec<f64>> {
        const HELP: &str = "use only numbers and `const`s here";
        if let Some(name) = self.reads(e)?.variable {
            let message = format!("a shape must be constant, but `{}` varies", name.text);
            return fail("not-constant", name.span, message, HELP);
        }
        let value = self.numeric(e)?;
        let wanted = match (value.rank, rank) {
            (_, Rank::Vector(length)) if e.kind == ExprKind::Number(0.0) => {
                return Ok(vec![0.0; length]);
            }
            (Rank::Matrix(rows, _), Rank::Matrix(_, columns)) => Rank::Matrix(rows, columns),
            (_, Rank::Matrix(..)) => {
                return fail("rank", e.span, "a list of points is needed here", usage);
            }
            _ => rank,
        };
        if value.rank != wanted {
            return fail(
                "rank",
                e.span,
                format!("{wanted} is needed here, but this is {}", value.rank),
                usage,
            );
        }
        match value
            .parts
            .iter()
            .map(|&part| self.graph.value(part))
            .collect::<Option<Vec<f64>>>()
        {
            Some(numbers) if numbers.len() == wanted.size() => Ok(numbers),
            _ => fail("not-constant", e.span, "a shape needs real constants", HELP),
        }
    }
}

fn not_a_shape<T>(span: Span, message: &str) -> Check<T> {
    let help = "write `box`, a `shape`'s name or a call such as `disk([0, 0], 1)`, and join them with `+`, `-` or `&`";
    fail("shape", span, message, help)
}

impl Problem {
    /// The part of the domain where all the fields in some expressions live. If there is none, as
    /// for `if(x < a, T1, T2)`, it is the whole domain.
    pub fn home(&self, expressions: &[Expr]) -> Region {
        self.home_of(fields_in(&self.graph, expressions))
    }

    /// Refuses points of which one lies outside the home of some expressions. `name` says where a
    /// point comes from.
    pub fn check_inside(
        &self,
        expressions: &[Expr],
        points: &Points,
        name: impl Fn(usize) -> String,
    ) -> Result<()> {
        let inside = self.home(expressions).contains(points);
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
