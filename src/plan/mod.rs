//! Decides what to compile and how to train it, in three steps that change none of their inputs:
//! [`analyse`] finds the facts, [`choose`] settles every open setting, and [`rewrite`] gives the
//! problem that is trained. [`tuning`] holds the constants.

mod analyse;
mod budget;
mod choose;
mod cost;
mod design;
mod guess;
mod host_memory;
mod memory;
mod points;
mod rewrite;
mod schedule;
mod self_check;
mod sizing;
mod start;
mod streams;
pub mod tuning;

use candle_core::{Device, Tensor};

use crate::analysis::Scaling;
use crate::cluster;
use crate::compile::Ansatz;
use crate::device::{self, Chosen};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{Engine, fit_last_layers};
use crate::model::{Window, narrowed, window_end};
use crate::network::Design;
use crate::problem::Problem;
use crate::settings::{
    self, EngineKind, NetworkKind, Precision, Schedule, Settings, Solver, Stage,
};
use crate::symbolic::Expr;
use cost::Processor;
use tuning::audit;

pub use analyse::analyse;
pub use budget::{Allowance, Position, Spent, Stop};
pub use choose::weights;
pub use cost::{Size, channels};
pub use host_memory::{address_space, memory};
pub use memory::Need;
pub use start::Start;
pub use streams::Stream;

pub struct Plan {
    /// Every term has its weight and sampler, and its points unless they grow with the network.
    pub problem: Problem,
    /// Each term's residuals before they were damped near poles and singular points.
    pub stated: Vec<Vec<Expr>>,
    /// What `config.yaml` holds. Planning these again changes nothing.
    pub settings: Settings,
    /// The network at the start.
    pub design: Design,
    pub scaling: Scaling,
    pub term_weights: Vec<f64>,
    /// What the stated weights multiply the automatic ones by.
    pub factors: Vec<f64>,
    /// The settings of the network that takes over if the patches that `auto` chose give up.
    pub fallback: Option<Settings>,
    /// Whether the user left the optimizer to `auto`.
    pub is_auto: bool,
    pub seed: u64,
    pub threads: usize,
    pub engine: Engine,
    /// The settings keep `auto`, since they may go to another machine.
    pub device: Chosen,
    /// Why the engine is not the one that the settings name.
    pub warning: Option<Diagnostic>,
    pub checkpoint_every: f64,
    /// What `--from` names.
    pub start: Option<Start>,
    pub processor: Processor,
    /// The derivative channels of each term.
    channels: Vec<usize>,
}

