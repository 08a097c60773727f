//! Starting a run, and taking one up again.

use std::path::Path;

use super::folder::{self, Folder};
use super::recorder::Recorder;
use super::storage::{Checkpoint, Stored};
use super::{Control, Job, Kept, Resumption, Status, Summary, consistency};
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::plan::{self, Allowance, Plan, in_pool};
use crate::problem::Truth;
use crate::reference::Reference;
use crate::settings::Device;
use crate::train::{self, Event};
use crate::{cluster, device, files};

/// Where a run goes that is given no folder.
const RUNS: &str = "runs";

/// Trains into `out`, or into a new folder under `runs/`.
pub fn run(job: &Job, out: Option<&Path>, force: bool, control: Control) -> Result<Summary> {
    let plan = Plan::new(&job.problem, &job.settings)?;
    Folder::check(out.unwrap_or(Path::new(RUNS)), force || out.is_none())?;
    let mut reads = job.spec.files(&job.problem);
    reads.extend(job.config.clone());
    files::spare(&reads, out.into_iter().flat_map(folder::own_files))?;
    let create = || match out {
        Some(path) => Folder::create(path, force),
        None => Folder::create_under(Path::new(RUNS), folder_name(&job.spec.name)),
    };
    Ok(begin(job, plan, &|| create().map(Some), control)?.0)
}

/// Trains, and writes no file.
pub fn run_in_memory(job: &Job, control: Control) -> Result<Kept> {
    Ok(begin(
        job,
        Plan::new(&job.problem, &job.settings)?,
        &|| Ok(None),
        control,
    )?
    .1)
}

fn begin(
    job: &Job,
    mut plan: Plan,
    create: &(dyn Fn() -> Result<Option<Folder>> + Sync),
    control: Control,
) -> Result<(Summary, Kept)> {
    plan.start.clone_from(&job.start);
    train::brief(&job.spec, &plan, control.observer)?;
    in_pool(plan.threads, || {
        if (plan.problem.truths.iter()).any(|truth| matches!(truth, Truth::Spectral(_))) {
            (control.observer)(Event::Note("preparing the spectral reference".to_owned()));
        }
        // A run that cannot start must leave no folder, and replace none.
        let reference = Reference::load(&plan.problem)?;
        let mut session = train::start(plan)?;

        (control.observer)(Event::Starting);
        let mut recorder = Recorder::new(
            &*session,
            job.spec.clone(),
            (create()?, 0),
            reference,
            control,
        );
        recorder.warnings.clone_from(&job.warnings);
        recorder.start(&*session)?;
        let outcome = train::train(&mut session, &mut recorder)?;
        recorder.finish(&mut *session, outcome)
    })
}

pub fn folder_name(spec: &str) -> &str {
    let stem = Path::new(spec).file_stem().and_then(|stem| stem.to_str());
    stem.filter(|stem| !stem.starts_with('.')).unwrap_or("run")
}

/// Goes on from a checkpoint. With the same device, the same threads and a step budget, it ends on the same bits
/// as a run that was never stopped.
pub fn resume(
    checkpoint: Checkpoint,
    changes: &Resumption,
    mut control: Control,
) -> Result<Summary> {
    let Checkpoint {
        folder,
        spec,
        mut settings,
        mut state,
        mark,
        assessment,
    } = checkpoint;
    let (problem, file) = (
        spec.load(changes.embedded)?,
        folder.file(folder::CHECKPOINT),
    );
    consistency::check_windows(&file, &problem, &state.windows)?;
    files::spare(&spec.files(&problem), folder::own_files(folder.path()))?;

    if let (None, Some(stored @ Device::Cuda(_))) = (changes.device, settings.device)
        && let Err(error) = device::choose(stored)
    {
        let warning = Diagnostic::warning("device", error.message);
        (control.observer)(Event::Warning(
            warning.help("the run goes on with `--device auto`"),
        ));
        settings.device = Some(Device::Auto);
    }
    settings.device = changes.device.or(settings.device);
    settings.threads = (changes.threads).or(settings.threads.filter(|_| cluster::ranks() == 1));
    settings.checkpoint_every = changes.checkpoint_every.or(settings.checkpoint_every);
    let extended = changes.steps.is_some() || changes.seconds.is_some();
    if extended && settings.networks_in_time() > 1 {
        return Err(Diagnostic::error("unused-option", "a run in `windows` cannot be given another budget")
   .help("later windows rest on earlier ones; resume without `--steps` and `--time`, or start a new run"));
    }
    if extended {
        let rate_now = plan::rate(&settings, state.position);
        let extra = Allowance {
            steps: changes.steps.map(|steps| steps as usize),
            seconds: changes.seconds,
        };
        state.position.extend(&mut settings, extra, rate_now);
        state.optimizer.retain(|(name, _)| name == train::SOLVER);
    }
    let ended = mark.ended.filter(|_| !extended);
    let is_done = ended.is_some() && folder.has_results() && has_whole_model(&folder, &mut control);
    if state.recovery.has_diverged() && (extended || is_done) {
        let message = format!(
            "the run in `{}` diverged, so it cannot go on",
            folder.path().display()
        );
        return Err(
            Diagnostic::error("diverged", message).help("start a new run with a lower `--lr`")
        );
    }

    if ended.is_some_and(|stop| Status::from(stop) == Status::Finished) {
        let note = "this run has finished; `--steps` or `--time` extends it";
        (control.observer)(Event::Note(note.to_owned()));
    }

    let mut plan = Plan::new(&problem, &settings)?;
    (plan.fallback, plan.is_auto) = (mark.fallback.filter(|_| !extended), mark.is_auto);
    let last = &state.windows[state.windows.len() - 1];
    consistency::check_design(&file, &plan, &last.ansatz)?;
    train::brief(&spec, &plan, control.observer)?;
    in_pool(plan.threads, || {
        // The folder may have been copied without the truth, which training does not need.
        let reference = Reference::load(&plan.problem).unwrap_or_else(|error| {
            let error = error.help("the run goes on without measuring its error");
            (control.observer)(Event::Warning(Diagnostic {
                severity: Severity::Warning,
                ..error
            }));
            Reference::default()
        });
        let mut session = train::resume(plan, state)?;
        (control.observer)(Event::Starting);
        let warnings = crate::lint::warnings(&spec.source(), &problem);
        let mut recorder = Recorder::new(
            &*session,
            spec,
            (Some(folder), mark.history_bytes),
            reference,
            control,
        );
        recorder.warnings = warnings;
        recorder.assessment = assessment.filter(|_| ended.is_some());
        let outcome = match ended {
            Some(stop) => session.finish(stop, &mut recorder)?,
            None => {
                recorder.start(&*session)?;
                train::train(&mut session, &mut recorder)?
            }
        };
        if is_done {
            return recorder.summarise(&*session, outcome.stop, &outcome.model);
        }
        if ended.is_some() {
            recorder.history.open(&session.plan().problem)?;
        }
        Ok(recorder.finish(&mut *session, outcome)?.0)
    })
}

fn has_whole_model(folder: &Folder, control: &mut Control) -> bool {
    let Err(error) = Stored::read(&folder.file(folder::MODEL)) else {
        return true;
    };
    let warning = Diagnostic::warning(error.code, error.message);
    (control.observer)(Event::Warning(
        warning.help("it is written again from the checkpoint"),
    ));
    false
}
