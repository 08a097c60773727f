//! The architectures, each written once as a small graph of layers.

mod architectures;
mod feature;
mod layer;

use serde::{Deserialize, Serialize};

use crate::geometry::Coordinate;
use crate::problem::Share;
use crate::random::Random;
use crate::settings::{Activation, Init, NetworkKind, NetworkSettings};

pub use feature::{Apex, Feature};
pub use layer::{Layer, Pointwise};

/// The spread of the sines' first frequencies in an apex's distance and direction.
const APEX_FREQUENCY: f64 = 0.5;
/// Above this spread of frequencies, a solution counts as a wave.
pub const FAST: f64 = 4.0;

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
    #[serde(default)]
    pub sines: Option<Sines>,
    pub init: Init,
    #[serde(default)]
    pub factorize: bool,
}

/// A first layer of sines whose frequencies and phases are trained.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sines {
    pub width: usize,
    /// The standard deviation of the first frequencies: one for all coordinates, or one for each.
    pub scale: Vec<f64>,
    /// The singular points whose distances and directions the layer reads beside the coordinates.
    pub apexes: Vec<Apex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fourier {
    /// The number of frequencies; each gives a cosine and a sine.
    pub features: usize,
    pub scale: f64,
}

/// What a block of weights does, which decides the norm that its updates are measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Input,
    /// A first layer that reads Fourier features, whose number grows with the width.
    Embedded,
    Hidden,
    Output,
    Bias,
    Scalar,
}

/// A row-major piece of the flat weight vector. A matrix is outputs × inputs, a bias one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub name: String,
    pub role: Role,
    pub offset: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Block {
    pub fn size(&self) -> usize {
        self.rows * self.columns
    }

    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.size()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub design: Design,
    pub features: Vec<Feature>,
    /// The field of each output.
    #[serde(default)]
    pub fields: Vec<usize>,
    /// The first reads the features, and the last has one row for each field.
    pub layers: Vec<Layer>,
    pub blocks: Vec<Block>,
    /// The Fourier frequencies, frequencies × features.
    pub frequencies: Vec<f64>,
}

impl Network {
    pub fn new(
        design: &Design,
        coordinates: &[Coordinate],
        share: &Share,
        random: &mut Random,
    ) -> Self {
        let mut network = Self::outline(design, coordinates, share);
        let scale = design.fourier.map_or(1.0, |fourier| fourier.scale);
        let count = design.frequencies() * network.features.len();
        network.frequencies = (0..count).map(|_| scale * random.normal()).collect();
        network
    }

    fn outline(design: &Design, coordinates: &[Coordinate], share: &Share) -> Self {
        let mut features = Feature::of(
            coordinates,
            share.centre,
            design.sines.as_ref().map_or(&[], |sines| &sines.apexes),
        );
        if let Some(arguments) = &share.arguments {
            features.retain(|feature| feature.axis().is_some_and(|axis| arguments.contains(&axis)));
        }
        let (layers, blocks) = architectures::build(design, features.len(), share.fields.len());
        Self {
            design: design.clone(),
            features,
            fields: share.fields.clone(),
            layers,
            blocks,
            frequencies: Vec::new(),
        }
    }

    /// The number of trained weights.
    pub fn size(&self) -> usize {
        self.blocks.iter().map(Block::size).sum()
    }

    /// Draws this network's part of a model's weights, which are zero so far.
    pub fn initialise(&self, weights: &mut [f64], random: &mut Random) {
        for block in &self.blocks {
            let deviation = match (self.design.init, block.role) {
                (_, Role::Scalar) | (Init::Xavier, Role::Bias) => continue,
                (Init::Xavier, _) => (2.0 / (block.rows + block.columns) as f64).sqrt(),
                // The layers carry the factor 1/√fan-in, so that the tangent kernel has a limit.
                (Init::Ntk, _) => 1.0,
            };
            weights[block.range()].fill_with(|| deviation * random.normal());
        }
        if let (Some(Sines { scale, .. }), [frequencies, phases, ..]) =
            (&self.design.sines, &self.blocks[..])
        {
            for (row, weights) in weights[frequencies.range()]
                .chunks_mut(frequencies.columns)
                .enumerate()
            {
                for (weight, feature) in weights.iter_mut().zip(&self.features) {
                    let spread = feature
                        .axis()
                        .map_or(APEX_FREQUENCY, |axis| scale[axis % scale.len()]);
                    *weight = spread * random.normal();
                    // A fast wave is found only by a sine that starts near it, so every third one starts near the fastest.
                    if spread > FAST && row % 3 == 0 && matches!(feature, Feature::Scaled(_)) {
                        *weight = spread.copysign(*weight) * (1.25 + 0.12 * random.normal());
                    }
                }
            }
            weights[phases.range()].fill_with(|| std::f64::consts::TAU * (random.uniform() - 0.5));
        }
        self.factorize(weights, random);
    }

    /// Draws each row's gain, and divides the row by it, so that the function stays the same.
    fn factorize(&self, weights: &mut [f64], random: &mut Random) {
        for layer in &self.layers {
            let &Layer::Dense {
                matrix,
                gain: Some(gain),
                ..
            } = layer
            else {
                continue;
            };
            let matrix = &self.blocks[matrix];
            for (row, place) in self.blocks[gain].range().enumerate() {
                let gain = libm::exp(1.0 + 0.1 * random.normal());
                weights[place] = gain;
                let row = &mut weights[matrix.offset + row * matrix.columns..][..matrix.columns];
                row.iter_mut().for_each(|weight| *weight /= gain);
            }
        }
    }
}

impl Design {
    /// The design of a named network. One that could grow takes this one's width unless it states its own.
    pub fn beside(&self, stated: &NetworkSettings) -> Self {
        let kind = stated.kind.unwrap_or(NetworkKind::Mlp);
        let init = stated.init.unwrap_or(Init::Xavier);
        let follows = kind == NetworkKind::Mlp && init == Init::Xavier;
        let width = stated
            .width
            .unwrap_or(if follows { self.width } else { 16 });
        let is_pirate = kind == NetworkKind::Pirate;
        let fourier = stated.fourier.or(is_pirate.then(Default::default));
        Self {
            kind,
            width,
            depth: stated.depth.unwrap_or(if is_pirate { 1 } else { 4 }),
            activation: stated.activation.unwrap_or(Activation::Tanh),
            fourier: fourier.map(|fourier| Fourier {
                features: (fourier.features).unwrap_or(stated.width.unwrap_or(16).div_ceil(2)),
                scale: fourier.scale.unwrap_or(2.0),
            }),
            sines: stated.sines.clone().map(|sines| Sines {
                width: sines.width.unwrap_or(width),
                scale: sines.scale.unwrap_or(vec![2.0]),
                apexes: Vec::new(),
            }),
            init,
            factorize: stated.factorize == Some(true),
        }
    }

    /// The number of Fourier frequencies.
    pub fn frequencies(&self) -> usize {
        match self.kind {
            NetworkKind::Pirate => self.width.div_ceil(2),
            _ => self.fourier.map_or(0, |fourier| fourier.features),
        }
    }

    /// The number of trained weights, found without making them.
    pub fn size(&self, coordinates: &[Coordinate], share: &Share) -> usize {
        Network::outline(self, coordinates, share).size()
    }
}
