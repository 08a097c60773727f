//! The training loop: windows, their stages, and their steps.

use std::sync::atomic::Ordering;
use std::time::Instant;

use candle_core::Tensor;

use super::budget::{Allowance, Position};
use super::folder::Folder;
use super::growth::{self, Review, Verdict};
use super::model::{Evaluation, Window};
use super::plan::{self, Plan, Stream};
use super::recorder::{Recorder, Row};
use super::recovery::{RETRIES, Recovery};
use super::saving::Saving;
use super::summary::{Stop, Summary};
use super::trainer::Trainer;
use super::{Control, Event, Progress, Spec, Update, describe, nonfinite, windows};
use crate::device;
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::network::Design;
use crate::optim;
use crate::reference::Reference;
use crate::settings::{Optimizer, Stage};

/// A first-order stage on a GPU waits for its loss only this often, and for the rows of the history.
const LOOK_EVERY: usize = 16;

pub struct Session<'a> {
    pub spec: Spec,
    pub plan: Plan,
    /// The windows that are done, and the one that is trained.
    pub earlier: Vec<Window>,
    pub window: Window,
    pub trainer: Trainer,
    pub position: Position,
    pub recovery: Recovery,
    pub folder: Folder,
    pub recorder: Recorder,
    /// Only ever measured against and reported.
    pub reference: Reference,
    pub evaluation: Evaluation,
    pub control: Control<'a>,
    pub saving: Saving,
    /// Whether the network has once had no memory to grow into.
    pub stunted: bool,
}

