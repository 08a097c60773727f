//! A trained model, and its values at points.

pub mod values;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use candle_core::Tensor;

use super::nonlocal::Nonlocal;
use super::storage::Stored;
use super::{Spec, consistency, folder, windows};
use crate::compile::Ansatz;
use crate::diagnostic::Result;
use crate::engine::{Engine, Sampling};
use crate::geometry::{Kind, Points};
use crate::problem::Problem;
use crate::settings::{EngineKind, Precision};
use crate::symbolic::Expr;

/// The network that holds for one stretch of time, which it scales to [−1, 1].
#[derive(Clone)]
pub struct Window {
    pub ansatz: Ansatz,
    pub weights: Tensor,
    /// The last time that belongs to it. The last window of a finished run has no end.
    pub until: Option<f64>,
}

pub struct Model {
    pub problem: Problem,
    pub spec: Spec,
    windows: Vec<Window>,
    evaluation: Evaluation,
}

impl Model {
    /// Reads a model file or a run folder. A run that has not ended has only its checkpoint.
    pub fn load(path: &Path) -> Result<Self> {
        let file = if path.is_dir() {
            folder::find(path, &[folder::MODEL, folder::CHECKPOINT])?
        } else {
            path.to_owned()
        };
        let (stored, _) = Stored::read(&file)?;
        let problem = stored.spec.load(&[])?;
        consistency::check_windows(&file, &problem, &stored.windows)?;
        Ok(Self {
            problem,
            spec: stored.spec,
            windows: stored.windows,
            evaluation: Evaluation::new(&Engine {
                kind: stored.settings.engine.unwrap_or(EngineKind::Fused),
                ..Engine::on_cpu()
            }),
        })
    }

    /// At least one, in order of time.
    pub fn windows(&self) -> &[Window] {
        &self.windows
    }

    /// The problem as one window's network sees it.
    pub fn problem_of(&self, window: usize) -> Problem {
        let (earlier, until) = (&self.windows[..window], self.windows[window].until);
        windows::narrowed(&self.problem, earlier, until)
    }

    /// One column for each expression of the problem's graph.
    pub fn evaluate(&mut self, expressions: &[Expr], points: &Points) -> Result<Vec<Vec<f64>>> {
        self.problem.check_tables_at(expressions, points)?;
        self.evaluation
            .evaluate(&self.problem, &self.windows, expressions, points)
    }
}

/// Evaluates expressions of a model in f64, and compiles each list of them only once. It serves
/// one problem and one ansatz for each window; the weights may change.
pub struct Evaluation {
    engine: Engine,
    compiled: HashMap<(usize, Vec<Expr>), Sampling>,
    /// By the points' number of columns, and the expressions.
    nonlocal: HashMap<(usize, Vec<Expr>), Nonlocal>,
}

impl Evaluation {
    pub fn new(engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            compiled: HashMap::new(),
            nonlocal: HashMap::new(),
        }
    }

    pub fn evaluate(
        &mut self,
        problem: &Problem,
        windows: &[Window],
        expressions: &[Expr],
        points: &Points,
    ) -> Result<Vec<Vec<f64>>> {
        if !problem.graph.joined_leaves(expressions).is_empty() {
            let width = points.coordinates.len();
            let new = || Nonlocal::new(problem, expressions, width, Self::new(&self.engine));
            let nonlocal = self.nonlocal.entry((width, expressions.to_vec()));
            return nonlocal.or_insert_with(new).evaluate(windows, points);
        }
        let mut evaluate = |index: usize, points: &Points| {
            let Window {
                ansatz,
                weights,
                until,
            } = &windows[index];
            let sampling = match self.compiled.entry((index, expressions.to_vec())) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(Sampling::new(
                    &windows::narrowed(problem, &windows[..index], *until),
                    ansatz,
                    expressions,
                    &self.engine,
                    Precision::F64,
                )?),
            };
            sampling.at(weights, points)
        };
        let time = problem
            .coordinates
            .iter()
            .position(|coordinate| coordinate.kind == Kind::Time);
        let Some(time) = time.filter(|_| windows.len() > 1) else {
            return evaluate(0, points);
        };

        let mut members = vec![Vec::new(); windows.len()];
        for (point, &t) in points.coordinates[time].iter().enumerate() {
            let passed = |window: &Window| window.until.is_some_and(|until| t > until);
            members[windows[..windows.len() - 1].partition_point(passed)].push(point);
        }
        let mut columns = vec![vec![0.0; points.count]; expressions.len()];
        for (index, members) in members.iter().enumerate() {
            for (column, values) in columns
                .iter_mut()
                .zip(evaluate(index, &points.select(members))?)
            {
                members
                    .iter()
                    .zip(values)
                    .for_each(|(&point, value)| column[point] = value);
            }
        }
        Ok(columns)
    }
}
