//! Drawing an exact number of points from a region, evenly by measure.

use super::Points;
use super::region::{Part, Region, Side, no_point_found};
use crate::diagnostic::{Diagnostic, Result};
use crate::random::Random;
use crate::settings::Sampler;
use crate::symbolic::Interval;

/// Coordinate values in one round of rejection, so that memory follows the result, not the waste.
const ROUND_VALUES: usize = 1 << 18;
/// Rounds without a point after which a new region counts as empty.
const PROBE_ROUNDS: usize = 8;
/// The same during training. It is far larger, so that a region which passed does not fail by luck.
const PATIENT_ROUNDS: usize = 256 * PROBE_ROUNDS;
/// Coordinate values in the finest grid that is laid over a filtered region.
const GRID_VALUES: usize = 1 << 24;

impl Region {
    /// Points spread over the region. They are the same in every run, whatever the seed.
    pub fn fixed_sample(&self, count: usize) -> Result<Points> {
        self.sample(count, Sampler::Lhs, &mut Random::new(0))
    }

    /// Exactly `count` points. None lies on an edge of the piece that it was drawn from, and a
    /// grid does not use `random`.
    pub fn sample(&self, count: usize, sampler: Sampler, random: &mut Random) -> Result<Points> {
        let dimension = self.dimension();
        if sampler == Sampler::Grid
            && dimension > 1
            && count
                .checked_ilog2()
                .is_some_and(|bits| (bits as usize) < dimension)
        {
            return Err(Diagnostic::error("grid-too-coarse", format!("a grid in {dimension} dimensions needs at least 2^{dimension} points, but there are {count}"))
                .help("use more `points`, or `sampler = lhs`"));
        }
        match sampler {
            _ if count == 0 || !self.rejects() => Ok(self.candidates(count, sampler, random)),
            Sampler::Grid => self.filtered_grid(count, random),
            _ => self.by_rejection(count, sampler, PATIENT_ROUNDS, random),
        }
    }

    pub(super) fn has_points(&self) -> bool {
        self.by_rejection(1, Sampler::Uniform, PROBE_ROUNDS, &mut Random::new(0))
            .is_ok()
    }

    fn by_rejection(
        &self,
        count: usize,
        sampler: Sampler,
        patience: usize,
        random: &mut Random,
    ) -> Result<Points> {
        let largest = count.max(ROUND_VALUES / self.bounds.len().max(1));
        let mut points = Points::default();
        let (mut round, mut drawn, mut in_vain) = (count, 0, 0);
        while points.count < count {
            let candidates = self.candidates(round, sampler, random);
            let mut rows = self.accepted(&candidates);
            drawn += round;
            in_vain = if rows.is_empty() { in_vain + round } else { 0 };
            if in_vain > patience * (ROUND_VALUES / self.bounds.len().max(1)).max(1) {
                return Err(no_point_found());
            }
            if rows.len() > count - points.count {
                // Candidates come side by side, so the first rows would favour the first sides.
                random.shuffle(&mut rows);
                rows.truncate(count - points.count);
            }
            points.append(candidates.select(&rows));
            let cost = drawn as f64 / points.count.max(1) as f64;
            round = ((1.2 * cost * (count - points.count) as f64) as usize + 16).min(largest);
        }
        Ok(points)
    }

    /// Refines the grid until enough of it passes, then drops the few spare points evenly.
    fn filtered_grid(&self, count: usize, random: &mut Random) -> Result<Points> {
        let finest = (4 * count).max(GRID_VALUES / self.bounds.len().max(1));
        let mut size = count;
        while size <= finest {
            let candidates = self.candidates(size, Sampler::Grid, random);
            let rows = self.accepted(&candidates);
            if rows.len() >= count {
                let spread: Vec<usize> = (0..count)
                    .map(|k| rows[(2 * k + 1) * rows.len() / (2 * count)])
                    .collect();
                return Ok(candidates.select(&spread));
            }
            let growth = (count as f64 / rows.len() as f64).clamp(1.02, 8.0);
            size = (size as f64 * growth).ceil() as usize;
        }
        Err(Diagnostic::error(
            "grid-too-coarse",
            format!("this region is too small a share of the domain for a grid of {count} points"),
        )
        .help("use `sampler = uniform`"))
    }

