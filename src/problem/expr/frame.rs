//! `coordinates`: the local orthonormal basis of a curvilinear system, and its measure.

use std::f64::consts::{PI, TAU};

use crate::diagnostic::{Diagnostic, Span};
use crate::geometry::{Coordinate, Kind};
use crate::problem::Checker;
use crate::problem::fault::{Check, Fault, fail, list};
use crate::problem::statements::options::check_keys;
use crate::symbolic::{Binary, Expr, Graph, Node, Unary};
use crate::syntax::ast::{Name, Statement, StatementKind};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Radius,
    /// Around the axis.
    Azimuth,
    /// From the pole.
    Colatitude,
    Height,
}

use Role::{Azimuth, Colatitude, Height, Radius};

/// Each system's name, model arguments, their roles, and the directions that have no coordinate.
const SYSTEMS: [(&str, &str, &[Role], usize); 5] = [
    ("polar", "r, a", &[Radius, Azimuth], 0),
    ("axisymmetric", "r, z", &[Radius, Height], 1),
    ("cylindrical", "r, a, z", &[Radius, Azimuth, Height], 0),
    ("radial", "r", &[Radius], 2),
    ("spherical", "r, a, b", &[Radius, Colatitude, Azimuth], 0),
];

pub fn systems() -> impl Iterator<Item = &'static str> {
    SYSTEMS.iter().map(|system| system.0)
}

/// Directions count from 0 in the order of the `space` statements.
#[derive(Clone)]
pub struct Frame {
    /// The index of the first space coordinate.
    start: usize,
    /// The length of a unit step of each coordinate.
    pub lengths: Vec<Expr>,
    pub turns: Vec<Turn>,
    /// The direction of the radius.
    pub radial: usize,
    pub radius: Expr,
    /// How many directions around the axis or centre have no coordinate.
    pub hoops: usize,
    /// 1 if the directions are right-handed, else −1. In a plane, the azimuth or `z` comes third.
    pub handedness: f64,
}

/// A step `along` one direction turns the basis vector `from` toward it, at `rate` radians a length.
#[derive(Clone, Copy)]
pub struct Turn {
    pub along: usize,
    pub from: usize,
    pub rate: Expr,
}

impl Frame {
    /// The volume element, or on a `boundary` the area element.
    pub fn measure(&self, graph: &mut Graph, boundary: bool) -> Expr {
        let around = graph.powi(self.radius, self.hoops as i32);
        let mut factors = self.lengths.clone();
        factors.push(graph.scale([1.0, TAU, 2.0 * TAU][self.hoops], around));
        if boundary {
            let covector = self.covector(graph);
            factors.push(graph.length(&covector));
        }
        let one = graph.number(1.0);
        factors.into_iter().fold(one, |a, b| graph.mul(a, b))
    }

    /// The outward unit normal. Regions supply the normal as if the coordinates were Cartesian.
    pub fn normal(&self, graph: &mut Graph) -> Vec<Expr> {
        let covector = self.covector(graph);
        if self.turns.is_empty() {
            return covector;
        }
        let size = graph.length(&covector);
        covector.iter().map(|&part| graph.div(part, size)).collect()
    }

    fn covector(&self, graph: &mut Graph) -> Vec<Expr> {
        let part = |(direction, &length): (usize, &Expr)| {
            let plain = graph.normal(self.start + direction);
            let part = graph.div(plain, length);
            self.where_normal(graph, direction, part)
        };
        self.lengths.iter().enumerate().map(part).collect()
    }

    /// `e`, which is 0 where the normal has no part in `direction` but would be 0/0 on the axis.
    pub fn where_normal(&self, graph: &mut Graph, direction: usize, e: Expr) -> Expr {
        if graph.value(self.lengths[direction]).is_some() {
            return e;
        }
        let plain = graph.normal(self.start + direction);
        let size = graph.unary(Unary::Abs, plain);
        let counts = graph.binary(Binary::Less, Expr::ZERO, size);
        graph.select(counts, e, Expr::ZERO)
    }

    /// `axes` are all the space coordinates, in the order of `roles`.
    fn new(graph: &mut Graph, axes: &[usize], roles: &[Role], hoops: usize) -> Self {
        let start = axes.iter().copied().min().unwrap_or(0);
        let (radius, one) = (graph.coordinate(axes[0]), graph.number(1.0));
        let curvature = graph.div(one, radius);
        let radial = axes[0] - start;
        let (mut lengths, mut turns) = (vec![one; axes.len()], Vec::new());
        for (&axis, role) in axes.iter().zip(roles) {
            let along = axis - start;
            if matches!(role, Azimuth | Colatitude) {
                lengths[along] = radius;
                turns.push(Turn {
                    along,
                    from: radial,
                    rate: curvature,
                });
            }
            if *role == Azimuth && roles[1] == Colatitude {
                let angle = graph.coordinate(axes[1]);
                let (sine, cosine) = (
                    graph.unary(Unary::Sin, angle),
                    graph.unary(Unary::Cos, angle),
                );
                lengths[along] = graph.mul(radius, sine);
                let rate = graph.div(cosine, lengths[along]);
                turns.push(Turn {
                    along,
                    from: axes[1] - start,
                    rate,
                });
            }
        }
        // `r, z` and the azimuth are left-handed.
        let inversions = |i: usize| axes[..i].iter().filter(|&&axis| axis > axes[i]).count();
        let swaps = hoops + (0..axes.len()).map(inversions).sum::<usize>();
        Self {
            start,
            lengths,
            turns,
            radial,
            radius,
            hoops,
            handedness: if swaps.is_multiple_of(2) { 1.0 } else { -1.0 },
        }
    }
}

