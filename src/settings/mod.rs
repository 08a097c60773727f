//! Network, stage and run options: one serde definition for specs, YAML files and flags.
//!
//! Each of the three becomes a [`Value`] tree, which serde reads into the types here, so a
//! value is checked in one place and an error points at its key. `None` always means "not
//! stated": the defaults belong to whoever uses the setting.
//!
//! A new option is a field of its struct, and for a stage a name in `optimizers.rs`. A new
//! word is a line of its enum, and a new optimizer also a row of that table.

mod device;
mod names;
mod network;
mod optimizers;
mod overrides;
mod range;
mod read;
mod stage;
#[cfg(test)]
mod tests;
mod typos;
mod value;
mod vocabulary;
mod yaml;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use device::Device;
pub use names::{
    Activation, Balance, EngineKind, Init, NetworkKind, Optimizer, Precision, Sampler, Schedule,
    Solver,
};
pub use network::{FourierSettings, NetworkSettings, SineSettings};
pub use overrides::{Overrides, share_steps};
pub use range::MAX_THREADS;
pub use stage::{CausalSettings, Stage};
pub use value::{Entry, Kind, Value};
pub use vocabulary::{Choices, choices};
pub use yaml::parse as parse_yaml;

use crate::diagnostic::Result;

/// Everything about a run but the problem itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub network: NetworkSettings,
    /// The networks that fields name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub networks: BTreeMap<String, NetworkSettings>,
    /// Run in order. No stage at all means one `auto` stage.
    #[serde(rename = "train")]
    pub stages: Vec<Stage>,
    /// The wall-clock budget of the whole training, in seconds. A step budget is the stages' own.
    pub time: Option<f64>,
    /// The estimated error at which the run stops, and up to which it is solved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// The points of each `equation`. Read it through [`Settings::term`].
    pub points: Option<usize>,
    /// Options of single terms, by label. Read them through [`Settings::term`].
    pub terms: BTreeMap<String, TermSettings>,
    /// Constants of the spec that are replaced, and the expressions that replace them.
    pub set: BTreeMap<String, String>,
    pub seed: Option<u64>,
    pub device: Option<Device>,
    pub threads: Option<usize>,
    pub engine: Option<EngineKind>,
    /// In seconds.
    pub checkpoint_every: Option<f64>,
}

impl Settings {
    /// The options in force for a term, given those that the spec states for it.
    pub fn term(&self, label: &str, is_equation: bool, stated: TermSettings) -> TermSettings {
        let own = self.terms.get(label).copied().unwrap_or_default();
        let shared = self.points.filter(|_| is_equation);
        TermSettings {
            weight: own.weight.or(stated.weight),
            points: shared.or(own.points).or(stated.points),
            batch: own.batch.or(stated.batch),
            sampler: own.sampler.or(stated.sampler),
            quadrature: own.quadrature.or(stated.quadrature),
        }
    }

    /// The `tolerance` of an `auto` stage is that of the run.
    pub fn with_tolerance_of_auto(&self) -> Self {
        let mut settings = self.clone();
        for stage in settings
            .stages
            .iter_mut()
            .filter(|it| it.optimizer == Optimizer::Auto)
        {
            settings.tolerance = settings.tolerance.or(stage.tolerance.take());
        }
        settings
    }

    /// The stretches of time that the run solves in turn. Any stage may state their number.
    pub fn windows(&self) -> usize {
        self.stages
            .iter()
            .find_map(|stage| stage.windows)
            .unwrap_or(1)
    }

    /// The windows that are trained in turn. Patches cover them all in each pass.
    pub fn networks_in_time(&self) -> usize {
        if self.network.kind == Some(NetworkKind::Patches) {
            1
        } else {
            self.windows()
        }
    }

    /// The text of a file that `--config` reads back to the same settings.
    pub fn to_yaml(&self) -> Result<String> {
        yaml::write(self)
    }
}

/// The options of an `equation`, `initial` or `boundary`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TermSettings {
    #[serde(deserialize_with = "range::not_negative")]
    pub weight: Option<f64>,
    #[serde(deserialize_with = "range::points")]
    pub points: Option<usize>,
    /// How many of them one step sees.
    #[serde(deserialize_with = "range::points")]
    pub batch: Option<usize>,
    pub sampler: Option<Sampler>,
    /// The nodes of each of its integrals.
    #[serde(deserialize_with = "range::nodes")]
    pub quadrature: Option<usize>,
}

impl TermSettings {
    /// Reads the braces at the end of a condition.
    pub fn from_spec(options: Vec<Entry>) -> Result<Self> {
        Value::table(options).read()
    }
}
