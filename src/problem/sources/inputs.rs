//! The files that are stored with a problem, such as a table's data. References are not among them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::data::File;
use crate::files::path;
use crate::problem::Checker;
use crate::problem::fault::Check;
use crate::problem::{Problem, Truth};
use crate::syntax::ast::Text;

/// Contents by the name that the spec gives them. A model file holds them all.
pub type Inputs = BTreeMap<String, Arc<[u8]>>;

impl Checker<'_> {
    /// Reads a file once, and keeps it with the problem.
    pub fn input(&mut self, file: &Text) -> Check<File> {
        let name = file.text.clone();
        if !self.inputs.contains_key(&name) {
            let bytes = self.find_file(file)?.bytes().map_err(|mut error| {
                error.message = format!("`{name}` {}", error.message);
                error.at(file.span)
            })?;
            self.inputs.insert(name.clone(), bytes);
        }
        let bytes = self.inputs[&name].clone();
        Ok(File::Embedded { name, bytes })
    }
}

impl Problem {
    /// Every data file that the spec names, as it would be found from `folder`.
    pub fn data_files(&self, folder: &Path) -> Vec<PathBuf> {
        let inputs = self.inputs.keys().map(String::as_str);
        let references = self.truths.iter().filter_map(|truth| match truth {
            Truth::Table(table) => Some(table.name.as_str()),
            _ => None,
        });
        (inputs
            .chain(references)
            .map(|name| path::resolve(folder, name)))
        .collect()
    }
}
