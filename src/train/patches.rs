//! The training loop of patches. `lm` solves and refines them; any other optimizer trains their
//! coefficients on the mesh that they have.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use candle_core::{DType, Device, Tensor};

use super::advice::{Findings, numbers};
use super::audit::Audit;
use super::networks::NetworkSession;
use super::uncertainty::Fitted;
use super::{Event, Observer, Outcome, Recovery, Session, State, describe};
use crate::compile::Ansatz;
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::Points;
use crate::model::{Assessment, Evaluation, NO_DIGIT, Window};
use crate::optim::{self, Optimizer};
use crate::patches::{End, Limits, PatchLoss, Posed, Solution, Solver};
use crate::plan::tuning::patches::WORK_PER_STEP;
use crate::plan::tuning::{BUDGET_TO_HAND_OVER, TOLERANCE};
use crate::plan::{self, Plan, Position, Stop};
use crate::problem::Problem;
use crate::settings::Stage;

/// The solver's state among the optimizer's tensors. It outlasts a stage.
pub const SOLVER: &str = "patches";

pub struct PatchSession {
    plan: Plan,
    position: Position,
    ansatz: Ansatz,
    solver: Solver,

    /// Of a stage whose optimizer is not the solver's own.
    descent: Option<(Box<dyn Optimizer>, PatchLoss, Tensor)>,
}

impl PatchSession {
    /// Data that are not finite are left to a network, whose points show where.
    pub fn start(plan: Plan) -> Result<Box<dyn Session>> {
        let (ansatz, position) = (plan.bare_patches(), Position::default());
        let mut session = Self {
            solver: solver(&plan, &ansatz, position)?,
            plan,
            position,
            ansatz,
            descent: None,
        };

        if let Some(term) = session
            .solver
            .undefined_term()?
            .filter(|&it| it < session.plan.problem.terms.len())
        {
            let term = &session.plan.problem.terms[term];
            let Some(settings) = &session.plan.fallback else {
                let message = format!("`{}` is not finite at the start", term.label);
                return Err(Diagnostic::error("not-finite", message).at(term.span));
            };
            return Ok(Box::new(NetworkSession::new(
                session.plan.taken_over(settings)?,
                position,
            )?));
        }
        if let Some(start) = session.plan.start.clone() {
            let (problem, patches) = (&session.plan.problem, start.patches());
            let values = &mut |field: usize, points: &Points| start.values(problem, field, points);
            if !session.solver.start_from(
                values,
                &start.unknowns(problem, &session.ansatz)?,
                patches.as_deref(),
            )? {
                session.plan.problem.notes.push("`--from` has no effect: marches, families of shapes, eigenvalues and an optimum's free fields have starts of their own".to_owned());
            }
        }
        session.begin_stage()?;
        Ok(Box::new(session))
    }

    pub fn resume(plan: Plan, state: State) -> Result<Self> {
        let State {
            windows,
            position,
            optimizer,
            ..
        } = state;
        let Window {
            ansatz, weights, ..
        } = windows[0].clone();
        let mut solver = solver(&plan, &ansatz, position)?;
        let saved = optimizer
            .iter()
            .find(|(name, _)| name == SOLVER)
            .map(|(_, bytes)| bytes.to_vec1())
            .transpose()?;
        let solution = ansatz.patches.clone().map(|patches| {
            Ok::<_, Diagnostic>(Solution {
                patches,
                weights: weights.to_vec1()?,
            })
        });
        solver.load(saved.as_deref(), solution.transpose()?)?;
        let mut session = Self {
            plan,
            position,
            ansatz,
            solver,
            descent: None,
        };
        session.begin_stage()?;
        if let Some((own, ..)) = session.descent.as_mut().filter(|_| optimizer.len() > 1) {
            own.load(&optimizer)?;
        }
        Ok(session)
    }

    fn stage(&self) -> &Stage {
        &self.plan.settings.stages[self.position.stage]
    }

    fn begin_stage(&mut self) -> Result<()> {
        self.descent = None;

        if !self.stage().optimizer.takes("solver") {
            let (loss, dtype) = (
                self.solver.loss()?,
                crate::engine::dtype(plan::precision(self.stage())),
            );
            let weights =
                Tensor::new(&self.solver.solution.weights[..], &Device::Cpu)?.to_dtype(dtype)?;
            let optimizer = optim::build(
                self.stage(),
                crate::engine::Objective::blocks(&loss),
                &weights,
            )?;
            self.descent = Some((optimizer, loss, weights));
        }
        Ok(())
    }

    fn loss(&self) -> f64 {
        (self.term_losses().iter().zip(&self.plan.term_weights))
            .map(|(loss, weight)| loss * weight)
            .sum()
    }

