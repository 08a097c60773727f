//! Errors together with the text that they point into.

use crate::diagnostic::{Diagnostic, Source};

pub struct Failure {
    pub source: Source,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether a flag is at fault, and not a file.
    pub is_usage: bool,
}

impl Failure {
    pub fn new(source: &Source, diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            source: source.clone(),
            diagnostics,
            is_usage: false,
        }
    }

    /// For `map_err`, where the error may point into `source`.
    pub fn within(source: &Source) -> impl Fn(Diagnostic) -> Self {
        |diagnostic| Self::new(source, vec![diagnostic])
    }

    pub fn usage(diagnostic: Diagnostic) -> Self {
        Self::from(diagnostic).into_usage()
    }

    pub fn into_usage(self) -> Self {
        Self {
            is_usage: true,
            ..self
        }
    }
}

impl From<Diagnostic> for Failure {
    /// With no text at hand, a place in one means nothing.
    fn from(diagnostic: Diagnostic) -> Self {
        Self::within(&Source::default())(Diagnostic {
            span: None,
            ..diagnostic
        })
    }
}
