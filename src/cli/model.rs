//! The `RUN` argument of `eval` and `export`.

use std::fs;
use std::path::Path;

use super::{Failure, Result, console};
use crate::diagnostic::{Diagnostic, Source};
use crate::train::{self, Model};

/// Loads a model, unless writing `target` would destroy something of its run.
pub fn load(run: &Path, target: Option<&Path>) -> Result<Model> {
    let model = Model::load(run).map_err(|error| match is_spec(run) {
        true => error.help("this is a spec; name the folder that `pdec run` wrote for it"),
        false => error,
    })?;
    if let Some(target) = target
        && let Some(what) = precious(target, run, &model)
    {
        let message = format!("writing `{}` would replace {what}", target.display());
        let error = Diagnostic::error("usage", message).help("choose another name");
        return Err(Failure::usage(error));
    }
    if run.is_dir() && !run.join(train::MODEL).exists() {
        let warning = Diagnostic::warning(
            "unfinished",
            "the run has not ended, so this is its last checkpoint",
        );
        let help = "if it is no longer running, `pdec resume` finishes it";
        console::report(&Source::default(), &[warning.help(help)]);
    }
    Ok(model)
}

fn is_spec(path: &Path) -> bool {
    (path.extension()).is_some_and(|it| it.eq_ignore_ascii_case("pde"))
}

/// A model does not know where its data files were, so they are known by their content.
fn precious(target: &Path, run: &Path, model: &Model) -> Option<&'static str> {
    let real = target.canonicalize().ok()?;
    let size = fs::metadata(&real).ok().filter(|it| it.is_file())?.len();
    let is_target = |path: &Path| path.canonicalize().is_ok_and(|it| it == real);
    let holds =
        |bytes: &[u8]| bytes.len() as u64 == size && fs::read(&real).is_ok_and(|it| it == bytes);
    if is_target(run) || train::own_files().any(|name| is_target(&run.join(name))) {
        Some("a file of the run")
    } else if is_spec(target) {
        Some("a spec")
    } else {
        let mut inputs = model.spec.inputs.values();
        inputs
            .any(|it| holds(it))
            .then_some("data that the spec reads")
    }
}
