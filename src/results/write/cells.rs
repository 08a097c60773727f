//! The cells of a grid whose corners all lie in the domain.

use std::io;
use std::ops::Range;

use super::{Layout, Rows};

/// VTK's numbers for a vertex, a line, a quad and a hexahedron.
const TYPES: [u8; 4] = [1, 3, 9, 12];
/// The corners of a hexahedron in VTK's order, a bit for each axis. The others' are the first few.
const CORNERS: [usize; 8] = [0b000, 0b001, 0b011, 0b010, 0b100, 0b101, 0b111, 0b110];

pub struct Cells {
    /// For each axis that the cells span, the nodes between two of its values, and its values.
    axes: Vec<(usize, usize)>,
    /// The nodes that are points, as runs, each with the number of its first point. So memory
    /// follows the domain's surface and not its volume.
    runs: Vec<(Range<usize>, usize)>,
}

impl Cells {
    /// The order of `slots` gives the cells their orientation.
    pub fn new(layout: &Layout, slots: &[usize]) -> Self {
        let count = |axis: usize| layout.axes[axis].count.unwrap_or(1);
        let stride = |axis: usize| (axis + 1..layout.axes.len()).map(count).product();
        let spanned =
            (slots.iter()).filter(|&&axis| layout.rows != Rows::Listed && count(axis) > 1);
        Self {
            axes: spanned.map(|&axis| (stride(axis), count(axis))).collect(),
            runs: Vec::new(),
        }
    }

    pub fn add_points(&mut self, nodes: &[usize]) {
        for &node in nodes {
            match self.runs.last_mut() {
                Some((run, _)) if run.end == node => run.end += 1,
                last => {
                    let first = last.map_or(0, |(run, first)| *first + run.len());
                    self.runs.push((node..node + 1, first));
                }
            }
        }
    }

    /// The number of cells. Points that make no cell at all become vertices, so that they show.
    pub fn settle(&mut self) -> io::Result<usize> {
        let mut count = 0;
        self.visit(|_| {
            count += 1;
            Ok(())
        })?;
        if count == 0 {
            self.axes.clear();
            count = self.runs.iter().map(|(run, _)| run.len()).sum();
        }
        Ok(count)
    }

    pub fn kind(&self) -> u8 {
        TYPES[self.axes.len()]
    }

    pub fn corners(&self) -> usize {
        1 << self.axes.len()
    }

    /// Shows the points of each cell.
    pub fn visit(&self, mut visit: impl FnMut(&[usize]) -> io::Result<()>) -> io::Result<()> {
        let offset = |corner: &usize| -> usize {
            let along = |(bit, (stride, _)): (usize, &(usize, usize))| (corner >> bit & 1) * stride;
            self.axes.iter().enumerate().map(along).sum()
        };
        let offsets: Vec<usize> = CORNERS[..self.corners()].iter().map(offset).collect();
        // Each corner's node only ascends, and so does the run that may hold it.
        let (mut cursors, mut points) = ([0; 8], [0; 8]);
        'nodes: for node in self.runs.iter().flat_map(|(run, _)| run.clone()) {
            if (self.axes.iter()).any(|(stride, count)| node / stride % count == count - 1) {
                continue;
            }
            for ((offset, cursor), point) in offsets.iter().zip(&mut cursors).zip(&mut points) {
                let corner = node + offset;
                while (self.runs.get(*cursor)).is_some_and(|(run, _)| run.end <= corner) {
                    *cursor += 1;
                }
                match self.runs.get(*cursor) {
                    Some((run, first)) if run.start <= corner => {
                        *point = first + corner - run.start
                    }
                    _ => continue 'nodes,
                }
            }
            visit(&points[..offsets.len()])?;
        }
        Ok(())
    }
}
