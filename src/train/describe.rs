//! One line for the user on each choice.

use super::budget::Allowance;
use super::plan::precision;
use crate::network::{Design, Network};
use crate::settings::{NetworkKind, Stage};

pub fn network(network: &Network, points: usize) -> String {
    let Design {
        kind,
        width,
        depth,
        sines,
        ..
    } = &network.design;
    let unit = if *kind == NetworkKind::Pirate {
        "blocks"
    } else {
        "depth"
    };
    let sines = sines.as_ref().map(|sines| {
        format!(
            ", sines = {{ width = {}, scale = {:?} }}",
            sines.width, sines.scale
        )
    });
    let (sines, size) = (sines.unwrap_or_default(), network.size());
    format!(
        "network {kind} {{ width = {width}, {unit} = {depth}{sines} }}: {size} weights, {points} points a step"
    )
}

pub fn stage(stage: &Stage, allowance: Allowance) -> String {
    let steps = allowance.steps.map(|steps| format!("{steps} steps"));
    let seconds = allowance
        .seconds
        .map(|seconds| format!("{} s", (seconds * 100.0).round() / 100.0));
    let budget = steps
        .into_iter()
        .chain(seconds)
        .collect::<Vec<_>>()
        .join(" or ");
    let lr = stage
        .lr
        .map(|lr| format!("lr = {lr:.1e}, "))
        .unwrap_or_default();
    format!(
        "train {} {{ {lr}precision = {} }}: {budget}",
        stage.optimizer,
        precision(stage)
    )
}
