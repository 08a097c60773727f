//! A fit's standard errors in the spec's own names, and what speaks against it.

use super::advice::{Findings, numbers};
use crate::compile::Ansatz;
use crate::diagnostic::Result;
use crate::linalg::lanes::rms;
use crate::model::{Band, Evaluation, NO_DIGIT, USUAL_TOLERANCE, Window};
use crate::patches::Statistics;
use crate::plan::tuning::fit::{CHI_DEVIATIONS, FIELD_POINTS, LEAST_CHI, PLAIN_SPREAD};
use crate::problem::Problem;
use crate::symbolic::Derivative;

pub struct Fitted<'a> {
    pub problem: &'a Problem,
    pub statistics: &'a Statistics,
    pub model: &'a [Window],
    pub evaluation: &'a mut Evaluation,
}

impl Fitted<'_> {
    pub fn add_to(mut self, findings: &mut Findings, ansatz: &Ansatz) -> Result<()> {
        let Statistics {
            nudged,
            deviations,
            levels,
            degrees_of_freedom: freedom,
            chi_squared,
            ..
        } = self.statistics;
        findings.fit.reduced_chi_squared = (*freedom > 0.5).then(|| chi_squared / freedom);
        for level in levels {
            let name = self.problem.terms[level.term]
                .observed
                .get(level.residual)
                .cloned()
                .unwrap_or_default();
            let is_new = findings.fit.noise.iter().all(|it| it.0 != name);
            findings.fit.noise.extend(
                level
                    .estimate
                    .filter(|it| is_new && it.is_finite())
                    .map(|it| (name, it)),
            );
        }
        let mut doubts = self.doubts(findings.fit.reduced_chi_squared);
        if !levels.is_empty() && (*freedom > 0.5 || levels.iter().all(|it| it.estimate.is_none())) {
            let band = Band {
                nudged: nudged.iter().map(|it| it.solution.window(ansatz)).collect(),
                mixing: deviations
                    .iter()
                    .map(|own| {
                        nudged
                            .iter()
                            .map(|it| own[it.unknown] * it.factor)
                            .collect()
                    })
                    .collect(),
            };
            self.add_numbers(findings, &band)?;
            doubts.extend(self.add_fields(findings, &band)?);
            findings.fit.band = Some(band.into());
        }
        findings.cause = (!doubts.is_empty()).then(|| doubts.join("; "));
        Ok(())
    }

    /// The standard errors and correlations of unknowns and outputs.
    fn add_numbers(&mut self, findings: &mut Findings, band: &Band) -> Result<()> {
        let (problem, Statistics { free, held, .. }) = (self.problem, self.statistics);
        let values = numbers(problem, self.evaluation, self.model)?;
        let changes = band.deviations(&values, |model| numbers(problem, self.evaluation, model))?;
        let covariance = |a: usize, b: usize| changes.iter().map(|it| it[a] * it[b]).sum::<f64>();
        let error = |at: usize| covariance(at, at).sqrt();
        let unknowns = problem
            .trial
            .named_unknowns()
            .filter(|it| !free.contains(&it.0) && !held.contains(&it.0));
        let unknowns = Vec::from_iter(
            unknowns
                .map(|it| (it.0, &it.1.name))
                .filter(|it| error(it.0).is_normal()),
        );
        let outputs = (problem.trial.unknowns.len()..).zip(
            problem
                .outputs
                .iter()
                .filter(|it| it.is_number)
                .map(|it| &it.name),
        );
        let all = unknowns
            .iter()
            .copied()
            .chain(outputs)
            .filter(|it| error(it.0).is_finite());
        findings.fit.standard_errors = all.map(|(at, name)| (name.clone(), error(at))).collect();
        let row = |a: usize| {
            unknowns
                .iter()
                .map(|&(b, name)| (name.clone(), covariance(a, b) / error(a) / error(b)))
                .collect()
        };
        findings.fit.correlations = unknowns
            .iter()
            .map(|&(at, name)| (name.clone(), row(at)))
            .collect();
        Ok(())
    }

    /// An unknown field has no one standard error, so what the noise leaves open of it counts as its error.
    fn add_fields(&mut self, findings: &mut Findings, band: &Band) -> Result<Vec<String>> {
        let (mut problem, mut remarks, before) = (
            self.problem.clone(),
            Vec::new(),
            findings.error().unwrap_or(0.0),
        );
        for field in problem.unknown_fields().unwrap_or_default() {
            let (value, points) = (
                problem.graph.field(field, Derivative::default()),
                problem.home_of([field]).fixed_sample(FIELD_POINTS)?,
            );
            let mut read = |model: &[Window]| {
                Ok(self
                    .evaluation
                    .evaluate(&problem, model, &[value], &points)?
                    .concat())
            };
            let values = read(self.model)?;
            let (error, mean) = (
                rms(&band.errors(&values, read)?),
                values.iter().sum::<f64>() / values.len() as f64,
            );
            let spread = rms(&Vec::from_iter(values.iter().map(|it| it - mean)));
            let share = error
                / if spread > PLAIN_SPREAD * error {
                    spread
                } else {
                    rms(&values)
                };
            findings.errors[field] = findings.errors[field].hypot(share);
            if share > before.max(USUAL_TOLERANCE) {
                findings.is_noise = true;
                findings.keeps_digit = before < NO_DIGIT
                    && (remarks.is_empty() || findings.keeps_digit)
                    && error < NO_DIGIT * rms(&values);
                let name = &problem.fields[field].name;
                remarks.push(format!("the data leave `{name}` uncertain by {error:.1e} on average, which only more or better readings can narrow"));
            }
        }
        Ok(remarks)
    }

    fn doubts(&self, reduced: Option<f64>) -> Vec<String> {
        let (statistics, mut doubts) = (self.statistics, Vec::new());
        let most =
            LEAST_CHI.max(1.0 + CHI_DEVIATIONS * (2.0 / statistics.degrees_of_freedom).sqrt());
        if let Some(reduced) = reduced.filter(|&it| it > most) {
            doubts.push(format!(
                "the model does not fit: the misfit is {:.1} times the stated `sigma`",
                reduced.sqrt()
            ));
        } else if let Some(level) = statistics.levels.iter().find(|it| it.has_pattern) {
            doubts.push(format!(
                "the model does not fit: the misfit of `{}` has a pattern, which noise would not",
                self.problem.terms[level.term].label
            ));
        }
        let held = statistics
            .held
            .iter()
            .filter_map(|&it| self.problem.trial.unknowns.get(it));
        doubts.extend(
            held.map(|it| format!("`{}` ends on a bound, so it has no standard error", it.name)),
        );
        doubts.extend((!statistics.is_settled).then(|| "the fit has not settled".to_owned()));
        doubts
    }
}
