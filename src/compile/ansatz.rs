//! The networks and trained numbers of a model, and how they become the spec's fields.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::analysis::{Scale, Scaling};
use crate::network::patches::Patches;
use crate::network::{Block, Design, Network, Role};
use crate::problem::{NetworkGroup, Problem, Unknown};
use crate::random::Random;
use crate::settings::NetworkKind;
use crate::symbolic::{Evaluator, Expr, Graph, Node, Unary};

/// The weights are those of each network in turn, then one for each unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ansatz {
    /// Of the networks without a name. The named ones take from it what they leave open.
    pub design: Design,
    pub networks: Vec<Network>,
    /// What each field's output is shifted and multiplied by, before it enters the field's form.
    pub scales: Vec<Scale>,
    /// What each unknown moves by when its weight moves by 1.
    pub unknowns: Vec<f64>,
    /// As in [`Trial::expand`](crate::problem::Trial::expand).
    pub onset: f64,
    /// In place of `networks`. A model file holds them as tensors.
    #[serde(skip)]
    pub patches: Option<Arc<Patches>>,
}

impl Ansatz {
    pub fn new(problem: &Problem, design: &Design, scaling: &Scaling, random: &mut Random) -> Self {
        Self::bare(design, scaling).redesigned(problem, design, random)
    }

    /// The scales, with no network yet.
    pub fn bare(design: &Design, scaling: &Scaling) -> Self {
        Self {
            design: design.clone(),
            networks: Vec::new(),
            scales: scaling.outputs.clone(),
            unknowns: scaling.unknowns.clone(),
            onset: scaling.onset,
            patches: None,
        }
    }

    /// The same scales around new networks.
    pub fn redesigned(&self, problem: &Problem, design: &Design, random: &mut Random) -> Self {
        let (mut networks, mut offset) = (Vec::new(), 0);
        for (group, design) in Self::designs(problem, design) {
            let mut network = Network::new(&design, &problem.coordinates, group, random);
            for block in network.blocks.iter_mut().filter(|_| offset > 0) {
                block.offset += offset;
                block.name = format!("network{}.{}", networks.len() + 1, block.name);
            }
            offset += network.size();
            networks.push(network);
        }
        Self {
            design: design.clone(),
            networks,
            ..self.clone()
        }
    }

