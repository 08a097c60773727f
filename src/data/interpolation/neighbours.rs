//! A k-d tree of points, for the nearest to a place and for the balls that hold it.

use std::ops::Range;

/// Each range of `order` has its median in the middle, and those below it to the left.
pub struct Tree {
    dimension: usize,
    /// Point after point.
    points: Vec<f64>,
    order: Vec<usize>,
    /// The axis along which each median splits its range.
    axes: Vec<usize>,
}

/// Balls of given squared radii around the points of a tree.
pub struct Balls {
    pub centres: Tree,
    squares: Vec<f64>,
    /// The largest of `squares` in each median's range.
    reach: Vec<f64>,
}

pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// The middle of a range, and the ranges on either side of it.
fn halve(range: Range<usize>) -> (usize, [Range<usize>; 2]) {
    let middle = range.start.midpoint(range.end);
    (middle, [range.start..middle, middle + 1..range.end])
}

impl Tree {
    pub fn new(points: Vec<f64>, dimension: usize) -> Self {
        let count = points.len() / dimension;
        let (mut order, mut axes): (Vec<usize>, _) = ((0..count).collect(), vec![0; count]);
        let mut pending = Vec::from_iter(Some(0..count));
        while let Some(range) = pending.pop() {
            if range.len() < 2 {
                continue;
            }
            let members = &mut order[range.clone()];
            let at = |point: &usize, axis: usize| points[point * dimension + axis];
            let extent = |axis| {
                let along = members.iter().map(|point| at(point, axis));
                along.clone().fold(f64::MIN, f64::max) - along.fold(f64::MAX, f64::min)
            };
            let widest = (0..dimension).map(|axis| (extent(axis), axis));
            let axis = widest.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |w| w.1);
            members.select_nth_unstable_by(range.len() / 2, |a, b| {
                at(a, axis).total_cmp(&at(b, axis)).then(a.cmp(b))
            });
            let (middle, halves) = halve(range);
            axes[middle] = axis;
            pending.extend(halves);
        }
        Self {
            dimension,
            points,
            order,
            axes,
        }
    }

    pub fn point(&self, index: usize) -> &[f64] {
        &self.points[index * self.dimension..][..self.dimension]
    }

    /// Shows `visit` the points around `place`, nearer ones first by and large, with their squared
    /// distances. A range is skipped if its squared distance is over the `limit` of its middle.
    fn search<S>(
        &self,
        place: &[f64],
        state: &mut S,
        limit: impl Fn(&S, usize) -> f64,
        visit: impl Fn(&mut S, usize, f64),
    ) {
        let mut pending = Vec::with_capacity(64);
        pending.push((0..self.order.len(), 0.0));
        while let Some((range, gap)) = pending.pop() {
            if range.is_empty() {
                continue;
            }
            let (middle, [below, above]) = halve(range);
            if gap > limit(state, middle) {
                continue;
            }
            let (index, axis) = (self.order[middle], self.axes[middle]);
            let point = self.point(index);
            visit(state, index, squared_distance(point, place));
            let offset = place[axis] - point[axis];
            let (near, far) = if offset < 0.0 {
                (below, above)
            } else {
                (above, below)
            };
            pending.extend([(far, f64::max(gap, offset * offset)), (near, gap)]);
        }
    }

    /// The squared distance and the index of the `count` nearest points, nearest first.
    pub fn nearest(&self, place: &[f64], count: usize) -> Vec<(f64, usize)> {
        let mut found = Vec::with_capacity(count + 1);
        let farthest = |found: &Vec<(f64, usize)>, _| {
            found.get(count - 1).map_or(f64::INFINITY, |last| last.0)
        };
        self.search(place, &mut found, farthest, |found, index, square| {
            let rank = found.partition_point(|&other| other < (square, index));
            found.insert(rank, (square, index));
            found.truncate(count);
        });
        found
    }
}

impl Balls {
    pub fn new(centres: Tree, squares: Vec<f64>) -> Self {
        let mut reach = vec![0.0; squares.len()];
        let mut pending = Vec::from_iter(Some(0..squares.len()));
        while let Some(range) = pending.pop() {
            if !range.is_empty() {
                let members = centres.order[range.clone()].iter();
                let (middle, halves) = halve(range);
                reach[middle] = members.map(|&ball| squares[ball]).fold(0.0, f64::max);
                pending.extend(halves);
            }
        }
        Self {
            centres,
            squares,
            reach,
        }
    }

    pub fn radius(&self, ball: usize) -> f64 {
        self.squares[ball].sqrt()
    }

    /// The balls that have `place` inside.
    pub fn around(&self, place: &[f64]) -> Vec<usize> {
        let mut found = Vec::new();
        let reach = |_: &Vec<usize>, middle: usize| self.reach[middle];
        self.centres
            .search(place, &mut found, reach, |found, ball, square| {
                if square < self.squares[ball] {
                    found.push(ball);
                }
            });
        found
    }
}
