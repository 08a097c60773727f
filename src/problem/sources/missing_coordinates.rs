//! Files that leave out the coordinates on which their quantities do not depend.

use crate::data;
use crate::diagnostic::Result;
use crate::geometry::{Coordinate, Points, Region};
use crate::problem::TruthFile;
use crate::random::Random;
use crate::symbolic::{Expr, Graph, Node};

/// The coordinates, of `count`, on which `e` does not depend.
pub fn lacked(graph: &mut Graph, e: Expr, count: usize) -> Vec<usize> {
    let mut lacks = vec![true; count];
    for leaf in graph.free_leaves(&[e]) {
        if let Node::Coordinate(axis) = *graph.node(leaf)
            && axis < count
        {
            lacks[axis] = false;
        }
    }
    (0..count).filter(|&axis| lacks[axis]).collect()
}

impl TruthFile {
    /// Reads the file. A coordinate that it leaves out is the middle of its interval, or else some
    /// value that puts the point in the `home` of the first quantity that the file has.
    pub fn read(
        &self,
        coordinates: &[Coordinate],
        home: impl FnOnce(usize) -> Region,
    ) -> Result<data::Records> {
        const TRIES: usize = 256;
        let mut table = data::read(&self.request)?;
        let first = table.values.iter().position(Option::is_some);
        let Some(home) = first.filter(|_| !table.absent.is_empty()).map(home) else {
            return Ok(table);
        };
        let mut points = Points::new(std::mem::take(&mut table.coordinates));
        let (mut rows, mut random) = (Vec::from_iter(0..points.count), Random::new(0));
        for attempt in 0..TRIES {
            for &axis in &table.absent {
                let share = if attempt == 0 { 0.5 } else { random.uniform() };
                let Coordinate { lo, hi, .. } = coordinates[axis];
                for &row in &rows {
                    points.coordinates[axis][row] = lo + share * (hi - lo);
                }
            }
            let mut inside = home.contains(&points.select(&rows)).into_iter();
            rows.retain(|_| inside.next() == Some(false));
            if rows.is_empty() {
                break;
            }
        }
        table.coordinates = points.coordinates;
        Ok(table)
    }
}
