//! The training loop of networks: windows, their stages, and their steps.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use candle_core::Tensor;

use super::advice::Findings;
use super::audit::Audit;
use super::growth::{self, Decision, Review};
use super::recovery::{RETRIES, Recovery};
use super::trainer::Trainer;
use super::validation::relative_residuals;
use super::{Event, Observer, Outcome, Session, State, Update, describe, nonfinite};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Assessment, Window, window_end};
use crate::network::Design;
use crate::patches::Limits;
use crate::plan::tuning::{VALIDATIONS_PER_REVIEW, audit};
use crate::plan::{self, Allowance, Plan, Position, Stop, Stream};
use crate::problem::TermKind;
use crate::settings::Stage;
use crate::{device, engine, optim};

/// A first-order stage on a GPU waits for its loss only this often, and for the rows of the history.
const LOOK_EVERY: usize = 16;

pub struct NetworkSession {
    plan: Plan,
    position: Position,
    /// The windows that are done, and the one that is trained.
    earlier: Vec<Window>,
    window: Window,
    trainer: Trainer,
    recovery: Recovery,
    /// Whether the network has once had no memory to grow into.
    stunted: bool,
    audit: Option<Audit>,
}

impl NetworkSession {
    /// Fails if the first step could not be taken.
    pub fn new(plan: Plan, position: Position) -> Result<Self> {
        let mut window = plan.untrained()?;
        let mut trainer = Trainer::new(&plan, &plan.settings.stages[0], &[], &mut window)?;
        nonfinite::check_start(&plan, &mut trainer, &window)?;
        Ok(Self {
            recovery: Recovery::new(&window.weights),
            position: position.reserving(plan.audit_seconds()),
            earlier: Vec::new(),
            stunted: false,
            audit: None,
            plan,
            window,
            trainer,
        })
    }

    pub fn resume(plan: Plan, state: State) -> Result<Self> {
        let (mut earlier, stages) = (state.windows, &plan.settings.stages);
        let mut window = earlier.swap_remove(earlier.len() - 1);
        // The finished windows were read in f64, and are stored again as their last stage left them.
        let dtype = engine::dtype(plan::precision(&stages[stages.len() - 1]));
        for window in &mut earlier {
            window.weights = window.weights.to_dtype(dtype)?;
        }
        let mut trainer =
            Trainer::new(&plan, &stages[state.position.stage], &earlier, &mut window)?;
        if !state.optimizer.is_empty() {
            trainer.load(&state.optimizer, &window.weights)?;
        }
        Ok(Self {
            recovery: state.recovery,
            position: state.position.reserving(plan.audit_seconds()),
            stunted: false,
            audit: None,
            plan,
            earlier,
            window,
            trainer,
        })
    }

    /// A window starts from the weights of the last, unless that has grown: growth starts small.
    fn next_window(&mut self, observer: &mut dyn Observer) -> Result<()> {
        self.earlier.push(self.window.clone());
        self.position.next_window();
        if self.has_grown() {
            self.window = self.plan.untrained()?;
        }
        self.window.ansatz.onset = 0.0;
        (self.window.ansatz.scales).clone_from(&self.plan.scaling.later_outputs);
        let (index, count) = (self.position.window, self.plan.settings.windows());
        self.window.until = window_end(&self.plan.problem, index, count);
        self.recovery = Recovery::new(&self.window.weights);
        observer.tell(Event::Note(format!("window {} of {count}", index + 1)));
        Ok(())
    }

    fn train_stage(&mut self, observer: &mut dyn Observer) -> Result<Stop> {
        let allowance = self.position.allowance(&self.plan.settings);
        if allowance.exhausted(self.position.in_stage()).is_none() {
            observer.tell(Event::Note(describe::stage(self.stage(), allowance)));
        }
        let (clock, earlier) = (Instant::now(), self.position.now.seconds);
        loop {
            if self.recovery.has_diverged() {
                return Ok(Stop::Nan);
            }
            if let Some(stop) = allowance.exhausted(self.position.in_stage()) {
                return Ok(stop);
            }
            if observer.interrupt().load(Ordering::Relaxed) {
                return Ok(Stop::Interrupt);
            }
            let began = self.position.now.seconds;
            self.step(observer)?;
            let now = earlier + clock.elapsed().as_secs_f64();
            self.position.now.steps += 1;
            self.position.now.seconds = now;
            if self.review(now - began, allowance, observer)?
                || self.meets_tolerance(observer.interrupt())
            {
                return Ok(Stop::Converged);
            }
            observer.between_steps(self, now - began);
        }
    }

