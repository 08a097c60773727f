//! The second step of planning: the optimizer, network, weights and points that the settings leave open.

use super::analyse::Facts;
use super::cost::{self, Processor, Size};
use super::tuning::*;
use super::{budget, design, points, precision, sizing};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{narrowed, window_end};
use crate::network::{Defaults, Design};
use crate::optim;
use crate::problem::{Problem, TermKind};
use crate::settings::{
    CausalSettings, NetworkKind, NetworkSettings, Optimizer, Precision, Sampler, Schedule,
    Settings, Stage, TermSettings,
};

pub struct Choices {
    /// The stated settings, with the stages, the network and the terms filled in.
    pub settings: Settings,
    pub design: Design,
    pub terms: Vec<TermChoice>,
}

#[derive(Clone, Copy)]
pub struct TermChoice {
    pub weight: f64,
    /// `None` where the points grow with the network.
    pub points: Option<usize>,
    pub batch: Option<usize>,
    pub sampler: Sampler,
}

pub fn choose(facts: &Facts, stated: &Settings, processor: Processor) -> Result<Choices> {
    let (problem, network) = (&facts.problem, &stated.network);
    let first = narrowed(problem, None, window_end(problem, 0, stated.windows()));
    let for_second_order = |grows| design::second_order(&first, network, &facts.scaling, grows);

    let mut settings = budget::filled_in(stated);
    let size = Size::of(&for_second_order(false), problem)?.weights as usize;
    let stages = settings.stages.iter();
    let stages: Vec<Stage> =
        (stages.map(|it| stage(it, facts, &settings, size > processor.most_weights))).collect();
    settings.stages = stages;
    let grows = settings.stages.iter().any(|stage| stage.grow == Some(true));
    if grows && !network.can_grow() {
        let message = "only an `mlp` with `init = xavier` can `grow`";
        return Err(Diagnostic::error("unused-option", message));
    }

    // A second-order stage sets the sizes, since the others can do with any.
    let second_order = (settings.stages.iter()).any(|stage| stage.optimizer.is_second_order());
    let sizing = sizing::choose(facts, &settings, processor, |rung| match second_order {
        true => for_second_order(grows),
        false => design::first_order(&first, &settings, &facts.scaling, rung),
    })?;
    settings.network = sizing.design.settings();
    for (stage, &steps) in settings.stages.iter_mut().zip(&sizing.steps) {
        let rate = || sizing::learning_rate(steps, problem.coordinates.len());
        stage.lr = stage.lr.or(stage.optimizer.takes("lr").then(rate));
    }

    let (mut terms, weights) = (Vec::new(), weights(facts));
    for (index, (term, stated)) in problem.terms.iter().zip(&facts.options).enumerate() {
        // A hard condition is only measured, unless later windows start from it.
        let points = if problem.trial.hard.contains(&index) && settings.windows() == 1 {
            Some(HARD_POINTS)
        } else if second_order {
            (!grows).then(|| {
                points::second_order(problem, term, sizing.size.weights as usize, processor)
            })
        } else {
            Some(sizing.points[index])
        };
        let adapts = second_order || (stated.points.is_none() && !has_many_coordinates(problem));
        // Drawn by their residual, observations would favour their outliers.
        let sampler = match adapts && term.listed().is_none() {
            true => Sampler::Adaptive,
            false => Sampler::Uniform,
        };
        let choice = TermChoice {
            weight: weights[index],
            points: stated.points.or(points),
            batch: stated.batch,
            sampler: stated.sampler.unwrap_or(sampler),
        };
        let resolved = TermSettings {
            weight: Some(choice.weight),
            points: choice.points,
            sampler: Some(choice.sampler),
            quadrature: stated.quadrature,
            batch: stated.batch,
        };
        settings.terms.insert(term.label.clone(), resolved);
        terms.push(choice);
    }
    Ok(Choices {
        settings,
        design: sizing.design,
        terms,
    })
}

/// Whether these choices leave a GPU nothing to gain over this CPU.
pub fn are_small(facts: &Facts, choices: &Choices, cpu: Processor) -> Result<bool> {
    let (problem, stages) = (&facts.problem, &choices.settings.stages);
    let size = Size::of(&choices.design, problem)?;
    let (mut rows, mut columns) = (0.0, 0.0);
    for ((term, choice), each) in problem
        .terms
        .iter()
        .zip(&choices.terms)
        .zip(cost::columns(problem, &facts.channels))
    {
        let points = choice
            .points
            .unwrap_or_else(|| points::second_order(problem, term, size.weights as usize, cpu))
            as f64;
        (rows, columns) = (
            rows + points * term.residuals.len() as f64,
            columns + points * each as f64,
        );
    }
    let grows_on = |stage: &Stage| {
        stage.grow == Some(true)
            && stage
                .time
                .or(choices.settings.time)
                .is_some_and(|it| it >= GROWS_FOR_A_GPU)
    };
    Ok(stages
        .iter()
        .all(|stage| !grows_on(stage) && cpu.outruns_a_gpu(size, rows, columns, stage)))
}

pub fn has_many_coordinates(problem: &Problem) -> bool {
    problem.coordinates.len() >= MANY_COORDINATES
}

/// What multiplies each term's automatic weight: its stated one, unless every term states one.
pub fn factors(options: &[TermSettings]) -> Vec<f64> {
    let all_stated = options.iter().all(|term| term.weight.is_some());
    let factor = |term: &TermSettings| {
        term.weight
            .filter(|&it| !all_stated || it == 0.0)
            .unwrap_or(1.0)
    };
    options.iter().map(factor).collect()
}

