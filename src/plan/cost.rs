//! What a network would cost on a problem. These are formulas, so they never depend on a clock.

use candle_core::Device;

use super::tuning::{CPU_FLOPS, CPU_STEP_SECONDS, GPU_FLOPS, GPU_STEP_SECONDS, SIGN_FLOPS};
use crate::compile::{self, Ansatz};
use crate::diagnostic::{Diagnostic, Result};
use crate::network::Design;
use crate::problem::{NetworkGroup, Problem, Term};
use crate::settings::{NetworkKind, Optimizer, Precision};

const MAX_WEIGHTS: f64 = 1e9;

/// The speed of the fused engine.
#[derive(Clone, Copy)]
pub struct Processor {
    /// Operations in a second, in f32.
    flops: f64,
    /// What every step costs: drawing points, and waking threads or launching kernels.
    step_seconds: f64,
}

impl Processor {
    pub fn of(device: &Device, threads: usize) -> Self {
        // Batches this small do not keep many cores busy.
        let pairs = (threads as f64 / 2.0).sqrt().min(threads as f64 / 2.0);
        let (flops, step_seconds) = match device.is_cpu() {
            true => (CPU_FLOPS * pairs, CPU_STEP_SECONDS),
            false => (GPU_FLOPS, GPU_STEP_SECONDS),
        };
        Self {
            flops,
            step_seconds,
        }
    }
}

/// The size of a network, found without building it. Floats cannot overflow.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub weights: f64,
    pub width: f64,
    pub layers: f64,
}

impl Size {
    /// Refuses a network past the limit.
    pub fn of(design: &Design, problem: &Problem) -> Result<Self> {
        let mut total = Self {
            weights: problem.trial.unknowns.len() as f64,
            width: 0.0,
            layers: 0.0,
        };
        for (share, design) in Ansatz::designs(problem, design) {
            let size = Self::of_one(&design, problem, share)?;
            total.weights += size.weights;
            total.width = total.width.max(size.width);
            total.layers += size.layers;
        }
        if total.weights > MAX_WEIGHTS {
            return Err(too_many_weights(format!("{:.0}", total.weights)));
        }
        Ok(total)
    }

    fn of_one(design: &Design, problem: &Problem, share: &NetworkGroup) -> Result<Self> {
        let widest = design
            .width
            .max(design.frequencies())
            .max(design.sines.as_ref().map_or(0, |sines| sines.width)) as f64;
        if widest > MAX_WEIGHTS {
            return Err(too_many_weights(format!("over {widest:.0}")));
        }
        let at_depth = |depth| {
            Design {
                depth,
                ..design.clone()
            }
            .size(&problem.coordinates, share) as f64
        };
        let (first, depth) = (at_depth(1), design.depth as f64);
        let weights = first + (depth - 1.0) * (at_depth(2) - first);
        let layers = match design.kind {
            NetworkKind::Mlp | NetworkKind::Patches => depth,
            NetworkKind::ModifiedMlp => depth + 2.0,
            NetworkKind::Pirate => 3.0 * depth + 2.0,
        };
        Ok(Self {
            weights,
            width: design.width as f64,
            layers,
        })
    }
}

fn too_many_weights(count: String) -> Diagnostic {
    Diagnostic::error(
        "limit",
        format!("the network would have {count} weights; the limit is 1 billion"),
    )
    .help("lower `width` or `depth`")
}

/// The derivative channels of each term.
pub fn channels(problem: &Problem) -> Result<Vec<usize>> {
    problem
        .terms
        .iter()
        .map(|term| compile::count_channels(problem, term))
        .collect()
}

/// What one point of each term takes through the network: its channels, and the points that it gathers.
pub fn columns(problem: &Problem, channels: &[usize]) -> Vec<usize> {
    let mut graph = problem.graph.clone();
    let each = |(term, own): (&Term, &usize)| {
        own.saturating_add(problem.gathered_points(&mut graph, &term.residuals))
    };
    problem.terms.iter().zip(channels).map(each).collect()
}

/// The time of a step that takes `columns` (points × channels) through the network.
pub fn step_seconds(
    size: Size,
    columns: f64,
    optimizer: Optimizer,
    precision: Precision,
    processor: Processor,
) -> f64 {
    // One product forward and two back, at two operations a weight.
    let gradient = 6.0 * size.weights * columns;
    let update = match optimizer.traits().matrix_update {
        true => SIGN_FLOPS * size.width * size.weights,
        false => 0.0,
    };
    processor.step_seconds + (gradient + update) * (bytes(precision) / 4.0) / processor.flops
}

pub fn bytes(precision: Precision) -> f64 {
    match precision {
        Precision::F32 => 4.0,
        Precision::F64 => 8.0,
    }
}
