//! A network's inputs: known functions of the coordinates, with values of about −1 to 1.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use crate::geometry::{Centre, Coordinate};
use crate::symbolic::{Expr, Graph, Unary};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Feature {
    Scaled(usize),
    /// Of a periodic coordinate's angle, which runs from −π to π.
    Cos(usize),
    Sin(usize),
    /// The distance from an apex.
    Radius(Apex),
    /// The offset from an apex along one of its axes, over the distance.
    Direction(Apex, usize),
    /// In place of a feature of the radius or an angle, one that is smooth at their centre.
    Smooth(Centre, Box<Feature>),
}

/// A point where the solution is singular. Near it the solution is a smooth function of the
/// distance and the direction, which no smooth function of the coordinates can imitate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Apex {
    /// Space axes, and its place on each.
    pub at: Vec<(usize, f64)>,
    /// For an apex at the start time: the time axis, and how fast the squared distance grows along it.
    pub spread: Option<(usize, f64)>,
}

impl Feature {
    pub fn of(coordinates: &[Coordinate], centre: Option<Centre>, apexes: &[Apex]) -> Vec<Self> {
        let plain = coordinates
            .iter()
            .enumerate()
            .flat_map(|(axis, coordinate)| match coordinate.periodic {
                true => vec![Self::Cos(axis), Self::Sin(axis)],
                false => vec![Self::Scaled(axis)],
            })
            .map(|feature| match centre {
                Some(centre) if centre.axes().any(|axis| feature.axis() == Some(axis)) => {
                    Self::Smooth(centre, Box::new(feature))
                }
                _ => feature,
            });
        let singular = apexes.iter().flat_map(|apex| {
            let directions = apex
                .at
                .iter()
                .map(|&(axis, _)| Self::Direction(apex.clone(), axis));
            directions.chain([Self::Radius(apex.clone())])
        });
        plain.chain(singular).collect()
    }

    /// The coordinate that it stands for. It reads no other, unless it has a centre.
    pub fn axis(&self) -> Option<usize> {
        match *self {
            Self::Scaled(axis) | Self::Cos(axis) | Self::Sin(axis) => Some(axis),
            Self::Smooth(_, ref plain) => plain.axis(),
            Self::Radius(_) | Self::Direction(..) => None,
        }
    }

    pub fn centre(&self) -> Option<Centre> {
        match *self {
            Self::Smooth(centre, _) => Some(centre),
            _ => None,
        }
    }

    pub fn formula(&self, graph: &mut Graph, coordinates: &[Coordinate]) -> Expr {
        let scaled = |graph: &mut Graph, axis: usize, reach: f64| {
            let Coordinate { lo, hi, .. } = coordinates[axis];
            let shifted = shifted(graph, axis, (lo + hi) / 2.0);
            graph.scale(2.0 * reach / (hi - lo), shifted)
        };
        match *self {
            Self::Scaled(axis) if coordinates[axis].log => {
                let (Coordinate { lo, hi, .. }, x) = (&coordinates[axis], graph.coordinate(axis));
                let ratio = graph.scale((lo.sqrt() * hi.sqrt()).recip(), x);
                let log = graph.unary(Unary::Log, ratio);
                graph.scale(2.0 / (hi.ln() - lo.ln()), log)
            }
            Self::Scaled(axis) => scaled(graph, axis, 1.0),
            Self::Cos(axis) | Self::Sin(axis) => {
                let angle = scaled(graph, axis, PI);
                graph.unary(
                    if let Self::Cos(_) = self {
                        Unary::Cos
                    } else {
                        Unary::Sin
                    },
                    angle,
                )
            }
            Self::Radius(ref apex) => {
                let (radius, one) = (apex.radius(graph, coordinates), graph.number(1.0));
                let radius = graph.scale(2.0 / apex.reach(coordinates), radius);
                graph.sub(radius, one)
            }
            Self::Direction(ref apex, axis) => {
                let at = apex
                    .at
                    .iter()
                    .find(|place| place.0 == axis)
                    .map_or(0.0, |place| place.1);
                let (offset, radius) = (
                    offset(graph, coordinates, axis, at, 1.0),
                    apex.radius(graph, coordinates),
                );
                graph.div(offset, radius)
            }
            Self::Smooth(centre, ref plain) => plain.smooth(graph, coordinates, centre),
        }
    }

