//! The spec that a model carries with it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Result, Source};
use crate::problem::{self, Inputs, LoadOptions, Peaks, Problem};

/// Data files that are part of the binary, as in [`LoadOptions`].
pub type Embedded = &'static [(&'static str, &'static [u8])];

/// All that is needed to build a problem again, on any machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpecText {
    pub name: String,
    pub text: String,
    /// The values of `--set`.
    pub set: Vec<(String, String)>,
    /// Whether the spec, and so its data, came with the binary.
    pub built_in: bool,
    /// Format 2 has none.
    #[serde(default)]
    pub peaks: Peaks,
    /// Where data files are looked for, as in `LoadOptions`.
    #[serde(skip)]
    pub folder: PathBuf,
    /// A model file holds these as tensors of bytes.
    #[serde(skip)]
    pub inputs: Inputs,
}

impl SpecText {
    pub fn source(&self) -> Source {
        Source::new(&self.name, &self.text)
    }

    /// Where the spec's file was, unless it is built in.
    pub fn file(&self) -> Option<PathBuf> {
        let name = Path::new(&self.name)
            .file_name()
            .filter(|_| !self.built_in)?;
        Some(self.folder.join(name))
    }

    /// The spec's own file and its data files.
    pub fn files(&self, problem: &Problem) -> Vec<PathBuf> {
        let own = self.file();
        let data = own.iter().flat_map(|_| problem.data_files(&self.folder));
        data.chain(own.clone()).collect()
    }

    /// The problem of a stored spec, whose truth may be missing.
    pub fn load(&self, embedded: Embedded) -> Result<Problem> {
        let options = LoadOptions {
            fixed: Vec::new(),
            folder: self.folder.clone(),
            embedded: if self.built_in { embedded } else { &[] },
            stored: true,
            inputs: self.inputs.clone(),
            peaks: self.peaks.clone(),
            set: self.set.clone(),
        };
        let source = self.source();
        problem::load(&source, &options).map_err(|errors| {
            let first = errors.first().map_or("", |error| &error.message);
            Diagnostic::error(
                "stored-spec",
                format!("the stored spec `{}` cannot be read: {first}", self.name),
            )
        })
    }
}
