//! The polynomials of a mesh: one for each field in each part of a box that the switches leave.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::Setup;
use super::features::Role;
use super::mesh::{Leaf, Mesh, Node};
use super::projection::{Projector, hull};
use crate::geometry::Kind;
use crate::geometry::implicit::{self, AXES, Cell, Level, Nodes, Point};
use crate::network::patches::{Branch, Degrees, MOST_DEGREE, Patches, Polynomial};
use crate::plan::tuning::patches::{EXTRA_NODES, FORCE_POWER};

/// The part of a patch that lies in one home.
pub struct Volume {
    pub home: usize,
    pub points: Vec<Point>,
    pub measure: f64,
    pub bounds: Cell,
    pub projector: Arc<Projector>,
}

/// One part of a box, on which the data are smooth.
pub struct Patch {
    pub leaf: usize,
    /// Also those outside every home.
    pub nodes: Nodes,
    pub volumes: Vec<Volume>,
}

pub struct Space {
    pub mesh: Mesh,
    pub leaves: Vec<Leaf>,
    /// For each leaf, the features' levels that cross it.
    pub crossing: Vec<Vec<usize>>,
    pub parts: Vec<Patch>,
    pub patches: Arc<Patches>,
    /// For each home, its patches' measures summed, and the same to [`FORCE_POWER`].
    measures: Vec<[f64; 2]>,
}

/// Along an axis of degree 0, the equations hold at one place.
pub fn node_counts(degrees: Degrees) -> [usize; AXES] {
    degrees.map(|degree| {
        if degree == 0 {
            1
        } else {
            usize::from(degree) + EXTRA_NODES
        }
    })
}

impl Setup {
    pub fn levels(&self, indices: &[usize]) -> Vec<&Level> {
        indices
            .iter()
            .map(|&index| &self.features.levels[index].0)
            .collect()
    }

    /// The patches of a leaf, by their side of each switch that crosses it.
    fn patches_of(
        &self,
        index: usize,
        leaf: &Leaf,
        crossing: &[usize],
    ) -> BTreeMap<Vec<bool>, Patch> {
        let orders = node_counts(leaf.degrees);
        let all = implicit::volume(&self.levels(crossing), &leaf.cell, self.dimension, orders);
        let switches = self.levels(&self.switches(crossing));
        let mut sides = BTreeMap::<_, Vec<usize>>::new();
        for (row, point) in all.points.iter().enumerate() {
            let side: Vec<bool> = switches
                .iter()
                .map(|it| it.formula.at(point) >= 0.0)
                .collect();
            sides.entry(side).or_default().push(row);
        }
        let volume = |nodes: &Nodes, home: usize| {
            let holds = |row: &usize| self.homes[home].holds(&nodes.points[*row]);
            if crossing.is_empty() {
                return holds(&(nodes.points.len() / 2)).then(|| Volume {
                    home,
                    points: nodes.points.clone(),
                    measure: nodes.measure(),
                    bounds: leaf.cell,
                    projector: self.projectors.whole(
                        &leaf.cell,
                        self.dimension,
                        leaf.degrees,
                        orders,
                    ),
                });
            }
            let own = nodes.select(&Vec::from_iter((0..nodes.points.len()).filter(holds)));
            let bounds = (!own.points.is_empty()).then(|| hull(&own, &leaf.cell))?;
            let projector = Projector::new(&own, bounds, leaf.degrees).into();
            Some(Volume {
                home,
                measure: own.measure(),
                points: own.points,
                bounds,
                projector,
            })
        };
        let patch = |(side, rows): (Vec<bool>, Vec<usize>)| {
            let nodes = all.select(&rows);
            let volumes: Vec<Volume> = (0..self.homes.len())
                .filter_map(|home| volume(&nodes, home))
                .collect();
            (!volumes.is_empty()).then_some((
                side,
                Patch {
                    leaf: index,
                    nodes,
                    volumes,
                },
            ))
        };
        sides.into_iter().filter_map(patch).collect()
    }

    fn switches(&self, levels: &[usize]) -> Vec<usize> {
        (levels
            .iter()
            .copied()
            .filter(|&index| self.features.levels[index].1 == Role::Switch))
        .collect()
    }
}

