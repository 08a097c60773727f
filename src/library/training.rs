use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Error, Warning};
use crate::diagnostic::{Diagnostic, Source};
use crate::model::Verdict;
use crate::run::{self, Control, Job};
use crate::train::Event;

/// Where a run stands.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The steps taken.
    pub step: u64,
    /// The time spent on them.
    pub seconds: f64,
    /// The share of the budget that is spent, from 0 to 1.
    pub fraction: f64,
    /// The loss on the training points.
    pub loss: f64,
    /// The largest relative L2 error of any field, if the spec has a truth.
    pub error: Option<f64>,
}

/// How a run ended. Each way leaves a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It spent its budget, or could gain no more.
    Finished,
    /// The callback stopped it. `pdec resume` goes on from there.
    Interrupted,
    /// The loss was not finite, even at lower rates.
    Diverged,
}

/// The result of a run. `summary.json` in its folder has more.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// How it ended.
    pub status: Status,
    /// The run folder, for [`Model::load`](super::Model::load).
    pub folder: PathBuf,
    /// The steps taken.
    pub steps: u64,
    /// The time spent on them.
    pub seconds: f64,
    /// The loss on points that training has not seen.
    pub loss: f64,
    /// How far the result can be trusted.
    pub verdict: Verdict,
    /// Whether that is [`Verdict::Solved`].
    pub converged: bool,
    /// The estimated error of each field, relative to its spread, or to its size if it is constant.
    pub estimated_errors: BTreeMap<String, f64>,
    /// The estimated absolute error of each unknown, and of each output that is a single number.
    pub output_errors: BTreeMap<String, f64>,
    /// The standard error of each unknown that data have fixed, and of each output that is a single number.
    pub standard_errors: BTreeMap<String, f64>,
    /// What is at fault and what to try, unless it is solved.
    pub advice: Option<String>,
    /// The relative L2 error of each field that has a truth.
    pub errors: BTreeMap<String, f64>,
    /// The value of each `unknown`.
    pub unknowns: BTreeMap<String, f64>,
    /// The value of each `output` that is a single number.
    pub outputs: BTreeMap<String, f64>,
    /// The eigenvalues, ascending, by their name.
    pub eigenvalues: BTreeMap<String, Vec<f64>>,
    /// The labels of the constraints that bind an optimum.
    pub active_constraints: Vec<String>,
    /// The spec's warnings, and then the run's. Those with the code `note` tell what was left out of a data file.
    pub warnings: Vec<Warning>,
}

pub(super) fn train(
    job: &Job,
    source: &Source,
    folder: &Path,
    mut warnings: Vec<Warning>,
    mut callback: impl FnMut(&Progress) -> ControlFlow<()> + Send,
) -> Result<Summary, Error> {
    let interrupt = &AtomicBool::new(false);
    let observer = &mut |event| match event {
        Event::Progress(now) => {
            let progress = Progress {
                step: now.step,
                seconds: now.seconds,
                fraction: now.fraction,
                loss: now.loss,
                error: now.error,
            };
            interrupt.fetch_or(callback(&progress).is_break(), Ordering::Relaxed);
        }
        Event::Warning(warning) => warnings.push(Warning::new(source, &warning)),
        Event::Notice(line) => {
            warnings.push(Warning::new(source, &Diagnostic::warning("note", line)))
        }
        Event::Starting | Event::Note(_) | Event::Update(_) => {}
    };
    let control = Control {
        interrupt,
        observer,
    };
    let summary = run::run(job, Some(folder), false, control).map_err(Error::within(source))?;
    let errors = summary.errors.0.into_iter();
    Ok(Summary {
        status: match summary.status {
            run::Status::Finished => Status::Finished,
            run::Status::Interrupted => Status::Interrupted,
            run::Status::Diverged => Status::Diverged,
        },
        folder: summary.out,
        steps: summary.steps,
        seconds: summary.seconds,
        loss: summary.loss,
        verdict: summary.verdict,
        converged: summary.converged,
        estimated_errors: summary.estimated_errors.0.into_iter().collect(),
        output_errors: summary.output_errors.0.into_iter().collect(),
        advice: summary.advice,
        standard_errors: summary.standard_errors.0.into_iter().collect(),
        errors: errors.map(|(name, it)| (name, it.rel_l2)).collect(),
        unknowns: summary.unknowns.0.into_iter().collect(),
        outputs: summary.outputs.0.into_iter().collect(),
        eigenvalues: summary.eigenvalues.0.into_iter().collect(),
        active_constraints: summary.active_constraints,
        warnings,
    })
}
