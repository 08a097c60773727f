//! A sweep's folder: the list of its runs, and what has become of each.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::hash::Hasher;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{plots, updates};
use crate::diagnostic::{Diagnostic, Result};
use crate::files::{unwritable, write_atomically};
use crate::problem::{Problem, Truth};
use crate::run;
use crate::settings::Settings;

const MANIFEST: &str = "sweep.json";
pub const RESULTS: &str = "results.csv";
pub const SCALING: &str = "scaling.png";
/// Held while files that all shards share are written. It also marks the folder as a sweep's.
const LOCK: &str = ".sweep-lock";
/// In a run's folder: why its last attempt failed.
pub const FAILURE: &str = "failure.txt";
/// In a run's folder: all that it prints.
pub const LOG: &str = "log.txt";

/// The content of `sweep.json`.
#[derive(Serialize, Deserialize)]
pub struct Sweep {
    #[serde(skip)]
    pub folder: PathBuf,
    /// The text of the sweep file.
    pub file: String,
    pub spec: String,
    pub axes: Vec<String>,
    pub runs: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    /// Its folder under `runs/`, which depends on all that shapes the result and on nothing else.
    pub name: String,
    /// One for each axis.
    pub values: Vec<String>,
    pub optimizer: String,
    pub width: Option<usize>,
}

/// FNV-1a, which unlike the standard hasher is the same in every build.
#[derive(Clone, Copy)]
pub struct Fingerprint(u64);

impl Hasher for Fingerprint {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes.iter().chain(&(bytes.len() as u64).to_le_bytes()) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

impl Fingerprint {
    /// Of a spec's text and of every file that it reads.
    pub fn of(text: &str, problem: &Problem) -> Self {
        let mut print = Self(0xcbf2_9ce4_8422_2325);
        print.write(text.as_bytes());
        problem.inputs.values().for_each(|bytes| print.write(bytes));
        for truth in &problem.truths {
            // A file that cannot be read fails the run, which says why.
            if let Truth::Table(table) = truth
                && let Ok(bytes) = table.request.file.bytes()
            {
                print.write(&bytes);
            }
        }
        print
    }
}

impl Run {
    pub fn new(
        mut print: Fingerprint,
        settings: &Settings,
        update_norms: bool,
        values: Vec<String>,
    ) -> Result<Self> {
        let seed = settings.seed.unwrap_or(0);
        let settings = Settings {
            seed: Some(seed),
            ..settings.clone()
        };
        print.write(settings.to_yaml()?.as_bytes());
        print.write(&[u8::from(update_norms)]);
        let mut stages: Vec<_> = settings
            .stages
            .iter()
            .map(|stage| stage.optimizer.to_string())
            .collect();
        stages.dedup();
        let optimizer = if stages.is_empty() {
            "auto".to_owned()
        } else {
            stages.join("+")
        };
        let width = settings.network.width;
        let size = width.map(|width| format!("-w{width}")).unwrap_or_default();
        Ok(Self {
            name: format!("{optimizer:.40}{size}-s{seed}-{:016x}", print.finish()),
            values,
            optimizer,
            width,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Finished,
    Diverged,
    Failed,
    Interrupted,
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            State::Finished => "finished",
            State::Diverged => "diverged",
            State::Failed => "failed",
            State::Interrupted => "interrupted",
        }
    }
}

/// What a run's folder says of it.
pub struct Outcome {
    pub state: State,
    pub reason: String,
    /// Its `summary.json`, or null.
    pub summary: Value,
}

impl Outcome {
    /// `None` for a run that has not ended yet in any way.
    pub fn read(folder: &Path) -> Option<Self> {
        let bytes = fs::read(folder.join(run::SUMMARY)).unwrap_or_default();
        let summary: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let failure = fs::read_to_string(folder.join(FAILURE));
        let (state, reason, summary) = match (summary["status"].as_str(), failure) {
            (Some("finished"), _) => (State::Finished, String::new(), summary),
            (Some("diverged"), _) => {
                let reason = format!("the loss was not finite at step {}", summary["steps"]);
                (State::Diverged, reason, summary)
            }
            (_, Ok(reason)) => (State::Failed, reason.trim().to_owned(), Value::Null),
            (Some(_), _) => (State::Interrupted, String::new(), summary),
            (None, _) => return None,
        };
        Some(Self {
            state,
            reason,
            summary,
        })
    }

