//! Fits unknowns to data with the equations as constraints.
//!
//! For given unknowns, the fields solve the equations: on one mesh over all times (`whole`), or afresh
//! (`shooting`). Levenberg and Marquardt's method then lowers the misfit to the data alone, so no
//! equation can be met by shrinking its coefficients.

mod readings;
mod reduced;
mod shooting;
mod smoothing;
mod whole;

use serde::{Deserialize, Serialize};

use super::{Limits, Setup, Solution};
use crate::diagnostic::Result;
use crate::linalg::lanes::inner;
use crate::plan::tuning::fit::*;
use crate::random::Random;
use readings::{Misfits, Readings, square};
use reduced::Reduced;
pub use shooting::Shooting;
use smoothing::Priors;
pub use whole::{for_data, on_mesh};

/// What the data say of a fit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Statistics {
    pub nudged: Vec<Nudge>,
    /// Independent changes of the unknowns' weights, each of one standard deviation.
    pub deviations: Vec<Vec<f64>>,
    /// The unknowns that the data do not fix.
    pub free: Vec<usize>,
    /// Those that end on a bound.
    pub held: Vec<usize>,
    /// None where all data are exact.
    pub levels: Vec<Level>,
    pub degrees_of_freedom: f64,
    pub chi_squared: f64,
    /// The misfit as a share of the data's spread.
    pub share: f64,
    pub is_settled: bool,
}

/// The slope of anything in an unknown's weight is the sum of its changes to these solutions, times their factors.
#[derive(Clone, Serialize, Deserialize)]
pub struct Nudge {
    pub unknown: usize,
    pub factor: f64,
    pub solution: Solution,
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

struct Trial<T> {
    found: T,
    /// Their weights.
    unknowns: Vec<f64>,
    misfits: Misfits,
}

struct Slopes {
    /// Of the misfits, in each unknown's weight.
    columns: Vec<Misfits>,
    nudged: Vec<Nudge>,
}

/// A way to solve the equations for given unknowns.
trait Fields {
    type Found;

    /// At some unknowns, which are `steps` away from those of a trial as its slopes count.
    fn near(
        &mut self,
        readings: &Readings,
        from: (&Trial<Self::Found>, &Slopes),
        steps: &[f64],
        unknowns: Vec<f64>,
    ) -> Result<Option<Trial<Self::Found>>>;

    fn slopes(&mut self, readings: &Readings, trial: &Trial<Self::Found>)
    -> Result<Option<Slopes>>;

    /// How much the misfits jump from trial to trial, as a share of the data's spread.
    fn jitter(&self) -> f64;
}

/// How far a descent goes.
#[derive(Clone, Copy, PartialEq)]
enum Care {
    /// A few steps, since the fields are soft.
    Soft,
    /// To the valley's floor, to compare it with others.
    Rough,
    /// To the end, with the levels of noise and the smoothing following the misfits.
    Full,
}

/// A trial, and the linearised fit there if it has slopes.
type Descent<T> = (Trial<T>, Option<(Slopes, Reduced)>);

struct Fit<'a, F> {
    setup: &'a Setup,
    limits: &'a Limits<'a>,
    fields: F,
    readings: Readings,
    levels: Vec<f64>,
    priors: Priors,
}

impl Statistics {
    /// Whether the fit is one, for a solution with this error.
    pub fn holds(&self, error: f64) -> bool {
        self.is_settled && (!self.levels.is_empty() || self.share < MET + error)
    }
}

impl<'a, F: Fields> Fit<'a, F> {
    fn new(setup: &'a Setup, limits: &'a Limits<'a>, fields: F) -> Self {
        let readings = Readings::new(setup);
        Self {
            setup,
            limits,
            fields,
            levels: readings.first_levels(),
            readings,
            priors: smoothing::first_priors(&setup.problem.trial.unknowns),
        }
    }

    fn weighted(&self, misfits: &Misfits) -> Vec<f64> {
        let each = misfits.iter().zip(&self.levels).zip(&self.readings.0);
        let factor = |level: f64, term: usize| self.setup.forms[term].weight / level;
        each.flat_map(|((own, &level), series)| {
            own.iter().map(move |it| it * factor(level, series.term))
        })
        .collect()
    }

    fn values(&self, unknowns: &[f64]) -> Vec<f64> {
        self.setup
            .ansatz
            .unknown_values(&self.setup.problem, unknowns)
    }

    /// A row for each unknown, which is 0 where it has no prior.
    fn surprises(&self, unknowns: &[f64]) -> Vec<f64> {
        let each = self.values(unknowns).into_iter().zip(&self.priors);
        each.map(|(value, prior)| prior.map_or(0.0, |(mean, deviation)| (value - mean) / deviation))
            .collect()
    }

    fn cost(&self, trial: &Trial<F::Found>) -> f64 {
        square(&self.weighted(&trial.misfits)) + square(&self.surprises(&trial.unknowns))
    }