    /// A polynomial in the Cartesian coordinates: r² for the radius, the height for the colatitude,
    /// and for an azimuth whose period is 1/k of a turn, the parts of (x + iy)^k.
    fn smooth(&self, graph: &mut Graph, coordinates: &[Coordinate], centre: Centre) -> Expr {
        let radius = graph.coordinate(centre.radius);
        let radius = graph.scale(coordinates[centre.radius].hi.recip(), radius);
        let part = |graph: &mut Graph, function| match centre.colatitude {
            None => radius,
            Some(axis) => {
                let angle = graph.coordinate(axis);
                let share = graph.unary(function, angle);
                graph.mul(radius, share)
            }
        };
        match *self {
            Self::Cos(axis) | Self::Sin(axis) => {
                let turns = 2.0 * PI / (coordinates[axis].hi - coordinates[axis].lo);
                // Angles are often written with a few digits of π.
                let is_whole = (turns / turns.round() - 1.0).abs() < 1e-4;
                let power = graph.number(if is_whole { turns.round() } else { turns });
                let distance = part(graph, Unary::Sin);
                let (size, wave) = (graph.pow(distance, power), self.formula(graph, coordinates));
                graph.mul(size, wave)
            }
            _ if self.axis() == centre.colatitude => part(graph, Unary::Cos),
            _ => {
                let (square, one) = (graph.powi(radius, 2), graph.number(1.0));
                let square = graph.scale(2.0, square);
                graph.sub(square, one)
            }
        }
    }
}

impl Apex {
    fn reach(&self, coordinates: &[Coordinate]) -> f64 {
        let reach = |&(axis, _): &(usize, f64)| {
            (coordinates[axis].hi - coordinates[axis].lo)
                / if coordinates[axis].periodic { PI } else { 1.0 }
        };
        self.at.iter().map(reach).fold(0.0, f64::max)
    }

    /// Never quite 0, so that the apex itself has a value.
    pub fn radius(&self, graph: &mut Graph, coordinates: &[Coordinate]) -> Expr {
        let mut squares = vec![graph.number((1e-9 * self.reach(coordinates)).powi(2))];
        for &(axis, at) in &self.at {
            let offset = offset(graph, coordinates, axis, at, 0.5);
            squares.push(graph.powi(offset, 2));
        }
        if let Some((time, rate)) = self.spread {
            let elapsed = shifted(graph, time, coordinates[time].lo);
            let elapsed = graph.unary(Unary::Abs, elapsed);
            squares.push(graph.scale(rate, elapsed));
        }
        let square = graph.sum(squares);
        graph.unary(Unary::Sqrt, square)
    }
}

fn shifted(graph: &mut Graph, axis: usize, origin: f64) -> Expr {
    let (x, origin) = (graph.coordinate(axis), graph.number(origin));
    graph.sub(x, origin)
}

/// `x − at` near `at`; on a periodic axis, as a sine with this many turns to a period.
fn offset(graph: &mut Graph, coordinates: &[Coordinate], axis: usize, at: f64, turns: f64) -> Expr {
    let (
        Coordinate {
            lo, hi, periodic, ..
        },
        shifted,
    ) = (&coordinates[axis], shifted(graph, axis, at));
    if !periodic {
        return shifted;
    }
    let rate = 2.0 * PI * turns / (hi - lo);
    let angle = graph.scale(rate, shifted);
    let sine = graph.unary(Unary::Sin, angle);
    graph.scale(rate.recip(), sine)
}
