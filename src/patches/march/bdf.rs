//! Backward differentiation formulas of variable order, on steps of equal length that are
//! interpolated when the length changes (Shampine and Reichelt, 1997).

use serde::{Deserialize, Serialize};

use crate::linalg::lanes::add_scaled;
use crate::plan::tuning::march::MOST_ORDER;

#[derive(Clone, Serialize, Deserialize)]
pub struct History {
    /// The last weights, and their backward differences up to two past the order.
    pub differences: Vec<Vec<f64>>,
    pub order: usize,
    pub length: f64,
    /// The steps since the length or the order changed.
    pub steady: usize,
}

/// `1 + 1/2 + … + 1/order`
pub fn harmonic(order: usize) -> f64 {
    (1..=order).map(|k| (k as f64).recip()).sum()
}

/// The factor of a difference in the value at some steps after the last.
pub fn newton_factor(difference: usize, steps: f64) -> f64 {
    (0..difference)
        .map(|m| (steps + m as f64) / (m + 1) as f64)
        .product()
}

impl History {
    pub fn at_rest(weights: Vec<f64>, length: f64) -> Self {
        let mut differences = vec![vec![0.0; weights.len()]; MOST_ORDER + 3];
        differences[0] = weights;
        Self {
            differences,
            order: 1,
            length,
            steady: 0,
        }
    }

    pub fn is_sound(&self, size: usize) -> bool {
        (1..=MOST_ORDER).contains(&self.order)
            && self.differences.len() == MOST_ORDER + 3
            && self.differences.iter().all(|it| it.len() == size)
    }

    pub fn last(&self) -> &[f64] {
        &self.differences[0]
    }

    fn combined(&self, factor: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut sum = vec![0.0; self.last().len()];
        (0..=self.order).for_each(|k| add_scaled(&mut sum, factor(k), &self.differences[k]));
        sum
    }

    pub fn predicted(&self) -> Vec<f64> {
        self.combined(|_| 1.0)
    }

    /// After the next step, the weights change at `rate · weights + rest`.
    pub fn rate(&self) -> f64 {
        harmonic(self.order) / self.length
    }

    pub fn rest(&self) -> Vec<f64> {
        self.combined(|k| (harmonic(k) - harmonic(self.order)) / self.length)
    }

    /// Takes a step that ends this far from its prediction.
    pub fn advance(&mut self, correction: Vec<f64>) {
        let (order, mut next) = (self.order, correction.clone());
        add_scaled(&mut next, -1.0, &self.differences[order + 1]);
        (self.differences[order + 1], self.differences[order + 2]) = (correction, next);
        self.accumulate(order + 1);
        self.steady += 1;
    }

    /// The same for a correction that is no error of the step, as that on a new mesh. It moves the whole past.
    pub fn jump(&mut self, correction: &[f64]) {
        self.accumulate(self.order);
        add_scaled(&mut self.differences[0], 1.0, correction);
    }

    fn accumulate(&mut self, from: usize) {
        for k in (0..from).rev() {
            let (lower, higher) = self.differences.split_at_mut(k + 1);
            add_scaled(&mut lower[k], 1.0, &higher[0]);
        }
    }

    pub fn change(&mut self, order: usize, length: f64) {
        if (order, length) == (self.order, self.length) {
            return;
        }
        self.order = order;
        let stretch = length / self.length;
        let difference = |new: usize| {
            let of_value = |back: usize| newton_factor(back, -(new as f64));
            self.combined(|old| match old < new {
                true => 0.0,
                false => (0..=new)
                    .map(|back| of_value(back) * newton_factor(old, -(back as f64) * stretch))
                    .sum(),
            })
        };
        let all: Vec<_> = (0..=order).map(difference).collect();
        self.differences.splice(..=order, all);
        (self.length, self.steady) = (length, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// y′ = −y, with the order raised and the step changed on the way.
    #[test]
    fn decay_is_followed_to_the_order_of_the_formula() {
        let (mut history, mut time) = (History::at_rest(vec![1.0], 1e-7), 0.0);
        while time < 1.0 {
            let next = -history.rest()[0] / (history.rate() + 1.0);
            history.advance(vec![next - history.predicted()[0]]);
            time += history.length;
            if history.steady > history.order + 1 {
                history.change((history.order + 1).min(4), (2.0 * history.length).min(1e-2));
            }
        }
        assert!((history.last()[0] - (-time).exp()).abs() < 2e-9);
    }
}
