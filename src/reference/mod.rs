//! The truth, exact or tabulated, and a model's error against it.

use serde::{Deserialize, Serialize};

use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::problem::Problem;
use crate::symbolic::Expr;

/// Evaluates expressions of the problem's graph on a trained model: one column for each.
pub type Model<'a> = dyn FnMut(&[Expr], &Points) -> Result<Vec<Vec<f64>>> + 'a;

/// How far one field is from its truth.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    pub rel_l2: f64,
    pub rel_l2_centred: f64,
    pub max: f64,
}

/// Every truth of a problem, as values at points.
#[derive(Clone, Default)]
pub struct Reference {
    /// What the user should be told about the files, such as cells that were dropped.
    pub notes: Vec<String>,
}

impl Reference {
    pub fn load(_problem: &Problem) -> Result<Self> {
        todo!()
    }

    pub fn is_empty(&self) -> bool {
        todo!()
    }

    /// The errors of each quantity that has a truth, by name.
    pub fn errors(&self, _model: &mut Model) -> Result<Vec<(String, Errors)>> {
        todo!()
    }

    /// The worst relative L2 error, from about a thousand points: cheap enough for a progress bar.
    pub fn estimate(&self, _model: &mut Model) -> Result<Option<f64>> {
        todo!()
    }
}
