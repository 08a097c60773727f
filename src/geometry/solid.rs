//! The simple shapes from which the others are joined. Points here have space coordinates only.

use std::sync::Arc;

use super::face::Face;
use super::facets::{Mesh, Polygon};
use super::spans::knots;
use super::tree::around;
use super::vector::{along, array, cross, dot, minus, norm, times, unit};
use crate::symbolic::Interval;

/// A mesh with more triangles stands for a curved surface, whose creases quadrature does not follow.
const FEW_TRIANGLES: usize = 64;

#[derive(Debug, PartialEq)]
pub struct Solid {
    pub form: Form,
    pub bounds: Vec<Interval>,
}

#[derive(Debug, PartialEq)]
pub enum Form {
    /// It fills its bounds.
    Cuboid,
    /// In two dimensions or more; above three it is a ball.
    Ellipsoid(Arc<Ellipsoid>),
    Cylinder(Cylinder),
    Polygon(Polygon),
    Mesh(Mesh),
}

#[derive(Debug, PartialEq)]
pub struct Ellipsoid {
    pub centre: Vec<f64>,
    pub radii: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cylinder {
    pub base: [f64; 3],
    /// A unit vector.
    pub axis: [f64; 3],
    pub height: f64,
    pub radius: f64,
}

/// Which smooth piece of a solid's surface a line crosses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Crossed {
    Flat(usize),
    Curved,
}

/// Where a segment may cross some solids, ascending, each with the solid's index and its face.
#[derive(Default)]
pub struct Crossings(Vec<(f64, (usize, Crossed))>);

impl Crossings {
    /// Places on the segment run over `range`.
    pub fn new<'a>(
        solids: impl Iterator<Item = &'a Solid>,
        from: &[f64],
        to: &[f64],
        range: Interval,
    ) -> Self {
        let mut all = Vec::new();
        for (index, solid) in solids.enumerate() {
            solid.crossings(from, to, |at, face| all.push((range.at(at), (index, face))));
        }
        all.retain(|crossing| crossing.0.is_finite());
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self(all)
    }

    pub fn knots(&self, range: Interval, gap: f64) -> Vec<f64> {
        knots(
            range,
            self.0.iter().map(|crossing| crossing.0).collect(),
            gap,
        )
    }

    /// The faces within `room` of a span's ends. Of those that coincide, it is always the same one.
    pub fn faces(&self, span: Interval, room: f64) -> [Option<(usize, Crossed)>; 2] {
        [span.lo, span.hi].map(|end| {
            let later = &self.0[self.0.partition_point(|crossing| crossing.0 < end - room)..];
            let near = later.iter().take_while(|crossing| crossing.0 <= end + room);
            near.map(|crossing| crossing.1).min()
        })
    }
}

impl Ellipsoid {
    pub fn bounds(&self) -> Vec<Interval> {
        let axes = self.centre.iter().zip(&self.radii);
        axes.map(|(centre, radius)| Interval::new(centre - radius, centre + radius))
            .collect()
    }

    /// The point in the coordinates in which this is the unit ball.
    fn scaled(&self, point: &[f64]) -> impl Iterator<Item = f64> {
        let axes = self.centre.iter().zip(&self.radii);
        axes.zip(point)
            .map(|((centre, radius), x)| (x - centre) / radius)
    }
}

impl Cylinder {
    /// A point's height above the base, and its offset from the axis.
    fn split(&self, point: &[f64]) -> (f64, [f64; 3]) {
        let offset = minus(array(point), self.base);
        let height = dot(offset, self.axis);
        (height, along(offset, -height, self.axis))
    }

    /// Negative inside, and never larger in size than the distance from the surface.
    fn distance(&self, point: &[f64]) -> f64 {
        let (height, offset) = self.split(point);
        (norm(&offset) - self.radius)
            .max(-height)
            .max(height - self.height)
    }

