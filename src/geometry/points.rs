//! A batch of points, stored by column.

use super::implicit::Point;
use crate::symbolic::{Evaluator, Node};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Points {
    pub count: usize,
    /// A column of `count` values for each coordinate, then any that [`Node::Column`] reads.
    pub coordinates: Vec<Vec<f64>>,
    /// The outward unit normal, a column for each coordinate. Empty off a boundary.
    pub normals: Vec<Vec<f64>>,
}

impl Points {
    /// Points without normals, from columns of equal length.
    pub fn new(coordinates: Vec<Vec<f64>>) -> Self {
        Self {
            count: coordinates.first().map_or(0, Vec::len),
            coordinates,
            normals: Vec::new(),
        }
    }

    /// The first `dimension` coordinates of some points.
    pub fn from_rows(rows: &[Point], dimension: usize) -> Self {
        Self::new(
            (0..dimension)
                .map(|axis| rows.iter().map(|row| row[axis]).collect())
                .collect(),
        )
    }

    /// The inverse of [`Points::from_rows`].
    pub fn rows(&self, dimension: usize) -> Vec<Point> {
        let row = |row: usize| {
            std::array::from_fn(|axis| {
                if axis < dimension {
                    self.coordinates[axis][row]
                } else {
                    0.0
                }
            })
        };
        (0..self.count).map(row).collect()
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |columns: &[Vec<f64>]| {
            columns
                .iter()
                .map(|column| rows.iter().map(|&row| column[row]).collect())
                .collect()
        };
        Self {
            count: rows.len(),
            coordinates: pick(&self.coordinates),
            normals: pick(&self.normals),
        }
    }

    /// The values of a coordinate, a column of data or a normal. Any other leaf has none.
    pub fn column(&self, leaf: &Node) -> &[f64] {
        let column = match *leaf {
            Node::Coordinate(index) | Node::Column(index) => self.coordinates.get(index),
            Node::Normal(index) => self.normals.get(index),
            _ => None,
        };
        column.map_or(&[], Vec::as_slice)
    }

    /// A column for each of the evaluator's expressions, which hold nothing trained.
    pub fn evaluate(&self, evaluator: &Evaluator) -> Vec<Vec<f64>> {
        evaluator.run(self.count, |leaf| self.column(leaf))
    }

    pub fn append(&mut self, more: Self) {
        if self.count == 0 {
            *self = more;
            return;
        }
        self.count += more.count;
        let columns = self.coordinates.iter_mut().chain(&mut self.normals);
        for (column, rest) in columns.zip(more.coordinates.into_iter().chain(more.normals)) {
            column.extend(rest);
        }
    }
}
