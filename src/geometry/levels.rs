//! The surfaces that bound a region, as zeros of functions.

use super::Points;
use super::cut::Cut;
use super::facets::area_vector;
use super::implicit::Point;
use super::region::Region;
use super::shape::solids;
use super::solid::{Form, Solid};
use super::tree::around;
use super::vector::{dot, minus, unit};
use crate::symbolic::{Expr, Formula, Graph, Interval};

/// A polygon's vertex is a corner if the cosine of its turn is below this.
const STRAIGHT: f64 = 0.98;
/// The bounds of a curved surface are this much wider than it, so that it touches none of their sides.
const MARGIN: f64 = 1e-3;

/// Its bounds have an interval for each coordinate of the region.
#[derive(Clone, Debug, PartialEq)]
pub enum Border {
    /// A piece of the plane on which a coordinate is `bounds[axis].lo`. A corner is one with no extent.
    Flat {
        axis: usize,
        bounds: Vec<Interval>,
    },
    Oblique {
        level: Expr,
        bounds: Vec<Interval>,
    },
}

impl Region {
    fn solids(&self) -> Vec<std::sync::Arc<Solid>> {
        match self.cut.as_deref() {
            Some(Cut::Volume(volume)) => solids([&volume.shape]),
            Some(Cut::Surface(surface)) => solids(surface.selection.shapes()),
            None => Vec::new(),
        }
    }

    /// The smooth pieces of the surfaces of its shapes, and their corners.
    pub fn borders(&self, graph: &mut Graph) -> Vec<Border> {
        let mut found = Borders {
            region: self,
            graph,
            all: Vec::new(),
        };
        self.solids().iter().for_each(|solid| found.of(solid));
        found.all
    }

    /// Its `where` conditions, as far as they read only coordinates.
    pub fn tests(&self) -> &[Formula] {
        &self.tests
    }

    /// Whether one of its shapes is a mesh that stands for a curved surface.
    pub fn is_intricate(&self) -> bool {
        self.solids().iter().any(|solid| solid.is_intricate())
    }

    /// Whether a point lies in its shape, with no tolerance. `where` is not applied.
    pub fn holds(&self, point: &Point) -> bool {
        match self.cut.as_deref() {
            Some(Cut::Volume(volume)) => volume.shape.holds(&point[self.space.clone()]),
            _ => true,
        }
    }

    /// The points that it [`holds`](Self::holds) and that pass its `where`.
    pub fn rows_held(&self, points: &[Point]) -> Vec<usize> {
        let mut rows = match self.filters.is_empty() {
            true => (0..points.len()).collect(),
            false => self.accepted(&Points::from_rows(points, self.extent.len())),
        };
        rows.retain(|&row| self.holds(&points[row]));
        rows
    }

    /// Whether its shape is sure to miss a box.
    pub fn misses(&self, cell: &[Interval]) -> bool {
        let Some(Cut::Volume(volume)) = self.cut.as_deref() else {
            return false;
        };
        volume.shape.covers(&cell[self.space.clone()]) == Some(false)
    }
}

struct Borders<'a> {
    region: &'a Region,
    graph: &'a mut Graph,
    all: Vec<Border>,
}

