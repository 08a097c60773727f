//! Fits unknowns to data with the equations as constraints: generalised profiling (Ramsay and others, 2007).
//!
//! For given unknowns, the fields solve the equations. Levenberg and Marquardt's method then lowers
//! the misfit to the data alone, so no equation can be met by shrinking its coefficients.

use std::time::Instant;

use faer::{Col, Mat};
use serde::{Deserialize, Serialize};

use super::newton::{Newton, Outcome, Solved};
use super::readings::{Misfits, Readings, square};
use super::report::finite;
use crate::diagnostic::Result;
use crate::engine::Pointwise;
use crate::linalg::lanes::add_scaled;
use crate::plan::tuning::fit::*;
use crate::random::Random;

/// What the data say of a fit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Statistics {
    /// Independent changes of the weights, each of one standard deviation.
    pub deviations: Vec<Vec<f64>>,
    /// The unknowns that the data do not fix.
    pub free: Vec<usize>,
    /// Those that end on a bound.
    pub held: Vec<usize>,
    pub levels: Vec<Level>,
    pub degrees_of_freedom: usize,
    pub chi_squared: f64,
    pub is_settled: bool,
}

/// The noise of one quantity of one `observe`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Level {
    pub term: usize,
    pub residual: usize,
    /// Unless `sigma` states it.
    pub estimate: Option<f64>,
    pub has_pattern: bool,
}

pub struct Fit<'a> {
    newton: Newton<'a>,
    engine: &'a mut Pointwise,
    readings: Readings,
    levels: Vec<f64>,
}

struct Trial {
    solved: Solved,
    misfits: Misfits,
}

/// The misfits' Jacobian in the unknowns with the fields eliminated, as `U·S·Vᵀ·lengths`.
struct Reduced {
    /// For each unknown, how all weights follow it.
    directions: Vec<Vec<f64>>,
    /// The unknowns that the data press against a bound. Their columns are 0.
    held: Vec<usize>,
    lengths: Vec<f64>,
    values: Vec<f64>,
    v: Mat<f64>,
    /// `Uᵀ · misfits`
    projected: Col<f64>,
}

impl Reduced {
    fn is_fixed(&self, k: usize) -> bool {
        self.values[k] > FREE * self.values[0]
    }

    fn fixed(&self) -> impl Iterator<Item = usize> {
        (0..self.values.len()).filter(|&k| self.is_fixed(k))
    }

    /// What a full step would take off the sum of squares.
    fn gain(&self) -> f64 {
        self.fixed().map(|k| self.projected[k].powi(2)).sum()
    }

    /// Levenberg and Marquardt's, in the unknowns' weights.
    fn step(&self, damping: f64) -> Vec<f64> {
        let along =
            |k: usize| -self.projected[k] * self.values[k] / (self.values[k].powi(2) + damping);
        let of = |(unknown, length): (usize, &f64)| {
            self.fixed()
                .map(|k| along(k) * self.v[(unknown, k)])
                .sum::<f64>()
                / length
        };
        self.lengths.iter().enumerate().map(of).collect()
    }

    /// Adds a multiple of one singular direction to some weights.
    fn add(&self, weights: &mut [f64], k: usize, factor: f64) {
        for (unknown, direction) in self.directions.iter().enumerate() {
            add_scaled(
                weights,
                factor * self.v[(unknown, k)] / self.lengths[unknown],
                direction,
            );
        }
    }
}

/// Soft fields leave large residuals, on which Gauss and Newton's method is slow.
pub fn for_data(newton: Newton) -> Newton {
    match newton.data == HARD {
        true => Newton {
            tolerance: newton.noise / 10.0,
            ..newton
        },
        false => Newton {
            tolerance: SOFT_NOISE / 10.0,
            noise: SOFT_NOISE,
            most_factorisations: SOFT_FACTORISATIONS,
            ..newton
        },
    }
}

impl<'a> Fit<'a> {
    pub fn new(newton: Newton<'a>, engine: &'a mut Pointwise) -> Self {
        let readings = Readings::new(newton.setup);
        Self {
            newton,
            engine,
            levels: readings.first_levels(),
            readings,
        }
    }

    fn misfits(&mut self, weights: &[f64]) -> Result<Misfits> {
        self.readings
            .misfits(self.newton.setup, self.newton.system, weights, self.engine)
    }

