//! Limited-memory BFGS (Liu and Nocedal, 1989).

use std::collections::VecDeque;

use candle_core::{DType, Device, Tensor};

use super::state::saved;
use super::wolfe::{Method, Move, Point};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::{dot, weighted_sum};

/// The steps that are remembered.
pub const HISTORY: usize = 100;

struct Pair {
    step: Tensor,
    change: Tensor,
    /// The inner product of the two.
    curvature: f64,
}

pub struct Lbfgs {
    zeros: Tensor,
    /// The oldest first. Each pair comes from one set of points, so it outlasts a change of them.
    pairs: VecDeque<Pair>,
}

impl Lbfgs {
    /// `zeros` is in f64, and as long as the weights.
    pub fn new(zeros: Tensor) -> Self {
        let pairs = VecDeque::new();
        Self { zeros, pairs }
    }

    fn remember(&mut self, step: Tensor, change: Tensor) -> Result<()> {
        let curvature = dot(&step, &change)?;
        if curvature > 0.0 {
            if self.pairs.len() == HISTORY {
                self.pairs.pop_front();
            }
            self.pairs.push_back(Pair {
                step,
                change,
                curvature,
            });
        }
        Ok(())
    }
}

impl Method for Lbfgs {
    /// The two-loop recursion.
    fn direction(&mut self, _: &mut dyn Objective, start: &Point) -> Result<Tensor> {
        let mut direction = start.gradient.neg()?;
        let mut shares = Vec::with_capacity(self.pairs.len());
        for pair in self.pairs.iter().rev() {
            let share = dot(&pair.step, &direction)? / pair.curvature;
            direction = weighted_sum(1.0, &direction, -share, &pair.change)?;
            shares.push(share);
        }
        let scale = match self.pairs.back() {
            Some(pair) => pair.curvature / dot(&pair.change, &pair.change)?,
            None => start.natural_length(),
        };
        direction = (direction * scale)?;
        for (pair, share) in self.pairs.iter().zip(shares.into_iter().rev()) {
            let taken = dot(&pair.change, &direction)? / pair.curvature;
            direction = weighted_sum(1.0, &direction, share - taken, &pair.step)?;
        }
        Ok(direction)
    }

    fn learn(&mut self, _: &Point, moved: Option<Move>) -> Result<()> {
        match moved {
            Some(Move { step, change, .. }) => self.remember(step, change)?,
            None => self.pairs.clear(),
        }
        Ok(())
    }

    /// Missing pairs are zeros, which have no curvature and so are not remembered on loading.
    fn save(&self) -> Result<Vec<(String, Tensor)>> {
        let length = 2 * HISTORY * self.zeros.elem_count();
        let mut pairs = Vec::with_capacity(length);
        for pair in &self.pairs {
            pairs.extend(pair.step.to_vec1::<f64>()?);
            pairs.extend(pair.change.to_vec1::<f64>()?);
        }
        pairs.resize(length, 0.0);
        Ok(vec![("pairs".into(), Tensor::new(pairs, &Device::Cpu)?)])
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        let (size, device) = (self.zeros.elem_count(), self.zeros.device().clone());
        let pairs = saved(state, "pairs", &[2 * HISTORY * size], DType::F64)?;
        self.pairs.clear();
        let vector = |index: usize| {
            let numbers = pairs.narrow(0, index * size, size)?.to_vec1::<f64>()?;
            Tensor::new(numbers, &device)
        };
        (0..HISTORY).try_for_each(|pair| self.remember(vector(2 * pair)?, vector(2 * pair + 1)?))
    }
}
