//! Settings with nothing left open, and the untrained model that they describe.

use candle_core::{Device, Tensor};

use super::budget::Position;
use super::cost::{Processor, Size};
use super::memory::Need;
use super::model::Window;
use super::{budget, causal, cost, guess, schedule, second_order, self_check, sizing, windows};
use crate::cluster;
use crate::compile::{Ansatz, Scaling};
use crate::device::{self, Chosen};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{Engine, fit_last_layers};
use crate::network::Design;
use crate::optim;
use crate::problem::{Problem, TermKind};
use crate::random::Random;
use crate::settings::{
    self, EngineKind, FourierSettings, NetworkKind, NetworkSettings, Optimizer, Precision, Sampler,
    Schedule, Settings, SineSettings, Solver, Stage, TermSettings,
};
use crate::symbolic::Expr;

const CHECKPOINT_SECONDS: f64 = 60.0;

/// The uses of random numbers. Each has its own stream, so that none shifts another's draws.
#[derive(Clone, Copy)]
pub enum Stream {
    Frequencies,
    Weights,
    Fit,
    /// The points of one group of terms at one step. No generator then has state to save.
    Points {
        step: usize,
        group: usize,
    },
    /// Which of a larger set of points the step takes.
    Choice {
        step: usize,
        group: usize,
    },
    /// A group's points for judging a stage, and for the run's summary.
    Judge(usize),
    Summary(usize),
    /// The new neurons of a network that grows at this step.
    Growth(usize),
}

impl Stream {
    pub fn open(self, seed: u64) -> Random {
        let (kind, group, step) = match self {
            Stream::Frequencies => (0, 0, 0),
            Stream::Weights => (0, 0, 1),
            Stream::Fit => (0, 0, 2),
            Stream::Points { step, group } => (0, group, 3 + step),
            Stream::Choice { step, group } => (1, group, step),
            Stream::Judge(group) => (2, group, 0),
            Stream::Summary(group) => (3, group, 0),
            Stream::Growth(step) => (4, 0, step),
        };
        Random::stream(
            seed ^ (group as u64).rotate_right(24),
            kind << 56 | step as u64,
        )
    }
}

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
    pub seed: u64,
    pub threads: usize,
    pub engine: Engine,
    /// The settings keep `auto`, since they may go to another machine.
    pub device: Chosen,
    /// Why the engine is not the one that the settings name.
    pub warning: Option<Diagnostic>,
    pub checkpoint_every: f64,
    /// The derivative channels of each term.
    channels: Vec<usize>,
}

