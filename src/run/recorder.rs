//! Keeps the run folder up to date while a session trains.
//!
//! A kill between any two writes leaves a folder that `resume` completes.

use std::sync::atomic::AtomicBool;

use super::Control;
use super::container::Container;
use super::folder::{self, Folder};
use super::history::{History, Row};
use super::storage::{Mark, Stored};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Assessment, Evaluation, SpecText};
use crate::plan::Stop;
use crate::reference::Reference;
use crate::train::{Event, Observer, Progress, Session, State};

const PROGRESS_SECONDS: f64 = 0.1;

pub struct Recorder<'a> {
    pub spec: SpecText,
    /// None for a run that stays in memory.
    pub folder: Option<Folder>,
    /// The warnings and notices so far, for the report.
    pub warnings: Vec<Diagnostic>,
    pub history: History,
    /// Only ever measured against and reported.
    pub reference: Reference,
    pub evaluation: Evaluation,
    /// Once the run has ended.
    pub assessment: Option<Assessment>,
    control: Control<'a>,
    /// The run's age in seconds at its last checkpoint, and at its next report of progress.
    saved: f64,
    next_progress: f64,
    /// Whether the last checkpoint failed. Only the first failure in a row is reported.
    failed: bool,
    /// That of the last row.
    error: Option<f64>,
}

impl<'a> Recorder<'a> {
    /// For a session whose history so far is `history_bytes` long.
    pub fn new(
        session: &dyn Session,
        spec: SpecText,
        (folder, history_bytes): (Option<Folder>, u64),
        reference: Reference,
        control: Control<'a>,
    ) -> Self {
        Self {
            history: History::new(folder.as_ref(), session.position().now.steps, history_bytes),
            evaluation: Evaluation::new(&session.plan().engine),
            saved: session.position().now.seconds,
            next_progress: 0.0,
            warnings: Vec::new(),
            assessment: None,
            failed: false,
            error: None,
            spec: SpecText {
                peaks: session.plan().problem.trial.peaks.clone(),
                ..spec
            },
            folder,
            reference,
            control,
        }
    }

    /// Comes before the first step, so that a full disk costs no training. An earlier run in the
    /// folder stays whole until this one has a checkpoint, and room for its final save.
    fn occupy(&self, folder: &Folder, session: &dyn Session) -> Result<()> {
        let (plan, state) = (session.plan(), session.state()?);
        let checkpoint = self
            .checkpoint(session, &state, None)?
            .draft(&folder.file(folder::CHECKPOINT))?;
        // The last checkpoint is written beside the model and the checkpoint before it.
        let weights = &state.windows[state.windows.len() - 1].weights;
        let model = weights.elem_count() * weights.dtype().size_in_bytes();
        let room = folder.check_room(&[checkpoint.bytes(), model as u64]);
        room.map_err(|error| error.help("there is no room for the final save; free some"))?;
        checkpoint.publish()?;
        folder.remove_results()?;
        folder.write(folder::CONFIG, &plan.settings.to_yaml()?)?;
        if state.position.now.steps == 0 {
            folder.remove(folder::HISTORY)?;
        }
        Ok(())
    }

    pub fn start(&mut self, session: &dyn Session) -> Result<()> {
        let plan = session.plan();
        if let Some(folder) = &self.folder {
            self.occupy(folder, session)?;
        }
        self.history.open(&plan.problem)?;

        plan.device
            .note()
            .into_iter()
            .for_each(|note| self.tell(Event::Note(note)));
        for warning in [plan.warning.clone(), self.reference.warning.take()]
            .into_iter()
            .flatten()
        {
            self.warn(warning);
        }
        self.tell(Event::Note(session.describe_network()));
        if let Some(note) = self.reference.method.take() {
            self.tell(Event::Note(note));
        }
        for note in [&plan.problem.notes[..], &self.reference.notes].concat() {
            self.tell(Event::Notice(note));
        }
        Ok(())
    }

