//! What a network would cost on a problem. These are formulas, so they never depend on a clock.

use candle_core::Device;

use super::tuning::*;
use crate::compile::{self, Ansatz};
use crate::diagnostic::{Diagnostic, Result};
use crate::network::Design;
use crate::problem::{NetworkGroup, Problem, Term};
use crate::settings::{NetworkKind, Optimizer, Precision, Stage};
use crate::{device, optim};

const MAX_WEIGHTS: f64 = 1e9;

/// The speed of the fused engine.
#[derive(Clone, Copy)]
pub struct Processor {
    /// Operations in a second, in f32.
    flops: f64,
    /// What every step costs: drawing points, and waking threads or launching kernels.
    step_seconds: f64,
    /// The most weights whose Gram matrix `lm` has the memory and the time for.
    pub most_weights: usize,
}

impl Processor {
    /// None for the CPU.
    pub fn of(device: &Device) -> Result<Option<Self>> {
        Ok(device::speeds(device)?.map(|speeds| Self::gpu(speeds, optim::solver_bytes(device))))
    }

    pub fn cpu(threads: usize) -> Self {
        // Batches this small do not keep many cores busy.
        let pairs = (threads as f64 / 2.0).sqrt().min(threads as f64 / 2.0);
        Self {
            flops: CPU_FLOPS * pairs,
            step_seconds: CPU_STEP_SECONDS,
            most_weights: MANY_WEIGHTS,
        }
    }

    /// From its operations in a second in f32 and in f64, and the bytes that `lm` may take.
    pub fn gpu([single, double]: [f64; 2], bytes: f64) -> Self {
        let faster = (double / (CPU_FLOPS / 2.0)).cbrt().max(1.0);
        Self {
            flops: GPU_SHARE * single,
            step_seconds: GPU_STEP_SECONDS,
            most_weights: (MANY_WEIGHTS as f64 * faster).min((bytes / 16.0).sqrt()) as usize,
        }
    }

    /// Whether a step of this CPU would end before a GPU had launched its kernels.
    pub fn outruns_a_gpu(self, size: Size, rows: f64, columns: f64, stage: &Stage) -> bool {
        let gradient = step_seconds(
            size,
            columns,
            stage.optimizer,
            super::precision(stage),
            self,
        );
        let (short, long) = (size.weights.min(rows), size.weights.max(rows));
        match stage.optimizer {
            Optimizer::Lm => {
                2.0 * short * short * long / self.flops + GPU_LM_STEPS * gradient
                    < GPU_LM_STEPS * GPU_STEP_SECONDS
            }
            _ => gradient < GPU_STEP_SECONDS,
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{analyse, choose::choose};
    use crate::settings::Settings;

    #[test]
    fn a_fast_gpu_gets_larger_networks_than_sixteen_cores() {
        let text = "time t in [0, 1]\nspace x in [0, 1]\nfield u\nequation u_t + u*u_x = u_xx\ninitial u = sin(pi*x)\nboundary u = 0";
        let problem = crate::spec::fixtures::load_in("", text).unwrap();
        let settings = Settings {
            stages: vec![Stage {
                optimizer: Optimizer::ScaledMuon,
                ..Stage::default()
            }],
            ..Settings::default()
        };
        let facts = analyse(&problem, &settings).unwrap();
        let (cpu, gpu) = (Processor::cpu(16), Processor::gpu([3e13; 2], 16e9));
        let [narrow, wide] =
            [cpu, gpu].map(|it| choose(&facts, &settings, it).unwrap().design.width);
        assert!(wide >= 2 * narrow, "{wide} and {narrow}");
        assert!(gpu.most_weights > 30_000 && Processor::gpu([3e13; 2], 4e8).most_weights == 5000);
    }
}
