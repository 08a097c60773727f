//! Solves a problem on patches: an hp-adaptive least-squares spectral element method.
//!
//! [`Setup`] compiles the residuals and the conditions between patches. On each mesh, `space` lays
//! out the polynomials, `sites` the nodes, and `system` the rows. `newton` solves them, `estimate`
//! says where the error comes from, and `refine` what to do about it.

mod batch;
mod coarsen;
mod continuity;
mod estimate;
mod family;
mod features;
mod fit;
mod kernel;
mod march;
mod mesh;
mod modes;
mod newton;
mod objective;
mod optimum;
mod outset;
mod posed;
mod projection;
mod refine;
mod report;
mod setup;
mod sites;
mod solution;
mod space;
mod steady;
mod system;
mod viscosity;
mod warm;
mod weighting;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{Engine, Pointwise};
use crate::geometry::Points;
use crate::geometry::implicit::Point;
use crate::network::patches::with_degree;
use crate::plan;

use crate::plan::tuning::fit::{PATIENCE, POOR, PROMISING};
use crate::plan::tuning::patches::*;

use crate::settings::Precision;

use family::Family;
use fit::Shooting;
pub use fit::Statistics;
use march::March;
use modes::Modes;
pub use objective::PatchLoss;
use optimum::Optimum;
pub use posed::Posed;
pub use report::Report;
use setup::Setup;
pub use solution::Solution;
use space::Space;
use steady::Steady;
use system::System;

/// Why the solver can do no more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Converged,
    /// Refinement no longer lowers the estimate.
    Stalled,
    /// The next mesh needs more time or memory than there is.
    Unaffordable,
    /// Newton's method finds no solution.
    Diverged,
    /// An interruption or the clock ended a step, which then changed nothing.
    Stopped,
}

/// Why a step is the last, if it is; and the solution that it has found, if any.
type Progress = (Option<End>, Option<Solution>);

pub struct Limits<'a> {
    pub interrupt: &'a AtomicBool,
    pub deadline: Option<Instant>,
    pub bytes: f64,
    /// The most operations for one factorisation, where there is no deadline.
    pub flops: f64,
}

fn deadline(seconds: f64) -> Option<Instant> {
    Instant::now().checked_add(Duration::try_from_secs_f64(seconds.max(0.0)).ok()?)
}

impl<'a> Limits<'a> {
    pub fn new(interrupt: &'a AtomicBool, seconds: Option<f64>) -> Self {
        let supply = [plan::memory(), plan::address_space()]
            .into_iter()
            .flatten()
            .reduce(f64::min);
        let deadline = seconds.and_then(deadline);
        Self {
            interrupt,
            deadline,
            bytes: MEMORY_SHARE * supply.unwrap_or(USUAL_MEMORY),
            flops: MOST_FLOPS_UNTIMED,
        }
    }

    fn seconds_left(&self) -> Option<f64> {
        self.deadline
            .map(|it| it.saturating_duration_since(Instant::now()).as_secs_f64())
    }

    /// Whether a march may factor a system.
    fn admit(&self, system: &System) -> bool {
        system.pattern.bytes <= self.bytes
            && (self.deadline.is_some() || system.pattern.flops <= self.flops)
    }

    pub fn says_stop(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
            || self.deadline.is_some_and(|it| Instant::now() > it)
    }
}

/// What every step works with.
pub struct Workshop {
    setup: Arc<Setup>,
    engine: Pointwise,
    /// Infinite where the mesh stays as it is.
    tolerance: f64,
    /// The relative size of rounding errors in a solution.
    noise: f64,
    /// What the last solve took for each operation of one factorisation.
    seconds_per_flop: f64,
    /// The factors of the last slab.
    kept: Option<newton::Linearised>,

    work: f64,
}

#[derive(Serialize, Deserialize)]
enum Method {
    Steady(Box<Steady>),
    March(Box<March>),
    Shooting(Shooting),
    Optimum(Box<Optimum>),
    Modes(Box<Modes>),
    Family(Family),
}

pub struct Solver {
    shop: Workshop,
    method: Method,
    pub solution: Solution,
    pub report: Report,
    /// The solution before this one. A checkpoint does not hold it.
    pub earlier: Option<Solution>,
    /// The solution in the mirrored time of a march that runs backwards.
    turned: Option<Solution>,
}