impl Borders<'_> {
    fn of(&mut self, solid: &Solid) {
        let wide: Vec<_> = (solid.bounds.iter().map(|it| it.grown(MARGIN * it.length()))).collect();
        match &solid.form {
            Form::Cuboid => {
                for (axis, side) in solid.bounds.iter().enumerate() {
                    self.flat(axis, side.lo, &solid.bounds);
                    self.flat(axis, side.hi, &solid.bounds);
                }
            }
            Form::Ellipsoid(round) => {
                let rows = (0..round.radii.len()).map(|axis| {
                    let mut row = vec![0.0; round.radii.len()];
                    row[axis] = round.radii[axis].recip();
                    row
                });
                self.round(&rows.collect::<Vec<_>>(), &round.centre, &wide);
            }
            Form::Cylinder(cylinder) => {
                let across = cylinder
                    .across()
                    .map(|it| it.map(|x| x / cylinder.radius).to_vec());
                self.round(&across, &cylinder.base, &wide);
                for height in [0.0, cylinder.height] {
                    let centre = super::vector::along(cylinder.base, height, cylinder.axis);
                    self.plane(&cylinder.axis, &centre, &cylinder.bounds([height; 2]));
                }
            }
            Form::Polygon(polygon) => {
                let count = polygon.vertices.len();
                for k in 0..count {
                    let ([a, b], [_, c]) = (polygon.edge(k), polygon.edge((k + 1) % count));
                    let along = unit(minus(b, a));
                    self.plane(&[along[1], -along[0]], &a, &around(&[a, b]));
                    if dot(along, unit(minus(c, b))) < STRAIGHT {
                        (0..2).for_each(|axis| self.flat(axis, b[axis], &around(&[b])));
                    }
                }
            }
            Form::Mesh(mesh) => {
                let mut planes: Vec<([f64; 3], [f64; 3], Vec<Interval>)> = Vec::new();
                let room = 1e-9 * super::solid::diagonal(&solid.bounds);
                for &triangle in &mesh.triangles {
                    let (normal, bounds) = (unit(area_vector(triangle)), around(&triangle));
                    let holds_it = |(own, point, _): &&mut ([f64; 3], [f64; 3], _)| {
                        (triangle.iter())
                            .all(|&corner| dot(*own, minus(corner, *point)).abs() < room)
                    };
                    match planes.iter_mut().find(holds_it) {
                        Some((.., own)) => {
                            own.iter_mut().zip(bounds).for_each(|(a, b)| *a = a.hull(b))
                        }
                        None => planes.push((normal, triangle[0], bounds.to_vec())),
                    }
                }
                for (normal, point, bounds) in planes {
                    self.plane(&normal, &point, &bounds);
                }
            }
        }
    }

    /// Bounds in space, with the whole of the other coordinates.
    fn everywhen(&self, bounds: &[Interval]) -> Vec<Interval> {
        let mut all = self.region.extent.clone();
        all[self.region.space.clone()].copy_from_slice(bounds);
        all
    }

    fn flat(&mut self, axis: usize, at: f64, bounds: &[Interval]) {
        let (mut bounds, axis) = (self.everywhen(bounds), self.region.space.start + axis);
        bounds[axis] = Interval::point(at);
        self.all.push(Border::Flat { axis, bounds });
    }

    /// `direction · (x − origin)`
    fn along(&mut self, direction: &[f64], origin: &[f64]) -> Expr {
        let mut parts = Vec::new();
        for (axis, (&factor, &at)) in direction.iter().zip(origin).enumerate() {
            let offset = self.graph.shifted(self.region.space.start + axis, at);
            parts.push(self.graph.scale(factor, offset));
        }
        self.graph.sum(parts)
    }

    fn plane(&mut self, normal: &[f64], point: &[f64], bounds: &[Interval]) {
        let mut axes = (0..normal.len()).filter(|&axis| normal[axis].abs() > 1e-12);
        if let (Some(axis), None) = (axes.next(), axes.next()) {
            return self.flat(axis, point[axis], bounds);
        }
        let (level, bounds) = (self.along(normal, point), self.everywhen(bounds));
        self.all.push(Border::Oblique { level, bounds });
    }

    /// The surface on which `rows · (x − centre)` has length 1.
    fn round(&mut self, rows: &[Vec<f64>], centre: &[f64], bounds: &[Interval]) {
        let mut parts = vec![self.graph.number(-1.0)];
        for row in rows {
            let offset = self.along(row, centre);
            parts.push(self.graph.powi(offset, 2));
        }
        let (level, bounds) = (self.graph.sum(parts), self.everywhen(bounds));
        self.all.push(Border::Oblique { level, bounds });
    }
}