    /// Two unit vectors across the axis.
    pub fn across(&self) -> [[f64; 3]; 2] {
        let other = if self.axis[0].abs() < 0.6 {
            [1.0, 0.0, 0.0]
        } else {
            [0.0, 1.0, 0.0]
        };
        let first = unit(cross(self.axis, other));
        [first, cross(self.axis, first)]
    }

    /// The box around the part between two heights.
    pub fn bounds(&self, heights: [f64; 2]) -> Vec<Interval> {
        let ends = around(&heights.map(|height| along(self.base, height, self.axis)));
        let bulge = |axis: usize| self.radius * (1.0 - self.axis[axis].powi(2)).max(0.0).sqrt();
        (0..3).map(|axis| ends[axis].grown(bulge(axis))).collect()
    }
}

impl Solid {
    pub fn holds(&self, point: &[f64]) -> bool {
        let mut axes = self.bounds.iter().zip(point);
        axes.all(|(side, &x)| side.lo <= x && x <= side.hi)
            && match &self.form {
                Form::Cuboid => true,
                Form::Ellipsoid(round) => round.scaled(point).map(|x| x * x).sum::<f64>() <= 1.0,
                Form::Cylinder(cylinder) => cylinder.distance(point) <= 0.0,
                Form::Polygon(polygon) => polygon.holds(point),
                Form::Mesh(mesh) => mesh.holds(point),
            }
    }

    /// Whether the cell lies inside or outside; none if the surface may pass through it.
    pub fn covers(&self, cell: &[Interval]) -> Option<bool> {
        let mut axes = self.bounds.iter().zip(cell);
        if axes
            .clone()
            .any(|(own, cell)| cell.hi <= own.lo || own.hi <= cell.lo)
        {
            return Some(false);
        }
        let centre = || cell.iter().map(|side| side.at(0.5)).collect::<Vec<_>>();
        match &self.form {
            Form::Cuboid => axes
                .all(|(own, cell)| own.lo <= cell.lo && cell.hi <= own.hi)
                .then_some(true),
            Form::Ellipsoid(round) => {
                let (mut nearest, mut farthest) = (0.0, 0.0);
                for ((centre, radius), side) in round.centre.iter().zip(&round.radii).zip(cell) {
                    let (below, above) = ((side.lo - centre) / radius, (centre - side.hi) / radius);
                    nearest += below.max(above).max(0.0).powi(2);
                    farthest += below.min(above).powi(2);
                }
                (nearest >= 1.0 || farthest <= 1.0).then_some(farthest <= 1.0)
            }
            Form::Cylinder(cylinder) => {
                let distance = cylinder.distance(&centre());
                (distance.abs() >= diagonal(cell) / 2.0).then_some(distance < 0.0)
            }
            Form::Polygon(polygon) => (!polygon.meets(cell)).then(|| polygon.holds(&centre())),
            Form::Mesh(mesh) => (!mesh.meets(cell)).then(|| mesh.holds(&centre())),
        }
    }

    /// Reports each fraction of the segment at which it crosses the surface, and perhaps others,
    /// which need not be finite.
    pub fn crossings(&self, from: &[f64], to: &[f64], mut found: impl FnMut(f64, Crossed)) {
        let room = 1e-6 * diagonal(&self.bounds);
        let passes = |(axis, side): (usize, &Interval)| {
            side.grown(room)
                .touches(Interval::spanning([from[axis], to[axis]]))
        };
        if !self.bounds.iter().enumerate().all(passes) {
            return;
        }
        match &self.form {
            Form::Cuboid => {
                for (axis, side) in self.bounds.iter().enumerate() {
                    for (k, end) in [side.lo, side.hi].into_iter().enumerate() {
                        found(
                            (end - from[axis]) / (to[axis] - from[axis]),
                            Crossed::Flat(2 * axis + k),
                        );
                    }
                }
            }
            Form::Ellipsoid(round) => {
                for root in on_sphere(round.scaled(from).zip(round.scaled(to))) {
                    found(root, Crossed::Curved);
                }
            }
            Form::Cylinder(cylinder) => {
                let [(first, a), (second, b)] = [from, to].map(|end| cylinder.split(end));
                for (k, cap) in [0.0, cylinder.height].into_iter().enumerate() {
                    found((cap - first) / (second - first), Crossed::Flat(k));
                }
                let [a, b] = [a, b].map(|offset| times(cylinder.radius.recip(), offset));
                for root in on_sphere(a.into_iter().zip(b)) {
                    found(root, Crossed::Curved);
                }
            }
            Form::Polygon(polygon) => {
                polygon.crossings(from, to, |at, k| found(at, Crossed::Flat(k)))
            }
            Form::Mesh(mesh) => mesh.crossings(from, to, |at, k| {
                found(
                    at,
                    if self.is_intricate() {
                        Crossed::Curved
                    } else {
                        Crossed::Flat(k)
                    },
                )
            }),
        }
    }