impl Checker<'_> {
    /// Reads the `coordinates` statement, and marks the axis and the poles. Says whether it is sound.
    pub fn frame(&mut self, coordinates: &mut [Coordinate], space_known: bool) -> bool {
        let mut sound = !self.lost("coordinates");
        let mut seen = false;
        for statement in &self.spec.statements {
            let StatementKind::Coordinates { system, arguments } = &statement.kind else {
                continue;
            };
            let frame = if std::mem::replace(&mut seen, true) {
                let (span, help) = (statement.keyword.span, "remove one of the two");
                fail(
                    "duplicate",
                    span,
                    "the coordinate system is already stated",
                    help,
                )
            } else if space_known {
                self.system(statement, system, arguments, coordinates)
            } else {
                Err(Fault::Known)
            };
            self.scope.frame = self.faults.keep(frame);
            sound &= self.scope.frame.is_some();
        }
        sound
    }

    fn system(
        &mut self,
        statement: &Statement,
        system: &Name,
        arguments: &[Name],
        coordinates: &mut [Coordinate],
    ) -> Check<Frame> {
        check_keys(statement)?;
        let name = &system.text;
        let Some(&(_, model, roles, hoops)) = SYSTEMS.iter().find(|entry| entry.0 == name) else {
            let names = SYSTEMS.map(|entry| entry.0);
            let error =
                Diagnostic::error("unknown-name", format!("`{name}` is no coordinate system"));
            let help = format!("choose from {}; Cartesian is the default", list(names));
            return Err(error.at(system.span).help(help).suggest(name, names).into());
        };
        let usage =
            format!("write `coordinates {name}({model})`, with each `space` coordinate once");
        let mut axes = Vec::new();
        for Name { text, span } in arguments {
            let value = self.scope.id(text).and_then(|id| self.scope.value(id).ok());
            let axis = match value.as_ref().map(|value| &value.parts[..]) {
                Some(&[part]) => Some(self.graph.node(part)),
                _ => None,
            };
            match axis {
                Some(&Node::Coordinate(axis)) if axes.contains(&axis) => {
                    return fail(
                        "duplicate",
                        *span,
                        format!("`{text}` is named twice"),
                        usage,
                    );
                }
                Some(&Node::Coordinate(axis)) if coordinates[axis].kind == Kind::Space => {
                    axes.push(axis)
                }
                _ => {
                    let message = format!("`{text}` is not a single space coordinate");
                    return fail("arguments", *span, message, usage);
                }
            }
        }
        let dimension = coordinates
            .iter()
            .filter(|axis| axis.kind == Kind::Space)
            .count();
        if axes.len() != roles.len() || dimension != roles.len() {
            let message = format!(
                "`{name}` is {}-dimensional, but it is given {} of the {dimension} space coordinates",
                roles.len(),
                axes.len()
            );
            return fail("arguments", statement.span, message, usage);
        }
        for ((&axis, &role), argument) in axes.iter().zip(roles).zip(arguments) {
            coordinates[axis].poles = poles(&coordinates[axis], role, argument.span)?;
        }
        Ok(Frame::new(&mut self.graph, &axes, roles, hoops))
    }
}

/// Checks that the interval suits the role, and says which of its ends collapse to the axis.
fn poles(axis: &Coordinate, role: Role, span: Span) -> Check<[bool; 2]> {
    let Coordinate {
        name,
        lo,
        hi,
        periodic,
        ..
    } = axis;
    // Angles are often written with a few digits of π.
    let slack = 1e-4;
    let (what, help) = match role {
        Radius | Colatitude if *periodic => ("cannot be periodic", "remove `periodic`"),
        Radius if *lo < 0.0 => (
            "is a radius, so it cannot be negative",
            "start its interval at 0 or above",
        ),
        Radius => return Ok([*lo == 0.0, false]),
        Colatitude if *lo < 0.0 || *hi > PI + slack => (
            "is the angle from the pole, so it lies in [0, pi]",
            "give angles in radians; the angle around the axis comes last",
        ),
        Colatitude => return Ok([*lo == 0.0, *hi > PI - slack]),
        Azimuth if hi - lo > TAU + slack => (
            "spans more than a full turn",
            "give angles in radians, as in `[0, 2*pi] periodic`",
        ),
        Azimuth if hi - lo > TAU - slack && !periodic => (
            "is a full angle, so it must be periodic",
            "write `periodic` after its interval",
        ),
        Azimuth | Height => return Ok([false; 2]),
    };
    fail("interval", span, format!("`{name}` {what}"), help)
}