impl Session<'_> {
    pub fn run(mut self) -> Result<Summary> {
        self.prepare_folder()?;
        if let Some(note) = self.plan.device.note() {
            self.tell(Event::Note(note));
        }
        if let Some(warning) = self.plan.warning.take() {
            self.warn(warning);
        }
        if let Some(warning) = self.reference.warning.take() {
            self.warn(warning);
        }
        self.describe_network();
        if let Some(note) = self.reference.method.take() {
            self.tell(Event::Note(note));
        }
        for note in [&self.plan.problem.notes[..], &self.reference.notes].concat() {
            self.tell(Event::Notice(note));
        }
        let stop = loop {
            let stop = self.train_stage()?;
            let is_last = self.position.stage + 1 == self.plan.settings.stages.len();
            if (is_last && self.window.until.is_none())
                || matches!(stop, Stop::Interrupt | Stop::Nan)
            {
                break stop;
            }
            self.window.weights = self.best_weights();
            if is_last {
                self.next_window()?;
            } else {
                self.position.next_stage();
            }
            let stage = &self.plan.settings.stages[self.position.stage];
            self.trainer = Trainer::new(&self.plan, stage, &self.earlier, &mut self.window)?;
        };
        self.finish(stop)
    }

    /// A window starts from the weights of the last, unless that has grown: growth starts small.
    fn next_window(&mut self) -> Result<()> {
        self.earlier.push(self.window.clone());
        self.position.next_window();
        if self.window.ansatz.design != self.plan.design {
            self.window = self.plan.untrained()?;
        }
        self.window.ansatz.onset = 0.0;
        (self.window.ansatz.scales).clone_from(&self.plan.scaling.later_outputs);
        let (index, count) = (self.position.window, self.plan.settings.windows());
        self.window.until = windows::end(&self.plan.problem, index, count);
        self.recovery = Recovery::new(&self.window.weights);
        self.tell(Event::Note(format!("window {} of {count}", index + 1)));
        Ok(())
    }

    pub fn windows(&self) -> Vec<Window> {
        self.earlier.iter().chain([&self.window]).cloned().collect()
    }

    fn train_stage(&mut self) -> Result<Stop> {
        let allowance = self.position.allowance(&self.plan.settings);
        if allowance.exhausted(self.position.in_stage()).is_none() {
            self.tell(Event::Note(describe::stage(self.stage(), allowance)));
        }
        let (clock, earlier) = (Instant::now(), self.position.now.seconds);
        loop {
            if self.recovery.has_diverged() {
                return Ok(Stop::Nan);
            }
            if let Some(stop) = allowance.exhausted(self.position.in_stage()) {
                return Ok(stop);
            }
            if self.control.interrupt.load(Ordering::Relaxed) {
                return Ok(Stop::Interrupt);
            }
            let began = self.position.now.seconds;
            self.step()?;
            let now = earlier + clock.elapsed().as_secs_f64();
            self.position.now.steps += 1;
            self.position.now.seconds = now;
            if self.review(now - began, allowance)? {
                return Ok(Stop::Converged);
            }
            self.save_if_due(now - began);
        }
    }

    fn step(&mut self) -> Result<()> {
        let now = self.position.now;
        let (mut weights, rate) = (self.window.weights.clone(), self.rate());
        let step = self.trainer.step(&mut weights, now.steps, rate)?;
        let looks = self.plan.engine.device.is_cpu()
            || self.stage().optimizer.is_second_order()
            || self.recorder.wants_row(now.steps)
            || now.steps.is_multiple_of(LOOK_EVERY);
        if !looks {
            self.window.weights = weights;
            return Ok(());
        }
        let loss = step.loss(&mut self.trainer.loss)?;
        if let Some(warning) = device::take_warning(&self.plan.engine.device) {
            self.warn(warning);
        }
        if self.recorder.wants_row(now.steps) {
            let error = self.estimate_error()?;
            self.record(loss, error);
            self.tell(Event::Update(Update {
                step: now.steps,
                rate,
                blocks: self.trainer.loss.program().blocks.to_vec(),
                before: self.window.weights.clone(),
                after: weights.clone(),
            }));
        }
        if !loss.is_finite() {
            return self.fall_back();
        }
        self.recovery
            .accept(std::mem::replace(&mut self.window.weights, weights), loss);
        if self.recorder.tick(now.seconds) {
            self.tell(Event::Progress(Progress {
                step: now.steps as u64,
                seconds: now.seconds,
                fraction: self.position.fraction(&self.plan.settings),
                loss,
                error: self.recorder.error,
            }));
        }
        Ok(())
    }

    /// Lets the judge see a step that took `seconds`, and says whether the stage has converged.
    fn review(&mut self, seconds: f64, allowance: Allowance) -> Result<bool> {
        let stage = &self.plan.settings.stages[self.position.stage];
        let Some(judge) = &mut self.trainer.judge else {
            return Ok(false);
        };
        judge.record.steps += 1;
        judge.record.seconds += seconds;
        // A quasi-Newton step costs less than judging it would.
        let pace = if stage.optimizer == Optimizer::Lm {
            2
        } else {
            50
        };
        if judge.record.steps % pace == 0 {
            judge.consider(&self.window.weights, &self.plan.scaling.terms)?;
        }
        if judge.record.steps % (growth::REVIEW / 2 * pace) != 0 {
            return Ok(false);
        }
        let timed = allowance.seconds.filter(|_| allowance.steps.is_none());
        let review = Review {
            gain: judge.review(),
            record: judge.record,
            tolerance: stage.tolerance,
            network: (stage.grow == Some(true)).then_some(&self.window.ansatz),
            seconds_left: timed.map(|seconds| seconds - self.position.in_stage().seconds),
        };
        match review.verdict(&self.plan.problem) {
            Verdict::Grow(design) => self.grow(&design).map(|()| false),
            verdict => Ok(matches!(verdict, Verdict::Converged)),
        }
    }

    fn grow(&mut self, design: &Design) -> Result<()> {
        if let Err(error) = self.plan.check_growth(design, self.stage()) {
            if !std::mem::replace(&mut self.stunted, true) {
                let message = format!("the network cannot grow: {}", error.message);
                self.warn(
                    Diagnostic::warning("memory", message)
                        .help("training goes on at the present size"),
                );
            }
            return Ok(());
        }
        let mut random = Stream::Growth(self.position.now.steps).open(self.plan.seed);
        self.window.weights = self.best_weights();
        self.window = growth::grow(&self.plan.problem, &self.window, design, &mut random)?;
        let (damping, balancer) = (self.trainer.optimizer.save()?, self.trainer.balancer.take());
        self.trainer = Trainer::new(
            &self.plan,
            &self.plan.settings.stages[self.position.stage],
            &self.earlier,
            &mut self.window,
        )?;
        self.trainer.optimizer.load(&damping)?;
        self.trainer.balancer = balancer;
        if let Some(judge) = &mut self.trainer.judge {
            judge.consider(&self.window.weights, &self.plan.scaling.terms)?;
            judge.review();
        }
        self.recovery = Recovery::new(&self.window.weights);
        self.evaluation = Evaluation::new(&self.plan.engine);
        self.describe_network();
        Ok(())
    }

    /// The weights that did best on fresh points, or the last if nothing judges them.
    pub fn best_weights(&self) -> Tensor {
        let judged = self
            .trainer
            .judge
            .as_ref()
            .filter(|judge| judge.record.loss.is_finite());
        judged
            .map_or(&self.window.weights, |judge| &judge.best)
            .clone()
    }

    fn describe_network(&mut self) {
        self.tell(Event::Note(describe::network(
            &self.plan.problem,
            &self.window.ansatz,
            self.trainer.point_count,
        )));
    }

    pub fn fall_back(&mut self) -> Result<()> {
        let step = self.position.now.steps;
        let weights = self
            .recovery
            .fall_back()
            .to_dtype(self.window.weights.dtype())?
            .to_device(&self.plan.engine.device)?;
        if self.recovery.has_diverged() {
            self.explain_divergence()?;
        } else {
            let message = format!(
                "the loss is not finite at step {}: going back with half the rate ({} of {RETRIES})",
                step + 1,
                self.recovery.tally.setbacks
            );
            self.warn(Diagnostic::warning("not-finite", message));
        }
        // The optimizer's running means have taken in the bad gradient.
        let blocks = &self.trainer.loss.program().blocks;
        self.trainer.optimizer = optim::build(self.stage(), blocks, &weights)?;
        self.window.weights = weights;
        Ok(())
    }

    fn explain_divergence(&mut self) -> Result<()> {
        let step = self.position.now.steps;
        let cause = if nonfinite::all_finite(&self.window.weights)? {
            nonfinite::explain(&self.plan, &self.trainer, &self.window, step)?
        } else {
            Diagnostic::warning(
                "not-finite",
                format!("the weights are not finite after step {step}"),
            )
        };
        self.warn(cause.help("the best model so far is kept; if the spec is sound, lower `--lr`"));
        Ok(())
    }

    fn estimate_error(&mut self) -> Result<Option<f64>> {
        let (problem, windows) = (&self.plan.problem, &self.windows());
        self.reference.estimate(&mut |expressions, points| {
            self.evaluation
                .evaluate(problem, windows, expressions, points)
        })
    }

    pub fn record(&mut self, loss: f64, error: Option<f64>) {
        let losses = self.trainer.loss.term_losses();
        let row = Row {
            spent: self.position.now,
            rate: self
                .trainer
                .optimizer
                .damping()
                .unwrap_or_else(|| self.rate()),
            loss,
            losses,
            error,
        };
        if let Err(error) = self.recorder.write(&row) {
            self.warn(error.help("training goes on without its history"));
        }
    }

    pub fn stage(&self) -> &Stage {
        &self.plan.settings.stages[self.position.stage]
    }

    fn rate(&self) -> f64 {
        plan::rate(&self.plan.settings, self.position) * self.recovery.rate_factor()
    }

    pub fn tell(&mut self, event: Event) {
        (self.control.observer)(event);
    }

    pub fn warn(&mut self, diagnostic: Diagnostic) {
        self.tell(Event::Warning(Diagnostic {
            severity: Severity::Warning,
            ..diagnostic
        }));
    }
}
