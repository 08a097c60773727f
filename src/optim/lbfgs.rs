//! Limited-memory BFGS (Liu and Nocedal, 1989).

use std::collections::VecDeque;

use candle_core::Tensor;

use super::state::{restore_numbers, save_numbers};
use super::wolfe::{LineSearch, Move, Point};
use super::{Optimizer, Step};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::{add_scaled, inner};

/// The steps that are remembered.
pub const HISTORY: usize = 100;

struct Pair {
    step: Vec<f64>,
    change: Vec<f64>,
    /// The inner product of the two.
    curvature: f64,
}

pub struct Lbfgs {
    size: usize,
    /// The oldest first. Each pair comes from one set of points, so it outlasts a change of them.
    pairs: VecDeque<Pair>,
    search: LineSearch,
}

impl Lbfgs {
    pub fn new(size: usize) -> Self {
        Self {
            size,
            pairs: VecDeque::new(),
            search: LineSearch::default(),
        }
    }

    fn remember(&mut self, step: Vec<f64>, change: Vec<f64>) {
        let curvature = inner(&step, &change);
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
    }

    /// The two-loop recursion.
    fn direction(&self, start: &Point) -> Vec<f64> {
        let mut direction: Vec<f64> = start.gradient.iter().map(|entry| -entry).collect();
        let mut shares = Vec::with_capacity(self.pairs.len());
        for pair in self.pairs.iter().rev() {
            let share = inner(&pair.step, &direction) / pair.curvature;
            add_scaled(&mut direction, -share, &pair.change);
            shares.push(share);
        }
        let scale = self.pairs.back().map_or(start.natural_length(), |pair| {
            pair.curvature / inner(&pair.change, &pair.change)
        });
        direction.iter_mut().for_each(|entry| *entry *= scale);
        for (pair, share) in self.pairs.iter().zip(shares.into_iter().rev()) {
            let taken = inner(&pair.change, &direction) / pair.curvature;
            add_scaled(&mut direction, share - taken, &pair.step);
        }
        direction
    }
}

impl Optimizer for Lbfgs {
    fn step(
        &mut self,
        objective: &mut dyn Objective,
        weights: &mut Tensor,
        _rate: f64,
    ) -> Result<Step> {
        let start = self.search.start(objective, weights)?;
        if let Some(step) = start.dead_end() {
            return Ok(step);
        }
        let direction = self.direction(&start);
        match self.search.run(objective, &start, &direction, weights)? {
            Some(Move { step, change, .. }) => self.remember(step, change),
            None => self.pairs.clear(),
        }
        Ok(Step { loss: start.loss })
    }

    fn loss_changed(&mut self) {
        self.search.forget();
    }

    /// Missing pairs are zeros, which have no curvature and so are not remembered on loading.
    fn save(&self) -> Vec<(String, Tensor)> {
        let mut pairs = Vec::with_capacity(2 * HISTORY * self.size);
        for pair in &self.pairs {
            pairs.extend(pair.step.iter().chain(&pair.change));
        }
        pairs.resize(2 * HISTORY * self.size, 0.0);
        save_numbers(&[("pairs", &pairs)])
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        let mut pairs = vec![0.0; 2 * HISTORY * self.size];
        restore_numbers(state, "pairs", &mut pairs)?;
        *self = Self::new(self.size);
        for pair in pairs.chunks(2 * self.size) {
            let (step, change) = pair.split_at(self.size);
            self.remember(step.to_vec(), change.to_vec());
        }
        Ok(())
    }
}