/// The branch for some patches that agree on the first `depth` switches.
fn branch(
    tree: &mut Vec<Branch>,
    switches: &[usize],
    patches: &[(Vec<bool>, usize)],
    depth: usize,
) -> Branch {
    let [(_, first), ..] = patches else {
        return Branch::Empty;
    };
    let (below, above) = match patches.len() {
        1 => return Branch::Patch(*first),
        _ => patches.split_at(patches.partition_point(|patch| !patch.0[depth])),
    };
    if below.is_empty() || above.is_empty() {
        return branch(tree, switches, patches, depth + 1);
    }
    let children = [tree.len(), tree.len() + 1];
    tree.extend([Branch::Empty; 2]);
    for (child, own) in children.into_iter().zip([below, above]) {
        tree[child] = branch(tree, switches, own, depth + 1);
    }
    Branch::Switch {
        index: switches[depth],
        children,
    }
}

impl Space {
    pub fn new(setup: &Setup, mesh: Mesh) -> Self {
        let mut leaves = mesh.leaves();
        leaves
            .iter_mut()
            .for_each(|leaf| leaf.cell = setup.flattened(leaf.cell));
        let of_leaf = |(index, leaf): (usize, &Leaf)| {
            if setup.homes.iter().all(|home| home.misses(&leaf.cell)) {
                return Default::default();
            }
            let levels = setup.features.levels.iter().enumerate();
            let crossing: Vec<usize> = levels
                .filter(|(_, it)| it.0.crosses(&leaf.cell))
                .map(|it| it.0)
                .collect();
            (setup.patches_of(index, leaf, &crossing), crossing)
        };
        let (found, crossing): (Vec<_>, Vec<_>) =
            leaves.par_iter().enumerate().map(of_leaf).unzip();

        let plane = |node: &Node| match *node {
            Node::Split { axis, at, children } => Branch::Plane { axis, at, children },
            Node::Leaf(_) => Branch::Empty,
        };
        let (mut tree, mut parts): (Vec<Branch>, Vec<Patch>) =
            (mesh.nodes.iter().map(plane).collect(), Vec::new());
        let all_switches = setup.switches(&Vec::from_iter(0..setup.features.levels.len()));
        for ((leaf, own), crossing) in leaves.iter().zip(found).zip(&crossing) {
            let sides: Vec<_> = own.keys().cloned().zip(parts.len()..).collect();
            let switches = setup
                .switches(crossing)
                .into_iter()
                .map(|it| all_switches.partition_point(|&other| other < it));
            tree[leaf.node] = branch(&mut tree, &switches.collect::<Vec<_>>(), &sides, 0);
            parts.extend(own.into_values());
        }

        let (mut polynomials, mut size, mut measures) =
            (Vec::new(), 0, vec![[0.0; 2]; setup.homes.len()]);
        for patch in &parts {
            for Volume { home, measure, .. } in &patch.volumes {
                measures[*home] = [
                    measures[*home][0] + measure,
                    measures[*home][1] + measure.powf(FORCE_POWER),
                ];
            }
            for (field, &home) in setup.home_of.iter().enumerate() {
                let degree = |axis: usize| {
                    if setup.problem.graph.lacks(field, axis) {
                        0
                    } else {
                        leaves[patch.leaf].degrees[axis]
                    }
                };
                let own = patch
                    .volume(home)
                    .map(|it| Polynomial::new(it.bounds, std::array::from_fn(degree), size));
                size = own.as_ref().map_or(size, |it| it.range().end);
                polynomials.push(own);
            }
        }
        let patches = Patches {
            dimension: setup.dimension,
            extent: mesh.extent,
            periodic: setup.periodic,
            switches: setup
                .levels(&all_switches)
                .iter()
                .map(|it| it.formula.clone())
                .collect(),
            fields: setup.fields(),
            stepped: (leaves[0].degrees[0] == 0).then_some(0),
            tree,
            polynomials,
            size,
        };
        Self {
            mesh,
            leaves,
            crossing,
            parts,
            patches: patches.into(),
            measures,
        }
    }

