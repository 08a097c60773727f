use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::Path;

use super::{Error, Progress, Summary, Warning, training};
use crate::diagnostic::Source;
use crate::lint;
use crate::run::Job;
use crate::settings::{Entry, Overrides, Value};
use crate::spec::{self, Config, Failure, Loaded, Origin, builtin};

/// The text of a problem, with the constants and settings to train it under.
///
/// [`check`](Self::check) and [`train`](Self::train) report the mistakes in all of these.
#[derive(Clone, Debug)]
pub struct Spec {
    origin: Origin,
    constants: BTreeMap<String, String>,
    options: BTreeMap<String, String>,
    config: Option<Source>,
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
        callback: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    ) -> Result<Summary, Error> {
        let (job, warnings) = self.job(|set| self.origin.load(set))?;
        let source = &self.origin.source;
        training::train(&job, source, folder.as_ref(), warnings, callback)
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
        let (job, source) = job.map_err(Error::refused)?;
        let warnings = lint::warnings(&source, &job.problem);
        let warnings = warnings.iter().map(|it| Warning::new(&source, it));
        Ok((job, warnings.collect()))
    }
}