    fn weighted(&self, misfits: &Misfits) -> Vec<f64> {
        let each = misfits.iter().zip(&self.levels).zip(&self.readings.0);
        let factor = |level: f64, term: usize| self.newton.setup.forms[term].weight / level;
        each.flat_map(|((own, &level), series)| {
            own.iter().map(move |it| it * factor(level, series.term))
        })
        .collect()
    }

    fn cost(&self, trial: &Trial) -> f64 {
        square(&self.weighted(&trial.misfits))
    }

    fn trial(&mut self, weights: Vec<f64>, scales: &[f64]) -> Result<Option<Trial>> {
        let Outcome::Solved(solved) =
            for_data(self.newton).solve(weights, scales, None, self.engine)?
        else {
            return Ok(None);
        };
        let trial = Trial {
            misfits: self.misfits(&solved.weights)?,
            solved: *solved,
        };
        Ok(self.cost(&trial).is_finite().then_some(trial))
    }

    fn reduce(&mut self, trial: &Trial) -> Result<Option<Reduced>> {
        let (
            Newton { setup, system, .. },
            Solved {
                weights,
                scales,
                linear,
                ..
            },
        ) = (self.newton, &trial.solved);
        let (state, first) = (
            system.evaluate(setup, weights, self.engine)?,
            system.space.patches.size,
        );
        let mut moved = weights.clone();
        add_scaled(&mut moved, -1.0, &linear.at.0);
        let is_stale = !setup.is_linear()
            && system.space.norm(setup, &moved, scales) > DIFFERENCE
            && self.newton.data == HARD;
        let fresh = is_stale
            .then(|| self.newton.linearise(&state, weights, scales))
            .flatten();
        let linear = fresh.as_ref().unwrap_or(linear);
        let (mut directions, mut columns) = (Vec::new(), Vec::new());
        for (unknown, slopes) in system
            .slopes_in_unknowns(setup, &state, &linear.rows)
            .into_iter()
            .enumerate()
        {
            let mut direction =
                Vec::from_iter(linear.factors.solve(&slopes).into_iter().map(|it| -it));
            direction[first..].fill(0.0);
            // The fields' part and the unknown's own are differenced apart, since they may differ by any factor.
            let step = DIFFERENCE / system.space.norm(setup, &direction, scales);
            let mut column = self.slope(
                weights,
                &direction,
                if step.is_finite() { step } else { 1.0 },
            )?;
            let mut own = vec![0.0; weights.len()];
            (own[first + unknown], direction[first + unknown]) = (1.0, 1.0);
            add_scaled(
                &mut column,
                1.0,
                &self.slope(
                    weights,
                    &own,
                    DIFFERENCE * weights[first + unknown].abs().max(1.0),
                )?,
            );
            directions.push(direction);
            columns.push(column);
        }
        let mut misfits = self.weighted(&trial.misfits);
        let is_pressed = |&unknown: &usize| {
            self.place(unknown, weights[first + unknown])
                .is_some_and(|(share, slope)| {
                    let downhill =
                        -slope * crate::linalg::lanes::inner(&columns[unknown], &misfits);
                    share < ON_BOUND * 2.0 && downhill < 0.0
                        || share > 1.0 - ON_BOUND * 2.0 && downhill > 0.0
                })
        };
        let held = Vec::from_iter((0..columns.len()).filter(is_pressed));
        held.iter().for_each(|&unknown| columns[unknown].fill(0.0));
        let lengths = Vec::from_iter(columns.iter().map(|it| {
            Some(square(it).sqrt())
                .filter(|it| it.is_normal())
                .unwrap_or(1.0)
        }));
        misfits.resize(misfits.len().max(columns.len()), 0.0);
        let matrix = Mat::from_fn(misfits.len(), columns.len(), |row, k| {
            columns[k].get(row).map_or(0.0, |it| it / lengths[k])
        });
        Ok(matrix
            .is_all_finite()
            .then(|| matrix.thin_svd().ok())
            .flatten()
            .map(|svd| Reduced {
                values: svd.S().column_vector().iter().copied().collect(),
                projected: svd.U().transpose() * faer::ColRef::from_slice(&misfits),
                v: svd.V().to_owned(),
                directions,
                held,
                lengths,
            }))
    }

