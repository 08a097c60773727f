//! Values of a model's expressions, window by window.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::nonlocal::{LATE, Nonlocal};
use super::{Window, narrowed};
use crate::compile::Ansatz;
use crate::diagnostic::Result;
use crate::engine::{Engine, Sampling};
use crate::geometry::{Kind, Points};
use crate::problem::Problem;
use crate::settings::Precision;
use crate::symbolic::Expr;

/// Evaluates expressions of a model in f64, and compiles each list of them only once. It serves
/// one problem; the networks and their weights may change.
pub struct Evaluation {
    pub(super) engine: Engine,
    /// By the window, and the expressions.
    compiled: HashMap<(usize, Vec<Expr>), (Ansatz, Sampling)>,
    /// By the points' number of columns, and the expressions.
    nonlocal: HashMap<(usize, Vec<Expr>), Nonlocal>,
    /// When integrals give up, and whether one has.
    pub(super) deadline: Option<Instant>,
    is_late: bool,
    /// How far the integrals of each of the last [`Self::numbers`] may be off.
    pub doubts: Vec<f64>,
}

impl Evaluation {
    pub fn new(engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            compiled: HashMap::new(),
            nonlocal: HashMap::new(),
            deadline: None,
            is_late: false,
            doubts: Vec::new(),
        }
    }

    /// One for another problem.
    pub fn fresh(&self) -> Self {
        Self::new(&self.engine)
    }

    /// From now on, integrals have this much time in all.
    pub fn allow(&mut self, seconds: f64) {
        self.deadline = Instant::now().checked_add(Duration::from_secs_f64(seconds));
    }

    pub fn is_late(&self) -> bool {
        self.is_late
    }

    /// As [`Evaluation::evaluate`], with NaN for an expression whose integrals are out of time.
    pub fn for_picture(
        &mut self,
        problem: &Problem,
        windows: &[Window],
        expressions: &[Expr],
        points: &Points,
    ) -> Result<Vec<Vec<f64>>> {
        match self.evaluate(problem, windows, expressions, points) {
            Err(error) if error.code == LATE && expressions.len() == 1 => {
                self.is_late = true;
                Ok(vec![vec![f64::NAN; points.count]])
            }
            Err(error) if error.code == LATE => {
                let each = expressions
                    .iter()
                    .map(|&it| Ok(self.for_picture(problem, windows, &[it], points)?.concat()));
                each.collect()
            }
            result => result,
        }
    }

    pub fn evaluate(
        &mut self,
        problem: &Problem,
        windows: &[Window],
        expressions: &[Expr],
        points: &Points,
    ) -> Result<Vec<Vec<f64>>> {
        self.with_doubts(problem, windows, expressions, points, None)
    }

    pub(super) fn with_doubts(
        &mut self,
        problem: &Problem,
        windows: &[Window],
        expressions: &[Expr],
        points: &Points,
        doubts: Option<&mut Vec<f64>>,
    ) -> Result<Vec<Vec<f64>>> {
        if !problem.graph.joined_leaves(expressions).is_empty() {
            let width = points.coordinates.len();
            let new = || Nonlocal::new(problem, expressions, width, Self::new(&self.engine));
            let nonlocal = self.nonlocal.entry((width, expressions.to_vec()));
            return nonlocal
                .or_insert_with(new)
                .evaluate(windows, points, self.deadline, doubts);
        }
        let mut evaluate = |index: usize, points: &Points| {
            let Window {
                ansatz,
                weights,
                until,
            } = &windows[index];
            let key = (index, expressions.to_vec());
            let sampling = match self.compiled.remove(&key) {
                Some(compiled) if compiled.0 == *ansatz => compiled,
                _ => {
                    let problem = &narrowed(problem, windows[..index].last(), *until);
                    let sampling =
                        Sampling::new(problem, ansatz, expressions, &self.engine, Precision::F64)?;
                    (ansatz.clone(), sampling)
                }
            };
            let (_, sampling) = self.compiled.entry(key).or_insert(sampling);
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
