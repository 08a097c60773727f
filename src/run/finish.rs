//! What a run leaves when it ends: its model, its summary, its picture and its report.

use super::recorder::Recorder;
use super::storage::Stored;
use super::{doubts, folder};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Engine;
use crate::files::unwritable;
use crate::model::{Assessment, Evaluation, Verdict, Window};
use crate::plan::Stop;
use crate::report::summary::{Labelled, Summary};
use crate::report::{self, page};
use crate::train::{Observer, Outcome, Session};

impl Recorder<'_> {
    /// Saves the model before anything that only describes it.
    pub fn finish(mut self, session: &mut dyn Session, outcome: Outcome) -> Result<Summary> {
        self.follow(session);
        if self.assessment.is_none() {
            // What cannot be evaluated is reported once the model is safe.
            let assessment = session
                .assess(&outcome, self.interrupt())
                .unwrap_or_default();
            let assessment =
                doubts::weigh(&self.spec.source(), &session.plan().as_stated(), assessment);
            let assessment = doubts::of_fronts(
                &session.plan().problem,
                &outcome.model,
                &mut self.evaluation,
                assessment,
            );
            self.assessment = Some(doubts::of_laws(
                &session.plan().problem,
                &outcome.model,
                &mut self.evaluation,
                assessment,
            ));
        }
        let (
            session,
            Outcome {
                stop,
                model,
                mut state,
            },
        ) = (&*session, outcome);
        state.position = session.position();
        let stored = Stored {
            spec: self.spec.clone(),
            settings: session.plan().settings.clone(),
            windows: model,
            assessment: self.assessment.clone(),
        };
        let ended = (stop != Stop::Interrupt).then_some(stop);
        let save = || {
            (stored.draft(&self.folder.file(folder::MODEL), None)?).publish()?;
            self.checkpoint(session, &state, ended)?.publish()
        };
        save().map_err(|error| error.help("`pdec resume` goes on from the last checkpoint"))?;
        drop(state);
        let mut config = stored.settings.to_yaml()?;
        if session.has_grown() {
            config += &format!("# grown to: {}\n", session.describe_network());
        }
        self.folder.write_text(folder::CONFIG, &config)?;

        let summary = self.summarise(session, stop, &stored.windows)?;
        let errors = summary.errors.0.iter().map(|(_, errors)| errors.rel_l2);
        self.record(session, summary.loss, errors.reduce(f64::max));
        let json = serde_json::to_string_pretty(&summary)
            .map_err(|error| unwritable(self.folder.path(), error))?;
        self.folder.write_text(folder::SUMMARY, &(json + "\n"))?;
        if let Err(error) = self.draw(session, &stored.windows) {
            self.warn(error);
        }
        if let Err(error) = self.write_report(session, &stored.windows, &summary, &config) {
            self.warn(error);
        }
        Ok(summary)
    }

    pub fn summarise(
        &mut self,
        session: &dyn Session,
        stop: Stop,
        model: &[Window],
    ) -> Result<Summary> {
        let (plan, last) = (session.plan(), &model[model.len() - 1]);
        let (problem, (losses, residuals)) = (&plan.problem, session.measure()?);
        let weighted = losses.iter().zip(&plan.term_weights);
        let loss = weighted.map(|(loss, weight)| loss * weight).sum();
        let errors = self.reference.errors(&mut |expressions, points| {
            (self.evaluation).evaluate(problem, model, expressions, points)
        })?;
        let outputs = self.evaluation.numbers(problem, model)?;
        let values = last.unknowns(problem)?;
        let unknowns = || values.iter().copied();
        let unknown_errors = unknowns().filter_map(|(unknown, value)| {
            let exact = unknown.exact?;
            let size = if exact == 0.0 { 1.0 } else { exact };
            Some((unknown.name.clone(), ((value - exact) / size).abs()))
        });
        let labels = problem.terms.iter().map(|term| term.label.clone());
        if let Some(warning) = problem.graph.unsettled() {
            self.warn(warning);
        }
        let Assessment {
            verdict,
            estimated_errors,
            output_errors,
            advice,
            fit,
            active_constraints,
            eigenvalues,
            ..
        } = self.assessment.clone().unwrap_or_default();
        let has_steps = plan
            .settings
            .stages
            .last()
            .is_some_and(|stage| stage.steps.is_some());
        Ok(Summary {
            status: stop.into(),
            stopped_by: stop,
            out: self.folder.path().to_owned(),
            steps: session.position().now.steps as u64,
            seconds: session.position().now.seconds,
            parameters: last.weights.elem_count(),
            device: plan.device.setting,
            loss,
            verdict,
            converged: verdict == Verdict::Solved,
            estimated_errors: Labelled(estimated_errors),
            output_errors: Labelled(output_errors),
            advice,
            is_miss: plan.is_auto
                && !has_steps
                && (verdict.is_bad()
                    || plan.settings.tolerance.is_some() && verdict != Verdict::Solved),
            residuals: Labelled(labels.clone().zip(residuals).collect()),
            losses: Labelled(labels.zip(losses).collect()),
            errors: Labelled(errors),
            unknowns: Labelled(
                unknowns()
                    .map(|(it, value)| (it.name.clone(), value))
                    .collect(),
            ),
            unknown_errors: Labelled(unknown_errors.collect()),
            outputs: Labelled(outputs),
            active_constraints,
            eigenvalues: Labelled(
                problem
                    .spectrum
                    .iter()
                    .map(|own| {
                        (
                            problem.trial.unknowns[own.unknown].name.clone(),
                            eigenvalues.clone(),
                        )
                    })
                    .collect(),
            ),
            standard_errors: Labelled(fit.standard_errors),
            correlations: Labelled(
                fit.correlations
                    .into_iter()
                    .map(|(name, row)| (name, Labelled(row)))
                    .collect(),
            ),
            noise: Labelled(fit.noise),
            reduced_chi_squared: fit.reduced_chi_squared,
        })
    }

    fn write_report(
        &self,
        session: &dyn Session,
        model: &[Window],
        summary: &Summary,
        config: &str,
    ) -> Result<()> {
        let plan = session.plan();
        let run = page::Run {
            spec: &self.spec,
            problem: &plan.problem,
            stated: &plan.stated,
            reference: &self.reference,
            summary,
            until: model[model.len() - 1].until,
            settings: config,
            history: &self.history.text,
        };
        // A GPU would take longer to compile these kernels than the CPU takes to run them.
        let mut evaluation = Evaluation::new(&Engine {
            kind: plan.engine.kind,
            ..Engine::on_cpu()
        });
        evaluation.allow(picture_seconds(session));
        let mut own = Evaluation::new(&Engine::on_cpu());
        own.allow(picture_seconds(session));
        let band = self
            .assessment
            .as_ref()
            .and_then(|it| it.fit.band.as_deref());
        let fit = page::fit(&run, &mut |problem, expression, points| {
            let mut read = |model: &[Window]| {
                Ok(own
                    .evaluate(problem, model, &[expression], points)?
                    .concat())
            };
            let values = read(model)?;
            Ok((band.map(|it| it.errors(&values, read)).transpose()?, values))
        });
        let modes = self
            .assessment
            .iter()
            .flat_map(|it| &it.modes)
            .zip(2..)
            .flat_map(|(mode, number)| {
                page::mode(&run, number, &mut |problem, expressions, points| {
                    own.for_picture(problem, std::slice::from_ref(mode), expressions, points)
                })
            });
        let modes = modes.collect();
        let html = page::html(&run, [fit, modes], &mut |problem, expressions, points| {
            evaluation.for_picture(problem, model, expressions, points)
        });
        self.folder.write_text(folder::REPORT, &html)
    }

    fn draw(&mut self, session: &dyn Session, model: &[Window]) -> Result<()> {
        let (problem, path) = (&session.plan().problem, self.folder.file(folder::PICTURE));
        self.evaluation.allow(picture_seconds(session));
        report::solution(
            &path,
            problem,
            &self.reference,
            &mut |expressions, points| {
                (self.evaluation).for_picture(problem, model, expressions, points)
            },
        )?;
        if self.evaluation.is_late() {
            let warning = Diagnostic::warning(
                "slow-output",
                "the pictures leave out integrals that take too long to draw",
            );
            self.warn(warning.help("`pdec eval` gives their values"));
        }
        Ok(())
    }
}

/// The time that each of the picture and the report has for its integrals.
fn picture_seconds(session: &dyn Session) -> f64 {
    1.0 + 0.01 * session.position().now.seconds
}
