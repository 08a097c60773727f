//! The points at which a figure is sampled: a line or a plane, for each place of its sliders.

use serde_json::{Value, json};

use crate::diagnostic::Result;
use crate::geometry::{Coordinate, Kind, Points, Region};
use crate::problem::Angles;
use crate::random::Random;
use crate::report::slice::{Slice, along, nodes};
use crate::settings::Sampler;
use crate::symbolic::Interval;

const MAX_SLIDERS: usize = 3;
/// How many places a slider may have. Each count gives round values.
const STOPS: [usize; 5] = [41, 21, 11, 6, 3];
/// The most knots along a line, and along a side of a square plane.
const MAX_KNOTS: [usize; 2] = [801, 201];
const MIN_KNOTS: usize = 9;
/// The points at which the outline of a shape is traced.
const OUTLINE_POINTS: usize = 1 << 16;

#[derive(Clone)]
pub struct Lattice<'a> {
    pub coordinates: &'a [Coordinate],
    /// The coordinates along the plot's axes, then those that have sliders. The first runs fastest.
    pub axes: Vec<usize>,
    /// How many of `axes` are the plot's.
    pub free: usize,
    /// Ascending values of every coordinate. One that is not among `axes` has one.
    pub knots: Vec<Vec<f64>>,
    /// Where each coordinate's slider starts.
    pub start: Vec<f64>,
    /// The coordinates that matter but are held at one value.
    pub held: Vec<usize>,
}

impl<'a> Lattice<'a> {
    /// About `count` points or fewer in the box `hull`, for what depends on the `varying` coordinates.
    pub fn new(
        coordinates: &'a [Coordinate],
        varying: &[usize],
        hull: &[Interval],
        count: usize,
    ) -> Self {
        let Slice { free, fixed, .. } = Slice::among(coordinates, varying);
        let mut start: Vec<f64> = hull.iter().map(|side| side.hi).collect();
        for &(c, value) in &fixed {
            start[c] = value.max(hull[c].lo).min(hull[c].hi);
        }
        let mut sliders: Vec<usize> = fixed.iter().map(|it| it.0).collect();
        if sliders.len() > MAX_SLIDERS {
            sliders.retain(|&c| coordinates[c].kind != Kind::Space);
            sliders.truncate(MAX_SLIDERS);
        }
        let side = |stops: usize| {
            let each = count / stops.pow(sliders.len() as u32);
            let side = if free.len() == 2 { each.isqrt() } else { each };
            side.min(MAX_KNOTS[free.len() - 1])
        };
        // A body may be sliced along any of its axes, so they get about as many knots.
        let is_body =
            !sliders.is_empty() && sliders.iter().all(|&c| coordinates[c].kind == Kind::Space);
        let least = |stops: usize| if is_body { stops + 4 } else { 3 * stops + 12 };
        let stops = STOPS.into_iter().find(|&stops| side(stops) >= least(stops));
        let side = side(stops.unwrap_or(1)).max(MIN_KNOTS);
        if stops.is_none() {
            sliders.clear();
        }

        let held = fixed.iter().map(|it| it.0).filter(|c| !sliders.contains(c));
        let mut lattice = Self {
            coordinates,
            axes: [&free[..], &sliders].concat(),
            free: free.len(),
            knots: start.iter().map(|&value| vec![value]).collect(),
            held: held.collect(),
            start,
        };
        for &c in &sliders {
            lattice.spread(c, hull[c], stops.unwrap_or(1));
        }
        lattice.spread_free(hull, side);
        lattice
    }

    fn spread(&mut self, c: usize, Interval { lo, hi }: Interval, count: usize) {
        let log = self.coordinates[c].log;
        let at = |knot: usize| along(lo, hi, log, knot as f64 / (count - 1) as f64);
        self.knots[c] = match self.coordinates[c].is_listed() {
            true => thinned(&self.coordinates[c].values, count),
            false => (0..count).map(at).collect(),
        };
    }

    /// Shares `side` knots an axis so that the cells of a plane in space are nearly square.
    fn spread_free(&mut self, hull: &[Interval], side: usize) {
        let stretch = match self.axes[..self.free] {
            [x, y] if [x, y].map(|c| self.coordinates[c].kind) == [Kind::Space; 2] => {
                (hull[x].length() / hull[y].length()).sqrt().clamp(0.5, 2.0)
            }
            _ => 1.0,
        };
        for (position, factor) in (0..self.free).zip([stretch, 1.0 / stretch]) {
            let c = self.axes[position];
            self.spread(c, hull[c], ((side as f64 * factor) as usize).max(2));
        }
    }

