//! Marches through time, first at a loose tolerance and then again at ever tighter ones.
//!
//! So any budget ends with a model for all times. The difference between two passes measures the
//! error of the earlier one with all its growth, which no indicator of a single slab can see.

mod bdf;
mod course;
mod dense;
mod slab;
mod slab_errors;
mod steps;
mod sums;

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::space::Space;
use super::system::System;
use super::{End, Limits, Progress, Report, Setup, Solution, Workshop};
use crate::diagnostic::Result;
use crate::plan::tuning::march::*;
use course::{Attempt, Course, Front, Task};

#[derive(Clone, Serialize, Deserialize)]
pub struct March {
    front: Front,
    course: Course,
    this: Pass,
    /// The finished passes, from loose to tight. The solution is that of the last.
    passes: Vec<Pass>,
    /// The viscosity for each unit of tolerance, once it is known.
    viscosity: Option<f64>,
    /// Whether some pass has ended after a rough onset.
    is_rough: bool,
    pub blocked_at: Option<f64>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Pass {
    tolerance: f64,
    seconds: f64,
    /// Its difference from the pass before, relative to the fields' spread.
    change: Option<f64>,
}

fn first_tolerance(setup: &Setup) -> f64 {
    match FIRST_TOLERANCE[setup.varying - 1] {
        _ if setup.is_viscous => FIRST_VISCOUS_TOLERANCE,
        usual if setup.orders[0] > 1 && setup.varying > 1 => FOR_WAVES * usual,
        usual => usual,
    }
}

impl March {
    pub fn new(shop: &Workshop) -> Self {
        let setup = &shop.setup;
        let tolerance = first_tolerance(setup);
        Self {
            front: Front::new(setup, tolerance),
            course: Course::new(setup),
            this: Pass {
                tolerance,
                ..Pass::default()
            },
            passes: Vec::new(),

            viscosity: None,
            is_rough: false,
            blocked_at: None,
        }
    }

    pub fn is_sound(&self, setup: &Setup) -> bool {
        self.course.is_sound(setup) && self.front.is_sound(setup, &self.course)
    }

    /// A march whose first pass has this tolerance.
    pub fn begun_at(shop: &Workshop, tolerance: f64) -> Self {
        let mut march = Self::new(shop);
        march.begin(&shop.setup, tolerance);
        march
    }

    /// That of the tightest whole pass.
    pub fn tolerance(&self) -> Option<f64> {
        self.passes.last().map(|pass| pass.tolerance)
    }

    /// Before any pass is whole: the slabs so far, and then their last state held.
    pub fn so_far(&self, setup: &Setup) -> Option<Solution> {
        self.passes
            .is_empty()
            .then(|| self.course.held(setup, self.front.mesh().clone()))?
    }

    /// The viscosity that smears a jump over about this share of the domain, for a share of 1.
    fn unit_viscosity(&self, shop: &mut Workshop) -> Result<f64> {
        let setup = &*shop.setup;
        let system = System::new(
            setup,
            Space::new(setup, self.front.mesh().clone()),
            &[],
            &shop.engine,
        )?;
        let state = system.evaluate(setup, &shop.start(&system.space, false), &mut shop.engine)?;
        let length = setup.extent[1..setup.dimension]
            .iter()
            .map(|side| side.length())
            .fold(0.0, f64::max);
        let speed = Some(system.speed(setup, &state)).filter(|it| it.is_normal());
        Ok(VISCOSITY * length * speed.unwrap_or(length / setup.extent[0].length()))
    }

