//! K-FAC for PINNs (Dangel, Müller and Zeinhofer, 2024).
//!
//! A layer's block of `JᵀJ` is taken to be `Σ A ⊗ B` over the point sets: `A` is the covariance of
//! the layer's inputs and `B` that of its adjoints, with each derivative channel as one more sample.

use std::collections::BTreeMap;

use candle_core::{DType, Device, Tensor};

use super::state::{restore, save_numbers, saved_steps};
use super::wolfe::{Method, Move, Point};
use crate::compile::Factor;
use crate::device;
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::{KroneckerSum, dot, mean_diagonal, product, weighted_sum};
use crate::network::{Block, Role};

/// The steps between measurements of the covariances, which cost several gradients.
const REFRESH: usize = 5;
/// What a running average keeps at each measurement.
const DECAY: f64 = 0.9;
/// What is added to a covariance's eigenvalues, as a share of their mean.
const DAMPING: f64 = 1e-5;

pub struct Kfac {
    layers: Vec<Layer>,
    steps: usize,
    /// The last step, which serves as momentum.
    previous: Tensor,
    /// Follows from the covariances. A layer that has none takes the plain gradient.
    systems: Vec<Option<KroneckerSum>>,
}

/// A matrix with its bias as one more column. A trained scalar is a bias alone.
struct Layer {
    offset: usize,
    rows: usize,
    columns: usize,
    bias: Option<usize>,
    /// The running `[A, B]` of each point set.
    covariances: BTreeMap<usize, [Tensor; 2]>,
}

impl Layer {
    fn all(blocks: &[Block]) -> Vec<Self> {
        let new = |offset, rows, columns, bias| Self {
            offset,
            rows,
            columns,
            bias,
            covariances: BTreeMap::new(),
        };
        let mut layers = Vec::new();
        let is_bias = |block: &&Block| block.role == Role::Bias;
        let mut rest = blocks;
        while let [block, after @ ..] = rest {
            rest = after;
            if block.role == Role::Scalar {
                layers.extend(block.range().map(|at| new(at, 1, 0, Some(at))));
                continue;
            }
            // A factorized layer has a bias and a gain, and applies each as a matrix of its own.
            let mut bias = None;
            if !is_bias(&block) && after.iter().take_while(is_bias).count() == 1 {
                (bias, rest) = (Some(after[0].offset), &after[1..]);
            }
            layers.push(new(block.offset, block.rows, block.columns, bias));
        }
        layers
    }

    fn inputs(&self) -> usize {
        self.columns + usize::from(self.bias.is_some())
    }

    /// The offset and columns of the matrix and of the bias, where it has them.
    fn parts(&self) -> impl Iterator<Item = (usize, usize)> {
        let matrix = (self.columns > 0).then_some((self.offset, self.columns));
        matrix.into_iter().chain(self.bias.map(|bias| (bias, 1)))
    }

    fn zeros(&self, device: &Device) -> Result<[Tensor; 2]> {
        let zeros = |size| Tensor::zeros((size, size), DType::F64, device);
        Ok([zeros(self.inputs())?, zeros(self.rows)?])
    }

    /// Adds a chunk's `HHᵀ` and `GGᵀ` to `sums`, and counts its samples.
    fn measure(&self, factor: &Factor<Tensor>, sums: &mut ([Tensor; 2], usize)) -> Result<()> {
        let ([a, b], samples) = sums;
        let square = |x: &Tensor| -> Result<_> { Ok(product(x, &x.t()?)?.to_dtype(DType::F64)?) };
        for (index, channel) in factor.channels.iter().enumerate() {
            let points = channel.adjoint.dim(1)?;
            *samples += points;
            *b = (&*b + square(&channel.adjoint)?)?;
            let (mut before, mut after) =
                (channel.columns.start, self.inputs() - channel.columns.end);
            let mut input = Some(channel.input.clone()).filter(|_| !channel.columns.is_empty());
            if index == 0 && self.bias.is_some() {
                let ones = Tensor::ones((1, points), channel.adjoint.dtype(), a.device())?;
                (input, before) = match input {
                    Some(input) => {
                        let padded = input.pad_with_zeros(0, 0, after - 1)?;
                        (Some(Tensor::cat(&[padded, ones], 0)?), before)
                    }
                    None => (Some(ones), self.columns),
                };
                after = 0;
            }
            if let Some(input) = input {
                let rows = square(&input)?.pad_with_zeros(0, before, after)?;
                *a = (&*a + rows.pad_with_zeros(1, before, after)?)?;
            }
        }
        Ok(())
    }

    /// Each set's `[A, B]`, scaled so that the mean eigenvalue of `A` is 1.
    fn balanced(&self) -> Result<Vec<(usize, [Tensor; 2])>> {
        let mut terms = Vec::new();
        for (&set, [a, b]) in &self.covariances {
            let size = mean_diagonal(a)?;
            if size > 0.0 {
                terms.push((set, [(a / size)?, (b * size)?]));
            }
        }
        Ok(terms)
    }
}

impl Kfac {
    /// `zeros` is in f64, and as long as the weights.
    pub fn new(blocks: &[Block], zeros: Tensor) -> Self {
        Self {
            layers: Layer::all(blocks),
            steps: 0,
            previous: zeros,
            systems: Vec::new(),
        }
    }