    /// A bounded unknown's share of its interval, and the slope of that in its weight.
    fn place(&self, unknown: usize, weight: f64) -> Option<(f64, f64)> {
        let (first, rate) = self.setup.ansatz.angle(&self.setup.problem, unknown)?;
        let angle = first + rate * weight;
        Some((angle.sin().powi(2), rate * (2.0 * angle).sin()))
    }

    fn reduce(&mut self, trial: &Trial<F::Found>, slopes: &Slopes, care: Care) -> Option<Reduced> {
        let (mut misfits, values) = (self.weighted(&trial.misfits), self.values(&trial.unknowns));
        let mut columns = Vec::from_iter(slopes.columns.iter().map(|it| self.weighted(it)));
        let [after, before] = [DIFFERENCE, -DIFFERENCE]
            .map(|step| self.values(&Vec::from_iter(trial.unknowns.iter().map(|it| it + step))));
        let rates = Vec::from_iter(
            after
                .iter()
                .zip(before)
                .map(|(after, before)| (after - before) / (2.0 * DIFFERENCE)),
        );
        if care == Care::Full && self.setup.has_waves() {
            let of = |(column, rate): (&Vec<f64>, &f64)| {
                Vec::from_iter(
                    column
                        .iter()
                        .map(|it| if *rate == 0.0 { 0.0 } else { it / rate }),
                )
            };
            let columns = Vec::from_iter(columns.iter().zip(&rates).map(of));
            smoothing::choose(
                &mut self.priors,
                &self.setup.problem.trial.unknowns,
                &values,
                &columns,
                &misfits,
            );
        }
        for (index, (column, prior)) in columns.iter_mut().zip(&self.priors).enumerate() {
            column.extend((0..values.len()).map(|row| {
                prior
                    .filter(|_| row == index)
                    .map_or(0.0, |it| rates[index] / it.1)
            }));
        }
        misfits.extend(self.surprises(&trial.unknowns));
        let is_pressed = |&unknown: &usize| {
            self.place(unknown, trial.unknowns[unknown])
                .is_some_and(|(share, slope)| {
                    let downhill = -slope * inner(&columns[unknown], &misfits);
                    share < ON_BOUND * 2.0 && downhill < 0.0
                        || share > 1.0 - ON_BOUND * 2.0 && downhill > 0.0
                })
        };
        let held = Vec::from_iter((0..columns.len()).filter(is_pressed));
        let each = self.readings.0.iter().zip(&trial.misfits);
        let is_noisy =
            Vec::from_iter(each.flat_map(|(series, own)| own.iter().map(|_| !series.is_exact)));
        let free = if self.setup.has_waves() {
            FREE * FREE
        } else {
            FREE
        };
        Reduced::new(
            &columns,
            misfits,
            &is_noisy,
            held,
            free.max(self.fields.jitter().powf(2.0 / 3.0)),
        )
    }

    /// A step is taken as one of the unknowns' values, up to their bounds. Gives it as taken, and their new weights.
    fn stepped(&self, reduced: &Reduced, from: &[f64], damping: f64) -> (Vec<f64>, Vec<f64>) {
        let of = |(unknown, (step, &old)): (usize, (f64, &f64))| match self
            .place(unknown, old)
            .zip(self.setup.ansatz.angle(&self.setup.problem, unknown))
        {
            _ if reduced.held.contains(&unknown) => (0.0, old),
            Some(((share, slope), (angle, rate))) => {
                let next = (share + slope * step).clamp(ON_BOUND, 1.0 - ON_BOUND);
                ((next - share) / slope, (next.sqrt().asin() - angle) / rate)
            }
            None if self.setup.problem.trial.unknowns[unknown].log => {
                let step = step.clamp(-LOG_STEP, LOG_STEP);
                (step, old + step)
            }
            None => (step, old + step),
        };
        reduced
            .step(damping)
            .into_iter()
            .zip(from)
            .enumerate()
            .map(of)
            .unzip()
    }

    /// The gain in χ² that the jitter of the misfits hides.
    fn hidden_gain(&self, trial: &Trial<F::Found>) -> f64 {
        let jitter =
            self.fields.jitter() / self.readings.share(&trial.misfits).max(f64::MIN_POSITIVE);
        jitter * jitter * square(&self.weighted(&trial.misfits))
    }

