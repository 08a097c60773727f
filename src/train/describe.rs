//! One line for the user on each choice.

use crate::compile::Ansatz;
use crate::network::Design;
use crate::plan::{Allowance, precision};
use crate::problem::Problem;
use crate::settings::{NetworkKind, Stage};

pub fn network(problem: &Problem, ansatz: &Ansatz, points: usize) -> String {
    let each = ansatz.networks.iter().map(|network| {
        let names = network
            .fields
            .iter()
            .map(|&field| &*problem.fields[field].name);
        match (design(&network.design), ansatz.networks.len()) {
            (design, 1) => design,
            (design, _) => format!("{design} for {}", names.collect::<Vec<_>>().join(", ")),
        }
    });
    let (all, size) = (each.collect::<Vec<_>>().join("; "), ansatz.size());
    format!("{all}: {size} weights, {points} points a step")
}

fn design(design: &Design) -> String {
    let Design {
        kind,
        width,
        depth,
        sines,
        ..
    } = design;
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
    let sines = sines.unwrap_or_default();
    format!("network {kind} {{ width = {width}, {unit} = {depth}{sines} }}")
}

pub fn steps(count: u64) -> String {
    format!("{count} step{}", if count == 1 { "" } else { "s" })
}

pub fn stage(stage: &Stage, allowance: Allowance) -> String {
    let steps = allowance.steps.map(|count| steps(count as u64));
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
