//! Errors that are reported once, however many statements stumble over them.

use crate::diagnostic::{Diagnostic, Span};
use crate::geometry::RegionError;

pub type Check<T> = Result<T, Fault>;

pub enum Fault {
    New(Box<Diagnostic>),
    /// The consequence of an error that another statement reports.
    Known,
}

impl From<Diagnostic> for Fault {
    fn from(diagnostic: Diagnostic) -> Self {
        Fault::New(Box::new(diagnostic))
    }
}

impl From<RegionError> for Fault {
    fn from(error: RegionError) -> Self {
        Diagnostic::from(error).into()
    }
}

pub fn fail<T>(
    code: &'static str,
    span: Span,
    message: impl Into<String>,
    help: impl Into<String>,
) -> Check<T> {
    Err(Diagnostic::error(code, message).at(span).help(help).into())
}

/// The errors of one run.
#[derive(Default)]
pub struct Faults(pub Vec<Diagnostic>);

impl Faults {
    pub fn keep<T>(&mut self, result: Check<T>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(Fault::New(diagnostic)) => self.0.push(*diagnostic),
            Err(Fault::Known) => {}
        }
        None
    }

    pub fn add(&mut self, result: Check<()>) {
        self.keep(result);
    }

    /// In the order of the source. A function's faulty body is reported once for all its calls.
    pub fn sorted(mut self) -> Vec<Diagnostic> {
        self.0.sort_by_key(|diagnostic| diagnostic.span);
        self.0.dedup();
        self.0
    }
}

/// "`a`, `b`, `c`", cut short if long.
pub fn list<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    const SHOWN: usize = 12;
    let mut names = names.into_iter();
    let mut shown: Vec<String> = (names.by_ref().take(SHOWN))
        .map(|name| format!("`{}`", name.as_ref()))
        .collect();
    shown.extend(names.next().map(|_| "...".to_owned()));
    shown.join(", ")
}
