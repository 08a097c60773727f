//! A fit that solves the problem afresh for each value of the unknowns, and takes its slopes by differences.
//!
//! So the fields can march, and the mesh follows a jump wherever an unknown puts it. Each round has a smaller error.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::readings::{self, Misfits, Readings, square};
use super::{Care, Fields, Fit, Nudge, Slopes, Trial};
use crate::diagnostic::Result;
use crate::engine::Engine;
use crate::linalg::lanes::add_scaled;
use crate::model::{Evaluation, NO_DIGIT};
use crate::patches::march::March;
use crate::patches::{End, Limits, Method, Progress, Report, Setup, Solution, Solver, Workshop};
use crate::plan::tuning::fit::*;
use crate::problem::{Problem, TermKind};
use crate::random::Random;
use crate::settings::Precision;

#[derive(Clone, Serialize, Deserialize)]
pub struct Shooting {
    /// The error that the next round aims at.
    goal: f64,
    /// Their weights, and the step in each that moves the data by their spread.
    unknowns: Vec<f64>,
    reaches: Vec<f64>,
    is_searched: bool,
    /// What one iteration of the last round took.
    seconds: f64,
}

struct Forward<'a> {
    setup: &'a Setup,
    limits: &'a Limits<'a>,
    goal: f64,
    reaches: &'a mut [f64],
    /// The report of the first solve, and the tolerance of a march's pass that gave it.
    first: Option<(Report, Option<f64>)>,
    evaluation: Evaluation,
    solves: usize,
    work: f64,
    /// The most work that a solve has needed to succeed.
    dearest: Option<f64>,
}

impl Forward<'_> {
    /// The first solve estimates its error. Later marches repeat its last pass alone.
    fn solve(&mut self, placed: &Problem, values: &[f64]) -> Result<Option<Solution>> {
        let posed = self.setup.posed().with_values(placed, values);
        let Ok(mut solver) =
            Solver::new(&posed, (&Engine::on_cpu(), Precision::F64), Some(self.goal))
        else {
            return Ok(None);
        };
        let pass = self.first.as_ref().and_then(|it| it.1);
        if let Some(tolerance) = pass {
            solver.method = Method::March(March::begun_at(&solver.shop, tolerance).into());
        }
        let end = loop {
            match solver.step(self.limits)? {
                None if self.limits.says_stop() => break End::Stopped,
                None if pass.is_some() && solver.earlier.is_some() => break End::Converged,
                None if self.dearest.is_some_and(|it| solver.work() > DEARER * it) => {
                    break End::Diverged;
                }
                // A tighter pass would only confirm a blow-up.
                None if solver.last_time().is_some() => break End::Diverged,
                None => {}
                Some(end) => break end,
            }
        };
        (self.solves, self.work) = (self.solves + 1, self.work + solver.work());
        let is_known = pass.is_some() && solver.earlier.is_some()
            || solver.report.error().is_some_and(|it| it < NO_DIGIT);
        if matches!(end, End::Stopped | End::Diverged) || !is_known {
            return Ok(None);
        }
        self.dearest = Some(self.dearest.unwrap_or(LEAST_WORK).max(solver.work()));
        let tolerance = match &solver.method {
            Method::March(march) => march.tolerance(),
            _ => None,
        };
        self.first.get_or_insert((solver.report, tolerance));

        Ok(Some(solver.solution))
    }

    fn trial(
        &mut self,
        readings: &Readings,
        unknowns: Vec<f64>,
    ) -> Result<Option<Trial<Solution>>> {
        let values = self
            .setup
            .ansatz
            .unknown_values(&self.setup.problem, &unknowns);
        let Ok(problem) = &self.setup.problem.placed_at(&values) else {
            return Ok(None);
        };
        let Some(mut found) = self.solve(problem, &values)? else {
            return Ok(None);
        };
        found.weights.extend(&unknowns);
        if problem.trial.is_shaped {
            self.evaluation = Evaluation::new(&Engine::on_cpu());
        }
        let (model, mut misfits) = ([found.window(&self.setup.ansatz)], Misfits::new());
        for run in readings.0.chunk_by(|a, b| a.term == b.term) {
            let term = &problem.terms[run[0].term];
            misfits.extend(self.evaluation.evaluate(
                problem,
                &model,
                &term.residuals,
                &readings::points(term)?,
            )?);
        }
        Ok(misfits
            .iter()
            .flatten()
            .all(|it| it.is_finite())
            .then_some(Trial {
                found,
                unknowns,
                misfits,
            }))
    }

    /// A trial with one unknown moved.
    fn beside(
        &mut self,
        readings: &Readings,
        trial: &Trial<Solution>,
        unknown: usize,
        step: f64,
    ) -> Result<Option<Trial<Solution>>> {
        let mut unknowns = trial.unknowns.clone();
        unknowns[unknown] += step;
        self.trial(readings, unknowns)
    }
}

