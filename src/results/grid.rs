//! The nodes of a grid, of which the last coordinate runs fastest.

use rayon::prelude::*;

use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Coordinate, Points};

const MAX_NODES: f64 = 1e9;

/// The values of one coordinate: evenly spaced, the ends included, unless it has a list.
#[derive(Clone)]
pub struct Line {
    lo: f64,
    hi: f64,
    pub count: usize,
    listed: Vec<f64>,
}

impl Line {
    pub fn fixed(value: f64) -> Self {
        let (lo, hi) = (value, value);
        Self {
            lo,
            hi,
            count: 1,
            listed: Vec::new(),
        }
    }

    /// A single value lies in the middle.
    pub fn along(axis: &Coordinate, count: usize) -> Self {
        let Coordinate { lo, hi, .. } = *axis;
        match count {
            _ if axis.is_listed() => Self {
                lo,
                hi,
                count: axis.values.len(),
                listed: axis.values.clone(),
            },
            1 => Self::fixed(0.5 * lo + 0.5 * hi),
            _ => Self {
                lo,
                hi,
                count,
                listed: Vec::new(),
            },
        }
    }

    fn at(&self, index: usize) -> f64 {
        if self.count == 1 || !self.listed.is_empty() {
            return self.listed.get(index).copied().unwrap_or(self.lo);
        }
        let share = index as f64 / (self.count - 1) as f64;
        self.lo * (1.0 - share) + self.hi * share
    }
}

pub struct Grid {
    /// Each with the number of nodes between two of its values.
    lines: Vec<(Line, usize)>,
    count: usize,
    taken: usize,
}

impl Grid {
    pub fn new(lines: &[Line]) -> Result<Self> {
        let counts: Vec<_> = lines.iter().map(|it| it.count).filter(|&n| n > 1).collect();
        if counts.iter().map(|&count| count as f64).product::<f64>() > MAX_NODES {
            let power = |same: &[usize]| match same.len() {
                1 => same[0].to_string(),
                times => format!("{}^{times}", same[0]),
            };
            let size: Vec<_> = counts.chunk_by(|a, b| a == b).map(power).collect();
            let size = size.join(" × ");
            let message = format!("a grid of {size} points is past the limit of 1 billion");
            let help = "lower `--grid`, hold coordinates with `--fix`, or use `--at`";
            return Err(Diagnostic::error("limit", message).help(help));
        }
        let count = counts.iter().product();
        let mut stride = count;
        let strided = |line: &Line| {
            stride /= line.count;
            (line.clone(), stride)
        };
        Ok(Self {
            lines: lines.iter().map(strided).collect(),
            count,
            taken: 0,
        })
    }

    /// The next nodes, at most `most`, with their numbers.
    pub fn take(&mut self, most: usize) -> Option<(Points, Vec<usize>)> {
        let nodes = self.taken..self.count.min(self.taken + most);
        self.taken = nodes.end;
        let column = |(line, stride): &(Line, usize)| {
            let at = |node: usize| line.at(node / stride % line.count);
            nodes.clone().map(at).collect()
        };
        let points = Points::new(self.lines.par_iter().map(column).collect());
        (points.count > 0).then(|| (points, nodes.collect()))
    }
}
