//! Which boxes to refine, and how: a higher degree where a solution's spectrum falls quickly, and a
//! split where it does not. A spectrum whose signs keep a pattern points at a singular end.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Setup;
use super::estimate::Estimate;
use super::mesh::{Leaf, Mesh, Node};
use super::newton::Solved;
use super::space::{Space, Volume};
use super::system::System;
use crate::geometry::implicit::{AXES, Point};
use crate::network::patches::{Degrees, Polynomial, ROUNDNESS, shares};
use crate::plan::tuning::march::STEP_SMOOTH;
use crate::plan::tuning::patches::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub node: usize,
    pub degrees: Degrees,
    /// Axes, and the share of the box at which each is cut.
    pub cuts: Vec<(usize, f64)>,
    /// How often the part at the singular end is cut so.
    pub levels: u8,
}

/// Along each axis, the energy of a box's solution in its outermost modes and in those halfway out.
#[derive(Clone, Copy, Default)]
pub struct Spectrum {
    pub outer: Point,
    pub middle: Point,
    /// Of the upper modes: the products of neighbours, and their squares.
    products: Point,
    squares: Point,
    /// The axes that are not to be refined.
    pub is_fixed: [bool; AXES],
}

impl Spectrum {
    fn add(&mut self, degrees: Degrees, modes: &[Degrees], moments: &[f64], factor: f64) {
        let places: FxHashMap<Degrees, usize> = modes.iter().copied().zip(0..).collect();
        for (&mode, &moment) in modes.iter().zip(moments).skip(1) {
            let (parts, energy) = (shares(mode, degrees), factor * moment * moment);
            let total: f64 = parts.iter().sum();
            let radius = total.powf(1.0 / ROUNDNESS);
            for axis in (0..AXES).filter(|&axis| mode[axis] > 0) {
                let (own, shell) = (
                    energy * parts[axis].powi(3) / parts.iter().map(|it| it.powi(3)).sum::<f64>(),
                    2.0 / f64::from(degrees[axis]) - 1e-9,
                );
                let half = f64::from(degrees[axis] / 2) / f64::from(degrees[axis]);
                self.outer[axis] += if radius > 1.0 - shell { own } else { 0.0 };
                self.middle[axis] += if radius > half - shell && radius < half + 1e-9 {
                    own
                } else {
                    0.0
                };
                let below: Degrees = std::array::from_fn(|k| mode[k] - u8::from(k == axis));
                if let Some(&place) = places
                    .get(&below)
                    .filter(|_| 2 * mode[axis] > degrees[axis] + 1)
                {
                    self.products[axis] += factor * moment * moments[place];
                    self.squares[axis] += factor * (moment * moments[place]).abs()
                        + 0.1 * (energy + factor * moments[place].powi(2));
                }
            }
        }
    }

    /// The factor by which the coefficients fall with each degree.
    pub fn decay(&self, axis: usize, degree: u8) -> f64 {
        let decay =
            (self.outer[axis] / self.middle[axis]).powf(0.5 / f64::from(degree - degree / 2));
        if decay.is_nan() { 1.0 } else { decay }
    }

    pub fn tail(&self) -> f64 {
        self.outer.iter().sum()
    }

    /// The share of the box at which to cut it: near an end at which the solution is singular.
    pub fn cut(&self, axis: usize) -> f64 {
        match self.products[axis] / self.squares[axis] {
            agreement if agreement > ONE_SIDED => 1.0 - GRADING,
            agreement if agreement < -ONE_SIDED => GRADING,
            _ => 0.5,
        }
    }
}

