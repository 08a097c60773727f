//! One step's equations, solved with the factors of an earlier step while those serve.

use super::leg::{Leg, difference};
use crate::diagnostic::Result;
use crate::linalg::lanes::add_scaled;
use crate::patches::Workshop;
use crate::patches::newton::{Newton, Outcome, Solved};
use crate::patches::system::Step;
use crate::plan::tuning::march::*;

/// The last solve that made factors.
pub struct Factored {
    pub solved: Box<Solved>,
    rate: f64,
    /// The share of a correction that the next one is expected to be.
    contraction: f64,
    /// The solves since, beyond two for each step.
    wasted: usize,
}

pub enum Solve {
    Found(Vec<f64>),
    Diverged,
    Stopped,
}

impl Leg<'_> {
    fn enough(&self) -> f64 {
        STEP_NEWTON_SHARE * self.tolerance_in_time()
    }

    fn chord(&self, factored: &mut Factored, shop: &mut Workshop) -> Result<Option<Vec<f64>>> {
        if (factored.rate / self.history.rate()).ln().abs() > ALIKE_RATES.ln()
            || factored.wasted > SOLVES_PER_FACTORISATION
            || self.steps.easing < 1.0
        {
            return Ok(None);
        }
        let (mut weights, mut before, linear) =
            (self.history.predicted(), None, &factored.solved.linear);
        let mut contraction = factored
            .contraction
            .max(LEAST_CONTRACTION)
            .powf(DOUBT)
            .max((factored.rate / self.history.rate()).ln().abs());
        for count in 0..MOST_CHORDS {
            let state = self
                .system
                .evaluate(self.setup, &weights, &mut shop.engine)?;
            // What the equations hardly see must stay as it was, or the prediction would make it grow.
            let rows = self.system.rows(&state, None, &linear.rows);
            let correction = linear
                .factors
                .solve_near(&rows, &difference(&weights, self.history.last()));
            let length = self.norm(&correction);
            add_scaled(&mut weights, -1.0, &correction);
            shop.work += self.system.pattern.flops / SOLVES_PER_FACTORISATION as f64;
            contraction = before
                .replace(length)
                .map_or(contraction, |before| length / before);
            if contraction * length <= self.enough() * (1.0 - contraction)
                || length <= self.enough() / 10.0
            {
                factored.contraction = contraction.min(1.0);
                factored.wasted += count.saturating_sub(1);
                return Ok(Some(weights));
            }
            if !length.is_finite() || count > 0 && contraction > SLOWEST_CHORD {
                break;
            }
        }
        Ok(None)
    }

    pub fn solve(&mut self, shop: &mut Workshop) -> Result<Solve> {
        let (setup, end) = (self.setup, self.next_time());
        // The data of a step that ends at a jump are those before it.
        let time = if end == setup.next_stop(self.now) {
            end - BEFORE_JUMP * end.abs().max(self.history.length)
        } else {
            end
        };
        let step = Step {
            time,
            rate: self.history.rate(),
            rest: self.history.rest(),
        };
        self.system.aim_at(setup, step, &shop.engine);
        if let Some(mut factored) = self.factored.take()
            && let Some(weights) = self.chord(&mut factored, shop)?
        {
            self.factored = Some(factored);
            return Ok(Solve::Found(weights));
        }
        let predicted = self.history.predicted();
        let at_rest = (self.steps.easing < 1.0)
            .then(|| self.system.evaluate(setup, &predicted, &mut shop.engine))
            .transpose()?;
        let newton = Newton {
            setup,
            system: &self.system,
            shift: at_rest
                .as_ref()
                .map(|state| (state, 1.0 - self.steps.easing)),
            limits: self.task.limits,
            tolerance: self.enough(),
            noise: self.enough(),
            most_factorisations: STEP_FACTORISATIONS,
            data: 0.0,
        };
        shop.work += self.system.pattern.flops;
        Ok(
            match newton.solve(predicted, &self.steps.scales, None, &mut shop.engine)? {
                Outcome::Stopped => Solve::Stopped,
                Outcome::Diverged => Solve::Diverged,
                Outcome::Solved(solved) => {
                    let weights = solved.weights.clone();
                    self.steps.scales.clone_from(&solved.scales);
                    self.factored = Some(Factored {
                        solved,
                        rate: self.history.rate(),
                        contraction: 1.0,
                        wasted: 0,
                    });
                    Solve::Found(weights)
                }
            },
        )
    }
}