    pub fn is_intricate(&self) -> bool {
        matches!(&self.form, Form::Mesh(mesh) if mesh.triangles.len() > FEW_TRIANGLES)
    }

    /// Values of one coordinate at which slices of the solid begin, end, turn or are widest.
    pub fn landmarks(&self, axis: usize) -> Vec<f64> {
        match &self.form {
            Form::Polygon(polygon) => polygon.vertices.iter().map(|vertex| vertex[axis]).collect(),
            Form::Mesh(mesh) if !self.is_intricate() => mesh
                .triangles
                .iter()
                .flatten()
                .map(|vertex| vertex[axis])
                .collect(),
            _ => [0.0, 0.5, 1.0]
                .map(|share| self.bounds[axis].at(share))
                .to_vec(),
        }
    }

    /// The surface. That of a cuboid is cut to `window`.
    pub fn faces(&self, window: &[Interval]) -> Vec<Face> {
        match &self.form {
            Form::Cuboid => {
                let axes = self.bounds.iter().zip(window);
                let seen: Arc<[Interval]> = axes.map(|(own, &window)| own.within(window)).collect();
                let mut faces = Vec::new();
                for (axis, side) in self.bounds.iter().enumerate() {
                    for (value, outward) in [(side.lo, -1.0), (side.hi, 1.0)] {
                        let cuboid = seen.clone();
                        faces.push(Face::Side {
                            cuboid,
                            axis,
                            value,
                            outward,
                        });
                    }
                }
                faces.retain(|_| seen.iter().all(|side| side.length() > 0.0));
                faces
            }
            Form::Ellipsoid(round) => vec![Face::Round(round.clone())],
            Form::Cylinder(cylinder) => {
                let frame = Arc::new((*cylinder, cylinder.across()));
                vec![
                    Face::Cap(frame.clone(), false),
                    Face::Cap(frame.clone(), true),
                    Face::Tube(frame),
                ]
            }
            Form::Polygon(polygon) => {
                let edges = (0..polygon.vertices.len()).map(|k| polygon.edge(k));
                edges
                    .map(|[a, b]| Face::Segment(if polygon.clockwise { [b, a] } else { [a, b] }))
                    .collect()
            }
            Form::Mesh(mesh) => mesh.triangles.iter().copied().map(Face::Triangle).collect(),
        }
    }
}

pub fn diagonal(cell: &[Interval]) -> f64 {
    cell.iter()
        .map(|side| side.length().powi(2))
        .sum::<f64>()
        .sqrt()
}

/// Where a segment, given by each coordinate's two ends, meets the unit sphere, or else comes nearest.
fn on_sphere(ends: impl Iterator<Item = (f64, f64)>) -> [f64; 2] {
    let (mut a, mut b, mut c) = (0.0, 0.0, -1.0);
    for (from, to) in ends {
        a += (to - from) * (to - from);
        b += (to - from) * from;
        c += from * from;
    }
    let half = (b * b - a * c).max(0.0).sqrt();
    [(-b - half) / a, (-b + half) / a]
}