impl Solver {
    /// Without a tolerance, the first mesh is kept.
    pub fn new(
        posed: &Posed,
        (engine, precision): (&Engine, Precision),
        tolerance: Option<f64>,
    ) -> Result<Self> {
        let mirrored = tolerance
            .filter(|_| posed.fit.is_none())
            .and_then(|_| posed.problem.mirrored())
            .map(|problem| Posed {
                problem,
                ..posed.clone()
            });
        let (mut setup, mut passes) = Setup::new(mirrored.as_ref().unwrap_or(posed), 0.0)?;
        let swept = tolerance.and_then(|_| setup.sweepable());
        if let Some(axis) = swept {
            (setup, passes) = Setup::new(&posed.swept(axis), 0.0)?;
        }
        let noise = if precision == Precision::F32 {
            NOISE_IN_F32
        } else {
            NOISE
        };
        let engine = Pointwise::new(passes, engine, precision)?;
        let shop = Workshop {
            setup: setup.into(),
            engine,
            tolerance: tolerance.map_or(f64::INFINITY, |it| it.max(noise / 1e3)),
            noise,
            seconds_per_flop: 0.0,
            kept: None,

            work: 0.0,
        };
        let setup = &*shop.setup.clone();
        let method = match tolerance {
            Some(_) if swept.is_some() => Method::Family(Family::new(&shop)),
            Some(_) if setup.problem.goal.is_some() => Method::Optimum(Optimum::new().into()),
            Some(_) if setup.problem.spectrum.is_some() => Method::Modes(Modes::new(setup).into()),
            Some(_) if setup.problem.marches() => Method::March(March::new(&shop).into()),
            Some(_) if setup.must_shoot() => {
                Method::Shooting(Shooting::new(setup, vec![0.0; setup.ansatz.unknowns.len()]))
            }
            _ => Method::Steady(Steady::new(&shop).into()),
        };
        let space = Space::new(setup, method.mesh(setup));
        let solution = Solution {
            weights: shop.start(&space, false),
            patches: space.patches,
        };
        let unknown = vec![1.0; setup.problem.terms.len()];
        let report = Report {
            errors: vec![1.0; setup.fields()],
            losses: unknown.clone(),
            residuals: unknown,
            ..Report::default()
        };
        let mut solver = Self {
            shop,
            method,
            solution: solution.clone(),
            report,
            earlier: None,
            turned: None,
        };
        solver.take(solution);
        solver.earlier = None;
        Ok(solver)
    }

    /// Takes a solution in the setup's time.
    fn take(&mut self, own: Solution) {
        let next = own.turned(&self.shop.setup).unwrap_or(own);
        self.turned = next.turned(&self.shop.setup);
        self.earlier = Some(std::mem::replace(&mut self.solution, next));
    }

    /// A time of the setup as one of the problem.
    fn stated_time(&self, time: f64) -> f64 {
        let (setup, whole) = (&self.shop.setup, self.shop.setup.extent[0]);
        if setup.problem.is_mirrored {
            whole.lo + whole.hi - time
        } else {
            time
        }
    }

    /// The term and the place that cause most of the error.
    pub fn fault(&self) -> Option<(usize, Point)> {
        let mut fault = self.report.fault?;
        fault.place[0] = self.stated_time(fault.place[0]);
        Some((fault.term, fault.place))
    }

    /// A term that is not finite somewhere on the first mesh, with the fields at rest and at their typical values.
    pub fn undefined_term(&mut self) -> Result<Option<usize>> {
        let (shop, mut undefined) = (&mut self.shop, None);
        let space = Space::new(&shop.setup, self.method.mesh(&shop.setup));
        let system = System::new(&shop.setup, space, &[], &shop.engine)?;
        for raised in [false, true] {
            let state = system.evaluate(
                &shop.setup,
                &shop.start(&system.space, raised),
                &mut shop.engine,
            )?;
            let mut blocks = system
                .blocks
                .iter()
                .filter(|block| block.form < shop.setup.problem.terms.len());
            undefined = blocks
                .find(|block| {
                    !system
                        .at_nodes(block, &state, None)
                        .concat()
                        .iter()
                        .all(|it| it.is_finite())
                })
                .map(|block| block.form);
            if undefined.is_none() {
                break;
            }
        }
        Ok(undefined)
    }