    pub fn step(
        &mut self,
        shop: &mut Workshop,
        solution: &Solution,
        report: &mut Report,
        limits: &Limits,
    ) -> Result<Progress> {
        let clock = Instant::now();
        if shop.setup.is_viscous && self.viscosity.is_none() {
            self.viscosity = Some(self.unit_viscosity(shop)?);
        }
        let is_new =
            self.course.slabs.is_empty() && self.this.seconds == 0.0 && !self.passes.is_empty();
        if is_new && !self.plan_pass(shop, report, limits) {
            return Ok((Some(End::Unaffordable), None));
        }
        if let Some(unit) = self.viscosity {
            shop.set_viscosity(unit * self.this.tolerance)?;
        }
        let most = if shop.setup.is_viscous {
            VISCOUS_TOLERANCE
        } else {
            f64::INFINITY
        };
        let task = Task {
            tolerance: self.this.tolerance.min(most),
            limits,
            earlier: Some(solution).filter(|_| !self.passes.is_empty()),
        };
        let attempt = self.front.attempt(&mut self.course, shop, task)?;
        self.this.seconds += clock.elapsed().as_secs_f64().max(f64::MIN_POSITIVE);
        let setup = &*shop.setup.clone();
        match attempt {
            Attempt::Stopped => return Ok((Some(End::Stopped), None)),
            Attempt::Unaffordable => return Ok((Some(End::Unaffordable), None)),
            Attempt::Rejected => return Ok((None, None)),
            Attempt::Blocked => return Ok(self.blocked(setup, report)),
            Attempt::Accepted => {}
        }
        if self.course.now(setup) < setup.extent[0].hi {
            self.hurry(setup, limits);
            return Ok((None, None));
        }
        let is_tightest = self
            .passes
            .last()
            .is_none_or(|it| self.this.tolerance <= it.tolerance);
        let next = is_tightest.then(|| Solution::stack(&self.course.slabs));
        if is_tightest {
            let sums = &self.course.sums;
            (report.losses, report.fault) = (sums.losses.clone(), sums.fault);
            report.residuals = sums.residuals.iter().map(|it| it.sqrt()).collect();
        }
        Ok((self.finish_pass(shop, report), next))
    }

    /// Loosens a first pass that would not end in time.
    fn hurry(&mut self, setup: &Setup, limits: &Limits) {
        let (Some(left), Some(last)) = (limits.seconds_left(), self.course.slabs.last()) else {
            return;
        };
        let slabs = (setup.extent[0].hi - self.course.now(setup)) / last.patches.extent[0].length();
        let (done, each) = (
            self.course.slabs.len(),
            self.this.seconds / self.course.slabs.len() as f64,
        );
        let is_late = slabs * each > left && self.this.seconds > HURRY_AFTER * left;
        if self.passes.is_empty() && is_late && done > 1 && !setup.is_viscous {
            self.this.tolerance =
                (self.this.tolerance * HURRY).min(MOST_HURRY * first_tolerance(setup));
        }
    }

    /// A loose pass may run into a blow-up of its own making, so a tighter one must meet it too.
    fn blocked(&mut self, setup: &Setup, report: &mut Report) -> Progress {
        if let Some(free) = self.course.free.clone().filter(|it| !it.is_empty()) {
            (report.errors, report.free) = (Vec::new(), free);
            return (Some(End::Stalled), None);
        }
        let (now, before) = (
            self.course.now(setup),
            self.blocked_at.replace(self.course.now(setup)),
        );
        let is_confirmed =
            before.is_some_and(|it| (it - now).abs() <= SAME_TIME * (now - setup.extent[0].lo));
        if is_confirmed || self.this.tolerance < TIGHTEST_TO_CONFIRM {
            if self
                .passes
                .last()
                .is_some_and(|pass| pass.change.is_some_and(|change| change < SETTLED))
            {
                self.blocked_at = None;
                return (Some(End::Stalled), None);
            }
            self.passes.clear();

            report.disown(setup);
            report.fault = self.course.sums.fault;
            return (Some(End::Diverged), self.so_far(setup));
        }
        self.begin(setup, self.this.tolerance / TO_CONFIRM);
        self.this.seconds = f64::MIN_POSITIVE;
        (None, None)
    }

    fn begin(&mut self, setup: &Setup, tolerance: f64) {
        (self.front, self.course) = (Front::new(setup, tolerance), Course::new(setup));
        self.this = Pass {
            tolerance,
            ..Pass::default()
        };
    }

