//! Settings with nothing left open, and the untrained model that they describe.

use candle_core::{Device, Tensor};

use super::budget::{Allowance, Position};
use super::memory::Need;
use super::model::Window;
use super::{budget, cost, schedule, sizing};
use crate::compile::Ansatz;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::fit_last_layer;
use crate::network::{Design, Network};
use crate::optim;
use crate::problem::Problem;
use crate::random::Random;
use crate::settings::{
    self, EngineKind, FourierSettings, NetworkKind, NetworkSettings, Optimizer, Precision, Sampler,
    Schedule, Settings, Stage, TermSettings,
};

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
}

impl Stream {
    pub fn open(self, seed: u64) -> Random {
        match self {
            Stream::Frequencies => Random::stream(seed, 0),
            Stream::Weights => Random::stream(seed, 1),
            Stream::Fit => Random::stream(seed, 2),
            Stream::Points { step, group } => {
                Random::stream(seed ^ (group as u64).rotate_right(24), 3 + step as u64)
            }
        }
    }
}

pub struct Plan {
    /// Every term has its weight, points and sampler.
    pub problem: Problem,
    /// What `config.yaml` holds. Planning these again changes nothing.
    pub settings: Settings,
    pub design: Design,
    pub seed: u64,
    pub threads: usize,
    pub engine: EngineKind,
    pub checkpoint_every: f64,
}

impl Plan {
    pub fn new(problem: &Problem, settings: &Settings) -> Result<Self> {
        let (mut problem, mut settings) = (problem.clone(), settings.clone());
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = *settings.threads.get_or_insert_with(cores);
        settings.device = Some(settings::Device::Cpu);
        if settings.stages.is_empty() {
            settings.stages.push(Stage::default());
        }
        for stage in &mut settings.stages {
            if stage.optimizer == Optimizer::Auto {
                stage.optimizer = Optimizer::ScaledMuon;
            }
            stage.precision.get_or_insert(Precision::F32);
            stage.schedule.get_or_insert(Schedule::Piecewise);
            let takes = |option| stage.optimizer.takes(option);
            stage.momentum = stage
                .momentum
                .or(takes("momentum").then_some(optim::MOMENTUM));
            stage.betas = stage.betas.or(takes("betas").then_some(optim::BETAS));
        }
        budget::fill_in(&mut settings);

        let channels = cost::channels(&problem)?;
        let sizing = sizing::choose(&problem, &settings, &channels, threads)?;
        settings.network = network_settings(&sizing.design);
        for (stage, &steps) in settings.stages.iter_mut().zip(&sizing.steps) {
            stage.lr.get_or_insert(sizing::learning_rate(steps));
        }
        for (term, &points) in problem.terms.iter_mut().zip(&sizing.points) {
            let stated = sizing::stated(term, &settings);
            term.weight = stated.weight.or(Some(1.0));
            term.points = Some(points);
            term.sampler = stated.sampler.or(Some(Sampler::Uniform));
            let resolved = TermSettings {
                weight: term.weight,
                points: term.points,
                sampler: term.sampler,
            };
            settings.terms.insert(term.label.clone(), resolved);
        }

        for stage in &settings.stages {
            Need::estimate(&problem, &channels, sizing.size, precision(stage), threads).check()?;
        }
        Ok(Self {
            problem,
            design: sizing.design,
            seed: *settings.seed.get_or_insert(0),
            threads,
            engine: *settings.engine.get_or_insert(EngineKind::Fused),
            checkpoint_every: *settings.checkpoint_every.get_or_insert(CHECKPOINT_SECONDS),
            settings,
        })
    }

    pub fn untrained(&self) -> Result<Window> {
        let problem = &self.problem;
        let mut frequencies = Stream::Frequencies.open(self.seed);
        let network = Network::new(
            &self.design,
            &problem.coordinates,
            problem.fields.len(),
            &mut frequencies,
        );
        let mut weights = network.initial_weights(&mut Stream::Weights.open(self.seed));
        let ansatz = Ansatz::new(problem, network);
        if self.design.kind == NetworkKind::Pirate {
            let mut fitted = weights.clone();
            fit_last_layer(
                problem,
                &ansatz,
                &mut fitted,
                &mut Stream::Fit.open(self.seed),
            )?;
            // Initial data that are not finite must be blamed on their own term, not on every one.
            if fitted.iter().all(|weight| weight.is_finite()) {
                weights = fitted;
            }
        }
        Ok(Window {
            ansatz,
            weights: Tensor::new(weights, &Device::Cpu)?,
            until: None,
        })
    }

    /// One line for the user.
    pub fn describe(&self, parameters: usize) -> String {
        let Design {
            kind, width, depth, ..
        } = self.design;
        let unit = if kind == NetworkKind::Pirate {
            "blocks"
        } else {
            "depth"
        };
        let points: usize = self
            .problem
            .terms
            .iter()
            .filter_map(|term| term.points)
            .sum();
        format!(
            "network {kind} {{ width = {width}, {unit} = {depth} }}: {parameters} weights, {points} points a step"
        )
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

/// One line for the user.
pub fn describe_stage(stage: &Stage, allowance: Allowance) -> String {
    let steps = allowance.steps.map(|steps| format!("{steps} steps"));
    let seconds = allowance
        .seconds
        .map(|seconds| format!("{} s", (seconds * 100.0).round() / 100.0));
    let budget = steps
        .into_iter()
        .chain(seconds)
        .collect::<Vec<_>>()
        .join(" or ");
    let lr = stage.lr.unwrap_or(0.0);
    format!(
        "train {} {{ lr = {lr:.1e}, precision = {} }}: {budget}",
        stage.optimizer,
        precision(stage)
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
        init: Some(design.init),
    }
}
