//! Refuses a run that cannot fit, before the memory is taken.

use candle_core::Device;

use super::cost::{self, Size};
use super::tuning::POOL;
use super::{host_memory, precision};
use crate::device;
use crate::diagnostic::{Diagnostic, Result};
use crate::optim;
use crate::problem::{Problem, Term};
use crate::settings::{Optimizer, Sampler, Solver, Stage};

/// Weights, gradient, optimizer state, fallbacks, temporaries and a checkpoint being written.
const WEIGHT_COPIES: f64 = 12.0;
/// The fewest points that an engine takes through the network at once.
const TILE: f64 = 64.0;
/// A layer's inputs, outputs and adjoints.
const ARRAYS_PER_LAYER: f64 = 4.0;
/// A layer's kernels and links in the Program, for one channel.
const PROGRAM_BYTES: f64 = 2048.0;
/// The rows of the Jacobian that are held while its Gram matrix is formed.
const CHUNK_ROWS: f64 = 1536.0;
/// The copies of the points that integrals and values elsewhere read for a point of a term.
const GATHERED_SETS: f64 = 3.0;
/// Address space that is reserved and mostly never touched: for the code, and for each thread's
/// stack and the buffer of its matrix products.
const CODE_BYTES: f64 = 64e6;
const THREAD_BYTES: f64 = 70e6;

/// Bytes, by the option that would lower them.
#[derive(Clone, Copy)]
pub struct Need {
    network: f64,
    points: f64,
    /// The optimizer's matrices.
    matrices: f64,
    /// The arrays of all points at once. An engine takes as many points as it has room for.
    arrays: f64,
    threads: f64,
}

impl Need {
    /// `problem` has the points of every term filled in.
    pub fn estimate(
        problem: &Problem,
        channels: &[usize],
        size: Size,
        stage: &Stage,
        threads: usize,
        device: &Device,
    ) -> Self {
        let (number, threads) = (cost::bytes(precision(stage)), threads as f64);
        let widest = channels.iter().copied().max().unwrap_or(1) as f64;
        let activations = ARRAYS_PER_LAYER * size.width * TILE * number * threads;
        let network = size.weights * number * (WEIGHT_COPIES + threads)
            + size.layers * widest * (activations + PROGRAM_BYTES);
        let gathered = cost::columns(problem, &vec![0; channels.len()]);
        let points = problem.terms.iter().zip(gathered).map(|(term, gathered)| {
            // The coordinates, the known columns in both precisions, and the residuals with their seeds.
            let coordinates = problem.coordinates.len() as f64 * (16.0 + number);
            // The summary and the validation each take twice the points of a step.
            let sets = match term.sampler {
                Some(Sampler::Adaptive) => POOL as f64,
                _ if stage.optimizer.is_second_order() => 5.0,
                _ => 3.0,
            };
            (sets + GATHERED_SETS * gathered as f64)
                * term.points.unwrap_or(0) as f64
                * (coordinates + 2.0 * term.residuals.len() as f64 * number)
        });
        let most = problem.terms.iter().filter_map(|term| term.points).max();
        let columns = widest * (POOL * most.unwrap_or(0)) as f64;
        Self {
            arrays: ARRAYS_PER_LAYER * size.layers * size.width * columns * number,
            network,
            threads,
            points: points.sum(),
            matrices: matrices(
                problem,
                size,
                size.layers * widest * size.width,
                stage,
                device,
            ),
        }
    }

    /// A run on a GPU needs the host's memory too, for its points and its checkpoints.
    pub fn check(&self, device: &Device) -> Result<()> {
        if let Some(memory) = device::memory(device) {
            // A graph keeps copies of what it reads and writes.
            let network = 2.0 * self.network + self.arrays.min(memory.tile as f64);
            let checked =
                Self { network, ..*self }.check_against(memory.free as f64, 0.0, "GPU memory");
            checked.map_err(|error| {
                let help = format!(
                    "use `--device cpu`, or {}",
                    error.help.as_deref().unwrap_or_default()
                );
                error.help(help)
            })?;
        }
        let on_host = Self {
            matrices: if device.is_cpu() { self.matrices } else { 0.0 },
            ..*self
        };
        if let Some(limit) = host_memory::address_space() {
            // Not every thread comes to multiply large matrices.
            let reserved = CODE_BYTES + (self.threads * THREAD_BYTES).min(limit / 3.0);
            on_host.check_against(limit, reserved, "memory")?;
        }
        host_memory::memory().map_or(Ok(()), |supply| {
            on_host.check_against(supply, 0.0, "memory")
        })
    }

    fn check_against(&self, supply: f64, reserved: f64, memory: &str) -> Result<()> {
        let need = self.network + self.points + self.matrices + reserved;
        if need <= supply {
            return Ok(());
        }
        let message = format!(
            "training needs about {} of {memory}, and {} is available",
            show(need),
            show(supply)
        );
        let help = if reserved > 0.9 * need {
            "raise the limit on address space (`ulimit -v`)".to_owned()
        } else if self.matrices > self.points.max(self.network) {
            let options = "`width`, `depth` or `points`, or use `lm` with `solver = lsmr`";
            format!(
                "lower {options}: the optimizer's matrices take {}",
                show(self.matrices)
            )
        } else if self.points > self.network {
            format!("lower `points`: they take {}", show(self.points))
        } else {
            format!(
                "lower `width` or `depth`: the network takes {}",
                show(self.network)
            )
        };
        Err(Diagnostic::error("memory", message).help(help))
    }
}

/// `neurons` counts each once for every channel.
fn matrices(problem: &Problem, size: Size, neurons: f64, stage: &Stage, device: &Device) -> f64 {
    let Size {
        weights,
        width,
        layers,
    } = size;
    let points = |term: &Term| term.points.unwrap_or(0) as f64;
    let most = problem.terms.iter().map(points).fold(1.0, f64::max);
    let share = stage
        .batch
        .map_or(1.0, |batch| (batch as f64 / most).min(1.0));
    let rows = problem
        .terms
        .iter()
        .map(|term| share * points(term) * term.residuals.len() as f64);
    let rows: f64 = rows.sum();
    // A Gram matrix, and beside it its factor or, while the kernel is formed, the rows.
    let primal = 8.0 * weights * (2.0 * weights + CHUNK_ROWS);
    let dual = 8.0 * rows * (rows + rows.max(weights.min(2.0 * neurons)));
    match (stage.optimizer, stage.solver) {
        (Optimizer::Lm, Some(Solver::Primal)) => primal,
        (Optimizer::Lm, Some(Solver::Dual)) => dual,
        (Optimizer::Lm, None)
            if dual.min(16.0 * weights * weights) <= optim::solver_bytes(device) =>
        {
            primal.min(dual)
        }
        (kind, _) => optim::state_bytes(kind, weights, width, layers, problem.terms.len()),
    }
}

fn show(bytes: f64) -> String {
    if bytes < 1e9 {
        format!("{:.0} MB", bytes / 1e6)
    } else {
        format!("{:.1} GB", bytes / 1e9)
    }
}
