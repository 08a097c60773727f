//! The network and points that suit `lm`, `ssbroyden`, `lbfgs` and `kfac`, and what `auto` means.

use std::f64::consts::PI;

use super::sizing::MANY_COORDINATES;
use crate::compile::Scaling;
use crate::geometry::Kind;
use crate::network::{Design, FAST, Fourier, Sines};
use crate::problem::{Problem, Term, TermKind};
use crate::settings::{
    Activation, Init, NetworkKind, NetworkSettings, Optimizer, Precision, Settings, Stage,
};

/// The relative residual at which `auto` is content, within a minute and with more time.
const TOLERANCES: [f64; 2] = [1e-8, 1e-10];
/// The least spread of the sines' frequencies in time or a parameter, and in space.
const LEAST_TIME_FREQUENCY: f64 = 1.0;
pub const LEAST_FREQUENCY: f64 = 1.5;
/// With fewer residuals than this for each weight, the network fits its points and not the equation.
const ROWS_PER_WEIGHT: f64 = 3.5;
/// Past this many weights a step of `lm` takes too long for it to be the default, and it works on
/// fewer residuals than weights.
pub const MANY_WEIGHTS: usize = 8000;
/// A step takes all observations up to this number, and past it a fresh share of them.
const MOST_OBSERVATIONS: usize = 4096;

/// Replaces `auto` by a real optimizer. `weights` is the size of the network that `lm` would get.
pub fn resolve_auto(stage: &mut Stage, problem: &Problem, weights: usize, seconds: Option<f64>) {
    let first_order =
        stage.lr.is_some() || stage.schedule.is_some() || stage.precision == Some(Precision::F32);
    if first_order || weights > MANY_WEIGHTS || problem.coordinates.len() >= MANY_COORDINATES {
        stage.optimizer = Optimizer::ScaledMuon;
    } else {
        stage.optimizer = Optimizer::Lm;
        let long = stage.time.or(seconds).is_some_and(|seconds| seconds > 60.0);
        stage.tolerance.get_or_insert(TOLERANCES[usize::from(long)]);
    }
}

/// Whether the settings leave the network's size open, and its form is one that can grow.
pub fn may_grow(stated: &NetworkSettings) -> bool {
    stated.width.is_none()
        && stated.kind.is_none_or(|kind| kind == NetworkKind::Mlp)
        && stated.init != Some(Init::Ntk)
}

pub fn leaves_form_open(stated: &NetworkSettings) -> bool {
    stated.kind.is_none() && stated.fourier.is_none() && stated.activation.is_none()
}

/// The spread of the sines' first frequencies along each coordinate: at least `least` in space.
pub fn frequencies(problem: &Problem, scaling: &Scaling, least: f64) -> Vec<f64> {
    (problem.coordinates.iter().zip(&scaling.wavenumbers))
        .map(|(axis, wavenumber)| {
            let frequency =
                wavenumber * (axis.hi - axis.lo) / if axis.periodic { 2.0 * PI } else { 2.0 };
            let least = if axis.kind == Kind::Space {
                least
            } else {
                LEAST_TIME_FREQUENCY
            };
            (0.8 * frequency).max(least)
        })
        .map(|frequency| (frequency * 100.0).round() / 100.0)
        .collect()
}

/// A deep and narrow network. Where nothing says otherwise, its first layer is made of sines at the
/// problem's own frequencies, which tanh layers would take long to learn.
pub fn design(problem: &Problem, settings: &Settings, scaling: &Scaling, grows: bool) -> Design {
    let stated = &settings.network;
    let kind = stated.kind.unwrap_or(NetworkKind::Mlp);
    let own_width = if grows { 8 } else { 16 } + 2 * (problem.fields.len() - 1).min(4);
    let width = stated.width.unwrap_or(own_width);
    let frequencies = frequencies(problem, scaling, LEAST_FREQUENCY);
    let highest = frequencies.iter().copied().fold(0.0, f64::max);
    // Waves want many sines and few layers to mix them; fronts want depth.
    let waves = highest > FAST;
    let is_open = leaves_form_open(stated);
    let sines = stated
        .sines
        .clone()
        .or(is_open.then(Default::default))
        .map(|sines| Sines {
            width: sines.width.unwrap_or(
                (width as f64 * (if waves { 3.0 } else { 1.0 } + highest / 8.0).min(5.0)) as usize,
            ),
            scale: sines.scale.unwrap_or(frequencies),
            apexes: Vec::new(),
        });
    let fourier = stated
        .fourier
        .or((kind == NetworkKind::Pirate).then(Default::default));
    Design {
        kind,
        width,
        depth: stated.depth.unwrap_or(match kind {
            NetworkKind::Pirate => 1,
            _ if waves => 3,
            _ if grows => 5,
            _ => 4,
        }),
        activation: stated.activation.unwrap_or(Activation::Tanh),
        fourier: fourier.map(|fourier| Fourier {
            features: fourier.features.unwrap_or(width.div_ceil(2)),
            scale: fourier.scale.unwrap_or(highest),
        }),
        sines,
        init: stated.init.unwrap_or(Init::Xavier),
        factorize: stated.factorize == Some(true),
    }
}

/// The points of a term, for a network of this many weights.
pub fn points(problem: &Problem, term: &Term, weights: usize) -> usize {
    let equations = problem
        .terms
        .iter()
        .filter(|term| term.kind == TermKind::Equation);
    let components = equations
        .map(|term| term.residuals.len())
        .sum::<usize>()
        .max(1) as f64;
    let rows = if weights > MANY_WEIGHTS {
        2000.0
    } else {
        ROWS_PER_WEIGHT * weights as f64
    };
    let inside = (rows / components).max(64.0);
    if let Some(listed) = term.listed() {
        return listed.min(MOST_OBSERVATIONS.max(inside as usize));
    }
    let count = match term.dimension() {
        // Enough that both ends of an interval are drawn.
        0 => 8.0,
        _ if term.kind == TermKind::Equation => inside,
        dimension if dimension == problem.coordinates.len() => inside,
        // About as close together as those inside.
        dimension => (5.0 * inside.powf(dimension as f64 / problem.coordinates.len() as f64))
            .min(inside / 3.0),
    };
    count.ceil() as usize
}
