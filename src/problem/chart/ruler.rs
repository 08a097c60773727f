//! One stage of a chart. It stretches an axis, or the distance from a centre, evenly between knots.

use crate::geometry::{Points, Region};
use crate::symbolic::{Binary, Expr, Graph, Unary};

/// The points that show where a field lives.
const SAMPLES: usize = 1024;
/// Shares of a ruler's length: how far beside a knot a region is probed, and how near to one a point is on it.
const PROBE: f64 = 1e-4;
const ON_KNOT: f64 = 1e-12;

#[derive(Clone, Copy)]
pub struct Knot {
    /// In the fixed coordinates, and in truth.
    pub at: f64,
    pub place: Expr,
}

#[derive(Clone)]
pub struct Ruler {
    /// Its axis, or the first of space.
    pub first: usize,
    /// Empty along an axis.
    pub centre: Vec<f64>,
    /// Ascending, and at least two.
    pub knots: Vec<Knot>,
}

impl Ruler {
    pub fn axis(&self) -> Option<usize> {
        self.centre.is_empty().then_some(self.first)
    }

    pub fn axes(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.centre.len().max(1)
    }

    fn inner(&self) -> &[Knot] {
        &self.knots[1..self.knots.len() - 1]
    }

    /// A distance that rounding explains.
    fn slack(&self) -> f64 {
        ON_KNOT
            * self.knots[0]
                .at
                .abs()
                .max(self.knots[self.knots.len() - 1].at.abs())
    }

    fn offsets(&self, graph: &mut Graph, point: &[Expr]) -> Vec<Expr> {
        self.axes()
            .zip(&self.centre)
            .map(|(axis, &centre)| {
                let centre = graph.number(centre);
                graph.sub(point[axis], centre)
            })
            .collect()
    }

    /// What it stretches.
    fn measure(&self, graph: &mut Graph, point: &[Expr]) -> Expr {
        if self.centre.is_empty() {
            return point[self.first];
        }
        let squares = Vec::from_iter(
            self.offsets(graph, point)
                .into_iter()
                .map(|offset| graph.powi(offset, 2)),
        );
        let square = graph.sum(squares);
        graph.unary(Unary::Sqrt, square)
    }

    /// For each inner knot, the measure up to which the stretch before it holds. It is infinite where a
    /// region lies on one side only. Otherwise a point on the knot goes to the side that the region has there.
    pub fn cuts(&self, region: &Region) -> Option<Vec<f64>> {
        let samples = region.fixed_sample(SAMPLES).ok()?;
        let measure = |row: usize| match self.axis() {
            Some(axis) => samples.coordinates[axis][row],
            None => self
                .axes()
                .zip(&self.centre)
                .map(|(axis, centre)| (samples.coordinates[axis][row] - centre).powi(2))
                .sum::<f64>()
                .sqrt(),
        };
        let measures = Vec::from_iter((0..samples.count).map(measure));
        let inside = |at: f64| {
            let mut points: Points = samples.clone();
            for (position, axis) in self.axes().enumerate() {
                for (x, own) in points.coordinates[axis].iter_mut().zip(&measures) {
                    *x = self
                        .centre
                        .get(position)
                        .map_or(at, |centre| centre + (*x - centre) * at / own);
                }
            }
            region.contains(&points)
        };
        let cut = |knots: &[Knot]| {
            let (at, reach) = (
                knots[1].at,
                PROBE * (self.knots[self.knots.len() - 1].at - self.knots[0].at),
            );
            let (low, high) = (inside(at - reach), inside(at + reach));
            let only = |own: &[bool], other: &[bool]| {
                own.iter().zip(other).any(|(own, other)| *own && !other)
            };
            match (only(&low, &high), only(&high, &low)) {
                _ if !high.contains(&true) && measures.iter().all(|&it| it <= at) => {
                    Some(f64::INFINITY)
                }
                _ if !low.contains(&true) && measures.iter().all(|&it| it >= at) => {
                    Some(f64::NEG_INFINITY)
                }
                // A curved wall that crosses the knot has the region on both sides, but for a few points.
                (_, true)
                    if low
                        .iter()
                        .zip(&high)
                        .map(|(low, high)| i32::from(*high) - i32::from(*low))
                        .sum::<i32>()
                        > 0 =>
                {
                    Some(at - self.slack() / 2.0)
                }
                _ => Some(at + self.slack() / 2.0),
            }
        };
        self.knots.windows(3).map(cut).collect()
    }

