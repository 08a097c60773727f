//! What a pass adds up over its slabs: its losses, and its difference from the pass before.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::linalg::lanes::{add_scaled, inner};
use crate::patches::estimate::Estimate;
use crate::patches::report::Fault;
use crate::patches::space::Space;
use crate::patches::system::System;
use crate::patches::{Setup, Solution};
use crate::plan::tuning::march::{LENGTH_POWER, STEP_LENGTH_POWER};
use crate::problem::TermKind;
use crate::symbolic::Interval;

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

    pub fn add_slab(
        &mut self,
        setup: &Setup,
        space: &Space,
        weights: &[f64],
        earlier: Option<&Solution>,
    ) {
        let mut change = earlier.map_or(weights.to_vec(), |it| it.on(setup, space));
        change.resize(weights.len(), 0.0);
        add_scaled(&mut change, -1.0, weights);
        let changes = space
            .moments(setup, &change)
            .into_iter()
            .map(|(mean, square)| mean * mean + square);
        let share = (space.mesh.extent[0].length() / setup.extent[0].length()).powf(LENGTH_POWER);
        self.add_fields(share, space.moments(setup, weights), changes.collect());
    }

    /// The state at the end of a stretch of time stands for all of it.
    pub fn add_state(
        &mut self,
        setup: &Setup,
        space: &Space,
        now: &Solution,
        time: Interval,
        earlier: Option<&Solution>,
    ) {
        let mut sums = vec![[0.0; 2]; setup.fields()];
        if let Some(earlier) = earlier {
            let all: Vec<_> = space.polynomials(setup).collect();
            let each = all
                .par_iter()
                .with_min_len(8)
                .map(|&(_, field, _, volume)| {
                    let mut points = volume.points.clone();
                    points.iter_mut().for_each(|point| point[0] = time.hi);
                    let mut change = earlier.values(field, &points);
                    add_scaled(&mut change, -1.0, &now.values(field, &points));
                    let own = [
                        inner(&volume.projector.weights, &change),
                        volume.projector.mean_square(&change),
                    ];
                    (field, space.share(setup, field, volume), own)
                });
            for (field, share, own) in each.collect::<Vec<_>>() {
                add_scaled(&mut sums[field], share, &own);
            }
        }
        let change = |(&[mean, square], &floats): (&[f64; 2], &bool)| {
            if floats {
                (square - mean * mean).abs()
            } else {
                square
            }
        };
        let share = (time.length() / setup.extent[0].length()).powf(STEP_LENGTH_POWER);
        self.add_fields(
            share,
            space.moments(setup, &now.weights),
            sums.iter().zip(&setup.floats).map(change).collect(),
        );
    }

    fn add_fields(&mut self, share: f64, moments: Vec<(f64, f64)>, changes: Vec<f64>) {
        let seen = self.seen;
        self.seen += share;
        for (([mean, square, changed], own), change) in
            self.fields.iter_mut().zip(moments).zip(changes)
        {
            let gap = own.0 - *mean;
            *square += share * (own.1 + gap * gap * seen / (seen + share));
            *mean += gap * share / (seen + share);
            *changed += share * change;
        }
    }

    /// Of a stretch of time of this length.
    pub fn add_terms(&mut self, setup: &Setup, system: &System, estimate: &Estimate, length: f64) {
        for (index, term) in setup.problem.terms.iter().enumerate() {
            let share = if term.kind == TermKind::Initial {
                1.0
            } else {
                length / setup.extent[0].length()
            };
            self.losses[index] += share * estimate.losses[index];
            self.residuals[index] += share * estimate.relative[index].powi(2);
        }
        let faults = self.fault.into_iter().chain(system.fault(setup, estimate));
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
