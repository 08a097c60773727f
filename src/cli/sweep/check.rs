//! From a sweep file to its runs, every one of them checked.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;

use crate::cli::flags::{Constants, Tuning};
use crate::cli::spec::{self, Loaded};
use crate::cli::{Failure, Result, builtin, console};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::files::{self, path::resolve};
use crate::lint;
use crate::settings::{Entry, Overrides, Settings, Value};
use crate::spec::Config;
use crate::study::grid::{Choice, Grid, fault};
use crate::study::sweep::{Fingerprint, Run, Sweep};

pub struct Checked {
    pub sweep: Sweep,
    pub grid: Grid,
    spec: PathBuf,
    /// The folder of the sweep file.
    base: PathBuf,
}

impl Checked {
    /// Prints the count of runs before it checks them, and the warnings of the first.
    pub fn read(file: &Path, constants: &Constants, folder: PathBuf) -> Result<Self> {
        let source = spec::read(file)?;
        let command = Tuning::augment_args(clap::Command::new("run"));
        let flags = command.get_arguments().filter_map(|flag| flag.get_long());
        let flags: Vec<_> = flags.map(str::to_owned).collect();
        let mut grid = Grid::read(&source, &flags).map_err(Failure::within(&source))?;
        for (name, value) in constants.by_name() {
            grid.set(&name, &value).map_err(Failure::usage)?;
        }
        console::report(&source, &grid.warnings);
        let plural = if grid.count == 1 { "" } else { "s" };
        console::note(&format!("{} run{plural} in the sweep", grid.count));

        let base = file.parent().unwrap_or(file).to_owned();
        let spec = resolve(&base, &grid.spec);
        let mut checker = Checker {
            source: &source,
            grid: &grid,
            spec: &spec,
            base: &base,
            configs: HashMap::new(),
            problems: HashMap::new(),
            reads: BTreeSet::from([file.to_owned()]),
        };
        let runs = (0..grid.count)
            .map(|index| checker.run(index))
            .collect::<Result<_>>()?;
        let reads = Vec::from_iter(checker.reads);
        let sweep = Sweep {
            folder,
            file: source.text,
            spec: grid.spec.clone(),
            axes: grid.axis_names(&flags),
            runs,
        };
        files::spare(&reads, sweep.own_files())?;
        Ok(Self {
            sweep,
            grid,
            spec,
            base,
        })
    }

    /// Fails unless the folder holds this very sweep, as another rank wrote it.
    pub fn check_shared(&self) -> crate::diagnostic::Result<()> {
        let names = |sweep: &Sweep| Vec::from_iter(sweep.runs.iter().map(|run| run.name.clone()));
        if Sweep::load(&self.sweep.folder).is_ok_and(|found| names(&found) == names(&self.sweep)) {
            return Ok(());
        }
        let message = format!("`{}` does not hold this sweep", self.sweep.folder.display());
        Err(Diagnostic::error("sweep", message)
            .help("all ranks must see the same files and folder, on a shared file system"))
    }

    /// The arguments that `run` takes for the run of this index.
    pub fn arguments(&self, index: usize) -> Vec<OsString> {
        let flag = |(choice, value): (&Choice, &str)| match (choice.is_constant, &*choice.name) {
            (true, name) => OsString::from(format!("--set={name}={value}")),
            (_, "config") => {
                OsString::from_iter(["--config=".as_ref(), resolve(&self.base, value).as_os_str()])
            }
            (_, name) => OsString::from(format!("--{name}={value}")),
        };
        let flags = self.grid.combination(index).into_iter().map(flag);
        let spec = match built_in(&self.spec, &self.grid) {
            Some(name) => vec!["--built-in".into(), "--".into(), name.into()],
            None => vec!["--".into(), self.spec.clone().into()],
        };
        flags.chain(spec).collect()
    }
}

/// The built-in spec that a sweep file means, if no file beside it has that name.
fn built_in(spec: &Path, grid: &Grid) -> Option<&'static str> {
    let found = builtin::find(&grid.spec).filter(|_| spec::is_absent(spec));
    found.map(|(name, _)| name)
}

/// What is kept of the spec under one set of constants.
struct Variant {
    settings: Settings,
    labels: Vec<String>,
    print: Fingerprint,
}

