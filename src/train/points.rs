//! Where the loss is evaluated: new points for every group of terms at every step.

use super::plan::Stream;
use crate::compile::Program;
use crate::diagnostic::Result;
use crate::engine::Loss;
use crate::geometry::Points;
use crate::problem::{Problem, Term};
use crate::settings::Sampler;

pub struct PointSource {
    seed: u64,
    /// For each group, the term whose region, count and sampler it shares.
    leaders: Vec<Term>,
    /// The group of each term.
    groups: Vec<usize>,
    /// Whether the loss has points yet.
    filled: bool,
}

impl PointSource {
    pub fn new(problem: &Problem, program: &Program, seed: u64) -> Self {
        let mut groups = vec![0; problem.terms.len()];
        for (index, group) in program.groups.iter().enumerate() {
            group.terms.iter().for_each(|&term| groups[term] = index);
        }
        let leaders = program
            .groups
            .iter()
            .map(|group| problem.terms[group.terms[0]].clone())
            .collect();
        Self {
            seed,
            leaders,
            groups,
            filled: false,
        }
    }

    /// Gives the loss the points of `step`.
    pub fn fill(&mut self, loss: &mut Loss, step: usize) -> Result<()> {
        for (group, leader) in self.leaders.iter().enumerate() {
            if !(self.filled && stays(leader)) {
                loss.set_points(group, &self.draw(group, step)?)?;
            }
        }
        self.filled = true;
        Ok(())
    }

    /// The points that a term has at `step`.
    pub fn of_term(&self, term: usize, step: usize) -> Result<Points> {
        self.draw(self.groups[term], step)
    }

    fn draw(&self, group: usize, step: usize) -> Result<Points> {
        let term = &self.leaders[group];
        let step = if stays(term) { 0 } else { step };
        let mut random = Stream::Points { step, group }.open(self.seed);
        let sampler = term.sampler.unwrap_or(Sampler::Uniform);
        let points = term
            .region
            .sample(term.points.unwrap_or(1), sampler, &mut random);
        points.map_err(|error| error.at(term.span))
    }
}

fn stays(term: &Term) -> bool {
    term.sampler == Some(Sampler::Grid)
}