    /// Whether another attempt would change nothing.
    pub fn is_final(folder: &Path) -> bool {
        Self::read(folder).is_some_and(|it| matches!(it.state, State::Finished | State::Diverged))
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        self.summary[key].as_f64()
    }

    /// The largest relative L2 error of any field.
    pub fn error(&self) -> Option<f64> {
        let fields = self.summary["errors"].as_object()?.values();
        let errors: Option<Vec<_>> = fields.map(|field| field["rel_l2"].as_f64()).collect();
        errors?.into_iter().reduce(f64::max)
    }
}

/// A run that has ended.
pub struct Ended<'a> {
    pub run: &'a Run,
    pub folder: PathBuf,
    pub outcome: Outcome,
}

/// The finished runs that differ only in width and seed.
pub struct Family<'a> {
    pub optimizer: &'a str,
    /// The axes that vary, beside optimizer, width and seed, and their values here.
    pub with: Vec<(&'a str, &'a str)>,
    pub members: Vec<&'a Ended<'a>>,
}

impl Family<'_> {
    pub fn label(&self) -> String {
        let with = self
            .with
            .iter()
            .map(|(name, value)| format!(", {name}={value}"));
        format!("{}{}", self.optimizer, with.collect::<String>())
    }
}

impl Sweep {
    /// Makes the folder if need be, and writes the list of runs into it. Gives the number of runs
    /// that only the list before it had.
    pub fn open(&self, force: bool) -> Result<usize> {
        let folder = &self.folder;
        let listed = fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder));
        let is_empty = listed
            .map_err(|error| unwritable(folder, error))?
            .next()
            .is_none();
        // In this order, because another shard makes the lock before anything else.
        if !is_empty && !force && !folder.join(LOCK).exists() {
            let message = format!("`{}` is not empty, and holds no sweep", folder.display());
            return Err(Diagnostic::error("folder-not-empty", message)
                .help("choose another `--out`, or add `--force`, which replaces only files that `pdec` writes"));
        }
        let _lock = self.lock()?;
        let before = Self::load(folder).map_or(Vec::new(), |sweep| sweep.runs);
        write_atomically(&folder.join(MANIFEST), |file| {
            Ok(serde_json::to_writer_pretty(file, self)?)
        })?;
        let names: HashSet<_> = self.runs.iter().map(|run| &run.name).collect();
        Ok(before
            .iter()
            .filter(|run| !names.contains(&run.name))
            .count())
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let unreadable = |cause: String| {
            Diagnostic::error("read", format!("cannot read `{}`: {cause}", path.display()))
                .help("name a folder that `pdec sweep` wrote")
        };
        let bytes = fs::read(&path).map_err(|cause| unreadable(cause.to_string()))?;
        let sweep: Self =
            serde_json::from_slice(&bytes).map_err(|cause| unreadable(cause.to_string()))?;
        let fits = |run: &Run| run.values.len() == sweep.axes.len();
        if !sweep.runs.iter().all(fits) {
            return Err(unreadable("a run does not match the axes".to_owned()));
        }
        Ok(Self {
            folder: folder.to_owned(),
            ..sweep
        })
    }

    /// Every file that the sweep, its runs or `scaling` may replace.
    pub fn own_files(&self) -> impl Iterator<Item = PathBuf> {
        let shared = [MANIFEST, RESULTS, SCALING]
            .into_iter()
            .chain(plots::PICTURES);
        let folders = self.runs.iter().map(|run| self.folder_of(run));
        let of_runs = folders.filter(|folder| folder.is_dir()).flat_map(|folder| {
            let added = [FAILURE, LOG, updates::FILE].map(|name| folder.join(name));
            run::own_files(&folder).chain(added).collect::<Vec<_>>()
        });
        shared.map(|name| self.folder.join(name)).chain(of_runs)
    }

    /// Waits for other shards.
    pub fn lock(&self) -> Result<File> {
        lock(&self.folder.join(LOCK))
    }

    pub fn folder_of(&self, run: &Run) -> PathBuf {
        self.folder.join("runs").join(&run.name)
    }

    /// Such as `optimizer=adam width=8`.
    pub fn label(&self, run: &Run) -> String {
        if self.axes.is_empty() {
            return run.optimizer.clone();
        }
        let pairs = self.axes.iter().zip(&run.values);
        let pairs = pairs.map(|(name, value)| format!("{name}={value}"));
        pairs.collect::<Vec<_>>().join(" ")
    }

    /// In the order of the grid.
    pub fn ended(&self) -> Vec<Ended<'_>> {
        let ended = self.runs.iter().filter_map(|run| {
            let folder = self.folder_of(run);
            Some(Ended {
                run,
                outcome: Outcome::read(&folder)?,
                folder,
            })
        });
        ended.collect()
    }

    /// Every family of the grid, even one that has no finished run.
    pub fn families<'a>(&'a self, ended: &'a [Ended<'a>]) -> Vec<Family<'a>> {
        let varies = |&axis: &usize| {
            !["optimizer", "width", "seed"].contains(&&*self.axes[axis])
                && self
                    .runs
                    .iter()
                    .any(|run| run.values[axis] != self.runs[0].values[axis])
        };
        let axes: Vec<_> = (0..self.axes.len()).filter(varies).collect();
        let (mut families, mut places) = (Vec::new(), HashMap::new());
        let finished = ended
            .iter()
            .filter(|it| it.outcome.state == State::Finished);
        let all = self.runs.iter().map(|run| (run, None));
        for (run, member) in all.chain(finished.map(|it| (it.run, Some(it)))) {
            let with: Vec<_> = axes
                .iter()
                .map(|&axis| (&*self.axes[axis], &*run.values[axis]))
                .collect();
            let place = *places
                .entry((&run.optimizer, with.clone()))
                .or_insert_with(|| {
                    families.push(Family {
                        optimizer: &run.optimizer,
                        with,
                        members: Vec::new(),
                    });
                    families.len() - 1
                });
            families[place].members.extend(member);
        }
        families
    }
}