    /// Levenberg and Marquardt's method.
    fn descend(&mut self, mut now: Trial<F::Found>, care: Care) -> Result<Descent<F::Found>> {
        let (is_smoothed, unknowns) = (
            self.setup.has_waves(),
            self.setup.problem.trial.named_unknowns().count(),
        );
        let (mut damping, mut fitted) = (
            if care == Care::Full {
                FREE * FREE
            } else {
                FIRST_DAMPING
            },
            unknowns as f64,
        );
        for count in 0.. {
            let Some(slopes) = self.fields.slopes(&self.readings, &now)? else {
                break;
            };
            let mut reduced = None;
            // The levels and the smoothing depend on each other.
            for _ in 0..1 + usize::from(is_smoothed && count == 0) {
                if care == Care::Full {
                    self.levels = self.readings.levels(&now.misfits, fitted);
                }
                reduced = self.reduce(&now, &slopes, care);
                fitted = reduced.as_ref().map_or(fitted, |it| it.fitted);
            }
            let (Some(reduced), cost) = (reduced, self.cost(&now)) else {
                break;
            };
            let least = match care {
                Care::Full if is_smoothed => SMOOTH_GAIN,
                Care::Full => (HARD_GAIN * cost).max(SETTLED.powi(6)),
                Care::Soft | Care::Rough => SOFT_GAIN * cost,
            };
            let is_open = count
                < if care == Care::Soft {
                    SOFT_STEPS
                } else {
                    HARD_STEPS
                }
                && reduced.gain() > least.max(self.hidden_gain(&now));
            let mut better = None;
            while is_open && better.is_none() && damping <= MOST_DAMPING && !self.limits.says_stop()
            {
                let (steps, unknowns) = self.stepped(&reduced, &now.unknowns, damping);
                better = self
                    .fields
                    .near(&self.readings, (&now, &slopes), &steps, unknowns)?
                    .filter(|it| self.cost(it) < cost);
                damping = match better {
                    Some(_) => damping / DAMPING_FACTOR,
                    None if care == Care::Full && self.is_settled(&now, &reduced, SETTLED) => break,
                    None => (damping * DAMPING_FACTOR)
                        .max(reduced.values.last().map_or(1.0, |it| it * it)),
                };
            }
            match better {
                Some(better) => now = better,
                None => return Ok((now, Some((slopes, reduced)))),
            }
        }
        Ok((now, None))
    }

    /// Whether a full step would move it by little: less than usual by the factor `strictness`.
    fn is_settled(&self, trial: &Trial<F::Found>, reduced: &Reduced, strictness: f64) -> bool {
        let allowed = if self.setup.has_waves() {
            SETTLED
        } else {
            SETTLED * SETTLED
        };
        let misfit = (self.cost(trial) / self.readings.count() as f64).max(1.0);
        reduced.gain()
            < (strictness * allowed * misfit).max(SPARE_READINGS.powi(2) * self.hidden_gain(trial))
    }

    /// While the best fit is poor, other weights of the unknowns to start from. `seconds` is what one descent takes.
    fn other_start(
        &self,
        best: Option<&Trial<F::Found>>,
        (attempt, random): (usize, &mut Random),
        seconds: f64,
    ) -> Option<Vec<f64>> {
        let is_poor = best.is_none_or(|it| self.readings.share(&it.misfits) > POOR);
        let has_time = self
            .limits
            .seconds_left()
            .is_none_or(|left| left > TIME_FOR_A_START * seconds);
        let each = self
            .setup
            .problem
            .trial
            .unknowns
            .iter()
            .zip(&self.setup.ansatz.unknowns);
        let weights =
            each.map(
                |(unknown, scale)| match START_FACTOR.powf(2.0 * random.uniform() - 1.0) {
                    _ if unknown.wave.is_some() => 0.0,
                    factor if unknown.bounds.is_none() && !unknown.log && unknown.guess != 0.0 => {
                        (factor - 1.0) * unknown.guess / scale
                    }
                    factor => factor.ln(),
                },
            );
        (attempt < STARTS && is_poor && has_time && !self.limits.says_stop())
            .then(|| weights.collect())
    }

    fn is_better(&self, trial: &Trial<F::Found>, best: Option<&Trial<F::Found>>) -> bool {
        best.is_none_or(|best| self.cost(trial) < (1.0 - SOFT_GAIN) * self.cost(best))
    }

    /// Descends to the end. There are no statistics if the misfits have no slopes.
    fn finish(&mut self, start: Trial<F::Found>) -> Result<(Trial<F::Found>, Option<Statistics>)> {
        let (best, linear) = self.descend(start, Care::Full)?;
        let Some((slopes, reduced)) = linear else {
            return Ok((best, None));
        };
        let noisy = || {
            self.readings
                .0
                .iter()
                .enumerate()
                .filter(|it| !it.1.is_exact)
        };
        let level = |(index, series): (usize, &readings::Series)| Level {
            term: series.term,
            residual: series.residual,
            estimate: (!series.has_sigma).then_some(self.levels[index]),
            has_pattern: self.readings.has_pattern(index, &best.misfits[index]),
        };
        let chi = |(index, series): (usize, &readings::Series)| {
            square(&best.misfits[index])
                * (self.setup.forms[series.term].weight / self.levels[index]).powi(2)
        };
        let share = self.readings.share(&best.misfits);
        let statistics = Statistics {
            nudged: slopes.nudged,
            deviations: reduced.deviations(),
            free: self
                .setup
                .problem
                .trial
                .named_unknowns()
                .map(|it| it.0)
                .filter(|&it| reduced.is_free(it))
                .collect(),
            levels: noisy().map(level).collect(),
            degrees_of_freedom: self.readings.noisy() as f64 - reduced.fitted,
            chi_squared: noisy().map(chi).sum(),
            share,
            is_settled: self.is_settled(&best, &reduced, 1.0) || share < FREE,
            held: reduced.held,
        };
        Ok((best, Some(statistics)))
    }
}
