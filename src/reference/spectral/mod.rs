//! Truth from a Fourier solver, for the periodic problems that `problem/evolution/` recognises.

mod etdrk;
mod galerkin;
mod pulses;
mod refine;
#[cfg(test)]
mod tests;
mod transform;

use std::path::Path;

use super::measure::worse;
use crate::diagnostic::{Diagnostic, Result};
use crate::files::cache;
use crate::geometry::Points;
use crate::problem::{Evolution, Problem, Resolution, TermKind, Wanted};
use crate::random::Random;
use crate::symbolic::{Evaluator, Expr, Interval, Node};

/// Raise it with any change to the numbers that the solver gives, since they are cached.
const REVISION: u32 = 2;
/// An estimated error above this gets a warning.
const RESOLVED: f64 = 1e-4;

type Note<'a> = &'a mut dyn FnMut(&str);

/// A problem that the solver takes.
pub struct Solver<'a> {
    problem: &'a Problem,
    pub evolution: Evolution,
    pub resolution: Resolution,
}

/// The errors are relative L2 distances, of the worst field.
pub struct Solution {
    pub steps: usize,
    /// From the solution with half the steps, or what the steps miss of a known function of time.
    pub time_error: f64,
    /// From the solution with half the modes.
    pub space_error: f64,
    /// By how much the data miss a constraint, such as that of no divergence.
    pub misfit: f64,
    /// Each field at [`Solver::points`].
    pub fields: Vec<Vec<f64>>,
}

impl<'a> Solver<'a> {
    pub fn new(problem: &'a Problem, wanted: Wanted) -> Result<Self> {
        let evolution = problem.evolution()?;
        Ok(Self {
            problem,
            resolution: evolution.resolution(wanted)?,
            evolution,
        })
    }

    pub fn points(&self) -> Points {
        let (mut all, points) = (Points::default(), self.resolution.points);
        for time in times(&self.evolution, self.resolution.times) {
            all.append(transform::grid(&self.evolution.coordinates, points, time));
        }
        all
    }

    /// Through the user's cache. The flag says whether the solution was there. `note` hears of slow progress.
    pub fn solve(&self, note: Note) -> Result<(Solution, bool)> {
        self.solve_in(cache::folder("references").as_deref(), note)
    }

    fn solve_in(&self, folder: Option<&Path>, note: Note) -> Result<(Solution, bool)> {
        let terms = self.problem.terms.iter();
        let quadratic = (terms.filter(|term| term.kind == TermKind::Equation))
            .all(|term| matches!(self.problem.split(term).degree, Some(..=2)));
        let mut was_cached = true;
        let bytes = cache::cached(folder, &self.key(quadratic), || {
            was_cached = false;
            Ok(refine::solve(&self.evolution, self.resolution, quadratic, note)?.to_bytes())
        })?;
        let solution = Solution::from_bytes(&bytes, self.problem.fields.len());
        Ok((solution, was_cached))
    }

    /// Everything that the solution depends on. Weights and training settings are not among it.
    fn key(&self, quadratic: bool) -> String {
        const PROBES: usize = 64;
        let (evolution, coordinates) = (&self.evolution, &self.evolution.coordinates);
        let roots: Vec<Expr> = evolution.rests().chain(evolution.initial.clone()).collect();
        let formulas = Evaluator::new(&evolution.graph, &roots);
        // A formula only names the region of an integral and the reading of a table. Values show them.
        let mut random = Random::new(super::SEED);
        let mut column = |lo, hi| {
            let at = |_| Interval::new(lo, hi).at(random.uniform());
            (0..PROBES).map(at).collect::<Vec<f64>>()
        };
        let field = column(0.1, 0.9);
        let points = Points::new(coordinates.iter().map(|it| column(it.lo, it.hi)).collect());
        let values = formulas.run(PROBES, |leaf| match leaf {
            Node::Field(..) => &field,
            _ => points.column(leaf),
        });
        let linear = evolution
            .equations
            .iter()
            .map(|it| (&it.linear, it.rest.is_some()));
        format!(
            "pdec {} spectral {REVISION}\n{:?} {quadratic}\n{coordinates:?}\n{:?}\n{:016x} {:016x}",
            env!("CARGO_PKG_VERSION"),
            self.resolution,
            linear.collect::<Vec<_>>(),
            cache::hash(&format!("{formulas:?} {values:?}")),
            cache::hash(&self.problem.inputs),
        )
    }

    pub fn describe(&self, solution: &Solution) -> String {
        format!(
            "spectral reference: {} modes, {} steps, estimated error {:.1e} ({:.1e} in time, {:.1e} in space)",
            self.resolution.modes,
            solution.steps,
            solution.error(),
            solution.time_error,
            solution.space_error,
        )
    }
}

impl Solution {
    pub fn error(&self) -> f64 {
        worse(worse(self.time_error, self.space_error), self.misfit)
    }

    pub fn warning(&self) -> Option<Diagnostic> {
        let error = self.error();
        if error <= RESOLVED {
            return None;
        }
        let help = if error == self.time_error {
            "the steps ran out; end the time sooner, or lower `modes`"
        } else if error == self.misfit {
            "the initial data miss a constraint, such as that of no divergence, by that much"
        } else {
            "raise `modes`; a jump, also where a coordinate wraps, is never resolved, nor is growth from a wrong sign"
        };
        let message =
            format!("the spectral reference is not resolved: it may be off by {error:.1e}");
        Some(Diagnostic::warning("spectral", message).help(help))
    }

    fn to_bytes(&self) -> Vec<u8> {
        let head = [
            self.steps as f64,
            self.time_error,
            self.space_error,
            self.misfit,
        ];
        let numbers = head.iter().chain(self.fields.iter().flatten());
        numbers.flat_map(|number| number.to_le_bytes()).collect()
    }

    fn from_bytes(bytes: &[u8], fields: usize) -> Self {
        let numbers = bytes.as_chunks().0.iter();
        let numbers: Vec<f64> = numbers.map(|&bytes| f64::from_le_bytes(bytes)).collect();
        let (head, values) = numbers.split_at(4);
        Self {
            steps: head[0] as usize,
            time_error: head[1],
            space_error: head[2],
            misfit: head[3],
            fields: values
                .chunks(values.len() / fields)
                .map(Vec::from)
                .collect(),
        }
    }
}

/// Evenly spaced, with both ends.
fn times(evolution: &Evolution, count: usize) -> Vec<f64> {
    let time = &evolution.coordinates[0];
    let at = |index: usize| {
        let share = index as f64 / (count - 1) as f64;
        time.lo * (1.0 - share) + time.hi * share
    };
    (0..count).map(at).collect()
}
