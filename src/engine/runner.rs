//! Runs a pass together with the passes that it joins, on any backend.

use std::ops::Range;
use std::sync::Arc;

use candle_core::{Device, Shape, Tensor};

use super::{Backend, Engine, Reverse, Seed, dtype};
use crate::compile::{Join, Program};
use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::settings::Precision;

/// Points whose known values are worked out at once, in f64, before they are rounded.
const CHUNK: usize = 1 << 14;

/// A pass's points, as the engine needs them.
#[derive(Clone)]
pub struct Batch {
    pub pass: usize,
    pub count: usize,
    /// The known rows of `INPUT`.
    pub known: Tensor,
    pub joins: Vec<Gather>,
}

/// The points that a join sums over: a run of `nodes` of them for each point of the joining pass,
/// or one run that serves all.
#[derive(Clone)]
pub struct Gather {
    pub batch: Batch,
    pub nodes: usize,
    /// `1 × points`.
    pub weight: Tensor,
}

/// Sums runs of columns that arrive in chunks of any length.
pub struct Sums {
    nodes: usize,
    done: Vec<Tensor>,
    /// The sum of the run that the last chunk ended in, and how many columns it has.
    open: Option<(Tensor, usize)>,
}

impl Batch {
    /// Its own, and those of the batches that it joins.
    pub fn tensors(&mut self) -> Vec<&mut Tensor> {
        let mut tensors = vec![&mut self.known];
        for gather in &mut self.joins {
            tensors.push(&mut gather.weight);
            tensors.extend(gather.batch.tensors());
        }
        tensors
    }
}

impl Gather {
    /// Whether one run serves all points.
    pub fn is_shared(&self) -> bool {
        self.batch.count == self.nodes
    }

    /// The runs of some of the joining pass's points.
    pub fn narrow(&self, runs: &Range<usize>) -> Result<Self> {
        if self.is_shared() {
            return Ok(self.clone());
        }
        let points = runs.start * self.nodes..runs.end * self.nodes;
        let columns = |all: &Tensor| all.narrow(1, points.start, points.len())?.contiguous();
        let joins = self.batch.joins.iter().map(|inner| inner.narrow(&points));
        Ok(Self {
            batch: Batch {
                pass: self.batch.pass,
                count: points.len(),
                known: columns(&self.batch.known)?,
                joins: joins.collect::<Result<_>>()?,
            },
            nodes: self.nodes,
            weight: columns(&self.weight)?,
        })
    }

    pub fn sums(&self) -> Sums {
        Sums {
            nodes: self.nodes,
            done: Vec::new(),
            open: None,
        }
    }

    /// The adjoint of the joined output, from that of the sums. Both are one row.
    fn spread(&self, adjoint: &Tensor) -> Result<Tensor> {
        let runs = self.batch.count / self.nodes;
        let adjoint = if runs == 1 {
            adjoint.sum_keepdim(1)?
        } else {
            adjoint.t()?
        };
        Ok(self
            .weight
            .reshape((runs, self.nodes))?
            .broadcast_mul(&adjoint)?
            .reshape((1, ()))?)
    }
}

