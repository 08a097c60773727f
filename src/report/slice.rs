//! The line or plane through the domain that a picture shows.

use std::iter::repeat_n;

use super::axes::{self, Axis};
use crate::diagnostic::Result;
use crate::geometry::{Coordinate, Kind, Points, Region};
use crate::random::Random;
use crate::reference::Samples;
use crate::settings::Sampler;

/// How many fixed coordinates a caption names.
const NAMED: usize = 3;
/// Multiples of the golden ratio, here rounded, fill an interval evenly.
const GOLDEN_RATIO: f64 = 1.618;

pub struct Slice<'a> {
    coordinates: &'a [Coordinate],
    /// The one or two coordinates along the picture's axes.
    pub free: Vec<usize>,
    /// The others, and their values.
    pub fixed: Vec<(usize, f64)>,
}

impl<'a> Slice<'a> {
    /// The first two space coordinates where there are two, at the last time.
    pub fn new(coordinates: &'a [Coordinate]) -> Self {
        Self::among(coordinates, &Vec::from_iter(0..coordinates.len()))
    }

    /// The same for something that depends only on some of the coordinates.
    pub fn among(coordinates: &'a [Coordinate], varying: &[usize]) -> Self {
        let all = || varying.iter().copied();
        let is_space = |&c: &usize| coordinates[c].kind == Kind::Space;
        let mut free: Vec<usize> = all().filter(is_space).take(2).collect();
        if free.len() < 2 {
            free = all()
                .filter(|&c| !coordinates[c].is_listed())
                .take(2)
                .collect();
            free.extend(all().next().filter(|_| free.is_empty()));
        }
        let many = varying.len() - free.len() > NAMED;
        let fixed = all().filter(|c| !free.contains(c)).map(|c| {
            let axis = &coordinates[c];
            let fraction = match axis.kind {
                Kind::Time => 1.0,
                // In many dimensions no training point is near the diagonal, so spread them out.
                _ if many => (c as f64 * GOLDEN_RATIO).fract(),
                // Off the middle, where many solutions have a node.
                _ => 0.4,
            };
            (c, axis.nearest(along(axis.lo, axis.hi, axis.log, fraction)))
        });
        Self {
            coordinates,
            fixed: fixed.collect(),
            free,
        }
    }

    /// Moves to the nearest parallel plane that holds samples, and returns those. Scattered
    /// samples have no such plane.
    pub fn move_to(&mut self, samples: &Samples) -> Option<Samples> {
        const ENOUGH: usize = 4;
        let mut kept: Vec<usize> = (0..samples.values.len()).collect();
        let mut fixed = self.fixed.clone();
        for (coordinate, value) in &mut fixed {
            let column = &samples.points.coordinates[*coordinate];
            let distance = |other: &f64| (other - *value).abs();
            let values = kept.iter().map(|&point| column[point]);
            *value = values.min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
            kept.retain(|&point| column[point] == *value);
        }
        (kept.len() >= ENOUGH.min(samples.values.len())).then(|| {
            self.fixed = fixed;
            samples.select(&kept)
        })
    }

    /// Moves to a parallel plane that meets `region`, if this one does not.
    pub fn meet(&mut self, region: &Region) -> Result<()> {
        if !region.contains(&self.grid()).contains(&true) {
            let point = region.sample(1, Sampler::Uniform, &mut Random::new(0))?;
            for (coordinate, value) in &mut self.fixed {
                if self.coordinates[*coordinate].kind == Kind::Space {
                    *value = point.coordinates[*coordinate][0];
                }
            }
        }
        Ok(())
    }

    pub fn grid(&self) -> Points {
        // In thousands of dimensions a coarser grid keeps the points within 64 MB.
        let side = match self.free.len() {
            2 => ((1 << 23) / self.coordinates.len()).isqrt().clamp(2, 257),
            _ => 1025,
        };
        let mut knots = vec![Vec::new(); self.coordinates.len()];
        for &(coordinate, value) in &self.fixed {
            knots[coordinate] = vec![value];
        }
        for &coordinate in &self.free {
            let axis = self.axis(coordinate);
            knots[coordinate]
                .extend((0..side).map(|knot| axis.at(knot as f64 / (side - 1) as f64)));
        }
        nodes(&knots, &self.free)
    }

    pub fn axis(&self, coordinate: usize) -> Axis {
        let Coordinate { name, lo, hi, .. } = &self.coordinates[coordinate];
        Axis {
            log: false,
            name: name.clone(),
            lo: *lo,
            hi: *hi,
        }
    }

    pub fn is_spatial(&self) -> bool {
        self.free
            .iter()
            .all(|&c| self.coordinates[c].kind == Kind::Space)
    }

    /// `at t = 1, z = 0.4`
    pub fn caption(&self) -> Option<String> {
        let named = self.fixed.iter().take(NAMED).map(|&(coordinate, value)| {
            let name = &self.coordinates[coordinate].name;
            format!("{name} = {}", axes::rounded(value, 4))
        });
        let named = named.collect::<Vec<_>>().join(", ");
        let more = if self.fixed.len() > NAMED {
            ", …"
        } else {
            ""
        };
        (!named.is_empty()).then(|| format!("at {named}{more}"))
    }
}

/// Every combination of the `knots` of each coordinate. Only `axes` have several; the first runs fastest.
pub fn nodes(knots: &[Vec<f64>], axes: &[usize]) -> Points {
    let (mut strides, mut count) = (vec![1; knots.len()], 1);
    for &c in axes {
        strides[c] = count;
        count *= knots[c].len();
    }
    let column = |(knots, stride): (&Vec<f64>, usize)| {
        let runs = knots.iter().flat_map(|&knot| repeat_n(knot, stride));
        runs.cycle().take(count).collect()
    };
    Points {
        count,
        ..Points::new(knots.iter().zip(strides).map(column).collect())
    }
}

/// The value a `fraction` of the way from `lo` to `hi`, evenly in the logarithm if `log`.
pub fn along(lo: f64, hi: f64, log: bool, fraction: f64) -> f64 {
    if log {
        lo.powf(1.0 - fraction) * hi.powf(fraction)
    } else {
        lo * (1.0 - fraction) + hi * fraction
    }
}