impl Plan {
    pub fn new(problem: &Problem, settings: &Settings) -> Result<Self> {
        problem.check_trainable()?;
        let (mut problem, mut settings) = (problem.clone(), settings.clone());
        problem.settings.networks.clone_from(&settings.networks);
        let threads = settings.threads.unwrap_or_else(cluster::cores);
        // One rank's share of the cores says nothing of another's, or of a later launch.
        if cluster::ranks() == 1 {
            settings.threads = Some(threads);
        }
        let chosen = device::choose(*settings.device.get_or_insert(settings::Device::Auto))?;
        let processor = Processor::of(&chosen.device, threads * cluster::team());
        if settings.stages.is_empty() {
            settings.stages.push(Stage::default());
        }
        budget::fill_in(&mut settings);
        for term in &mut problem.terms {
            if let Some(nodes) = sizing::stated(term, &settings).quadrature {
                term.fix_quadrature(&mut problem.graph, Some(nodes))?;
            }
        }
        let unevened = problem
            .terms
            .iter()
            .map(|term| term.residuals.clone())
            .collect();
        crate::compile::even_out_poles(&mut problem)?;
        let (scaling, channels) = (Scaling::choose(&problem)?, cost::channels(&problem)?);
        problem.check_settings(&settings, None)?;
        let has_equation = (problem.terms.iter()).any(|term| term.kind == TermKind::Equation);
        if settings.points.is_some() && !has_equation {
            let note = "`points` has no effect: it counts for each `equation`, and there is none";
            problem.notes.push(note.to_owned());
        }
        let first = windows::narrowed(&problem, &[], windows::end(&problem, 0, settings.windows()));

        let pieces = settings.windows() as f64;
        let open = second_order::may_grow(&settings.network);
        let fixed = Size::of(
            &second_order::design(&first, &settings, &scaling, false),
            &problem,
        )?;
        for stage in &mut settings.stages {
            if stage.optimizer == Optimizer::Auto {
                second_order::resolve_auto(stage, &problem, fixed.weights as usize, settings.time);
            }
            if stage.optimizer.takes("lr") && stage.causal.is_none() {
                stage.causal = causal::against_growth(scaling.growth / pieces);
            }
            fill_in(stage, open);
        }
        let grows = settings.stages.iter().any(|stage| stage.grow == Some(true));
        // Such a stage sets the sizes, since the others can do with any.
        let second_order = settings
            .stages
            .iter()
            .any(|stage| stage.optimizer.is_second_order());
        let design = second_order.then(|| second_order::design(&first, &settings, &scaling, grows));
        if let Some(design) = &design {
            settings.network = network_settings(design);
        } else if second_order::leaves_form_open(&settings.network)
            && problem.coordinates.len() < sizing::MANY_COORDINATES
        {
            sizing::choose_form(&mut settings, &first, &scaling);
        }
        if grows
            && !second_order::may_grow(&NetworkSettings {
                width: None,
                ..settings.network.clone()
            })
        {
            return Err(Diagnostic::error(
                "unused-option",
                "only an `mlp` with `init = xavier` can `grow`",
            ));
        }
        let columns = cost::columns(&problem, &channels);
        let mut sizing = sizing::choose(&problem, &settings, &columns, processor)?;
        if let Some(sines) = &mut sizing.design.sines {
            sines.apexes.clone_from(&scaling.apexes);
        }
        settings.network = network_settings(&sizing.design);
        for (stage, &steps) in settings.stages.iter_mut().zip(&sizing.steps) {
            if stage.optimizer.takes("lr") {
                stage
                    .lr
                    .get_or_insert(sizing::learning_rate(steps, problem.coordinates.len()));
            }
        }

        let stated: Vec<TermSettings> = problem
            .terms
            .iter()
            .map(|term| sizing::stated(term, &settings))
            .collect();
        let weights = scaling.weights(
            &problem,
            &stated.iter().map(|term| term.weight).collect::<Vec<_>>(),
        );
        for (index, stated) in stated.into_iter().enumerate() {
            let points = match second_order {
                true => (!grows).then(|| {
                    second_order::points(
                        &problem,
                        &problem.terms[index],
                        sizing.size.weights as usize,
                    )
                }),
                false => Some(sizing.points[index]),
            };
            // Such a term is only measured, unless later windows start from it.
            let is_met = problem.trial.hard.contains(&index) && settings.windows() == 1;
            let points = if is_met { Some(8) } else { points };
            let term = &mut problem.terms[index];
            term.weight = Some(weights[index]);
            term.points = stated.points.or(points);
            let adapts = second_order
                || (stated.points.is_none()
                    && problem.coordinates.len() < sizing::MANY_COORDINATES);
            // Drawn by their residual, observations would favour their outliers.
            let adapts = adapts && term.listed().is_none();
            term.sampler = stated.sampler.or(Some(if adapts {
                Sampler::Adaptive
            } else {
                Sampler::Uniform
            }));
            let resolved = TermSettings {
                weight: term.weight,
                points: term.points,
                sampler: term.sampler,
                quadrature: stated.quadrature,
            };
            settings.terms.insert(term.label.clone(), resolved);
        }

        crate::compile::soften(&mut problem, &scaling.sharp);
        let mut plan = Self {
            problem,
            stated: unevened,
            design: sizing.design,
            scaling,
            seed: *settings.seed.get_or_insert(0),
            threads,
            engine: Engine {
                kind: *settings.engine.get_or_insert(EngineKind::Fused),
                device: chosen.device.clone(),
            },
            device: chosen,
            warning: None,
            checkpoint_every: *settings.checkpoint_every.get_or_insert(CHECKPOINT_SECONDS),
            settings,
            channels,
        };
        plan.fit_in_memory(sizing.size)?;
        plan.warning = self_check::check(&mut plan)?;
        Ok(plan)
    }

