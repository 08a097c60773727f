//! Draws points where the residual is large, from a larger pool.

use crate::geometry::Points;
use crate::random::Random;

/// Candidate points, and how likely each is to be drawn.
pub struct Pool {
    pub points: Points,
    /// Half of the density is uniform, and half follows the squared residual.
    density: Vec<f64>,
    /// The points along a space-filling curve, so that evenly spaced draws are evenly spread.
    order: Vec<usize>,
}

impl Pool {
    /// `squares` are the points' squared residuals.
    pub fn new(points: Points, squares: &[f64]) -> Self {
        let mean = squares.iter().sum::<f64>() / squares.len() as f64;
        let density = squares.iter().map(|square| {
            if mean.is_normal() {
                1.0 + square / mean
            } else {
                1.0
            }
        });
        Self {
            order: z_order(&points),
            points,
            density: density.collect(),
        }
    }

    /// Distinct points, and their weights with a mean of 1.
    ///
    /// Weights of 1/chance would give the plain mean square, and equal weights would let a few
    /// spikes take over the fit. This power lies between the two, and reached the lowest errors.
    pub fn draw(&self, count: usize, random: &mut Random) -> (Points, Vec<f64>) {
        let chances = chances(&self.density, count);
        // Systematic sampling: one point for each whole unit of the summed chances.
        let (mut rows, mut sum) = (Vec::with_capacity(count), random.uniform());
        for &row in &self.order {
            sum += chances[row];
            if sum >= (rows.len() + 1) as f64 {
                rows.push(row);
            }
        }
        let mut weights: Vec<f64> = rows.iter().map(|&row| chances[row].powf(-0.75)).collect();
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        weights.iter_mut().for_each(|weight| *weight /= mean);
        (self.points.select(&rows), weights)
    }
}

/// Sorts by the interleaved bits of the first coordinates that vary.
fn z_order(points: &Points) -> Vec<usize> {
    let range = |column: &[f64]| {
        column
            .iter()
            .fold((f64::MAX, f64::MIN), |(lo, hi), &x| (lo.min(x), hi.max(x)))
    };
    let columns = points
        .coordinates
        .iter()
        .map(|column| (column, range(column)));
    let columns: Vec<_> = columns.filter(|(_, (lo, hi))| lo < hi).take(4).collect();
    let bits = 24 / columns.len().max(1);
    let spread = |cell: usize| {
        (0..bits)
            .map(|bit| (cell >> bit & 1) << (bit * columns.len()))
            .sum::<usize>()
    };
    let key = |row: usize| {
        let cells = columns.iter().map(|(column, (lo, hi))| {
            ((column[row] - lo) / (hi - lo) * ((1 << bits) - 1) as f64) as usize
        });
        cells.fold(0, |key, cell| key << 1 | spread(cell))
    };
    let mut keyed: Vec<u64> = (0..points.count)
        .map(|row| (key(row) as u64) << 32 | row as u64)
        .collect();
    keyed.sort_unstable();
    keyed
        .into_iter()
        .map(|keyed| keyed as u32 as usize)
        .collect()
}

/// Chances that follow the density, add up to `count`, and are at most 1.
fn chances(density: &[f64], count: usize) -> Vec<f64> {
    let (mut factor, mut certain) = (0.0, usize::MAX);
    loop {
        let open = density.iter().filter(|&&value| value * factor < 1.0);
        let (number, sum) = open.fold((0, 0.0), |(number, sum), value| (number + 1, sum + value));
        if density.len() - number == certain || number == 0 {
            return density
                .iter()
                .map(|value| (value * factor).min(1.0))
                .collect();
        }
        certain = density.len() - number;
        factor = f64::max(factor, count.saturating_sub(certain) as f64 / sum);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_follow_the_residual_and_none_is_drawn_twice() {
        let x: Vec<f64> = (0..8000).map(|i| (i as f64 + 0.5) / 8000.0).collect();
        let draw = |square: fn(&f64) -> f64| {
            let squares: Vec<f64> = x.iter().map(square).collect();
            let (points, weights) =
                Pool::new(Points::new(vec![x.clone()]), &squares).draw(1000, &mut Random::new(1));
            assert!(points.count == 1000 && points.coordinates[0].is_sorted_by(|a, b| a < b));
            assert!((weights.iter().sum::<f64>() - 1000.0).abs() < 1e-9);
            points.coordinates[0].iter().filter(|&&x| x < 0.25).count()
        };
        // The density is 1 + 4 on the first quarter and 1 elsewhere: 5/8 of its mass.
        assert!(draw(|&x| f64::from(x < 0.25)).abs_diff(625) <= 1);
        // Eight points hold half of the mass, and each can be drawn only once.
        assert!(draw(|&x| f64::from(x < 0.001)).abs_diff(8 + 247) <= 1);
        assert!(draw(|_| 0.0).abs_diff(250) <= 1);
    }
}
