//! Solves a whole problem at once, in rounds of solving, estimating and refining.
//!
//! Where Newton's method fails from the start, the residuals at the start are subtracted and then
//! put back share by share, which turns the data up from nothing.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::fit::{for_data, on_mesh};
use super::mesh::Mesh;
use super::newton::{Newton, Outcome, Solved};
use super::refine::Change;
use super::space::Space;
use super::system::System;
use super::{End, Limits, Progress, Report, Setup, Solution, Workshop};
use crate::diagnostic::Result;
use crate::plan::tuning::fit;
use crate::plan::tuning::patches::*;

/// All that the next round depends on, beside the solution.
#[derive(Clone, Serialize, Deserialize)]
pub struct Steady {
    /// The solution's mesh, and what the next round changes.
    pub mesh: Mesh,
    pub changes: Vec<Change>,
    /// After a warm start, the changes that give the other run's mesh. They come first, since that mesh has served before.
    pub restoring: Vec<Change>,
    pub scales: Vec<f64>,
    /// The share of the data that the solution meets, and that the next round tries.
    reached: f64,
    trying: f64,
    /// Whether the fields start at their typical values, and not at rest.
    raised: bool,
    /// Whether the first try starts from the solution as it is.
    pub is_warm: bool,
    /// Whether a fit has looked for its best start.
    is_searched: bool,
    /// Whether its fields follow the data until then, since the guess has no solution.
    is_soft: bool,
    /// The estimate that a share of the data must meet before the next is tried.
    path_tolerance: f64,
    /// The last indicator, and how much larger errors have turned out than indicators.
    indicated: Option<f64>,
    calibration: f64,
    /// The last [`System::defect`], if it counts.
    defect: f64,
    /// The lowest estimate, and the rounds since it.
    best: Option<f64>,
    idle_rounds: usize,
    /// What the rounds of a fit have taken.
    pub seconds: f64,
}

/// The length of a solution's change from some weights, and that change. Unknowns that are held do not count.
fn change(setup: &Setup, system: &System, first: &[f64], solved: &Solved) -> (f64, Vec<f64>) {
    let mut change = solved.weights.clone();
    crate::linalg::lanes::add_scaled(&mut change, -1.0, first);
    if setup.fit.is_some() {
        change[system.space.patches.size..].fill(0.0);
    }
    (system.space.norm(setup, &change, &solved.scales), change)
}

impl Steady {
    pub fn new(shop: &Workshop) -> Self {
        Self {
            mesh: shop
                .setup
                .first_mesh(shop.setup.extent, shop.setup.first_degrees()),
            changes: Vec::new(),
            restoring: Vec::new(),
            scales: vec![1.0; shop.setup.fields()],
            reached: 0.0,
            trying: 1.0,
            raised: false,
            is_warm: false,
            is_searched: false,
            is_soft: false,
            path_tolerance: PATH_TOLERANCE,
            indicated: None,
            calibration: FIRST_CALIBRATION,
            defect: 0.0,
            best: None,
            idle_rounds: 0,
            seconds: 0.0,
        }
    }

    /// One that starts from a solution on this mesh.
    pub fn warm(shop: &Workshop, mesh: Mesh) -> Self {
        Self {
            mesh,
            is_warm: true,
            ..Self::new(shop)
        }
    }

    /// Whether one from a file can be worked with.
    pub fn is_sound(&self, setup: &Setup) -> bool {
        [&self.changes, &self.restoring]
            .iter()
            .all(|changes| setup.admits(&self.mesh, changes))
            && self.scales.len() == setup.fields()
    }

