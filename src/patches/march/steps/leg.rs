//! The steps on one mesh.

use super::super::bdf::History;
use super::super::course::{Attempt, Course, Task};
use super::super::dense::Piece;
use super::Steps;
use super::solve::{Factored, Solve};
use crate::diagnostic::Result;
use crate::patches::system::System;
use crate::patches::{Setup, Solution, Workshop};
use crate::plan::tuning::march::*;

pub struct Leg<'a> {
    pub setup: &'a Setup,
    pub steps: &'a mut Steps,
    pub course: &'a mut Course,
    pub task: Task<'a>,
    pub system: System,
    pub history: History,
    pub now: f64,
    pub factored: Option<Factored>,
    /// The steps that are not yet stored.
    pub pieces: Vec<Piece>,
    pub taken: usize,
    /// The time up to which the course has its sums.
    pub summed: f64,
    /// The error that made the last step shorter, as a share of the tolerance.
    pub shortened_at: Option<f64>,
}

pub fn difference(of: &[f64], from: &[f64]) -> Vec<f64> {
    of.iter().zip(from).map(|(a, b)| a - b).collect()
}

impl<'a> Leg<'a> {
    pub fn new(
        setup: &'a Setup,
        steps: &'a mut Steps,
        course: &'a mut Course,
        system: System,
        history: History,
        task: Task<'a>,
    ) -> Self {
        let now = course.now(setup);
        let mut own = Self {
            setup,
            steps,
            course,
            task,
            system,
            history,
            now,
            factored: None,
            pieces: Vec::new(),
            taken: 0,
            summed: now,
            shortened_at: None,
        };
        own.set_floors();
        own
    }

    pub fn set_floors(&mut self) {
        let outlook = self.steps.outlook.as_ref().filter(|it| self.now < it.0);
        let floor = |(field, peak): (usize, &f64)| {
            let fades = self.steps.since > 0 && !self.setup.is_multiplier[field];
            let fading = if fades {
                FADING * self.steps.scales[field]
            } else {
                0.0
            };
            (FLOOR * peak)
                .max(fading)
                .max(outlook.map_or(0.0, |it| it.1[field]))
        };
        self.system.floors = self.course.peaks.iter().enumerate().map(floor).collect();
    }

    pub fn norm(&self, weights: &[f64]) -> f64 {
        self.system
            .space
            .norm(self.setup, weights, &self.steps.scales)
    }

    pub fn solution(&self, weights: &[f64]) -> Solution {
        Solution {
            patches: self.system.space.patches.clone(),
            weights: weights.to_vec(),
        }
    }

    /// Finds the scales of the time after an onset, and what is free, by one long step.
    pub fn look_ahead(&mut self, shop: &mut Workshop) -> Result<Attempt> {
        let mut outlook = (
            self.system.space.mesh.extent[0].hi,
            self.steps.scales.clone(),
        );
        for shortening in [1.0, LEAST_STRETCH, LEAST_STRETCH] {
            self.change(1, shortening * (outlook.0 - self.now));
            outlook.0 = self.next_time();
            if matches!(self.solve(shop)?, Solve::Stopped) {
                return Ok(Attempt::Stopped);
            }
            if let Some(Factored { solved, .. }) = &self.factored {
                if self.course.may_be_free() {
                    self.course.free =
                        Some(self.system.free(self.setup, solved, &mut shop.engine)?);
                }
                outlook.1.clone_from(&solved.scales);
                break;
            }
        }
        self.steps.outlook = Some(outlook);
        Ok(Attempt::Rejected)
    }

    /// Tries a few steps, and says whether they are too long for what happens at the onset. The
    /// first does not count, since it makes up for the mesh.
    pub fn starts_roughly(&mut self, shop: &mut Workshop) -> Result<bool> {
        self.change(
            1,
            self.history
                .length
                .min(self.system.space.mesh.extent[0].length() / 4.0),
        );
        let (before, mut changes) = ((self.history.clone(), self.now), Vec::new());
        while let Solve::Found(weights) = self.solve(shop)? {
            changes.push(difference(&weights, self.history.last()));
            self.history.jump(&changes[changes.len() - 1]);
            self.now = self.next_time();
            if changes.len() > SETTLING {
                break;
            }
        }
        (self.history, self.now) = before;
        Ok(changes.get(SETTLING).is_none_or(|last| {
            self.norm(&difference(last, &changes[SETTLING - 1])) > AIM * self.task.tolerance
        }))
    }

    pub fn run(&mut self, shop: &mut Workshop, longest: f64) -> Result<Attempt> {
        let (setup, span) = (self.setup, self.system.space.mesh.extent[0]);
        self.change(self.history.order, self.history.length.min(longest));
        let mut changes = Vec::new();
        while self.now < span.hi && (self.taken == 0 || self.next_time() <= span.hi) {
            if self.task.limits.says_stop() {
                return Ok(Attempt::Stopped);
            }
            let (order, length) = (self.history.order, self.history.length);
            let mut weights = match self.solve(shop)? {
                Solve::Found(weights) => weights,
                Solve::Stopped => return Ok(Attempt::Stopped),
                Solve::Diverged
                    if self.steps.since < SETTLING && self.steps.easing > LEAST_EASING =>
                {
                    self.steps.easing *= AFTER_DIVERGENCE;
                    self.change(1, length.min(self.task.tolerance * span.length()));
                    continue;
                }
                Solve::Diverged if self.is_shortest() || self.steps.easing < 1.0 => {
                    return self.close(shop, &[], Attempt::Blocked);
                }
                Solve::Diverged => {
                    self.change(order.min(2), AFTER_DIVERGENCE * length);
                    continue;
                }
            };
            // Nothing holds a pressure's level, so each prediction would carry it further.
            self.system.space.level(setup, &mut weights);
            if self.taken == 0 && self.steps.tries < MOST_LEG_TRIES {
                let changes = self.first_changes(shop, &weights)?;
                if !changes.is_empty() {
                    (self.steps.mesh, self.steps.tries) =
                        (self.steps.mesh.refined(&changes), self.steps.tries + 1);
                    return Ok(Attempt::Rejected);
                }
            }
            let correction = difference(&weights, &self.history.predicted());
            let is_jump = self.taken == 0 || self.steps.since < SETTLING;
            let error = self.error_in_time(&correction);
            if !is_jump && error > REJECTED && self.steps.since > SETTLING {
                if self.is_shortest() {
                    return self.close(shop, &[], Attempt::Blocked);
                }
                self.shorten(error);
                continue;
            }
            self.accept(correction, is_jump);
            if self.taken.is_multiple_of(CHECK_EVERY) {
                changes = self.review(shop)?;
            }
            let is_free =
                !is_jump && self.steps.since > SETTLING + 1 && self.now < setup.next_stop(span.lo);
            if is_free && self.plan_step(error, !changes.is_empty()) || !changes.is_empty() {
                break;
            }
        }
        self.close(shop, &changes, Attempt::Accepted)
    }
}
