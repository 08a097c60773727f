//! Marches by the method of lines: each step solves for the fields at one time.
//!
//! In two dimensions of space, that factorisation costs a thirtieth of a slab's, and serves many
//! steps. An attempt is one leg: the steps on one mesh, until the mesh or a longer step calls for another.

mod control;
mod leg;
mod record;
mod solve;
mod start;

use serde::{Deserialize, Serialize};

use super::bdf::History;
use super::course::{Attempt, Course, Task};
use crate::diagnostic::Result;
use crate::network::patches::with_degree;
use crate::patches::mesh::Mesh;
use crate::patches::space::Space;
use crate::patches::system::System;
use crate::patches::{Setup, Solution, Workshop};
use crate::plan::tuning::march::*;
use crate::problem::{Support, TermKind};
use crate::symbolic::Interval;
use leg::Leg;

#[derive(Clone, Serialize, Deserialize)]
pub struct Steps {
    /// That of the next leg.
    pub mesh: Mesh,
    /// The last steps, with the patches of their weights. There are none before the first.
    past: Option<(Solution, History)>,
    /// The start, or the last time at which the data jumped, and the steps since.
    onset: f64,
    since: usize,
    /// The factor by which the first step after it has been shortened.
    caution: f64,
    /// The end and the scales of one long step from there. A thin layer must not be measured by its own spread.
    outlook: Option<(f64, Vec<f64>)>,
    scales: Vec<f64>,
    /// The legs in a row that have taken no step.
    tries: usize,
    /// The factor on the tolerance in time. A shorter step changes what the mesh makes of the equations,
    /// and where that is the larger error, shorter ones still would only chase it.
    slack: f64,
    /// The share of a clash at the onset that the next step meets.
    easing: f64,
}

impl Setup {
    /// Steps need equations of first order in time that read only their own point, with stated initial
    /// values, and no jump that moves. With one coordinate of space, slabs are quicker.
    pub fn can_step(&self) -> bool {
        let problem = &self.problem;

        let initial = problem
            .terms
            .iter()
            .filter(|term| term.kind == TermKind::Initial);
        self.varying > 2
            && problem.marches()
            && !problem.has_impulse()
            && self.orders[0] == 1
            && self.forms.iter().all(|form| form.kernel.joins.is_empty())
            && (0..self.fields()).all(|field| {
                !self.has_rate(field) || self.stated.iter().any(|own| own.field == field)
            })
            && initial.map(|term| term.residuals.len()).sum::<usize>() == self.stated.len()
            && problem.trial.forms.iter().all(Option::is_none)
            && problem
                .terms
                .iter()
                .all(|term| term.support == Support::Region)
            && self
                .features
                .levels
                .iter()
                .all(|(level, _)| !level.formula.reads(0))
    }
}

impl Steps {
    pub fn new(setup: &Setup, tolerance: f64) -> Self {
        let degrees = with_degree(setup.first_degrees(), 0, 0);
        Self {
            mesh: setup.opening_mesh(
                FIRST_SLAB * setup.extent[0].length(),
                degrees,
                AIM * tolerance,
            ),
            past: None,
            onset: setup.extent[0].lo,
            since: 0,
            caution: 1.0,
            outlook: None,
            scales: vec![1.0; setup.fields()],
            tries: 0,
            slack: 1.0,
            easing: 1.0,
        }
    }

    pub fn is_sound(&self, setup: &Setup) -> bool {
        self.past
            .iter()
            .all(|(own, history)| own.fits(setup) && history.is_sound(own.weights.len()))
            && self
                .outlook
                .iter()
                .map(|it| &it.1)
                .chain([&self.scales])
                .all(|it| it.len() == setup.fields())
            && self.mesh.leaves().iter().all(|leaf| leaf.degrees[0] == 0)
    }

    /// The system for up to this length of time, and the longest step on it. Both are less where
    /// something in the data moves or lights up.
    fn system(&mut self, shop: &Workshop, now: f64, length: f64) -> Result<(System, f64)> {
        let setup = &*shop.setup;
        let (mut end, mut longest) = (setup.next_stop(now).min(now + length), f64::INFINITY);
        self.mesh = loop {
            let mut mesh = self.mesh.clone();
            mesh.extent[0] = Interval::new(now, end);
            if setup.follow_features_in_space(&mut mesh) {
                break mesh;
            }
            end = (now + end) / 2.0;
            longest = (end - now) / LEAST_LEG_STEPS;
        };
        Ok((
            System::new(
                setup,
                Space::new(setup, self.mesh.clone()),
                &[],
                &shop.engine,
            )?,
            longest,
        ))
    }

    /// The history on a new mesh. After an onset it is at rest.
    fn history(&self, shop: &Workshop, space: &Space, first_length: f64) -> History {
        let Some((own, history)) = &self.past else {
            return History::at_rest(start::weights(shop, space), first_length);
        };
        let moved = |weights: &Vec<f64>| {
            Solution {
                patches: own.patches.clone(),
                weights: weights.clone(),
            }
            .on(&shop.setup, space)
        };
        let mut next = History::at_rest(moved(&history.differences[0]), first_length);
        if self.since > 0 {
            (1..=history.order).for_each(|k| next.differences[k] = moved(&history.differences[k]));
            (next.order, next.length) = (history.order, history.length);
        }
        next
    }

    pub fn attempt(
        &mut self,
        course: &mut Course,
        shop: &mut Workshop,
        task: Task,
    ) -> Result<Attempt> {
        let (setup, whole) = (&*shop.setup.clone(), shop.setup.extent[0].length());
        let now = course.now(setup);
        let least = (ROUGH_STEP * task.tolerance * whole).max(SHORTEST * (now.abs() + whole));
        let first_length = (self.caution * FIRST_STEP * task.tolerance.sqrt() * whole).max(least);
        let reach = match &self.past {
            _ if self.outlook.is_none() => FIRST_SLAB * whole,
            Some((_, history)) if self.since > 0 => LEG_STEPS * history.length,
            _ => LEG_STEPS * first_length,
        };
        let (system, longest) = self.system(shop, now, reach)?;
        if !task.limits.admit(&system) {
            return Ok(Attempt::Unaffordable);
        }
        let history = self.history(shop, &system.space, first_length);
        let mut leg = Leg::new(setup, self, course, system, history, task);
        if leg.steps.outlook.is_none() {
            return leg.look_ahead(shop);
        }
        if leg.steps.since == 0
            && leg.steps.tries == 0
            && first_length > least
            && leg.starts_roughly(shop)?
        {
            leg.steps.caution *= LEAST_STRETCH;
            return Ok(if task.limits.says_stop() {
                Attempt::Stopped
            } else {
                Attempt::Rejected
            });
        }
        leg.course.is_rough = first_length == least;
        leg.run(shop, longest)
    }
}
