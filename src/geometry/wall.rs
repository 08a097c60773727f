//! The smooth surfaces that a boundary lies on, each as the zeros of a function.

use super::cut::Cut;
use super::face::Face;
use super::facets::area_vector;
use super::vector::unit;
use super::{Coordinate, Kind, Points, Region};
use crate::symbolic::{Expr, Graph};

/// A whole surface, of which the boundary may be only a part. Points have space coordinates only.
#[derive(Clone, Debug, PartialEq)]
pub enum Wall {
    /// Where one coordinate has one value.
    Side {
        coordinate: usize,
        value: f64,
    },
    /// The normal has length 1, and its first entry that is not zero is positive.
    Plane {
        normal: Vec<f64>,
        offset: f64,
    },
    Round {
        centre: Vec<f64>,
        radii: Vec<f64>,
    },
    Tube {
        base: [f64; 3],
        axis: [f64; 3],
        radius: f64,
    },
}

impl Wall {
    /// `first` is the index of the first space coordinate.
    fn of(face: &Face, first: usize) -> Self {
        let plane = |point: &[f64], normal: &[f64]| {
            let mut across = (0..normal.len()).filter(|&axis| normal[axis].abs() > 1e-14);
            let leading = across.next().unwrap_or(0);
            if across.next().is_none() {
                let (coordinate, value) = (first + leading, point[leading]);
                return Self::Side { coordinate, value };
            }
            let normal: Vec<f64> = normal
                .iter()
                .map(|n| n * normal[leading].signum())
                .collect();
            let offset = normal.iter().zip(point).map(|(n, x)| n * x).sum();
            Self::Plane { normal, offset }
        };
        match face {
            &Face::Side { axis, value, .. } => Self::Side {
                coordinate: first + axis,
                value,
            },
            Face::Segment([a, b]) => plane(a, &unit([b[1] - a[1], a[0] - b[0]])),
            &Face::Triangle(corners) => plane(&corners[0], &unit(area_vector(corners))),
            Face::Round(round) => Self::Round {
                centre: round.centre.clone(),
                radii: round.radii.clone(),
            },
            Face::Tube(frame) => Self::Tube {
                base: frame.0.base,
                axis: frame.0.axis,
                radius: frame.0.radius,
            },
            Face::Cap(..) => {
                let (mut point, mut normal) = ([0.0; 3], [0.0; 3]);
                face.place(&[0.0, 0.0], &mut point, &mut normal);
                plane(&point, &normal)
            }
        }
    }

    /// Whether two walls differ only by rounding.
    pub fn coincides(&self, other: &Self, coordinates: &[Coordinate]) -> bool {
        match (self, other) {
            (
                &Self::Side { coordinate, value },
                &Self::Side {
                    coordinate: c,
                    value: v,
                },
            ) => coordinate == c && (value - v).abs() <= 1e-6 * coordinates[c].tolerance(),
            (
                Self::Plane { normal, offset },
                Self::Plane {
                    normal: n,
                    offset: o,
                },
            ) => {
                (offset - o).abs() <= 1e-12 * size(coordinates)
                    && normal.iter().zip(n).all(|(a, b)| (a - b).abs() <= 1e-12)
            }
            _ => self == other,
        }
    }

    /// A smooth function of about unit size that changes sign on the wall and nowhere else.
    pub fn level(&self, graph: &mut Graph, coordinates: &[Coordinate]) -> Expr {
        let first = coordinates
            .iter()
            .take_while(|c| c.kind != Kind::Space)
            .count();
        let affine = |graph: &mut Graph, coordinate: usize, origin: f64, unit: f64| {
            let (x, origin) = (graph.coordinate(coordinate), graph.number(origin));
            let offset = graph.sub(x, origin);
            graph.scale(unit.recip(), offset)
        };
        let dot = |graph: &mut Graph, a: &[f64], b: &[Expr]| {
            let products: Vec<Expr> = a.iter().zip(b).map(|(&a, &b)| graph.scale(a, b)).collect();
            graph.sum(products)
        };
        let square = |graph: &mut Graph, parts: &[Expr]| {
            let squares: Vec<Expr> = parts.iter().map(|&e| graph.powi(e, 2)).collect();
            graph.sum(squares)
        };
        let radius_squared = match self {
            &Self::Side { coordinate, value } => {
                let Coordinate { lo, hi, .. } = coordinates[coordinate];
                return affine(graph, coordinate, value, hi - lo);
            }
            Self::Plane { normal, offset } => {
                let x: Vec<Expr> = (0..normal.len())
                    .map(|k| graph.coordinate(first + k))
                    .collect();
                let (height, offset) = (dot(graph, normal, &x), graph.number(*offset));
                let distance = graph.sub(height, offset);
                return graph.scale(size(coordinates).recip(), distance);
            }
            Self::Round { centre, radii } => {
                let each = |k: usize| affine(graph, first + k, centre[k], radii[k]);
                let offsets: Vec<Expr> = (0..centre.len()).map(each).collect();
                square(graph, &offsets)
            }
            Self::Tube { base, axis, radius } => {
                let offsets = [0, 1, 2].map(|k| affine(graph, first + k, base[k], *radius));
                let height = dot(graph, axis, &offsets);
                let (whole, along) = (square(graph, &offsets), graph.powi(height, 2));
                graph.sub(whole, along)
            }
        };
        // It levels off, so that far from a small hole the hole is not felt.
        let one = graph.number(1.0);
        let (below, above) = (
            graph.sub(radius_squared, one),
            graph.add(radius_squared, one),
        );
        graph.div(below, above)
    }
}

fn size(coordinates: &[Coordinate]) -> f64 {
    let space = coordinates.iter().filter(|axis| axis.kind == Kind::Space);
    space.map(|axis| axis.hi - axis.lo).fold(0.0, f64::max)
}

impl Region {
    /// The walls of a boundary region, with repeats.
    pub fn walls(&self) -> Vec<Wall> {
        if let Some(Cut::Surface(surface)) = self.cut.as_deref() {
            let faces = surface.sheets.iter().map(|sheet| &sheet.face);
            return faces.map(|face| Wall::of(face, self.space.start)).collect();
        }
        let wall = |side: &super::Side| {
            let (coordinate, ends) = (side.coordinate, self.extent[side.coordinate]);
            let value = if side.upper { ends.hi } else { ends.lo };
            Wall::Side { coordinate, value }
        };
        self.sides().iter().map(wall).collect()
    }

    /// The rows of `points` that belong to this region. They are drawn from a larger one of its
    /// kind: the boundary, or the domain at the start.
    pub fn picks(&self, points: &Points) -> Vec<usize> {
        let mut rows = self.accepted(points);
        match (self.cut.as_deref(), self.sides()) {
            (Some(Cut::Surface(surface)), _) => {
                let mut probe = surface.probe();
                rows.retain(|&row| {
                    probe.move_to(points, row);
                    surface.selection.picks(&probe)
                });
            }
            (_, []) => {
                let inside = self.contains(points);
                rows.retain(|&row| inside[row]);
            }
            (_, sides) => rows.retain(|&row| {
                (sides.iter()).any(|side| points.normals[side.coordinate][row] == side.outward())
            }),
        }
        rows
    }
}