    /// Points of the region's part within its bounds, before any filter. A cut may give fewer.
    pub(super) fn candidates(&self, count: usize, sampler: Sampler, random: &mut Random) -> Points {
        if let Some(cut) = &self.cut {
            return self.candidates_in(cut, count, sampler, random);
        }
        let mut points = Points {
            count,
            coordinates: self
                .bounds
                .iter()
                .map(|_| Vec::with_capacity(count))
                .collect(),
            normals: Vec::new(),
        };
        match &self.part {
            Part::Interior => self.fill(&mut points.coordinates, None, count, sampler, random),
            Part::Initial(side) => {
                self.fill(&mut points.coordinates, Some(*side), count, sampler, random)
            }
            Part::Boundary(sides) => {
                points.normals = self.bounds.iter().map(|_| vec![0.0; count]).collect();
                let mut start = 0;
                for (&side, share) in sides.iter().zip(self.shares(sides, count, sampler, random)) {
                    if share > 0 {
                        self.fill(&mut points.coordinates, Some(side), share, sampler, random);
                        points.normals[side.coordinate][start..start + share].fill(side.outward());
                        start += share;
                    }
                }
            }
        }
        for (axis, values) in &self.listed {
            let side = self.bounds[*axis];
            for value in &mut points.coordinates[*axis] {
                let place = (*value - side.lo) / side.length() * values.len() as f64;
                *value = values[(place as usize).min(values.len() - 1)];
            }
        }
        for &axis in &self.logarithmic {
            let Interval { lo, hi } = self.bounds[axis];
            for value in &mut points.coordinates[axis] {
                *value = lo * libm::pow(hi / lo, (*value - lo) / (hi - lo));
            }
        }
        points
    }

    /// How many points each side gets. The sides' measures are laid end to end and cut into `count`
    /// equal strata with one point each, so a share is right on average and never off by two.
    fn shares(
        &self,
        sides: &[Side],
        count: usize,
        sampler: Sampler,
        random: &mut Random,
    ) -> Vec<usize> {
        // A side's measure is the box's volume over its depth. The volume, which would overflow in
        // many dimensions, cancels. A depth of zero is shared by all the sides that a filter left.
        let measure = |side: &Side| match self.bounds[side.coordinate].length() {
            depth if depth > 0.0 => depth.recip(),
            _ => 1.0,
        };
        let total: f64 = sides.iter().map(measure).sum();
        let (mut covered, mut given) = (0.0, 0);
        let (mut stratum, mut offset) = (usize::MAX, 0.5);
        let mut shares: Vec<usize> = sides
            .iter()
            .map(|side| {
                covered += measure(side);
                let end = covered / total * count as f64;
                if sampler != Sampler::Grid && stratum != end as usize {
                    (stratum, offset) = (end as usize, random.uniform());
                }
                let before = (end as usize + usize::from(offset < end.fract())).clamp(given, count);
                before - std::mem::replace(&mut given, before)
            })
            .collect();
        if let Some(last) = shares.last_mut() {
            *last += count - given;
        }
        shares
    }

    /// Appends `count` points of the bounds, or of one side.
    fn fill(
        &self,
        columns: &mut [Vec<f64>],
        side: Option<Side>,
        count: usize,
        sampler: Sampler,
        random: &mut Random,
    ) {
        let mut free = self.dimension();
        let mut slabs = vec![count];
        for (axis, column) in columns.iter_mut().enumerate() {
            let start = column.len();
            if let Some(side) = side.filter(|side| side.coordinate == axis) {
                let Interval { lo, hi } = self.extent[axis];
                column.resize(start + count, if side.upper { hi } else { lo });
                continue;
            }
            let (lo, length) = (self.bounds[axis].lo, self.bounds[axis].length());
            match sampler {
                Sampler::Uniform => {
                    column.extend((0..count).map(|_| lo + length * random.uniform()))
                }
                // Before there is a residual to follow, adaptive points are spread evenly.
                Sampler::Lhs | Sampler::Adaptive => {
                    let step = length / count as f64;
                    column.extend((0..count).map(|k| lo + step * (k as f64 + random.uniform())));
                    random.shuffle(&mut column[start..]);
                }
                Sampler::Sobol => {
                    free -= 1;
                    column.extend(
                        super::sobol::column(free, count, random).map(|value| lo + length * value),
                    );
                }
                Sampler::Grid => {
                    slabs = cut_slabs(&slabs, free, |size, centre| {
                        column.extend(std::iter::repeat_n(lo + length * centre, size))
                    });
                    free -= 1;
                }
            }
        }
    }
}

/// One axis of a grid with `free` axes to go. Each slab of points is cut into thinner slabs, whose
/// widths follow their sizes; `place` gets each size and centre, as a fraction of the axis.
///
/// So any count gives cells of equal volume, and a perfect power gives the tensor-product grid.
fn cut_slabs(slabs: &[usize], free: usize, mut place: impl FnMut(usize, f64)) -> Vec<usize> {
    let mut thinner = Vec::new();
    for &size in slabs {
        let cuts = (size as f64).powf(1.0 / free as f64).round() as usize;
        for cut in 0..cuts {
            let (from, to) = (cut * size / cuts, (cut + 1) * size / cuts);
            place(to - from, (from + to) as f64 / (2 * size) as f64);
            thinner.push(to - from);
        }
    }
    thinner
}
