//! The files that a stored run was made from, as they are on the disk now.

use std::fs;
use std::path::Path;

use super::folder;
use super::storage::{Checkpoint, Stored};
use crate::diagnostic::{Diagnostic, Result, Source};
use crate::files::{self, is_same};
use crate::model::Model;
use crate::syntax;

impl Checkpoint {
    /// Fails if the spec, or a file that it trains on, has changed since the run began. A file that
    /// is gone has not changed, and neither has a spec with other comments or spacing.
    pub fn require_unedited(&self) -> Result<()> {
        let Some(file) = self.spec.file() else {
            return Ok(());
        };
        let read = |path: &Path| fs::read(path).ok();
        let states_the_same = |bytes: Vec<u8>| {
            Source::decode("", &bytes).is_ok_and(|now| words(&now.text) == words(&self.spec.text))
        };
        let mut data = self.spec.inputs.iter().filter_map(|(name, stored)| {
            let path = files::path::resolve(&self.spec.folder, name);
            (path.is_file() && read(&path)? != **stored).then_some(path)
        });
        let edited = (file.is_file() && !read(&file).is_none_or(states_the_same)).then_some(file);
        let Some(edited) = edited.or_else(|| data.next()) else {
            return Ok(());
        };
        let message = format!("`{}` has changed since this run began", edited.display());
        let help = "`--stored-spec` goes on with the spec and data that the run has stored; `pdec run` solves the edited problem";
        Err(Diagnostic::error("edited", message).help(help))
    }
}

/// The tokens of each statement.
fn words(text: &str) -> Vec<Vec<&str>> {
    let statements = syntax::cut(text).0.into_iter();
    (statements.map(|tokens| tokens.iter().map(|token| token.text).collect())).collect()
}

/// What writing `target` would destroy of the run at `run`, a folder or a model file.
///
/// Only a checkpoint says where the spec's data files were, and they may have moved or been copied
/// since. So a file also counts as one of them if it has the same content, or the same name while
/// that one cannot be found.
pub fn precious(target: &Path, run: &Path, model: &Model) -> Option<&'static str> {
    let real = target.canonicalize().ok().filter(|it| it.is_file())?;
    let own = folder::own_files(run).chain([run.to_owned()]);
    if own.into_iter().any(|own| is_same(&own, target)) {
        return Some("a file of the run");
    }
    let size = fs::metadata(&real).ok()?.len();
    let holds =
        |bytes: &[u8]| bytes.len() as u64 == size && fs::read(&real).is_ok_and(|it| it == bytes);
    let checkpoint = match run.is_dir() {
        true => run.join(folder::CHECKPOINT),
        false => run.with_file_name(folder::CHECKPOINT),
    };
    let stored = Stored::read(&checkpoint)
        .ok()
        .map(|(stored, _)| stored.spec);
    let known = stored
        .filter(|it| it.text == model.spec.text)
        .map(|it| it.folder);
    let stated_folder = Path::new(&model.spec.name)
        .parent()
        .unwrap_or(Path::new(""));
    let mut data = model
        .problem
        .data_files(known.as_deref().unwrap_or(stated_folder));
    data.retain(|_| !model.spec.built_in);
    let is_data = |path: &Path| {
        let has_its_name = [target, &real]
            .iter()
            .any(|it| it.file_name() == path.file_name());
        let is_found = known.is_some() && path.is_file();
        let spec_is_beside = || {
            Path::new(&model.spec.name)
                .file_name()
                .is_some_and(|name| target.with_file_name(name).is_file())
        };
        is_same(path, target)
            || (has_its_name
                && (!is_found || spec_is_beside() || fs::read(path).is_ok_and(|it| holds(&it))))
    };
    (data.iter().any(|path| is_data(path)) || model.spec.inputs.values().any(|it| holds(it)))
        .then_some("data that the spec reads")
}
