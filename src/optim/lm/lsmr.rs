//! LSMR (Fong and Saunders, 2011): damped least squares from products with `J` and `Jᵀ` alone.

use candle_core::Tensor;

use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::{dot, weighted_sum};

/// Every iterate lowers the linear model, so an unfinished solve is still a good step.
const ITERATIONS: usize = 60;
/// The share of the normal equations' residual at which the solve ends.
const TOLERANCE: f64 = 1e-6;

/// Minimises `‖J x − b‖² + damp²‖x‖²`.
pub fn lsmr(objective: &mut dyn Objective, at: &Tensor, b: &Tensor, damp: f64) -> Result<Tensor> {
    let (mut u, beta) = normalised(b.clone())?;
    let (mut v, mut alpha) = normalised(objective.pullback(at, &u)?)?;
    let (mut x, mut h, mut h_bar) = (at.zeros_like()?, v.clone(), at.zeros_like()?);
    let (mut alpha_bar, mut zeta_bar) = (alpha, alpha * beta);
    let (mut rho, mut rho_bar, mut c_bar, mut s_bar) = (1.0, 1.0, 1.0, 0.0);
    let goal = TOLERANCE * zeta_bar;
    for _ in 0..ITERATIONS {
        if zeta_bar.abs() <= goal {
            break;
        }
        // One more step of the Golub-Kahan bidiagonalisation.
        let image = objective.pushforward(at, &v)?;
        let beta;
        (u, beta) = normalised(weighted_sum(1.0, &image, -alpha, &u)?)?;
        (v, alpha) = normalised(weighted_sum(1.0, &objective.pullback(at, &u)?, -beta, &v)?)?;

        // Rotations take out the damping, then the subdiagonal, then the superdiagonal.
        let (old_rho, old_rho_bar, damped) = (rho, rho_bar, alpha_bar.hypot(damp));
        rho = damped.hypot(beta);
        let theta = beta / rho * alpha;
        alpha_bar = damped / rho * alpha;
        let theta_bar = s_bar * rho;
        rho_bar = f64::hypot(c_bar * rho, theta);
        (c_bar, s_bar) = (c_bar * rho / rho_bar, theta / rho_bar);
        let zeta = c_bar * zeta_bar;
        zeta_bar *= -s_bar;

        h_bar = weighted_sum(1.0, &h, -theta_bar * rho / (old_rho * old_rho_bar), &h_bar)?;
        x = weighted_sum(1.0, &x, zeta / (rho * rho_bar), &h_bar)?;
        h = weighted_sum(1.0, &v, -theta / rho, &h)?;
    }
    Ok(x)
}

/// The unit vector and the length. Zero stays zero.
fn normalised(vector: Tensor) -> Result<(Tensor, f64)> {
    let length = dot(&vector, &vector)?.sqrt();
    if length > 0.0 {
        return Ok(((vector / length)?, length));
    }
    Ok((vector, length))
}
