//! The law `L = L₀ + A/C^α`, fitted by the Huber loss on logarithms (Appendix C of the Scaled Muon paper).

use std::array::from_fn;

use crate::random::Random;

const DELTA: f64 = 1e-3;
/// `L₀` is taken for zero this many e-folds under the least loss.
const NEGLIGIBLE: f64 = 12.0;
/// Keeps `A` finite on a curve that no such law fits.
const MAX_ALPHA: f64 = 12.0;
const RESAMPLES: usize = 200;
/// A resampled curve is made of this many blocks of residuals.
const BLOCKS: usize = 6;

/// The logarithms of compute and of loss.
pub type Point = (f64, f64);

#[derive(Clone, Copy, Debug)]
pub struct Law {
    /// `ln L₀`, the logarithm of the power term at `centre`, and `α`.
    parameters: [f64; 3],
    /// The middle of the fitted `ln C`, where the last two parameters are least correlated.
    centre: f64,
    /// The least `ln L₀`, which stands for zero.
    floor: f64,
}

impl Law {
    /// The best fit from a grid of starts.
    pub fn fit(points: &[Point]) -> Self {
        let count = points.len() as f64;
        let (centre, middle) = points.iter().fold((0.0, 0.0), |sum, it| {
            (sum.0 + it.0 / count, sum.1 + it.1 / count)
        });
        let least = points.iter().map(|it| it.1).fold(f64::INFINITY, f64::min);
        let starts = [0.1, 1.0, 4.0, NEGLIGIBLE].into_iter().flat_map(|below| {
            [0.1, 0.5, 1.5, 4.0].map(|alpha| Self {
                parameters: [least - below, middle, alpha],
                centre,
                floor: least - NEGLIGIBLE,
            })
        });
        best(starts, points)
    }

    /// `L₀`, `A` and `α`.
    pub fn constants(&self) -> [f64; 3] {
        let [limit, power, alpha] = self.parameters;
        let limit = if limit > self.floor + 1.0 {
            limit.exp()
        } else {
            0.0
        };
        [limit, (power + alpha * self.centre).exp(), alpha]
    }

    /// The logarithm of the loss at a logarithm of compute.
    pub fn at(&self, compute: f64) -> f64 {
        let [limit, power, alpha] = self.parameters;
        let power = power - alpha * (compute - self.centre);
        limit.max(power) + (-(limit - power).abs()).exp().ln_1p()
    }

    /// The geometric mean of the factor, up or down, between the law and these points.
    pub fn miss(&self, points: &[Point]) -> f64 {
        let sum: f64 = self.residuals(points).map(f64::abs).sum();
        (sum / points.len() as f64).exp()
    }

    /// 95% intervals of the constants, by a circular block bootstrap of the residuals. Neighbours
    /// on a smoothed curve are far from independent, so single residuals would not do.
    pub fn intervals(&self, points: &[Point]) -> [[f64; 2]; 3] {
        let residuals: Vec<_> = self.residuals(points).collect();
        // A fit takes up part of the noise: about as much as three blocks hold.
        let inflation = (BLOCKS as f64 / (BLOCKS - 3) as f64).sqrt();
        let mut raised = *self;
        raised.parameters[0] = self.floor + NEGLIGIBLE - 1.0;
        let mut random = Random::new(0);
        let mut resample = |_| {
            let mut drawn = Vec::new();
            for block in points.chunks(points.len().div_ceil(BLOCKS)) {
                let noise = residuals.iter().cycle().skip(random.below(points.len()));
                for (&(compute, _), noise) in block.iter().zip(noise) {
                    drawn.push((compute, self.at(compute) + inflation * noise));
                }
            }
            best([*self, raised].into_iter(), &drawn).constants()
        };
        let mut fits: Vec<_> = (0..RESAMPLES).map(&mut resample).collect();
        from_fn(|constant| {
            fits.sort_by(|a, b| a[constant].total_cmp(&b[constant]));
            let (tail, own) = (RESAMPLES / 40, self.constants()[constant]);
            [
                fits[tail][constant].min(own),
                fits[RESAMPLES - 1 - tail][constant].max(own),
            ]
        })
    }

    fn residuals(&self, points: &[Point]) -> impl Iterator<Item = f64> {
        points
            .iter()
            .map(|(compute, loss)| loss - self.at(*compute))
    }

    fn huber(&self, points: &[Point]) -> f64 {
        let each = |residual: f64| match residual.abs() {
            small @ ..DELTA => 0.5 * small * small,
            large => DELTA * (large - 0.5 * DELTA),
        };
        self.residuals(points).map(each).sum()
    }

    /// Levenberg-Marquardt on the least-squares problem whose weights make it touch the Huber loss.
    fn refine(mut self, points: &[Point]) -> (f64, Self) {
        let (mut value, mut damping) = (self.huber(points), 1e-3);
        for _ in 0..200 {
            let mut system = [[0.0; 4]; 3];
            for &(compute, loss) in points {
                let fitted = self.at(compute);
                let share = (self.parameters[0] - fitted).exp();
                let row = [
                    share,
                    1.0 - share,
                    (share - 1.0) * (compute - self.centre),
                    loss - fitted,
                ];
                let weight = DELTA / row[3].abs().max(DELTA);
                for (equation, slope) in system.iter_mut().zip(row) {
                    *equation = from_fn(|k| equation[k] + weight * slope * row[k]);
                }
            }
            for (index, equation) in system.iter_mut().enumerate() {
                equation[index] += damping * (equation[index] + 1e-9);
            }
            let ([limit, power, alpha], step) = (self.parameters, solve(system));
            let parameters = [
                (limit + step[0]).max(self.floor),
                power + step[1],
                (alpha + step[2]).clamp(-MAX_ALPHA, MAX_ALPHA),
            ];
            let trial = Self { parameters, ..self };
            let gain = value - trial.huber(points);
            if gain > 0.0 {
                (self, value, damping) = (trial, value - gain, damping / 3.0);
            } else {
                damping *= 10.0;
            }
            if damping > 1e6 || (0.0..1e-6 * value).contains(&gain) {
                break;
            }
        }
        (value, self)
    }
}

fn best(starts: impl Iterator<Item = Law>, points: &[Point]) -> Law {
    let fits = starts.map(|start| start.refine(points));
    fits.min_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there is a start")
        .1
}

/// Gauss-Jordan elimination of a positive definite system, whose last column is the right side.
fn solve(mut system: [[f64; 4]; 3]) -> [f64; 3] {
    for pivot in 0..3 {
        let row = system[pivot].map(|entry| entry / system[pivot][pivot]);
        for equation in &mut system {
            *equation = from_fn(|k| equation[k] - equation[pivot] * row[k]);
        }
        system[pivot] = row;
    }
    system.map(|equation| equation[3])
}
