//! How far a model can be trusted.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The estimated error up to which a problem is solved, unless a tolerance is stated.
pub const USUAL_TOLERANCE: f64 = 1e-3;
/// The error from which no digit can be trusted.
pub const NO_DIGIT: f64 = 0.1;

/// How far a result can be trusted, by an estimate that never sees the spec's truth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Every field's estimated error is within the tolerance.
    Solved,
    /// It is above the tolerance, and under 0.1.
    Rough,
    /// No digit can be trusted, or there is no solution.
    Failed,
    /// The conditions allow many solutions.
    Undetermined,
    /// No estimate could be made.
    #[default]
    Unverified,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Assessment {
    pub verdict: Verdict,
    /// Of each field, relative to its spread, or to its size if it is constant.
    pub estimated_errors: Vec<(String, f64)>,
    /// Of each unknown and each output that is a number, in its own units.
    pub output_errors: Vec<(String, f64)>,
    pub advice: Option<String>,
    pub fit: Uncertainty,
    /// The labels of the constraints that bind an optimum.
    pub active_constraints: Vec<String>,
    /// Ascending.
    pub eigenvalues: Vec<f64>,
    /// Those after the first, which is the model. A model file holds them as tensors.
    #[serde(skip)]
    pub modes: Vec<super::Window>,
    /// Another solution, and the share of the distance from it that is the estimated error. It is not stored.
    #[serde(skip)]
    pub rival: Option<(super::Window, f64)>,
}

/// What the noise in the data leaves open. It is empty unless unknowns were fitted on patches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Uncertainty {
    /// Of each unknown that the data fix, and of each such output that is a number.
    pub standard_errors: Vec<(String, f64)>,
    /// Between those unknowns.
    pub correlations: Vec<(String, Vec<(String, f64)>)>,
    /// The estimated level of each observed quantity that has no `sigma`.
    pub noise: Vec<(String, f64)>,
    pub reduced_chi_squared: Option<f64>,
    /// A model file holds it as tensors.
    #[serde(skip)]
    pub band: Option<std::sync::Arc<super::Band>>,
}

impl Verdict {
    pub(crate) fn of(error: Option<f64>, tolerance: Option<f64>) -> Self {
        match error {
            None => Self::Unverified,
            Some(error) if error <= tolerance.unwrap_or(USUAL_TOLERANCE) => Self::Solved,
            Some(error) if error < NO_DIGIT => Self::Rough,
            Some(_) => Self::Failed,
        }
    }

    pub(crate) fn is_bad(self) -> bool {
        matches!(self, Self::Failed | Self::Undetermined)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
