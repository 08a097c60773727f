//! The space part of a region that is not just the box or its sides.

use super::Points;
use super::region::{Part, Region};
use super::surface::Surface;
use super::volume::Volume;
use crate::random::Random;
use crate::settings::Sampler;
use crate::symbolic::Interval;

#[derive(Debug, PartialEq)]
pub enum Cut {
    Volume(Volume),
    Surface(Box<Surface>),
}

/// Measures laid end to end over the unit interval.
#[derive(Debug, Default, PartialEq)]
pub struct Shares {
    /// From 0 to 1.
    ends: Vec<f64>,
    pub log_total: f64,
}

impl Shares {
    /// From the logarithms of the measures, if there are any.
    pub fn new(logs: impl Iterator<Item = f64>) -> Option<Self> {
        let logs: Vec<f64> = logs.collect();
        let largest = logs.iter().copied().reduce(f64::max)?;
        let (mut ends, mut total) = (vec![0.0], 0.0);
        for log in logs {
            total += libm::exp(log - largest);
            ends.push(total);
        }
        ends.iter_mut().for_each(|end| *end /= total);
        Some(Self {
            ends,
            log_total: largest + libm::log(total),
        })
    }

    /// The share that `u` falls in. `u` becomes its place there, strictly between 0 and 1.
    pub fn pick(&self, u: &mut f64) -> usize {
        let index = self.ends[1..self.ends.len() - 1].partition_point(|end| end <= u);
        let (lo, hi) = (self.ends[index], self.ends[index + 1]);
        *u = ((*u - lo) / (hi - lo)).clamp(1e-12, 1.0 - 1e-12);
        index
    }
}

impl Cut {
    /// The same within a smaller box, unless nothing is left.
    pub fn narrowed(&self, window: &[Interval]) -> Option<Self> {
        Some(match self {
            Cut::Volume(volume) => Cut::Volume(Volume::new(volume.shape.clone(), window)?),
            Cut::Surface(surface) => Cut::Surface(surface.narrowed(window)?.into()),
        })
    }

    /// The measure of what candidates are drawn from.
    pub fn measure(&self) -> f64 {
        libm::exp(match self {
            Cut::Volume(volume) => volume.shares.log_total,
            Cut::Surface(surface) => surface.shares.log_total,
        })
    }
}

impl Region {
    /// Those of `count` candidates that lie in `cut`. The sampler spreads numbers over a box of the
    /// other coordinates and the cut's parameters, which the cut then turns into places.
    pub(super) fn candidates_in(
        &self,
        cut: &Cut,
        count: usize,
        sampler: Sampler,
        random: &mut Random,
    ) -> Points {
        let space = self.space.clone();
        let parameters = match cut {
            Cut::Volume(_) if sampler == Sampler::Grid => space.len(),
            Cut::Volume(volume) => volume.parameters(),
            Cut::Surface(surface) => surface.parameters(),
        };
        let mut numbers = Self {
            cut: None,
            ..self.clone()
        };
        for intervals in [&mut numbers.extent, &mut numbers.bounds] {
            intervals.splice(space.clone(), vec![Interval::UNIT; parameters]);
        }
        for axis in numbers
            .logarithmic
            .iter_mut()
            .chain(numbers.listed.iter_mut().map(|it| &mut it.0))
            .filter(|axis| **axis >= space.end)
        {
            *axis = *axis + parameters - space.len();
        }
        if let Part::Boundary(_) = self.part {
            numbers.part = Part::Interior;
        }
        let mut drawn = match cut {
            // The rows of a grid would fall on a few of the faces.
            Cut::Surface(_) if sampler == Sampler::Grid && parameters > 1 => {
                numbers.candidates(count, Sampler::Sobol, &mut Random::new(0))
            }
            _ => numbers.candidates(count, sampler, random),
        }
        .coordinates;
        let mut columns: Vec<_> = drawn.drain(space.start..space.start + parameters).collect();
        if let (Cut::Surface(_), Sampler::Uniform) = (cut, sampler) {
            // One point in each stratum of the measure, so that no part goes without by chance.
            let strata = columns[0].iter_mut().enumerate();
            strata.for_each(|(k, u)| *u = (k as f64 + *u) / count as f64);
        }

        let mut found = Found::new(space.len(), matches!(cut, Cut::Surface(_)));
        let (mut rows, mut u) = (Vec::with_capacity(count), vec![0.0; parameters]);
        let read = |row: usize, u: &mut [f64]| {
            u.iter_mut()
                .zip(&columns)
                .for_each(|(u, column)| *u = column[row])
        };
        match cut {
            Cut::Volume(volume) => {
                let mut point = vec![0.0; space.len()];
                for row in 0..count {
                    read(row, &mut u);
                    if match sampler {
                        Sampler::Grid => volume.place_in_bounds(&u, &mut point),
                        _ => volume.place(&mut u, &mut point),
                    } {
                        rows.push(row);
                        found.push(&point, &[]);
                    }
                }
            }
            Cut::Surface(surface) => {
                let mut probe = surface.probe();
                for row in 0..count {
                    read(row, &mut u);
                    if surface.place(&mut u, &mut probe) {
                        rows.push(row);
                        found.push(&probe.point, &probe.normal);
                    }
                }
            }
        }
        found.among(Points::new(drawn).select(&rows).coordinates, space.start)
    }
}

/// Points with their space coordinates only.
pub struct Found {
    places: Vec<Vec<f64>>,
    normals: Vec<Vec<f64>>,
}

impl Found {
    pub fn new(dimension: usize, has_normals: bool) -> Self {
        Self {
            places: vec![Vec::new(); dimension],
            normals: vec![Vec::new(); if has_normals { dimension } else { 0 }],
        }
    }

    pub fn push(&mut self, point: &[f64], normal: &[f64]) {
        self.places
            .iter_mut()
            .zip(point)
            .for_each(|(column, &x)| column.push(x));
        self.normals
            .iter_mut()
            .zip(normal)
            .for_each(|(column, &n)| column.push(n));
    }

    /// With the columns of the other coordinates, of which `before` come first.
    pub fn among(self, mut others: Vec<Vec<f64>>, before: usize) -> Points {
        let mut normals = Vec::new();
        if let Some(column) = self.normals.first() {
            normals = vec![vec![0.0; column.len()]; others.len()];
            normals.splice(before..before, self.normals);
        }
        others.splice(before..before, self.places);
        Points {
            normals,
            ..Points::new(others)
        }
    }
}
