//! Small least-squares problems whose Jacobians are written out.

use candle_core::{DType, Tensor};

use super::{RATE, numbers};
use crate::compile::{Factor, FactorChannel, Matrix};
use crate::device::under_test;
use crate::diagnostic::Result;
use crate::engine::{FactorVisitor, KernelCost, Objective};
use crate::linalg::Symmetric;
use crate::network::{Block, Role};
use crate::optim::{Optimizer, build};
use crate::random::Random;
use crate::settings::Stage;

/// A residual and its row of the Jacobian.
pub struct Row {
    pub value: f64,
    pub slopes: Vec<f64>,
    /// Its point set and its layer's input, if the row is `adjoint ⊗ (input, 1)`.
    sample: Option<(usize, Vec<f64>)>,
}

fn row(value: f64, slopes: Vec<f64>) -> Row {
    Row {
        value,
        slopes,
        sample: None,
    }
}

type Model = dyn Fn(&[f64]) -> Vec<Row>;

pub struct Dense {
    pub blocks: Vec<Block>,
    pub start: Vec<f64>,
    /// Where the loss is zero.
    pub answer: Vec<f64>,
    pub model: Box<Model>,
    last_value: f64,
}

fn blocks(shapes: &[(Role, usize, usize)]) -> Vec<Block> {
    let mut size = 0;
    let block = |&(role, rows, columns): &(Role, usize, usize)| {
        size += rows * columns;
        Block {
            name: String::new(),
            role,
            offset: size - rows * columns,
            rows,
            columns,
        }
    };
    shapes.iter().map(block).collect()
}

fn normals(count: usize, random: &mut Random) -> Vec<f64> {
    (0..count).map(|_| random.normal()).collect()
}