impl Plan {
    pub fn new(problem: &Problem, stated: &Settings) -> Result<Self> {
        problem.check_trainable()?;
        let threads = stated.threads.unwrap_or_else(cluster::cores);
        let wanted_device = stated.device.unwrap_or(settings::Device::Auto);
        let mut device = device::choose(wanted_device)?;
        let cpu = Processor::cpu(threads * cluster::team());

        let is_auto = stated
            .stages
            .iter()
            .all(|stage| stage.optimizer == settings::Optimizer::Auto);
        let stated = &stated.with_tolerance_of_auto();
        let facts = analyse(problem, stated)?;
        let is_stated =
            stated.network.kind == Some(NetworkKind::Patches) || problem.needs_patches().is_some();

        let choose = |processor| choose::choose(&facts, stated, processor);
        let (network, mut processor) = ((!is_stated).then(|| choose(cpu)).transpose()?, cpu);
        let may_leave_gpu = wanted_device == settings::Device::Auto && !device.device.is_cpu();
        let (choices, problem, fallback) = match network {
            Some(mut network) if !facts.problem.suits_patches(stated) => {
                if let Some(gpu) = Processor::of(&device.device)? {
                    let larger = choose(gpu)?;
                    if may_leave_gpu && choose::are_small(&facts, &larger, cpu)? {
                        device = Chosen::cpu("the network is too small to gain from a GPU");
                    } else {
                        (network, processor) = (larger, gpu);
                    }
                }
                let problem = rewrite::rewrite(&facts, &network);
                (network, problem, None)
            }
            network => {
                // Patches leave a GPU too little to do.
                if wanted_device == settings::Device::Auto {
                    device = device::choose(settings::Device::Cpu)?;
                }
                let fallback = network.map(|choices| choices.settings);
                (
                    choose::for_patches(&facts, stated),
                    rewrite::as_stated(&facts.problem, &facts.stated),
                    fallback,
                )
            }
        };

        let prior = problem.trial.unknowns.iter().find(|it| it.prior.is_some());
        if let Some(unknown) = prior.filter(|_| {
            !(choices.design.kind == NetworkKind::Patches && is_auto && problem.is_fit())
        }) {
            let message = format!(
                "the `prior` of `{}` counts only in a fit that is left to `auto`",
                unknown.name
            );
            let help = "state the initial and boundary conditions and no network or optimizer, or remove the `prior`";
            return Err(Diagnostic::error("unused-option", message).help(help));
        }
        let fallback = fallback.filter(|_| prior.is_none());

        let seed = stated.seed.unwrap_or(0);
        let kind = stated.engine.unwrap_or(EngineKind::Fused);
        let checkpoint_every = (stated.checkpoint_every).unwrap_or(tuning::CHECKPOINT_SECONDS);
        let mut plan = Self {
            problem,
            fallback,
            is_auto,
            factors: choose::factors(&facts.options),
            stated: facts.stated,
            settings: Settings {
                seed: Some(seed),
                device: Some(wanted_device),
                // One rank's share of the cores says nothing of another's, or of a later launch.
                threads: (cluster::ranks() == 1)
                    .then_some(threads)
                    .or(stated.threads),
                engine: Some(kind),
                checkpoint_every: Some(checkpoint_every),
                ..choices.settings
            },
            design: choices.design,
            scaling: facts.scaling,
            term_weights: choices.terms.iter().map(|term| term.weight).collect(),
            seed,
            threads,
            engine: Engine {
                kind,
                device: device.device.clone(),
            },
            device,
            warning: None,
            checkpoint_every,
            processor,
            start: None,
            channels: facts.channels,
        };
        if !plan.has_patches() {
            plan.fit_in_memory()?;
            plan.warning = self_check::check(&mut plan)?;
        }
        Ok(plan)
    }

    /// The plan of the network that takes over from patches.
    pub fn taken_over(&self, settings: &Settings) -> Result<Self> {
        Ok(Self {
            is_auto: true,
            start: self.start.clone(),
            ..Self::new(&self.problem, settings)?
        })
    }

    /// The problem before its residuals were damped for a network.
    pub fn as_stated(&self) -> Problem {
        rewrite::as_stated(&self.problem, &self.stated)
    }

    /// Draws the shapes and places anew for these values of the unknowns.
    pub fn place_at(&mut self, values: &[f64]) -> Result<()> {
        self.problem = self.problem.placed_at(values)?;
        self.stated = self
            .problem
            .terms
            .iter()
            .map(|term| term.residuals.clone())
            .collect();
        Ok(())
    }

    /// The whole time budget, if there is one.
    pub fn seconds(&self) -> Option<f64> {
        self.settings.time.or(self
            .settings
            .stages
            .iter()
            .filter_map(|it| it.time)
            .reduce(|a, b| a + b))
    }

    /// What a network leaves of that for the estimate of its error.
    pub fn audit_seconds(&self) -> f64 {
        self.seconds()
            .filter(|_| self.problem.fits_patches())
            .map_or(0.0, |it| {
                (audit::TIME_SHARE * it).min(audit::FIRST_SECONDS + audit::LATER_SHARE * it)
            })
    }

    pub fn has_patches(&self) -> bool {
        self.design.kind == NetworkKind::Patches
    }

    /// The scales of a model on patches. A field whose data reach 0 is at rest there. One that
    /// evolves on a line may fade far below any offset.
    pub fn bare_patches(&self) -> Ansatz {
        let mut ansatz = Ansatz::bare(&choose::design_of_patches(), &self.scaling);
        let may_fade = self.problem.coordinates[1..]
            .iter()
            .all(|axis| axis.is_listed())
            && self.problem.marches_once_known();
        for (own, form) in ansatz.scales.iter_mut().zip(&self.problem.trial.forms) {
            if form.is_none()
                && (may_fade
                    || self.problem.spectrum.is_some()
                    || own.offset.abs() <= tuning::patches::REACHES_ZERO * own.scale)
            {
                own.offset = 0.0;
            }
        }
        // A mode has no size of its own.
        ansatz
            .scales
            .iter_mut()
            .filter(|_| self.problem.spectrum.is_some())
            .for_each(|own| own.scale = 1.0);
        ansatz
    }