fn changes(of: &Misfits, from: &Misfits, factor: f64) -> Misfits {
    let each = of.iter().zip(from);
    each.map(|(of, from)| of.iter().zip(from).map(|(a, b)| factor * (a - b)).collect())
        .collect()
}

impl Fields for Forward<'_> {
    type Found = Solution;

    fn near(
        &mut self,
        readings: &Readings,
        _: (&Trial<Solution>, &Slopes),
        _: &[f64],
        unknowns: Vec<f64>,
    ) -> Result<Option<Trial<Solution>>> {
        self.trial(readings, unknowns)
    }

    /// A central difference is best where it moves the data by the cube root of their jitter.
    fn slopes(&mut self, readings: &Readings, trial: &Trial<Solution>) -> Result<Option<Slopes>> {
        let (share, mut all) = (
            self.jitter().cbrt() / 2.0,
            Slopes {
                columns: Vec::new(),
                nudged: Vec::new(),
            },
        );
        for unknown in 0..trial.unknowns.len() {
            let size = trial.unknowns[unknown].abs().max(1.0);
            let width =
                |reach: f64| (share * reach.min(size / share.sqrt())).min(WIDEST_STEP * size);
            let (mut step, mut after) = (0.0, None);
            for _ in 0..3 {
                step = width(self.reaches[unknown]);
                after = self.beside(readings, trial, unknown, step)?;
                let moved = after.as_ref().map_or(1.0, |it| {
                    readings.share(&changes(&it.misfits, &trial.misfits, 1.0))
                });
                self.reaches[unknown] = (step / moved).min(f64::MAX);
                if after.is_some()
                    && (width(self.reaches[unknown]) / step).ln().abs() < STEP_MISS.ln()
                {
                    break;
                }
            }
            let sides = [
                (after, step),
                (self.beside(readings, trial, unknown, -step)?, -step),
            ];
            let sides = Vec::from_iter(
                sides
                    .into_iter()
                    .filter_map(|(side, step)| Some((side?, step))),
            );
            if sides.is_empty() || self.limits.says_stop() {
                return Ok(None);
            }
            let (count, mut column) = (
                sides.len() as f64,
                changes(&trial.misfits, &trial.misfits, 0.0),
            );
            for (side, step) in sides {
                let factor = (count * step).recip();
                column
                    .iter_mut()
                    .zip(changes(&side.misfits, &trial.misfits, factor))
                    .for_each(|(sum, own)| add_scaled(sum, 1.0, &own));
                all.nudged.push(Nudge {
                    unknown,
                    factor,
                    solution: side.found,
                });
            }
            all.columns.push(column);
        }
        Ok(Some(all))
    }

    fn jitter(&self) -> f64 {
        let error = self
            .first
            .as_ref()
            .and_then(|it| it.0.error())
            .unwrap_or(self.goal);
        error.clamp(self.goal / STEP_MISS.powi(2), self.goal * STEP_MISS)
    }
}

impl Setup {
    /// Whether a fit can shoot: not for the many waves of a function, unless a jump moves.
    pub fn may_shoot(&self) -> bool {
        self.is_fit() && !self.has_waves() && self.problem.marches_once_known()
    }

    /// With two coordinates of space, one mesh over all times is too large.
    pub fn must_shoot(&self) -> bool {
        self.is_fit() && self.problem.moves_jumps() || self.varying > 2 && self.may_shoot()
    }
}

impl Shooting {
    /// From these weights of the unknowns.
    pub fn new(setup: &Setup, unknowns: Vec<f64>) -> Self {
        let reaches = unknowns.iter().map(|it| it.abs().max(1.0)).collect();
        Self {
            goal: FIRST_GOAL[setup.varying - 1],
            unknowns,
            reaches,
            is_searched: false,
            seconds: 0.0,
        }
    }

    pub fn is_sound(&self, setup: &Setup) -> bool {
        setup.is_fit()
            && [self.unknowns.len(), self.reaches.len()] == [setup.ansatz.unknowns.len(); 2]
            && self.goal > 0.0
    }