    pub fn round(
        &mut self,
        shop: &mut Workshop,
        solution: &Solution,
        report: &mut Report,
        limits: &Limits,
    ) -> Result<Progress> {
        let Some(system) = shop.affordable((&self.mesh, &self.changes), limits)? else {
            return Ok((Some(End::Unaffordable), None));
        };
        let (setup, clock) = (&*shop.setup.clone(), Instant::now());
        let mut rest = shop.start(&system.space, self.raised);
        if setup.problem.goal.is_some() {
            rest[system.space.patches.size..]
                .copy_from_slice(&solution.weights[solution.patches.size..]);
        }
        let first = if self.reached > 0.0 || self.is_warm && self.trying == 1.0 {
            solution.on(setup, &system.space)
        } else {
            rest.clone()
        };
        let at_rest = (self.trying < 1.0)
            .then(|| system.evaluate(setup, &rest, &mut shop.engine))
            .transpose()?;
        let expected = self.indicated.unwrap_or(1.0).min(PATH_TOLERANCE);
        let newton = Newton {
            setup,
            system: &system,
            shift: at_rest.as_ref().map(|state| (state, 1.0 - self.trying)),
            limits,
            tolerance: (NEWTON_SHARE * expected).max(shop.tolerance.min(shop.noise) / 100.0),
            noise: shop.noise,
            most_factorisations: MOST_FACTORISATIONS,
            data: self.data_weight(setup),
        };
        let own = if self.is_soft {
            for_data(newton)
        } else {
            newton
        };
        let solved = match own.solve(first.clone(), &self.scales, None, &mut shop.engine)? {
            Outcome::Stopped => return Ok((Some(End::Stopped), None)),
            Outcome::Diverged if setup.is_fit() && !self.is_searched && !self.is_soft => {
                (self.is_soft, self.reached, self.indicated) = (true, 0.0, None);
                return Ok((None, None));
            }
            Outcome::Diverged => {
                shop.work += system.pattern.flops;
                return Ok((self.fall_back(), None));
            }
            Outcome::Solved(solved) => solved,
        };
        let is_ready = match self.is_soft {
            true => change(setup, &system, &first, &solved).0 < fit::SOFT_CHANGE,
            false => {
                solved.estimate.total() < fit::SEARCH_TOLERANCE.max(shop.tolerance)
                    || self.idle_rounds > 1
            }
        };
        let factorisations = solved.factorisations;
        let (solved, statistics) =
            match setup.is_fit() && self.trying == 1.0 && (self.is_searched || is_ready) {
                true => on_mesh(newton, &mut shop.engine, *solved, !self.is_searched)?,
                false => (*solved, None),
            };
        if setup.is_fit()
            && limits.says_stop()
            && (self.is_searched || limits.seconds_left() != Some(0.0))
        {
            return Ok((Some(End::Stopped), None));
        }
        if statistics.is_some() && !std::mem::replace(&mut self.is_searched, true) {
            (self.indicated, self.best, self.is_soft) = (None, None, false);
        } else {
            shop.note_speed(&system, factorisations, clock.elapsed().as_secs_f64());
        }
        let state = system.evaluate(setup, &solved.weights, &mut shop.engine)?;
        let defect = system.defect(setup, &state, &solved.scales);
        self.defect = if self.trying == 1.0 && defect > LEAST_DEFECT.max(1e3 * shop.noise) {
            defect
        } else {
            0.0
        };
        let mut free = std::mem::take(&mut report.free);
        free.retain(|&it| it < setup.fields() || !setup.is_fit());
        let is_probed = self.reached < 1.0 || !free.is_empty() || first.len() <= MOST_PROBED;
        if is_probed && self.trying == 1.0 {
            free = system.free(setup, &solved, &mut shop.engine)?;
        }
        free.extend(
            statistics
                .iter()
                .flat_map(|it| &it.free)
                .map(|unknown| setup.fields() + unknown),
        );
        *report = Report {
            free,
            statistics,
            ..self.report(setup, &system, &first, &solved)
        };
        let end = self.conclude(shop, &system, &solved, report);
        let next = Solution {
            patches: system.space.patches.clone(),
            weights: solved.weights,
        };
        (self.mesh, self.scales) = (system.space.mesh, solved.scales);
        Ok((end, Some(next)))
    }

    fn estimate(&self, solved: &Solved) -> f64 {
        (self.calibration * solved.estimate.total()).max(self.defect)
    }

    fn data_weight(&self, setup: &Setup) -> f64 {
        match &setup.fit {
            Some(_) if self.is_soft => fit::SOFT[0],
            Some(_) => fit::HARD,
            None => OBSERVATION_WEIGHT,
        }
    }

    /// The fields share the error as they shared their change from the `first` weights.
    fn report(&mut self, setup: &Setup, system: &System, first: &[f64], solved: &Solved) -> Report {
        let ((length, change), space) = (change(setup, system, first, solved), &system.space);
        self.calibrate(solved.estimate.total(), length);
        let estimate = self.estimate(solved);
        let moments = space
            .moments(setup, &change)
            .into_iter()
            .zip(space.moments(setup, &solved.weights));
        let error = |(field, ((mean, square), own)): (usize, ((f64, f64), _))| {
            let scale = solved.scales[field];
            let share =
                Some((mean * mean + square).sqrt() / scale / length).filter(|it| !it.is_nan());
            setup.relative(
                field,
                share.unwrap_or(1.0).clamp(LEAST_FIELD_SHARE, 1.0) * estimate * scale,
                own,
                scale,
            )
        };
        Report {
            errors: moments.enumerate().map(error).collect(),
            share_of_change: (estimate / length).min(MOST_CALIBRATION),
            fault: system.fault(setup, &solved.estimate),
            ..Report::new(&solved.estimate)
        }
    }

    /// Plans the next round, and disowns a solution that is not yet one of the whole problem.
    fn conclude(
        &mut self,
        shop: &Workshop,
        system: &System,
        solved: &Solved,
        report: &mut Report,
    ) -> Option<End> {
        let (setup, estimate) = (&*shop.setup, self.estimate(solved));
        let excess = (report.error().unwrap_or(0.0) / estimate).max(1.0);
        let noise = report
            .statistics
            .as_ref()
            .filter(|_| setup.has_waves())
            .map_or(0.0, |it| fit::NOISE_SHARE * it.share.min(fit::POOR));
        let end = self.advance(
            shop,
            system,
            solved,
            (shop.tolerance.max(noise) / excess).max(shop.tolerance.min(shop.noise)),
        );
        let is_unfitted = setup.is_fit()
            && report
                .statistics
                .as_ref()
                .is_none_or(|it| !it.holds(estimate));
        let has_gap = setup.is_fit() && report.free.iter().any(|&it| it < setup.fields());
        let has_no_solution =
            report.free != report.undetermined() && self.idle_rounds > IDLE_ROUNDS_AT_NOISE;
        if self.reached < 1.0 || is_unfitted || has_gap {
            report.disown(setup);
        }
        if is_unfitted && !has_gap {
            report.free.clear();
        }
        if has_gap || has_no_solution || is_unfitted && end.is_some() {
            Some(End::Stalled)
        } else {
            end
        }
    }

