//! Patches on a fixed mesh, as the loss that any optimizer takes.

use std::sync::Arc;

use candle_core::{DType, Device, Tensor};
use faer::{ColRef, Mat};

use super::estimate::Estimate;
use super::space::Space;
use super::system::{State, System};
use super::weighting::Weights;
use super::{Posed, Report, Setup, Solver};
use crate::compile::{Factor, FactorChannel, Matrix};
use crate::diagnostic::Result;
use crate::engine::{FactorVisitor, KernelCost, Objective, Pointwise};
use crate::linalg::Symmetric;
use crate::network::{Block, Role};

/// One patch's columns of the Jacobian, or one unknown's, in the rows that read it.
struct Columns {
    rows: Vec<usize>,
    entries: Mat<f64>,
}

pub struct PatchLoss {
    setup: Arc<Setup>,
    system: System,
    engine: Pointwise,
    rows: Weights,
    blocks: Vec<Block>,
    /// The weights of the last evaluation, what it gave, and its Jacobian once that is asked for.
    last: (Vec<f64>, State),
    jacobian: Option<Vec<Columns>>,
}

impl Solver {
    /// The loss on the solution's mesh. Its rows are weighted as at the start, with no emphasis on
    /// conservation, which only a direct solve can bear.
    pub fn loss(&mut self) -> Result<PatchLoss> {
        let (posed, mut engine) = (
            Posed {
                fit: None,
                ..self.shop.setup.posed()
            },
            self.shop.engine.twin()?,
        );
        let setup = Arc::new(Setup::new(&posed, self.shop.setup.viscosity)?.0);
        let system = System::new(
            &setup,
            Space::new(&setup, self.method.mesh(&setup)),
            &[],
            &engine,
        )?;
        if *system.space.patches != *self.solution.patches {
            self.solution.weights = self.solution.on(&setup, &system.space);
            self.solution.patches = system.space.patches.clone();
        }
        let start = self.shop.start(&system.space, false);
        let state = system.evaluate(&setup, &start, &mut engine)?;
        let rows = system.weights(&setup, &state, &vec![1.0; setup.fields()], 1.0, 1.0);
        let patches = system
            .pattern
            .groups
            .iter()
            .map(|group| (group.columns.clone(), Role::Bias));
        let unknowns = system
            .pattern
            .shared
            .clone()
            .map(|at| (at..at + 1, Role::Scalar));
        let block = |(own, role): (std::ops::Range<usize>, Role)| Block {
            name: format!("from{}", own.start),
            role,
            offset: own.start,
            rows: own.len(),
            columns: 1,
        };
        let blocks = patches.chain(unknowns).map(block).collect();
        Ok(PatchLoss {
            setup,
            system,
            engine,
            rows,
            blocks,
            last: (start, state),
            jacobian: None,
        })
    }

    /// Takes weights that another optimizer has found for that loss.
    pub fn adopt(&mut self, loss: &mut PatchLoss, weights: Vec<f64>) -> Result<()> {
        loss.move_to(&weights)?;
        let none = vec![0.0; loss.rows.rows.len()];
        self.report = Report::new(&Estimate::with(
            &loss.setup,
            &loss.system,
            (&loss.last.1, None),
            &loss.rows,
            &none,
        ));
        self.solution.weights = weights;
        Ok(())
    }
}

fn numbers(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(tensor.to_dtype(DType::F64)?.to_vec1()?)
}

fn like(other: &Tensor, values: Vec<f64>) -> Result<Tensor> {
    Ok(Tensor::new(values, &Device::Cpu)?.to_dtype(other.dtype())?)
}

impl PatchLoss {
    fn move_to(&mut self, weights: &[f64]) -> Result<()> {
        if self.last.0 != weights {
            self.last = (
                weights.to_vec(),
                self.system
                    .evaluate(&self.setup, weights, &mut self.engine)?,
            );
            self.jacobian.take_if(|_| !self.setup.is_linear());
        }
        Ok(())
    }

    fn jacobian(&mut self, weights: &Tensor) -> Result<impl Iterator<Item = (&Block, &Columns)>> {
        self.move_to(&numbers(weights)?)?;
        let pattern = &self.system.pattern;
        let columns = self.jacobian.get_or_insert_with(|| {
            let (mut all, mut shared): (Vec<Columns>, Mat<f64>) =
                (Vec::new(), Mat::zeros(pattern.rows(), pattern.shared.len()));
            for (patch, group) in pattern.groups.iter().enumerate() {
                let parts = self
                    .system
                    .entries(&self.setup, &self.last.1, &self.rows, patch)
                    .parts;
                let rows: Vec<usize> = pattern.parts[patch]
                    .iter()
                    .flat_map(|it| pattern.blocks[it.0].rows.clone())
                    .collect();
                let own = group.columns.len();
                let lines: Vec<_> = parts.iter().flat_map(Mat::row_iter).collect();
                for (&row, line) in rows.iter().zip(&lines) {
                    (0..shared.ncols()).for_each(|k| shared[(row, k)] += line[own + k]);
                }
                all.push(Columns {
                    entries: Mat::from_fn(rows.len(), own, |row, k| lines[row][k]),
                    rows,
                });
            }
            let unknown = |k: usize| Columns {
                rows: (0..shared.nrows()).collect(),
                entries: shared.subcols(k, 1).to_owned(),
            };
            all.into_iter()
                .chain((0..shared.ncols()).map(unknown))
                .collect()
        });
        Ok(self.blocks.iter().zip(columns.iter()))
    }

