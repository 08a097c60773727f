//! From the `SPEC` argument to a checked problem.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Result, console};
pub use crate::spec::{Loaded, is_absent, read};
use crate::spec::{Origin, builtin};

/// Loads the file at `path`, or else the built-in spec of that name.
pub fn load(path: &Path, set: BTreeMap<String, String>) -> Result<Loaded> {
    let built_in = builtin::in_place_of(path);
    if let Some((name, _)) = built_in {
        console::note(&format!("using the built-in spec `{name}`"));
    }
    load_as(path, built_in, set)
}

/// Loads the built-in spec of this name and text, or without one the file at `path`.
pub fn load_as(
    path: &Path,
    built_in: Option<(&str, &str)>,
    set: BTreeMap<String, String>,
) -> Result<Loaded> {
    Origin::new(path, built_in)?.load(set)
}
