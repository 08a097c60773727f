//! From a shape's syntax to its geometry.

use crate::diagnostic::{Diagnostic, Result, Span};
use crate::geometry::{Domain, Shape};
use crate::problem::chart::Drawn;
use crate::problem::expr::arguments::positional;
use crate::problem::expr::lowering::Lowering;
use crate::problem::expr::value::Rank;
use crate::problem::fault::{Check, Fault, fail, list};
use crate::problem::names::scope::Kind;
use crate::symbolic::Expr;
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
            } => self.solid(function, arguments, e),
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

    fn solid(&mut self, function: &Name, arguments: &'a [Argument], e: &ast::Expr) -> Check<Shape> {
        let name = function.text.as_str();
        let Some(&(name, model, dimensions)) = SOLIDS.iter().find(|solid| solid.0 == name) else {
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
        let (point, number, given) = (Rank::Vector(d), Rank::Scalar, given.unwrap_or_default());
        let ranks: &[Rank] = match name {
            "interval" => &[number; 2],
            "disk" | "ball" => &[point, number],
            "cylinder" => &[point, point, number],
            "polygon" => &[Rank::Matrix(0, 2)],
            "stl" => &[],
            _ => &[point; 2],
        };
        let mut sizes = Vec::new();
        let shape = match stl_file(e) {
            Some(file) => match self.scope.shapes.meshes.get(&file.text) {
                Some(mesh) => mesh.clone().ok_or(Fault::Known)?,
                None => {
                    let help = format!(
                        "write `shape part = stl(\"{}\")`, and use that name here",
                        file.text
                    );
                    return fail("shape", e.span, "an expression cannot read a file", help);
                }
            },
            None if given.len() == ranks.len() && !ranks.is_empty() => {
                let mut numbers = Vec::new();
                for (e, &rank) in given.into_iter().zip(ranks) {
                    let own = self.sizes(e, rank, &usage)?;
                    let (parts, values): (Vec<Expr>, Vec<f64>) = own
                        .iter()
                        .map(|&part| self.at_rest(part, e.span))
                        .collect::<Check<_>>()?;
                    sizes.push(parts);
                    numbers.push(values);
                }
                solid_of(name, &numbers).map_err(|error| error.at(e.span))?
            }
            None => {
                return fail(
                    "arguments",
                    e.span,
                    format!("these are not the arguments of `{name}`"),
                    usage,
                );
            }
        };
        let drawn = Drawn {
            name,
            sizes,
            shape: shape.clone(),
            span: e.span,
        };
        match self.scope.shapes.is_settled {
            true => self.require_followed(&drawn)?,
            false => self.drawn.push(drawn),
        }
        Ok(shape)
    }

    /// A real value of some rank. A matrix may have any number of rows, and a written `0` is the origin.
    fn sizes(&mut self, e: &'a ast::Expr, rank: Rank, usage: &str) -> Check<Vec<Expr>> {
        self.reads(e)?;
        let value = self.numeric(e)?;
        let wanted = match (value.rank, rank) {
            (_, Rank::Vector(length)) if e.kind == ExprKind::Number(0.0) => {
                return Ok(vec![Expr::ZERO; length]);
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
        match value.is_complex() {
            false => Ok(value.parts.to_vec()),
            true => fail(
                "not-constant",
                e.span,
                "a shape needs real numbers",
                "take the `real` part",
            ),
        }
    }
}

/// The simple shape with this name and these arguments.
pub fn solid_of(name: &str, numbers: &[Vec<f64>]) -> Result<Shape> {
    let first = &numbers[0];
    match name {
        "disk" | "ball" => Shape::ellipsoid(first.clone(), numbers[1].repeat(first.len())),
        "ellipse" => Shape::ellipsoid(first.clone(), numbers[1].clone()),
        "cylinder" => {
            let [base, top] = [first, &numbers[1]].map(|end| [end[0], end[1], end[2]]);
            Shape::cylinder(base, top, numbers[2][0])
        }
        "polygon" => Shape::polygon(first.as_chunks().0.to_vec()),
        _ => Shape::cuboid(first, &numbers[1]),
    }
}

fn not_a_shape<T>(span: Span, message: &str) -> Check<T> {
    let help = "write `box`, a `shape`'s name or a call such as `disk([0, 0], 1)`, and join them with `+`, `-` or `&`";
    fail("shape", span, message, help)
}
