//! Anderson mixing: speeds up a fixed-point iteration by the combination of its past iterates whose changes cancel best.

use candle_core::Tensor;

use crate::diagnostic::Result;
use crate::linalg::{least_squares, weighted_sum};

#[derive(Default)]
pub struct Anderson {
    /// Each image, and how far it lay from its argument.
    past: Vec<(Tensor, Tensor)>,
}

impl Anderson {
    /// The vectors whose inner products [`Self::next`] needs. The last is `change`.
    pub fn vectors(&self, change: &Tensor) -> Result<Vec<Tensor>> {
        let differences = self.past.iter().map(|(_, past)| Ok((change - past)?));
        differences.chain([Ok(change.clone())]).collect()
    }

    pub fn next(&mut self, image: Tensor, change: Tensor, products: &[Vec<f64>]) -> Result<Tensor> {
        let (count, mut mixed) = (self.past.len(), image.clone());
        let gram = Vec::from_iter(
            products[..count]
                .iter()
                .flat_map(|row| &row[..count])
                .copied(),
        );
        // Numbers that overflow leave the plain iterate.
        let shares = least_squares(&gram, count, &[products[count][..count].to_vec()], 1e-14)
            .unwrap_or_default();
        for ((past, _), &share) in self.past.iter().zip(shares.iter().flatten()) {
            mixed = weighted_sum(1.0, &mixed, -share, &(&image - past)?)?;
        }
        self.past.push((image, change));
        Ok(mixed)
    }
}