impl Space {
    /// Adds to each leaf's spectrum that of some weights, with a factor on each polynomial's energy.
    pub fn add_spectra(
        &self,
        setup: &Setup,
        weights: &[f64],
        factor: impl Fn(usize, &Volume) -> f64 + Sync,
        spectra: &mut [Spectrum],
    ) {
        let all: Vec<_> = self.polynomials(setup).collect();
        let leaves: Vec<_> = all
            .chunk_by(|a, b| self.parts[a.0].leaf == self.parts[b.0].leaf)
            .collect();
        let of = |own: &&[(usize, usize, &Polynomial, &Volume)]| {
            let leaf = self.parts[own[0].0].leaf;
            let mut spectrum = spectra[leaf];
            for &(_, field, polynomial, volume) in *own {
                let moments = volume.projector.spectrum(polynomial, weights);
                spectrum.add(
                    self.leaves[leaf].degrees,
                    &volume.projector.modes,
                    &moments,
                    factor(field, volume),
                );
            }
            (leaf, spectrum)
        };
        for (leaf, spectrum) in leaves
            .par_iter()
            .with_min_len(16)
            .map(of)
            .collect::<Vec<_>>()
        {
            spectra[leaf] = spectrum;
        }
    }
}

impl System {
    /// For each leaf, its spectrum and the error that it causes.
    pub fn indicators(&self, setup: &Setup, solved: &Solved) -> (Vec<Spectrum>, Vec<f64>) {
        let space = &self.space;
        let mut spectra = vec![Spectrum::default(); space.leaves.len()];
        space.add_spectra(
            setup,
            &solved.weights,
            |field, _| solved.scales[field].powi(-2),
            &mut spectra,
        );
        let errors = self.blamed(&spectra, &solved.estimate);
        (spectra, errors)
    }

    /// The error that each leaf causes. A jump between two patches is mostly the fault of the one that is worse resolved.
    pub fn blamed(&self, spectra: &[Spectrum], estimate: &Estimate) -> Vec<f64> {
        let space = &self.space;
        let mut errors = vec![0.0; space.leaves.len()];
        for (block, error) in self.blocks.iter().zip(&estimate.blocks) {
            let leaves = || block.beside.iter().map(|&patch| space.parts[patch].leaf);
            let blame = |leaf: usize| spectra[leaf].tail() + f64::MIN_POSITIVE;
            let total: f64 = leaves().map(blame).sum();
            leaves().for_each(|leaf| errors[leaf] += error * (blame(leaf) / total));
        }
        errors.into_iter().map(f64::sqrt).collect()
    }

    /// What would lower the error most comes first. Boxes that together stay below `target` are left.
    pub fn changes(&self, setup: &Setup, solved: &Solved, target: f64) -> Vec<Change> {
        let (spectra, errors) = self.indicators(setup, solved);
        let enough = (ROUND_GAIN * solved.estimate.total()).max(target / 2.0);
        self.changes_for(setup, &spectra, &errors, enough)
    }

    /// The same for given indicators, whose length should fall to `enough`.
    pub fn changes_for(
        &self,
        setup: &Setup,
        spectra: &[Spectrum],
        errors: &[f64],
        enough: f64,
    ) -> Vec<Change> {
        let mut order: Vec<usize> = (0..errors.len()).collect();
        order.sort_by(|&a, &b| errors[b].total_cmp(&errors[a]));
        let (mut left, mut floor) = (0.0, 0.0);
        while let Some(&last) = order
            .last()
            .filter(|&&last| left + errors[last].powi(2) < enough * enough / 2.0)
        {
            (left, floor) = (left + errors[last].powi(2), errors[last]);
            order.pop();
        }
        let floor = floor.max(enough / (2.0 * order.len() as f64).sqrt());
        let change = |index: usize| {
            setup.change(
                &self.space.leaves[index],
                !self.space.crossing[index].is_empty(),
                &spectra[index],
                errors[index] / floor,
            )
        };
        order.into_iter().filter_map(change).collect()
    }
}

impl Setup {
    /// Whether a mesh over the whole extent and its changes, from a file, can be worked with.
    pub fn admits(&self, mesh: &Mesh, changes: &[Change]) -> bool {
        let fits = |change: &Change| {
            let cuts = change
                .cuts
                .iter()
                .all(|&(axis, share)| axis < self.dimension && 0.0 < share && share < 1.0);
            cuts && change.cuts.len() <= self.dimension
                && Mesh::new(self.extent, change.degrees).is_sound(self.dimension)
        };
        mesh.extent == self.extent && mesh.is_sound(self.dimension) && changes.iter().all(fits)
    }