    /// Each polynomial with its patch, its field and its volume.
    pub fn polynomials<'a>(
        &'a self,
        setup: &'a Setup,
    ) -> impl Iterator<Item = (usize, usize, &'a Polynomial, &'a Volume)> {
        self.patches
            .polynomials
            .iter()
            .enumerate()
            .filter_map(|(index, own)| {
                let (patch, field) = (index / setup.fields(), index % setup.fields());
                Some((
                    patch,
                    field,
                    own.as_ref()?,
                    self.parts[patch].volume(setup.home_of[field])?,
                ))
            })
    }

    /// How much a volume counts in a field's norm.
    pub fn share(&self, setup: &Setup, field: usize, volume: &Volume) -> f64 {
        let [plain, powered] = self.measures[volume.home];
        if setup.is_multiplier[field] {
            volume.measure.powf(FORCE_POWER) / powered
        } else {
            volume.measure / plain
        }
    }

    /// The weights that fit each field's values best.
    pub fn fit(
        &self,
        setup: &Setup,
        values: impl Fn(usize, &[Point]) -> Vec<f64> + Sync,
    ) -> Vec<f64> {
        self.fit_unless(setup, |_, _, _| None, values)
    }

    /// The same, for the polynomials whose weights are not `known`.
    pub fn fit_unless(
        &self,
        setup: &Setup,
        known: impl Fn(usize, &Polynomial, &Volume) -> Option<Vec<f64>> + Sync,
        values: impl Fn(usize, &[Point]) -> Vec<f64> + Sync,
    ) -> Vec<f64> {
        let all: Vec<_> = self.polynomials(setup).collect();
        let fit = |&(_, field, polynomial, volume): &(usize, usize, &Polynomial, &Volume)| {
            if let Some(own) = known(field, polynomial, volume) {
                return own;
            }
            let mut own = vec![0.0; polynomial.modes.len()];
            volume.projector.fit(
                &Polynomial {
                    offset: 0,
                    ..polynomial.clone()
                },
                &values(field, &volume.points),
                &mut own,
            );
            own
        };
        all.par_iter()
            .with_min_len(8)
            .map(fit)
            .collect::<Vec<_>>()
            .concat()
    }

    /// Each field's mean, and its mean square about that. One that floats has no mean, at any time.
    pub fn moments(&self, setup: &Setup, weights: &[f64]) -> Vec<(f64, f64)> {
        let mut sums = vec![(0.0, 0.0, 0.0); setup.fields()];
        let mut drifts = vec![[0.0; MOST_DEGREE as usize + 1]; setup.fields()];
        let is_slab =
            setup.problem.coordinates[0].kind == Kind::Time && !self.mesh.is_split_along(0);
        for (_, field, polynomial, volume) in self.polynomials(setup) {
            let (spectrum, (seen, mean, square)) = (
                volume.projector.spectrum(polynomial, weights),
                &mut sums[field],
            );
            let (share, gap) = (self.share(setup, field, volume), spectrum[0] - *mean);
            *square += share
                * (spectrum[1..].iter().map(|it| it * it).sum::<f64>()
                    + gap * gap * *seen / (*seen + share));
            *seen += share;
            *mean += gap * share / *seen;
            let modes = volume
                .projector
                .modes
                .iter()
                .zip(&spectrum)
                .filter(|_| is_slab && setup.floats[field]);
            for (mode, moment) in modes.filter(|it| it.0[0] > 0 && it.0[1..] == [0; AXES - 1]) {
                drifts[field][usize::from(mode[0])] += share * moment;
            }
        }
        let of = |(field, (_, mean, square)): (usize, (f64, f64, f64))| match setup.floats[field] {
            true => (
                0.0,
                (square - drifts[field].iter().map(|it| it * it).sum::<f64>()).abs(),
            ),
            false => (mean, square),
        };
        sums.into_iter().enumerate().map(of).collect()
    }

    /// Takes its mean out of each field that floats.
    pub fn level(&self, setup: &Setup, weights: &mut [f64]) {
        let (mut means, floating) = (vec![0.0; setup.fields()], || {
            self.polynomials(setup).filter(|it| setup.floats[it.1])
        });
        floating().for_each(|(_, field, polynomial, volume)| {
            means[field] +=
                self.share(setup, field, volume) * volume.projector.spectrum(polynomial, weights)[0]
        });
        floating().for_each(|(_, field, polynomial, _)| weights[polynomial.offset] -= means[field]);
    }

    /// The length of the fields' root mean squares over their scales, and the unknowns' weights.
    pub fn norm(&self, setup: &Setup, weights: &[f64], scales: &[f64]) -> f64 {
        let fields = self.moments(setup, weights).into_iter().zip(scales);
        let fields = fields.map(|((mean, square), scale)| (mean * mean + square).sqrt() / scale);
        let all = fields.chain(weights[self.patches.size..].iter().copied());
        all.map(|it| it * it).sum::<f64>().sqrt()
    }
}

impl Patch {
    pub fn volume(&self, home: usize) -> Option<&Volume> {
        self.volumes.iter().find(|volume| volume.home == home)
    }
}
