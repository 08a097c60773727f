//! The `RUN` argument of `eval` and `export`.

use std::path::Path;

use super::{Failure, Result, console};
use crate::diagnostic::{Diagnostic, Source};
use crate::model::Model;
use crate::run;

/// Loads a model, unless writing `target` would destroy something of its run.
pub fn load(run: &Path, mode: Option<usize>, target: Option<&Path>) -> Result<Model> {
    let mut model = crate::run::load_model(run).map_err(|error| match is_spec(run) {
        true => error.help("this is a spec; name the folder that `pdec run` wrote for it"),
        false => error,
    })?;
    if let Some(target) = target
        && let Some(what) = run::precious(target, run, &model).or(is_spec(target)
            .then_some("a spec")
            .filter(|_| target.exists()))
    {
        let message = format!("writing `{}` would replace {what}", target.display());
        let error = Diagnostic::error("usage", message).help("choose another name");
        return Err(Failure::usage(error));
    }
    if run.is_dir() && !run.join(run::MODEL).exists() {
        let warning = Diagnostic::warning(
            "unfinished",
            "the run has not ended, so this is its last checkpoint",
        );
        let help = "if it is no longer running, `pdec resume` finishes it";
        console::report(&Source::default(), &[warning.help(help)]);
    }
    if model.assessment.verdict.is_bad() {
        let message = format!(
            "the verdict on this model is `{}`, so its values cannot be trusted",
            model.assessment.verdict
        );
        let warning = Diagnostic {
            help: model.assessment.advice.clone(),
            ..Diagnostic::warning("untrusted", message)
        };
        console::report(&Source::default(), &[warning]);
    }
    mode.map_or(Ok(()), |number| model.choose_mode(number))
        .map_err(Failure::usage)?;
    Ok(model)
}

fn is_spec(path: &Path) -> bool {
    (path.extension()).is_some_and(|it| it.eq_ignore_ascii_case("pde"))
}
