//! The files that are part of a problem, as a table's data are and a reference is not.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Checker;
use super::fault::Check;
use crate::data::File;
use crate::syntax::ast::Text;

/// Contents by the name that the spec gives them. A model file holds them all.
pub type Inputs = BTreeMap<String, Arc<[u8]>>;

impl Checker<'_> {
    /// Reads a file once, and keeps it with the problem.
    pub(super) fn input(&mut self, file: &Text) -> Check<File> {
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
