//! One run of a sweep, in a process of its own so that a crash ends nothing else.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use super::check::Checked;
use crate::cli::{Exit, Result, builtin, run, signals, spec};
use crate::cluster;
use crate::diagnostic::{self, Diagnostic};
use crate::files::{unwritable, write_atomically};
use crate::run::{Checkpoint, Control, Resumption};
use crate::study::sweep::{self, FAILURE, Fingerprint, LOG, Outcome, Run};
use crate::study::updates;
use crate::train::Event;

/// Held by the process that works on the run.
const CLAIM: &str = ".claim";

#[derive(clap::Args)]
pub struct Args {
    /// The threads of a new run whose settings state none
    #[arg(long)]
    share: usize,
    #[arg(long)]
    update_norms: bool,
    /// SPEC is the name of a built-in spec, even if a file has it too
    #[arg(long)]
    built_in: bool,
    #[command(flatten)]
    run: run::Args,
}

/// Starts the process for a run, and waits for it. A failure is left in the run's folder.
pub fn attempt(
    checked: &Checked,
    index: usize,
    threads: usize,
    force: bool,
    interrupt: &AtomicBool,
) -> diagnostic::Result<()> {
    let folder = checked.sweep.folder_of(&checked.sweep.runs[index]);
    let log = fs::create_dir_all(&folder).and_then(|()| {
        File::options()
            .append(true)
            .create(true)
            .open(folder.join(LOG))
    });
    let log = log.map_err(|error| unwritable(&folder, error))?;
    let _ = fs::remove_file(folder.join(FAILURE));
    let wait = || -> io::Result<ExitStatus> {
        let mut out = std::ffi::OsString::from("--out=");
        out.push(&folder);
        let mut child = cluster::detach(&mut program()?)
            .args(["sweep-run", "--share", &threads.to_string()])
            .arg(out)
            .args(force.then_some("--force"))
            .args(checked.grid.update_norms.then_some("--update-norms"))
            .args(checked.arguments(index))
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()?;
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            if interrupt.load(Ordering::Relaxed) {
                child.stdin = None;
            }
            thread::sleep(Duration::from_millis(10));
        }
    };
    let reason = match wait() {
        Err(cause) => format!("cannot start its process: {cause}"),
        Ok(status) if status.code() == Some(Exit::Interrupted as i32) => return Ok(()),
        Ok(status) => format!("crashed ({status}); see its {LOG}"),
    };
    if interrupt.load(Ordering::Relaxed)
        || Outcome::is_final(&folder)
        || folder.join(FAILURE).exists()
    {
        return Ok(());
    }
    fail(&folder, &reason)
}

/// The first line of each warning that the run in `folder` gave.
pub fn warnings(folder: &Path) -> Vec<String> {
    let log = fs::read_to_string(folder.join(LOG)).unwrap_or_default();
    let lines = log.lines().filter(|line| line.starts_with("warning["));
    lines.map(str::to_owned).collect()
}

/// What starts this program, where it is not an executable of its own.
pub static LAUNCHER: std::sync::OnceLock<Vec<std::ffi::OsString>> = std::sync::OnceLock::new();

/// This very program, even if an upgrade has replaced its file during a long sweep.
fn program() -> io::Result<Command> {
    if let Some((first, rest)) = LAUNCHER.get().and_then(|it| it.split_first()) {
        let mut command = Command::new(first);
        command.args(rest);
        return Ok(command);
    }
    let path = std::env::current_exe()?;
    Ok(Command::new(if path.exists() {
        path
    } else {
        "/proc/self/exe".into()
    }))
}

fn fail(folder: &Path, reason: &str) -> diagnostic::Result<()> {
    write_atomically(&folder.join(FAILURE), |file| writeln!(file, "{reason}"))
}

/// The hidden command `sweep-run`.
pub fn sweep_run(args: &Args) -> Result<Exit> {
    signals::end_at_once("interrupted before training".to_owned())?;
    // The sweep closes this pipe to interrupt the run, and so does its death.
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        signal_hook::low_level::raise(signal_hook::consts::SIGTERM)
    });
    let folder = args.run.out.clone().unwrap_or_default();
    let _claim = sweep::lock(&folder.join(CLAIM))?;
    if !args.run.force && Outcome::is_final(&folder) {
        return Ok(Exit::Done);
    }
    train(args, &folder).inspect_err(|failure| {
        if let Some(error) = failure.diagnostics.first() {
            let _ = fail(&folder, &error.message);
        }
    })
}

fn train(args: &Args, folder: &Path) -> Result<Exit> {
    let run = &args.run;
    let name = run.spec.to_str().filter(|_| args.built_in);
    let load = |set| spec::load_as(&run.spec, name.and_then(builtin::find), set);
    let (mut job, source) = run.tuning.job_from(&run.constants, load)?;
    let print = Fingerprint::of(&source.text, &job.problem);
    if !folder.ends_with(Run::new(print, &job.settings, args.update_norms, Vec::new())?.name) {
        let message = "the spec or one of its files has changed since the sweep began";
        return Err(Diagnostic::error("sweep", message).into());
    }
    job.settings.threads.get_or_insert(args.share);
    if run.force {
        // Or a run that now fails to start would keep its old result.
        for name in [crate::run::SUMMARY, crate::run::CHECKPOINT] {
            let _ = fs::remove_file(folder.join(name));
        }
    }
    let mut log = args.update_norms.then(|| updates::Log::new(folder));
    run.watch.train(&source, |control| {
        let observer = &mut |event| {
            if let (Event::Update(update), Some(file)) = (&event, &mut log)
                && let Err(error) = file.write(update)
            {
                log = None;
                (control.observer)(Event::Warning(
                    error.help("training goes on without its update norms"),
                ));
            }
            (control.observer)(event);
        };
        let control = Control {
            interrupt: control.interrupt,
            observer,
        };
        if !folder.join(crate::run::CHECKPOINT).exists() {
            return crate::run::run(&job, Some(folder), true, control);
        }
        let resumption = Resumption {
            embedded: builtin::DATA,
            ..Resumption::default()
        };
        crate::run::resume(Checkpoint::load(folder)?, &resumption, control)
    })
}