    /// A bounded unknown's share of its interval, and the slope of that in its weight.
    fn place(&self, unknown: usize, weight: f64) -> Option<(f64, f64)> {
        let (first, rate) = self
            .newton
            .setup
            .ansatz
            .angle(&self.newton.setup.problem, unknown)?;
        let angle = first + rate * weight;
        Some((angle.sin().powi(2), rate * (2.0 * angle).sin()))
    }

    /// The weights after a step of the unknowns' weights. It is taken as one of their values, up to their bounds.
    fn moved(&self, reduced: &Reduced, from: &[f64], steps: &[f64]) -> Vec<f64> {
        let (setup, first, mut weights) =
            (self.newton.setup, from.len() - steps.len(), from.to_vec());
        for (unknown, &step) in steps
            .iter()
            .enumerate()
            .filter(|it| !reduced.held.contains(&it.0))
        {
            let old = from[first + unknown];
            let (step, new) = match self
                .place(unknown, old)
                .zip(setup.ansatz.angle(&setup.problem, unknown))
            {
                Some(((share, slope), (angle, rate))) => {
                    let next = (share + slope * step).clamp(ON_BOUND, 1.0 - ON_BOUND);
                    ((next - share) / slope, (next.sqrt().asin() - angle) / rate)
                }
                None => {
                    let step = if setup.problem.trial.unknowns[unknown].log {
                        step.clamp(-LOG_STEP, LOG_STEP)
                    } else {
                        step
                    };
                    (step, old + step)
                }
            };
            add_scaled(
                &mut weights[..first],
                step,
                &reduced.directions[unknown][..first],
            );
            weights[first + unknown] = new;
        }
        weights
    }

    /// Of the weighted misfits, along a direction.
    fn slope(&mut self, weights: &[f64], direction: &[f64], step: f64) -> Result<Vec<f64>> {
        let mut at = |step: f64| {
            let mut moved = weights.to_vec();
            add_scaled(&mut moved, step, direction);
            self.misfits(&moved).map(|it| self.weighted(&it))
        };
        let (after, before) = (at(step)?, at(-step)?);
        Ok(after
            .iter()
            .zip(before)
            .map(|(after, before)| (after - before) / (2.0 * step))
            .collect())
    }

    /// Levenberg and Marquardt's method. If it `reweighs`, the levels follow the misfits.
    fn descend(&mut self, mut now: Trial, reweighs: bool) -> Result<Trial> {
        let (steps, least) = if reweighs {
            (HARD_STEPS, HARD_GAIN)
        } else if self.newton.data == HARD {
            (HARD_STEPS, SOFT_GAIN)
        } else {
            (SOFT_STEPS, SOFT_GAIN)
        };
        let mut damping = if reweighs { FREE * FREE } else { FIRST_DAMPING };
        for _ in 0..steps {
            if reweighs {
                self.levels = self
                    .readings
                    .levels(&now.misfits, self.newton.setup.ansatz.unknowns.len());
            }
            let cost = self.cost(&now);
            let is_open = |it: &Reduced| {
                it.gain() > least * cost
                    && it.gain() > (SETTLED * SETTLED).powi(3) * f64::from(reweighs)
            };
            let Some(reduced) = self.reduce(&now)?.filter(is_open) else {
                break;
            };
            now = loop {
                let weights = self.moved(&reduced, &now.solved.weights, &reduced.step(damping));
                match self
                    .trial(weights, &now.solved.scales)?
                    .filter(|it| self.cost(it) < cost)
                {
                    Some(better) => break better,
                    None if damping > MOST_DAMPING
                        || self.newton.limits.says_stop()
                        || reweighs && reduced.gain() < SETTLED.powi(3) =>
                    {
                        return Ok(now);
                    }
                    None => {
                        damping = (damping * DAMPING_FACTOR).max(
                            reduced
                                .fixed()
                                .last()
                                .map_or(1.0, |k| reduced.values[k].powi(2)),
                        )
                    }
                }
            };
            damping /= DAMPING_FACTOR;
        }
        Ok(now)
    }

    /// Descends at each of these weights of the data in turn, and then at the hard one.
    fn ladder(
        &mut self,
        mut weights: Vec<f64>,
        scales: &[f64],
        soft: &[f64],
    ) -> Result<Option<Trial>> {
        let mut last = None;
        for &data in soft.iter().chain(&[HARD]) {
            self.newton.data = data;
            last = self
                .trial(weights.clone(), scales)?
                .map(|it| self.descend(it, false))
                .transpose()?;
            weights = last
                .as_ref()
                .map_or(weights, |it| it.solved.weights.clone());
        }
        Ok(last)
    }