    /// All that the next step depends on, beside the solution.
    pub fn save(&self) -> Vec<u8> {
        postcard::to_stdvec(&(
            &self.method,
            &self.report,
            &self.solution.weights[self.solution.patches.size..],
        ))
        .unwrap_or_default()
    }

    /// Goes on from what [`Solver::save`] gave, and its solution.
    pub fn load(&mut self, saved: Option<&[u8]>, solution: Option<Solution>) -> Result<()> {
        let setup = &self.shop.setup;
        let saved =
            saved.and_then(|bytes| postcard::from_bytes::<(Method, Report, Vec<f64>)>(bytes).ok());
        let saved = saved.filter(|(method, report, unknowns)| {
            method.is_sound(setup)
                && report.is_sound(setup)
                && unknowns.len() == setup.ansatz.unknowns.len()
        });
        let Some(((method, report, unknowns), mut solution)) = saved.zip(solution) else {
            return Err(Diagnostic::error(
                "damaged-model",
                "the checkpoint is damaged: its mesh does not fit its spec",
            ));
        };
        solution.weights.splice(solution.patches.size.., unknowns);
        (self.method, self.report, self.turned, self.solution) =
            (method, report, solution.turned(setup), solution);
        Ok(())
    }

    /// Goes on from where another solver of the same problem stands.
    pub fn succeed(&mut self, other: Self) {
        self.turned = other.solution.turned(&self.shop.setup);
        (self.method, self.report, self.solution, self.earlier) =
            (other.method, other.report, other.solution, other.earlier);
    }

    pub fn step(&mut self, limits: &Limits) -> Result<Option<End>> {
        let (shop, report, solution) = (
            &mut self.shop,
            &mut self.report,
            self.turned.as_ref().unwrap_or(&self.solution),
        );
        shop.work += WORK_PER_STEP;
        let (end, next) = match &mut self.method {
            Method::Steady(_)
                if shop.setup.is_fit() && shop.tolerance.is_finite() && shop.setup.may_shoot() =>
            {
                return self.fit_or_shoot(limits);
            }
            Method::Steady(steady) => steady.round(shop, solution, report, limits)?,
            Method::March(march) => march.step(shop, solution, report, limits)?,
            Method::Shooting(shooting) => shooting.round(shop, report, limits)?,
            Method::Optimum(optimum) => optimum.round(shop, solution, report, limits)?,
            Method::Modes(modes) => modes.round(shop, report, limits)?,
            Method::Family(family) => family.round(shop, report, limits)?,
        };
        next.into_iter().for_each(|it| self.take(it));
        Ok(end)
    }

    /// A round of a fit over all times at once. If that gets nowhere, marches take over.
    fn fit_or_shoot(&mut self, limits: &Limits) -> Result<Option<End>> {
        let Method::Steady(steady) = &mut self.method else {
            return Ok(None);
        };
        let is_promising = |report: &Report| report.error().is_some_and(|it| it < PROMISING);
        let patience = limits
            .seconds_left()
            .filter(|_| !is_promising(&self.report))
            .map(|left| PATIENCE * (left + steady.seconds) - steady.seconds);
        let (own, clock) = (
            Limits {
                deadline: patience.map_or(limits.deadline, deadline),
                ..*limits
            },
            Instant::now(),
        );
        let (end, next) = steady.round(&mut self.shop, &self.solution, &mut self.report, &own)?;
        steady.seconds += clock.elapsed().as_secs_f64();
        next.into_iter().for_each(|it| self.take(it));
        let has_ended = end.is_some_and(|it| it != End::Converged) || own.says_stop();
        let is_accurate = self
            .report
            .error()
            .is_some_and(|it| it < PROMISING * PROMISING)
            || !self.report.free.is_empty();
        if !has_ended || is_accurate || limits.says_stop() {
            return Ok(end);
        }
        let is_near = self
            .report
            .statistics
            .as_ref()
            .is_some_and(|it| it.share < POOR);
        let unknowns = self.solution.weights[self.solution.patches.size..]
            .iter()
            .map(|&it| if is_near { it } else { 0.0 });
        self.method = Method::Shooting(Shooting::new(&self.shop.setup, unknowns.collect()));
        Ok(None)
    }

