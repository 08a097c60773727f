//! `pdec sweep`: a grid of runs, then a table and plots.

mod check;
pub mod child;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use serde_json::json;

use super::flags::Constants;
use super::watch::Watch;
use super::{Exit, Result, console, signals};
use crate::cluster;
use crate::diagnostic;
use crate::study::plots;
use crate::study::sweep::{Outcome, RESULTS, State, Sweep};
use crate::study::table::RunTable;
use check::Checked;

#[derive(clap::Args)]
pub struct Args {
    /// A YAML file with `spec`, `flags` and `grid`
    file: PathBuf,
    #[command(flatten)]
    constants: Constants,
    /// The sweep's folder [default: runs/FILE-sweep]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Runs at a time, which share the cores
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: u16,
    /// Take every Nth run. I may go from 0 to N-1, or from 1 to N
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// Start every run again, or use a folder that holds other files
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    watch: Watch,
}

/// Shard N is shard 0, so both ways of counting cover each run once.
fn shard(text: &str) -> std::result::Result<(usize, usize), &'static str> {
    let parts = text.split_once('/');
    match parts.and_then(|(index, count)| index.parse::<usize>().ok().zip(count.parse().ok())) {
        Some((index, count)) if count > 0 && index <= count => Ok((index % count, count)),
        _ => Err("expected I/N, with N at least 1 and I from 0 to N"),
    }
}

pub fn default_folder(file: &Path) -> PathBuf {
    let mut name = file.file_stem().unwrap_or_default().to_owned();
    name.push("-sweep");
    Path::new("runs").join(name)
}

pub fn sweep(args: &Args) -> Result<Exit> {
    if cluster::rank() > 0 {
        cluster::hand_out(Vec::new(), |next| assist(args, next))?;
        return Ok(Exit::Done);
    }
    // Even a sweep that cannot start must tell the other ranks that there is nothing to do.
    let work = Work::open(args);
    let pending = work.as_ref().map(Work::pending).unwrap_or_default();
    cluster::hand_out(pending, |next| {
        work.as_ref().map_or(Ok(()), |work| work.run(next))
    })?;
    work?.report()
}

/// What a rank other than 0 does. Its first run shows that rank 0 has made the folder.
fn assist(args: &Args, next: &mut dyn FnMut() -> Option<usize>) -> diagnostic::Result<()> {
    let Some(first) = next() else {
        return Ok(());
    };
    let work = console::silently(|| Work::open(args))
        .map_err(|mut failure| failure.diagnostics.swap_remove(0))?;
    let mut first = Some(first);
    work.run(&mut || first.take().or_else(&mut *next))
}

/// A checked sweep whose folder is ready.
struct Work<'a> {
    args: &'a Args,
    checked: Checked,
    interrupt: Arc<AtomicBool>,
    /// The runs' warnings that have been shown.
    shown: Mutex<HashSet<String>>,
}

impl<'a> Work<'a> {
    fn open(args: &'a Args) -> Result<Self> {
        let folder = args
            .out
            .clone()
            .unwrap_or_else(|| default_folder(&args.file));
        let checked = Checked::read(&args.file, &args.constants, folder)?;
        if cluster::rank() == 0 {
            let left = checked.sweep.open(args.force)?;
            if left > 0 {
                console::note(&format!(
                    "runs that this folder listed before, with another spec, data or settings: {left}; they leave the table and stay on the disk"
                ));
            }
        } else {
            checked.check_shared()?;
        }
        let interrupt = signals::catch()?;
        Ok(Self {
            args,
            checked,
            interrupt,
            shown: Mutex::default(),
        })
    }