    fn finish_pass(&mut self, shop: &Workshop, report: &mut Report) -> Option<End> {
        let changes = self.course.sums.changes(&shop.setup, &self.course.peaks);
        self.this.change = Some(changes.iter().copied().fold(0.0, f64::max).min(f64::MAX))
            .filter(|_| !self.passes.is_empty());
        self.is_rough |= self.course.is_rough;
        self.passes.push(self.this);
        if let [first, looser] = &mut self.passes[..]
            && first.tolerance < looser.tolerance
        {
            (*first, *looser) = (
                Pass {
                    change: None,
                    ..*looser
                },
                Pass {
                    change: looser.change,
                    ..*first
                },
            );
        }
        self.blocked_at = None;
        let error = self.error(&shop.setup);
        let share_of_change = self
            .this
            .change
            .map_or(1.0, |change| (error / change).min(MOST_STRETCH));
        let known = changes.iter().filter(|_| self.passes.len() > 1);
        report.errors = known
            .map(|it| (share_of_change * it).min(f64::MAX))
            .collect();
        (report.share_of_change, report.free) = (
            share_of_change,
            self.course.free.clone().unwrap_or_default(),
        );
        let tolerance = self.passes[self.passes.len() - 1].tolerance;
        self.begin(&shop.setup, tolerance);
        if error <= shop.tolerance {
            return Some(End::Converged);
        }
        (tolerance <= TIGHTEST * shop.noise || !report.free.is_empty()).then_some(End::Stalled)
    }

    /// The power of the tolerance that the error goes with, as the last passes show it.
    fn order(&self, setup: &Setup) -> f64 {
        match self.passes[..] {
            [
                ..,
                a,
                Pass {
                    tolerance,
                    change: Some(earlier),
                    ..
                },
                Pass {
                    change: Some(later),
                    ..
                },
            ] if earlier < SETTLED => ((earlier / later).ln() / (a.tolerance / tolerance).ln())
                .clamp(LEAST_ORDER, USUAL_ORDER),
            _ if setup.is_viscous => VISCOUS_ORDER,
            _ if self.is_rough => ROUGH_ORDER,
            _ => USUAL_ORDER,
        }
    }

    /// The error of the last pass, by Richardson's extrapolation. It is 1 where nothing is known.
    fn error(&self, setup: &Setup) -> f64 {
        match self.passes[..] {
            [
                ..,
                before,
                Pass {
                    tolerance,
                    change: Some(change),
                    ..
                },
            ] if change < SETTLED => {
                (change / ((before.tolerance / tolerance).powf(self.order(setup)) - 1.0)).min(1.0)
            }
            _ => 1.0,
        }
    }

    /// Chooses the next tolerance: as tight as is needed and as the time allows. Says whether any is worth a pass.
    fn plan_pass(&mut self, shop: &Workshop, report: &Report, limits: &Limits) -> bool {
        let (setup, last) = (&*shop.setup, self.passes[self.passes.len() - 1]);
        let usual = if setup.is_viscous {
            VISCOUS_COST_POWER
        } else {
            COST_POWER[setup.varying - 1]
        };
        let power = match self.passes[..] {
            [.., a, b] => ((b.seconds / a.seconds).ln() / (a.tolerance / b.tolerance).ln()).clamp(
                if setup.is_viscous { usual } else { usual / 2.0 },
                2.0 * usual,
            ),
            _ => usual,
        };
        let needed = (MARGIN * report.error().unwrap_or(1.0) / shop.tolerance)
            .powf(self.order(setup).recip());
        let most = if setup.is_viscous {
            MOST_VISCOUS_TIGHTENING
        } else {
            MOST_TIGHTENING[setup.varying - 1]
        };
        let mut factor = needed.max(LEAST_TIGHTENING).min(most);
        if let Some(left) = limits.seconds_left() {
            let affordable = (TIME_SHARE * left / last.seconds).powf(power.recip());
            // One pass that takes the time that is left does better than two that share it.
            factor = if affordable < factor * LEAST_TIGHTENING.powi(2) {
                affordable.min(needed.max(LEAST_TIGHTENING))
            } else {
                factor
            };
            if affordable < LEAST_TIGHTENING && self.passes.len() == 1 {
                factor = LOOSENING.recip();
            } else if affordable < LEAST_TIGHTENING {
                // A run that is resumed takes this one up.
                self.begin(setup, self.tightened(shop, LEAST_TIGHTENING.powi(2)));
                self.this.seconds = f64::MIN_POSITIVE;
                return false;
            }
        }
        self.begin(setup, self.tightened(shop, factor));
        true
    }

    fn tightened(&self, shop: &Workshop, factor: f64) -> f64 {
        (self.passes[self.passes.len() - 1].tolerance / factor).max(TIGHTEST * shop.noise)
    }
}