    /// The operations so far, about.
    pub fn work(&self) -> f64 {
        self.shop.work
    }

    pub fn is_linear(&self) -> bool {
        self.shop.setup.is_linear()
    }

    pub fn floats(&self) -> &[bool] {
        &self.shop.setup.floats
    }

    /// Those of an eigenvalue problem, of which the first is the solution.
    pub fn modes(&self) -> Vec<Solution> {
        match &self.method {
            Method::Modes(modes) => modes.wanted(&self.shop.setup),
            _ => Vec::new(),
        }
    }

    /// Brings the solution up to date with a march that has not yet reached the last time.
    pub fn settle(&mut self) {
        if let Method::March(march) = &self.method
            && let Some(so_far) = march.so_far(&self.shop.setup)
        {
            self.take(so_far);
        }
    }

    /// The time past which no solution was found, if a march has come to one after its start.
    pub fn last_time(&self) -> Option<f64> {
        let Method::March(march) = &self.method else {
            return None;
        };
        march
            .blocked_at
            .filter(|&it| it > self.shop.setup.extent[0].lo)
            .map(|it| self.stated_time(it))
    }
}

impl Method {
    /// One over the whole extent.
    fn mesh(&self, setup: &Setup) -> mesh::Mesh {
        match self {
            Self::Steady(steady) => steady.mesh.clone(),
            Self::Modes(modes) => modes.mesh.clone(),
            Self::Family(family) => family.mesh.clone(),
            Self::March(_) | Self::Shooting(_) | Self::Optimum(_) => {
                let degrees = with_degree(
                    setup.first_degrees(),
                    0,
                    setup.orders[0] + DEGREE_OVER_ORDER,
                );
                setup.first_mesh(setup.extent, degrees)
            }
        }
    }

    fn is_sound(&self, setup: &Setup) -> bool {
        match self {
            Self::Steady(steady) => steady.is_sound(setup),
            Self::March(march) => march.is_sound(setup),
            Self::Shooting(shooting) => shooting.is_sound(setup),
            Self::Optimum(optimum) => optimum.is_sound(setup),
            Self::Modes(modes) => modes.is_sound(setup),
            Self::Family(family) => family.is_sound(setup),
        }
    }
}

impl Workshop {
    /// The weights of the guesses and the initial data. Other fields are at rest or, if `raised`, at their typical values.
    fn start(&self, space: &Space, raised: bool) -> Vec<f64> {
        let Setup {
            ansatz,
            dimension,
            starts,
            ..
        } = &*self.setup;
        let mut weights = space.fit(&self.setup, |field, points| {
            let Some(start) = &starts[field] else {
                return vec![f64::from(raised); points.len()];
            };
            let values = Points::from_rows(points, *dimension).evaluate(start);
            values[0]
                .iter()
                .map(|value| (value - ansatz.scales[field].offset) / ansatz.scales[field].scale)
                .collect()
        });
        weights.resize(weights.len() + ansatz.unknowns.len(), 0.0);
        weights
    }

    /// Compiles the problem again, if it is one that takes a viscosity and has another.
    fn set_viscosity(&mut self, viscosity: f64) -> Result<()> {
        if self.setup.is_viscous && self.setup.viscosity != viscosity {
            let (setup, passes) = Setup::new(&self.setup.posed(), viscosity)?;
            (self.setup, self.engine) = (setup.into(), self.engine.with(passes)?);
        }
        Ok(())
    }

    fn note_speed(&mut self, system: &System, factorisations: usize, seconds: f64) {
        self.work += factorisations as f64 * system.pattern.flops;
        self.seconds_per_flop = seconds / factorisations as f64 / system.pattern.flops;
    }

    fn affords(&self, system: &System, limits: &Limits) -> bool {
        let (flops, solves) = (
            system.pattern.flops,
            if self.setup.is_linear() {
                1.0
            } else {
                EXPECTED_FACTORISATIONS
            },
        );
        let in_time =
            |left: f64| solves * flops * self.seconds_per_flop.min(SLOWEST_SECONDS_PER_FLOP) < left;
        system.pattern.bytes <= limits.bytes
            && limits.seconds_left().map_or(flops <= limits.flops, in_time)
    }
}