    fn measure(&mut self, objective: &mut dyn Objective, weights: &Tensor) -> Result<()> {
        let mut sums = BTreeMap::new();
        objective.factors(weights, &mut |set, factors| {
            for factor in factors {
                let offset = factor.matrix.offset;
                if let Ok(index) = self.layers.binary_search_by_key(&offset, |l| l.offset) {
                    let layer = &self.layers[index];
                    let sums = sums
                        .entry((index, set))
                        .or_insert((layer.zeros(weights.device())?, 0));
                    layer.measure(factor, sums)?;
                }
            }
            Ok(())
        })?;
        for ((index, set), ([a, b], samples)) in sums {
            let (a, covariances) = ((a / samples as f64)?, &mut self.layers[index].covariances);
            let blend = |old, new| weighted_sum(DECAY, old, 1.0 - DECAY, new);
            let averages = match covariances.get(&set) {
                Some([old_a, old_b]) => [blend(old_a, &a)?, blend(old_b, &b)?],
                None => [a, b],
            };
            covariances.insert(set, averages);
        }
        Ok(())
    }

    /// Each `B` is damped by a share of its set's largest. A share of its own would allow a huge
    /// step in a layer that the loss hardly feels.
    fn factorise(&mut self) -> Result<()> {
        let layers = self.layers.iter().map(Layer::balanced);
        let layers = layers.collect::<Result<Vec<_>>>()?;
        let mut largest = BTreeMap::new();
        for (set, [_, b]) in layers.iter().flatten() {
            let largest = largest.entry(*set).or_insert(0.0);
            *largest = mean_diagonal(b)?.max(*largest);
        }
        let damped = |matrix: &Tensor, size: f64| {
            let identity = Tensor::eye(matrix.dim(0)?, DType::F64, matrix.device())?;
            weighted_sum(1.0, matrix, DAMPING * size, &identity)
        };
        self.systems = device::each(self.previous.device(), layers, |terms| {
            let felt = terms.iter().filter(|(set, _)| largest[set] > 0.0);
            let terms = felt.map(|(set, [a, b])| Ok([damped(a, 1.0)?, damped(b, largest[set])?]));
            KroneckerSum::new(terms.collect::<Result<_>>()?)
        })?;
        Ok(())
    }

    fn precondition(&self, gradient: &Tensor) -> Result<Tensor> {
        let natural = gradient.force_contiguous()?;
        for (layer, system) in self.layers.iter().zip(&self.systems) {
            let Some(system) = system else { continue };
            let view = |(offset, columns)| {
                gradient
                    .narrow(0, offset, layer.rows * columns)?
                    .reshape((layer.rows, columns))
            };
            let parts = layer.parts().map(view).collect::<Result<Vec<_>, _>>()?;
            let (solved, mut first) = (system.solve(&Tensor::cat(&parts, 1)?)?, 0);
            for (offset, columns) in layer.parts() {
                let part = solved.narrow(1, first, columns)?.contiguous()?;
                natural.slice_set(&part.flatten_all()?, 0, offset)?;
                first += columns;
            }
        }
        Ok(natural)
    }

    /// The blend of the preconditioned gradient and the last step that is best for the exact
    /// Gauss-Newton model, so that neither a rate nor a momentum needs choosing.
    fn blend(&self, objective: &mut dyn Objective, start: &Point) -> Result<Tensor> {
        let natural = self.precondition(&start.gradient)?;
        let mut image = |vector: &Tensor| {
            objective.pushforward(&start.weights, &vector.to_dtype(start.weights.dtype())?)
        };
        let (u, v) = (image(&natural)?, image(&self.previous)?);
        let (uu, uv, vv) = (dot(&u, &u)?, dot(&u, &v)?, dot(&v, &v)?);
        let descent = |x| dot(x, &start.gradient).map(|slope| -0.5 * slope);
        let (p, q) = (descent(&natural)?, descent(&self.previous)?);
        let determinant = uu * vv - uv * uv;
        if determinant > 1e-6 * uu * vv {
            let [rate, momentum] = [p * vv - q * uv, q * uu - p * uv].map(|it| it / determinant);
            return weighted_sum(rate, &natural, momentum, &self.previous);
        }
        weighted_sum(p / uu, &natural, 0.0, &self.previous)
    }
}

impl Method for Kfac {
    fn direction(&mut self, objective: &mut dyn Objective, start: &Point) -> Result<Tensor> {
        if self.steps.is_multiple_of(REFRESH) {
            self.measure(objective, &start.weights)?;
            self.factorise()?;
        }
        self.steps += 1;
        self.blend(objective, start)
    }

    fn learn(&mut self, _: &Point, moved: Option<Move>) -> Result<()> {
        self.previous = moved.map_or_else(|| self.previous.zeros_like(), |it| Ok(it.step))?;
        Ok(())
    }

    fn save(&self) -> Result<Vec<(String, Tensor)>> {
        let mut state = save_numbers(&[("steps", &[self.steps as f64])]);
        state.push(("previous".into(), self.previous.clone()));
        for (index, layer) in self.layers.iter().enumerate() {
            for (set, [a, b]) in &layer.covariances {
                state.push((format!("{index}.inputs.{set}"), a.clone()));
                state.push((format!("{index}.adjoints.{set}"), b.clone()));
            }
        }
        Ok(state)
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        self.steps = saved_steps(state)?;
        restore(state, "previous", &mut self.previous)?;
        for (index, layer) in self.layers.iter_mut().enumerate() {
            layer.covariances.clear();
            let prefix = format!("{index}.inputs.");
            let set_of = |name: &String| name.strip_prefix(&prefix)?.parse::<usize>().ok();
            for set in state.iter().filter_map(|(name, _)| set_of(name)) {
                let [mut a, mut b] = layer.zeros(self.previous.device())?;
                restore(state, &format!("{prefix}{set}"), &mut a)?;
                restore(state, &format!("{index}.adjoints.{set}"), &mut b)?;
                layer.covariances.insert(set, [a, b]);
            }
        }
        self.factorise()
    }
}