    /// Moves the outermost knots in space off the rim, where a residual may have a pole.
    pub fn inset(&mut self) {
        for &c in &self.axes {
            let knots = &mut self.knots[c];
            let (last, is_space) = (knots.len() - 1, self.coordinates[c].kind == Kind::Space);
            for (end, next) in [(0, 1), (last, last - 1)].into_iter().filter(|_| is_space) {
                knots[end] += (knots[next] - knots[end]) / 4.0;
            }
        }
    }

    /// Holds the coordinates where a point of the region has them.
    pub fn move_into(&mut self, region: &Region) -> Result<()> {
        let point = region.sample(1, Sampler::Uniform, &mut Random::new(0))?;
        for &c in &self.held {
            self.knots[c] = vec![point.coordinates[c][0]];
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.knots.iter().map(Vec::len).product()
    }

    pub fn points(&self) -> Points {
        nodes(&self.knots, &self.axes)
    }

    /// `at x[3] = 0.4`
    pub fn caption(&self) -> Option<String> {
        let mut slice = Slice::among(self.coordinates, &[]);
        slice.fixed = self.held.iter().map(|&c| (c, self.knots[c][0])).collect();
        slice.caption()
    }

    /// Where a value lies on the axis of a coordinate.
    fn place(&self, c: usize, value: f64) -> f64 {
        if self.coordinates[c].log {
            value.log10()
        } else {
            value
        }
    }

    pub fn place_all(&self, c: usize, values: &[f64]) -> Vec<f64> {
        values.iter().map(|&value| self.place(c, value)).collect()
    }

    /// The knots of `axes`, as places.
    pub fn places(&self) -> Vec<Vec<f64>> {
        let of = |&c: &usize| self.place_all(c, &self.knots[c]);
        self.axes.iter().map(of).collect()
    }

    /// With `to_knots`, an axis spans its knots and not its coordinate's interval.
    pub fn describe_axes(&self, to_knots: bool) -> Vec<Value> {
        let describe = |&c: &usize| {
            let (it, knots) = (&self.coordinates[c], &self.knots[c]);
            let (lo, hi) = if to_knots {
                (knots[0], knots[knots.len() - 1])
            } else {
                (it.lo, it.hi)
            };
            let [lo, hi, start] = [lo, hi, self.start[c]].map(|value| self.place(c, value));
            let component = self.coordinates[..c]
                .iter()
                .filter(|it| it.kind == Kind::Space)
                .count();
            json!({
                "name": it.name, "kind": it.kind, "log": it.log, "lo": lo, "hi": hi, "start": start,
                "index": c, "component": component,
            })
        };
        self.axes.iter().map(describe).collect()
    }

    /// If the plot's axes are a radius and an angle: which is the radius, and whether the angle starts upright.
    pub fn polar(&self, angles: Option<Angles>) -> Option<Value> {
        let (angles, &[x, y]) = (angles?, &self.axes[..self.free]) else {
            return None;
        };
        let radius = [x, y].iter().position(|&c| c == angles.radius)?;
        let angle = [y, x][radius];
        let upright = Some(angle) == angles.colatitude;
        (upright || angle == angles.azimuth)
            .then(|| json!({ "radius": radius, "upright": upright }))
    }

    /// The region's shape on finer planes, if it can afford much finer ones: the lengths of runs of
    /// points outside and inside it, by turns.
    pub fn outline(&self, region: &Region, hull: &[Interval]) -> Option<Value> {
        let mut fine = self.clone();
        let is_space = |c: usize| self.coordinates[c].kind == Kind::Space;
        if self.free < 2 || !self.axes[..2].iter().all(|&c| is_space(c)) {
            return None;
        }
        let mut planes = 1;
        for &c in &self.axes[2..] {
            if !is_space(c) {
                fine.knots[c].truncate(1);
            }
            planes *= fine.knots[c].len();
        }
        let count = OUTLINE_POINTS.min((1 << 21) / self.coordinates.len());
        if count < 2 * fine.count() {
            return None;
        }
        fine.spread_free(hull, (count / planes).isqrt());
        let inside = region.contains(&fine.points());
        let runs = inside.chunk_by(|a, b| a == b).map(<[bool]>::len);
        let runs: Vec<usize> = inside[0].then_some(0).into_iter().chain(runs).collect();
        Some(json!({ "knots": fine.places(), "runs": runs }))
    }
}

/// At most `most` items, evenly spread, with the first and the last.
pub fn thinned<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    let count = items.len().min(most);
    let at = |index: usize| items[index * (items.len() - 1) / (count - 1).max(1)];
    (0..count).map(at).collect()
}
