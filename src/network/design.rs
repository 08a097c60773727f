//! A network's form and size.

use serde::{Deserialize, Serialize};

use crate::analysis::SingularPoint;
use crate::settings::{
    Activation, FourierSettings, Init, NetworkKind, NetworkSettings, SineSettings,
};

/// The width of a named network that states none and cannot grow.
const NAMED_WIDTH: usize = 16;
/// The spread of Fourier or sine frequencies where nothing suggests another.
const FREQUENCY_SCALE: f64 = 2.0;

/// A network's settings with nothing left open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    pub kind: NetworkKind,
    pub width: usize,
    /// Hidden layers or, for `pirate`, blocks.
    pub depth: usize,
    pub activation: Activation,
    /// `pirate` always has `width`/2 frequencies, rounded up, and takes only the scale from here.
    pub fourier: Option<Fourier>,
    pub sines: Option<Sines>,
    pub init: Init,
    pub factorize: bool,
}

/// A first layer of sines whose frequencies and phases are trained.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sines {
    pub width: usize,
    /// The standard deviation of the first frequencies: one for all coordinates, or one for each.
    pub scale: Vec<f64>,
    /// The singular points whose distances and directions the layer reads beside the coordinates.
    #[serde(rename = "apexes")]
    pub singular_points: Vec<SingularPoint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fourier {
    /// The number of frequencies; each gives a cosine and a sine.
    pub features: usize,
    pub scale: f64,
}

/// What a design takes where its settings are silent.
pub struct Defaults {
    pub kind: NetworkKind,
    pub width: usize,
    pub depth: usize,
    pub activation: Activation,
    pub fourier: Fourier,
    pub sines: Sines,
    /// Whether the first layer is sines though the settings do not ask for them.
    pub has_sines: bool,
}

impl Defaults {
    /// Those that need no knowledge of the problem.
    pub fn of(kind: NetworkKind, width: usize) -> Self {
        Self {
            kind,
            width,
            depth: if kind == NetworkKind::Pirate { 1 } else { 4 },
            activation: Activation::Tanh,
            fourier: Fourier {
                features: width.div_ceil(2),
                scale: FREQUENCY_SCALE,
            },
            sines: Sines {
                width,
                scale: vec![FREQUENCY_SCALE],
                singular_points: Vec::new(),
            },
            has_sines: false,
        }
    }
}

impl Design {
    /// What the settings state, and `defaults` for the rest.
    pub fn new(stated: &NetworkSettings, defaults: Defaults) -> Self {
        let kind = stated.kind.unwrap_or(defaults.kind);
        let fourier = (stated.fourier).or((kind == NetworkKind::Pirate).then(Default::default));
        let sines = (stated.sines.clone()).or(defaults.has_sines.then(Default::default));
        Self {
            kind,
            width: stated.width.unwrap_or(defaults.width),
            depth: stated.depth.unwrap_or(defaults.depth),
            activation: stated.activation.unwrap_or(defaults.activation),
            fourier: fourier.map(|fourier| Fourier {
                features: fourier.features.unwrap_or(defaults.fourier.features),
                scale: fourier.scale.unwrap_or(defaults.fourier.scale),
            }),
            sines: sines.map(|sines| Sines {
                width: sines.width.unwrap_or(defaults.sines.width),
                scale: sines.scale.unwrap_or(defaults.sines.scale),
                singular_points: defaults.sines.singular_points,
            }),
            init: stated.init.unwrap_or(Init::Xavier),
            factorize: stated.factorize == Some(true),
        }
    }

    /// The design of a named network. One that could grow takes this one's width unless it states its own.
    pub fn beside(&self, stated: &NetworkSettings) -> Self {
        let follows = stated.can_grow();
        let own_width = stated.width.unwrap_or(NAMED_WIDTH);
        let width = (stated.width).unwrap_or(if follows { self.width } else { own_width });
        let mut defaults = Defaults::of(stated.kind.unwrap_or(NetworkKind::Mlp), width);
        defaults.fourier.features = own_width.div_ceil(2);
        Self::new(stated, defaults)
    }

    /// The settings that state all of it.
    pub fn settings(&self) -> NetworkSettings {
        NetworkSettings {
            kind: Some(self.kind),
            width: Some(self.width),
            depth: Some(self.depth),
            activation: Some(self.activation),
            fourier: self.fourier.map(|fourier| FourierSettings {
                features: (self.kind != NetworkKind::Pirate).then_some(fourier.features),
                scale: Some(fourier.scale),
            }),
            sines: self.sines.clone().map(|sines| SineSettings {
                width: Some(sines.width),
                scale: Some(sines.scale),
            }),
            init: Some(self.init),
            factorize: self.factorize.then_some(true),
        }
    }

    /// The number of Fourier frequencies.
    pub fn frequencies(&self) -> usize {
        match self.kind {
            NetworkKind::Pirate => self.width.div_ceil(2),
            _ => self.fourier.map_or(0, |fourier| fourier.features),
        }
    }
}
