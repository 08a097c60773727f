//! Starting from another model.

use super::mesh::{Leaf, Mesh, Node};
use super::refine::Change;
use super::space::Space;
use super::steady::Steady;
use super::{Method, Setup, Shooting, Solution, Solver};
use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::network::patches::{Branch, Patches, highest};
use crate::plan::tuning::patches::WARM_DEGREES;

/// Another model's values of a field at some points, if it has that field.
type Values<'a> = dyn FnMut(usize, &Points) -> Result<Option<Vec<f64>>> + 'a;

impl Setup {
    /// The mesh of some patches at lower degrees, and the changes that restore them, if it follows this problem's features.
    fn mesh_like(&self, patches: &Patches) -> Option<(Mesh, Vec<Change>)> {
        let mut changes = Vec::new();
        let mut mesh = Mesh::new(self.extent, self.first_degrees());
        (patches.extent == self.extent
            && patches.dimension == self.dimension
            && patches.stepped.is_none())
        .then_some(())?;
        let mut open: Vec<(usize, Leaf)> = vec![(0, mesh.leaves()[0])];
        while let Some((mut branch, leaf)) = open.pop() {
            if let Branch::Plane { axis, at, children } = patches.tree[branch] {
                open.extend(children.into_iter().zip(mesh.split(leaf, axis, at)));
                continue;
            }
            while let Branch::Switch { children, .. } = patches.tree[branch] {
                branch = children[0];
            }
            if let Branch::Patch(patch) = patches.tree[branch] {
                let own = highest(
                    patches
                        .of_patch(patch)
                        .iter()
                        .flatten()
                        .map(|it| &it.degrees),
                );
                let less = |by: u8| {
                    std::array::from_fn(|axis| match leaf.degrees[axis] {
                        0 => 0,
                        _ => own[axis].saturating_sub(by).max(self.least_degree(axis)),
                    })
                };
                mesh.nodes[leaf.node] = Node::Leaf(less(WARM_DEGREES));
                changes.push(Change {
                    node: leaf.node,
                    degrees: less(0),
                    cuts: Vec::new(),
                    levels: 0,
                });
            }
        }
        let size = mesh.nodes.len();
        self.follow_features(&mut mesh);
        (mesh.nodes.len() == size && mesh.is_sound(self.dimension)).then_some((mesh, changes))
    }
}

impl Solver {
    /// Starts from these fields, these weights of the unknowns and, if it can, the mesh of these patches.
    /// Says whether that can shorten the way.
    pub fn start_from(
        &mut self,
        values: &mut Values,
        unknowns: &[f64],
        patches: Option<&Patches>,
    ) -> Result<bool> {
        let setup = &*self.shop.setup;
        let first = self.solution.patches.size;
        self.solution.weights[first..][..unknowns.len()].copy_from_slice(unknowns);
        let unknowns = self.solution.weights[first..].to_vec();
        match &mut self.method {
            Method::Steady(steady) => {
                let (mesh, restoring) = patches
                    .and_then(|it| setup.mesh_like(it))
                    .unwrap_or((steady.mesh.clone(), Vec::new()));
                let space = Space::new(setup, mesh.clone());
                let mut weights = self.shop.start(&space, false);
                for field in
                    (0..setup.fields()).filter(|&field| setup.problem.trial.forms[field].is_none())
                {
                    let (own, scale) = (
                        || space.polynomials(setup).filter(|it| it.1 == field),
                        setup.ansatz.scales[field],
                    );
                    let points = Vec::from_iter(own().flat_map(|it| it.3.points.iter().copied()));
                    let Some(values) = values(field, &Points::from_rows(&points, setup.dimension))?
                    else {
                        continue;
                    };
                    let mut scaled = values
                        .into_iter()
                        .map(|value| (value - scale.offset) / scale.scale);
                    own().for_each(|(_, _, polynomial, volume)| {
                        volume.projector.fit(
                            polynomial,
                            &Vec::from_iter(scaled.by_ref().take(volume.points.len())),
                            &mut weights,
                        )
                    });
                }
                weights[space.patches.size..].copy_from_slice(&unknowns);
                **steady = Steady::warm(&self.shop, mesh);
                (steady.is_warm, steady.restoring) = (!setup.is_linear(), restoring);
                self.solution = Solution {
                    patches: space.patches,
                    weights,
                };
                Ok(true)
            }
            Method::Shooting(shooting) => {
                *shooting = Shooting::new(setup, unknowns);
                Ok(true)
            }
            Method::Optimum(_) => Ok(setup.problem.trial.named_unknowns().next().is_some()),
            Method::March(_) | Method::Modes(_) | Method::Family(_) => Ok(false),
        }
    }
}