    /// Each network's fields and design.
    pub fn designs<'a>(
        problem: &'a Problem,
        design: &'a Design,
    ) -> impl Iterator<Item = (&'a NetworkGroup, Design)> {
        problem.trial.groups.iter().map(|group| {
            let stated = (group.name.as_ref()).and_then(|name| problem.settings.networks.get(name));
            let own = stated.map_or_else(|| design.clone(), |stated| design.beside(stated));
            (group, own)
        })
    }

    /// The number of weights that a design gives, found without making them.
    pub fn size_of(problem: &Problem, design: &Design) -> usize {
        let sizes = Self::designs(problem, design)
            .map(|(group, design)| design.size(&problem.coordinates, group));
        sizes.sum::<usize>() + problem.trial.unknowns.len()
    }

    pub fn size(&self) -> usize {
        self.first_unknown() + self.unknowns.len()
    }

    /// Where the unknowns' weights start.
    pub fn first_unknown(&self) -> usize {
        self.networks.iter().map(Network::size).sum::<usize>()
            + self.patches.as_ref().map_or(0, |it| it.size)
    }

    pub fn blocks(&self) -> Vec<Block> {
        let unknowns = (0..self.unknowns.len()).map(|index| Block {
            name: format!("unknown{}", index + 1),
            role: Role::Scalar,
            offset: self.first_unknown() + index,
            rows: 1,
            columns: 1,
        });
        let networks = self.networks.iter().flat_map(|network| &network.blocks);
        let patches = self.patches.iter().map(|patches| Block {
            name: "coefficients".to_owned(),
            role: Role::Bias,
            offset: 0,
            rows: patches.size,
            columns: 1,
        });
        networks.cloned().chain(patches).chain(unknowns).collect()
    }

    /// Every unknown starts at its guess.
    pub fn initial_weights(&self, random: &mut Random) -> Vec<f64> {
        let mut weights = vec![0.0; self.size()];
        for network in &self.networks {
            network.initialise(&mut weights, random);
        }
        weights
    }

    /// For an unknown between bounds, whose share of them is `sin²θ`: θ at the weight 0, and its slope.
    pub fn angle(&self, problem: &Problem, index: usize) -> Option<(f64, f64)> {
        let Unknown {
            guess, bounds, log, ..
        } = problem.trial.unknowns[index];
        let (lo, hi) = bounds?;
        Some(if log {
            angle_of(guess.ln(), (lo.ln(), hi.ln()), 1.0)
        } else {
            angle_of(guess, (lo, hi), self.unknowns[index])
        })
    }

    /// The weight at which an unknown has a value, or comes nearest to it.
    pub fn weight_of(&self, problem: &Problem, index: usize, value: f64) -> f64 {
        let Unknown {
            guess, bounds, log, ..
        } = problem.trial.unknowns[index];
        let warp = |it: f64| {
            if log {
                it.max(f64::MIN_POSITIVE).ln()
            } else {
                it
            }
        };
        match bounds.zip(self.angle(problem, index)) {
            Some(((lo, hi), (first, rate))) => {
                (((warp(value) - warp(lo)) / (warp(hi) - warp(lo)))
                    .clamp(0.0, 1.0)
                    .sqrt()
                    .asin()
                    - first)
                    / rate
            }
            None => (warp(value) - warp(guess)) / if log { 1.0 } else { self.unknowns[index] },
        }
    }

    /// The unknowns in the spec's units.
    pub fn unknown_values(&self, problem: &Problem, weights: &[f64]) -> Vec<f64> {
        let mut graph = Graph::new();
        let each = problem.trial.unknowns.iter().zip(&self.unknowns);
        let values: Vec<Expr> = (each.zip(&weights[self.first_unknown()..]))
            .map(|((unknown, &scale), &weight)| {
                let weight = graph.number(weight);
                unknown_value(&mut graph, unknown, scale, weight)
            })
            .collect();
        Evaluator::new(&graph, &values).run(1, |_| &[]).concat()
    }

    /// Rewrites expressions so that a field leaf means a derivative of a network's output by the
    /// coordinates, scaled to [−1, 1] unless it has patches, and an unknown means its weight.
    pub fn substitute(&self, graph: &mut Graph, roots: &[Expr], problem: &Problem) -> Vec<Expr> {
        let roots = problem.trial.expand(graph, roots, self.onset);
        let coordinates = &problem.coordinates;
        graph.substitute(&roots, |graph, e| {
            let (field, derivative) = match graph.node(e) {
                Node::Field(field, derivative) => (*field, derivative),
                &Node::Unknown(index) => {
                    let unknown = &problem.trial.unknowns[index];
                    return Some(unknown_value(graph, unknown, *self.unknowns.get(index)?, e));
                }
                _ => return None,
            };
            let Scale { offset, scale } = *self.scales.get(field)?;
            let stretch = derivative
                .axes()
                .iter()
                .filter(|_| self.design.kind != NetworkKind::Patches)
                .map(|&axis| 2.0 / (coordinates[axis].hi - coordinates[axis].lo));
            let (factor, offset) = (
                scale * stretch.product::<f64>(),
                if derivative.order() == 0 { offset } else { 0.0 },
            );
            let (factor, offset) = (graph.number(factor), graph.number(offset));
            let scaled = graph.mul(factor, e);
            Some(graph.add(offset, scaled))
        })
    }
}

/// Between bounds the value is `lo + (hi − lo)·sin²θ`. Unlike a sigmoid it has no flat tails, in
/// which one long step would leave it for good.
fn unknown_value(graph: &mut Graph, unknown: &Unknown, scale: f64, weight: Expr) -> Expr {
    let affine = |graph: &mut Graph, offset: f64, slope: f64, e: Expr| {
        let (offset, scaled) = (graph.number(offset), graph.scale(slope, e));
        graph.add(offset, scaled)
    };
    if unknown.log {
        let bounds = unknown.bounds.map(|(lo, hi)| (lo.ln(), hi.ln()));
        let exponent = unknown_value(
            graph,
            &Unknown {
                guess: unknown.guess.ln(),
                bounds,
                ..Unknown::default()
            },
            1.0,
            weight,
        );
        return graph.unary(Unary::Exp, exponent);
    }
    let Some((lo, hi)) = unknown.bounds else {
        return affine(graph, unknown.guess, scale, weight);
    };
    let (first, rate) = angle_of(unknown.guess, (lo, hi), scale);
    let angle = affine(graph, first, rate, weight);
    let sine = graph.unary(Unary::Sin, angle);
    let square = graph.powi(sine, 2);
    affine(graph, lo, hi - lo, square)
}

/// θ at the guess, and its slope in the weight.
fn angle_of(guess: f64, (lo, hi): (f64, f64), scale: f64) -> (f64, f64) {
    let step = (scale / (hi - lo)).min(0.5);
    // On a bound the slope is zero, so a guess there starts just inside.
    let share = ((guess - lo) / (hi - lo)).clamp(0.01 * step, 1.0 - 0.01 * step);
    let slope = 2.0 * (share * (1.0 - share)).sqrt();
    (share.sqrt().asin(), (step / slope).min(step.sqrt()))
}
