//! Pictures of a solution.

use std::path::Path;

use crate::diagnostic::Result;
use crate::problem::Problem;
use crate::reference::{Model, Reference};

/// Draws every field, beside its truth and error where there is a truth, as a PNG file.
pub fn solution(_path: &Path, _problem: &Problem, _reference: &Reference, _model: &mut Model) -> Result<()> {
    todo!()
}
