use std::fmt;

use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS, Source};
use crate::spec::Failure;

/// Why a call failed. It prints as the `pdec` command would report it, with the place in the spec.
#[derive(Clone)]
pub struct Error {
    code: &'static str,
    text: String,
}

impl Error {
    /// The kind of the first fault, such as `unknown-name`: the `code` of `pdec check --json`.
    pub fn code(&self) -> &str {
        self.code
    }

    pub(super) fn new(source: &Source, diagnostics: &[Diagnostic]) -> Self {
        let shown = diagnostics.iter().take(MAX_DIAGNOSTICS);
        let text: Vec<_> = shown.map(|it| Warning::new(source, it).text).collect();
        Self {
            code: diagnostics.first().map_or("error", |it| it.code),
            text: text.join("\n"),
        }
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
        f.write_str(&self.text)
    }
}

/// The same as `Display`, so that an error returned from `main` is readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Error {}

/// A likely mistake in a spec, or trouble that a run got past. It prints like an [`Error`].
#[derive(Clone, Debug)]
pub struct Warning {
    code: &'static str,
    text: String,
}

impl Warning {
    /// Its kind, such as `missing-initial`.
    pub fn code(&self) -> &str {
        self.code
    }

    pub(super) fn new(source: &Source, diagnostic: &Diagnostic) -> Self {
        Self {
            code: diagnostic.code,
            text: diagnostic.render(source, false).trim_end().to_owned(),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}
