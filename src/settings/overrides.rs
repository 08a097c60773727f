//! What a YAML file or the flags change in a spec's settings.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::read::error_at;
use super::{
    Device, EngineKind, Kind, NetworkSettings, Optimizer, Precision, Settings, Stage, TermSettings,
    Value, range, yaml,
};
use crate::diagnostic::{Result, Source, Span};

/// The keys of [`Settings`], and the flags of `run` under their own names.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    // These have several forms, and are read from the tree.
    network: IgnoredAny,
    networks: BTreeMap<String, IgnoredAny>,
    train: IgnoredAny,
    #[serde(deserialize_with = "range::count")]
    width: Option<usize>,
    #[serde(deserialize_with = "range::count")]
    depth: Option<usize>,
    optimizer: Option<Optimizer>,
    #[serde(deserialize_with = "range::count")]
    steps: Option<usize>,
    #[serde(deserialize_with = "range::seconds")]
    time: Option<f64>,
    #[serde(deserialize_with = "range::positive")]
    lr: Option<f64>,
    #[serde(deserialize_with = "range::positive")]
    tolerance: Option<f64>,
    precision: Option<Precision>,
    published: Option<bool>,
    #[serde(deserialize_with = "range::points")]
    points: Option<usize>,
    terms: BTreeMap<String, TermSettings>,
    #[serde(deserialize_with = "range::expressions")]
    set: BTreeMap<String, String>,
    #[serde(deserialize_with = "range::whole")]
    seed: Option<u64>,
    device: Option<Device>,
    #[serde(deserialize_with = "range::up_to::<{ range::MAX_THREADS }, _>")]
    threads: Option<usize>,
    engine: Option<EngineKind>,
    #[serde(alias = "checkpoint-every", deserialize_with = "range::seconds")]
    checkpoint_every: Option<f64>,
}

/// One layer of changes, every value of which has been checked.
#[derive(Clone, Debug)]
pub struct Overrides {
    keys: Keys,
    stages: Vec<Stage>,
    tree: Value,
}

impl Overrides {
    pub fn from_yaml(source: &Source) -> Result<Self> {
        Self::new(yaml::parse(&source.text)?)
    }

    pub fn new(tree: Value) -> Result<Self> {
        let keys = tree.read()?;
        if let Some(network) = tree.entry("network") {
            NetworkSettings::read(&network.value)?;
        }
        let stages = match tree.entry("train").map(|entry| &entry.value) {
            Some(Value {
                kind: Kind::List(stages),
                ..
            }) => stages.iter().map(Stage::read).collect::<Result<_>>()?,
            Some(stage) => vec![Stage::read(stage)?],
            None => Vec::new(),
        };
        Ok(Self { keys, stages, tree })
    }

    /// The constants to replace, which must be known before the spec is read.
    pub fn set(&self) -> &BTreeMap<String, String> {
        &self.keys.set
    }

    /// The labels under `terms` and their places, for the caller to look up in the problem.
    pub fn labels(&self) -> impl Iterator<Item = (&str, Option<Span>)> {
        let terms = self.tree.entry("terms").into_iter();
        terms
            .flat_map(|terms| terms.value.entries())
            .map(|term| (term.key.as_str(), term.span))
    }

    /// Keeps the `steps`, `lr`, `precision` and `published` of the layer below for a stage that replaces its own.
    pub fn above(mut self, below: Option<&Self>) -> Self {
        if let Some(below) = below.filter(|_| self.keys.optimizer.is_some()) {
            self.keys.steps = self.keys.steps.or(below.keys.steps);
            self.keys.lr = self.keys.lr.or(below.keys.lr);
            self.keys.precision = self.keys.precision.or(below.keys.precision);
            self.keys.published = self.keys.published.or(below.keys.published);
        }
        self
    }

    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        let keys = &self.keys;
        if let Some(network) = self.tree.entry("network") {
            settings.network.apply(&network.value)?;
        }
        for name in keys.networks.keys() {
            let entry = self
                .tree
                .entry("networks")
                .and_then(|all| all.value.entry(name));
            let Some(entry) = entry else { continue };
            let Some(network) = settings.networks.get_mut(name) else {
                let message = format!("the spec has no network `{name}`");
                return Err(error_at("unknown-option", message, entry.span));
            };
            network.apply(&entry.value)?;
        }
        settings.network.width = keys.width.or(settings.network.width);
        settings.network.depth = keys.depth.or(settings.network.depth);
        self.apply_to_stages(&mut settings.stages)?;
        for (label, term) in &keys.terms {
            let below = settings.terms.entry(label.clone()).or_default();
            below.weight = term.weight.or(below.weight);
            below.points = term.points.or(below.points);
            below.sampler = term.sampler.or(below.sampler);
            below.batch = term.batch.or(below.batch);
            below.quadrature = term.quadrature.or(below.quadrature);
        }
        settings.set.extend(keys.set.clone());
        settings.time = keys.time.or(settings.time);
        settings.tolerance = keys.tolerance.or(settings.tolerance);
        settings.points = keys.points.or(settings.points);
        settings.seed = keys.seed.or(settings.seed);
        settings.device = keys.device.or(settings.device);
        settings.threads = keys.threads.or(settings.threads);
        settings.engine = keys.engine.or(settings.engine);
        settings.checkpoint_every = keys.checkpoint_every.or(settings.checkpoint_every);
        Ok(())
    }

    fn apply_to_stages(&self, stages: &mut Vec<Stage>) -> Result<()> {
        let keys = &self.keys;
        if !self.stages.is_empty() {
            stages.clone_from(&self.stages);
        }
        if let Some(optimizer) = keys.optimizer {
            let own = stages
                .iter()
                .find(|stage| stage.optimizer == optimizer)
                .cloned();
            *stages = vec![own.unwrap_or(Stage {
                optimizer,
                ..Stage::default()
            })];
        }
        let changes_stages = keys.steps.is_some()
            || keys.lr.is_some()
            || keys.precision.is_some()
            || keys.published.is_some();
        if stages.is_empty() && changes_stages {
            stages.push(Stage::default());
        }
        if let Some(steps) = keys.steps {
            share_steps(stages, steps);
        }
        for key in ["lr", "published"] {
            // It is enough that one stage takes it.
            let stage = stages.iter().max_by_key(|stage| stage.optimizer.takes(key));
            if let Some((entry, stage)) = self.tree.entry(key).zip(stage) {
                stage.optimizer.require(key, entry.span)?;
            }
        }
        for stage in stages {
            stage.precision = keys.precision.or(stage.precision);
            if stage.optimizer.takes("lr") {
                stage.lr = keys.lr.or(stage.lr);
            }
            if stage.optimizer.takes("published") {
                stage.published = keys.published.or(stage.published);
            }
        }
        Ok(())
    }
}

/// Divides a step budget in proportion to the stages' own, or equally unless all have one.
/// A stage that is left no step is dropped.
pub fn share_steps(stages: &mut Vec<Stage>, total: usize) {
    let stated: Option<Vec<_>> = stages.iter().map(|stage| stage.steps).collect();
    let shares = stated.unwrap_or_else(|| vec![1; stages.len()]);
    let whole: u128 = shares.iter().map(|&share| share as u128).sum();
    let (mut passed, mut given) = (0, 0);
    for (stage, share) in stages.iter_mut().zip(shares) {
        passed += share as u128;
        let end = (passed * total as u128 / whole) as usize;
        stage.steps = Some(end - given);
        given = end;
    }
    stages.retain(|stage| stage.steps != Some(0));
}