    fn step(&mut self, observer: &mut dyn Observer) -> Result<()> {
        let now = self.position.now;
        let (mut weights, rate) = (self.window.weights.clone(), self.rate());
        let step = self.trainer.step(&mut weights, now.steps, rate)?;
        let is_wanted = observer.wants_step(now.steps);
        let looks = self.plan.engine.device.is_cpu()
            || self.stage().optimizer.is_second_order()
            || is_wanted
            || now.steps.is_multiple_of(LOOK_EVERY);
        if !looks {
            self.window.weights = weights;
            return Ok(());
        }
        let loss = step.loss(&mut self.trainer.loss)?;
        if let Some(warning) = device::take_warning(&self.plan.engine.device) {
            observer.warn(warning);
        }
        observer.before_update(self, loss)?;
        if is_wanted {
            observer.tell(Event::Update(Update {
                step: now.steps,
                rate,
                blocks: self.trainer.loss.program().blocks.to_vec(),
                before: self.window.weights.clone(),
                after: weights.clone(),
            }));
        }
        if !self.is_sane(loss) {
            return self.fall_back(observer);
        }
        self.recovery
            .accept(std::mem::replace(&mut self.window.weights, weights), loss);
        Ok(())
    }

    /// Validates after a step that took `seconds`, and says whether the stage has converged.
    fn review(
        &mut self,
        seconds: f64,
        allowance: Allowance,
        observer: &mut dyn Observer,
    ) -> Result<bool> {
        let stage = &self.plan.settings.stages[self.position.stage];
        let Some(validation) = &mut self.trainer.validation else {
            return Ok(false);
        };
        validation.record.steps += 1;
        validation.record.seconds += seconds;
        let pace = stage.optimizer.traits().validation_period;
        if validation.record.steps % pace == 0 {
            validation.consider(&self.window.weights, &self.plan.scaling.terms)?;
        }
        if validation.record.steps % (VALIDATIONS_PER_REVIEW * pace) != 0 {
            return Ok(false);
        }
        let timed = allowance.seconds.filter(|_| allowance.steps.is_none());
        let review = Review {
            gain: validation.review(),
            most_weights: self.plan.processor.most_weights,
            record: validation.record,
            tolerance: stage.tolerance,
            network: (stage.grow == Some(true)).then_some(&self.window.ansatz),
            seconds_left: timed.map(|seconds| seconds - self.position.in_stage().seconds),
        };
        match review.decide(&self.plan.problem) {
            Decision::Grow(design) => self.grow(&design, observer).map(|()| false),
            decision => Ok(matches!(decision, Decision::Converged)),
        }
    }

