//! Turns estimates into a verdict, and says what is at fault and what to try.

use crate::diagnostic::Result;
use crate::geometry::implicit::Point;
use crate::model::{Assessment, Evaluation, Uncertainty, Verdict, Window};
use crate::plan::{Plan, Stop};
use crate::problem::Problem;

/// What a session has found out about its model.
#[derive(Default)]
pub struct Findings {
    /// Of each field, or none.
    pub errors: Vec<f64>,
    /// Of each unknown, and then of each output that is a number, or none.
    pub output_errors: Vec<f64>,
    /// As in [`Report::free`](crate::patches::Report::free).
    pub free: Vec<usize>,
    pub term: Option<usize>,
    pub place: Option<Point>,
    /// What is wrong, where that is more than an error.
    pub cause: Option<String>,
    /// Whether patches have looked for a solution and found none.
    pub has_no_rival: bool,
    /// Whether the error is that which the noise in the data leaves.
    pub is_noise: bool,
    /// Whether that leaves the fields a digit, if not their variation.
    pub keeps_digit: bool,
    pub fit: Uncertainty,
    /// As in [`Assessment`], but each eigenvalue with its error.
    pub active: Vec<String>,
    pub eigenvalues: Vec<(f64, f64)>,
    pub modes: Vec<Window>,
    pub rival: Option<(Window, f64)>,
}

/// A model's unknowns, and then its outputs that are numbers.
pub fn numbers(
    problem: &Problem,
    evaluation: &mut Evaluation,
    model: &[Window],
) -> Result<Vec<f64>> {
    let last = &model[model.len() - 1];
    let weights = last.weights.to_dtype(candle_core::DType::F64)?.to_vec1()?;
    let unknowns = last.ansatz.unknown_values(problem, &weights);
    // Each solution of such a problem has shapes of its own.
    let outputs = match problem.trial.is_shaped {
        true => {
            let mut fresh = evaluation.fresh();
            let outputs = fresh.numbers(&problem.placed_at(&unknowns)?, model)?;
            evaluation.doubts = fresh.doubts;
            outputs
        }
        false => evaluation.numbers(problem, model)?,
    };
    Ok(unknowns
        .into_iter()
        .chain(outputs.into_iter().map(|it| it.1))
        .collect())
}

impl Findings {
    /// Adds what the integrals of the outputs may be off by.
    pub fn add_doubts(&mut self, doubts: &[f64]) {
        let each = self.output_errors.iter_mut().rev().zip(doubts.iter().rev());
        each.for_each(|(error, doubt)| *error = error.hypot(*doubt));
    }

    pub fn error(&self) -> Option<f64> {
        self.errors.iter().copied().reduce(f64::max)
    }

    pub fn assessment(self, plan: &Plan, stop: Stop) -> Assessment {
        let problem = &plan.problem;
        let fields = || problem.fields.iter().map(|it| it.name.clone());
        let unknowns = || problem.trial.unknowns.iter().map(|it| it.name.clone());
        let outputs = problem
            .outputs
            .iter()
            .filter(|it| it.is_number)
            .map(|it| it.name.clone());
        let finite = |all: &[f64]| Vec::from_iter(all.iter().map(|it| it.min(f64::MAX)));
        let verdict = match self.free.is_empty() {
            true => match Verdict::of(self.error(), plan.settings.tolerance) {
                Verdict::Failed if self.keeps_digit => Verdict::Rough,
                verdict => verdict,
            },
            false => Verdict::Undetermined,
        };
        let names = fields()
            .chain(unknowns())
            .enumerate()
            .filter(|it| self.free.contains(&it.0));
        let names = Vec::from_iter(names.map(|it| format!("`{}`", it.1))).join(", ");
        // A vector or a complex field has the error of its worst component.
        let mut estimated_errors: Vec<(String, f64)> = Vec::new();
        for (field, error) in problem.fields.iter().zip(finite(&self.errors)) {
            match estimated_errors
                .iter_mut()
                .rfind(|it| it.0 == field.declared())
            {
                Some(known) => known.1 = known.1.max(error),
                None => estimated_errors.push((field.declared().to_owned(), error)),
            }
        }
        let named = problem.spectrum.iter().flat_map(|own| {
            (1..).map(|number| format!("{}[{number}]", problem.trial.unknowns[own.unknown].name))
        });
        let eigenvalues =
            Vec::from_iter(named.zip(self.eigenvalues.iter().map(|it| it.1.min(f64::MAX))));
        let advice = match verdict {
            Verdict::Solved => self.cause.clone(),
            Verdict::Rough | Verdict::Failed if self.is_noise => self.cause.clone(),
            Verdict::Failed
                if self.cause.is_some()
                    && (problem.goal.is_some() || problem.spectrum.is_some()) =>
            {
                self.cause.clone()
            }
            Verdict::Undetermined => Some(format!(
                "the conditions leave {names} free; add an equation, a condition or data that fix the missing part"
            )),
            _ => Some(self.advice(plan, stop)),
        };
        Assessment {
            verdict,
            estimated_errors,
            output_errors: unknowns()
                .chain(outputs)
                .zip(finite(&self.output_errors))
                .enumerate()
                .filter(|it| {
                    problem
                        .trial
                        .unknowns
                        .get(it.0)
                        .is_none_or(|it| it.wave.is_none())
                })
                .map(|it| it.1)
                .chain(eigenvalues)
                .collect(),
            advice,
            fit: self.fit,
            active_constraints: self.active,
            eigenvalues: self.eigenvalues.iter().map(|it| it.0).collect(),
            modes: self.modes,
            rival: self.rival,
        }
    }

    fn advice(&self, plan: &Plan, stop: Stop) -> String {
        let problem = &plan.problem;
        let near = self.place.map_or(String::new(), |place| {
            let each = problem.coordinates.iter().zip(place);
            let short = |value: f64| format!("{value:.3e}").parse().unwrap_or(value);
            format!(
                " near {}",
                Vec::from_iter(each.map(|(axis, at)| format!("{} = {:?}", axis.name, short(at))))
                    .join(", ")
            )
        });
        let fault = self
            .term
            .map(|term| format!("`{}` is met worst{near}", problem.terms[term].label));
        let remedy = match stop {
            Stop::Nan => "lower `--lr`, or leave the optimizer to `auto`",
            _ if !plan.is_auto && !plan.has_patches() && problem.fits_patches() => {
                "give it a larger budget, or leave the network and the optimizer to `auto`"
            }
            Stop::Stalled => {
                "refinement gains nothing, so check that the equations and the conditions agree there"
            }
            Stop::Converged => "a smaller residual is needed: state a lower `--tolerance`",
            Stop::Steps | Stop::Time | Stop::Interrupt => {
                "give it more time with `pdec resume --time`"
            }
        };
        Vec::from_iter(
            [self.cause.clone(), fault, Some(remedy.to_owned())]
                .into_iter()
                .flatten(),
        )
        .join("; ")
    }
}
