//! Solves a problem on patches: an hp-adaptive least-squares spectral element method.
//!
//! [`Setup`] compiles the residuals and the conditions between patches. On each mesh, `space` lays
//! out the polynomials, `sites` the nodes, and `system` the rows. `newton` solves them, `estimate`
//! says where the error comes from, and `refine` what to do about it.

mod batch;

mod coarsen;
mod continuity;
mod estimate;
mod features;
mod fit;
mod kernel;
mod march;
mod mesh;
mod newton;
mod objective;
mod outset;
mod projection;
mod readings;
mod refine;
mod report;
mod setup;
mod sites;
mod slab;
mod slab_errors;
mod solution;
mod space;
mod steady;
mod sums;
mod system;
mod viscosity;
mod weighting;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::compile::Ansatz;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{Engine, Pointwise};
use crate::geometry::Points;
use crate::plan;

use crate::plan::tuning::patches::*;
use crate::problem::Problem;
use crate::settings::Precision;

pub use fit::Statistics;
use march::March;
pub use objective::PatchLoss;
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

pub struct Limits<'a> {
    pub interrupt: &'a AtomicBool,
    pub deadline: Option<Instant>,
    pub bytes: f64,
    /// The most operations for one factorisation, where there is no deadline.
    pub flops: f64,
}

impl<'a> Limits<'a> {
    pub fn new(interrupt: &'a AtomicBool, seconds: Option<f64>) -> Self {
        let supply = [plan::memory(), plan::address_space()]
            .into_iter()
            .flatten()
            .reduce(f64::min);
        let deadline = seconds.and_then(|left| {
            Instant::now().checked_add(Duration::try_from_secs_f64(left.max(0.0)).ok()?)
        });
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
}

pub struct Solver {
    shop: Workshop,
    method: Method,
    pub solution: Solution,
    pub report: Report,
    /// The solution before this one. A checkpoint does not hold it.
    pub earlier: Option<Solution>,
}

impl Solver {
    /// `weights` multiply the terms' automatic weights. Without a tolerance, the first mesh is kept.
    pub fn new(
        problem: &Problem,
        ansatz: &Ansatz,
        weights: &[f64],
        (engine, precision): (&Engine, Precision),
        tolerance: Option<f64>,
    ) -> Result<Self> {
        let (setup, passes) = Setup::new(problem, ansatz, weights, 0.0)?;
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
        let method = match tolerance.is_some() && problem.marches() {
            true => Method::March(March::new(&shop).into()),
            false => Method::Steady(Steady::new(&shop).into()),
        };
        let space = Space::new(&shop.setup, method.mesh(&shop.setup));
        let solution = Solution {
            weights: shop.start(&space, false),
            patches: space.patches,
        };
        let unknown = vec![1.0; problem.terms.len()];
        Ok(Self {
            shop,
            method,
            solution,
            report: Report {
                errors: vec![1.0; problem.fields.len()],
                losses: unknown.clone(),
                residuals: unknown,
                ..Report::default()
            },
            earlier: None,
        })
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
        serde_json::to_vec(&(&self.method, &self.report)).unwrap_or_default()
    }

    /// Goes on from what [`Solver::save`] gave, and its solution.
    pub fn load(&mut self, saved: Option<&[u8]>, solution: Option<Solution>) -> Result<()> {
        let setup = &self.shop.setup;
        let fits =
            |(method, report): &(Method, Report)| method.is_sound(setup) && report.is_sound(setup);
        let saved = saved
            .and_then(|bytes| serde_json::from_slice(bytes).ok())
            .filter(fits);
        let damaged = || {
            Diagnostic::error(
                "damaged-model",
                "the checkpoint is damaged: its mesh does not fit its spec",
            )
        };
        ((self.method, self.report), self.solution) = saved.zip(solution).ok_or_else(damaged)?;
        Ok(())
    }

    pub fn step(&mut self, limits: &Limits) -> Result<Option<End>> {
        let Self {
            shop,
            method,
            solution,
            report,
            earlier,
        } = self;
        let before = solution.patches.clone();
        let kept = (!matches!(method, Method::March(march) if !march.is_near_its_end(&shop.setup)))
            .then(|| solution.clone());
        shop.work += WORK_PER_STEP;
        let end = match method {
            Method::Steady(steady) => steady.round(shop, solution, report, limits),
            Method::March(march) => march.step(shop, solution, report, limits),
        };
        if !Arc::ptr_eq(&before, &solution.patches) {
            *earlier = kept;
        }
        end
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

    /// Has a nonlinear problem that is solved at once start from these fields and these weights of its unknowns.
    pub fn start_from(
        &mut self,
        values: &mut dyn FnMut(usize, &Points) -> Result<Vec<f64>>,
        unknowns: &[f64],
    ) -> Result<()> {
        let (setup, Method::Steady(steady)) = (&*self.shop.setup, &mut self.method) else {
            return Ok(());
        };
        let space = Space::new(setup, steady.mesh.clone());
        for (_, field, polynomial, volume) in space
            .polynomials(setup)
            .filter(|it| setup.problem.trial.forms[it.1].is_none())
        {
            let (own, values) = (
                setup.ansatz.scales[field],
                values(field, &Points::from_rows(&volume.points, setup.dimension))?,
            );
            let scaled =
                Vec::from_iter(values.iter().map(|value| (value - own.offset) / own.scale));
            volume
                .projector
                .fit(polynomial, &scaled, &mut self.solution.weights);
        }
        self.solution.weights[space.patches.size..].copy_from_slice(unknowns);
        steady.is_warm = !setup.is_linear();
        Ok(())
    }

    /// Brings the solution up to date with a march that has not yet reached the last time.
    pub fn settle(&mut self) {
        if let Method::March(march) = &self.method
            && let Some(so_far) = march.so_far(&self.shop.setup)
        {
            self.solution = so_far;
        }
    }

    /// The time past which no solution was found, if a march ended there.
    pub fn last_time(&self) -> Option<f64> {
        match &self.method {
            Method::March(march) => march.blocked_at,
            Method::Steady(_) => None,
        }
    }
}

impl Method {
    /// One over the whole extent.
    fn mesh(&self, setup: &Setup) -> mesh::Mesh {
        match self {
            Self::Steady(steady) => steady.mesh.clone(),
            Self::March(_) => setup.first_mesh(setup.extent, setup.first_degrees()),
        }
    }

    fn is_sound(&self, setup: &Setup) -> bool {
        match self {
            Self::Steady(steady) => steady.is_sound(setup),
            Self::March(march) => march.is_sound(setup),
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
            let (setup, passes) = Setup::new(
                &self.setup.problem,
                &self.setup.ansatz,
                &self.setup.weights,
                viscosity,
            )?;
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