struct Checker<'a> {
    source: &'a Source,
    grid: &'a Grid,
    spec: &'a Path,
    base: &'a Path,
    configs: HashMap<&'a str, Config>,
    problems: HashMap<BTreeMap<String, String>, Variant>,
    /// The sweep file, its configs, the spec and its data.
    reads: BTreeSet<PathBuf>,
}

impl Checker<'_> {
    fn run(&mut self, index: usize) -> Result<Run> {
        let (grid, source) = (self.grid, self.source);
        let (constants, mut flags): (Vec<_>, Vec<_>) = grid
            .combination(index)
            .into_iter()
            .partition(|it| it.0.is_constant);
        let config = flags.extract_if(.., |it| it.0.name == "config").last();
        let entries = flags.iter().map(|(flag, text)| {
            let value = Value {
                span: flag.span,
                ..Value::from_flag(text)
            };
            Entry::new(&flag.name, flag.span, value)
        });
        let flags =
            Overrides::new(Value::table(entries.collect())).map_err(Failure::within(source))?;
        if let Some((choice, name)) = config.filter(|it| !self.configs.contains_key(it.1)) {
            let path = resolve(self.base, name);
            let read = Config::read(&path).map_err(|failure| self.placed(failure, choice.span))?;
            self.reads.insert(path);
            self.configs.insert(name, read);
        }
        let config = config.map(|(_, name)| &self.configs[name]);

        let given = constants
            .iter()
            .map(|(it, value)| (it.name.clone(), value.to_string()));
        let set = Config::constants(config, given.collect());
        let mut first = None;
        if !self.problems.contains_key(&set) {
            let loaded = self.load(&set, &constants)?;
            self.reads.extend(loaded.files());
            let problem = &loaded.problem;
            let variant = Variant {
                settings: problem.settings.clone(),
                labels: problem.terms.iter().map(|it| it.label.clone()).collect(),
                print: Fingerprint::of(&loaded.source.text, problem),
            };
            self.problems.insert(set.clone(), variant);
            first = Some(loaded).filter(|_| index == 0);
        }
        let variant = &self.problems[&set];
        let mut settings = variant.settings.clone();
        if let Some(config) = config {
            config.apply(&mut settings, variant.labels.iter().map(String::as_str))?;
        }
        flags
            .above(config.map(|file| &file.overrides))
            .apply(&mut settings)
            .map_err(Failure::within(source))?;
        settings.set = set;
        if let Some(mut first) = first {
            first.problem.settings = settings.clone();
            let warnings = lint::warnings(&first.source, &first.problem);
            console::report(&first.source, &warnings);
        }
        let values = grid.point(index).into_iter().map(str::to_owned).collect();
        Run::new(variant.print, &settings, grid.update_norms, values).map_err(Failure::from)
    }

    fn load(
        &self,
        set: &BTreeMap<String, String>,
        constants: &[(&Choice, &str)],
    ) -> Result<Loaded> {
        let name = built_in(self.spec, self.grid);
        if let Some(name) = name.filter(|_| self.problems.is_empty()) {
            console::note(&format!("using the built-in spec `{name}`"));
        }
        let load = |set| spec::load_as(self.spec, name.and_then(builtin::find), set);
        load(set.clone()).map_err(|failure| {
            // The constant at fault is the first with which the spec no longer loads.
            let mut tried = set.clone();
            tried.retain(|name, _| constants.iter().all(|it| it.0.name != *name));
            if load(tried.clone()).is_err() {
                return self.placed(failure, self.grid.spec_span);
            }
            let culprit = constants.iter().find(|(constant, value)| {
                tried.insert(constant.name.clone(), value.to_string());
                load(tried.clone()).is_err()
            });
            match culprit.filter(|it| it.0.span.is_some()) {
                Some((constant, value))
                    if failure.diagnostics.iter().any(|it| it.span.is_some()) =>
                {
                    console::report(&failure.source, &failure.diagnostics);
                    let message = format!("the spec fails with `{}` = {value}", constant.name);
                    Failure::new(self.source, vec![fault(message, constant.span)])
                }
                culprit => self.placed(failure, culprit.and_then(|it| it.0.span)),
            }
        })
    }

    /// Points a failure that has no place of its own at the sweep file.
    fn placed(&self, failure: Failure, span: Option<Span>) -> Failure {
        if failure.diagnostics.iter().any(|it| it.span.is_some()) {
            return failure;
        }
        let mut diagnostics = failure.diagnostics;
        diagnostics.iter_mut().for_each(|it| it.span = span);
        Failure::new(self.source, diagnostics)
    }
}
