//! Starting from another model.

use super::mesh::{Leaf, Mesh, Node};
use super::space::Space;
use super::steady::Steady;
use super::{Method, Setup, Shooting, Solution, Solver};
use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::network::patches::{Branch, Patches, highest};
use crate::plan::tuning::patches::WARM_DEGREES;

impl Setup {
    /// The mesh of some patches at lower degrees, if it follows this problem's features.
    fn mesh_like(&self, patches: &Patches) -> Option<Mesh> {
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
                mesh.nodes[leaf.node] = Node::Leaf(std::array::from_fn(|axis| {
                    if leaf.degrees[axis] == 0 {
                        0
                    } else {
                        own[axis]
                            .saturating_sub(
                                std::env::var("WD").map_or(WARM_DEGREES, |it| it.parse().unwrap()),
                            )
                            .max(self.least_degree(axis))
                    }
                }));
            }
        }
        let size = mesh.nodes.len();
        self.follow_features(&mut mesh);
        (mesh.nodes.len() == size && mesh.is_sound(self.dimension)).then_some(mesh)
    }
}

impl Solver {
    /// Starts from these fields, these weights of the unknowns and, if it can, the mesh of these patches.
    /// Says whether that can shorten the way.
    pub fn start_from(
        &mut self,
        values: &mut dyn FnMut(usize, &Points) -> Result<Option<Vec<f64>>>,
        unknowns: &[f64],
        patches: Option<&Patches>,
    ) -> Result<bool> {
        let setup = &*self.shop.setup;
        let first = self.solution.patches.size;
        self.solution.weights[first..][..unknowns.len()].copy_from_slice(unknowns);
        let unknowns = self.solution.weights[first..].to_vec();
        match &mut self.method {
            Method::Steady(steady) => {
                let mesh = patches
                    .and_then(|it| setup.mesh_like(it))
                    .unwrap_or(steady.mesh.clone());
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
                steady.is_warm = !setup.is_linear();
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
