//! What training reports.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Warning;
use crate::model::Verdict;

/// Where a run stands.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The steps taken.
    pub step: u64,
    /// The time spent on them.
    pub seconds: f64,
    /// The share of the budget that is spent, from 0 to 1.
    pub fraction: f64,
    /// The loss on the training points.
    pub loss: f64,
    /// The largest relative L2 error of any field, if the spec has a truth.
    pub error: Option<f64>,
}

/// How a run ended. Each way leaves a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It spent its budget, or could gain no more.
    Finished,
    /// The callback stopped it. `pdec resume` goes on from there.
    Interrupted,
    /// The loss was not finite, even at lower rates.
    Diverged,
}

/// The result of a run. `summary.json` in its folder has more.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// How it ended.
    pub status: Status,
    /// The run folder, for [`Model::load`](super::Model::load). It is empty for a run in memory.
    pub folder: PathBuf,
    /// The steps taken.
    pub steps: u64,
    /// The time spent on them.
    pub seconds: f64,
    /// The loss on points that training has not seen.
    pub loss: f64,
    /// How far the result can be trusted.
    pub verdict: Verdict,
    /// Whether that is [`Verdict::Solved`].
    pub converged: bool,
    /// The estimated error of each field, relative to its spread, or to its size if it is constant.
    pub estimated_errors: BTreeMap<String, f64>,
    /// The estimated absolute error of each unknown, and of each output that is a single number.
    pub output_errors: BTreeMap<String, f64>,
    /// The standard error of each unknown that data have fixed, and of each output that is a single number.
    pub standard_errors: BTreeMap<String, f64>,
    /// What is at fault and what to try, unless it is solved.
    pub advice: Option<String>,
    /// The relative L2 error of each field that has a truth.
    pub errors: BTreeMap<String, f64>,
    /// The value of each `unknown`.
    pub unknowns: BTreeMap<String, f64>,
    /// The value of each `output` that is a single number.
    pub outputs: BTreeMap<String, f64>,
    /// The eigenvalues, ascending, by their name.
    pub eigenvalues: BTreeMap<String, Vec<f64>>,
    /// The labels of the constraints that bind an optimum.
    pub active_constraints: Vec<String>,
    /// The spec's warnings, and then the run's. Those with the code `note` tell what was left out of a data file.
    pub warnings: Vec<Warning>,
}

impl Summary {
    /// From `summary.json`, in which `null` is a number that is not finite. An earlier release may have left out keys.
    pub(super) fn new(json: &Value, warnings: Vec<Warning>) -> Self {
        fn parsed<T: DeserializeOwned + Default>(value: &Value) -> T {
            T::deserialize(value).unwrap_or_default()
        }
        let number = |value: &Value| value.as_f64().unwrap_or(f64::NAN);
        let entries = |key: &str| json[key].as_object().into_iter().flatten();
        let numbers = |key: &str| {
            entries(key)
                .map(|(name, value)| (name.clone(), number(value)))
                .collect()
        };
        let verdict = parsed(&json["verdict"]);
        Self {
            status: match json["status"].as_str() {
                Some("interrupted") => Status::Interrupted,
                Some("diverged") => Status::Diverged,
                _ => Status::Finished,
            },
            folder: parsed(&json["out"]),
            steps: parsed(&json["steps"]),
            seconds: parsed(&json["seconds"]),
            loss: number(&json["loss"]),
            verdict,
            converged: verdict == Verdict::Solved,
            estimated_errors: numbers("estimated_errors"),
            output_errors: numbers("output_errors"),
            standard_errors: numbers("standard_errors"),
            advice: parsed(&json["advice"]),
            errors: entries("errors")
                .map(|(name, it)| (name.clone(), number(&it["rel_l2"])))
                .collect(),
            unknowns: numbers("unknowns"),
            outputs: numbers("outputs"),
            eigenvalues: parsed(&json["eigenvalues"]),
            active_constraints: parsed(&json["active_constraints"]),
            warnings,
        }
    }
}
