//! Statements whose region has no point. A problem loads without their terms.

use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::geometry::{EMPTY, Placed, Region, RegionError};
use crate::problem::fault::{Check, Fault};
use crate::problem::{Checker, Problem, TermKind};

#[derive(Clone, Debug)]
pub struct Omitted {
    pub kind: TermKind,
    /// A warning at the clause that leaves no point.
    pub finding: Diagnostic,
}

impl Checker<'_> {
    /// Records a statement whose region turned out to be empty, and passes on anything else.
    pub fn unless_empty(&mut self, kind: TermKind, label: &str, placed: Placed) -> Check<Region> {
        let (message, error) = match placed {
            Err(RegionError::NoPointFound(error)) => {
                (format!("no point found in the region of `{label}`"), error)
            }
            Err(RegionError::Certain(error)) if error.code == EMPTY => (
                format!("the region of `{label}` is empty: {}", error.message),
                error,
            ),
            other => return Ok(other?),
        };
        let finding = Diagnostic {
            severity: Severity::Warning,
            message,
            ..error
        };
        self.omitted.push(Omitted { kind, finding });
        Err(Fault::Known)
    }
}

impl Problem {
    /// Refuses to train without an equation that the spec states, or with no term at all.
    pub fn check_trainable(&self) -> Result<()> {
        let mut omitted = self.omitted.iter();
        let (why, omitted) = match self.terms.is_empty() {
            true => ("no condition is left to train", omitted.next()),
            false => (
                "a run cannot leave out an equation",
                omitted.find(|omitted| omitted.kind == TermKind::Equation),
            ),
        };
        omitted.map_or(Ok(()), |Omitted { finding, .. }| {
            Err(Diagnostic {
                severity: Severity::Error,
                message: format!("{why}, and {}", finding.message),
                ..finding.clone()
            })
        })
    }
}