    fn sweep(&self) -> &Sweep {
        &self.checked.sweep
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    /// The runs of this shard, each with its folder.
    fn own(&self) -> impl Iterator<Item = (usize, PathBuf)> {
        let (first, stride) = self.args.shard.unwrap_or((0, 1));
        let runs = self.sweep().runs.iter().enumerate().skip(first);
        runs.step_by(stride)
            .map(|(index, run)| (index, self.sweep().folder_of(run)))
    }

    /// The runs of this shard that are still to do.
    fn pending(&self) -> Vec<usize> {
        let (done, pending): (Vec<_>, Vec<_>) = self
            .own()
            .partition(|(_, folder)| !self.args.force && Outcome::is_final(folder));
        if !self.args.watch.quiet && pending.len() < self.sweep().runs.len() {
            let scope = if self.args.shard.is_some() {
                "in this shard, "
            } else {
                ""
            };
            console::note(&format!(
                "{scope}{} to do and {} done already",
                pending.len(),
                done.len()
            ));
        }
        pending.into_iter().map(|(index, _)| index).collect()
    }

    /// Does the runs whose indices `next` gives, `--jobs` at a time. It calls `next` on this
    /// thread when a job is free, until that gives `None` or the sweep is interrupted.
    fn run(&self, next: &mut dyn FnMut() -> Option<usize>) -> diagnostic::Result<()> {
        let jobs = usize::from(self.args.jobs);
        let threads = (cluster::cores() / jobs).max(1);
        let (sender, ended) = mpsc::channel();
        thread::scope(|scope| {
            for started in 0.. {
                if started >= jobs
                    && let Ok(Err(error)) = ended.recv()
                {
                    return Err(error);
                }
                let Some(index) = (!self.is_interrupted()).then(&mut *next).flatten() else {
                    break;
                };
                let sender = sender.clone();
                scope.spawn(move || sender.send(self.attempt(index, threads)).is_ok());
            }
            Ok(())
        })?;
        ended.try_iter().collect()
    }

    /// Fails only where the folder cannot even hold the reason of a failure.
    fn attempt(&self, index: usize, threads: usize) -> diagnostic::Result<()> {
        let (sweep, quiet) = (self.sweep(), self.args.watch.quiet);
        let run = &sweep.runs[index];
        let name = format!("[{}/{}] {}", index + 1, sweep.runs.len(), sweep.label(run));
        if !quiet {
            console::note(&name);
        }
        let force = self.args.force;
        child::attempt(&self.checked, index, threads, force, &self.interrupt)?;
        for warning in child::warnings(&sweep.folder_of(run)) {
            if (self.shown.lock()).is_ok_and(|mut shown| shown.insert(warning.clone())) {
                console::note(&format!("{name}: {warning}"));
            }
        }
        let Some(outcome) = Outcome::read(&sweep.folder_of(run)) else {
            return Ok(());
        };
        let state = outcome.state.word();
        if !outcome.reason.is_empty() {
            console::note(&format!("{name}: {state}: {}", outcome.reason));
        } else if !quiet {
            let numbers = [("loss", outcome.number("loss")), ("error", outcome.error())];
            let numbers = numbers
                .iter()
                .filter_map(|(name, it)| Some(format!(", {name} {:.2e}", (*it)?)));
            console::note(&format!("{name}: {state}{}", numbers.collect::<String>()));
        }
        Ok(())
    }

    /// Writes and prints the table of every run that has ended, in any shard, and draws the plots.
    fn report(&self) -> Result<Exit> {
        let sweep = self.sweep();
        let lock = sweep.lock()?;
        let ended = sweep.ended();
        let table = RunTable::new(sweep, &ended);
        table.write_csv(&sweep.folder.join(RESULTS))?;
        plots::draw(sweep, &ended)?;
        drop(lock);

        let is_finished =
            |folder: &Path| Outcome::read(folder).is_some_and(|it| it.state == State::Finished);
        let (status, exit) = match self.own().all(|(_, folder)| is_finished(&folder)) {
            _ if self.is_interrupted() => ("interrupted", Exit::Interrupted),
            true => ("finished", Exit::Done),
            false => ("failed", Exit::Failed),
        };
        let (out, count) = (sweep.folder.display().to_string(), sweep.runs.len());
        let finished = ended
            .iter()
            .filter(|it| it.outcome.state == State::Finished)
            .count();
        if self.args.watch.json {
            console::json(
                &json!({"status": status, "out": out, "count": count, "finished": finished, "runs": table.to_json()}),
            )?;
        } else {
            let total = format!("{finished} of {count} finished; saved in {out}");
            console::lines(table.lines().into_iter().chain([total]))?;
        }
        if self.is_interrupted() {
            let without = if self.args.force {
                ", without `--force`"
            } else {
                ""
            };
            console::note(&format!("to go on, give the same command again{without}"));
        }
        Ok(exit)
    }
}
