//! The options of one `train` statement.

use serde::{Deserialize, Serialize};

use super::read::{error_at, quoted};
use super::{Balance, Entry, Kind, Optimizer, Precision, Schedule, Solver, Value, range};
use crate::diagnostic::{Result, Span};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stage {
    pub optimizer: Optimizer,
    #[serde(deserialize_with = "range::count")]
    pub steps: Option<usize>,
    /// This stage's own wall-clock budget, in seconds.
    #[serde(deserialize_with = "range::seconds")]
    pub time: Option<f64>,
    pub precision: Option<Precision>,
    #[serde(deserialize_with = "range::positive")]
    pub lr: Option<f64>,
    pub schedule: Option<Schedule>,
    #[serde(deserialize_with = "range::fraction")]
    pub momentum: Option<f64>,
    #[serde(deserialize_with = "range::two_fractions")]
    pub betas: Option<[f64; 2]>,
    /// A fixed number of Newton-Schulz steps.
    #[serde(deserialize_with = "range::up_to::<1000, _>")]
    pub newton_schulz: Option<usize>,
    /// The steps between refreshes of `soap`'s eigenbases.
    #[serde(deserialize_with = "range::up_to::<1_000_000, _>")]
    pub frequency: Option<usize>,
    /// Whether it follows its paper, where the default improves on that.
    pub published: Option<bool>,
    pub geodesic: Option<bool>,
    pub solver: Option<Solver>,
    /// The points of the largest term that one step sees; the other terms shrink alike.
    #[serde(deserialize_with = "range::points")]
    pub batch: Option<usize>,
    /// The stage ends once every term's residual on fresh points is below this share of its scale.
    #[serde(deserialize_with = "range::positive")]
    pub tolerance: Option<f64>,
    /// Whether the network may widen, and the unstated points grow with it.
    pub grow: Option<bool>,
    pub balance: Option<Balance>,
    pub causal: Option<CausalSettings>,
    /// Read it through [`Settings::windows`](super::Settings::windows).
    #[serde(deserialize_with = "range::up_to::<1000, _>")]
    pub windows: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CausalSettings {
    /// Equal stretches of time, each with one weight.
    #[serde(deserialize_with = "range::up_to::<100_000, _>")]
    pub chunks: Option<usize>,
    #[serde(deserialize_with = "range::not_negative")]
    pub tolerance: Option<f64>,
    /// The last time counts `exp(-decay)` times as much as the first, however small the loss is.
    #[serde(deserialize_with = "range::not_negative")]
    pub decay: Option<f64>,
}

/// The options that every optimizer takes.
const COMMON: [&str; 7] = [
    "optimizer",
    "steps",
    "time",
    "precision",
    "balance",
    "causal",
    "windows",
];

impl Optimizer {
    pub fn takes(self, option: &str) -> bool {
        COMMON.contains(&option) || self.traits().options.contains(&option)
    }

    pub(super) fn require(self, option: &str, span: Option<Span>) -> Result<()> {
        if self.takes(option) {
            return Ok(());
        }
        let options = quoted(&[&COMMON[1..], self.traits().options].concat());
        let message = format!("the optimizer `{self}` does not use `{option}`");
        Err(error_at("unused-option", message, span).help(format!("its options are {options}")))
    }
}

impl Stage {
    /// Reads `train OPTIMIZER { options }`; `span` is the optimizer's.
    pub fn from_spec(optimizer: &str, span: Span, mut options: Vec<Entry>) -> Result<Self> {
        let name = Value::new(Kind::Word(optimizer.to_owned()), Some(span));
        options.insert(0, Entry::new("optimizer", Some(span), name));
        Self::read(&Value::table(options))
    }

    /// Reads an optimizer alone or a table of options.
    pub(super) fn read(options: &Value) -> Result<Self> {
        if let Kind::Word(_) = options.kind {
            return Ok(Self {
                optimizer: options.read_as("optimizer")?,
                ..Self::default()
            });
        }
        // The optimizer comes first: one that is not built makes its options beside the point.
        if let Some(entry) = options.entry("optimizer") {
            entry.value.read_as::<Optimizer>("optimizer")?;
        }
        let stage: Self = options.read_as("train")?;
        for entry in options.entries() {
            stage.optimizer.require(&entry.key, entry.span)?;
        }
        Ok(stage)
    }
}
