use std::fmt;

use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS, Source};
use crate::spec::Failure;

/// Why a call failed. It prints as the `pdec` command would report it, with the place in the spec.
#[derive(Clone)]
pub struct Error(Vec<Warning>);

impl Error {
    /// The kind of the first fault, such as `unknown-name`: the `code` of `pdec check --json`.
    pub fn code(&self) -> &str {
        self.0.first().map_or("error", Warning::code)
    }

    /// Each fault, with the same parts as a warning.
    pub fn faults(&self) -> &[Warning] {
        &self.0
    }

    pub(super) fn new(source: &Source, diagnostics: &[Diagnostic]) -> Self {
        Self(
            diagnostics
                .iter()
                .take(MAX_DIAGNOSTICS)
                .map(|it| Warning::new(source, it))
                .collect(),
        )
    }

    /// For `map_err`, where the error may point into `source`.
    pub(super) fn within(source: &Source) -> impl Fn(Diagnostic) -> Self {
        |diagnostic| Self::new(source, &[diagnostic])
    }

    pub(super) fn unplaced(diagnostic: Diagnostic) -> Self {
        Self::refused(diagnostic.into())
    }

    pub(super) fn refused(failure: Failure) -> Self {
        Self::new(&failure.source, &failure.diagnostics)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(|it| &*it.text)).join("\n"))
    }
}

/// The same as `Display`, so that an error returned from `main` is readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// A likely mistake in a spec, or trouble that a run got past. It prints like an [`Error`].
#[derive(Clone, Debug)]
pub struct Warning {
    diagnostic: Diagnostic,
    place: Option<(usize, usize)>,
    text: String,
}

impl Warning {
    /// Its kind, such as `missing-initial`.
    pub fn code(&self) -> &str {
        self.diagnostic.code
    }

    /// What is wrong, in a line.
    pub fn message(&self) -> &str {
        &self.diagnostic.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.diagnostic.help.as_deref()
    }

    /// Its line and its column, both from 1.
    pub fn place(&self) -> Option<(usize, usize)> {
        self.place
    }

    pub(super) fn new(source: &Source, diagnostic: &Diagnostic) -> Self {
        Self {
            diagnostic: diagnostic.clone(),
            place: diagnostic.span.map(|span| source.line_column(span.start)),
            text: diagnostic.render(source, false).trim_end().to_owned(),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}
