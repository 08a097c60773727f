//! A YAML file of settings.

use std::collections::BTreeMap;
use std::path::Path;

use super::Failure;
use crate::diagnostic::{Diagnostic, Source};
use crate::settings::{Overrides, Settings};

pub struct Config {
    source: Source,
    pub overrides: Overrides,
}

impl Config {
    pub fn new(source: Source) -> Result<Self, Failure> {
        let overrides = Overrides::from_yaml(&source).map_err(Failure::within(&source))?;
        Ok(Self { source, overrides })
    }

    pub fn read(path: &Path) -> Result<Self, Failure> {
        Self::new(super::read(path)?)
    }

    /// The constants that a file sets, under those that are `given` beside it.
    pub fn constants(
        file: Option<&Self>,
        given: BTreeMap<String, String>,
    ) -> BTreeMap<String, String> {
        let own = file.map(|file| file.overrides.set().clone());
        own.into_iter().flatten().chain(given).collect()
    }

    /// `labels` are those of the spec's terms.
    pub fn apply<'a>(
        &self,
        settings: &mut Settings,
        labels: impl Iterator<Item = &'a str>,
    ) -> Result<(), Failure> {
        (self.overrides.apply(settings))
            .and_then(|()| self.check_labels(&labels.collect::<Vec<_>>()))
            .map_err(Failure::within(&self.source))
    }

    fn check_labels(&self, labels: &[&str]) -> Result<(), Diagnostic> {
        let mut own = self.overrides.labels();
        let Some((label, span)) = own.find(|(label, _)| !labels.contains(label)) else {
            return Ok(());
        };
        let error = Diagnostic::error("unknown-name", format!("the spec has no term `{label}`"))
            .help(format!("its terms are {}", labels.join(", ")))
            .suggest(label, labels);
        Err(Diagnostic { span, ..error })
    }
}
