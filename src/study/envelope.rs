//! Smoothed loss against compute, and the least loss of any width.

use super::law::Point;

/// The standard deviation of the smoothing, in the logarithm of compute.
const SIGMA: f64 = 0.1;
const POINTS: usize = 60;

/// The runs of one width, each as its points in the order of compute. None is empty.
pub struct Curve {
    pub width: usize,
    pub seeds: Vec<Vec<Point>>,
}

impl Curve {
    /// The least and the greatest logarithm of compute that any seed has.
    pub fn range(&self) -> (f64, f64) {
        let starts = self.seeds.iter().map(|run| run[0].0);
        let ends = self.seeds.iter().map(|run| run[run.len() - 1].0);
        let least = starts.fold(f64::INFINITY, f64::min);
        (least, ends.fold(f64::NEG_INFINITY, f64::max))
    }

    /// The mean over the seeds that reach this compute.
    pub fn at(&self, compute: f64) -> Option<f64> {
        let losses: Vec<_> = self
            .seeds
            .iter()
            .filter_map(|run| smoothed(run, compute))
            .collect();
        (!losses.is_empty()).then(|| losses.iter().sum::<f64>() / losses.len() as f64)
    }
}

/// A straight line under Gaussian weights, which unlike a mean has no bias at the ends of a run.
fn smoothed(run: &[Point], compute: f64) -> Option<f64> {
    if compute < run[0].0 - 1e-9 || compute > run[run.len() - 1].0 + 1e-9 {
        return None;
    }
    let first = run
        .partition_point(|it| it.0 < compute - 4.0 * SIGMA)
        .saturating_sub(1);
    let last = run
        .partition_point(|it| it.0 <= compute + 4.0 * SIGMA)
        .min(run.len() - 1);
    let [mut total, mut x, mut y, mut xx, mut xy] = [0.0; 5];
    for &(at, loss) in &run[first..=last] {
        // The least weight makes it interpolate between rows that lie far apart.
        let weight = (-0.5 * ((at - compute) / SIGMA).powi(2)).exp().max(1e-4);
        let offset = at - compute;
        total += weight;
        x += weight * offset;
        y += weight * loss;
        xx += weight * offset * offset;
        xy += weight * offset * loss;
    }
    let slope = (total * xy - x * y) / (total * xx - x * x).max(1e-16);
    Some((y - slope * x) / total)
}

/// `count` values from `from` to `to`.
pub fn evenly(from: f64, to: f64, count: usize) -> impl Iterator<Item = f64> {
    (0..count).map(move |index| from + (to - from) * index as f64 / (count - 1) as f64)
}

/// The lower envelope, from halfway through the shortest curve to the end of the longest. With
/// less compute, a width that was not trained would lead. A curve that has ended keeps its last
/// loss, which more compute could still buy.
pub fn envelope(curves: &[Curve]) -> Vec<Point> {
    let ends = || curves.iter().map(|curve| curve.range().1);
    let (Some(shortest), Some(longest)) = (ends().reduce(f64::min), ends().reduce(f64::max)) else {
        return Vec::new();
    };
    let least = |compute| {
        let loss = |curve: &Curve| curve.at(curve.range().1.min(compute));
        Some((compute, curves.iter().filter_map(loss).reduce(f64::min)?))
    };
    evenly(shortest - std::f64::consts::LN_2, longest, POINTS)
        .filter_map(least)
        .collect()
}