    /// A stage whose linear solver is left open gives up its matrices where they do not fit.
    fn fit_in_memory(&mut self) -> Result<()> {
        for index in 0..self.settings.stages.len() {
            let Err(error) = self.check_memory(&self.design, &self.settings.stages[index]) else {
                continue;
            };
            let stage = &mut self.settings.stages[index];
            if !stage.optimizer.takes("solver") || stage.solver.is_some() {
                return Err(error);
            }
            stage.solver = Some(Solver::Lsmr);
            self.check_memory(&self.design, &self.settings.stages[index])?;
            let note = format!(
                "`lm` uses `solver = lsmr`: with its matrices, {}",
                error.message
            );
            self.problem.notes.push(note);
        }
        Ok(())
    }

    /// Fails if the stage has no memory for a network of this design.
    pub fn check_memory(&self, design: &Design, stage: &Stage) -> Result<()> {
        let size = Size::of(design, &self.problem)?;
        let sized = self.sized_for(size.weights as usize);
        Need::estimate(
            &sized,
            &self.channels,
            size,
            stage,
            self.threads,
            &self.engine.device,
        )
        .check(&self.engine.device)
    }

    /// The problem with the points of every term, for a network of this many weights.
    pub fn sized_for(&self, weights: usize) -> Problem {
        let mut problem = self.problem.clone();
        for term in &mut problem.terms {
            let sized = || {
                Some(points::second_order(
                    &self.problem,
                    term,
                    weights,
                    self.processor,
                ))
            };
            term.points = term.points.or_else(sized);
        }
        problem
    }

    /// The first window.
    pub fn untrained(&self) -> Result<Window> {
        let until = window_end(&self.problem, 0, self.settings.windows());
        let problem = &narrowed(&self.problem, None, until);
        let mut frequencies = Stream::Frequencies.open(self.seed);
        let ansatz = Ansatz::new(problem, &self.design, &self.scaling, &mut frequencies);
        let mut weights = ansatz.initial_weights(&mut Stream::Weights.open(self.seed));
        let mut fitted = weights.clone();
        fit_last_layers(
            problem,
            &ansatz,
            &mut fitted,
            &mut Stream::Fit.open(self.seed),
        )?;
        // Initial data that are not finite must be blamed on their own term, not on every one.
        if fitted.iter().all(|weight| weight.is_finite()) {
            weights = fitted;
        }
        guess::fit(self, problem, &ansatz, &mut weights)?;
        guess::follow(self, problem, &ansatz, &mut weights)?;
        Ok(Window {
            ansatz,
            weights: Tensor::new(weights, &Device::Cpu)?,
            until,
        })
    }
}

/// Runs `work` with a pool of its own as the current one.
pub fn in_pool<T: Send>(threads: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .map_err(|error| {
            Diagnostic::error(
                "threads",
                format!("cannot start {threads} threads: {error}"),
            )
            .help("lower `--threads`")
        })?;
    pool.install(work)
}

/// The precision that a stage states, or that suits its optimizer.
pub fn precision(stage: &Stage) -> Precision {
    stage
        .precision
        .unwrap_or(match stage.optimizer.is_second_order() {
            true => Precision::F64,
            false => Precision::F32,
        })
}

/// The rate that planned settings give the step at `position`; 0 for an optimizer that has none.
pub fn rate(settings: &Settings, position: Position) -> f64 {
    let stage = &settings.stages[position.stage];
    let spent = position.allowance(settings).fraction(position.in_stage());
    let schedule = stage.schedule.unwrap_or(Schedule::Piecewise);
    stage
        .lr
        .map_or(0.0, |peak| schedule::rate(schedule, peak, spent))
}
