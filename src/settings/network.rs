//! The options of a `network` statement.

use serde::{Deserialize, Serialize};

use super::read::error_at;
use super::{Activation, Entry, Init, Kind, NetworkKind, Value, range};
use crate::diagnostic::{Diagnostic, Result, Span};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NetworkSettings {
    pub kind: Option<NetworkKind>,
    #[serde(deserialize_with = "range::count")]
    pub width: Option<usize>,
    /// Hidden layers, or the blocks of `pirate`.
    #[serde(alias = "blocks", deserialize_with = "range::count")]
    pub depth: Option<usize>,
    pub activation: Option<Activation>,
    pub fourier: Option<FourierSettings>,
    pub sines: Option<SineSettings>,
    pub init: Option<Init>,
    /// Whether each row of a matrix is a trained gain times a trained direction.
    pub factorize: Option<bool>,
}

/// A first layer of sines whose frequencies and phases are trained.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SineSettings {
    #[serde(deserialize_with = "range::count")]
    pub width: Option<usize>,
    /// The spread of the first frequencies: one for all coordinates, or one for each.
    #[serde(deserialize_with = "range::positives")]
    pub scale: Option<Vec<f64>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FourierSettings {
    /// Frequencies, each of which gives a cosine and a sine. The width fixes those of `pirate`.
    #[serde(deserialize_with = "range::count")]
    pub features: Option<usize>,
    #[serde(deserialize_with = "range::positive")]
    pub scale: Option<f64>,
}

impl NetworkSettings {
    /// Reads `network KIND { options }`; `span` is the kind's.
    pub fn from_spec(kind: &str, span: Span, mut options: Vec<Entry>) -> Result<Self> {
        let name = Value::new(Kind::Word(kind.to_owned()), Some(span));
        options.insert(0, Entry::new("kind", Some(span), name));
        let mut network = Self::default();
        network.apply(&Value::table(options))?;
        Ok(network)
    }

    pub fn patches() -> Self {
        Self {
            kind: Some(NetworkKind::Patches),
            ..Self::default()
        }
    }

    /// Whether the network's form is one that can be widened without changing its function.
    pub fn can_grow(&self) -> bool {
        self.kind.is_none_or(|kind| kind == NetworkKind::Mlp) && self.init != Some(Init::Ntk)
    }

    /// Whether nothing is stated about its kind, its first layer or its activation.
    pub fn leaves_form_open(&self) -> bool {
        self.kind.is_none() && self.fourier.is_none() && self.activation.is_none()
    }

    /// Changes the network by a kind alone or by a table of options. Another kind drops the
    /// options that were meant for this one.
    pub(super) fn apply(&mut self, options: &Value) -> Result<()> {
        let stated = Self::read(options)?;
        if stated.kind.is_some() && self.kind.is_some() && stated.kind != self.kind {
            *self = Self::default();
        }
        let fourier = match (stated.fourier, self.fourier) {
            (Some(new), Some(old)) => Some(FourierSettings {
                features: new.features.or(old.features),
                scale: new.scale.or(old.scale),
            }),
            (new, old) => new.or(old),
        };
        *self = Self {
            kind: stated.kind.or(self.kind),
            width: stated.width.or(self.width),
            depth: stated.depth.or(self.depth),
            activation: stated.activation.or(self.activation),
            fourier,
            sines: stated.sines.or(self.sines.take()),
            init: stated.init.or(self.init),
            factorize: stated.factorize.or(self.factorize),
        };
        self.refuse_unused(options)
    }

    pub(super) fn read(options: &Value) -> Result<Self> {
        if let Kind::Word(_) = options.kind {
            return Ok(Self {
                kind: options.read_as("network")?,
                ..Self::default()
            });
        }
        if let Some(entry) = options.entry("kind") {
            entry.value.read_as::<NetworkKind>("network")?;
        }
        options.read_as("network")
    }

    fn refuse_unused(&mut self, options: &Value) -> Result<()> {
        let unused = |message: &str, entry: Option<&Entry>| -> Diagnostic {
            let span = entry.map_or(options.span, |entry| entry.span);
            error_at("unused-option", message.to_owned(), span)
        };
        if self.kind == Some(NetworkKind::Patches) && *self != Self::patches() {
            let entry = options.entries().find(|entry| entry.key != "kind");
            return Err(unused("the network `patches` has no options", entry)
                .help("it chooses its boxes and degrees by the error"));
        }
        if self.sines.is_some()
            && (self.fourier.is_some() || self.kind == Some(NetworkKind::Pirate))
        {
            return Err(unused(
                "`sines` take the place of Fourier features",
                options.entry("sines"),
            )
            .help("use them in an `mlp` or `modified-mlp` without `fourier`"));
        }
        if self.kind != Some(NetworkKind::Pirate) {
            return match options.entry("blocks") {
                Some(entry) => Err(
                    unused("only the network `pirate` has `blocks`", Some(entry))
                        .help("`depth` is the number of hidden layers"),
                ),
                None => Ok(()),
            };
        }
        // A count that agrees with the width says nothing, and must not outlive that width.
        let features = self
            .fourier
            .as_mut()
            .and_then(|fourier| fourier.features.take());
        if features.is_some() && features != self.width.map(|width| width.div_ceil(2)) {
            let entry = options
                .entry("fourier")
                .and_then(|entry| entry.value.entry("features"));
            return Err(
                unused("the network `pirate` does not use `features`", entry)
                    .help("it has `width`/2 frequencies, so set `width`"),
            );
        }
        Ok(())
    }
}
