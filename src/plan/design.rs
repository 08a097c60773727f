//! The network that suits a problem and its optimizers.

use std::f64::consts::PI;

use super::choose::has_many_coordinates;
use super::tuning::*;
use crate::analysis::Scaling;
use crate::geometry::Kind;
use crate::network::{Defaults, Design, FAST};
use crate::problem::Problem;
use crate::settings::{Activation, NetworkKind, NetworkSettings, Settings};

/// A deep and narrow network. Unless its form is stated, its first layer is sines at the problem's
/// own frequencies, which tanh layers would take long to learn.
pub fn second_order(
    problem: &Problem,
    stated: &NetworkSettings,
    scaling: &Scaling,
    grows: bool,
) -> Design {
    let kind = stated.kind.unwrap_or(NetworkKind::Mlp);
    let more = WIDTH_PER_FIELD * (problem.fields.len() - 1).min(MOST_EXTRA_FIELDS);
    let width = (stated.width).unwrap_or(more + if grows { GROWING_WIDTH } else { FIXED_WIDTH });
    let frequencies = frequencies(problem, scaling, LEAST_FREQUENCY);
    let highest = frequencies.iter().copied().fold(0.0, f64::max);
    let oscillates = highest > FAST;

    let mut defaults = Defaults::of(kind, width);
    if kind != NetworkKind::Pirate && (oscillates || grows) {
        defaults.depth = if oscillates {
            WAVE_DEPTH
        } else {
            GROWING_DEPTH
        };
    }
    let sines = if oscillates { WAVE_SINES } else { 1.0 } + highest / FREQUENCY_PER_SINE;
    defaults.has_sines = stated.leaves_form_open();
    defaults.sines.width = (width as f64 * sines.min(MOST_SINES)) as usize;
    defaults.sines.scale = frequencies;
    defaults.sines.singular_points = scaling.singular_points.clone();
    defaults.fourier.scale = highest;
    Design::new(stated, defaults)
}

/// The network of one rung of the ladder.
pub fn first_order(
    problem: &Problem,
    settings: &Settings,
    scaling: &Scaling,
    rung: Rung,
) -> Design {
    let (stated, many) = (&settings.network, has_many_coordinates(problem));
    let has_sines = stated.leaves_form_open() && !many;
    let gated = (settings.stages.iter()).all(|stage| stage.optimizer.traits().suits_gates);
    let counts_features = (stated.fourier).is_some_and(|fourier| fourier.features.is_some());
    let kind = stated.kind.unwrap_or(match has_sines {
        true if gated => NetworkKind::ModifiedMlp,
        _ if has_sines || counts_features || many => NetworkKind::Mlp,
        _ => NetworkKind::Pirate,
    });
    let least = (WIDTH_PER_COORDINATE * problem.coordinates.len() as f64) as usize;
    let least = if many {
        least.next_multiple_of(16).min(MOST_WIDTH)
    } else {
        0
    };

    let mut defaults = Defaults::of(kind, stated.width.unwrap_or(rung.width.max(least)));
    defaults.depth = match kind {
        NetworkKind::Pirate if stated.width.is_some() => STATED_WIDTH_BLOCKS,
        NetworkKind::Pirate => rung.blocks,
        // Each layer after the first takes a product for every channel.
        NetworkKind::Mlp if many && stated.width.is_none() => rung.blocks,
        _ => defaults.depth,
    };
    // `tanh` has no curvature at 0, where the sum of many inputs starts.
    if many && stated.kind.is_none() {
        defaults.activation = Activation::Swish;
    }
    if has_sines {
        let least = if gated {
            LEAST_GATED_FREQUENCY
        } else {
            LEAST_FREQUENCY
        };
        (defaults.has_sines, defaults.sines.scale) = (true, frequencies(problem, scaling, least));
    }
    defaults.sines.singular_points = scaling.singular_points.clone();
    Design::new(stated, defaults)
}

/// The spread of the sines' first frequencies along each coordinate, to two decimals: at least `least` in space.
fn frequencies(problem: &Problem, scaling: &Scaling, least: f64) -> Vec<f64> {
    let axes = problem.coordinates.iter().zip(&scaling.wavenumbers);
    axes.map(|(axis, wavenumber)| {
        let frequency =
            wavenumber * (axis.hi - axis.lo) / if axis.periodic { 2.0 * PI } else { 2.0 };
        let least = if axis.kind == Kind::Space {
            least
        } else {
            LEAST_TIME_FREQUENCY
        };
        ((FREQUENCY_SHARE * frequency).max(least) * 100.0).round() / 100.0
    })
    .collect()
}