    /// The change from a coarser solution is about that solution's error.
    fn calibrate(&mut self, indicated: f64, change: f64) {
        if let Some(earlier) = self
            .indicated
            .replace(indicated)
            .filter(|&it| self.reached == self.trying && it > 0.0)
        {
            self.calibration = (change / (earlier - indicated).max(earlier / 2.0))
                .clamp(LEAST_CALIBRATION, MOST_CALIBRATION);
        }
    }

    /// Plans the round after one that was solved.
    fn advance(
        &mut self,
        shop: &Workshop,
        system: &System,
        solved: &Solved,
        tolerance: f64,
    ) -> Option<End> {
        let (indicated, before) = (
            solved.estimate.total(),
            std::mem::replace(&mut self.reached, self.trying),
        );
        if self.reached < 1.0 {
            self.restoring.clear();
            self.changes = system.changes(&shop.setup, solved, self.path_tolerance.max(tolerance));
            if indicated < self.path_tolerance || self.changes.is_empty() {
                let ratio = if before > 0.0 && before < self.reached {
                    self.reached / before
                } else {
                    FIRST_RATIO
                };
                let ratio = if solved.factorisations <= EASY {
                    ratio * ratio.sqrt()
                } else {
                    ratio
                };
                self.trying = (self.reached * ratio.min(MOST_RATIO)).min(1.0);
            }
            return None;
        }
        let estimate = self.estimate(solved);
        self.idle_rounds = if self.best.is_none_or(|best| estimate < best / IDLE_GAIN) {
            0
        } else {
            self.idle_rounds + 1
        };
        self.best = self
            .best
            .filter(|_| self.idle_rounds > 0)
            .or(Some(estimate));
        let restoring = std::mem::take(&mut self.restoring);
        self.changes = match restoring.is_empty() {
            true => system.changes(&shop.setup, solved, tolerance / self.calibration),
            false => restoring,
        };
        let is_confirmed = before == 1.0 || estimate <= tolerance / MOST_CALIBRATION;
        let patience = if estimate < 1e3 * shop.noise {
            IDLE_ROUNDS_AT_NOISE
        } else {
            IDLE_ROUNDS
        };
        if estimate <= tolerance && is_confirmed {
            return Some(End::Converged);
        }
        if self.changes.is_empty() && estimate <= tolerance {
            self.changes = system.changes(&shop.setup, solved, 0.0);
        }
        (self.idle_rounds >= patience || self.changes.is_empty()).then_some(End::Stalled)
    }

    /// Plans the round after one that diverged: a smaller step in the share of the data, a finer
    /// mesh for the path, or another start.
    fn fall_back(&mut self) -> Option<End> {
        if self.reached == 0.0 {
            self.trying /= MOST_RATIO;
            if self.trying < LEAST_SHARE_OF_DATA {
                self.trying = 1.0;
                return std::mem::replace(&mut self.raised, true).then_some(End::Diverged);
            }
        } else if self.trying > self.reached * LEAST_RATIO {
            self.trying = (self.trying * self.reached).sqrt();
        } else if self.best.is_some_and(|best| best < LEAST_PATH_TOLERANCE) {
            return Some(End::Stalled);
        } else {
            // The mesh has let the path stray, or was too coarse for the solution that it ended at.
            (self.path_tolerance, self.indicated, self.best) =
                (self.path_tolerance / 2.0, None, None);
            if self.trying == self.reached {
                (self.reached, self.is_warm) = (0.0, false);
            }
            self.trying = if self.reached > 0.0 {
                self.reached
            } else {
                RESTART_SHARE
            };
        }
        (self.path_tolerance < LEAST_PATH_TOLERANCE).then_some(End::Diverged)
    }
}

impl Workshop {
    /// The system on a mesh, with as many of some changes as the limits allow.
    pub fn affordable(
        &self,
        (mesh, changes): (&Mesh, &[Change]),
        limits: &Limits,
    ) -> Result<Option<System>> {
        let mut count = changes.len();
        loop {
            let space = Space::new(&self.setup, mesh.refined(&changes[..count]));
            let system = System::new(&self.setup, space, &[], &self.engine)?;
            if changes.is_empty()
                && system.pattern.bytes <= limits.bytes
                && system.pattern.flops <= limits.flops
                || self.affords(&system, limits)
            {
                return Ok(Some(system));
            }
            count /= 3;
            if count <= changes.len() / 10 || limits.says_stop() {
                return Ok(None);
            }
        }
    }
}
