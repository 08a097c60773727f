//! The points of a user's file, each of which must lie in the domain.

use std::path::Path;

use crate::data::{self, Blocks};
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Coordinate, Points, Region};
use crate::model::rows_inside;
use crate::problem::Problem;

pub struct Probes {
    name: String,
    blocks: Blocks,
    domain: Region,
    /// The block in hand, and how many of its points are taken.
    block: Points,
    taken: usize,
    /// The points of earlier blocks.
    passed: usize,
    pub notes: Vec<String>,
}

impl Probes {
    /// `fixed` has the coordinates that the file lacks.
    pub fn open(path: &Path, problem: &Problem, fixed: &[Option<f64>]) -> Result<Self> {
        let names = problem.coordinates.iter().map(|axis| axis.name.clone());
        let file = data::File::Path(path.to_owned());
        let mut request = data::Request::new(file, names.clone().collect(), Vec::new());
        request.at = (names.zip(fixed))
            .filter_map(|(name, value)| Some((name, (*value)?)))
            .collect();
        let mut probes = Self {
            name: request.file.name(),
            blocks: Blocks::open(request)?,
            domain: problem.home(&[]),
            block: Points::default(),
            taken: 0,
            passed: 0,
            notes: Vec::new(),
        };
        probes.block = probes.read(problem)?.unwrap_or_default();
        Ok(probes)
    }

    /// Reads all the points and orders them by time. Gives the number of times.
    pub fn sort_by_time(&mut self, problem: &Problem) -> Result<usize> {
        while let Some(more) = self.read(problem)? {
            self.block.append(more);
        }
        let times = &self.block.coordinates[0];
        let mut order: Vec<usize> = (0..times.len()).collect();
        // Adding zero makes −0 and 0 one time.
        order.sort_by(|&a, &b| (times[a] + 0.0).total_cmp(&(times[b] + 0.0)));
        self.block = self.block.select(&order);
        Ok(self.block.coordinates[0].chunk_by(|a, b| a == b).count())
    }

    /// The next points, at most `most`, with their numbers.
    pub fn take(&mut self, problem: &Problem, most: usize) -> Result<Option<(Points, Vec<usize>)>> {
        while self.taken == self.block.count {
            let Some(block) = self.read(problem)? else {
                return Ok(None);
            };
            self.passed += self.taken;
            (self.block, self.taken) = (block, 0);
        }
        let rows: Vec<usize> = (self.taken..self.block.count.min(self.taken + most)).collect();
        self.taken += rows.len();
        let numbers = rows.iter().map(|row| self.passed + row).collect();
        Ok(Some((self.block.select(&rows), numbers)))
    }

    fn read(&mut self, problem: &Problem) -> Result<Option<Points>> {
        let Some(mut table) = self.blocks.next_block()? else {
            return Ok(None);
        };
        self.notes.append(&mut table.notes);
        let points = Points::new(std::mem::take(&mut table.coordinates));
        let axes = &problem.coordinates;
        if !problem.has_chart() && rows_inside(&self.domain, axes, &points).len() == points.count {
            return Ok(Some(points));
        }
        let place = |point| format!("`{}`, {}", self.name, table.place(point));
        for point in 0..points.count {
            if let Some(fault) = (0..axes.len())
                .find_map(|axis| outside(problem, axis, points.coordinates[axis][point]))
            {
                let message = format!("{}: {fault}", place(point));
                return Err(Diagnostic::error("data", message));
            }
        }
        // A shape that moves leaves NaN at the points that it does not reach.
        if problem.has_chart() {
            return Ok(Some(points));
        }
        match problem.check_inside(&points, place) {
            Ok(()) => Ok(Some(points)),
            Err(error) if self.blocks.is_whole() => Err(error),
            // Its own help counts the points of one block only.
            Err(error) => Err(error.help("compare the points with the shapes")),
        }
    }
}

/// What is wrong with a value of a coordinate, if anything.
pub fn outside(problem: &Problem, axis: usize, value: f64) -> Option<String> {
    let (is_far, axis) = (problem.is_far(axis, value), &problem.coordinates[axis]);
    let Coordinate { name, lo, hi, .. } = axis;
    (!axis.admits(value) && !is_far).then(|| match axis.is_listed() {
        true => format!("{name} = {value} is none of {:?}", axis.values),
        false => format!("{name} = {value} lies outside [{lo}, {hi}]"),
    })
}
