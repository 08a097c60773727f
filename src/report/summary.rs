//! How a run ended, in the shape of `summary.json`.

use std::path::PathBuf;

use serde::{Serialize, Serializer};

use crate::model::Verdict;
use crate::plan::Stop;
use crate::reference::Errors;
use crate::settings::Device;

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
    pub verdict: Verdict,
    /// Whether the verdict is `solved`.
    pub converged: bool,
    /// These three are as in [`Assessment`](crate::model::Assessment).
    pub estimated_errors: Labelled<f64>,
    pub output_errors: Labelled<f64>,
    pub advice: Option<String>,
    /// Whether `auto` has had its way and has not delivered, which the exit status says.
    #[serde(skip)]
    pub is_miss: bool,
    pub errors: Labelled<Errors>,
    pub unknowns: Labelled<f64>,
    /// The relative error of each unknown that has a true value; the absolute one where that is 0.
    pub unknown_errors: Labelled<f64>,
    pub outputs: Labelled<f64>,
    /// These two are as in [`Assessment`](crate::model::Assessment).
    pub eigenvalues: Labelled<Vec<f64>>,
    pub active_constraints: Vec<String>,
    /// These four are as in [`Uncertainty`](crate::model::Uncertainty).
    pub standard_errors: Labelled<f64>,
    pub correlations: Labelled<Labelled<f64>>,
    pub noise: Labelled<f64>,
    pub reduced_chi_squared: Option<f64>,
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
            Stop::Steps | Stop::Time | Stop::Converged | Stop::Stalled => Status::Finished,
            Stop::Interrupt => Status::Interrupted,
            Stop::Nan => Status::Diverged,
        }
    }
}

/// A map that keeps the spec's order.
#[derive(Clone, Debug)]
pub struct Labelled<T>(pub Vec<(String, T)>);

impl<T> Labelled<T> {
    pub fn get(&self, label: &str) -> Option<&T> {
        self.0.iter().find(|it| it.0 == label).map(|it| &it.1)
    }
}

impl Summary {
    /// The verdict, with the largest estimate.
    pub fn headline(&self) -> String {
        match self
            .estimated_errors
            .0
            .iter()
            .max_by(|a, b| a.1.total_cmp(&b.1))
        {
            Some((name, error)) if self.verdict != Verdict::Undetermined => format!(
                "{}: the estimated relative error of {name} is {error:.0e}",
                self.verdict
            ),
            _ => self.verdict.to_string(),
        }
    }

    /// The unknowns or, in their place, the eigenvalues as `lambda[1]` and so on.
    pub fn found(&self) -> Vec<(String, f64)> {
        let each = self.eigenvalues.0.iter().flat_map(|(name, all)| {
            all.iter()
                .zip(1..)
                .map(move |(&value, number)| (format!("{name}[{number}]"), value))
        });
        self.unknowns
            .0
            .iter()
            .filter(|it| self.eigenvalues.get(&it.0).is_none())
            .cloned()
            .chain(each)
            .collect()
    }

    /// A line on the constraints that bind an optimum.
    pub fn binding(&self) -> Option<String> {
        (!self.active_constraints.is_empty())
            .then(|| format!("active constraints: {}", self.active_constraints.join(", ")))
    }

    /// The significant digits of an unknown or an output that its estimate supports, and one more.
    pub fn digits(&self, name: &str, value: f64) -> usize {
        let errors = [&self.output_errors, &self.standard_errors]
            .into_iter()
            .filter_map(|it| it.get(name).copied());
        let digits = errors
            .reduce(f64::max)
            .map_or(f64::MAX, |error| (value / error).abs().log10().ceil() + 1.0);
        (digits as usize).clamp(2, 10)
    }
}

impl<T: Serialize> Serialize for Labelled<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(label, value)| (label, value)))
    }
}

/// serde refuses a path that is not UTF-8, which must not cost a run its result.
pub fn as_text<S: Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