    /// `Jᵀ`, whole.
    fn dense(&mut self, weights: &Tensor) -> Result<Tensor> {
        let (size, rows) = (weights.elem_count(), self.rows());
        let mut all = vec![0.0; size * rows];
        for (block, own) in self.jacobian(weights)? {
            for (k, column) in block.range().enumerate() {
                (own.rows.iter().zip(own.entries.col_as_slice(k)))
                    .for_each(|(row, entry)| all[column * rows + row] = *entry);
            }
        }
        Ok(Tensor::from_vec(all, (size, rows), &Device::Cpu)?)
    }
}

fn square(matrix: &Tensor) -> Result<Symmetric> {
    let mut square = Symmetric::zeros(matrix.dim(0)?, &Device::Cpu)?;
    square.add_square(matrix).map(|()| square)
}

impl Objective for PatchLoss {
    fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    fn rows(&self) -> usize {
        self.rows.rows.len()
    }

    fn value(&mut self, weights: &Tensor) -> Result<f64> {
        self.move_to(&numbers(weights)?)?;
        self.last_value()
    }

    fn gradient(&mut self, weights: &Tensor) -> Result<Tensor> {
        let residuals = self.residuals(weights)?;
        Ok((self.pullback(weights, &residuals)? * 2.0)?)
    }

    fn last_value(&mut self) -> Result<f64> {
        Ok(self
            .system
            .rows(&self.last.1, None, &self.rows)
            .iter()
            .map(|it| it * it)
            .sum())
    }

    fn residuals(&mut self, weights: &Tensor) -> Result<Tensor> {
        self.move_to(&numbers(weights)?)?;
        like(weights, self.system.rows(&self.last.1, None, &self.rows))
    }

    fn pullback(&mut self, weights: &Tensor, vector: &Tensor) -> Result<Tensor> {
        let (vector, mut product) = (numbers(vector)?, Vec::new());
        for (_, own) in self.jacobian(weights)? {
            let picked: Vec<f64> = own.rows.iter().map(|&row| vector[row]).collect();
            product.extend((own.entries.transpose() * ColRef::from_slice(&picked)).iter());
        }
        like(weights, product)
    }

    fn pushforward(&mut self, weights: &Tensor, direction: &Tensor) -> Result<Tensor> {
        let (direction, mut product) = (numbers(direction)?, vec![0.0; self.rows()]);
        for (block, own) in self.jacobian(weights)? {
            let part = &own.entries * ColRef::from_slice(&direction[block.range()]);
            (own.rows.iter().zip(part.iter())).for_each(|(&row, value)| product[row] += value);
        }
        like(weights, product)
    }

    fn gram(&mut self, weights: &Tensor) -> Result<Symmetric> {
        square(&self.dense(weights)?)
    }

    fn kernel(&mut self, weights: &Tensor) -> Result<Symmetric> {
        square(&self.dense(weights)?.t()?.contiguous()?)
    }

    fn kernel_cost(&self) -> KernelCost {
        let size = self.system.pattern.shared.end;
        KernelCost {
            products: size,
            values: size,
        }
    }

    fn factors(&mut self, weights: &Tensor, visit: &mut FactorVisitor) -> Result<()> {
        for (block, own) in self.jacobian(weights)? {
            let (count, is_scalar) = (own.rows.len(), block.role == Role::Scalar);
            let entries = (0..block.rows)
                .flat_map(|k| own.entries.col_as_slice(k))
                .copied()
                .collect();
            let columns = usize::from(!is_scalar);
            let channel = FactorChannel {
                adjoint: like(weights, entries)?.reshape((block.rows, count))?,
                input: Tensor::ones((columns, count), weights.dtype(), &Device::Cpu)?,
                columns: 0..columns,
            };
            let matrix = Matrix {
                fixed: false,
                offset: block.offset,
                rows: block.rows,
                columns,
            };
            visit(
                0,
                &[Factor {
                    matrix,
                    bias: is_scalar.then_some(block.offset),
                    channels: vec![channel],
                }],
            )?;
        }
        Ok(())
    }
}
