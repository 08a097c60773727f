//! From a shape's syntax to its geometry.

use crate::diagnostic::{Diagnostic, Result, Span};
use crate::geometry::{Domain, Shape};
use crate::problem::expr::arguments::positional;
use crate::problem::expr::lowering::Lowering;
use crate::problem::expr::value::Rank;
use crate::problem::fault::{Check, Fault, fail, list};
use crate::problem::names::scope::Kind;
use crate::syntax::ast::{self, AddOp, Argument, ArgumentKind, ExprKind, Name, Text};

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

/// Each simple shape's name and model arguments.
pub fn solids() -> impl Iterator<Item = (&'static str, &'static str)> {
    SOLIDS.iter().map(|solid| (solid.0, solid.1))
}

pub fn is_shape_name(name: &str) -> bool {
    name == "box" || SOLIDS.iter().any(|solid| solid.0 == name)
}

/// The file of `stl("part.stl")`.
pub(super) fn stl_file(e: &ast::Expr) -> Option<Text> {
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

    /// The inner error says that the arguments' values make no valid shape.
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