/// Each term's weight. If every term states one, those are the weights.
pub fn weights(facts: &Facts) -> Vec<f64> {
    let automatic = |(index, factor): (usize, f64)| match facts.problem.terms[index].kind {
        TermKind::Equation => factor * facts.scaling.terms[index].powi(-2),
        _ => factor * CONDITION_WEIGHT * facts.scaling.terms[index].powi(-2),
    };
    let stated: Option<Vec<f64>> = facts.options.iter().map(|term| term.weight).collect();
    stated.unwrap_or_else(|| {
        factors(&facts.options)
            .into_iter()
            .enumerate()
            .map(automatic)
            .collect()
    })
}

pub fn design_of_patches() -> Design {
    Design::new(
        &NetworkSettings::patches(),
        Defaults::of(NetworkKind::Patches, 0),
    )
}

/// The settings of a run on patches, whose nodes and weights follow the mesh.
pub fn for_patches(facts: &Facts, stated: &Settings) -> Choices {
    let mut settings = Settings {
        network: NetworkSettings::patches(),
        ..budget::filled_in(stated)
    };
    let evolves = facts.problem.marches() || facts.problem.mirrored().is_some();
    let tolerance = if evolves {
        march::TOLERANCE[facts
            .problem
            .coordinates
            .iter()
            .filter(|axis| !axis.is_listed())
            .count()
            - 1]
    } else {
        patches::TOLERANCE
    };
    let resolved = |stated: &Stage| {
        let own = stage(
            &Stage {
                precision: None,
                ..stated.clone()
            },
            facts,
            &settings,
            false,
        );
        let is_sparse = own.optimizer == Optimizer::Lm;
        Stage {
            precision: stated.precision.or(own.precision),
            lr: own.lr.or(own.optimizer.takes("lr").then_some(MOST_RATE)),
            tolerance: stated.tolerance.or(is_sparse.then_some(tolerance)),
            grow: stated.grow.or(is_sparse.then_some(true)),
            geodesic: None,
            causal: None,
            ..own
        }
    };
    settings.stages = settings.stages.iter().map(resolved).collect();
    let term = |weight| TermChoice {
        weight,
        batch: None,
        points: None,
        sampler: Sampler::Grid,
    };
    let design = design_of_patches();
    Choices {
        settings,
        design,
        terms: weights(facts).into_iter().map(term).collect(),
    }
}

/// A stage with a real optimizer and its defaults. `is_large` says that the network would be too large for `lm`.
fn stage(stated: &Stage, facts: &Facts, settings: &Settings, is_large: bool) -> Stage {
    let mut stage = stated.clone();
    if stated.optimizer == Optimizer::Auto {
        let first_order = stated.lr.is_some()
            || stated.schedule.is_some()
            || stated.precision == Some(Precision::F32);
        if first_order || is_large || has_many_coordinates(&facts.problem) {
            stage.optimizer = Optimizer::ScaledMuon;
        } else {
            let long = (stated.time.or(settings.time)).is_some_and(|it| it > DEFAULT_SECONDS);
            stage.optimizer = Optimizer::Lm;
            stage.tolerance = Some(if long { LONG_TOLERANCE } else { TOLERANCE });
        }
    }
    let takes = |option| stage.optimizer.takes(option);
    let growth = facts.scaling.growth / settings.windows() as f64;
    let is_published = stage.published == Some(true);
    let causal = (stage.causal).or(against_growth(growth).filter(|_| takes("lr") && !is_published));
    let (betas, frequency) = match stage.optimizer == Optimizer::Soap && !is_published {
        true => (SOAP_BETAS, SOAP_FREQUENCY),
        false => (optim::BETAS, optim::FREQUENCY),
    };
    let of_paper = |option| is_published && takes(option);
    let size_is_open =
        settings.network.width.is_none() && settings.network.can_grow() && !is_published;
    Stage {
        precision: Some(precision(&stage)),
        lr: stage.lr.or(of_paper("lr").then_some(LEAST_RATE)),
        newton_schulz: stage
            .newton_schulz
            .or(of_paper("newton_schulz").then_some(PUBLISHED_NEWTON_SCHULZ)),
        schedule: (stage.schedule).or(takes("schedule").then_some(Schedule::Piecewise)),
        momentum: (stage.momentum).or(takes("momentum").then_some(optim::MOMENTUM)),
        betas: stage.betas.or(takes("betas").then_some(betas)),
        frequency: (stage.frequency).or(takes("frequency").then_some(frequency)),
        geodesic: stage.geodesic.or(takes("geodesic").then_some(true)),
        grow: stage.grow.or(takes("grow").then_some(size_is_open)),
        causal: causal.map(|causal| CausalSettings {
            chunks: causal.chunks.or(Some(CAUSAL_CHUNKS)),
            tolerance: causal.tolerance.or(Some(CAUSAL_TOLERANCE)),
            ..causal
        }),
        ..stage
    }
}

/// Weights early times more where the equations amplify an early error by `exp(growth)`. First-order
/// steps are too noisy to make the residual small everywhere.
fn against_growth(growth: f64) -> Option<CausalSettings> {
    let decay = (2.0 * growth).min(MOST_DECAY).floor();
    (decay >= 1.0).then_some(CausalSettings {
        chunks: None,
        tolerance: Some(0.0),
        decay: Some(decay),
    })
}
