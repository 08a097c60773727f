//! A network's inputs: known functions of the coordinates, with values of about −1 to 1.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use crate::analysis::singular_point::{SingularPoint, offset};
use crate::geometry::{Centre, Coordinate};
use crate::symbolic::{Expr, Graph, Unary};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Feature {
    Scaled(usize),
    /// Of a periodic coordinate's angle, which runs from −π to π.
    Cos(usize),
    Sin(usize),
    /// The distance from a singular point.
    Radius(SingularPoint),
    /// The offset from a singular point along one of its axes, over the distance.
    Direction(SingularPoint, usize),
    /// In place of a feature of the radius or an angle, one that is smooth at their centre.
    Smooth(Centre, Box<Feature>),
}

impl Feature {
    pub fn of(
        coordinates: &[Coordinate],
        centre: Option<Centre>,
        points: &[SingularPoint],
    ) -> Vec<Self> {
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
        let singular = points.iter().flat_map(|point| {
            let directions = point
                .at
                .iter()
                .map(|&(axis, _)| Self::Direction(point.clone(), axis));
            directions.chain([Self::Radius(point.clone())])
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
            let shifted = graph.shifted(axis, (lo + hi) / 2.0);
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
            Self::Radius(ref point) => {
                let (radius, one) = (point.radius(graph, coordinates), graph.number(1.0));
                let radius = graph.scale(2.0 / point.reach(coordinates), radius);
                graph.sub(radius, one)
            }
            Self::Direction(ref point, axis) => {
                let at = point
                    .at
                    .iter()
                    .find(|place| place.0 == axis)
                    .map_or(0.0, |place| place.1);
                let (offset, radius) = (
                    offset(graph, coordinates, axis, at, 1.0),
                    point.radius(graph, coordinates),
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
