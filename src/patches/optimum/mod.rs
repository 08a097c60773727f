//! Chooses unknowns and free fields so that a cost is least, with the equations as constraints.
//!
//! Each round descends (`descent`) with solves of a smaller error, and free fields of a higher degree, than
//! the last. The change between two rounds measures the error. `trials` solves for the fields.

mod descent;
mod trials;

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::{End, Limits, Progress, Report, Setup, Solution, Workshop};
use crate::diagnostic::Result;
use crate::linalg::lanes::inner;
use crate::patches::mesh::Mesh;
use crate::plan::tuning::design::*;
use descent::{Descent, Ending};
use trials::{Trial, Trials};

#[derive(Clone, Serialize, Deserialize)]
pub struct Optimum {
    round: usize,
    /// That of the last round, where all trials share one.
    mesh: Option<Mesh>,
    /// The last estimate of the cost's second derivatives, row by row.
    curvature: Vec<Vec<f64>>,
    /// How far the last round moved the result, and what it took.
    change: f64,
    seconds: f64,
}

/// One unknown as a descent sees it: in units of its scale or, with `log`, of its logarithm.
struct Variable {
    unknown: usize,
    origin: f64,
    scale: f64,
    log: bool,
    range: [f64; 2],
}

impl Variable {
    fn value(&self, at: f64) -> f64 {
        if self.log {
            at.exp()
        } else {
            self.origin + self.scale * at
        }
    }

    fn place(&self, value: f64) -> f64 {
        if self.log {
            value.ln()
        } else {
            (value - self.origin) / self.scale
        }
    }

    /// The named unknowns, and the free fields' coefficients up to the degree of a round.
    fn all(setup: &Setup, round: usize) -> Vec<Self> {
        let mut all = Vec::new();
        for (unknown, own) in setup.problem.trial.unknowns.iter().enumerate() {
            let degree = |arguments: usize| {
                DEGREES[arguments - 1][round.min(DEGREES[arguments - 1].len() - 1)]
            };
            if own
                .wave
                .is_none_or(|wave| wave.frequency <= degree(wave.arguments) as f64)
            {
                let scale = if own.wave.is_some() {
                    1.0
                } else {
                    setup.ansatz.unknowns[unknown]
                };
                let mut variable = Self {
                    unknown,
                    origin: own.guess,
                    scale,
                    log: own.log,
                    range: [f64::MIN, f64::MAX],
                };
                variable.range = own.bounds.map_or(variable.range, |(lo, hi)| {
                    [variable.place(lo), variable.place(hi)]
                });
                all.push(variable);
            }
        }
        all
    }
}

/// How far the unknowns and the free fields have moved, relative to their sizes.
fn change(setup: &Setup, before: &[f64], after: &[f64]) -> f64 {
    let unknowns = &setup.problem.trial.unknowns;
    let first = |index: usize| unknowns[index].wave.map_or(index, |wave| wave.first);
    let of = |run: &[usize]| {
        let (steps, mut sizes): (Vec<f64>, Vec<f64>) = run
            .iter()
            .map(|&it| (after[it] - before[it], after[it]))
            .unzip();
        // A field counts by its spread unless it is nearly constant, and an unknown near 0 by its scale.
        match unknowns[run[0]].wave {
            Some(_) => sizes[0] *= BLIND_STEP,
            None => sizes.push(
                BLIND_STEP
                    * setup.ansatz.unknowns[run[0]].min(unknowns[run[0]].guess.abs().max(1.0)),
            ),
        }
        (inner(&steps, &steps) / inner(&sizes, &sizes).max(ROUNDING)).sqrt()
    };
    Vec::from_iter(0..unknowns.len())
        .chunk_by(|&a, &b| first(a) == first(b))
        .map(of)
        .fold(0.0, f64::max)
}

impl Optimum {
    pub fn new() -> Self {
        Self {
            round: 0,
            mesh: None,
            curvature: Vec::new(),
            change: 1.0,
            seconds: 0.0,
        }
    }

    pub fn is_sound(&self, setup: &Setup) -> bool {
        setup.problem.goal.is_some()
            && self.round < i32::MAX as usize
            && self.mesh.iter().all(|mesh| setup.admits(mesh, &[]))
            && self
                .curvature
                .iter()
                .all(|row| row.len() == self.curvature.len())
    }