    fn step(&mut self, limits: &Limits) -> Result<Option<End>> {
        let (rate, tolerance) = (self.pace(), self.stage().tolerance);
        let Some((optimizer, loss, weights)) = &mut self.descent else {
            let end = self.solver.step(limits)?;
            if self.plan.problem.trial.is_shaped {
                let Solution { patches, weights } = &self.solver.solution;
                let bare = Ansatz {
                    patches: None,
                    ..self.ansatz.clone()
                };
                self.plan
                    .place_at(&bare.unknown_values(&self.plan.problem, &weights[patches.size..]))?;
            }
            return Ok(end);
        };
        if !optimizer.step(loss, weights, rate)?.loss(loss)?.is_finite() {
            return Ok(Some(End::Diverged));
        }
        self.solver
            .adopt(loss, weights.to_dtype(DType::F64)?.to_vec1()?)?;
        let is_within = |tolerance: f64| {
            self.solver
                .report
                .residuals
                .iter()
                .all(|&it| it <= tolerance)
        };
        Ok(tolerance.is_some_and(is_within).then_some(End::Converged))
    }

    fn train_stage(&mut self, observer: &mut dyn Observer) -> Result<Stop> {
        let allowance = self.position.allowance(&self.plan.settings);
        if allowance.exhausted(self.position.in_stage()).is_none() {
            observer.tell(Event::Note(describe::stage(self.stage(), allowance)));
        }
        let (clock, earlier) = (Instant::now(), self.position.now.seconds);
        let left = allowance
            .seconds
            .map(|seconds| seconds - self.position.in_stage().seconds);
        let idle = AtomicBool::new(false);
        let limits = Limits::new(&idle, left);
        loop {
            if let Some(stop) = allowance.exhausted(self.position.in_stage()) {
                return Ok(stop);
            }
            if observer.interrupt().load(Ordering::Relaxed) {
                return Ok(Stop::Interrupt);
            }
            observer.before_update(self, self.loss())?;
            let began = self.position.now.seconds;
            let end = self.step(&Limits {
                interrupt: observer.interrupt(),
                ..limits
            })?;
            self.position.now.seconds = earlier + clock.elapsed().as_secs_f64();
            self.position.now.steps +=
                usize::from(!matches!(end, Some(End::Stopped | End::Unaffordable)));

            match end {
                None => observer.between_steps(self, self.position.now.seconds - began),
                Some(End::Stopped) => {}
                Some(End::Converged) => return Ok(Stop::Converged),
                Some(End::Unaffordable) if left.is_some() => return Ok(Stop::Time),
                Some(End::Diverged) if self.descent.is_some() => return Ok(Stop::Nan),
                Some(End::Unaffordable | End::Stalled | End::Diverged) => {
                    return Ok(Stop::Stalled);
                }
            }
        }
    }
}

pub fn blow_up(problem: &Problem, solver: &Solver) -> Option<String> {
    let (name, time) = (&problem.coordinates[0].name, solver.last_time()? as f32);
    Some(format!(
        "the solution blows up, or ceases to exist, at {name} = {time}"
    ))
}

fn solver(plan: &Plan, ansatz: &Ansatz, position: Position) -> Result<Solver> {
    let stage = &plan.settings.stages[position.stage];
    let tolerance = (stage.grow != Some(false)).then(|| {
        plan.settings
            .tolerance
            .or(stage.tolerance)
            .unwrap_or(TOLERANCE)
    });
    Solver::new(
        &Posed::new(plan, ansatz)?,
        (&plan.engine, plan::precision(stage)),
        tolerance,
    )
}

impl Session for PatchSession {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn position(&self) -> Position {
        self.position
    }

    fn windows(&self) -> Vec<Window> {
        vec![self.solver.solution.window(&self.ansatz)]
    }

    fn state(&self) -> Result<State> {
        let (windows, saved) = (
            self.windows(),
            Tensor::new(self.solver.save(), &Device::Cpu)?,
        );
        let mut optimizer = self
            .descent
            .as_ref()
            .map_or(Ok(Vec::new()), |(optimizer, ..)| optimizer.save())?;
        optimizer.push((SOLVER.to_owned(), saved));
        Ok(State {
            recovery: Recovery::new(&windows[0].weights),
            position: self.position,
            windows,
            optimizer,
        })
    }

    fn train(&mut self, observer: &mut dyn Observer) -> Result<Outcome> {
        loop {
            let stop = self.train_stage(observer)?;
            self.solver.settle();
            if self.position.stage + 1 == self.plan.settings.stages.len()
                || matches!(stop, Stop::Interrupt | Stop::Nan)
            {
                return self.finish(stop, observer);
            }
            self.position.next_stage();
            let next = solver(&self.plan, &self.ansatz, self.position)?;
            let last = std::mem::replace(&mut self.solver, next);
            self.solver.succeed(last);
            self.begin_stage()?;
        }
    }

