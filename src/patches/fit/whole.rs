//! A fit on one mesh over all times: generalised profiling (Ramsay and others, 2007). The factors of
//! the fields' solve give the slopes, and fields that bend to the data forgive a poor guess.

use std::time::Instant;

use super::readings::{Misfits, Readings};
use super::{Care, Fields, Fit, Nudge, Slopes, Statistics, Trial};
use crate::diagnostic::Result;
use crate::engine::Pointwise;
use crate::linalg::lanes::add_scaled;
use crate::patches::Solution;
use crate::patches::newton::{Newton, Outcome, Solved};
use crate::plan::tuning::fit::*;
use crate::random::Random;

struct Whole<'a> {
    newton: Newton<'a>,
    engine: &'a mut Pointwise,
}

fn is_soft(newton: &Newton) -> bool {
    newton.data > HARD
}

/// Soft fields leave large residuals, on which Gauss and Newton's method is slow.
pub fn for_data(newton: Newton) -> Newton {
    match is_soft(&newton) {
        false => Newton {
            tolerance: newton.noise / 10.0,
            ..newton
        },
        true => Newton {
            tolerance: SOFT_NOISE / 10.0,
            noise: SOFT_NOISE,
            most_factorisations: SOFT_FACTORISATIONS,
            ..newton
        },
    }
}

impl Whole<'_> {
    fn misfits(&mut self, readings: &Readings, weights: &[f64]) -> Result<Misfits> {
        readings.misfits(self.newton.setup, self.newton.system, weights, self.engine)
    }

    fn trial_of(&mut self, readings: &Readings, found: Solved) -> Result<Trial<Solved>> {
        let unknowns = found.weights[self.newton.system.space.patches.size..].to_vec();
        Ok(Trial {
            misfits: self.misfits(readings, &found.weights)?,
            unknowns,
            found,
        })
    }

    fn trial(
        &mut self,
        readings: &Readings,
        weights: Vec<f64>,
        scales: &[f64],
    ) -> Result<Option<Trial<Solved>>> {
        let Outcome::Solved(solved) =
            for_data(self.newton).solve(weights, scales, None, self.engine)?
        else {
            return Ok(None);
        };
        let trial = self.trial_of(readings, *solved)?;
        Ok(trial
            .misfits
            .iter()
            .flatten()
            .all(|it| it.is_finite())
            .then_some(trial))
    }

    /// Adds the slope of the misfits along a direction.
    fn add_slope(
        &mut self,
        readings: &Readings,
        weights: &[f64],
        (direction, step): (&[f64], f64),
        slope: &mut Misfits,
    ) -> Result<()> {
        for step in [step, -step] {
            let mut moved = weights.to_vec();
            add_scaled(&mut moved, step, direction);
            slope
                .iter_mut()
                .zip(self.misfits(readings, &moved)?)
                .for_each(|(slope, own)| add_scaled(slope, 0.5 / step, &own));
        }
        Ok(())
    }
}

impl Fields for Whole<'_> {
    type Found = Solved;

    fn near(
        &mut self,
        readings: &Readings,
        (from, slopes): (&Trial<Solved>, &Slopes),
        steps: &[f64],
        unknowns: Vec<f64>,
    ) -> Result<Option<Trial<Solved>>> {
        let fields = &from.found.weights[..self.newton.system.space.patches.size];
        let mut weights = fields.to_vec();
        for Nudge {
            unknown,
            factor,
            solution,
        } in &slopes.nudged
        {
            let each = weights.iter_mut().zip(&solution.weights).zip(fields);
            each.for_each(|((weight, nudged), own)| {
                *weight += steps[*unknown] * factor * (nudged - own)
            });
        }
        weights.extend(unknowns);
        self.trial(readings, weights, &from.found.scales)
    }

    fn slopes(&mut self, readings: &Readings, trial: &Trial<Solved>) -> Result<Option<Slopes>> {
        let (
            Newton { setup, system, .. },
            Solved {
                weights,
                scales,
                linear,
                ..
            },
        ) = (self.newton, &trial.found);
        let (state, first) = (
            system.evaluate(setup, weights, self.engine)?,
            system.space.patches.size,
        );
        let mut moved = weights.clone();
        add_scaled(&mut moved, -1.0, &linear.at.0);
        let is_stale = !setup.is_linear()
            && system.space.norm(setup, &moved, scales) > DIFFERENCE
            && !is_soft(&self.newton);
        let fresh = is_stale
            .then(|| self.newton.linearise(&state, weights, scales))
            .flatten();
        let (linear, mut all) = (
            fresh.as_ref().unwrap_or(linear),
            Slopes {
                columns: Vec::new(),
                nudged: Vec::new(),
            },
        );
        for (unknown, slopes) in system
            .slopes_in_unknowns(setup, &state, &linear.rows)
            .into_iter()
            .enumerate()
        {
            let mut direction =
                Vec::from_iter(linear.factors.solve(&slopes).into_iter().map(|it| -it));
            direction[first..].fill(0.0);
            // The fields' part and the unknown's own are differenced apart, since they may differ by any factor.
            let (size, own) = (
                weights[first + unknown].abs().max(1.0),
                weights[first + unknown],
            );
            let reach = Some(system.space.norm(setup, &direction, scales).recip())
                .filter(|it| it.is_finite())
                .unwrap_or(1.0);
            let mut column: Misfits = trial.misfits.iter().map(|it| vec![0.0; it.len()]).collect();
            self.add_slope(
                readings,
                weights,
                (&direction, DIFFERENCE * reach),
                &mut column,
            )?;
            if readings
                .0
                .iter()
                .any(|it| setup.forms[it.term].kernel.reads_unknown(unknown))
            {
                let alone =
                    Vec::from_iter((0..weights.len()).map(|it| f64::from(it == first + unknown)));
                self.add_slope(readings, weights, (&alone, DIFFERENCE * size), &mut column)?;
            }
            let step = (own + NUDGE * reach.clamp(DIFFERENCE * size, size)) - own;
            let mut solution = Solution {
                patches: system.space.patches.clone(),
                weights: weights.clone(),
            };
            direction[first + unknown] = 1.0;
            add_scaled(&mut solution.weights, step, &direction);
            all.nudged.push(Nudge {
                unknown,
                factor: step.recip(),
                solution,
            });
            all.columns.push(column);
        }
        Ok(Some(all))
    }

    fn jitter(&self) -> f64 {
        0.0
    }
}

