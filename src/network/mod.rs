//! The architectures, each written once as a small graph of layers.

mod architectures;
mod design;
mod feature;
mod layer;
pub mod patches;

use serde::{Deserialize, Serialize};

use crate::geometry::Coordinate;
use crate::problem::NetworkGroup;
use crate::random::Random;
use crate::settings::Init;

#[cfg(test)]
pub use design::Fourier;
pub use design::{Defaults, Design, Sines};
pub use feature::Feature;
pub use layer::{Layer, Pointwise};

/// The spread of the sines' first frequencies in a singular point's distance and direction.
const SINGULAR_FREQUENCY: f64 = 0.5;
/// Above this spread of frequencies, a solution counts as a wave.
pub const FAST: f64 = 4.0;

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
        group: &NetworkGroup,
        random: &mut Random,
    ) -> Self {
        let mut network = Self::outline(design, coordinates, group);
        let scale = design.fourier.map_or(1.0, |fourier| fourier.scale);
        let count = design.frequencies() * network.features.len();
        network.frequencies = (0..count).map(|_| scale * random.normal()).collect();
        network
    }

    fn outline(design: &Design, coordinates: &[Coordinate], group: &NetworkGroup) -> Self {
        let mut features = Feature::of(
            coordinates,
            group.centre,
            design
                .sines
                .as_ref()
                .map_or(&[], |sines| &sines.singular_points),
        );
        if let Some(arguments) = &group.arguments {
            features.retain(|feature| feature.axis().is_some_and(|axis| arguments.contains(&axis)));
        }
        let (layers, blocks) = architectures::build(design, features.len(), group.fields.len());
        Self {
            design: design.clone(),
            features,
            fields: group.fields.clone(),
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
                        .map_or(SINGULAR_FREQUENCY, |axis| scale[axis % scale.len()]);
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
    /// The number of trained weights, found without making them.
    pub fn size(&self, coordinates: &[Coordinate], group: &NetworkGroup) -> usize {
        Network::outline(self, coordinates, group).size()
    }
}
