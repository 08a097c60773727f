//! A table of a model's values, made and written one chunk of rows at a time.

mod grid;
mod probes;
mod table;
#[cfg(test)]
mod tests;
mod write;

use std::ops::Range;

use crate::diagnostic::Diagnostic;
use crate::geometry::Kind;
use crate::problem::{Angles, Problem};

pub use probes::outside;
pub use table::{Query, Tabulation};
pub use write::{Csv, Format, Json, Target, Writer};

/// The code of an error in what was asked for, rather than in a model or a file.
pub const USAGE: &str = "usage";
/// The most rows of a chunk.
pub const CHUNK: usize = 1 << 16;

/// What a writer knows before the first row.
#[derive(Clone)]
pub struct Layout {
    /// One for each column: the coordinates, then the quantities. No two are alike.
    pub names: Vec<String>,
    /// One for each coordinate.
    pub axes: Vec<Axis>,
    pub rows: Rows,
    pub angles: Option<Angles>,
}

#[derive(Clone, Copy)]
pub struct Axis {
    pub kind: Kind,
    /// How many values it takes. A grid knows that, and so does a fixed coordinate.
    pub count: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    Listed,
    /// The nodes of a grid that lie in the domain.
    Grid,
    /// Every node of a grid.
    Shaped,
}

/// Some rows, at least one.
pub struct Chunk {
    pub columns: Vec<Vec<f64>>,
    /// Each row's number among the nodes of the grid, or the points of the list. They ascend.
    pub nodes: Vec<usize>,
}

impl Layout {
    /// With a column for each coordinate, which takes `counts` values, and one for each quantity.
    pub fn new(
        problem: &Problem,
        counts: impl IntoIterator<Item = Option<usize>>,
        quantities: impl IntoIterator<Item = String>,
        rows: Rows,
    ) -> Self {
        let coordinates = problem.coordinates.iter();
        let axis = |(kind, count)| Axis { kind, count };
        let kinds = coordinates.clone().map(|axis| axis.kind);
        Self {
            names: (coordinates.map(|axis| axis.name.clone()).chain(quantities)).collect(),
            axes: kinds.zip(counts).map(axis).collect(),
            rows,
            angles: problem.angles(),
        }
    }
}

impl Axis {
    fn varies(&self) -> bool {
        self.count != Some(1)
    }
}

impl Chunk {
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let columns = self.columns.iter();
        Self {
            columns: columns.map(|all| all[rows.clone()].to_vec()).collect(),
            nodes: self.nodes[rows].to_vec(),
        }
    }
}

pub fn usage(message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::error(USAGE, message).help(help)
}
