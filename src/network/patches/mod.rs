//! `network patches`: a tree of boxes, with a polynomial for each field in each.

mod basis;
mod stack;
mod stored;

use crate::geometry::implicit::{AXES, Cell, Point, lattice};
use crate::symbolic::{Formula, Interval};
pub use basis::{
    Basis, Degrees, MOST_DEGREE, Polynomial, REACH, ROUNDNESS, modes, shares, with_degree,
};
pub use stored::Outline;

/// A point that lies in no patch of a field looks this far around it, as shares of the extent: for
/// rounding, and for a file's digits.
pub const SEARCHES: [f64; 2] = [1e-12, 3e-6];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Branch {
    /// The second child has the points past `at`. Children come after their parent.
    Plane {
        axis: usize,
        at: f64,
        children: [usize; 2],
    },
    /// The first child has the points at which one of [`Patches::switches`] is negative.
    Switch {
        index: usize,
        children: [usize; 2],
    },
    Patch(usize),
    Empty,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Patches {
    pub dimension: usize,
    pub extent: Cell,
    pub periodic: [bool; AXES],
    /// The first is the root.
    pub tree: Vec<Branch>,
    /// The curved surfaces across which a coefficient or a source jumps.
    pub switches: Vec<Formula>,
    pub fields: usize,
    /// The axis along which its polynomials are [`Polynomial::stepped`], if they are.
    pub stepped: Option<usize>,
    /// By patch, then field, with their weights in that order. A field may miss a patch.
    pub polynomials: Vec<Option<Polynomial>>,
    /// The number of weights.
    pub size: usize,
}

/// No place is NaN. This lets `Arc` compare two of them by their address first.
impl Eq for Patches {}

impl Patches {
    pub fn count(&self) -> usize {
        self.polynomials.len() / self.fields
    }

    pub fn of_patch(&self, patch: usize) -> &[Option<Polynomial>] {
        &self.polynomials[patch * self.fields..][..self.fields]
    }

    /// Along each axis, at most so many places where boxes end. Those of jumps come first, since they are the first in the tree.
    pub fn planes(&self, most: usize) -> Vec<Vec<f64>> {
        let (mut planes, mut seen) = (
            vec![Vec::new(); self.dimension],
            rustc_hash::FxHashSet::default(),
        );
        let mut open = std::collections::VecDeque::from([0]);
        while let Some(branch) = open.pop_front() {
            if let Branch::Plane { axis, at, children } = self.tree[branch] {
                if planes[axis].len() < most && seen.insert((axis, at.to_bits())) {
                    planes[axis].push(at);
                }
                open.extend(children);
            }
        }
        planes
    }

    pub fn patch_at(&self, point: &Point) -> Option<usize> {
        let mut branch = 0;
        loop {
            branch = match self.tree[branch] {
                Branch::Plane { axis, at, children } => children[usize::from(point[axis] > at)],
                Branch::Switch { index, children } => {
                    children[usize::from(self.switches[index].at(point) >= 0.0)]
                }
                Branch::Patch(patch) => return Some(patch),
                Branch::Empty => return None,
            };
        }
    }

    /// What is added to a point to look for its patch, in order.
    pub fn offsets(&self) -> Vec<Point> {
        let axes = Vec::from_iter(0..self.dimension);
        let around = |share: f64| {
            self.extent
                .map(|side| Interval::ZERO.grown(share * side.length()))
        };
        let corners = SEARCHES
            .into_iter()
            .flat_map(|share| lattice(&around(share), &axes, 2));
        [[0.0; AXES]].into_iter().chain(corners).collect()
    }

    /// The index of the field's polynomial at a point, or as near as rounding explains.
    pub fn polynomial_at(&self, field: usize, point: &Point) -> Option<usize> {
        let own = |point: &Point| {
            let index = self.patch_at(point)? * self.fields + field;
            self.polynomials[index].as_ref().map(|_| index)
        };
        let moved = |by: Point| own(&std::array::from_fn(|axis| point[axis] + by[axis]));
        own(point).or_else(|| self.offsets().into_iter().find_map(moved))
    }

    /// The same point within the extent, along the axes that are periodic.
    pub fn wrapped(&self, point: Point) -> Point {
        std::array::from_fn(|axis| match self.extent[axis] {
            side if self.periodic[axis] && !side.contains(point[axis]) => {
                side.lo + (point[axis] - side.lo).rem_euclid(side.length())
            }
            _ => point[axis],
        })
    }

    /// A column for each derivative of a field. It is 0 where the field has no patch.
    pub fn read(
        &self,
        weights: &[f64],
        field: usize,
        derivatives: &[Degrees],
        points: &[Point],
    ) -> Vec<Vec<f64>> {
        /// Points whose basis stays in the cache.
        const BLOCK: usize = 256;
        let points: Vec<Point> = points.iter().map(|&point| self.wrapped(point)).collect();
        let owner = |row: usize| Some((self.polynomial_at(field, &points[row])?, row));
        let mut owned: Vec<(usize, usize)> = (0..points.len()).filter_map(owner).collect();
        owned.sort_unstable();
        let mut columns = vec![vec![0.0; points.len()]; derivatives.len()];
        for run in owned
            .chunk_by(|a, b| a.0 == b.0)
            .flat_map(|run| run.chunks(BLOCK))
        {
            let Some(polynomial) = &self.polynomials[run[0].0] else {
                continue;
            };
            let own: Vec<Point> = run.iter().map(|&(_, row)| points[row]).collect();
            let basis = Basis::new(polynomial, &own, highest(derivatives));
            for (column, &orders) in columns.iter_mut().zip(derivatives) {
                (run.iter().zip(basis.values(weights, orders)))
                    .for_each(|(&(_, row), value)| column[row] = value);
            }
        }
        columns
    }
}

/// The highest along each axis.
pub fn highest<'a>(all: impl IntoIterator<Item = &'a Degrees>) -> Degrees {
    (all.into_iter()).fold([0; AXES], |most, own| {
        std::array::from_fn(|axis| most[axis].max(own[axis]))
    })
}

pub fn orders(derivative: &crate::symbolic::Derivative) -> Degrees {
    std::array::from_fn(|axis| derivative.axes().iter().filter(|&&it| it == axis).count() as u8)
}
