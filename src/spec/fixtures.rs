//! The specs that tests start from.

use std::fs;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Source};
use crate::problem::{self, LoadOptions, Problem};

/// Data files are those of `folder`, which is relative to the repository.
pub fn load_in(folder: impl AsRef<Path>, text: &str) -> Result<Problem, Vec<Diagnostic>> {
    let options = LoadOptions {
        folder: Path::new(env!("CARGO_MANIFEST_DIR")).join(folder),
        ..LoadOptions::default()
    };
    problem::load(&Source::new("test.pde", text), &options)
}

/// The path and text of each spec in a folder of the repository.
pub fn specs_in(folder: &str) -> Vec<(PathBuf, String)> {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "pde"));
    paths.sort();
    let with_text = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
    paths.into_iter().map(with_text).collect()
}
