//! The points of a term: those of its region, of a few free coordinates, or of a list.

use std::sync::Arc;

use super::Term;
use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::random::Random;
use crate::settings::{Sampler, TermSettings};
use crate::symbolic::Interval;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Support {
    #[default]
    Region,
    /// The region has only these of the problem's coordinates. No residual reads the others, which
    /// stay at `middle`.
    Free { axes: Vec<usize>, middle: Vec<f64> },
    /// Observations, with their values as further columns, or the one point of a `condition` that
    /// has no free coordinate.
    Listed(Arc<Points>),
}

impl Term {
    /// `count` points, or all of a list that has no more.
    pub fn sample(&self, count: usize, sampler: Sampler, random: &mut Random) -> Result<Points> {
        match &self.support {
            Support::Region => self.region.sample(count, sampler, random),
            Support::Free { axes, middle } => {
                let free = self.region.sample(count, sampler, random)?;
                let mut columns: Vec<_> = middle.iter().map(|&at| vec![at; free.count]).collect();
                for (&axis, column) in axes.iter().zip(free.coordinates) {
                    columns[axis] = column;
                }
                Ok(Points::new(columns))
            }
            Support::Listed(list) => {
                if count >= list.count {
                    return Ok(Points::clone(list));
                }
                // One row from each of `count` equal runs: the cost does not grow with the list.
                let start =
                    |run: usize| (run as u128 * list.count as u128 / count as u128) as usize;
                let row = |run: usize| {
                    let share = if sampler == Sampler::Grid {
                        0.5
                    } else {
                        random.uniform()
                    };
                    start(run) + (share * (start(run + 1) - start(run)) as f64) as usize
                };
                Ok(list.select(&(0..count).map(row).collect::<Vec<_>>()))
            }
        }
    }

    /// Points spread over its region. They are the same in every run, whatever the seed.
    pub fn fixed_sample(&self, count: usize) -> Result<Points> {
        self.sample(count, Sampler::Lhs, &mut Random::new(0))
    }

    /// A box that holds its points, with an interval for each of their columns.
    pub fn hull(&self) -> Vec<Interval> {
        match &self.support {
            Support::Region => self.region.hull(),
            Support::Free { axes, middle } => {
                let mut hull: Vec<_> = middle.iter().map(|&at| Interval::point(at)).collect();
                for (&axis, side) in axes.iter().zip(self.region.hull()) {
                    hull[axis] = side;
                }
                hull
            }
            Support::Listed(list) => (list.coordinates.iter())
                .map(|column| Interval::spanning(column.iter().copied()))
                .collect(),
        }
    }

    /// [`Region::rows_well_inside`](crate::geometry::Region::rows_well_inside), for its own columns.
    pub fn rows_well_inside(&self, points: &Points, along: &[usize]) -> Vec<usize> {
        match &self.support {
            Support::Region => self.region.rows_well_inside(points, along),
            Support::Free { axes, .. } => {
                let free = axes.iter().map(|&axis| points.coordinates[axis].clone());
                let along: Vec<_> = (along
                    .iter()
                    .filter_map(|axis| axes.binary_search(axis).ok()))
                .collect();
                (self.region).rows_well_inside(&Points::new(free.collect()), &along)
            }
            Support::Listed(_) => Vec::new(),
        }
    }

    /// What the spec states for it.
    pub fn options(&self) -> TermSettings {
        TermSettings {
            weight: self.weight,
            points: self.points,
            batch: self.batch,
            sampler: self.sampler,
            quadrature: None,
        }
    }

    /// The number of its points, if they are a list.
    pub fn listed(&self) -> Option<usize> {
        match &self.support {
            Support::Listed(list) => Some(list.count),
            _ => None,
        }
    }

    /// The number of coordinates that vary over its points.
    pub fn dimension(&self) -> usize {
        match self.listed() {
            Some(1) => 0,
            _ => self.region.dimension(),
        }
    }

    /// Narrows it to a stretch of time, and says whether it has points there.
    pub fn narrow_to(&mut self, start: f64, end: f64) -> bool {
        if let Support::Listed(list) = &mut self.support {
            let within = |&row: &usize| (start..=end).contains(&list.coordinates[0][row]);
            let rows: Vec<usize> = (0..list.count).filter(within).collect();
            *list = Arc::new(list.select(&rows));
            return !rows.is_empty();
        }
        let narrowed = self.region.during(start, end);
        narrowed.map(|region| self.region = region).is_some()
    }
}