    pub fn round(
        &mut self,
        shop: &mut Workshop,
        report: &mut Report,
        limits: &Limits,
    ) -> Result<Progress> {
        if limits
            .seconds_left()
            .is_some_and(|left| left < ROUND_COST * self.seconds)
        {
            return Ok((Some(End::Unaffordable), None));
        }
        let (setup, clock, mut reaches) =
            (&*shop.setup.clone(), Instant::now(), self.reaches.clone());
        let forward = Forward {
            setup,
            limits,
            goal: self.goal,
            reaches: &mut reaches,
            first: None,
            evaluation: Evaluation::new(&Engine::on_cpu()),
            solves: 0,
            work: 0.0,
            dearest: None,
        };
        let mut fit = Fit::new(setup, limits, forward);
        let (mut best, mut next, mut random, mut attempt) =
            (None, Some(self.unknowns.clone()), Random::new(0), 0);
        while let Some(unknowns) = next {
            let mut found = fit.fields.trial(&fit.readings, unknowns)?;
            if !self.is_searched {
                found = found
                    .map(|it| fit.descend(it, Care::Rough))
                    .transpose()?
                    .map(|it| it.0);
            }
            best = found.filter(|it| fit.is_better(it, best.as_ref())).or(best);
            attempt += 1;
            next = fit
                .other_start(
                    best.as_ref(),
                    (attempt, &mut random),
                    clock.elapsed().as_secs_f64() / attempt as f64,
                )
                .filter(|_| !self.is_searched);
        }
        let found = best.map(|it| fit.finish(it)).transpose()?;
        let Forward {
            first,
            solves,
            work,
            ..
        } = fit.fields;
        shop.work += work;
        let is_first = !self.is_searched && limits.seconds_left() == Some(0.0);
        let (Some((best, statistics)), Some((own, _))) = (
            found.filter(|it| it.1.is_some() && !limits.says_stop() || is_first),
            first,
        ) else {
            let end = if limits.says_stop() {
                End::Stopped
            } else if self.is_searched {
                End::Stalled
            } else {
                End::Diverged
            };
            return Ok((Some(end), None));
        };
        let (error, before) = (
            own.error().unwrap_or(1.0),
            report.error().filter(|_| self.is_searched),
        );
        let mut free = own.free.clone();
        free.extend(
            statistics
                .iter()
                .flat_map(|it| &it.free)
                .map(|unknown| setup.fields() + unknown),
        );
        let share = statistics.as_ref().map_or(0.0, |it| it.share);
        *report = Report {
            free,
            statistics,
            share_of_change: before.map_or(0.0, |it| (error / it).min(1.0)),
            ..widened(setup, own, &fit.readings, &best.misfits)
        };
        let holds = report.statistics.as_ref().is_some_and(|it| it.holds(error));
        if !holds {
            report.disown(setup);
        }
        let enough = shop
            .tolerance
            .max((NOISE_SHARE * NOISE_SHARE * share).min(shop.tolerance.sqrt()));
        let end = (self.is_searched && self.goal.min(error) <= enough).then_some(if holds {
            End::Converged
        } else {
            End::Stalled
        });
        let seconds =
            clock.elapsed().as_secs_f64() / solves as f64 * (2 * reaches.len() + 1) as f64;
        *self = Self {
            goal: (self.goal * TIGHTENING[setup.varying - 1]).max(enough),
            unknowns: best.unknowns,
            reaches,
            is_searched: true,
            seconds,
        };
        Ok((end, Some(best.found)))
    }
}

/// The report of a solve without the observations, for all terms.
fn widened(setup: &Setup, mut report: Report, readings: &Readings, misfits: &Misfits) -> Report {
    for (index, _) in setup
        .problem
        .terms
        .iter()
        .enumerate()
        .filter(|it| it.1.kind == TermKind::Observation)
    {
        let own = || {
            readings
                .0
                .iter()
                .zip(misfits)
                .filter(|it| it.0.term == index)
        };
        report.losses.insert(
            index,
            own().map(|(_, own)| square(own) / own.len() as f64).sum(),
        );
        report.residuals.insert(
            index,
            own()
                .map(|(series, own)| square(own) / own.len() as f64 / series.spread.powi(2))
                .sum::<f64>()
                .sqrt(),
        );
        report
            .fault
            .iter_mut()
            .filter(|it| it.term >= index)
            .for_each(|it| it.term += 1);
    }
    report
}
