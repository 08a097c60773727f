//! The mesh of the next slab: the last layer of this one's, without what the solution has left behind.

use super::mesh::{Mesh, Node};
use super::refine::Change;
use super::{Setup, Solution};
use crate::geometry::implicit::{self, Cell, Point, halves};
use crate::network::patches::{Degrees, highest};
use crate::symbolic::Interval;

pub struct Coarsening<'a> {
    pub setup: &'a Setup,
    pub solution: &'a Solution,
    pub scales: &'a [f64],
    /// The misfit that one box may have, relative to the scales and to the whole domain.
    pub allowed: f64,
    /// What has just been refined, and stays so.
    pub changes: &'a [Change],
}

impl Setup {
    /// What polynomials of these degrees on a box miss of a function at one time, as the whole domain feels it.
    pub fn misfit(
        &self,
        cell: &Cell,
        mut degrees: Degrees,
        time: f64,
        of: impl Fn(&[Point]) -> Vec<f64>,
    ) -> f64 {
        let mut face = self.flattened(*cell);
        (face[0], degrees[0]) = (Interval::point(time), 0);
        let orders = degrees.map(|degree| 2 * usize::from(degree).min(15) + 2);
        let nodes = implicit::volume(&[], &face, self.dimension, orders);
        let projector = self
            .projectors
            .whole(&face, self.dimension, degrees, orders);
        let share: f64 = (1..self.dimension)
            .filter(|&axis| !self.is_listed(axis))
            .map(|axis| cell[axis].length() / self.extent[axis].length())
            .product();
        projector.misfit(&of(&nodes.points)) * share.sqrt()
    }
}

impl Coarsening<'_> {
    fn suffices(&self, cell: &Cell, degrees: Degrees) -> bool {
        let (setup, end) = (self.setup, self.solution.patches.extent[0].hi);
        let misfit = |field: usize| {
            setup.misfit(cell, degrees, end, |points| {
                self.solution.values(field, points)
            }) / self.scales[field]
        };
        (0..setup.fields()).all(|field| misfit(field) <= self.allowed)
    }

    /// Copies a node, with its two leaves merged or its degrees lowered where that suffices.
    fn copy(&self, from: &Mesh, node: usize, (cell, is_kept): (Cell, bool), to: &mut Mesh) -> Node {
        let setup = self.setup;
        let is_changed = |node: usize| self.changes.iter().any(|change| change.node == node);
        let is_kept = is_kept || is_changed(node);
        let is_plain = || {
            !is_kept
                && !setup.is_cut(&cell)
                && setup
                    .features
                    .plane_in(&cell)
                    .is_none_or(|plane| plane.0 == 0)
        };
        match from.nodes[node] {
            Node::Leaf(mut degrees) => {
                for axis in 1..setup.dimension {
                    let mut lower = degrees;
                    lower[axis] = lower[axis].saturating_sub(1);
                    if lower[axis] >= setup.least_degree(axis)
                        && is_plain()
                        && self.suffices(&cell, lower)
                    {
                        degrees = lower;
                    }
                }
                Node::Leaf(degrees)
            }
            Node::Split {
                axis: 0, children, ..
            } => self.copy(from, children[1], (cell, is_kept), to),
            Node::Split { axis, at, children } => {
                if let [Node::Leaf(a), Node::Leaf(b)] = children.map(|child| from.nodes[child]) {
                    let mut degrees = highest(&[a, b]);
                    degrees[axis] = (degrees[axis] + 2)
                        .min(setup.last_degree(false))
                        .max(degrees[axis]);
                    if is_plain()
                        && !children.into_iter().any(is_changed)
                        && self.suffices(&cell, degrees)
                    {
                        return Node::Leaf(degrees);
                    }
                }
                let places = [to.nodes.len(), to.nodes.len() + 1];
                to.nodes.extend([from.nodes[node]; 2]);
                for (side, half) in halves(&cell, axis, at).into_iter().enumerate() {
                    to.nodes[places[side]] = self.copy(from, children[side], (half, is_kept), to);
                }
                Node::Split {
                    axis,
                    at,
                    children: places,
                }
            }
        }
    }

    pub fn of(&self, mesh: &Mesh) -> Mesh {
        let mut next = Mesh::new(mesh.extent, Degrees::default());
        next.nodes[0] = self.copy(mesh, 0, (mesh.extent, false), &mut next);
        next
    }
}
