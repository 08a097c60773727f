//! What a run leaves when it ends: its model, its summary, its picture and its report.

use candle_core::DType;

use super::folder;
use super::judge::relative_residuals;
use super::model::Evaluation;
use super::recovery::RETRIES;
use super::session::Session;
use super::summary::{CONVERGED, Labelled, Stop, Summary};
use super::trainer::Trainer;
use crate::diagnostic::Result;
use crate::engine::Engine;
use crate::report::{self, page};

impl Session<'_> {
    /// Saves the model before anything that only describes it.
    pub fn finish(mut self, mut stop: Stop) -> Result<Summary> {
        let steps = self.position.now.steps;
        let loss = self.trainer.measure(&self.window.weights)?;
        if !loss.is_finite()
            && matches!(stop, Stop::Steps | Stop::Time)
            && self.trainer.judge.is_none()
        {
            // No step has yet seen what the last one did.
            self.recovery.tally.setbacks = RETRIES;
            self.fall_back()?;
            stop = Stop::Nan;
            self.trainer.measure(&self.window.weights)?;
        }
        // The checkpoint goes on from the last weights, and the model is the best.
        let last = self.window.weights.clone();
        let state = self.state((stop != Stop::Interrupt).then_some(stop))?;
        if let Some(judge) = &mut self.trainer.judge {
            judge.consider(&last, &self.plan.scaling.terms)?;
            self.window.weights = self.best_weights();
            self.trainer.measure(&self.window.weights)?;
        }
        if !self.saving.is_done {
            self.save_end(last, &state)?;
        }
        drop(state);

        let (losses, residuals) = self.measure_windows()?;
        let weighted = losses.iter().zip(self.trainer.loss.weights());
        let loss = weighted.map(|(loss, weight)| loss * weight).sum();
        let (problem, windows) = (&self.plan.problem, &self.windows());
        let errors = self.reference.errors(&mut |expressions, points| {
            self.evaluation
                .evaluate(problem, windows, expressions, points)
        })?;
        let outputs = self.evaluation.numbers(problem, windows)?;
        let weights = self.window.weights.to_dtype(DType::F64)?.to_vec1()?;
        let values = self.window.ansatz.unknown_values(problem, &weights);
        let unknowns = || problem.trial.unknowns.iter().zip(values.iter().copied());
        let unknown_errors = unknowns().filter_map(|(unknown, value)| {
            let exact = unknown.exact?;
            let size = if exact == 0.0 { 1.0 } else { exact };
            Some((unknown.name.clone(), ((value - exact) / size).abs()))
        });
        let labels = problem.terms.iter().map(|term| term.label.clone());
        let summary = Summary {
            status: stop.status(),
            stopped_by: stop,
            out: self.folder.path().to_owned(),
            steps: steps as u64,
            seconds: self.position.now.seconds,
            parameters: self.window.weights.elem_count(),
            device: self.plan.device.setting,
            loss,
            converged: residuals.iter().all(|&residual| residual <= CONVERGED),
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
        };
        if let Some(warning) = self.plan.problem.graph.unsettled() {
            self.warn(warning);
        }
        if self.saving.is_done {
            return Ok(summary);
        }
        self.record(
            loss,
            summary
                .errors
                .0
                .iter()
                .map(|(_, errors)| errors.rel_l2)
                .reduce(f64::max),
        );
        let json = serde_json::to_string_pretty(&summary)
            .map_err(|error| folder::unwritable(self.folder.path(), error))?;
        self.folder.write_text(folder::SUMMARY, &(json + "\n"))?;
        if let Err(error) = self.draw() {
            self.warn(error);
        }
        if let Err(error) = self.write_report(&summary) {
            self.warn(error);
        }
        Ok(summary)
    }

    fn write_report(&self, summary: &Summary) -> Result<()> {
        let read = |name| std::fs::read_to_string(self.folder.file(name)).unwrap_or_default();
        let run = page::Run {
            spec: &self.spec,
            problem: &self.plan.problem,
            stated: &self.plan.stated,
            reference: &self.reference,
            summary,
            until: self.window.until,
            settings: &read(folder::CONFIG),
            history: &read(folder::HISTORY),
        };
        // A GPU would take longer to compile these kernels than the CPU takes to run them.
        let mut evaluation = Evaluation::new(&Engine {
            kind: self.plan.engine.kind,
            ..Engine::on_cpu()
        });
        let windows = self.windows();
        let html = page::html(&run, &mut |problem, expressions, points| {
            evaluation.evaluate(problem, &windows, expressions, points)
        });
        self.folder.write_text(folder::REPORT, &html)
    }

    fn draw(&mut self) -> Result<()> {
        let (problem, windows) = (&self.plan.problem, &self.windows());
        report::solution(
            &self.folder.file(folder::PICTURE),
            problem,
            &self.reference,
            &mut |expressions, points| {
                self.evaluation
                    .evaluate(problem, windows, expressions, points)
            },
        )
    }

    /// Each term's loss as a mean over the windows, and its relative residual in the worst one.
    /// The trainer has just measured the last.
    fn measure_windows(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        let scales = &self.plan.scaling.terms;
        let mut losses = self.trainer.loss.term_losses().to_vec();
        let mut residuals = relative_residuals(&self.trainer.loss, scales);
        for (index, window) in self.earlier.iter().enumerate() {
            let mut window = window.clone();
            let mut trainer = Trainer::new(
                &self.plan,
                self.stage(),
                &self.earlier[..index],
                &mut window,
            )?;
            trainer.measure(&window.weights)?;
            for (term, residual) in relative_residuals(&trainer.loss, scales)
                .into_iter()
                .enumerate()
            {
                losses[term] += trainer.loss.term_losses()[term];
                if residual > residuals[term] || residual.is_nan() {
                    residuals[term] = residual;
                }
            }
        }
        let count = (self.earlier.len() + 1) as f64;
        Ok((
            losses.into_iter().map(|sum| sum / count).collect(),
            residuals,
        ))
    }
}