    /// An `lm` whose solver is left open gives up its matrices where they do not fit.
    fn fit_in_memory(&mut self, size: Size) -> Result<()> {
        for index in 0..self.settings.stages.len() {
            let Err(error) = self.check_memory(size, &self.settings.stages[index]) else {
                continue;
            };
            let stage = &mut self.settings.stages[index];
            if stage.optimizer != Optimizer::Lm || stage.solver.is_some() {
                return Err(error);
            }
            stage.solver = Some(Solver::Lsmr);
            self.check_memory(size, &self.settings.stages[index])?;
            let note = format!(
                "`lm` uses `solver = lsmr`: with its matrices, {}",
                error.message
            );
            self.problem.notes.push(note);
        }
        Ok(())
    }

    /// Fails if the stage has no memory for a network of this design.
    pub fn check_growth(&self, design: &Design, stage: &Stage) -> Result<()> {
        self.check_memory(Size::of(design, &self.problem)?, stage)
    }

    fn check_memory(&self, size: Size, stage: &Stage) -> Result<()> {
        let sized = self.sized_for(size.weights as usize);
        Need::estimate(&sized, &self.channels, size, stage, self.threads).check(&self.engine.device)
    }

    /// The problem with the points of every term, for a network of this many weights.
    pub fn sized_for(&self, weights: usize) -> Problem {
        let mut problem = self.problem.clone();
        for term in &mut problem.terms {
            term.points = term
                .points
                .or_else(|| Some(second_order::points(&self.problem, term, weights)));
        }
        problem
    }

    /// The first window.
    pub fn untrained(&self) -> Result<Window> {
        let until = windows::end(&self.problem, 0, self.settings.windows());
        let problem = &windows::narrowed(&self.problem, &[], until);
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
        Ok(Window {
            ansatz,
            weights: Tensor::new(weights, &Device::Cpu)?,
            until,
        })
    }
}

/// A stage's defaults. `open` says whether the network's size is ours to choose.
fn fill_in(stage: &mut Stage, open: bool) {
    let optimizer = stage.optimizer;
    let takes = |option| optimizer.takes(option);
    stage
        .precision
        .get_or_insert(if optimizer.is_second_order() {
            Precision::F64
        } else {
            Precision::F32
        });
    stage.schedule = stage
        .schedule
        .or(takes("schedule").then_some(Schedule::Piecewise));
    stage.momentum = stage
        .momentum
        .or(takes("momentum").then_some(optim::MOMENTUM));
    stage.betas = stage.betas.or(takes("betas").then_some(optim::BETAS));
    stage.frequency = stage
        .frequency
        .or(takes("frequency").then_some(optim::FREQUENCY));
    stage.geodesic = stage.geodesic.or(takes("geodesic").then_some(true));
    if let Some(stated) = &mut stage.causal {
        stated.chunks.get_or_insert(causal::CHUNKS);
        stated.tolerance.get_or_insert(causal::TOLERANCE);
    }
    stage.grow = stage.grow.or(takes("grow").then_some(open));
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

/// The precision of a planned stage.
pub fn precision(stage: &Stage) -> Precision {
    stage.precision.unwrap_or(Precision::F32)
}

/// The rate that planned settings give the step at `position`.
pub fn rate(settings: &Settings, position: Position) -> f64 {
    let stage = &settings.stages[position.stage];
    let spent = position.allowance(settings).fraction(position.in_stage());
    schedule::rate(
        stage.schedule.unwrap_or(Schedule::Piecewise),
        stage.lr.unwrap_or(0.0),
        spent,
    )
}

fn network_settings(design: &Design) -> NetworkSettings {
    NetworkSettings {
        kind: Some(design.kind),
        width: Some(design.width),
        depth: Some(design.depth),
        activation: Some(design.activation),
        fourier: design.fourier.map(|fourier| FourierSettings {
            features: (design.kind != NetworkKind::Pirate).then_some(fourier.features),
            scale: Some(fourier.scale),
        }),
        sines: design.sines.clone().map(|sines| SineSettings {
            width: Some(sines.width),
            scale: Some(sines.scale),
        }),
        init: Some(design.init),
        factorize: design.factorize.then_some(true),
    }
}
