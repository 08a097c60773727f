//! The flags that commands share. Their values are checked by `settings`, as a spec's are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::spec::{self, Loaded};
use super::{Failure, Result};
use crate::diagnostic::Source;
use crate::run::Job;
use crate::settings::{Entry, Overrides, Value};
use crate::spec::Config;

#[derive(clap::Args)]
pub struct Constants {
    /// Replace a constant of the spec (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
}

impl Constants {
    /// Of two values for one name, the later holds.
    pub fn by_name(&self) -> BTreeMap<String, String> {
        self.set.iter().cloned().collect()
    }
}

pub fn assignment(text: &str) -> std::result::Result<(String, String), &'static str> {
    match text
        .split_once('=')
        .map(|(name, value)| (name.trim(), value.trim()))
    {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => {
            Ok((name.to_owned(), value.to_owned()))
        }
        _ => Err("expected NAME=VALUE"),
    }
}

/// Flags that are settings: each field has the name of its key in a YAML file.
#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Settings")]
pub struct Tuning {
    /// auto, lm, ssbroyden, lbfgs, soap, kfac, scaled-muon, muon or adam; replaces the spec's stages by one
    #[arg(long, value_name = "NAME")]
    optimizer: Option<String>,
    /// Steps in all
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    steps: Option<String>,
    /// Wall-clock budget, such as 90s or 5m [default: 60s, if no budget is stated]
    #[arg(long, allow_negative_numbers = true)]
    time: Option<String>,
    /// Stop as soon as the estimated relative error is this small
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    tolerance: Option<String>,
    /// Learning rate
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    lr: Option<String>,
    /// patches, mlp, modified-mlp or pirate
    #[arg(long, value_name = "NAME")]
    network: Option<String>,
    /// Neurons in each hidden layer
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    width: Option<String>,
    /// Hidden layers, or the blocks of pirate
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    depth: Option<String>,
    /// Points of each equation
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    points: Option<String>,
    /// Seed of the first weights and of the points
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<String>,
    /// f32 or f64
    #[arg(long, value_name = "NAME")]
    precision: Option<String>,
    /// fused or plain
    #[arg(long, value_name = "NAME")]
    engine: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub process: Process,
    /// A YAML file of settings, which overrides the spec and yields to the flags
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,
}

/// The settings that a resumed run may change too.
#[derive(clap::Args, Serialize)]
pub struct Process {
    /// auto, cpu, cuda, or cuda:N for the GPU of that number
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Threads to train on [default: one a core]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    threads: Option<String>,
    /// Time between checkpoints [default: 60s]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub checkpoint_every: Option<String>,
}

/// Checks the flags that were given among the fields of `flags`.
pub fn overrides(flags: &impl Serialize) -> Result<Overrides> {
    let fields = serde_json::to_value(flags).expect("flags are strings");
    let given = fields
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(key, text)| Some(Entry::new(key, None, Value::from_flag(text.as_str()?))));
    Overrides::new(Value::table(given.collect())).map_err(Failure::usage)
}

impl Tuning {
    /// The spec's problem, with its settings under those of `--config` and then of the flags.
    pub fn job(&self, path: &Path, constants: &Constants) -> Result<(Job, Source)> {
        self.job_from(constants, |set| spec::load(path, set))
    }

    /// The same, for the spec that `load` gives under a set of constants.
    pub fn job_from(
        &self,
        constants: &Constants,
        load: impl FnOnce(BTreeMap<String, String>) -> Result<Loaded>,
    ) -> Result<(Job, Source)> {
        let flags = overrides(self)?;
        let config = self.config.as_deref().map(Config::read).transpose()?;
        let (job, source) = crate::spec::job(flags, config.as_ref(), constants.by_name(), load)?;
        let config = self.config.clone();
        Ok((Job { config, ..job }, source))
    }
}
