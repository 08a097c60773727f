//! From a file or a built-in name to a checked problem, and to a job to train.

pub mod builtin;
mod config;
mod failure;
#[cfg(test)]
pub mod fixtures;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::compile;
use crate::diagnostic::{Diagnostic, MAX_SOURCE_BYTES, Source, nearest};
use crate::model::SpecText;
use crate::problem::{self, LoadOptions, Problem};
use crate::reference::Reference;
use crate::run::{CHECKPOINT, Job};
use crate::settings::Overrides;
pub use config::Config;
pub use failure::Failure;

/// The spec that `load` gives, with its constants and settings under those of a file, and then
/// under `set` and the flags.
pub fn job(
    flags: Overrides,
    config: Option<&Config>,
    set: BTreeMap<String, String>,
    load: impl FnOnce(BTreeMap<String, String>) -> Result<Loaded, Failure>,
) -> Result<(Job, Source), Failure> {
    let mut loaded = load(Config::constants(config, set))?;
    let Problem {
        settings, terms, ..
    } = &mut loaded.problem;
    if let Some(file) = config {
        file.apply(settings, terms.iter().map(|term| term.label.as_str()))?;
    }
    let flags = flags.above(config.map(|file| &file.overrides));
    flags.apply(settings).map_err(Failure::usage)?;
    let (source, options) = (loaded.source, loaded.options);
    settings.set = options.set.iter().cloned().collect();
    let spec = SpecText {
        peaks: loaded.problem.trial.peaks.clone(),
        name: source.name.clone(),
        text: source.text.clone(),
        set: options.set,
        built_in: !options.embedded.is_empty(),
        folder: options.folder,
        inputs: loaded.problem.inputs.clone(),
    };
    let job = Job {
        config: None,
        start: None,
        warnings: Vec::new(),
        spec,
        // The problem keeps them too, since some lints read them.
        settings: loaded.problem.settings.clone(),
        problem: loaded.problem,
    };
    Ok((job, source))
}

/// A spec's text, and where its data files are.
#[derive(Clone, Debug)]
pub struct Origin {
    pub source: Source,
    /// `None` for a built-in spec.
    folder: Option<PathBuf>,
    /// These stand in for the files of their names.
    pub inputs: problem::Inputs,
}

impl Origin {
    /// The built-in spec of this name and text, or without one the file at `path`.
    pub fn new(path: &Path, built_in: Option<(&str, &str)>) -> Result<Self, Diagnostic> {
        if let Some((name, text)) = built_in {
            return Ok(Self {
                source: Source::new(name, text),
                folder: None,
                inputs: problem::Inputs::new(),
            });
        }
        let source = read(path).map_err(|error| {
            if path.join(CHECKPOINT).exists() {
                error.help("this is a run folder, which `pdec resume` and `pdec eval` take")
            } else if is_absent(path) {
                suggest_builtin(error, path)
            } else {
                error
            }
        })?;
        Ok(Self::in_folder(source, path.parent().unwrap_or(path)))
    }

    pub fn in_folder(source: Source, folder: &Path) -> Self {
        Self {
            source,
            folder: Some(folder.to_owned()),
            inputs: problem::Inputs::new(),
        }
    }

    pub fn load(&self, set: BTreeMap<String, String>) -> Result<Loaded, Failure> {
        let source = self.source.clone();
        let mut options = LoadOptions {
            set: set.into_iter().collect(),
            inputs: self.inputs.clone(),
            ..LoadOptions::default()
        };
        match &self.folder {
            Some(folder) => options.folder.clone_from(folder),
            None => options.embedded = builtin::DATA,
        }
        if !self.inputs.is_empty() {
            let tokens = crate::syntax::cut(&source.text).0;
            let named = Vec::from_iter(
                tokens
                    .iter()
                    .flatten()
                    .filter_map(|it| it.text.strip_prefix('"')?.strip_suffix('"')),
            );
            if let Some(name) = self
                .inputs
                .keys()
                .find(|name| !named.contains(&name.as_str()))
            {
                let error = Diagnostic::error(
                    "usage",
                    format!("data are given for `{name}`, but the spec names no such file"),
                );
                return Err(error
                    .help("spell it as the spec does")
                    .suggest(name, named)
                    .into());
            }
        }
        let problem = problem::load(&source, &options).map_err(|all| Failure::new(&source, all))?;
        Ok(Loaded {
            source,
            options,
            problem,
        })
    }
}

pub struct Loaded {
    pub source: Source,
    pub options: LoadOptions,
    pub problem: Problem,
}

impl Loaded {
    /// Does the rest of what a run would do with the spec and its data before it builds a network.
    pub fn examine(&self) -> Result<(), Failure> {
        let terms = self.problem.terms.iter();
        let channels = terms.filter_map(|term| compile::count_channels(&self.problem, term).err());
        let diagnostics: Vec<_> = channels
            .chain(Reference::given(&self.problem).err())
            .collect();
        if diagnostics.is_empty() {
            return Ok(());
        }
        Err(Failure::new(&self.source, diagnostics))
    }

    /// The spec's own file and its data files.
    pub fn files(&self) -> Vec<PathBuf> {
        let own = PathBuf::from(&self.source.name);
        [self.problem.data_files(&self.options.folder), vec![own]].concat()
    }
}

/// A folder of that name, such as the run folder of an earlier try, is no spec.
pub fn is_absent(path: &Path) -> bool {
    !path.exists() || path.is_dir()
}

/// Reads a spec or a YAML file, and never more of it than the limit.
pub fn read(path: &Path) -> Result<Source, Diagnostic> {
    let name = path.display().to_string();
    let unreadable = |cause| Diagnostic::error("io", format!("cannot read `{name}`: {cause}"));
    let file = File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    (&file)
        .take(MAX_SOURCE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    if bytes.len() > MAX_SOURCE_BYTES {
        let size = match file.metadata() {
            Ok(about) if about.is_file() => about.len().to_string(),
            _ => format!("over {MAX_SOURCE_BYTES}"),
        };
        let message = format!("`{name}` has {size} bytes; the limit is 16 MiB");
        return Err(Diagnostic::error("limit", message));
    }
    Source::decode(&name, &bytes)
}

fn suggest_builtin(error: Diagnostic, path: &Path) -> Diagnostic {
    let is_spec = |name: &str| name.to_lowercase().ends_with(".pde");
    if let Some(file) = crate::files::path::similar(Path::new(""), path, is_spec) {
        return error.help(format!("did you mean `{}`?", file.display()));
    }
    let names = builtin::names();
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    error.help(match nearest(&stem, &names) {
        Some(name) => format!("did you mean the built-in spec `{name}`?"),
        None => format!("the built-in specs are {}", names.join(", ")),
    })
}
