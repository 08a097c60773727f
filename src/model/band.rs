//! How a fitted model changes with the noise in its data.

use super::Window;
use crate::diagnostic::Result;
use crate::linalg::lanes::add_scaled;

pub struct Band {
    /// The model with its unknowns moved a little.
    pub nudged: Vec<Window>,
    /// For each independent standard deviation, the factors of the changes to those that give it.
    pub mixing: Vec<Vec<f64>>,
}

impl Band {
    /// Each independent deviation of some `values` of the model. `read` gives them for another.
    pub fn deviations(
        &self,
        values: &[f64],
        mut read: impl FnMut(&[Window]) -> Result<Vec<f64>>,
    ) -> Result<Vec<Vec<f64>>> {
        let mut deviations = vec![vec![0.0; values.len()]; self.mixing.len()];
        for (index, window) in self.nudged.iter().enumerate() {
            let mut change = read(std::slice::from_ref(window))?;
            add_scaled(&mut change, -1.0, values);
            (deviations.iter_mut().zip(&self.mixing))
                .for_each(|(sum, factors)| add_scaled(sum, factors[index], &change));
        }
        Ok(deviations)
    }

    /// The standard errors of such values.
    pub fn errors(
        &self,
        values: &[f64],
        read: impl FnMut(&[Window]) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let deviations = self.deviations(values, read)?;
        Ok((0..values.len())
            .map(|row| {
                deviations
                    .iter()
                    .map(|it| it[row] * it[row])
                    .sum::<f64>()
                    .sqrt()
            })
            .collect())
    }
}

impl std::fmt::Debug for Band {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "a band of {} deviations", self.mixing.len())
    }
}
