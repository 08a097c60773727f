//! The files of `specs/`, as part of the binary.

use std::path::Path;

macro_rules! embed {
    ($include:ident: $($name:literal),+) => {
        &[$(($name, $include!(concat!("../../specs/", $name)))),+]
    };
}

pub const SPECS: &[(&str, &str)] = embed!(include_str:
    "allen_cahn.pde", "burgers.pde", "wave.pde", "wave_4pi.pde",
    "poisson1d.pde", "poisson100d.pde", "kolmogorov.pde", "cylinder.pde");

/// The data files that those specs name.
pub const DATA: &[(&str, &[u8])] =
    embed!(include_bytes: "references/allen_cahn.npz", "references/burgers.npz");

/// The file name and text of the spec with this name, whose extension may be left out.
pub fn find(name: &str) -> Option<(&'static str, &'static str)> {
    SPECS
        .iter()
        .copied()
        .find(|(file, _)| *file == name || file.strip_suffix(".pde") == Some(name))
}

/// Without the extension.
pub fn names() -> Vec<&'static str> {
    Vec::from_iter(SPECS.iter().map(|spec| spec.0.trim_end_matches(".pde")))
}

/// The spec that `path` names, unless there is such a file.
pub fn in_place_of(path: &Path) -> Option<(&'static str, &'static str)> {
    find(path.to_str().filter(|_| super::is_absent(path))?)
}