impl Fit<'_, Whole<'_>> {
    /// Descends at each soft weight of the data in turn, and then at the hard one.
    fn ladder(&mut self, mut weights: Vec<f64>, scales: &[f64]) -> Result<Option<Trial<Solved>>> {
        let mut last = None;
        for data in SOFT.into_iter().chain([HARD]) {
            self.fields.newton.data = data;
            let care = if data == HARD {
                Care::Rough
            } else {
                Care::Soft
            };
            last = self
                .fields
                .trial(&self.readings, weights.clone(), scales)?
                .map(|it| self.descend(it, care))
                .transpose()?
                .map(|it| it.0);
            weights = last.as_ref().map_or(weights, |it| it.found.weights.clone());
        }
        Ok(last)
    }

    /// The best of a direct descent, a soft one and, while the fit is poor, descents from other starts.
    /// From a soft start it may find no hard solution, and then gives the start back as an error.
    fn search(&mut self, start: Trial<Solved>) -> Result<Result<Trial<Solved>, Trial<Solved>>> {
        let (weights, scales, clock) = (
            start.found.weights.clone(),
            start.found.scales.clone(),
            Instant::now(),
        );
        let mut best = match is_soft(&self.fields.newton) {
            true => Err(start),
            // The smoothing starts strong, which is its own way from a poor guess.
            false if self.setup.has_waves() => return Ok(Ok(start)),
            false => Ok(self.descend(start, Care::Rough)?.0),
        };
        let (seconds, mut random, first) = (
            clock.elapsed().as_secs_f64(),
            Random::new(0),
            self.fields.newton.system.space.patches.size,
        );
        let has_time = self
            .limits
            .seconds_left()
            .is_none_or(|left| left > TIME_FOR_A_START * seconds);
        let is_good = best
            .as_ref()
            .is_ok_and(|it| self.readings.share(&it.misfits) < GOOD);
        let (mut next, mut attempt) =
            ((has_time && !is_good).then(|| weights[first..].to_vec()), 0);
        while let Some(unknowns) = next {
            let found = self.ladder([&weights[..first], &unknowns].concat(), &scales)?;
            best = found
                .filter(|it| self.is_better(it, best.as_ref().ok()))
                .map_or(best, Ok);
            next = best
                .as_ref()
                .ok()
                .and_then(|best| self.other_start(Some(best), (attempt, &mut random), seconds));
            attempt += 1;
        }
        self.fields.newton.data = HARD;
        Ok(best)
    }
}

/// Fits from the solution at some unknowns. If it `searches`, it tries other starts first.
pub fn on_mesh<'a>(
    newton: Newton<'a>,
    engine: &'a mut Pointwise,
    solved: Solved,
    searches: bool,
) -> Result<(Solved, Option<Statistics>)> {
    let mut fit = Fit::new(newton.setup, newton.limits, Whole { newton, engine });
    let start = fit.fields.trial_of(&fit.readings, solved)?;
    match if searches {
        fit.search(start)?
    } else {
        Ok(start)
    } {
        Ok(start) => fit
            .finish(start)
            .map(|(best, statistics)| (best.found, statistics)),
        Err(soft) => Ok((soft.found, None)),
    }
}
