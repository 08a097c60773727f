//! Turns steps of time into slabs, by projecting their polynomials on Legendre's.

use super::bdf::newton_factor;
use crate::geometry::implicit::{AXES, gauss_rule};
use crate::linalg::lanes::{add_scaled, inner};
use crate::network::patches::{Basis, Patches, Polynomial, with_degree};
use crate::patches::space::Space;
use crate::patches::{Setup, Solution};
use crate::plan::tuning::march::{MOST_ORDER, STORED_DEGREE};
use crate::symbolic::Interval;

/// The weights over one step, by their backward differences at its end.
pub struct Piece {
    pub time: Interval,
    pub differences: Vec<Vec<f64>>,
}

pub struct Projection<'a> {
    pub setup: &'a Setup,
    pub space: &'a Space,
    pub scales: &'a [f64],
    /// What a slab may miss of its steps.
    pub allowed: f64,
}

impl Projection<'_> {
    /// Adds slabs for steps that follow one another.
    pub fn store(&self, pieces: &[Piece], slabs: &mut Vec<Solution>) {
        let ([first, .., last] | [first @ last]) = pieces else {
            return;
        };
        let time = Interval::new(first.time.lo, last.time.hi);
        let moments = moments(pieces, time);
        let top = self
            .space
            .norm(self.setup, &moments[moments.len() - 1], self.scales);
        if top > self.allowed && pieces.len() > 1 {
            let (early, late) = pieces.split_at(pieces.len() / 2);
            self.store(early, slabs);
            return self.store(late, slabs);
        }
        slabs.push(self.slab(time, &moments));
    }

    /// Each polynomial keeps the degree in time that it needs.
    fn slab(&self, time: Interval, moments: &[Vec<f64>]) -> Solution {
        let (setup, space) = (self.setup, self.space);
        let (mut patches, mut weights) = (Patches::clone(&space.patches), Vec::new());
        for (patch, field, polynomial, volume) in space.polynomials(setup) {
            let least = (self.allowed * setup.without_slack(field, self.scales[field])).powi(2)
                / space.parts.len() as f64;
            let matters = |own: &Vec<f64>| {
                let spectrum = volume.projector.spectrum(polynomial, own);
                space.share(setup, field, volume) * inner(&spectrum, &spectrum) > least * SLIGHT
            };
            let (degree, mut bounds) = (
                moments.iter().rposition(matters).unwrap_or(0),
                polynomial.bounds,
            );
            bounds[0] = time;
            let own = Polynomial::stepped(
                bounds,
                (with_degree(polynomial.degrees, 0, degree as u8), 0),
                weights.len(),
            );
            patches.polynomials[patch * patches.fields + field] = Some(own);
            moments[..=degree]
                .iter()
                .for_each(|it| weights.extend(&it[polynomial.range()]));
        }
        (patches.extent[0], patches.size) = (time, weights.len());

        Solution {
            patches: patches.into(),
            weights,
        }
    }
}

/// The share of what a slab may miss, squared, that goes to lowering degrees.
const SLIGHT: f64 = 0.1;

/// The weights of each of Legendre's polynomials on the interval.
fn moments(pieces: &[Piece], time: Interval) -> Vec<Vec<f64>> {
    let legendre = Polynomial::new([time; AXES], with_degree([0; AXES], 0, STORED_DEGREE), 0);
    let (count, rule) = (
        legendre.modes.len(),
        gauss_rule((usize::from(STORED_DEGREE) + MOST_ORDER) / 2 + 1),
    );
    let mut moments = vec![vec![0.0; pieces[0].differences[0].len()]; count];
    for piece in pieces {
        let nodes = Vec::from_iter(rule.iter().map(|&(node, _)| [piece.time.at(node); AXES]));
        let shares = Vec::from_iter(
            rule.iter()
                .map(|it| it.1 * piece.time.length() / time.length()),
        );
        let mut tests = vec![0.0; count * rule.len()];
        Basis::new(&legendre, &nodes, [0; AXES]).add_columns([0; AXES], &shares, &mut tests);
        for (k, difference) in piece.differences.iter().enumerate() {
            let factors =
                Vec::from_iter(rule.iter().map(|&(node, _)| newton_factor(k, node - 1.0)));
            for (moment, test) in moments.iter_mut().zip(tests.chunks(rule.len())) {
                add_scaled(moment, inner(test, &factors), difference);
            }
        }
    }
    moments
}