pub fn inner(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn like(weights: &Tensor, values: Vec<f64>) -> Result<Tensor> {
    Ok(Tensor::new(values, weights.device())?.to_dtype(weights.dtype())?)
}

impl Dense {
    /// `½ Σ stiffness(i) · weight²`, over blocks of every role and shape.
    pub fn bowl(stiffness: fn(usize) -> f64) -> Self {
        use Role::*;
        let blocks = blocks(&[
            (Input, 6, 2),
            (Bias, 6, 1),
            (Hidden, 9, 6),
            (Scalar, 1, 1),
            (Hidden, 5, 9),
            (Hidden, 5, 5),
            (Embedded, 2, 40),
            (Output, 2, 5),
        ]);
        let size = blocks.iter().map(Block::size).sum();
        let spring = move |(i, weight): (usize, &f64)| {
            let mut slopes = vec![0.0; size];
            slopes[i] = (0.5 * stiffness(i)).sqrt();
            row(slopes[i] * weight, slopes)
        };
        Self {
            blocks,
            start: normals(size, &mut Random::new(1)),
            answer: vec![0.0; size],
            last_value: f64::NAN,
            model: Box::new(move |weights| weights.iter().enumerate().map(spring).collect()),
        }
    }

    pub fn rosenbrock() -> Self {
        Self {
            blocks: blocks(&[(Role::Output, 1, 2)]),
            start: vec![-1.2, 1.0],
            answer: vec![1.0; 2],
            last_value: f64::NAN,
            model: Box::new(|w| {
                let valley = row(10.0 * (w[1] - w[0] * w[0]), vec![-20.0 * w[0], 10.0]);
                vec![valley, row(1.0 - w[0], vec![-1.0, 0.0])]
            }),
        }
    }

    /// Fits one layer `f(Wx + b)`, where `f(z) = z + bend·sin z`. Each point set mixes the outputs
    /// in its own way, so without a bend `JᵀJ` is exactly a Kronecker product for each set.
    pub fn layer(sets: usize, bend: f64) -> Self {
        const ROWS: usize = 3;
        const COLUMNS: usize = 4;
        let random = &mut Random::new(2);
        let [start, answer] = [(); 2].map(|_| normals(ROWS * (COLUMNS + 1), random));
        let mut samples = Vec::new();
        for set in 0..sets {
            let mixes = [(); ROWS + 2].map(|_| normals(ROWS, random));
            for _ in 0..9 {
                let x = normals(COLUMNS, random);
                samples.extend(mixes.iter().map(|mix| (set, x.clone(), mix.clone())));
            }
        }
        let truth = answer.clone();
        let model = move |weights: &[f64]| {
            let each = |(set, x, mix): &(usize, Vec<f64>, Vec<f64>)| {
                let z = |w: &[f64], i: usize| inner(&w[i * COLUMNS..], x) + w[ROWS * COLUMNS + i];
                let f = |w: &[f64], i| z(w, i) + bend * z(w, i).sin();
                let adjoint = (0..ROWS).map(|i| mix[i] * (1.0 + bend * z(weights, i).cos()));
                let outer = adjoint.clone().flat_map(|g| x.iter().map(move |x| g * x));
                Row {
                    value: (0..ROWS)
                        .map(|i| mix[i] * (f(weights, i) - f(&truth, i)))
                        .sum(),
                    slopes: outer.chain(adjoint).collect(),
                    sample: Some((*set, x.clone())),
                }
            };
            samples.iter().map(each).collect()
        };
        Self {
            blocks: blocks(&[(Role::Hidden, ROWS, COLUMNS), (Role::Bias, ROWS, 1)]),
            start,
            answer,
            last_value: f64::NAN,
            model: Box::new(model),
        }
    }

    pub fn weights(&self, dtype: DType) -> Tensor {
        let weights = Tensor::new(&self.start[..], &under_test()).unwrap();
        weights.to_dtype(dtype).unwrap()
    }

    pub fn optimizer(&self, stage: &Stage, dtype: DType) -> Box<dyn Optimizer> {
        build(stage, &self.blocks, &self.weights(dtype)).unwrap()
    }

    pub fn descend(&mut self, optimizer: &mut dyn Optimizer, weights: &mut Tensor, steps: usize) {
        for _ in 0..steps {
            optimizer.step(self, weights, RATE).unwrap();
        }
    }

    /// The weights after some steps from the start.
    pub fn run(&mut self, stage: &Stage, dtype: DType, steps: usize) -> Vec<f64> {
        let mut weights = self.weights(dtype);
        self.descend(&mut *self.optimizer(stage, dtype), &mut weights, steps);
        numbers(&weights)
    }

    fn at(&self, weights: &Tensor) -> Vec<Row> {
        (self.model)(&numbers(weights))
    }

    fn jacobian(&self, weights: &Tensor) -> Result<Tensor> {
        let rows = self.at(weights).into_iter().map(|row| row.slopes);
        Ok(Tensor::new(rows.collect::<Vec<_>>(), weights.device())?)
    }
}

fn square(matrix: &Tensor) -> Result<Symmetric> {
    let mut square = Symmetric::zeros(matrix.dim(0)?, matrix.device())?;
    square.add_square(matrix)?;
    Ok(square)
}

impl Objective for Dense {
    fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    fn rows(&self) -> usize {
        (self.model)(&self.start).len()
    }

    fn value(&mut self, weights: &Tensor) -> Result<f64> {
        self.last_value = self.at(weights).iter().map(|r| r.value * r.value).sum();
        self.last_value()
    }

    fn gradient(&mut self, weights: &Tensor) -> Result<Tensor> {
        self.value(weights)?;
        let twice = (self.residuals(weights)? * 2.0)?;
        self.pullback(weights, &twice)
    }

    fn last_value(&mut self) -> Result<f64> {
        Ok(self.last_value)
    }

    fn residuals(&mut self, weights: &Tensor) -> Result<Tensor> {
        like(weights, self.at(weights).iter().map(|r| r.value).collect())
    }

    fn pullback(&mut self, weights: &Tensor, vector: &Tensor) -> Result<Tensor> {
        let (rows, vector) = (self.at(weights), numbers(vector));
        let entry = |i: usize| rows.iter().zip(&vector).map(|(r, v)| r.slopes[i] * v).sum();
        like(weights, (0..self.start.len()).map(entry).collect())
    }

    fn pushforward(&mut self, weights: &Tensor, direction: &Tensor) -> Result<Tensor> {
        let (rows, along) = (self.at(weights), numbers(direction));
        like(
            weights,
            rows.iter().map(|r| inner(&r.slopes, &along)).collect(),
        )
    }

    fn gram(&mut self, weights: &Tensor) -> Result<Symmetric> {
        square(&self.jacobian(weights)?.t()?)
    }

    fn kernel(&mut self, weights: &Tensor) -> Result<Symmetric> {
        square(&self.jacobian(weights)?)
    }

    fn kernel_cost(&self) -> KernelCost {
        KernelCost {
            products: self.start.len(),
            values: self.start.len(),
        }
    }

    fn factors(&mut self, weights: &Tensor, visit: &mut FactorVisitor) -> Result<()> {
        let Block { rows, columns, .. } = self.blocks[0];
        for row in self.at(weights) {
            let Some((set, input)) = row.sample else {
                continue;
            };
            let channel = FactorChannel {
                adjoint: like(weights, row.slopes[rows * columns..].to_vec())?.unsqueeze(1)?,
                input: like(weights, input)?.unsqueeze(1)?,
                columns: 0..columns,
            };
            let factor = Factor {
                matrix: Matrix {
                    fixed: false,
                    offset: 0,
                    rows,
                    columns,
                },
                bias: Some(rows * columns),
                channels: vec![channel],
            };
            visit(set, &[factor])?;
        }
        Ok(())
    }
}
