//! How a run ended, in the shape of `summary.json`.

use std::path::PathBuf;

use serde::{Serialize, Serializer};

use crate::plan::Stop;
use crate::reference::Errors;
use crate::settings::Device;

/// The relative residual above which a run says that it has not converged.
pub const CONVERGED: f64 = 1e-3;

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub status: Status,
    pub stopped_by: Stop,
    #[serde(serialize_with = "as_text")]
    pub out: PathBuf,
    pub steps: u64,
    pub seconds: f64,
    pub parameters: usize,
    /// Where the last steps were taken.
    pub device: Device,
    /// The weighted sum of `losses`. JSON holds `null` for what is not finite.
    pub loss: f64,
    /// Each term's mean square residual, unweighted, on points that training has not seen.
    pub losses: Labelled<f64>,
    /// Each term's root mean square residual on those points, relative to the term's scale.
    pub residuals: Labelled<f64>,
    /// Whether every one of `residuals` is at most [`CONVERGED`].
    pub converged: bool,
    pub errors: Labelled<Errors>,
    pub unknowns: Labelled<f64>,
    /// The relative error of each unknown that has a true value; the absolute one where that is 0.
    pub unknown_errors: Labelled<f64>,
    pub outputs: Labelled<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Finished,
    Interrupted,
    Diverged,
}

impl From<Stop> for Status {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Steps | Stop::Time | Stop::Converged => Status::Finished,
            Stop::Interrupt => Status::Interrupted,
            Stop::Nan => Status::Diverged,
        }
    }
}

/// A map that keeps the spec's order.
#[derive(Clone, Debug)]
pub struct Labelled<T>(pub Vec<(String, T)>);

impl<T: Serialize> Serialize for Labelled<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(label, value)| (label, value)))
    }
}

/// serde refuses a path that is not UTF-8, which must not cost a run its result.
pub fn as_text<S: Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
