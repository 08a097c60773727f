use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Error, Model, Summary, Warning};
use crate::diagnostic::Result as Checked;
use crate::engine::Engine;
use crate::model::{Evaluation, Verdict};
use crate::run::{HISTORY, Kept, SUMMARY};

/// All that a run folder holds, in memory.
pub struct Run {
    kept: Kept,
    json: Value,
    summary: Summary,
}

impl Run {
    pub(super) fn new(kept: Checked<Kept>, warnings: Vec<Warning>) -> Result<Self, Error> {
        let kept = kept.map_err(Error::unplaced)?;
        let stated = kept
            .text(SUMMARY)
            .and_then(|text| serde_json::from_str(text).ok())
            .filter(|it: &Value| it["verdict"].is_string());
        let json = stated
            .map_or_else(|| summary_of(&kept.model()?), Ok)
            .map_err(Error::unplaced)?;
        Ok(Self {
            summary: Summary::new(&json, warnings),
            kept,
            json,
        })
    }

    /// Reads a run folder, or a model file, which has no history and no report.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(Kept::load(path.as_ref()), Vec::new())
    }

    /// Writes a run folder. Only with `force` may it hold an earlier run, or other files.
    pub fn save(&mut self, folder: impl AsRef<Path>, force: bool) -> Result<(), Error> {
        self.kept
            .save(folder.as_ref(), force)
            .map_err(Error::unplaced)
    }

    /// Its results.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The same and more, as `pdec run --json` prints them.
    pub fn json(&self) -> String {
        self.json.to_string()
    }

    /// The text of `history.csv`.
    pub fn history(&self) -> Option<&str> {
        self.kept.text(HISTORY)
    }

    /// The text of `report.html`, which is drawn at the first call.
    pub fn report(&mut self) -> Option<&str> {
        self.kept.report()
    }

    /// Its solution.
    pub fn model(&self) -> Result<Model, Error> {
        self.kept.model().map(Model::new).map_err(Error::unplaced)
    }

    /// One mode of an eigenvalue problem, counted from 1.
    pub fn mode(&self, number: usize) -> Result<Model, Error> {
        let mut model = self.model()?;
        model.0.choose_mode(number).map_err(Error::unplaced)?;
        Ok(model)
    }

    /// Its files as one string of bytes, for [`from_bytes`](Self::from_bytes).
    pub fn to_bytes(&mut self) -> Vec<u8> {
        self.kept.bytes()
    }

    /// The run that gave these bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::new(Kept::from_bytes(bytes), Vec::new())
    }
}

/// What a model knows of its run.
fn summary_of(model: &crate::model::Model) -> Checked<Value> {
    let (problem, windows, own) = (&model.problem, model.windows(), &model.assessment);
    let map = |all: &[(String, f64)]| {
        Map::from_iter(all.iter().map(|(name, value)| (name.clone(), json!(value))))
    };
    let unknowns = windows[windows.len() - 1].unknowns(problem)?;
    let eigenvalues = problem.spectrum.iter().map(|it| {
        (
            problem.trial.unknowns[it.unknown].name.clone(),
            json!(own.eigenvalues),
        )
    });
    Ok(json!({
        "verdict": own.verdict,
        "converged": own.verdict == Verdict::Solved,
        "advice": own.advice,
        "estimated_errors": map(&own.estimated_errors),
        "output_errors": map(&own.output_errors),
        "standard_errors": map(&own.fit.standard_errors),
        "unknowns": map(&Vec::from_iter(unknowns.iter().map(|(it, value)| (it.name.clone(), *value)))),
        "outputs": map(&Evaluation::new(&Engine::on_cpu()).numbers(problem, windows)?),
        "eigenvalues": Map::from_iter(eigenvalues),
        "active_constraints": own.active_constraints,
    }))
}