    /// For each stretch, its length as a share of that at rest.
    pub fn gaps(&self, graph: &mut Graph) -> Vec<Expr> {
        let gap = |pair: &[Knot]| match pair
            .iter()
            .map(|knot| graph.value(knot.place))
            .collect::<Option<Vec<_>>>()
        {
            Some(_) => graph.number(1.0),
            None => {
                let length = graph.sub(pair[1].place, pair[0].place);
                graph.scale((pair[1].at - pair[0].at).recip(), length)
            }
        };
        self.knots.windows(2).map(gap).collect()
    }

    /// The value of the stretch in which `test` lies, given each cut's own test.
    fn pick(
        graph: &mut Graph,
        values: &[Expr],
        cuts: &[f64],
        mut test: impl FnMut(&mut Graph, usize) -> Expr,
    ) -> Expr {
        (0..cuts.len())
            .rev()
            .fold(values[cuts.len()], |later, index| match cuts[index] {
                f64::INFINITY => values[index],
                f64::NEG_INFINITY => later,
                _ => {
                    let test = test(graph, index);
                    graph.select(test, values[index], later)
                }
            })
    }

    /// Moves a point, which so far stands for the fixed coordinates or has been moved within this one's stretches.
    pub fn apply(&self, graph: &mut Graph, point: &mut [Expr], cuts: &[f64]) {
        let fixed = Vec::from_iter((0..point.len()).map(|axis| graph.coordinate(axis)));
        let (own, measure, mut values) = (
            self.measure(graph, &fixed),
            self.measure(graph, point),
            Vec::new(),
        );
        for (knot, gap) in self.knots.iter().zip(self.gaps(graph)) {
            let (place, part) = (
                graph.fold_constants(&[knot.place])[0],
                graph.scale(knot.at, gap),
            );
            let intercept = graph.sub(place, part);
            values.push(self.line(graph, measure, gap, intercept));
        }
        let value = Self::pick(graph, &values, cuts, |graph, index| {
            let cut = graph.number(cuts[index]);
            graph.binary(Binary::LessEqual, own, cut)
        });
        self.put(graph, point, value);
    }

    /// The inverse of that. No point comes to lie so near to a knot that its side is in doubt.
    pub fn undo(&self, graph: &mut Graph, point: &mut [Expr], cuts: &[f64]) {
        let (measure, mut values) = (self.measure(graph, point), Vec::new());
        for (index, gap) in self.gaps(graph).into_iter().enumerate() {
            let (one, knot) = (graph.number(1.0), self.knots[index]);
            let (at, place, rate) = (
                graph.number(knot.at),
                graph.fold_constants(&[knot.place])[0],
                graph.div(one, gap),
            );
            let part = graph.mul(place, rate);
            let intercept = graph.sub(at, part);
            let mut value = self.line(graph, measure, rate, intercept);
            for (end, op, side) in [
                (index.wrapping_sub(1), Binary::Max, 1.0),
                (index, Binary::Min, -1.0),
            ] {
                if cuts.get(end).is_some_and(|cut| cut.is_finite()) {
                    let limit = graph.number(self.inner()[end].at + side * self.slack());
                    let limit = self.line(graph, measure, Expr::ZERO, limit);
                    value = graph.binary(op, value, limit);
                }
            }
            values.push(value);
        }
        let value = Self::pick(graph, &values, cuts, |graph, index| {
            let knot = self.inner()[index];
            let slack = graph.number(2.0 * (cuts[index] - knot.at));
            let cut = graph.add(knot.place, slack);
            graph.binary(Binary::LessEqual, measure, cut)
        });
        self.put(graph, point, value);
    }

    /// `slope · measure + intercept` or, around a centre, that as a multiple of the measure.
    fn line(&self, graph: &mut Graph, measure: Expr, slope: Expr, intercept: Expr) -> Expr {
        let (a, b) = match self.axis() {
            Some(_) => (graph.mul(slope, measure), intercept),
            None => (slope, graph.div(intercept, measure)),
        };
        graph.add(a, b)
    }

    fn put(&self, graph: &mut Graph, point: &mut [Expr], value: Expr) {
        if let Some(axis) = self.axis() {
            point[axis] = value;
        }
        for ((axis, &centre), offset) in self
            .axes()
            .zip(&self.centre)
            .zip(self.offsets(graph, point))
        {
            let (centre, offset) = (graph.number(centre), graph.mul(value, offset));
            point[axis] = graph.add(centre, offset);
        }
    }
}