    pub fn round(
        &mut self,
        shop: &mut Workshop,
        solution: &Solution,
        report: &mut Report,
        limits: &Limits,
    ) -> Result<Progress> {
        if limits
            .seconds_left()
            .is_some_and(|left| left < ROUND_COST * self.seconds)
        {
            return Ok((Some(End::Unaffordable), None));
        }
        let (setup, clock, tolerance) = (&*shop.setup.clone(), Instant::now(), shop.tolerance);
        let wanted =
            FIRST_GOAL[setup.varying - 1] * TIGHTENING[setup.varying - 1].powi(self.round as i32);
        // A mesh need be no better than the polynomials on it.
        let enough = if setup.has_waves() {
            (self.change * SHARE_OF_CHANGE.powi(4)).min(FIRST_GOAL[setup.varying - 1])
        } else {
            0.0
        };
        let goal = wanted
            .max(enough)
            .max(LEAST_GOAL)
            .max(tolerance * SHARE_OF_CHANGE.powi(4))
            .min(FIRST_GOAL[setup.varying - 1]);
        let (before, variables) = (
            setup
                .ansatz
                .unknown_values(&setup.problem, &solution.weights[solution.patches.size..]),
            Variable::all(setup, self.round),
        );
        let mut trials = Trials::new(shop, limits, goal, (&variables, &before));
        let place = Vec::from_iter(variables.iter().map(|it| it.place(before[it.unknown])));
        let stopped = |otherwise: End| {
            Ok((
                Some(if limits.says_stop() {
                    End::Stopped
                } else {
                    otherwise
                }),
                None,
            ))
        };
        let failure = if self.round == 0 {
            End::Diverged
        } else {
            End::Unaffordable
        };
        let Some(start) = trials.refined(&place, solution, self.mesh.clone())? else {
            return stopped(failure);
        };
        let mut descent = Descent::new(&variables, &start, &self.curvature);
        let (best, ending) = descent.run(&mut trials, start)?;
        // Only a finer solve shows whether the mesh has served at the optimum too.
        let Some(last) = trials
            .confirmed(best)?
            .filter(|_| ending != Ending::Stopped)
        else {
            return stopped(failure);
        };
        let (after, misses) = (trials.values(&last.place), trials.misses(&last)?);
        let moved = change(setup, &before, &after);
        let Trial { solution: next, .. } = last;
        let mut own = trials.report.clone();
        // A series converges about as fast as it has done.
        let share = if !setup.has_waves() {
            SHARE_OF_CHANGE
        } else if self.round > 1 {
            (moved / self.change).clamp(SHARE_OF_CHANGE.powi(2), 1.0)
        } else {
            1.0
        };
        let solves = own.error().unwrap_or(1.0);
        own.errors
            .iter_mut()
            .for_each(|error| *error = error.max(misses).max(share * moved));
        (own.share_of_change, own.active) = (share, descent.active(&trials));

        own.cause = match ending {
            Ending::Infeasible => {
                let named =
                    String::from_iter(own.active.iter().map(|label| format!("; see `{label}`")));
                Some(format!(
                    "no choice within reach meets all the constraints and conditions{named}"
                ))
            }
            Ending::Unsettled => Some(
                "the optimum has not settled; is the cost bounded, and smooth in what is chosen?"
                    .to_owned(),
            ),
            _ if self.round == 0 => {
                Some("there was time for one round only, and the estimate needs two".to_owned())
            }
            _ => descent.on_bounds(setup),
        };
        own.free.extend(
            descent
                .idle()
                .filter(|&it| setup.problem.trial.unknowns[it].wave.is_none())
                .map(|it| setup.fields() + it),
        );
        if ending != Ending::Settled {
            own.disown(setup);
        } else if self.round == 0 {
            own.errors.clear();
        }
        let is_last = (!setup.has_waves() || self.round + 1 >= DEGREES[0].len())
            && (self.round > 0 && ending != Ending::Settled
                || goal <= LEAST_GOAL && self.round > 1
                || self.round > 1
                    && moved > self.change
                    && solves < moved * SHARE_OF_CHANGE.powi(3));
        let end = match own.error() {
            Some(error) if error <= tolerance => Some(End::Converged),
            _ => (is_last
                || !own.free.is_empty()
                || ending == Ending::Unsettled
                    && (self.round > 1
                        || moved.is_nan()
                        || after.iter().any(|it| it.abs() > FARTHEST)))
            .then_some(End::Stalled),
        };
        *self = Self {
            round: self.round + 1,
            mesh: trials.mesh(),
            curvature: descent.curvature(),
            change: moved,
            seconds: clock.elapsed().as_secs_f64(),
        };
        *report = own;
        Ok((end, Some(next)))
    }
}