/// Waits until no other process holds the file.
pub fn lock(path: &Path) -> Result<File> {
    crate::files::lock::wait(path).map_err(|error| unwritable(path, error))
}

/// The named columns of a CSV file that a run wrote, without rows that were cut short.
pub fn columns<const N: usize>(path: &Path, names: [&str; N]) -> Vec<[String; N]> {
    let read = || {
        let mut reader = csv::Reader::from_path(path).ok()?;
        let header = reader.headers().ok()?;
        let place = |name: &&str| header.iter().position(|it| it == *name);
        let places: Vec<_> = names.iter().map(place).collect::<Option<_>>()?;
        let pick = |row: csv::StringRecord| std::array::from_fn(|it| row[places[it]].to_owned());
        Some(reader.records().map_while(Result::ok).map(pick).collect())
    };
    read().unwrap_or_default()
}

impl Ended<'_> {
    /// Two columns of the history, wherever both have a logarithm.
    pub fn history(&self, names: [&str; 2]) -> Vec<(f64, f64)> {
        let rows = columns(&self.folder.join(run::HISTORY), names);
        let pairs = rows
            .iter()
            .filter_map(|[x, y]| x.parse().ok().zip(y.parse().ok()));
        pairs
            .filter(|&(x, y): &(f64, f64)| (x.ln() + y.ln()).is_finite())
            .collect()
    }
}
