//! A trained model, and its values at points.

mod band;
mod evaluation;
mod nonlocal;
mod spec;
mod values;
mod verdict;

use candle_core::{DType, Tensor};

use crate::compile::Ansatz;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Engine;
use crate::geometry::Points;
use crate::problem::{Problem, Unknown};
use crate::symbolic::Expr;

pub use band::Band;
pub use evaluation::Evaluation;
pub use spec::{Embedded, SpecText};
pub use values::{Values, rows_inside};
pub use verdict::{Assessment, NO_DIGIT, USUAL_TOLERANCE, Uncertainty, Verdict};

/// The network that holds for one stretch of time, which it scales to [−1, 1].
#[derive(Clone)]
pub struct Window {
    pub ansatz: Ansatz,
    pub weights: Tensor,
    /// The last time that belongs to it. The last window of a finished run has no end.
    pub until: Option<f64>,
}

impl Window {
    /// The value of each unknown that the spec names.
    pub fn unknowns<'a>(&self, problem: &'a Problem) -> Result<Vec<(&'a Unknown, f64)>> {
        let values = self
            .ansatz
            .unknown_values(problem, &self.weights.to_dtype(DType::F64)?.to_vec1()?);
        Ok(problem
            .trial
            .named_unknowns()
            .map(|(index, unknown)| (unknown, values[index]))
            .collect())
    }
}

pub struct Model {
    pub problem: Problem,
    pub spec: SpecText,
    pub assessment: Assessment,
    windows: Vec<Window>,
    evaluation: Evaluation,
    /// By the expressions that have been asked for.
    prepared: rustc_hash::FxHashMap<Vec<Expr>, std::sync::Arc<[values::Group]>>,
}

impl Model {
    pub fn new(problem: Problem, spec: SpecText, windows: Vec<Window>, engine: &Engine) -> Self {
        Self {
            problem,
            spec,
            assessment: Assessment::default(),
            windows,
            evaluation: Evaluation::new(engine),
            prepared: Default::default(),
        }
    }

    pub fn twin(&self) -> Self {
        Self {
            assessment: self.assessment.clone(),
            ..Self::new(
                self.problem.clone(),
                self.spec.clone(),
                self.windows.clone(),
                &self.evaluation.engine,
            )
        }
    }

    /// At least one, in order of time.
    pub fn windows(&self) -> &[Window] {
        &self.windows
    }

    /// From now on, it is this mode of its eigenvalue problem, counted from 1.
    pub fn choose_mode(&mut self, number: usize) -> Result<()> {
        let count = self.assessment.modes.len() + 1;
        let (message, help) = match number {
            _ if self.problem.spectrum.is_none() => (
                "this model has no modes".to_owned(),
                "they come from a spec with an `eigenvalue`",
            ),
            1 => return Ok(()),
            _ if (2..=count).contains(&number) => {
                self.windows = vec![self.assessment.modes[number - 2].clone()];
                self.prepared.clear();
                return Ok(());
            }
            _ => (
                format!("this model has the modes 1 to {count}"),
                "for more, raise the eigenvalue's `count`",
            ),
        };
        Err(Diagnostic::error("usage", message).help(help))
    }

    /// Points in the coordinates that the problem's regions take.
    pub fn fixed_points(&mut self, points: &Points) -> Result<Points> {
        let Self {
            problem,
            windows,
            evaluation,
            ..
        } = self;
        problem.fixed_points(points, &mut |expressions, points| {
            evaluation.evaluate(problem, windows, expressions, points)
        })
    }

    /// The problem as one window's network sees it.
    pub fn problem_of(&self, window: usize) -> Problem {
        narrowed(
            &self.problem,
            self.windows[..window].last(),
            self.windows[window].until,
        )
    }

    /// One column for each expression of the problem's graph.
    pub fn evaluate(&mut self, expressions: &[Expr], points: &Points) -> Result<Vec<Vec<f64>>> {
        self.problem.check_tables_at(expressions, points)?;
        (self.evaluation).evaluate(&self.problem, &self.windows, expressions, points)
    }
}

/// The last time of one of `count` equal windows, unless it is the last one. Time is the first coordinate.
pub fn window_end(problem: &Problem, index: usize, count: usize) -> Option<f64> {
    let time = &problem.coordinates[0];
    (index + 1 < count).then(|| time.lo + (time.hi - time.lo) * (index + 1) as f64 / count as f64)
}

/// The problem with the time interval of the window that follows `before`.
pub fn narrowed(problem: &Problem, before: Option<&Window>, until: Option<f64>) -> Problem {
    let mut problem = problem.clone();
    let time = &mut problem.coordinates[0];
    time.lo = before.and_then(|window| window.until).unwrap_or(time.lo);
    time.hi = until.unwrap_or(time.hi);
    problem
}
