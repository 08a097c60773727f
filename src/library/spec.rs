use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::{Error, Model, Progress, Run, Summary, Warning};
use crate::diagnostic::{Diagnostic, Source};
use crate::lint;
use crate::plan::Start;
use crate::run::{self, Control, Job, Kept};
use crate::settings::{Entry, Overrides, Value};
use crate::spec::{self, Config, Failure, Loaded, Origin, builtin};
use crate::train::Event;

/// The text of a problem, with the constants and settings to train it under.
///
/// [`check`](Self::check) and [`train`](Self::train) report the mistakes in all of these.
#[derive(Clone, Debug)]
pub struct Spec {
    origin: Origin,
    constants: BTreeMap<String, String>,
    options: BTreeMap<String, String>,
    config: Option<Source>,
    start: Option<Arc<Mutex<Model>>>,
    /// A run folder, and whether it may hold files.
    out: Option<(PathBuf, bool)>,
}

impl Spec {
    /// Reads a `.pde` file. Where there is none, a name such as `burgers` gives that built-in spec.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let origin = Origin::new(path, builtin::in_place_of(path));
        origin.map(Self::new).map_err(Error::unplaced)
    }

    /// A spec from its text. It finds its data files relative to the working folder.
    pub fn from_text(text: &str) -> Result<Self, Error> {
        let source = Source::decode("spec.pde", text.as_bytes()).map_err(Error::unplaced)?;
        Ok(Self::new(Origin::in_folder(source, Path::new(""))))
    }

    fn new(origin: Origin) -> Self {
        Self {
            origin,
            constants: BTreeMap::new(),
            options: BTreeMap::new(),
            config: None,
            start: None,
            out: None,
        }
    }

    /// Replaces a `const` by a number or a constant expression, as `--set` does.
    #[must_use]
    pub fn set(mut self, name: &str, value: impl Display) -> Self {
        self.constants.insert(name.to_owned(), value.to_string());
        self
    }

    /// Gives a setting as the flag of `pdec run` with that name does, such as `("time", "10s")`.
    #[must_use]
    pub fn option(mut self, name: &str, value: impl Display) -> Self {
        self.options.insert(name.to_owned(), value.to_string());
        self
    }

    /// Gives the text of a `--config` file, in place of an earlier one. Options override it.
    #[must_use]
    pub fn config(mut self, yaml: &str) -> Self {
        self.config = Some(Source::new("config.yaml", yaml));
        self
    }

    /// Gives the content of a file that the spec names, in any of the data formats. The file need not exist.
    #[must_use]
    pub fn data(mut self, name: &str, content: impl Into<Vec<u8>>) -> Self {
        self.origin
            .inputs
            .insert(name.to_owned(), content.into().into());
        self
    }

    /// Starts from another solution, as `--from` does.
    #[must_use]
    pub fn start_from(mut self, model: Model) -> Self {
        self.start = Some(Arc::new(Mutex::new(model)));
        self
    }

    /// Has [`solve`](Self::solve) write a run folder as it goes, as `--out` and `--force` do.
    #[must_use]
    pub fn out(mut self, folder: impl Into<PathBuf>, force: bool) -> Self {
        self.out = Some((folder.into(), force));
        self
    }

    /// Finds the errors, or else the warnings, without training.
    pub fn check(&self) -> Result<Vec<Warning>, Error> {
        let load = |set| {
            let loaded = self.origin.load(set)?;
            loaded.examine().map(|()| loaded)
        };
        self.job(load).map(|(_, warnings)| warnings)
    }

    /// Trains into a run folder, which must be empty or new.
    ///
    /// `callback` is called about ten times a second, on another thread. If it breaks, the run is
    /// saved and ends as [`Interrupted`](super::Status::Interrupted). Nothing is printed, and no signal is caught.
    pub fn train(
        &self,
        folder: impl AsRef<Path>,
        mut callback: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    ) -> Result<Summary, Error> {
        let stop = &AtomicBool::new(false);
        let watch = |now: &Progress| {
            stop.fetch_or(callback(now).is_break(), Ordering::Relaxed);
        };
        Ok(self
            .clone()
            .out(folder.as_ref(), false)
            .solve(stop, watch)?
            .summary()
            .clone())
    }

    /// Solves it in memory.
    ///
    /// `watch` is called on another thread, at most ten times a second. Once `stop` is set, the run so far is returned.
    pub fn solve(
        &self,
        stop: &AtomicBool,
        mut watch: impl FnMut(&Progress) + Send,
    ) -> Result<Run, Error> {
        let (job, mut warnings) = self.job(|set| self.origin.load(set))?;
        let source = &self.origin.source;
        let observer = &mut |event| match event {
            Event::Progress(now) => watch(&Progress {
                step: now.step,
                seconds: now.seconds,
                fraction: now.fraction,
                loss: now.loss,
                error: now.error,
            }),
            Event::Warning(warning) => warnings.push(Warning::new(source, &warning)),
            Event::Notice(line) => {
                warnings.push(Warning::new(source, &Diagnostic::warning("note", line)))
            }
            Event::Starting | Event::Note(_) | Event::Update(_) => {}
        };
        let control = Control {
            interrupt: stop,
            observer,
        };
        let kept = match &self.out {
            Some((folder, force)) => {
                run::run(&job, Some(folder), *force, control).and_then(|_| Kept::load(folder))
            }
            None => run::run_in_memory(&job, control),
        };
        Run::new(Ok(kept.map_err(Error::within(source))?), warnings)
    }

    fn job(
        &self,
        load: impl FnOnce(BTreeMap<String, String>) -> Result<Loaded, Failure>,
    ) -> Result<(Job, Vec<Warning>), Error> {
        let entry = |(key, text): (&String, &String)| Entry::new(key, None, Value::from_flag(text));
        let options = Overrides::new(Value::table(self.options.iter().map(entry).collect()));
        let options = options.map_err(Error::unplaced)?;
        let config = self.config.clone().map(Config::new).transpose();
        let config = config.map_err(Error::refused)?;

        let job = spec::job(options, config.as_ref(), self.constants.clone(), load);
        let (mut job, source) = job.map_err(Error::refused)?;
        let start = self
            .start
            .as_ref()
            .map(|it| it.lock().unwrap_or_else(PoisonError::into_inner).0.twin());
        job.start = start
            .map(|model| Start::new(model, &job.problem))
            .transpose()
            .map_err(Error::unplaced)?;
        job.warnings = lint::warnings(&source, &job.problem);
        let warnings = job
            .warnings
            .iter()
            .map(|it| Warning::new(&source, it))
            .collect();
        Ok((job, warnings))
    }
}
