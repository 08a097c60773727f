//! What a run leaves when it ends: its model, its summary, its picture and its report.

use std::path::Path;

use super::pictures::Pictures;
use super::recorder::Recorder;
use super::storage::Stored;
use super::{Kept, doubts, folder};
use crate::diagnostic::Result;
use crate::files::draft::Draft;
use crate::files::unwritable;
use crate::model::{Assessment, Verdict, Window};
use crate::plan::Stop;
use crate::report::summary::{Labelled, Summary};
use crate::train::{Observer, Outcome, Session};

impl Recorder<'_> {
    /// Saves the model before anything that only describes it. Without a folder, all is kept in memory.
    pub fn finish(
        mut self,
        session: &mut dyn Session,
        outcome: Outcome,
    ) -> Result<(Summary, Kept)> {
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
        let (mut kept, saved) = (
            Kept::default(),
            [
                (folder::MODEL, stored.packed(None)?),
                (folder::CHECKPOINT, self.checkpoint(session, &state, ended)?),
            ],
        );
        for (name, file) in saved {
            match &self.folder {
                Some(folder) => {
                    (file.draft(&folder.file(name)).and_then(Draft::publish)).map_err(|error| {
                        error.help("`pdec resume` goes on from the last checkpoint")
                    })?
                }
                None => kept.put(name, file.bytes()),
            }
        }
        drop(state);
        let mut config = stored.settings.to_yaml()?;
        if session.has_grown() {
            config += &format!("# grown to: {}\n", session.describe_network());
        }
        self.put(&mut kept, folder::CONFIG, config.clone())?;

        let summary = self.summarise(session, stop, &stored.windows)?;
        let errors = summary.errors.0.iter().map(|(_, errors)| errors.rel_l2);
        self.record(session, summary.loss, errors.reduce(f64::max));
        let json = serde_json::to_string_pretty(&summary)
            .map_err(|error| unwritable(Path::new(folder::SUMMARY), error))?;
        self.put(&mut kept, folder::SUMMARY, json + "\n")?;
        let plan = session.plan();
        let mut pictures = Pictures {
            spec: stored.spec,
            problem: plan.problem.clone(),
            stated: plan.stated.clone(),
            reference: std::mem::take(&mut self.reference),
            summary: summary.clone(),
            model: stored.windows,
            assessment: stored.assessment.unwrap_or_default(),
            settings: config,
            history: self.history.text.clone(),
            warnings: self.warnings.clone(),
            engine: plan.engine.kind,
        };
        match self.folder.take() {
            Some(folder) => pictures
                .write(&folder)
                .into_iter()
                .for_each(|warning| self.warn(warning)),
            None => {
                kept.put(folder::HISTORY, self.history.text);
                kept.pictures = Some(pictures);
            }
        }
        Ok((summary, kept))
    }

    fn put(&self, kept: &mut Kept, name: &str, text: String) -> Result<()> {
        match &self.folder {
            Some(folder) => folder.write(name, text)?,
            None => kept.put(name, text),
        }
        Ok(())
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
            out: self
                .folder
                .as_ref()
                .map(|it| it.path().to_owned())
                .unwrap_or_default(),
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
}
