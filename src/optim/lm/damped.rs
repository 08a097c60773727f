//! Three ways to solve the damped linear problem `min ‖J x + u‖² + λ‖x‖²`.

use crate::device;
use candle_core::{Device, Tensor};

use super::lsmr::lsmr;
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::{Cholesky, Symmetric, weighted_sum};
use crate::settings::Solver;

const CPU_BYTES: f64 = 1.4e9;
/// Two squares of 32,768 rows, since cuSOLVER counts a matrix's entries in 32 bits.
const MOST_BYTES: usize = 16 << 30;

/// What the matrices of a direct solver may take. Past it, only products with `J` are used.
pub fn memory_bytes(device: &Device) -> f64 {
    // A power of two, so that the choice seldom depends on other programs.
    device::memory(device).map_or(CPU_BYTES, |memory| {
        MOST_BYTES.min(1 << (memory.free / 2).max(1).ilog2()) as f64
    })
}

/// The cheaper direct solver that fits in memory.
pub fn choose(objective: &dyn Objective, weights: &Tensor) -> Solver {
    let (n, p) = (objective.rows() as f64, weights.elem_count() as f64);
    let kernel = objective.kernel_cost();
    // The operations of the Gram matrix and two factorisations, and the numbers held.
    let primal = (
        Solver::Primal,
        n * p * p + 2.0 * p.powi(3) / 3.0,
        2.0 * p * p,
    );
    let dual = (
        Solver::Dual,
        n * n * kernel.products as f64 + 2.0 * n.powi(3) / 3.0,
        n * n + n * n.max(kernel.values as f64),
    );
    let fitting = [primal, dual]
        .into_iter()
        .filter(|&(_, _, values)| 8.0 * values <= memory_bytes(weights.device()));
    fitting
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .map_or(Solver::Lsmr, |(solver, ..)| solver)
}

/// What a solver keeps of `J` while the damping changes.
pub struct Linearised {
    solver: Solver,
    matrix: Option<Symmetric>,
    at: Tensor,
}

impl Linearised {
    pub fn new(objective: &mut dyn Objective, weights: &Tensor, solver: Solver) -> Result<Self> {
        let matrix = match solver {
            Solver::Primal => Some(objective.gram(weights)?),
            Solver::Dual => Some(objective.kernel(weights)?),
            Solver::Lsmr => None,
        };
        Ok(Self {
            solver,
            matrix,
            at: weights.clone(),
        })
    }

    /// None if rounding leaves the damped matrix indefinite.
    pub fn damped(&self, damping: f64) -> Result<Option<Damped<'_>>> {
        let factor = self.matrix.as_ref().map(|matrix| matrix.cholesky(damping));
        let factor = match factor.transpose()? {
            Some(None) => return Ok(None),
            factor => factor.flatten(),
        };
        Ok(Some(Damped {
            of: self,
            factor,
            damping,
        }))
    }
}

pub struct Damped<'a> {
    of: &'a Linearised,
    factor: Option<Cholesky>,
    damping: f64,
}

impl Damped<'_> {
    pub fn is_direct(&self) -> bool {
        self.factor.is_some()
    }

    /// `−(JᵀJ + λI)⁻¹Jᵀu`.
    pub fn solve(&self, objective: &mut dyn Objective, u: &Tensor) -> Result<Tensor> {
        let at = &self.of.at;
        let x = match (&self.factor, self.of.solver) {
            (Some(factor), Solver::Dual) => objective.pullback(at, &factor.solve(u)?)?,
            (Some(factor), _) => factor.solve(&objective.pullback(at, u)?)?,
            (None, _) => lsmr(objective, at, u, self.damping.sqrt())?,
        };
        Ok(x.neg()?)
    }

    /// The solution for `u = reached − J·step`: the step that allows for what the linear model
    /// missed when `step` led to the residuals `reached`.
    pub fn correct(
        &self,
        objective: &mut dyn Objective,
        step: &Tensor,
        reached: &Tensor,
    ) -> Result<Tensor> {
        let at = &self.of.at;
        if let (Some(factor), Solver::Primal) = (&self.factor, self.of.solver) {
            // The same, without a product with `J`.
            let slope = weighted_sum(1.0, &objective.pullback(at, reached)?, self.damping, step)?;
            return Ok((step - factor.solve(&slope)?)?);
        }
        let u = (reached - objective.pushforward(at, step)?)?;
        self.solve(objective, &u)
    }
}
