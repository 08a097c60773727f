//! The errors of a step in time and in space, and the length, order and mesh that they ask for.

use super::super::bdf::{History, harmonic};
use super::leg::Leg;
use crate::diagnostic::Result;
use crate::patches::Workshop;
use crate::patches::estimate::Estimate;
use crate::patches::refine::{Change, Spectrum};
use crate::patches::space::Volume;
use crate::plan::tuning::march::*;

/// What a step's residuals would do if they lasted.
pub struct Lasting {
    pub scales: Vec<f64>,
    pub estimate: Estimate,
}

impl Leg<'_> {
    /// From the onset to the end of the next step.
    fn age(&self) -> f64 {
        self.now + self.history.length - self.steps.onset
    }

    /// In space. Errors just after an onset lie in thin layers, and soon fade.
    fn tolerance(&self) -> f64 {
        let age = self.age() / self.setup.extent[0].length();
        (self.task.tolerance / age.powf(AGE_POWER)).min(self.task.tolerance.max(LOOSEST))
    }

    pub fn tolerance_in_time(&self) -> f64 {
        STEP_SHARE * self.steps.slack * self.tolerance()
    }

    pub fn is_shortest(&self) -> bool {
        self.history.length
            <= SHORTEST * (self.now.abs() + SHORTEST * self.setup.extent[0].length())
    }

    /// Takes about this length, such that whole steps reach the next stop.
    pub fn change(&mut self, order: usize, length: f64) {
        let left = self.setup.next_stop(self.now) - self.now;
        let length = left / (left / length - 1e-6).ceil().max(1.0);
        let is_same = (length / self.history.length - 1.0).abs() < 1e-9;
        self.history
            .change(order, if is_same { self.history.length } else { length });
    }

    /// The end of the next step.
    pub fn next_time(&self) -> f64 {
        let (stop, length) = (self.setup.next_stop(self.now), self.history.length);
        if stop - self.now < 1.5 * length {
            stop
        } else {
            self.now + length
        }
    }

    /// Of a step that ends this far from its prediction, as a share of the tolerance.
    pub fn error_in_time(&mut self, correction: &[f64]) -> f64 {
        let error =
            self.norm(correction) / (self.history.order + 1) as f64 / self.tolerance_in_time();
        let is_futile = self
            .shortened_at
            .take()
            .is_some_and(|before| error > FUTILE_GAIN * before);
        let slack = (self.steps.slack
            * if is_futile {
                error.max(1.0) / AIM
            } else {
                SLACK_FADING
            })
        .clamp(1.0, MOST_SLACK);
        error * std::mem::replace(&mut self.steps.slack, slack) / slack
    }

    pub fn shorten(&mut self, error: f64) {
        let History { order, length, .. } = self.history;
        let stretch = (AIM / error).powf(((order + 1) as f64).recip());
        self.change(order, stretch.max(LEAST_STRETCH) * length);
        self.shortened_at = Some(error);
    }

    /// The order that allows the longest step, with that step's factor.
    fn best_order(&self) -> (usize, f64) {
        let History { order, steady, .. } = self.history;
        let orders = if steady > order {
            (order - 1).max(1)..=(order + 1).min(MOST_ORDER)
        } else {
            order..=order
        };
        let stretch = |order: usize| {
            let error = self.norm(&self.history.differences[order + 1]) / (order + 1) as f64;
            (AIM * self.tolerance_in_time() / error)
                .powf(((order + 1) as f64).recip())
                .min(MOST_STEP_STRETCH)
        };
        orders
            .map(|own| (own, stretch(own)))
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap_or((order, 1.0))
    }

    /// Chooses the next order and length. Says whether the step has grown so that it needs new factors.
    pub fn plan_step(&mut self, error: f64, is_last: bool) -> bool {
        let History {
            order,
            length,
            steady,
            ..
        } = self.history;
        let is_poor = error > POOR_STEP;
        if steady <= order {
            if is_poor {
                self.shorten(error);
            }
            return false;
        }
        let (best, stretch) = self.best_order();
        // Another order at the same rate needs no new factors.
        let free = harmonic(best) / harmonic(order);
        let worth = (1.0 + STEPS_PER_FACTORISATION / self.taken as f64).min(ALWAYS_WORTH);
        let is_longer = stretch > worth * free;
        if is_longer || is_last || is_poor {
            self.change(best, stretch.max(LEAST_STRETCH) * length);
            self.shortened_at = (is_poor && stretch < 1.0).then_some(error);
        } else if stretch >= free && best != order {
            self.change(best, free * length);
        }
        is_longer
    }

    /// The residuals are weighted as in one step over a good part of the time so far.
    pub fn lasting(&mut self, shop: &mut Workshop, weights: &[f64]) -> Result<Lasting> {
        let (setup, state) = (
            self.setup,
            self.system
                .evaluate(self.setup, weights, &mut shop.engine)?,
        );
        self.set_floors();
        self.steps.scales = self
            .system
            .scales(setup, &state, weights, &self.steps.scales);
        let rate = (LASTING * self.age())
            .clamp(self.history.length, LASTING_STEPS * self.history.length)
            .recip();
        self.system
            .batches
            .iter_mut()
            .for_each(|batch| batch.rate = Some(rate));
        let scales = self
            .system
            .scales(setup, &state, weights, &self.steps.scales);
        Ok(Lasting {
            estimate: Estimate::local(setup, &self.system, &state, &scales),
            scales,
        })
    }

    /// If the error in space is above `limit` times the tolerance, what would lower it for the next steps.
    pub fn changes(&self, weights: &[f64], lasting: Option<&Lasting>, limit: f64) -> Vec<Change> {
        let (setup, space, scales) = (
            self.setup,
            &self.system.space,
            lasting.map_or(&self.steps.scales, |it| &it.scales),
        );
        let factor = |field: usize, volume: &Volume| {
            space.share(setup, field, volume) * (TAIL_SHARE / scales[field]).powi(2)
        };
        let mut spectra = vec![Spectrum::default(); space.leaves.len()];
        space.add_spectra(setup, weights, factor, &mut spectra);
        let residuals = lasting.map_or(vec![0.0; spectra.len()], |it| {
            self.system.blamed(&spectra, &it.estimate)
        });
        let errors = |spectra: &[Spectrum]| {
            let each = spectra.iter().zip(&residuals);
            Vec::from_iter(each.map(|(spectrum, residual)| spectrum.tail().sqrt().hypot(*residual)))
        };
        if errors(&spectra)
            .iter()
            .map(|it| it * it)
            .sum::<f64>()
            .sqrt()
            <= limit * self.tolerance()
        {
            return Vec::new();
        }
        let ahead = STEPS_AHEAD.min(self.steps.since as f64 / 4.0);
        space.add_spectra(
            setup,
            &self.history.differences[1],
            |field, volume| ahead * ahead * factor(field, volume),
            &mut spectra,
        );
        self.system
            .changes_for(setup, &spectra, &errors(&spectra), AIM * self.tolerance())
    }

    /// What must change before a leg's first step can stand. Unless that is an onset's, its residuals
    /// hold what the change of mesh has left.
    pub fn first_changes(&mut self, shop: &mut Workshop, weights: &[f64]) -> Result<Vec<Change>> {
        Ok(match self.steps.since {
            0 => {
                let lasting = self.lasting(shop, weights)?;
                self.changes(weights, Some(&lasting), 1.0)
            }
            _ => self.changes(weights, None, REJECTED),
        })
    }
}