    /// The best of a direct descent, a soft one and, while the fit is poor, descents from other starts.
    /// From a soft start it may find no hard solution, and then gives the start back as an error.
    fn search(&mut self, start: Trial) -> Result<Result<Trial, Trial>> {
        let (weights, scales, clock) = (
            start.solved.weights.clone(),
            start.solved.scales.clone(),
            Instant::now(),
        );
        let is_soft = self.newton.data != HARD;
        let (mut best, mut random) = (
            if is_soft {
                Err(start)
            } else {
                Ok(self.descend(start, false)?)
            },
            Random::new(0),
        );
        let (setup, limits, seconds) = (
            self.newton.setup,
            self.newton.limits,
            clock.elapsed().as_secs_f64(),
        );
        for attempt in 0..=STARTS {
            let (share, cost) = best.as_ref().map_or((1.0, f64::INFINITY), |it| {
                (self.readings.share(&it.misfits), self.cost(it))
            });
            if share < if attempt == 0 { GOOD } else { POOR }
                || attempt > 0 && best.is_err()
                || limits
                    .seconds_left()
                    .is_some_and(|left| left < TIME_FOR_A_START * seconds)
            {
                break;
            }
            let (mut weights, first) = (weights.clone(), self.newton.system.space.patches.size);
            for (index, unknown) in setup
                .problem
                .trial
                .unknowns
                .iter()
                .enumerate()
                .filter(|_| attempt > 0)
            {
                let (factor, scale) = (
                    START_FACTOR.powf(2.0 * random.uniform() - 1.0),
                    setup.ansatz.unknowns[index],
                );
                let is_plain = unknown.bounds.is_none() && !unknown.log && unknown.guess != 0.0;
                weights[first + index] = if is_plain {
                    (factor - 1.0) * unknown.guess / scale
                } else {
                    factor.ln()
                };
            }
            best = self
                .ladder(weights, &scales, &SOFT)?
                .filter(|it| self.cost(it) < (1.0 - SOFT_GAIN) * cost)
                .map_or(best, Ok);
        }
        self.newton.data = HARD;
        Ok(best)
    }

    /// From the solution at some unknowns. There are no statistics if the misfits have no slopes.
    pub fn run(mut self, solved: Solved, searches: bool) -> Result<(Solved, Option<Statistics>)> {
        let start = Trial {
            misfits: self.misfits(&solved.weights)?,
            solved,
        };
        let start = match if searches {
            self.search(start)?
        } else {
            Ok(start)
        } {
            Ok(start) => start,
            Err(soft) => return Ok((soft.solved, None)),
        };
        let best = self.descend(start, true)?;
        let Some(reduced) = self.reduce(&best)? else {
            return Ok((best.solved, None));
        };
        let (unknowns, rank) = (reduced.lengths.len(), reduced.fixed().count());
        let deviation = |k: usize| {
            let mut change = vec![0.0; best.solved.weights.len()];
            reduced.add(&mut change, k, reduced.values[k].recip());
            finite(change)
        };
        let is_free = |&unknown: &usize| {
            !reduced.held.contains(&unknown)
                && (rank..unknowns).any(|k| reduced.v[(unknown, k)].abs() > PART_OF_FREE)
        };
        let level = |(index, series): (usize, &super::readings::Series)| Level {
            term: series.term,
            residual: series.residual,
            estimate: (!series.has_sigma).then_some(self.levels[index].min(f64::MAX)),
            has_pattern: self.readings.has_pattern(index, &best.misfits[index]),
        };
        let statistics = Statistics {
            deviations: reduced.fixed().map(deviation).collect(),
            free: (0..unknowns).filter(is_free).collect(),
            held: reduced.held.clone(),
            levels: self.readings.0.iter().enumerate().map(level).collect(),
            degrees_of_freedom: self.readings.count().saturating_sub(rank),
            chi_squared: self.cost(&best).min(f64::MAX),
            is_settled: reduced.gain()
                < SETTLED * SETTLED * (self.cost(&best) / self.readings.count() as f64).max(1.0)
                || self.readings.share(&best.misfits) < FREE,
        };
        Ok((best.solved, Some(statistics)))
    }
}
