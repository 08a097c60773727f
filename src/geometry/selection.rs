//! Which surface a statement means, told point by point from what lies just on either side.

use super::Points;
use super::shape::Shape;
use super::solid::Solid;
use super::vector::{array, dot, minus, unit};

/// A normal whose cosine with a direction is above this points along it.
const PARALLEL: f64 = 1.0 - 1e-6;

/// What `on` names.
#[derive(Clone, Debug, PartialEq)]
pub enum BoundaryPiece {
    /// The flat pieces on which a coordinate has this value.
    Plane {
        coordinate: usize,
        value: f64,
    },
    Surface(Shape),
    /// A polygon's edge, counted from 0.
    Edge(Shape, usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    /// What lies behind the normal.
    pub inner: Shape,
    /// What the normal points into.
    pub outer: Shape,
    /// Each of these lies on one side or the other.
    pub beside: Vec<Shape>,
    /// If there are any, a point must lie on one.
    pub on: Vec<BoundaryPiece>,
    pub except: Vec<BoundaryPiece>,
    /// What `rest` leaves to other statements.
    pub taken: Vec<Selection>,
}

/// A point of a surface, with a point just off it on each side.
pub struct SurfacePoint<'a> {
    /// The index of the first space coordinate, and the tolerance of each.
    first: usize,
    tolerances: &'a [f64],
    pub point: Vec<f64>,
    pub normal: Vec<f64>,
    /// Behind the normal, and ahead of it.
    sides: [Vec<f64>; 2],
    /// The solid whose surface this is, and the side that it is on.
    own: Option<(&'a Solid, usize)>,
    flat: bool,
}

impl<'a> SurfacePoint<'a> {
    pub fn new(first: usize, tolerances: &'a [f64]) -> Self {
        let zero = || vec![0.0; tolerances.len()];
        Self {
            first,
            tolerances,
            point: zero(),
            normal: zero(),
            sides: [zero(), zero()],
            own: None,
            flat: true,
        }
    }

    /// Steps off `point` both ways. Flat surfaces coincide within the tolerance, since their
    /// numbers may be rounded; curved ones must agree more closely, since they touch over a stretch.
    pub fn straddle(&mut self, own: Option<&'a Solid>, flat: bool) {
        let axes = self.normal.iter().zip(self.tolerances);
        let length = axes
            .map(|(n, tolerance)| (n * tolerance).powi(2))
            .sum::<f64>()
            .sqrt();
        let reach = if flat { 1.0 } else { 1e-4 } / length;
        for (k, tolerance) in self.tolerances.iter().enumerate() {
            let step = reach * tolerance * tolerance * self.normal[k];
            (self.sides[0][k], self.sides[1][k]) = (self.point[k] - step, self.point[k] + step);
        }
        (self.own, self.flat) = (own.map(|solid| (solid, 0)), flat);
    }

    /// Goes to one of some points with normals.
    pub fn move_to(&mut self, points: &Points, row: usize) {
        for k in 0..self.point.len() {
            self.point[k] = points.coordinates[self.first + k][row];
            self.normal[k] = points.normals[self.first + k][row];
        }
        self.straddle(None, true);
    }

    pub fn turn(&mut self) {
        self.normal.iter_mut().for_each(|n| *n = 0.0 - *n);
        self.sides.swap(0, 1);
        self.own = self.own.map(|(solid, side)| (solid, 1 - side));
    }

    pub fn is_on(&self, solid: &Solid) -> bool {
        solid.holds(&self.sides[0]) != solid.holds(&self.sides[1])
    }

    fn has(&self, side: usize, shape: &Shape) -> bool {
        let verdict = shape.decide(&|solid| match self.own {
            Some((own, its_side)) if std::ptr::eq(own, solid) => Some(side == its_side),
            _ => Some(solid.holds(&self.sides[side])),
        });
        verdict == Some(true)
    }

    fn lies_on(&self, piece: &BoundaryPiece) -> bool {
        match piece {
            BoundaryPiece::Surface(shape) => self.has(0, shape) != self.has(1, shape),
            BoundaryPiece::Plane { coordinate, value } => {
                let axis = coordinate - self.first;
                self.flat
                    && self.normal[axis].abs() > PARALLEL
                    && (self.point[axis] - value).abs() <= self.tolerances[axis]
            }
            BoundaryPiece::Edge(shape, index) => shape.as_polygon().is_some_and(|polygon| {
                let [a, b] = polygon.edge(*index);
                let (edge, offset) = (minus(b, a), minus(array(&self.point), a));
                let across = unit([edge[1], -edge[0]]);
                self.flat
                    && dot(across, array(&self.normal)).abs() > PARALLEL
                    && dot(across, offset).abs()
                        <= dot(across.map(f64::abs), array(self.tolerances))
                    && (0.0..=dot(edge, edge)).contains(&dot(edge, offset))
            }),
        }
    }
}

impl Selection {
    /// Wherever `inner` meets `outer`.
    pub fn between(inner: Shape, outer: Shape) -> Self {
        Self {
            inner,
            outer,
            beside: Vec::new(),
            on: Vec::new(),
            except: Vec::new(),
            taken: Vec::new(),
        }
    }

    /// Whether the point belongs, with its normal as it stands.
    pub fn picks(&self, probe: &SurfacePoint) -> bool {
        let on_any = |pieces: &[BoundaryPiece]| pieces.iter().any(|piece| probe.lies_on(piece));
        probe.has(0, &self.inner)
            && probe.has(1, &self.outer)
            && self
                .beside
                .iter()
                .all(|shape| probe.has(0, shape) || probe.has(1, shape))
            && (self.on.is_empty() || on_any(&self.on))
            && !on_any(&self.except)
            && !self.taken.iter().any(|other| other.picks(probe))
    }

    /// Every shape that has a say.
    pub fn shapes(&self) -> Vec<&Shape> {
        let mut shapes = vec![&self.inner, &self.outer];
        shapes.extend(&self.beside);
        for piece in self.on.iter().chain(&self.except) {
            if let BoundaryPiece::Surface(shape) | BoundaryPiece::Edge(shape, _) = piece {
                shapes.push(shape);
            }
        }
        shapes.extend(self.taken.iter().flat_map(Self::shapes));
        shapes
    }
}