    fn finish(&mut self, stop: Stop, observer: &mut dyn Observer) -> Result<Outcome> {
        if let Some(message) =
            blow_up(&self.plan.problem, &self.solver).filter(|_| stop == Stop::Stalled)
        {
            observer.warn(
                Diagnostic::warning("blow-up", message).help(
                    "the model follows it up to that time, and holds its last values after it",
                ),
            );
        }
        Ok(Outcome {
            stop,
            model: self.windows(),
            state: self.state()?,
        })
    }

    fn measure(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        Ok((
            self.term_losses().to_vec(),
            self.solver.report.residuals[..self.plan.problem.terms.len()].to_vec(),
        ))
    }

    fn term_losses(&self) -> &[f64] {
        &self.solver.report.losses[..self.plan.problem.terms.len()]
    }

    fn pace(&self) -> f64 {
        plan::rate(&self.plan.settings, self.position)
    }

    fn has_grown(&self) -> bool {
        self.position.now.steps > 0
    }

    fn describe_network(&self) -> String {
        let Solution { patches, weights } = &self.solver.solution;
        let (count, degrees) = (
            patches.count(),
            patches
                .polynomials
                .iter()
                .flatten()
                .flat_map(|it| it.degrees),
        );
        let boxes = if count == 1 { "box" } else { "boxes" };
        format!(
            "network patches: {count} {boxes} of degree up to {}, {} weights",
            degrees.max().unwrap_or(0),
            weights.len()
        )
    }

    fn assess(&mut self, outcome: &Outcome, interrupt: &AtomicBool) -> Result<Assessment> {
        let (problem, report) = (&self.plan.problem, &self.solver.report);
        let mut findings = Findings {
            errors: report.errors.clone(),
            free: report.undetermined(),
            term: self
                .solver
                .fault()
                .map(|it| it.0)
                .filter(|&it| it < problem.terms.len()),
            place: self.solver.fault().map(|it| it.1),
            cause: blow_up(problem, &self.solver)
                .filter(|_| outcome.stop == Stop::Stalled)
                .or(report.cause.clone()),
            active: report.active.clone(),
            eigenvalues: report.eigenvalues.clone(),
            modes: self
                .solver
                .modes()
                .iter()
                .skip(1)
                .map(|it| it.window(&self.ansatz))
                .collect(),
            ..Findings::default()
        };
        if let Some(error) = report.error() {
            let evaluation = &mut Evaluation::new(&self.plan.engine);
            let now = numbers(problem, evaluation, &outcome.model)?;
            let doubts = evaluation.doubts.clone();
            let before = self
                .solver
                .earlier
                .as_ref()
                .map(|it| numbers(problem, evaluation, &[it.window(&self.ansatz)]));
            let before = before.transpose()?.unwrap_or(now.clone());
            let is_comparable = report.statistics.is_none()
                && problem.spectrum.is_none()
                && !problem.trial.is_shaped;
            findings.rival = self
                .solver
                .earlier
                .as_ref()
                .filter(|_| is_comparable)
                .map(|it| (it.window(&self.ansatz), report.share_of_change));
            let each = now.iter().zip(before);
            findings.output_errors = each
                .map(|(now, before)| (report.share_of_change * (now - before)).hypot(error * now))
                .collect();
            findings.add_doubts(&doubts);
            if let Some(statistics) = &report.statistics {
                let fitted = Fitted {
                    problem,
                    statistics,
                    model: &outcome.model,
                    evaluation,
                };
                fitted.add_to(&mut findings, &self.ansatz)?;
            }
        } else if self.descent.is_some() {
            let limits = Limits::new(interrupt, None);
            findings = Audit::new(&self.plan)?.examine(
                &outcome.model,
                &limits,
                self.position.now.steps as f64 * WORK_PER_STEP,
            )?;
        } else if findings.cause.is_none() {
            findings.cause =
                Some("there was time for one pass only, and the estimate needs two".to_owned());
        }
        Ok(findings.assessment(&self.plan, outcome.stop))
    }

    fn successor(&self, stop: Stop) -> Result<Option<Box<dyn Session>>> {
        let has_time = self.position.fraction(&self.plan.settings) <= 1.0 - BUDGET_TO_HAND_OVER;
        // A linear problem that patches cannot solve has no solution.
        let is_hopeless = stop == Stop::Stalled
            && !self.solver.is_linear()
            && (self.solver.report.free.is_empty()
                || self.plan.problem.is_fit()
                    && self.solver.report.free[0] < self.plan.problem.fields.len())
            && self.solver.last_time().is_none()
            && self
                .solver
                .report
                .error()
                .is_some_and(|error| error > NO_DIGIT);
        let Some(settings) = self
            .plan
            .fallback
            .as_ref()
            .filter(|_| has_time && is_hopeless)
        else {
            return Ok(None);
        };
        let plan = self.plan.taken_over(settings)?;
        Ok(Some(Box::new(NetworkSession::new(plan, self.position)?)))
    }
}
