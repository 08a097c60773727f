//! Starting a run, and taking one up again.

use std::path::Path;

use super::budget::{Allowance, Position};
use super::folder::{self, Folder};
use super::model::Evaluation;
use super::plan::{self, Plan, in_pool};
use super::recorder::Recorder;
use super::recovery::Recovery;
use super::saving::Saving;
use super::session::Session;
use super::storage::{Checkpoint, State, Stored};
use super::trainer::Trainer;
use super::{Control, Event, Job, Resumption, Status, Summary, consistency, nonfinite, team};
use crate::cluster;
use crate::device;
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::engine;
use crate::problem::Truth;
use crate::reference::Reference;
use crate::settings::Device;

/// Where a run goes that is given no folder.
const RUNS: &str = "runs";

/// Trains into `out`, or into a new folder under `runs/`.
pub fn run(job: &Job, out: Option<&Path>, force: bool, mut control: Control) -> Result<Summary> {
    let plan = Plan::new(&job.problem, &job.settings)?;
    Folder::check(out.unwrap_or(Path::new(RUNS)), force || out.is_none())?;
    team::brief(&job.spec, &plan, &mut control)?;
    in_pool(plan.threads, || {
        if (plan.problem.truths.iter()).any(|truth| matches!(truth, Truth::Spectral(_))) {
            (control.observer)(Event::Note("preparing the spectral reference".to_owned()));
        }
        // A run that cannot start must leave no folder, and replace none.
        let reference = Reference::load(&plan.problem)?;
        let mut window = plan.untrained()?;
        let mut trainer = Trainer::new(&plan, &plan.settings.stages[0], &[], &mut window)?;
        nonfinite::check_start(&plan, &mut trainer, &window)?;

        (control.observer)(Event::Starting);
        let folder = match out {
            Some(path) => Folder::create(path, force)?,
            None => Folder::create_under(Path::new(RUNS), folder_name(&job.spec.name))?,
        };
        Session {
            spec: job.spec.clone(),
            earlier: Vec::new(),
            position: Position::default(),
            recovery: Recovery::new(&window.weights),
            recorder: Recorder::new(&folder, 0, 0),
            saving: Saving::default(),
            stunted: false,
            evaluation: Evaluation::new(&plan.engine),
            plan,
            window,
            trainer,
            folder,
            reference,
            control,
        }
        .run()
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
        stored,
        state,
    } = checkpoint;
    let Stored {
        spec,
        mut settings,
        mut windows,
    } = stored;
    let State {
        mut position,
        recovery,
        optimizer,
        history_bytes,
        ended,
    } = state;
    let (problem, file) = (
        spec.load(changes.embedded)?,
        folder.file(folder::CHECKPOINT),
    );
    consistency::check_windows(&file, &problem, &windows)?;
    let mut window = windows.swap_remove(windows.len() - 1);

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
    if extended && settings.windows() > 1 {
        return Err(Diagnostic::error("unused-option", "a run in `windows` cannot be given another budget")
   .help("later windows rest on earlier ones; resume without `--steps` and `--time`, or start a new run"));
    }
    if extended {
        let rate_now = plan::rate(&settings, position);
        let extra = Allowance {
            steps: changes.steps.map(|steps| steps as usize),
            seconds: changes.seconds,
        };
        position.extend(&mut settings, extra, rate_now);
    }
    let ended = ended.filter(|_| !extended);
    let is_done = ended.is_some() && folder.has_results() && has_whole_model(&folder, &mut control);
    if recovery.has_diverged() && (extended || is_done) {
        let message = format!(
            "the run in `{}` diverged, so it cannot go on",
            folder.path().display()
        );
        return Err(
            Diagnostic::error("diverged", message).help("start a new run with a lower `--lr`")
        );
    }

    if ended.is_some_and(|stop| stop.status() == Status::Finished) {
        let note = "this run has finished; `--steps` or `--time` extends it";
        (control.observer)(Event::Note(note.to_owned()));
    }

    let plan = Plan::new(&problem, &settings)?;
    consistency::check_design(&file, &plan.problem, &window.ansatz)?;
    team::brief(&spec, &plan, &mut control)?;
    // The finished windows were read in f64, and are stored again as their last stage left them.
    let precision = plan::precision(&plan.settings.stages[plan.settings.stages.len() - 1]);
    for window in &mut windows {
        window.weights = window.weights.to_dtype(engine::dtype(precision))?;
    }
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
        let mut trainer = Trainer::new(
            &plan,
            &plan.settings.stages[position.stage],
            &windows,
            &mut window,
        )?;
        if !extended {
            trainer.load(&optimizer, &window.weights)?;
        }
        drop(optimizer);
        (control.observer)(Event::Starting);
        let mut session = Session {
            recorder: Recorder::new(&folder, position.now.steps, history_bytes),
            saving: Saving::done(is_done),
            stunted: false,
            evaluation: Evaluation::new(&plan.engine),
            earlier: windows,
            spec,
            plan,
            window,
            trainer,
            position,
            recovery,
            folder,
            reference,
            control,
        };
        let Some(stop) = ended else {
            return session.run();
        };
        if !is_done {
            session.recorder.open(&session.plan.problem)?;
        }
        session.finish(stop)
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