    /// `ended` is what ended the run, if it has no step left to take.
    pub fn checkpoint(
        &self,
        session: &dyn Session,
        state: &State,
        ended: Option<Stop>,
    ) -> Result<Container> {
        let mark = Mark {
            history_bytes: self.history.sync(),
            fallback: session.plan().fallback.clone(),
            is_auto: session.plan().is_auto,
            ended,
        };
        let stored = Stored {
            spec: self.spec.clone(),
            settings: session.plan().settings.clone(),
            windows: state.windows.clone(),
            assessment: self.assessment.clone().filter(|_| ended.is_some()),
        };
        stored.packed(Some((state, mark)))
    }

    /// Follows a session that has drawn its shapes anew.
    pub fn follow(&mut self, session: &dyn Session) {
        let problem = &session.plan().problem;
        if problem.trial.peaks != self.spec.peaks {
            self.spec.peaks.clone_from(&problem.trial.peaks);
            (self.evaluation, self.reference) = (
                self.evaluation.fresh(),
                Reference::load(problem).unwrap_or_default(),
            );
        }
    }

    pub fn record(&mut self, session: &dyn Session, loss: f64, error: Option<f64>) {
        self.error = error;
        let problem = &session.plan().problem;
        let last = problem
            .trial
            .named_unknowns()
            .next()
            .and_then(|_| session.windows().pop());
        let unknowns = last
            .and_then(|it| it.unknowns(problem).ok())
            .unwrap_or_default();
        let row = Row {
            unknowns: &Vec::from_iter(unknowns.iter().map(|it| it.1)),
            spent: session.position().now,
            rate: session.pace(),
            loss,
            losses: session.term_losses(),
            error,
        };
        if let Err(error) = self.history.write(&row) {
            self.warn(error.help("training goes on without its history"));
        }
    }
}

impl Observer for Recorder<'_> {
    fn tell(&mut self, event: Event) {
        match &event {
            Event::Warning(warning) => self.warnings.push(warning.clone()),
            Event::Notice(line) => self.warnings.push(Diagnostic::warning("note", line)),
            _ => {}
        }
        (self.control.observer)(event);
    }

    fn interrupt(&self) -> &AtomicBool {
        self.control.interrupt
    }

    fn wants_step(&self, step: usize) -> bool {
        self.history.wants_row(step)
    }

    fn before_update(&mut self, session: &dyn Session, loss: f64) -> Result<()> {
        self.follow(session);
        let now = session.position().now;
        if self.wants_step(now.steps) {
            let (problem, windows) = (&session.plan().problem, &session.windows());
            let error = self.reference.estimate(&mut |expressions, points| {
                (self.evaluation).evaluate(problem, windows, expressions, points)
            })?;
            self.record(session, loss, error);
        }
        if loss.is_finite() && now.seconds >= self.next_progress {
            self.next_progress = now.seconds + PROGRESS_SECONDS;
            self.tell(Event::Progress(Progress {
                step: now.steps as u64,
                seconds: now.seconds,
                fraction: session.position().fraction(&session.plan().settings),
                loss,
                error: self.error,
            }));
        }
        Ok(())
    }

    /// Saves a checkpoint if one more step would make it late.
    fn between_steps(&mut self, session: &dyn Session, step_seconds: f64) {
        let now = session.position().now.seconds;
        let is_due = now + step_seconds >= self.saved + session.plan().checkpoint_every;
        let Some(path) = self
            .folder
            .as_ref()
            .filter(|_| is_due)
            .map(|it| it.file(folder::CHECKPOINT))
        else {
            return;
        };
        self.saved = now;
        self.follow(session);
        let save = |state: State| {
            self.checkpoint(session, &state, None)?
                .draft(&path)?
                .publish()
        };
        let error = session.state().and_then(save).err();
        let failed_before = std::mem::replace(&mut self.failed, error.is_some());
        if let Some(error) = error.filter(|_| !failed_before) {
            self.warn(error.help("training goes on, and the last checkpoint is kept"));
        }
    }
}