    fn grow(&mut self, design: &Design, observer: &mut dyn Observer) -> Result<()> {
        if let Err(error) = self.plan.check_memory(design, self.stage()) {
            if !std::mem::replace(&mut self.stunted, true) {
                let message = format!("the network cannot grow: {}", error.message);
                observer.warn(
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
        if let Some(validation) = &mut self.trainer.validation {
            validation.consider(&self.window.weights, &self.plan.scaling.terms)?;
            validation.review();
        }
        self.recovery = Recovery::new(&self.window.weights);
        observer.tell(Event::Note(self.describe_network()));
        Ok(())
    }

    /// The weights that did best on the validation points, or the last if there are none.
    fn best_weights(&self) -> Tensor {
        let validated = self
            .trainer
            .validation
            .as_ref()
            .filter(|validation| validation.record.loss.is_finite());
        validated
            .map_or(&self.window.weights, |validation| &validation.best)
            .clone()
    }

    fn fall_back(&mut self, observer: &mut dyn Observer) -> Result<()> {
        let step = self.position.now.steps;
        let weights = self
            .recovery
            .fall_back()
            .to_dtype(self.window.weights.dtype())?
            .to_device(&self.plan.engine.device)?;
        if self.recovery.has_diverged() {
            self.explain_divergence(observer)?;
        } else {
            let message = format!(
                "the loss is not finite at step {}: going back with half the rate ({} of {RETRIES})",
                step + 1,
                self.recovery.tally.setbacks
            );
            observer.warn(Diagnostic::warning("not-finite", message));
        }
        // The optimizer's running means have taken in the bad gradient.
        let blocks = &self.trainer.loss.program().blocks;
        self.trainer.optimizer = optim::build(self.stage(), blocks, &weights)?;
        self.window.weights = weights;
        Ok(())
    }

    fn explain_divergence(&mut self, observer: &mut dyn Observer) -> Result<()> {
        let step = self.position.now.steps;
        let cause = if nonfinite::all_finite(&self.window.weights)? {
            nonfinite::explain(&self.plan, &self.trainer, &self.window, step)?
        } else {
            Diagnostic::warning(
                "not-finite",
                format!("the weights are not finite after step {step}"),
            )
        };
        observer
            .warn(cause.help("the best model so far is kept; if the spec is sound, lower `--lr`"));
        Ok(())
    }

    fn is_sane(&self, loss: f64) -> bool {
        let terms = self.plan.scaling.terms.iter().zip(&self.plan.term_weights);
        loss.is_finite()
            && loss
                <= audit::DIVERGED
                    * terms
                        .map(|(scale, weight)| weight * scale * scale)
                        .sum::<f64>()
                        .max(1.0)
    }

    /// Nothing is found where no estimate can be made. `seconds` is the time for it under a time budget.
    fn examine(&mut self, model: &[Window], interrupt: &AtomicBool, seconds: f64) -> Findings {
        let (size, is_timed) = (
            self.window.weights.elem_count() as f64,
            self.plan
                .settings
                .stages
                .iter()
                .any(|it| it.steps.is_none()),
        );
        let each = if self.stage().optimizer.is_second_order() {
            size
        } else {
            audit::WORK_PER_WEIGHT
        };
        let work = audit::WORK_SHARE
            * self.position.now.steps as f64
            * self.trainer.point_count as f64
            * size
            * each;
        let work = if is_timed { f64::INFINITY } else { work };
        let mut limits = Limits::new(interrupt, self.plan.seconds().map(|_| seconds));
        limits.flops = limits.flops.min(work);
        if self.audit.is_none()
            && self.plan.problem.fits_patches()
            && work > audit::LEAST_WORK
            && !limits.says_stop()
        {
            self.audit = Audit::new(&self.plan).ok();
        }
        let findings = self
            .audit
            .as_mut()
            .and_then(|it| it.examine(model, &limits, work).ok());
        findings.unwrap_or_default()
    }

    fn meets_tolerance(&mut self, interrupt: &AtomicBool) -> bool {
        let (now, rung) = (self.position.now, |steps: usize| {
            (steps as f64).log(audit::STEP_RATIO) as usize
        });
        let is_due = self.window.until.is_none() && rung(now.steps) != rung(now.steps - 1);
        let Some(tolerance) = self.plan.settings.tolerance.filter(|_| is_due) else {
            return false;
        };
        let model = [
            &self.earlier[..],
            &[Window {
                weights: self.best_weights(),
                ..self.window.clone()
            }],
        ]
        .concat();
        let seconds = audit::TIME_SHARE * (1.0 - audit::STEP_RATIO.recip()) * now.seconds;
        self.examine(&model, interrupt, seconds)
            .error()
            .is_some_and(|error| error <= tolerance)
    }

    fn stage(&self) -> &Stage {
        &self.plan.settings.stages[self.position.stage]
    }

    fn rate(&self) -> f64 {
        plan::rate(&self.plan.settings, self.position) * self.recovery.rate_factor()
    }
}

impl Session for NetworkSession {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn position(&self) -> Position {
        self.position
    }

    fn state(&self) -> Result<State> {
        Ok(State {
            windows: self.windows(),
            position: self.position,
            recovery: self.recovery.clone(),
            optimizer: self.trainer.save()?,
        })
    }

    fn train(&mut self, observer: &mut dyn Observer) -> Result<Outcome> {
        let stop = loop {
            let stop = self.train_stage(observer)?;
            let is_last = self.position.stage + 1 == self.plan.settings.stages.len();
            if (is_last && self.window.until.is_none())
                || matches!(stop, Stop::Interrupt | Stop::Nan)
            {
                break stop;
            }
            self.window.weights = self.best_weights();
            if is_last {
                self.next_window(observer)?;
            } else {
                self.position.next_stage();
            }
            let stage = &self.plan.settings.stages[self.position.stage];
            self.trainer = Trainer::new(&self.plan, stage, &self.earlier, &mut self.window)?;
        };
        self.finish(stop, observer)
    }

    fn finish(&mut self, mut stop: Stop, observer: &mut dyn Observer) -> Result<Outcome> {
        let loss = self.trainer.measure(&self.window.weights)?;
        let is_validated = self.trainer.validation.is_some();
        if !self.is_sane(loss) && matches!(stop, Stop::Steps | Stop::Time) && !is_validated {
            // No step has yet seen what the last one did.
            self.recovery.tally.setbacks = RETRIES;
            self.fall_back(observer)?;
            stop = Stop::Nan;
            self.trainer.measure(&self.window.weights)?;
        }
        let state = self.state()?;
        if let Some(validation) = &mut self.trainer.validation {
            validation.consider(&self.window.weights, &self.plan.scaling.terms)?;
            self.window.weights = self.best_weights();
            self.trainer.measure(&self.window.weights)?;
        }
        Ok(Outcome {
            stop,
            model: self.windows(),
            state,
        })
    }

    fn measure(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        let scales = &self.plan.scaling.terms;
        let mut losses = self.term_losses().to_vec();
        let mut residuals = relative_residuals(&self.trainer.loss, scales);
        for (index, window) in self.earlier.iter().enumerate() {
            let (earlier, mut window) = (&self.earlier[..index], window.clone());
            let mut trainer = Trainer::new(&self.plan, self.stage(), earlier, &mut window)?;
            trainer.measure(&window.weights)?;
            for (term, &residual) in relative_residuals(&trainer.loss, scales).iter().enumerate() {
                losses[term] += trainer.loss.term_losses()[term];
                if residual > residuals[term] || residual.is_nan() {
                    residuals[term] = residual;
                }
            }
        }
        let count = (self.earlier.len() + 1) as f64;
        Ok((losses.iter().map(|sum| sum / count).collect(), residuals))
    }

    fn assess(&mut self, outcome: &Outcome, interrupt: &AtomicBool) -> Result<Assessment> {
        let (clock, is_whole) = (
            Instant::now(),
            self.window.until.is_none() && outcome.stop != Stop::Nan,
        );
        let mut findings = if is_whole {
            self.examine(&outcome.model, interrupt, self.plan.audit_seconds())
        } else {
            Findings::default()
        };
        self.position.now.seconds += clock.elapsed().as_secs_f64();
        let (terms, residuals) = (&self.plan.problem.terms, self.measure()?.1);
        let stated = (0..terms.len())
            .filter(|&it| terms[it].kind != TermKind::Observation && self.plan.factors[it] > 0.0);
        findings.term = stated.max_by(|&a, &b| residuals[a].abs().total_cmp(&residuals[b].abs()));
        if findings.errors.is_empty() {
            let is_met = findings.term.is_none_or(|it| {
                residuals[it]
                    < if findings.has_no_rival {
                        audit::DOUBTED_RESIDUAL
                    } else {
                        audit::FAILED_RESIDUAL
                    }
            });
            if !is_met || outcome.stop == Stop::Nan {
                findings.errors = vec![1.0; self.plan.problem.fields.len()];
            } else if self.plan.problem.fits_patches() {
                findings
                    .cause
                    .get_or_insert("the budget left no room for an estimate".to_owned());
            } else {
                findings.cause = Some(
                    "there is no estimate past four coordinates, or on a mesh of many facets"
                        .to_owned(),
                );
            }
        }
        Ok(findings.assessment(&self.plan, outcome.stop))
    }

    fn windows(&self) -> Vec<Window> {
        self.earlier.iter().chain([&self.window]).cloned().collect()
    }

    fn describe_network(&self) -> String {
        describe::network(
            &self.plan.problem,
            &self.window.ansatz,
            self.trainer.point_count,
        )
    }

    fn term_losses(&self) -> &[f64] {
        self.trainer.loss.term_losses()
    }

    fn pace(&self) -> f64 {
        (self.trainer.optimizer.damping()).unwrap_or_else(|| self.rate())
    }

    fn has_grown(&self) -> bool {
        self.window.ansatz.design != self.plan.design
    }
}
