//! The files that a stored run was made from, as they are on the disk now.

use std::fs;
use std::path::{Path, PathBuf};

use super::folder;
use super::storage::{Checkpoint, Stored};
use crate::diagnostic::{Diagnostic, Result, Source};
use crate::files::{self, is_same};
use crate::model::{Model, SpecText};
use crate::syntax;

impl Checkpoint {
    /// Fails if the spec, or a file that it trains on, has changed since the run began. A file that
    /// is gone has not changed, and neither has a spec with other comments or spacing.
    pub fn require_unedited(&self) -> Result<()> {
        let Some(edited) = edited(&self.spec) else {
            return Ok(());
        };
        let message = format!("`{}` has changed since this run began", edited.display());
        let help = "`--stored-spec` goes on with the spec and data that the run has stored; `pdec run` solves the edited problem";
        Err(Diagnostic::error("edited", message).help(help))
    }
}

/// The first file of a stored spec that differs on the disk.
fn edited(spec: &SpecText) -> Option<PathBuf> {
    let states_the_same = |bytes: Vec<u8>| {
        Source::decode("", &bytes).is_ok_and(|now| words(&now.text) == words(&spec.text))
    };
    let file = spec.file()?;
    if !read(&file).is_none_or(states_the_same) {
        return Some(file);
    }
    spec.inputs.iter().find_map(|(name, stored)| {
        let path = files::path::resolve(&spec.folder, name);
        (read(&path)? != **stored).then_some(path)
    })
}

/// The bytes of a regular file. Reading a pipe could block.
fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok())?
}

/// The tokens of each statement.
fn words(text: &str) -> Vec<Vec<&str>> {
    let statements = syntax::cut(text).0.into_iter();
    (statements.map(|tokens| tokens.iter().map(|token| token.text).collect())).collect()
}

/// What writing `target` would destroy of the run at `run`, a folder or a model file.
pub fn precious(target: &Path, run: &Path, model: &Model) -> Option<&'static str> {
    if !target.is_file() {
        return None;
    }
    let home = match run.is_dir() {
        true => run,
        false => run.parent()?,
    };
    let checkpoint = home.join(folder::CHECKPOINT);
    let in_run_folder = run.is_dir() || checkpoint.is_file();
    let is_own = folder::own_files(home).any(|own| is_same(&own, target));
    if is_same(run, target) || (in_run_folder && is_own) {
        return Some("a file of the run");
    }
    (!model.spec.built_in && is_data(target, model, &checkpoint))
        .then_some("data that the spec reads")
}

/// Only a checkpoint says where the spec's data files were, and they may have been moved or copied
/// since. So a file also counts as one of them by its content, or by its name unless it is plainly
/// another file.
fn is_data(target: &Path, model: &Model, checkpoint: &Path) -> bool {
    let size = fs::metadata(target).map_or(0, |about| about.len());
    let holds =
        |bytes: &[u8]| bytes.len() as u64 == size && read(target).is_some_and(|it| it == bytes);
    if model.spec.inputs.values().any(|input| holds(input)) {
        return true;
    }

    let stored = Stored::read(checkpoint).ok().map(|(stored, _)| stored.spec);
    let recorded = stored.filter(|it| it.text == model.spec.text);
    let spec = Path::new(&model.spec.name);
    let data_folder = match &recorded {
        Some(recorded) => &recorded.folder,
        None => spec.parent().unwrap_or(spec),
    };
    let real = target.canonicalize().unwrap_or_default();
    let is_beside_spec = target
        .with_file_name(spec.file_name().unwrap_or_default())
        .is_file();
    model.problem.data_files(data_folder).iter().any(|data| {
        let has_its_name = [target.file_name(), real.file_name()].contains(&data.file_name());
        let is_another =
            || recorded.is_some() && !is_beside_spec && read(data).is_some_and(|it| !holds(&it));
        is_same(data, target) || (has_its_name && !is_another())
    })
}
