//! What a pass adds up over its slabs: its losses, and its difference from the pass before.

use serde::{Deserialize, Serialize};

use super::newton::Solved;
use super::report::Fault;
use super::system::System;
use super::{Setup, Solution};
use crate::plan::tuning::march::LENGTH_POWER;

/// Integrals over the slabs of this pass so far.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sums {
    /// For each field: its mean, its mean square about that, and that of its change since the last pass.
    pub fields: Vec<[f64; 3]>,
    pub losses: Vec<f64>,
    pub residuals: Vec<f64>,
    /// The sum of the slabs' weights in `fields`.
    seen: f64,
    pub fault: Option<Fault>,
}

impl Sums {
    pub fn new(setup: &Setup) -> Self {
        let terms = vec![0.0; setup.problem.terms.len()];
        Self {
            fields: vec![[0.0; 3]; setup.fields()],
            losses: terms.clone(),
            residuals: terms,
            seen: 0.0,
            fault: None,
        }
    }

    pub fn add(
        &mut self,
        setup: &Setup,
        system: &System,
        solved: &Solved,
        earlier: Option<&Solution>,
    ) {
        let (space, time, whole) = (&system.space, system.space.mesh.extent[0], setup.extent[0]);

        let (length, seen) = (time.length() / whole.length(), self.seen);
        let share = length.powf(LENGTH_POWER);
        self.seen += share;
        let mut change = earlier.map_or(solved.weights.clone(), |it| it.on(setup, space));
        crate::linalg::lanes::add_scaled(&mut change, -1.0, &solved.weights);
        let each = space
            .moments(setup, &solved.weights)
            .into_iter()
            .zip(space.moments(setup, &change));
        for ([mean, square, changed], (own, change)) in self.fields.iter_mut().zip(each) {
            let gap = own.0 - *mean;
            *square += share * (own.1 + gap * gap * seen / (seen + share));
            *mean += gap * share / (seen + share);
            *changed += share * (change.0 * change.0 + change.1);
        }
        for (index, term) in setup.problem.terms.iter().enumerate() {
            let share = if term.kind == crate::problem::TermKind::Initial {
                1.0
            } else {
                length
            };
            self.losses[index] += share * solved.estimate.losses[index];
            self.residuals[index] += share * solved.estimate.relative[index].powi(2);
        }
        let faults = self
            .fault
            .into_iter()
            .chain(system.fault(setup, &solved.estimate));
        self.fault = faults.max_by(|a, b| a.size.total_cmp(&b.size));
    }

    pub fn changes(&self, setup: &Setup, peaks: &[f64]) -> Vec<f64> {
        let of = |(field, &[mean, square, changed]): (usize, &[f64; 3])| {
            setup.relative(
                field,
                (changed / self.seen).sqrt(),
                (mean, square / self.seen),
                setup.without_slack(field, peaks[field]),
            )
        };
        self.fields.iter().enumerate().map(of).collect()
    }
}