impl Sums {
    pub fn add(&mut self, chunk: &Tensor) -> Result<()> {
        let (rows, mut left) = chunk.dims2()?;
        while left > 0 {
            let rest = chunk.narrow(1, chunk.dim(1)? - left, left)?;
            let whole = if self.open.is_none() {
                left / self.nodes
            } else {
                0
            };
            if whole > 0 {
                self.done.push(
                    rest.narrow(1, 0, whole * self.nodes)?
                        .reshape((rows, whole, self.nodes))?
                        .sum(2)?,
                );
                left -= whole * self.nodes;
                continue;
            }
            let (earlier, count) = self
                .open
                .take()
                .map_or((None, 0), |(sum, count)| (Some(sum), count));
            let taken = left.min(self.nodes - count);
            let sum = rest.narrow(1, 0, taken)?.contiguous()?.sum_keepdim(1)?;
            let sum = earlier.map_or(Ok(sum.clone()), |earlier| earlier + sum)?;
            left -= taken;
            if count + taken == self.nodes {
                self.done.push(sum);
            } else {
                self.open = Some((sum, count + taken));
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Tensor> {
        Ok(Tensor::cat(&self.done, 1)?)
    }
}

pub struct Runner {
    pub program: Arc<Program>,
    pub engine: Engine,
    pub precision: Precision,
    backend: Box<dyn Backend>,
}

impl Runner {
    pub fn new(program: Program, engine: &Engine, precision: Precision) -> Result<Self> {
        let program = Arc::new(program);
        Ok(Self {
            backend: engine.backend(&program, precision)?,
            program,
            engine: engine.clone(),
            precision,
        })
    }

    pub fn tensor(&self, values: Vec<f64>, shape: impl Into<Shape>) -> Result<Tensor> {
        Ok(Tensor::from_vec(values, shape.into(), &Device::Cpu)?
            .to_dtype(dtype(self.precision))?
            .to_device(&self.engine.device)?)
    }

    pub fn batch(&self, pass: usize, points: &Points) -> Result<Batch> {
        self.batch_if(true, pass, points)
    }

    /// No value of a batch that is not `used` counts, so it may read outside the domain.
    fn batch_if(&self, used: bool, pass: usize, points: &Points) -> Result<Batch> {
        let mut joins = Vec::new();
        for Join { pass, gathering } in &self.program.passes[pass].joins {
            let mut rows = gathering.used(points);
            rows.iter_mut().for_each(|row| *row &= used);
            let gathered = gathering.gather(points, &rows, gathering.order())?;
            joins.push(Gather {
                batch: self.batch_if(rows.contains(&true), *pass, &gathered.points)?,
                nodes: gathered.nodes,
                weight: self.tensor(gathered.weights, (1, gathered.points.count))?,
            });
        }
        let evaluator = &self.program.passes[pass].known;
        let known = |points: &Points| {
            let rows = points.evaluate(evaluator);
            self.tensor(rows.concat(), (rows.len(), points.count))
        };
        let known = if points.count <= CHUNK {
            known(points)?
        } else {
            let starts = (0..points.count).step_by(CHUNK);
            let chunk = |start: usize| {
                known(&points.select(&(start..points.count.min(start + CHUNK)).collect::<Vec<_>>()))
            };
            Tensor::cat(&starts.map(chunk).collect::<Result<Vec<_>>>()?, 1)?.contiguous()?
        };
        Ok(Batch {
            pass,
            count: points.count,
            known,
            joins,
        })
    }

    /// The outputs, `outputs × points`.
    pub fn forward(&mut self, batch: &Batch, weights: &Tensor) -> Result<Tensor> {
        let input = self.input(batch, weights)?;
        self.backend.forward(batch.pass, weights, &input)
    }

    /// The same from a whole `INPUT` array.
    pub fn run(&mut self, pass: usize, weights: &Tensor, input: &Tensor) -> Result<Tensor> {
        self.backend.forward(pass, weights, input)
    }

    /// Joined passes run forward first, and once more on the way back.
    pub(super) fn backward(
        &mut self,
        batch: &Batch,
        weights: &Tensor,
        seed: Seed,
    ) -> Result<Reverse> {
        let input = self.input(batch, weights)?;
        let mut reverse = self.backend.backward(batch.pass, weights, &input, seed)?;
        let Some(adjoints) = reverse.join_adjoint.take() else {
            return Ok(reverse);
        };
        for (index, gather) in batch.joins.iter().enumerate() {
            let seed = gather.spread(&adjoints.narrow(0, index, 1)?)?;
            let joined = self.backward(&gather.batch, weights, Seed::Given(&seed))?;
            reverse.gradient = (reverse.gradient + joined.gradient)?;
        }
        Ok(reverse)
    }

    /// The `INPUT` array.
    pub fn input(&mut self, batch: &Batch, weights: &Tensor) -> Result<Tensor> {
        let mut rows = vec![batch.known.clone()];
        for gather in &batch.joins {
            let mut sums = gather.sums();
            sums.add(&(self.forward(&gather.batch, weights)? * &gather.weight)?)?;
            rows.push(
                sums.finish()?
                    .broadcast_as((1, batch.count))?
                    .contiguous()?,
            );
        }
        rows.retain(|part| part.elem_count() > 0 || batch.joins.is_empty());
        Ok(Tensor::cat(&rows, 0)?.contiguous()?)
    }
}
