//! What a leg adds to its course.

use super::super::course::Attempt;
use super::super::dense::{Piece, Projection};
use super::control::Lasting;
use super::leg::{Leg, difference};
use super::start;
use crate::diagnostic::Result;
use crate::patches::Workshop;
use crate::patches::coarsen::Coarsening;
use crate::patches::refine::Change;
use crate::plan::tuning::march::*;
use crate::symbolic::Interval;

impl Leg<'_> {
    pub fn accept(&mut self, correction: Vec<f64>, is_jump: bool) {
        let (setup, time, before) = (
            self.setup,
            Interval::new(self.now, self.next_time()),
            self.history.last().to_vec(),
        );
        if self.steps.past.is_none() && self.taken == 0 {
            let first = self.solution(&before);
            start::add_misfits(
                &mut self.course.sums,
                setup,
                &self.system.space,
                &first,
                &self.steps.scales,
            );
        }
        if is_jump {
            self.history.jump(&correction)
        } else {
            self.history.advance(correction)
        }
        let mut differences = self.history.differences[..=self.history.order].to_vec();
        if self.steps.since < SETTLING {
            // A constraint's force has no value at the onset, and is an impulse in the first step.
            differences[1] = difference(&differences[0], &before);
            for (.., polynomial, _) in self
                .system
                .space
                .polynomials(setup)
                .filter(|it| !setup.has_rate(it.1))
            {
                differences[1][polynomial.range()].fill(0.0);
                for earlier in &mut self.pieces {
                    earlier.differences[0][polynomial.range()]
                        .copy_from_slice(&differences[0][polynomial.range()]);
                }
            }
        }
        self.pieces.push(Piece { time, differences });
        (self.now, self.taken) = (time.hi, self.taken + 1);
        self.steps.since += usize::from(self.steps.easing == 1.0);
        self.steps.easing = (self.steps.easing * FASTER_EASING).min(1.0);
        if self.pieces.len() == STORED_STEPS {
            self.store();
        }
    }

    fn store(&mut self) {
        let allowed = STORED_SHARE * self.task.tolerance;
        Projection {
            setup: self.setup,
            space: &self.system.space,
            scales: &self.steps.scales,
            allowed,
        }
        .store(&self.pieces, &mut self.course.slabs);
        self.pieces.clear();
    }

    /// Brings the scales and the sums up to the last step.
    fn sum(&mut self, shop: &mut Workshop) -> Result<Lasting> {
        let (setup, last) = (self.setup, self.solution(self.history.last()));
        let time = Interval::new(std::mem::replace(&mut self.summed, self.now), self.now);
        let lasting = self.lasting(shop, &last.weights)?;
        // A force that would matter in a short time is far larger than the force.
        let is_early = |field: usize| {
            setup.is_multiplier[field] && self.steps.outlook.iter().any(|it| self.now < it.0)
        };
        let scales = lasting
            .scales
            .iter()
            .enumerate()
            .map(|(field, &scale)| if is_early(field) { 0.0 } else { scale });
        self.course.note_scales(&Vec::from_iter(scales));
        self.course
            .sums
            .add_state(setup, &self.system.space, &last, time, self.task.earlier);
        self.course
            .sums
            .add_terms(setup, &self.system, &lasting.estimate, time.length());
        Ok(lasting)
    }

    /// The same, and what the mesh needs.
    pub fn review(&mut self, shop: &mut Workshop) -> Result<Vec<Change>> {
        let lasting = self.sum(shop)?;
        Ok(self.changes(self.history.last(), Some(&lasting), 1.0))
    }

    /// Stores the steps, and lays out the next leg.
    pub fn close(
        &mut self,
        shop: &mut Workshop,
        changes: &[Change],
        attempt: Attempt,
    ) -> Result<Attempt> {
        if self.summed < self.now && matches!(attempt, Attempt::Accepted) {
            self.sum(shop)?;
        }
        self.store();
        let (setup, space, last) = (
            self.setup,
            &self.system.space,
            self.solution(self.history.last()),
        );
        let allowed = STEP_COARSENING * self.task.tolerance / (space.parts.len() as f64).sqrt();
        self.steps.mesh = Coarsening {
            setup,
            solution: &last,
            scales: &self.steps.scales,
            allowed,
            changes,
        }
        .of(&space.mesh.refined(changes));
        (self.steps.past, self.steps.tries) = (Some((last, self.history.clone())), 0);
        if setup.jumps().any(|at| at == self.now) {
            (
                self.steps.onset,
                self.steps.since,
                self.steps.outlook,
                self.steps.caution,
            ) = (self.now, 0, None, 1.0);
        }
        Ok(attempt)
    }
}