    pub fn last_degree(&self, is_cut: bool) -> u8 {
        LAST_DEGREE[self.rank - 1].min(if is_cut { LAST_CUT_DEGREE } else { u8::MAX })
    }

    pub fn least_degree(&self, axis: usize) -> u8 {
        LEAST_DEGREE.max(self.orders[axis] + 2)
    }

    /// What should make a box's error `gain` times smaller.
    pub fn change(
        &self,
        leaf: &Leaf,
        is_cut: bool,
        spectrum: &Spectrum,
        gain: f64,
    ) -> Option<Change> {
        let (largest, most) = (
            spectrum.outer.into_iter().fold(0.0, f64::max),
            self.last_degree(is_cut),
        );
        let mut change = Change {
            node: leaf.node,
            degrees: leaf.degrees,
            cuts: Vec::new(),
            levels: 1,
        };
        for axis in 0..self.dimension {
            let (degree, share) = (
                leaf.degrees[axis],
                if largest > 0.0 {
                    (spectrum.outer[axis] / largest).sqrt()
                } else {
                    1.0
                },
            );
            let (decay, gain) = (spectrum.decay(axis, degree), gain.max(2.0) * share);
            if share < LEAST_AXIS_SHARE || gain < 1.0 || spectrum.is_fixed[axis] || degree == 0 {
                continue;
            }
            let more = (gain.ln() / -decay.ln()).ceil().clamp(1.0, MOST_ENRICHMENT) as u8;
            let can_split = leaf.cell[axis].length() * GRADING.powi(MOST_LEVELS.into())
                > THINNEST * self.extent[axis].length();
            let is_smooth =
                decay < SMOOTH[self.rank - 1].max(if self.steps { STEP_SMOOTH } else { 0.0 });
            if is_smooth && degree < most {
                change.degrees[axis] = (degree + more).min(most);
            } else if can_split {
                let cut = spectrum.cut(axis);
                change.cuts.push((axis, cut));
                change.degrees[axis] = if is_smooth {
                    degree - degree / 4
                } else if cut == 0.5 || self.steps {
                    // A step's mesh must still hold the state that it is given.
                    degree
                } else {
                    // The graded boxes converge threefold with each degree.
                    degree.min(((GRADED_MARGIN * gain).ln() / 3f64.ln()).ceil() as u8)
                }
                .max(self.least_degree(axis));
            }
        }
        if change.cuts.iter().all(|cut| cut.1 != 0.5) && gain > GAIN_PER_LEVEL {
            change.levels = MOST_LEVELS;
        }
        (change.degrees != leaf.degrees || !change.cuts.is_empty()).then_some(change)
    }
}

impl Mesh {
    pub fn refined(&self, changes: &[Change]) -> Self {
        let (mut mesh, leaves) = (self.clone(), self.leaves());
        let leaves: FxHashMap<usize, Leaf> =
            leaves.into_iter().map(|leaf| (leaf.node, leaf)).collect();
        for change in changes {
            let Some(mut leaf) = leaves.get(&change.node).copied() else {
                continue;
            };
            (mesh.nodes[leaf.node], leaf.degrees) = (Node::Leaf(change.degrees), change.degrees);
            for _ in 0..change.levels.min(MOST_LEVELS) {
                // The first part is always the one at the singular end.
                let mut parts = vec![leaf];
                for &(axis, share) in &change.cuts {
                    let at = leaf.cell[axis].at(share);
                    let halves = parts.into_iter().map(|part| mesh.split(part, axis, at));
                    parts = halves
                        .flat_map(|[low, high]| {
                            if share > 0.5 {
                                [high, low]
                            } else {
                                [low, high]
                            }
                        })
                        .collect();
                }
                leaf = parts[0];
            }
        }
        mesh
    }
}
